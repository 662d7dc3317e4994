"""pg_stat_statements keeps a row for each name of a cursor, and in older versions each value."""

from __future__ import annotations

import math
import random
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from pglast import parser

from unseat.sql.workload.query import Query
from unseat.sql.workload.samples import KEPT, Call, CallLog
from unseat.sql.workload.shapes import shape_of


def with_cursors_merged(rows: Iterable[Query]) -> list[Query]:
    """One query for the cursors of each shape, with their values as its samples."""
    queries, by_shape = [], defaultdict(list)
    for row in rows:
        if key := _cursor_shape(row.sql):
            by_shape[key].append(row)
        else:
            queries.append(row)
    return queries + [_merged(alike) for alike in by_shape.values()]


def _cursor_shape(sql: str) -> str | None:
    with suppress(parser.ParseError):
        if "declare" in sql.lower() and (key := shape_of(sql).key).startswith("declare "):
            return key
    return None


def _merged(rows: list[Query]) -> Query:
    """Without recorded rows and buffers, as the server counts those for the FETCH."""
    counts = [math.ceil(row.calls) for row in rows]
    drawn = random.Random(0).sample(rows, min(KEPT, sum(counts)), counts=counts)
    calls = (Call(rows[0].name, row.sql, milliseconds=row.milliseconds) for row in drawn)
    [query] = CallLog(calls).queries()
    return replace(query, calls=sum(row.calls for row in rows))
