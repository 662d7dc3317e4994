"""One pass over a study's distinct candidates, in bounded memory."""

import collections
import contextlib
import heapq
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from unseat.core.ranking.axes import Axis, number_in, parse_axis, read_metric
from unseat.core.ranking.pareto import pareto_front
from unseat.core.ranking.rule import Rule
from unseat.core.score import Score
from unseat.errors import InputError
from unseat.orchestrator.analysis.leaders import Leaders, slim
from unseat.orchestrator.loop.state import objective_axes
from unseat.store.database import Connection
from unseat.store.records import StudyRow
from unseat.store.rounds.leaderboard import FirstScored, stream_leaderboard

T = TypeVar("T")
Pair = tuple[FirstScored, Score]

LEADERS = 25
_CLOUD = 1500
_FRONT = 300
_REASONS = 1000
_GLANCE = 200
_METRICS = 24
_NUMBER = re.compile(r"-?\d[\d.,e]*")
_IS_A_PRICE = re.compile(
    r"cost|price|size|bytes|token|latenc|time|second|(?<![a-z])ms$|error|loss|memory|length|weight"
    r"|buffer|risk|waste",
    re.IGNORECASE,
)


@dataclass
class Survey:
    feasible: int = 0
    infeasible: int = 0
    leaders: list[Pair] = field(default_factory=list)
    #: A sample of the feasible, which is the same each time.
    cloud: list[Pair] = field(default_factory=list)
    axes: Sequence[Axis] = ()
    front: list[Pair] = field(default_factory=list)
    front_size: int = 0
    #: Why candidates are infeasible: how many, and one of the reasons that differ only in numbers.
    reasons: list[tuple[int, str]] = field(default_factory=list)


def survey_study(
    connection: Connection,
    study: StudyRow,
    rule: Rule,
    incumbent_key: str | None,
    axes: Sequence[Axis] | None,
    one_in: int,
) -> Survey:
    """Without `axes`, two are chosen from the rule and the metrics."""
    leaders, tally = Leaders(rule, incumbent_key, LEADERS), _Tally(rule, axes or ())
    stream = stream_leaderboard(connection, study, one_in=one_in, sign=rule.sign)
    with contextlib.closing(stream) as leaderboard:
        pairs = tally.watch(leaderboard)
        first = list(itertools.islice(pairs, _GLANCE))
        axes = axes or _choose_axes(rule, [score for _, score in first])
        ranked = _with_metrics(leaders.watch(itertools.chain(first, pairs)), axes)
        front = pareto_front(ranked, axes) if axes else []
        collections.deque(ranked, maxlen=0)
    if axes:
        front.sort(key=lambda pair: (axes[1].gain(pair[1]), pair[0]))
    return Survey(
        leaders.count,
        tally.infeasible,
        leaders.best(),
        [pair for _, pair in sorted(tally.cloud)],
        axes,
        spread(front, _FRONT),
        len(front),
        [(count, tally.examples[cause]) for cause, count in tally.causes.most_common()],
    )


def spread(items: Sequence[T], most: int) -> list[T]:
    """At most this many, evenly spaced, with the first and the last."""
    if len(items) <= most:
        return list(items)
    return [items[index * (len(items) - 1) // (most - 1)] for index in range(most)]


class _Tally:
    def __init__(self, rule: Rule, axes: Sequence[Axis]) -> None:
        self._rule, self._axes = rule, axes
        named = [*axes, *([parse_axis(rule.tie_break)] if rule.tie_break else [])]
        self._needed = [*(rule.objective or ()), *(axis.metric for axis in named)]
        self._needed += [bound.metric for bound in rule.require]
        self.infeasible = 0
        self.cloud: list[tuple[str, Pair]] = []
        self.causes: collections.Counter[str] = collections.Counter()
        self.examples: dict[str, str] = {}

    def watch(self, scored: Iterable[Pair]) -> Iterator[Pair]:
        """Pass on each feasible pair, with its Score as ranked."""
        for origin, raw in scored:
            try:
                score = self._rule.apply(raw)
            except InputError as error:
                score = Score(raw.value, False, reason=str(error))
            if score.feasible:
                for axis in () if self.cloud else self._axes:
                    read_metric(score, axis.metric)
                pair = slim((origin, score), itertools.chain(_some_numbers(score), self._needed))
                # Keys are hashes, so the highest are as good as a random sample.
                keep = heapq.heappush if len(self.cloud) < _CLOUD else heapq.heappushpop
                keep(self.cloud, (origin.key, pair))
                yield pair
            else:
                self._count(score.reason or "The scorer gave no reason.")

    def _count(self, reason: str) -> None:
        self.infeasible += 1
        cause = _NUMBER.sub("#", reason[:200])
        if cause in self.causes or len(self.causes) < _REASONS:
            self.causes[cause] += 1
            self.examples.setdefault(cause, reason[:1000])


def _some_numbers(score: Score) -> Iterator[str]:
    names = (name for name, value in score.metrics.items() if isinstance(value, int | float))
    yield from itertools.islice(names, _METRICS)


def varying_metrics(scores: Sequence[Score]) -> list[str]:
    """The numeric metrics that tell these Scores apart, other than the value itself."""

    def tells_apart(name: str) -> bool:
        column: list[Any] = [number_in(score, name) for score in scores]
        return None not in column and len(set(column)) > (len(scores) > 1)

    names = scores[0].metrics if scores else ()
    return [name for name in names if tells_apart(name) and not _is_the_value(name, scores)]


def _is_the_value(metric: str, scores: Sequence[Score]) -> bool:
    is_alike = all(abs(number_in(score, metric) or 0) == abs(score.value) for score in scores)
    return metric == "value" or is_alike


def _choose_axes(rule: Rule, scores: Sequence[Score]) -> list[Axis]:
    """The objective's metrics; or the value against what the rule bounds, or seems a price."""
    if len(weighed := objective_axes(rule)) > 1:
        return weighed
    varying = varying_metrics(scores)
    rivals = [
        *(Axis(b.metric, "min" if "<" in b.comparison else "max") for b in rule.require),
        *([parse_axis(rule.tie_break)] if rule.tie_break else []),
        *(Axis(name, "min") for name in varying if _IS_A_PRICE.search(name)),
        *(Axis(name, "max") for name in varying),
    ]
    rival = next((axis for axis in rivals if not _is_the_value(axis.metric, scores)), None)
    return [Axis("value", "max" if rule.sign > 0 else "min"), rival] if rival else []


def _with_metrics(pairs: Iterable[Pair], axes: Sequence[Axis]) -> Iterator[Pair]:
    names = [axis.metric for axis in axes if axis.metric != "value"]
    return (pair for pair in pairs if all(number_in(pair[1], n) is not None for n in names))
