"""The store's tables. The migrations build them, and a test holds the two equal.

JSON is kept as text, because jsonb refuses \\u0000 and infinities and respells numbers. The tables
with a row per candidate have no foreign keys, whose checks would cost more than the rows do.
"""

from datetime import datetime
from typing import Any
from uuid import UUID

import sqlalchemy as sa
from sqlalchemy.orm import registry
from sqlmodel import Field, SQLModel

from unseat.store.schema.revisions import SCHEMA

_NOW = "statement_timestamp()"
_TIME = sa.DateTime(timezone=True)
_TEXTS = sa.ARRAY(sa.Text)


def _column(kind: Any, default: str | None = None, **options: Any) -> Any:
    server_default = None if default is None else sa.text(default)
    return Field(sa_type=kind, sa_column_kwargs={"server_default": server_default}, **options)


def _count() -> Any:
    return _column(sa.Integer, "0")


def _given_id() -> Any:
    return Field(sa_type=sa.BigInteger, primary_key=True, sa_column_kwargs={"autoincrement": False})


def _round_id(**options: Any) -> Any:
    return _column(sa.BigInteger, foreign_key="rounds.id", ondelete="CASCADE", **options)


# A registry of its own, so that these never mix with the SQLModel tables of a user's program.
class StoreModel(SQLModel, registry=registry(metadata=sa.MetaData(schema=SCHEMA))):
    pass


class InstallationModel(StoreModel, table=True):
    """One row. Its id is in every queue's name, so two stores can share a broker."""

    __tablename__ = "installation"

    id: UUID = Field(primary_key=True)
    swept_at: datetime = _column(_TIME, _NOW)


class BlobModel(StoreModel, table=True):
    """A problem, or a snapshot that a problem names, by content hash."""

    __tablename__ = "blobs"

    digest: str = Field(primary_key=True)
    data: bytes


class ContextModel(StoreModel, table=True):
    """A scorer version, a problem, a fingerprint and inputs. Values compare only within one."""

    __tablename__ = "contexts"
    __table_args__ = (sa.Index("contexts_problem", "scorer", "problem_key"),)

    id: int = _column(sa.BigInteger, primary_key=True)
    digest: str = Field(unique=True)
    scorer: str
    version: str
    fingerprint: str
    base: str = Field(index=True)  # a hash of all but its inputs
    problem_key: str | None
    generation: int = _column(sa.BigInteger, "0")  # the reset that it came after
    packages: str | None  # the versions that its first Scores were measured with
    pace: float | None  # recent seconds per candidate, which sizes the next claim
    scores: int = _column(sa.BigInteger, "0")  # how many were ever stored: a hint for lookups
    created_at: datetime = _column(_TIME, _NOW)


class ContextInputModel(StoreModel, table=True):
    """A file, or other state, that was read for one of a context's Scores."""

    __tablename__ = "context_inputs"

    context_id: int = _column(
        sa.BigInteger, primary_key=True, foreign_key="contexts.id", ondelete="CASCADE"
    )
    name: str = Field(primary_key=True)
    digest: str | None  # null for a file that the scorer writes
    worker_id: UUID | None  # the last worker to find it so


class ScorerVersionModel(StoreModel, table=True):
    __tablename__ = "scorer_versions"

    scorer: str = Field(primary_key=True)
    version: str = Field(primary_key=True)
    files: str  # the hash of each, for messages that name one
    stored_as: str | None  # the version of format 0001 whose Scores it has taken over


class ResetModel(StoreModel, table=True):
    """A use of --fresh. Later rounds see no Score or memo from before it."""

    __tablename__ = "resets"
    __table_args__ = (sa.UniqueConstraint("request", "given_problem_key", name="resets_request"),)

    id: int = _column(sa.BigInteger, primary_key=True)
    request: UUID
    scorer: str = Field(index=True)
    problem_key: str
    given_problem_key: str
    applies: bool  # not where the command only continued its round
    created_at: datetime = _column(_TIME, _NOW)


class ScoreModel(StoreModel, table=True):
    """Immutable. An expired one is hidden from later rounds, and a new row joins it."""

    __tablename__ = "scores"
    __table_args__ = (
        sa.Index("scores_lookup", "context_id", "key"),
        sa.CheckConstraint("value <> 'NaN'", name="scores_value"),
    )

    id: int = _column(sa.BigInteger, primary_key=True)
    context_id: int = _column(sa.BigInteger)
    key: UUID | None  # half of the candidate's hash; null where the Score is not for reuse
    value: float
    feasible: bool
    detail: str  # metrics and reason
    seconds: float
    samples: str | None  # the repeats of a scorer that is not deterministic
    worker: str | None
    trace: str | None  # what it printed and reported, if anything: a core.trace.Trace
    files_id: UUID | None  # of its attachments
    created_at: datetime = _column(_TIME, _NOW)
    expires_at: datetime | None = _column(_TIME)


class AttachmentModel(StoreModel, table=True):
    """A part of a file that a scorer attached. It is stored just before its Score is."""

    __tablename__ = "attachments"

    files_id: UUID = Field(primary_key=True)
    name: str = Field(primary_key=True)
    part: int = Field(primary_key=True)
    data: bytes
    created_at: datetime = _column(_TIME, _NOW)


class MemoModel(StoreModel, table=True):
    __tablename__ = "memos"

    key: UUID = Field(primary_key=True)
    value: str
    created_at: datetime = _column(_TIME, _NOW)
    expires_at: datetime | None = _column(_TIME)


class StudyModel(StoreModel, table=True):
    __tablename__ = "studies"

    id: int = _column(sa.BigInteger, primary_key=True)
    name: str = Field(unique=True)
    rounds: int = _count()
    # The epoch moves on with the context or the ranking. Only its own rounds may promote.
    epoch: int = _count()
    pinned_by: int | None = _column(sa.BigInteger)  # the round that set the current context
    context_id: int | None = _column(sa.BigInteger, foreign_key="contexts.id")
    # The incumbent: an entry of one of this study's rounds.
    winner_round_id: int | None = _column(sa.BigInteger)
    winner_position: int | None
    created_at: datetime = _column(_TIME, _NOW)


class RoundModel(StoreModel, table=True):
    __tablename__ = "rounds"
    __table_args__ = (
        sa.UniqueConstraint("study_id", "number", name="rounds_number"),
        sa.Index("rounds_open", "study_id", postgresql_where=sa.text("ended_at IS NULL")),
        sa.Index("rounds_queued", "queue", postgresql_where=sa.text("ended_at IS NULL")),
        sa.Index("rounds_active", "queue", postgresql_where=sa.text("wakeups > 0 OR slots > 0")),
        sa.CheckConstraint(
            "state IN ('pinning', 'scoring', 'reducing', 'decided', 'cancelled', 'aborted')",
            name="rounds_state",
        ),
        sa.CheckConstraint(
            "(ended_at IS NULL) = (state IN ('pinning', 'scoring', 'reducing'))",
            name="rounds_ended",
        ),
        sa.CheckConstraint("NOT promoted OR state = 'decided'", name="rounds_promoted"),
        sa.CheckConstraint(
            "state NOT IN ('reducing', 'decided') "
            "OR (remaining = 0 AND submitted = measured + cached + failed + pruned)",
            name="rounds_counts",
        ),
    )

    id: int = _given_id()
    study_id: int = _column(sa.BigInteger, foreign_key="studies.id", ondelete="CASCADE")
    number: int
    state: str
    digest: str  # of the candidates and the spec: the same command finds its open round by it
    owner_client_ids: list[UUID] = _column(
        sa.ARRAY(sa.Uuid)
    )  # the clients whose own workers may take it

    # What was asked for; records.Spec explains each.
    scorer: str
    version: str
    target: str | None
    queue: str
    problem: str
    problem_key: str
    given_problem_key: str
    blobs: list[str] = _column(_TEXTS)
    rule: str
    timeout: float | None
    max_concurrency: int | None
    race: bool = _column(sa.Boolean, "false")
    pruner: str | None
    batch_size: int | None
    repeats: int
    ttl: float | None
    needs_fingerprint: bool
    advisory: bool
    note: str

    # Set when the round is pinned.
    context_id: int | None = _column(sa.BigInteger, foreign_key="contexts.id", index=True)
    epoch: int | None  # null if a later round had already moved the study on
    changed: str | None  # what differs from the study's previous context
    change_reason: str | None  # the same in words that name the files
    pins: int = _count()
    baseline_position: int | None
    incumbent_position: int | None  # where the incumbent is measured again, if it must be

    # Progress. The first six counts leave out the baseline and the incumbent.
    submitted: int
    measured: int = _count()
    cached: int = _count()
    failed: int = _count()
    infeasible: int = _count()
    pruned: int = _count()
    remeasured: int = _count()  # 1 once the incumbent has been measured again beside them
    # For a scorer that is not deterministic: the leaders that are measured afresh, and how often.
    finalists: list[int] | None = _column(sa.ARRAY(sa.Integer))
    final_repeats: int | None
    remaining: int  # entries without an outcome
    unseen: int = _count()  # of those, the ones that no claim has looked at
    cursor: int = _count()  # where the unseen begin
    mean_bytes: int
    best: float | None  # negated where the study minimizes
    ranks_by_value: bool  # whether the rule leaves Scores as they are, so that SQL can find `best`

    # The decision.
    promoted: bool = _column(sa.Boolean, "false")
    reason: str | None
    bad_input: bool = _column(sa.Boolean, "false")
    winner_round_id: int | None = _column(sa.BigInteger)
    winner_position: int | None

    created_at: datetime = _column(_TIME, _NOW)
    finished_at: datetime | None = _column(_TIME)
    ended_at: datetime | None = _column(_TIME)

    # Scheduling; `queue/sql/wake.sql` explains it.
    slots: int = _count()  # its tickets
    starting_slots: int = _count()  # of those, the ones that have not claimed yet
    fleet_slots: int = _column(sa.Integer, "1")  # of all the workers that would take it
    wakeups: int = _count()  # its messages that are on their way
    sends: int = _count()  # how often in a row they were sent without an answer
    sent_at: datetime | None = _column(_TIME)
    declined_by: list[UUID] = _column(sa.ARRAY(sa.Uuid), "'{}'")  # workers that cannot do it


class EntryModel(StoreModel, table=True):
    """A candidate in a round. The baseline and the incumbent have negative positions."""

    __tablename__ = "entries"

    round_id: int = _given_id()
    position: int = Field(primary_key=True)
    key: UUID
    body: str


class OutcomeModel(StoreModel, table=True):
    """How an entry ended. Without a Score it failed, and its row in `failures` says why."""

    __tablename__ = "outcomes"

    round_id: int = _given_id()
    position: int = Field(primary_key=True)
    score_id: int | None = _column(sa.BigInteger)
    value: float | None  # the Score's, if feasible, so that the reducer need not join
    cached: bool


class FailureModel(StoreModel, table=True):
    """Why a candidate has no Score in one round, also if it was pruned. A status makes it final."""

    __tablename__ = "failures"
    __table_args__ = (
        sa.CheckConstraint(
            "status IN ('error', 'timeout', 'crashed', 'pruned')", name="failures_status"
        ),
    )

    round_id: int = _round_id(primary_key=True)
    key: UUID = Field(primary_key=True)
    position: int
    crashes: int
    retries: int
    losses: int
    status: str | None
    reason: str
    traceback: str | None
    seconds: float | None
    worker: str | None
    trace: str | None
    finished_at: datetime | None = _column(_TIME)


class StepReportModel(StoreModel, table=True):
    """A running candidate's intermediate values, and what its client's pruner made of them."""

    __tablename__ = "step_reports"

    round_id: int = _round_id(primary_key=True)
    position: int = Field(primary_key=True)
    steps: str
    sent: int
    judged: int = _count()
    prune: bool = _column(sa.Boolean, "false")


class BacklogModel(StoreModel, table=True):
    """An entry behind the cursor that still needs a claim."""

    __tablename__ = "backlog"
    __table_args__ = (sa.Index("backlog_waiting", "waits_for", "round_id", "position"),)

    round_id: int = _round_id(primary_key=True)
    position: int = Field(primary_key=True)
    not_before: datetime = _column(_TIME, "'-infinity'")
    waits_for: UUID | None  # the ticket that is measuring its duplicate


class TicketModel(StoreModel, table=True):
    """A slot at work on a round, with the candidates that it has claimed."""

    __tablename__ = "tickets"
    __table_args__ = (
        sa.Index("tickets_unlisted", "context_id", postgresql_where=sa.text("is_unlisted")),
    )

    id: UUID = Field(primary_key=True)
    round_id: int = _round_id(index=True)
    step: int = _count()  # the fence: every write names it, and moves it on
    lease_until: datetime = _column(_TIME)
    context_id: int | None = _column(sa.BigInteger)  # null if its Scores are private
    positions: list[int] = _column(sa.ARRAY(sa.Integer), "'{}'")
    keys: list[UUID] = _column(sa.ARRAY(sa.Uuid), "'{}'")
    is_unlisted: bool = _column(sa.Boolean, "false")  # its keys have no rows in claimed_keys


class ClaimedKeyModel(StoreModel, table=True):
    """A candidate that is being measured. Its primary key is what makes that happen once."""

    __tablename__ = "claimed_keys"

    context_id: int = _given_id()
    key: UUID = Field(primary_key=True)
    ticket_id: UUID


class WorkerModel(StoreModel, table=True):
    __tablename__ = "workers"

    id: UUID = Field(primary_key=True)
    name: str
    host: str
    # The client that started it, whose rounds alone it takes. Null for a standing worker.
    owner_client_id: UUID | None
    slots: int
    target_connections: int
    queues: list[str] = _column(_TEXTS)
    paused_queues: list[str] = _column(_TEXTS)  # those of them that it leaves alone for now
    serves: str
    problems: str
    started_at: datetime = _column(_TIME, _NOW)
    lease_until: datetime = _column(_TIME)


class ResourceLeaseModel(StoreModel, table=True):
    """A scorer process's right to one unit of a resource that the fleet shares."""

    __tablename__ = "resource_leases"

    id: UUID = Field(primary_key=True)
    resource: str
    lease_until: datetime = _column(_TIME)
