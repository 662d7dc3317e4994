"""A round in flight: waiting for it, watching it, cancelling it."""

import contextlib
import logging
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from unseat.core.encoding import decode
from unseat.errors import InputError, UnseatError
from unseat.orchestrator.results import Failure, RoundResult, failure_of
from unseat.orchestrator.session import ClientSession
from unseat.orchestrator.unserved import why_unserved
from unseat.store.connection import time_left, within
from unseat.store.database import StoreUnavailable
from unseat.store.queue.workers import live_workers
from unseat.store.records import Counts, RoundRow
from unseat.store.rounds.history import first_failure, get_round
from unseat.store.rounds.transitions import cancel_round
from unseat.workers.reducer import reduce_study

log = logging.getLogger("unseat")

_GLANCE_SECONDS = 0.25
_TEND_SECONDS = 1.0
_UNSERVED_SECONDS = 2.0
_MOST_TURNS_REDUCING = 5
_LEAST_STORE_SECONDS = 0.5


@dataclass(frozen=True)
class Progress:
    state: str
    counts: Counts
    #: The best feasible value in the round so far.
    best: float | None
    first_failure: Failure | None
    #: Which of the scorer, the problem and the fingerprint differ from the round before.
    changed: str | None


class Round:
    """Candidates submitted together. It goes on, and is decided, whether or not anyone waits."""

    def __init__(self, session: ClientSession, row: RoundRow) -> None:
        self._session = session
        self._row = row
        self._first_failure: Failure | None = None
        self._unserved_since: float | None = None
        self._advice: str | None = None
        self._turns_reducing = 0
        self._last_remaining: int | None = None
        self._problems_shown: set[tuple[str, str]] = set()

    def __repr__(self) -> str:
        return f"<Round {self.number} of {self.study!r}>"

    @property
    def study(self) -> str:
        return self._row.study

    @property
    def number(self) -> int:
        return self._row.number

    @property
    def note(self) -> Any:
        return decode(self._row.note)

    def progress(self) -> Progress:
        return self._progress(self._refresh())

    def wait(
        self, timeout: float | None = None, watcher: Callable[[Progress], None] | None = None
    ) -> RoundResult:
        """Block until the round ends. `watcher` is told of its progress a few times a second.

        After `timeout` seconds this raises TimeoutError, and the round goes on.
        """
        started = tended = time.monotonic()
        deadline = started + (math.inf if timeout is None else timeout)
        with self._session.listener() as listener:
            with self._until(deadline, timeout):
                listener.listen(self._row.id)
            while True:
                with self._until(deadline, timeout):
                    row = self._refresh()
                    progress = self._progress(row) if watcher else None
                if watcher and progress:
                    watcher(progress)
                if not row.is_open:
                    break
                if time.monotonic() >= deadline:
                    raise TimeoutError(f"{self!r} is still open after {timeout:g} s.")
                with self._until(deadline, timeout):
                    if time.monotonic() - tended >= _TEND_SECONDS:
                        tended = time.monotonic()
                        self._tend(row)
                    listener.wait(row.id, _GLANCE_SECONDS)
        if row.state == "aborted":
            raise (InputError if row.bad_input else UnseatError)(row.reason)
        with self._until(deadline, timeout):
            self._session.stopping.mention_unbounded(row)
            return RoundResult(self._session.database, row)

    def cancel(self) -> bool:
        """Stop its running work and promote nothing. False if it had already been decided."""
        messages = self._session.database.autocommit(cancel_round, self._row)
        if messages:
            self._session.broker.send(messages)
        return self._refresh().state == "cancelled"

    @contextlib.contextmanager
    def _until(self, deadline: float, timeout: float | None) -> Iterator[None]:
        """Calls to the store end with the caller's timeout, but each gets a moment to answer."""
        with within(max(deadline - time.monotonic(), _LEAST_STORE_SECONDS)):
            try:
                yield
            except StoreUnavailable as error:
                if time_left() > _LEAST_STORE_SECONDS:
                    raise
                raise TimeoutError(f"No news of {self!r} after {timeout:g} s. {error}") from None

    def _refresh(self) -> RoundRow:
        while True:
            try:
                row = self._session.database.autocommit(get_round, self._row.id)
                break
            except StoreUnavailable:
                if self._session.private or self._session.database.is_closed:
                    raise  # nobody is going to start it again
                if time_left() <= 0:
                    raise
        if row is None:
            raise UnseatError(f"The study {self.study!r} was deleted.")
        self._row = row
        with contextlib.suppress(StoreUnavailable):
            self._session.notices.tell(row)
        return row

    def _progress(self, row: RoundRow) -> Progress:
        has_references = row.defending_position is not None
        if self._first_failure is None and (row.failed or has_references):
            entry = self._session.database.autocommit(first_failure, row.id)
            self._first_failure = failure_of(entry) if entry else None
        return Progress(row.state, row.counts, row.best_value, self._first_failure, row.changed)

    def _tend(self, row: RoundRow) -> None:
        """Do what a worker's timer would, in case no worker is left to."""
        session = self._session
        session.embedded_worker.tend(row.scorer, row.version)
        try:
            session.begin_sweep(is_stalled=row.remaining == self._last_remaining)
            self._last_remaining = row.remaining
            workers = session.impatient_database.autocommit(live_workers)
            self._turns_reducing = self._turns_reducing + 1 if row.state == "reducing" else 0
            # Also where the workers' reducers keep failing, so that the cause is raised here.
            if self._turns_reducing > (_MOST_TURNS_REDUCING if workers else 0):
                session.impatient_database.autocommit(reduce_study, row.id)
        except StoreUnavailable:
            return  # the next turn tries again
        for worker in workers:
            problem = worker.problems.get(row.queue)
            is_concerned = worker.takes(row) or worker.id in row.declined_by
            if problem and is_concerned and (worker.id, problem) not in self._problems_shown:
                self._problems_shown.add((worker.id, problem))
                log.warning("Worker %s: %s", worker.name, problem)
        if row.state == "reducing" or any(worker.takes(row) for worker in workers):
            self._unserved_since = self._advice = None
            return
        self._unserved_since = self._unserved_since or time.monotonic()
        try:
            advice = session.impatient_database.autocommit(why_unserved, row, workers)
        except StoreUnavailable:
            return
        if time.monotonic() - self._unserved_since >= _UNSERVED_SECONDS and advice != self._advice:
            self._advice = advice
            log.warning("%s", advice)
