"""Counting, pruning and deleting, beside running rounds."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import psycopg
import sqlalchemy as sa
from sqlmodel import any_, col, delete, exists, func, select

from unseat.errors import UnseatError
from unseat.store import models as m
from unseat.store.database import Connection
from unseat.store.locks import lock_for_pruning
from unseat.store.orm import ENGINE, session_on

_BATCH = 5000
_BLOB_BATCH = 10
_LOCK_PATIENCE_SECONDS = 60
_NOW = func.statement_timestamp()
_BLOB_IS_UNUSED = col(m.BlobModel.digest).not_in(select(func.unnest(m.RoundModel.blobs)))
_STORE_BYTES = """
    SELECT sum(pg_total_relation_size(oid))::bigint FROM pg_class
    WHERE relnamespace = current_schema()::regnamespace AND relkind = 'r'
"""


def count_cache(connection: Connection) -> dict[str, Any]:
    score, context, outcome = m.ScoreModel, m.ContextModel, m.OutcomeModel
    hits = func.count().filter(col(outcome.cached), col(outcome.position) >= 0).label("hits")
    # What `verify` measured is kept with its round, and is no part of the cache.
    checks = select(m.RoundModel.id).where(col(m.RoundModel.advisory))
    is_check = func.bool_and(col(outcome.round_id).in_(checks)).label("is_check")
    uses = select(outcome.score_id, hits, is_check).group_by(col(outcome.score_id)).subquery()
    columns: dict[str, Any] = {
        "scores": func.count(),
        "expired": func.count().filter(_is_due(score, None)),
        "unused": func.count().filter(uses.c.score_id.is_(None)),
        "hits": func.coalesce(func.sum(uses.c.hits), 0).cast(sa.BigInteger),
        "seconds_measured": func.sum(score.seconds),
        "seconds_saved": func.coalesce(func.sum(score.seconds * uses.c.hits), 0),
    }
    names = col(context.scorer), col(context.version)
    by_scorer = (
        sa.select(*names, *(column.label(name) for name, column in columns.items()))
        .join_from(score, context, col(context.id) == score.context_id)
        .outerjoin(uses, uses.c.score_id == score.id)
        .where(uses.c.is_check.is_not(True))
        .group_by(*names)
        .order_by(context.scorer, func.min(context.id))
    )
    memos = select(func.count(), func.count().filter(_is_due(m.MemoModel, None)))
    with session_on(connection, scans=True) as session:
        return dict(
            zip(("memos", "expired_memos"), session.exec(memos).one(), strict=True),
            blobs=session.scalar(select(func.count(col(m.BlobModel.digest)))),
            bytes=session.scalar(sa.text(_STORE_BYTES)),
            scorers=session.connection().execute(by_scorer).mappings().all(),
        )


def list_contexts(connection: Connection) -> list[int]:
    with session_on(connection) as session:
        return sorted(session.exec(select(m.ContextModel.id)))


def prune_scores(
    connection: Connection, context_id: int, age: float, *, dry_run: bool
) -> tuple[int, int]:
    """Delete a context's Scores that no round refers to. Also gives how many had to stay.

    They are found without a lock, and only a round that had not ended by then can link to one
    later. So a batch is deleted, under the lock, only while the context has no such round.
    """
    score, round, outcome = m.ScoreModel, m.RoundModel, m.OutcomeModel
    rounds = select(round.id).where(round.context_id == context_id)
    in_use = rounds.where(outcome.round_id == round.id, outcome.score_id == score.id).exists()
    unused = select(score.id).where(score.context_id == context_id, _is_due(score, age), ~in_use)
    deleted = kept = 0
    with session_on(connection) as session:
        ended = session.exec(rounds.where(col(round.ended_at).is_not(None))).all()
        newcomer = rounds.where(~_among(round.id, ended)).limit(1)
        with _found(connection, unused) as batches:
            for ids in batches:
                with connection.transaction() if dry_run or kept else _pruning(connection):
                    if kept or session.scalar(newcomer) is not None:
                        kept += len(ids)
                        continue
                    if not dry_run:
                        session.exec(delete(score).where(_among(score.id, ids)))
                    deleted += len(ids)
    return deleted, kept


def prune_memos(connection: Connection, age: float | None, *, dry_run: bool) -> int:
    """Delete the expired, and any older than `age`. Losing one costs only computing it again."""
    due, deleted = select(m.MemoModel.key).where(_is_due(m.MemoModel, age)), 0
    with session_on(connection) as session, _found(connection, due) as batches:
        for keys in batches:
            # Tested again, as one may have been renewed; and never waiting for its writer.
            still = due.where(_among(m.MemoModel.key, keys)).with_for_update(skip_locked=True)
            removal = delete(m.MemoModel).where(col(m.MemoModel.key).in_(still))
            deleted += len(keys) if dry_run else session.exec(removal).rowcount
    return deleted


def prune_blobs(connection: Connection, *, dry_run: bool) -> int:
    with session_on(connection) as session:
        unused, deleted = session.exec(select(m.BlobModel.digest).where(_BLOB_IS_UNUSED)).all(), 0
        if dry_run:
            return len(unused)
        for start in range(0, len(unused), _BLOB_BATCH):
            batch = _among(m.BlobModel.digest, unused[start : start + _BLOB_BATCH])
            with _pruning(connection):
                deleted += session.exec(delete(m.BlobModel).where(batch, _BLOB_IS_UNUSED)).rowcount
    return deleted


def prune_attachments(connection: Connection, age: float | None, *, dry_run: bool) -> int:
    """Delete the files whose Score is gone, and any losers' older than `age`. Gives how many."""
    file, score, outcome, study = m.AttachmentModel, m.ScoreModel, m.OutcomeModel, m.StudyModel
    owned = select(score.files_id).where(col(score.files_id).is_not(None))
    open_rounds = select(m.RoundModel.id).where(col(m.RoundModel.ended_at).is_(None))
    # A file is stored just before its Score, while its round is open.
    is_settled = ~open_rounds.where(m.RoundModel.created_at <= file.created_at).exists()
    is_due = is_settled & ~owned.where(score.files_id == file.files_id).exists()
    if age is not None:
        in_use = owned.where(score.id == outcome.score_id, score.files_id == file.files_id)
        has_won = in_use.where(
            outcome.round_id == study.winner_round_id, outcome.position == study.winner_position
        )
        may_win = in_use.where(col(outcome.round_id).in_(open_rounds))
        is_old = col(file.created_at) <= _NOW - timedelta(seconds=age)
        has_score = owned.where(score.files_id == file.files_id).exists()
        is_due |= is_old & has_score & ~has_won.exists() & ~may_win.exists()
    due = select(file.files_id, func.count(col(file.name).distinct())).where(is_due)
    with session_on(connection) as session:
        with connection.transaction(), session_on(connection, scans=True) as scanning:
            found = scanning.exec(due.group_by(col(file.files_id))).all()
        for files_id, _ in () if dry_run else found:
            session.exec(delete(file).where(col(file.files_id) == files_id))
    return sum(count for _, count in found)


def prune_contexts(connection: Connection) -> None:
    # OFFSET 0 keeps each test an index probe.
    users = (m.RoundModel, m.StudyModel, m.ScoreModel)
    uses = (select(1).where(user.context_id == m.ContextModel.id).offset(0) for user in users)
    with session_on(connection) as session, _pruning(connection):
        session.exec(delete(m.ContextModel).where(*(~exists(use) for use in uses)))


def delete_study(connection: Connection, study_id: int) -> int | None:
    """Delete a study whole, and give how many rounds it had; or None while one is open.

    With none open no worker writes to it, so only the study's own lock is needed.
    """
    of_study = select(m.RoundModel.id, m.RoundModel.ended_at).filter_by(study_id=study_id)
    with session_on(connection) as session:
        session.get(m.StudyModel, study_id, with_for_update=True)
        endings = dict(session.exec(of_study).all())
        if None in endings.values():
            return None
        for table in (m.OutcomeModel, m.EntryModel):
            session.exec(delete(table).where(_among(table.round_id, endings)))
        session.exec(delete(m.StudyModel).filter_by(id=study_id))
    return len(endings)


def _is_due(table: type[m.ScoreModel | m.MemoModel], age: float | None) -> sa.ColumnElement[bool]:
    """Whether a row has expired, or is older than `age`."""
    is_old = sa.false() if age is None else col(table.created_at) <= _NOW - timedelta(seconds=age)
    return is_old | (col(table.expires_at) <= _NOW)


def _among(column: Any, values: Any) -> sa.ColumnElement[bool]:
    """One array, where IN would take a parameter for each value."""
    return col(column) == any_(sa.literal(list(values), sa.ARRAY(column.type)))


@contextmanager
def _found(connection: Connection, query: sa.Select[Any]) -> Iterator[Iterator[list[Any]]]:
    """A query's first column in batches, which the server holds outside any transaction."""
    compiled = query.compile(ENGINE)
    with connection.cursor("unused", withhold=True) as cursor:
        with connection.transaction(), session_on(connection, scans=True):
            cursor.execute(str(compiled), compiled.params)
        yield iter(lambda: [row[0] for row in cursor.fetchmany(_BATCH)], [])


@contextmanager
def _pruning(connection: Connection) -> Iterator[None]:
    """A transaction under the pruning lock. Workers queue behind a wait for it, so it is short."""
    deadline = time.monotonic() + _LOCK_PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with connection.transaction():
            connection.execute("SET LOCAL lock_timeout = '200ms'")
            try:
                lock_for_pruning(connection)
            except psycopg.errors.LockNotAvailable:
                raise psycopg.Rollback from None
            connection.execute("SET LOCAL lock_timeout = 0")
            yield
            return
        time.sleep(0.3)
    raise UnseatError("The store is too busy to prune just now. Nothing was harmed; try again.")
