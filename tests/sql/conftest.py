import pytest

from support.targets import create_app
from unseat.core import runtime
from unseat.sql.target.connections import disconnect


@pytest.fixture(scope="session")
def app_template(session_postgres):
    return create_app(session_postgres)


@pytest.fixture(scope="module")
def shared_app(postgres, app_template):
    """For tests that leave it as it is."""
    url = postgres.create_database(app_template)
    yield url
    postgres.drop_database(url)


@pytest.fixture
def app(postgres, app_template, aim_at):
    """A copy to change, which the scorers in this process have as their target."""
    url = postgres.create_database(app_template)
    aim_at(url)
    yield url
    disconnect()
    postgres.drop_database(url)


@pytest.fixture
def aim_at(monkeypatch):
    """Point directly called scorers at a database, with an empty memo."""

    def aim_at(url):
        monkeypatch.setenv("UNSEAT_TARGET_MAIN", url)
        runtime.install(runtime.LocalRuntime())

    yield aim_at
    disconnect()
    runtime.install(runtime.LOCAL)
