"""The verdict on one rewrite: the guard, the present rows, the search, and then its work."""

from typing import Any

from unseat.sql.rewrites.generated_rows import look_for_counterexample
from unseat.sql.rewrites.original import Original, calls_of, cost_of
from unseat.sql.rewrites.present_rows import compare_columns, compare_rows
from unseat.sql.rewrites.problem import RewriteProblem
from unseat.sql.rewrites.rows.same_rows import NO_ROWS, Comparison
from unseat.sql.rewrites.search.findings import SearchResult
from unseat.sql.rewrites.search.wording import as_metrics, summary
from unseat.sql.rewrites.speed import stop_if_far_slower, work_of
from unseat.sql.target.fingerprint import Fingerprint
from unseat.sql.target.reach import Reach, reach_of
from unseat.sql.target.session import Rejected, TargetSession
from unseat.sql.workload.statements import parameter_count


def judge_rewrite(
    session: TargetSession,
    problem: RewriteProblem,
    pinned: Fingerprint,
    original: Original,
    sql: str,
    *,
    may_stop: bool = True,
) -> tuple[dict[str, Any], Comparison]:
    """Its metrics and its verdict. Raises Rejected if it must not run, or cannot."""
    if sql == original.sql:
        return dict(original.now), Comparison("same")
    if parameter_count(sql) > parameter_count(original.sql):
        raise Rejected("it has parameters that the original lacks")
    calls = calls_of(sql, pinned)
    reach = reach_of(session, calls)
    _guard(original.reach, reach)
    metrics: dict[str, Any] = {"cost": cost_of(session, calls)}
    if original.reach.volatile:
        reason = f"the original calls {_volatile(original.reach.volatile)}, so neither was run"
        return metrics, Comparison("inconclusive", reason)
    if mismatch := compare_columns(original.columns, session.columns(calls[0])):
        return metrics, mismatch
    if may_stop:
        stop_if_far_slower(session, original.calls, calls, original.work)
    comparison = compare_rows(session, original, calls, pinned["values"])
    metrics["present_rows"] = comparison.verdict
    if not problem.data_only:
        finding = look_for_counterexample(session, original, sql, reach, pinned)
        comparison = _weigh(comparison, finding, metrics)
    if comparison.verdict == "same":
        metrics |= work_of(session, calls)
    return metrics, comparison


def _guard(original: Reach, rewrite: Reach) -> None:
    if added := rewrite.volatile - original.volatile:
        raise Rejected(f"it calls {_volatile(added)}, which the original does not")
    if added := rewrite.unreadable - original.unreadable:
        raise Rejected(
            f"it calls {', '.join(sorted(added))}, which the original does not, "
            "and what that does cannot be read from a body in SQL"
        )


def _weigh(present: Comparison, finding: SearchResult, metrics: dict[str, Any]) -> Comparison:
    metrics["databases"] = finding.databases
    if finding.counterexample:
        metrics |= as_metrics(finding.counterexample)
    if present.verdict == "different":
        return present
    metrics["notes"] = list(finding.notes)
    if finding.counterexample:
        return Comparison("different", summary(finding.counterexample))
    if present == NO_ROWS and finding.has_rows:
        metrics["notes"].append(f"{present.reason}, so only generated databases were compared")
        present = Comparison("same")
    if finding.doubt and present.verdict == "same":
        return Comparison("inconclusive", finding.doubt)
    return present


def _volatile(functions: frozenset[str]) -> str:
    return f"the volatile function{'s' * (len(functions) > 1)} {', '.join(sorted(functions))}"
