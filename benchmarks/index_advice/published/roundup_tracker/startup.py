"""Roundup's folder and settings, seeded keys, and a clock that moves only when told to."""

import contextlib
import datetime as dt
import os
import random
import sys
import tempfile
from pathlib import Path
from urllib.parse import unquote, urlsplit

import time_machine
from roundup import init
from roundup.anypy import random_

NOW = dt.datetime(2026, 3, 2, 9, tzinfo=dt.UTC)
PASSWORD = "a long password for 1 benchmark"
SITE = "http://issues.example.org"
_url = urlsplit(os.environ["DATABASE_URL"])
SETTINGS = {
    "RDBMS_BACKEND": "postgresql",
    "RDBMS_NAME": _url.path[1:],
    "RDBMS_USER": _url.username,
    "RDBMS_PASSWORD": unquote(_url.password or ""),
    "RDBMS_HOST": _url.hostname,
    "RDBMS_PORT": str(_url.port),
    "TRACKER_WEB": f"{SITE}/",
    "INDEXER": "native",
    "MAIL_DOMAIN": "example.org",
    "MAIL_HOST": "unused.invalid",
    "PASSWORD_PBKDF2_DEFAULT_ROUNDS": "1000",
    "WEB_DEBUG": "yes",
}


@contextlib.contextmanager
def site(seed):
    """A new tracker's folder, and the clock."""
    # The keys of sessions and forms decide where index entries land.
    random_.token_bytes = random.Random(f"keys {seed}").randbytes
    with time_machine.travel(NOW, tick=False) as clock, tempfile.TemporaryDirectory() as folder:
        home = Path(folder, "tracker")
        template = Path(sys.prefix, "share/roundup/templates/classic")
        # With MAIL_DEBUG, mail goes to a file and no server is asked.
        init.install(str(home), str(template), SETTINGS | {"MAIL_DEBUG": str(home / "mail.log")})
        (home / "db").mkdir(exist_ok=True)
        yield str(home), clock
