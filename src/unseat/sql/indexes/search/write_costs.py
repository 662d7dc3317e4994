"""What indexes add to a workload's writes, counted in index entries.

An insert adds an entry to every index. So does an update, unless it is HOT: it changes no indexed
column and its page has room. An index on a column that is updated therefore also costs the entries
of all the table's other indexes.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NotRequired, TypedDict

from unseat.sql.indexes.scoring.facts import IndexFacts

#: The share of updates that find room in their page, until the server has counted some.
_USUAL_ROOM = 0.7
#: Against a btree's: GIN has several entries for a row, and BRIN one for many rows.
_BY_METHOD = {"gin": 2, "gist": 2, "brin": 0.1}
#: A partial index of few rows still gets most new ones, as they start out pending or unread. An
#: update more often takes a row out of it, or passes it by.
_SPARSE = {"insert": 0.75, "update": 0.3, "delete": 0}
#: A few samples can miss the rare rows that do pass.
_FEWEST_TAKEN_IN = 0.03

#: What an entry is charged, in buffers: a descent of the index, a page to write and a WAL record.
ENTRY_BUFFERS = 6
#: In the planner's units, that of a page read at random.
BUFFER_COST = 4
ENTRY_COST = BUFFER_COST * ENTRY_BUFFERS
_BUFFERS_PER_MILLISECOND = 10


def work_of(buffers: float, milliseconds: float) -> float:
    """A call's work, in buffers, which repeat exactly.

    Time counts too, as it shows sorting and computing, but not the first millisecond, which is
    mostly noise.
    """
    return buffers + _BUFFERS_PER_MILLISECOND * max(0, milliseconds - 1)


class RowWrite(TypedDict):
    """What one call of a statement does to one table."""

    table: str
    action: str
    rows: float
    #: For an update: the chance that each column changes.
    columns: dict[str, float]
    #: How many indexes the table has, and their columns.
    indexes: int
    indexed: list[str]
    #: The share of the table's updates that have been HOT, if there were enough to tell.
    hot_share: float | None
    #: By predicate, the share of its rows that pass, where a clone has shown it.
    passing: NotRequired[dict[str, float]]


class WriteCosts:
    def __init__(
        self, writes: Iterable[tuple[float, RowWrite]], facts: Mapping[str, IndexFacts]
    ) -> None:
        """`writes` has each with the calls of its statement."""
        self._facts = facts
        self._by_table: dict[str, list[tuple[float, RowWrite]]] = defaultdict(list)
        for calls, write in writes:
            self._by_table[write["table"]].append((calls * write["rows"], write))
        self._room = {table: _room(pairs) for table, pairs in self._by_table.items()}

    @property
    def present(self) -> float:
        """The rows and index entries that the workload writes as it is."""
        writes = (pair for pairs in self._by_table.values() for pair in pairs)
        return sum(rows * (1 + w["indexes"] * self._moves(w, w["indexed"])) for rows, w in writes)

    def is_written(self, table: str) -> bool:
        return any(write["action"] != "delete" for _, write in self._by_table.get(table, ()))

    def entries(self, indexes: Collection[str]) -> float:
        """The index entries that the workload would write in addition."""
        added = []
        for table in {self._facts[index].table for index in indexes}:
            own = [self._facts[index] for index in indexes if self._facts[index].table == table]
            columns = [column for facts in own for column in facts.columns]
            for rows, write in self._by_table.get(table, ()):
                each = math.fsum(_BY_METHOD.get(f.method, 1) * _taken_in(write, f) for f in own)
                before = self._moves(write, write["indexed"])
                after = self._moves(write, [*write["indexed"], *columns])
                added.append(rows * (after * each + (after - before) * (write["indexes"] + 1)))
        return math.fsum(added)

    def hot_updates_ended(self, index: str) -> float:
        facts = self._facts[index]
        return sum(
            rows * (self._moves(w, [*w["indexed"], *facts.columns]) - self._moves(w, w["indexed"]))
            for rows, w in self._by_table.get(facts.table, ())
        )

    def _moves(self, write: RowWrite, indexed: Collection[str]) -> float:
        """The chance that a written row needs new index entries."""
        if write["action"] != "update":
            return float(write["action"] == "insert")
        return 1 - self._room[write["table"]] * _unchanged(write, indexed)


def note_passing(writes: list[RowWrite], shares: dict[str, float]) -> None:
    """The shares are of a statement's own write, which comes before its CTEs' or an upsert's."""
    for write in writes[:1]:
        write["passing"] = shares


def _taken_in(write: RowWrite, facts: IndexFacts) -> float:
    """The share of the written rows that belong in an index."""
    usual = _SPARSE[write["action"]] if facts.is_sparse else 1
    return max(_FEWEST_TAKEN_IN, write.get("passing", {}).get(facts.predicate, usual))


def _unchanged(write: RowWrite, columns: Collection[str]) -> float:
    return math.prod(1 - chance for name, chance in write["columns"].items() if name in columns)


def _room(writes: list[tuple[float, RowWrite]]) -> float:
    """Of a table's updates that leave its indexes alone, the share that the server found HOT."""
    updates = [(rows, write) for rows, write in writes if write["action"] == "update"]
    possible = sum(rows * _unchanged(write, write["indexed"]) for rows, write in updates)
    if not possible or (hot_share := updates[0][1]["hot_share"]) is None:
        return _USUAL_ROOM
    return min(0.95, hot_share * sum(rows for rows, _ in updates) / possible)
