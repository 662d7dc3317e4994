"""Fixing a round's context, and finishing at once whatever the cache already knows."""

from unseat.store.cache.changes import explain_change
from unseat.store.cache.contexts import SeenInputs, choose_context
from unseat.store.database import Connection, storable
from unseat.store.queue.tickets import as_messages, wake
from unseat.store.records import INCUMBENT_POSITION, Message, RoundRow, StudyRow
from unseat.store.rounds.epochs import enter_epoch

#: The live Score for the key `e.key`. LIMIT 1 keeps it an index probe.
_CACHE_PROBE = """
    SELECT s.id, CASE WHEN s.feasible THEN s.value END AS value FROM scores s
    WHERE s.context_id = %(context)s AND s.key = e.key
      AND (s.expires_at IS NULL OR s.expires_at > statement_timestamp())
    LIMIT 1
"""
# Hashing a context's Scores costs a fifth as much for each as a probe does. Any that can expire
# are left for the claims to find.
_HASH_JOIN = """
    JOIN (SELECT id, key, CASE WHEN feasible THEN value END AS value FROM scores
          WHERE context_id = %(context)s AND expires_at IS NULL) hit ON hit.key = e.key
"""
_PLAN_FOR_HASHING = """
    SET LOCAL enable_nestloop = off; SET LOCAL enable_mergejoin = off;
    SET LOCAL enable_bitmapscan = on; SET LOCAL work_mem = '32MB'
"""
_PLAN_AS_USUAL = """
    SET LOCAL enable_nestloop = on; SET LOCAL enable_mergejoin = on;
    SET LOCAL enable_bitmapscan = off
"""
_FEWEST_TO_HASH = 2000
_MOST_SCORES_PER_ENTRY = 5


def pin_round(
    connection: Connection,
    study: StudyRow,
    round: RoundRow,
    fingerprint: str,
    seen: SeenInputs | None = None,
) -> list[Message]:
    """Move a round from pinning to scoring, unless a worker must first look at its inputs.

    Gives the messages that it needs either way. The caller has locked the study and pruning.
    """
    context_id = choose_context(connection, round, fingerprint, seen)
    if context_id is None:
        return wake(connection, round.id)
    why = explain_change(connection, round, study.context_id, context_id, seen)
    epoch = enter_epoch(connection, study, round, context_id)
    by_hashing = _is_worth_hashing(connection, round, context_id)
    if by_hashing:
        connection.execute(_PLAN_FOR_HASHING)
    (messages,) = connection.rows(
        f"""
        WITH moved AS (
            UPDATE studies SET
                epoch = %(epoch)s, pinned_by = %(pinned_by)s, context_id = %(context)s
            WHERE id = %(moved_study)s
        ), found AS (
            INSERT INTO outcomes (round_id, position, score_id, value, cached)
            SELECT e.round_id, e.position, hit.id, hit.value, true
            FROM entries e {_HASH_JOIN if by_hashing else f", LATERAL ({_CACHE_PROBE}) hit"}
            WHERE e.round_id = %(round)s AND %(shared)s
              AND EXISTS (SELECT FROM scores WHERE context_id = %(context)s)
            ORDER BY e.position
            RETURNING position >= 0 AS counted, value
        ), sums AS (
            SELECT count(*) AS entries, count(*) FILTER (WHERE counted) AS cached,
                   count(*) FILTER (WHERE counted AND value IS NULL) AS infeasible,
                   max(value) FILTER (WHERE counted) AS best
            FROM found
        ), pinned AS (
            UPDATE rounds r SET
                state = 'scoring', context_id = %(context)s, epoch = %(epoch)s,
                changed = %(changed)s, change_reason = %(why)s,
                incumbent_position = %(incumbent)s, pins = pins + 1, cursor = -2, wakeups = 0,
                remaining = remaining + %(added)s - sums.entries,
                unseen = remaining + %(added)s - sums.entries,
                cached = sums.cached, infeasible = sums.infeasible,
                best = CASE WHEN ranks_by_value THEN sums.best END
            FROM sums WHERE id = %(round)s RETURNING r
        )
        SELECT wake_locked(r, false) FROM pinned
        """,
        {
            "round": round.id,
            "context": context_id,
            "shared": round.shares_scores,
            "moved_study": None if epoch.number is None else study.id,
            "epoch": epoch.number,
            "pinned_by": epoch.pinned_by,
            "changed": epoch.changed,
            "why": why and storable(why),
            "incumbent": epoch.incumbent_position,
            "added": int(epoch.incumbent_position == INCUMBENT_POSITION),
        },
    )[0]
    if by_hashing:
        connection.execute(_PLAN_AS_USUAL)
    return as_messages(messages)


def _is_worth_hashing(connection: Connection, round: RoundRow, context_id: int) -> bool:
    if round.submitted < _FEWEST_TO_HASH or round.ttl or not round.shares_scores:
        return False
    query = "SELECT scores FROM contexts WHERE id = %s"
    (scores,) = connection.execute(query, (context_id,)).fetchall()[0]
    return bool(scores < _MOST_SCORES_PER_ENTRY * round.submitted)
