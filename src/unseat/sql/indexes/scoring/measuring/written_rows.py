"""The share of a statement's written rows that a partial index would take in, found by reading."""

from __future__ import annotations

import re
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from pglast import ast
from pglast.stream import RawStream

from unseat.sql.target.catalog import Table, TableCatalog
from unseat.sql.target.conditions import column_names, conjuncts
from unseat.sql.target.reach import reach_of
from unseat.sql.target.session import OutOfTime, Rejected, TargetSession
from unseat.sql.workload.plannable import plannable, unwrapped
from unseat.sql.workload.query import Query
from unseat.sql.workload.shapes import bind, repair
from unseat.sql.workload.statements import parameter_count, parse_one, qualified
from unseat.sql.workload.values import values_for

# Each column that is not generated, with its default if that is the same for every row.
_DEFAULTS = """
    SELECT attname::text, CASE WHEN attidentity = '' AND sql !~ '^nextval|random|uuid' THEN sql END
    FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
    LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum),
    coalesce(pg_get_expr(adbin, adrelid), pg_get_expr(typdefaultbin, 0), 'NULL') AS sql
    WHERE attrelid = %s AND attnum > 0 AND attgenerated = ''"""

# The bodies of the triggers that run before each row of an event, and so can change it.
_TRIGGERS = """
    SELECT CASE WHEN lanname = 'plpgsql' AND tgnargs = 0 THEN prosrc END
    FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid JOIN pg_language l ON l.oid = prolang
    WHERE tgrelid = ANY(%(tables)s::int8[]::oid[]) AND tgenabled <> 'D'
      AND tgtype & %(event)s = %(event)s"""
_BEFORE_INSERT, _BEFORE_UPDATE = 7, 19

_CALLS = 20
_ROWS_OF_A_CALL = 200
_SECONDS = 3


def passing_shares(
    session: TargetSession,
    catalog: TableCatalog,
    query: Query,
    predicates: Collection[tuple[str, str]],
    updated: Collection[tuple[str, str]],
) -> dict[str, float]:
    """By predicate, for those of the pairs of table and predicate that the query's samples settle.

    Values drawn from statistics would not do: a new row is seldom like the settled ones. Nor
    does the clone show what an `updated` column held then, unless the write sets or tests it.
    """
    if parameter_count(query.sql) and not query.samples:
        return {}
    with suppress(Rejected, OutOfTime):
        calls = [bind(query.sql, values) for values in values_for(session, query, _CALLS)]
        writes = [unwrapped(parse_one(repair(sql))) for sql in calls]
        if not isinstance(first := writes[0], ast.InsertStmt | ast.UpdateStmt):
            return {}
        relation: Any = first.relation
        if (table := catalog.find(qualified(relation.schemaname, relation.relname))) is None:
            return {}
        defaults = dict(session.ask(_DEFAULTS, [table.oid]))
        known = _new_values(first, table, defaults).keys() & defaults.keys()
        known -= _set_by_triggers(session, [table, *catalog.leaves(table)], first)
        if isinstance(first, ast.UpdateStmt):
            named = {*column_names(first.whereClause), *(t.name for t in first.targetList or ())}
            known -= {name for root, name in updated if root == table.root} - named
        columns = {
            p: {*column_names(tuple(conjuncts(p)))} for t, p in predicates if t == table.root
        }
        if tests := sorted(test for test in columns if columns[test] <= known):
            needed = sorted({name for test in tests for name in columns[test]})
            rows = " UNION ALL ".join(_new_rows(one, table, defaults, needed) for one in writes)
            return dict(zip(tests, _shares(session, rows, tests), strict=False))
    return {}


def _set_by_triggers(session: TargetSession, tables: list[Table], write: Any) -> set[str]:
    """The columns that a trigger names, or all of them if its body cannot tell."""
    event = _BEFORE_INSERT if isinstance(write, ast.InsertStmt) else _BEFORE_UPDATE
    bodies = session.ask(_TRIGGERS, {"tables": [table.oid for table in tables], "event": event})
    return {
        name
        for name in tables[0].columns
        for (body,) in bodies
        if body is None or re.search(rf"(?<!\w){re.escape(name)}(?!\w)", body, re.IGNORECASE)
    }


def _shares(session: TargetSession, rows: str, tests: list[str]) -> list[float]:
    counts = "".join(f", count(*) FILTER (WHERE {test})" for test in tests)
    select = plannable(f"SELECT count(*){counts} FROM ({rows}) AS written").sql
    if reach_of(session, [select]).volatile:
        return []
    with session.within(_SECONDS):
        [(total, *passing)] = session.run(select)
    return [count / total for count in passing] if total else []


def _new_rows(write: Any, table: Table, defaults: dict[str, str], columns: list[str]) -> str:
    """A SELECT of some columns of the rows, as the write would leave them."""
    values = _new_values(write, table, defaults)
    listed = (f"CAST({values[c]} AS {table.column_types[c]}) AS {qualified(c)}" for c in columns)
    select = parse_one(f"SELECT {', '.join(listed)} LIMIT {_ROWS_OF_A_CALL}")
    select.withClause = write.withClause
    if isinstance(write, ast.UpdateStmt):
        select.fromClause = (write.relation, *(write.fromClause or ()))
        select.whereClause = write.whereClause
    elif write.selectStmt:
        names = ", ".join(map(qualified, _given(write, table)))
        source = f"SELECT FROM ({RawStream()(write.selectStmt)}) AS given({names})"
        select.fromClause = parse_one(source).fromClause
    return f"({RawStream()(select)})"


def _new_values(write: Any, table: Table, defaults: dict[str, str]) -> dict[str, str]:
    """By column, as SQL. Those that cannot be told are left out."""
    if isinstance(write, ast.InsertStmt):
        values = {name: sql for name, sql in defaults.items() if sql}
        return values | {name: qualified("given", name) for name in _given(write, table)}
    alias = write.relation.alias.aliasname if write.relation.alias else write.relation.relname
    values = {name: qualified(alias, name) for name in table.columns}
    for target in write.targetList:
        values.pop(target.name, None)
        if not (
            target.indirection or isinstance(target.val, ast.MultiAssignRef | ast.SetToDefault)
        ):
            values[target.name] = RawStream()(target.val)
    return values


def _given(insert: Any, table: Table) -> list[str]:
    if insert.cols or not insert.selectStmt:
        return [column.name for column in insert.cols or ()]
    listed = insert.selectStmt.valuesLists
    return table.columns[: len(listed[0]) if listed else None]
