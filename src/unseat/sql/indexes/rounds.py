"""The rounds in which the workers ask the planner, all under one fingerprint."""

from __future__ import annotations

import secrets
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Any, cast

from unseat.errors import InputError, UnseatError
from unseat.orchestrator.results import Entry, RoundResult
from unseat.orchestrator.study import Study
from unseat.sql.indexes.findings import Findings
from unseat.sql.indexes.scoring.baseline import Baseline, Outcome
from unseat.sql.indexes.scoring.estimates.blind_spots import OVERESTIMATE
from unseat.sql.indexes.scoring.facts import IndexFacts
from unseat.sql.indexes.search.choice import Search
from unseat.sql.indexes.search.exploration import Exploration
from unseat.sql.indexes.search.pricing import Pricing
from unseat.sql.indexes.search.query_costs import Probe, QueryCosts
from unseat.sql.indexes.search.selection import IndexSet
from unseat.sql.indexes.search.shortlist import (
    Unmeasured,
    copies_of_keys,
    narrow_copies,
    new_merges,
    partial_forms,
    reserves,
    shortlist,
    why_doubtful,
)
from unseat.sql.indexes.search.weights import buffers_allowed, weights, with_loops_charged
from unseat.sql.indexes.search.write_costs import ENTRY_COST
from unseat.sql.series import Series, before_and_after
from unseat.sql.target.fingerprint import describe_drift
from unseat.sql.workload.query import Query

_MOST_SEARCHES = 3
_FACTS_PER_PROBE = 100


class _Repinned(Exception):
    """The target drifted, so what the search has learned no longer compares."""


class Rounds:
    #: The last round in which sets competed.
    result: RoundResult

    def __init__(
        self,
        series: Series,
        name: str,
        problem: dict[str, Any],
        queries: list[Query],
        has_clone: bool,
    ) -> None:
        self._series, self._queries, self._has_clone = series, queries, has_clone
        self._sets = series.study(
            name, "postgres-indexes", problem, baseline=[], tie_break="size_bytes:min"
        )
        self._probes = series.study(beside(name, "probes"), "postgres-probe", problem)
        self._explains = 0
        self._entries: list[Entry] = []  # the last round's
        self._pinned: Any = None
        self._is_searching = False
        # First, as planning a range or a merge join can count as a scan of an index.
        [self.inventory] = self._ask([{"inventory": secrets.token_hex(8), "has_clone": has_clone}])
        self._skipped: dict[str, str] = {}
        #: The indexes that are worth building to choose among.
        self.shortlist: list[str] = []
        self.reserves: dict[str, list[str]] = {}
        self.partial_forms: dict[str, str] = {}

    def sweep(self, sets: list[Any]) -> Findings:
        costs = self._describe()
        self.result = self._run(self._sets, sets)
        skipped = {
            index: reason
            for entry in self._entries
            if entry.score
            for index, reason in entry.score.metrics.get("skipped_indexes", {}).items()
        }
        costs.add_facts(self._look_up(sorted(self._incumbent)))
        found = self._findings(costs, self._incumbent)
        found.skipped_indexes, self.shortlist = skipped, sorted(found.used_by)
        return found

    def search(self, budget: int | None, max_width: int | None, verifies: bool) -> Findings:
        drift = ""
        for _ in range(_MOST_SEARCHES):
            try:
                return self._search_once(budget, max_width, verifies)
            except _Repinned as moved:
                drift = str(moved)
        raise UnseatError(f"The database moved under {_MOST_SEARCHES} searches in a row: {drift}")

    def learn(self, found: Findings, indexes: Collection[str]) -> None:
        """Add the facts of those that the search has not met."""
        self._is_searching = False
        self._learn(found.planned, indexes)

    def _search_once(self, budget: int | None, max_width: int | None, verifies: bool) -> Findings:
        self._is_searching = False
        costs = self._describe()
        self._is_searching = True
        largest = budget * OVERESTIMATE if verifies and budget else budget
        exploration = Exploration(costs, self._look_up_safe, max_width, largest)
        exploration.run()
        pricing = Pricing(costs, ENTRY_COST)
        search = Search(pricing, budget, exploration.merges)
        chosen = search.run()
        doubtful = pricing.doubtful(chosen)
        self.result = self._run(self._sets, [sorted(advised := chosen - doubtful)])
        # A Score has no price for an index's place, so an earlier run's set can win unfairly.
        if self._incumbent != advised and search.would_keep(self._incumbent):
            advised = self._incumbent
        self._learn(costs, [index.definition for index in costs.listed("guesses")])
        copies = copies_of_keys(costs, chosen, pricing.redundant())
        if verifies:
            unbounded = Search(pricing, None, exploration.merges).run()
            listed = shortlist(costs, chosen, unbounded, self._has_clone)
            self.shortlist = sorted({*listed, *(copy.definition for copy in copies)})
        if self._has_clone:
            self.shortlist += self._buildable(costs, new_merges(self.shortlist, max_width))
            self._learn(costs, [index.definition for index in costs.listed("unjudged")])
            narrow = {query: [*narrow_copies(costs, query, max_width)] for query in costs.baselines}
            self._learn(costs, [index for copies in narrow.values() for index in copies])
            self.reserves = reserves(costs, self.shortlist, narrow, max_width)
            forms = partial_forms(costs, self.shortlist)
            self.partial_forms = {index: forms[index] for index in self._buildable(costs, forms)}
        found = self._findings(costs, advised)
        found.unmeasured += [
            Unmeasured(index, why_doubtful(costs, chosen, queries), queries, True)
            for index, queries in sorted(costs.users(chosen).items())
            if index in doubtful - found.chosen
        ]
        found.unmeasured += copies
        found.skipped_indexes = self._left_out(found)
        return found

    def _left_out(self, found: Findings) -> dict[str, str]:
        """The indexes that a user might expect, each with why it is not even suggested."""
        suggested = {index.definition for index in found.unmeasured}
        reasons = {
            index: facts.obstacle
            for index, facts in found.facts.items()
            if facts.obstacle and facts.is_ruled_out and facts.width == 1
            if index not in suggested
            # Nobody expects an index for `ORDER BY count(*)`.
            if not facts.predicate and "aggregate functions" not in facts.obstacle
        }
        for index, facts in self._look_up(sorted(self._incumbent - found.chosen)).items():
            why = facts.hazard or "this search would not choose it"
            reasons[index] = f"it is in the study's incumbent, but {why}"
        return reasons

    def _describe(self) -> QueryCosts:
        answers = self._ask([{"query": query.name} for query in self._queries])
        baselines = {q.name: cast(Baseline, a) for q, a in zip(self._queries, answers, strict=True)}
        self._skipped = {name: b["skipped"] for name, b in baselines.items() if "skipped" in b}
        if len(self._skipped) == len(baselines):
            reasons = [f"\n  {name}: {reason}" for name, reason in self._skipped.items()][:5]
            raise InputError(f"No query of the workload can be planned.{''.join(reasons)}")
        planned = {name: entry for name, entry in baselines.items() if name not in self._skipped}
        planned = {name: b for name, b in planned.items() if not b["is_about_catalogs"]} or planned
        factors = weights(self._queries, planned)
        ask = partial(self._plan, buffers_allowed(self._queries, planned, factors))
        return QueryCosts(planned, self._queries, ask, factors)

    @property
    def _incumbent(self) -> IndexSet:
        return frozenset(before_and_after(self.result)[2].metrics["sizes"])

    def _findings(self, costs: QueryCosts, chosen: IndexSet) -> Findings:
        found = Findings(costs, chosen, self.inventory, self._skipped)
        found.explains = self._explains
        return found

    def _plan(self, allowed: Mapping[str, float], probes: list[Probe]) -> list[Outcome]:
        answers = self._ask([{"query": query, "indexes": sorted(tried)} for query, tried in probes])
        return [
            with_loops_charged(Outcome(*(answer[f] for f in Outcome._fields)), allowed.get(query))
            for (query, _), answer in zip(probes, answers, strict=True)
        ]

    def _learn(self, costs: QueryCosts, indexes: Collection[str]) -> None:
        costs.add_facts(self._look_up_safe(sorted({*indexes} - costs.facts.keys())))

    def _buildable(self, costs: QueryCosts, indexes: Collection[str]) -> list[str]:
        self._learn(costs, indexes)
        return [index for index in indexes if not costs.facts[index].is_ruled_out]

    def _look_up(self, indexes: list[str]) -> dict[str, IndexFacts]:
        starts = range(0, len(indexes), _FACTS_PER_PROBE)
        probes = [{"indexes": indexes[at : at + _FACTS_PER_PROBE]} for at in starts]
        answers = self._ask(probes) if probes else ()
        return {name: IndexFacts(**facts) for a in answers for name, facts in a["facts"].items()}

    def _look_up_safe(self, indexes: list[str]) -> dict[str, IndexFacts]:
        found = self._look_up(indexes)
        for facts in found.values():
            if facts.is_crowded or not facts.obstacle:
                facts.obstacle = facts.hazard
        return found

    def _ask(self, probes: list[dict[str, Any]]) -> Sequence[Mapping[str, Any]]:
        result = self._run(self._probes, probes)
        if result.counts.failed:  # a lost connection, perhaps; the rest is cached by now
            result = self._run(self._probes, probes)
        for failure in result.failures():
            subject = failure.candidate.get("query", "some indexes")
            raise UnseatError(f"Planning {subject} failed ({failure.status}): {failure.reason}")
        return [entry.score.metrics for entry in self._entries if entry.score]

    def _run(self, study: Study, candidates: list[Any]) -> RoundResult:
        result = self._series.run(study, candidates, self._pinned, is_counted=study is self._sets)
        self._entries = list(result.entries())
        fresh = (entry.score for entry in self._entries if entry.score and not entry.cached)
        self._explains += sum(score.metrics.get("explains", 0) for score in fresh)
        earlier, self._pinned = self._pinned, result.fingerprint
        if self._is_searching and self._pinned != earlier:
            raise _Repinned(describe_drift(earlier, self._pinned))
        return result


def beside(study: str, purpose: str) -> str:
    return f"{study[:180]} ({purpose})"
