"""Waiting, from blocking code, for async code and for threads."""

from __future__ import annotations

import asyncio
import inspect
import os
import threading
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_loops: dict[int, asyncio.AbstractEventLoop] = {}  # by process: a fork has no thread to run one
_starting = threading.Lock()


def wait_for(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run it on one lasting loop, since a model's client keeps its connections on a loop."""
    with _starting:
        if os.getpid() not in _loops:
            loop = _loops[os.getpid()] = asyncio.new_event_loop()
            threading.Thread(target=loop.run_forever, name="unseat-models", daemon=True).start()
    return asyncio.run_coroutine_threadsafe(coroutine, _loops[os.getpid()]).result()


def settle(result: Any) -> Any:
    """What a user's function gave, awaited if it must be.

    It gets a loop of its own, since it may block on a model, which needs the shared one.
    """
    if not inspect.isawaitable(result):
        return result
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, _awaited(result)).result()


def in_threads(function: Callable[[T], R], items: Sequence[T], threads: int) -> list[R]:
    """Results in order. Once a call raises no other starts, so a rate limit is not hammered."""
    errors: list[BaseException] = []

    def call(item: T) -> Any:
        try:
            return None if errors else function(item)
        except BaseException as error:
            errors.append(error)

    with ThreadPoolExecutor(threads) as pool:
        results = list(pool.map(call, items))
    if errors:
        raise errors[0]
    return results


async def _awaited(result: Awaitable[T]) -> T:
    return await result
