"""Reading studies, rounds and their entries."""

from collections.abc import Iterator, Mapping
from dataclasses import fields
from typing import Any

from unseat.core.encoding import decode
from unseat.core.identity.names import BUNDLE_IN_QUEUE
from unseat.core.ranking.rule import Rule
from unseat.core.round_options import RoundOptions
from unseat.core.score import load_score
from unseat.store.database import Connection, Database
from unseat.store.records import BASELINE_POSITION, EntryRef, EntryRow, RoundRow, StudyRow
from unseat.store.rounds import pages

_ROUND_FIELDS = [f.name for f in (*fields(RoundRow), *fields(RoundOptions)) if f.name != "options"]
_JOINED = {
    "study": "s.name AS study",
    "pace": "c.pace",
    "is_context_plain": """c.generation = 0 AND c.packages IS NOT NULL
                           AND NOT EXISTS (SELECT FROM context_inputs WHERE context_id = c.id)""",
    "owner_client_ids": "r.owner_client_ids::text[]",
    "declined_by": "r.declined_by::text[]",
}
_COLUMNS = ", ".join(_JOINED.get(name, f"r.{name}") for name in _ROUND_FIELDS)
_JOINS = "JOIN studies s ON s.id = r.study_id LEFT JOIN contexts c ON c.id = r.context_id"
_STUDIES = f"SELECT {', '.join(StudyRow._fields)} FROM studies"
# LIMIT 1 keeps each lateral join an index probe, whatever the statistics say.
_ENTRIES = """
    SELECT e.round_id, e.position, encode(uuid_send(e.key), 'hex'), e.body,
           CASE WHEN o.score_id IS NOT NULL THEN 'scored' ELSE f.status END,
           coalesce(o.cached, false), s.value, s.feasible, s.detail,
           coalesce(s.seconds, f.seconds), s.context_id,
           coalesce(s.expires_at <= statement_timestamp(), false), s.samples, f.reason, f.traceback,
           coalesce(s.worker, f.worker), coalesce(s.created_at, f.finished_at),
           e.position AS place,
           octet_length(e.body) + coalesce(octet_length(s.detail), 0)
               + coalesce(octet_length(s.samples), 0) + coalesce(octet_length(f.reason), 0)
               + coalesce(octet_length(f.traceback), 0) AS bytes
    FROM entries e
    LEFT JOIN LATERAL (SELECT * FROM outcomes o
                       WHERE o.round_id = e.round_id AND o.position = e.position LIMIT 1) o ON true
    LEFT JOIN LATERAL (SELECT * FROM scores s WHERE s.id = o.score_id LIMIT 1) s ON true
    LEFT JOIN LATERAL (SELECT * FROM failures f
                       WHERE o.position IS NOT NULL AND o.score_id IS NULL
                         AND f.round_id = e.round_id AND f.key = e.key LIMIT 1) f ON true
"""
_FILTERS = {
    "all": "true",
    "scored": "o.score_id IS NOT NULL",
    "failed": "f.status <> 'pruned'",
    "unscored": "o.score_id IS NULL AND f.status IS DISTINCT FROM 'pruned'",
}


def get_study(connection: Connection, name: str) -> StudyRow | None:
    row = connection.execute(f"{_STUDIES} WHERE name = %s", (name,)).fetchone()
    return StudyRow(*row) if row else None


def get_round(connection: Connection, round_id: int) -> RoundRow | None:
    return next(iter(_rounds(connection, "WHERE r.id = %s", round_id)), None)


def insert_round(connection: Connection, values: Mapping[str, Any]) -> RoundRow:
    query = f"""
        WITH r AS (INSERT INTO rounds ({", ".join(values)})
                   VALUES ({", ".join(["%s"] * len(values))}) RETURNING *)
        SELECT {_COLUMNS} FROM r {_JOINS}
    """
    return _round(connection.rows(query, list(values.values()))[0])


def list_rounds(connection: Connection, study_id: int, *, after: int = 0) -> list[RoundRow]:
    clause = "WHERE r.study_id = %s AND r.number > %s ORDER BY r.number"
    return _rounds(connection, clause, study_id, after)


def numbered_round(connection: Connection, study_id: int, number: int) -> RoundRow | None:
    clause = "WHERE r.study_id = %s AND r.number = %s::bigint"
    return next(iter(_rounds(connection, clause, study_id, number)), None)


def latest_round(connection: Connection, study_id: int) -> RoundRow | None:
    """The newest round that could move the incumbent."""
    clause = "WHERE r.study_id = %s AND NOT r.advisory ORDER BY r.number DESC LIMIT 1"
    return next(iter(_rounds(connection, clause, study_id)), None)


def shipped_rounds(connection: Connection) -> list[RoundRow]:
    return _rounds(connection, "WHERE r.ended_at IS NULL AND r.queue ~ %s", BUNDLE_IN_QUEUE)


def open_rounds(connection: Connection, study_id: int | None = None) -> list[RoundRow]:
    """Those that have finished scoring come first, in the order they finished."""
    order = "ORDER BY r.finished_at, r.number"
    if study_id is None:
        return _rounds(connection, f"WHERE r.ended_at IS NULL {order}")
    return _rounds(connection, f"WHERE r.ended_at IS NULL AND r.study_id = %s {order}", study_id)


def current_rule(connection: Connection, study: StudyRow) -> Rule:
    """The study's own rule. One that stopped its round, as a misspelt metric does, is not it."""
    pinned = get_round(connection, study.pinned_by) if study.pinned_by else None
    if pinned and pinned.bad_input:
        rounds = reversed(list_rounds(connection, study.id))
        decided = (round for round in rounds if round.state == "decided" and not round.advisory)
        pinned = next((round for round in decided if round.context_id == study.context_id), None)
    return pinned.ranking if pinned else Rule()


def get_fingerprint(connection: Connection, context_id: int | None) -> Any:
    query = "SELECT fingerprint FROM contexts WHERE id = %s"
    row = connection.execute(query, (context_id,)).fetchone()
    return decode(row[0]) if row else None


def get_entry(connection: Connection, ref: EntryRef | None) -> EntryRow | None:
    if ref is None:
        return None
    query = f"{_ENTRIES} WHERE e.round_id = %s AND e.position = %s"
    rows = connection.rows(query, ref)
    return _entry(rows[0][:-2]) if rows else None


def first_failure(connection: Connection, round_id: int) -> EntryRow | None:
    """The failed entry with the lowest position, the baseline and the incumbent included."""
    query = "SELECT min(position) FROM failures WHERE round_id = %s AND status <> 'pruned'"
    (position,) = connection.execute(query, (round_id,)).fetchall()[0]
    return None if position is None else get_entry(connection, EntryRef(round_id, position))


def stream_entries(
    database: Database,
    round: RoundRow,
    which: str = "all",
    *,
    references: bool = False,
    within: range | None = None,
) -> Iterator[EntryRow]:
    """A round's entries in order, a page at a time. `which` is all, scored, failed or unscored.
    Those that were pruned are only in the first.

    With `references`, the baseline and the incumbent come first where they have entries.
    """
    query = f"""{_ENTRIES} WHERE e.round_id = %(round)s AND {_FILTERS[which]}
                           AND e.position >= %(start)s AND e.position < %(stop)s"""
    if within is None:
        within = range(BASELINE_POSITION if references else 0, round.submitted)
    start, size = within.start, page_size(round, pages.PAGE_ROWS)
    while start < within.stop:
        asked = {"round": round.id, "start": start, "stop": min(start + size, within.stop)}
        page = database.autocommit(pages.read_page, query, asked)
        yield from map(_entry, page.rows)
        start, size = page.rows[-1][1] + 1 if page.is_full else start + size, page.next_size(size)


def page_size(round: RoundRow, most: int) -> int:
    """How many of this round's candidates to hold in memory at once."""
    return max(1, min(most, pages.PAGE_BYTES // max(1, round.mean_bytes)))


def _rounds(connection: Connection, clause: str, *parameters: Any) -> list[RoundRow]:
    query = f"SELECT {_COLUMNS} FROM rounds r {_JOINS} {clause}"
    return [_round(row) for row in connection.rows(query, parameters)]


def _round(row: tuple[Any, ...]) -> RoundRow:
    return RoundRow.from_columns(dict(zip(_ROUND_FIELDS, row, strict=True)))


def _entry(row: tuple[Any, ...]) -> EntryRow:
    score = None if row[6] is None else load_score(*row[6:9])
    return EntryRow._make((*row[:6], score, *row[9:]))
