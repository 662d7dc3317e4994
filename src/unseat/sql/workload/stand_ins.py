"""Turning writes and locking reads into SELECTs that the planner treats alike."""

from __future__ import annotations

from collections.abc import Set
from typing import Any, NamedTuple

from pglast import ast, enums
from pglast.stream import RawStream
from pglast.visitors import Visitor

from unseat.sql.target.conditions import find_all
from unseat.sql.workload.row_visits import RowVisits, cte_references, name_of
from unseat.sql.workload.statements import parse_one, qualified

WRITES = (ast.InsertStmt, ast.UpdateStmt, ast.DeleteStmt, ast.MergeStmt)

# The test keeps every column of the source in use, and the OFFSET keeps it out of its scans.
_INSERTED = """
    SELECT returned.* FROM (SELECT ROW(s.*) AS whole FROM (SELECT) AS s OFFSET 0) AS s
    LEFT JOIN (SELECT WHERE {} LIMIT 1) AS returned ON true WHERE s.whole IS DISTINCT FROM NULL"""
_ON_CONFLICT = "SELECT (SELECT count(s.*) FROM (SELECT FROM {} AS excluded WHERE {} LIMIT {}) AS s)"
# Finds a table's first rows without a scan of it. The very first may have been updated.
_FIRST_PAGES = "ctid < '(12,0)'"


class Write(NamedTuple):
    #: As the statement spells it.
    table: str
    action: str
    #: The columns that an update sets.
    columns: tuple[str, ...] = ()
    #: How many rows an insert lists, or else a SELECT of the rows that are written.
    rows: int | str = 1


class ReadInstead(Visitor):
    """`tables` are those whose ctid may be read."""

    def __init__(self, statement: Any, tables: Set[str]) -> None:
        self._statement = statement
        _unshadow(statement)
        self.visits = RowVisits(statement, tables)
        self.writes: list[Write] = []
        self.changed = False
        #: A select list of the work that runs even if nothing reads its rows.
        self._unread: list[Any] = []

    def select(self) -> Any:
        select = self._select_for(self._statement, is_read=False)
        self(select)
        if not self._unread:
            return select
        whole = parse_one("SELECT * FROM (SELECT OFFSET 0) w LEFT JOIN (SELECT) s ON true")
        whole.fromClause[0].larg.subquery.targetList = tuple(self._unread)
        if self._statement.withClause:  # and not just an insert's source
            whole.withClause, select.withClause = select.withClause, None
        whole.fromClause[0].rarg.subquery = select
        return whole

    def visit_CommonTableExpr(self, ancestors: Any, node: Any) -> None:
        is_write = isinstance(node.ctequery, WRITES)
        if is_write or node.ctequery.lockingClause:
            node.ctematerialized = enums.CTEMaterialize.CTEMaterializeAlways
        if is_write and not self.visits.is_read(node):
            counted = f"SELECT (SELECT count(*) FROM {qualified(node.ctename)})"
            self._unread += parse_one(counted).targetList
        node.ctequery = self._select_for(node.ctequery, self.visits.is_read(node))

    def visit_SelectStmt(self, ancestors: Any, node: Any) -> None:
        if node.lockingClause:
            self.visits.mark(node)
        if node.lockingClause or node.intoClause:
            node.lockingClause = node.intoClause = None
            self.changed = True

    def _select_for(self, node: Any, is_read: bool) -> Any:
        if not isinstance(node, WRITES):
            return node
        write: Any = node
        self.changed = True
        table = write.relation
        whole_row = ast.ResTarget(val=ast.ColumnRef((ast.String(name_of(table)), ast.A_Star())))
        select = parse_one("SELECT")
        select.withClause = write.withClause
        select.targetList = write.returningClause.exprs if write.returningClause else (whole_row,)
        select.fromClause = (table,)
        if isinstance(node, ast.InsertStmt):
            return self._for_insert(write, select, is_read)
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
        self.visits.mark(select)
        return select

    def _for_insert(self, write: Any, select: Any, is_read: bool) -> Any:
        source, table = write.selectStmt, write.relation
        is_listed = source is None or source.valuesLists
        rows = len(source.valuesLists) if source and is_listed else source or 1
        self._note(table, "insert", (), rows)
        if write.onConflictClause and write.onConflictClause.targetList:
            self._note(table, "update", write.onConflictClause.targetList, rows)
            self._unread += self._on_conflict(write, rows if is_listed else 1)
        if is_listed:
            reads = _subqueries(source.valuesLists if source else ())
            if not (reads or is_read):
                select.whereClause = parse_one("SELECT WHERE false").whereClause
                return select
            source = parse_one(f"SELECT FROM generate_series(1, {rows})" if is_read else "SELECT")
            source.targetList = reads
        if is_read:  # the table's first row stands for each that RETURNING gives
            first = _FIRST_PAGES if self.visits.has_ctid(table) else "false"
            whole = parse_one(_INSERTED.format(first))
            _, inserted, returned = find_all(whole, ast.RangeSubselect)
            inserted.subquery, whole.withClause = source, write.withClause
            returned.subquery.targetList, returned.subquery.fromClause = select.targetList, (table,)
            return whole
        if source.withClause and write.withClause:
            source, inner = parse_one("SELECT * FROM (SELECT) AS s"), source
            source.fromClause[0].subquery = inner
        source.withClause = source.withClause or write.withClause
        return source

    def _on_conflict(self, write: Any, rows: int) -> tuple[Any, ...]:
        """The subqueries of a DO UPDATE, as if so many of the table's rows were inserted again."""
        clause, table = write.onConflictClause, write.relation
        reads = _subqueries(filter(None, (*clause.targetList, clause.whereClause)))
        if not reads:
            return ()
        spelled, name = qualified(table.schemaname, table.relname), qualified(name_of(table))
        first = f"SELECT ctid FROM {spelled} WHERE {_FIRST_PAGES} LIMIT {rows}"
        same = f"excluded.ctid IN ({first}) AND {name}.ctid = excluded.ctid"
        test = same if self.visits.has_ctid(table) else "false"
        counted = parse_one(_ON_CONFLICT.format(spelled, test, rows))
        [inner] = find_all(counted, ast.RangeSubselect)
        inner.subquery.fromClause += (table,)
        inner.subquery.targetList = reads
        if write is not self._statement:  # the statement's own WITH is around everything
            inner.subquery.withClause = write.withClause
        return tuple(counted.targetList)

    def _note(self, table: Any, action: str, assignments: Any, rows: Any) -> None:
        columns = tuple(sorted({assignment.name for assignment in assignments}))
        name = qualified(table.schemaname, table.relname)
        found = rows if isinstance(rows, int) else RawStream()(rows)
        self.writes.append(Write(name, action, columns, found))


def _unshadow(statement: Any) -> None:
    """A write's target is never a CTE, but in a FROM its name would mean one."""
    targets = {write.relation.relname for write in find_all(statement, WRITES)}
    for table, _ in [*cte_references(statement)]:
        if table.relname in targets:
            table.alias = table.alias or ast.Alias(table.relname)
            table.relname = f"unseat_{table.relname}"
    for cte in find_all(statement, ast.CommonTableExpr):
        if cte.ctename in targets:
            cte.ctename = f"unseat_{cte.ctename}"


def _subqueries(values: Any) -> tuple[Any, ...]:
    """The subqueries in the values that a write assigns, as a select list."""
    values = tuple(values)
    # `SET (a, b) = (SELECT ...)` has several columns, which only a row can hold.
    several = {id(assigned.source) for assigned in find_all(values, ast.MultiAssignRef)}
    found: dict[str, Any] = {}
    for link in find_all(values, ast.SubLink, nested=False):
        read = ast.ResTarget(val=link)
        if id(link) in several:
            [read] = parse_one("SELECT (SELECT ROW(s.*) FROM (SELECT) AS s)").targetList
            [inner] = find_all(read, ast.RangeSubselect)
            inner.subquery = link.subselect
        found[RawStream()(link)] = read
    return tuple(found.values())
