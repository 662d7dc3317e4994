"""One worker: what it serves, and what it tells the store of itself."""

import contextlib
import logging
import math
import os
import socket
import threading
import time
import uuid
from collections.abc import Callable
from typing import NamedTuple

from unseat.core.identity.names import ScorerIdentity
from unseat.core.needs import why_unmet
from unseat.errors import InputError, UnseatError
from unseat.redaction import redact, remember_passwords
from unseat.settings import Timings
from unseat.store.cache.versions import register_version
from unseat.store.database import Database, StoreUnavailable
from unseat.store.queue.recovery import missing_messages
from unseat.store.queue.workers import Heartbeat, renew, sign_off
from unseat.store.records import Message
from unseat.workers.freshness.input_guard import KnownInputs
from unseat.workers.health import Health
from unseat.workers.pool import Pool
from unseat.workers.sender import Outbox, Sender
from unseat.workers.served_scorers import (
    ANY_SHIPPED,
    ScorerSource,
    ServedScorer,
    ServedScorers,
    WorkerOptions,
)
from unseat.workers.slots.dispatcher import Dispatcher
from unseat.workers.slots.slot import SlotServices

log = logging.getLogger("unseat")

#: Slots take turns at these. The heartbeat and the sweep each have one more.
SLOT_CONNECTIONS = 4
#: A command waits for its own worker, so that one gives up in the end.
_MOST_PAUSES_OF_EMBEDDED = 5
_BOUNCE_SECONDS = 0.005
_MOST_BOUNCES = 20


class Databases(NamedTuple):
    worker_id: str
    patient: Database  # waits out any outage: it carries results
    impatient: Database  # gives up at once: it serves chores that will come round again


def worker_databases(url: str, timings: Timings) -> Databases:
    worker_id = str(uuid.uuid4())
    name = f"unseat worker {worker_id}"
    return Databases(
        worker_id,
        Database(url, name=name, patience=math.inf, connections=SLOT_CONNECTIONS),
        # A heartbeat that meets silence leaves time for another within the lease.
        Database(url, name=name, patience=0, connections=2, silence=min(3, timings.lease / 4)),
    )


class Worker:
    def __init__(
        self,
        databases: Databases,
        sender: Sender,
        installation: str,
        options: WorkerOptions,
        timings: Timings,
    ) -> None:
        remember_passwords(*options.targets.values())
        self.id, self.database, self.impatient_database = databases
        self.name = f"unseat-{os.getpid()}@{socket.gethostname()}"
        self.sender = sender
        self.options = options
        self.timings = timings
        self.served = ServedScorers(installation, sorted(options.targets))
        self.pool = Pool(self.database, options, timings)
        self.stopping = threading.Event()
        self.on_queues_change: Callable[[], None] = lambda: None
        self.on_retire: Callable[[ScorerIdentity, str], None] = lambda *_: None
        self._health = Health()
        self._outbox = Outbox(sender)
        self._known_inputs = KnownInputs()
        self._input_digests: dict[ScorerIdentity, dict[str, str]] = {}
        self._retired: list[ServedScorer] = []
        self._refusals: dict[str, str] = {}
        services = SlotServices(
            *(self.id, self.name, options, self.database, self._outbox, self.pool, self._health),
            *(self.stopping.is_set, self._step_back, self._pass_on, self._known_inputs),
        )
        self.dispatcher = Dispatcher(services, self.served, timings.lease)
        self._presence_lock = threading.Lock()
        self._announced: list[str] | None = None  # the queues in its last heartbeat
        self._has_left = False

    def serve(self, source: ScorerSource) -> ScorerIdentity:
        identity = self.pool.inspect(source)
        if identity.runs_commands and not self.options.allow_commands:
            raise InputError(
                f"The scorer {identity.name} runs commands that it reads from the store. "
                "Add --allow-commands if you trust whoever can write there."
            )
        self.database.autocommit(register_version, identity)
        if lack := why_unmet(identity.needs, self.options.resources):
            reason = f"The scorer {identity.name} {lack}"
            if self.options.owner_client_id or source.bundle:
                raise InputError(reason)
            log.warning("%s", reason)  # its other scorers are still served
            self._refusals[self.served.queue_of(identity)] = reason
            return identity
        self.served.add(source, identity)
        self.on_queues_change()
        # A round sends messages only for workers that the store knows of.
        if self._announced is not None or self.options.owner_client_id:
            self.heartbeat()
        return identity

    def stop_serving(self, source: ScorerSource) -> bool:
        """False while one of its processes is still at work."""
        self.served.remove(source)
        self.on_queues_change()
        return self.pool.end_processes(source)

    def report_problem(self, queue: str, reason: str | None) -> None:
        """Say why it does not serve a queue, for as long as that holds."""
        if reason is None:
            self._refusals.pop(queue, None)
        elif self._refusals.get(queue) != (reason := redact(reason)):
            log.warning("%s", reason)
            self._refusals[queue] = reason
            self.heartbeat()

    def follow_files(self) -> None:
        """Serve a scorer again whose edit was undone, and see what state the inputs are in."""
        for service in [each for each in self._retired if not each.identity.changed_files()]:
            self._retired.remove(service)
            with contextlib.suppress(UnseatError):
                log.info("Its files are as they were, so %s is back.", self.serve(service.source))
        identities = {service.identity for service in self.served.by_queue.values()}
        for member in self.pool.members():
            for identity in (each for each in list(member.loaded.values()) if not each.is_pinned):
                inputs = member.process.inputs.read()
                self._known_inputs.learn(identity, inputs, list(inputs.read))
        self._known_inputs.keep_only(identities)
        self._input_digests = {each: self._known_inputs.digests(each) for each in identities}

    def queues_to_consume(self) -> set[str]:
        return {queue for queue in self.served.by_queue if not self._health.is_paused(queue)}

    def heartbeat(self) -> None:
        """Renew every lease, and stop the work that is no longer this worker's."""
        with self._presence_lock, contextlib.suppress(StoreUnavailable):
            if self._has_left:
                return
            began, lease, presence = time.monotonic(), self.timings.lease, self._presence()
            held, resource_leases = dict(self.dispatcher.held), self.pool.lease_ids()
            database = self.impatient_database
            still_held = database.autocommit(renew, presence, [*held, *resource_leases], lease)
            self.pool.renew(began + lease, lost=set(resource_leases) - still_held)
            for ticket in held.keys() - still_held:
                held[ticket].abandon()
            if presence.queues != self._announced:
                self._announced = presence.queues
                self._outbox.send(database.autocommit(missing_messages, []))

    def abandon_work(self) -> None:
        for slot in list(self.dispatcher.held.values()):
            slot.abandon()

    def leave(self) -> None:
        if self.database.is_closed:
            return  # the first call may still be waiting for a store that is frozen
        self.database.close()
        with contextlib.suppress(StoreUnavailable):
            self.pool.close()
        with self._presence_lock, contextlib.suppress(StoreUnavailable):
            self._has_left = True
            self.impatient_database.autocommit(sign_off, self.id)
        self.impatient_database.close()
        self._outbox.flush()

    def _pass_on(self, message: Message, bounces: int) -> None:
        if bounces <= _MOST_BOUNCES:  # after that, the sweep brings it round again
            self.stopping.wait(_BOUNCE_SECONDS * (bounces - 1))
            self._outbox.send([message._replace(bounces=bounces)])

    def _step_back(self, queue: str, cause: str, for_good: bool) -> None:
        """Stop taking a scorer's work, and tell the store why."""
        service, cause = self.served.by_queue.get(queue), redact(cause).rstrip(".")
        if service is None:
            return
        if not for_good:
            pauses = self._health.pause(queue, f"{cause}.")
            for_good = bool(self.options.owner_client_id) and pauses >= _MOST_PAUSES_OF_EMBEDDED
        if for_good:
            reason = f"The worker no longer serves {service.identity}: {cause}."
            log.warning("%s Restart it to serve the scorer as it is now.", reason)
            self.served.remove(service.source, service.identity)
            if not self.options.owner_client_id and service.identity.changed_files():
                self._retired.append(service)
            self.on_retire(service.identity, reason)
        self.on_queues_change()
        self.heartbeat()

    def _presence(self) -> Heartbeat:
        serving = not self.stopping.is_set()
        accepts = [ANY_SHIPPED] if self.options.accept_code else []
        return Heartbeat(
            id=self.id,
            name=self.name,
            host=socket.gethostname(),
            owner_client_id=self.options.owner_client_id,
            slots=self.options.slots,
            target_connections=self.options.target_connections,
            queues=list(self.served.by_queue) if serving else [],
            paused_queues=list(filter(self._health.is_paused, list(self.served.by_queue))),
            serves=self.served.describe(self._input_digests, self.options.resources) + accepts
            if serving
            else [],
            problems=self._refusals | self._health.problems(),
        )
