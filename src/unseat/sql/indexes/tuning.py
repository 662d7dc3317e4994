"""Index advice: a search under a budget, or a sweep of the user's own sets."""

from __future__ import annotations

import logging
import secrets
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from typing import Any, Unpack

from unseat.core.encoding import key_of
from unseat.errors import InputError, UnseatError
from unseat.inputs import parse_size
from unseat.orchestrator.client import Client
from unseat.sql.indexes.advice import IndexAdvice
from unseat.sql.indexes.definitions import index_set
from unseat.sql.indexes.rounds import Rounds, beside
from unseat.sql.series import Series, StudyOptions
from unseat.sql.target.session import Rejected
from unseat.sql.workload.queries import File, Query, Source, read_workload

log = logging.getLogger("unseat.sql")

_BLOCKS = "Verifying blocks writes to the tables that it indexes until it ends."
_NO_WORK = Query("check", "SELECT 1")


def tune_indexes(
    client: Client,
    workload: Source | Iterable[Source],
    *,
    budget: int | str | None = None,
    max_width: int | None = None,
    candidates: Iterable[Any] | None = None,
    build_indexes: bool = False,
    samples: File | Iterable[File] | None = None,
    verify: bool = False,
    verify_db: str | None = None,
    **options: Unpack[StudyOptions],
) -> IndexAdvice:
    """Search for the best indexes within `budget`, or pick the best of `candidates`.

    workload: SQL files, folders, logs, a pg_stat_statements export or URL, or `Query` objects.
    max_width: the most columns in an index.
    build_indexes: try real indexes, rolled back, in place of hypopg's. This blocks writers.
    samples: logs or SQL files with real values for the workload's `$n`.
    verify: choose by building a shortlist and running the reads. This blocks writers.
    verify_db: the name of a target that is a clone: do that there, and also run the writes.
    """
    if max_width is not None and max_width < 1:
        raise InputError(f"max_width must be 1 or more, not {max_width}.")
    if verify_db and "://" in verify_db:
        raise InputError("verify_db takes a target's name. Give its URL in connect(targets=...).")
    own = options.get("target", "main")
    verifies, has_clone = verify or verify_db is not None, verify_db not in (None, own)
    if verifies and not has_clone:  # before the search, while there is time to stop
        log.warning("%s If the database is in use, stop now and give --verify-db a clone.", _BLOCKS)
    if build_indexes:
        options["max_concurrency"] = 1  # two builds on one table collide in its pg_class row
    queries = read_workload(workload, samples)
    limit = parse_size(budget) if isinstance(budget, str) else budget
    sets = None if candidates is None else [_in_one_spelling(entry) for entry in candidates]
    if sets is not None:  # only the search guards against buffers that are out of date
        queries = [replace(query, buffers=None) for query in queries]
    series = Series(client, options)
    problem = series.problem(
        workload=[asdict(query) for query in queries],
        budget=limit,
        build_indexes=build_indexes,
        skip_redundant=sets is None,
    )
    identity = [[query.sql for query in queries], limit, max_width, key_of(sets), build_indexes]
    name = series.name("indexes", *identity)
    rounds = Rounds(series, name, problem, queries, has_clone)
    on_clone: StudyOptions = {"target": verify_db or own, "timeout": options.get("timeout")}
    if "wait" in options:
        on_clone["wait"] = options["wait"]
    original = {
        "original": rounds.inventory["database"] if has_clone else None,
        **rounds.inventory["for_a_clone"],
    }
    if verifies:  # a target that is unfit shows now, and not after minutes of searching
        study = beside(name, "check")
        _warn(_build(Series(client, on_clone), study, [_NO_WORK], {"indexes": []}, original))
    found = rounds.search(limit, max_width, verifies) if sets is None else rounds.sweep(sets)
    if verifies and (rounds.shortlist or any(rounds.reserves.values())):
        log.info("Measuring the workload with real indexes. It can take minutes, on one worker.")
        candidate = {
            "indexes": rounds.shortlist,
            "planned": sorted(found.chosen),
            "reserves": rounds.reserves,
            "partial_forms": rounds.partial_forms,
            "max_width": max_width,
            "choose": True,
            "derive": sets is None,
        }
        writes = (write for b in found.planned.baselines.values() for write in b["writes"])
        more = {
            "budget": limit,
            "run_writes": has_clone,
            "hot_shares": {write["table"]: write["hot_share"] for write in writes},
            **original,
        }
        study, planned = beside(name, "verify"), found.planned_in(queries)
        verified = _build(Series(client, on_clone), study, planned, candidate, more)
        rounds.learn(found, verified["sizes"])  # the clone may have made an index of its own
        found.verify(verified)
    return IndexAdvice(series, rounds.result, queries, found)


def verify_indexes(
    client: Client, advice: IndexAdvice, **options: Unpack[StudyOptions]
) -> dict[str, Any]:
    """Build the advice as it is, and roll it back; return real sizes, buffers and times.

    Until then it blocks the indexed tables' writers, so give a clone as the target.
    """
    log.warning(_BLOCKS)
    series = Series(client, options)
    more = advice._found.inventory["for_a_clone"]
    study = beside(advice.result.study, "verify")
    built = _build(series, study, advice.planned, {"indexes": advice.indexes}, more)
    _warn(built)
    return built


def _build(
    series: Series,
    study: str,
    queries: Sequence[Query],
    candidate: dict[str, Any],
    more: dict[str, Any],
) -> dict[str, Any]:
    problem = series.problem(workload=[asdict(query) for query in queries], **more)
    verifying = series.study(study, "postgres-verify", problem)
    # Timings must be fresh, so no two runs share a cache key.
    [entry] = series.run(verifying, [candidate | {"run": secrets.token_hex(8)}]).entries()
    if entry.score is None or "sizes" not in entry.score.metrics:
        raise UnseatError(f"The indexes could not be verified: {entry.reason}")
    return {name: value for name, value in entry.score.metrics.items() if name != "cost"}


def _warn(verified: dict[str, Any]) -> None:
    if warnings := verified["warnings"]:
        log.warning("The measurement may mislead. %s", " ".join(warnings[:3]))


def _in_one_spelling(candidate: Any) -> Any:
    try:
        return index_set(candidate)
    except Rejected:
        return candidate  # the scorer finds it infeasible, and says why
