"""How the planner charges a node of a verbose plan for its children."""

from __future__ import annotations

import re
from collections.abc import Iterable

from unseat.sql.indexes.scoring.estimates.loops import is_looped, repeats
from unseat.sql.target.plans import Node

#: The strategies of an aggregate that reads all its input first.
_BLOCKING = ("Plain", "Hashed", "Mixed")
#: A string is matched too, so that nothing inside it is.
_SUBPLAN = re.compile(r"'[^']*'|(hashed )?(SubPlan \w+)")


def cost_of_children(node: Node, children: Iterable[Node]) -> tuple[float, float]:
    """Before the node's first row, and after it."""
    first = rest = 0.0
    for child in children:
        startup = 0 if is_in_select_list(child, node) else child["Startup Cost"]
        total, at_first = child["Total Cost"], share_run_first(child, node)
        first += startup + at_first * (total - startup)
        rest += 0 if at_first else runs_of(child, node) * total - startup
    return first, rest


def share_run_first(child: Node, node: Node) -> float:
    """The share of the child's rows that it reads before the node's first."""
    if child["Parent Relationship"] == "InitPlan":
        inputs = (c for c in node["Plans"] if c is child or "Subplan Name" not in c)
        costs = (c["Total Cost" if c is child or _blocks(node) else "Startup Cost"] for c in inputs)
        # Only an EXISTS is charged less than in full: for its first row.
        return 1 / max(1, child["Plan Rows"]) if sum(costs) > node["Startup Cost"] + 1 else 1
    return _blocks(node) and not is_in_select_list(child, node)


def runs_of(child: Node, node: Node) -> float:
    if is_in_select_list(child, node):
        return float(node["Plan Rows"])
    return repeats(node, child) if is_looped(child, node) else 1


def is_in_select_list(child: Node, node: Node) -> bool:
    """As a subplan that is run for each row, and so not hashed."""
    return (False, child.get("Subplan Name")) in subplans_in(*node.get("Output", ()))


def subplans_in(*expressions: str) -> list[tuple[bool, str]]:
    """Whether each is hashed, and its name."""
    found = _SUBPLAN.findall(", ".join(expressions))
    return [(bool(hashed), name) for hashed, name in found if name]


def _blocks(node: Node) -> bool:
    return node["Node Type"] in ("Sort", "Hash") or node.get("Strategy") in _BLOCKING
