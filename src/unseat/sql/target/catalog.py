"""The tables of a target, as far as choosing indexes needs to know them."""

from __future__ import annotations

import copy
import functools
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from unseat.sql.indexes.definitions import ParsedIndex
from unseat.sql.target.length_checks import most_characters
from unseat.sql.target.reach import FAMILY
from unseat.sql.target.session import Rejected, TargetSession
from unseat.sql.workload.statements import qualified

# For a domain, the type that it is over in the end.
_BASE_TYPE = """
    CROSS JOIN LATERAL (
        WITH RECURSIVE chain(oid, typmod) AS (
            SELECT atttypid, atttypmod
            UNION ALL
            SELECT typbasetype, typtypmod FROM chain JOIN pg_type USING (oid) WHERE typtype = 'd'
        )
        SELECT oid, typmod, typname, typcategory
        FROM chain JOIN pg_type USING (oid) WHERE typtype <> 'd'
    ) AS base"""

_TABLES = f"""{FAMILY}
    SELECT c.oid::int8, nspname::text, relname::text, pg_table_is_visible(c.oid), relkind::text,
           (SELECT CASE WHEN s.nspname = 'public' AND pg_table_is_visible(root.oid)
                        THEN quote_ident(root.relname)
                        ELSE format('%%I.%%I', s.nspname, root.relname) END
            FROM pg_class root JOIN pg_namespace s ON s.oid = root.relnamespace
            WHERE root.oid = coalesce(pg_partition_root(c.oid), c.oid)),
           coalesce(types.spelled, '{{}}'), coalesce(types.named, '{{}}'),
           ARRAY(SELECT ARRAY[s.nspname::text, leaf.relname::text]
                 FROM pg_partition_tree(c.oid) JOIN pg_class leaf ON leaf.oid = relid
                 JOIN pg_namespace s ON s.oid = leaf.relnamespace WHERE leaf.relkind = 'r'),
           ARRAY(SELECT attname::text FROM pg_partition_ancestors(c.oid)
                 JOIN pg_partitioned_table ON partrelid = relid
                 JOIN pg_attribute ON attrelid = partrelid AND attnum = ANY(partattrs)),
           (SELECT json_object_agg(i.relname, pg_get_indexdef(i.oid) ORDER BY i.relname)
            FROM pg_index JOIN pg_class i ON i.oid = indexrelid
            WHERE indrelid = c.oid AND indisvalid),
           coalesce(pg_relation_size(c.oid), 0) / 8192, reltuples::float8,
           coalesce(pg_relation_size(nullif(reltoastrelid, 0)) > 0, false), relhassubclass,
           has_any_column_privilege(c.oid, 'SELECT'),
           relkind IN ('r', 'p') AND has_table_privilege(c.oid, 'SELECT')
    FROM family JOIN pg_class c USING (oid) JOIN pg_namespace n ON n.oid = relnamespace,
    LATERAL (
        SELECT json_object_agg(attname, format_type(base.oid, typmod) ORDER BY attnum) AS spelled,
               json_object_agg(attname, typname) AS named
        FROM pg_attribute {_BASE_TYPE} WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped
    ) AS types"""

# A CHECK does not see the blanks that end a bpchar, nor characters that a collation ignores.
_COLUMNS = f"""
    SELECT a.attname::text, typcategory = 'S',
           attlen > 0 OR typcategory IN ('N', 'I') OR EXISTS (
               SELECT FROM pg_range JOIN pg_type sub ON sub.oid = rngsubtype
               WHERE rngtypid = base.oid AND sub.typcategory IN ('N', 'D')),
           coalesce(CASE WHEN n_distinct < 0 THEN -n_distinct * %(rows)s ELSE n_distinct END, 1e9),
           coalesce(null_frac, 0), coalesce(avg_width, 0), coalesce(correlation, 0),
           CASE WHEN most_common_freqs[1] >= 0.5 THEN (most_common_vals::text::text[])[1] END,
           CASE WHEN typcategory = 'S' THEN greatest(typmod - 4, 0) ELSE 0 END,
           coalesce(most_common_freqs[1], 0), coalesce(most_common_freqs[1], 0) * %(rows)s,
           has_column_privilege(%(table)s::oid, a.attname, 'SELECT'),
           ARRAY(SELECT pg_get_expr(conbin, conrelid) FROM pg_constraint, pg_attribute own
                 WHERE (own.attrelid, own.attname) = (%(table)s, a.attname)
                   AND (conrelid = %(table)s AND conkey = ARRAY[own.attnum]
                        OR contypid = a.atttypid)
                   AND contype = 'c' AND convalidated AND typcategory = 'S' AND typname <> 'bpchar'
                   AND (SELECT collisdeterministic FROM pg_collation WHERE oid = a.attcollation))
    FROM pg_attribute a {_BASE_TYPE}
    LEFT JOIN pg_stats s ON (schemaname, tablename, s.attname) = (%(schema)s, %(name)s, a.attname)
                        AND NOT inherited
    WHERE attrelid = %(oid)s AND attnum > 0 AND NOT attisdropped"""

_NOT_INDEXABLE = {"f": "a foreign table", "v": "a view"}
#: No larger table is tiny.
FEW_PAGES = 12
_SAMPLED_PAGES = 5000
_LONG_ON_AVERAGE = 200
#: Far below the 2,700 that a btree takes, as later values may be longer than today's.
LONG_BYTES = 500
#: This many characters fit a btree's entry even at four bytes each.
MOST_CHARACTERS = 670
#: A type that allows more characters than an entry has bytes is meant for long values.
_LONG_LIMIT = 2600


class Column(NamedTuple):
    is_text: bool
    #: Whether its type or a CHECK keeps every value short enough for a btree.
    is_bounded: bool
    distinct: float
    null_share: float
    width: int
    correlation: float
    #: The value that most rows have, if there is one.
    majority: str | None
    #: The most characters that they allow, or 0 if they set no limit.
    limit: int
    #: The share of the rows that has its commonest value, and how many that is.
    top_share: float
    most_repeats: float
    is_readable: bool

    def limited_by(self, checks: list[str]) -> Column:
        most = min(self.limit or math.inf, most_characters(checks))
        if most == math.inf:
            return self
        return self._replace(limit=int(most), is_bounded=self.is_bounded or most <= MOST_CHARACTERS)


@dataclass
class Table:
    oid: int
    schema: str
    name: str
    is_visible: bool
    kind: str
    #: The partitioned table that it is part of, or else itself, as advice should spell it.
    root: str
    #: As SQL spells them, and as pg_type names them. A domain has the type that it is over.
    column_types: dict[str, str]
    base_types: dict[str, str]
    partitions: list[list[str]]
    #: The columns by which it, or a table that it is part of, is partitioned.
    partition_keys: list[str]
    definitions: dict[str, str] | None
    pages: int
    rows: float
    #: Whether it keeps some long values out of line.
    has_toast: bool
    has_children: bool
    is_readable: bool
    #: Whether the role may read where its rows are.
    has_ctid: bool

    @property
    def columns(self) -> list[str]:
        return list(self.column_types)

    @functools.cached_property
    def indexes(self) -> dict[str, ParsedIndex]:
        return {name: ParsedIndex(text) for name, text in (self.definitions or {}).items()}

    @property
    def is_catalog(self) -> bool:
        return self.schema in ("pg_catalog", "information_schema")

    @property
    def obstacle(self) -> str | None:
        """Why it can have no index."""
        return "a system catalog" if self.is_catalog else _NOT_INDEXABLE.get(self.kind)


class TableCatalog:
    def __init__(self, session: TargetSession) -> None:
        self._session = session
        self._tables: dict[str, Table | None] = {}
        self._columns: dict[int, dict[str, Column]] = {}
        self._long: dict[int, set[str]] = {}

    def on(self, session: TargetSession) -> TableCatalog:
        """With what it has read so far, for a later transaction."""
        later = copy.copy(self)
        later._session = session
        return later

    def load(self, names: Iterable[str]) -> None:
        missing = [name for name in set(names) if name not in self._tables]
        if not missing:
            return
        self._tables.update(dict.fromkeys(missing))
        for row in self._session.ask(_TABLES, {"names": missing}):
            table = Table(*row)
            self._tables[qualified(table.schema, table.name)] = table
            if table.is_visible:
                self._tables[qualified(table.name)] = table

    def find(self, name: str) -> Table | None:
        self.load([name])
        return self._tables[name]

    def scanned(self, scans: Iterable[dict[str, Any]]) -> dict[str, Table]:
        """The tables that the nodes of a verbose plan scan, by alias."""
        names = {
            scan["Alias"]: qualified(scan["Schema"], scan["Relation Name"])
            for scan in scans
            if "Relation Name" in scan
        }
        self.load(names.values())
        return {alias: table for alias, name in names.items() if (table := self.find(name))}

    def leaves(self, table: Table) -> list[Table]:
        """The tables that hold its rows, largest first: its partitions, or else itself."""
        found = [leaf for name in table.partitions if (leaf := self.find(qualified(*name)))]
        return sorted(found, key=lambda leaf: (-leaf.pages, leaf.name)) or [table]

    def is_tiny(self, table: Table) -> bool:
        leaves = self.leaves(table)
        return is_tiny(sum(leaf.pages for leaf in leaves), leaves[0].rows)

    def with_ctid(self, names: Iterable[str]) -> frozenset[str]:
        return frozenset(name for name in names if (table := self.find(name)) and table.has_ctid)

    def columns(self, table: Table) -> dict[str, Column]:
        if table.oid not in self._columns:
            leaf = self.leaves(table)[0]
            place = {"oid": leaf.oid, "schema": leaf.schema, "name": leaf.name, "rows": leaf.rows}
            found = self._session.ask(_COLUMNS, place | {"table": table.oid})
            self._columns[table.oid] = {
                name: Column(*rest).limited_by(checks) for name, *rest, checks in found
            }
        return self._columns[table.oid]

    def readable_parts(self, table: Table) -> list[Table]:
        """A grant on a partitioned table is none on its partitions, and one may be new since."""
        leaves = self.leaves(table)
        whole = replace(table, pages=sum(leaf.pages for leaf in leaves))
        return [leaf for leaf in leaves if leaf.is_readable] or [whole]

    def long_columns(self, table: Table) -> set[str]:
        """The columns whose values may be too long for a btree, which would fail an insert."""
        if table.oid not in self._long:
            unbounded = {n: c for n, c in self.columns(table).items() if not c.is_bounded}
            long = {
                name
                for name, column in unbounded.items()
                if column.width > _LONG_ON_AVERAGE
                or column.limit > _LONG_LIMIT
                or not column.is_readable
                or not (
                    column.is_text or (table.column_types[name] == "bytea" and column.width < 70)
                )
            }
            if texts := sorted(unbounded.keys() - long):
                is_explained = any(unbounded[name].limit <= _LONG_LIMIT for name in long)
                long |= self._found_long(table, texts, is_explained=is_explained)
            self._long[table.oid] = long
        return self._long[table.oid]

    def _found_long(self, table: Table, texts: list[str], is_explained: bool) -> set[str]:
        """Statistics leave long values out, so look at the lengths in a sample of the pages."""
        columns, leaves = self.columns(table), self.leaves(table)
        values = (qualified(name) + "::text" * columns[name].is_text for name in texts)
        lengths = ", ".join(f"max(octet_length({value}))" for value in values)
        try:
            rows = self._session.run(on_a_sample(self.readable_parts(table), lengths))
        except Rejected:
            return set(texts)
        by_name = {name: max(row[at] or 0 for row in rows) for at, name in enumerate(texts)}
        long = {name for name, length in by_name.items() if length > LONG_BYTES}
        is_partly_read = sum(leaf.pages for leaf in leaves) > _SAMPLED_PAGES
        is_toasted = any(leaf.has_toast for leaf in leaves)
        if is_partly_read and is_toasted and not long and not is_explained:
            return {max(texts, key=by_name.__getitem__)}  # the sample missed them
        return long


def is_tiny(pages: int, rows: float) -> bool:
    """Whether reading all of a table takes about as long as a look-up in an index."""
    return pages <= 4 or (pages <= FEW_PAGES and 0 <= rows <= 500)


def on_a_sample(leaves: list[Table], aggregates: str, where: str = "true", share: float = 1) -> str:
    """A SELECT of a row for each table, from up to `share` of 40 MB, the same pages each time.

    Small partitions get their share first, as one often holds the rows that are unlike the rest.
    """
    selects, room = [], share * _SAMPLED_PAGES
    for at, leaf in enumerate(sorted(leaves, key=lambda leaf: leaf.pages)):
        pages = min(leaf.pages, room / (len(leaves) - at))
        room -= pages
        percent = 100 * pages / leaf.pages if leaf.pages else 0
        sample = f"{qualified(leaf.schema, leaf.name)} TABLESAMPLE SYSTEM ({percent:f})"
        selects.append(f"SELECT {aggregates} FROM {sample} REPEATABLE (0) WHERE {where}")
    return " UNION ALL ".join(selects)
