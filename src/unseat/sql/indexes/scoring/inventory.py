"""The indexes that a database has, with the server's counts of their use."""

from __future__ import annotations

from typing import Any

from unseat.sql.target.catalog import FEW_PAGES, is_tiny
from unseat.sql.target.session import TargetSession
from unseat.sql.workload.statements import qualified

# A partitioned index counts with its partitions' indexes, which cannot be dropped alone.
_INDEXES = """
    SELECT json_agg(found ORDER BY name) FROM (
        SELECT i.oid::regclass::text AS name, indrelid::regclass::text AS table,
               pg_get_indexdef(i.oid) AS definition, indisvalid AS is_valid,
               i.relkind = 'I' AS is_partitioned, parts.*,
               (SELECT sum(pg_relation_size(oid)) / 8192 FROM pg_class
                WHERE oid = ANY(indrelid || ARRAY(SELECT relid::oid
                                                  FROM pg_partition_tree(indrelid)))) AS pages,
               indisunique OR indisexclusion OR indisreplident OR indisclustered
                   OR EXISTS (SELECT FROM pg_constraint WHERE conindid = i.oid) AS is_needed,
               EXISTS (SELECT FROM pg_constraint WHERE contype = 'f' AND conrelid = indrelid
                       AND indkey[0] = ANY(conkey)) AS serves_foreign_key
        FROM pg_index JOIN pg_class i ON i.oid = indexrelid,
        LATERAL (
            SELECT array_agg(relname) AS parts, sum(pg_stat_get_numscans(oid)) AS scans,
                   coalesce(sum(pg_relation_size(oid)), 0) AS size_bytes
            FROM pg_class WHERE oid = ANY(i.oid || ARRAY(SELECT relid::oid
                                                         FROM pg_partition_tree(i.oid)))
        ) AS parts
        WHERE i.oid >= 16384 AND NOT i.relispartition AND i.relpersistence <> 't'
          AND i.relnamespace <> 'pg_toast'::regnamespace
          AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass
                          AND objid = indrelid AND deptype = 'e')
          AND NOT EXISTS (SELECT FROM pg_stat_progress_create_index WHERE index_relid = i.oid)
    ) AS found"""

# A partitioned index is invalid until every partition has attached a part.
_UNFINISHED = """
    SELECT json_agg(json_build_object(
               'name', part.oid::regclass::text, 'bare_name', part.relname,
               'definition', pg_get_indexdef(part.oid), 'is_valid', own.indisvalid) ORDER BY level)
    FROM pg_index whole JOIN pg_class i ON i.oid = indexrelid, pg_partition_tree(i.oid)
    JOIN pg_class part ON part.oid = relid JOIN pg_index own ON own.indexrelid = relid
    WHERE i.relkind = 'I' AND NOT (whole.indisvalid OR i.relispartition)
    GROUP BY i.oid ORDER BY count(*) DESC, i.oid"""

_SERVER = """
    SELECT (SELECT stats_reset::date::text FROM pg_stat_database
            WHERE datname = current_database()),
           EXISTS (SELECT FROM pg_extension WHERE extname = 'pg_trgm')"""

# A plan names a table without its schema.
_SMALL_TABLES = """
    SELECT relname::text, max(relpages), max(reltuples) FROM pg_class WHERE relkind IN ('r', 'm')
    GROUP BY 1 HAVING max(relpages) <= %s AND min(reltuples) >= 0"""

_PARTITIONS = """
    SELECT p.oid::regclass::text, pn.nspname::text, p.relname::text,
           ARRAY(SELECT ARRAY[n.nspname::text, c.relname::text]
                 FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid
                 JOIN pg_namespace n ON n.oid = c.relnamespace
                 WHERE inhparent = p.oid AND c.relkind IN ('r', 'p') ORDER BY c.relname)
    FROM pg_class p JOIN pg_namespace pn ON pn.oid = p.relnamespace WHERE p.relkind = 'p'"""


def existing_indexes(session: TargetSession) -> dict[str, Any]:
    [(indexes,)] = session.ask(_INDEXES)
    [(since, has_trigrams)] = session.ask(_SERVER)
    small = session.ask(_SMALL_TABLES, [FEW_PAGES])
    return {
        "indexes": indexes or [],
        "unfinished": [parts for (parts,) in session.ask(_UNFINISHED)],
        "counted_since": since,
        "has_pg_trgm": has_trigrams,
        "tiny_tables": [name for name, pages, rows in small if is_tiny(pages, rows)],
        "database": running_database(session),
    }


def running_database(session: TargetSession) -> str:
    """The same through any role, host name or pooler, and different for any copy."""
    [(name, started)] = session.ask(
        "SELECT current_database()::text, extract(epoch FROM pg_postmaster_start_time())::text"
    )
    return f"{name} {started}"


def partition_trees(session: TargetSession) -> dict[str, Any]:
    """For each spelling of a partitioned table, its schema and its direct partitions."""
    trees = {}
    for spelled, schema, name, children in session.ask(_PARTITIONS):
        for key in (spelled, qualified(schema, name)):
            trees[key] = {"schema": schema, "children": children}
    return trees
