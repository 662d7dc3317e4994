"""Workloads: SQL files, folders of them, Postgres logs, and pg_stat_statements."""

from __future__ import annotations

import functools
import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pglast import ast

from unseat.core.problems import problem_path
from unseat.errors import InputError
from unseat.inputs.kinds import PARQUET, refuse_unread_kind, suffix
from unseat.sql.target.connections import connect
from unseat.sql.target.session import TAG, Rejected
from unseat.sql.workload.cursors import with_cursors_merged
from unseat.sql.workload.logs import is_log, read_log
from unseat.sql.workload.pg_stat_statements import is_export, read_export, read_statistics
from unseat.sql.workload.plannable import executed_with, prepared_body
from unseat.sql.workload.query import Query
from unseat.sql.workload.samples import KEPT, Call, CallLog
from unseat.sql.workload.shapes import repair
from unseat.sql.workload.sql_files import read_select, read_sql, read_statements, sql_files
from unseat.sql.workload.statements import parse_one

__all__ = ["Query", "Source", "read_select", "read_sql", "read_workload", "sql_files"]

log = logging.getLogger("unseat.sql")

_URL_SCHEMES = ("postgresql://", "postgres://")
_DATABASE = f"SELECT datname, oid::text FROM pg_database WHERE datname = current_database() {TAG}"
_NO_READS = (ast.TransactionStmt, ast.FetchStmt, ast.ClosePortalStmt, ast.DeallocateStmt)

File = str | os.PathLike[str]
Source = File | Query


def read_workload(
    sources: Source | Iterable[Source],
    samples: File | Iterable[File] | None = None,
    *,
    db: str | None = None,
) -> list[Query]:
    """The queries in SQL files, folders, logs, exports, or pg_stat_statements at a URL.

    samples: logs or SQL files whose statements give real values to the queries' `$n`.
    db: the URL of the database that is meant, where a log or an export covers several.
    """
    reader = _Sources(db)
    listed = [sources] if isinstance(sources, str | os.PathLike | Query) else list(sources)
    merged: dict[str, Query] = {}
    for query in (query for source in listed for query in reader.queries(source)):
        merged[query.sql] = _merge(merged[query.sql], query) if query.sql in merged else query
    if not merged:
        raise InputError(
            "The workload has no query. Give SQL files, a pg_stat_statements CSV, or a log "
            "that was written with log_min_duration_statement = 0."
        )
    seen: Counter[str] = Counter()
    queries = []
    for query in merged.values():
        seen[query.name] += 1
        repeat = seen[query.name]
        queries.append(replace(query, name=f"{query.name} ({repeat})") if repeat > 1 else query)
    files = [samples] if isinstance(samples, str | os.PathLike) else list(samples or ())
    if files:
        calls = CallLog(call for file in files for call in reader.calls(file))
        queries = [calls.add_samples(query) for query in queries]
        if not any(query.samples for query in queries):
            names = ", ".join(map(str, files))
            log.warning("%s: no statement gives values to a query of the workload.", names)
    return queries


class _Sources:
    def __init__(self, db: str | None) -> None:
        self._db = db

    def queries(self, source: Source) -> Iterable[Query]:
        if isinstance(source, Query):
            return [source]
        if isinstance(source, str) and source.startswith(_URL_SCHEMES):
            return with_cursors_merged(read_statistics(source))
        path = problem_path(os.fspath(source))
        if path.is_dir():
            named = {file.relative_to(path).as_posix(): file for file in sql_files(path)}
            return [query for name, file in named.items() for query in _read_file(file, name)]
        refuse_unread_kind(path)
        if is_log(path):
            return CallLog(self.calls(path)).queries()
        if is_export(path):
            return with_cursors_merged(_if_sql(read_export(path, lambda: self._database), path))
        return _if_sql(_read_file(path, path.name), path)

    def calls(self, source: File) -> Iterator[Call]:
        path = problem_path(os.fspath(source))
        if is_log(path):
            yield from read_log(path, lambda: next(iter(self._database), None))
            return
        for query in (query for file in sql_files(path) for query in _read_file(file, file.name)):
            for values in query.samples or [()]:
                yield Call(query.name, prepared_body(query.sql), dict(enumerate(values, 1)))

    @functools.cached_property
    def _database(self) -> tuple[str, ...]:
        """Its name and its OID."""
        if self._db is None:
            return ()
        with connect(self._db) as connection:
            return tuple(connection.execute(_DATABASE).fetchall()[0])


def _if_sql(found: Iterable[Query], path: Path) -> list[Query]:
    """Where the suffix does not say that a file holds SQL, one of its statements must show it."""
    queries = list(found)
    if not queries or suffix(path) in ("", ".sql", ".csv", ".tsv", *PARQUET):
        return queries
    for query in queries:
        with suppress(Rejected):
            parse_one(repair(query.sql))
            return queries
    raise InputError(
        f"{path}: this is neither SQL nor a Postgres log, and the kind of a {suffix(path)} file "
        "is not guessed. Give a .sql file, or a .csv with a column named query."
    )


def _merge(first: Query, second: Query) -> Query:
    calls = first.calls + second.calls

    def mean(one: float | None, other: float | None) -> float | None:
        if one is None or other is None:
            return other if one is None else one
        return (one * first.calls + other * second.calls) / calls

    return Query(
        first.name,
        first.sql,
        calls,
        (*first.samples, *second.samples)[:KEPT],
        mean(first.milliseconds, second.milliseconds),
        mean(first.rows, second.rows),
        mean(first.buffers, second.buffers),
        max(first, second, key=lambda query: (bool(query.samples), query.calls)).prepared,
        first.connections + second.connections,
    )


def _read_file(path: Path, name: str) -> list[Query]:
    """An EXECUTE counts as a call of the statement that the file prepared under its name."""
    queries: list[Query] = []
    prepared: dict[str, int] = {}
    for line, sql in read_statements(path):
        statement = None
        with suppress(Rejected):
            statement = parse_one(sql)
        if isinstance(statement, ast.PrepareStmt):
            prepared[str(statement.name)] = len(queries)
        if (executed := executed_with(sql)) and executed[0] in prepared:
            query = queries[prepared[executed[0]]]
            samples = (*query.samples, executed[1])
            queries[prepared[executed[0]]] = replace(query, calls=len(samples), samples=samples)
        elif not isinstance(statement, _NO_READS):
            queries.append(Query(f"{name}:{line}", sql))
    return [replace(queries[0], name=name)] if len(queries) == 1 else queries
