"""The result of index tuning."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from unseat.orchestrator.results import RoundResult
from unseat.sql.indexes.drops import find_drops
from unseat.sql.indexes.findings import Findings
from unseat.sql.indexes.index_warnings import RESTS_ON_RECORDS, warnings_about
from unseat.sql.indexes.script import Script
from unseat.sql.indexes.search.shortlist import Unmeasured
from unseat.sql.series import Series
from unseat.sql.target.table_states import seldom_vacuumed, without_statistics
from unseat.sql.workload.query import Query

#: A query is still slow if it has this share of the work that remains, and this much in a call.
_SLOW_SHARE = 0.05
_SLOW_WORK = 100


@dataclass(frozen=True)
class Change:
    """One query's planner cost for one call, without the advice and with it."""

    query: str
    baseline_cost: float
    cost: float
    sql: str
    #: Its share of the workload's time, or of its cost if no time is known.
    share: float
    #: The share of its own work that the advice saves: as measured, or else of its cost.
    gain: float


@dataclass(frozen=True)
class AdvisedIndex:
    statement: str
    table: str
    size_bytes: int
    helps: list[Change]
    #: The workload's statements that write its table, and so would have to maintain it.
    slows: list[str]
    warnings: list[str]
    name: str
    #: The statements that create it without blocking writers.
    steps: list[str]
    #: What the reads would lose if it alone were left out, and what it adds to the writes. Both
    #: are shares of the workload's work without the advice.
    gain: float
    write_cost: float
    index_writes: float
    hot_updates_ended: float
    #: The share that it adds for new connections, which read it from the catalog.
    connection_cost: float


@dataclass(frozen=True)
class Suggestion:
    statement: str
    reason: str
    queries: list[str]
    steps: list[str]


@dataclass(frozen=True)
class SlowQuery:
    query: str
    sql: str
    #: Of the work that remains under the advice.
    share: float
    reason: str


class IndexAdvice:
    """Costs are the planner's, weighted by calls.

    `gain` is the share of the workload's work that is saved, net of the indexes' upkeep. Work is
    measured if the advice is `verified`, and otherwise it is the planner's cost.
    """

    def __init__(
        self, series: Series, result: RoundResult, workload: Sequence[Query], found: Findings
    ) -> None:
        self._common, self._found = series.as_dict(result), found
        self._script = Script(found.inventory)
        #: The last round, and the counts over all of them.
        self.result, self.counts = result, series.counts
        self.explains, self.verified = found.explains, found.verified
        self.skipped, self.skipped_indexes = found.skipped, found.left_out()
        self.planned = found.planned_in(workload)
        skipped = sum(query.calls for query in workload if query.name in self.skipped)
        self.skipped_share = skipped / (skipped + sum(query.calls for query in self.planned))
        self.baseline_cost, self.cost = (self._total(costs) for costs in found.costs)

        writes, chosen = found.writes, frozenset(found.used_by)
        before, after = (self._total(work) for work in found.work)
        self._work = (before + found.entry_cost * writes.present) or 1
        upkeep = found.entry_cost * found.planned.upkeep_in_entries(chosen)
        self.gain = (before - after - upkeep) / self._work
        self.changes = self._changes()
        self.regressions = [change for change in self.changes.values() if change.gain < 0]
        by_gain = sorted(chosen, key=lambda index: (-found.gains[index], index))
        self.details = [self._advised(index) for index in by_gain]
        self.indexes = [index.statement for index in self.details]
        self.size_bytes = sum(index.size_bytes for index in self.details)
        self.suggestions = [self._suggestion(index) for index in found.unmeasured]
        names = {index: self._script.name(index) for index in chosen}
        adopted = {name for index in chosen for name in self._script.adopted(index)}
        self.drops = find_drops(found.inventory, found.existing_in_use, names, adopted)
        self.still_slow = self._still_slow(after)
        original = found.inventory["for_a_clone"]
        #: Why the advice as a whole may be wrong.
        self.warnings: list[str] = [
            *(self.verified["warnings"] if self.verified else ()),
            *without_statistics(original["tables"]),
            *seldom_vacuumed(original["tables"], [i.table for i in self.details if self.verified]),
        ]
        #: The statements name types, functions and existing indexes as this path finds them.
        self.search_path: str = original["settings"]["search_path"]

    def as_dict(self) -> dict[str, Any]:
        listed = ("regressions", "details", "drops", "suggestions", "still_slow")
        report = self._common | {
            "indexes": self.indexes,
            "warnings": self.warnings,
            "search_path": self.search_path,
            "baseline_cost": self.baseline_cost,
            "cost": self.cost,
            "size_bytes": self.size_bytes,
            "gain": self.gain,
            "explains": self.explains,
            "skipped": [{"query": name, "reason": why} for name, why in self.skipped.items()],
            "skipped_share": self.skipped_share,
            "skipped_indexes": [
                {"index": name, "reason": why} for name, why in self.skipped_indexes.items()
            ],
            **{key: [asdict(item) for item in getattr(self, key)] for key in listed},
        }
        return report | ({"verified": self.verified} if self.verified else {})

    @property
    def has_times(self) -> bool:
        return self._times() is not None

    def _times(self) -> dict[str, float] | None:
        if all(query.milliseconds is not None for query in self.planned):
            return {query.name: query.milliseconds or 0 for query in self.planned}
        by_query = self.verified["by_query"] if self.verified else {}
        return {name: f["before"]["milliseconds"] for name, f in by_query.items()} or None

    def _total(self, per_call: Mapping[str, float]) -> float:
        return round(sum(query.calls * per_call[query.name] for query in self.planned), 6)

    def _changes(self) -> dict[str, Change]:
        (costs_before, costs), (before, after) = self._found.costs, self._found.work
        weights = self._times() or before
        total = self._total(weights) or 1
        return {
            name: Change(
                name,
                costs_before[name],
                costs[name],
                query.sql,
                query.calls * weights[name] / total,
                1 - after[name] / before[name] if before[name] else 0,
            )
            for query in self.planned
            if (name := query.name)
        }

    def _advised(self, index: str) -> AdvisedIndex:
        found = self._found
        facts, chosen = found.facts[index], frozenset(found.used_by)
        entries = found.writes.entries(chosen) - found.writes.entries(chosen - {index})
        opening = found.planned.connections.entries([index])
        users = [query for query in self.planned if query.name in found.used_by[index]]
        helps = (self.changes[query] for query in found.used_by[index])
        warnings = warnings_about(index, facts, users, self.verified is not None)
        is_recorded = not self.verified and any(query.buffers for query in users)
        if is_recorded and found.gains[index] < found.entry_cost * entries:
            warnings.append(RESTS_ON_RECORDS)
        return AdvisedIndex(
            statement=self._script.statement(index),
            table=facts.table,
            size_bytes=found.sizes[index],
            helps=sorted((c for c in helps if c.gain > 0), key=lambda change: -change.share),
            slows=found.writers.get(facts.table, []),
            warnings=warnings,
            name=self._script.name(index),
            steps=self._script.steps(index),
            gain=found.gains[index] / self._work,
            write_cost=found.entry_cost * entries / self._work,
            connection_cost=found.entry_cost * opening / self._work,
            index_writes=round(entries, 1),
            hot_updates_ended=round(found.writes.hot_updates_ended(index), 1),
        )

    def _suggestion(self, index: Unmeasured) -> Suggestion:
        statement, steps = (
            how(index.definition) for how in (self._script.statement, self._script.steps)
        )
        return Suggestion(str(statement), index.reason, index.queries, list(steps))

    def _still_slow(self, remaining: float) -> list[SlowQuery]:
        slow, tiny = [], {*self._found.inventory["tiny_tables"]}
        for query in self.planned:
            work = self._found.work[1][query.name]
            if work < _SLOW_WORK or (share := query.calls * work / remaining) < _SLOW_SHARE:
                continue
            whole = dict.fromkeys(self._found.full_scans[query.name])
            scanned = [table for table in whole if table not in tiny]
            reason = "it reads many rows"
            reason += ", but no large table whole" if whole else " through its indexes"
            if scanned:
                reason = (
                    f"it reads all of {', '.join(scanned[:3])}{' and more' * bool(scanned[3:])}"
                )
            if any(query.name in suggestion.queries for suggestion in self.suggestions):
                reason += "; see the suggestions"
            slow.append(SlowQuery(query.name, query.sql, share, reason))
        return sorted(slow, key=lambda query: -query.share)
