"""Where a `sql` command measures: on workers of its own, or on a standing fleet."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

from typer import Argument, Option

from unseat.core.round_options import RoundOptions
from unseat.errors import InputError

if TYPE_CHECKING:
    from unseat.orchestrator.client import Client
    from unseat.sql.series import StudyOptions
    from unseat.sql.workload.queries import Query

Workload = Annotated[
    list[str],
    Argument(
        metavar="WORKLOAD...",
        help="SQL files, folders, Postgres logs, an export of pg_stat_statements, or that view "
        "read live: the word pg_stat_statements, or the URL of the database that has it.",
    ),
]
Samples = Annotated[
    list[str] | None,
    Option("--samples", metavar="FILE", help="A log or SQL file with real values for $1, $2, ..."),
]
Db = Annotated[
    str | None, Option("--db", metavar="URL", help="The database. Starts workers of its own.")
]
Target = Annotated[
    str | None,
    Option("--target", metavar="NAME", help="In place of --db: a standing fleet's database."),
]
TargetConnections = Annotated[
    int, Option("--target-connections", metavar="N", min=1, help="With --db: connections at most.")
]


@dataclass(frozen=True)
class OpenTarget:
    client: Client
    target: str
    #: The target on which to build real indexes.
    clone: str

    def options(self, study: str | None, round_options: RoundOptions, fresh: bool) -> StudyOptions:
        from unseat.cli.progress import wait_showing_progress

        own = {"target": self.target, "study": study, "fresh": fresh, "wait": wait_showing_progress}
        return cast("StudyOptions", own | round_options.keywords())


@contextmanager
def open_target(
    db: str | None,
    target: str | None,
    workers: int | None,
    connections: int,
    clone_db: str | None = None,
) -> Iterator[OpenTarget]:
    from unseat.core.runtime import target_name, targets_in_environment
    from unseat.orchestrator.client import connect
    from unseat.orchestrator.session import cpu_count

    if (db is None) == (target is None):
        raise InputError("Give either --db URL, or --target NAME for a standing fleet's database.")
    if target is not None and ("=" in target or "://" in target):
        raise InputError("--target takes only a name here. Give a URL with --db.")
    if workers == 0 and (db or clone_db):
        raise InputError(
            "A database given by URL needs this command's own workers. Drop --workers 0."
        )
    urls = {url: _name_for(url) for url in (db, clone_db) if url is not None}
    name = urls[db] if db is not None else target_name(target or "")
    targets = {named: url for url, named in urls.items()}
    if target is not None and workers:
        if name not in targets_in_environment():
            raise InputError(f"--workers needs the target's URL: set UNSEAT_TARGET_{name.upper()}.")
        targets[name] = targets_in_environment()[name]
    slots = workers or min(cpu_count(), connections) if targets else 0
    with connect(workers=slots, targets=targets, target_connections=connections) as client:
        yield OpenTarget(client, name, name if clone_db is None else urls[clone_db])


def read_sources(
    workload: list[str], db: str | None, samples: list[str] | None = None
) -> list[Query]:
    from unseat.sql.workload.pg_stat_statements import read_statistics
    from unseat.sql.workload.queries import Source, read_workload

    sources: list[Source] = []
    for source in workload:
        if source != "pg_stat_statements" or Path(source).exists():
            sources.append(source)
        elif db is None:
            raise InputError("Without --db, give the primary's URL in place of pg_stat_statements.")
        else:
            sources += read_statistics(db, allow_standby=False)
    return read_workload(sources, samples, db=db)


def _name_for(url: str) -> str:
    """The same for the same database and role, so that commands on others never cross."""
    from unseat.core.encoding import key_of
    from unseat.sql.target.connections import parse_url

    # libpq fills in from the environment whatever the URL leaves out.
    variables = ("PGHOST", "PGHOSTADDR", "PGPORT", "PGDATABASE", "PGUSER", "PGSERVICE", "PGOPTIONS")
    parts = {key: value for key, value in parse_url(url).items() if "password" not in key}
    return f"db_{key_of(parts, [os.environ.get(name) for name in variables])[:12]}"
