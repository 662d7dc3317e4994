"""Query costs under index sets, each cached by the indexes that can affect it."""

from __future__ import annotations

import functools
import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from contextlib import ExitStack, contextmanager
from itertools import chain
from typing import Any, NamedTuple

from unseat.core.encoding import key_of
from unseat.core.runtime import Memo
from unseat.sql.indexes.scoring.baseline import Baseline, Outcome, describe, full_scans
from unseat.sql.indexes.scoring.builders import Builder, Built, Hypothetical, Parts
from unseat.sql.indexes.scoring.estimates.blind_spots import (
    SURELY_PARALLEL,
    hypothetical_parts,
    scanned_in_parallel,
    with_expression_indexes,
)
from unseat.sql.indexes.scoring.estimates.early_stops import doubt_about
from unseat.sql.indexes.scoring.estimates.loops import looped_buffers
from unseat.sql.indexes.scoring.estimates.subplans import correct_costs, may_be_compiled
from unseat.sql.indexes.scoring.facts import IndexFacts, gather_facts
from unseat.sql.problems import TTL_SECONDS, TargetProblem, WorkloadProblem
from unseat.sql.target.catalog import TableCatalog
from unseat.sql.target.fingerprint import Fingerprint, has_moved
from unseat.sql.target.plans import Node, cost_given_rows, explain, index_names
from unseat.sql.target.session import Rejected, TargetSession, transaction
from unseat.sql.workload.query import Query

#: Of the index scorers, and of the costs that they memoize.
VERSION = "17"
_SETS_OF_VALUES = 6
_CHECK_LASTS_SECONDS = 1.0

_unmoved_at: dict[str, float] = {}


class Request(NamedTuple):
    sql: str
    indexes: tuple[str, ...]


def memo_for(target: str, pinned: Fingerprint, *more: Any) -> Memo:
    return Memo("postgres", VERSION, target, pinned, *more, ttl=TTL_SECONDS)


class Planner:
    """One batch's work. It connects only on a cache miss, and caches only after a drift check."""

    def __init__(self, problem: TargetProblem, pinned: Fingerprint, builds: bool) -> None:
        self.explains = 0
        self.baselines: dict[str, Baseline] = {}
        self.facts: dict[str, IndexFacts] = {}
        self._problem, self._pinned, self._builds = problem, pinned, builds
        workload = problem.workload if isinstance(problem, WorkloadProblem) else []
        self._queries = {query.sql: query for query in workload}
        self._memo = memo_for(problem.target, pinned, builds)
        self._pin_key = key_of(problem.target, pinned)
        self._fresh: dict[str, Any] = {}
        self._open = ExitStack()
        self._has_moved = self._is_checked = False

    @classmethod
    @contextmanager
    def open(cls, problem: TargetProblem, pinned: Fingerprint, builds: bool) -> Iterator[Planner]:
        planner = cls(problem, pinned, builds)
        with planner._open:
            try:
                yield planner
            except Rejected:
                planner._check()  # a column may have been dropped, which is drift
                raise
            if planner._fresh:
                planner._check()
        planner._memo.put(planner._fresh)

    def learn(self, queries: Iterable[str], definitions: Iterable[str]) -> None:
        """Fill in `baselines` and `facts`."""
        wanted = (self._queries.get(sql) or Query("", sql) for sql in queries)
        keyed = {key_of(q.sql, q.samples, q.rows, may_be_compiled(q)): q for q in wanted}
        found = self._cached("baseline", keyed, functools.partial(self._describe, keyed))
        self.baselines |= {keyed[key].sql: baseline for key, baseline in found.items()}
        facts = self._cached("facts", definitions, self._gather_facts)
        self.facts |= {name: IndexFacts(**entry) for name, entry in facts.items()}

    def request(self, sql: str, definitions: Iterable[str]) -> Request:
        """A query with just those of the indexes that can change its plan."""
        tables = self.baselines[sql]["tables"]
        relevant = (
            name
            for name in definitions
            # The planner also looks into real indexes, so any on a query's table may count.
            if self.facts[name].can_affect(tables, whatever_its_columns=self._builds)
        )
        return Request(sql, tuple(sorted(relevant)))

    def plan(self, requests: Iterable[Request]) -> dict[Request, Outcome]:
        distinct = set(requests)
        keyed = {
            key_of(self._selects(r.sql), baseline["rows"], baseline["is_miscosted"], r.indexes): r
            for r in distinct
            for baseline in [self.baselines[r.sql]]
            if r.indexes
        }
        found = self._cached("cost", keyed, functools.partial(self._plan_with_indexes, keyed))
        outcomes = {keyed[key]: Outcome(*entry) for key, entry in found.items()}
        for request in distinct - outcomes.keys():
            baseline = self.baselines[request.sql]
            outcomes[request] = Outcome(baseline["cost"], [], baseline["full_scans"])
        return outcomes

    def _cached(
        self, kind: str, keys: Iterable[str], compute: Callable[[list[str]], dict[str, Any]]
    ) -> dict[str, Any]:
        stored = {f"{kind} {key}": key for key in keys}
        found = {stored[key]: value for key, value in self._memo.get(stored).items()}
        if missing := [key for key in stored.values() if key not in found]:
            computed = compute(missing)
            self._fresh |= {f"{kind} {key}": value for key, value in computed.items()}
            found |= computed
        return found

    def _describe(self, keyed: dict[str, Query], keys: list[str]) -> dict[str, Baseline]:
        self._builder.install({})
        baselines = {}
        for key in keys:
            baselines[key] = describe(self._session, self._catalog, keyed[key], _SETS_OF_VALUES)
            self.explains += baselines[key].pop("explains", 1)
            self._is_checked = False
        return baselines

    def _gather_facts(self, definitions: list[str]) -> dict[str, Any]:
        self._builder.install({})
        facts = gather_facts(definitions, self._session, self._catalog, self._builder)
        return {name: vars(entry) for name, entry in facts.items()}

    def _plan_with_indexes(self, keyed: dict[str, Request], keys: list[str]) -> dict[str, Any]:
        ordered = sorted(keys, key=lambda key: keyed[key].indexes)
        outcomes = {key: self._outcome(*keyed[key]) for key in ordered}
        self._check()
        if self._has_moved:
            return self._as_when_pinned(keyed, outcomes)
        return outcomes

    def _parts(self, index: str, sql: str) -> list[str]:
        facts, baseline = self.facts[index], self.baselines[sql]
        if self._builds:
            return facts.parts
        is_first = facts.table not in baseline["later_tables"]
        return hypothetical_parts(facts, baseline["tables"][facts.table], is_first)

    def _outcome(self, sql: str, indexes: Sequence[str]) -> Outcome:
        hidden = [name for name in indexes if self.facts[name].has_expression and not self._builds]
        owners = self._builder.install({name: self._parts(name, sql) for name in indexes})
        new = {name: self.facts[definition] for name, definition in owners.items()}
        selects = self._selects(sql)
        small = {name for name, index in owners.items() if self.facts[index].size < SURELY_PARALLEL}
        baseline = self.baselines[sql]
        verbose = bool(hidden) or baseline["is_miscosted"]
        likely = [self._likely_plans(select, verbose, small) for select, _ in selects]
        for plan in chain.from_iterable(likely) if baseline["is_miscosted"] else ():
            correct_costs(plan, self._explain)
        total, doubt, short, looped = 0.0, 0.0, 0.0, -baseline["looped_buffers"]
        used: set[str] = set()
        for plans, (_, weight), sure in zip(likely, selects, baseline["sure_shares"], strict=True):
            doubt += weight * max(doubt_about(plan, new, sure) for plan in plans)
            looped += weight * max(looped_buffers(p, baseline["partition_keys"]) for p in plans)
            seen = {owners[name] for plan in plans for name in index_names(plan) if name in owners}
            plan = plans[-1]
            cost = cost_given_rows(plan, baseline["rows"])
            short += weight * (cost - plan["Total Cost"])
            plan["Total Cost"] = cost
            if unused := {p: n for n in hidden if n not in seen for p in self.facts[n].parts}:
                cost, more, replaced = with_expression_indexes(
                    plan, unused, self._plan_with, owners.keys()
                )
                seen |= more
                for scan in replaced:
                    scan["Node Type"] = "Index Scan"
            total += weight * cost
            used |= seen
        scans = full_scans([plans[-1] for plans in likely])
        charges = (round(charge, 2) for charge in (doubt, looped, short))
        return Outcome(round(total, 2), sorted(used), scans, *charges)

    def _likely_plans(self, select: str, verbose: bool, small: Set[str]) -> list[Node]:
        """Its plan, and another if that needs a parallel scan which a real index may not get."""
        plan = self._explain(select, verbose)
        if self._builds or small.isdisjoint(scanned_in_parallel(plan)):
            return [plan]
        with self._session.settings(min_parallel_index_scan_size=SURELY_PARALLEL // 8192):
            return [plan, self._explain(select, verbose)]

    def _plan_with(self, sql: str, parts: Parts) -> tuple[float, set[str]]:
        owners = self._builder.install(parts)
        plan = self._explain(sql)
        return plan["Total Cost"], {owners[name] for name in index_names(plan) if name in owners}

    def _selects(self, sql: str) -> list[tuple[str, float]]:
        return [*self.baselines[sql]["selects"], *self.baselines[sql]["triggers"]]

    def _as_when_pinned(
        self, keyed: dict[str, Request], outcomes: dict[str, Outcome]
    ) -> dict[str, Outcome]:
        """Scale each cost by what the drift did to its query, so that drift alone wins nothing."""
        helped = {keyed[key].sql for key, outcome in outcomes.items() if outcome.used}
        now = {sql: self._outcome(sql, ()).cost for sql in helped}
        scaled = {}
        for key, outcome in outcomes.items():
            sql = keyed[key].sql
            share = outcome.cost / now[sql] if outcome.used and now[sql] else 1
            scaled[key] = outcome._replace(cost=round(share * self.baselines[sql]["cost"], 2))
        return scaled

    def _explain(self, sql: str, verbose: bool = False) -> Node:
        self.explains += 1
        self._is_checked = False
        return explain(self._session, sql, verbose=verbose)

    def _check(self) -> None:
        if not self._is_checked:
            self._builder.install({})
            self._has_moved |= has_moved(self._session, self._pinned)
            self._is_checked = True
            _unmoved_at.clear()
            if not self._has_moved:
                _unmoved_at[self._pin_key] = time.monotonic()

    @functools.cached_property
    def _session(self) -> TargetSession:
        target, timeout = self._problem.target, self._problem.statement_timeout
        opening = transaction(target, timeout, writable=self._builds, only_plans=True)
        session = self._open.enter_context(opening)
        # The check that ended the last batch also opens one that follows at once.
        if time.monotonic() - _unmoved_at.get(self._pin_key, -math.inf) > _CHECK_LASTS_SECONDS:
            self._has_moved = has_moved(session, self._pinned)
        return session

    @functools.cached_property
    def _builder(self) -> Builder:
        return Built(self._session) if self._builds else Hypothetical(self._session)

    @functools.cached_property
    def _catalog(self) -> TableCatalog:
        return TableCatalog(self._session)
