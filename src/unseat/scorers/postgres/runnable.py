"""Which of a workload's queries may be run, and not only planned."""

from __future__ import annotations

from collections.abc import Sequence

from unseat.scorers.postgres.plannable import plannable
from unseat.scorers.postgres.plans import explain
from unseat.scorers.postgres.reach import reach_of
from unseat.scorers.postgres.session import Rejected, Session
from unseat.scorers.postgres.statements import only_select
from unseat.scorers.postgres.workload import Query


def not_runnable(session: Session, queries: Sequence[Query]) -> dict[str, str]:
    """The reason, by name, for each query that must not or cannot be run."""
    reasons = {}
    for query in queries:
        try:
            statement = plannable(query.sql)
            if statement.writes:
                raise Rejected("it writes, so it is never run")
            if volatile := reach_of(session, [only_select(statement.sql)]).volatile:
                raise Rejected(f"it calls {', '.join(sorted(volatile))}, which may have effects")
            explain(session, statement.sql)
        except Rejected as error:
            reasons[query.name] = str(error)
    return reasons
