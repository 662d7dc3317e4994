"""A rewrite against the original on generated databases, as far as the search can reach."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict

from unseat.core.runtime import Memo
from unseat.sql.problems import TTL_SECONDS
from unseat.sql.rewrites.original import Original, calls_of
from unseat.sql.rewrites.problem import VERSION
from unseat.sql.rewrites.search.findings import SearchResult
from unseat.sql.rewrites.search.search import Parameter, search
from unseat.sql.target.fingerprint import Fingerprint
from unseat.sql.target.reach import Reach, reach_of
from unseat.sql.target.session import Rejected, TargetSession
from unseat.sql.workload.statements import qualified
from unseat.sql.workload.values.parameter_types import parameter_types


def look_for_counterexample(
    session: TargetSession, original: Original, sql: str, reach: Reach, pinned: Fingerprint
) -> SearchResult:
    """Unless it reads real rows or the clock, a search holds until a definition changes."""
    readers = original.reach.readers | reach.readers
    lasting = [pinned[key] for key in ("definitions", "settings", "values")]
    memo = Memo("counterexamples", VERSION, *lasting, original.sql, ttl=TTL_SECONDS)
    if known := memo.get([sql]):
        return SearchResult(**known[sql])
    try:
        finding = _search(session, original, sql, reach, pinned)
    except Rejected as error:
        finding = SearchResult(notes=[f"no generated database was tried: {error}"])
        if _is_the_rewrites_doing(session, original, reach, pinned):
            finding.doubt = "it keeps the search from running, which the original does not"
    if readers:
        names = ", ".join(f"{name}()" for name in sorted(readers))
        finding.notes.append(f"the search cannot reach inside {names}, which may read tables")
    for what, ours, theirs in (
        ("the clock", original.reach.reads_clock, reach.reads_clock),
        ("the session's role or settings", original.reach.reads_session, reach.reads_session),
    ):
        if ours != theirs:
            whose = "original" if ours else "rewrite"
            finding.doubt = f"only the {whose} reads {what}, so they may agree only here and now"
    if not (readers or reach.reads_clock or original.reach.reads_clock):
        memo.put({sql: asdict(finding)})
    return finding


def _is_the_rewrites_doing(
    session: TargetSession, original: Original, reach: Reach, pinned: Fingerprint
) -> bool:
    """Or else any wrong rewrite could escape the search by naming `ctid`."""
    if original.reach.readers - reach.readers:
        return False
    with suppress(Rejected):
        _search(session, original, original.sql, original.reach, pinned)
        return True
    return False


def _search(
    session: TargetSession, original: Original, sql: str, reach: Reach, pinned: Fingerprint
) -> SearchResult:
    # A function that only one query calls would see the real rows, and the other query not.
    calls = [f"SELECT {qualified(name)}()" for name in original.reach.readers ^ reach.readers]
    inside = reach_of(session, calls)
    if inside.is_opaque:
        raise Rejected("only one of the queries calls a function whose body cannot be read")
    real = {name.rpartition(".")[2].strip('"') for name in inside.relations}

    def run(before: str, after: str, parameters: Sequence[Parameter] = ()) -> SearchResult:
        return search(session, before, after, original.columns, parameters, must_stay_real=real)

    if pinned["values"][0]:
        # Each database gets values of its own, if the parameters have plain types.
        with suppress(Rejected):
            return run(original.sql, sql, _parameters(session, original.sql, pinned["values"]))
    total = SearchResult()
    for before, after in dict.fromkeys(zip(original.calls, calls_of(sql, pinned), strict=True)):
        finding = run(before, after)
        if finding.counterexample:
            finding.counterexample["parameters"] = pinned["values"][original.calls.index(before)]
            return finding
        notes = list(dict.fromkeys(total.notes + finding.notes))
        databases, has_rows = (
            total.databases + finding.databases,
            total.has_rows or finding.has_rows,
        )
        total = SearchResult(None, databases, has_rows, notes, total.doubt or finding.doubt)
    return total


def _parameters(session: TargetSession, sql: str, values: list[list[str]]) -> list[Parameter]:
    parameters = []
    for at, kind in enumerate(parameter_types(session, sql)):
        kind = "bpchar" if kind == "character" else kind  # which would mean one letter
        listed = ", ".join(f"(CAST({one[at]} AS {kind})::text)" for one in values)
        texts = [text for (text,) in session.run(f"VALUES {listed}")]
        parameters.append(Parameter(kind, texts))
    return parameters
