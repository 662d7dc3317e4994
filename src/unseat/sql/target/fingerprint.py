"""What a planner cost depends on, and how far that may move under a running round."""

from collections.abc import Iterable
from typing import Any

from unseat.errors import Drifted
from unseat.sql.target.reach import FAMILY, Reach
from unseat.sql.target.session import TargetSession

Fingerprint = dict[str, Any]

SIZE_TOLERANCE = 0.1
#: Of a table's rows: those that are all-visible, NULL in a column, or its commonest value.
SHARE_TOLERANCE = 0.1
DISTINCT_FACTOR = 2
#: A busy table this small swings widely all the time, and adds little to any cost.
SMALL_BYTES = 1_000_000

#: A test on pg_settings.
IS_PLANNER_SETTING = """(starts_with(category, 'Query Tuning')
    OR name IN ('work_mem', 'hash_mem_multiplier', 'max_parallel_workers_per_gather',
                'parallel_leader_participation', 'TimeZone', 'DateStyle'))"""

_SERVER = f"""
    SELECT (SELECT json_object_agg(name, setting ORDER BY name) FROM pg_settings
            WHERE {IS_PLANNER_SETTING} AND name !~ '^(jit|plan_cache_mode)'
               OR name IN ('row_security', 'server_version')),
           current_database() || ' as ' || current_user || ' in ' || current_schemas(false)::text,
           (SELECT encode(sha256(convert_to(string_agg(definition, '' ORDER BY definition),
                                            'UTF8')), 'base64')
            FROM pg_proc, pg_get_functiondef(oid) AS definition
            WHERE proname = ANY(%(functions)s::name[]) AND prokind = 'f')"""

# It reads pg_stats, as a SELECT-only role cannot read pg_statistic. It leaves out relhasindex,
# which an index that was rolled back leaves set.
_RELATIONS = f"""{FAMILY}
    SELECT format('%%I.%%I', nspname, relname),
           left(encode(sha256(convert_to(concat_ws('|',
               relkind, relrowsecurity, reloptions, has_table_privilege(c.oid, 'SELECT'),
               pg_get_expr(relpartbound, c.oid),
               CASE WHEN relkind = 'v' THEN pg_get_viewdef(c.oid) END,
               (SELECT spcoptions FROM pg_tablespace t WHERE t.oid = reltablespace),
               ARRAY(SELECT (attname, format_type(atttypid, atttypmod), attnotnull, attcollation)
                     FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 ORDER BY attnum),
               ARRAY(SELECT pg_get_indexdef(indexrelid) FROM pg_index
                     WHERE indrelid = c.oid AND indisvalid ORDER BY 1),
               ARRAY(SELECT pg_get_constraintdef(oid) FROM pg_constraint
                     WHERE conrelid = c.oid ORDER BY 1),
               ARRAY(SELECT pg_get_statisticsobjdef(oid) FROM pg_statistic_ext
                     WHERE stxrelid = c.oid ORDER BY 1),
               ARRAY(SELECT pg_get_expr(polqual, c.oid) FROM pg_policy
                     WHERE polrelid = c.oid ORDER BY 1)
           ), 'UTF8')), 'hex'), 16),
           pg_relation_size(c.oid),
           round(relallvisible::numeric / greatest(relpages, 1), 3)::float8,
           greatest(reltuples, 0)::float8,
           hashtextextended(concat_ws('|', relpages, relallvisible, analyzed.digest,
               (SELECT sum(pg_relation_size(indexrelid)) FROM pg_index WHERE indrelid = c.oid),
               ARRAY(SELECT concat(n_distinct, dependencies, most_common_freqs) FROM pg_stats_ext
                     WHERE schemaname = nspname AND tablename = relname ORDER BY 1)), 0)::text,
           coalesce(analyzed.summary, '{{}}')
    FROM family JOIN pg_class c USING (oid) JOIN pg_namespace n ON n.oid = relnamespace,
    LATERAL (
        SELECT sum(hashtextextended(s::text, 0)) AS digest,
               json_object_agg(attname, ARRAY[null_frac, coalesce(most_common_freqs[1], 0),
                   CASE WHEN n_distinct < 0 THEN -n_distinct * reltuples ELSE n_distinct END])
               FILTER (WHERE attname = ANY(%(columns)s::name[]) AND NOT inherited) AS summary
        FROM pg_stats s WHERE schemaname = nspname AND tablename = relname
    ) AS analyzed
    ORDER BY 1"""


def take_fingerprint(session: TargetSession, reach: Reach) -> Fingerprint:
    """The state of the server and of the relations in reach. A write elsewhere changes nothing."""
    scope = {"names": reach.relations, "columns": reach.columns, "functions": reach.functions}
    return _read(session, scope)


def has_moved(session: TargetSession, pinned: Fingerprint) -> bool:
    """Whether the target differs at all from `pinned`. Past the tolerance it raises Drifted."""
    now = _read(session, pinned["scope"])
    if any(_changes(pinned, now)):
        raise Drifted(describe_drift(pinned, now))
    return bool(now["relations"] != pinned["relations"])


def describe_drift(pinned: Fingerprint, now: Fingerprint) -> str:
    changes = "; ".join(list(_changes(pinned, now))[:5]) or "its statistics changed"
    return (
        f"{changes}. Costs from before and after such a change do not compare: "
        "measure on a clone, or on a replica with replay paused."
    )


def _read(session: TargetSession, scope: dict[str, list[str]]) -> Fingerprint:
    [(settings, place, functions)] = session.ask(_SERVER, scope)
    fields = ("schema", "bytes", "visible", "rows", "statistics", "columns")
    relations = {
        name: dict(zip(fields, values, strict=True))
        for name, *values in session.ask(_RELATIONS, scope)
    }
    return {
        "scope": scope,
        "settings": settings | {"the database, role or search_path": place},
        "functions": functions,
        "relations": relations,
    }


def _changes(pinned: Fingerprint, now: Fingerprint) -> Iterable[str]:
    for name, value in pinned["settings"].items():
        if now["settings"].get(name) != value:
            yield f"{name} went from {value} to {now['settings'].get(name)}"
    if now["functions"] != pinned["functions"]:
        yield "a function that the workload calls was changed"
    for name in sorted(pinned["relations"].keys() | now["relations"].keys()):
        before, after = pinned["relations"].get(name), now["relations"].get(name)
        if before is None or after is None or before["schema"] != after["schema"]:
            yield f"the definition or the indexes of {name} changed"
        elif max(before["bytes"], after["bytes"]) > SMALL_BYTES:
            yield from _data_changes(name, before, after)


def _data_changes(name: str, before: dict[str, Any], after: dict[str, Any]) -> Iterable[str]:
    for unit in ("bytes", "rows"):
        if abs(after[unit] - before[unit]) > SIZE_TOLERANCE * before[unit]:
            yield f"{name} went from {before[unit]:,.0f} to {after[unit]:,.0f} {unit}"
    if abs(after["visible"] - before["visible"]) > SHARE_TOLERANCE:
        yield f"{name} went from {before['visible']:.0%} to {after['visible']:.0%} all-visible"
    for column in sorted(before["columns"].keys() | after["columns"].keys()):
        *old_shares, old_distinct = before["columns"].get(column, [0, 0, 0])
        *new_shares, new_distinct = after["columns"].get(column, [0, 0, 0])
        fewer, more = sorted([old_distinct, new_distinct])
        shift = max(abs(new - old) for old, new in zip(old_shares, new_shares, strict=True))
        if shift > SHARE_TOLERANCE or more > DISTINCT_FACTOR * fewer:
            yield f"the statistics of {name}.{column} changed"
