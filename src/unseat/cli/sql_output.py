"""The `sql` commands' results as text. Index advice is itself a SQL script."""

from __future__ import annotations

import shlex
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import typer

from unseat.cli.output import brief, err, out, safe

if TYPE_CHECKING:
    from unseat.orchestrator.results import RoundResult
    from unseat.orchestrator.sql.advice import Change, IndexAdvice
    from unseat.orchestrator.sql.rewrites import RewriteComparison
    from unseat.orchestrator.sql.settings import SettingsComparison

_MOST_LISTED = 20
_MOST_ON_A_LINE = 6


def print_advice(advice: IndexAdvice) -> None:
    if advice.indexes:
        _comment(
            f"{_count(len(advice.indexes), 'index', 'indexes')}, about {size(advice.size_bytes)}: "
            f"planner cost {advice.baseline_cost:,.0f} -> {advice.cost:,.0f} "
            f"({advice.gain:.1%} less)",
            style="bold",
        )
    else:
        _comment(f"No index to advise: planner cost stays {advice.cost:,.0f}", style="bold")
    for index in advice.details:
        out.print()
        helps = sorted(index.helps, key=lambda change: change.cost - change.baseline_cost)
        _comment(f"{size(index.size_bytes)}; helps {_some([_change(c) for c in helps])}")
        if index.slows:
            _comment(f"Slows writes to {index.table}: {_some(index.slows)}", style="yellow")
        for warning in index.warnings:
            _comment(f"Warning: {warning}", style="yellow")
        out.print(f"{safe(index.statement)};", style="green")
    out.print()
    if advice.regressions:
        worse = _some([_change(change) for change in advice.regressions])
        _comment(f"Gets worse: {worse}", style="yellow")
    elif advice.indexes:
        _comment("No query gets worse.")
    _list_skipped(advice.skipped, advice.skipped_share)
    _list("Indexes that could not be tried:", advice.skipped_indexes)
    _comment(f"{advice.result.study}: {advice.counts.describe()}; {advice.explains:,} EXPLAINs")


def print_verification(verified: Mapping[str, Any]) -> None:
    before, after = verified["before"], verified["after"]
    out.print()
    _comment(f"Built for real and rolled back: {size(verified['size_bytes'])}", style="bold")
    for definition, built in verified["sizes"].items():
        unused = " (no plan used it)" if definition in verified["unused"] else ""
        _comment(f"  {size(built):>9}  {definition.removeprefix('CREATE INDEX ON ')}{unused}")
    _comment(f"planner cost  {before['cost']:,.0f} -> {after['cost']:,.0f}")
    if len(verified["not_run"]) < len(verified["by_query"]):
        _comment(f"buffers       {before['buffers']:,.0f} -> {after['buffers']:,.0f}")
        _comment(f"time          {before['milliseconds']:,.1f} -> {after['milliseconds']:,.1f} ms")
    _list("Planned but not run:", verified["not_run"])


def print_rewrites(comparison: RewriteComparison, original: str) -> None:
    from unseat.orchestrator.sql.rewrites import CAVEAT

    width = max(len(original), *(len(rewrite.file) for rewrite in comparison.rewrites))

    def row(name: str, verdict: str, figures: Mapping[str, Any]) -> str:
        units = {"cost": "cost {:,.2f}", "buffers": "{:,} buffers", "milliseconds": "{:,.1f} ms"}
        shown = [form.format(figures[u]) for u, form in units.items() if figures.get(u) is not None]
        return safe(f"{name:<{width}}  {verdict:<12}  {', '.join(shown)}".rstrip())

    out.print(row(original, "original", comparison.original.metrics))
    for rewrite in comparison.rewrites:
        style = "green" if rewrite.verdict == "same" else "yellow"
        out.print(row(rewrite.file, rewrite.verdict or "failed", vars(rewrite)), style=style)
        if rewrite.reason:
            out.print(f"    {safe(rewrite.reason)}")
    if comparison.is_improved:
        out.print("\nThe cheapest with the same rows:", style="bold")
        out.print(safe(comparison.winner.strip()))
    else:
        out.print("\nThe original stays.", style="bold")
    out.print(f"\n{CAVEAT}")
    out.print(f"{safe(comparison.result.study)}: {comparison.result.counts.describe()}")


def print_settings(comparison: SettingsComparison) -> None:
    result = comparison.result
    out.print(f"{comparison.baseline_milliseconds:>12,.1f} ms  the server's own settings")
    for entry in result.entries():
        if entry.score and entry.score.feasible:
            out.print(f"{-entry.score.value:>12,.1f} ms  {brief(entry.candidate)}")
        else:
            status = "infeasible" if entry.score else entry.status
            out.print(f"{status:>15}  {brief(entry.candidate)}: {safe(entry.reason)}")
    out.print(f"\n{safe(result.reason)}", style="bold")
    for name, value in comparison.winner.items():
        if value is not None:
            literal = str(value).replace("'", "''")
            out.print(safe(f"SET {name} = '{literal}';"), style="green")
    _list_skipped(comparison.skipped, comparison.skipped_share)
    out.print(f"{safe(result.study)}: {result.counts.describe()}")


def exit_if_incomplete(result: RoundResult) -> None:
    if not result.complete:
        study = safe(shlex.quote(result.study))
        err.print(f"Some candidates failed. To see them: unseat status {study}")
        raise typer.Exit(3)


def size(count: int) -> str:
    for unit, factor in (("GB", 1e9), ("MB", 1e6)):
        if count >= factor:
            return f"{count / factor:,.1f} {unit}"
    return f"{count / 1e3:,.0f} kB"


def _comment(text: str, style: str | None = None) -> None:
    for line in safe(text).splitlines():
        out.print(f"-- {line}", style=style)


def _list_skipped(skipped: Mapping[str, str], share: float) -> None:
    calls = f"{share:.1%}" if share >= 0.001 else "under 0.1%"
    _list(f"Skipped {_count(len(skipped), 'query', 'queries')}, {calls} of calls:", skipped)


def _list(title: str, reasons: Mapping[str, str]) -> None:
    if reasons:
        _comment(title, style="yellow")
    for name, reason in list(reasons.items())[:_MOST_LISTED]:
        _comment(f"  {name}: {reason}")
    if len(reasons) > _MOST_LISTED:
        _comment(f"  and {len(reasons) - _MOST_LISTED:,} more, which --format json lists")


def _some(items: Sequence[str]) -> str:
    rest = len(items) - _MOST_ON_A_LINE
    return ", ".join(items[:_MOST_ON_A_LINE]) + f" and {rest:,} more" * (rest > 0) or "no query"


def _change(change: Change) -> str:
    if not change.baseline_cost:
        return change.query
    share = change.cost / change.baseline_cost - 1
    return f"{change.query} ({share:+.{1 if abs(share) >= 0.001 else 3}%})"


def _count(number: int, one: str, many: str) -> str:
    return f"{number:,} {one if number == 1 else many}"
