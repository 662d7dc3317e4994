"""Starts Mailman with seeded ids, no mail server, and a clock that moves only when told to."""

import contextlib
import datetime as dt
import logging
import os
import random
import socket
import sys
import tempfile
import uuid
import warnings
from pathlib import Path

import time_machine

NOW = dt.datetime(2026, 3, 2, 9, tzinfo=dt.UTC)
API_LOGIN = ("benchmark", "a password for this process alone")
SETTINGS = """
[mailman]
layout: here
dsn_lifetime: 30d
[paths.here]
var_dir: {folder}
[database]
class: mailman.database.postgresql.PostgreSQLDatabase
url: {url}
[webservice]
admin_user: {login[0]}
admin_pass: {login[1]}
[mta]
incoming: mailman.mta.null.NullMTA
[archiver.prototype]
enable: no
"""


def _refuse_network(event, _):
    """The connection to Postgres is libpq's, and does not pass through here."""
    if event.startswith(("socket.connect", "socket.send", "socket.getaddr", "socket.gethostby")):
        raise SystemExit(f"Mailman tried to use the network: {event}")


@contextlib.contextmanager
def started(seed):
    """Mailman makes its tables if there are none. Mail stays in its queues, which are deleted."""
    ids = random.Random(f"ids {seed}")
    random.seed(f"mailman {seed}")
    uuid.uuid4 = lambda: uuid.UUID(int=ids.getrandbits(128), version=4)
    # Locks and message ids ask for it, and it would look the name up.
    socket.getfqdn = lambda name="": "lists.example.org"
    sys.addaudithook(_refuse_network)
    clock = time_machine.travel(NOW, tick=False).start()

    from mailman.core.initialize import initialize
    from mailman.utilities.uid import TokenFactory

    # Its own tokens depend on the processor time used so far.
    TokenFactory.new = lambda _: f"{ids.getrandbits(160):040x}"
    # Each queued message would wait for the disk.
    os.fsync = lambda _: None
    url = os.environ["DATABASE_URL"].replace("postgresql:", "postgresql+psycopg2:", 1)
    with tempfile.TemporaryDirectory() as folder:
        settings = Path(folder, "mailman.cfg")
        settings.write_text(SETTINGS.format(folder=folder, url=url, login=API_LOGIN))
        initialize(str(settings))
        logging.disable(logging.INFO)
        warnings.filterwarnings("ignore", "The RequestOptions.auto_parse_form_urlencoded")
        yield clock
