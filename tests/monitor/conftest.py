import contextlib
import runpy
from base64 import b64encode
from http.client import HTTPConnection
from pathlib import Path

import pytest

from support.fleet import Fleet
from support.servers import free_port, wait_until

HERE = Path(__file__).parent
WATCHED = HERE / "watched.py"
#: What a user has set for a Celery app and a Flower of their own. All of these tests run with it.
THEIR_SETTINGS = {
    "CELERY_RESULT_BACKEND": "django-db",
    "CELERY_CONFIG_MODULE": "their_project.celeryconfig",
    "CELERY_LOADER": "their_project.Loader",
    "CELERY_BROKER_URL": "memory://",
    "CELERY_BROKER_READ_URL": "memory://",
    "CELERY_BROKER_WRITE_URL": "memory://",
    "DJANGO_SETTINGS_MODULE": "their_project.settings",
    "FLOWER_PORT": "not a port",
}


@pytest.fixture(scope="package")
def fleet(session_postgres, redis):
    """One store and one standing worker for all of these modules."""
    with Fleet(session_postgres.create_store(), redis.url, **THEIR_SETTINGS) as fleet:
        served = [f"--scorer={WATCHED}:{name}" for name in ("echo", "listed", "wordy", "climb")]
        fleet.standing = fleet.worker("--concurrency", 2, *served)
        yield fleet


@pytest.fixture(scope="package")
def client(fleet):
    with fleet.connect() as client:
        yield client


@pytest.fixture
def new_study(client, request):
    """By default with this test's name, and a problem that no other test has scored."""

    def make(scorer="echo", problem=None, name=None, **options):
        name = name or request.node.name
        return client.study(name, f"{WATCHED}:{scorer}", problem or name, **options)

    return make


@pytest.fixture(scope="package")
def browser(tmp_path_factory):
    with runpy.run_path(str(HERE / "browser.py"))["Browser"](tmp_path_factory.mktemp("p")) as tab:
        yield tab


class Flower:
    """Behind a password and a URL prefix."""

    LOGIN = "admin:flower-secret"

    def __init__(self, fleet):
        self.port = free_port()
        settings = {"UNSEAT_FLOWER_AUTH": self.LOGIN, "FLOWER_URL_PREFIX": "/team/fleet/"}
        self.process = fleet.start("flower", "--port", self.port, env=settings)
        self.url = f"http://{self.LOGIN}@127.0.0.1:{self.port}/team/fleet"
        wait_until(lambda: "Flower is at" in self.process.log.read_text() or self.process.poll())

    def get(self, path, login=LOGIN, method="GET"):
        """The status and the text. The path starts after the prefix, unless it starts with //."""
        headers = {"Authorization": f"Basic {b64encode(login.encode()).decode()}"} if login else {}
        with contextlib.closing(HTTPConnection("127.0.0.1", self.port, timeout=60)) as server:
            whole = path[1:] if path.startswith("//") else f"/team/fleet{path}"
            server.request(method, whole, headers=headers)
            answer = server.getresponse()
            return answer.status, answer.read().decode()


@pytest.fixture(scope="package")
def flower(fleet):
    return Flower(fleet)
