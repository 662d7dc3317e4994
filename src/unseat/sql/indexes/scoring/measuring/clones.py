"""Making a clone plan as its original does: a copy has neither its settings nor its role."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

from unseat.sql.target.fingerprint import IS_PLANNER_SETTING
from unseat.sql.target.plans import explain
from unseat.sql.target.session import Rejected, TargetSession
from unseat.sql.target.table_states import count_rows, table_states
from unseat.sql.workload.plannable import plannable
from unseat.sql.workload.query import Query
from unseat.sql.workload.shapes import bind
from unseat.sql.workload.statements import qualified
from unseat.sql.workload.values import values_for

# The path is resolved, as `$user` means another schema for another role. An index may also name
# an operator class of pg_trgm, wherever that is.
_SETTINGS = f"""
    SELECT current_user::text, json_object_agg(name, setting) FROM (
        SELECT name, setting FROM pg_settings WHERE {IS_PLANNER_SETTING}
        UNION ALL SELECT 'search_path', array_to_string(ARRAY(
            SELECT quote_ident(unnest(current_schemas(false) || ARRAY(
                SELECT nspname FROM pg_extension JOIN pg_namespace n ON n.oid = extnamespace
                WHERE extname = 'pg_trgm' AND nspname <> ALL(current_schemas(true)))))), ', ')
    ) AS settings"""
# Another version may lack a setting, and what the clone's URL sets was meant. Its triggers may need
# its own path, which can have schemas that the original's role cannot use.
_TO_ADOPT = """
    SELECT name, concat_ws(', ', nullif(value, ''), CASE WHEN name = 'search_path' THEN setting END)
    FROM json_each_text(%s::json) JOIN pg_settings ON name = key
    WHERE context = 'user' AND source <> 'client' AND setting <> value"""
_OWNS_SOME = """
    SELECT bool_or(pg_has_role(relowner, 'USAGE')) FROM pg_class
    WHERE relkind IN ('r', 'p', 'm') AND oid >= 16384
      AND (pg_identify_object('pg_class'::regclass, oid, 0)).identity = ANY(%s::text[])"""


def describe_original(
    session: TargetSession, relations: Sequence[str], workload: Sequence[Query], has_clone: bool
) -> dict[str, Any]:
    """As keys of a VerifyProblem."""
    [(role, settings)] = session.ask(_SETTINGS)
    tables = table_states(session, relations)
    if has_clone:
        tables = count_rows(session, tables)
    has_policies = any(table["has_policies"] for table in tables.values())
    role_matters = has_policies and any(_meets_a_policy(session, query) for query in workload)
    return {"settings": settings, "read_as": role if role_matters else None, "tables": tables}


def adopt_settings(session: TargetSession, settings: Mapping[str, str]) -> list[str]:
    """For the rest of the transaction. Return a warning for each that is refused."""
    warnings = []
    for name, value in session.ask(_TO_ADOPT, [json.dumps(settings)]):
        try:
            with session.rejecting():
                session.ask("SELECT set_config(%s, %s, true)", [name, value])
        except Rejected as error:
            warnings.append(f"The clone keeps its own {name}: {error}. Set one in its URL.")
        session.ask("SAVEPOINT unseat")
    return warnings


def require_an_owner(session: TargetSession, tables: Collection[str]) -> None:
    [(owns_some,)] = session.ask(_OWNS_SOME, [list(tables)])
    if owns_some is False:
        raise Rejected("to build indexes, the clone's role must be owner of their tables.")


def set_role(role: str | None) -> str:
    return f"SET LOCAL ROLE {qualified(role)};" if role else ""


def adopt_role(session: TargetSession, role: str) -> None:
    """For the rest of the transaction."""
    try:
        with session.rejecting():
            session.ask(f"{set_role(role)} SAVEPOINT unseat")
    except Rejected as error:
        raise Rejected(
            f"{error}. Row policies apply to it, so the reads must run as that role. "
            "Create it on the clone with its privileges, and grant it to the clone's role."
        ) from None


def _meets_a_policy(session: TargetSession, query: Query) -> bool:
    """None applies through its owner's view. With row security off, one that would is an error."""
    is_planned = False
    with suppress(Rejected):
        select = plannable(bind(query.sql, values_for(session, query, 1)[0])).sql
        is_planned = bool(explain(session, select))
        with session.settings(row_security="off"):
            explain(session, select)
        return False
    return is_planned
