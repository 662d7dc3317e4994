"""A rewrite's rows against the original's, on the data as it is."""

from collections.abc import Sequence

from unseat.sql.rewrites.original import Original
from unseat.sql.rewrites.rows.comparable import Columns
from unseat.sql.rewrites.rows.floats import tolerances
from unseat.sql.rewrites.rows.same_rows import NO_ROWS, Comparison, compare, tied
from unseat.sql.rewrites.rows.ties import cuts_through_ties
from unseat.sql.target.session import TargetSession
from unseat.sql.workload.statements import parse_one

_AMBIGUOUS = Comparison(
    "inconclusive",
    "the rows differ, but the original leaves its result to chance: give its DISTINCT ON, "
    "aggregates and windows an ORDER BY that has no ties",
)


def compare_columns(original: Columns, rewritten: Columns) -> Comparison | None:
    """As text, 1 and '1' are alike, so types come first."""
    if len(original) != len(rewritten):
        return Comparison("different", f"it has {len(rewritten)} columns, not {len(original)}")
    for (name, wanted), (_, found) in zip(original, rewritten, strict=True):
        if found.replace("character varying", "text") != wanted.replace(
            "character varying", "text"
        ):
            reason = (
                f"the column {name} has type {found}, not {wanted}: cast it to compare the rows"
            )
            return Comparison("different", reason)
    return None


def compare_rows(
    session: TargetSession, original: Original, calls: Sequence[str], values: Sequence[list[str]]
) -> Comparison:
    """The worst of the comparisons for each set of values. Some may give no rows."""
    if original.has_inner_ties:
        return tied("original")
    found = []
    for before, after, given in zip(original.calls, calls, values, strict=True):
        comparison = _compare_call(session, original, before, after)
        if comparison.verdict == "different":
            place = ", ".join(f"${n} = {value}" for n, value in enumerate(given, 1))
            return Comparison("different", f"with {place}, " * bool(given) + str(comparison.reason))
        found.append(comparison)
    telling = [comparison for comparison in found if comparison != NO_ROWS]
    return min(telling, key=lambda comparison: comparison.verdict == "same", default=NO_ROWS)


def _compare_call(
    session: TargetSession, original: Original, before: str, after: str
) -> Comparison:
    def compared(sizes: Sequence[float]) -> Comparison:
        kinds = [kind for _, kind in original.columns]
        allowed = tolerances(kinds, (parse_one(before), parse_one(after)), sizes)
        return compare(session, original.rows(before), after, original.columns, allowed)

    comparison = compared(())
    if comparison.verdict == "different" and (sizes := original.sizes_of_sums(before)):
        comparison = compared(sizes)
    if comparison.verdict == "different" and original.is_ambiguous(before):
        return _AMBIGUOUS
    if comparison.verdict == "same" and cuts_through_ties(session, after):
        return tied("rewrite")
    return comparison
