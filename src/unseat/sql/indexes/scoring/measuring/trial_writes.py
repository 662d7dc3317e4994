"""Running a workload's writes on a clone, each rolled back, to count their WAL records."""

from __future__ import annotations

import statistics
from collections.abc import Collection
from typing import NamedTuple

from pglast.stream import RawStream

from unseat.sql.indexes.scoring.baseline import Baseline
from unseat.sql.indexes.scoring.measuring.built import BuiltIndexes
from unseat.sql.target.reach import reach_of
from unseat.sql.target.session import Rejected, TargetSession
from unseat.sql.workload.plannable import unwrapped
from unseat.sql.workload.query import Query
from unseat.sql.workload.shapes import bind
from unseat.sql.workload.statements import parse_one
from unseat.sql.workload.values import values_for

_SETS_OF_VALUES = 10
_HARMLESS = {"nextval", "random", "clock_timestamp", "gen_random_uuid", "uuid_generate_v4"}


class TrialWrite(NamedTuple):
    """The WAL records of a mean call, without the indexes and with them."""

    before: float
    after: float


class WriteRefused(Exception):
    """A write that works without the indexes fails with them. It has the index, and the error."""


def try_write(
    session: TargetSession,
    built: BuiltIndexes,
    query: Query,
    baseline: Baseline,
    chosen: Collection[str],
) -> TrialWrite:
    """Raises Rejected if no set of its values can be written."""
    tables = baseline["opens"].keys()
    built.show((), tables)
    calls = [bind(query.sql, values) for values in values_for(session, query, _SETS_OF_VALUES)]
    if volatile := reach_of(session, calls[:1]).volatile - _HARMLESS:
        raise Rejected(f"it calls {', '.join(sorted(volatile))}, which may have effects")
    pairs = []
    refusal = Rejected("it has no values")
    for sql in dict.fromkeys(calls):
        try:
            built.show((), tables, writable=True)
            before = _wal_records(session, sql)
        except Rejected as error:
            refusal = error
            continue
        built.show(chosen, tables, writable=True)
        try:
            pairs.append((before, _wal_records(session, sql)))
        except Rejected as error:
            for name, definition in built.owners.items():
                if name in str(error):
                    raise WriteRefused(definition, f"{query.name} fails with it: {error}") from None
            refusal = error
    if not pairs:
        raise Rejected(f"its write was refused: {refusal}")
    return TrialWrite(*map(statistics.fmean, zip(*pairs, strict=True)))


def _wal_records(session: TargetSession, sql: str) -> int:
    # As it was written, if possible: pglast spells MERGE in a way that needs Postgres 17.
    inner = unwrapped(whole := parse_one(sql))
    write = sql if inner is whole else RawStream()(inner)
    [[[report]]] = session.run(f"EXPLAIN (ANALYZE, WAL, TIMING OFF, FORMAT JSON) {write}")
    session.undo()
    return int(report["Plan"]["WAL Records"])
