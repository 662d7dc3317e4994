"""Choosing a round's context by the state of the inputs that its scorer has been seen to read.

Contexts with one `base` have the same version, problem, fingerprint and reset. They differ in their
inputs: a list that grows as candidates read more, and is written before those candidates' Scores.
Names are kept as JSON, since a file's name need not be valid text.
"""

import json
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from unseat.core.encoding import decode, key_of
from unseat.store.cache.versions import lineage_of
from unseat.store.database import Connection
from unseat.store.records import RoundRow

_VARIANTS = """
    SELECT c.id, i.name, i.digest FROM contexts c
    LEFT JOIN context_inputs i ON i.context_id = c.id AND i.digest IS NOT NULL WHERE c.base = %s
"""
_CREATE = """
    INSERT INTO contexts (digest, base, generation, scorer, version, problem_key, fingerprint)
    VALUES (%s, %s, %s, %s, %s, %s, %s)
    ON CONFLICT (digest) DO UPDATE SET base = excluded.base RETURNING id
"""
# The first digest stays, unless the file turns out to be the scorer's own output.
_RECORD = """
    INSERT INTO context_inputs AS kept (context_id, name, digest, worker_id)
    SELECT %s, name, digest, %s FROM unnest(%s::text[], %s::text[]) AS given (name, digest)
    ORDER BY name
    ON CONFLICT (context_id, name) DO UPDATE
    SET digest = CASE WHEN excluded.digest IS NOT NULL THEN kept.digest END
    RETURNING name, digest, worker_id::text
"""
# Never waiting for _RECORD, which locks the same rows.
_VOUCH = """
    UPDATE context_inputs SET worker_id = %(worker)s WHERE context_id = %(context)s AND name IN (
        SELECT name FROM context_inputs
        WHERE context_id = %(context)s AND worker_id IS DISTINCT FROM %(worker)s
        FOR UPDATE SKIP LOCKED)
"""
_ENTER = """
    WITH noted AS (
        UPDATE contexts SET packages = %(packages)s WHERE id = %(context)s AND packages IS NULL
    )
    SELECT name, digest, worker_id::text FROM context_inputs WHERE context_id = %(context)s
"""


class InputRow(NamedTuple):
    digest: str | None  # None for a file that the scorer writes
    worker_id: str | None  # the last that vouched for it


class SeenInputs(NamedTuple):
    """What one worker finds now."""

    worker_id: str
    digests: Mapping[str, str]
    #: Those that the fingerprint was made from. Every other worker must have the same.
    noted: Mapping[str, str]


def inputs_to_check(connection: Connection, round: RoundRow, fingerprint: str) -> set[str]:
    """Those that tell the round's possible contexts apart."""
    query = """
        SELECT DISTINCT name FROM context_inputs WHERE digest IS NOT NULL
          AND context_id IN (SELECT id FROM contexts WHERE base = %s)
    """
    rows = connection.execute(query, (_base(connection, round, fingerprint)[0],))
    return {json.loads(name) for (name,) in rows}


def choose_context(
    connection: Connection, round: RoundRow, fingerprint: str, seen: SeenInputs | None
) -> int | None:
    """None if that takes a worker's look at the inputs."""
    base, generation = _base(connection, round, fingerprint)
    variants: dict[int, dict[str, str]] = defaultdict(dict)
    for context_id, name, digest in connection.rows(_VARIANTS, (base,)):
        variants[context_id] |= {json.loads(name): digest} if name else {}
    if seen is None and any(variants.values()):
        return None
    now = seen.digests if seen else {}
    # An input that the worker did not look at was recorded a moment ago. Its first claim looks.
    fitting = [
        (len(inputs), context_id)
        for context_id, inputs in variants.items()
        if all(now.get(name, digest) == digest for name, digest in inputs.items())
    ]
    if fitting:
        chosen = max(fitting)[1]
    else:
        digest = key_of(base, ascii(sorted(now.items())), len(variants)) if variants else base
        values = generation, round.scorer, round.version, round.problem_key, fingerprint
        (chosen,) = connection.execute(_CREATE, (digest, base, *values)).fetchall()[0]
    if seen and variants.get(chosen):
        connection.execute(_VOUCH, {"worker": seen.worker_id, "context": chosen})
    if seen and seen.noted:
        record_inputs(connection, chosen, seen.worker_id, seen.noted)
    return chosen


def enter_context(
    connection: Connection, context_id: int | None, packages: Mapping[str, str]
) -> dict[str, InputRow]:
    """Its inputs. The first worker to measure in it also leaves its packages' versions."""
    rows = connection.execute(_ENTER, {"context": context_id, "packages": json.dumps(packages)})
    return {json.loads(name): InputRow(*rest) for name, *rest in rows}


def record_inputs(
    connection: Connection, context_id: int | None, worker_id: str, seen: Mapping[str, str | None]
) -> dict[str, InputRow]:
    """Add these to a context, and give what it has for them now."""
    names = [json.dumps(name) for name in seen]
    rows = connection.execute(_RECORD, (context_id, worker_id, names, list(seen.values())))
    return {json.loads(name): InputRow(*rest) for name, *rest in rows}


def packages_of(connection: Connection, context_id: int) -> dict[str, str]:
    query = "SELECT packages FROM contexts WHERE id = %s AND packages IS NOT NULL"
    row = connection.execute(query, (context_id,)).fetchone()
    return dict(json.loads(row[0])) if row else {}


def may_be_outdated(connection: Connection, round: RoundRow) -> bool:
    """Whether a round just like this pinned one could get another context now."""
    query = """
        SELECT FROM contexts c WHERE id = %s AND (generation <> %s OR EXISTS (
            SELECT FROM context_inputs WHERE context_id = c.id AND digest IS NOT NULL))
    """
    generation = lineage_of(connection, round).generation
    return connection.execute(query, (round.context_id, generation)).rowcount == 1


def _base(connection: Connection, round: RoundRow, fingerprint: str) -> tuple[str, int]:
    stored_as, generation, _ = lineage_of(connection, round)
    parts = [f"{round.scorer} {stored_as} {round.problem_key}", decode(fingerprint)]
    return key_of(*parts, *filter(None, [generation])), generation
