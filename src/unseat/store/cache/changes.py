"""Saying in a few words why the Scores of one context do not apply in the next."""

import json
from typing import NamedTuple

from unseat.core.tracking.inputs import display_name, join_names
from unseat.store.cache.contexts import SeenInputs
from unseat.store.cache.versions import differing_files, lineage_of
from unseat.store.database import Connection
from unseat.store.records import RoundRow

_COLUMNS = "id, scorer, version, problem_key, generation, fingerprint"
# For a study's first round: the context that its scorer and problem had last, if this one is new.
_PREDECESSOR = """
    SELECT max(id) FROM contexts WHERE scorer = %(scorer)s AND problem_key = %(problem)s
      AND id <> %(context)s AND NOT EXISTS (SELECT FROM scores WHERE context_id = %(context)s)
"""


class _Context(NamedTuple):
    id: int
    scorer: str
    version: str
    problem_key: str | None  # None in one of format 0001 whose rounds were deleted
    generation: int
    fingerprint: str


def explain_change(
    connection: Connection,
    round: RoundRow,
    before_id: int | None,
    context_id: int,
    seen: SeenInputs | None,
) -> str | None:
    if before_id is None:
        keys = {"scorer": round.scorer, "problem": round.problem_key, "context": context_id}
        (before_id,) = connection.execute(_PREDECESSOR, keys).fetchall()[0]
    if before_id in (None, context_id):
        return None
    query = f"SELECT {_COLUMNS} FROM contexts WHERE id IN (%s, %s) ORDER BY id = %s"
    old, new = map(_Context._make, connection.execute(query, (before_id, context_id, context_id)))
    changed = []
    if old.scorer != new.scorer or old.version not in (
        round.version,
        lineage_of(connection, round).stored_as,
    ):
        same_name = old.scorer == new.scorer
        files = differing_files(connection, new.scorer, old.version, round.version)
        changed += files if files and same_name else ["the scorer"]
    if old.problem_key not in (None, round.problem_key):
        changed.append("the problem")
    query = "SELECT name, digest FROM context_inputs WHERE context_id = %s AND digest IS NOT NULL"
    for text, digest in connection.execute(query, (old.id,)) if seen else ():
        if seen and seen.digests.get(name := json.loads(text), digest) != digest:
            changed.append(display_name(name))
    if not changed and old.generation != new.generation:
        return "--fresh hid the earlier Scores"
    other = "the fingerprint" if old.fingerprint != new.fingerprint else "what the scorer reads"
    return f"{join_names(changed or [other])} changed"
