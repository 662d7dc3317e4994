"""The Compose file's commands make a working fleet, which Flower shows."""

import base64
import json
import re
import urllib.request
from urllib.error import HTTPError

import pytest

from support.compose import PlainCompose
from support.first_run import SCORER, run_project, write_project
from support.servers import wait_until

LOGIN = "admin:flower-secret"


@pytest.fixture(scope="module")
def compose(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compose")
    write_project(folder / "scorers")
    stack = PlainCompose(
        folder,
        UNSEAT_SCORERS=SCORER,
        UNSEAT_STORE_PASSWORD="storesecret",
        UNSEAT_BROKER_PASSWORD="brokersecret",
        UNSEAT_FLOWER_AUTH=LOGIN,
    )
    try:
        stack.up()
        stack.wait_until_healthy("worker")
        yield stack
    finally:
        stack.down()


@pytest.fixture(scope="module")
def result(compose):
    """One round, which Flower has seen to its end."""
    env = compose.environment("migrate")
    result = run_project(compose.folder / "scorers", "--study=Café prices", env=env)
    wait_until(lambda: finished(compose, "unseat.score") and finished(compose, "unseat.reduce"))
    return result


def flower(compose, path, login=LOGIN):
    headers = {"Authorization": f"Basic {base64.b64encode(login.encode()).decode()}"}
    url = f"http://127.0.0.1:{compose.flower_port}{path}"
    request = urllib.request.Request(url, headers=headers if login else {})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
        return response.read().decode()


def finished(compose, name):
    return json.loads(flower(compose, f"/api/tasks?taskname={name}&state=SUCCESS"))


def test_the_fleet_scores_a_round_and_passes_its_checkup(compose, result):
    assert result["counts"]["measured"] == 3
    doctor = compose.run("worker", "unseat", "doctor")
    assert doctor.returncode == 0, doctor.stdout


def test_flower_lists_the_worker(compose, result):
    [worker] = json.loads(flower(compose, "/workers?json=1"))["data"]
    assert worker["status"] is True
    assert worker["task-succeeded"] >= 2


def test_flower_shows_the_study_the_round_the_counts_and_the_winner(compose, result):
    scores = finished(compose, "unseat.score").values()
    reduces = finished(compose, "unseat.reduce").values()
    assert {task["args"] for task in (*scores, *reduces)} == {"study 'Café prices', round 1"}
    assert any("measured" in task["result"] for task in scores)
    [verdict] = [task["result"] for task in reduces if "3 measured" in task["result"]]
    assert re.search(r'"price": ?10', verdict)


def test_flower_counts_tasks_for_prometheus(compose, result):
    counter = r'flower_events_total\{task="unseat.score",type="task-succeeded".*\} [1-9]'
    assert re.search(counter, flower(compose, "/metrics"))


@pytest.mark.parametrize("path", ["/", "/tasks", "/api/tasks", "/broker"])
@pytest.mark.parametrize("login", ["", "admin:wrong", "unseat:unseat"])
def test_flower_needs_its_password(compose, path, login):
    with pytest.raises(HTTPError) as refusal:
        flower(compose, path, login)
    with refusal.value as response:
        assert response.code == 401


def test_no_password_shows_in_flower_or_in_a_log(compose, result):
    [name] = wait_until(lambda: json.loads(flower(compose, "/api/workers?refresh=1")))
    paths = ["/broker", f"/worker/{name}", "/api/workers", "/api/tasks", "/metrics"]
    shown = {path: flower(compose, path) for path in paths}
    shown |= {service: compose.log(service) for service in ("migrate", "worker", "flower")}
    leak = re.compile("(store|broker|flower-)secret")
    assert [place for place, text in shown.items() if leak.search(text)] == []


def test_flower_keeps_its_history_over_a_restart(compose, result):
    before = finished(compose, "unseat.reduce")
    assert compose.stop("flower") == 0
    assert not compose.is_healthy("flower")
    compose.start("flower")
    compose.wait_until_healthy("flower")
    after = finished(compose, "unseat.reduce")
    assert [after[task]["result"] for task in before] == [t["result"] for t in before.values()]


def test_a_worker_stops_within_its_grace_period_and_then_fails_its_health_check(compose, result):
    assert compose.stop("worker") == 0
    assert not compose.is_healthy("worker")
