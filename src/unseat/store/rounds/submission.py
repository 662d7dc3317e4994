"""Making a round: whole, or not at all."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import psycopg

from unseat.core.encoding import key_of
from unseat.errors import InputError
from unseat.store.cache.memos import put_blobs
from unseat.store.cache.versions import reset
from unseat.store.database import Connection, array
from unseat.store.locks import HOLD_OFF_PRUNING
from unseat.store.queue.tickets import as_messages, wake
from unseat.store.records import BASELINE_POSITION, Message, RoundRow, RoundSpec, StudyRow
from unseat.store.rounds.history import get_round, insert_round
from unseat.store.rounds.pinning import pin_round
from unseat.store.rounds.spool import Spool

# The same command with another of these still continues its open round.
_ADJUSTABLE = ("timeout", "max_concurrency")
_ADDED = ("race", "pruner")
# Fewer bytes than this fit in a socket's buffer.
_SENT_AT_ONCE = 16_000


@dataclass(frozen=True)
class Submitted:
    round: RoundRow
    messages: list[Message]
    resumed: bool


def submit_round(
    connection: Connection,
    study_name: str,
    spec: RoundSpec,
    spool: Spool,
    blobs: Mapping[str, bytes],
    fingerprint: str | None,
    owner_client_id: str,
    fresh: str | None = None,
) -> Submitted:
    """Make the round, or join the open one that has the same candidates and spec.

    `fingerprint` is its JSON; with None, a worker is asked for it. This makes its own transaction.
    `fresh` names a request to hide earlier Scores, which joins only a round made by such a request.
    """
    if sum(map(len, blobs.values())) > _SENT_AT_ONCE:
        put_blobs(connection, blobs)  # before any lock, as this client may stall halfway
    with connection.transaction():
        copies_first = not spool.is_complete  # the digest is known only once all has been read
        if copies_first:
            _copy_entries(connection, spool)
        fixed = {name: value for name, value in spec.columns().items() if name not in _ADJUSTABLE}
        # Left out when off, so that a round which an earlier release left open is found.
        fixed = {name: value for name, value in fixed.items() if value or name not in _ADDED}
        digest = key_of(spool.keys.hexdigest(), fixed)
        digests = [key_of(digest, "fresh")] + ([] if fresh else [digest])
        digest = digests[-1]
        existing = _find_round(connection, study_name, spool.round_id, digests)
        if existing is None:
            if not copies_first:
                _copy_entries(connection, spool)
            study = _number_round(connection, study_name)
            put_blobs(connection, blobs)
            round = _insert_round(connection, study, spec, spool, digest, owner_client_id)
            if fresh:
                reset(connection, spec, fresh, applies=True)
            if fingerprint is None:
                return Submitted(round, wake(connection, round.id), resumed=False)
            return Submitted(round, pin_round(connection, study, round, fingerprint), resumed=False)
        raise psycopg.Rollback
    if fresh:
        reset(connection, spec, fresh, applies=False)  # its later rounds must not reset either
    connection.execute(
        "UPDATE rounds SET timeout = %s, max_concurrency = %s WHERE id = %s AND ended_at IS NULL",
        (spec.options.timeout, spec.options.max_concurrency, existing),
    )
    return Submitted(*join_round(connection, existing, owner_client_id), existing != spool.round_id)


def join_round(
    connection: Connection, round_id: int, owner_client_id: str
) -> tuple[RoundRow, list[Message]]:
    """Let a client's own workers take a round that is already open."""
    query = "SELECT join_round(%s, %s)"
    (messages,) = connection.execute(query, (round_id, owner_client_id)).fetchall()[0]
    round = get_round(connection, round_id)
    if round is None:
        raise InputError("The study was deleted just now. Run the command again.")
    return round, as_messages(messages)


def _insert_round(
    connection: Connection, study: StudyRow, spec: RoundSpec, spool: Spool, digest: str, client: str
) -> RoundRow:
    values = spec.columns() | {
        "id": spool.round_id,
        "study_id": study.id,
        "number": study.rounds,
        "state": "pinning",
        "digest": digest,
        "blobs": array(spec.blobs),
        "owner_client_ids": array([client]),
        "ranks_by_value": spec.ranking.keeps_scores,
        "submitted": spool.count,
        "remaining": spool.count + (spool.baseline_position == BASELINE_POSITION),
        "baseline_position": spool.baseline_position,
        "mean_bytes": spool.size // max(1, spool.count),
    }
    return insert_round(connection, values)


def _find_round(
    connection: Connection, study_name: str, round_id: int, digests: list[str]
) -> int | None:
    rows = connection.rows(
        """
        SELECT id FROM rounds WHERE id = %s
        UNION ALL
        SELECT r.id FROM studies s JOIN rounds r ON r.study_id = s.id
        WHERE s.name = %s AND r.ended_at IS NULL AND r.digest = ANY (%s::text[])
          -- Not one that a later round has left unable to promote.
          AND (r.advisory OR r.epoch = s.epoch OR (r.state = 'pinning' AND r.number = s.rounds))
        """,
        (round_id, study_name, array(digests)),
    )
    return rows[0][0] if rows else None


def _copy_entries(connection: Connection, spool: Spool) -> None:
    with (
        connection.cursor() as cursor,
        cursor.copy("COPY entries (round_id, position, key, body) FROM STDIN") as copy,
    ):
        for chunk in spool.chunks():
            copy.write(chunk)


def _number_round(connection: Connection, study_name: str) -> StudyRow:
    """The study, whose count of rounds is the new one's number. It locks that, then pruning."""
    rows = connection.rows(
        f"""
        INSERT INTO studies (name, rounds) VALUES (%s, 1)
        ON CONFLICT (name) DO UPDATE SET rounds = studies.rounds + 1
        RETURNING {", ".join(StudyRow._fields)}, {HOLD_OFF_PRUNING}
        """,
        (study_name,),
    )
    return StudyRow(*rows[0][:-1])
