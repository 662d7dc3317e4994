"""The one plan that the server may keep for all calls of a statement that a driver prepares.

An index can make that plan look cheap for an average value, and so slow the calls for a common one.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from unseat.sql.target.catalog import TableCatalog
from unseat.sql.target.plans import Node, explain, marked, nodes
from unseat.sql.target.session import Rejected, TargetSession
from unseat.sql.workload.plannable import plannable
from unseat.sql.workload.query import Query
from unseat.sql.workload.shapes import bind
from unseat.sql.workload.values import values_for
from unseat.sql.workload.values.parameter_types import parameter_types

#: What the server charges for planning anew, for each table and once more, in plancache.c.
_PLANNING_COST = 2.5


class PreparedCall(NamedTuple):
    select: str
    arguments: tuple[str, ...]

    @contextmanager
    def generic(self, session: TargetSession) -> Iterator[str]:
        """A statement that runs it by its generic plan."""
        with (
            session.prepared("unseat_call", marked(self.select)),
            session.settings(plan_cache_mode="force_generic_plan"),
        ):
            yield f"EXECUTE unseat_call({', '.join(self.arguments)})"


def prepared_calls(
    session: TargetSession, catalog: TableCatalog, query: Query, selects: Sequence[str]
) -> dict[str, PreparedCall]:
    """Each of a query's `selects` as its driver sends it, or none. It may roll the session back."""
    if not query.prepared:
        return {}
    tables = catalog.with_ctid(plannable(query.sql).visited)
    places = {number: f"${at}" for at, number in enumerate(query.prepared, 1)}
    calls: dict[str, PreparedCall] = {}
    with suppress(Rejected):
        for values in values_for(session, query, len(query.samples)):
            select = plannable(bind(query.sql, values), tables).sql
            unbound = [places.get(number, value) for number, value in enumerate(values, 1)]
            body = plannable(bind(query.sql, unbound), tables)
            if select in selects and select not in calls and body.numbers:
                typed = [f"${n}::{t}" for n, t in enumerate(parameter_types(session, body.sql), 1)]
                arguments = tuple(values[query.prepared[n - 1] - 1] for n in body.numbers)
                call = PreparedCall(bind(body.sql, typed), arguments)
                _generic_plan(session, call)  # the inferred types may not take its values
                calls[select] = call
    return calls if calls.keys() == {*selects} else {}


def kept_plans(
    session: TargetSession,
    calls: Mapping[str, PreparedCall],
    custom: Sequence[tuple[str, float, Node]],
) -> dict[str, Node]:
    """The generic plan for each call, if it looks cheaper than the mean of their `custom` plans."""
    mean = sum(
        weight * (plan["Total Cost"] + _PLANNING_COST * (1 + _tables_in(plan)))
        for select, weight, plan in custom
        if select in calls
    )
    by_text = {call.select: call for call in calls.values()}
    plans = {text: _generic_plan(session, call) for text, call in by_text.items()}
    if any(plan["Total Cost"] >= mean for plan in plans.values()):
        return {}
    return {select: plans[call.select] for select, call in calls.items()}


def _generic_plan(session: TargetSession, call: PreparedCall) -> Node:
    with call.generic(session) as statement:
        return explain(session, statement)


def _tables_in(plan: Node) -> int:
    return sum("Relation Name" in node for node in nodes(plan))
