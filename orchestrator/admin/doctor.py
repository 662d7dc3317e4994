"""The checks behind `unseat doctor`."""

import contextlib
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from unseat.errors import UnseatError, full_temporary_folder
from unseat.orchestrator.admin.status import is_unserved
from unseat.orchestrator.session import using_servers
from unseat.orchestrator.unserved import describe_serving, fleet_differences, why_unserved
from unseat.redaction import redact
from unseat.settings import Timings, server_urls
from unseat.store.database import Database
from unseat.store.fitness import connection_usage, why_forbidden, why_unwritable
from unseat.store.queue.workers import live_workers
from unseat.store.records import WorkerRow
from unseat.store.rounds.history import open_rounds
from unseat.store.schema import revisions
from unseat.tasks.broker import Broker

_SPARE_CONNECTIONS = 6  # what one more worker needs
_SPARE_BYTES = 1_000_000


@dataclass(frozen=True)
class Finding:
    check: str
    status: str  # ok, note or problem
    detail: str


def check_everything() -> list[Finding]:
    """It changes nothing, and goes on after a problem wherever the next check can."""
    folder = _guarded("folders", _check_temporary_folder())
    timings = _guarded("settings", _check_timings())
    return [*_guarded("settings", _check_servers()), *timings, *folder]


def _guarded(check: str, findings: Iterator[Finding]) -> Iterator[Finding]:
    try:
        yield from findings
    except UnseatError as error:
        yield Finding(check, "problem", str(error))
    except Exception as error:
        yield Finding(check, "problem", redact(f"The check failed with {error!r}."))


def _check_timings() -> Iterator[Finding]:
    Timings.from_environment()
    yield from ()


def _check_servers() -> Iterator[Finding]:
    with (
        using_servers(server_urls()) as (urls, private),
        contextlib.closing(Database(urls.database, patience=0)) as database,
        contextlib.closing(Broker(urls.broker, "")) as broker,
    ):
        labels = ["private"] * 2 if private else [redact(urls.database), redact(urls.broker)]
        store = list(_guarded("store", _check_store(database, labels[0])))
        carrier = list(_guarded("broker", _check_broker(broker, labels[1])))
        yield from store + carrier
        if store[0].status == "ok":
            yield from _guarded("store", _check_room(database))
        is_set_up = store[-1].status == "ok"
        workers = database.autocommit(live_workers) if is_set_up else []
        if store[-1].status != "problem":
            yield from _guarded("workers", _check_workers(workers, is_private=private is not None))
        yield from _worker_problems(workers)
        if workers and carrier[0].status == "ok":
            yield from _guarded("workers", _examine(broker, workers))
        if is_set_up:
            yield from _guarded("rounds", _check_rounds(database, workers))


def _check_store(database: Database, label: str) -> Iterator[Finding]:
    revision = database.autocommit(revisions.read_revision)
    version = database.autocommit(lambda connection: connection.info.server_version // 10_000)
    yield Finding("store", "ok", f"Postgres {version}, {label}")
    yield from _guarded("schema", _check_schema(database, revision))


def _check_schema(database: Database, revision: str | None) -> Iterator[Finding]:
    if cause := database.autocommit(why_forbidden, revision is not None):
        yield Finding("schema", "problem", cause)
    elif revision is None:
        yield Finding("schema", "note", "Empty. The first command sets it up, or: unseat migrate")
    else:
        revisions.ensure_schema(database)
        yield Finding("schema", "ok", f"Revision {revision}")


def _check_room(database: Database) -> Iterator[Finding]:
    if cause := database.autocommit(why_unwritable):
        yield Finding("store", "problem", cause)
    used, allowed = database.autocommit(connection_usage)
    if allowed - used < max(_SPARE_CONNECTIONS, allowed // 10):
        advice = "Raise max_connections, or run fewer workers with more slots."
        yield Finding("store", "note", f"{used} of its {allowed} connections are in use. {advice}")


def _check_temporary_folder() -> Iterator[Finding]:
    try:
        with tempfile.TemporaryFile() as file:
            file.write(bytes(_SPARE_BYTES))
    except OSError as error:
        yield Finding("folders", "problem", full_temporary_folder(error))


def _worker_problems(workers: Sequence[WorkerRow]) -> Iterator[Finding]:
    for worker in workers:
        for problem in dict.fromkeys(worker.problems.values()):
            yield Finding("workers", "problem", f"{worker.name}: {problem}")


def _check_broker(broker: Broker, label: str) -> Iterator[Finding]:
    cause = broker.why_unusable()
    yield Finding("broker", "problem" if cause else "ok", cause or f"Redis, {label}")


def _check_workers(workers: Sequence[WorkerRow], *, is_private: bool) -> Iterator[Finding]:
    if not workers:
        fix = "Commands start their own." if is_private else "Start one: unseat worker --scorer REF"
        yield Finding("workers", "note", f"None are running. {fix}")
    for worker in workers:
        serves = ", ".join(describe_serving(worker)) or "no scorer"
        yield Finding("workers", "ok", f"{worker.name}, {worker.slots} slots, serves {serves}")


def _examine(broker: Broker, workers: Sequence[WorkerRow]) -> Iterator[Finding]:
    """Only a worker can try its targets, since only it has their URLs."""
    reports = broker.examine([worker.name for worker in workers])
    for worker in workers:
        if worker.name not in reports:
            fix = "Give it the same UNSEAT_BROKER_URL as here, or restart it."
            yield Finding(
                "workers", "problem", f"{worker.name} does not answer on this broker. {fix}"
            )
        for target, report in reports.get(worker.name, {}).items():
            yield Finding(
                "targets", report["status"], f"{target} on {worker.name}: {report['detail']}"
            )


def _check_rounds(database: Database, workers: Sequence[WorkerRow]) -> Iterator[Finding]:
    for difference in database.autocommit(fleet_differences, workers):
        yield Finding("versions", "note", difference)
    for round in database.autocommit(open_rounds):
        if is_unserved(round, workers):
            why = database.autocommit(why_unserved, round, workers)
            yield Finding(
                "rounds", "problem", f"Round {round.number} of {round.study!r} is open. {why}"
            )
