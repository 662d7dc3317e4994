"""Discounting the estimates that a query's recorded time rules out.

A made-up value or LIMIT can get a plan that reads far more than any real call did. An index that
mends that plan would seem to save much, and save nothing.
"""

from __future__ import annotations

import statistics
from collections.abc import Iterable, Mapping

from unseat.sql.indexes.scoring.baseline import Baseline
from unseat.sql.workload.query import Query
from unseat.sql.workload.statements import parameter_count, tokens

#: In the planner's units. A page that is charged 4 takes a microsecond even from memory.
_MOST_PER_MILLISECOND = 4000
#: In case the times are in another unit, or the cost constants are.
_TIMES_THE_MEDIAN = 4


def discounts(queries: Iterable[Query], baselines: Mapping[str, Baseline]) -> dict[str, float]:
    """For each query that is too quick for its cost, the share of that cost that it can have."""
    queries = [query for query in queries if not query.samples and parameter_count(query.sql)]
    rates = {
        query.name: baseline["cost"] / query.milliseconds
        for query in queries
        if (baseline := baselines.get(query.name)) and baseline["cost"] and query.milliseconds
        # The time leaves out a deferred foreign key's reads, and a cursor's.
        if not baseline["triggers"] and tokens(query.sql)[0].name != "DECLARE"
    }
    most = max(_MOST_PER_MILLISECOND, _TIMES_THE_MEDIAN * statistics.median(rates.values() or [0]))
    return {name: most / rate for name, rate in rates.items() if rate > most}
