"""Doubting a plan that reads a new index in order until a LIMIT has enough rows.

The planner takes the rows that pass its conditions to be spread evenly, but a queue's waiting
jobs are all at one end, and a search may find nothing.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from pglast import ast
from pglast.enums import BoolExprType, SubLinkType
from pglast.stream import RawStream

from unseat.sql.target.conditions import find_all
from unseat.sql.target.plans import DRIVING, Node, explain, nodes
from unseat.sql.target.session import Rejected, TargetSession
from unseat.sql.workload.statements import parse_one

_HIDE_A_LIMIT = ("Limit", "Sort", "Aggregate", "Bitmap Heap Scan")
_SELECTS_FEW = re.compile(r" = |\(NOT ")
_TESTS = (SubLinkType.EXISTS_SUBLINK, SubLinkType.ANY_SUBLINK, SubLinkType.ALL_SUBLINK)


def doubt_about(plan: Node, rows: Mapping[str, float], share: float) -> float:
    """What to add to its cost, given its `sure_share` and the rows behind each new index."""
    doubt = 0.0
    for limit in _limits(plan):
        top = limit["Plans"][-1]
        if walks := [scan for scan in _stopping_with(top) if scan.get("Index Name") in rows]:
            scans = (_of_a_scan(scan, top["Plan Rows"], rows[scan["Index Name"]]) for scan in walks)
            doubt += max(sum(scans), _for_fewer_rows(limit, top, share))
        share = 1
    return doubt


def with_failing_subqueries(select: str, plan: Node) -> str | None:
    """A SELECT under a LIMIT with no row passing a subquery in an OR, if it has one.

    The planner lets half of the rows pass such a subquery, however few really do.
    """
    if not (_limits(plan) and any("Subplan Name" in node for node in nodes(plan))):
        return None
    statement = parse_one(select)
    before = RawStream()(statement)
    for either in [*find_all(statement, ast.BoolExpr)]:
        if either.boolop == BoolExprType.OR_EXPR:
            _fail_subqueries(either)
    return after if (after := RawStream()(statement)) != before else None


def sure_share(session: TargetSession, plan: Node, failing: str) -> float:
    """Of the rows expected at a plan's first LIMIT, those left `with_failing_subqueries`."""
    expected = _limits(plan)[0]["Plans"][-1]["Plan Rows"]
    with suppress(Rejected):
        for limit in _limits(explain(session, failing)):
            return float(min(1, limit["Plans"][-1]["Plan Rows"] / max(1, expected)))
    return 1


def _fail_subqueries(joined: ast.BoolExpr) -> None:
    false = parse_one("SELECT WHERE false").whereClause
    joined.args = tuple(false if _is_a_subquery(term) else term for term in joined.args or ())
    for term in joined.args:
        if isinstance(term, ast.BoolExpr) and term.boolop == BoolExprType.AND_EXPR:
            _fail_subqueries(term)


def _is_a_subquery(term: Any) -> bool:
    while isinstance(term, ast.BoolExpr) and term.boolop == BoolExprType.NOT_EXPR and term.args:
        term = term.args[0]
    return isinstance(term, ast.SubLink) and term.subLinkType in _TESTS


def _limits(plan: Node) -> list[Node]:
    return [node for node in nodes(plan) if node["Node Type"] == "Limit"]


def _stopping_with(node: Node) -> Iterator[Node]:
    if node["Node Type"] not in _HIDE_A_LIMIT:
        yield node
        for child in node.get("Plans", ()):
            if child["Parent Relationship"] in DRIVING:
                yield from _stopping_with(child)


def _of_a_scan(scan: Node, passing: float, rows: float) -> float:
    cost: float = scan["Total Cost"]
    if " = " in scan.get("Index Cond", ""):
        return 0.1 * cost * bool(_SELECTS_FEW.search(scan.get("Filter", "")))
    if ("Filter" in scan or passing < scan["Plan Rows"]) and passing < 0.2 * rows:
        # It may well read half of the table, at a page for each row.
        return cost / 2 if "Index Cond" in scan else rows
    return 0


def _for_fewer_rows(limit: Node, top: Node, share: float) -> float:
    """The further cost of reaching the LIMIT with only that share of the expected rows."""
    to_the_end: float = max(0, top["Total Cost"] - limit["Total Cost"])
    walked: float = limit["Total Cost"] - top["Startup Cost"]
    return min(to_the_end, walked * (1 / share - 1)) if share else to_the_end
