"""Results to stdout and diagnostics to stderr. Users' text never commands the terminal."""

from __future__ import annotations

import json
import logging
import math
import re
import shlex
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import typer
from rich.console import Console
from rich.text import Text

from unseat.cli.options import OutputFormat
from unseat.core.ranking.value_axis import known_axis
from unseat.redaction import printable, redact

if TYPE_CHECKING:
    from unseat.core.ranking.rule import Rule
    from unseat.core.score import Scored
    from unseat.orchestrator.results import RoundResult

out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)

_LONGEST_CANDIDATE = 2000
_STRICT = json.JSONEncoder(allow_nan=False)
# A dataclass's __init__, such as Score's, has no file.
_OWN_FRAME = re.compile(r'/unseat/(core|inputs|scorers|sql)/|^"<string>", line \d+, in __init__$')
_FRAME = re.compile(r"\n  File (.*)")


def safe(text: object) -> str:
    return printable(str(text))


def readable_json(value: Any) -> str:
    """Strict JSON that keeps its accents, and has JSON's own escapes for what is not safe."""
    text = json.dumps(_finite(value), ensure_ascii=False)
    return printable(text, spell=lambda character: json.dumps(character).strip('"'))


def brief(value: Any, width: int = 80) -> str:
    """A JSON value on one line."""
    text = safe(json.dumps(value, ensure_ascii=False))
    return text if len(text) <= width else f"{text[: width - 1]}…"


def strict_json(value: Any) -> str:
    """One line of JSON that any parser takes: a number that is not finite becomes null."""
    try:
        return _STRICT.encode(value)
    except ValueError:
        return json.dumps(_finite(value))


def print_json(value: Any) -> None:
    print(strict_json(value))


def write_array(values: Iterable[Any]) -> None:
    """A JSON array of any length, with an item on each line."""
    sys.stdout.write("[")
    for index, value in enumerate(values):
        sys.stdout.write(f"{',' if index else ''}\n{strict_json(value)}")
    sys.stdout.write("\n]")


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Columns of numbers, for lines that end in a text which must not be wrapped."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.rjust, row, widths)) for row in rows]


def telling_traceback(traceback: str | None) -> str | None:
    """None where it has no frames, or only unseat's own on the way to its own message."""
    if not traceback or not (frames := _FRAME.findall(traceback)):
        return None
    is_ours = "\nunseat.errors." in traceback and all(map(_OWN_FRAME.search, frames))
    return None if is_ours else traceback


def print_result(result: RoundResult) -> None:
    verdict = "cancelled" if result.cancelled else "promoted" if result.promoted else "not promoted"
    heading = Text(f"{safe(result.study)}, round {result.round}: ", style="bold")
    out.print(heading.append(verdict, style="green" if result.promoted else "yellow"))
    rule, scorer = result._row.ranking, result._row.scorer
    out.print(f"  {safe(known_axis(rule, scorer).retell(result.reason))}")
    print_incumbent(result.incumbent, rule, scorer)
    out.print(f"  counts     {result.counts.describe()}")


def print_incumbent(incumbent: Scored | None, rule: Rule, scorer: str) -> None:
    if incumbent is None:
        out.print("  incumbent  none")
        return
    candidate, score = incumbent
    out.print(f"  incumbent  {brief(candidate, _LONGEST_CANDIDATE)}")
    infeasible = "" if score.feasible else f" (infeasible: {safe(score.reason)})"
    value = known_axis(rule, scorer, [score]).spell(score.value)
    out.print(f"  value      {value}{infeasible}")
    if score.feasible and score.reason:
        out.print(f"  note       {safe(score.reason[:500])}")
    if score.metrics:
        shown = [f"{safe(name)}={_metric(value)}" for name, value in score.metrics.items()]
        out.print(f"  metrics    {', '.join(shown[:12])}{', …' if len(shown) > 12 else ''}")


def print_holdout(holdout: dict[str, Any] | None) -> None:
    if holdout:
        out.print(f"  held out   {safe(holdout['reason'])}")


def finish(
    result: RoundResult,
    format: OutputFormat,
    scorer: str | None,
    holdout: dict[str, Any] | None = None,
) -> None:
    """Print a round's result, and exit with the status that it calls for.

    `scorer` is given where a retry would need it, to start workers of its own.
    """
    if format is OutputFormat.json:
        print_json(result.as_dict() | ({"holdout": holdout} if holdout else {}))
    else:
        print_result(result)
        print_holdout(holdout)
    if result.cancelled:
        raise typer.Exit(1)
    if result.counts.infeasible and result.incumbent is None:
        _show_why_infeasible(result)
    if not result.complete:
        again = ["unseat", "retry", result.study, *(["--scorer", scorer] if scorer else [])]
        err.print(safe(f"To see the failures: {shlex.join(['unseat', 'status', result.study])}"))
        err.print(safe(f"To try them again: {shlex.join(again)}"))
        raise typer.Exit(3)
    if holdout and holdout["value"] is None:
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


def _metric(value: Any) -> str:
    return f"{value:.10g}" if isinstance(value, float) else brief(value, 24)


def _show_why_infeasible(result: RoundResult) -> None:
    """With no winner at all, the cause is often one mistake that every candidate shares."""
    first = next((pair for pair in result.scored() if not pair[1].feasible), None)
    if first and first[1].reason:
        err.print(f"First infeasible: {brief(first[0])}: {safe(first[1].reason[:500])}")


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _finite(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
