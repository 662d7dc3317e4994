"""A round's changes of state other than progress. The logic is in `queue/sql/transitions.sql`."""

from __future__ import annotations

from typing import Any

from unseat.core.ranking.noise import Final
from unseat.store.cache.contexts import SeenInputs
from unseat.store.database import Connection, array, storable
from unseat.store.locks import hold_off_pruning, lock_study
from unseat.store.queue.results import TicketLost
from unseat.store.queue.tickets import Ticket, as_messages
from unseat.store.records import EntryRef, Message, RoundRow
from unseat.store.rounds.pinning import pin_round

MOST_REPINS = 3
# One worker may lack a key or a program, but several that refuse a problem agree on it.
_MOST_REFUSALS_OF_INPUT = 3


def pin_with_ticket(
    connection: Connection, ticket: Ticket, fingerprint: str, seen: SeenInputs
) -> list[Message]:
    """Pin a round to the fingerprint and the inputs that a worker read. Needs a transaction."""
    round = ticket.round
    study = lock_study(connection, round.study_id)
    hold_off_pruning(connection)
    query = "SELECT drop_ticket(%(ticket)s) WHERE lock_ticket(%(round)s, %(ticket)s)"
    if not connection.execute(query, {"round": round.id, "ticket": ticket.id}).rowcount:
        raise TicketLost
    assert study is not None
    return pin_round(connection, study, round, fingerprint, seen)


def repin(connection: Connection, ticket: Ticket, what_moved: str) -> list[Message]:
    """Start a round over because its target has drifted, or give up if it keeps doing so."""
    if ticket.round.pins <= MOST_REPINS:
        return _fenced(connection, "SELECT unpin_round(%s, %s)", ticket)
    reason = (
        f"The target kept changing: the round started over {MOST_REPINS} times, and promoted "
        f"nothing. {what_moved}"
    )
    return decline_round(connection, ticket, reason, enough=1)


def decline_round(
    connection: Connection,
    ticket: Ticket,
    reason: str,
    *,
    bad_input: bool = False,
    enough: int | None = None,
) -> list[Message]:
    """Leave a round to the other workers. If there are none, it is aborted with `reason`."""
    enough = _MOST_REFUSALS_OF_INPUT if bad_input else enough
    query = "SELECT decline_round(%s, %s, %s, %s, %s, %s)"
    return _fenced(connection, query, ticket, ticket.worker_id, storable(reason), bad_input, enough)


def cancel_round(connection: Connection, round: RoundRow) -> list[Message]:
    return as_messages(connection.execute("SELECT cancel_round(%s)", (round.id,)).fetchall()[0][0])


def end_round(
    connection: Connection,
    round: RoundRow,
    state: str,
    reason: str,
    *,
    promoted: bool = False,
    bad_input: bool = False,
    infeasible: int | None = None,
) -> None:
    connection.rows(
        "SELECT end_round(%s, %s, %s, %s, %s, %s)",
        (round.id, state, storable(reason), promoted, bad_input, infeasible),
    )


def set_incumbent(connection: Connection, study_id: int, ref: EntryRef) -> None:
    connection.execute(
        "UPDATE studies SET winner_round_id = %s, winner_position = %s WHERE id = %s",
        (*ref, study_id),
    )


def _fenced(connection: Connection, query: str, ticket: Ticket, *more: Any) -> list[Message]:
    (messages,) = connection.execute(query, (ticket.round.id, ticket.id, *more)).fetchall()[0]
    if messages is None:
        raise TicketLost
    return as_messages(messages)


def begin_final(connection: Connection, round: RoundRow, final: Final) -> list[Message]:
    """Reopen a round that is being decided, for its leaders alone."""
    given = round.id, array(final.positions), final.repeats
    return as_messages(connection.execute("SELECT begin_final(%s, %s, %s)", given).fetchall()[0][0])
