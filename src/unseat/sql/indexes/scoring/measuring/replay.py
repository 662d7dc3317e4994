"""Running a workload's reads under real indexes. A plan that was seen before is not run again."""

from __future__ import annotations

import math
import statistics
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import nullcontext, suppress
from typing import NamedTuple

from unseat.sql.indexes.scoring.baseline import Baseline, Outcome, full_scans
from unseat.sql.indexes.scoring.facts import IndexFacts
from unseat.sql.indexes.scoring.measuring.built import BuiltIndexes
from unseat.sql.indexes.scoring.measuring.generic_plans import PlannedCall, plan_calls
from unseat.sql.indexes.scoring.strata import representatives
from unseat.sql.indexes.search.query_costs import Probe
from unseat.sql.indexes.search.selection import IndexSet
from unseat.sql.indexes.search.write_costs import work_of
from unseat.sql.target.conditions import column_names, conjuncts
from unseat.sql.target.plans import (
    VISITS_THE_ROW,
    Node,
    execute,
    index_names,
    input_of,
    limits_in,
    nodes,
)
from unseat.sql.target.reach import reach_of
from unseat.sql.target.session import OutOfTime, Rejected, TargetSession
from unseat.sql.workload.query import Query

SETS_OF_VALUES = 16
#: Calls that differ by no more buffers than this are alike.
_ALIKE = 3
#: For a statement that cannot be run: about what a buffer is in the planner's units.
_COST_PER_BUFFER = 3
#: A slow statement is run with fewer sets of values.
_MILLISECONDS_PER_STATEMENT = 3000
#: A plan is stopped when it has taken this many times as long as the present one.
_MOST_SLOWDOWN = 10
_REPEATED_UNDER_MILLISECONDS = (500, 20)
#: A plan is misjudged if its work for a unit of cost is this many times the bare plan's.
_MISJUDGED = 2
_MOST_DOUBT = 0.25
#: An incremental sort reads at least so many rows, unless a LIMIT is right above it.
_SORTED_AT_ONCE = 32
_PLAN_FIELDS = ("Node Type", "Relation Name", "Index Name", "Join Type", "Strategy")


class Figures(NamedTuple):
    """Of a mean call."""

    cost: float
    buffers: float
    milliseconds: float
    work: float


class Replay:
    def __init__(
        self,
        session: TargetSession,
        built: BuiltIndexes,
        baselines: Mapping[str, Baseline],
        workload: Iterable[Query],
        timeout: float,
    ) -> None:
        self._session, self._built, self._baselines = session, built, baselines
        self._longest = timeout * 1000
        self._written = _rows_written(workload, baselines)
        self._runs: dict[tuple[str, str], tuple[float, float]] = {}
        self._first: dict[str, tuple[float, float]] = {}
        self._selects: dict[str, list[tuple[str, float]]] = {}
        self._bare: dict[str, Figures] = {}
        self._measured: dict[str, dict[IndexSet, tuple[Figures, Outcome]]] = defaultdict(dict)
        #: Why some queries are only planned, or not even that.
        self.not_run: dict[str, str] = {}
        for query, baseline in baselines.items():
            built.show((), baseline["tables"])
            try:
                self._selects[query] = self._settle(baseline)
            except (Rejected, OutOfTime) as error:
                is_slow = isinstance(error, OutOfTime)
                self.not_run[query] = (
                    f"it ran for over {timeout / 2:g} s" if is_slow else str(error)
                )
                self._selects[query] = [*baseline.get("selects", ()), *baseline.get("triggers", ())]
            self.measure(query, ())

    def outcomes(self, probes: Sequence[Probe]) -> list[Outcome]:
        # In this order, one probe leaves in place most of what the next one needs.
        ordered = sorted(probes, key=lambda probe: sorted(probe[1]))
        found = {probe: self.measure(*probe)[1] for probe in ordered}
        return [found[probe] for probe in probes]

    def measure(self, query: str, chosen: Collection[str]) -> tuple[Figures, Outcome]:
        chosen = frozenset(chosen)
        for shown, known in self._measured[query].items():
            # Taking away indexes that a plan passed over seldom changes it, and saves builds.
            if shown == chosen or (self._built.rebuilds and {*known[1].used} <= chosen <= shown):
                return known
        known = self._measured[query][chosen] = self._measure(query, chosen)
        return known

    def misjudged(self, query: str) -> dict[str, float]:
        """The indexes of its plans that did far more work for their cost than the bare one.

        Each has its share of the work of the worst such plan.
        """
        bare, found = self._bare[query], dict[str, float]()
        for figures, outcome in self._measured[query].values():
            if figures.work * bare.cost > _MISJUDGED * bare.work * figures.cost:
                for index in outcome.used:
                    found[index] = max(found.get(index, 0), figures.work / len(outcome.used))
        return found

    def _measure(self, query: str, chosen: Collection[str]) -> tuple[Figures, Outcome]:
        self._built.show(chosen, self._baselines[query]["tables"])
        prepared = {} if query in self.not_run else self._baselines[query]["prepared"]
        plans, totals = [], [0.0] * len(Figures._fields)
        for call in plan_calls(self._session, self._selects[query], prepared):
            plans.append(call.plan)
            cost, weight = call.cost, call.weight
            if query in self.not_run:
                figures = Figures(cost, 0, 0, cost / _COST_PER_BUFFER)
            else:
                buffers, milliseconds = self._run(call)
                figures = Figures(cost, buffers, milliseconds, work_of(buffers, milliseconds))
            totals = [total + weight * one for total, one in zip(totals, figures, strict=True)]
        owners = self._built.owners
        used = {owners[name] for plan in plans for name in index_names(plan) if name in owners}
        mean = Figures(*(round(total, 3) for total in totals))
        if not chosen:
            self._bare[query] = mean
        elif not used:  # any difference is chance
            return self.measure(query, ())
        doubt = self._doubt(query, mean, [self._built.facts[index] for index in used])
        return mean, Outcome(mean.work, sorted(used), full_scans(plans), doubt)

    def _doubt(self, query: str, figures: Figures, used: Sequence[IndexFacts]) -> float:
        """If the planner only just prefers a good plan, the next ANALYZE may bring the old back."""
        # It takes no statistics from a partial index on an expression, so that estimate stays.
        if all(facts.predicate and facts.has_expression for facts in used):
            return 0
        bare = self._bare[query]
        closeness = min(1, figures.cost / bare.cost) if bare.cost else 0
        return _MOST_DOUBT * max(0, 2 * closeness - 1) * max(0, bare.work - figures.work)

    def _settle(self, baseline: Baseline) -> list[tuple[str, float]]:
        """The SELECTs that can be run in good time, with their weights."""
        if "skipped" in baseline:
            raise Rejected(f"it is left out, as the clone cannot plan it: {baseline['skipped']}")
        if volatile := reach_of(self._session, [baseline["selects"][0][0]]).volatile:
            raise Rejected(f"it calls {', '.join(sorted(volatile))}, which may have effects")
        calls = self._runnable(baseline)
        kept = self._by_real_buffers(calls, baseline) or [(c.select, c.weight) for c in calls]
        for call in plan_calls(self._session, baseline["triggers"], {}):
            self._run(call)
        total = sum(weight for _, weight in kept)
        return [(select, weight / total) for select, weight in kept] + baseline["triggers"]

    def _runnable(self, baseline: Baseline) -> list[PlannedCall]:
        kept: list[PlannedCall] = []
        spent = 0.0
        refusal = Rejected("it has no values")
        for call in plan_calls(self._session, baseline["selects"], baseline["prepared"]):
            if spent < _MILLISECONDS_PER_STATEMENT or len(kept) < 2:
                try:
                    spent += self._run(call)[1]
                    kept.append(call)
                except Rejected as error:
                    refusal = error
        if not kept:
            raise refusal
        return kept

    def _by_real_buffers(
        self, chosen: Sequence[PlannedCall], baseline: Baseline
    ) -> list[tuple[str, float]]:
        """Calls chosen anew, if all can be run in good time. Estimates miss most heavy values."""
        sampled = baseline["sampled"]
        usual = statistics.median(self._run(call)[1] for call in chosen)
        if len(sampled) <= len(chosen) or len(sampled) * usual > _MILLISECONDS_PER_STATEMENT:
            return []
        buffers, weights, plans, times = {}, {}, {}, []
        for call in plan_calls(self._session, sampled, baseline["prepared"]):
            try:
                buffers[call.select], milliseconds = self._run(call)
            except Rejected:
                continue
            except OutOfTime:
                return []
            weights[call.select], plans[call.select] = call.weight, call.plan
            times.append(milliseconds)
            # The slowest is not counted, as it is the one to find.
            if sum(times) - max(times) > _MILLISECONDS_PER_STATEMENT:
                return []
        if not buffers or max(buffers.values()) - min(buffers.values()) <= _ALIKE:
            return []
        return representatives(weights, plans, SETS_OF_VALUES, buffers)

    def _run(self, call: PlannedCall) -> tuple[float, float]:
        """Buffers and milliseconds."""
        shape = [[node.get(field) for field in _PLAN_FIELDS] for node in nodes(call.plan)]
        key = call.select, str([bool(call.prepared), shape])
        if key not in self._runs:
            if call.select not in self._first:
                self._first[call.select] = self._runs[key] = self._time(call, self._longest / 2)
            else:
                buffers, milliseconds = self._first[call.select]
                limit = min(self._longest, 2000 + _MOST_SLOWDOWN * milliseconds)
                self._runs[key] = _MOST_SLOWDOWN * buffers, limit
                with suppress(Rejected, OutOfTime):
                    self._runs[key] = self._time(call, limit)
        return self._runs[key]

    def _time(self, call: PlannedCall, limit: float) -> tuple[float, float]:
        """Planning is left out: its time depends on what was last built or hidden."""
        runnable = (
            call.prepared.generic(self._session) if call.prepared else nullcontext(call.select)
        )
        with runnable as statement, self._session.within(limit / 1000):
            run = execute(self._session, statement)
            times = [run.milliseconds - run.planning]
            # The first run may have had to read from disk, or to wait for the processor. With new
            # values it may also have read catalogs, as to compile a function.
            is_new = call.select not in self._first
            for slowest in _REPEATED_UNDER_MILLISECONDS:
                if min(times) < slowest and (min(times) > 1 or (is_new and len(times) == 1)):
                    run = execute(self._session, statement)
                    times.append(run.milliseconds - run.planning)
        return run.buffers + self._hidden_fetches(run.plan) + _unsorted_rows(run.plan), min(times)

    def _hidden_fetches(self, plan: Node) -> float:
        """The table's pages that index-only scans are spared only while nothing is being written.

        Where updates move rows into a partial index, as into a queue's `status = 'running'`, its
        rows are the ones that were written last. In use their pages are not all-visible. That is
        so for no more rows than the workload writes, though each loop may meet those again.
        """
        fetches = 0.0
        for scan in nodes(plan):
            index = self._built.owners.get(scan.get("Index Name", ""))
            if (
                index
                and "Heap Fetches" in scan
                and self._is_fed_by_updates(self._built.facts[index])
            ):
                written = self._written[self._built.facts[index].table]
                rows = min(scan["Actual Rows"], written) * scan["Actual Loops"]
                fetches += max(0, rows - scan["Heap Fetches"])
        return fetches

    def _is_fed_by_updates(self, facts: IndexFacts) -> bool:
        if not facts.is_sparse:
            return False
        tested = set(column_names(tuple(conjuncts(facts.predicate))))
        writes = (write for baseline in self._baselines.values() for write in baseline["writes"])
        return any(w["table"] == facts.table and tested & w["columns"].keys() for w in writes)


def _rows_written(workload: Iterable[Query], baselines: Mapping[str, Baseline]) -> dict[str, float]:
    """By table. Calls that no server has recorded are only weights, and set no limit."""
    rows: dict[str, float] = defaultdict(float)
    for query in workload:
        for write in baselines[query.name]["writes"]:
            rows[write["table"]] += write["rows"] * query.calls if query.milliseconds else math.inf
    return rows


def _unsorted_rows(plan: Node) -> float:
    """The rows that a LIMIT spares an incremental sort only because FOR UPDATE was taken out."""
    below = map(input_of, limits_in(plan))
    sources = (input_of(sort) for sort in below if sort["Node Type"] == "Incremental Sort")
    return sum(
        max(0, min(_SORTED_AT_ONCE, rows["Plan Rows"]) - rows["Actual Rows"]) * rows["Actual Loops"]
        for rows in sources
        if any(VISITS_THE_ROW in scan.get("Filter", "") for scan in nodes(rows))
    )
