import gc
import os
import sys

import pytest
from hypothesis import HealthCheck, settings

from support.servers import PostgresServer, RedisServer

pytest_plugins = ["support.fleet"]

settings.register_profile(
    "repeatable", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("repeatable")

# The suite starts hundreds of Python processes, and each would compile the package anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False


def pytest_collection_finish():
    gc.freeze()  # or each full collection walks every test module and library again


@pytest.fixture(scope="session", autouse=True)
def _own_settings(tmp_path_factory):
    """Keep tests away from the developer's own store, broker and private servers."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("UNSEAT_", "CELERY_", "FLOWER_")) and name != "UNSEAT_SERVER_PATH":
                patch.delenv(name)
        patch.setenv("UNSEAT_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(scope="session")
def session_postgres():
    # Autovacuum would change the statistics under a test, and take time from the others.
    with PostgresServer({"autovacuum_naptime": "1h", "jit": "off"}) as server:
        yield server


@pytest.fixture(scope="module")
def postgres(session_postgres):
    """Left to the end, all modules' databases take a minute to delete, while nothing else runs."""
    with session_postgres.temporary_databases() as server:
        yield server


@pytest.fixture(scope="session")
def redis():
    with RedisServer() as server:
        yield server


@pytest.fixture
def database_url(postgres):
    """An empty database."""
    url = postgres.create_database()
    yield url
    postgres.drop_database(url)


@pytest.fixture(scope="module")
def hypopg(postgres):
    """For tests that run `CREATE EXTENSION hypopg` on the `postgres` server."""
    if not postgres.has_extension("hypopg"):
        missing = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        missing(f"hypopg is not installed for the Postgres in {postgres.bin_folder}")
