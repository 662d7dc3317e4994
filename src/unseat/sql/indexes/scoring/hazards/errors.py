"""The parts of an index that could raise an error for a later row: all but those known not to."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

from pglast import ast
from pglast.stream import RawStream

from unseat.sql.target.catalog import Table
from unseat.sql.target.conditions import column_names, conjuncts, constant_text, find_all

COMPARISONS = ("=", "<>", "<", "<=", ">", ">=")
PATTERN_MATCHES = ("~~", "~~*", "!~~", "!~~*", "~", "~*", "!~", "!~*")
_OF_ANY_VALUES = {*COMPARISONS, "||", "->", "->>", "#>", "#>>", "@>", "<@", "&&", "&", "|"}
_OF_ANY_VALUES |= {"?", "?|", "?&", "@@"}
#: Functions that take any value as their first argument, or as their last, if the rest are fixed.
#: `abs` does fail for an integer type's least value.
_OF_THE_FIRST = re.compile(
    r"lower|upper|initcap|[blr]trim|[lr]pad|(char_|character_|octet_)?length|left|right|reverse"
    r"|(regexp_)?replace|translate|substr(ing)?|split_part|strpos|starts_with|string_to_array"
    r"|md5|sha\d+|hashtext|encode|normalize|abs|sign|round|trunc|floor|ceil(ing)?|date|setweight"
    r"|jsonb?_typeof|jsonb?_extract_path(_text)?|cardinality|array_(length|lower|upper)|isempty"
    r"|host|family|masklen|network"
)
_OF_THE_LAST = re.compile(r"date_trunc|date_part|extract|timezone|to_tsvector")
_PASSING_ON = (
    *(ast.ColumnRef, ast.BoolExpr, ast.NullTest, ast.BooleanTest, ast.CollateClause),
    *(ast.CoalesceExpr, ast.MinMaxExpr, ast.CaseExpr, ast.CaseWhen, ast.RowExpr),
    *(ast.A_ArrayExpr, ast.A_Indirection, ast.A_Indices),
)
_TEXT = ("text", "varchar", "bpchar", "citext")
_TIMES = {"date", "time", "timestamp", "timestamptz"}
_INTEGERS = {"int2", "int4", "int8"}
#: For a type, those of which it takes every value.
_TAKES = {
    "int4": {"int2", "bool"},
    "int8": {"int2", "int4"},
    "numeric": _INTEGERS,
    "float8": {*_INTEGERS, "float4"},
    "inet": {"cidr"},
}


def fallible(expressions: Sequence[Any], predicate: str, table: Table) -> Iterator[str]:
    for part in find_all((*expressions, *(conjuncts(predicate) if predicate else ())), ast.Node):
        types = {table.base_types.get(name, "") for name in column_names(part)}
        if types and not _is_safe(part, types):
            yield RawStream()(part)


def _is_safe(part: Any, types: set[str]) -> bool:
    """By itself, whatever its operands do. `types` are those of the columns under it."""
    if isinstance(part, ast.TypeCast):
        return _is_safe_cast(part, types)
    if isinstance(part, ast.A_Expr):
        return _is_safe_operation(part, types)
    if isinstance(part, ast.FuncCall):
        return _is_safe_call(part)
    return isinstance(part, _PASSING_ON)


def _is_safe_cast(cast: Any, types: set[str]) -> bool:
    wanted = cast.typeName.names[-1].sval
    if wanted in _TEXT or {wanted, *types} <= _TIMES:
        return True
    is_of_a_column = isinstance(cast.arg, ast.ColumnRef) and not cast.typeName.typmods
    return is_of_a_column and types <= {wanted, *_TAKES.get(wanted, ())}


def _is_safe_operation(operation: Any, types: set[str]) -> bool:
    sign, operands = operation.name[-1].sval, (operation.lexpr, operation.rexpr)
    if sign in PATTERN_MATCHES:
        return not column_names(operation.rexpr)
    if sign in ("/", "%"):
        return bool(re.fullmatch(r"[1-9][\d.]*", constant_text(operation.rexpr) or ""))
    if sign in ("+", "-", "*"):  # all but numeric can overflow
        is_numeric = "numeric" in types or any(map(_is_cast_to_numeric, operands))
        return is_numeric and types <= {*_INTEGERS, "numeric"}
    return sign in _OF_ANY_VALUES


def _is_cast_to_numeric(node: Any) -> bool:
    return isinstance(node, ast.TypeCast) and node.typeName.names[-1].sval == "numeric"  # type: ignore[index, union-attr]


def _is_safe_call(call: Any) -> bool:
    name = call.funcname[-1].sval
    if _OF_THE_LAST.fullmatch(name):
        return not column_names(call.args[:-1])
    return bool(_OF_THE_FIRST.fullmatch(name)) and not column_names(call.args[1:])
