"""Sorting more items than memory should hold."""

from __future__ import annotations

import heapq
import pickle
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from operator import itemgetter
from typing import IO, Any, Generic, TypeVar

T = TypeVar("T")

_HELD = 10_000
_PAGE = 100


class DiskSort(Generic[T]):
    """Keeps what passes through it as sorted runs in a scratch file, and then merges them."""

    def __init__(self, scratch: IO[bytes]) -> None:
        self._scratch = scratch
        self._runs: list[list[int]] = []

    def watch(self, items: Iterable[T], key: Callable[[T], Any]) -> Iterator[T]:
        """Pass on each item, in no order. This replaces what an earlier, broken read left."""
        keyed = ((key(item), item) for item in items)
        self._runs = []
        while run := sorted(islice(keyed, _HELD), key=itemgetter(0), reverse=True):
            self._runs.append(
                [self._write(run[at : at + _PAGE]) for at in range(0, len(run), _PAGE)]
            )
            yield from (item for _, item in run)

    def highest_first(self) -> Iterator[T]:
        merged = heapq.merge(*map(self._read, self._runs), key=itemgetter(0), reverse=True)
        return (item for _, item in merged)

    def _write(self, page: list[tuple[Any, T]]) -> int:
        offset = self._scratch.tell()
        pickle.dump(page, self._scratch)
        return offset

    def _read(self, offsets: list[int]) -> Iterator[tuple[Any, T]]:
        for offset in offsets:
            self._scratch.seek(offset)
            yield from pickle.load(self._scratch)
