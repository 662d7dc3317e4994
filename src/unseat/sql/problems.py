"""The problems that the Postgres scorers take."""

import math
from collections.abc import Callable
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator

from unseat.core.decorator import PutBlob
from unseat.core.problems import validate_problem
from unseat.inputs import parse_size
from unseat.sql.workload.queries import Query, read_workload

#: A fingerprint misses some changes, such as one new extreme key, so no cost is kept for long.
TTL_SECONDS = 24 * 3600
STATEMENT_TIMEOUT_SECONDS = 300


class TargetProblem(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    target: str = "main"
    statement_timeout: float = Field(default=STATEMENT_TIMEOUT_SECONDS, gt=0, le=2_000_000)

    @classmethod
    def of(cls, problem: Any) -> Self:
        return validate_problem(cls, problem)

    @classmethod
    def packer(cls) -> Callable[[Any, PutBlob], Any]:
        return lambda problem, put_blob: cls.of(problem).model_dump(mode="json")


class WorkloadProblem(TargetProblem):
    workload: list[Query] = Field(min_length=1)

    @field_validator("workload", mode="before")
    @classmethod
    def _read_files(cls, given: Any) -> Any:
        paths = [given] if isinstance(given, str) else given
        if isinstance(paths, list) and all(isinstance(path, str) for path in paths):
            return read_workload(paths)
        return given

    @field_validator("workload")
    @classmethod
    def _check_queries(cls, queries: list[Query]) -> list[Query]:
        if len({query.name for query in queries}) < len(queries):
            raise ValueError("two queries have the same name")
        if not all(0 < query.calls < math.inf for query in queries):
            raise ValueError("each query's calls must be a number above 0")
        if not all(0 <= query.connections < math.inf for query in queries):
            raise ValueError("each query's connections must be a number of 0 or more")
        return queries


class BudgetProblem(WorkloadProblem):
    budget: int | None = Field(default=None, ge=0)

    @field_validator("budget", mode="before")
    @classmethod
    def _read_size(cls, given: Any) -> Any:
        return parse_size(given) if isinstance(given, str) else given


class IndexProblem(BudgetProblem):
    build_indexes: bool = False
    skip_redundant: bool = False


class VerifyProblem(BudgetProblem):
    #: Whether the target is a clone, on which the workload's writes may be run and rolled back.
    run_writes: bool = False
    #: By table, the share of HOT updates on the original, as a clone starts with no counts.
    hot_shares: dict[str, float | None] = {}
    #: The running database that the target is meant to be a clone of, and so must not be.
    original: str | None = None
    #: The original's planner settings, its role if row policies apply to that, and its tables.
    settings: dict[str, str] = {}
    read_as: str | None = None
    tables: dict[str, Any] = {}


def target_of(problem: Any) -> str:
    return str(problem.get("target", "main") if isinstance(problem, dict) else problem.target)
