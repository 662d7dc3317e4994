"""How much each query's planner cost counts, given what the server recorded of its real calls.

A made-up value can get a plan that reads far more than any real call did, or far less, as when
most calls are for the largest customer. An index would seem to save too much, or too little.
"""

from __future__ import annotations

import statistics
from collections.abc import Iterable, Mapping

from unseat.sql.indexes.scoring.baseline import Baseline, Outcome
from unseat.sql.indexes.search.write_costs import BUFFER_COST, work_of
from unseat.sql.workload.query import Query
from unseat.sql.workload.statements import parameter_count, tokens

#: In the planner's units. A page that is charged 4 takes a microsecond even from memory.
_MOST_PER_MILLISECOND = 4000
#: In case the times are in another unit, or the cost constants are.
_TIMES_THE_MEDIAN = 4
#: Records from before the newest indexes can be thousands of times what a call reads now.
_MOST_WEIGHT = 16


def weights(queries: Iterable[Query], baselines: Mapping[str, Baseline]) -> dict[str, float]:
    """The factor for each query's cost. Its buffers raise or lower that, and its time caps it."""
    whole = _recorded_in_full(queries, baselines)
    recorded = {
        q.name: BUFFER_COST * work_of(q.buffers, q.milliseconds or 0) / baselines[q.name]["cost"]
        for q in whole
        if q.buffers
    }
    reads = {name: rate for name, rate in recorded.items() if not baselines[name]["writes"]}
    usual = max(1, statistics.median(reads.values() or [1]))
    # A write's buffers are mostly those that it writes, which no index saves.
    rates = {name: min(usual, recorded.get(name, usual)) for name in baselines} | reads
    factors = {q: min(max(_least(baselines[q]), rate), _MOST_WEIGHT) for q, rate in rates.items()}
    return factors | {q: min(factors[q], f) for q, f in _discounts(whole, baselines).items()}


def buffers_allowed(
    queries: Iterable[Query], baselines: Mapping[str, Baseline], factors: Mapping[str, float]
) -> dict[str, float]:
    """What a call of each is recorded to read, on the scale of its estimates."""
    whole = _recorded_in_full(queries, baselines)
    return {query.name: query.buffers / factors[query.name] for query in whole if query.buffers}


def with_loops_charged(outcome: Outcome, allowed: float | None) -> Outcome:
    """New loops are doubted as far as they would read more than the whole call does today."""
    if allowed is None or outcome.more_in_loops <= allowed:
        return outcome
    return outcome._replace(doubt=outcome.doubt + BUFFER_COST * (outcome.more_in_loops - allowed))


def _least(baseline: Baseline) -> float:
    """Records may date from before an index was lost. That explains only the cost of scans."""
    return baseline["scans_cost"] / (baseline["cost"] or 1) / _MOST_WEIGHT


def _discounts(queries: Iterable[Query], baselines: Mapping[str, Baseline]) -> dict[str, float]:
    """For each query that is too quick for its cost, the share of that cost that it can have."""
    rates = {
        query.name: baselines[query.name]["cost"] / query.milliseconds
        for query in queries
        if query.milliseconds and not query.samples and parameter_count(query.sql)
    }
    most = max(_MOST_PER_MILLISECOND, _TIMES_THE_MEDIAN * statistics.median(rates.values() or [0]))
    return {name: most / rate for name, rate in rates.items() if rate > most}


def _recorded_in_full(queries: Iterable[Query], baselines: Mapping[str, Baseline]) -> list[Query]:
    """The records leave out a deferred foreign key's reads, and a cursor's."""
    return [
        query
        for query in queries
        if (baseline := baselines.get(query.name)) and baseline["cost"]
        if not baseline["triggers"] and tokens(query.sql)[0].name != "DECLARE"
    ]
