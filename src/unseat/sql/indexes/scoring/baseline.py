"""A query on the database as it stands: what it runs, what that costs, and what it could use."""

from __future__ import annotations

import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple, TypedDict

from unseat.sql.indexes.scoring.constants import constants_of
from unseat.sql.indexes.scoring.estimates.first_tables import later_tables
from unseat.sql.indexes.scoring.estimates.loops import looped_buffers
from unseat.sql.indexes.scoring.estimates.subplans import (
    correct_costs,
    has_subplans,
    is_miscosted,
    is_slow_to_compile,
    may_be_compiled,
)
from unseat.sql.indexes.scoring.estimates.subqueries import sure_shares
from unseat.sql.indexes.scoring.patterns import usage_of
from unseat.sql.indexes.scoring.strata import representatives
from unseat.sql.indexes.scoring.usage import Scan, scans_in
from unseat.sql.indexes.scoring.writes import row_writes, trigger_reads
from unseat.sql.indexes.search.candidates import Usage
from unseat.sql.indexes.search.write_costs import RowWrite
from unseat.sql.target.catalog import TableCatalog
from unseat.sql.target.plans import (
    Node,
    cost_given_rows,
    explain,
    index_names,
    nodes,
    without_indexes,
)
from unseat.sql.target.session import Rejected, TargetSession
from unseat.sql.workload.plannable import plannable
from unseat.sql.workload.query import Query, Values
from unseat.sql.workload.shapes import bind
from unseat.sql.workload.values import values_for

#: A plan that finds one row by its key costs less than this, and a few calls stand for all.
_LOOK_UP_COST = 10
_FOR_A_LOOK_UP = 3
#: Sets of values to choose from where there are no samples. A few would miss the largest customer.
_MADE_UP = 24


class Baseline(TypedDict, total=False):
    """`skipped`, or else all the rest."""

    skipped: str
    #: Its reads with each set of values, and those of its foreign keys' triggers. Each is a
    #: SELECT or its cursor, with how often a mean call runs it.
    selects: list[tuple[str, float]]
    triggers: list[tuple[str, float]]
    #: Only where it is measured: the reads from which `selects` were chosen, and each as a
    #: PreparedCall if a driver prepares it.
    sampled: list[tuple[str, float]]
    prepared: dict[str, Any]
    cost: float
    #: The part of it that is for reading tables, each once.
    scans_cost: float
    #: Whether it reads only system catalogs, as a driver or a monitor does.
    is_about_catalogs: bool
    #: For each of `selects`, then of `triggers`.
    sure_shares: list[dict[str, float]]
    #: Whether the cost of a subquery in its plans is corrected.
    is_miscosted: bool
    partition_keys: list[str]
    looped_buffers: float
    #: What a mean call returned, if the server recorded it.
    rows: float | None
    #: Whether its values are made up.
    is_guessed: bool
    full_scans: list[str]
    #: Those of `tables` that it scans whole, or a partition of which, for some columns only.
    scanned_whole: list[str]
    #: The existing indexes that its plans use.
    uses: list[str]
    tables: dict[str, Usage]
    #: Those on which hypopg mishandles a partial or an expression index.
    later_tables: list[str]
    writes: list[RowWrite]
    #: For each table that it reads or writes, how many partitions a mean call opens, or 1.
    opens: dict[str, float]
    explains: int


class Outcome(NamedTuple):
    """A query under a set of indexes."""

    cost: float
    used: list[str]
    #: The table, for each scan of a whole one.
    full_scans: list[str]
    #: What the search adds to an estimate that is often far too low.
    doubt: float = 0
    #: How many more buffers its nested loops are estimated to read than without the indexes.
    more_in_loops: float = 0
    #: The part of `cost` that is for calls which seem to have fallen short of their LIMIT.
    fallen_short: float = 0


def describe(session: TargetSession, catalog: TableCatalog, query: Query, count: int) -> Baseline:
    """With up to `count` sets of values. It may roll the session back."""
    try:
        values = values_for(session, query, count)
        tables = catalog.with_ctid(plannable(query.sql).visited)
        calls, plans = _plannable_calls(session, tables, query, values)
        if (available := len(query.samples) or _MADE_UP * bool(values[0])) > count:
            if all(plan["Total Cost"] < _LOOK_UP_COST for plan in plans.values()):
                count = _FOR_A_LOOK_UP
            else:
                values = values_for(session, query, available)
                calls, plans = _plannable_calls(session, tables, query, values)
        explains = len(plans)
        selects = representatives(_shares(calls, tables), plans, count)
        plans = {sql: plans[sql] for sql, _ in selects}
        writes = row_writes(session, catalog, query, calls)
        triggers: dict[str, float] = defaultdict(float)
        for write in writes:
            for sql, weight in trigger_reads(session, catalog, write):
                triggers[sql] += weight
        plans |= {sql: explain(session, sql) for sql in triggers}
        shares = {sql: sure_shares(session, sql, plan) for sql, plan in plans.items()}
        is_compiled = may_be_compiled(query) and any(map(is_slow_to_compile, plans.values()))
        if needs_correcting := not is_compiled and any(map(has_subplans, plans.values())):
            verbose = {sql: explain(session, sql, verbose=True) for sql in plans}
            explains += len(plans)
            needs_correcting = any(map(is_miscosted, verbose.values()))
        if needs_correcting:
            plans = verbose
            for plan in plans.values():
                correct_costs(plan, partial(explain, session))
        with without_indexes(session):
            bare = {sql: explain(session, sql, verbose=True) for sql in plans}
    except Rejected as error:
        return Baseline(skipped=str(error))
    by_table: dict[str, list[list[Scan]]] = defaultdict(list)
    expressions = {}
    for sql, plan in bare.items():
        scans = scans_in(plan, catalog)
        expressions[sql] = {expression for scan in scans for expression in scan.expressions}
        for root in dict.fromkeys(scan.table.root for scan in scans):
            by_table[root].append([scan for scan in scans if scan.table.root == root])
    constants = constants_of(query, values, {sql: expressions[sql] for sql, _ in selects})
    reads = [*selects, *triggers.items()]
    scanned = [table for plan in bare.values() for table in catalog.scanned(nodes(plan)).values()]
    whole = full_scans(list(plans.values()))
    every_scan = [scan for by_plan in by_table.values() for scans in by_plan for scan in scans]
    keys = sorted({key for scan in every_scan for key in scan.table.partition_keys})
    for_some_columns = (scan.table for scan in every_scan if not scan.returns_all)
    return Baseline(
        selects=selects,
        triggers=list(triggers.items()),
        cost=round(sum(w * cost_given_rows(plans[sql], query.rows) for sql, w in reads), 2),
        scans_cost=round(sum(weight * _scans_cost(plans[sql]) for sql, weight in reads), 2),
        is_about_catalogs=bool(scanned) and not writes and all(t.is_catalog for t in scanned),
        sure_shares=[shares[sql] for sql, _ in reads],
        is_miscosted=needs_correcting,
        partition_keys=keys,
        looped_buffers=round(sum(w * looped_buffers(plans[sql], keys) for sql, w in reads), 2),
        rows=query.rows,
        is_guessed=bool(values[0]) and not query.samples,
        full_scans=whole,
        scanned_whole=sorted({table.root for table in for_some_columns if table.name in whole}),
        uses=sorted({name for plan in plans.values() for name in index_names(plan)}),
        tables={
            root: usage_of(catalog.find(root) or by_plan[0][0].table, by_plan, constants, catalog)
            for root, by_plan in by_table.items()
        },
        later_tables=sorted({t for sql in bare for t in later_tables(sql, bare[sql], catalog)}),
        writes=writes,
        opens={write["table"]: 1.0 for write in writes}
        | {root: _partitions_scanned(by_plan) for root, by_plan in by_table.items()},
        explains=explains + len(triggers) + sum(map(bool, shares.values())) + len(bare),
    )


def sampled_selects(
    session: TargetSession, catalog: TableCatalog, query: Query
) -> list[tuple[str, float]]:
    """A described query's read with every set of values. It may roll the session back."""
    tables = catalog.with_ctid(plannable(query.sql).visited)
    values = values_for(session, query, len(query.samples) or _MADE_UP)
    return list(_shares(_plannable_calls(session, tables, query, values)[0], tables).items())


def full_scans(plans: Sequence[Node]) -> list[str]:
    scans = (node for plan in plans for node in nodes(plan) if node["Node Type"] == "Seq Scan")
    return sorted(scan["Relation Name"] for scan in scans)


def _shares(calls: Sequence[str], tables: frozenset[str]) -> dict[str, float]:
    counted = Counter(plannable(call, tables).as_planned for call in calls)
    return {select: count / len(calls) for select, count in counted.items()}


def _partitions_scanned(by_plan: Sequence[Sequence[Scan]]) -> float:
    return statistics.fmean(len({scan.table.oid for scan in scans}) for scans in by_plan)


def _scans_cost(plan: Node) -> float:
    scans = (node["Total Cost"] for node in nodes(plan) if "Relation Name" in node)
    return float(min(plan["Total Cost"], sum(scans)))


def _plannable_calls(
    session: TargetSession, tables: frozenset[str], query: Query, values: Sequence[Values]
) -> tuple[list[str], dict[str, Node]]:
    """The query with each set of values that the server accepts, and each SELECT's plan."""
    calls, plans = [], {}
    refusal = None
    for one in values:
        try:
            select = plannable(sql := bind(query.sql, one), tables).as_planned
            if select not in plans:
                plans[select] = explain(session, select)
            calls.append(sql)
        except Rejected as error:
            refusal = error
    if refusal and not calls:
        raise Rejected(f"{refusal}{' (give its real values with --samples)' * bool(values[0])}")
    return calls, plans
