"""The scorer for planner settings. It times the workload, as lower constants always cost less."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from unseat.core.decorator import scorer
from unseat.core.runtime import runtime
from unseat.core.score import Score
from unseat.errors import InputError
from unseat.sql.problems import WorkloadProblem, target_of
from unseat.sql.rewrites.speed import work_of
from unseat.sql.target.plans import execute
from unseat.sql.target.session import Rejected, TargetSession, transaction
from unseat.sql.workload.plannable import plannable
from unseat.sql.workload.query import Query
from unseat.sql.workload.runnable import runnable_values
from unseat.sql.workload.shapes import bind

# Others, such as role or statement_timeout, would change the results or lift the guard.
_TUNABLE = """
    SELECT lower(name) FROM pg_settings
    WHERE context = 'user' AND category ~ '^(Query Tuning|Resource Usage)'"""


def pin(problem: WorkloadProblem) -> dict[str, Any]:
    """Settle which queries are timed, with which values. Running each also warms the cache."""
    problem = WorkloadProblem.of(problem)
    skipped, values = {}, {}
    with transaction(problem.target, problem.statement_timeout) as session:
        for query in problem.workload:
            try:
                drawn = runnable_values(session, query)
                for sql in _calls(query, drawn):
                    execute(session, sql)
                values[query.name] = [list(one) for one in drawn]
            except Rejected as error:
                skipped[query.name] = str(error)
    if len(skipped) == len(problem.workload):
        name, reason = next(iter(skipped.items()))
        raise InputError(f"No query of the workload can be timed. {name}: {reason}.")
    return {"skipped": skipped, "values": values}


@scorer(
    name="postgres-settings",
    version="7",
    deterministic=False,
    pack=WorkloadProblem.packer(),
    fingerprint=pin,
    target=target_of,
)
def settings(candidate: Any, problem: WorkloadProblem) -> Score:
    """The workload's milliseconds under `{"setting": value}`, weighted by calls and negated."""
    problem = WorkloadProblem.of(problem)
    values = (runtime().fingerprint or pin(problem))["values"]
    queries = [query for query in problem.workload if query.name in values]
    try:
        with transaction(problem.target, problem.statement_timeout) as session:
            _apply(session, candidate)
            runs = [(q, work_of(session, _calls(q, values[q.name]), runs=1)) for q in queries]
    except Rejected as error:
        return Score(-math.inf, False, reason=str(error))
    milliseconds = math.fsum(query.calls * run["milliseconds"] for query, run in runs)
    metrics = {
        "milliseconds": milliseconds,
        "buffers": sum(query.calls * run["buffers"] for query, run in runs),
        "queries": {query.name: run["milliseconds"] for query, run in runs},
    }
    return Score(-milliseconds, metrics=metrics)


def _calls(query: Query, values: Iterable[Sequence[str]]) -> list[str]:
    return [plannable(bind(query.sql, one)).as_planned for one in values]


def _apply(session: TargetSession, candidate: Any) -> None:
    if not isinstance(candidate, dict):
        raise Rejected('a candidate is an object such as {"work_mem": "64MB"}')
    tunable = {name for (name,) in session.ask(_TUNABLE)}
    for name, value in candidate.items():
        if name.lower() not in tunable:
            raise Rejected(f"{name!r} is not a planner or memory setting that a session can change")
        if value is None:  # an empty cell of a CSV file
            continue
        if "\0" in str(value):
            raise Rejected(f"the value of {name} holds a NUL character")
        with session.rejecting():
            session.ask("SELECT set_config(%s, %s, true)", [name, str(value)])
