"""The rows that a statement writes, and what the triggers of foreign keys read for them."""

from __future__ import annotations

import re
import statistics
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from pglast import ast

from unseat.sql.indexes.search.write_costs import RowWrite
from unseat.sql.target.catalog import Table, TableCatalog
from unseat.sql.target.conditions import find_all
from unseat.sql.target.plans import explain
from unseat.sql.target.reach import FAMILY
from unseat.sql.target.session import Rejected, TargetSession
from unseat.sql.workload.plannable import plannable
from unseat.sql.workload.query import Query
from unseat.sql.workload.shapes import bind
from unseat.sql.workload.stand_ins import Write
from unseat.sql.workload.statements import parse_one, qualified
from unseat.sql.workload.values import values_for

_REFERENCES = """
    SELECT format('%%I.%%I', nspname, relname), confdeltype = 'c',
           ARRAY(SELECT attname::text FROM pg_attribute
                 WHERE attrelid = conrelid AND attnum = ANY(conkey) ORDER BY attnum),
           ARRAY(SELECT attname::text FROM pg_attribute
                 WHERE attrelid = confrelid AND attnum = ANY(confkey))
    FROM pg_constraint JOIN pg_class c ON c.oid = conrelid
    JOIN pg_namespace n ON n.oid = relnamespace
    WHERE contype = 'f' AND confrelid = %s AND NOT relispartition ORDER BY 1, conname"""

_REFERENCING = f"""{FAMILY}, referencing(oid, is_reached) AS (
        SELECT oid, true FROM family
        UNION
        SELECT conrelid, confdeltype = 'c' FROM pg_constraint
        JOIN referencing ON confrelid = referencing.oid AND is_reached WHERE contype = 'f'
    )
    SELECT DISTINCT format('%%I.%%I', nspname, relname)
    FROM referencing JOIN pg_class USING (oid) JOIN pg_namespace n ON n.oid = relnamespace"""

_HOT_SHARE = """
    SELECT CASE WHEN sum(n_tup_upd) >= 30
                THEN round(sum(n_tup_hot_upd) / sum(n_tup_upd), 1)::float8 END
    FROM pg_stat_all_tables WHERE relid = ANY(%s::int8[]::oid[])"""

_DEEPEST_CASCADE = 3
#: A statement that has written nothing so far is there to write something.
_FEWEST_ROWS = 0.1
#: An ORM's save() sets every column, though it changes few besides the time of the change.
_SAVED_COLUMN_CHANGES = 0.15
_TIME_OF_CHANGE = re.compile("updated|modified|changed|version", re.IGNORECASE)


def tables_written(session: TargetSession, names: Iterable[str]) -> list[str]:
    """The named tables, and those that their foreign keys' triggers read."""
    return [name for (name,) in session.ask(_REFERENCING, {"names": list(names)})]


def row_writes(
    session: TargetSession, catalog: TableCatalog, query: Query, calls: Sequence[str]
) -> list[RowWrite]:
    """`calls` is the query with each set of its values."""
    found = []
    changes = [plannable(sql).changes for sql in calls[:3]]
    # The count is of the rows that the statement returns, if it writes inside a WITH.
    is_counted = any(changes) and query.rows is not None and not _writes_inside_a_with(calls[0])
    for same in zip(*changes, strict=True):
        if (table := catalog.find(same[0].table)) is None:
            continue
        rows = query.rows if is_counted else statistics.median(_rows(session, w) for w in same)
        indexes = catalog.leaves(table)[0].indexes.values()
        found.append(
            RowWrite(
                table=table.root,
                action=same[0].action,
                rows=max(rows or 0, _FEWEST_ROWS),
                columns=_changes(table, same[0].columns),
                indexes=len(indexes),
                hot_share=session.ask(_HOT_SHARE, [[t.oid for t in catalog.leaves(table)]])[0][0],
                indexed=sorted({column for index in indexes for column in index.columns}),
            )
        )
    return found


def trigger_reads(
    session: TargetSession, catalog: TableCatalog, write: RowWrite, depth: int = 0
) -> Iterator[tuple[str, float]]:
    """A SELECT like each look-up for referencing rows, with how often one call makes it."""
    table = catalog.find(write["table"])
    if table is None or write["action"] == "insert" or depth > _DEEPEST_CASCADE:
        return
    for child, cascades, columns, keys in session.ask(_REFERENCES, [table.oid]):
        is_delete = write["action"] == "delete"
        if not is_delete and all(write["columns"].get(key, 0) < 1 for key in keys):
            continue
        tests = (f"{qualified(column)} = ${n}" for n, column in enumerate(columns, 1))
        # It locks or changes the rows that it finds, so it cannot be an index-only scan.
        sql = f"SELECT ctid FROM {child} WHERE {' AND '.join(tests)}"
        with suppress(Rejected):
            # The fourth is a parent like any other, and not one with very many children.
            select = bind(sql, values_for(session, Query("", sql), 4)[3])
            rows = write["rows"] * explain(session, select)["Plan Rows"]
            yield select, write["rows"]
            if cascades and is_delete and catalog.find(child) is not table:
                below = write | {"table": child, "rows": rows}
                yield from trigger_reads(session, catalog, below, depth + 1)


def _writes_inside_a_with(sql: str) -> bool:
    parts = find_all(parse_one(sql), ast.CommonTableExpr)
    return not all(isinstance(part.ctequery, ast.SelectStmt) for part in parts)


def _rows(session: TargetSession, write: Write) -> float:
    if isinstance(write.rows, int):
        return write.rows
    try:
        return float(explain(session, plannable(write.rows).sql)["Plan Rows"])
    except Rejected:  # it reads another part of the statement's WITH
        return 1


def _changes(table: Table, columns: Sequence[str]) -> dict[str, float]:
    is_save = len(columns) >= max(4, 0.7 * len(table.columns))
    return {
        column: _SAVED_COLUMN_CHANGES if is_save and not _TIME_OF_CHANGE.search(column) else 1
        for column in columns
    }
