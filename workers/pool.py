"""A worker's scorer processes: started when needed, reused, and given leases on resources."""

import contextlib
import os
import threading
import time
import uuid
from collections.abc import Collection, Mapping

from unseat.core.identity.names import ScorerIdentity
from unseat.errors import UnseatError
from unseat.settings import Timings
from unseat.store.database import Database
from unseat.store.queue.workers import end_lease, take_lease
from unseat.workers.pooled_process import PooledProcess
from unseat.workers.resources import Allotments, SharedResource, connections_to
from unseat.workers.scorer_process.handle import ProcessDied, ScorerProcess
from unseat.workers.scorer_process.protocol import ReleaseResource
from unseat.workers.served_scorers import ScorerSource, ServedScorer, WorkerOptions

_LEASE_IDLE_SECONDS = 2.0
_RELEASE_SECONDS = 5.0


class Pool:
    def __init__(self, database: Database, options: WorkerOptions, timings: Timings) -> None:
        self._database = database
        self._options = options
        self._timings = timings
        # Hundreds of imports at once would each pass the limit on loading.
        self._starting = threading.Semaphore(max(4, 2 * (os.cpu_count() or 1)))
        self._lock = threading.Condition()  # notified when a process becomes idle or ends
        self._allotments = Allotments(options.resources)
        self._idle: list[PooledProcess] = []
        self._members: set[PooledProcess] = set()

    def inspect(self, source: ScorerSource) -> ScorerIdentity:
        """Load a scorer afresh in a process of its own, which then stays ready for work."""
        spare = self._take_idle(source.process_kind) if source.process_kind == "built-in" else None
        member = spare or self._start(source, {})
        assert member is not None
        try:
            identity = member.load(source)
            if identity.needs:
                member.process.stop()  # it loaded without them
            return identity
        finally:
            self.check_in(member)

    def room_for(self, service: ServedScorer, seconds: float) -> float:
        """How many more of its candidates have what they need, after waiting so long for one."""

        def room() -> float:
            idle = [member.allotment for member in self._idle]
            return self._allotments.room(service.identity.needs, without=idle)

        with self._lock:
            return self._lock.wait_for(room, seconds)

    def check_out(self, service: ServedScorer) -> PooledProcess | None:
        """A process ready for this service; None if its resource has no unit to spare."""
        source, resource = service.source, self._resource_of(service)
        with contextlib.ExitStack() as undo, contextlib.ExitStack() as turn:
            member = self._take_idle(source.process_kind, service)
            if member is None:
                turn.enter_context(self._starting)
                member = self._take_idle(source.process_kind, service)
                if (member := member or self._start(source, service.identity.needs)) is None:
                    return None
            undo.callback(self._discard, member)
            member.prepare(service)
            turn.close()
            is_ready = resource is None or self._acquire(member, resource)
            undo.pop_all()
        if is_ready:
            return member
        self.check_in(member)
        return None

    def check_in(self, member: PooledProcess) -> None:
        if not member.loaded or not member.process.is_alive:
            self._discard(member)
            return
        member.idle_since = time.monotonic()
        with self._lock:
            self._idle.append(member)
            self._lock.notify_all()
            # Room for two scorers to alternate on every slot without a restart.
            surplus = self._idle[: -max(2 * self._options.slots, len(self._options.scorers))]
            del self._idle[: len(surplus)]
        for oldest in surplus:
            self._discard(oldest)

    def members(self) -> list[PooledProcess]:
        with self._lock:
            return list(self._members)

    def end_processes(self, source: ScorerSource) -> bool:
        """End a scorer's idle processes. False if it has busy ones too."""
        with self._lock:
            idle = [member for member in self._idle if member.kind == source.process_kind]
            self._idle = [member for member in self._idle if member not in idle]
        for member in idle:
            self._discard(member)
        return all(member.kind != source.process_kind for member in self.members())

    def lease_ids(self) -> list[str]:
        with self._lock:
            return [member.lease_id for member in self._members if member.lease_id]

    def renew(self, lease_end: float, *, lost: Collection[str]) -> None:
        """Let the processes run on, except those whose resource may be someone else's by now."""
        with self._lock:
            members = list(self._members)
        for member in members:
            if member.lease_id in lost:
                member.process.interrupt()
            else:
                member.process.run_until(lease_end)

    def end_idle_leases(self, resource: SharedResource | None = None) -> None:
        """Give up the leases that have been idle a while, or all idle ones on `resource`."""
        long_ago = time.monotonic() - _LEASE_IDLE_SECONDS
        with self._lock:
            holding = [
                member
                for member in self._idle
                if member.lease_id and (member.resource == resource or member.idle_since < long_ago)
            ]
            self._idle = [member for member in self._idle if member not in holding]
        for member in holding:
            try:
                self._release(member)
            finally:
                self.check_in(member)

    def interrupt_all(self) -> None:
        with self._lock:
            for member in self._members:
                member.process.interrupt()

    def close(self) -> None:
        self.interrupt_all()
        with self._lock:
            idle, self._idle = self._idle, []
        for member in idle:
            self._discard(member)

    def _start(self, source: ScorerSource, needs: Mapping[str, float]) -> PooledProcess | None:
        """A new process, in place of idle ones that hold what it needs. None if busy ones do."""
        while (allotment := self._allotments.take(needs)) is None:
            with self._lock:
                holders = (m for m in self._idle if m.allotment.needs.keys() & needs.keys())
                if (oldest := next(holders, None)) is None:
                    return None
                self._idle.remove(oldest)
            self._discard(oldest)
        try:
            process = ScorerProcess(allotment.environment)
        except BaseException:
            self._allotments.give_back(allotment)
            raise
        member = PooledProcess(process, source.process_kind, self._timings, allotment)
        with self._lock:
            self._members.add(member)
        return member

    def _take_idle(self, kind: str, service: ServedScorer | None = None) -> PooledProcess | None:
        def fits(member: PooledProcess) -> bool:
            loaded = member.loaded.get(service.source.reference) if service else None
            is_alike = member.allotment.needs == (service.identity.needs if service else {})
            return (
                is_alike
                and member.kind == kind
                and (not service or loaded in (None, service.identity))
            )

        resource = self._resource_of(service) if service else None
        while True:
            with self._lock:
                # The most recently used, and before that one that has the resource.
                fitting = [member for member in reversed(self._idle) if fits(member)]
                member = max(fitting, key=lambda m: m.resource == resource, default=None)
                if member is None:
                    return None
                self._idle.remove(member)
            if member.process.is_alive and not member.process.inputs.read().is_outdated():
                return member
            self._discard(member)

    def _resource_of(self, service: ServedScorer) -> SharedResource | None:
        return connections_to(service.target, self._options.target_connections)

    def _acquire(self, member: PooledProcess, resource: SharedResource) -> bool:
        if member.resource == resource:
            return True
        self._release(member)
        request = str(uuid.uuid4()), *resource, self._timings.lease
        if not self._database.autocommit(take_lease, *request):
            self.end_idle_leases(resource)
            if not self._database.autocommit(take_lease, *request):
                return False
        member.lease_id, member.resource = request[0], resource
        return True

    def _release(self, member: PooledProcess) -> None:
        if member.lease_id is None:
            return
        if member.process.is_alive:
            try:
                member.process.call(ReleaseResource(), _RELEASE_SECONDS)
            except (ProcessDied, UnseatError, TimeoutError):
                member.process.stop()
        lease_id, member.lease_id, member.resource = member.lease_id, None, None
        self._database.autocommit(end_lease, lease_id)

    def _discard(self, member: PooledProcess) -> None:
        member.process.close()
        self._allotments.give_back(member.allotment)
        with self._lock:
            self._members.discard(member)
            self._lock.notify_all()
        self._release(member)
