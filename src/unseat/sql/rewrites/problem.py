"""The problem that the rewrite scorers take."""

from typing import Literal

from pydantic import Field, field_validator

from unseat.sql.problems import TargetProblem
from unseat.sql.target.session import Rejected, TargetSession
from unseat.sql.workload.query import Query
from unseat.sql.workload.shapes import repair
from unseat.sql.workload.statements import only_select
from unseat.sql.workload.values import values_for

#: Of the scorers, and of what they memoize.
VERSION = "5"


def one_query(sql: str) -> str:
    """The text of one SELECT, which may have `$n` as pg_stat_statements writes them."""
    return only_select(repair(sql), parameters=True)


class RewriteProblem(TargetProblem):
    query: str
    measure: Literal["cost", "buffers"] = "cost"
    #: Judge on the present rows alone, with no search for a counterexample.
    data_only: bool = False
    #: For a query with `$n`: the values of some real calls, as SQL literals.
    samples: list[list[str]] = Field(default_factory=list)
    #: Relations that rewrites read and the query does not, for the fingerprint to cover.
    also_reads: list[str] = Field(default_factory=list)
    #: How to try a candidate's indexes, if candidates may have any.
    indexes: Literal["hypothetical", "built"] | None = None

    def values(self, session: TargetSession) -> list[list[str]]:
        """A few sets of values for the query's `$n`, or else one that is empty."""
        query = Query("query", self.query, samples=tuple(map(tuple, self.samples)))
        return [list(values) for values in values_for(session, query)]

    @field_validator("query")
    @classmethod
    def _check_query(cls, query: str) -> str:
        try:
            return one_query(query)
        except Rejected as error:
            raise ValueError(str(error)) from None
