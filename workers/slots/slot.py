"""One slot at work on one round: it claims, measures and writes until its turn ends."""

import functools
import logging
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from unseat.errors import Drifted, InputError, UnseatError
from unseat.store.database import Database, StoreError, StoreUnavailable
from unseat.store.queue.results import Report, TicketLost, report_and_claim
from unseat.store.queue.tickets import Ticket
from unseat.store.records import Message
from unseat.store.rounds.history import get_round
from unseat.store.rounds.transitions import decline_round, pin_with_ticket, repin
from unseat.workers.freshness.input_guard import CopyDiffers, InputGuard, KnownInputs
from unseat.workers.health import Health, WorkerUnfit
from unseat.workers.logs import log_failures, working_on
from unseat.workers.pool import Pool
from unseat.workers.pooled_process import PooledProcess, ScorerChanged
from unseat.workers.scorer_process.handle import ProcessDied
from unseat.workers.sender import Outbox
from unseat.workers.served_scorers import ServedScorer, WorkerOptions
from unseat.workers.slots.claim_runner import ClaimRunner
from unseat.workers.slots.runtime_requests import RuntimeRequests

log = logging.getLogger("unseat")


@dataclass(frozen=True)
class SlotServices:
    """What all of a worker's slots share."""

    worker_id: str
    worker_name: str
    options: WorkerOptions
    database: Database
    outbox: Outbox
    pool: Pool
    health: Health
    is_stopping: Callable[[], bool]
    #: Called when the worker cannot serve a scorer: for now, or with `True` for good.
    on_unfit: Callable[[str, str, bool], None]
    #: Sends a message back to its queue, for another worker or a later try.
    pass_on: Callable[[Message, int], None]
    known_inputs: KnownInputs


class ScoringSlot:
    def __init__(
        self, services: SlotServices, service: ServedScorer, ticket: Ticket, bounces: int
    ) -> None:
        self._services = services
        self._service = service
        self._ticket = ticket
        self._bounces = bounces
        self._runner: ClaimRunner | None = None
        self._guard: InputGuard | None = None
        self._is_abandoned = False
        #: What came of its work, for Flower.
        self.totals: Counter[str] = Counter()

    def abandon(self) -> None:
        """Stop at once, and charge no candidate for it. Any thread may call this."""
        self._is_abandoned = True
        if runner := self._runner:
            runner.abandon()

    def run(self) -> None:
        round = self._ticket.round
        try:
            with working_on(round):
                self._run()
        except TicketLost:
            self.totals["refused"] += bool(self._ticket.items)
            now = self._services.database.autocommit(get_round, round.id)
            if self._ticket.items and now and now.state != "cancelled" and now.pins == round.pins:
                log.warning("Study %r, round %d: the claim was lost.", round.study, round.number)

    def _run(self) -> None:
        services, queue = self._services, self._ticket.round.queue
        try:
            member = services.pool.check_out(self._service)
            if member is None:
                self._wait_for_resource()
                return
            try:
                self._work(member)
            finally:
                services.pool.check_in(member)
        except (TicketLost, StoreUnavailable):
            raise
        except (WorkerUnfit, ScorerChanged, OSError, MemoryError) as error:
            services.on_unfit(queue, str(error) or repr(error), isinstance(error, ScorerChanged))
            try:
                self._write(self._runner.take_report() if self._runner else Report(), "stop")
            except (Drifted, CopyDiffers):
                self._write(Report(), "stop")
            self.totals["unfit"] += 1
        except ProcessDied:
            self.totals["interrupted"] += 1  # reading the fingerprint; the sweep counts the try
            if self._is_abandoned:
                self._write(Report(), "stop")
        except Drifted as drift:
            self._change_round(repin, str(drift))
            self.totals["drifted"] += 1
        except Exception as error:
            self._decline(error)

    def _work(self, member: PooledProcess) -> None:
        services, ticket = self._services, self._ticket
        guard = self._guard = InputGuard(
            services.database,
            ticket.worker_id,
            services.known_inputs,
            ticket.round,
            self._service,
            member,
        )
        guard.begin()
        requests = RuntimeRequests(services.database, ticket.round, services.options.targets)
        say = functools.partial(services.health.note, ticket.round.queue)
        runner = self._runner = ClaimRunner(
            ticket, self._service, member, requests, self._keep, say
        )
        if self._is_abandoned:
            runner.abandon()
        try:
            if ticket.round.state == "pinning":
                fingerprint = runner.read_fingerprint()
                seen = guard.look(fingerprint)
                services.outbox.send(
                    services.database.transaction(pin_with_ticket, ticket, fingerprint, seen)
                )
                self.totals["pinned"] += 1
                return
            while self._write(runner.take_report(), self._next_step(member)):
                if ticket.items:
                    runner.measure()
                    services.health.succeeded(ticket.round.queue)
        finally:
            runner.close()

    def _next_step(self, member: PooledProcess) -> Literal["claim", "stop"]:
        is_over = self._is_abandoned or self._services.is_stopping() or not member.process.is_alive
        return "stop" if is_over else "claim"

    def _keep(self, report: Report) -> None:
        self._write(report, "keep")

    def _write(self, report: Report, then: Literal["keep", "claim", "stop"]) -> bool:
        """Whether the ticket lives on."""
        if self._guard and (report.measured or report.failures):
            self._guard.check()
        services = self._services
        is_held, messages = services.database.autocommit(
            report_and_claim, self._ticket, report, then
        )
        # Someone is waiting for a finished round, and this slot has no more to do.
        is_finished = not is_held and any(message.task == "reduce" for message in messages)
        (services.outbox.send_now if is_finished else services.outbox.send)(messages)
        log_failures(self._ticket.round, report.failures)
        self.totals["measured"] += len(report.measured)
        self.totals.update(failure.kind for failure in report.failures)
        return is_held

    def _wait_for_resource(self) -> None:
        services = self._services
        _, messages = services.database.autocommit(report_and_claim, self._ticket, Report(), "stop")
        for message in messages:
            services.pass_on(message, self._bounces + 1)
        self.totals["no connection free"] += 1

    def _decline(self, error: Exception) -> None:
        round, reason = self._ticket.round, str(error)
        if isinstance(error, StoreError) or not isinstance(error, UnseatError):
            log.exception("A task failed.")
            name = self._services.worker_name
            reason = f"The worker {name} failed with {error!r}. Its log has the traceback."
        log.warning("Study %r, round %d is declined: %s", round.study, round.number, reason)
        self._services.health.note(round.queue, f"It handed its work back: {reason}")
        self._change_round(decline_round, reason, bad_input=isinstance(error, InputError))
        self.totals["declined"] += 1

    def _change_round(self, change: Callable[..., list[Message]], *args: Any, **kw: Any) -> None:
        services = self._services
        services.outbox.send(services.database.autocommit(change, self._ticket, *args, **kw))
