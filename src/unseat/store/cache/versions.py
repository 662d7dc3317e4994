"""Scorer versions with the files that each covers, and the resets that `--fresh` makes."""

import json
from collections.abc import Mapping
from typing import NamedTuple

from unseat.core.identity.names import ScorerIdentity
from unseat.store.database import Connection
from unseat.store.records import RoundSpec

# A version takes over the Scores of its name in format 0001, unless it has some of its own.
_ADOPT = """
    UPDATE scorer_versions SET stored_as = %(former)s
    WHERE scorer = %(scorer)s AND version = %(version)s AND stored_as IS NULL
      AND EXISTS (SELECT FROM contexts WHERE scorer = %(scorer)s AND version = %(former)s)
      AND NOT EXISTS (SELECT FROM contexts WHERE scorer = %(scorer)s AND version = %(version)s)
"""
_SEED = """
    INSERT INTO context_inputs (context_id, name, digest)
    SELECT c.id, given.name, given.digest
    FROM contexts c, unnest(%s::text[], %s::text[]) AS given (name, digest)
    WHERE c.scorer = %s AND c.version = %s ON CONFLICT DO NOTHING
"""
# The files that a problem names may change between rounds, so its words count as well.
_LINEAGE = """
    SELECT coalesce((SELECT stored_as FROM scorer_versions
                     WHERE scorer = %(scorer)s AND version = %(version)s), %(version)s),
           coalesce(max(id), 0),
           extract(epoch FROM statement_timestamp() - max(created_at))::float
    FROM resets WHERE scorer = %(scorer)s AND applies
      AND (problem_key = %(problem_key)s OR given_problem_key = %(given_problem_key)s)
"""


class Lineage(NamedTuple):
    #: The version under which the Scores are kept.
    stored_as: str
    #: The latest reset of this scorer and problem, or 0; and how many seconds ago that was.
    generation: int
    reset_age: float | None


def lineage_of(connection: Connection, spec: RoundSpec) -> Lineage:
    return Lineage(*connection.rows(_LINEAGE, _keys(spec))[0])


def reset(connection: Connection, spec: RoundSpec, request: str, *, applies: bool) -> None:
    """Hide the earlier Scores and memos. A request counts once, however many rounds carry it."""
    connection.execute(
        """
        INSERT INTO resets (request, scorer, problem_key, given_problem_key, applies)
        VALUES (%(request)s, %(scorer)s, %(problem_key)s, %(given_problem_key)s, %(applies)s)
        ON CONFLICT DO NOTHING
        """,
        _keys(spec) | {"request": request, "applies": applies},
    )


def register_version(connection: Connection, identity: ScorerIdentity) -> None:
    connection.execute(
        "INSERT INTO scorer_versions (scorer, version, files) VALUES (%s, %s, %s) "
        "ON CONFLICT DO NOTHING",
        (identity.name, identity.version, json.dumps(identity.files)),
    )


def adopt_former(connection: Connection, identity: ScorerIdentity) -> bool:
    """Whether it has taken over Scores just now."""
    names = {"scorer": identity.name, "version": identity.version, "former": identity.former}
    return connection.execute(_ADOPT, names).rowcount == 1


def seed_former(connection: Connection, identity: ScorerIdentity, seen: Mapping[str, str]) -> None:
    names = [json.dumps(name) for name in seen]
    connection.execute(_SEED, (names, list(seen.values()), identity.name, identity.former))


def differing_files(connection: Connection, scorer: str, *versions: str) -> list[str]:
    """The files in which these versions differ, as far as the store knows them."""
    query = "SELECT files FROM scorer_versions WHERE scorer = %s AND version = ANY (%s::text[])"
    known = [json.loads(files) for (files,) in connection.execute(query, (scorer, list(versions)))]
    names = {name for files in known for name in files}
    differing = {name for name in names if len({files.get(name) for files in known}) > 1}
    # A module that came or went did so because of an edit to one that stayed.
    return sorted(
        {name for name in differing if all(name in files for files in known)} or differing
    )


def _keys(spec: RoundSpec) -> dict[str, object]:
    names = ("scorer", "version", "problem_key", "given_problem_key")
    return {name: getattr(spec, name) for name in names}
