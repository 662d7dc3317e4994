"""How a round that is being pinned follows on from its study's last one."""

from typing import NamedTuple

from unseat.store.database import Connection
from unseat.store.records import INCUMBENT_POSITION, RoundRow, StudyRow, parse_rule

# The round that the study is pinned by, and whether the incumbent has a live Score in a context.
_PREVIOUS = """
    SELECT id, number, scorer, version, problem_key, given_problem_key, rule, EXISTS (
        SELECT FROM outcomes o, LATERAL (SELECT * FROM scores WHERE id = o.score_id LIMIT 1) s
        WHERE o.round_id = %s AND o.position = %s AND s.context_id = %s
          AND (s.expires_at IS NULL OR s.expires_at > statement_timestamp()))
    FROM rounds WHERE id = %s
"""
_POSITION_OF_INCUMBENT = """
    SELECT min(position) FROM entries WHERE round_id = %s
      AND key = (SELECT key FROM entries WHERE round_id = %s AND position = %s)
"""
_COPY_INCUMBENT = """
    INSERT INTO entries (round_id, position, key, body)
    SELECT %s, %s, key, body FROM entries WHERE round_id = %s AND position = %s
"""


class Epoch(NamedTuple):
    """Rounds with one epoch may be compared. One with none cannot move the incumbent."""

    number: int | None = None
    #: The study's newest round with this scorer, problem and ordering.
    pinned_by: int | None = None
    changed: str | None = None
    #: Where the incumbent is in this round, if it must be measured again.
    incumbent_position: int | None = None


class _Previous(NamedTuple):
    id: int
    number: int
    scorer: str
    version: str
    problem_key: str
    given_problem_key: str
    rule: str
    is_incumbent_scored: bool


def enter_epoch(connection: Connection, study: StudyRow, round: RoundRow, context_id: int) -> Epoch:
    """An empty one for an advisory round, and where a later round has moved the study on."""
    if round.advisory:
        return Epoch()
    asked = study.winner_round_id, study.winner_position, context_id, study.pinned_by
    if not (rows := connection.rows(_PREVIOUS, asked)):
        return Epoch(study.epoch + 1, round.id, None, _enter_incumbent(connection, study, round))
    previous = _Previous(*rows[0])
    changes = _changes(previous, round)
    is_same_question = not changes and parse_rule(previous.rule).ordering == round.ranking.ordering
    is_late = previous.number > round.number
    if is_late and not is_same_question:
        return Epoch()
    is_same_context = context_id == study.context_id
    is_scored = previous.is_incumbent_scored and round.shares_scores
    return Epoch(
        study.epoch if is_same_question and is_same_context else study.epoch + 1,
        previous.id if is_late else round.id,
        None if is_same_context else " and ".join(changes) or "fingerprint",
        None if is_scored else _enter_incumbent(connection, study, round),
    )


def _changes(previous: _Previous, round: RoundRow) -> list[str]:
    changes = []
    if (previous.scorer, previous.version) != (round.scorer, round.version):
        changes.append("scorer")
    if previous.problem_key != round.problem_key:
        same_words = previous.given_problem_key == round.given_problem_key
        changes.append("fingerprint" if same_words else "problem")
    return changes


def _enter_incumbent(connection: Connection, study: StudyRow, round: RoundRow) -> int | None:
    """The incumbent's position in this round: its own, unless the round holds it anyway."""
    if (ref := study.incumbent_ref) is None:
        return None
    (duplicate,) = connection.execute(_POSITION_OF_INCUMBENT, (round.id, *ref)).fetchall()[0]
    if duplicate is not None:
        return int(duplicate)
    connection.execute(_COPY_INCUMBENT, (round.id, INCUMBENT_POSITION, *ref))
    return INCUMBENT_POSITION
