"""Making a clone plan as its original does: a copy has neither its settings nor its role."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

from unseat.sql.target.session import Rejected, TargetSession
from unseat.sql.target.table_states import table_states
from unseat.sql.workload.statements import qualified

# The path is resolved, as `$user` means another schema for another role.
_SETTINGS = """
    SELECT current_user::text, json_object_agg(name, setting) FROM (
        SELECT name, setting FROM pg_settings
        WHERE category LIKE 'Query Tuning%'
           OR name IN ('work_mem', 'hash_mem_multiplier', 'max_parallel_workers_per_gather',
                       'parallel_leader_participation', 'TimeZone', 'DateStyle')
        UNION ALL SELECT 'search_path',
            array_to_string(ARRAY(SELECT quote_ident(unnest(current_schemas(false)))), ', ')
    ) AS settings"""
# Another version may lack a setting. What the clone's own URL sets was meant.
_ADOPT = """
    SELECT set_config(name, value, true)
    FROM json_each_text(%s::json) JOIN pg_settings ON name = key
    WHERE context = 'user' AND source <> 'client' AND setting <> value"""


def describe_original(session: TargetSession, relations: Sequence[str]) -> dict[str, Any]:
    """As keys of a VerifyProblem."""
    [(role, settings)] = session.ask(_SETTINGS)
    tables = table_states(session, relations)
    has_policies = any(table["has_policies"] for table in tables.values())
    return {"settings": settings, "read_as": role if has_policies else None, "tables": tables}


def adopt_settings(session: TargetSession, settings: Mapping[str, str]) -> None:
    """For the rest of the transaction."""
    with session.rejecting():
        session.ask(_ADOPT, [json.dumps(settings)])
    session.ask("SAVEPOINT unseat")


def set_role(role: str | None) -> str:
    return f"SET LOCAL ROLE {qualified(role)};" if role else ""


def adopt_role(session: TargetSession, role: str | None) -> None:
    """For the rest of the transaction."""
    try:
        with session.rejecting():
            session.ask(f"{set_role(role)} SAVEPOINT unseat")
    except Rejected as error:
        raise Rejected(
            f"{error}. Row policies apply to it, so the reads must run as that role. "
            "Create it on the clone with its privileges, and grant it to the clone's role."
        ) from None
