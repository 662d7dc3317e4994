"""The limit that CHECK constraints set on the length of a text column."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

from pglast import ast, enums

from unseat.sql.target.conditions import conjuncts, constant_text, mirrored, terms

_LENGTHS = ("length", "char_length", "character_length", "octet_length")


def most_characters(checks: Iterable[str]) -> float:
    """`checks` are of one column, as Postgres prints them. Infinite if they set no limit."""
    return min((_limit(term) for check in checks for term in conjuncts(check)), default=math.inf)


def _limit(test: Any) -> float:
    if isinstance(test, ast.BoolExpr):
        if test.boolop == enums.BoolExprType.NOT_EXPR:
            return math.inf
        limits = map(_limit, terms(test, test.boolop))
        return max(limits) if test.boolop == enums.BoolExprType.OR_EXPR else min(limits)
    if isinstance(test, ast.NullTest):
        is_null = test.nulltesttype == enums.NullTestType.IS_NULL and _is_column(test.arg)
        return 0 if is_null else math.inf
    return _limit_by_comparison(test) if isinstance(test, ast.A_Expr) else math.inf


def _limit_by_comparison(test: Any) -> float:
    if test.kind.name not in ("AEXPR_OP", "AEXPR_OP_ANY"):
        return math.inf
    left, operator, value = test.lexpr, _name(test.name), _as_text(test.rexpr)
    if test.kind.name == "AEXPR_OP" and constant_text(left) is not None:
        left, operator, value = test.rexpr, mirrored(operator), _as_text(left)
    if operator == "=" and _is_column(left):
        is_list = test.kind.name == "AEXPR_OP_ANY"
        values = getattr(value, "elements", None) if is_list else [value]
        # A NULL in the list makes the test unknown for any other value, and a CHECK passes that.
        texts = [constant_text(value) for value in values or [None]]
        return max(math.inf if text is None else len(text) for text in texts)
    is_length = isinstance(left, ast.FuncCall) and _name(left.funcname) in _LENGTHS
    if is_length and operator in ("<", "<=", "=") and _is_column(left.args[0]):
        most = constant_text(value) or ""
        return int(most) if most.isdigit() else math.inf
    return math.inf


def _name(parts: Any) -> str:
    return ".".join(part.sval for part in parts)


def _is_column(node: Any) -> bool:
    return isinstance(_as_text(node), ast.ColumnRef)


def _as_text(node: Any) -> Any:
    """Without a cast to text. Another, such as to varchar(9), may cut the value."""
    is_text = isinstance(node, ast.TypeCast) and _name(node.typeName.names) == "text"  # type: ignore[union-attr]
    return node.arg if is_text else node
