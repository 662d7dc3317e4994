"""Values for the `$n` that are compared with no column: limits, units, flags and the like."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from pglast import ast, enums

from unseat.sql.target.catalog import Table, TableCatalog
from unseat.sql.target.conditions import find_all, without_casts
from unseat.sql.target.session import TargetSession
from unseat.sql.workload.shapes import quoted, repair
from unseat.sql.workload.statements import parse_one, qualified

_USUAL_LIMIT = 20
_CATEGORIES = """
    SELECT name, typcategory::text,
           CASE WHEN typcategory = 'D' THEN date_trunc('day', now())::text
                WHEN name = 'regconfig' THEN current_setting('default_text_search_config')
                ELSE (SELECT min(enumlabel::text) FROM pg_enum WHERE enumtypid = t.oid) END
    FROM unnest(%s::text[]) AS name JOIN pg_type t ON t.oid = name::regtype"""
_BY_CATEGORY = {"N": "1", "S": "1", "B": "true", "T": "1 day", "A": "{}", "I": "127.0.0.1"}
_BY_TYPE = {
    "uuid": "00000000-0000-4000-8000-000000000001",
    "json": "{}",
    "jsonb": "{}",
    "jsonpath": "$",
    "tsquery": "word",
    "tsvector": "word",
    "bytea": "1",
    '"char"': "A",
}
#: By function and position, the arguments that only certain words are valid for.
_ARGUMENTS = {
    ("date_trunc", 0): "day",
    ("date_trunc", 2): "UTC",
    ("date_part", 0): "year",
    ("extract", 0): "year",
    ("timezone", 0): "UTC",
    ("to_char", 1): "YYYY-MM-DD",
    ("like_escape", 1): "/",
    ("encode", 1): "hex",
    ("regexp_replace", 3): "g",
    ("ts_headline", 3): "MaxFragments=1",
}


class Default(NamedTuple):
    literal: str
    #: Whether its place decides it, even inside a comparison with a column.
    is_settled: bool = False


def _limit_for(rows: float) -> int:
    """A mean that is no whole number shows that some calls fell short of their LIMIT."""
    return max(math.ceil(rows), _USUAL_LIMIT if rows % 1 else 1)


def default_values(
    session: TargetSession, select: Any, types: Mapping[int, str], rows: float | None
) -> dict[int, Default]:
    """`rows` is the mean that a call returned, which shows how high its LIMIT was at least."""
    by_type = {
        kind: own or _BY_TYPE.get(kind) or _BY_CATEGORY.get(category)
        for kind, category, own in session.ask(_CATEGORIES, [sorted(set(types.values()))])
    }
    settled: list[tuple[Any, str]] = []
    per_row = set(map(id, _run_for_each_row(select)))
    for block in find_all(select, ast.SelectStmt):
        limit = _limit_for(rows) if rows and block is select else _USUAL_LIMIT
        limit = 1 if id(block) in per_row else limit
        settled += [(block.limitCount, str(limit)), (block.limitOffset, "0")]
    for call in find_all(select, ast.FuncCall):
        for position, argument in enumerate(call.args or ()):
            if word := _ARGUMENTS.get((call.funcname[-1].sval, position)):
                settled.append((argument, word))
    for choice in find_all(select, ast.CoalesceExpr):
        if types.get(getattr(choice.args[-1], "number", 0)) in ("text", "character varying"):
            settled.append((choice.args[-1], ""))
    for operation in find_all(select, ast.A_Expr):
        if operation.name[-1].sval in ("+", "-", "*", "/"):
            number = getattr(without_casts(operation.rexpr), "number", 0)
            if by_type.get(types.get(number, "")) == "1":
                settled.append((operation.rexpr, "1"))

    defaults = {
        number: Default(f"{quoted(text) if (text := by_type[kind]) else 'NULL'}::{kind}")
        for number, kind in types.items()
    }
    for node, value in settled:
        if isinstance(parameter := without_casts(node), ast.ParamRef) and parameter.number:
            defaults[parameter.number] = Default(
                f"{quoted(value)}::{types[parameter.number]}", True
            )
    return defaults


def _run_for_each_row(select: Any) -> Iterator[Any]:
    """These mostly fetch the latest row or the like. A higher guess would multiply their cost."""
    yield from (s.subquery for s in find_all(select, ast.RangeSubselect) if s.lateral)
    for link in find_all(select, ast.SubLink):
        if link.subLinkType == enums.SubLinkType.EXPR_SUBLINK:
            yield link.subselect


def assigned_columns(sql: str, catalog: TableCatalog) -> Iterator[tuple[int, Table, str]]:
    """Each `$n` that an INSERT or an UPDATE stores as it is, with its table and column."""
    for write in find_all(parse_one(repair(sql)), (ast.InsertStmt, ast.UpdateStmt)):
        table = catalog.find(qualified(write.relation.schemaname, write.relation.relname))
        if table is None:
            continue
        if isinstance(write, ast.UpdateStmt):
            pairs = [(target.name, target.val) for target in write.targetList or ()]
        else:
            names = [target.name for target in write.cols or ()] or table.columns
            rows = getattr(write.selectStmt, "valuesLists", None) or ()
            pairs = [pair for row in rows for pair in zip(names, row, strict=False)]
        for name, value in pairs:
            if isinstance(parameter := without_casts(value), ast.ParamRef) and parameter.number:
                yield parameter.number, table, name
