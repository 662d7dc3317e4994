"""What the planner leaves to a real build: the indexes that it cannot cost, and its runners-up."""

from __future__ import annotations

from dataclasses import dataclass

from unseat.sql.indexes.search.candidates import IndexCandidate
from unseat.sql.indexes.search.choice import Search
from unseat.sql.indexes.search.query_costs import QueryCosts
from unseat.sql.indexes.search.selection import IndexSet
from unseat.sql.indexes.search.write_costs import ENTRY_COST

#: A query that the planner costs at less than this has little to gain.
_CHEAP = 100
_RUNNERS_UP = 3
_FEWEST = 24

_GUESSED = (
    "its constant is a guess, as pg_stat_statements has replaced the real one. "
    "Give a log with --samples"
)


@dataclass(frozen=True)
class Unmeasured:
    definition: str
    reason: str
    queries: list[str]
    #: Whether building it would show its worth.
    is_buildable: bool


def unmeasured(costs: QueryCosts, chosen: IndexSet, cheap: float = _CHEAP) -> list[Unmeasured]:
    """Indexes that suit a query which is still costly under `chosen`, but could not be tried."""
    found: dict[str, Unmeasured] = {}
    for query in sorted(costs.baselines, key=lambda query: -costs.cost(chosen, [query])):
        outcome = costs.outcome(query, chosen)
        if outcome.cost < cheap and not outcome.full_scans:
            continue
        for usage in costs.baselines[query]["tables"].values():
            for candidate in map(IndexCandidate.of, usage["patterns"]):
                facts = costs.facts.get(name := candidate.definition)
                if facts and facts.obstacle and not facts.overlaps and facts.method != "btree":
                    reason = f"hypopg cannot estimate a {facts.method.upper()} index like it"
                    found.setdefault(name, Unmeasured(name, reason, [], True)).queries.append(query)
            for candidate in map(IndexCandidate.of, usage["guesses"]):
                facts = costs.facts.get(name := candidate.definition)
                is_plain = candidate.width == 1 and not candidate.predicate
                if is_plain and facts and not facts.overlaps:
                    found.setdefault(name, Unmeasured(name, _GUESSED, [], False)).queries.append(
                        query
                    )
    return list(found.values())


def shortlist(costs: QueryCosts, chosen: IndexSet, has_clone: bool) -> list[str]:
    """Real indexes are often far smaller than estimated, so it looks past the budget.

    Runners-up need a clone: elsewhere each takes several builds, while writers wait.
    """
    unbounded = Search(costs, None, ENTRY_COST).run()
    listed = {*chosen, *unbounded}
    listed |= {index.definition for index in unmeasured(costs, chosen, 0) if index.is_buildable}
    # hypopg may have missed a join order that an expression allows.
    listed |= {
        index
        for index in frozenset[str]().union(*costs.candidates.values()) - costs.in_use()
        if (facts := costs.facts[index]).has_expression
        and facts.width == 1
        and not (facts.predicate or facts.overlaps)
    }
    room = max(_FEWEST, 3 * len(listed)) if has_clone else 0
    queries = sorted(costs.baselines, key=lambda query: -costs.cost(unbounded, [query]))
    ranked = {query: _runners_up(costs, query) for query in queries}
    for rank in range(_RUNNERS_UP + 1):
        for query in queries:
            for indexes in ranked[query][rank : rank + 1]:
                if len(listed) < room:
                    listed |= indexes
    return sorted(listed)


def _runners_up(costs: QueryCosts, query: str) -> list[IndexSet]:
    """The query's best options, after the smallest of those that save nearly as much."""
    options = costs.options[query]
    before = options[frozenset()]
    worthwhile = [
        indexes
        for indexes, cost in options.items()
        if cost + ENTRY_COST * costs.writes.entries(indexes) / 10 < 0.9 * before
    ]
    best = sorted(worthwhile, key=lambda indexes: (options[indexes], sorted(indexes)))
    close = [found for found in best if before - options[found] > 0.8 * (before - options[best[0]])]
    smallest = sorted(close, key=lambda indexes: sum(costs.facts[i].size for i in indexes))
    return list(dict.fromkeys([*best[:1], *smallest[:1], *best[1:_RUNNERS_UP]]))
