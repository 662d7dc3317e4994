"""An EXISTS that is no join, as in `owner = $1 OR EXISTS (...)`, and that runs once into a hash.

The planner costs it as run for each row, and picks the hash only afterwards. Its total can be
a hundred times too high, and shows no gain from an index that serves the hash.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from unseat.sql.indexes.scoring.estimates.blind_spots import scan_alone
from unseat.sql.target.plans import Node, nodes
from unseat.sql.target.session import Rejected

_CONDITIONS = ("Index Cond", "Recheck Cond", "Filter")


class _Error(NamedTuple):
    #: What a node is overcharged before its first row, and in all.
    startup: float = 0
    total: float = 0
    #: The cost of filling the hashes, which is left out.
    missing: float = 0


def has_hashed_exists(plan: Node) -> bool:
    """A hashed IN is rightly charged, before the first row."""
    return any(_hashing_cost(scan) > scan["Startup Cost"] for scan in nodes(plan))


def correct_costs(node: Node, explain: Callable[[str], Node]) -> _Error:
    """Change a verbose plan, so that its scans' subqueries cost what they are likely to run."""
    startup = total = missing = 0.0
    for child in node.get("Plans", ()):
        planned = child["Total Cost"]
        below = correct_costs(child, explain)
        if below.total or below.missing:
            # A LIMIT pays for only a share of its input, and a sort for all before its first row.
            total += below.total * min(1, node["Total Cost"] / planned)
            startup += below.total if node["Startup Cost"] >= planned else below.startup
            missing += below.missing
    error = _of_a_scan(node, explain) or _Error(startup, total, missing)
    node["Total Cost"] += error.missing - error.total
    node["Startup Cost"] = min(
        node["Total Cost"], node["Startup Cost"] + error.missing - error.startup
    )
    return error


def _of_a_scan(scan: Node, explain: Callable[[str], Node]) -> _Error | None:
    if not (subplans := _subplans(scan)):
        return None
    try:
        alone = explain(scan_alone(scan, _CONDITIONS).sql)
    except Rejected:
        return None  # a grant on a view is none on its tables
    # Each stops at its first row, and runs only for the rows that pass the cheaper tests.
    for_a_row = sum(
        sub["Startup Cost"] + (sub["Total Cost"] - sub["Startup Cost"]) / max(1, sub["Plan Rows"])
        for sub in subplans
        if not _is_hashed(sub, scan)
    )
    likely = alone["Total Cost"] + alone["Plan Rows"] * for_a_row
    excess = scan["Total Cost"] - scan["Startup Cost"] - likely
    return _Error(0, max(0, excess), max(0, _hashing_cost(scan) - scan["Startup Cost"]))


def _hashing_cost(scan: Node) -> float:
    return sum(sub["Total Cost"] for sub in _subplans(scan) if _is_hashed(sub, scan))


def _subplans(scan: Node) -> list[Node]:
    children = scan.get("Plans", ()) if "Relation Name" in scan and "Filter" in scan else ()
    return [child for child in children if child["Parent Relationship"] == "SubPlan"]


def _is_hashed(subplan: Node, scan: Node) -> bool:
    return bool(re.search(rf"hashed {re.escape(subplan['Subplan Name'])}\b", scan["Filter"]))
