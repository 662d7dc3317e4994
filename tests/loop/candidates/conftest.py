from pathlib import Path

import pytest

from support.fleet import Fleet

TRAINING = Path(__file__).parents[1] / "training.py"
GUESSES = f"{TRAINING.with_name('guessing.py')}:guesses"
SCORERS = ("rows", "leaves", "loaded", "both", "staged", "drifting", "shaken")
SCORERS += ("one_gpu", "two_gpus", "too_large")


@pytest.fixture(scope="package")
def fleet(session_postgres, redis):
    with Fleet(session_postgres.create_store(), redis.url) as fleet:
        served = [f"--scorer={TRAINING}:{name}" for name in SCORERS] + [f"--scorer={GUESSES}"]
        has = ["--resource=gpu=3,5", "--resource=memory=4GB"]
        fleet.main = fleet.worker("--concurrency", 4, *has, *served)
        yield fleet


@pytest.fixture(scope="package")
def client(fleet):
    with fleet.connect() as client:
        yield client


@pytest.fixture
def study_of(client, request, tmp_path):
    """A study with this test's name and a problem of its own. Its scorer logs to `.log`."""

    def make(scorer, problem=None, name="", **options):
        own = {"log": str(tmp_path / "log"), "folder": str(tmp_path), **(problem or {})}
        reference = GUESSES if scorer == "guesses" else f"{TRAINING}:{scorer}"
        study = client.study(request.node.name + name, reference, own, **options)
        study.log = lambda: (tmp_path / "log").read_text().splitlines()
        return study

    return make
