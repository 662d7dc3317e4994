"""A study's stored Scores under any rule. Nothing is measured, and the incumbent stays."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import heapq
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from unseat.errors import InputError, UnseatError
from unseat.orchestrator.stored import StoredStudy
from unseat.scoring.axes import Axis, parse_axis
from unseat.scoring.pareto import AxesSpec, pareto_front, parse_axes
from unseat.scoring.rule import Rule
from unseat.scoring.score import Score, Scored
from unseat.scoring.values import decode
from unseat.store import history
from unseat.store.database import Connection
from unseat.store.records import StudyRow
from unseat.store.standings import Standing, get_bodies, stream_standings

DEFAULT_TOP = 1000


@dataclass(frozen=True)
class Ranking:
    """Feasible `(candidate, Score)` pairs, best first. A value is the objective's, if any."""

    study: str
    ranking: list[Scored]
    #: The whole Pareto front, or None if no axes were given.
    front: list[Scored] | None
    #: How many distinct candidates were feasible, and how many were not.
    feasible: int
    infeasible: int
    #: The rule that was applied.
    objective: Mapping[str, float] | None
    require: list[str]
    #: The round and position at which each of `ranking`, and of `front`, was first scored.
    ranking_origins: list[tuple[int, int]]
    front_origins: list[tuple[int, int]]

    def as_dict(self) -> dict[str, Any]:
        return {
            "study": self.study,
            "objective": self.objective,
            "require": self.require,
            "feasible": self.feasible,
            "infeasible": self.infeasible,
            "ranking": _as_dicts(self.ranking),
            **({} if self.front is None else {"front": _as_dicts(self.front)}),
        }


def rank(
    study: StoredStudy,
    *,
    objective: str | Mapping[str, float] | None = None,
    require: str | Iterable[str] | None = None,
    tie_break: str | tuple[str, str] | None = None,
    pareto: AxesSpec | None = None,
    top: int | None = DEFAULT_TOP,
) -> Ranking:
    """Rank the distinct candidates of the study's current context.

    `study` comes from `client.study(...)` or `client.stored(name)`. Each part of the rule that is
    None stays as the study has it. `top=None` keeps every candidate.
    """
    if top is not None and top < 1:
        raise InputError(f"top must be 1 or more, not {top}.")
    asked = {"objective": objective, "require": require, "tie_break": tie_break}
    given = Rule.parse(objective, require, tie_break=tie_break)
    changes = {part: getattr(given, part) for part, value in asked.items() if value is not None}
    axes = None if pareto is None else parse_axes(pareto)
    return study._session.database.read(_rank, study.row(), changes, axes, top)


class Leaders:
    """The best few of a stream. Of equals the incumbent leads, then the tie-break, then age."""

    def __init__(self, rule: Rule, incumbent_key: str | None, top: int | None) -> None:
        self._rule = rule
        self._tie_break = parse_axis(rule.tie_break) if rule.tie_break else None
        self._incumbent_key = incumbent_key
        self._top = top or math.inf
        self._heap: list[tuple[Any, tuple[Standing, Score]]] = []
        self.feasible = self.infeasible = 0

    def watch(self, scored: Iterable[tuple[Standing, Score]]) -> Iterator[tuple[Standing, Score]]:
        """Pass on each feasible pair, with its Score as ranked."""
        for standing, raw in scored:
            pair = standing, self._rule.apply(raw)
            if not pair[1].feasible:
                self.infeasible += 1
                continue
            self.feasible += 1
            keep = heapq.heappush if len(self._heap) < self._top else heapq.heappushpop
            keep(self._heap, (self.merit(pair), pair))
            yield pair

    def merit(self, pair: tuple[Standing, Score]) -> tuple[float, ...]:
        standing, score = pair
        preference = self._tie_break.gain(score) if self._tie_break else 0
        is_incumbent = standing.key == self._incumbent_key
        return score.value, is_incumbent, preference, -standing.round_number, -standing.position

    def best(self) -> list[tuple[Standing, Score]]:
        return [pair for _, pair in sorted(self._heap, reverse=True)]


def _rank(
    connection: Connection,
    study: StudyRow,
    changes: Mapping[str, Any],
    axes: Sequence[Axis] | None,
    top: int | None,
) -> Ranking:
    pinned = history.get_round(connection, study.pinned_by) if study.pinned_by else None
    rule = dataclasses.replace(pinned.ranking if pinned else Rule(), **changes)
    incumbent = history.get_entry(connection, study.seat)
    leaders = Leaders(rule, incumbent.key if incumbent else None, top)
    with contextlib.closing(stream_standings(connection, study)) as standings:
        ranked = leaders.watch(standings)
        front = sorted(pareto_front(ranked, axes), key=leaders.merit, reverse=True) if axes else []
        collections.deque(ranked, maxlen=0)  # with no front to find, nothing has read it yet
    best = leaders.best()
    return Ranking(
        study.name,
        _with_candidates(connection, best),
        _with_candidates(connection, front) if axes else None,
        leaders.feasible,
        leaders.infeasible,
        rule.objective,
        [str(bound) for bound in rule.require],
        [(standing.round_number, standing.position) for standing, _ in best],
        [(standing.round_number, standing.position) for standing, _ in front],
    )


def _with_candidates(
    connection: Connection, pairs: Sequence[tuple[Standing, Score]]
) -> list[Scored]:
    bodies = get_bodies(connection, [standing.place for standing, _ in pairs])
    if len(bodies) < len(pairs):
        raise UnseatError("The study was deleted while it was being ranked.")
    return [(decode(bodies[standing.place]), score) for standing, score in pairs]


def _as_dicts(pairs: Sequence[Scored]) -> list[dict[str, Any]]:
    return [{"candidate": candidate, **score.as_dict()} for candidate, score in pairs]
