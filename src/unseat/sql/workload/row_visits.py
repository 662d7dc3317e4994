"""The tables of which a write or a locking read can make no index-only scan.

Postgres fetches the ctid of every table that is planned together with a written or locked one.
The SELECT that stands in for such a statement gets a test of each, which all rows pass.
"""

from __future__ import annotations

from collections.abc import Iterator, Set
from typing import Any

from pglast import ast, enums

from unseat.sql.target.conditions import find_all, terms
from unseat.sql.target.plans import VISITS_THE_ROW
from unseat.sql.workload.statements import parse_one, qualified

_AND = enums.BoolExprType.AND_EXPR
_EXISTS = enums.SubLinkType.EXISTS_SUBLINK


class RowVisits:
    """`tables` are those whose ctid may be read."""

    def __init__(self, statement: Any, tables: Set[str]) -> None:
        self._tables = tables
        self._ctes = {id(table): cte for table, cte in cte_references(statement)}
        self._marked: list[Any] = []
        #: The tables and views whose ctid was wanted.
        self.wanted: set[str] = set()

    def is_read(self, cte: Any) -> bool:
        return any(cte is found for found in self._ctes.values())

    def has_ctid(self, table: Any) -> bool:
        self.wanted.add(spelled := qualified(table.schemaname, table.relname))
        return spelled in self._tables

    def mark(self, select: Any, is_locked: bool = False) -> None:
        if any(select is earlier for earlier in self._marked):
            return
        self._marked.append(select)
        is_locked |= any(not lock.lockedRels for lock in select.lockingClause or ())
        tests = terms(select.whereClause) if select.whereClause else []
        for inner in _semi_joins(tests):
            self.mark(inner)
        count = len(tests)
        for item in _joined(select.fromClause or ()):
            if isinstance(item, ast.RangeSubselect):
                if is_locked or _is_merged(item.subquery):
                    self.mark(item.subquery, is_locked)
            elif cte := self._ctes.get(id(item)):
                if cte.ctematerialized.name != "CTEMaterializeAlways" and _is_merged(cte.ctequery):
                    self.mark(cte.ctequery)
            elif self.has_ctid(item):
                test = f"SELECT WHERE {qualified(name_of(item))}.{VISITS_THE_ROW}"
                tests.append(parse_one(test).whereClause)
        if len(tests) > count:
            select.whereClause = ast.BoolExpr(_AND, tuple(tests)) if tests[1:] else tests[0]


def name_of(table: Any) -> str:
    return str(table.alias.aliasname if table.alias else table.relname)


def cte_references(statement: Any) -> Iterator[tuple[Any, Any]]:
    """Each name in a FROM that means a CTE, with that CTE. The nearest comes last."""
    nodes = [*find_all(statement, ast.Node)]
    owners = [node for node in nodes if getattr(node, "withClause", None)]
    targets = {id(getattr(node, "relation", None)) for node in nodes}
    for owner in owners:
        clause = owner.withClause
        for at, cte in enumerate(clause.ctes, 1):
            before = () if clause.recursive else clause.ctes[:at]
            others = targets | {id(table) for table in find_all(before, ast.RangeVar)}
            for table in find_all(owner, ast.RangeVar):
                is_named = (table.schemaname, table.relname) == (None, cte.ctename)
                if is_named and id(table) not in others:
                    yield table, cte


def _joined(items: Any) -> Iterator[Any]:
    """The tables and subqueries of a FROM that its WHERE can name."""
    for item in items:
        if isinstance(item, ast.JoinExpr) and not item.alias:
            yield from _joined((item.larg, item.rarg))
        elif isinstance(item, ast.RangeVar | ast.RangeSubselect):
            yield item


def _semi_joins(tests: list[Any]) -> Iterator[Any]:
    """The subqueries of IN, EXISTS and NOT EXISTS that the planner turns into joins."""
    for test in tests:
        is_negated = isinstance(test, ast.BoolExpr) and test.boolop.name == "NOT_EXPR"  # type: ignore[union-attr]
        link = test.args[0] if is_negated else test
        kind = getattr(link, "subLinkType", None)
        is_in = kind == enums.SubLinkType.ANY_SUBLINK and not is_negated
        if (is_in or kind == _EXISTS) and _is_merged(link.subselect, kind == _EXISTS):
            yield link.subselect


def _is_merged(select: Any, only_exists: bool = False) -> bool:
    """Whether the planner makes a subquery part of the query around it."""
    if not isinstance(select, ast.SelectStmt):
        return False
    apart = [select.larg, select.havingClause, select.limitOffset, select.lockingClause]
    if not only_exists:
        apart += [select.limitCount, select.sortClause, select.groupClause, select.distinctClause]
    may_aggregate = any(find_all(select.targetList or (), ast.FuncCall))
    return not (any(apart) or select.withClause or may_aggregate)
