"""Making a chosen set plain: merge twins, and drop what does not earn its place."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping

from unseat.sql.indexes.definitions import parsed
from unseat.sql.indexes.search.pricing import NOTICEABLE, Pricing
from unseat.sql.indexes.search.selection import IndexSet
from unseat.sql.indexes.search.twins import are_twins, have_same_keys

#: An index or a column must save this share of the cost of the queries that use it, unless what
#: it saves of the whole is noticeable.
_LEAST_FOR_ITS_QUERIES = 0.05
_LEAST_WITH_THE_SAME_FIRST_KEY = 0.5
_LEAST_IF_GUESSED = 0.1
_NOTICEABLE_IF_WRITTEN = 2e-3
#: Twins stay apart only if their queries would cost this much more with one of them, or with
#: their merge. hypopg makes each included column look dearer than it is.
_LEAST_FOR_A_TWIN = 1.0
_LEAST_FOR_A_MEASURED_TWIN = 0.5
#: They also stay if a query would lose this share of what they save it, as they then do other
#: work. Not so twins with the very same keys that only improve on a third index.
_MOST_LOST_WITH_A_TWIN = 0.5
_MOST_STEPS = 12

#: For a set, each index that might replace a pair of it.
Merges = Callable[[IndexSet], Mapping[str, tuple[str, str]]]


class Simplifier:
    def __init__(self, pricing: Pricing, budget: int | None, merges: Merges) -> None:
        self._pricing, self._costs = pricing, pricing.costs
        self._budget, self._merges = budget, merges
        self._twins_share = _LEAST_FOR_A_MEASURED_TWIN if pricing.is_measured else _LEAST_FOR_A_TWIN
        #: Dropping writes lowers the surcharge, so adding them is charged at its highest so far.
        self._top_surcharge = 1.0

    def run(self, chosen: IndexSet) -> IndexSet:
        for _ in range(_MOST_STEPS):
            [simpler] = self._costs.trimmed([self._merged(chosen)])
            if simpler == chosen:
                [simpler] = self._costs.trimmed([self._pruned(chosen)])
            if simpler == chosen:
                break
            chosen = simpler
        return chosen

    def _merged(self, best: IndexSet) -> IndexSet:
        """With one index for each pair of twins, where it does nearly as well."""
        costs = self._costs
        users = costs.users(best)
        pairs = {
            index: pair
            for index, pair in self._merges(best).items()
            if (facts := costs.facts.get(index)) and not (facts.obstacle or facts.repeats)
        }
        costs.probe(
            (query, best - {*pair} | instead)
            for index, pair in pairs.items()
            for query in (*users[pair[0]], *users[pair[1]])
            for instead in ({index}, set())
        )
        chosen, touched = best, set[str]()
        for index, pair in pairs.items():
            own, after = [*users[pair[0]], *users[pair[1]]], chosen - {*pair} | {index}
            merged = best - {*pair} | {index}
            is_close = all(
                costs.cost(merged, users[twin])
                <= costs.cost(best, users[twin]) + self._margin(best, merged, {*pair}, users[twin])
                for twin in pair
            )
            is_free = touched.isdisjoint(own) and self.fits(after)
            if is_close and is_free and self._harm(chosen, after, own) <= 0:
                chosen = after
                touched.update(own)
        return chosen

    def _pruned(self, best: IndexSet) -> IndexSet:
        """Without the indexes that do not earn their place, or with simpler ones for them."""
        costs, pricing = self._costs, self._pricing
        users, redundant, variants = costs.users(best), pricing.redundant(), costs.variants()
        remaining, surcharge = pricing.total(best), pricing.surcharge(best)
        self._top_surcharge = max(self._top_surcharge, surcharge)
        moves = [(index, best - {index}) for index in users]
        moves += [
            (index, best - {index} | {other})
            for index in users
            for other in sorted(self._replacements(index, users[index]) - redundant - best)
        ]
        twins = {i: {other for other in best if are_twins(i, other)} for i in users}
        asked = [*moves, *((index, best - twins[index]) for index in users)]
        costs.probe((query, chosen) for index, chosen in asked for query in users[index])

        def change(index: str, chosen: IndexSet) -> float:
            if chosen < best and self._is_within_error(best, chosen, users[index]):
                return -math.inf
            before = costs.cost(best, users[index])
            is_written = costs.writes.is_written(costs.facts[index].table)
            overlaps = costs.facts[index].overlaps and not pricing.is_measured
            alike = variants[index] & best & chosen
            enough = _NOTICEABLE_IF_WRITTEN if is_written or overlaps or alike else NOTICEABLE
            share = _LEAST_WITH_THE_SAME_FIRST_KEY if overlaps or alike else _LEAST_FOR_ITS_QUERIES
            least = min(share * before, enough * remaining)
            price = pricing.price(index, remaining, least)
            if chosen < best and twins[index] & chosen:
                price = max(price, self._margin(best, chosen, twins[index], users[index]))
            kept = sum(pricing.price(other, remaining, least) for other in chosen - best)
            reads = costs.cost(chosen, users[index]) - before
            added = pricing.upkeep(chosen) - pricing.upkeep(best)
            writes = added * (self._top_surcharge if added > 0 else surcharge)
            return reads + writes + kept - price

        touched: set[str] = set()
        chosen = best
        for gain, index, moved in sorted((change(i, s), i, sorted(s)) for i, s in moves):
            after = chosen - {index} | (frozenset(moved) - best)
            # Moves for the same query, or of twins, were each costed without the other.
            if gain < 0 and self.fits(after) and touched.isdisjoint(users[index]):
                # An earlier move may have left its queries to this index.
                loss = self._loss(chosen, after, sorted(touched.union(users[index])))
                expected = self._loss(best, frozenset(moved), users[index])
                if loss - expected > _NOTICEABLE_IF_WRITTEN * costs.cost(best):
                    continue
                allowed = 0 if pricing.is_measured else -gain  # estimates shift a little anyway
                if after <= chosen or self._harm(chosen, after, users[index]) <= allowed:
                    touched.update(query for twin in twins[index] for query in users[twin])
                    chosen = after
        return chosen

    def _loss(self, before: IndexSet, after: IndexSet, queries: Collection[str]) -> float:
        self._costs.probe((query, chosen) for query in queries for chosen in (before, after))
        return self._costs.cost(after, queries) - self._costs.cost(before, queries)

    def _is_within_error(self, best: IndexSet, without: IndexSet, queries: list[str]) -> bool:
        """With made-up values, a slightly cheaper plan that ends no scan can be far worse."""
        costs = self._costs
        return not self._pricing.is_measured and all(
            costs.baselines[query]["is_guessed"]
            and not costs.ends_a_scan(query, without, best)
            and costs.cost(best, [query]) > (1 - _LEAST_IF_GUESSED) * costs.cost(without, [query])
            for query in queries
        )

    def _margin(
        self, best: IndexSet, after: IndexSet, twins: set[str], queries: list[str]
    ) -> float:
        """How much more the queries may cost `after` one index takes the place of `twins`."""
        costs, margin = self._costs, 0.0
        for query in queries:
            cost = costs.cost(best, [query])
            allowed = _MOST_LOST_WITH_A_TWIN * max(0, costs.cost(best - twins, [query]) - cost)
            if have_same_keys(twins) and not costs.ends_a_scan(query, best - twins, best):
                # Only its own loss, or a costly query would excuse a cheap one's collapse.
                allowed += max(0, costs.cost(after, [query]) - cost)
            margin += min(allowed, self._twins_share * cost)
        return margin

    def fits(self, chosen: IndexSet) -> bool:
        facts = self._costs.facts
        return self._budget is None or sum(facts[index].size for index in chosen) <= self._budget

    def _replacements(self, index: str, users: list[str]) -> set[str]:
        """Prefixes that its queries' plans have used. Once measured, any that is either."""
        costs = self._costs
        used = {other for query in users for other in costs.used_by_some_plan(query)}
        tried = used.union(*(costs.candidates[query] for query in users))
        near = {other for other in tried if costs.facts[other].table == costs.facts[index].table}
        prefixes = {other for other in near if parsed(other).is_covered_by(parsed(index))}
        return prefixes | (near & used) if self._pricing.is_measured else prefixes & used

    def _harm(self, before: IndexSet, after: IndexSet, own: list[str]) -> float:
        """To the other queries, which a new index can lure into a worse plan."""
        return self._loss(before, after, [q for q in self._costs.baselines if q not in own])
