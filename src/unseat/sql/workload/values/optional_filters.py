"""Which of a search's optional filters, as in `$1 IS NULL OR name = $1`, a call may leave unset."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from pglast import ast, enums

from unseat.sql.target.conditions import find_all, terms, without_casts

#: How far an estimate may exceed what the recorded rows allow.
_MARGIN = 3


def unset_together(
    select: Any, recorded: float | None, estimated: Callable[[set[int]], float]
) -> list[set[int]]:
    """The `$n` that are NULL in each kind of call: none, and then all but those of one filter.

    A filter is not taken alone if that is `estimated` to return far more rows than were `recorded`.
    """
    filters = _filters(select)
    unset = [set().union(*filters) - own for own in filters] if len(filters) > 1 else []
    if recorded is not None:
        most = _MARGIN * max(1, recorded) * len(filters)
        unset = [numbers for numbers in unset if estimated(numbers) <= most]
    return [set(), *unset]


def _filters(select: Any) -> list[set[int]]:
    """For each, the `$n` whose NULL switches it off."""
    found = []
    for condition in find_all(select, ast.BoolExpr):
        tested = [
            without_casts(arm.arg)
            for arm in terms(condition, enums.BoolExprType.OR_EXPR)
            if isinstance(arm, ast.NullTest) and arm.nulltesttype == enums.NullTestType.IS_NULL
        ]
        numbers = {one.number or 0 for one in tested if isinstance(one, ast.ParamRef)}
        if numbers and numbers not in found:
            found.append(numbers)
    return found
