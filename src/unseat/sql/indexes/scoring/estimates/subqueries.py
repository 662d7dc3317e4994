"""Subqueries in an OR: the planner lets half of the rows pass one, however few really do."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from pglast import ast
from pglast.enums import BoolExprType, SubLinkType
from pglast.stream import RawStream

from unseat.sql.target.conditions import find_all
from unseat.sql.target.plans import Node, explain, limits_in, nodes
from unseat.sql.target.session import Rejected, TargetSession
from unseat.sql.workload.statements import parse_one, tokens

_TESTS = (SubLinkType.EXISTS_SUBLINK, SubLinkType.ANY_SUBLINK, SubLinkType.ALL_SUBLINK)


def sure_share(session: TargetSession, select: str, plan: Node) -> float | None:
    """Of the rows expected at a LIMIT, those that owe nothing to a subquery in an OR, if any."""
    if not any(map(has_no_estimate, limits := limits_in(plan))):
        return None
    statement = parse_one(select)
    for either in [*find_all(statement, ast.BoolExpr)]:
        if either.boolop == BoolExprType.OR_EXPR:
            _fail_subqueries(either)
    with suppress(Rejected):
        sure = limits_in(explain(session, RawStream()(statement)))
        # One remains if it is in a view or a policy.
        if len(sure) == len(limits) and not any(map(has_no_estimate, sure)):
            pairs = zip(map(_rows_at, sure), map(_rows_at, limits), strict=True)
            return min(1, *(left / max(1, expected) for left, expected in pairs))
    return 0


def has_no_estimate(limit: Node) -> bool:
    tests = (node.get(field, "") for node in nodes(limit) for field in ("Filter", "Join Filter"))
    return any(_has_a_subplan_in_an_or(test) for test in tests if "SubPlan" in test)


def _rows_at(limit: Node) -> float:
    return float(limit["Plans"][-1]["Plan Rows"])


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
