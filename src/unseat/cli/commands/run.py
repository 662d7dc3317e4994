"""`unseat run`."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from unseat.cli import options
from unseat.cli.options import OutputFormat
from unseat.cli.output import err, finish, out, print_json, safe
from unseat.core.round_options import RoundOptions
from unseat.errors import InputError, UnseatError

if TYPE_CHECKING:
    from unseat.orchestrator.round import Round
    from unseat.orchestrator.stored_study import StoredStudy


@options.round_flags()
def run(
    candidates: Annotated[
        str,
        typer.Argument(
            metavar="CANDIDATES",
            help="JSON Lines, JSON, CSV, YAML, Parquet, a folder (a candidate per file) or -.",
        ),
    ],
    scorer: options.Scorer,
    study: options.Study = None,
    problem: options.Problem = None,
    baseline: options.Baseline = None,
    *,
    round_options: RoundOptions,
    fresh: options.Fresh = False,
    ship: options.Ship = False,
    workers: options.Workers = None,
    resource: options.Resources = None,
    detach: options.Detach = False,
    format: options.Format = OutputFormat.text,
) -> None:
    """Score candidates as one round, and promote the best if it beats the incumbent.

    \b
    Example:
      unseat run prices.jsonl --scorer pricing.py:profit --problem shop.toml --timeout 30
    """
    from unseat.cli.progress import wait_showing_progress
    from unseat.inputs import file_of, read_candidates
    from unseat.orchestrator.client import connect

    if detach and workers:
        raise InputError("--workers end with this command, so --detach cannot use them. Drop one.")
    if detach and round_options.pruner:
        raise InputError("A pruner runs in this command, so --detach cannot use one. Try --race.")
    rows = read_candidates(candidates)
    files = read_study_files(problem, baseline)
    with connect(workers=0 if detach else workers, resources=resource) as client:
        handle = client.study(
            study, scorer, fresh=fresh, ship=ship, **files, **round_options.keywords()
        )
        if detach:
            if client.private_servers and not handle.is_served():
                raise InputError(
                    "On the private servers, --detach needs a worker that outlasts this command. "
                    f"In another terminal, run: unseat up --scorer {shlex.quote(scorer)}"
                )
            _print_detached(handle.submit(rows), format)
        else:
            result = wait_showing_progress(handle.submit(rows))
            winner = result.incumbent if result.promoted else None
            if winner and (file := file_of(winner[0], candidates)):
                err.print(f"The winner is in {safe(file)}")
            holdout = None if result.cancelled else measure_holdout(handle)
            finish(result, format, scorer if client.private_servers or workers else None, holdout)


def measure_holdout(study: StoredStudy, scorer: str | None = None) -> dict[str, Any] | None:
    """The winner on held-out rows, if there are any. A failure must not hide the round's result."""
    from unseat.cli.progress import wait_showing_progress

    try:
        held = study.holdout(scorer, wait=wait_showing_progress)
    except UnseatError as error:
        return {"value": None, "reason": f"Not measured; run this command again. {error}"}
    return held.as_dict() if held else None


def read_study_files(problem: Path | None, baseline: Path | None) -> dict[str, Any]:
    """The arguments of `client.study` that come from --problem and --baseline."""
    from unseat.inputs import read_candidate, read_value

    arguments: dict[str, Any] = {}
    if problem is not None:
        arguments |= {"problem": read_value(problem), "folder": problem.parent}
    if baseline is not None:
        arguments["baseline"] = read_candidate(baseline)
    return arguments


def _print_detached(round: Round, format: OutputFormat) -> None:
    counts = round.progress().counts
    if format is OutputFormat.json:
        print_json({"study": round.study, "round": round.number, "counts": counts.as_dict()})
    else:
        out.print(f"{safe(round.study)}, round {round.number}: {counts.submitted:,} submitted")
        out.print(f"  For the verdict: unseat wait {safe(shlex.quote(round.study))}")
