"""The state of the studies and the fleet, as JSON."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from unseat.core.encoding import decode
from unseat.core.ranking.rule import Rule
from unseat.core.ranking.value_axis import known_axis
from unseat.core.score import Scored
from unseat.orchestrator.results import as_ranked, failure_of, pair_as_dict
from unseat.orchestrator.session import ClientSession
from unseat.orchestrator.stored_study import StoredStudy
from unseat.orchestrator.unserved import describe_serving, fleet_differences, why_unserved
from unseat.store.database import Database
from unseat.store.queue.workers import busy_slots, live_workers
from unseat.store.records import RoundRow, WorkerRow
from unseat.store.rounds import history, summaries
from unseat.store.rounds.leaderboard import stream_scored
from unseat.store.rounds.summaries import StudySummary

_FAILURES_SHOWN = 10


def read_status(
    session: ClientSession, name: str | None, *, as_text: bool = False
) -> dict[str, Any]:
    """Every study, or one with its rounds and the first failures of its latest round.

    `as_text` gives values and decisions for a reader, who wants a cost without its minus sign.
    """
    database = session.database
    only = StoredStudy(session, name).row() if name is not None else None
    workers = database.autocommit(live_workers)
    studies = database.autocommit(summaries.list_studies, name)
    report = {
        "studies": [
            _study(study, rule, incumbent, as_text)
            for study, rule, incumbent in with_incumbents(database, studies)
        ],
        "open_rounds": open_rounds(database, only.id if only else None, workers),
        "workers": [
            {
                "name": w.name,
                "host": w.host,
                "slots": w.slots,
                "serves": describe_serving(w),
                "problems": list(dict.fromkeys(w.problems.values())),
            }
            for w in workers
        ],
        "differences": database.autocommit(fleet_differences, workers),
    }
    if only:
        rounds = database.autocommit(history.list_rounds, only.id)
        report["rounds"] = [_round(round, as_text) for round in rounds]
        report["failures"] = _failures(database, rounds[-1]) if rounds else []
    return report


def with_incumbents(
    database: Database, studies: Sequence[StudySummary]
) -> Iterator[tuple[StudySummary, Rule, Scored | None]]:
    """Each study with its rule and its incumbent, which are read a page at a time."""
    found = stream_scored(database, (study.incumbent for study in studies if study.incumbent))
    for study in studies:
        rule = study.rule or database.autocommit(history.current_rule, study.row)
        body, score = next(found) if study.incumbent else ("", None)
        yield study, rule, (decode(body), as_ranked(score, rule)) if score else None


def open_rounds(
    database: Database, study_id: int | None, workers: Sequence[WorkerRow]
) -> list[dict[str, Any]]:
    busy = database.autocommit(busy_slots)
    rounds = database.autocommit(history.open_rounds, study_id)
    unserved = {round.id: round for round in rounds if is_unserved(round, workers)}
    # The rounds of one queue lack the same worker, so the store is asked once for each.
    by_queue = {round.queue: round for round in unserved.values()}
    why = {queue: database.autocommit(why_unserved, r, workers) for queue, r in by_queue.items()}
    return [
        _open_round(r, busy.get(r.id, 0), why[r.queue] if r.id in unserved else None)
        for r in rounds
    ]


def is_unserved(round: RoundRow, workers: Sequence[WorkerRow]) -> bool:
    """Any worker decides a round, whichever scorers it serves."""
    return not any(round.state == "reducing" or worker.takes(round) for worker in workers)


def _study(
    study: StudySummary, rule: Rule, incumbent: Scored | None, as_text: bool
) -> dict[str, Any]:
    lead = pair_as_dict(incumbent)
    if as_text and lead:
        axis = known_axis(rule, study.scorer)
        lead |= {"value": axis.shown(lead["value"]), "lower_is_better": axis.is_lower_better}
    row = study.row
    return {"study": row.name, "scorer": study.scorer, "rounds": row.rounds, "incumbent": lead}


def _round(round: RoundRow, as_text: bool = False) -> dict[str, Any]:
    axis = known_axis(round.ranking, round.scorer)
    return {
        "study": round.study,
        "round": round.number,
        "state": round.state,
        "promoted": round.promoted,
        "counts": round.counts.as_dict(),
        "reason": axis.retell(round.reason) if as_text and round.reason else round.reason,
    }


def _open_round(round: RoundRow, running: int, unserved: str | None) -> dict[str, Any]:
    # The rate of the slots at work now: time spent waiting for a worker says nothing of the rest.
    rate = running / round.pace if running and round.pace else None
    return _round(round) | {
        "done": round.counts.done,
        "best": round.best_value,
        "running": running,
        "rate": rate,
        "seconds_left": round.remaining / rate if rate else None,
        "unserved": unserved,
    }


def _failures(database: Database, round: RoundRow) -> list[dict[str, Any]]:
    if database.autocommit(history.first_failure, round.id) is None:
        return []
    rows = history.stream_entries(database, round, "failed", references=True)
    return [asdict(failure_of(row)) for row in itertools.islice(rows, _FAILURES_SHOWN)]
