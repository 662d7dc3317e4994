"""The databases to try: random ones, ones made for the queries, and changes to useful ones."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Hashable, Iterator

from unseat.sql.rewrites.search.generation.databases import Drawer, Tables, size_of, without
from unseat.sql.rewrites.search.generation.growth import add_copies, columns_to_renew, ways_to_copy
from unseat.sql.rewrites.search.generation.pools import Value
from unseat.sql.rewrites.search.generation.space import DatabaseSpace
from unseat.sql.rewrites.search.generation.witnesses import add_witness
from unseat.sql.rewrites.search.schema import ColumnSchema

#: The highest LIMIT, count or rank that a generated database is made to exceed.
LARGEST_SIZE = 1000
#: One that many of them exceed.
USUAL_SIZE = 12
_MOST_ROWS = 4000
#: Large databases are slow to run and to shrink, so this many small ones come first.
_SMALL_FIRST = 450


class Generator:
    def __init__(self, space: DatabaseSpace, rng: random.Random, sizes: list[int] | None) -> None:
        """`sizes` take the place of the queries' own."""
        self._space, self._rng = space, rng
        #: Databases on which the original gave a result that no earlier one gave.
        self._useful: list[Tables] = []
        self._drawn = 0
        self._results: set[Hashable] = set()
        self._read = [
            table
            for table, columns in space.filled.items()
            if table is not space.parameters and any(table in o.rows for o in space.outlines)
        ]
        self._columns = [column for column in space.used if column in space.pools]
        first, second = space.outlines
        differing = [
            p
            for o in space.outlines
            for p in o.predicates
            if (p in first.predicates) != (p in second.predicates)
        ]
        suspects = [column for predicate in differing for column in predicate.columns]
        suspects += [c for c in self._columns if (c in first.used) != (c in second.used)]
        ours, theirs = Counter(first.aggregates), Counter(second.aggregates)
        suspects += [column for column, _, _ in (ours - theirs) + (theirs - ours)]
        #: The columns that the two queries treat differently.
        self._suspects = [column for column in suspects if column in space.pools]
        self._counted = {column for column, _, distinct in ours + theirs if distinct}
        self._tested = {
            space.related.leader(column)
            for outline in space.outlines
            for predicate in outline.predicates
            for column in predicate.columns
        }
        sizes = sizes or sorted(
            {n for o in space.outlines for n in o.sizes if 0 < n <= LARGEST_SIZE}
        )
        #: Large databases are slow, so a LIMIT that both queries have is tried less.
        self._sizes = [n for n in sizes if n <= USUAL_SIZE or n not in first.limits & second.limits]
        self._shared_sizes = [n for n in sizes if n <= 25]

    def empty(self) -> Tables:
        return Drawer(self._space, self._rng).finish()

    def learn(self, tables: Tables, result: Hashable) -> None:
        if result not in self._results and size_of(tables) < 30 + 3 * len(
            self._space.outlines[0].rows
        ):
            self._useful.append(tables)
        self._results.add(result)

    def draw(self) -> Tables:
        rng = self._rng
        if self._useful and rng.random() < 0.6:
            parent = min(rng.choices(self._useful, k=2), key=size_of)
            drawer, changes = Drawer(self._space, rng, parent), rng.choice((1, 1, 2, 3))
        else:
            drawer, changes = Drawer(self._space, rng), rng.choice((0, 0, 1, 2))
            if rng.random() < (0.5 if len(self._read) < 4 else 0.1):
                self._add_random_rows(drawer)
            else:
                for _ in range(rng.choice((1, 1, 2, 3))):
                    self._add_witness(drawer)
        steps = (self._set_cell, self._copy_row, self._copy_all, self._delete, self._add_witness)
        for step in rng.choices(steps, (8, 4, 3, 2, 1), k=changes):
            step(drawer)
        if self._suspects and rng.random() < 0.2:  # as for a fault that needs repeats in a group
            for step in rng.choices((self._copy_row, self._set_cell), (2, 1), k=3):
                step(drawer)
        size = rng.choice(self._sizes) if self._sizes else 0
        self._drawn += 1
        if self._shared_sizes and self._drawn > _SMALL_FIRST and rng.random() < 0.01:
            self._grow(drawer, rng.choice(self._shared_sizes))
        elif (
            size
            and (size <= USUAL_SIZE or self._drawn > _SMALL_FIRST // 3)
            and rng.random() < min(0.15, 3 / size + 0.02)
        ):
            self._grow(drawer, size)
        return drawer.finish()

    def enlarged(self, tables: Tables, extras: list[int]) -> Iterator[Tables]:
        """With one row, or all of them, copied as often as one of `extras` says."""
        ways = [(way, n) for way in ways_to_copy(self._space, tables) for n in extras]
        self._rng.shuffle(ways)
        for (table, row, stepped, step), extra in ways:
            drawer = Drawer(self._space, self._rng, tables)
            add_copies(drawer, table, row, extra, stepped, step)
            yield drawer.finish()
            if self._rng.random() < 0.3:
                drawer = Drawer(self._space, self._rng, tables)
                self._copy_all(drawer, extra)
                yield drawer.finish()

    def _add_witness(self, drawer: Drawer) -> None:
        add_witness(drawer, self._rng.choice(self._space.outlines))

    def _add_random_rows(self, drawer: Drawer) -> None:
        most = self._rng.choice((1, 2, 3, 5, 8))
        for table in self._read:
            count = self._rng.randint(0, most)
            drawer.tables[table] += [drawer.row(table, {}) for _ in range(count)]

    def _set_cell(self, drawer: Drawer) -> None:
        rng = self._rng
        columns = self._suspects if self._suspects and rng.random() < 0.5 else self._columns
        column = rng.choice(columns) if columns else None
        if column and (rows := drawer.tables[self._space.table_of[column]]):
            at = rng.randrange(len(rows))
            rows[at] = rows[at] | {column.name: self._other_value(drawer, column)}

    def _other_value(self, drawer: Drawer, column: ColumnSchema) -> Value:
        space, rng = self._space, self._rng
        pool, chance = space.pools[column], rng.random()
        if pool.may_be_null and chance < 0.2:
            return None
        if chance < 0.45:
            group = space.related.leader(column)
            present = [
                row[other.name]
                for other in self._columns
                if other.type == column.type and space.related.leader(other) is group
                for row in drawer.tables[space.table_of[other]]
            ]
            if (value := rng.choice(present)) is not None:
                return value
        return rng.choice(pool.values) if pool.values else None

    def _copy_row(self, drawer: Drawer, times: int = 1) -> None:
        """A duplicate but for its key, and often for one more column."""
        rng = self._rng
        tables = [table for table in self._read if drawer.tables[table]]
        if not tables:
            return
        suspected = [t for t in map(self._space.table_of.get, self._suspects) if t in tables]
        table = rng.choice(suspected if suspected and rng.random() < 0.5 else tables)
        assert table
        row = rng.choice(drawer.tables[table])
        columns = [column for column in self._space.filled[table] if column in self._space.used]
        varied = rng.sample(columns, min(len(columns), rng.choice((0, 1, 1, 2))))
        renewed = columns_to_renew(drawer, table, row)
        if times > 1 and rng.random() < 0.5:
            renewed, varied = renewed + varied, []
        for _ in range(times):
            others = {column.name: self._other_value(drawer, column) for column in varied}
            new = {column.name: drawer.new_value(column) for column in renewed}
            drawer.tables[table].append(row | new | others)

    def _copy_all(self, drawer: Drawer, times: int = 1) -> None:
        """Copy the rows, with new values in some joined columns: twins, or one more group."""
        space, rng = self._space, self._rng
        leader = space.related.leader
        share = rng.choice((0.3, 0.7, 1))
        keys = dict.fromkeys(leader(c) for c in space.pools if c in space.unique)
        others = dict.fromkeys(leader(c) for c in self._columns if leader(c) not in keys)
        renamed = {group for group in keys if rng.random() < share}
        if rng.random() < 0.6:
            renamed |= {group for group in others if rng.random() < share}
        renamed -= self._tested
        sources = []
        for table, rows in drawer.tables.items():
            columns = [column for column in space.filled[table] if leader(column) in renamed]
            if columns or not space.keys[table]:
                sources += [(table, row, columns) for row in rows]
        for _ in range(min(times, _MOST_ROWS // max(1, len(sources)))):
            new: dict[tuple[ColumnSchema, Value], Value] = {}
            for table, row, columns in sources:
                copy = dict(row)
                for column in columns:
                    old = leader(column), row[column.name]
                    if old not in new:
                        new[old] = old[1] and drawer.new_value(column)
                    copy[column.name] = new[old]
                drawer.tables[table].append(copy)

    def _delete(self, drawer: Drawer) -> None:
        if self._read and (rows := drawer.tables[self._rng.choice(self._read)]):
            gone = rows if self._rng.random() < 0.2 else [self._rng.choice(rows)]
            drawer.tables = without(self._space, drawer.tables, gone)

    def _grow(self, drawer: Drawer, size: int) -> None:
        """To about `size` rows or groups."""
        grow = self._rng.choice((self._copy_row, self._copy_all, self._copy_in_steps))
        grow(drawer, max(1, size + self._rng.choice((-2, -1, 0, 1))))

    def _copy_in_steps(self, drawer: Drawer, times: int) -> None:
        ways = list(ways_to_copy(self._space, drawer.tables))
        counted = [way for way in ways if self._counted.intersection(way[2])]
        if ways:
            table, row, stepped, step = self._rng.choice(counted or ways)
            add_copies(drawer, table, row, times, stepped, step)
