"""The choice of a set of indexes: solve for the budget, try the answer, and look around it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor

from unseat.sql.indexes.definitions import parsed
from unseat.sql.indexes.search.query_costs import Probe, QueryCosts
from unseat.sql.indexes.search.selection import IndexSet, select
from unseat.sql.indexes.search.twins import are_twins

#: An index must save this share of the remaining cost, and each further column half as much.
LEAST_SAVING = 1e-4
#: On a table that is written it must save more, unless it saves some query a decisive share.
LEAST_SAVING_IF_WRITTEN = 2e-3
_DECISIVE = 0.9
#: The prefix of a unique index mostly repeats it, so it has to make a real difference.
LEAST_SAVING_OF_A_PREFIX = 0.02
#: An index or a column must also save this share of the cost of the queries that use it, unless
#: it saves `_ENOUGH` of the whole. Smaller gains are often the estimates' errors.
_LEAST_FOR_ITS_QUERIES = 0.05
_LEAST_WITH_THE_SAME_FIRST_KEY = 0.5
_ENOUGH = 5e-4
_ENOUGH_IF_WRITTEN = 5e-3
#: Twins stay apart only if their queries would cost this much more with one of them, or with
#: their merge. hypopg makes each included column look dearer than it is.
_LEAST_FOR_A_TWIN = 1.0
_LEAST_FOR_A_MEASURED_TWIN = 0.5
#: They also stay if a query would lose this share of what they save it: then they do other work.
_MOST_LOST_WITH_A_TWIN = 0.5
#: One that starts like another index must save some query this share: hypopg makes an index
#: look up to 6% cheaper than a real one. An estimate must be clearer still to slow a write.
_CLEAR_SAVING = 0.1
_CLEAR_SAVING_IF_WRITTEN = 0.3
_CAUTION = 1.5
#: A whole set that is estimated to save less than this may as well cost more.
_ESTIMATES_ERROR = 0.05
#: An index of such a set must then repay its writes this often, as only they are certain.
_TIMES_ITS_WRITES = 5

_MOST_STEPS = 12
_MOST_BANS = 4

#: For a set, each index that might replace a pair of it.
Merges = Callable[[IndexSet], Mapping[str, tuple[str, str]]]


class Search:
    """`entry_cost` is what one written index entry is charged, in the units of `costs`."""

    def __init__(
        self,
        costs: QueryCosts,
        budget: int | None,
        entry_cost: float,
        merges: Merges,
        is_measured: bool = False,
    ) -> None:
        self._costs, self._budget, self._merges = costs, budget, merges
        self._twins_share = _LEAST_FOR_A_MEASURED_TWIN if is_measured else _LEAST_FOR_A_TWIN
        self._entry_cost, self._is_measured = entry_cost, is_measured
        self._best: IndexSet = frozenset()
        self._cost = costs.cost(self._best)
        self._blocked: list[tuple[str, IndexSet, str]] = []
        #: By index and query, how much worse than with no index at all.
        self._harm: dict[str, dict[str, float]] = defaultdict(dict)

    def run(self) -> IndexSet:
        probed: set[IndexSet] = set()
        for _ in range(_MOST_STEPS):
            for _ in range(_MOST_STEPS):
                self._try([solved := self._solve()])
                if not self._learn_interference(solved):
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
            self._probe_around(self._best)
        for _ in range(_MOST_STEPS):
            if not (self._merge() or self._simplify()):
                break
        return self._best

    def doubtful(self) -> IndexSet:
        """Those of the result that only a build could vouch for, as it saves so little in all."""
        if self._cost <= (1 - _ESTIMATES_ERROR) * self._costs.cost(frozenset()):
            return frozenset()
        return frozenset(
            index
            for index, gain in self._costs.own_gains(self._best).items()
            if not self._saves(index, _DECISIVE)
            or gain < _TIMES_ITS_WRITES * self._entry_cost * self._costs.writes.entries([index])
        )

    def _probe_around(self, chosen: IndexSet) -> None:
        """Drop one, add one, or swap one for a variant with the same first key."""
        costs = self._costs
        probes: list[Probe] = []
        redundant, variants = self._redundant(), costs.variants()
        for query, candidates in costs.candidates.items():
            usable = candidates - (redundant & costs.used_by_some_plan(query))
            probes += [(query, frozenset([index])) for index in candidates - usable]
            probes.append((query, chosen | usable))
            for index in costs.outcome(query, chosen).used:
                probes.append((query, chosen - {index}))
                probes.append((query, chosen - {index} | variants[index] - redundant))
            probes += [
                (query, chosen | {index})
                for index in costs.promising(query, chosen)
                if index not in redundant
            ]
        costs.probe(probes)

    def _solve(self, banned: str | None = None, beside: IndexSet = frozenset()) -> IndexSet:
        """Indexes on one column end the same HOT updates: `beside` are those that have paid."""
        costs = self._costs
        variants = costs.variants()
        prices = {
            index: self._price(index)
            + self._upkeep(self._near(beside, index) | {index})
            - self._upkeep(self._near(beside, index))
            + sum(self._harm.get(index, {}).values())
            for index in variants
        }
        prefixes = [
            (index, other)
            for index in sorted(variants)
            for other in sorted(variants[index])
            if parsed(index).is_covered_by(parsed(other))
        ]
        sizes = {index: costs.facts[index].size for index in variants}
        excluded = self._redundant() | ({banned} if banned else set())
        return select(costs.options, sizes, self._budget, prices, excluded, prefixes, self._blocked)

    def _near(self, chosen: IndexSet, index: str) -> IndexSet:
        """The others on its table."""
        facts = self._costs.facts
        return frozenset(i for i in chosen - {index} if facts[i].table == facts[index].table)

    def _learn_interference(self, chosen: IndexSet) -> bool:
        """Note where the planner prefers an index that runs worse. Say whether any is news."""
        costs = self._costs
        is_news = False
        for query, options in costs.options.items():
            actual, used = costs.cost(chosen, [query]), costs.outcome(query, chosen).used
            for indexes, cost in options.items():
                if not indexes <= chosen or actual - cost < max(0.2 * actual, _ENOUGH * self._cost):
                    continue
                for index in sorted({*used} - indexes):
                    if (query, indexes, index) not in self._blocked:
                        self._blocked.append((query, indexes, index))
                        is_news = True
                    if not indexes:
                        self._harm[index][query] = (actual - cost) / len(used)
        return is_news

    def _try(self, sets: list[IndexSet]) -> None:
        """Cost whole sets, less the indexes that no plan uses, and keep any new best."""
        for chosen in self._trimmed(sets):
            if (cost := self._total(chosen)) < self._cost:
                self._best, self._cost = chosen, cost

    def _trimmed(self, sets: list[IndexSet]) -> list[IndexSet]:
        costs = self._costs
        while True:
            costs.probe((query, chosen) for chosen in sets for query in costs.baselines)
            trimmed = [frozenset(costs.users(chosen)) for chosen in sets]
            if trimmed == sets:
                return sets
            sets = trimmed

    def _merge(self) -> bool:
        """Replace pairs of twins by one index each, where it does nearly as well."""
        costs, best = self._costs, self._best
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
            is_close = all(
                costs.cost(best - {*pair} | {index}, users[twin])
                <= costs.cost(best, users[twin]) + self._margin({*pair}, users[twin])
                for twin in pair
            )
            is_free = touched.isdisjoint(own) and self._fits(after)
            if is_close and is_free and self._harms_no_other(chosen, after, own):
                chosen = after
                touched.update(own)
        return self._settle_on(chosen)

    def _simplify(self) -> bool:
        """Drop or replace the indexes that do not earn their place. Say whether any was."""
        costs, best = self._costs, self._best
        users, redundant, variants = costs.users(best), self._redundant(), costs.variants()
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
            before = costs.cost(best, users[index])
            is_written = costs.writes.is_written(costs.facts[index].table)
            overlaps = costs.facts[index].overlaps and not self._is_measured
            alike = variants[index] & best & chosen
            enough = _ENOUGH_IF_WRITTEN if is_written or overlaps or alike else _ENOUGH
            share = _LEAST_WITH_THE_SAME_FIRST_KEY if overlaps or alike else _LEAST_FOR_ITS_QUERIES
            least = min(share * before, enough * self._cost)
            price = self._price(index, least)
            if chosen < best and twins[index] & chosen:
                price = max(price, self._margin(twins[index], users[index]))
            kept = sum(self._price(other, least) for other in chosen - best)
            reads = costs.cost(chosen, users[index]) - before
            return reads + self._upkeep(chosen) - self._upkeep(best) + kept - price

        touched: set[str] = set()
        chosen = best
        for gain, index, moved in sorted((change(i, s), i, sorted(s)) for i, s in moves):
            after = chosen - {index} | (frozenset(moved) - best)
            # Moves for the same query, or of twins, were each costed without the other.
            if gain < 0 and self._fits(after) and touched.isdisjoint(users[index]):
                touched.update(query for twin in twins[index] for query in users[twin])
                is_swap = self._is_measured and after - chosen
                if not is_swap or self._harms_no_other(chosen, after, users[index]):
                    chosen = after
        return self._settle_on(chosen)

    def _margin(self, twins: set[str], queries: list[str]) -> float:
        """How much more the queries may cost with one index in place of `twins`."""
        cost, best = self._costs.cost, self._best
        both = ((cost(best, [query]), cost(best - twins, [query])) for query in queries)
        return sum(
            min(self._twins_share * now, _MOST_LOST_WITH_A_TWIN * max(0, without - now))
            for now, without in both
        )

    def _settle_on(self, chosen: IndexSet) -> bool:
        """Say whether that is a change."""
        before, [self._best] = self._best, self._trimmed([chosen])
        self._cost = self._total(self._best)
        return self._best != before

    def _fits(self, chosen: IndexSet) -> bool:
        facts = self._costs.facts
        return self._budget is None or sum(facts[index].size for index in chosen) <= self._budget

    def _replacements(self, index: str, users: list[str]) -> set[str]:
        """Others that its queries' plans have used. Unless they are measured, only prefixes."""
        costs = self._costs
        used = {other for query in users for other in costs.used_by_some_plan(query)}
        return {
            other
            for other in used
            if costs.facts[other].table == costs.facts[index].table
            and (self._is_measured or parsed(other).is_covered_by(parsed(index)))
        }

    def _harms_no_other(self, before: IndexSet, after: IndexSet, own: list[str]) -> bool:
        others = [query for query in self._costs.baselines if query not in own]
        self._costs.probe((query, chosen) for query in others for chosen in (before, after))
        return self._costs.cost(after, others) <= self._costs.cost(before, others)

    def _price(self, index: str, least: float = 0) -> float:
        facts = self._costs.facts[index]
        if facts.narrows and not self._is_measured:
            return self._cost * LEAST_SAVING_OF_A_PREFIX
        is_minor = self._costs.writes.is_written(facts.table) and not self._saves(index, _DECISIVE)
        least = max(least, self._cost * (LEAST_SAVING_IF_WRITTEN if is_minor else LEAST_SAVING))
        return least * (facts.width + 1 + bool(facts.predicate) / 2) / 2

    def _upkeep(self, chosen: IndexSet) -> float:
        """An estimated gain counts for less unless it ends a scan of a whole table."""
        entries = self._costs.writes.entries
        unsure = [] if self._is_measured else [i for i in chosen if not self._ends_a_scan(i)]
        return self._entry_cost * (entries(chosen) + _CAUTION * entries(unsure))

    def _ends_a_scan(self, index: str) -> bool:
        return any(
            len(outcome.full_scans) < len(self._costs.baselines[query]["full_scans"])
            for query, outcome in self._costs.alone.get(index, ())
        )

    def _total(self, chosen: IndexSet) -> float:
        return self._costs.cost(chosen) + self._upkeep(chosen)

    def _redundant(self) -> set[str]:
        """Indexes that start like an existing one, and have not shown that they do more."""
        facts = self._costs.facts
        return {name for name in facts if facts[name].overlaps and not self._is_proven(name)}

    def _is_proven(self, index: str) -> bool:
        facts = self._costs.facts[index]
        served = (self._costs.baselines[query] for query, _ in self._costs.alone.get(index, ()))
        replaces = all(facts.overlaps in baseline["uses"] for baseline in served)
        if replaces and parsed(index).is_one_expression and not self._is_measured:
            return False  # it only looks cheaper, as hypopg has no statistics for it
        is_risky = self._costs.writes.is_written(facts.table) and not self._is_measured
        share = _CLEAR_SAVING_IF_WRITTEN if is_risky else _CLEAR_SAVING
        if self._ends_a_scan(index) and not is_risky:
            return True
        return (self._is_measured or not facts.narrows) and self._saves(index, share)

    def _saves(self, index: str, share: float) -> bool:
        """Whether by itself it saves some query that share of its cost."""
        return any(
            outcome.cost < (1 - share) * self._costs.baselines[query]["cost"]
            for query, outcome in self._costs.alone.get(index, ())
        )
