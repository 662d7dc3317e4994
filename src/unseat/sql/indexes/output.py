"""What `unseat sql indexes` prints, which is itself a script for psql."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from unseat.cli.output import out, safe
from unseat.plurals import many
from unseat.sql.cli.output import comment, list_reasons, list_skipped, size
from unseat.sql.indexes.brief import brief

if TYPE_CHECKING:
    from unseat.sql.indexes.advice import AdvisedIndex, Change, IndexAdvice

_MOST_QUERIES = 4
_MOST_LISTED = 20
_ROUNDING = 0.001


def print_advice(advice: IndexAdvice) -> None:
    _print_summary(advice)
    for warning in advice.warnings[:_MOST_LISTED]:
        comment(f"Warning: {warning}", style="yellow")
    if more := len(advice.warnings[_MOST_LISTED:]):
        comment(f"And {many(more, 'more warning')}, which --format json lists.")
    if advice.search_path not in ("", "public"):  # another role applies the script
        out.print(f"SET search_path = {safe(advice.search_path)};", style="green")
    of = "time" if advice.has_times else "cost"
    helpers = Counter(change.query for index in advice.details for change in index.helps)
    for index in advice.details:
        out.print()
        _print_index(index, of, helpers)
    if advice.regressions:
        _heading("Gets worse:")
        _list_changes(sorted(advice.regressions, key=lambda change: change.gain), of, {})
    elif advice.indexes:
        out.print()
        comment("No query gets worse.")
    if advice.suggestions:
        hint = "" if advice.verified else ". --verify-db builds those that it can"
        _heading(f"Suggestions, which could not be measured{hint}:")
    for suggestion in advice.suggestions:
        comment(f"Not measured: {suggestion.reason}.")
        for query in suggestion.queries[:_MOST_QUERIES]:
            change = advice.changes[query]
            comment(f"  {_percent(change.share)} of the {of}: {brief(change.sql)}")
        for step in suggestion.steps:
            comment(f"{step};")
    if advice.still_slow:
        _heading("Still slow:")
    for slow in advice.still_slow:
        comment(f"  {_percent(slow.share)} of what remains, as {slow.reason} ({slow.query})")
        comment(f"    {brief(slow.sql)}")
    if advice.drops:
        _heading("Could be dropped. Replicas count their own scans, so look at each one's first:")
    for drop in advice.drops[:_MOST_LISTED]:
        comment(f"{size(drop.size_bytes)}, {many(drop.scans, 'scan')}: {drop.reason}.")
        comment(f"{drop.statement};")
    if rest := advice.drops[_MOST_LISTED:]:
        total = size(sum(drop.size_bytes for drop in rest))
        comment(f"And {len(rest):,} more, {total} in all, which --format json lists.")
    out.print()
    list_skipped(advice.skipped, advice.skipped_share)
    list_reasons("Indexes that were left out:", advice.skipped_indexes)
    if advice.verified:
        list_reasons("Not run in full:", advice.verified["not_run"])
    comment(f"{advice.result.study}: {advice.counts.describe()}; {advice.explains:,} EXPLAINs")


def _print_summary(advice: IndexAdvice) -> None:
    count = many(len(advice.indexes), "index", "indexes")
    if not advice.indexes:
        comment(f"No index to advise: planner cost stays {advice.cost:,.0f}", style="bold")
    elif advice.verified:
        comment(f"{count}, {size(advice.size_bytes)}: {advice.gain:.1%} less work", style="bold")
    else:
        comment(
            f"{count}, about {size(advice.size_bytes)}: planner cost {advice.baseline_cost:,.0f} "
            f"-> {advice.cost:,.0f} ({advice.gain:.1%} less, net of upkeep)",
            style="bold",
        )
        if advice.cost > (1 - advice.gain + _ROUNDING) * advice.baseline_cost:
            comment("Percentages count less for estimates that are far above the recorded work.")
    if advice.verified:
        _print_measurements(advice.verified)


def _print_measurements(verified: Mapping[str, Any]) -> None:
    built = many(len(verified["sizes"]) + len(verified["left_out"]), "index", "indexes")
    comment(f"Built, measured and rolled back: {built}.")
    if not verified["sizes"]:
        return
    before, after = verified["before"], verified["after"]
    units = {"buffers": "buffers read", "milliseconds": "ms reading", "wal_records": "WAL records"}
    if verified["not_run"]:
        units["wal_records"] += ", of the writes that could be run"
    for unit, label in units.items():
        if before[unit]:
            comment(f"  {before[unit]:>14,.0f} -> {after[unit]:<14,.0f}{label}")


def _print_index(index: AdvisedIndex, of: str, helpers: Mapping[str, int]) -> None:
    writes = "the workload writes no entry to it"
    if index.index_writes:
        writes = f"writes cost {_percent(index.write_cost)} ({index.index_writes:,.0f} entries"
        writes += f", {index.hot_updates_ended:,.0f} HOT updates ended" * (
            index.hot_updates_ended >= 1
        )
        writes += ")"
    if index.connection_cost:
        writes += f"; new connections cost {_percent(index.connection_cost)}"
    comment(f"{size(index.size_bytes)}; its own gain is {_percent(index.gain)}; {writes}")
    _list_changes(index.helps, of, helpers)
    for warning in index.warnings:
        comment(f"Warning: {warning}", style="yellow")
    for step in index.steps:
        out.print(f"{safe(step)};", style="green")


def _list_changes(changes: list[Change], of: str, helpers: Mapping[str, int]) -> None:
    """`helpers` has how many of the advised indexes each query uses."""
    for change in changes[:_MOST_QUERIES]:
        effect = f"{_percent(abs(change.gain))} {'less' if change.gain > 0 else 'more'}"
        if others := helpers.get(change.query, 1) - 1:
            effect += f", with {many(others, 'other index', 'other indexes')},"
        comment(f"  {effect} for {change.query}, which has {_percent(change.share)} of the {of}:")
        comment(f"    {brief(change.sql)}")
    if len(changes) > _MOST_QUERIES:
        comment(f"  and {len(changes) - _MOST_QUERIES:,} more, which --format json lists")


def _heading(text: str) -> None:
    out.print()
    comment(text, style="yellow")


def _percent(share: float) -> str:
    return f"{share:.1%}" if not 0 < share < 0.001 else "under 0.1%"
