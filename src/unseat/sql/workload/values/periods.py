"""The start and the end of a period, which `starts <= $1 AND ends > $2` compare with one moment."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from pglast import ast

from unseat.sql.target.catalog import Table
from unseat.sql.workload.values.column_values import ColumnValues
from unseat.sql.workload.values.comparisons import ParameterUse

_TIMES = ("date", "timestamp", "timestamptz")


def ends_of_periods(
    comparisons: Sequence[ParameterUse], values: Callable[[Table, str], ColumnValues | None]
) -> dict[int, ColumnValues]:
    """For the `$n` of both tests, the values of the column at which the period ends."""
    found: dict[int, ColumnValues] = {}
    for alias in sorted({comparison.alias for comparison in comparisons}):
        times = [one for one in comparisons if one.alias == alias and _bounds_a_time(one)]
        if sorted(one.side for one in times) != ["<", ">"]:
            continue
        start, end = sorted(times, key=lambda one: one.side)
        if start.column == end.column or start.term == end.term:  # a range, or an OR
            continue
        starts, ends = (values(one.table, one.column) for one in (start, end))
        if starts and ends and _follow_closely(ends, starts):
            found |= dict.fromkeys([*start.numbers, *end.numbers], ends)
    return found


def _bounds_a_time(one: ParameterUse) -> bool:
    is_time = one.table.base_types.get(one.column) in _TIMES
    return bool(one.side) and is_time and isinstance(one.subject, ast.ColumnRef)


def _follow_closely(ends: ColumnValues, starts: ColumnValues) -> bool:
    """Whether the middle end lies among the later half of the starts."""
    return starts.median() <= ends.median() <= max([*starts.common, *starts.bounds])
