"""Turning writes and locking reads into SELECTs that the planner treats alike."""

from __future__ import annotations

from collections.abc import Iterator, Set
from typing import Any, NamedTuple

from pglast import ast, enums
from pglast.stream import RawStream
from pglast.visitors import Visitor

from unseat.sql.target.conditions import find_all, terms
from unseat.sql.target.plans import VISITS_THE_ROW
from unseat.sql.workload.statements import parse_one, qualified

WRITES = (ast.InsertStmt, ast.UpdateStmt, ast.DeleteStmt, ast.MergeStmt)


class Write(NamedTuple):
    #: As the statement spells it.
    table: str
    action: str
    #: The columns that an update sets.
    columns: tuple[str, ...] = ()
    #: How many rows an insert lists, or else a SELECT of the rows that are written.
    rows: int | str = 1


class ReadInstead(Visitor):
    """A write or a lock visits each row. On `tables`, which have a ctid, so does the SELECT."""

    def __init__(self, statement: Any, tables: Set[str]) -> None:
        self._tables = tables
        self._ctes = {cte.ctename for cte in find_all(statement, ast.CommonTableExpr)}
        self.writes: list[Write] = []
        self.visited: set[str] = set()
        self.changed = False

    def visit_CommonTableExpr(self, ancestors: Any, node: Any) -> None:
        node.ctequery = self.select_for(node.ctequery)

    def visit_SelectStmt(self, ancestors: Any, node: Any) -> None:
        for lock in node.lockingClause or ():
            named = {relation.relname for relation in lock.lockedRels or ()}
            for item in _joined(node.fromClause or ()):
                if named and _name(item) not in named:
                    continue
                if isinstance(item, ast.RangeSubselect):
                    inner: Any = item.subquery
                    inner.lockingClause = parse_one("SELECT FOR UPDATE").lockingClause
                elif item.schemaname or item.relname not in self._ctes:
                    self._visit_rows(node, item)
        if node.lockingClause or node.intoClause:
            node.lockingClause = node.intoClause = None
            self.changed = True

    def select_for(self, node: Any) -> Any:
        if not isinstance(node, WRITES):
            return node
        write: Any = node
        self.changed = True
        table = write.relation
        whole_row = ast.ResTarget(val=ast.ColumnRef((ast.String(_name(table)), ast.A_Star())))
        select = parse_one("SELECT")
        select.withClause = write.withClause
        select.targetList = write.returningClause.exprs if write.returningClause else (whole_row,)
        select.fromClause = (table,)
        if isinstance(node, ast.InsertStmt):
            return self._for_insert(write, select)
        if isinstance(node, ast.MergeStmt):
            inner = enums.JoinType.JOIN_INNER
            source, condition = write.sourceRelation, write.joinCondition
            select.fromClause = (ast.JoinExpr(inner, larg=table, rarg=source, quals=condition),)
            assignments = [a for when in write.mergeWhenClauses for a in when.targetList or ()]
        else:
            is_update = isinstance(node, ast.UpdateStmt)
            select.fromClause += (write.fromClause if is_update else write.usingClause) or ()
            select.whereClause = write.whereClause
            assignments = write.targetList if is_update else []
            select.targetList += _subqueries(assignments)
        action = "delete" if isinstance(node, ast.DeleteStmt) else "update"
        self._note(table, action, assignments, select)
        self._visit_rows(select, table)
        return select

    def _visit_rows(self, select: Any, table: Any) -> None:
        self.visited.add(spelled := qualified(table.schemaname, table.relname))
        if spelled in self._tables:
            test = parse_one(f"SELECT WHERE {qualified(_name(table))}.{VISITS_THE_ROW}").whereClause
            if select.whereClause:
                test = ast.BoolExpr(enums.BoolExprType.AND_EXPR, (*terms(select.whereClause), test))
            select.whereClause = test

    def _for_insert(self, write: Any, select: Any) -> Any:
        source = write.selectStmt
        is_listed = source is None or source.valuesLists
        rows = len(source.valuesLists) if source and is_listed else source or 1
        self._note(write.relation, "insert", (), rows)
        if write.onConflictClause and write.onConflictClause.targetList:
            self._note(write.relation, "update", write.onConflictClause.targetList, rows)
        if is_listed:
            reads = _subqueries(source.valuesLists if source else ())
            if not reads:
                select.whereClause = parse_one("SELECT WHERE false").whereClause
                return select
            source = parse_one("SELECT")
            source.targetList = reads
        if not write.returningClause and not (source.withClause and write.withClause):
            source.withClause = source.withClause or write.withClause
            return source
        # One row of the table's type gives RETURNING its columns. The test keeps the source whole,
        # and the OFFSET keeps the test out of its scans.
        table = write.relation
        kind = qualified(table.schemaname, table.relname)
        fenced = "SELECT ROW(s.*) AS whole FROM (SELECT) AS s OFFSET 0"
        rows = f"SELECT (NULL::{kind}).* FROM ({fenced}) AS s WHERE whole IS DISTINCT FROM NULL"
        select.fromClause = parse_one(f"SELECT FROM ({rows}) {qualified(_name(table))}").fromClause
        [*find_all(select.fromClause, ast.RangeSubselect)][-1].subquery = source
        return select

    def _note(self, table: Any, action: str, assignments: Any, rows: Any) -> None:
        columns = tuple(sorted({assignment.name for assignment in assignments}))
        name = qualified(table.schemaname, table.relname)
        found = rows if isinstance(rows, int) else RawStream()(rows)
        self.writes.append(Write(name, action, columns, found))


def _name(item: Any) -> str:
    return str(item.alias.aliasname if item.alias else getattr(item, "relname", ""))


def _joined(items: Any) -> Iterator[Any]:
    """The tables and subqueries of a FROM that its WHERE can name."""
    for item in items:
        if isinstance(item, ast.JoinExpr) and not item.alias:
            yield from _joined((item.larg, item.rarg))
        elif isinstance(item, ast.RangeVar | ast.RangeSubselect):
            yield item


def _subqueries(values: Any) -> tuple[Any, ...]:
    """The subqueries in the values that a write assigns, as a select list."""
    found: dict[str, Any] = {}
    for link in find_all(tuple(values), ast.SubLink, nested=False):
        # `SET (a, b) = (SELECT ...)` has several columns, which only a row can hold.
        if len(link.subselect.targetList or ()) > 1 and link.subLinkType.name == "EXPR_SUBLINK":
            row = ast.RowExpr(
                args=tuple(target.val for target in link.subselect.targetList),
                row_format=enums.CoercionForm.COERCE_EXPLICIT_CALL,
            )
            link.subselect.targetList = (ast.ResTarget(val=row),)
        found[RawStream()(link)] = ast.ResTarget(val=link)
    return tuple(found.values())
