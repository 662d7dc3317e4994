"""What about a database's tables, or their copies on a clone, would mislead the advice."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from unseat.sql.target.catalog import FEW_PAGES
from unseat.sql.target.fingerprint import SMALL_BYTES
from unseat.sql.target.reach import FAMILY
from unseat.sql.target.session import Rejected, TargetSession

State = Mapping[str, Any]

_TINY_BYTES = FEW_PAGES * 8192
_ROWS_FACTOR = 2
#: A small table that is busy swings widely.
_ROWS_FACTOR_IF_SMALL = 10
_FEWER_VISIBLE = 0.5
_COUNTED_BYTES = 40_000_000
#: A sample of pages may have this many rows too few or too many, if they lie close together.
_SAMPLING_ERROR = 1000
#: A dump and a restore move these about in a definition.
_CASTS_AND_BRACKETS = re.compile(r"::(text|character varying)(\[\])?|[()]")
#: They also move any cast of an array to its elements.
_ANY_CAST = re.compile(r'::[\w."]+( precision| varying| with(out)? time zone)?(\[\])?')

_ROOTS = f"{FAMILY} SELECT ARRAY(SELECT coalesce(pg_partition_root(oid), oid)::oid FROM family)"
# Partitions count as one table, since a clone is often a partition behind. What a table has grown
# by since its rows were counted may be live or dead, so they have two bounds.
_STATES = """
    WITH parts AS (
        SELECT root, relkind, relpages, relallvisible, bytes,
               (pg_identify_object('pg_class'::regclass, oid, 0)).identity AS name,
               CASE WHEN bytes = 0 THEN 0 WHEN counted IS NULL THEN bytes / 8192
                    ELSE least(counted, scaled) END AS fewest,
               CASE WHEN bytes = 0 THEN 0 WHEN counted IS NULL THEN bytes
                    ELSE greatest(counted, scaled) END AS most,
               EXISTS (SELECT FROM pg_stats WHERE tablename = relname
                       AND to_regnamespace(quote_ident(schemaname)) = relnamespace) AS is_analyzed,
               ARRAY(SELECT substring(pg_get_indexdef(indexrelid) FROM ' (USING .*)')
                     FROM pg_index WHERE indrelid = oid AND indisvalid ORDER BY 1) AS indexes
        FROM (SELECT *, coalesce(pg_partition_root(oid), oid) AS root FROM pg_class
              WHERE relkind IN ('r', 'p', 'm') AND oid >= 16384
                AND coalesce(pg_partition_root(oid), oid) = ANY(%s::oid[]) OFFSET 0) AS c,
        pg_relation_size(oid) AS bytes,
        LATERAL (SELECT CASE WHEN relpages > 0 AND reltuples >= 0 THEN reltuples END AS counted,
                        reltuples / greatest(relpages, 1) * bytes / 8192 AS scaled) AS rows
    )
    SELECT json_object_agg((pg_identify_object('pg_class'::regclass, root, 0)).identity,
                           to_jsonb(found) - 'root') FROM (
        SELECT root, sum(bytes) AS bytes, sum(fewest) AS fewest_rows, sum(most) AS most_rows,
               bool_or(is_analyzed) AS is_analyzed, row_security_active(root) AS has_policies,
               has_table_privilege(root, 'SELECT') AS is_readable,
               EXISTS (SELECT FROM pg_foreign_table WHERE pg_partition_root(ftrelid) = root)
                   AS is_partly_foreign,
               sum(relallvisible)::float8 / greatest(sum(relpages), 1) AS visible,
               json_object_agg(name, indexes) FILTER (WHERE relkind <> 'p') AS indexes
        FROM parts GROUP BY root
    ) AS found"""
# A plain count might scan an index, which would then seem to be in use.
_COUNT = "SELECT count(*) FROM {} TABLESAMPLE SYSTEM ({})"


def table_states(session: TargetSession, relations: Sequence[str]) -> dict[str, State]:
    [(roots,)] = session.ask(_ROOTS, {"names": relations})
    with session.settings(search_path="pg_catalog"):  # so that definitions name things alike
        [(tables,)] = session.ask(_STATES, [roots])
    return dict(tables or {})


def count_rows(session: TargetSession, tables: Mapping[str, State]) -> dict[str, State]:
    """A queue's statistics are soon out of date. Of a large table only a sample is read."""
    counted = dict(tables)
    for name, table in tables.items():
        is_countable = not (table["has_policies"] or table["is_partly_foreign"])
        if is_countable and table["bytes"] > _TINY_BYTES:
            share = min(1, _COUNTED_BYTES / table["bytes"])
            error = _SAMPLING_ERROR * (share < 1)
            source = f"ONLY {name}" if name in table["indexes"] else name  # or it has partitions
            with suppress(Rejected):
                [(rows,)] = session.run(_COUNT.format(source, 100 * share))
                counted[name] = {
                    **table,
                    "fewest_rows": max(rows, (rows - error) / share),
                    "most_rows": (rows + error) / share,
                    "is_counted": True,
                }
    return counted


def without_statistics(tables: Mapping[str, State]) -> Iterator[str]:
    for name, table in sorted(tables.items()):
        if _matters(table) and table["is_readable"] and not table["is_analyzed"]:
            if table["has_policies"]:
                yield f"Row policies hide the statistics of {name}, so estimates for it are rough."
            else:
                yield f"{name} has no statistics, so estimates for it are guesses. Run ANALYZE."


def seldom_vacuumed(tables: Mapping[str, State], indexed: Collection[str]) -> Iterator[str]:
    for name, table in sorted(tables.items()):
        is_indexed = name in indexed or name.removeprefix("public.") in indexed
        if is_indexed and table["bytes"] > SMALL_BYTES and table["visible"] < _FEWER_VISIBLE:
            yield (
                f"Only {table['visible']:.0%} of the pages of {name} are all-visible. Until it is "
                "vacuumed, an index-only scan gains less there than on a vacuumed clone."
            )


def differences(session: TargetSession, originals: Mapping[str, State]) -> list[str]:
    """Of a clone from the original, each with its remedy."""
    copies = table_states(session, list(originals))
    counted = {name for name, original in originals.items() if original.get("is_counted")}
    copies |= count_rows(session, {name: copies[name] for name in copies.keys() & counted})
    return [
        f"{name} {difference}"
        for name, original in sorted(originals.items())
        if _matters(original)
        for difference in dict.fromkeys(_differences(original, copies.get(name)))
    ]


def hidden_by_policies(session: TargetSession, tables: Mapping[str, State]) -> Iterator[str]:
    """It reads rows, so it is only for where the workload is run."""
    for name, table in sorted(tables.items()):
        with suppress(Rejected):  # its queries are then listed as not run
            is_protected = table["has_policies"] and _matters(table)
            if is_protected and not session.run(f"SELECT 1 FROM {name} LIMIT 1"):
                yield (
                    f"{name} shows no rows under its row policies. Use the application's role, "
                    "with the settings that the policies read in each URL's options."
                )


def _matters(table: State) -> bool:
    return bool(table["bytes"] > _TINY_BYTES and table["fewest_rows"] >= FEW_PAGES)


def _differences(original: State, copy: State | None) -> Iterator[str]:
    if not (copy and copy["most_rows"]):
        yield "is missing or empty on the clone. Copy its rows."
        return
    yield from _of_the_rows(original, copy)
    for part in sorted(original["indexes"].keys() & copy["indexes"].keys()):
        wanted, built = original["indexes"][part], copy["indexes"][part]
        for index in _unmatched(built, wanted):
            yield f"has an index {index} only on the clone. Drop it there."
        for index in _unmatched(wanted, built):
            yield f"lacks its index {index} on the clone. Create it there."


def _unmatched(indexes: Sequence[str], others: Sequence[str]) -> list[str]:
    spelled = {_loosely(other) for other in others if other not in indexes}
    return [index for index in indexes if index not in others and _loosely(index) not in spelled]


def _loosely(index: str) -> str:
    before, array, after = index.partition("ARRAY[")
    return _CASTS_AND_BRACKETS.sub("", before + array + _ANY_CAST.sub("", after))


def _of_the_rows(original: State, copy: State) -> Iterator[str]:
    is_small = max(original["bytes"], copy["bytes"]) <= SMALL_BYTES
    factor = _ROWS_FACTOR_IF_SMALL if is_small else _ROWS_FACTOR
    pairs = ((original, copy), (copy, original))
    if copy["has_policies"] and not original["has_policies"]:
        yield "is under row policies only on the clone. Use a role there that bypasses them."
    elif original["is_analyzed"] and not (copy["is_analyzed"] or copy["has_policies"]):
        yield "has no statistics on the clone. Run VACUUM ANALYZE there."
    elif any(one["fewest_rows"] > factor * other["most_rows"] for one, other in pairs):
        counts = f"{copy['fewest_rows']:,.0f} rows on the clone, not {original['fewest_rows']:,.0f}"
        yield f"has about {counts}, so gains and sizes will differ. Copy it again."
    elif not is_small and original["visible"] - copy["visible"] > _FEWER_VISIBLE:
        yield "is not vacuumed on the clone, which slows index-only scans. Run VACUUM there."
