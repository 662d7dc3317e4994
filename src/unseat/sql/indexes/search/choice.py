"""The choice of a set of indexes: solve for the budget, try the answer, and look around it."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from unseat.sql.indexes.definitions import parsed
from unseat.sql.indexes.search.exploration import still_costly
from unseat.sql.indexes.search.lures import Lures
from unseat.sql.indexes.search.pricing import Pricing
from unseat.sql.indexes.search.query_costs import Probe
from unseat.sql.indexes.search.selection import IndexSet, select
from unseat.sql.indexes.search.simplify import Merges, Simplifier

_MOST_STEPS = 12
_MOST_BANS = 4
_MOST_PASSED_OVER = 5
_MOST_RETRIES = 3
_MOST_ADDED = 6


class Search:
    def __init__(self, pricing: Pricing, budget: int | None, merges: Merges) -> None:
        self._pricing, self._costs, self._budget = pricing, pricing.costs, budget
        self._simplifier = Simplifier(pricing, budget, merges)
        self._best: IndexSet = frozenset()
        self._cost = self._costs.cost(self._best)
        self._lures = Lures(self._costs)
        #: What simplifying has taken out of a best set.
        self._pruned: set[str] = set()

    def run(self, known: Sequence[IndexSet] = ()) -> IndexSet:
        """It goes on from one of the `known` sets, if that is better than what it finds."""
        self._improve()
        found, excluded = self._best, self._excluded()
        for chosen in filter(self._simplifier.fits, known):
            self._try([chosen - excluded])
            # An index that seems redundant by itself may keep a query from a lure.
            if self._lures.harm_any(chosen - excluded, self._best):
                self._try([chosen])
        if self._best != found:
            self._improve()
        return self._simplifier.run(self._best)

    def run_and_refill(self, known: Sequence[IndexSet] = ()) -> IndexSet:
        """Search again without what simplifying took out: others may take its work or its room.

        Only for measured costs: the further gains are mostly within an estimate's error.
        """
        found = [plain := self.run(known)]
        burden = self._pricing.burden
        for _ in range(_MOST_RETRIES):
            if not (pruned := self._best - plain - self._pruned):
                break
            self._pruned |= pruned
            self._best, self._cost = plain, self._pricing.total(plain)
            self._probe_beside(plain)
            found.append(other := self.run())
            if all(burden(other, near) < burden(plain, near) for near in found):
                plain = other
        return plain

    def would_keep(self, earlier: IndexSet) -> bool:
        """Whether each index of a set from another run is a candidate that earns its place."""
        facts = self._costs.facts
        if any(index not in facts or facts[index].obstacle for index in earlier):
            return False
        [used] = self._costs.trimmed([earlier])
        is_plain = self._simplifier.run(used) == used and used.isdisjoint(self._pricing.redundant())
        return is_plain and not self._pricing.doubtful(used)

    def _improve(self) -> None:
        probed: set[IndexSet] = set()
        for _ in range(_MOST_STEPS):
            for _ in range(_MOST_STEPS):
                self._try([solved := self._solve()])
                if not self._lures.learn(solved, self._best):
                    break
            if self._costs.writes.entries(self._best):
                self._try([self._solve(beside=self._best)])
            if self._best in probed:
                # A local optimum, perhaps: see what the budget buys without each large index.
                by_size = sorted(self._best, key=lambda i: (-self._costs.facts[i].size, i))
                with ThreadPoolExecutor() as pool:
                    self._try(list(pool.map(self._solve, by_size[:_MOST_BANS])))
                if self._best in probed:
                    break
            probed.add(self._best)
            self._probe_past_redundant(self._best)
            self._probe_around(self._best)

    def _excluded(self) -> set[str]:
        return self._pricing.redundant() | self._pruned

    def _probe_past_redundant(self, chosen: IndexSet) -> None:
        """Add every candidate, but for the excluded favourites, which may hide a useful one."""
        costs = self._costs
        for _ in range(_MOST_PASSED_OVER):
            probes: list[Probe] = []
            excluded = self._excluded()
            for query, candidates in costs.candidates.items():
                hiding = candidates & excluded & costs.used_by_some_plan(query)
                probes += [(query, frozenset([index])) for index in hiding]
                probes.append((query, chosen | candidates - hiding))
            costs.probe(probes)

    def _probe_around(self, chosen: IndexSet) -> None:
        """Drop one, add one, or swap one for a variant with the same first key."""
        costs = self._costs
        probes: list[Probe] = []
        excluded, variants = self._excluded(), costs.variants()
        for query in costs.candidates:
            for index in costs.outcome(query, chosen).used:
                probes.append((query, chosen - {index}))
                probes.append((query, chosen - {index} | variants[index] - excluded))
            probes += [
                (query, chosen | {index})
                for index in costs.promising(query, chosen)
                if index not in excluded
            ]
        costs.probe(probes)

    def _probe_beside(self, chosen: IndexSet) -> None:
        """Add each that serves a costly query alone: it may end another of its scans."""
        costs, excluded = self._costs, self._excluded() | chosen
        probes: list[Probe] = []
        for query in still_costly(costs, chosen):
            alone = sorted(
                (cost + self._pricing.upkeep(indexes), sorted(indexes))
                for indexes, cost in costs.options[query].items()
                if len(indexes) == 1 and indexes.isdisjoint(excluded)
            )
            probes += [(query, chosen.union(indexes)) for _, indexes in alone[:_MOST_ADDED]]
        costs.probe(probes)

    def _solve(self, banned: str | None = None, beside: IndexSet = frozenset()) -> IndexSet:
        """Indexes on one column end the same HOT updates: `beside` are those that have paid."""
        costs, pricing = self._costs, self._pricing
        variants = costs.variants()
        prices = {
            index: pricing.price(index, self._cost)
            + pricing.upkeep(costs.near(beside, index) | {index})
            - pricing.upkeep(costs.near(beside, index))
            for index in variants
        }
        prefixes = [
            (index, other)
            for index in sorted(variants)
            for other in sorted(variants[index])
            if parsed(index).is_covered_by(parsed(other))
        ]
        sizes = {index: costs.facts[index].size for index in variants}
        excluded = self._excluded() | ({banned} if banned else set())
        learned = self._lures.blocked, self._lures.harms()
        return select(costs.options, sizes, self._budget, prices, excluded, prefixes, *learned)

    def _try(self, sets: list[IndexSet]) -> None:
        """Cost whole sets, less the indexes that no plan uses, and keep any new best."""
        for chosen in self._costs.trimmed(sets):
            if (cost := self._pricing.total(chosen)) < self._cost:
                self._best, self._cost = chosen, cost
