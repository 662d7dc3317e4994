"""The buffers that a plan's nested loops read.

The planner charges next to nothing for a page that it expects to have read before, so it may
trade one scan for a loop that reads a hundred times the buffers.
"""

from __future__ import annotations

from collections.abc import Collection

from pglast import ast, enums

from unseat.sql.indexes.scoring.estimates.early_stops import reached_under
from unseat.sql.target.conditions import FIELDS, aliases, column_names, conjuncts, find_all
from unseat.sql.target.plans import Node, input_of, nodes

#: An index's root and a leaf, and then the row.
_PAGES = {"Index Only Scan": 2, "Index Scan": 3, "Bitmap Index Scan": 3}
_READ_ALL_FIRST = ("Sort", "Aggregate", "Hash")
#: What the planner charges a row for a loop with a cache, apart from the look-ups that miss it.
_CACHED_ROW_COST = 0.025


def looped_buffers(node: Node, keys: Collection[str], runs: float = 1, share: float = 1) -> float:
    """Of a node that is run so many times, each stopped by a LIMIT after that share of its rows.

    `keys` are the columns by which its tables are partitioned.
    """
    kind, children = node["Node Type"], node.get("Plans", ())
    if kind in _PAGES and runs > 1:
        return runs * _PAGES[kind]
    if kind == "Limit":
        share = reached_under(node)
    elif kind in _READ_ALL_FIRST and node.get("Strategy") != "Sorted":
        share = 1
    elif kind in ("Append", "Merge Append") and runs > 1 and _prunes(node, keys):
        return sum(looped_buffers(child, keys, runs, share) for child in children) / len(children)
    runs *= 1 + node.get("Workers Planned", 0)
    return sum(
        looped_buffers(child, keys, runs * share * repeats(node, child))
        if is_looped(child, node)
        else looped_buffers(child, keys, runs, share)
        for child in children
    )


def _prunes(append: Node, keys: Collection[str]) -> bool:
    """Whether each run reads one partition, as a key must equal a column of the outer row."""
    scan = next((node for node in nodes(append) if "Relation Name" in node), {})
    own = {"", scan.get("Alias")}
    tests = (term for field in FIELDS if keys and field in scan for term in conjuncts(scan[field]))
    return any(
        aliases(column) <= own and {*keys} & {*column_names(column)}
        for test in tests
        if isinstance(test, ast.A_Expr) and test.kind == enums.A_Expr_Kind.AEXPR_OP
        if test.name and test.name[-1].sval == "=" and aliases(test) - own
        for column in find_all(test, ast.ColumnRef)
    )


def is_looped(child: Node, node: Node) -> bool:
    return (node["Node Type"], child["Parent Relationship"]) == ("Nested Loop", "Inner")


def repeats(loop: Node, inner: Node) -> float:
    """How often a nested loop runs its inner side."""
    outer = input_of(loop)
    rows: float = outer["Plan Rows"]
    if inner["Node Type"] == "Materialize":
        return 1
    if inner["Node Type"] == "Memoize":  # a plan shows its misses only in the loop's cost
        missed = loop["Total Cost"] - outer["Total Cost"] - _CACHED_ROW_COST * rows
        return float(min(rows, max(1, missed / max(0.01, inner["Total Cost"]))))
    return rows
