import pytest

from support.fleet import Fleet
from support.watching import Log, audit_decisions


@pytest.fixture
def log(tmp_path):
    return Log(tmp_path)


@pytest.fixture
def name(request):
    return request.node.name


@pytest.fixture(scope="module")
def client(fleet):
    """A client with three slots of its own."""
    audit_decisions(fleet)
    with fleet.connect(workers=3) as client:
        yield client


@pytest.fixture
def own_fleet(postgres, redis):
    """A store for one test, whose workers are taken for dead after three seconds."""
    with Fleet(postgres.create_store(), redis.url, UNSEAT_LEASE_SECONDS="3") as fleet:
        audit_decisions(fleet)
        yield fleet
