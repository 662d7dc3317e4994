"""A connection that never waits in silence, and which of its errors are worth another try."""

from __future__ import annotations

import contextlib
import contextvars
import functools
import math
import os
import socket
import time
from collections.abc import Callable, Generator, Iterator
from typing import Any, TypeVar

import psycopg
from psycopg.abc import Params

T = TypeVar("T")

_deadline = contextvars.ContextVar("store deadline", default=math.inf)

# Whole classes: a broken connection, a deadlock or a conflict, a lack of resources, and a server
# that is stopping or was told to cancel.
_PASSING_CLASSES = ("08", "40", "53", "57")
# Read-only as in a failover, idle for too long (twice), a lock's timeout, and a failing disk.
_PASSING_STATES = ("25006", "25P03", "25P04", "55P03", "58030")


def is_passing(error: BaseException) -> bool:
    """Whether this is the store's doing for now, so that the same call may succeed later."""
    if not isinstance(error, psycopg.Error):
        return False
    if error.sqlstate is None:
        return isinstance(error, psycopg.OperationalError)  # the connection failed
    return error.sqlstate.startswith(_PASSING_CLASSES + _PASSING_STATES)


@contextlib.contextmanager
def within(seconds: float | None) -> Iterator[None]:
    """Have this thread's calls to the store give up `seconds` from now."""
    moment = math.inf if seconds is None else time.monotonic() + seconds
    token = _deadline.set(min(moment, _deadline.get()))
    try:
        yield
    finally:
        _deadline.reset(token)


def time_left() -> float:
    return _deadline.get() - time.monotonic()


class Connection(psycopg.Connection[tuple[Any, ...]]):
    """A statement may take any time while the server works on it. Silence alone has a limit.

    TCP keepalives miss a proxy, a pooler or a frozen server that still acknowledges packets.
    """

    #: After this many seconds with no traffic, `is_working` is asked about the connection.
    silence_limit = 3.0
    is_working: Callable[[Connection], bool] | None = None
    #: The server's process. A pooler reports another at the start of the connection.
    backend = 0
    went_silent = False

    def rows(self, query: str, parameters: Params) -> list[tuple[Any, ...]]:
        """`execute` and `fetchall`, for the statements that every round runs.

        A cursor that is given the same string object again keeps its adapters. Choosing those is
        a third of psycopg's work for a short statement.
        """
        query, cursor = self._cursors.get(query) or (query, self.cursor())
        self._cursors[query] = query, cursor
        rows = cursor.execute(query, parameters).fetchall()
        if cursor.pgresult:
            cursor.pgresult.clear()  # it may be large, and the cursor stays
        return rows

    def close(self) -> None:
        self._cursors.clear()
        super().close()

    @functools.cached_property
    def _cursors(self) -> dict[str, tuple[str, psycopg.Cursor[tuple[Any, ...]]]]:
        return {}

    def wait(self, gen: Generator[Any, Any, T], *args: Any, **kwargs: Any) -> T:
        return super().wait(self._watch(gen), *args, **kwargs)

    def _watch(self, steps: Generator[Any, Any, T]) -> Generator[Any, Any, T]:
        """psycopg sends what the socket is ready for, or nothing ten times a second."""
        heard = time.monotonic()
        try:
            wanted = next(steps)
            while True:
                if ready := (yield wanted):
                    heard = time.monotonic()
                elif time_left() <= 0:
                    self._hang_up()
                elif time.monotonic() - heard > self.silence_limit:
                    if not (self.is_working and self.is_working(self)):
                        self._hang_up()
                    heard = time.monotonic()
                wanted = steps.send(ready)
        except StopIteration as end:
            result: T = end.value
            return result

    def _hang_up(self) -> None:
        """libpq then fails the statement, as it does for any lost connection."""
        self.went_silent = True
        with contextlib.suppress(OSError), socket.socket(fileno=os.dup(self.fileno())) as ours:
            ours.shutdown(socket.SHUT_RDWR)
