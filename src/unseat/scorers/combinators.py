"""Scorers made of scorers: a weighted sum, and stages that stop early."""

import contextlib
import math
import numbers
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from unseat.core.decorator import PutBlob, options_of, scorer
from unseat.core.problems import problem_as_json
from unseat.core.ranking.rule import weighted_sum
from unseat.core.running import as_a_part
from unseat.core.score import Score
from unseat.errors import InputError
from unseat.scorers.parts import OWN_PROBLEMS, Part, own_problems

SCORER_VERSION = "1"

Parts: TypeAlias = Mapping[str, Callable[..., Any]]
Combined: TypeAlias = Callable[[Any, Any], Awaitable[Any]]
_Measure: TypeAlias = Callable[[Sequence[Any], Any], Awaitable[list[Score]]]


def combine(
    parts: Parts, weights: Mapping[str, float] | None = None, *, name: str | None = None
) -> Combined:
    """A scorer whose value is the weighted sum of named parts, feasible only if all are.

    A part weighs 1 unless `weights` says otherwise. Its value becomes the metric `<part>`, and
    its metrics `<part>.<metric>`. The result is a batch scorer if any part is one.
    """
    named = _named(parts)
    names = [part.name for part in named]
    weight = _numbers_by_part(weights, named, "weight")

    async def measure(candidates: Sequence[Any], problem: Any) -> list[Score]:
        with as_a_part():
            columns = [await part.measure(candidates, problem) for part in named]
        rows = (dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True))
        return [_resampled(_sum(scores, weight), named, weight) for scores in rows]

    return _as_scorer(measure, named, name)


def stages(
    parts: Parts, thresholds: Mapping[str, float] | None = None, *, name: str | None = None
) -> Combined:
    """A scorer that runs named parts in order, and has the value of the last.

    A candidate that is infeasible in a stage, or below its threshold, is infeasible and skips
    the rest. Metrics are named as in `combine`.
    """
    named = _named(parts)
    least = _numbers_by_part(thresholds, named, "threshold")

    async def measure(candidates: Sequence[Any], problem: Any) -> list[Score]:
        results = [Score(0.0)] * len(candidates)
        for part in named:
            running = [index for index, result in enumerate(results) if result.feasible]
            if not running:
                break
            with contextlib.nullcontext() if part is named[-1] else as_a_part():
                scores = await part.measure([candidates[index] for index in running], problem)
            for index, score in zip(running, scores, strict=True):
                results[index] = _advance(results[index], part.name, score, least.get(part.name))
        return [_resampled(result, named[-1:], {}) for result in results]

    return _as_scorer(measure, named, name, options_of(named[-1].scorer).stops_early)


def _sum(scores: Mapping[str, Score], weights: Mapping[str, float]) -> Score:
    value = weighted_sum((weights.get(name, 1), score.value) for name, score in scores.items())
    metrics = {key: item for pair in scores.items() for key, item in _under(*pair).items()}
    faults = [f"{n}: {s.reason or 'infeasible'}" for n, s in scores.items() if not s.feasible]
    if faults:
        return Score(
            value if math.isfinite(value) else -math.inf, False, metrics, "; ".join(faults)
        )
    return Score(value, True, metrics)


def _advance(so_far: Score, stage: str, score: Score, threshold: float | None) -> Score:
    metrics = {**so_far.metrics, **_under(stage, score)}
    if not score.feasible:
        fault = score.reason or "infeasible"
    elif threshold is not None and score.value < threshold:
        fault = f"{score.value} is below the threshold of {threshold}"
    else:
        return Score(score.value, True, metrics, score.reason)
    return Score(score.value, False, metrics, f"stage {stage}: {fault}")


def _resampled(score: Score, parts: Sequence[Part], weights: Mapping[str, float]) -> Score:
    """With the `resamples` of a weighted sum, if some of its parts were on held-out rows."""
    found = score.metrics
    held = {
        part.name: weights.get(part.name, 1)
        for part in parts
        if options_of(part.scorer).held_out and f"{part.name}.resamples" in found
    }
    if not (held and score.feasible):
        return score
    shifts = [[w * (each - found[n]) for each in found[f"{n}.resamples"]] for n, w in held.items()]
    more = {
        "rows": min(found[f"{name}.rows"] for name in held),
        "resamples": [score.value + sum(each) for each in zip(*shifts, strict=True)],
        "row_weight": sum(abs(w) * found.get(f"{n}.row_weight", 1) for n, w in held.items()),
    }
    return Score(score.value, True, {**found, **more}, score.reason)


def _under(name: str, score: Score) -> dict[str, Any]:
    return {name: score.value} | {f"{name}.{key}": item for key, item in score.metrics.items()}


def _named(parts: Parts) -> list[Part]:
    if not isinstance(parts, Mapping) or not parts:
        raise InputError('Give the parts by name, such as {"speed": speed, "size": size}.')
    return [Part(name, part) for name, part in parts.items()]


def _numbers_by_part(
    given: Mapping[str, float] | None, parts: Sequence[Part], what: str
) -> dict[str, float]:
    _check_names(given or {}, parts, f"A {what}")
    for name, number in (given or {}).items():
        if not isinstance(number, numbers.Real) or not math.isfinite(number):
            raise InputError(f"The {what} of {name!r} must be a finite number, not {number!r}.")
    return {name: float(number) for name, number in sorted((given or {}).items())}


def _check_names(names: Iterable[str], parts: Sequence[Part], where: str) -> None:
    known = [part.name for part in parts]
    for name in names:
        if name not in known:
            raise InputError(f"{where} names {name!r}, but the parts are {', '.join(known)}.")


def _as_scorer(
    measure: _Measure, parts: Sequence[Part], name: str | None, stops_early: bool = False
) -> Combined:
    """`measure` as a scorer that asks of the fleet whatever any of its parts asks."""
    options = [options_of(part.scorer) for part in parts]
    batch_sizes = [option.batch_size for option in options if option.batch]

    async def combined(subject: Any, problem: Any) -> Any:
        _check_names(own_problems(problem), parts, f"problem.{OWN_PROBLEMS}")
        if batch_sizes:
            return await measure(subject, problem)
        return (await measure([subject], problem))[0]

    def pack(problem: Any, put_blob: PutBlob) -> Any:
        _check_names(own_problems(problem), parts, f"problem.{OWN_PROBLEMS}")
        whole = problem_as_json(problem)
        shared = whole if isinstance(whole, Mapping) else {}
        packed = {
            part.name: part.packed_problem(whole, put_blob)
            for part in parts
            if options_of(part.scorer).pack or not shared
        }
        return {**shared, OWN_PROBLEMS: {**own_problems(whole), **packed}}

    def setup(problem: Any) -> Any:
        for part in parts:
            part.set_up(problem)
        return problem

    def fingerprint(problem: Any) -> Any:
        return {part.name: part.fingerprint(problem) for part in parts}

    def held_out(problem: Any) -> Any:
        held = {p.name: own for p in parts if (own := p.held_out(problem)) is not None}
        return {**problem, OWN_PROBLEMS: {**own_problems(problem), **held}} if held else None

    def target(problem: Any) -> str | None:
        names = {name for part in parts if (name := part.target(problem))}
        if len(names) > 1:
            raise InputError(f"The parts name the targets {', '.join(sorted(names))}. Use one.")
        return names.pop() if names else None

    return scorer(
        name=name,
        batch=bool(batch_sizes),
        batch_size=min(batch_sizes, default=1),
        deterministic=all(option.deterministic for option in options),
        repeats=max((option.repeats for option in options if not option.deterministic), default=5),
        ttl=min((option.ttl for option in options if option.ttl), default=None),
        pack=pack if any(option.pack for option in options) else None,
        fingerprint=fingerprint if any(option.fingerprint for option in options) else None,
        target=target if any(option.target for option in options) else None,
        held_out=held_out if any(option.held_out for option in options) else None,
        setup=setup if any(option.setup for option in options) else None,
        needs=dict(sorted(need for option in options for need in option.needs)),  # the most of each
        stops_early=stops_early,
        runs_commands=any(option.runs_commands for option in options),
    )(combined)
