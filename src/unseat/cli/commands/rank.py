"""`unseat rank`: a study's stored scores under other weights, and their Pareto front."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from unseat.cli.options import Format, Objective, OutputFormat, Require, StudyName, TieBreak
from unseat.cli.output import aligned, brief, out, safe, strict_json, write_array
from unseat.core.ranking.value_axis import ValueAxis, known_axis

if TYPE_CHECKING:
    from unseat.orchestrator.analysis.ranking import Leaderboard, Ranking
    from unseat.store.rounds.leaderboard import FirstScored

_ROWS = 20
_CANDIDATE_CHARACTERS = 300

Pareto = Annotated[
    str | None,
    typer.Option(metavar="METRIC:max,METRIC:min", help="List the Pareto front on these axes."),
]
Minimize = Annotated[
    bool | None, typer.Option("--minimize/--maximize", help="Whether lower or higher is better.")
]
Top = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="How many to list. Default: 20, or all as JSON."),
]


def rank(
    study: StudyName,
    objective: Objective = None,
    require: Require = None,
    tie_break: TieBreak = None,
    minimize: Minimize = None,
    pareto: Pareto = None,
    top: Top = None,
    format: Format = OutputFormat.text,
) -> None:
    """Rank a study's stored scores. Nothing is measured, and the incumbent stays.

    An option that is left out keeps that part of the study's own rule.

    \b
    Example:
      unseat rank tickets --objective compress --pareto accuracy:max,template_tokens:min
    """
    from unseat.core.ranking.pareto import parse_axes
    from unseat.orchestrator.analysis.disk_sort import DiskSort
    from unseat.orchestrator.analysis.ranking import Leaderboard
    from unseat.orchestrator.client import connect

    rows, is_json = top or _ROWS, format is OutputFormat.json
    asked: dict[str, Any] = {
        "objective": objective,
        "require": require or None,
        "tie_break": tie_break,
        "direction": None if minimize is None else "minimize" if minimize else "maximize",
        "pareto": None if pareto is None else parse_axes(pareto),
    }
    with connect(workers=0) as client, contextlib.closing(DiskSort()) as sort:
        everything = sort if is_json and top is None else None
        stored = client.stored(study)
        found = Leaderboard(stored, top=rows, everything=everything, **asked)
        if is_json:
            _print_json(found)
            return
        axis = known_axis(found.rule, stored.scorer)
        out.print(safe(_heading(found.outline(), axis)))
        if not found.axes:
            _print_table(found, found.best, found.feasible, axis)
            return
        out.print(safe(f"{len(found.front):,} on the front of {', '.join(map(str, found.axes))}"))
        _print_table(found, found.front[:rows], len(found.front), axis)


def _print_json(found: Leaderboard) -> None:
    from unseat.orchestrator.results import pair_as_dict

    others = {key: value for key, value in found.outline().as_dict().items() if key != "ranking"}
    print(strict_json(others).removesuffix("}"), '"ranking": ', sep=", ", end="")
    write_array(map(pair_as_dict, found.all_scored()))
    if found.axes:
        print(', "front": ', end="")
        write_array(map(pair_as_dict, found.scored(found.front)))
    print("}")


def _heading(ranking: Ranking, axis: ValueAxis) -> str:
    weights = ",".join(f"{name}={weight:g}" for name, weight in (ranking.objective or {}).items())
    bounds = f", requiring {' and '.join(ranking.require)}" if ranking.require else ""
    counts = f"{ranking.feasible:,} feasible, {ranking.infeasible:,} infeasible"
    order = ", lowest first" if axis.is_lower_better else ""
    return f"Study {ranking.study} by {weights or 'value'}{order}{bounds}: {counts}"


def _print_table(
    found: Leaderboard, origins: Sequence[FirstScored], total: int, axis: ValueAxis
) -> None:
    from unseat.core.ranking.axes import read_metric

    if not origins:
        return
    named = [*(each.metric for each in found.axes), *(found.rule.objective or ())]
    metrics = [name for name in dict.fromkeys(named) if name != "value"]
    rows, candidates = [["#", "value", *map(safe, metrics), "round", "position"]], []
    for (candidate, score), origin in zip(found.scored(origins), origins, strict=True):
        numbers = [f"{axis.of(score):.10g}", *(f"{read_metric(score, m):.6g}" for m in metrics)]
        where = str(origin.position) if origin.position >= 0 else "-"  # a baseline or incumbent
        rows.append([str(len(rows)), *numbers, str(origin.round_number), where])
        candidates.append(brief(candidate, _CANDIDATE_CHARACTERS))
    heading, *lines = aligned(rows)
    room = max(20, out.width - len(heading) - 2) if out.is_terminal else _CANDIDATE_CHARACTERS
    out.print(f"{heading}  candidate", style="bold")
    for line, shown in zip(lines, candidates, strict=True):
        out.print(f"{line}  {shown if len(shown) <= room else shown[: room - 1] + '…'}")
    if total > len(origins):
        out.print(f"and {total - len(origins):,} more; --top lists them")
