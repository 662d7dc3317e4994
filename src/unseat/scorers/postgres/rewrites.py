"""The scorer for rewrites of one query. A rewrite is feasible only if it returns the same rows."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any

from unseat.errors import InputError
from unseat.scorers.postgres.builders import hypopg_schema
from unseat.scorers.postgres.comparable import Columns, Row
from unseat.scorers.postgres.data_version import data_version
from unseat.scorers.postgres.definitions import index_set
from unseat.scorers.postgres.fingerprint import Fingerprint, has_moved, take_fingerprint
from unseat.scorers.postgres.planner import Planner, memo_for
from unseat.scorers.postgres.plans import execute, explain
from unseat.scorers.postgres.problems import TTL_SECONDS, RewriteProblem, target_of
from unseat.scorers.postgres.reach import reach_of
from unseat.scorers.postgres.same_rows import Comparison, compare, rows_of_original
from unseat.scorers.postgres.session import Rejected, Session, transaction
from unseat.scorers.postgres.statements import only_select
from unseat.scoring.options import scorer
from unseat.scoring.runtime import Memo, runtime
from unseat.scoring.score import Score
from unseat.scoring.values import key_of


def pin(problem: RewriteProblem) -> Fingerprint:
    problem = RewriteProblem.of(problem)
    with _transaction(problem) as session:
        if problem.indexes == "hypothetical":
            hypopg_schema(session)
        try:
            session.columns(problem.query)
        except Rejected as error:
            raise InputError(f"The original query cannot be planned: {error}.") from None
        reach = reach_of(session, [problem.query, *(f"TABLE {t}" for t in problem.also_reads)])
        return take_fingerprint(session, reach) | {"data": data_version(session, reach)}


@scorer(
    name="postgres-rewrite",
    depends_on=["."],
    ttl=TTL_SECONDS,
    pack=RewriteProblem.packer(),
    fingerprint=pin,
    target=target_of,
)
def rewrite(candidate: Any, problem: RewriteProblem) -> Score:
    """The negated planner cost or buffers of SQL text, or of `{"sql": ..., "indexes": [...]}`."""
    problem = RewriteProblem.of(problem)
    pinned = runtime().fingerprint or pin(problem)
    memo = memo_for(problem.target, pinned, problem.query)
    try:
        sql, indexes = _read_candidate(candidate, problem)
        with _transaction(problem) as session:
            has_moved(session, pinned)
            trial = _Trial(session, problem.query, pinned, memo)
            metrics, comparison = trial.run(sql)
        # In a new snapshot, which shows the statistics that the planner has seen.
        with _transaction(problem) as session:
            has_moved(session, pinned)
        if indexes:
            metrics |= _with_indexes(sql, indexes, problem, pinned)
    except Rejected as error:
        return Score(-math.inf, False, {"verdict": "rejected"}, str(error))

    value = metrics.get(problem.measure, math.inf)
    if now := trial.original.get(problem.measure):
        # Against the original as it is now, so that drift since the pin cannot make a winner.
        first = _remembered(memo, "first", trial.original)
        value = value if first[problem.measure] == now else value / now * first[problem.measure]
    metrics["verdict"] = comparison.verdict
    return Score(-value, comparison.verdict == "same", metrics, comparison.reason)


class _Trial:
    """A rewrite beside the original, in one snapshot."""

    def __init__(self, session: Session, query: str, pinned: Fingerprint, memo: Memo) -> None:
        self._session, self._query, self._pinned, self._memo = session, query, pinned, memo
        self.original: dict[str, Any] = {}

    def run(self, sql: str) -> tuple[dict[str, Any], Comparison]:
        session = self._session
        reach = reach_of(session, [self._query])
        is_original = sql == self._query
        if not is_original and (added := reach_of(session, [sql]).volatile - reach.volatile):
            raise Rejected(f"it calls {_listed(added)}, which the original does not")
        self.original = {"cost": explain(session, self._query)["Total Cost"]}
        metrics = {"cost": explain(session, sql)["Total Cost"]}
        if reach.volatile:
            reason = f"the original calls {_listed(reach.volatile)}, so it was not run"
            return metrics, Comparison("same" if is_original else "inconclusive", reason)

        version = data_version(session, reach)
        self.original |= self._execution_of_original(version)
        columns = session.columns(self._query)
        if is_original:
            self._rows(columns, version)  # for the rewrites to come
            return dict(self.original), Comparison("same")
        comparison = _compare_columns(columns, session.columns(sql)) or compare(
            session, self._rows(columns, version), sql, columns
        )
        if comparison.verdict == "same":
            metrics |= self._execution(sql)
        return metrics, comparison

    def _rows(self, columns: Columns, version: str) -> Iterator[Row]:
        key = key_of("rows", self._query, version, self._pinned)
        return rows_of_original(self._session, self._query, columns, self._memo, key)

    def _execution_of_original(self, version: str) -> dict[str, Any]:
        key = f"execution {version}"
        known = self._memo.get([key])
        return known[key] if known else _remembered(self._memo, key, self._execution(self._query))

    def _execution(self, sql: str) -> dict[str, Any]:
        execution = execute(self._session, sql)
        return {"buffers": execution.buffers, "milliseconds": execution.milliseconds}


def _read_candidate(candidate: Any, problem: RewriteProblem) -> tuple[str, list[str]]:
    fields = {"sql": candidate} if isinstance(candidate, str) else candidate
    sql = fields.get("sql") if isinstance(fields, dict) else None
    if not isinstance(sql, str):
        raise Rejected('a rewrite is SQL text, or {"sql": ..., "indexes": [...]}')
    indexes = index_set(fields.get("indexes", []))
    if indexes and (problem.indexes is None or problem.measure != "cost"):
        raise Rejected("to try indexes, the problem must set `indexes` and measure the cost")
    return only_select(sql), indexes


def _compare_columns(original: Columns, rewritten: Columns) -> Comparison | None:
    """As text, 1 and '1' are alike, so types come first."""
    if len(original) != len(rewritten):
        return Comparison("different", f"it has {len(rewritten)} columns, not {len(original)}")
    for (name, wanted), (_, found) in zip(original, rewritten, strict=True):
        if found != wanted:
            return Comparison("different", f"the column {name} has type {found}, not {wanted}")
    return None


def _with_indexes(
    sql: str, indexes: list[str], problem: RewriteProblem, pinned: Fingerprint
) -> dict[str, Any]:
    with Planner.open(problem, pinned, problem.indexes == "built") as planner:
        planner.learn([sql], indexes)
        for definition, facts in planner.facts.items():
            if facts.obstacle:
                raise Rejected(f"{definition}: {facts.obstacle}")
        [outcome] = planner.plan([planner.request(sql, indexes)]).values()
    size = sum(facts.size for facts in planner.facts.values())
    # What was run had no indexes, so its buffers and time would mislead.
    unmeasured = {"buffers": None, "milliseconds": None}
    return {"cost": outcome.cost, "size_bytes": size, "used": outcome.used} | unmeasured


def _remembered(memo: Memo, key: str, value: dict[str, Any]) -> dict[str, Any]:
    """The first value that anyone stored under the key."""
    known = memo.get([key])
    if not known:
        memo.put({key: value})
    return dict(known.get(key, value))


def _transaction(problem: RewriteProblem) -> AbstractContextManager[Session]:
    return transaction(problem.target, problem.statement_timeout, one_snapshot=True)


def _listed(functions: frozenset[str]) -> str:
    return f"the volatile function{'s' * (len(functions) > 1)} {', '.join(sorted(functions))}"
