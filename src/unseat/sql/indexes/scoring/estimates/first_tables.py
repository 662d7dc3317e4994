"""Which tables of a query hypopg may be given a partial or an expression index on.

hypopg takes the columns in a predicate or an expression for those of the first table in FROM. On
any other it overlooks the index at best. At worst EXPLAIN fails, or the backend crashes and the
server drops all its sessions. That is so up to hypopg 1.4.3 at least.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

from pglast import ast, enums

from unseat.sql.target.catalog import TableCatalog
from unseat.sql.target.conditions import find_all
from unseat.sql.target.plans import Node, nodes
from unseat.sql.workload.plannable import unwrapped
from unseat.sql.workload.statements import parse_one, qualified


def later_tables(sql: str, plan: Node, catalog: TableCatalog) -> set[str]:
    """The tables of a SELECT and its verbose plan that are not known to come first everywhere."""
    scanned = Counter(table.root for table in catalog.scanned(nodes(plan)).values())
    first: Counter[str] = Counter()
    later = set()
    has_view = False
    for name, is_first in _relations(unwrapped(parse_one(sql))):
        if (table := catalog.find(name)) is None:  # a CTE
            continue
        if table.kind == "v":
            has_view = True
        elif is_first and not table.has_children:
            first[table.root] += 1
        else:
            later.add(table.root)
    # A view can also hold a table whose scan the planner removes.
    return later | set(scanned + first if has_view else scanned - first)


def _relations(statement: Any) -> Iterator[tuple[str, bool]]:
    """Each name in a FROM, and whether it is the first in a SELECT that is planned by itself."""
    links = {id(link.subselect): link.subLinkType for link in find_all(statement, ast.SubLink)}
    for select in find_all(statement, ast.SelectStmt):
        is_apart = select is statement or _is_planned_apart(select, links.get(id(select)))
        for at, item in enumerate(_joined(select.fromClause or ())):
            if isinstance(item, ast.RangeVar):
                yield qualified(item.schemaname, item.relname), is_apart and not at


def _is_planned_apart(select: Any, link: Any) -> bool:
    """Otherwise the planner may merge it into the query around it, whose tables come before."""
    if link in (enums.SubLinkType.EXPR_SUBLINK, enums.SubLinkType.ARRAY_SUBLINK):
        return True
    clauses = (select.limitCount, select.sortClause, select.groupClause, select.distinctClause)
    return link != enums.SubLinkType.EXISTS_SUBLINK and any(clauses)


def _joined(items: Any) -> Iterator[Any]:
    for item in items:
        if isinstance(item, ast.JoinExpr):
            yield from _joined((item.larg, item.rarg))
        else:
            yield item.relation if isinstance(item, ast.RangeTableSample) else item
