"""Choosing among indexes that are really built, and reporting what a set of them does."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import islice
from typing import Any

from unseat.sql.indexes.definitions import parsed, unordered_forms, without_last_key
from unseat.sql.indexes.scoring.baseline import Baseline
from unseat.sql.indexes.scoring.facts import IndexFacts
from unseat.sql.indexes.scoring.measuring.built import InUse, OnClone
from unseat.sql.indexes.scoring.measuring.replay import Replay
from unseat.sql.indexes.scoring.measuring.trial_writes import WriteRefused, try_write
from unseat.sql.indexes.search.choice import Search
from unseat.sql.indexes.search.exploration import explore, still_costly, worth_trying_alone
from unseat.sql.indexes.search.pricing import Pricing
from unseat.sql.indexes.search.query_costs import QueryCosts
from unseat.sql.indexes.search.selection import IndexSet
from unseat.sql.indexes.search.twins import merges
from unseat.sql.indexes.search.write_costs import ENTRY_BUFFERS
from unseat.sql.problems import VerifyProblem
from unseat.sql.target.session import Rejected, TargetSession

_UNITS = ("cost", "buffers", "milliseconds", "work", "wal_records")
_MOST_RESERVES = 40
_MOST_UNORDERED = 6
_MOST_SEARCHES = 3


class MeasuredChoice:
    def __init__(
        self,
        session: TargetSession,
        problem: VerifyProblem,
        baselines: Mapping[str, Baseline],
        facts: Mapping[str, IndexFacts],
        look_up: Callable[[list[str]], Mapping[str, IndexFacts]] | None,
        max_width: int | None,
    ) -> None:
        """With `look_up`, it also tries merges and shorter forms of the indexes that it chooses."""
        self._session, self._problem, self._max_width = session, problem, max_width
        self._built = (OnClone if problem.run_writes else InUse)(session, problem.read_as)
        self._built.add(facts)
        # No further form is worth a build where writers wait for each.
        self._look_up = None if self._built.rebuilds else look_up
        self._baselines, self._facts = baselines, self._built.facts
        self._replay = Replay(
            session, self._built, baselines, problem.workload, problem.statement_timeout
        )
        self._doubtful: IndexSet = frozenset()
        self._to_try: list[IndexSet] = []
        #: The planner's set and each search's. One bad measurement can lead a search astray.
        self._known: list[IndexSet] = []

    @property
    def obstacles(self) -> dict[str, str]:
        return {name: facts.obstacle for name, facts in self._facts.items() if facts.obstacle}

    def choose(
        self, reserves: Mapping[str, Mapping[str, IndexFacts]], planned: Iterable[str]
    ) -> dict[str, Any]:
        self._known = [frozenset(planned)]
        costs, chosen = self._search()
        wanted = {i: f for q in still_costly(costs, chosen) for i, f in reserves.get(q, {}).items()}
        new = (pair for pair in wanted.items() if pair[0] not in self._facts)
        shorter = self._unbuilt(map(without_last_key, sorted(chosen)))
        if more := shorter | dict(islice(new, _MOST_RESERVES)):
            self._built.add(more)
            costs, chosen = self._search()
        if self._look_up and (unordered := self._unordered(costs, chosen)):
            self._built.add(self._unbuilt(unordered))
            self._to_try = [*unordered.values()]
            _, chosen = self._search()
        while True:
            try:
                return self.report(chosen)
            except WriteRefused as refused:
                self._facts[refused.args[0]].obstacle = refused.args[1]
                _, chosen = self._search()

    def _unordered(self, costs: QueryCosts, chosen: IndexSet) -> dict[str, IndexSet]:
        """Under a LIMIT the planner walks a sorted index, even if the matching rows are far apart.

        It prefers that to the same columns in no order. So each such form comes with a set in
        which to try it, without the sorted ones.
        """
        misjudged: dict[str, float] = defaultdict(float)
        for query in still_costly(costs, chosen):
            for index, work in self._replay.misjudged(query).items():
                misjudged[index] += costs.calls[query] * work
        ranked = sorted(misjudged, key=lambda index: (-misjudged[index], index))
        trials = {
            form: chosen - {i for i in misjudged if self._facts[i].table == table} | {form}
            for index in ranked
            for table in [self._facts[index].table]
            for form in unordered_forms(index)
        }
        return dict(islice(trials.items(), _MOST_UNORDERED))

    def _search(self) -> tuple[QueryCosts, IndexSet]:
        """Doubtful indexes are set aside, and their room goes to others."""
        aside: list[IndexSet] = []
        for _ in range(_MOST_SEARCHES):
            pricing, chosen = self._search_without(frozenset[str]().union(*aside))
            aside.append(doubtful := pricing.doubtful(chosen) | self._only_quicker(pricing, chosen))
            if not doubtful:
                break
        self._doubtful = aside[0]  # the later ones are mostly its variants
        self._known += pricing.costs.trimmed([chosen - doubtful])
        return pricing.costs, self._known[-1]

    def _only_quicker(self, pricing: Pricing, chosen: IndexSet) -> IndexSet:
        """Those of a set that saves little which would add buffers, as times vary by more."""
        if pricing.saves_enough(chosen):
            return frozenset()

        def buffers(indexes: IndexSet, queries: list[str]) -> float:
            figures = {query: self._replay.measure(query, indexes)[0] for query in queries}
            # A query that is not run has only its estimated work.
            return sum(pricing.costs.calls[q] * (f.buffers or f.work) for q, f in figures.items())

        return frozenset(
            index
            for index, own in pricing.costs.users(chosen).items()
            if buffers(chosen - {index}, own) - buffers(chosen, own) < pricing.upkeep({index})
        )

    def _search_without(self, aside: IndexSet) -> tuple[Pricing, IndexSet]:
        costs = self._costs()
        for query, baseline in self._baselines.items():
            near = (i for i, facts in self._facts.items() if facts.can_affect(baseline["tables"]))
            costs.candidates[query] = frozenset(near) - aside
        alone = {query: worth_trying_alone(costs, query) for query in self._baselines}
        explore(costs, list(costs.candidates.items()), alone)
        built = frozenset(index for index, facts in self._facts.items() if not facts.obstacle)
        costs.trimmed([indexes & built - aside for indexes in self._to_try])
        pricing = Pricing(costs, ENTRY_BUFFERS, is_measured=True)
        search = Search(pricing, self._problem.budget, partial(self._merges, costs))
        if self._built.rebuilds:  # each further set costs builds, while writers wait
            return pricing, search.run()
        return pricing, search.run_and_refill([indexes & built - aside for indexes in self._known])

    def _merges(self, costs: QueryCosts, chosen: IndexSet) -> dict[str, tuple[str, str]]:
        found = merges(chosen, self._max_width)  # the search passes over those that are not built
        if new := self._unbuilt(found):
            self._built.add(new)
            costs.add_facts(new)
        return found

    def _unbuilt(self, indexes: Iterable[str]) -> dict[str, IndexFacts]:
        """Those that are worth a build."""
        if self._look_up is None:
            return {}
        new = [
            index for index in indexes if index not in self._facts and not parsed(index).is_unique
        ]
        return {i: f for i, f in self._look_up(new).items() if not (f.hazard or f.repeats)}

    def report(self, chosen: IndexSet) -> dict[str, Any]:
        costs = self._costs()
        gains = costs.own_gains(chosen)
        by_query: dict[str, Any] = {query: {} for query in self._baselines}
        for side, indexes in (("before", frozenset[str]()), ("after", chosen)):
            for query, figures in by_query.items():
                figures[side] = self._replay.measure(query, indexes)[0]._asdict()
        # Last, as even a write that is rolled back leaves dead rows in the reads' way.
        not_run = self._replay.not_run | self._run_writes(chosen, by_query)
        sizes = {index: self._facts[index].size for index in sorted(chosen)}
        totals = {
            side: {
                unit: round(
                    sum(costs.calls[q] * f[side].get(unit, 0) for q, f in by_query.items()), 3
                )
                for unit in _UNITS
            }
            for side in ("before", "after")
        }
        return totals | {
            "size_bytes": sum(sizes.values()),
            "sizes": sizes,
            "unused": sorted(chosen - gains.keys()),
            "used_by": costs.users(chosen),
            "gains": gains,
            "full_scans": {query: costs.outcome(query, chosen).full_scans for query in by_query},
            "by_query": by_query,
            "not_run": not_run,
            "passing": {
                query: write["passing"]
                for query, baseline in self._baselines.items()
                for write in baseline["writes"]
                if write.get("passing")
            },
            "left_out": {
                index: facts.size
                for index, facts in self._facts.items()
                if index not in chosen and not facts.obstacle
            },
            "doubtful": sorted(self._doubtful - chosen),
            "not_built": self.obstacles,
        }

    def _costs(self) -> QueryCosts:
        measured: dict[str, Baseline] = {}
        for query, baseline in self._baselines.items():
            outcome = self._replay.measure(query, ())[1]
            measured[query] = baseline | {"cost": outcome.cost, "full_scans": outcome.full_scans}
        costs = QueryCosts(measured, self._problem.workload, self._replay.outcomes)
        costs.add_facts(self._facts)
        return costs

    def _run_writes(self, chosen: IndexSet, by_query: dict[str, Any]) -> dict[str, str]:
        """Add each write's WAL records to its figures. Return why some were not run."""
        reasons = {}
        for query in self._problem.workload:
            baseline = self._baselines[query.name]
            if not baseline["writes"]:
                continue
            try:
                if not self._problem.run_writes:
                    raise Rejected("it writes, which is done only on a clone")
                records = try_write(self._session, self._built, query, baseline, chosen)
            except Rejected as error:
                reasons[query.name] = str(error)
            else:
                for side, count in records._asdict().items():
                    by_query[query.name][side]["wal_records"] = count
        return reasons
