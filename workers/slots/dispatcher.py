"""Answering a message that wakes a worker for a round, by starting slots on it."""

import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from unseat.store.queue.tickets import Ticket, grant_tickets
from unseat.store.queue.workers import live_workers
from unseat.store.records import Message
from unseat.store.rounds.history import get_round
from unseat.workers.served_scorers import ServedScorers
from unseat.workers.slots.free_slots import FreeSlots
from unseat.workers.slots.slot import ScoringSlot, SlotServices

#: A message waits so long for a busy GPU or the like, before it is left to another worker.
_RESOURCE_SECONDS = 0.25


class Dispatcher:
    def __init__(self, services: SlotServices, served: ServedScorers, lease: float) -> None:
        self._services, self._served, self._lease = services, served, lease
        self.free_slots = FreeSlots(services.options.slots)
        #: The slots at work, by ticket.
        self.held: dict[str, ScoringSlot] = {}

    def run_round(self, message: Message) -> dict[str, Any]:
        """Put free slots to work on a round until their turns end, and say what came of it."""
        free = self.free_slots.begin_task()
        try:
            slots: dict[str, ScoringSlot] | str = {}
            try:
                slots = self._start_slots(message, free)
            finally:
                self.free_slots.give_back(free - (0 if isinstance(slots, str) else len(slots)))
            if isinstance(slots, str):
                return {"skipped": slots}
            self.held |= slots
            first, *others = slots
            with ThreadPoolExecutor(len(slots)) as threads:
                running = threads.map(self._run_slot, others)
                totals = self._run_slot(first) + sum(running, Counter[str]())
            return {"slots": len(slots), "measured": 0, **totals}
        finally:
            self.free_slots.end_task()

    def _start_slots(self, message: Message, free: int) -> dict[str, ScoringSlot] | str:
        """The slots that the round can use, by ticket; or why there are none."""
        services = self._services
        round = services.database.autocommit(get_round, message.round_id)
        if round is None or round.state not in ("pinning", "scoring"):
            return "the round needs no more measuring"
        # A row can only choose among the scorers that this worker was started with.
        service = self._served.by_queue.get(round.queue)
        served = service and (service.identity.name, service.version, service.target)
        if service and served != (round.scorer, round.version, round.target):
            return "this worker does not serve the round's scorer"
        is_fit = free and not services.is_stopping() and not services.health.is_paused(round.queue)
        if service and is_fit and service.identity.needs:
            free = int(min(free, services.pool.room_for(service, _RESOURCE_SECONDS)))
            is_fit = free > 0
        if not (
            service
            and is_fit
            and round.admits(services.worker_id, services.options.owner_client_id)
        ):
            if any(worker.takes(round) for worker in services.database.autocommit(live_workers)):
                services.pass_on(message._replace(queue=round.queue), message.bounces + 1)
            return "this worker cannot take the round just now"
        offered = [
            Ticket(
                str(uuid.uuid4()),
                round,
                services.worker_id,
                self._lease,
                worker_name=services.worker_name,
            )
            for _ in range(free)
        ]
        tickets, messages = services.database.autocommit(
            grant_tickets, offered, may_defer=not message.bounces
        )
        # A message that has given way once must not do so again: the other's may be lost.
        services.outbox.send(each._replace(bounces=int(not tickets)) for each in messages)
        slots = {t.id: ScoringSlot(services, service, t, message.bounces) for t in tickets}
        return slots or "the round has its share of the slots"

    def _run_slot(self, ticket: str) -> Counter[str]:
        slot = self.held[ticket]
        try:
            slot.run()
        finally:
            del self.held[ticket]
            self.free_slots.give_back(1)
        return slot.totals
