"""States in which Postgres answers, and yet cannot serve as the store."""

import contextlib
from collections.abc import Callable

import psycopg

from unseat.errors import UnseatError
from unseat.settings import DATABASE_URL
from unseat.store.connection import Connection
from unseat.store.schema.revisions import SCHEMA

# Too large for its memory, so it needs a temporary file beside the tables. Nothing is left of it.
_SPILL = "SET LOCAL work_mem = '64kB'; SELECT count(*) FROM generate_series(1, 10000)"
_CONNECTIONS = """
    SELECT sum(numbackends)::int, current_setting('max_connections')::int
                                  - current_setting('superuser_reserved_connections')::int
    FROM pg_stat_database
"""
_MAY_SET_UP = """
    SELECT coalesce(has_schema_privilege(to_regnamespace(%s), 'CREATE'),
                    has_database_privilege(current_database(), 'CREATE'))
"""
_FORBIDDEN = """
    SELECT min(relname::text) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace,
                                   unnest(ARRAY['SELECT', 'INSERT', 'UPDATE', 'DELETE']) AS action
    WHERE nspname = %s AND relname <> 'alembic_version' AND CASE
        WHEN relkind IN ('r', 'p') THEN NOT has_table_privilege(c.oid, action)
        WHEN relkind = 'S' THEN NOT has_sequence_privilege(c.oid, 'USAGE, UPDATE') END
"""


def why_forbidden(connection: Connection, is_set_up: bool) -> str | None:
    if not is_set_up and connection.execute(_MAY_SET_UP, [SCHEMA]).fetchone() == (False,):
        return (
            "The store is empty, and this role cannot set it up. It needs CREATE on the database, "
            f"or an empty schema named {SCHEMA} that it owns."
        )
    [(table,)] = connection.execute(_FORBIDDEN, [SCHEMA]).fetchall()
    return table and (
        f"This role may not write the store's {table}. Connect as the role that owns the "
        f"schema {SCHEMA}, or grant this role its tables and sequences."
    )


def why_unwritable(connection: Connection) -> str | None:
    if connection.execute("SHOW transaction_read_only").fetchone() == ("on",):
        return (
            f"The store is read-only, so no Score can be kept. Point {DATABASE_URL} at the primary."
        )
    try:
        with connection.transaction():
            connection.execute(_SPILL, prepare=False)
    except psycopg.errors.DiskFull:
        return (
            "The store's disk is full (no space left on device), so no Score can be kept. "
            "Open rounds go on once there is room."
        )
    except psycopg.errors.ConfigurationLimitExceeded:
        pass  # temp_file_limit, which says nothing of the disk
    return None


def connection_usage(connection: Connection) -> tuple[int, int]:
    """How many connections the server has, and how many it allows."""
    used, allowed = connection.execute(_CONNECTIONS).fetchall()[0]
    return used, allowed


def refuse_shared_sessions(first: Connection, connect: Callable[[], Connection]) -> None:
    """Settings, LISTEN and prepared statements need a connection to keep its server process."""
    own = _backend(first)
    if own == first.info.backend_pid:
        return  # a pooler would have given a number of its own
    # Only a pooler that keeps sessions apart has `own` free for the first and for nobody else.
    with contextlib.suppress(psycopg.errors.ProtocolViolation), connect() as second:
        for _ in range(3):
            with second.transaction():
                if _backend(second) == own or _backend(first) != own:
                    break
        else:
            return
    raise UnseatError(
        f"{DATABASE_URL} leads to a connection pooler, such as PgBouncer, in transaction or "
        "statement mode. The store needs whole sessions: use session mode, or Postgres's own port."
    )


def _backend(connection: Connection) -> int:
    return int(connection.execute("SELECT pg_backend_pid()", prepare=False).fetchall()[0][0])
