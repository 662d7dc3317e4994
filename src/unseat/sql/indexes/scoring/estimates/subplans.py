"""The cost of a subquery that is no join, as in `owner = $1 OR EXISTS (...)` or a select list.

The planner charges it for each row that is read, though it runs only for those that pass the
tests beside its OR, or once into a hash. Its total can be a hundred times too high, and shows no
gain from an index that serves the hash.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from pglast import ast, visitors
from pglast.stream import RawStream

from unseat.sql.indexes.scoring.estimates.children import (
    cost_of_children,
    is_in_select_list,
    runs_of,
    share_run_first,
    subplans_in,
)
from unseat.sql.indexes.scoring.estimates.subqueries import has_a_subplan_in_an_or
from unseat.sql.target.conditions import aliases, conjuncts
from unseat.sql.target.plans import Node, nodes
from unseat.sql.target.session import Rejected
from unseat.sql.workload.query import Query
from unseat.sql.workload.statements import qualified

_CONDITIONS = ("Index Cond", "Recheck Cond", "Filter")
#: About what a join or an aggregate is charged for a row.
_ROW_COST = 0.0125
_ROUNDING = 0.05
#: Over this default of `jit_optimize_above_cost`, a plan of so many nodes compiles for seconds.
_OPTIMIZED_ABOVE_COST = 500_000
_MANY_NODES = 20
_LEAST_COMPILE_MILLISECONDS = 500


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


class _Alone(NamedTuple):
    """A node without the subplans that it tests."""

    startup: float
    run: float
    rows: float


def has_subplans(plan: Node) -> bool:
    return any(node.get("Parent Relationship") == "SubPlan" for node in nodes(plan))


def is_miscosted(plan: Node) -> bool:
    """Of a verbose plan. A scan's hashed IN is rightly charged, before the first row."""
    known = _subplans(plan)
    return any(
        "Relation Name" not in scan or known[name]["Total Cost"] > scan["Startup Cost"]
        if is_hashed
        else has_a_subplan_in_an_or(scan["Filter"])
        for scan in nodes(plan)
        for name, is_hashed in _tested(scan, known).items()
    )


def is_slow_to_compile(plan: Node) -> bool:
    """The server goes by the planner's own figure, so lowering that is then a real gain."""
    return bool(plan["Total Cost"] > _OPTIMIZED_ABOVE_COST and len([*nodes(plan)]) >= _MANY_NODES)


def may_be_compiled(query: Query) -> bool:
    """Not if its recorded calls leave no time for that."""
    return query.milliseconds is None or query.milliseconds > _LEAST_COMPILE_MILLISECONDS


def correct_costs(plan: Node, explain: Callable[[str], Node]) -> None:
    """Change a verbose plan, so that its subqueries cost what they are likely to run."""
    _Correction(plan, explain).apply(plan)


class _Correction:
    def __init__(self, plan: Node, explain: Callable[[str], Node]) -> None:
        self._explain, self._subplans = explain, _subplans(plan)
        self._planned = {name: node["Total Cost"] for name, node in self._subplans.items()}

    def apply(self, node: Node) -> _Error:
        tested, alone = _tested(node, self._subplans), None
        with suppress(Rejected):  # a grant on a view is none on its tables
            alone = self._alone(node, tested) if tested else None
        error = self._from_below(node)
        if alone:
            self._add_own(error, node, tested, alone)
        total = node["Total Cost"] - error.startup - error.run
        node["Total Cost"] = max(0, total) + error.hashing
        startup = max(0, node["Startup Cost"] - error.startup) + error.hashing
        node["Startup Cost"] = min(startup, node["Total Cost"])
        return error

    def _from_below(self, node: Node) -> _Error:
        """A LIMIT pays for a share of its input's rows, and a sort for all before its first."""
        tested, error = _tested(node, self._subplans), _Error()
        children = [(c, share_run_first(c, node), runs_of(c, node)) for c in node.get("Plans", ())]
        first, rest = cost_of_children(node, node.get("Plans", ()))
        share = min(1, max(0, node["Total Cost"] - first) / rest) if rest > 0 else 1
        for child, at_first, count in children:
            below = self.apply(child)
            if child.get("Subplan Name") in tested:
                continue
            if is_in_select_list(child, node):  # it starts anew for each row
                below = replace(below, startup=0, run=below.startup + below.run)
            error.startup += below.startup + at_first * below.run
            if at_first:
                lazy = [(cost, at_first * rows) for cost, rows in below.lazy]
                error.missing += replace(below, lazy=lazy).hashing
            else:
                error.run += share * (count * below.run + (count - 1) * below.startup)
                error.missing += below.missing
                error.lazy += [(cost, share * count * rows) for cost, rows in below.lazy]
        return error

    def _alone(self, node: Node, tested: Mapping[str, bool]) -> _Alone:
        others = [c for c in node.get("Plans", ()) if c.get("Subplan Name") not in tested]
        first, rest = cost_of_children(node, others)
        if "Relation Name" not in node:
            inputs = (child for child in others if "Subplan Name" not in child)
            rows = node["Plan Rows"] + sum(child["Plan Rows"] for child in inputs)
            return _Alone(first, rest + _ROW_COST * rows, node["Plan Rows"])
        scan = self._explain(_without_subplans(node))
        _, listed = cost_of_children(node, (c for c in others if is_in_select_list(c, node)))
        return _Alone(first, listed + scan["Total Cost"], scan["Plan Rows"])

    def _add_own(
        self, error: _Error, node: Node, tested: Mapping[str, bool], alone: _Alone
    ) -> None:
        likely, for_hashes = alone.run, node["Startup Cost"] - alone.startup + _ROUNDING
        for name, is_hashed in tested.items():
            total, rows = self._subplans[name]["Total Cost"], alone.rows
            if not is_hashed:  # at most: a plan does not show whether it stops early
                likely += rows * total
                continue
            _, is_in_the_filter, after = node.get("Filter", "").rpartition(name)
            if is_in_the_filter and " OR " not in after:
                # The earlier arms spare it. The planner lets half of the other rows pass.
                rows = min(rows, max(1, rows - node["Plan Rows"]) * 2 ** len(tested))
            error.lazy.append((total, rows))
            if self._planned[name] <= for_hashes:
                for_hashes -= self._planned[name]
                error.startup += self._planned[name]
        error.run += max(0, node["Total Cost"] - node["Startup Cost"] - likely)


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


def _subplans(plan: Node) -> dict[str, Node]:
    """One that several partitions test is shown only under the first."""
    return {node["Subplan Name"]: node for node in nodes(plan) if "Subplan Name" in node}


def _tested(node: Node, known: Mapping[str, Node]) -> dict[str, bool]:
    """The subplans in a scan's filter and a select list's hashes, and whether each is hashed."""
    listed = subplans_in(*node.get("Output", ()))
    found = [subplan for subplan in listed if subplan[0]]
    own = {
        c["Subplan Name"] for c in node.get("Plans", ()) if c["Parent Relationship"] == "SubPlan"
    }
    if "Relation Name" in node:
        found += subplans_in(node.get("Filter", ""))
    elif "Join Filter" in node or own - {name for _, name in listed}:
        return {}  # a plan does not show how many rows are tested
    else:  # the nodes above it show the same list
        known = {name: known[name] for name in own}
    return {name: hashed for hashed, name in found if name in known}
