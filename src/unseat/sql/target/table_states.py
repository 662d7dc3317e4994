"""What about a database's tables, or their copies on a clone, would mislead the advice."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from unseat.sql.target.catalog import FEW_PAGES
from unseat.sql.target.fingerprint import SMALL_BYTES
from unseat.sql.target.reach import FAMILY
from unseat.sql.target.session import Rejected, TargetSession

State = Mapping[str, Any]

_TINY_BYTES = FEW_PAGES * 8192
_ROWS_FACTOR = 2
_FEWER_VISIBLE = 0.5

# Partitions count as one table, since a clone is often a partition behind.
_STATES = f"""{FAMILY}, parts AS (
        SELECT root, oid, relpages, reltuples, relallvisible, pg_relation_size(oid) AS bytes,
               EXISTS (SELECT FROM pg_stats WHERE tablename = relname
                       AND to_regnamespace(quote_ident(schemaname)) = relnamespace) AS is_analyzed
        FROM pg_class, coalesce(pg_partition_root(oid), oid) AS root
        WHERE relkind IN ('r', 'p', 'm')
          AND root IN (SELECT coalesce(pg_partition_root(oid), oid) FROM family)
    )
    SELECT json_object_agg((pg_identify_object('pg_class'::regclass, root, 0)).identity,
                           to_jsonb(found) - 'root') FROM (
        SELECT root, sum(bytes) AS bytes, bool_or(is_analyzed) AS is_analyzed,
               has_table_privilege(root, 'SELECT') AS is_readable,
               row_security_active(root) AS has_policies,
               sum(greatest(reltuples, 0) / greatest(relpages, 1) * bytes / 8192) AS rows,
               sum(relallvisible)::float8 / greatest(sum(relpages), 1) AS visible,
               ARRAY(SELECT DISTINCT substring(pg_get_indexdef(indexrelid) FROM ' (USING .*)')
                     FROM parts own JOIN pg_index ON indrelid = own.oid
                     WHERE own.root = parts.root AND indisvalid ORDER BY 1) AS indexes
        FROM parts GROUP BY root
    ) AS found"""


def table_states(session: TargetSession, relations: Sequence[str]) -> dict[str, State]:
    [(tables,)] = session.ask(_STATES, {"names": relations})
    return dict(tables or {})


def without_statistics(tables: Mapping[str, State]) -> Iterator[str]:
    for name, table in sorted(tables.items()):
        if table["bytes"] > _TINY_BYTES and table["is_readable"] and not table["is_analyzed"]:
            if table["has_policies"]:
                yield f"Row policies hide the statistics of {name}, so estimates for it are rough."
            else:
                yield f"{name} has no statistics, so estimates for it are guesses. Run ANALYZE."


def differences(session: TargetSession, originals: Mapping[str, State]) -> list[str]:
    """Of a clone from the original, each with its remedy."""
    copies = table_states(session, list(originals))
    return [
        f"{name} {difference}"
        for name, original in sorted(originals.items())
        if original["bytes"] > _TINY_BYTES
        for difference in _differences(original, copies.get(name))
    ]


def hidden_by_policies(session: TargetSession, tables: Mapping[str, State]) -> Iterator[str]:
    """It reads rows, so it is only for where the workload is run."""
    for name, table in sorted(tables.items()):
        with suppress(Rejected):  # its queries are then listed as not run
            is_protected = table["has_policies"] and table["bytes"] > _TINY_BYTES
            if is_protected and not session.run(f"SELECT 1 FROM {name} LIMIT 1"):
                yield (
                    f"{name} shows no rows under its row policies. Use the application's role, "
                    "with the settings that the policies read in each URL's options."
                )


def _differences(original: State, copy: State | None) -> Iterator[str]:
    if not (copy and copy["bytes"]):
        yield "is missing or empty on the clone. Copy its rows."
        return
    if max(original["bytes"], copy["bytes"]) > SMALL_BYTES:
        yield from _of_the_rows(original, copy)
    for index in sorted({*copy["indexes"]} - {*original["indexes"]}):
        yield f"has an index {index} only on the clone. Drop it there."
    for index in sorted({*original["indexes"]} - {*copy["indexes"]}):
        yield f"lacks its index {index} on the clone. Create it there."


def _of_the_rows(original: State, copy: State) -> Iterator[str]:
    fewer, more = sorted([copy["rows"], original["rows"]])
    if original["is_analyzed"] and not copy["is_analyzed"]:
        yield "has no statistics on the clone. Run VACUUM ANALYZE there."
    elif fewer and more > _ROWS_FACTOR * fewer:
        counts = f"{copy['rows']:,.0f} rows on the clone, not {original['rows']:,.0f}"
        yield f"has about {counts}, so gains and sizes will differ. Copy it again."
    elif original["visible"] - copy["visible"] > _FEWER_VISIBLE:
        yield "is not vacuumed on the clone, which slows index-only scans. Run VACUUM there."
