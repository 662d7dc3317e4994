"""Subqueries that are no joins: the planner lets half of the rows pass, however few really do."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from pglast import ast
from pglast.enums import BoolExprType
from pglast.stream import RawStream

from unseat.sql.target.conditions import find_all
from unseat.sql.target.plans import Node, explain, input_of, limits_in
from unseat.sql.target.session import Rejected, TargetSession
from unseat.sql.workload.statements import parse_one, tokens

#: Postgres 17 puts an ANY between the two.
_NOT_IN = re.compile(r"NOT \((?:hashed|ANY) ")


def sure_shares(session: TargetSession, select: str, plan: Node) -> dict[str, float]:
    """By table under a LIMIT that has no estimate, the share of rows that need no subquery."""
    planned = limits_in(plan)
    if not (doubted := [*filter(has_no_estimate, planned)]):
        return {}
    statement = parse_one(select)
    _fail_subqueries(statement)
    try:
        sure = limits_in(explain(session, RawStream()(statement)))
    except Rejected:
        sure = []
    shares: dict[str, float] = {}
    for tables in map(_tables_under, doubted):
        before, after = (
            [limit for limit in limits if tables & _tables_under(limit)]
            for limits in (planned, sure)
        )
        share = _share_left(before, after)
        shares |= {table: min(share, shares.get(table, 1)) for table in tables}
    return shares


def has_no_estimate(limit: Node) -> bool:
    return any(
        has_a_subplan_in_an_or(test) or (_has_a_hashed_in(test) and "Index Cond" not in node)
        for node in _sources(limit)
        for field in ("Filter", "Join Filter")
        if "SubPlan" in (test := node.get(field, ""))
    )


def _share_left(before: list[Node], after: list[Node]) -> float:
    # A subquery remains if it is in a view or a policy, or in no OR.
    if len(before) != len(after) or any(map(has_no_estimate, after)):
        return 0
    pairs = zip(map(_rows_at, after), map(_rows_at, before), strict=True)
    return min((left / max(1, expected) for left, expected in pairs), default=0)


def _sources(node: Node) -> Iterator[Node]:
    """The nodes that decide how many rows it returns."""
    yield node
    for child in node.get("Plans", ()):
        is_optional = (node.get("Join Type"), child["Parent Relationship"]) == ("Left", "Inner")
        if not is_optional and child.get("Subplan Name", "CTE").startswith("CTE"):
            yield from _sources(child)


def _tables_under(limit: Node) -> set[str]:
    return {node["Relation Name"] for node in _sources(limit) if "Relation Name" in node}


def _rows_at(limit: Node) -> float:
    return float(input_of(limit)["Plan Rows"])


def _has_a_hashed_in(test: str) -> bool:
    """As in a policy, or under IS TRUE. Most rows pass a NOT IN."""
    return test.count("hashed SubPlan") > len(_NOT_IN.findall(test))


def has_a_subplan_in_an_or(test: str) -> bool:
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


def _fail_subqueries(tree: Any, is_negated: bool = False, is_in_an_or: bool = False) -> Any:
    """Have each subquery in an OR let no row pass. Under NOT, an AND is such an OR."""
    if isinstance(tree, ast.BoolExpr):
        is_negated ^= tree.boolop == BoolExprType.NOT_EXPR
        is_in_an_or |= tree.boolop == (
            BoolExprType.AND_EXPR if is_negated else BoolExprType.OR_EXPR
        )
        tree.args = tuple(_fail_subqueries(t, is_negated, is_in_an_or) for t in tree.args or ())
    elif is_in_an_or and any(find_all(tree, ast.SubLink)):
        return parse_one(f"SELECT WHERE {is_negated}").whereClause
    else:
        for condition in [*find_all(tree, ast.BoolExpr, nested=False)]:
            _fail_subqueries(condition)
    return tree
