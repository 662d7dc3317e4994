"""Doubting a plan that reads a new index in order until a LIMIT has enough rows.

The planner takes the rows that pass its conditions to be spread evenly, but a queue's waiting
jobs are all at one end, and a search may find nothing.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from unseat.sql.target.plans import DRIVING, Node, nodes

_HIDE_A_LIMIT = ("Limit", "Sort", "Aggregate", "Bitmap Heap Scan")
_SELECTS_FEW = re.compile(r" = |\(NOT ")
_SUBQUERY_IN_AN_OR = re.compile(r"SubPlan.* OR | OR .*SubPlan")


def doubt_about(plan: Node, rows: Mapping[str, float]) -> float:
    """What to add to its cost. `rows` has the rows of the table behind each new index."""
    limited = (node["Plans"][-1] for node in nodes(plan) if node["Node Type"] == "Limit")
    return sum(_under_a_limit(node, rows) for node in limited)


def _under_a_limit(top: Node, rows: Mapping[str, float]) -> float:
    walks = [path for path in _paths_from(top) if path[-1].get("Index Name") in rows]
    scans = (_of_a_scan(scan, top["Plan Rows"], rows[scan["Index Name"]]) for *_, scan in walks)
    to_the_end = (node["Total Cost"] for path in walks for node in path if _has_no_estimate(node))
    return max([sum(scans), *to_the_end])


def _paths_from(node: Node) -> Iterator[list[Node]]:
    """Down to each node that stops when this one does."""
    if node["Node Type"] not in _HIDE_A_LIMIT:
        yield [node]
        for child in node.get("Plans", ()):
            if child["Parent Relationship"] in DRIVING:
                yield from ([node, *path] for path in _paths_from(child))


def _of_a_scan(scan: Node, passing: float, rows: float) -> float:
    cost: float = scan["Total Cost"]
    if " = " in scan.get("Index Cond", ""):
        return 0.1 * cost * bool(_SELECTS_FEW.search(scan.get("Filter", "")))
    if ("Filter" in scan or passing < scan["Plan Rows"]) and passing < 0.2 * rows:
        # It may well read half of the table, at a page for each row.
        return cost / 2 if "Index Cond" in scan else rows
    return 0


def _has_no_estimate(node: Node) -> bool:
    """The planner lets half of the rows pass a subquery in an OR, however few really do."""
    inner = (child for child in node.get("Plans", ()) if child["Parent Relationship"] == "Inner")
    tests = (one.get(key, "") for one in (node, *inner) for key in ("Filter", "Join Filter"))
    return any(map(_SUBQUERY_IN_AN_OR.search, tests))
