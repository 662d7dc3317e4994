"""How many rows pass a simple test, as far as a column's NULLs and its commonest value show."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

from pglast import ast, enums

from unseat.sql.target.catalog import Column
from unseat.sql.target.conditions import column_names, conjuncts, constant_text, without_casts

_OF_A_FLAG = {"IS_TRUE": "t", "IS_NOT_FALSE": "t", "IS_FALSE": "f", "IS_NOT_TRUE": "f"}


def least_passing(test: str, columns: Mapping[str, Column]) -> float:
    """A share of the rows that surely passes, which is 0 where nothing is known."""
    name, sign, value = _read(test)
    if (column := columns.get(name)) is None:
        return 0
    if value is None:
        return column.null_share if sign == "=" else 1 - column.null_share
    if sign == "=" or column.majority is None:
        return column.top_share if column.majority == value else 0
    # Only a word surely differs from another spelling, unlike 0 and 0.00.
    differs = value[:1].isalpha() and value.strip().lower() != column.majority.strip().lower()
    return column.top_share if differs else 0


@functools.lru_cache(maxsize=4096)
def _read(test: str) -> tuple[str, str, str | None]:
    """A column, `=` or `<>`, and a value, which is None for NULL. No column for another test."""
    node: Any = next(iter(conjuncts(test)), None)
    subject, sign = node, "="
    value: str | None = "t"
    if isinstance(node, ast.NullTest):
        subject, value = node.arg, None
        sign = "=" if node.nulltesttype == enums.NullTestType.IS_NULL else "<>"
    elif isinstance(node, ast.BooleanTest):
        subject, value = node.arg, _OF_A_FLAG.get(node.booltesttype.name, "")  # type: ignore[union-attr]
    elif isinstance(node, ast.BoolExpr) and node.boolop == enums.BoolExprType.NOT_EXPR:
        [subject], value = node.args or (), "f"
    elif isinstance(node, ast.A_Expr) and node.kind == enums.A_Expr_Kind.AEXPR_OP:
        sign, value = node.name[-1].sval, constant_text(node.rexpr)  # type: ignore[index]
        subject = node.lexpr if sign in ("=", "<>") and value is not None else None
    is_a_column = isinstance(without_casts(subject), ast.ColumnRef)
    return "".join(column_names(subject)) if is_a_column else "", sign, value
