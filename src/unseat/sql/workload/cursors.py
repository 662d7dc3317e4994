"""pg_stat_statements keeps a row for each name of a cursor, and in older versions each value."""

from __future__ import annotations

import bisect
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate

from pglast import parser

from unseat.sql.workload.query import Query
from unseat.sql.workload.samples import KEPT, Call, CallLog
from unseat.sql.workload.shapes import shape_of
from unseat.sql.workload.statements import parameter_count

#: So few sets of constants are more likely written in the application, as a status or a JSON key.
_FEW = 4


def with_cursors_merged(rows: Iterable[Query]) -> list[Query]:
    queries, by_shape = [], defaultdict(list)
    for row in rows:
        if key := _cursor_shape(row.sql):
            by_shape[key].append(row)
        else:
            queries.append(row)
    return queries + [_merged(group) for alike in by_shape.values() for group in _groups(alike)]


def _cursor_shape(sql: str) -> str | None:
    with suppress(parser.ParseError):
        if "declare" in sql.lower() and (key := shape_of(sql).key).startswith("declare "):
            return key
    return None


def _groups(alike: list[Query]) -> Iterator[list[Query]]:
    """Those with the same constants, or all. Beside a `$n`, constants would make no sample."""
    by_constants = defaultdict(list)
    for row in alike:
        groups = shape_of(row.sql).groups
        by_constants[str([[(s.has_minus, s.text) for s in slots] for slots in groups])].append(row)
    if len(by_constants) <= _FEW or any(parameter_count(row.sql) for row in alike):
        yield from by_constants.values()
    else:
        yield alike


def _merged(rows: list[Query]) -> Query:
    """With their values as samples. The server counts a cursor's rows and buffers for its FETCH."""
    ends = list(accumulate(row.calls for row in rows))
    count = min(KEPT, max(len(rows), math.ceil(ends[-1])))
    drawn = (rows[bisect.bisect(ends, ends[-1] * (at + 0.5) / count)] for at in range(count))
    calls = (Call(rows[0].name, row.sql, milliseconds=row.milliseconds) for row in drawn)
    [query] = CallLog(calls).queries()
    return replace(query, calls=ends[-1])
