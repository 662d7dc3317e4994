"""What became of a round and of each candidate in it."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from unseat.core.encoding import decode
from unseat.core.ranking.rule import Rule
from unseat.core.score import Score, Scored
from unseat.errors import InputError
from unseat.store.cache.attachments import get_trace
from unseat.store.database import Database
from unseat.store.records import EntryRef, EntryRow, RoundRow
from unseat.store.rounds.history import get_entry, get_fingerprint, stream_entries


@dataclass(frozen=True)
class Failure:
    """A candidate that has no Score. `status` is error, timeout or crashed."""

    position: int
    candidate: Any
    status: str
    reason: str
    traceback: str | None

    def __str__(self) -> str:
        return f"{self.candidate!r:.80} ({self.status}): {self.reason}"


@dataclass(frozen=True, slots=True)
class Entry:
    """A submitted candidate. `status` is scored, a failure's, pruned, cancelled or pending."""

    round: int
    position: int
    candidate: Any
    status: str
    score: Score | None
    cached: bool
    reason: str | None
    #: Of the measurement, which for a cache hit is the first one.
    seconds: float | None = field(default=None, compare=False)
    finished_at: datetime | None = field(default=None, compare=False)
    worker: str | None = field(default=None, compare=False)
    #: The scorer's.
    version: str | None = field(default=None, compare=False)

    @property
    def has_failed(self) -> bool:
        return self.status in ("error", "timeout", "crashed")

    def as_dict(self) -> dict[str, Any]:
        score = self.score
        return {
            "round": self.round,
            "position": self.position,
            "candidate": self.candidate,
            "status": self.status,
            "value": score.value if score else None,
            "feasible": score.feasible if score else None,
            "metrics": dict(score.metrics) if score else {},
            "reason": self.reason,
            "seconds": self.seconds,
            "finished_at": self.finished_at and self.finished_at.astimezone(UTC).isoformat(),
            "worker": self.worker,
            "version": self.version,
        }


class RoundResult:
    """A round that has ended. Its Scores are as the study ranks them, with any objective applied.

    Its streams read from the store, so use them before the client is closed.
    """

    def __init__(self, database: Database, row: RoundRow) -> None:
        self._database = database
        self._row = row
        self.study = row.study
        self.round = row.number
        self.promoted = row.promoted
        self.cancelled = row.state == "cancelled"
        self.counts = row.counts
        #: The decision, in words.
        self.reason = row.reason or ""
        self.incumbent = ranked_pair(_incumbent_entry(database, row.incumbent_ref), row.ranking)
        references = [self._entry(row.baseline_position), self._entry(row.incumbent_position)]
        self.baseline = ranked_pair(references[0], row.ranking)
        #: Whether no candidate failed, and the baseline and the incumbent have Scores.
        self.complete = not (row.failed or self.cancelled) and all(e.score for e in references if e)

    def __repr__(self) -> str:
        return f"<Round {self.round} of {self.study!r}: {self.reason} {self.counts.describe()}>"

    @functools.cached_property
    def fingerprint(self) -> Any:
        """The outside state that the round was pinned to, for scorers that have one."""
        return self._database.autocommit(get_fingerprint, self._row.context_id)

    @property
    def note(self) -> Any:
        return decode(self._row.note)

    def scored(self) -> Iterator[Scored]:
        """Each candidate that has a Score, in input order."""
        rule = self._row.ranking
        for row in stream_entries(self._database, self._row, "scored"):
            if pair := ranked_pair(row, rule):
                yield pair

    def failures(self) -> Iterator[Failure]:
        if self._row.failed or self._row.is_open:
            yield from map(failure_of, stream_entries(self._database, self._row, "failed"))

    def entries(self) -> Iterator[Entry]:
        return (entry_of(self._row, row) for row in stream_entries(self._database, self._row))

    def intermediate(self, position: int) -> dict[int, float]:
        """What the candidate at this position reported, by step."""
        ref = EntryRef(self._row.id, position)
        return self._database.autocommit(get_trace, ref)[0].intermediate

    def as_dict(self) -> dict[str, Any]:
        return {
            "study": self.study,
            "round": self.round,
            "promoted": self.promoted,
            "incumbent": pair_as_dict(self.incumbent),
            "counts": self.counts.as_dict(),
            "reason": self.reason,
        }

    def _entry(self, position: int | None) -> EntryRow | None:
        if position is None:
            return None
        return self._database.autocommit(get_entry, EntryRef(self._row.id, position))


@functools.lru_cache(maxsize=1)
def _incumbent_entry(database: Database, ref: EntryRef | None) -> EntryRow | None:
    """Most rounds keep the incumbent, which may be large, and a decided entry never changes."""
    return database.autocommit(get_entry, ref)


def pair_as_dict(pair: Scored | None) -> dict[str, Any] | None:
    return None if pair is None else {"candidate": pair[0], **pair[1].as_dict()}


def ranked_pair(row: EntryRow | None, rule: Rule) -> Scored | None:
    return (row.candidate, as_ranked(row.score, rule)) if row and row.score else None


def failure_of(row: EntryRow) -> Failure:
    return Failure(row.position, row.candidate, str(row.status), row.reason or "", row.traceback)


def entry_of(round: RoundRow, row: EntryRow) -> Entry:
    score = as_ranked(row.score, round.ranking) if row.score else None
    status = row.status or ("pending" if round.is_open else "cancelled")
    reason = score.reason if score else row.reason
    outcome = status, score, row.cached, reason, row.seconds, row.finished_at, row.worker
    return Entry(round.number, row.position, row.candidate, *outcome, round.version)


def as_ranked(score: Score, rule: Rule) -> Score:
    try:
        return rule.apply(score)
    except InputError:
        return score  # the reducer has reported it; the Score must stay readable
