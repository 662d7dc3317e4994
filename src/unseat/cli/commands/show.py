"""`unseat show`."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from unseat.cli.options import Format, OutputFormat, StudyName
from unseat.cli.output import brief, err, out, print_json, safe, telling_traceback
from unseat.core.ranking.value_axis import ValueAxis, known_axis
from unseat.errors import InputError
from unseat.redaction import as_on_a_terminal

if TYPE_CHECKING:
    from unseat.orchestrator.measurement import Measurement
    from unseat.orchestrator.stored_study import StoredStudy

_STEPS_SHOWN = 20


def show(
    study: StudyName,
    place: Annotated[
        str | None, typer.Argument(metavar="[ROUND:POSITION]", help="Default: the incumbent.")
    ] = None,
    save: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Write its attached files there.")
    ] = None,
    format: Format = OutputFormat.text,
) -> None:
    """Show one candidate: its Score or failure, what it printed and reported, and its files.

    \b
    Example:
      unseat show digits --save best/
      unseat show digits 3:17
    """
    from unseat.orchestrator.client import connect

    numbers = re.fullmatch(r"(\d{1,9}):(-?\d{1,9})", place or "")
    if place is not None and numbers is None:
        raise InputError(f"Cannot read {place!r}. Write a round and a position, such as 3:17.")
    with connect(workers=0) as client:
        stored = client.stored(study)
        found = stored.show(*map(int, numbers.groups() if numbers else ()))
        if format is OutputFormat.json:
            print_json(found.as_dict())
        else:
            _print(found, _axis(stored, found))
        for path in found.save(save) if save else ():
            err.print(f"Saved {safe(path)}")
    if save and not found.files:
        err.print("It attached no file, so nothing was saved.")


def _axis(study: StoredStudy, found: Measurement) -> ValueAxis:
    from unseat.store.rounds.history import numbered_round

    entry = found.entry
    round = study._session.database.autocommit(numbered_round, study.row().id, entry.round)
    round = round or study.latest_round()
    return known_axis(round.ranking, round.scorer, [entry.score] if entry.score else [])


def _print(found: Measurement, axis: ValueAxis) -> None:
    entry, score = found.entry, found.entry.score
    status = entry.status + (", from the cache" if entry.cached else "")
    heading = f"{safe(found.study)}, round {entry.round}, position {entry.position}: {status}"
    out.print(heading, style="bold")
    when = f"{entry.finished_at.astimezone():%Y-%m-%d %H:%M:%S %Z}" if entry.finished_at else None
    took = None if entry.seconds is None else f"{entry.seconds:.4g} s"
    steps = [f"{step}: {value:.6g}" for step, value in found.intermediate.items()]
    if len(steps) > _STEPS_SHOWN:
        steps[_STEPS_SHOWN // 2 : -_STEPS_SHOWN // 2] = [f"… {len(steps) - _STEPS_SHOWN:,} more …"]
    files = ", ".join(f"{name} ({size:,} bytes)" for name, size in found.files.items())
    dropped = f"… {found.output_dropped:,} earlier bytes\n" if found.output_dropped else ""
    fields = {
        "candidate": brief(entry.candidate, 20_000),
        "value": score and axis.spell(score.value) + ("" if score.feasible else " (infeasible)"),
        "reason": entry.reason,
        "metrics": score and "\n".join(f"{n} = {brief(v, 200)}" for n, v in score.metrics.items()),
        "measured": ", ".join(filter(None, [took, entry.worker and f"on {entry.worker}", when])),
        "version": entry.version,
        "steps": ", ".join(steps),
        "files": files + (", dropped by cache prune" if found.files_dropped else ""),
        "traceback": telling_traceback(found.traceback),
        "printed": dropped + as_on_a_terminal(found.output),
    }
    for title, text in fields.items():
        for index, line in enumerate(safe(text or "").splitlines()):
            out.print(f"  {'' if index else title:<10} {line}")
