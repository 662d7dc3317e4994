"""Many copies of one row, to get past a count, a rank or a limit."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from unseat.sql.rewrites.search.generation.databases import Drawer, Record, Tables
from unseat.sql.rewrites.search.generation.literals import stepped_value
from unseat.sql.rewrites.search.generation.space import DatabaseSpace
from unseat.sql.rewrites.search.schema import ColumnSchema, TableSchema


def columns_to_step(space: DatabaseSpace, table: TableSchema) -> list[ColumnSchema]:
    """Those in which copies must differ to be counted, grouped or sorted apart."""
    wanted = {column for outline in space.outlines for column in outline.keys}
    wanted |= {column for o in space.outlines for column, _, distinct in o.aggregates if distinct}
    return [column for column in space.filled[table] if column in wanted]


def columns_to_renew(drawer: Drawer, table: TableSchema, row: Record) -> list[ColumnSchema]:
    """One of each key, so that a copy of the row breaks none."""
    keys = [[name for name in key if name in row] for key in drawer.space.near_keys[table]]
    return [table.columns[drawer.rng.choice(key)] for key in keys if key]


def add_copies(
    drawer: Drawer,
    table: TableSchema,
    row: Record,
    times: int,
    stepped: Collection[ColumnSchema] = (),
    step: int = 1,
) -> None:
    """Each has a new key. A stepped value stays near the row's, to pass the same conditions."""
    renewed = columns_to_renew(drawer, table, row)
    for n in range(1, times + 1):
        copy = row | {column.name: drawer.new_value(column) for column in renewed}
        for column in stepped:
            near = stepped_value(column, row[column.name], n * step)
            copy[column.name] = near or drawer.new_value(column)
        drawer.tables[table].append(copy)


def ways_to_copy(
    space: DatabaseSpace, tables: Tables
) -> Iterator[tuple[TableSchema, Record, list[ColumnSchema], int]]:
    """Arguments for `add_copies`, but for the number."""
    for table, rows in tables.items():
        columns = columns_to_step(space, table)
        choices = [[column] for column in columns] + [columns] * (len(columns) > 1)
        for row in rows if table is not space.parameters else ():
            yield table, row, [], 1
            yield from ((table, row, stepped, step) for stepped in choices for step in (1, -1))
