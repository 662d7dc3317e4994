"""How many connections came and went while a log was written, and what each of them ran."""

from __future__ import annotations

import functools
from collections import Counter
from dataclasses import dataclass
from itertools import accumulate

#: Later ones are not counted, so that memory does not grow with the log.
_MOST_CONNECTIONS = 100_000


@dataclass(slots=True)
class _Connection:
    first: int
    last: int
    #: A bit for each shape that it ran.
    shapes: int = 0


class Turnover:
    """Note every call, and only then ask."""

    def __init__(self) -> None:
        self._connections: dict[str, _Connection] = {}
        self._bits: dict[str, int] = {}
        self._counts: Counter[str] = Counter()

    def note(self, position: int, process: str, shape: str) -> None:
        if len(self._connections) < _MOST_CONNECTIONS:
            self._connections.setdefault(process, _Connection(position, position))
        if connection := self._connections.get(process):
            bit = self._bits.setdefault(shape, 1 << len(self._bits))
            self._counts[shape] += not connection.shapes & bit
            connection.last, connection.shapes = position, connection.shapes | bit

    def new_connections(self, shape: str) -> int:
        """Those that ran it, less as many as were open at once, which a pool would have too."""
        return max(0, self._counts[shape] - self._most_at_once)

    @functools.cached_property
    def _most_at_once(self) -> int:
        spans = self._connections.values()
        events = sorted([*((c.first, 1) for c in spans), *((c.last + 1, -1) for c in spans)])
        return max(accumulate(change for _, change in events), default=0)
