"""`unseat wait`, `cancel` and `retry`."""

from __future__ import annotations

import contextlib
import shlex
from typing import TYPE_CHECKING

from unseat.cli import options
from unseat.cli.commands.run import measure_holdout
from unseat.cli.options import OutputFormat
from unseat.cli.output import err, finish, out, print_json, safe
from unseat.core.round_options import RoundOptions
from unseat.errors import InputError, UnseatError
from unseat.registry import BUILT_INS

if TYPE_CHECKING:
    from unseat.orchestrator.client import Client
    from unseat.orchestrator.results import RoundResult
    from unseat.orchestrator.stored_study import StoredStudy


def wait(
    study: options.StudyName,
    scorer: options.OwnScorer = None,
    workers: options.Workers = None,
    resource: options.Resources = None,
    format: options.Format = OutputFormat.text,
) -> None:
    """Wait for a study's latest round, and print its verdict.

    \b
    Example:
      unseat wait pricing --scorer pricing.py:profit
    """
    from unseat.cli.progress import wait_showing_progress
    from unseat.orchestrator.client import connect

    with connect(workers=own_slots(scorer, workers), resources=resource) as client:
        stored = client.stored(study)
        results = [wait_showing_progress(round) for round in stored.resume(scorer)]
        _finish_with_holdout(stored, results[-1], format, scorer)


def cancel(study: options.StudyName, format: options.Format = OutputFormat.text) -> None:
    """Stop a study's open rounds. Nothing is promoted, and finished Scores stay cached.

    \b
    Example:
      unseat cancel pricing
    """
    from unseat.orchestrator.client import connect

    with connect(workers=0) as client:
        numbers = client.stored(study).cancel()
    if format is OutputFormat.json:
        print_json({"study": study, "cancelled": numbers})
    elif numbers:
        out.print(f"{safe(study)}: cancelled round {', '.join(map(str, numbers))}")
    else:
        out.print(f"{safe(study)}: no round is open")


@options.round_flags("timeout", "max_concurrency")
def retry(
    study: options.StudyName,
    scorer: options.OwnScorer = None,
    *,
    round_options: RoundOptions,
    workers: options.Workers = None,
    resource: options.Resources = None,
    format: options.Format = OutputFormat.text,
) -> None:
    """Open a new round of the candidates that failed in a study's latest round.

    \b
    Example:
      unseat retry pricing --scorer pricing.py:profit --timeout 120
    """
    from unseat.cli.progress import wait_showing_progress
    from unseat.orchestrator.client import connect

    with connect(workers=own_slots(scorer, workers), resources=resource) as client:
        stored = served_study(client, study, scorer, "retry")
        round = stored.retry(scorer, **round_options.keywords())
        _finish_with_holdout(stored, wait_showing_progress(round), format, scorer)


def _finish_with_holdout(
    study: StoredStudy, result: RoundResult, format: OutputFormat, scorer: str | None
) -> None:
    """Only the scorer knows its held-out rows, and none but a built-in is loaded unasked."""
    known = scorer or (study.scorer if study.scorer in BUILT_INS else None)
    holdout = None
    with contextlib.suppress(UnseatError):  # a verdict needs no scorer, so it may no longer load
        if not result.cancelled and study.has_holdout(known):
            if scorer or study.is_served():
                holdout = measure_holdout(study, known)
            else:
                again = shlex.join(["unseat", "wait", study.name, "--scorer", study.scorer])
                err.print(safe(f"No worker is running. For the held-out result: {again}"))
    finish(result, format, scorer, holdout)


def served_study(client: Client, study: str, scorer: str | None, command: str) -> StoredStudy:
    """The stored study, unless a new round of it would wait for a worker that cannot come."""
    stored = client.stored(study)
    if client.private_servers and scorer is None and not stored.is_served():
        raise InputError(
            "No worker is running for this study. To start some, name its scorer: "
            + shlex.join(["unseat", command, study, "--scorer", stored.scorer])
        )
    return stored


def own_slots(scorer: str | None, workers: int | None) -> int:
    """For commands on a stored study, naming the scorer is what asks for workers."""
    from unseat.orchestrator.session import cpu_count

    if scorer is None and workers:
        raise InputError("--workers needs --scorer here: a worker runs only what it is given.")
    return 0 if scorer is None else cpu_count() if workers is None else workers
