"""`unseat verify`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from unseat.cli import options
from unseat.cli.commands.rounds import own_slots, served_study
from unseat.cli.options import OutputFormat
from unseat.cli.output import brief, out, print_json, safe
from unseat.core.ranking.rule import Rule
from unseat.core.ranking.value_axis import ValueAxis, known_axis

if TYPE_CHECKING:
    from unseat.orchestrator.analysis.verify import Difference, Verification


def verify(
    study: options.StudyName,
    scorer: options.OwnScorer = None,
    sample: Annotated[
        int, typer.Option(metavar="N", min=1, help="How many: the incumbent, and others at random.")
    ] = 100,
    metric: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Compare this metric too. May be repeated."),
    ] = None,
    tolerance: Annotated[
        float, typer.Option(metavar="X", min=0, help="A relative difference to accept, as 1e-9.")
    ] = 0,
    workers: options.Workers = None,
    resource: options.Resources = None,
    format: options.Format = OutputFormat.text,
) -> None:
    """Measure a sample of a study's cached Scores again, and list those that differ.

    It compares value, feasibility and the metrics that the study ranks by, and exits 4 on a
    difference. The cache and the incumbent stay as they are.

    \b
    Example:
      unseat verify pricing --scorer pricing.py:profit --sample 50
    """
    from unseat.cli.progress import wait_showing_progress
    from unseat.orchestrator.client import connect

    with connect(workers=own_slots(scorer, workers), resources=resource) as client:
        stored = served_study(client, study, scorer, "verify")
        found = stored.verify(
            scorer,
            sample=sample,
            metrics=metric or (),
            tolerance=tolerance,
            wait=lambda round: wait_showing_progress(round, stays_open=False),
        )
        axis = known_axis(Rule(), stored.scorer)
    if format is OutputFormat.json:
        print_json(found.as_dict())
    else:
        _print(found, axis)
    if found.differences or found.failures:
        raise typer.Exit(4 if found.differences else 3)


def _print(found: Verification, axis: ValueAxis) -> None:
    study = safe(found.study)
    if found.differences:
        count = len(found.differences)
        out.print(f"{study}: {count:,} of {found.checked:,} cached Scores differ", style="bold red")
    elif found.checked:
        out.print(f"{study}: all {found.checked:,} cached Scores came out the same", style="green")
    elif not found.failures:
        out.print(f"{study}: there are no cached Scores to verify")
    for difference in found.differences:
        out.print(f"  {brief(difference.candidate)}: {safe(_describe(difference, axis))}")
    if found.failures:
        out.print(f"{study}: {len(found.failures):,} could not be measured again", style="yellow")
    for failure in found.failures:
        out.print(f"  {brief(failure.candidate)}: {failure.status}, {safe(failure.reason)}")
    if found.differences:
        out.print(
            "The scorer depends on something that unseat cannot see. To replace these Scores, run "
            "the study again with --fresh. If the cause is noise, declare it with "
            "@unseat.scorer(deterministic=False). If it is a file, list it in depends_on. If it "
            "is other state, give a fingerprint or a ttl."
        )


def _describe(difference: Difference, axis: ValueAxis) -> str:
    from unseat.core.ranking.axes import number_in

    def change(name: str) -> str:
        if name == "value":
            return f"value was {axis.of(difference.cached)}, now {axis.of(difference.measured)}"
        before, after = (
            score.feasible if name == "feasible" else number_in(score, name)
            for score in (difference.cached, difference.measured)
        )
        return f"{name} was {before}, now {after}"

    return "; ".join(map(change, difference.differs))
