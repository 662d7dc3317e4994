"""The parts of an index that could raise an error for a later row: all but those known not to."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import Any

from pglast import ast
from pglast.stream import RawStream

from unseat.sql.target.catalog import Table
from unseat.sql.target.conditions import column_names, conjuncts, constant_text, find_all

COMPARISONS = ("=", "<>", "<", "<=", ">", ">=")
PATTERN_MATCHES = ("~~", "~~*", "!~~", "!~~*", "~", "~*", "!~", "!~*")
_OF_ANY_VALUES = {*COMPARISONS, "||", "->", "->>", "#>", "#>>", "@>", "<@", "&&", "@@"}
_OF_ANY_VALUES |= {"?", "?|", "?&"}
#: Functions that take any value as their first argument, or as their last, if the rest are fixed.
#: `abs` does fail for an integer type's least value.
_OF_THE_FIRST = re.compile(
    r"lower|upper|initcap|[blr]trim|[lr]pad|(char_|character_|octet_)?length|left|right|reverse"
    r"|(regexp_)?replace|translate|substr(ing)?|split_part|strpos|position|starts_with"
    r"|md5|sha\d+|hashtext|encode|normalize|abs|sign|round|trunc|floor|ceil(ing)?|date|setweight"
    r"|jsonb_typeof|jsonb_extract_path(_text)?|cardinality|array_(length|lower|upper)|isempty"
    r"|string_to_array|host|family|masklen|network"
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
#: The fields of a date or a time that fit an integer. The year of 'infinity' does not.
_SMALL_FIELDS = {"quarter", "month", "week", "day", "doy", "dow", "isodow"}
_SMALL_FIELDS |= {"hour", "minute", "second"}
_UP_TO_A_MINUTE = re.compile(r"00:00:[\d.]+|00:01:00")


def fallible(expressions: Sequence[Any], predicate: str, table: Table) -> Iterator[str]:
    for part in find_all((*expressions, *(conjuncts(predicate) if predicate else ())), ast.Node):
        if column_names(part) and not _is_safe(part, table):
            yield RawStream()(part)


def _is_safe(part: Any, table: Table) -> bool:
    """By itself, whatever its operands do."""
    if isinstance(part, ast.TypeCast):
        return _is_safe_cast(part, table)
    if isinstance(part, ast.A_Expr):
        return _is_safe_operation(part, table)
    if isinstance(part, ast.FuncCall):
        return _is_safe_call(part)
    return isinstance(part, _PASSING_ON)


def _is_safe_cast(cast: Any, table: Table) -> bool:
    wanted, given = cast.typeName.names[-1].sval, _type_of(cast.arg, table)
    if wanted in _TEXT or {wanted, *_column_types(cast, table)} <= _TIMES:
        return True
    if _is_a_small_field(cast.arg):
        return wanted in ("int4", "int8", "float8")
    return not cast.typeName.typmods and given in (wanted, *_TAKES.get(wanted, ()))


def _is_safe_operation(operation: Any, table: Table) -> bool:
    sign = operation.name[-1].sval
    operands = {_type_of(operand, table) for operand in (operation.lexpr, operation.rexpr)}
    if sign in PATTERN_MATCHES:
        return not column_names(operation.rexpr)
    if sign in ("/", "%"):
        return _is_safe_divisor(operation.rexpr)
    if _is_a_timeout(operation, table) or _adds_a_timeout(operation, table):
        return True
    if sign in ("+", "-", "*"):  # all but numeric can overflow
        return "numeric" in operands and operands.isdisjoint(("float4", "float8"))
    if sign in ("&", "|"):
        return _column_types(operation, table) <= _INTEGERS
    # A json column takes escapes such as \u0000, which fail when any member of it is read.
    return sign in _OF_ANY_VALUES and "json" not in operands


def _is_a_timeout(node: Any, table: Table) -> bool:
    """An integer times at most a minute, which is under 4,100 years either way."""
    if not isinstance(node, ast.A_Expr) or node.name[-1].sval != "*":  # type: ignore[index]
        return False
    return any(
        _type_of(unit, table) == "interval"
        and _UP_TO_A_MINUTE.fullmatch(constant_text(unit) or "")
        and isinstance(count, ast.TypeCast)
        and _type_of(count.arg, table) in ("int2", "int4")
        for unit, count in permutations((node.lexpr, node.rexpr))
    )


def _adds_a_timeout(operation: Any, table: Table) -> bool:
    return operation.name[-1].sval in ("+", "-") and any(
        _type_of(moment, table) == "timestamp" and _is_a_timeout(length, table)
        for moment, length in permutations((operation.lexpr, operation.rexpr))
    )


def _is_safe_call(call: Any) -> bool:
    name = _name(call)
    if name == "mod":
        return _is_safe_divisor(call.args[-1])
    if name == "date_bin":
        return not column_names(call.args[::2])
    if _OF_THE_LAST.fullmatch(name):
        return not column_names(call.args[:-1])
    return bool(_OF_THE_FIRST.fullmatch(name)) and not column_names(call.args[1:])


def _is_safe_divisor(node: Any) -> bool:
    number = constant_text(node) or ""
    return bool(re.fullmatch(r"-?\d*\.?\d+", number)) and float(number) not in (0, -1)


def _is_a_small_field(node: Any) -> bool:
    is_field = isinstance(node, ast.FuncCall) and _name(node) in ("extract", "date_part")
    return is_field and (constant_text(node.args[0]) or "").lower() in _SMALL_FIELDS


def _type_of(node: Any, table: Table) -> str | None:
    """Where the syntax shows it."""
    if isinstance(node, ast.ColumnRef):
        return next(iter(_column_types(node, table)), None)
    if isinstance(node, ast.TypeCast):
        return str(node.typeName.names[-1].sval)  # type: ignore[index, union-attr]
    if isinstance(node, ast.CoalesceExpr):
        return _type_of(node.args[0], table)  # type: ignore[index]
    if isinstance(node, ast.FuncCall) and _name(node).endswith("length"):
        return "int4"
    if isinstance(node, ast.A_Expr) and node.name[-1].sval in ("+", "-", "*", "/"):  # type: ignore[index]
        operands = {_type_of(operand, table) for operand in (node.lexpr, node.rexpr)}
        return "numeric" if "numeric" in operands else None
    return None


def _column_types(node: Any, table: Table) -> set[str]:
    return {table.base_types.get(name, "") for name in column_names(node)}


def _name(call: Any) -> str:
    return str(call.funcname[-1].sval)
