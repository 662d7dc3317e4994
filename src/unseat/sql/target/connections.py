"""Connecting to a target, and the one connection that a process keeps."""

import atexit
import os
from contextlib import suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus

from unseat.core.runtime import runtime
from unseat.errors import InputError, UnseatError

_OLDEST_SERVER = 140000

_connections: dict[str, psycopg.Connection[Any]] = {}
#: What ALTER ROLE and ALTER DATABASE had set when the connection was made.
_defaults: dict[str, Any] = {}


def connect(url: str) -> psycopg.Connection[Any]:
    """Connect with libpq's usual settings, and with defaults for those that are left out."""
    defaults: dict[str, Any] = {"fallback_application_name": "unseat", "client_encoding": "UTF8"}
    if "connect_timeout" not in parse_url(url) and "PGCONNECT_TIMEOUT" not in os.environ:
        defaults["connect_timeout"] = 10
    try:
        # Statements prepared by the driver would go astray behind a pooler.
        connection = psycopg.connect(url, autocommit=True, prepare_threshold=None, **defaults)
    except psycopg.OperationalError as error:
        cause = " ".join(str(error).split())
        raise UnseatError(f"Cannot connect to the database: {cause}") from None
    if connection.info.server_version < _OLDEST_SERVER:
        connection.close()
        raise UnseatError("The database must run Postgres 14 or later.")
    return connection


def parse_url(url: str) -> dict[str, Any]:
    try:
        return dict(conninfo_to_dict(url))
    except psycopg.ProgrammingError:
        # libpq's own message would repeat the URL, password and all.
        raise InputError(
            "Cannot read the database's URL. Write it like postgresql://user@host:5432/name, "
            "with special characters in a password percent-encoded."
        ) from None


@atexit.register
def disconnect() -> None:
    while _connections:
        _connections.popitem()[1].close()


def begin_on(url: str, begin: str) -> psycopg.Connection[Any]:
    """Open a transaction with `begin`, whose last statement gives the server's defaults."""
    kept = _connections.get(url)
    if kept and kept.info.transaction_status is TransactionStatus.IDLE:
        # The server may have closed it while it was idle.
        with suppress(psycopg.OperationalError):
            # New defaults reach only new connections.
            if _send_begin(kept, begin) == _defaults.get(url):
                return kept
    disconnect()
    connection = _connections[url] = connect(url)
    runtime().on_idle(disconnect)
    _defaults[url] = _send_begin(connection, begin)
    return connection


def _send_begin(connection: psycopg.Connection[Any], begin: str) -> Any:
    try:
        return connection.execute(begin).set_result(-1).fetchall()
    except psycopg.errors.FeatureNotSupported:
        disconnect()
        raise UnseatError(
            "The target is a standby, where no index can be built. Use a clone that takes writes."
        ) from None
