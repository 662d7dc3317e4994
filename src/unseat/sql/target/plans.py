"""Asking for a plan, and reading it."""

import functools
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from pglast import ast, enums
from pglast.stream import RawStream

from unseat.sql.target.session import Rejected, TargetSession
from unseat.sql.workload.statements import is_plain_select, parameter_count, parse_one, tokens

Node = dict[str, Any]

#: The children whose rows a node takes one by one, so that a LIMIT above it stops them too.
DRIVING = ("Outer", "Member", "Subquery")

#: Every row passes this test, also one that an outer join makes up. No index can answer it.
VISITS_THE_ROW = "ctid IS DISTINCT FROM '(0,0)'::tid"

_ONLY_VISITS = re.compile(rf"""\((?:(?:\w+|"(?:[^"]|"")+")\.)?{re.escape(VISITS_THE_ROW)}\)""")
_DEALLOCATE = "DEALLOCATE unseat_generic"


class Execution(NamedTuple):
    buffers: int
    milliseconds: float
    plan: Node
    #: The part of `milliseconds` that planning took.
    planning: float = 0


def explain(
    session: TargetSession, sql: str, *, verbose: bool = False, types: Sequence[str] = ()
) -> Node:
    """The plan of a SELECT, which is not run. With $1 parameters it is the generic plan."""
    # With its options in parentheses, EXPLAIN cannot take the text's first word for another.
    command = f"EXPLAIN (FORMAT JSON, VERBOSE {verbose})"
    count = len(types) or parameter_count(sql)
    sql = marked(sql)
    if not count:
        return _top(session.run(f"{command} {sql}"))
    # Prepared anew each time, since a hypothetical index does not invalidate a cached plan.
    declared = f"({', '.join(types)})" if types else ""
    session.run(f"PREPARE unseat_generic {declared} AS {sql}")
    session.cleanup.add(_DEALLOCATE)
    try:
        session.ask("SET LOCAL plan_cache_mode = force_generic_plan")
        execute = f"{command} EXECUTE unseat_generic({', '.join(['NULL'] * count)})"
        plan = _top(session.run(execute))
        if any(node.get("Subplans Removed") for node in nodes(plan)):
            # The NULLs pruned partitions from what is shown, though their cost is counted.
            session.ask("SET LOCAL enable_partition_pruning = off; DISCARD PLANS")
            plan = _top(session.run(execute)) | {"Total Cost": plan["Total Cost"]}
            session.ask("SET LOCAL enable_partition_pruning TO DEFAULT")
        return plan
    finally:
        if session.is_usable:
            session.ask(_DEALLOCATE)
            session.cleanup.remove(_DEALLOCATE)


def execute(session: TargetSession, sql: str) -> Execution:
    """Run a SELECT on the server, which keeps its rows to itself."""
    command = "EXPLAIN (ANALYZE, BUFFERS, TIMING OFF, FORMAT JSON)"
    [[[report]]] = session.run(f"{command} {marked(sql)}")
    plan = report["Plan"]
    kinds = ("Shared Hit", "Shared Read", "Temp Read", "Temp Written")
    buffers = sum(plan[f"{kind} Blocks"] for kind in kinds)
    planning = report["Planning Time"]
    return Execution(buffers, round(planning + report["Execution Time"], 3), plan, planning)


@contextmanager
def without_indexes(session: TargetSession) -> Iterator[None]:
    """For plans that show every condition and sort, which an index would hide by answering it."""
    setting = "SET LOCAL enable_indexscan TO {0}; SET LOCAL enable_bitmapscan TO {0}"
    session.ask(setting.format("off"))
    yield  # an error has rolled the settings back
    session.ask(setting.format("DEFAULT"))


@functools.lru_cache(maxsize=8192)
def marked(sql: str) -> str:
    """The SELECT with `OFFSET 0 + 0`, which changes its queryid and not its plan.

    Otherwise pg_stat_statements could count our EXPLAINs as calls of the user's statement, or
    show that statement under our text.
    """
    if "offset" not in sql.lower() and is_plain_select(sql):
        return _with_an_offset(sql)
    try:
        statement = parse_one(sql)
    except Rejected:
        return sql
    select = statement.query if isinstance(statement, ast.DeclareCursorStmt) else statement
    if not isinstance(select, ast.SelectStmt) or select.lockingClause:
        return sql
    if select.limitOffset is None:
        return _with_an_offset(sql)
    zero = parse_one("SELECT OFFSET 0 + 0").limitOffset
    plus = (ast.String("+"),)
    select.limitOffset = ast.A_Expr(enums.A_Expr_Kind.AEXPR_OP, plus, select.limitOffset, zero)
    return RawStream()(statement)


def _with_an_offset(sql: str) -> str:
    last = next(token for token in reversed(tokens(sql)) if token.name != "ASCII_59")
    return f"{sql[: last.end + 1]} OFFSET 0 + 0"


def nodes(plan: Node) -> Iterator[Node]:
    yield plan
    for child in plan.get("Plans", ()):
        yield from nodes(child)


def limits_in(plan: Node) -> list[Node]:
    return [node for node in nodes(plan) if node["Node Type"] == "Limit"]


def input_of(node: Node) -> Node:
    """The child whose rows it takes. Its subqueries are children too."""
    children: list[Node] = node["Plans"]
    return next(child for child in children if child["Parent Relationship"] == "Outer")


def index_names(plan: Node) -> set[str]:
    return {node["Index Name"] for node in nodes(plan) if "Index Name" in node}


def _top(rows: list[Any]) -> Node:
    plan: Node = rows[0][0][0]["Plan"]
    for node in nodes(plan):
        if _ONLY_VISITS.fullmatch(node.get("Filter", "")):
            del node["Filter"]  # or the scan would be taken for a search
    return plan


def cost_given_rows(plan: Node, returned: float | None) -> float:
    """A plan's cost, knowing how many rows a mean call has returned.

    The planner expects a LIMIT to end a search through a whole table early. A call that returned
    fewer rows read that table to its end.
    """
    cost: float = plan["Total Cost"]
    if returned is None or plan["Node Type"] != "Limit" or returned >= plan["Plan Rows"]:
        return cost
    first = whole = input_of(plan)
    while outer := [c for c in first.get("Plans", ()) if c["Parent Relationship"] in DRIVING]:
        first = outer[0]
    is_search = "Filter" in first or whole["Plan Rows"] < first["Plan Rows"]
    if is_search and "Index Cond" not in first:
        rest = min(first["Total Cost"], whole["Total Cost"] - cost)
        cost += (1 - returned / plan["Plan Rows"]) * rest
    return cost
