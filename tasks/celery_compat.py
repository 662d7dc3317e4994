"""Every use of the internals of Celery's worker. `pyproject.toml` caps its version for this.

Most of it decides which messages a worker takes, and when: never one that it has no room for.
"""

import contextlib
import math
import threading
from collections.abc import Callable
from typing import Any

from celery import bootsteps
from celery.worker import control, state
from kombu.common import ignore_errors

from unseat.tasks.kombu_compat import fetch_only_when
from unseat.workers.worker import Worker

#: These need a scoring slot.
SLOT_TASKS = ("unseat.prepare", "unseat.score")
#: Threads kept free of scoring, so that a reducer never queues behind a slow scorer.
CONTROL_THREADS = 2
_EVENT_SECONDS = 0.2


def tasks_in_hand(*, in_slots: bool) -> int:
    reserved: Any = state.reserved_requests
    # Its weak references are copied in one step: other threads change the set as tasks end.
    requests = filter(None, (reference() for reference in list(reserved.data)))
    return sum((request.name in SLOT_TASKS) == in_slots for request in requests)


class _Room:
    """Wakes Celery's event loop when a channel that had no room for a message has some.

    A needless turn of the loop takes the interpreter from a running task.
    """

    def __init__(self, hub: Any) -> None:
        self._hub = hub
        self._full: set[Callable[[], bool]] = set()

    def watch(self, has_room: Callable[[], bool]) -> Callable[[], bool]:
        def ask() -> bool:
            self._full.add(has_room)  # first, or room that is made meanwhile would go unseen
            if answer := has_room():
                self._full.discard(has_room)
            return answer

        return ask

    def look_again(self) -> None:
        """Any thread may call this."""
        if any(has_room() for has_room in self._full.copy()):
            self._hub.call_soon(lambda: None)


def intake_step(worker: Worker, control_queue: str) -> type[bootsteps.StartStopStep]:
    """A step of Celery's consumer, so it runs again each time the broker comes back."""

    def has_free_slot() -> bool:
        received = tasks_in_hand(in_slots=True)
        return not worker.stopping.is_set() and worker.dispatcher.free_slots.has_room(received)

    def has_free_thread() -> bool:
        return not worker.stopping.is_set() and tasks_in_hand(in_slots=False) < CONTROL_THREADS

    class Intake(bootsteps.StartStopStep):
        requires = ("celery.worker.consumer.tasks:Tasks",)
        control: Any = None

        def start(self, consumer: Any) -> None:
            room = _Room(consumer.hub)
            worker.dispatcher.free_slots.on_freed = room.look_again
            fetch_only_when(consumer.task_consumer.channel, room.watch(has_free_slot))
            # A sweep replaces a lost message, so Redis need not track those in hand.
            consumer.task_consumer.no_ack = True
            _gather_events(consumer, on_event=room.look_again)  # a task may have ended
            _follow_queues(consumer, worker)
            channel = consumer.connection.channel()
            fetch_only_when(channel, room.watch(has_free_thread))
            self.control = consumer.app.amqp.TaskConsumer(
                channel,
                queues=[consumer.app.amqp.queues.new_missing(control_queue)],
                no_ack=True,
                on_message=consumer.create_task_handler(),
                on_decode_error=consumer.on_decode_error,
            )
            self.control.consume()

        def stop(self, consumer: Any) -> None:
            if self.control is not None:
                ignore_errors(consumer, self.control.cancel)
                self.control = None

    return Intake


def add_inspect_command(name: str, answer: Callable[[], Any]) -> None:
    control.inspect_command(name=name)(lambda _: answer())


def update_queues(controller: Any, worker: Worker) -> None:
    """Any thread may call this."""
    controller.hub.call_soon(_follow_queues, controller.consumer, worker)


def announce_offline(controller: Any) -> threading.Event:
    """Tell Flower that this worker has gone. The event is set once that has been tried."""
    said = threading.Event()

    def announce() -> None:
        with contextlib.suppress(Exception):
            controller.consumer.event_dispatcher.flush()
            controller.consumer.event_dispatcher.send("worker-offline")
        said.set()

    controller.hub.call_soon(announce)
    return said


def _gather_events(consumer: Any, on_event: Callable[[], None]) -> None:
    """Send Flower its events a few at a time, where Celery would send each in a task's way."""
    due = threading.Lock()

    def flush() -> None:
        due.release()
        if consumer.event_dispatcher:
            consumer.event_dispatcher.flush()

    def plan() -> None:
        if due.acquire(blocking=False):
            consumer.hub.call_soon(consumer.hub.call_later, _EVENT_SECONDS, flush)
        on_event()

    consumer.event_dispatcher.on_send_buffered = plan
    # The event that fills the buffer would be sent at once, with no call of `plan`.
    consumer.event_dispatcher.buffer_limit = math.inf


def _follow_queues(consumer: Any, worker: Worker) -> None:
    """Listen to the queues of what the worker serves now. Runs on Celery's event loop."""
    if consumer.task_consumer is None:
        return  # not connected: the intake step does this once it is
    wanted = worker.queues_to_consume()
    current = {queue.name for queue in consumer.task_consumer.queues}
    for queue in wanted - current:
        consumer.add_task_queue(queue)
    for queue in current - wanted - {consumer.app.conf.task_default_queue}:
        consumer.cancel_task_queue(queue)
