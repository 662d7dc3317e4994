"""The buffers that a plan's nested loops read.

The planner charges next to nothing for a page that it expects to have read before, so it may
trade one scan for a loop that reads a hundred times the buffers.
"""

from __future__ import annotations

from unseat.sql.indexes.scoring.estimates.early_stops import reached_under
from unseat.sql.target.plans import Node

#: An index's root and a leaf, and then the row.
_PAGES = {"Index Only Scan": 2, "Index Scan": 3, "Bitmap Index Scan": 3}
_READ_ALL_FIRST = ("Sort", "Aggregate", "Hash")
#: What the planner charges a row for a loop with a cache, apart from the look-ups that miss it.
_CACHED_ROW_COST = 0.025


def looped_buffers(node: Node, runs: float = 1, share: float = 1) -> float:
    """Of a node that is run so many times, each stopped by a LIMIT after that share of its rows."""
    kind, children = node["Node Type"], node.get("Plans", ())
    if kind in _PAGES and runs > 1:
        return runs * _PAGES[kind]
    if kind == "Limit":
        share = reached_under(node)
    elif kind in _READ_ALL_FIRST and node.get("Strategy") != "Sorted":
        share = 1
    elif kind == "Append" and runs > 1:  # each run may prune all partitions but one
        return sum(looped_buffers(child, runs, share) for child in children) / max(1, len(children))
    runs *= 1 + node.get("Workers Planned", 0)
    return sum(
        looped_buffers(child, runs * share * _repeats(node, child))
        if kind == "Nested Loop" and child["Parent Relationship"] == "Inner"
        else looped_buffers(child, runs, share)
        for child in children
    )


def _repeats(loop: Node, inner: Node) -> float:
    [outer] = (child for child in loop["Plans"] if child["Parent Relationship"] == "Outer")
    rows: float = outer["Plan Rows"]
    if inner["Node Type"] == "Materialize":
        return 1
    if inner["Node Type"] == "Memoize":  # a plan shows its misses only in the loop's cost
        missed = loop["Total Cost"] - outer["Total Cost"] - _CACHED_ROW_COST * rows
        return float(min(rows, max(1, missed / max(0.01, inner["Total Cost"]))))
    return rows
