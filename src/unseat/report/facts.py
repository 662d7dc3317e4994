"""What a report says about a study. Every list is bounded, whatever the study's size."""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from unseat.core.encoding import decode
from unseat.core.ranking.axes import Axis
from unseat.core.ranking.value_axis import likely_axis
from unseat.core.score import Score, Scored
from unseat.orchestrator.results import ranked_pair
from unseat.report.charts import is_drawable
from unseat.report.contrast import ContrastTable
from unseat.report.differences import Piece, changes, first_changes, parameters_of
from unseat.report.pruning import pruning_of
from unseat.report.survey import survey_study, varying_metrics
from unseat.report.wording import show
from unseat.store.database import Database
from unseat.store.records import Counts, EntryRef, EntryRow, RoundRow, StudyRow
from unseat.store.rounds import history
from unseat.store.rounds.leaderboard import stream_bodies
from unseat.store.rounds.summaries import failure_causes, measuring_seconds

_PROMOTIONS = 200
_CAUSES = 30
_QUERIES = 300
_COLUMNS = 4


class Promotion(NamedTuple):
    round: RoundRow
    whole: str
    #: From the winner of the promotion before, or else from the baseline.
    changed: dict[str, list[Piece]]
    more: int


class CauseShown(NamedTuple):
    times: int
    entry: EntryRow
    candidate: str


class QueryChange(NamedTuple):
    name: str
    before: float
    after: float
    sql: str


class Facts:
    """Values compare only within a context, so the charts and rankings keep to the current one."""

    def __init__(
        self,
        database: Database,
        study: StudyRow,
        axes: Sequence[Axis] | None = None,
        most: int | None = None,
    ) -> None:
        """Of a study with more than `most` candidates, it reads a sample of about that size."""
        self._database = database
        self.name = study.name
        self.rounds = [
            r for r in database.autocommit(history.list_rounds, study.id) if not r.advisory
        ]
        self.current = [r for r in self.rounds if r.context_id == study.context_id]
        self.open_rounds = sum(round.is_open for round in self.rounds)
        self.latest = next((r for r in self.rounds if r.id == study.pinned_by), self.rounds[-1])
        self.rule = database.autocommit(history.current_rule, study)
        self.counts = sum((round.counts for round in self.rounds), Counts())
        self.spent, self.saved = database.transaction(measuring_seconds, study.id)
        self.pruning = pruning_of(database, study.id, self.counts, self.spent)
        self._context = study.context_id

        current = self._entry(study.incumbent_ref)
        self.incumbent = ranked_pair(current, self.rule)
        self.is_stale = current is not None and current.context_id != self._context
        #: The incumbent, if it can stand beside the other candidates.
        self.best = self.incumbent if self.incumbent and self.incumbent[1].feasible else None
        self.best = None if self.is_stale else self.best
        self.incumbent_key = current.key if current else None
        self.incumbent_ref = study.incumbent_ref
        self.baseline = self._baseline()
        scored = sum(round.counts.done for round in self.current)
        self.one_in = -(-scored // most) if most and scored > most else 1
        self.survey = database.autocommit(
            survey_study, study, self.rule, self.incumbent_key, axes, self.one_in
        )
        leaders = [score for _, score in self.survey.leaders]
        self.measure = likely_axis(self.rule, self.latest.scorer, leaders)

        causes, self.cause_count = database.transaction(failure_causes, study.id, _CAUSES)
        self.causes = [
            CauseShown(cause.times, entry._replace(body=""), show(entry.candidate, 1000))
            for cause in causes
            if (entry := self._entry(cause.example))
        ]
        self.promoted = [round for round in self.rounds if round.promoted]
        self.round_numbers = {round.id: round.number for round in self.rounds}

    @property
    def gain(self) -> float | None:
        """Over the baseline, where both are feasible and can be compared."""
        if not (self.incumbent and self.baseline) or self.is_stale:
            return None
        new, old = self.incumbent[1], self.baseline[1]
        if not (new.feasible and old.feasible):
            return None
        return 0.0 if new.value == old.value else self.rule.sign * (new.value - old.value)

    @property
    def promotions(self) -> list[Promotion]:
        """The newest first."""
        rounds = sorted(self.promoted, key=_ending)
        before = parameters_of(self.baseline[0]) if self.baseline else None
        found = []
        for round in rounds[-_PROMOTIONS - 1 :]:
            if (entry := self._entry(round.incumbent_ref)) is None:
                continue
            own = parameters_of(entry.candidate)
            changed = {} if before is None else changes(before, own)
            found.append(Promotion(round, show(entry.candidate, 400), *first_changes(changed)))
            before = own
        return found[: -_PROMOTIONS - 1 : -1]

    @functools.cached_property
    def columns(self) -> list[str]:
        """The metrics for the leaderboard."""
        on_axes = [axis.metric for axis in self.survey.axes if axis.metric != "value"]
        varying = varying_metrics([score for _, score in self.survey.leaders])
        names = dict.fromkeys([*on_axes, *varying])
        return [name for name in names if name not in (self.measure.name, *self.contrasts.columns)][
            :_COLUMNS
        ]

    @functools.cached_property
    def contrasts(self) -> ContrastTable:
        """A row for each leader, beside the incumbent or else the first of them."""
        refs = [origin.ref for origin, _ in self.survey.leaders]
        reference = self.best[0] if self.best else next(self.candidates(refs[:1]), None)
        return ContrastTable(reference, self.candidates(refs))

    @functools.cached_property
    def all_queries(self) -> list[QueryChange]:
        """For a SQL study: each query under the baseline and the incumbent, most changed first."""
        if not (self.incumbent and self.baseline) or self.is_stale:
            return []
        before, after = (self._costs(pair[1]) for pair in (self.baseline, self.incumbent))
        if not (isinstance(before, dict) and isinstance(after, dict)):
            return []
        texts = self.baseline[1].metrics.get("statements")
        texts = texts if isinstance(texts, dict) else {}
        rows = [
            QueryChange(name, cost, after[name], str(texts.get(name, "")))
            for name, cost in before.items()
            if name in after
        ]
        rows = [row for row in rows if _is_cost(row.before) and _is_cost(row.after)]
        return sorted(rows, key=lambda row: -abs(row.after - row.before))

    @property
    def queries(self) -> list[QueryChange]:
        return self.all_queries[:_QUERIES]

    @property
    def changes_of_incumbent(self) -> list[RoundRow]:
        decided = sorted((r for r in self.current if r.state == "decided"), key=_ending)
        return [next(rounds) for _, rounds in itertools.groupby(decided, lambda r: r.incumbent_ref)]

    def candidates(self, refs: Sequence[EntryRef], most_bytes: float = math.inf) -> Iterator[Any]:
        for body in stream_bodies(self._database, refs):
            yield decode(body)
            if (most_bytes := most_bytes - len(body)) < 0:
                return

    def comparable(self, ref: EntryRef | None) -> Scored | None:
        entry = self._entry(ref)
        return (
            ranked_pair(entry, self.rule) if entry and entry.context_id == self._context else None
        )

    def _costs(self, score: Score) -> Any:
        if self.latest.scorer == "postgres-rewrite":  # a study of a single query
            return {"the query": score.metrics.get("cost")}
        return score.metrics.get("queries")

    def _baseline(self) -> Scored | None:
        with_one = [r for r in reversed(self.current) if r.baseline_position is not None]
        pairs = (self.comparable(EntryRef(r.id, r.baseline_position or 0)) for r in with_one)
        return next(filter(None, pairs), None)

    def _entry(self, ref: EntryRef | None) -> EntryRow | None:
        return self._database.autocommit(history.get_entry, ref)


def _ending(round: RoundRow) -> Any:
    return round.ended_at


def _is_cost(value: Any) -> bool:
    return type(value) in (int, float) and value >= 0 and is_drawable(value)
