"""Doubting a plan that reads a new index in order until a LIMIT has enough rows.

The planner takes the rows that pass its conditions to be spread evenly, but a queue's waiting
jobs are all at one end, and a search may find nothing.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from unseat.sql.indexes.scoring.estimates.subqueries import has_no_estimate
from unseat.sql.indexes.scoring.facts import IndexFacts
from unseat.sql.target.plans import DRIVING, Node, input_of, limits_in

#: Even a sorted aggregate, which does stop early: its few rows are groups, not rare matches.
_HIDE_A_LIMIT = ("Limit", "Sort", "Aggregate", "Bitmap Heap Scan")
_SELECTS_FEW = re.compile(r" = |\(NOT ")


def doubt_about(plan: Node, new: Mapping[str, IndexFacts], shares: Mapping[str, float]) -> float:
    """What to add to its cost, given its `sure_shares` and each new index by its name."""
    doubt = 0.0
    for limit in limits_in(plan):
        top = input_of(limit)
        scans = (scan for scan in _stopping_with(top) if scan.get("Index Name") in new)
        walks = [(scan, new[scan["Index Name"]]) for scan in scans]
        uneven = [_of_a_scan(scan, top["Plan Rows"], facts.rows) for scan, facts in walks]
        if walks and has_no_estimate(limit):
            reached = reached_under(limit)
            share = min(shares.get(scan["Relation Name"], 1) for scan, _ in walks)
            further = min(1, reached / share) - reached if share else 1 - reached
            # Each row on the way may be on a page of its own, which the planner hardly counts.
            pages = [f.rows * f.scatter for scan, f in walks if "Index Cond" not in scan]
            whole = max([top["Total Cost"] - top["Startup Cost"], *pages])
            doubt += max(min(sum(uneven), whole), further * whole)
        else:
            doubt += sum(uneven)
    return doubt


def reached_under(limit: Node) -> float:
    """The share of its input that a LIMIT is expected to read."""
    top = input_of(limit)
    whole = max(0.01, top["Total Cost"] - top["Startup Cost"])
    initial = (c["Total Cost"] for c in limit["Plans"] if c["Parent Relationship"] == "InitPlan")
    read = limit["Total Cost"] - sum(initial) - top["Startup Cost"]
    return float(min(1, max(0.01, read) / whole))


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
