"""The cost of a subquery that is no join, as in `owner = $1 OR EXISTS (...)`.

The planner charges it for each row that is read, though it runs only for those that pass the
tests beside its OR, or once into a hash. Its total can be a hundred times too high, and shows no
gain from an index that serves the hash.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from pglast import ast, visitors
from pglast.stream import RawStream

from unseat.sql.indexes.scoring.estimates.loops import is_looped, repeats
from unseat.sql.indexes.scoring.estimates.subqueries import has_a_subplan_in_an_or
from unseat.sql.target.conditions import aliases, conjuncts
from unseat.sql.target.plans import Node, nodes
from unseat.sql.target.session import Rejected
from unseat.sql.workload.statements import qualified

_CONDITIONS = ("Index Cond", "Recheck Cond", "Filter")
#: The strategies of an aggregate that reads all its input first.
_BLOCKING = ("Plain", "Hashed", "Mixed")
#: A string is matched too, so that nothing inside it is.
_SUBPLAN = re.compile(r"'[^']*'|(hashed )?(SubPlan \w+)")


@dataclass
class _Error:
    #: What a node is overcharged before its first row, and after it.
    startup: float = 0
    run: float = 0
    #: The hashes that it is surely not charged for.
    missing: float = 0
    #: Those filled only once a row needs them: each one's cost, and how many rows would.
    lazy: list[tuple[float, float]] = field(default_factory=list)

    @property
    def hashing(self) -> float:
        return self.missing + sum(cost * min(1, rows) for cost, rows in self.lazy)


def is_miscosted(plan: Node) -> bool:
    """A hashed IN is rightly charged, before the first row."""
    known = _subplans(plan)
    return any(
        known[name]["Total Cost"] > scan["Startup Cost"]
        if is_hashed
        else has_a_subplan_in_an_or(scan["Filter"])
        for scan in nodes(plan)
        for name, is_hashed in _tested(scan, known).items()
    )


def correct_costs(plan: Node, explain: Callable[[str], Node]) -> None:
    """Change a verbose plan, so that its scans' subqueries cost what they are likely to run."""
    _Correction(plan, explain).apply(plan)


class _Correction:
    def __init__(self, plan: Node, explain: Callable[[str], Node]) -> None:
        self._explain, self._subplans = explain, _subplans(plan)
        self._planned = {name: node["Total Cost"] for name, node in self._subplans.items()}

    def apply(self, node: Node) -> _Error:
        error = self._from_below(node)
        if tested := _tested(node, self._subplans):
            self._add_own(error, node, tested)
        total = node["Total Cost"] - error.startup - error.run
        node["Total Cost"] = max(0, total) + error.hashing
        startup = max(0, node["Startup Cost"] - error.startup) + error.hashing
        node["Startup Cost"] = min(startup, node["Total Cost"])
        return error

    def _from_below(self, node: Node) -> _Error:
        """A LIMIT pays for a share of its input's rows, and a sort for all before its first."""
        children, tested = node.get("Plans", ()), _tested(node, self._subplans)
        first = [c["Total Cost" if _runs_first(c, node) else "Startup Cost"] for c in children]
        runs = [repeats(node, child) if is_looped(child, node) else 1 for child in children]
        rest = sum(n * c["Total Cost"] for n, c in zip(runs, children, strict=True)) - sum(first)
        share = min(1, max(0, node["Total Cost"] - sum(first)) / rest) if rest > 0 else 1
        error = _Error()
        for count, child in zip(runs, children, strict=True):
            runs_first, below = _runs_first(child, node), self.apply(child)
            if child.get("Subplan Name") in tested:
                continue
            error.startup += below.startup + runs_first * below.run
            if runs_first:
                error.missing += below.hashing
            else:
                error.run += share * (count * below.run + (count - 1) * below.startup)
                error.missing += below.missing
                error.lazy += [(cost, share * count * rows) for cost, rows in below.lazy]
        return error

    def _add_own(self, error: _Error, scan: Node, tested: Mapping[str, bool]) -> None:
        try:
            alone = self._explain(_without_subplans(scan))
        except Rejected:
            return  # a grant on a view is none on its tables
        likely = alone["Total Cost"] + scan["Plan Rows"] * sum(
            child["Total Cost"]  # in the select list
            for child in scan.get("Plans", ())
            if child["Parent Relationship"] == "SubPlan" and child["Subplan Name"] not in tested
        )
        for name, is_hashed in tested.items():
            total, rows = self._subplans[name]["Total Cost"], alone["Plan Rows"]
            if not is_hashed:  # at most: a plan does not show whether it stops early
                likely += rows * total
                continue
            if " OR " not in scan["Filter"].rpartition(name)[2]:
                # The earlier arms spare it. The planner lets half of the other rows pass.
                rows = min(rows, max(1, rows - scan["Plan Rows"]) * 2 ** len(tested))
            error.lazy.append((total, rows))
            if self._planned[name] <= scan["Startup Cost"] - error.startup:
                error.startup += self._planned[name]
        error.run += max(0, scan["Total Cost"] - scan["Startup Cost"] - likely)


class _OuterValues(visitors.Visitor):
    """Puts a `$n` for each value that a scan is given, by a loop or by another subquery."""

    def __init__(self, alias: str) -> None:
        self._alias, self._count = alias, 0

    def visit_ColumnRef(self, ancestors: Any, node: ast.ColumnRef) -> ast.ParamRef | None:
        return None if aliases(node) == {self._alias} else self.visit_ParamRef(ancestors, node)

    def visit_ParamRef(self, ancestors: Any, node: ast.Node) -> ast.ParamRef:
        self._count += 1
        return ast.ParamRef(self._count)


def _without_subplans(scan: Node) -> str:
    """A scan as a query of its own."""
    alias, table = scan["Alias"], qualified(scan["Schema"], scan["Relation Name"])
    terms = (term for name in _CONDITIONS if name in scan for term in conjuncts(scan[name]))
    outer_values = _OuterValues(alias)
    tests = [f"({RawStream()(outer_values(term))})" for term in terms if alias in aliases(term)]
    return f"SELECT * FROM ONLY {table} AS {qualified(alias)} WHERE {' AND '.join(tests) or 'true'}"


def _runs_first(child: Node, node: Node) -> bool:
    is_initial = child["Parent Relationship"] == "InitPlan"
    return is_initial or node["Node Type"] in ("Sort", "Hash") or node.get("Strategy") in _BLOCKING


def _subplans(plan: Node) -> dict[str, Node]:
    """One that several partitions test is shown only under the first."""
    return {node["Subplan Name"]: node for node in nodes(plan) if "Subplan Name" in node}


def _tested(scan: Node, known: Mapping[str, Node]) -> dict[str, bool]:
    """The subplans in a scan's filter, and whether each is hashed."""
    found = _SUBPLAN.findall(scan.get("Filter", "")) if "Relation Name" in scan else ()
    return {name: bool(hashed) for hashed, name in found if name in known}
