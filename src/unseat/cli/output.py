"""Results to stdout and diagnostics to stderr. Users' text never commands the terminal."""

from __future__ import annotations

import json
import logging
import math
import shlex
from typing import TYPE_CHECKING, Any

import typer
from rich.console import Console
from rich.text import Text

from unseat.cli.options import OutputFormat
from unseat.redaction import printable, redact

if TYPE_CHECKING:
    from unseat.orchestrator.results import RoundResult
    from unseat.scoring.score import Scored

out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)

_LONGEST_CANDIDATE = 2000


def safe(text: object) -> str:
    return printable(str(text))


def brief(value: Any, width: int = 80) -> str:
    """A JSON value on one line."""
    text = safe(json.dumps(value, ensure_ascii=False))
    return text if len(text) <= width else f"{text[: width - 1]}…"


def strict_json(value: Any) -> str:
    """One line of JSON that any parser takes: a number that is not finite becomes null."""
    try:
        return json.dumps(value, allow_nan=False)
    except ValueError:
        return json.dumps(_finite(value))


def print_json(value: Any) -> None:
    print(strict_json(value))


def print_result(result: RoundResult) -> None:
    verdict = "cancelled" if result.cancelled else "promoted" if result.promoted else "not promoted"
    heading = Text(f"{safe(result.study)}, round {result.round}: ", style="bold")
    out.print(heading.append(verdict, style="green" if result.promoted else "yellow"))
    out.print(f"  {safe(result.reason)}")
    print_incumbent(result.incumbent)
    out.print(f"  counts     {result.counts.describe()}")


def print_incumbent(incumbent: Scored | None) -> None:
    if incumbent is None:
        out.print("  incumbent  none")
        return
    candidate, score = incumbent
    out.print(f"  incumbent  {brief(candidate, _LONGEST_CANDIDATE)}")
    infeasible = "" if score.feasible else f" (infeasible: {safe(score.reason)})"
    out.print(f"  value      {score.value:.10g}{infeasible}")
    if score.metrics:
        shown = [f"{safe(name)}={brief(value, 24)}" for name, value in score.metrics.items()]
        out.print(f"  metrics    {', '.join(shown[:12])}{', …' if len(shown) > 12 else ''}")


def finish(result: RoundResult, format: OutputFormat) -> None:
    """Print a round's result, and exit with the status that it calls for."""
    if format is OutputFormat.json:
        print_json(result.as_dict())
    else:
        print_result(result)
    if result.cancelled:
        raise typer.Exit(1)
    if not result.complete:
        study = safe(shlex.quote(result.study))
        err.print(f"To see the failures: unseat status {study}. To try again: unseat retry {study}")
        raise typer.Exit(3)


def show_error(message: str) -> None:
    err.print(Text.assemble(("error: ", "bold red"), safe(redact(message))))


class _LogHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        style = "yellow" if record.levelno >= logging.WARNING else None
        err.print(safe(redact(record.getMessage())), style=style)


def show_log() -> None:
    logging.basicConfig(handlers=[_LogHandler()], level="WARNING")
    logging.getLogger("unseat").setLevel("INFO")


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _finite(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
