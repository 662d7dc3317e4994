"""One search, from two queries to what it found and what it could not reach."""

import random
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from pglast import ast

from unseat.sql.rewrites.rows.comparable import Columns
from unseat.sql.rewrites.search.binding import Binder
from unseat.sql.rewrites.search.explorer import Explorer
from unseat.sql.rewrites.search.findings import (
    DATABASES,
    SECONDS,
    SearchResult,
    nothing_found,
    try_large_sizes,
)
from unseat.sql.rewrites.search.generation.space import DatabaseSpace
from unseat.sql.rewrites.search.outlining import outline_query
from unseat.sql.rewrites.search.schema import ColumnSchema, Schema, TableSchema
from unseat.sql.rewrites.search.shrinking import shrink
from unseat.sql.rewrites.search.trials import Trials
from unseat.sql.rewrites.search.wording import describe
from unseat.sql.rewrites.syntax import descendants
from unseat.sql.target.session import OutOfTime, Rejected, TargetSession

#: For each condition and column of the queries, up to the most.
_MORE_DATABASES = 30
_MOST_DATABASES = 3000
_FOR_ADVICE = 300
_ONLY_IF_EMPTY = "empty tables are the only difference found: with any rows in them, the two agreed"


@dataclass(frozen=True)
class Parameter:
    type: str
    samples: list[str | None]


def search(
    session: TargetSession,
    original: str,
    rewrite: str,
    columns: Columns,
    parameters: Sequence[Parameter] = (),
    *,
    must_stay_real: Collection[str] = (),
    seed: int = 0,
) -> SearchResult:
    """Raises Rejected if the queries cannot run on generated tables."""
    due, rng = time.monotonic() + SECONDS, random.Random(seed)
    schema = Schema(session)
    binder = Binder(schema)
    statements = [binder.bind(original), binder.bind(rewrite)]
    optional = _tested_for_null(statements[0])
    samples = {
        _as_column(session, f"${n}", p, optional=n in optional): [*filter(None, p.samples)]
        for n, p in enumerate(parameters, 1)
    }
    given = TableSchema("parameters", "parameters", "unseat_given", {c.name: c for c in samples})
    outlines = [outline_query(statement, binder.tables, given) for statement in statements]
    space = DatabaseSpace(session, schema, outlines, binder.tables.values())
    if both := sorted(t.name for t in space.filled if t.relname in must_stay_real):
        raise Rejected(f"a function that one of the queries calls reads the real {both[0]}")
    size = len(space.used) + len(outlines[0].predicates | outlines[1].predicates)
    count = min(_MOST_DATABASES, DATABASES + _MORE_DATABASES * size)
    # Compiling or starting workers would take far longer than these few rows do.
    quick = {"jit": "off", "max_parallel_workers_per_gather": 0}
    with session.settings(plan_cache_mode="force_generic_plan", **quick):
        space.fill_pools(samples, rng)
        with Trials(session, space, statements, columns).prepared() as trials:
            explorer = Explorer(session, trials, rng)
            found = explorer.refute(count if binder.tables or samples else 1, due)
            if found is None:
                finding = nothing_found(explorer, binder)
                if binder.tables:
                    try_large_sizes(session, trials, explorer, finding)
                return finding
            tried = explorer.tried
            safe_if: list[str] = []
            notes = []
            try:
                with session.within(SECONDS):
                    found = shrink(trials, found)
                    due = time.monotonic() + SECONDS / 4
                    safe_if = explorer.safe_if(found, _FOR_ADVICE, due)
                    if explorer.differs_only_if_empty(found, count, due):
                        notes.append(_ONLY_IF_EMPTY)
            except OutOfTime:
                pass  # a larger counterexample is still one
            return SearchResult(describe(trials, found, safe_if), tried, True, notes)


def _tested_for_null(statement: Any) -> set[int]:
    """The parameters for which the query is ready to get NULL, as in `$1 IS NULL OR ...`."""
    tests = (n for n in descendants(statement) if isinstance(n, ast.NullTest | ast.CoalesceExpr))
    return {n.number or 0 for test in tests for n in descendants(test) if type(n) is ast.ParamRef}


def _as_column(
    session: TargetSession, name: str, parameter: Parameter, *, optional: bool
) -> ColumnSchema:
    [(base, is_array, labels)] = session.ask(
        """SELECT e.typname::text, e.oid <> t.oid,
                  ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid = e.oid ORDER BY oid)
           FROM pg_type t JOIN pg_type e
             ON e.oid = CASE WHEN t.typcategory = 'A' THEN t.typelem ELSE t.oid END
           WHERE t.oid = %s::regtype""",
        [parameter.type],
    )
    not_null = not optional and None not in parameter.samples
    return ColumnSchema(name, parameter.type, base, is_array, not_null=not_null, labels=labels)
