"""Running a worker as a Celery node, from start to a timely stop.

Its slots are threads, which only supervise: scorers run in processes of their own.
"""

import contextlib
import gc
import logging
import os
import queue
import signal
import threading
import time
from collections.abc import Callable
from typing import Any, NoReturn

from unseat.core.identity.names import ScorerIdentity
from unseat.settings import ServerUrls, Timings
from unseat.store.schema.revisions import read_installation
from unseat.tasks.broker import Broker
from unseat.tasks.celery_compat import (
    CONTROL_THREADS,
    add_inspect_command,
    announce_offline,
    intake_step,
    tasks_in_hand,
    update_queues,
)
from unseat.tasks.definitions import register_tasks
from unseat.workers.freshness.shipped_code import ShippedCode
from unseat.workers.served_scorers import WorkerOptions
from unseat.workers.worker import Worker, worker_databases

log = logging.getLogger("unseat")

#: After the grace period: time to store what was finished and hand back the rest.
_HAND_BACK_SECONDS = 3.0
_FAREWELL_SECONDS = 1.0


class Node:
    def __init__(self, urls: ServerUrls, options: WorkerOptions) -> None:
        timings = Timings.from_environment(attached=options.owner_client_id is not None)
        databases = worker_databases(urls.database, timings)
        installation = databases.patient.open().autocommit(read_installation)
        # A queue that is added is first read when the current blocking read ends.
        polling = {"polling_interval": 0.25} if options.owner_client_id else {}
        self._broker = Broker(urls.broker, installation, **polling)
        self._broker.check()
        self.worker = Worker(databases, self._broker, installation, options, timings)
        self.worker.on_queues_change = self._update_queues
        self.worker.on_retire = lambda *why: self.on_retire(*why)
        self.on_retire: Callable[[ScorerIdentity, str], None] = lambda *_: None
        self._controller: Any = None
        self._shipped = ShippedCode(self.worker)
        # A count and not an Event, whose lock a signal handler could find taken.
        self._stop_requests = 0
        self._wakeups: queue.SimpleQueue[None] = queue.SimpleQueue()

    def run(
        self,
        *,
        on_ready: Callable[[], None] = lambda: None,
        on_exit: Callable[[], None] = lambda: None,
    ) -> NoReturn:
        """Serve until `stop` is called or a signal comes, then end the process."""
        app, worker = self._broker.app, self.worker
        register_tasks(app, worker)
        add_inspect_command("unseat_shipped", self._shipped.news.set)
        app.steps["consumer"].add(intake_step(worker, self._broker.control_queue))
        app.set_default()
        is_under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
        for number in (signal.SIGTERM, signal.SIGINT, *([] if is_under_nohup else [signal.SIGHUP])):
            signal.signal(number, lambda *_: self.stop())
        is_ready = threading.Event()
        self._controller = app.WorkController(
            hostname=worker.name,
            pool_cls="threads",
            concurrency=worker.options.slots + CONTROL_THREADS,
            queues=[app.conf.task_default_queue],
            without_mingle=True,
            without_gossip=True,
            ready_callback=lambda _: is_ready.set(),
        )
        _in_background(self._consume)
        while not is_ready.wait(0.1) and not self._stop_requests:
            pass
        gc.freeze()  # or every large claim would have the collector walk all of Celery
        worker.heartbeat()
        on_ready()
        _in_background(self._repeat, worker.heartbeat)
        _in_background(self._repeat, self._tend)
        if not worker.options.owner_client_id:
            _in_background(self._repeat, worker.follow_files)
        if worker.options.accept_code:
            _in_background(self._repeat, self._shipped.tend, self._shipped.news.wait)
        while not self._stop_requests:
            # With a timeout: a signal that another thread received does not end this wait.
            with contextlib.suppress(queue.Empty):
                self._wakeups.get(timeout=0.5)
        self._drain()
        logging.disable()  # the servers may stop now, which Celery would report as an outage
        self._shipped.close()
        on_exit()
        # Celery's own shutdown can wait without end on a broker that is gone.
        os._exit(self._controller.exitcode or 0)

    def stop(self) -> None:
        """Finish or hand back the work in hand. A second call cuts the grace period short."""
        self._stop_requests += 1
        self._wakeups.put(None)

    def _consume(self) -> None:
        try:
            self._controller.start()
        finally:
            self.stop()

    def _tend(self) -> None:
        self._update_queues()  # a pause may have ended
        self._broker.app.tasks["unseat.sweep"]()
        self.worker.pool.end_idle_leases()

    def _repeat(
        self, chore: Callable[[], None], pause: Callable[[float], Any] = time.sleep
    ) -> None:
        while True:
            try:
                chore()
            except Exception:
                if self.worker.stopping.is_set():
                    return
                log.exception("A periodic chore failed, and will be tried again.")
            pause(self.worker.timings.beat)

    def _update_queues(self) -> None:
        if self._controller is not None:
            update_queues(self._controller, self.worker)

    def _drain(self) -> None:
        worker = self.worker
        worker.stopping.set()
        _in_background(worker.heartbeat)
        self._await_idle(worker.timings.grace, unless=lambda: self._stop_requests > 1)
        worker.abandon_work()
        self._await_idle(_HAND_BACK_SECONDS)
        said = announce_offline(self._controller)
        deadline = time.monotonic() + _FAREWELL_SECONDS
        _in_background(worker.leave).join(_FAREWELL_SECONDS)
        said.wait(max(0, deadline - time.monotonic()))

    def _await_idle(self, seconds: float, unless: Callable[[], bool] = lambda: False) -> None:
        deadline = time.monotonic() + seconds
        while tasks_in_hand(in_slots=True) or tasks_in_hand(in_slots=False):
            if unless() or time.monotonic() > deadline:
                return
            time.sleep(0.01)


def _in_background(function: Callable[..., None], *arguments: Any) -> threading.Thread:
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread
