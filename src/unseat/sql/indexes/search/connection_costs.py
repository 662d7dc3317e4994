"""What indexes add to new connections, each of which reads a table's indexes from the catalog."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from unseat.sql.indexes.scoring.baseline import Baseline
from unseat.sql.indexes.scoring.facts import IndexFacts

#: For each index, when a connection first plans a statement on its table.
OPENING_BUFFERS = 15


class ConnectionCosts:
    def __init__(
        self, queries: Iterable[tuple[float, Baseline]], facts: Mapping[str, IndexFacts]
    ) -> None:
        """`queries` has each with the number of connections that ran it."""
        self._facts = facts
        self._by_table: dict[str, float] = defaultdict(float)
        for count, baseline in queries:
            for table in (*baseline["tables"], *(write["table"] for write in baseline["writes"])):
                # Not the sum, as the same connections run many statements.
                self._by_table[table] = max(self._by_table[table], count)

    def count(self, index: str) -> float:
        return self._by_table[self._facts[index].table]

    def buffers(self, indexes: Collection[str]) -> float:
        return OPENING_BUFFERS * math.fsum(map(self.count, indexes))
