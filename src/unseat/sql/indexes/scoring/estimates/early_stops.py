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
from unseat.sql.workload.statements import parse_one, tokens

_HIDE_A_LIMIT = ("Limit", "Sort", "Aggregate", "Bitmap Heap Scan")
_SELECTS_FEW = re.compile(r" = |\(NOT ")
_TESTS = (SubLinkType.EXISTS_SUBLINK, SubLinkType.ANY_SUBLINK, SubLinkType.ALL_SUBLINK)


def doubt_about(plan: Node, rows: Mapping[str, float], share: float) -> float:
    """What to add to its cost, given its `sure_share` and the rows behind each new index."""
    doubt = 0.0
    for limit in _limits(plan):
        top = limit["Plans"][-1]
        walks = [
            (s, rows[s["Index Name"]]) for s in _stopping_with(top) if s.get("Index Name") in rows
        ]
        uneven = sum(_of_a_scan(scan, top["Plan Rows"], size) for scan, size in walks)
        if walks and _has_no_estimate(limit):
            reached = reached_under(limit)
            further = min(1, reached / share) - reached if share else 1 - reached
            # Each row on the way may be on a page of its own, which the planner hardly counts.
            pages = (size for scan, size in walks if "Index Cond" not in scan)
            doubt += max(uneven, further * max([top["Total Cost"] - top["Startup Cost"], *pages]))
        else:
            doubt += uneven
    return doubt


def sure_share(session: TargetSession, select: str, plan: Node) -> float | None:
    """Of the rows expected at a LIMIT, those that owe nothing to a subquery in an OR, if any.

    The planner lets half of the rows pass such a subquery, however few really do.
    """
    if not any(map(_has_no_estimate, limits := _limits(plan))):
        return None
    statement = parse_one(select)
    for either in [*find_all(statement, ast.BoolExpr)]:
        if either.boolop == BoolExprType.OR_EXPR:
            _fail_subqueries(either)
    with suppress(Rejected):
        sure = _limits(explain(session, RawStream()(statement)))
        # One remains if it is in a view or a policy.
        if len(sure) == len(limits) and not any(map(_has_no_estimate, sure)):
            return min(
                1, *(_rows_at(a) / max(1, _rows_at(b)) for a, b in zip(sure, limits, strict=True))
            )
    return 0


def reached_under(limit: Node) -> float:
    """The share of its input that a LIMIT is expected to read."""
    top = limit["Plans"][-1]
    whole = max(0.01, top["Total Cost"] - top["Startup Cost"])
    return float(min(1, max(0.01, limit["Total Cost"] - top["Startup Cost"]) / whole))


def _rows_at(limit: Node) -> float:
    return float(limit["Plans"][-1]["Plan Rows"])


def _has_no_estimate(limit: Node) -> bool:
    tests = (node.get(field, "") for node in nodes(limit) for field in ("Filter", "Join Filter"))
    return any(_has_a_subplan_in_an_or(test) for test in tests if "SubPlan" in test)


def _has_a_subplan_in_an_or(test: str) -> bool:
    """A plan puts brackets around each OR."""
    open_brackets: list[set[str]] = [set()]
    for token in tokens(test):
        if (word := test[token.start : token.end + 1]) == "(":
            open_brackets.append(set())
        elif word != ")":
            open_brackets[-1].add(word)
        elif {"OR", "SubPlan"} <= (closed := open_brackets.pop()):
            return True
        else:
            open_brackets[-1] |= closed & {"SubPlan"}
    return False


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
