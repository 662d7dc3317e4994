"""Listings of studies, and what their rounds add up to, worked out by the server."""

from dataclasses import fields
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import array
from sqlmodel import col, func, select

from unseat.core.encoding import decode
from unseat.core.ranking.rule import Rule
from unseat.store.database import Connection
from unseat.store.models import (
    EntryModel as Entry,
    FailureModel as Failure,
    OutcomeModel as Outcome,
    RoundModel as Round,
    ScoreModel as Score,
    StudyModel as Study,
)
from unseat.store.orm import session_on
from unseat.store.records import Counts, EntryRef, StudyRow

_IN_ROUND = col(Outcome.round_id) == Round.id
_SCORED = col(Outcome.score_id) == Score.id


class Cause(NamedTuple):
    """Failures that differ only in their numbers, and the first of them."""

    status: str
    times: int
    example: EntryRef


class StudySummary(NamedTuple):
    row: StudyRow
    #: The scorer of its latest round.
    scorer: str | None
    counts: Counts
    #: When a round last began or ended.
    active_at: datetime | None
    #: None where only `history.current_rule` can tell.
    rule: Rule | None
    #: The incumbent, as `stream_scored` takes it.
    incumbent: tuple[int, int, int] | None


def list_studies(connection: Connection, name: str | None = None) -> list[StudySummary]:
    """Every study or the one named, oldest first, in one statement however many there are."""
    of_study = col(Round.study_id) == Study.id, ~col(Round.advisory)
    scorer = select(Round.scorer).where(*of_study).order_by(col(Round.number).desc()).limit(1)
    rule = select(Round.rule).where(Round.id == Study.pinned_by, ~col(Round.bad_input))
    score_id = select(Outcome.score_id).where(
        Outcome.round_id == Study.winner_round_id, Outcome.position == Study.winner_position
    )
    sums = [func.coalesce(func.sum(getattr(Round, count.name)), 0) for count in fields(Counts)]
    active_at = func.max(func.coalesce(Round.ended_at, Round.created_at))
    totals = sa.select(active_at, *sums).where(*of_study).lateral()
    own = [getattr(Study, column) for column in StudyRow._fields]
    query = sa.select(*own, *(q.scalar_subquery() for q in (scorer, rule, score_id)), totals)
    query = query.join_from(Study, totals, sa.true()).order_by(col(Study.id))
    with session_on(connection) as session:
        rows = session.connection().execute(query.where(col(Study.name) == name) if name else query)
        return [_summary(StudyRow(*row[: len(own)]), *row[len(own) :]) for row in rows]


def failed_positions(connection: Connection, round_id: int, start: int, most: int) -> list[int]:
    """Where each distinct candidate that failed first stands, from `start` on."""
    query = select(Failure.position).where(Failure.round_id == round_id, Failure.position >= start)
    query = query.where(Failure.status != "pruned").order_by(col(Failure.position))
    with session_on(connection) as session:
        return list(session.exec(query.limit(most)))


def pruning_seconds(connection: Connection, study_id: int, whole: float) -> tuple[float, float]:
    """The time spent on pruned candidates, and how much less that is than `whole` for each."""
    query = select(
        func.sum(Failure.seconds), func.sum(func.greatest(whole - col(Failure.seconds), 0))
    )
    with session_on(connection, scans=True) as session:
        spent, saved = session.exec(query.where(*_pruned_in(study_id))).one()
    return spent or 0, saved or 0


def latest_pruned(connection: Connection, study_id: int, most: int) -> list[EntryRef]:
    query = select(Failure.round_id, Failure.position).where(*_pruned_in(study_id))
    query = query.order_by(col(Round.number).desc(), col(Failure.position).desc()).limit(most)
    with session_on(connection, scans=True) as session:
        return [EntryRef(*row) for row in session.exec(query)]


def backlog(connection: Connection) -> list[tuple[str, int, float]]:
    """For each scorer with an open round: the entries without an outcome, and the oldest's age."""
    age = func.extract("epoch", func.statement_timestamp() - func.min(Round.created_at))
    # A round that only waits to be decided still needs a worker.
    query = select(Round.scorer, func.sum(func.greatest(Round.remaining, 1)), age.cast(sa.Float))
    with session_on(connection) as session:
        open_rounds = query.where(col(Round.ended_at).is_(None)).group_by(Round.scorer)
        return list(session.exec(open_rounds))


def sample_cached(connection: Connection, study: StudyRow, count: int) -> list[EntryRef]:
    """Entries with distinct Scores that a new round would still take from the cache."""
    query = (
        select(_first(Outcome.position))
        .where(_IN_ROUND, _SCORED, Round.study_id == study.id, col(Score.key).is_not(None))
        .where(Round.context_id == study.context_id, Score.context_id == study.context_id)
        .where((col(Score.expires_at) <= func.statement_timestamp()).is_not(True))
        .group_by(col(Score.id))
    )
    with session_on(connection, scans=True) as session:
        return sorted(map(EntryRef._make, session.exec(query.order_by(func.random()).limit(count))))


def measuring_seconds(connection: Connection, study_id: int) -> tuple[float, float]:
    """The time spent on the study's candidates, and what its cache hits took when measured."""
    query = select(Outcome.cached, func.sum(Score.seconds)).where(_IN_ROUND, _SCORED)
    query = query.where(Round.study_id == study_id, ~col(Round.advisory), Outcome.position >= 0)
    with session_on(connection, scans=True) as session:
        seconds = dict(session.exec(query.group_by(col(Outcome.cached))).all())
    return seconds.get(False, 0), seconds.get(True, 0)


def failure_causes(connection: Connection, study_id: int, most: int) -> tuple[list[Cause], int]:
    """The commonest causes, and how many causes there are in all."""
    cause = func.regexp_replace(
        func.left(Failure.reason, 200), r"0x[0-9a-f]+|-?\d[\d.e]*", "#", "g"
    )
    first = _first(Failure.position)
    query = (
        select(Failure.status, func.count(), first, func.count().over())
        .where(_IN_ROUND, Round.study_id == study_id, ~col(Round.advisory))
        .where(col(Outcome.score_id).is_(None), (col(Round.failed) > 0) | (Outcome.position < 0))
        .where(Entry.round_id == Outcome.round_id, Entry.position == Outcome.position)
        .where(Failure.round_id == Entry.round_id, Failure.key == Entry.key)
        .where(Failure.status != "pruned")
        .group_by(col(Failure.status), cause)
    )
    with session_on(connection, scans=True) as session:
        rows = session.exec(query.order_by(func.count().desc(), first).limit(most)).all()
    causes = [Cause(str(status), times, EntryRef(*first)) for status, times, first, _ in rows]
    return causes, rows[0][3] if rows else 0


def _summary(
    row: StudyRow,
    scorer: str | None,
    rule: str | None,
    score_id: int | None,
    active_at: datetime | None,
    *counts: int,
) -> StudySummary:
    incumbent = (*row.incumbent_ref, score_id) if row.incumbent_ref and score_id else None
    parsed = Rule.parse(**decode(rule)) if rule else None
    return StudySummary(row, scorer, Counts(*counts), active_at, parsed, incumbent)


def _pruned_in(study_id: int) -> list[Any]:
    return [Failure.round_id == Round.id, Round.study_id == study_id, Failure.status == "pruned"]


def _first(position: Any) -> Any:
    return func.min(array([Round.id, position]))
