"""A study's winner on data that its search never saw."""

from __future__ import annotations

import functools
import random
from dataclasses import asdict, dataclass
from typing import Any

from unseat.core.decorator import options_of
from unseat.core.encoding import decode
from unseat.core.ranking.rule import Rule, weighted_sum
from unseat.core.round_options import RoundOptions
from unseat.core.score import Score
from unseat.errors import ScoringFailed, UnseatError
from unseat.limits import MAX_STUDY_NAME
from unseat.orchestrator.results import RoundResult
from unseat.orchestrator.study_config import NO_BASELINE, StudyConfig

_SUFFIX = ".holdout"


@dataclass(frozen=True)
class HoldoutResult:
    """Values are the scorer's own, with no objective. With no baseline there is no gain."""

    #: The study that holds these Scores.
    study: str
    rows: int
    value: float
    baseline: float | None
    gain: float | None
    #: Holds the true gain 95 times in 100.
    interval: tuple[float, float] | None
    #: The result in words.
    reason: str

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


def config_for(config: StudyConfig) -> StudyConfig | None:
    """The same scorer and limits on the held-out problem, with no ranking rule."""
    held_out = options_of(config.function).held_out
    problem = held_out(decode(config.problem_text)) if held_out else None
    if problem is None:
        return None
    limits = config.options
    options = RoundOptions.parse(timeout=limits.timeout, max_concurrency=limits.max_concurrency)
    apart = StudyConfig.make(config.function, problem, options, NO_BASELINE, config.folder)
    apart.ship, apart.fresh = config.ship, config.fresh
    return apart


def name_for(study: str) -> str:
    """A study of its own, so that no proposer of the first can come across these Scores."""
    return study[: MAX_STUDY_NAME - len(_SUFFIX)] + _SUFFIX


def compare(result: RoundResult, rule: Rule) -> HoldoutResult:
    """From a round of the winner and then, if there is one, the baseline."""
    if result.cancelled:
        raise UnseatError(f"Round {result.round} of {result.study!r} was cancelled.")
    scored = list(result.scored())
    if failures := list(result.failures()):
        raise ScoringFailed(scored, failures)
    winner, *others = (score for _, score in scored)
    rows = winner.metrics.get("rows", 0)
    said = f"{winner.value:.4g} on {rows:,} held-out rows"
    made = functools.partial(HoldoutResult, result.study, rows, winner.value)
    if not winner.feasible:
        return made(None, None, None, f"The winner is infeasible there: {winner.reason}.")
    if "resamples" not in winner.metrics:
        return made(None, None, None, "The winner is feasible there. No row is part of its value.")
    if not others:
        return made(None, None, None, f"{said}. Give a baseline to see the gain.")
    if not others[0].feasible:
        return made(None, None, None, f"{said}. The baseline is infeasible: {others[0].reason}.")
    baseline = others[0].value
    if scored[0][0] == scored[1][0]:
        return made(baseline, 0.0, (0.0, 0.0), f"{said}. The winner is the baseline.")
    # With an objective, the direction is that of its sum and not of the value.
    is_minimized = rule.sign < 0 and not rule.objective
    more, less = (others[0], winner) if is_minimized else (winner, others[0])
    gain = weighted_sum([(1, more.value), (-1, less.value)])
    low, high = gain_interval(more, less)
    verdict = "The gain holds" if low > 0 else "It is worse" if high < 0 else "That may be chance"
    figures = f"a gain of {gain:+.3g} (95% interval {low:+.3g} to {high:+.3g})"
    reason = f"{said}, against the baseline's {baseline:.4g}: {figures}. {verdict}."
    return made(baseline, gain, (low, high), reason)


def gain_interval(winner: Score, baseline: Score) -> tuple[float, float]:
    """From the paired `resamples` of both Scores, with one imagined row won and one lost.

    Without those two, a few rows that all agree would give an interval of no width.
    """
    draw, rows = random.Random(0), winner.metrics["rows"]
    weight = winner.metrics.get("row_weight", 1)  # of the rows in a combined scorer's value
    gains = []
    for new, old in zip(winner.metrics["resamples"], baseline.metrics["resamples"], strict=True):
        real, won, lost = draw.gammavariate(rows, 1), draw.expovariate(1), draw.expovariate(1)
        gains.append((real * (new - old) + weight * (won - lost)) / (real + won + lost))
    tail = len(gains) // 40
    low, *_, high = sorted(gains)[tail - 1 : 1 - tail]
    gain = winner.value - baseline.value
    return round(min(low, gain), 4), round(max(high, gain), 4)
