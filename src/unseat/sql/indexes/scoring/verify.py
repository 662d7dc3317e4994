"""The scorer that builds indexes for real, runs the workload, and rolls it all back."""

from __future__ import annotations

import math
from collections.abc import Mapping
from itertools import islice
from typing import Any

from unseat.core.decorator import scorer
from unseat.core.score import Score
from unseat.sql.indexes.definitions import index_set
from unseat.sql.indexes.scoring.baseline import Baseline, describe
from unseat.sql.indexes.scoring.facts import IndexFacts, look_up
from unseat.sql.indexes.scoring.measuring.built import InUse, OnClone
from unseat.sql.indexes.scoring.measuring.replay import Replay
from unseat.sql.indexes.scoring.measuring.trial_writes import WriteRefused, try_write
from unseat.sql.indexes.search.choice import Search
from unseat.sql.indexes.search.exploration import explore, still_costly, worth_trying_alone
from unseat.sql.indexes.search.query_costs import QueryCosts
from unseat.sql.indexes.search.selection import IndexSet
from unseat.sql.indexes.search.write_costs import ENTRY_BUFFERS
from unseat.sql.problems import VerifyProblem, target_of
from unseat.sql.target.catalog import TableCatalog
from unseat.sql.target.session import Rejected, TargetSession, transaction

_UNITS = ("cost", "buffers", "milliseconds", "work", "wal_records")
_SETS_OF_VALUES = 16
_MOST_RESERVES = 40


def check_writable(problem: VerifyProblem) -> None:
    """Stop with a plain message, before the round, where nothing can be built."""
    problem = VerifyProblem.of(problem)
    with transaction(problem.target, problem.statement_timeout, writable=True):
        return


@scorer(
    name="postgres-verify",
    version="2",
    pack=VerifyProblem.packer(),
    fingerprint=check_writable,
    target=target_of,
)
def verify(candidate: Any, problem: VerifyProblem) -> Score:
    """The negated planner cost with real indexes. Its metrics hold sizes, buffers and times.

    With `{"indexes": [...], "choose": true}` it is that of the subset that measures best. The
    choice is made here because the indexes last only as long as this transaction. `"reserves"`
    has more indexes by query, which are built only for the queries that remain costly.
    """
    problem = VerifyProblem.of(problem)
    chooses = isinstance(candidate, dict) and candidate.get("choose")
    try:
        with transaction(problem.target, problem.statement_timeout) as session:
            catalog = TableCatalog(session)
            facts = look_up(index_set(candidate), catalog)
            reserves = {
                query: look_up([index_set(index)[0] for index in indexes], catalog)
                for query, indexes in (candidate.get("reserves", {}) if chooses else {}).items()
            }
            baselines = {
                q.name: describe(session, catalog, q, _SETS_OF_VALUES) for q in problem.workload
            }
        if all("skipped" in baseline for baseline in baselines.values()):
            raise Rejected(next(f"{name}: {b['skipped']}" for name, b in baselines.items()))
        for baseline in baselines.values():
            if "skipped" in baseline:  # it counts as no work, and is listed
                baseline.update({"tables": {}, "writes": []})
            for write in baseline["writes"]:
                write["hot_share"] = problem.hot_shares.get(write["table"], write["hot_share"])
        with transaction(problem.target, problem.statement_timeout, writable=True) as session:
            trial = _Verification(session, problem, baselines, facts)
            if trial.obstacles and not chooses:
                raise Rejected(": ".join(next(iter(trial.obstacles.items()))))
            metrics = trial.choose(reserves) if chooses else trial.report(frozenset(facts))
    except (Rejected, WriteRefused) as error:
        return Score(-math.inf, False, reason=": ".join(error.args))
    return Score(-metrics["after"]["cost"], metrics=metrics)


class _Verification:
    def __init__(
        self,
        session: TargetSession,
        problem: VerifyProblem,
        baselines: Mapping[str, Baseline],
        facts: Mapping[str, IndexFacts],
    ) -> None:
        self._session, self._problem = session, problem
        self._built = (OnClone if problem.run_writes else InUse)(session)
        self._built.add(facts)
        self._baselines, self._facts = baselines, self._built.facts
        self._replay = Replay(session, self._built, baselines, problem.statement_timeout)

    @property
    def obstacles(self) -> dict[str, str]:
        return {name: facts.obstacle for name, facts in self._facts.items() if facts.obstacle}

    def choose(self, reserves: Mapping[str, Mapping[str, IndexFacts]]) -> dict[str, Any]:
        costs, chosen = self._search()
        wanted = (pair for q in still_costly(costs, chosen) for pair in reserves.get(q, {}).items())
        if more := dict(islice(wanted, _MOST_RESERVES)):
            self._built.add(more)
            _, chosen = self._search()
        while True:
            try:
                return self.report(chosen)
            except WriteRefused as refused:
                self._facts[refused.args[0]].obstacle = refused.args[1]
                _, chosen = self._search()

    def _search(self) -> tuple[QueryCosts, IndexSet]:
        costs = self._costs()
        for query, baseline in self._baselines.items():
            near = (i for i, facts in self._facts.items() if facts.can_affect(baseline["tables"]))
            costs.candidates[query] = frozenset(near)
        alone = {query: worth_trying_alone(costs, query) for query in self._baselines}
        explore(costs, list(costs.candidates.items()), alone)
        return costs, Search(costs, self._problem.budget, ENTRY_BUFFERS, is_measured=True).run()

    def report(self, chosen: IndexSet) -> dict[str, Any]:
        costs = self._costs()
        gains = costs.own_gains(chosen)
        by_query: dict[str, Any] = {query: {} for query in self._baselines}
        for side, indexes in (("before", frozenset[str]()), ("after", chosen)):
            for query, figures in by_query.items():
                figures[side] = self._replay.measure(query, indexes)[0]._asdict()
        # Last, as even a write that is rolled back leaves dead rows in the reads' way.
        not_run = self._replay.not_run | self._run_writes(chosen, by_query)
        sizes = {index: self._facts[index].size for index in sorted(chosen)}
        totals = {
            side: {
                unit: round(
                    sum(costs.calls[q] * f[side].get(unit, 0) for q, f in by_query.items()), 3
                )
                for unit in _UNITS
            }
            for side in ("before", "after")
        }
        return totals | {
            "size_bytes": sum(sizes.values()),
            "sizes": sizes,
            "unused": sorted(chosen - gains.keys()),
            "used_by": costs.users(chosen),
            "gains": gains,
            "full_scans": {query: costs.outcome(query, chosen).full_scans for query in by_query},
            "by_query": by_query,
            "not_run": not_run,
            "left_out": {
                index: facts.size
                for index, facts in self._facts.items()
                if index not in chosen and not facts.obstacle
            },
            "not_built": self.obstacles,
        }

    def _costs(self) -> QueryCosts:
        measured: dict[str, Baseline] = {}
        for query, baseline in self._baselines.items():
            outcome = self._replay.measure(query, ())[1]
            measured[query] = baseline | {"cost": outcome.cost, "full_scans": outcome.full_scans}
        calls = {query.name: query.calls for query in self._problem.workload}
        costs = QueryCosts(measured, calls, self._replay.outcomes)
        costs.add_facts(self._facts)
        return costs

    def _run_writes(self, chosen: IndexSet, by_query: dict[str, Any]) -> dict[str, str]:
        """Add each write's WAL records to its figures. Return why some were not run."""
        reasons = {}
        for query in self._problem.workload:
            baseline = self._baselines[query.name]
            if not baseline["writes"]:
                continue
            try:
                if not self._problem.run_writes:
                    raise Rejected("it writes, which is done only on a clone")
                records = try_write(self._session, self._built, query, baseline, chosen)
            except Rejected as error:
                reasons[query.name] = str(error)
            else:
                for side, count in records._asdict().items():
                    by_query[query.name][side]["wal_records"] = count
        return reasons
