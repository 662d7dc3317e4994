"""What indexes add to new connections, each of which reads a table's indexes from the catalog."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from unseat.sql.indexes.scoring.baseline import Baseline
from unseat.sql.indexes.scoring.facts import IndexFacts
from unseat.sql.indexes.search.write_costs import ENTRY_BUFFERS

#: For each index, when a connection first plans a statement on its table or partition.
OPENING_BUFFERS = 15


class ConnectionCosts:
    def __init__(
        self, queries: Iterable[tuple[float, Baseline]], facts: Mapping[str, IndexFacts]
    ) -> None:
        """`queries` has each with the number of new connections that ran it."""
        self._facts = facts
        self._openings: dict[str, float] = defaultdict(float)
        for count, baseline in queries:
            for table, parts in baseline["opens"].items() if count else ():
                # Not the sum, as the same connections run many statements.
                self._openings[table] = max(self._openings[table], count * parts)

    def buffers(self, indexes: Collection[str]) -> float:
        return OPENING_BUFFERS * math.fsum(self._openings[self._facts[i].table] for i in indexes)

    def entries(self, indexes: Collection[str]) -> float:
        """As so many written index entries, which is the unit of all upkeep."""
        return self.buffers(indexes) / ENTRY_BUFFERS
