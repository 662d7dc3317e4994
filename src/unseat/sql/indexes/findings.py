"""What the planner, and then a real build, have shown about a chosen set of indexes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from unseat.sql.indexes.search.query_costs import QueryCosts
from unseat.sql.indexes.search.selection import IndexSet
from unseat.sql.indexes.search.shortlist import Unmeasured, unmeasured
from unseat.sql.indexes.search.write_costs import (
    ENTRY_BUFFERS,
    ENTRY_COST,
    WriteCosts,
    note_passing,
)
from unseat.sql.workload.query import Query

_SAVED_TOO_LITTLE = "once built, it went unused, or saved too little for its room and its upkeep"
_REPAID_TOO_LITTLE = (
    "it does help, but the advice would save under 5% in all, and an index must then repay its "
    "upkeep five times over, and once in buffers alone"
)

#: By query, for one call: without the indexes, and with them.
BeforeAndAfter = tuple[dict[str, float], dict[str, float]]


@dataclass
class Findings:
    planned: QueryCosts
    chosen: IndexSet
    inventory: Mapping[str, Any]
    skipped: dict[str, str]
    skipped_indexes: dict[str, str] = field(default_factory=dict)
    explains: int = 0
    verified: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        costs, chosen = self.planned, self.chosen
        self.facts, self.writes = costs.facts, costs.writes
        #: What a written index entry is charged, in the units of `work`.
        self.entry_cost = ENTRY_COST
        self.gains = costs.own_gains(chosen)
        self.used_by = costs.users(chosen)
        self.sizes = {index: costs.facts[index].size for index in self.used_by}
        after = {query: costs.outcome(query, chosen) for query in costs.baselines}
        self.costs: BeforeAndAfter = (
            {query: baseline["cost"] for query, baseline in costs.baselines.items()},
            {query: outcome.cost for query, outcome in after.items()},
        )
        old, new = ({q: costs.discounts[q] * side[q] for q in side} for side in self.costs)
        self.work: BeforeAndAfter = old, new
        self.full_scans = {query: outcome.full_scans for query, outcome in after.items()}
        self.unmeasured = unmeasured(costs, chosen)
        self.existing_in_use = {name for b in costs.baselines.values() for name in b["uses"]}
        self.writers: dict[str, list[str]] = defaultdict(list)
        for query, baseline in costs.baselines.items():
            for table in {write["table"] for write in baseline["writes"]}:
                self.writers[table].append(query)

    def planned_in(self, workload: Iterable[Query]) -> list[Query]:
        return [query for query in workload if query.name in self.planned.baselines]

    def left_out(self) -> dict[str, str]:
        """Why some indexes are not advised, such as the simplest for a query that gets none."""
        costs = self.planned
        reasons = dict(self.skipped_indexes)
        helped = {query for queries in self.used_by.values() for query in queries}
        for query in (q for q, scans in self.full_scans.items() if scans and q not in helped):
            options = costs.options[query]
            before = options[frozenset()]
            useful = [indexes for indexes, cost in options.items() if cost < before / 2]
            best = min(useful, key=lambda i: (len(i), sum(map(len, i)), sorted(i)), default=None)
            if best and ENTRY_COST * costs.upkeep_in_entries(best) > before - options[best]:
                for index in sorted(best - self.used_by.keys() - self.skipped_indexes.keys()):
                    reasons[index] = f"it would speed up {query}, but {self._why_dear(index)}"
        return reasons

    def _why_dear(self, index: str) -> str:
        entries, connections = self.writes.entries([index]), self.planned.connections
        if connections.entries([index]) > entries:
            buffers = connections.buffers([index])
            return f"cost the log's new connections more: {buffers:,.0f} buffers of the catalog"
        hot = self.writes.hot_updates_ended(index)
        ended = f", and the end of {hot:,.0f} HOT updates" * (hot >= 2)
        return f"cost more in writes: {entries:,.0f} index entries{ended}{self._one_load(index)}"

    def _one_load(self, index: str) -> str:
        """Such as the statement that filled the table, which pg_stat_statements still holds."""
        costs = self.planned
        for name in self.writers[self.facts[index].table]:
            own = WriteCosts(((1, write) for write in costs.baselines[name]["writes"]), self.facts)
            is_most = own.entries([index]) > self.writes.entries([index]) / 2
            if is_most and costs.queries[name].calls == 1:
                return (
                    f". Most are from one call of {name}. If that will not recur, reset "
                    "pg_stat_statements, or take it out of the workload"
                )
        return ""

    def verify(self, verified: dict[str, Any]) -> None:
        """Put what was measured in place of the estimates."""

        def both(unit: str) -> BeforeAndAfter:
            figures = verified["by_query"].items()
            return {q: f["before"][unit] for q, f in figures}, {
                q: f["after"][unit] for q, f in figures
            }

        if verified["used_by"].keys() != self.used_by.keys():
            self.costs = both("cost")  # hypopg may be unable to cost this set
        self.verified, self.work, self.entry_cost = verified, both("work"), ENTRY_BUFFERS
        for query, shares in verified["passing"].items():
            note_passing(self.planned.baselines[query]["writes"], shares)
        helped = {query for queries in verified["used_by"].values() for query in queries}
        for index in self.used_by.keys() & verified["left_out"].keys():
            if helped.isdisjoint(self.used_by[index]):
                self.skipped_indexes[index] = _SAVED_TOO_LITTLE
        self.skipped_indexes |= dict.fromkeys(verified["doubtful"], _REPAID_TOO_LITTLE)
        self.used_by, self.gains = verified["used_by"], verified["gains"]
        self.sizes, self.full_scans = verified["sizes"], verified["full_scans"]
        refused = verified["not_built"]
        self.skipped_indexes = {
            index: why for index, why in self.skipped_indexes.items() if index not in self.used_by
        } | refused
        self.unmeasured = [
            Unmeasured(
                index.definition, refused.get(index.definition, index.reason), index.queries, False
            )
            for index in self.unmeasured
            if index.definition in refused or not index.is_buildable
        ]
