from pathlib import Path

import pytest

from support.fleet import Fleet
from unseat.core.identity.loading import load_reference

LANDSCAPE = Path(__file__).with_name("landscape.py")
SCORERS = ("height", "outside", "tide", "perishable", "noisy", "echo")


@pytest.fixture(scope="package")
def fleet(session_postgres, redis):
    """One store and one standing worker for all of these modules."""
    with Fleet(session_postgres.create_store(), redis.url) as fleet:
        fleet.worker("--concurrency", 4, *(f"--scorer={LANDSCAPE}:{name}" for name in SCORERS))
        yield fleet


@pytest.fixture(scope="package")
def client(fleet):
    with fleet.connect() as client:
        yield client


@pytest.fixture(scope="session")
def land():
    """The scorers and proposers, as `land.height`, and as references: `land.ref("height")`."""

    class Landscape:
        def __getattr__(self, name):
            return load_reference(self.ref(name))

        def ref(self, name):
            return f"{LANDSCAPE}:{name}"

    return Landscape()


@pytest.fixture
def new_study(client, land, request):
    """A study with this test's name, and a problem that no other test has scored."""

    def make(name="", scorer="height", options=None, **problem):
        problem["test"] = request.node.name
        return client.study(request.node.name + name, land.ref(scorer), problem, **options or {})

    return make
