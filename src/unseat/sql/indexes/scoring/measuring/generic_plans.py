"""The one plan that the server may keep for all calls of a statement that a driver prepares.

An index can make that plan look cheap for an average value, and so slow the calls for a common one.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from pglast.stream import RawStream

from unseat.sql.target.catalog import TableCatalog
from unseat.sql.target.plans import Node, explain, marked, nodes
from unseat.sql.target.session import Rejected, TargetSession
from unseat.sql.workload.plannable import plannable
from unseat.sql.workload.query import Query, Values
from unseat.sql.workload.shapes import bind
from unseat.sql.workload.statements import parse_one
from unseat.sql.workload.values import values_for
from unseat.sql.workload.values.parameter_types import parameter_types

#: What the server charges for planning anew, for each table and once more, in plancache.c.
_PLANNING_COST = 2.5


class PreparedCall(NamedTuple):
    select: str
    types: Sequence[str]
    arguments: Sequence[str]
    #: Whether `plan_cache_mode` leaves the server no choice.
    is_forced: bool

    @contextmanager
    def generic(self, session: TargetSession) -> Iterator[str]:
        """A statement that runs it by its generic plan."""
        with (
            session.prepared("unseat_call", marked(self.select), self.types),
            session.settings(plan_cache_mode="force_generic_plan"),
        ):
            yield f"EXECUTE unseat_call({', '.join(self.arguments)})"

    def generic_plan(self, session: TargetSession) -> Node:
        with self.generic(session) as statement:
            return explain(session, statement)


class PlannedCall(NamedTuple):
    select: str
    weight: float
    #: Of the plan for its own values.
    cost: float
    plan: Node
    #: If `plan` is the generic one.
    prepared: PreparedCall | None = None


def prepared_calls(
    session: TargetSession,
    catalog: TableCatalog,
    query: Query,
    selects: Sequence[str],
    cache_mode: str,
) -> dict[str, PreparedCall]:
    """A query's `selects` as its driver sends them. It may roll the session back."""
    if not query.prepared or cache_mode == "force_custom_plan":
        return {}
    tables = catalog.with_ctid(plannable(query.sql).visited)
    calls: dict[str, PreparedCall] = {}
    for values in values_for(session, query, len(query.samples)):
        with suppress(Rejected):
            select = plannable(bind(query.sql, values), tables).sql
            if select in selects and select not in calls:
                sent, bound = _as_sent(query, values)
                if (body := plannable(sent, tables)).numbers:
                    arguments = [bound[number - 1] for number in body.numbers]
                    types = parameter_types(session, body.sql)
                    call = PreparedCall(body.sql, types, arguments, cache_mode != "auto")
                    call.generic_plan(session)  # the inferred types may not take its values
                    calls[select] = call
    return calls


def plan_calls(
    session: TargetSession,
    selects: Sequence[tuple[str, float]],
    prepared: Mapping[str, PreparedCall],
) -> list[PlannedCall]:
    """Each with its own plan, unless the generic one looks cheaper than the mean of those."""
    calls, by_text = {}, defaultdict(list)
    for select, weight in selects:
        plan = explain(session, select)
        calls[select] = PlannedCall(select, weight, plan["Total Cost"], plan)
        if select in prepared:
            by_text[prepared[select].select].append(calls[select])
    for alike in by_text.values():
        first = prepared[alike[0].select]
        plan = first.generic_plan(session)
        excess = sum(c.weight * (plan["Total Cost"] - _with_planning(c.plan)) for c in alike)
        if first.is_forced or excess < 0:
            calls |= {c.select: c._replace(plan=plan, prepared=prepared[c.select]) for c in alike}
    return [calls[select]._replace(weight=weight) for select, weight in selects]


def _as_sent(query: Query, values: Values) -> tuple[str, list[str]]:
    """One call's text, and the values of its parameters. Each member of a list is one."""
    spelled, bound = list(values), list[str]()
    for number in query.prepared:
        members = [
            RawStream()(one.val) for one in parse_one(f"SELECT {values[number - 1]}").targetList
        ]
        spelled[number - 1] = ", ".join(f"${n}" for n, _ in enumerate(members, len(bound) + 1))
        bound += members
    return bind(query.sql, spelled), bound


def _with_planning(plan: Node) -> float:
    tables = sum("Relation Name" in node for node in nodes(plan))
    return float(plan["Total Cost"] + _PLANNING_COST * (tables + 1))
