"""Opens a Dagster instance with a fixed date and seeded keys, and names what runs on it."""

import datetime as dt
import os
import random
import tempfile
import uuid
import warnings

import time_machine
from dagster import AssetKey, DagsterInstance
from dagster._core.remote_origin import (
    RegisteredCodeLocationOrigin,
    RemoteInstigatorOrigin,
    RemoteRepositoryOrigin,
)

NOW = dt.datetime(2025, 9, 15, 14, tzinfo=dt.UTC)
JOBS = 60
REPOSITORY = RemoteRepositoryOrigin(RegisteredCodeLocationOrigin("etl"), "repo")
_home = tempfile.TemporaryDirectory()


def instigator(job):
    """A third of the jobs have a schedule, and a third have a sensor."""
    return RemoteInstigatorOrigin(REPOSITORY, f"{('schedule', 'sensor')[job % 3]}_{job}")


def asset(job, step=0):
    return AssetKey([f"team_{job % 7}", f"table_{job}_{step}"])


def start(seed):
    warnings.simplefilter("ignore")
    for name in [name for name in os.environ if name.startswith("DAGSTER_")]:
        del os.environ[name]
    os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
    keys = random.Random(f"keys {seed}")
    uuid.uuid4 = lambda: uuid.UUID(int=keys.getrandbits(128), version=4)
    random.seed(f"names {seed}")
    # Events hold it, so it would change their size.
    os.getpid = lambda: 4242
    clock = time_machine.travel(NOW, tick=False).start()
    # Dagster names no driver, and SQLAlchemy would take psycopg 3.
    url = os.environ["DATABASE_URL"].replace("postgresql:", "postgresql+psycopg2:")
    settings = {"storage": {"postgres": {"postgres_url": url}}, "telemetry": {"enabled": False}}
    instance = DagsterInstance.local_temp(_home.name, overrides=settings)
    # As the web server does. Otherwise each statement opens a connection.
    instance.optimize_for_webserver(statement_timeout=120_000, pool_recycle=-1, max_overflow=20)
    return instance, clock
