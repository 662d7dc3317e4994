"""The rounds that a run without a barrier has open, watched candidate by candidate."""

from __future__ import annotations

import contextlib
import logging
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from unseat.errors import InputError
from unseat.orchestrator.loop.state import Flight
from unseat.orchestrator.results import entry_of, failure_of
from unseat.orchestrator.round import Round
from unseat.store.database import Database, StoreUnavailable
from unseat.store.records import EntryRow
from unseat.store.rounds.history import stream_entries
from unseat.store.rounds.progress import unfinished_counts

log = logging.getLogger("unseat")

_TEND_SECONDS = 1.0
# A free slot waits half a pause on average, so this costs 0.5% of its time.
_PAUSES_PER_CANDIDATE = 100
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.003, 0.25


@dataclass
class _Watched:
    round: Round
    remaining: int
    #: As last read, which was when `read_at` entries remained.
    entries: list[EntryRow] = field(default_factory=list)
    read_at: int | None = None


class OpenRounds:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._by_step: dict[int, _Watched] = {}
        self._finished: list[tuple[Round, EntryRow]] = []
        self._tended = time.monotonic()
        self._pace = 0.0

    def __bool__(self) -> bool:
        return bool(self._by_step)

    @property
    def remaining(self) -> int:
        return sum(watched.remaining for watched in self._by_step.values())

    def has_room(self, limit: int) -> bool:
        """Rounds that the cache answers take no slot, but must not outrun the reducer."""
        return self.remaining < limit and len(self._by_step) < 2 * limit

    def add(self, step: int, round: Round) -> None:
        self._by_step[step] = _Watched(round, round._row.remaining)
        self._pace = round._row.pace or self._pace

    def wait(self, seconds: float) -> Iterator[tuple[int, Round]]:
        """Until a candidate finishes or a round ends. Gives those that ended, with their steps."""
        began = time.monotonic()
        while (counts := self._counts()) == self._known() and time.monotonic() - began < seconds:
            # Before the first Score nothing is known of the pace but how long this has waited.
            pause = (self._pace or time.monotonic() - began) / _PAUSES_PER_CANDIDATE
            time.sleep(min(_LONGEST_PAUSE, max(_SHORTEST_PAUSE, pause)))
        for step, watched in list(self._by_step.items()):
            watched.remaining = counts.get(watched.round._row.id, 0)
            if watched.round._row.id not in counts:
                watched.round._refresh()
                self._read(watched)
                del self._by_step[step]
                yield step, watched.round

    def look(self, limit: int) -> Flight:
        """What is in flight now, and what has finished since `forget_finished`."""
        for watched in self._by_step.values():
            self._read(watched)
        entries = [entry for watched in self._by_step.values() for entry in watched.entries]
        ended = [(entry_of(round._row, row), row) for round, row in self._finished]
        return Flight(
            limit,
            entries,
            scored=[(entry.candidate, entry.score) for entry, _ in ended if entry.score],
            failures=[failure_of(row) for entry, row in ended if entry.has_failed],
        )

    def forget_finished(self) -> None:
        self._finished = []

    def _known(self) -> dict[int, int]:
        return {watched.round._row.id: watched.remaining for watched in self._by_step.values()}

    def _counts(self) -> dict[int, int]:
        oldest = next(iter(self._by_step.values())).round
        if time.monotonic() - self._tended >= _TEND_SECONDS:
            oldest._tend(oldest._refresh())
            self._tended = time.monotonic()
        with contextlib.suppress(StoreUnavailable):  # the next tending says so, if it lasts
            return self._database.autocommit(unfinished_counts, self._known())
        return self._known()

    def _read(self, watched: _Watched) -> None:
        if watched.read_at == watched.remaining:
            return
        known = {entry.position for entry in watched.entries if entry.status}
        watched.entries = list(stream_entries(self._database, watched.round._row))
        watched.read_at = watched.remaining
        self._finished += [
            (watched.round, entry)
            for entry in watched.entries
            if entry.status and entry.position not in known
        ]


def checked_in_flight(in_flight: int | str | None, *, is_noisy: bool) -> int | str | None:
    if in_flight not in (None, "auto") and (type(in_flight) is not int or in_flight < 1):
        raise InputError(f'in_flight must be 1 or more, or "auto", not {in_flight!r}.')
    if in_flight and is_noisy:
        log.warning(
            "--in-flight is ignored: this scorer is not deterministic, so each round's leaders "
            "are confirmed against the incumbent, which must not change meanwhile."
        )
        return None
    return in_flight
