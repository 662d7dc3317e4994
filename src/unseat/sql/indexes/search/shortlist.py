"""What the planner leaves to a real build: the indexes that it cannot cost, and its runners-up."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

from unseat.sql.indexes.definitions import parsed, with_test
from unseat.sql.indexes.scoring.facts import IndexFacts
from unseat.sql.indexes.search.candidates import IndexCandidate, Usage, patterns
from unseat.sql.indexes.search.query_costs import QueryCosts
from unseat.sql.indexes.search.selection import IndexSet
from unseat.sql.indexes.search.twins import merges
from unseat.sql.indexes.search.write_costs import ENTRY_COST
from unseat.sql.target.conditions import column_names, conjuncts
from unseat.sql.workload.statements import qualified

#: A query that the planner costs at less than this has little to gain.
_CHEAP = 100
_RUNNERS_UP = 3
_FEWEST = 24
_RESERVES = 8
_NARROW = 3
_MOST_MERGED = 16
_FAR_CHEAPER = 0.25

_GUESSED = (
    "its constant is a guess, as pg_stat_statements has replaced the real one. "
    "Give a log with --samples"
)
_HIDDEN = "hypopg can estimate it only if the role may read its table, or each partition, directly"
_NO_STATISTICS = "hypopg has no statistics for an expression, so it cannot tell how few rows match"
_DOUBTED = (
    "the planner expects a gain, but by a loop or an early stop that can really read far more"
)
_TOO_SMALL = "the estimated gain is so small that it may be hypopg's error"
_COVERS_A_KEY = "it repeats a unique key to spare a visit to the table, which estimates overrate"
#: Such an index is suggested if it seems to save this share of the remaining cost.
_WORTH_A_COPY = 0.05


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
        is_a_scan = bool(outcome.full_scans) and not outcome.used
        for usage in costs.baselines[query]["tables"].values():
            for candidate in map(IndexCandidate.of, usage["patterns"]):
                facts = costs.facts.get(name := candidate.definition)
                if facts and _needs_a_build(facts):
                    reason = f"hypopg cannot estimate a {facts.method.upper()} index like it"
                elif facts and _is_beyond_the_role(facts) and name not in costs.in_use():
                    reason = _HIDDEN
                elif facts and facts.is_only_fallible and _is_plain(facts):
                    reason = f"{facts.hazard}. Build it only if no row can do that"
                elif facts and is_a_scan and _is_a_blind_range(candidate, facts, usage):
                    reason = _NO_STATISTICS
                else:
                    continue
                new = Unmeasured(name, reason, [], is_buildable=not facts.hazard)
                found.setdefault(name, new).queries.append(query)
            for candidate in map(IndexCandidate.of, usage["guesses"]):
                facts = costs.facts.get(name := candidate.definition)
                if facts and _is_plain(facts) and not facts.is_ruled_out:
                    new = Unmeasured(name, _GUESSED, [], is_buildable=False)
                    found.setdefault(name, new).queries.append(query)
        if name := _doubted(costs, query, chosen):
            found.setdefault(name, Unmeasured(name, _DOUBTED, [], True)).queries.append(query)
    return list(found.values())


def why_doubtful(costs: QueryCosts, chosen: IndexSet, queries: list[str]) -> str:
    """Of the index that these queries use, in a set that saves too little."""
    doubt = sum(costs.calls[query] * costs.outcome(query, chosen).doubt for query in queries)
    left = costs.cost(frozenset(), queries) - costs.cost(chosen, queries)
    return _DOUBTED if doubt > left else _TOO_SMALL


def copies_of_keys(costs: QueryCosts, chosen: IndexSet, passed_over: set[str]) -> list[Unmeasured]:
    """For each table, the best of the indexes `passed_over` for starting with a unique key."""
    gains: dict[str, dict[str, float]] = defaultdict(dict)
    for query in (q for q in costs.baselines if costs.outcome(q, chosen).cost >= _CHEAP):
        now = costs.cost(chosen, [query])
        for indexes, cost in costs.options[query].items():
            saved, new = now - cost, [*indexes - chosen]
            if saved > 0 and len(new) == 1 and new[0] in passed_over and costs.facts[new[0]].widens:
                gains[new[0]][query] = max(saved, gains[new[0]].get(query, 0))
    net = {i: sum(gains[i].values()) - ENTRY_COST * costs.upkeep_in_entries([i]) for i in gains}
    best = {costs.facts[i].table: i for i in sorted(net, key=lambda i: (net[i], i))}
    least = _WORTH_A_COPY * costs.cost(chosen)
    return [
        Unmeasured(i, _COVERS_A_KEY, [*gains[i]], True) for i in best.values() if net[i] > least
    ]


def shortlist(
    costs: QueryCosts, chosen: IndexSet, unbounded: IndexSet, has_clone: bool
) -> list[str]:
    """Real indexes are often far smaller than estimated, so `unbounded` was chosen with no budget.

    Runners-up need a clone: elsewhere each takes several builds, while writers wait.
    """
    listed = {*chosen, *unbounded}
    listed |= {index.definition for index in unmeasured(costs, chosen, 0) if index.is_buildable}
    # hypopg may have missed a join order that an expression allows.
    listed |= {
        index
        for index in frozenset[str]().union(*costs.candidates.values()) - costs.in_use()
        if (facts := costs.facts[index]).has_expression and _is_plain(facts)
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


def reserves(
    costs: QueryCosts,
    listed: Collection[str],
    narrow: Mapping[str, list[str]],
    max_width: int | None,
) -> dict[str, list[str]]:
    """For each query, more indexes to build if it is still costly once the shortlist is measured.

    hypopg often misjudges a partial index, so those rank with the best.
    """
    found = {}
    for query, baseline in costs.baselines.items():
        options = costs.options[query]
        suited = {index.definition for index in patterns(baseline["tables"], None)}
        ranks = {}
        for index in suited & costs.candidates[query] | costs.used_by_some_plan(query):
            facts = costs.facts[index]
            known = (cost for used, cost in options.items() if facts.predicate or index in used)
            ranks[index] = min(known, default=math.inf), -len(parsed(index).keys), facts.size, index
        unjudged = (
            index
            for usage in baseline["tables"].values()
            for candidate in map(IndexCandidate.of, usage["unjudged"])
            if (facts := costs.facts[index := candidate.definition])
            and not facts.repeats
            and facts.width <= (max_width or facts.width)
            and (not facts.obstacle or _needs_a_build(facts))
        )
        ranked = [*islice(unjudged, _RESERVES // 2), *sorted(ranks, key=ranks.__getitem__)]
        best = [index for index in ranked if index not in listed][:_RESERVES]
        copies = (index for index in narrow[query] if index not in (*listed, *best))
        found[query] = best + [index for index in copies if costs.facts[index].is_candidate]
    return found


def narrow_copies(costs: QueryCosts, query: str, max_width: int | None) -> Iterator[str]:
    """Indexes that the query could read whole, in place of a table of which it needs little.

    The planner passes them over for one that it can probe in a loop, whose repeated pages it does
    not count. All columns are keys, as only then are equal entries merged, which hypopg ignores.
    """
    baseline = costs.baselines[query]
    for table in baseline["scanned_whole"]:
        usage = baseline["tables"][table]
        keys = [qualified(column) for column in usage["columns"]]
        is_narrow = len(keys) <= min(_NARROW, max_width or _NARROW)
        if is_narrow and {*keys} <= {*usage["keys"], *usage["payload"]}:
            for first in range(len(keys)):
                yield IndexCandidate(table, (*keys[first:], *keys[:first])).definition


def new_merges(listed: Collection[str], max_width: int | None) -> list[str]:
    return [index for index in merges(listed, max_width) if index not in listed][:_MOST_MERGED]


def partial_forms(costs: QueryCosts, listed: Collection[str]) -> dict[str, str]:
    """Forms of the listed indexes that fewer written rows might enter, each with its original."""
    written = [
        index for index in sorted(listed) if costs.writes.is_written(costs.facts[index].table)
    ]
    found = {}
    for index in written:
        shape = parsed(index)
        tested = column_names(tuple(conjuncts(shape.predicate))) if shape.predicate else []
        for key, *_ in shape.keys if shape.method == "btree" else ():
            if key in shape.stored and key not in tested:
                found[with_test(index, f"{qualified(key)} IS NOT NULL")] = index
    for partial in (*costs.listed("patterns"), *costs.listed("unjudged")):
        if partial.predicate and (whole := partial._replace(predicate="").definition) in written:
            found[partial.definition] = whole
    return {index: original for index, original in found.items() if index not in listed}


def _doubted(costs: QueryCosts, query: str, chosen: IndexSet) -> str:
    """The smallest index that would make the query far cheaper, were the planner believed."""
    now = costs.outcome(query, chosen)
    # Few rows for a call may also mean that the real LIMIT is often lower than the made-up one.
    is_guessed = costs.baselines[query]["is_guessed"]
    doubted = (
        index
        for index in costs.used_by_some_plan(query) - chosen
        for served, outcome in costs.alone.get(index, ())
        if served == query
        if outcome.cost - is_guessed * outcome.fallen_short < _FAR_CHEAPER * now.cost
        if outcome.cost + outcome.doubt >= now.cost + now.doubt and not costs.facts[index].overlaps
    )
    return min(doubted, key=lambda index: (costs.facts[index].size, index), default="")


def _needs_a_build(facts: IndexFacts) -> bool:
    return bool(facts.obstacle) and not (facts.overlaps or facts.is_ruled_out)


def _is_beyond_the_role(facts: IndexFacts) -> bool:
    return facts.is_hidden and facts.has_expression and _is_plain(facts) and not facts.obstacle


def _is_a_blind_range(candidate: IndexCandidate, facts: IndexFacts, usage: Usage) -> bool:
    """The planner expects a third of the rows in a range of an expression, however narrow."""
    is_possible = facts.has_expression and _is_plain(facts) and not facts.obstacle
    return is_possible and candidate.keys[0] in usage["ranges"]


def _is_plain(facts: IndexFacts) -> bool:
    return facts.width == 1 and not (facts.predicate or facts.overlaps)


def _runners_up(costs: QueryCosts, query: str) -> list[IndexSet]:
    """The query's best options, after the smallest of those that save nearly as much."""
    options = costs.options[query]
    before = options[frozenset()]
    worthwhile = [
        indexes
        for indexes, cost in options.items()
        if cost + ENTRY_COST * costs.upkeep_in_entries(indexes) / 10 < 0.9 * before
    ]
    best = sorted(worthwhile, key=lambda indexes: (options[indexes], sorted(indexes)))
    close = [found for found in best if before - options[found] > 0.8 * (before - options[best[0]])]
    smallest = sorted(close, key=lambda indexes: sum(costs.facts[i].size for i in indexes))
    return list(dict.fromkeys([*best[:1], *smallest[:1], *best[1:_RUNNERS_UP]]))
