"""The statements that pg_stat_statements has counted, read live or from an export."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

import psycopg

from unseat.errors import InputError, UnseatError
from unseat.inputs import read_rows
from unseat.inputs.kinds import PARQUET, suffix
from unseat.inputs.text import read_blocks, split_lines
from unseat.sql.target.connections import connect
from unseat.sql.target.session import TAG
from unseat.sql.workload.plannable import is_users
from unseat.sql.workload.query import Query

_HOME = """
    SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'pg_stat_statements'
"""
_STATEMENTS = """
    SELECT queryid, query, calls::float8, total_exec_time / calls, rows::float8 / calls,
           (shared_blks_hit + shared_blks_read)::float8 / calls
    FROM {schema}.pg_stat_statements
    WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database()) AND calls > 0
    ORDER BY queryid, query
"""
_TOTALS = ("total_exec_time", "rows", "shared_blks_hit", "shared_blks_read")
_OPTIONAL = ("calls", *_TOTALS, "datname", "dbid")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f", "v": "\v"}


def read_statistics(url: str, *, allow_standby: bool = True) -> list[Query]:
    """The statements that pg_stat_statements has counted in the database at `url`."""
    with connect(url) as connection:
        recovering = connection.execute(f"SELECT pg_is_in_recovery() {TAG}").fetchone()
        if recovering == (True,) and not allow_standby:
            raise InputError(
                "The database is a replica, whose pg_stat_statements misses the primary's "
                "statements. Give the primary's URL as the workload, in place of that name."
            )
        home = connection.execute(_HOME + TAG).fetchone()
        if home is None:
            raise UnseatError(
                "pg_stat_statements is not installed in this database. Add it to "
                "shared_preload_libraries, then run: CREATE EXTENSION pg_stat_statements"
            )
        try:
            rows = connection.execute(_STATEMENTS.format(schema=home[0]) + TAG).fetchall()
        except psycopg.Error as error:
            raise UnseatError(f"Cannot read pg_stat_statements: {error}") from None
    if any(number is None for number, *_ in rows):
        raise UnseatError(
            "This role may not see other roles' statements in pg_stat_statements. "
            "Run: GRANT pg_read_all_stats TO the_role"
        )
    # A statement has an entry for each role and level, whose texts may differ. With the same
    # text, they are merged later.
    texts: dict[int, str] = {}
    return [
        Query(f"queryid {number}", texts.setdefault(number, sql), calls, (), *means)
        for number, sql, calls, *means in rows
        if sql and is_users(sql)
    ]


def is_export(path: Path) -> bool:
    return suffix(path) in (".csv", ".tsv", *PARQUET) or _copy_text_columns(path) is not None


def read_export(path: Path, database: Callable[[], Collection[str]]) -> Iterator[Query]:
    """`database` gives the name and the OID of the one to keep, if the export has several."""
    rows = list(_rows(path))
    for column in ("datname", "dbid"):
        if len(found := {str(row[column]) for _, row in rows if column in row}) > 1:
            if not (own := found.intersection(database())):
                raise InputError(
                    f"{path}: the export holds the statements of {len(found)} databases. Export "
                    "them WHERE dbid = (SELECT oid FROM pg_database WHERE datname = 'yours')."
                )
            rows = [(line, row) for line, row in rows if str(row[column]) in own]
    for line, row in rows:
        text = str(row.get("calls", 1)).strip()
        calls = _number(text)
        # 1.204 is how much of Europe writes 1204.
        if calls is None or re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text):
            raise InputError(
                f"{path}, line {line}: calls is {text!r}. Write a plain number, like 1200."
            )
        if calls and (sql := row["query"].strip()) and is_users(sql):
            totals = (_number(row.get(column)) for column in _TOTALS)
            milliseconds, count, hit, read = (total and total / calls for total in totals)
            buffers = None if hit is None or read is None else hit + read
            yield Query(f"{path.name}:{line}", sql, calls, (), milliseconds, count, buffers)


def _rows(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    columns = _copy_text_columns(path)
    if columns is None:
        yield from read_rows(path, required=["query"], optional=_OPTIONAL, typed=False)
        return
    for number, line in enumerate(split_lines(read_blocks(path), str(path)), 1):
        cells = line.split("\t")
        if not line.strip() or [cell.strip().lower() for cell in cells] == columns:
            continue
        if len(cells) < len(columns):
            raise InputError(f"{path}, line {number}: a cell is missing. Export it again, as CSV.")
        unescaped = (re.sub(r"\\(.)", lambda m: _ESCAPES.get(m[1], m[1]), cell) for cell in cells)
        yield number, dict(zip(columns, unescaped, strict=False))


def _copy_text_columns(path: Path) -> list[str] | None:
    """The columns of a file in COPY's text format, which has tabs, escapes and no quoted cells."""
    if suffix(path) in (".sql", *PARQUET):
        return None
    start = next(read_blocks(path))
    first = [cell.strip().lower() for cell in start.partition("\n")[0].split("\t")]
    if len(first) < 2 or re.search(r'(?:^|\t)"', start, re.MULTILINE):
        return None
    if "query" in first:
        return first
    return ["query", "calls", *_TOTALS][: len(first)] if first[1].isdigit() else None


def _number(cell: Any) -> float | None:
    try:
        number = float(cell)
    except (TypeError, ValueError):
        return None
    return number if 0 <= number < math.inf else None
