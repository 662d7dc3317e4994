"""What is known so far of each query's cost under sets of indexes, planned or measured."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Literal

from unseat.sql.indexes.scoring.baseline import Baseline, Outcome
from unseat.sql.indexes.scoring.facts import IndexFacts
from unseat.sql.indexes.search.candidates import IndexCandidate
from unseat.sql.indexes.search.connection_costs import ConnectionCosts
from unseat.sql.indexes.search.selection import IndexSet
from unseat.sql.indexes.search.write_costs import WriteCosts
from unseat.sql.target.comparable import comparable_terms
from unseat.sql.workload.query import Query

Probe = tuple[str, IndexSet]
Ask = Callable[[list[Probe]], Sequence[Outcome]]

_MOST_PROMISING = 6


class QueryCosts:
    def __init__(
        self,
        baselines: Mapping[str, Baseline],
        workload: Iterable[Query],
        ask: Ask,
        weights: Mapping[str, float] | None = None,
    ) -> None:
        """`weights` has a factor for some queries' costs. It leaves their writes as they are."""
        self.baselines, self._ask = baselines, ask
        self.queries = {query.name: query for query in workload}
        calls = {name: query.calls for name, query in self.queries.items()}
        weights = dict.fromkeys(baselines, 1.0) | dict(weights or {})
        self.calls = {query: calls[query] * weights[query] for query in baselines}
        #: A factor over 1 steers the search, but no figure that is reported rests on it.
        self.discounts = {query: min(1, weights[query]) for query in baselines}
        self._as_planned = {query: calls[query] * self.discounts[query] for query in baselines}
        self._affecting: dict[str, set[str]] = {query: set() for query in baselines}
        self._outcomes: dict[Probe, Outcome] = {
            (query, frozenset()): Outcome(baseline["cost"], [], baseline["full_scans"])
            for query, baseline in baselines.items()
        }
        #: For each query, the indexes that each plan had and those that it used.
        self._plans: dict[str, list[tuple[IndexSet, IndexSet]]] = defaultdict(list)
        self.facts: dict[str, IndexFacts] = {}
        self.writes = WriteCosts(
            ((calls[query], write) for query, b in baselines.items() for write in b["writes"]),
            self.facts,
        )
        self.connections = ConnectionCosts(
            ((self.queries[query].connections, b) for query, b in baselines.items()), self.facts
        )
        #: The indexes that are tried for each query.
        self.candidates: dict[str, IndexSet] = dict.fromkeys(baselines, frozenset())
        #: For each query, its weighted cost with each set of indexes that a plan has used.
        self.options: dict[str, dict[IndexSet, float]] = {
            query: {frozenset(): self.calls[query] * baseline["cost"]}
            for query, baseline in baselines.items()
        }
        #: For each index, the queries that it serves alone, and how.
        self.alone: dict[str, list[tuple[str, Outcome]]] = defaultdict(list)

    def add_facts(self, facts: Mapping[str, IndexFacts]) -> None:
        self.facts |= facts
        by_table = defaultdict(list)
        for name, entry in facts.items():
            by_table[entry.table].append(name)
        for query, baseline in self.baselines.items():
            tables = baseline["tables"]
            near = (name for table in tables for name in by_table[table])
            self._affecting[query].update(name for name in near if facts[name].can_affect(tables))
        for name, entry in facts.items():
            for existing, predicate in entry.nearly_overlaps.items():
                if not entry.overlaps and self.is_always_tested(predicate, name):
                    entry.overlaps = existing

    def is_always_tested(self, predicate: str, index: str) -> bool:
        """Whether each query that searches by the index's first key has that test too."""
        facts, tests = self.facts[index], {*comparable_terms(predicate)}
        usages = (baseline["tables"].get(facts.table) for baseline in self.baselines.values())
        return all(
            tests.issubset(comparable_terms(*usage["predicates"]))
            for usage in filter(None, usages)
            if facts.first_key in usage["keys"]
            or (facts.has_expression and {*facts.columns} <= {*usage["columns"]})
        )

    def probe(self, probes: Iterable[Probe]) -> None:
        """Ask, in one round, about those of the probes that are new."""
        distinct = {self._narrow(*probe) for probe in probes} - self._outcomes.keys()
        new = sorted(distinct, key=lambda probe: (probe[0], sorted(probe[1])))
        for (query, tried), outcome in zip(new, self._ask(new) if new else (), strict=True):
            self._outcomes[query, tried] = outcome
            used, cost = frozenset(outcome.used), self.calls[query] * (outcome.cost + outcome.doubt)
            # A plan's cost can shift with the indexes that it passed over: trust the closest set.
            if used and (used == tried or used not in self.options[query]):
                self.options[query][used] = cost
            self._plans[query].append((tried, used))
            if len(used) == 1:
                self.alone[outcome.used[0]].append((query, outcome))

    def outcome(self, query: str, chosen: IndexSet) -> Outcome:
        return self._outcomes[self._narrow(query, chosen)]

    def cost(self, chosen: IndexSet, queries: Iterable[str] | None = None) -> float:
        return self._sum(self.calls, chosen, self.baselines if queries is None else queries)

    def cost_as_planned(self, chosen: IndexSet) -> float:
        """With no query counted for more than its estimate."""
        return self._sum(self._as_planned, chosen, self.baselines)

    def upkeep_in_entries(self, chosen: Collection[str]) -> float:
        """What writes and new connections pay for a set."""
        return self.writes.entries(chosen) + self.connections.entries(chosen)

    def ends_a_scan(self, query: str, before: IndexSet, after: IndexSet) -> bool:
        old, new = (self.outcome(query, chosen).full_scans for chosen in (before, after))
        return len(new) < len(old)

    def users(self, chosen: IndexSet) -> dict[str, list[str]]:
        """The queries whose plans use each index of a set. An unused index is left out."""
        users = defaultdict(list)
        for query in self.baselines:
            for index in self.outcome(query, chosen).used:
                users[index].append(query)
        return dict(sorted(users.items()))

    def trimmed(self, sets: list[IndexSet]) -> list[IndexSet]:
        """Each set without the indexes that no plan uses."""
        while True:
            self.probe((query, chosen) for chosen in sets for query in self.baselines)
            trimmed = [frozenset(self.users(chosen)) for chosen in sets]
            if trimmed == sets:
                return sets
            sets = trimmed

    def own_gains(self, chosen: IndexSet) -> dict[str, float]:
        """For each index in use, what the reads as planned would lose if it alone were left out."""
        self.probe((query, chosen) for query in self.baselines)
        users = self.users(chosen)
        self.probe((query, chosen - {index}) for index in users for query in users[index])
        return {
            index: sum(
                self._as_planned[q]
                * (self.outcome(q, chosen - {index}).cost - self.outcome(q, chosen).cost)
                for q in own
            )
            for index, own in users.items()
        }

    def listed(self, kind: Literal["patterns", "guesses", "unjudged"]) -> list[IndexCandidate]:
        usages = (usage for b in self.baselines.values() for usage in b["tables"].values())
        return [IndexCandidate.of(index) for usage in usages for index in usage[kind]]

    def used_by_some_plan(self, query: str) -> set[str]:
        return {index for indexes in self.options[query] for index in indexes}

    def preferred_to(self, query: str, index: str) -> set[IndexSet]:
        """The indexes of each plan that could have used `index`, and did not."""
        plans = self._plans[query]
        return {used for tried, used in plans if index in tried and index not in used}

    def near(self, chosen: IndexSet, index: str) -> IndexSet:
        """The others on its table."""
        table = self.facts[index].table
        return frozenset(other for other in chosen - {index} if self.facts[other].table == table)

    def in_use(self) -> set[str]:
        return {index for query in self.baselines for index in self.used_by_some_plan(query)}

    def promising(self, query: str, chosen: IndexSet) -> list[str]:
        """The indexes outside `chosen` that the query's cheapest known plans use."""
        now = self.cost(chosen, [query])
        options = self.options[query]
        cheaper = sorted((cost, sorted(ids)) for ids, cost in options.items() if cost < now)
        outside = (index for _, indexes in cheaper for index in indexes if index not in chosen)
        return list(dict.fromkeys(outside))[:_MOST_PROMISING]

    def variants(self) -> dict[str, set[str]]:
        """For each index that some plan has used, the others with the same first key."""
        alike: dict[tuple[str, str], set[str]] = defaultdict(set)
        for index in self.in_use():
            alike[self.facts[index].table, self.facts[index].first_key].add(index)
        return {index: group - {index} for group in alike.values() for index in group}

    def _sum(self, calls: Mapping[str, float], chosen: IndexSet, queries: Iterable[str]) -> float:
        outcomes = ((calls[query], self.outcome(query, chosen)) for query in queries)
        return sum(count * (outcome.cost + outcome.doubt) for count, outcome in outcomes)

    def _narrow(self, query: str, tried: IndexSet) -> Probe:
        return query, tried & self._affecting[query]
