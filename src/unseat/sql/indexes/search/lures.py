"""Where the planner passes over a good plan for an index that runs worse: a lure."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from unseat.sql.indexes.search.pricing import NOTICEABLE
from unseat.sql.indexes.search.query_costs import Probe, QueryCosts
from unseat.sql.indexes.search.selection import Harm, IndexSet

#: A plan is clearly better than another if it saves this share.
_CLEARLY = 0.2
_MOST_GUARDS_TRIED = 4


class Lures:
    def __init__(self, costs: QueryCosts) -> None:
        self._costs = costs
        #: A query, an option of it, and an index beside which the planner passes that over.
        self.blocked: set[tuple[str, IndexSet, str]] = set()
        #: By query and lure, how much worse than with no index at all.
        self._losses: dict[tuple[str, str], float] = {}

    def learn(self, chosen: IndexSet, best: IndexSet) -> bool:
        """From the plans under `chosen`. Say whether any is news."""
        costs, known = self._costs, len(self.blocked)
        probes: list[Probe] = []
        for query, better in self._better(chosen, best):
            actual, used = costs.cost(chosen, [query]), {*costs.outcome(query, chosen).used}
            for passed_over in (option for option in better if option <= chosen):
                lures = _blamed(used - passed_over, costs.options[query], actual)
                for lure in lures:
                    # Other tables' indexes seldom change which of this table's is preferred.
                    near = costs.near(passed_over, lure)
                    alike = (o for o in better if lure not in o and costs.near(o, lure) == near)
                    self.blocked |= {(query, option, lure) for option in alike}
                    if not passed_over:
                        if (query, lure) not in self._losses:
                            probes += self._with_other_options(query, lure, best)
                        self._losses[query, lure] = (actual - better[passed_over]) / len(lures)
        costs.probe(probes)
        return len(self.blocked) > known

    def harms(self) -> list[Harm]:
        """A guard is an option that the planner has been seen to take, though it had the lure."""
        costs, found = self._costs, []
        for (query, lure), loss in sorted(self._losses.items()):
            seen = {costs.near(used, lure) for used in costs.preferred_to(query, lure)}
            guards = [o for o in costs.options[query] if lure in o or costs.near(o, lure) in seen]
            found.append(Harm(query, lure, loss, guards))
        return found

    def harm_any(self, chosen: IndexSet, best: IndexSet) -> bool:
        """Whether some query is clearly worse under `chosen` than with no index."""
        return any(frozenset() in better for _, better in self._better(chosen, best))

    def _better(
        self, chosen: IndexSet, best: IndexSet
    ) -> Iterator[tuple[str, dict[IndexSet, float]]]:
        """Each query, with the options that are clearly better than its plan."""
        costs = self._costs
        costs.probe((query, chosen) for query in costs.baselines)
        least = NOTICEABLE * costs.cost(best)
        for query, options in costs.options.items():
            actual = costs.cost(chosen, [query])
            most = actual - max(_CLEARLY * actual, least)
            yield query, {option: cost for option, cost in options.items() if cost <= most}

    def _with_other_options(self, query: str, lure: str, best: IndexSet) -> list[Probe]:
        costs = self._costs
        options = costs.options[query]
        ranked = sorted(options, key=lambda option: (options[option], sorted(option)))
        near = dict.fromkeys(costs.near(option, lure) for option in ranked if lure not in option)
        others = [*filter(None, near)][:_MOST_GUARDS_TRIED]
        return [(query, indexes | {lure}) for indexes in (best, *others)]


def _blamed(suspects: set[str], options: Mapping[IndexSet, float], actual: float) -> list[str]:
    """Of the indexes in a bad plan, those whose best known plan for the query is the worst."""
    best = {
        index: min((cost for used, cost in options.items() if index in used), default=actual)
        for index in suspects
    }
    return sorted(index for index in best if best[index] >= (1 - _CLEARLY) * max(best.values()))
