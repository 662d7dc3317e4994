"""What an index must save to earn its place: a price for being there, and its upkeep."""

from __future__ import annotations

import math
from collections.abc import Collection

from unseat.sql.indexes.definitions import parsed
from unseat.sql.indexes.search.query_costs import QueryCosts
from unseat.sql.indexes.search.selection import IndexSet
from unseat.sql.target.comparable import comparable_terms

#: An index must save this share of the remaining cost, and each further column half as much.
_LEAST_SAVING = 1e-4
#: On a table that is written it must save more, unless it saves some query a decisive share.
_LEAST_SAVING_IF_WRITTEN = 2e-3
_DECISIVE = 0.9
#: A unique index cannot be dropped for its prefix or a wider copy, which mostly repeat it.
_LEAST_SAVING_BESIDE_A_KEY = 0.02
#: A smaller share of the whole cost is often the estimates' error.
NOTICEABLE = 5e-4
#: One that starts like another index must save some query this share: hypopg makes an index
#: look up to 6% cheaper than a real one. An estimate must be clearer still to slow a write.
_CLEAR_SAVING = 0.1
_CLEAR_SAVING_IF_WRITTEN = 0.3
#: Covering a unique key halves a look-up's estimate, but the real gain is a page, or none.
_CLEAR_SAVING_OVER_A_KEY = 0.6
#: Nor is an estimate clear that saves a call no more than one page read at random.
_A_PAGE = 5
#: A whole set that is estimated to save less than this may as well cost more.
_ESTIMATES_ERROR = 0.05
#: An index of such a set must then repay its upkeep this often, as only that is certain.
_TIMES_ITS_UPKEEP = 5
_MOST_SURCHARGE = 2.5


class Pricing:
    """`entry_cost` is what one written index entry is charged, in the units of `costs`."""

    def __init__(self, costs: QueryCosts, entry_cost: float, is_measured: bool = False) -> None:
        self.costs, self._entry_cost, self.is_measured = costs, entry_cost, is_measured

    def price(self, index: str, remaining: float, least: float = 0) -> float:
        """`remaining` is the workload's cost with the best set so far."""
        facts = self.costs.facts[index]
        is_minor = self.costs.writes.is_written(facts.table) and not self._saves(index, _DECISIVE)
        least = max(least, remaining * (_LEAST_SAVING_IF_WRITTEN if is_minor else _LEAST_SAVING))
        price = least * (facts.width + 1 + bool(facts.predicate) / 2) / 2
        return price + remaining * _LEAST_SAVING_BESIDE_A_KEY * self._is_twin_of_a_key(index)

    def upkeep(self, chosen: Collection[str]) -> float:
        return self._entry_cost * self.costs.upkeep_in_entries(chosen)

    def surcharge(self, chosen: IndexSet) -> float:
        """A factor for the upkeep of one index of a set that makes up much of the writes.

        Beside heavy reads any entry looks cheap, and the last small gains could double the WAL.
        """
        added = self.costs.writes.entries(chosen)
        if not (added and self.saves_enough(chosen)):  # a doubtful set has a stricter test
            return 1
        per_entry = self.costs.cost(chosen) * added / (self.costs.writes.present + added) ** 2
        return min(max(1, per_entry / self._entry_cost), _MOST_SURCHARGE)

    def total(self, chosen: IndexSet) -> float:
        return self.costs.cost(chosen) + self.upkeep(chosen)

    def burden(self, chosen: IndexSet, near: IndexSet) -> float:
        """Its reads, writes and prices, at the rates of a set `near` it, so that two compare."""
        remaining = self.total(near)
        prices = math.fsum(self.price(index, remaining) for index in chosen)
        return self.costs.cost(chosen) + self.surcharge(near) * self.upkeep(chosen) + prices

    def redundant(self) -> set[str]:
        """Indexes that start like a simpler or existing one, and have not shown to do more."""
        return {
            name
            for name, facts in self.costs.facts.items()
            if (facts.overlaps and not self._is_proven(name))
            # hypopg has no statistics for an expression, and expects 0.5% of the rows for a value.
            or (facts.folds_a_unique_column and facts.width > 1 and not self.is_measured)
        }

    def doubtful(self, chosen: IndexSet) -> IndexSet:
        """Those of a set that may do more harm than good, as it saves so little in all."""
        if self.saves_enough(chosen):
            return frozenset()
        gains = self.costs.own_gains(chosen)
        unpaid = frozenset(index for index in gains if gains[index] < self.upkeep({index}))
        if self.saves_enough(chosen - unpaid):
            return unpaid
        return frozenset(
            index
            for index, gain in gains.items()
            if not (self.is_measured or self._is_decisive(index, chosen))
            or gain < _TIMES_ITS_UPKEEP * self.upkeep({index})
        )

    def _is_twin_of_a_key(self, index: str) -> bool:
        """Not if it serves a query that a partial key cannot, such as a foreign key's trigger."""
        facts = self.costs.facts[index]
        if facts.narrows or facts.is_sparse or not facts.twins:
            return bool(facts.narrows)
        if not self.costs.alone.get(index):  # as for one arm of an OR
            return any(self.costs.is_always_tested(predicate, index) for predicate in facts.twins)
        served = (self.costs.baselines[query] for query, _ in self.costs.alone[index])
        tested = (comparable_terms(*b["tables"][facts.table]["predicates"]) for b in served)
        needed = [{*comparable_terms(predicate)} for predicate in facts.twins]
        return all(any(tests.issubset(found) for tests in needed) for found in tested)

    def _is_decisive(self, index: str, chosen: IndexSet) -> bool:
        """By itself, or by ending one of the scans of a query that the set makes far cheaper."""
        costs = self.costs
        users = costs.users(chosen)[index]
        # pg_stat_statements also holds what someone typed once.
        if all(costs.queries[q].calls == 1 and costs.queries[q].milliseconds for q in users):
            return False
        return self._saves(index, _DECISIVE) or any(
            costs.ends_a_scan(query, chosen - {index}, chosen)
            and costs.cost(chosen, [query]) < (1 - _DECISIVE) * costs.cost(frozenset(), [query])
            for query in users
        )

    def saves_enough(self, chosen: IndexSet) -> bool:
        """Also as planned, since the server's records may date from before the newest indexes."""
        self.costs.probe((query, chosen) for query in self.costs.baselines)
        return all(
            cost(chosen) + self.upkeep(chosen) <= (1 - _ESTIMATES_ERROR) * cost(frozenset())
            for cost in (self.costs.cost, self.costs.cost_as_planned)
        )

    def _is_proven(self, index: str) -> bool:
        facts = self.costs.facts[index]
        served = (self.costs.baselines[query] for query, _ in self.costs.alone.get(index, ()))
        replaces = all(facts.overlaps in baseline["uses"] for baseline in served)
        if replaces and parsed(index).is_one_expression and not self.is_measured:
            return False  # it only looks cheaper, as hypopg has no statistics for it
        is_risky = self.costs.writes.is_written(facts.table) and not self.is_measured
        share = _CLEAR_SAVING_IF_WRITTEN if is_risky else _CLEAR_SAVING
        is_dear = is_risky or (facts.width > 2 and not self.is_measured)
        if is_dear and facts.widens and not facts.is_sparse:
            share = _CLEAR_SAVING_OVER_A_KEY
        if self._ends_a_scan(index) and not is_risky:
            return True
        if self.is_measured:
            return self._saves(index, share)
        return not facts.narrows and self._saves(index, share, _A_PAGE)

    def _ends_a_scan(self, index: str) -> bool:
        return any(
            len(outcome.full_scans) < len(self.costs.baselines[query]["full_scans"])
            for query, outcome in self.costs.alone.get(index, ())
        )

    def _saves(self, index: str, share: float, least: float = 0) -> bool:
        """Whether by itself it saves some query that share of its cost, and `least` in a call."""
        return any(
            (before := self.costs.baselines[query]["cost"]) - outcome.cost
            > max(share * before, least)
            for query, outcome in self.costs.alone.get(index, ())
        )
