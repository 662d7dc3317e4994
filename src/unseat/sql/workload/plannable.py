"""A workload's statement as a SELECT that a read-only role can plan."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Any

from pglast import ast, parser
from pglast.stream import RawStream
from pglast.visitors import Visitor

from unseat.sql.target.conditions import find_all
from unseat.sql.target.session import TAG, Rejected
from unseat.sql.workload.query import Values
from unseat.sql.workload.shapes import repair
from unseat.sql.workload.stand_ins import WRITES, ReadInstead, Write
from unseat.sql.workload.statements import (
    Mentions,
    is_plain_select,
    parameter_count,
    parse_one,
    tokens,
)

_WRAPPERS = (ast.PrepareStmt, ast.DeclareCursorStmt, ast.CreateTableAsStmt, ast.CopyStmt)
_PLANNED_WORDS = {"SELECT", "WITH", "VALUES", "TABLE", "INSERT", "UPDATE", "DELETE_P", "MERGE"}
_WRAPPER_WORDS = {"PREPARE", "DECLARE", "CREATE", "COPY"}


@dataclass(frozen=True)
class Plannable:
    sql: str
    changes: tuple[Write, ...] = ()
    #: For each `$n` of `sql`, its number in the statement.
    numbers: tuple[int, ...] = ()
    #: The tables and views whose rows the statement visits, even where an index covers it.
    visited: frozenset[str] = frozenset()
    is_cursor: bool = False

    @property
    def as_planned(self) -> str:
        """A cursor gets another plan than its SELECT: one that starts fast, and is not parallel."""
        return f"DECLARE c CURSOR FOR {self.sql}" if self.is_cursor else self.sql

    @property
    def writes(self) -> tuple[str, ...]:
        """The tables that the statement writes."""
        return tuple(sorted({write.table for write in self.changes}))


@functools.lru_cache(maxsize=8192)
def plannable(sql: str, tables: frozenset[str] = frozenset()) -> Plannable:
    """A write becomes the SELECT that finds its rows. A plain SELECT stays as it was written.

    tables: those of its `visited` that are no views. They then get no index-only scan.
    """
    sql = repair(sql)
    if is_plain_select(sql):  # a tree for each of a statement's samples would take long
        return _as_it_is(sql)
    whole = parse_one(sql)
    statement = unwrapped(whole)
    if not isinstance(statement, (ast.SelectStmt, *WRITES)):
        raise Rejected("only SELECT, INSERT, UPDATE, DELETE and MERGE have a plan")
    reader = ReadInstead(statement, tables)
    select = reader.select()
    if select is whole and not reader.changed:
        return _as_it_is(sql)
    # Close the gaps that dropped assignments leave, as an unused parameter has no type.
    numbers: dict[int, int] = {}
    for parameter in find_all(select, ast.ParamRef):
        parameter.number = numbers.setdefault(parameter.number, len(numbers) + 1)
    changes, visited = tuple(reader.writes), frozenset(reader.visits.wanted)
    is_cursor = isinstance(whole, ast.DeclareCursorStmt)
    return Plannable(RawStream()(select), changes, tuple(numbers), visited, is_cursor)


def _as_it_is(sql: str) -> Plannable:
    return Plannable(sql, numbers=tuple(range(1, parameter_count(sql) + 1)))


def unwrapped(statement: Any) -> Any:
    """The query inside PREPARE, DECLARE, COPY or CREATE TABLE AS, or else the statement."""
    if not isinstance(statement, _WRAPPERS) or statement.query is None:
        return statement
    if isinstance(statement, ast.PrepareStmt) and statement.argtypes:
        _Cast(statement.argtypes)(statement.query)
    return statement.query


@functools.lru_cache(maxsize=4096)
def is_users(sql: str, within: str = "") -> bool:
    """Whether an index might serve it: it is not unseat's own, nor such as BEGIN or VACUUM."""
    if TAG in sql or TAG in within:
        return False
    # By its first word, as pg_stat_statements leaves some unparsable: `SAVEPOINT $1`.
    try:
        first = tokens(sql)[:1]
        if first and first[0].name in _WRAPPER_WORDS:
            return bool(plannable(sql))
    except parser.ParseError:
        return True
    except Rejected:
        return False
    if "pg_catalog.pg_" in sql:  # the server's own look-ups, on behalf of hypopg or a function
        (mentions := Mentions()).add(sql)
        if mentions.relations and all(n.startswith("pg_catalog.") for n in mentions.relations):
            return False
    return any(token.kind == "NO_KEYWORD" or token.name in _PLANNED_WORDS for token in first)


def prepared_body(sql: str, name: str | None = None) -> str:
    """The text after `PREPARE name AS`. Any other statement is returned as it is."""
    if "prepare" not in sql.lower():
        return sql
    try:
        words = tokens(sql)
    except parser.ParseError:
        return sql
    starts = [after.start for at, after in enumerate(words[1:]) if words[at].name == "AS"]
    if not starts or words[0].name != "PREPARE":
        return sql
    own = sql[words[1].start : words[1].end + 1]
    return sql[starts[0] :] if name in (None, own.lower(), own.strip('"')) else sql


def executed_with(sql: str) -> tuple[str, Values] | None:
    """The name and the arguments in an EXECUTE."""
    try:
        statement = parse_one(sql) if "execute" in sql.lower() else None
    except Rejected:
        return None
    if not isinstance(statement, ast.ExecuteStmt):
        return None
    return str(statement.name), tuple(
        RawStream()(value) if isinstance(value, ast.A_Const) else f"({RawStream()(value)})"
        for value in statement.params or ()
    )


class _Cast(Visitor):
    def __init__(self, types: Any) -> None:
        self._types = types

    def visit_ParamRef(self, ancestors: Any, node: Any) -> Any:
        if node.number <= len(self._types) and not isinstance(ancestors.node, ast.TypeCast):
            return ast.TypeCast(arg=node, typeName=self._types[node.number - 1])
        return None
