"""What a search found, and what its silence is worth."""

import random
import time
from contextlib import suppress
from dataclasses import dataclass, field

from unseat.errors import UnseatError
from unseat.plurals import many
from unseat.sql.rewrites.search.binding import Binder
from unseat.sql.rewrites.search.explorer import Explorer
from unseat.sql.rewrites.search.generation.generator import LARGEST_SIZE, USUAL_SIZE
from unseat.sql.rewrites.search.scaling import NO_LIMIT, Scaling
from unseat.sql.rewrites.search.shrinking import shrink
from unseat.sql.rewrites.search.trials import Trial, Trials
from unseat.sql.rewrites.search.wording import Counterexample, describe, summary
from unseat.sql.target.session import OutOfTime, Rejected, TargetSession

SECONDS = 20
DATABASES = 600
_FEWEST_DATABASES = 50
_NEVER_A_ROW = "the search never got a row out of the original, so it shows little"


@dataclass
class SearchResult:
    counterexample: Counterexample | None = None
    #: How many generated databases both queries ran on.
    databases: int = 0
    #: Whether the original returned rows on any.
    has_rows: bool = False
    #: What the search could not reach.
    notes: list[str] = field(default_factory=list)
    #: Why its silence cannot count for the rewrite.
    doubt: str | None = None


def nothing_found(explorer: Explorer, binder: Binder) -> SearchResult:
    finding = SearchResult(None, explorer.tried, explorer.most_rows > 0)
    notes = finding.notes
    if binder.catalogs:
        notes.append(f"the search generates no rows for {', '.join(sorted(binder.catalogs))}")
    if not binder.tables:
        return finding
    tried = many(explorer.tried, "generated database")
    if explorer.tried < _FEWEST_DATABASES and not explorer.is_complete:
        # It may be the machine's doing, so there must be no verdict to cache.
        raise UnseatError(
            f"The search got through only {tried} in {SECONDS} s. "
            "To judge on the present rows alone, use --data-only."
        )
    if explorer.tried < _FEWEST_DATABASES:
        cause = next(iter(explorer.errors.values()), "no others obeyed the constraints")
        notes.append(f"the original ran on only {tried}, so the search shows little: {cause}")
    elif not finding.has_rows:
        notes.append(_NEVER_A_ROW)
    elif len(explorer.results) == 1:
        notes.append("the original gave one result on every generated database, so it shows little")
    if not explorer.is_complete:
        notes.append(f"the search was stopped after {SECONDS} s")
    return finding


def try_large_sizes(
    session: TargetSession, trials: Trials, explorer: Explorer, finding: SearchResult
) -> None:
    """Add to `finding` what lies behind large limits and counts, or that it was not reached."""
    space, reached = trials.space, set()
    scaling = Scaling(trials.statements, space.outlines)
    if scaling.is_needed and (searched := _search_scaled(session, trials, scaling)):
        small, found = searched
        if small.most_rows:
            finding.has_rows = True
            finding.notes = [note for note in finding.notes if note != _NEVER_A_ROW]
        # Only the real queries can refute.
        due = time.monotonic() + SECONDS
        if found and (real := explorer.refute_enlarged(found.tables, scaling.extras, due)):
            finding.counterexample, finding.notes = describe(trials, real, []), []
            return
        if found and scaling.is_faithful and max(scaling.smaller) > USUAL_SIZE:
            swaps = ", ".join(f"{new} for {old:,}" for old, new in scaling.smaller.items())
            finding.doubt = (
                f"no generated database was large enough to tell, but with {swaps} in both, "
                f"they differ: {summary(describe(trials, found, []))}"
            )
            return
        if not found and small.is_complete and len(small.results) > 1:
            reached = set(scaling.smaller)
    counts = {n for outline in space.outlines for n in outline.sizes - outline.limits} - reached
    if large := [n for n in counts if n > LARGEST_SIZE]:
        finding.notes.append(f"no generated database is large enough for a count of {min(large):,}")
    # A limit that the other query lacks may have been out of reach even when small.
    for outline in space.outlines:
        reached &= scaling.offsets | {n + step for n in outline.sizes for step in (-1, 0, 1)}
    first, second = (outline.limits - reached for outline in space.outlines)
    limit = min((n for n in first ^ second if n > USUAL_SIZE), default=0)
    words = f"only one of the queries is limited to {limit:,} rows"
    if LARGEST_SIZE < limit < NO_LIMIT:
        finding.doubt = f"{words}, and no generated database is that large"
    elif explorer.most_rows < limit:
        finding.notes.append(f"{words}, and the search never got that many out of the original")


def _search_scaled(
    session: TargetSession, trials: Trials, scaling: Scaling
) -> tuple[Explorer, Trial | None] | None:
    """None if the scaled queries do not plan, as when GROUP BY repeats a scaled comparison."""
    with suppress(Rejected), trials.of(scaling.statements).prepared() as scaled:
        small = Explorer(session, scaled, random.Random(0), scaling.sizes)
        if found := small.refute(DATABASES, time.monotonic() + SECONDS):
            with suppress(OutOfTime), session.within(SECONDS):
                found = shrink(scaled, found)
        return small, found
    return None
