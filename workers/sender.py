"""What the workers need from the queue. `unseat.tasks` provides it with Celery."""

import queue
import threading
from collections.abc import Iterable
from typing import Protocol

from unseat.store.records import Message


class Sender(Protocol):
    def send(self, messages: Iterable[Message]) -> None:
        """Never raises: a message that could not be sent is lost, and a sweep sends it again."""

    def is_empty(self, queue: str | None) -> bool:
        """Whether the broker holds no message for this queue."""


class Outbox:
    """Sends from a thread of its own, so that a slot with work never waits for the broker."""

    def __init__(self, sender: Sender) -> None:
        self._sender = sender
        self._waiting: queue.Queue[Message] = queue.Queue()
        threading.Thread(target=self._run, daemon=True).start()

    def send(self, messages: Iterable[Message]) -> None:
        for message in messages:
            self._waiting.put(message)

    def send_now(self, messages: Iterable[Message]) -> None:
        self._sender.send(messages)

    def flush(self) -> None:
        self._waiting.join()

    def _run(self) -> None:
        while True:
            # All at once, so that an outage costs one timeout and not one for each.
            batch = [self._waiting.get()]
            batch += [self._waiting.get() for _ in range(self._waiting.qsize())]
            self._sender.send(batch)
            for _ in batch:
                self._waiting.task_done()
