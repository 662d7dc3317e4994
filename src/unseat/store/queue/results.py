"""Writing what a slot measured, and claiming more. The logic is in `sql/write.sql`."""

import contextlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from unseat.core.score import load_score
from unseat.errors import InputError
from unseat.store.database import Connection, array, storable
from unseat.store.queue.tickets import Item, Ticket, as_messages
from unseat.store.records import Message, RoundRow

#: A claim aims at this much work; `claim_size` in `sql/claim.sql` says why.
CLAIM_SECONDS = 1.0


class Tries(NamedTuple):
    most: int
    #: What the candidate's status becomes on its last try.
    status: str
    #: The column of `failures` that counts them.
    counter: str = ""


#: How often each kind of failure may befall a candidate in a round.
TRIES = {
    "error": Tries(1, "error"),
    "pruned": Tries(1, "pruned"),
    "timeout": Tries(1, "timeout"),
    "crash": Tries(3, "crashed", "crashes"),
    "exhausted": Tries(3, "error", "crashes"),  # of memory or descriptors, in a new process
    "disk": Tries(3, "error", "crashes"),  # full, and no other worker is fit
    "retry": Tries(5, "error", "retries"),
    "loss": Tries(5, "crashed", "losses"),  # the whole worker went: seldom the candidate's doing
}


class TicketLost(Exception):
    """The round has ended, or the lease ran out and the work is someone else's."""


class Measured(NamedTuple):
    """A Score as its process wrote it. The text goes to Postgres without being parsed here."""

    item: Item
    seconds: str
    value: str
    feasible: str  # t or f
    detail: str
    samples: str
    trace: str = ""
    files_id: str = ""


class AttemptFailure(NamedTuple):
    item: Item
    kind: str  # a key of TRIES
    reason: str
    traceback: str | None = None
    retry_after: float | None = None
    #: The try stored new memos, so its earlier retries are forgiven.
    made_progress: bool = False
    seconds: float | None = None
    trace: str | None = None

    def as_json(self, worker: str | None) -> dict[str, Any]:
        texts = {"reason": self.reason, "traceback": self.traceback}
        return {
            **self._asdict(),
            **TRIES[self.kind]._asdict(),
            **{name: text and storable(text) for name, text in texts.items()},
            "item": None,
            "worker": worker,
            "position": self.item.position,
        }


@dataclass
class Report:
    """What has become of a ticket's items since its last report."""

    measured: list[Measured] = field(default_factory=list)
    failures: list[AttemptFailure] = field(default_factory=list)
    #: These stay claimed. Any that the report does not name go back to the round.
    kept: Sequence[Item] = ()
    pace: float | None = None


def report_and_claim(
    connection: Connection, ticket: Ticket, report: Report, then: Literal["keep", "claim", "stop"]
) -> tuple[bool, list[Message]]:
    """Store a report, and bring `ticket` up to date. Also says whether the ticket lives on.

    It is one statement, and must run outside a transaction.
    """
    round = ticket.round
    unreported = {item.position: ordinal for ordinal, item in enumerate(ticket.items, 1)}
    columns = list(zip(*report.measured, strict=True)) or [()] * len(Measured._fields)
    items, seconds, values, feasibles, *texts = columns
    ordinals = [unreported.pop(item.position) for item in items]
    kept = [unreported.pop(item.position) for item in report.kept]
    for failure in report.failures:
        del unreported[failure.item.position]
    parameters = (
        *(round.id, ticket.id, ticket.step, ticket.worker_id, ticket.lease, then),
        *map(array, (ordinals, seconds, values, feasibles)),
        *("\n".join(lines) if any(lines) else "" for lines in texts),
        *(ticket.worker_name, _best_as_ranked(round, report.measured), report.pace),
        json.dumps([failure.as_json(ticket.worker_name) for failure in report.failures]),
        *(array(unreported), array(kept)),
    )
    call = f"CALL report_and_claim({', '.join(['%s'] * len(parameters))})"
    fate, messages, timeout, positions, bodies = connection.rows(call, parameters)[0]
    if fate == "lost":
        raise TicketLost
    ticket.step += 1
    ticket.items = list(report.kept)
    if positions:
        ticket.items = list(map(Item, map(int, positions.split()), bodies.split("\n")))
    if timeout != round.options.timeout:  # the same command was run again with another
        ticket.round = replace(round, options=replace(round.options, timeout=timeout))
    return fate == "held", as_messages(messages)


def _best_as_ranked(round: RoundRow, measured: Sequence[Measured]) -> float | None:
    """For the progress bar alone. The reducer is the one to report a metric that is missing."""
    if round.ranking.keeps_scores:
        return None  # the store finds it
    scores = (
        (None, load_score(float(result.value), result.feasible == "t", result.detail))
        for result in measured
        if result.item.position >= 0
    )
    with contextlib.suppress(InputError):
        if best := round.ranking.best(scores):
            return round.ranking.sign * best[1].value
    return None
