"""The only kind of transaction that is run on a target.

Every transaction is rolled back, and all state is set and cleared inside it, so that a pooler
in transaction mode hands nothing of ours to its next client.
"""

import math
import os
import socket
import threading
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg.pq import TransactionStatus

from unseat.core.runtime import runtime
from unseat.errors import Retry
from unseat.sql.target.connections import begin_on

#: Marks our own statements, so that they are not read back as part of a workload.
#: It goes at the end: from Postgres 18 on, pg_stat_statements drops a leading comment.
TAG = "/* unseat */"

_GRACE_SECONDS = 1.0
_ROWS_PER_CHUNK = 500
# A lock that was not granted, a conflict with recovery on a standby, a deadlock.
_PASSING_STATES = ("55P03", "40001", "40P01")
# Also the classes for connections, resources, the operator (timeouts too) and the system.
_NOT_THE_SQL = (*_PASSING_STATES, "08", "53", "57", "58")

_BEGIN = """
    BEGIN ISOLATION LEVEL {isolation} {access};
    SET LOCAL statement_timeout = {milliseconds};
    SET LOCAL lock_timeout = '2s';
    SET LOCAL standard_conforming_strings = on;
    SET LOCAL jit = {jit};
    {watch_client}
    SAVEPOINT unseat;
    SELECT array_agg(s ORDER BY setdatabase, setrole)::text FROM pg_db_role_setting s {tag}"""
# Without this a query outlives its killed client. Servers on Windows cannot do it.
_WATCH_CLIENT = f"""SELECT {TAG} set_config('client_connection_check_interval', '200', true)
    WHERE version() !~* 'windows|visual c|msvc|mingw';"""

_lock = threading.RLock()


class Rejected(Exception):
    """The SQL itself is at fault, so trying again would give the same answer."""

    def __init__(self, reason: str | None, sqlstate: str = "") -> None:
        super().__init__(reason)
        self.sqlstate = sqlstate


class OutOfTime(Exception):
    """A statement ran past the limit of `TargetSession.within`."""


class TargetSession:
    """An open transaction."""

    def __init__(self, connection: psycopg.Connection[Any], timeout: float) -> None:
        self._connection = connection
        self._timeout = timeout
        self._due = math.inf
        #: Statements that clear what a rollback leaves behind.
        self.cleanup: set[str] = set()

    @property
    def is_usable(self) -> bool:
        return self._connection.info.transaction_status is TransactionStatus.INTRANS

    @property
    def startup_options(self) -> str:
        """Settings from the URL or PGOPTIONS. The server lists none that an application made up."""
        return self._connection.info.options

    def ask(self, statement: str, parameters: Any = None) -> list[Any]:
        """Run SQL of our own, and return the rows of its last statement."""
        cursor = self._connection.execute(f"{statement}\n{TAG}", parameters).set_result(-1)
        return cursor.fetchall() if cursor.description else []

    def run(self, statement: str) -> list[Any]:
        """Run a statement that holds a user's SQL."""
        cursor = self._run(statement)
        return cursor.fetchall() if cursor.description else []

    def columns(self, query: str) -> Sequence[tuple[str, str]]:
        """The name and type of each column that a query gives, without running it."""
        described = self._run(f"SELECT * FROM (\n{query}\n) AS described LIMIT 0").description or []
        types = self.ask(
            "SELECT format_type(type, NULL) FROM unnest(%s::oid[]) AS type",
            [[column.type_code for column in described]],
        )
        return [(column.name, kind) for column, (kind,) in zip(described, types, strict=True)]

    def stream(self, query: str) -> Generator[Any, None, None]:
        """A query's rows in constant memory. As one statement, it has one timeout."""
        size = _ROWS_PER_CHUNK if psycopg.capabilities.has_stream_chunked() else 1
        with self.rejecting(), self._deadline():
            yield from self._connection.cursor().stream(f"{query}\n{TAG}", binary=True, size=size)

    def undo(self) -> None:
        """Go back to the start of the transaction, also after an error."""
        self.ask("ROLLBACK TO unseat")

    @contextmanager
    def settings(self, **values: object) -> Iterator[None]:
        """Settings for a while, which an error inside does not undo."""
        assignments = "".join(f"SET LOCAL {name} = {value};" for name, value in values.items())
        self.ask(f"SAVEPOINT unseat_outer; {assignments} SAVEPOINT unseat")
        try:
            yield
        finally:
            if not self._connection.closed:
                self.ask("ROLLBACK TO unseat_outer; RELEASE unseat_outer")

    @contextmanager
    def within(self, seconds: float) -> Iterator[None]:
        """Raise OutOfTime for a statement that takes longer, and leave the transaction usable."""
        started = time.monotonic()
        try:
            limit = max(1, round(min(seconds, self._timeout) * 1000))
            with self.settings(statement_timeout=limit):
                yield
        except psycopg.errors.QueryCanceled:
            if time.monotonic() - started < seconds:  # the usual timeout, or an operator
                raise
            raise OutOfTime from None

    @contextmanager
    def prepared(self, name: str, query: str, types: Sequence[str] = ()) -> Iterator[None]:
        deallocate = f"DEALLOCATE {name}"
        declared = f" ({', '.join(types)})" if types else ""
        self.run(f"PREPARE {name}{declared} AS {query}")
        self.cleanup.add(deallocate)
        try:
            yield
        finally:
            if self.is_usable:
                self.ask(deallocate)
                self.cleanup.remove(deallocate)

    @contextmanager
    def rejecting(self) -> Iterator[None]:
        """Turn the server's refusal of some SQL into Rejected, and leave the transaction usable."""
        try:
            yield
        except psycopg.Error as error:
            state = error.sqlstate
            if not state or self._connection.broken or state.startswith(_NOT_THE_SQL):
                raise
            self.undo()
            raise Rejected(error.diag.message_primary, state) from None

    def _run(self, statement: str) -> psycopg.Cursor[Any]:
        with self.rejecting(), self._deadline():
            # Binary results force the extended protocol, which refuses a second statement.
            return self._connection.execute(f"{statement}\n{TAG}", binary=True)

    @contextmanager
    def _deadline(self) -> Iterator[None]:
        self._due = time.monotonic() + self._timeout + _GRACE_SECONDS
        try:
            yield
        finally:
            self._due = math.inf

    def enforce_deadlines(self, ended: threading.Event) -> None:
        """SQL can switch the server's timeout off or catch a cancel, but not a closed socket."""
        while not ended.wait(_GRACE_SECONDS / 4):
            overdue = time.monotonic() - self._due
            with suppress(psycopg.Error, OSError):
                if overdue > _GRACE_SECONDS:
                    with socket.socket(fileno=os.dup(self._connection.fileno())) as line:
                        line.shutdown(socket.SHUT_RDWR)
                elif overdue > 0:
                    self._connection.cancel_safe(timeout=_GRACE_SECONDS)


@contextmanager
def transaction(
    target: str,
    timeout: float,
    *,
    writable: bool = False,
    one_snapshot: bool = False,
    only_plans: bool = False,
) -> Iterator[TargetSession]:
    """A transaction on a target, with `timeout` seconds for each statement."""
    begin = _BEGIN.format(
        isolation="REPEATABLE READ" if one_snapshot else "READ COMMITTED",
        access="READ WRITE" if writable else "READ ONLY",
        milliseconds=max(1, round(timeout * 1000)),
        jit="off" if only_plans else "DEFAULT",  # it slows EXPLAIN, and changes no cost
        watch_client=_WATCH_CLIENT,
        tag=TAG,
    )
    with _lock:
        connection = begin_on(runtime().target_url(target), begin)
        session, ended = TargetSession(connection, timeout), threading.Event()
        threading.Thread(target=session.enforce_deadlines, args=[ended], daemon=True).start()
        try:
            yield session
        except psycopg.Error as error:
            if error.sqlstate in _PASSING_STATES:
                raise Retry(f"The target is busy: {error.diag.message_primary}.") from None
            raise
        finally:
            ended.set()
            try:
                session.ask("; ".join(["ROLLBACK TO unseat", *session.cleanup, "ROLLBACK"]))
            except psycopg.Error:
                connection.close()
