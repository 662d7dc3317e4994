"""Which of a search's optional filters, as in `$1 IS NULL OR name = $1`, a call may leave unset."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from pglast import ast, enums

from unseat.sql.target.conditions import column_names, find_all, terms, without_casts

#: How far an estimate may exceed what the recorded rows allow.
_MARGIN = 3


def unset_together(
    select: Any, recorded: float | None, estimated: Callable[[set[int]], float]
) -> list[set[int]]:
    """The `$n` that are NULL in each kind of call: none, and then all but those of one filter.

    A filter is not taken alone if that is `estimated` to return far more rows than were `recorded`.
    """
    filters, unset = _filters(select), [set[int]()]
    if len(filters) < 2:
        return unset
    most = _MARGIN * len(filters)
    for own, has_statistics in filters.items():
        others = set[int]().union(*filters) - own
        if not has_statistics or recorded is None or estimated(others) <= most * max(1, recorded):
            unset.append(others)
    return unset


def _filters(select: Any) -> dict[frozenset[int], bool]:
    """For each, the `$n` whose NULL switches it off, and whether it tests only plain columns."""
    found: dict[frozenset[int], bool] = {}
    for condition in find_all(select, ast.BoolExpr):
        arms = terms(condition, enums.BoolExprType.OR_EXPR)
        tested = [
            without_casts(arm.arg)
            for arm in arms
            if isinstance(arm, ast.NullTest) and arm.nulltesttype == enums.NullTestType.IS_NULL
        ]
        numbers = {one.number or 0 for one in tested if isinstance(one, ast.ParamRef)}
        if numbers:
            found.setdefault(frozenset(numbers), all(map(_has_statistics, arms)))
    return found


def _has_statistics(arm: Any) -> bool:
    """For an expression or a subquery, the planner assumes a fixed share of the rows."""
    sides = (arm.lexpr, arm.rexpr) if isinstance(arm, ast.A_Expr) else ()
    is_on_a_column = any(isinstance(without_casts(side), ast.ColumnRef) for side in sides)
    return is_on_a_column or isinstance(arm, ast.NullTest) or not column_names(arm)
