"""Finding the indexes that each query's plans would use, among the many that it could."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

from unseat.sql.indexes.scoring.facts import IndexFacts
from unseat.sql.indexes.search.candidates import IndexCandidate, patterns, single_keys, wider
from unseat.sql.indexes.search.query_costs import Probe, QueryCosts
from unseat.sql.indexes.search.selection import IndexSet
from unseat.sql.indexes.search.twins import merges

#: Without a `max_width`, combinations stop at this. Patterns may be wider.
_USUAL_WIDTH = 2
# Planning slows with each index in place, and hypopg has room for about 2,800.
_MOST_PARTS = 1000
#: In a query of more tables than this, one index alone shows little.
_FEW_TABLES = 3
#: A measured query is costly with this share of the work, if a call reads more than a look-up.
_COSTLY_SHARE = 0.01
_LOOK_UP_BUFFERS = 6


class Exploration:
    """`look_up` gives the facts of some definitions, and `largest` limits their size."""

    def __init__(
        self,
        costs: QueryCosts,
        look_up: Callable[[list[str]], Mapping[str, IndexFacts]],
        max_width: int | None,
        largest: int | None,
    ) -> None:
        self._costs, self._look_up = costs, look_up
        self._max_width, self._largest = max_width, largest
        self._shapes: dict[str, IndexCandidate] = {}

    def run(self) -> None:
        costs = self._costs
        tried: list[Probe] = []
        for width in range(1, (self._max_width or _USUAL_WIDTH) + 1):
            self._add({query: self._combinations(query, width) for query in costs.baselines})
            costs.probe(costs.candidates.items())
            tried += costs.candidates.items()
        suited = {
            q: list(patterns(b["tables"], self._max_width)) for q, b in costs.baselines.items()
        }
        self._add(suited)
        alone = {query: {c.definition for c in found} for query, found in suited.items()}
        explore(costs, [*tried, *costs.candidates.items()], alone)

    def merges(self, chosen: IndexSet) -> dict[str, tuple[str, str]]:
        """The merges of pairs of a set, with their facts learned."""
        found = merges(chosen, self._max_width)
        if new := sorted(found.keys() - self._costs.facts.keys()):
            self._costs.add_facts(self._look_up(new))
        return found

    def _combinations(self, query: str, width: int) -> Iterable[IndexCandidate]:
        """Past two columns, only those close to one in use grow."""
        costs = self._costs
        tables = costs.baselines[query]["tables"]
        if width == 1:
            return single_keys(tables)
        stems = [self._shapes[index] for index in sorted(costs.candidates[query])]
        if width > 2:
            used = [self._shapes[index] for index in sorted(costs.used_by_some_plan(query))]
            stems = used + [
                s for s in stems if IndexCandidate(s.table, s.keys[: width - 2]) in used
            ]
        else:  # an index that exists is no candidate, but one that starts with it is
            stems = list(single_keys(tables))
        return (
            candidate
            for stem in stems
            if stem.width == width - 1
            for candidate in wider(stem, tables[stem.table])
            if not any(self._is_refused(stem.table, key) for key in candidate.keys)
        )

    def _is_refused(self, table: str, key: str) -> bool:
        facts = self._costs.facts.get(IndexCandidate(table, (key,)).definition)
        return bool(facts and facts.obstacle)

    def _add(self, by_query: Mapping[str, Iterable[IndexCandidate]]) -> None:
        costs = self._costs
        named = {query: {c.definition: c for c in found} for query, found in by_query.items()}
        for found in named.values():
            self._shapes |= found
        if new := sorted(self._shapes.keys() - costs.facts.keys()):
            costs.add_facts(self._look_up(new))
        for query, found in named.items():
            kept = set(costs.candidates[query])
            room = _MOST_PARTS - sum(len(costs.facts[index].parts) for index in kept)
            for index in found:
                facts = costs.facts[index]
                is_small = self._largest is None or facts.size <= self._largest
                if is_small and facts.is_candidate and len(facts.parts) <= room:
                    room -= len(facts.parts) * (index not in kept)
                    kept.add(index)
            costs.candidates[query] = frozenset(kept)


def explore(costs: QueryCosts, tried: list[Probe], alone: Mapping[str, Iterable[str]]) -> None:
    """Find each query's favourites among `tried`, and what it falls back on without them.

    A favourite may be costly to write, so a simple query also tries each of `alone` by itself,
    and the best indexes of other queries, which it might share.
    """
    costs.probe(tried)
    costs.probe(
        (query, indexes - {index})
        for query, indexes in tried
        for index in costs.outcome(query, indexes).used
    )
    simple = [query for query, b in costs.baselines.items() if len(b["tables"]) <= _FEW_TABLES]
    singles = {query: costs.used_by_some_plan(query) for query in costs.baselines}
    for query in simple:
        singles[query] |= costs.candidates[query].intersection(alone[query])
    costs.probe((query, frozenset([index])) for query in singles for index in singles[query])
    favourites = {
        index
        for query in simple
        for indexes in sorted(costs.options[query], key=costs.options[query].__getitem__)[:3]
        for index in indexes
    }
    costs.probe(
        (query, frozenset([index]))
        for query in simple
        for index in favourites
        if (usage := costs.baselines[query]["tables"].get(costs.facts[index].table))
        and costs.facts[index].first_key in usage["keys"]
    )


def worth_trying_alone(costs: QueryCosts, query: str) -> list[str]:
    """Among built indexes. A measured probe plans every set of values, so each one counts."""
    baseline = costs.baselines[query]
    is_look_up = baseline["cost"] <= _LOOK_UP_BUFFERS
    worth = []
    for index in costs.candidates[query]:
        facts = costs.facts[index]
        leads = facts.first_key in baseline["tables"][facts.table]["keys"]
        is_special = facts.method != "btree" or facts.has_expression or facts.predicate
        if leads or (not is_look_up and (is_special or baseline["full_scans"])):
            worth.append(index)
    return worth


def still_costly(costs: QueryCosts, chosen: IndexSet) -> list[str]:
    """The queries with the most measured work left, from the top."""
    costs.probe((query, chosen) for query in costs.baselines)
    left = {query: costs.cost(chosen, [query]) for query in costs.baselines}
    least = _COSTLY_SHARE * sum(left.values())
    costly = (q for q in left if left[q] > max(least, _LOOK_UP_BUFFERS * costs.calls[q]))
    return sorted(costly, key=lambda query: -left[query])
