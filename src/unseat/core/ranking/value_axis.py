"""What a study's value is called, and which way it is better."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from unseat.core.ranking.axes import number_in
from unseat.core.ranking.rule import Rule
from unseat.core.score import Score
from unseat.registry import FOR_TARGETS

# Where the reducer's sentences put a value. A gain or an error's own numbers keep their signs.
_MINUS = re.compile(r"(?:^|(?<= at )|(?<= of )|(?<='s )|(?<= and )|(?<=lead, ))-(?=\d|inf)")
_UNNAMED = ("value", "objective")


class ValueAxis(NamedTuple):
    name: str
    is_lower_better: bool
    #: Whether the value is a cost with a minus sign, which a reader wants without it.
    is_negated: bool = False

    def of(self, score: Score) -> float:
        return self.shown(score.value)

    def shown(self, value: float) -> float:
        return 0.0 - value if self.is_negated else value

    def spell(self, value: float, digits: int = 10) -> str:
        """A value that stands with no heading, so it says where lower is better."""
        number = f"{self.shown(value):.{digits}g}"
        name = "" if self.name in _UNNAMED else f"{self.name}, "
        return f"{number} ({name}{self.advice})" if self.is_lower_better else number

    def retell(self, reason: str) -> str:
        """A decision in the reducer's words, with its values as a reader is shown them."""
        return _MINUS.sub("", reason) if self.is_negated else reason

    def explain(self, reason: str) -> str:
        """The same, for a decision that stands with no heading."""
        retold = self.retell(reason)
        return retold if retold == reason else f"{retold} Lower is better."

    @property
    def advice(self) -> str:
        return f"{'lower' if self.is_lower_better else 'higher'} is better"

    def __str__(self) -> str:
        return f"{self.name} ({self.advice})"


def known_axis(rule: Rule, scorer: str | None, ranked: Sequence[Score] = ()) -> ValueAxis:
    """Without guessing: only a built-in's cost loses its sign. The Scores give it its name."""
    if scorer in FOR_TARGETS and rule.sign > 0 and not rule.objective:
        # A timing is corrected for drift, so that it only comes near its metric.
        mismatch, metric = _closest_metric(ranked)
        return ValueAxis(metric if mismatch < 1 else "value", True, True)
    return ValueAxis("objective" if rule.objective else "value", rule.sign < 0)


def likely_axis(rule: Rule, scorer: str | None, ranked: Sequence[Score]) -> ValueAxis:
    """Any value is a negated cost, too, if in every Score it is one metric with a minus sign."""
    known = known_axis(rule, scorer, ranked)
    values = [score.value for score in _telling(ranked)]
    if known.is_lower_better or not any(values) or max(values) > 0:
        return known
    mismatch, metric = _closest_metric(ranked)
    return ValueAxis(metric, True, True) if mismatch < 1e-9 else known


def _telling(ranked: Sequence[Score]) -> list[Score]:
    return [score for score in ranked if score.feasible and math.isfinite(score.value)]


def _closest_metric(ranked: Sequence[Score]) -> tuple[float, str]:
    """The metric that is nearest to the negated value, after its largest relative distance."""
    scores = _telling(ranked)

    def mismatch(name: str) -> float:
        pairs = ((number_in(score, name), -score.value) for score in scores)
        return max(
            math.inf if found is None or abs(found) > 1e300 else abs(found - cost) / (cost or 1)
            for found, cost in pairs
        )

    distances = ((mismatch(name), name) for name in (scores[0].metrics if scores else ()))
    return min([(math.inf, "value"), *distances], key=lambda pair: pair[0])
