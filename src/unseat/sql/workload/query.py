"""A statement of a workload."""

from __future__ import annotations

from dataclasses import dataclass, field

#: SQL literals for one call of a statement. The first is for `$1`.
Values = tuple[str, ...]


@dataclass(frozen=True)
class Query:
    """A statement of a workload. Its cost counts `calls` times."""

    name: str
    sql: str
    calls: float = 1
    #: The values of some real calls, in random order.
    samples: tuple[Values, ...] = ()
    #: The time, the rows and the buffers of a mean call, where the server recorded them.
    milliseconds: float | None = field(default=None, compare=False)
    rows: float | None = field(default=None, compare=False)
    buffers: float | None = field(default=None, compare=False)
    #: The numbers of the `$n` that a driver binds, if a log shows it as a prepared statement.
    prepared: tuple[int, ...] = field(default=(), compare=False)
    #: How many new connections ran it, as far as a log shows.
    connections: float = field(default=0, compare=False)
