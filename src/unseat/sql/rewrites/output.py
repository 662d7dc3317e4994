"""What `unseat sql rewrites` prints."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from unseat.cli.output import out, safe

if TYPE_CHECKING:
    from unseat.sql.rewrites.results import RewriteComparison, RewriteVerdict

_UNITS = {
    "cost": "cost {:,.2f}",
    "buffers": "{:,.0f} buffers",
    "milliseconds": "{:,.1f} ms",
    "databases": "{:,} generated databases",
}


def print_rewrites(comparison: RewriteComparison, original: str) -> None:
    width = max(len(name) for name in [original, *(r.file for r in comparison.rewrites)])

    def row(name: str, verdict: str, figures: Mapping[str, Any]) -> str:
        shown = [
            form.format(figures[u]) for u, form in _UNITS.items() if figures.get(u) is not None
        ]
        return safe(f"{name:<{width}}  {verdict:<12}  {', '.join(shown)}".rstrip())

    out.print(row(original, "original", comparison.original.metrics))
    for rewrite in comparison.rewrites:
        is_same = rewrite.verdict == "same"
        figures = vars(rewrite) | {"databases": (is_same and rewrite.databases) or None}
        style = "green" if is_same else "yellow"
        out.print(row(rewrite.file, rewrite.verdict or "failed", figures), style=style)
        for line in _details(rewrite):
            out.print(textwrap.indent(safe(line), "    "))
    if comparison.model_note:
        out.print(safe(comparison.model_note), style="yellow" if comparison.model_failed else None)
    elif not comparison.rewrites:
        out.print("No rewrite was found. A model may find one: add --model NAME.")
    if comparison.is_improved:
        best = "fastest" if comparison.measure == "time" else "cheapest"
        out.print(f"\nThe {best} with the same rows:", style="bold")
        out.print(safe(comparison.winner.strip()))
    else:
        out.print("\nThe original stays.", style="bold")
        if comparison.measure == "time" and any(r.verdict == "same" for r in comparison.rewrites):
            out.print("No rewrite was faster by more than the noise and the margin.")
    for notice in comparison.notices:
        out.print(f"Notice: {safe(notice)}", style="yellow")
    out.print(f"\n{comparison.caveat}")
    out.print(f"{safe(comparison.result.study)}: {comparison.result.counts.describe()}")


def _details(rewrite: RewriteVerdict) -> list[str]:
    from unseat.sql.rewrites.search.wording import as_lines

    lines = [rewrite.reason] if rewrite.reason else []
    if rewrite.difference:
        if rewrite.present_rows != "different":  # the lines below say the same, and more
            agrees = rewrite.present_rows == "same"
            lines = [f"{'It agrees on' if agrees else 'It is not refuted by'} the present rows."]
        lines += as_lines(rewrite.counterexample, rewrite.difference)
    return lines + [f"Note: {note}." for note in rewrite.notes]
