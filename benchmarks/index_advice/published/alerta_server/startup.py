"""Starts Alerta with seeded ids, and a clock that moves only when told to."""

import datetime as dt
import os
import random
import uuid

import psycopg2.extras
import time_machine

NOW = dt.datetime(2026, 3, 2, 9, tzinfo=dt.UTC)
PASSWORD = "a long password for 1 benchmark"
SETTINGS = {
    "TESTING": True,
    "SECRET_KEY": "a key that signs only this benchmark's tokens",
    "AUTH_REQUIRED": True,
    "CUSTOMER_VIEWS": True,
    "ADMIN_USERS": ["user1@example.org"],
    "ALLOWED_ENVIRONMENTS": ["Production", "Staging", "Development", "Lab"],
    "PLUGINS": ["reject", "heartbeat", "blackout"],
    "DELETE_EXPIRED_AFTER": 90 * 86400,
    "DELETE_INFO_AFTER": 7 * 86400,
}


class FrozenCursor(psycopg2.extras.NamedTupleCursor):
    """Some statements ask the server for the time, and its clock cannot be stopped."""

    def execute(self, query, vars=None):
        if isinstance(query, str):
            query = query.replace("NOW()", f"'{dt.datetime.now(dt.UTC)}'::timestamptz")
        return super().execute(query, vars)


def start(seed):
    """The application, which has made its tables if there were none, and the clock."""
    ids = random.Random(f"ids {seed}")
    uuid.uuid4 = lambda: uuid.UUID(int=ids.getrandbits(128), version=4)
    # Alerta would send its errors there.
    os.environ.pop("SENTRY_DSN", None)
    clock = time_machine.travel(NOW, tick=False).start()

    # Imported late, as its modules bind uuid4 by name.
    from alerta.app import create_app
    from alerta.database.backends.postgres import base

    base.NamedTupleCursor = FrozenCursor
    return create_app(SETTINGS), clock
