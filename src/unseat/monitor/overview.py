"""A line for each study: how far it is, and who leads."""

import collections
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from unseat.core.ranking.rule import Rule
from unseat.core.ranking.value_axis import ValueAxis, known_axis, likely_axis
from unseat.orchestrator.admin.status import open_rounds, with_incumbents
from unseat.report.wording import show
from unseat.store.database import Database
from unseat.store.queue.workers import live_workers
from unseat.store.records import WorkerRow
from unseat.store.rounds.summaries import StudySummary, list_studies

_SHOWN_CHARACTERS = 90


class Lead(NamedTuple):
    candidate: str
    value: float
    is_feasible: bool
    #: The axis that this one Score suggests.
    measure: ValueAxis


@dataclass(frozen=True)
class StudyLine:
    summary: StudySummary
    lead: Lead | None
    #: As `unseat status` gives them.
    open_rounds: list[dict[str, Any]]
    #: How all of its values are shown.
    measure: ValueAxis

    @property
    def submitted(self) -> int:
        return sum(round["counts"]["submitted"] for round in self.open_rounds)

    @property
    def done(self) -> float:
        return self._sum("done")

    @property
    def slots(self) -> float:
        return self._sum("running")

    @property
    def rate(self) -> float:
        return self._sum("rate")

    @property
    def unserved(self) -> list[str]:
        return list(dict.fromkeys(r["unserved"] for r in self.open_rounds if r["unserved"]))

    @property
    def best_so_far(self) -> float | None:
        """In the open rounds."""
        rule = self.summary.rule or Rule()
        values = [round["best"] for round in self.open_rounds if round["best"] is not None]
        return self.measure.shown(max(values, key=lambda v: rule.sign * v)) if values else None

    def _sum(self, key: str) -> float:
        return sum(round[key] or 0 for round in self.open_rounds)


class Overview:
    """It remembers each incumbent as it is shown, so that only a new one is read."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._leads: dict[int, tuple[Any, Lead | None]] = {}

    def read(self, name: str | None = None) -> tuple[list[StudyLine], list[WorkerRow]]:
        """Studies with an open round come first, oldest first; then the others, newest first."""
        studies = self._database.autocommit(list_studies, name)
        workers = self._database.autocommit(live_workers)
        only = studies[0].row.id if name and studies else None
        rounds = collections.defaultdict(list)
        for round in open_rounds(self._database, only, workers) if studies else ():
            rounds[round["study"]].append(round)
        self._learn(studies)
        lines = [self._line(study, rounds[study.row.name]) for study in studies]
        return sorted(lines, key=_order), workers

    def _line(self, study: StudySummary, rounds: list[dict[str, Any]]) -> StudyLine:
        lead = self._leads[study.row.id][1]
        measure = lead.measure if lead else known_axis(study.rule or Rule(), study.scorer)
        return StudyLine(study, lead, rounds, measure)

    def _learn(self, studies: Sequence[StudySummary]) -> None:
        news = [s for s in studies if self._leads.get(s.row.id, [None])[0] != _lead_key(s)]
        for study, rule, incumbent in with_incumbents(self._database, news):
            lead = None
            if incumbent:
                candidate, score = incumbent
                measure = likely_axis(rule, study.scorer, [score])
                text = " ".join(show(candidate, 20 * _SHOWN_CHARACTERS).split())
                lead = Lead(
                    show(text, _SHOWN_CHARACTERS), measure.of(score), score.feasible, measure
                )
            self._leads[study.row.id] = _lead_key(study), lead


def _lead_key(study: StudySummary) -> Any:
    return study.incumbent, study.rule


def _order(line: StudyLine) -> tuple[bool, float]:
    if line.open_rounds:
        return False, line.summary.row.id
    return True, -line.summary.active_at.timestamp() if line.summary.active_at else 0
