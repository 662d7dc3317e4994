"""The CI service's tables."""

import datetime as dt
import uuid
from typing import Annotated

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY, JSONB
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

# As many as rows.sql loads.
ACCOUNTS, ORGS, PROJECTS, RUNNERS, PIPELINES, JOBS = 20_000, 600, 3_000, 1_200, 50_000, 150_000
TESTS_PER_PROJECT, WORDS = 12, 6_000

STATUS = sa.Enum("blocked", "queued", "running", "passed", "failed", "cancelled", name="status")

Id = Annotated[int, mapped_column(sa.BigInteger, primary_key=True, autoincrement=True)]
Moment = Annotated[dt.datetime, mapped_column(sa.DateTime(timezone=True))]
Labels = Annotated[list[str], mapped_column(ARRAY(sa.Text))]


def parent(column, ondelete="CASCADE", **options):
    return mapped_column(sa.ForeignKey(column, ondelete=ondelete), **options)


class Model(DeclarativeBase):
    pass


class Account(Model):
    __tablename__ = "accounts"
    id: Mapped[Id]
    login: Mapped[str] = mapped_column(unique=True)
    email: Mapped[str]
    last_seen_at: Mapped[Moment]


class Organisation(Model):
    __tablename__ = "organisations"
    id: Mapped[Id]
    slug: Mapped[str] = mapped_column(unique=True)
    concurrency: Mapped[int]


class Membership(Model):
    __tablename__ = "memberships"
    org_id: Mapped[int] = parent("organisations.id", primary_key=True)
    account_id: Mapped[int] = parent("accounts.id", primary_key=True)
    role: Mapped[str]


class Project(Model):
    __tablename__ = "projects"
    id: Mapped[Id]
    org_id: Mapped[int] = parent("organisations.id")
    name: Mapped[str]
    settings: Mapped[dict] = mapped_column(JSONB)
    last_number: Mapped[int]
    next_nightly_at: Mapped[Moment | None]
    deleted_at: Mapped[Moment | None]

    org: Mapped[Organisation] = relationship()


class Runner(Model):
    __tablename__ = "runners"
    id: Mapped[Id]
    token: Mapped[uuid.UUID] = mapped_column(unique=True)
    labels: Mapped[Labels]
    contacted_at: Mapped[Moment]


class Pipeline(Model):
    __tablename__ = "pipelines"
    __table_args__ = (sa.UniqueConstraint("project_id", "number"),)
    id: Mapped[Id]
    project_id: Mapped[int] = parent("projects.id")
    author_id: Mapped[int | None] = parent("accounts.id", "SET NULL")
    number: Mapped[int]
    branch: Mapped[str]
    sha: Mapped[str] = mapped_column(sa.String(40))
    message: Mapped[str]
    trigger: Mapped[dict] = mapped_column(JSONB)
    status: Mapped[str] = mapped_column(STATUS)
    created_at: Mapped[Moment] = mapped_column(index=True)
    finished_at: Mapped[Moment | None]

    project: Mapped[Project] = relationship()
    author: Mapped[Account | None] = relationship()
    jobs: Mapped[list["Job"]] = relationship(cascade="all, delete-orphan", passive_deletes=True)


class Job(Model):
    __tablename__ = "jobs"
    id: Mapped[Id]
    pipeline_id: Mapped[int] = parent("pipelines.id", index=True)
    project_id: Mapped[int] = parent("projects.id")
    runner_id: Mapped[int | None] = parent("runners.id", "SET NULL")
    name: Mapped[str]
    stage: Mapped[int]
    status: Mapped[str] = mapped_column(STATUS, index=True)
    labels: Mapped[Labels]
    priority: Mapped[int]
    failure: Mapped[str | None]
    queued_at: Mapped[Moment | None]
    started_at: Mapped[Moment | None]
    heartbeat_at: Mapped[Moment | None]
    finished_at: Mapped[Moment | None]

    artifacts: Mapped[list["Artifact"]] = relationship(passive_deletes=True)


class LogChunk(Model):
    __tablename__ = "log_chunks"
    job_id: Mapped[int] = parent("jobs.id", primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    content: Mapped[str]


class Artifact(Model):
    __tablename__ = "artifacts"
    id: Mapped[uuid.UUID] = mapped_column(primary_key=True)
    job_id: Mapped[int] = parent("jobs.id")
    path: Mapped[str]
    size: Mapped[int] = mapped_column(sa.BigInteger)
    expires_at: Mapped[Moment | None]
    deleted_at: Mapped[Moment | None]


class CacheEntry(Model):
    __tablename__ = "cache_entries"
    __table_args__ = (sa.UniqueConstraint("project_id", "key"),)
    id: Mapped[Id]
    project_id: Mapped[int] = parent("projects.id")
    key: Mapped[str]
    size: Mapped[int] = mapped_column(sa.BigInteger)
    created_at: Mapped[Moment]
    used_at: Mapped[Moment]


class Case(Model):
    __tablename__ = "test_cases"
    id: Mapped[Id]
    project_id: Mapped[int] = parent("projects.id")
    name: Mapped[str]
    quarantined_at: Mapped[Moment | None]


class Result(Model):
    """Old partitions are dropped whole, so it has no foreign keys."""

    __tablename__ = "test_results"
    __table_args__ = ({"postgresql_partition_by": "RANGE (created_at)"},)
    id: Mapped[Id]
    created_at: Mapped[Moment] = mapped_column(primary_key=True)
    job_id: Mapped[int] = mapped_column(sa.BigInteger)
    case_id: Mapped[int] = mapped_column(sa.BigInteger)
    outcome: Mapped[str]
    milliseconds: Mapped[int]


class Usage(Model):
    __tablename__ = "daily_usage"
    day: Mapped[dt.date] = mapped_column(primary_key=True)
    project_id: Mapped[int] = parent("projects.id", primary_key=True)
    seconds: Mapped[int]
