"""The reducer: it decides each finished round once, under its study's lock."""

from dataclasses import replace

from unseat.errors import InputError
from unseat.store.connection import is_passing
from unseat.store.database import Connection
from unseat.store.locks import lock_study_of
from unseat.store.records import RoundRow, StudyRow
from unseat.store.rounds.history import open_rounds
from unseat.store.rounds.transitions import begin_final, end_round, set_incumbent
from unseat.workers.decision import CannotCompare, Decision, best_challenger, decide


class _Undecidable(Exception):
    def __init__(self, round: RoundRow, error: Exception) -> None:
        self.round, self.error = round, error


def reduce_study(connection: Connection, round_id: int) -> list[tuple[RoundRow, Decision]]:
    """Decide every finished round of this round's study, in the order they finished.

    This makes its own transaction.
    """
    errors: dict[int, Exception] = {}
    while True:
        try:
            with connection.transaction():
                return _reduce(connection, round_id, errors)
        except _Undecidable as failed:
            # A failed query spoils its transaction, so the next one records the error.
            errors[failed.round.id] = failed.error


def _reduce(
    connection: Connection, round_id: int, errors: dict[int, Exception]
) -> list[tuple[RoundRow, Decision]]:
    if (study := lock_study_of(connection, round_id)) is None:
        return []
    decided = []
    for round in open_rounds(connection, study.id):
        if round.state != "reducing":
            continue
        if round.id in errors:
            decision = _abort(connection, round, errors[round.id])
        else:
            decision = _conclude(connection, study, round)
        if ref := decision.incumbent_ref:
            study = study._replace(winner_round_id=ref.round_id, winner_position=ref.position)
        decided.append((round, decision))
    return decided


def _conclude(connection: Connection, study: StudyRow, round: RoundRow) -> Decision:
    try:
        challenger, infeasible = best_challenger(connection, round)
        decision = decide(connection, study, round, challenger)
    except CannotCompare as obstacle:
        decision = Decision(f"Nothing was promoted: {obstacle}")
    except Exception as error:
        if is_passing(error):
            raise  # the store's doing, so the reducer runs again
        raise _Undecidable(round, error) from error
    if decision.final:
        return replace(decision, messages=begin_final(connection, round, decision.final))
    if decision.incumbent_ref and decision.incumbent_ref != study.incumbent_ref:
        set_incumbent(connection, study.id, decision.incumbent_ref)
    end_round(
        connection,
        round,
        "decided",
        decision.reason,
        promoted=decision.winner is not None,
        infeasible=infeasible,
    )
    return decision


def _abort(connection: Connection, round: RoundRow, error: Exception) -> Decision:
    """Left open, this round would hold up every later one of its study."""
    is_bad_input = isinstance(error, InputError)
    cause = str(error) if is_bad_input else f"The round could not be decided: {error!r}."
    reason = f"{cause} Nothing was promoted, and the Scores are cached."
    end_round(connection, round, "aborted", reason, bad_input=is_bad_input)
    return Decision(reason)
