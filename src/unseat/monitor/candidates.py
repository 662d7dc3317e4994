"""A study's candidates, a page at a time, and one of them in full."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from unseat.errors import InputError
from unseat.orchestrator.measurement import Measurement
from unseat.orchestrator.results import entry_of
from unseat.report.wording import clip, show
from unseat.store.database import Database
from unseat.store.records import BASELINE_POSITION, EntryRef, EntryRow, RoundRow
from unseat.store.rounds import history
from unseat.store.rounds.summaries import failed_positions

_ROWS = 100


class CandidateLine(NamedTuple):
    round: int
    position: int
    status: str
    value: float | None
    candidate: str
    reason: str


def parse_place(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d{1,9}):(-?\d{1,9})", text.strip())):
        raise InputError(f"Cannot read {text[:40]!r}. Write ROUND:POSITION, such as 2:15.")
    return int(match[1]), int(match[2])


def list_candidates(
    database: Database, study_id: int, start: tuple[int, int], *, only_failed: bool
) -> tuple[list[CandidateLine], CandidateLine | None]:
    """A page from `start` on, and the first line of the next."""
    found = _entries(database, study_id, start, only_failed)
    lines = [_line(round, row) for round, row in itertools.islice(found, _ROWS + 1)]
    return lines[:_ROWS], next(iter(lines[_ROWS:]), None)


def find_candidate(
    database: Database, study_id: int, place: tuple[int, int]
) -> tuple[CandidateLine, Measurement]:
    number, position = place
    round = database.autocommit(history.numbered_round, study_id, number)
    row = database.autocommit(history.get_entry, EntryRef(round.id, position)) if round else None
    if round is None or row is None:
        raise InputError(f"The study has no candidate at position {position} of round {number}.")
    return _line(round, row), Measurement(database, round, row)


def _entries(
    database: Database, study_id: int, start: tuple[int, int], only_failed: bool
) -> Iterator[tuple[RoundRow, EntryRow]]:
    for round in database.autocommit(history.list_rounds, study_id, after=start[0] - 1):
        first = max(BASELINE_POSITION, start[1]) if round.number == start[0] else BASELINE_POSITION
        if round.advisory:
            continue
        if not only_failed:
            within = range(first, min(round.submitted, max(0, first) + _ROWS + 1))
            yield from (
                (round, row) for row in history.stream_entries(database, round, within=within)
            )
        elif round.failed or round.defending_position is not None:
            for position in database.autocommit(failed_positions, round.id, first, _ROWS + 1):
                if row := database.autocommit(history.get_entry, EntryRef(round.id, position)):
                    yield round, row


def _line(round: RoundRow, row: EntryRow) -> CandidateLine:
    entry = entry_of(round, row)
    score, status = entry.score, entry.status
    if score:
        status = "infeasible" if not score.feasible else "cached" if entry.cached else status
    value = score.value if score else None
    reason = clip(entry.reason or "", 300)
    return CandidateLine(
        round.number, row.position, status, value, show(entry.candidate, 600), reason
    )
