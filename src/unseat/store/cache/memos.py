"""Plain values by key: memos, which expire, and blobs, which are named by their content."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from unseat.errors import UnseatError
from unseat.store.database import Connection, short_key


def get_memos(connection: Connection, keys: Sequence[str]) -> dict[str, Any]:
    rows = connection.execute(
        """
        SELECT wanted.key, memo.value FROM unnest(%s::text[]) AS wanted (key), LATERAL (
            SELECT value FROM memos WHERE key = left(wanted.key, 32)::uuid
              AND (expires_at IS NULL OR expires_at > statement_timestamp()) LIMIT 1) memo
        """,
        (list(keys),),
    )
    return {key: json.loads(value) for key, value in rows}


def put_memos(connection: Connection, items: Mapping[str, Any], ttl: float | None) -> int:
    """Give how many were new. The first value stays until it expires."""
    keys = sorted(items)  # or two writers could deadlock
    return connection.execute(
        """
        INSERT INTO memos (key, value, expires_at)
        SELECT key, value, statement_timestamp() + make_interval(secs => %s)
        FROM unnest(%s::uuid[], %s::text[]) AS given (key, value)
        ON CONFLICT (key) DO UPDATE SET
            value = excluded.value, created_at = excluded.created_at,
            expires_at = excluded.expires_at
        WHERE memos.expires_at <= statement_timestamp()
        """,
        (ttl, [short_key(key) for key in keys], [json.dumps(items[key]) for key in keys]),
    ).rowcount


def get_blob(connection: Connection, digest: str) -> bytes:
    query = "SELECT data FROM blobs WHERE digest = %s"
    row = connection.execute(query, (digest,), binary=True).fetchone()
    if row is None:
        raise UnseatError(f"The store has no file with the hash {digest!r:.80}. Submit again.")
    return bytes(row[0])


def put_blobs(connection: Connection, blobs: Mapping[str, bytes]) -> None:
    """Send only those that the store lacks. The caller holds off pruning."""
    # The subquery hides the array's length, to keep one plan. Postgres 13 has no string_to_table.
    query = """
        SELECT wanted FROM unnest((SELECT string_to_array(%s, ' '))) wanted
        WHERE NOT EXISTS (SELECT FROM blobs WHERE digest = wanted OFFSET 0)
    """
    for (digest,) in connection.rows(query, (" ".join(sorted(blobs)),)):
        connection.execute(
            "INSERT INTO blobs (digest, data) VALUES (%s, %s) ON CONFLICT DO NOTHING",
            (digest, blobs[digest]),
        )
