"""The locks that Python takes, in this order. `queue/sql` takes the rest, after these."""

from unseat.store.database import Connection
from unseat.store.records import StudyRow

_PRUNING = "hashtext('unseat pruning')"
HOLD_OFF_PRUNING = f"pg_advisory_xact_lock_shared({_PRUNING})"


def lock_study(connection: Connection, study_id: int) -> StudyRow | None:
    """Held while a round is numbered, pinned or decided."""
    row = connection.execute(
        f"SELECT {', '.join(StudyRow._fields)} FROM studies WHERE id = %s FOR NO KEY UPDATE",
        (study_id,),
    ).fetchone()
    return StudyRow(*row) if row else None


def lock_study_of(connection: Connection, round_id: int) -> StudyRow | None:
    """The study of a round that is waiting for its reducer, unless it stays locked."""
    query = f"SELECT {', '.join(StudyRow._fields)} FROM try_lock_study_of(%s)"
    rows = connection.rows(query, (round_id,))
    return StudyRow(*rows[0]) if rows else None


def hold_off_pruning(connection: Connection) -> None:
    connection.execute(f"SELECT {HOLD_OFF_PRUNING}")


def lock_for_pruning(connection: Connection) -> None:
    """Until the commit, no round can come to refer to a Score, a blob or a context."""
    connection.execute(f"SELECT pg_advisory_xact_lock({_PRUNING})")
