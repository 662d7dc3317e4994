"""Sets Prefect up with a fixed date and seeded keys. Call `start` before importing Prefect."""

import datetime as dt
import os
import random
import tempfile
import types
import uuid

import time_machine

NOW = dt.datetime(2025, 9, 15, 14, tzinfo=dt.UTC)
_home = tempfile.TemporaryDirectory()


def start(seed):
    url = os.environ["DATABASE_URL"].replace("postgresql:", "postgresql+asyncpg:")
    for name in [name for name in os.environ if name.startswith("PREFECT_")]:
        del os.environ[name]
    os.environ.update(
        DO_NOT_TRACK="1",
        PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY="false",
        PREFECT_HOME=_home.name,
        PREFECT_LOGGING_LEVEL="ERROR",
        PREFECT_SERVER_ANALYTICS_ENABLED="false",
        PREFECT_SERVER_DATABASE_CONNECTION_TIMEOUT="120",
        PREFECT_SERVER_DATABASE_CONNECTION_URL=url,
        # Pages ask for rows and a count at once. With more connections, a race would decide which
        # one prepares a statement, and so when it turns to a generic plan.
        PREFECT_SERVER_DATABASE_SQLALCHEMY_MAX_OVERFLOW="0",
        PREFECT_SERVER_DATABASE_SQLALCHEMY_POOL_SIZE="1",
        PREFECT_SERVER_DATABASE_TIMEOUT="120",
        PREFECT_SERVER_LOGGING_LEVEL="ERROR",
        PREFECT_SERVER_UI_ENABLED="false",
    )
    # Keys and the names of runs decide where index entries land.
    keys = random.Random(f"keys {seed}")
    uuid.uuid4 = lambda: uuid.UUID(int=keys.getrandbits(128), version=4)
    import coolname
    from prefect._internal import uuid7

    uuid7.os = types.SimpleNamespace(urandom=keys.randbytes)
    random.seed(f"names {seed}")
    coolname.generate()
    return time_machine.travel(NOW, tick=False).start()
