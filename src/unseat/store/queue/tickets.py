"""Tickets: a worker's slots at work on a round. The logic is in `sql/wake.sql`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from unseat.store.database import Connection, array
from unseat.store.records import Message, RoundRow


class Item(NamedTuple):
    position: int
    body: str


@dataclass(eq=False)
class Ticket:
    """One slot's right to work on a round, and the candidates that it has claimed."""

    id: str
    round: RoundRow
    worker_id: str
    lease: float
    #: How many of its reports the store has taken. Each write must name it.
    step: int = 0
    items: list[Item] = field(default_factory=list)
    worker_name: str | None = None


def grant_tickets(
    connection: Connection, offered: Sequence[Ticket], *, may_defer: bool
) -> tuple[Sequence[Ticket], list[Message]]:
    """Those that the round can use. With `may_defer`, none if a round with fewer slots waits."""
    first, ids = offered[0], array(ticket.id for ticket in offered)
    round = first.round
    known = round.state, round.pins, round.finalists is not None
    granted, messages = connection.rows(
        "SELECT * FROM grant_tickets(%s, %s, %s, %s, %s, %s, %s, %s)",
        (round.id, *known, first.worker_id, ids, may_defer, first.lease),
    )[0]
    return offered[:granted], as_messages(messages)


def wake(connection: Connection, round_id: int) -> list[Message]:
    """The messages that a round needs now: its reducer's, or some for more slots."""
    return as_messages(connection.rows("SELECT wake(%s)", (round_id,))[0][0])


def as_messages(rows: list[list[Any]]) -> list[Message]:
    return [Message(*row) for row in rows]
