"""Watching a scorer process through a claim: its timeout, its time slice and its failures."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from time import monotonic_ns
from typing import Any

from unseat.errors import UnseatError
from unseat.limits import MAX_WRITE_BYTES
from unseat.store.database import StoreError, StoreUnavailable
from unseat.store.queue.results import CLAIM_SECONDS, Report
from unseat.store.queue.tickets import Item, Ticket
from unseat.workers.health import WorkerUnfit
from unseat.workers.pooled_process import PooledProcess
from unseat.workers.scorer_process.handle import ProcessDied, ScorerProcess, check_scratch_space
from unseat.workers.scorer_process.protocol import (
    Command,
    Done,
    Failed,
    MeasureCandidates,
    ReadFingerprint,
    Request,
    Response,
)
from unseat.workers.served_scorers import ServedScorer
from unseat.workers.slots.report_builder import ReportBuilder
from unseat.workers.slots.runtime_requests import RuntimeRequests
from unseat.workers.slots.stopwatch import Stopwatch

#: After this long a claim keeps only its running candidate, and hands the rest back.
SLICE_SECONDS = 1.2 * CLAIM_SECONDS
#: Reading a fingerprint is no candidate's work, so a short `timeout` does not cut it shorter.
LEAST_FINGERPRINT_SECONDS = 60.0
#: What a scorer prints reaches the worker's log within this time.
_RELAY_SECONDS = 0.5
#: Loading a problem has no limit, as a setup may be long, so after this time the worker says so.
_QUIET_LOAD_SECONDS = 10


class ClaimRunner:
    """`store` writes a report while the claim goes on. The last one is left for `take_report`."""

    def __init__(
        self,
        ticket: Ticket,
        service: ServedScorer,
        member: PooledProcess,
        requests: RuntimeRequests,
        store: Callable[[Report], None],
        say: Callable[[str], None],
    ) -> None:
        self._ticket = ticket
        self._service = service
        self._member = member
        self._requests = requests
        self._store = store
        self._say = say
        self._results = ReportBuilder(requests, member.process.output)
        self._clock = Stopwatch(None)
        self._is_abandoned = False
        self._is_busy = False  # the process is in the middle of a command
        self._is_interrupted = False
        self._is_closed = False
        self._ending = threading.Lock()

    @property
    def _process(self) -> ScorerProcess:
        return self._member.process

    def abandon(self) -> None:
        """Stop at once, and charge no candidate for it. Any thread may call this."""
        with self._ending:
            self._is_abandoned = True
            if self._is_busy and not self._is_closed:
                self._is_interrupted = True
                self._process.interrupt()

    def close(self) -> None:
        """Leave the process fit for the next slot, or dead."""
        with self._ending:
            self._is_closed = True
        if self._is_busy or self._is_interrupted:
            self._process.stop()

    def take_report(self) -> Report:
        return self._results.take()

    def read_fingerprint(self) -> str:
        round = self._ticket.round
        self._command(ReadFingerprint(self._service.source.reference, round.problem))
        limit = round.options.timeout and max(round.options.timeout, LEAST_FINGERPRINT_SECONDS)
        while message := self._process.receive(limit):
            if isinstance(message, Response):
                return str(self._result(message))
            self._answer(message)
        self._process.stop()
        raise UnseatError(f"Reading the fingerprint took over {limit:g} s. Raise --timeout.")

    def measure(self) -> None:
        """Measure as much of the claim as its time allows."""
        if self._ticket.round.batch_size:
            self._measure_in_one_call(self._ticket.items)
        else:
            self._run(self._ticket.items, monotonic_ns() + int(SLICE_SECONDS * 1e9))

    def _flush(self, kept: Sequence[Item] | None = None) -> None:
        """Store what is done. By default all the rest stays claimed."""
        report = self.take_report()
        done = {each.item.position for each in report.measured}
        done |= {each.item.position for each in report.failures}
        report.kept = kept or [item for item in self._ticket.items if item.position not in done]
        self._store(report)

    def _measure_in_one_call(self, items: list[Item]) -> None:
        """One batch call. Where it fails as a whole, its halves are tried in turn."""
        groups = [items]
        while groups and not self._is_abandoned:
            group = groups.pop()
            if not self._process.is_alive:
                self._member.restart(self._service)
            done, failures = self._run(group, None), self._results.report.failures
            failed_whole = done < len(group) and done == len(failures) == 1
            if failed_whole and failures[-1].kind == "retry":
                failures += [failures[-1]._replace(item=item) for item in group[1:]]
            elif failed_whole:
                failures.pop()
                groups += [group[len(group) // 2 :], group[: len(group) // 2]]
            if groups and (self._results.report.measured or failures):
                self._flush()

    def _run(self, items: list[Item], deadline: int | None) -> int:
        """Run one command to its end, and give the number of items that it accounted for."""
        done, handing_back = 0, deadline if len(items) > 1 else None
        clock = self._clock = Stopwatch(self._ticket.round.options.timeout)
        try:
            self._start(items, deadline)
            while True:
                due = clock.seconds_until_due(handing_back) or _RELAY_SECONDS
                message = self._process.receive(min(due, _RELAY_SECONDS))
                now = monotonic_ns()  # before the journal is read: see Calls.run
                done = self._read_journal(items, done)
                self._process.output.free()
                if isinstance(message, Response):
                    self._result(message)
                    break
                if message:
                    self._answer(message)
                if clock.call_began is None and now - clock.started > _QUIET_LOAD_SECONDS * 1e9:
                    self._say("It is still loading the problem, or running the scorer's setup.")
                if clock.is_overdue(now) and done < len(items):
                    return self._fail_running(items, done, "timeout")
                if handing_back and now > handing_back and done < len(items):
                    handing_back, items = None, items[: done + 1]
                    self._results.report.pace = clock.pace(done, now)
                    with self._timeout_enforced():
                        self._flush(items[done:])
        except ProcessDied:
            return self._fail_running(items, done, "timeout" if clock.has_fired else "crash")
        self._results.report.pace = clock.pace(done)
        return self._mend_exhaustion(done)

    @contextlib.contextmanager
    def _timeout_enforced(self) -> Iterator[None]:
        """For while this thread waits for the store, and cannot watch the clock."""
        timer = self._clock.start_timer(self._process.interrupt)
        try:
            yield
        finally:
            if timer:
                timer.cancel()
                timer.join()
            self._is_interrupted |= self._clock.has_fired

    def _start(self, items: list[Item], deadline: int | None) -> None:
        round = self._ticket.round
        self._process.journal.clear()
        self._process.output.clear()
        is_own_rival = [item.position for item in items] == [round.defending_position]
        command = MeasureCandidates(
            reference=self._service.source.reference,
            problem=round.problem,
            fingerprint=self._requests.fingerprint,
            bodies=f"[{','.join([item.body for item in items])}]",
            deadline=deadline,
            repeats=round.final_repeats or round.repeats,
            incumbent=None if is_own_rival else self._requests.rival,
        )
        if stopping := self._requests.stopping:
            referee = self._requests.referee
            command.stopping = stopping
            command.positions = [referee.race_position(item.position) for item in items]
            if self._results.has_scored:
                referee.note_results()
        self._results.begin_command(self._process.output)
        self._command(command)

    def _command(self, command: Command) -> None:
        with self._ending:
            self._is_busy = True
            if self._is_abandoned:
                raise ProcessDied(self._process.stop())
        self._process.send(command)

    def _result(self, response: Response) -> Any:
        self._is_busy = False
        if isinstance(response, Failed) and response.is_exhausted:
            self._process.stop()
            check_scratch_space()
            raise WorkerUnfit(response.reason)
        if self._is_interrupted:
            self._process.stop()  # it answered just before it was killed
        return response.result()

    def _read_journal(self, items: list[Item], done: int) -> int:
        while lines := self._process.journal.new_lines(MAX_WRITE_BYTES):
            if self._results.size >= MAX_WRITE_BYTES:
                self._flush()
            self._results.size += self._process.journal.last_bytes
            done, moments = self._results.add_lines(lines, items, done)
            if moments:
                self._clock.saw_lines(int(moments[0]), int(moments[-1]))
        return done

    def _mend_exhaustion(self, done: int) -> int:
        """Replace a process that ran out of something, and spare the candidate if that may help."""
        failures, process = self._results.report.failures, self._process
        is_exhausted = bool(failures) and failures[-1].kind in ("exhausted", "disk")
        process.calls += done - is_exhausted
        if not is_exhausted:
            return done
        failure = failures.pop()
        process.stop()
        check_scratch_space()
        is_disk = failure.kind == "disk"
        if not (
            process.calls or (is_disk and self._requests.has_fit_worker_but(self._ticket.worker_id))
        ):
            failures.append(failure)
        if is_disk:
            raise WorkerUnfit(f"a disk is full: {failure.reason}")
        return done - bool(process.calls)

    def _fail_running(self, items: list[Item], done: int, kind: str) -> int:
        """End the process, and charge the candidate that was running."""
        ending, clock = self._process.stop(), self._clock
        began = clock.call_began
        done = self._read_journal(items, done)
        moved_on = kind == "timeout" and began != clock.call_began  # just in time
        if done == len(items) or moved_on or self._is_abandoned or self._process.has_expired:
            return done
        reason = f"no result within {clock.timeout:g} s" if kind == "timeout" else ending
        self._results.add_ending(items[done], kind, reason, monotonic_ns())
        self._results.report.pace = clock.pace(done, monotonic_ns())
        return done + 1

    def _answer(self, request: Request) -> None:
        with self._clock.paused():
            try:
                response: Response = Done(self._requests.answer(request))
            except (StoreError, StoreUnavailable):
                raise  # not the candidate's failure
            except UnseatError as error:
                response = Failed(str(error))
        self._process.send(response)
