"""What only real workers show: shared memos and snapshots, retries, and who may run commands."""

import json
import shutil
import threading
import time
from contextlib import nullcontext
from pathlib import Path

import psutil
import pytest

from support.model_server import ModelServer, Refusal
from support.servers import wait_until
from support.sources import write
from unseat import InputError
from unseat.proposers.reflection import reflect

SCORERS = Path(__file__).with_name("fleet_scorers.py")


@pytest.fixture(scope="module")
def server():
    with ModelServer() as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("UNSEAT_MODEL_MOCK_URL", server.url)
        patch.setenv("UNSEAT_MODEL_MOCK_KEY", "hunter2-key")
        yield server


@pytest.fixture(scope="module")
def client(fleet, server):
    with fleet.connect(workers=1) as client:
        yield client


def test_a_standing_worker_gets_the_source_from_the_store_and_no_credentials(fleet, tmp_path):
    source = tmp_path / "source"
    source.mkdir()
    (source / "run.sh").write_text(f"env >{tmp_path}/env; echo $(($(cat) * 2))")
    problem = {"argv": "sh run.sh", "source": str(source)}
    with fleet.connect(workers=0) as client:
        round = client.study("standing", scorer="command", problem=problem).submit([4, 21])
        shutil.rmtree(source)
        worker = fleet.worker("--allow-commands", "--concurrency", "1")
        assert round.wait().incumbent[1].value == 42
    worker.terminate()
    variables = (tmp_path / "env").read_text()
    assert "PATH=" in variables
    assert fleet.database_url not in variables
    assert fleet.broker_url not in variables


@pytest.mark.parametrize("scorer", ["tests", f"{SCORERS}:gated"], ids=["built-in", "as a part"])
def test_a_worker_needs_the_flag_to_run_commands(fleet, scorer):
    refused = fleet.cli("worker", "--scorer", scorer, timeout=60)
    assert refused.returncode == 2
    assert "--allow-commands" in refused.stderr


def test_a_timeout_ends_the_commands_children_and_removes_its_folder(client, tmp_path):
    script = f"pwd >{tmp_path}/folder; (sleep 600 & echo $! >{tmp_path}/pid); sleep 600"
    study = client.study(scorer="command", problem={"argv": ["sh", "-c", script]}, timeout=1)
    assert [failure.status for failure in study.submit([1]).wait().failures()] == ["timeout"]
    pid, folder = ((tmp_path / name).read_text().strip() for name in ("pid", "folder"))

    def is_running():
        try:
            return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    wait_until(lambda: not is_running() and not Path(folder).exists())


def test_each_run_of_a_suite_has_the_whole_timeout(client, tmp_path):
    report = "echo \"<testsuite><testcase name='a'>$RESULT</testcase></testsuite>\" >$1"
    source = write(tmp_path, {"run.sh": f". ./code.sh; {report}", "code.sh": ""})
    problem = {"source": source, "command": "sh run.sh {report}"}
    study = client.study(scorer="tests", problem=problem, timeout=8)
    [(_, score)] = study.submit([{"code.sh": "sleep 4.1; RESULT='<failure/>'"}]).wait().scored()
    assert score.reason == "it breaks a"


def test_a_part_is_measured_once_across_combinations_and_sees_its_own_fingerprint(client, tmp_path):
    log = tmp_path / "log"
    problem = {
        "log": str(log),
        "part_problems": {"run": {"argv": "wc -c"}, "length": {"log": str(log)}},
    }
    result = client.study(scorer=f"{SCORERS}:gated", problem=problem).submit(["a", "abc"]).wait()
    (_, short), (_, long) = result.scored()
    assert short.reason.startswith("stage length")
    assert (long.value, long.metrics["pinned.saw"]) == (len('"abc"\n'), "its own")
    other = client.study(scorer=f"{SCORERS}:doubled", problem={"log": str(log)})
    assert other.submit(["abc", "abcd"]).wait().incumbent[1].value == 8
    assert log.read_text().split() == ["a", "abc", "abcd"]


@pytest.fixture
def rows(tmp_path, server):
    server.requests.clear()
    path = tmp_path / "rows.csv"
    path.write_text("n,answer\n1,1\n2,2\n3,3\n")
    return {"data": str(path), "label": "answer", "model": "mock:tiny", "concurrency": 1}


def test_a_rate_limit_is_waited_out_and_new_rows_cost_one_call_each(client, server, rows):
    limit = Refusal(429, headers={"Retry-After": "0"})
    server.answer = lambda request: limit if len(server.requests) == 2 else request.prompt
    study = client.study("limited", scorer="dataset", problem=rows)
    assert study.submit(["{n}"]).wait().incumbent[1].value == 1
    with open(rows["data"], "a") as file:
        file.write("4,x\n")
    assert study.submit(["{n}"]).wait().incumbent[1].value == 0.75
    assert [request.prompt for request in server.requests] == ["1", "2", "2", "3", "4"]


def test_a_judge_with_no_grade_or_a_refused_key_is_a_failure_that_keeps_no_secret(
    client, server, rows
):
    def answer(request):
        return Refusal(401, request.authorization) if "denied" in request.prompt else "fine"

    server.answer = answer
    study = client.study("judged", scorer="dataset", problem=rows | {"metrics": ["judge"]})
    result = study.submit(["judged {n}", "denied {n}"]).wait()
    ungraded, denied = result.failures()
    assert result.incumbent is None
    assert "no grade" in ungraded.reason
    assert "401" in denied.reason
    assert "hunter2" not in json.dumps([denied.reason, denied.traceback])


def test_a_model_that_the_workers_lack_stops_the_round_with_one_message(client, rows):
    study = client.study("unset", scorer="dataset", problem=rows | {"model": "unset:tiny"})
    with pytest.raises(InputError, match="UNSEAT_MODEL_UNSET_URL"):
        study.submit(["{n}", "{n}?"]).wait()


def test_a_program_shares_its_steps_through_the_store(client, rows):
    problem = {"data": rows["data"], "label": "answer"}
    result = client.study(scorer=f"{SCORERS}:program", problem=problem).submit([1, 0]).wait()
    found = [(score.value, score.metrics["step.parse.cache_hits"]) for _, score in result.scored()]
    assert found == [(0, 0), (1, 1)]


def test_a_checklist_scorer_runs_on_workers(client):
    result = client.study(scorer=f"{SCORERS}:checked").submit(["selec 1", "select 1"]).wait()
    assert (result.incumbent[0], result.counts.infeasible) == ("select 1", 1)


def test_reflect_improves_a_prompt_from_its_failing_rows_and_then_stops(client, server, rows):
    def answer(request):
        if request.system:
            saw_the_fault = '"output": "many"' in request.prompt
            return "<template>Exactly {n}</template>" if saw_the_fault else "{n}"
        return request.prompt[-1] if request.prompt.startswith("Exactly") else "many"

    server.answer = answer
    study = client.study("reflected", scorer="dataset", problem=rows, baseline="Roughly {n}")
    study.optimize(reflect, max_rounds=5)
    candidate, score = study.incumbent
    assert (candidate, score.value) == ("Exactly {n}", 1)
    assert sum(1 for request in server.requests if request.system) == 4


def test_the_winner_alone_is_reported_on_rows_that_no_proposer_saw(fleet, client, server, tmp_path):
    (tmp_path / "rows.csv").write_text("n,label\n" + "".join(f"{n},{n}\n" for n in range(24)))
    problem = {"data": str(tmp_path / "rows.csv"), "label": "label", "model": "mock:a"}
    problem["holdout"] = 0.5
    server.requests.clear()
    server.answer = lambda request: request.prompt.removeprefix("Echo ")
    study = client.study("split", "dataset", problem, baseline="Mumble {n}")
    study.optimize(lambda state: ["Echo {n}", "Shout {n}"], max_rounds=1)
    searched = {request.prompt.split()[1] for request in server.requests}
    server.requests.clear()
    held = study.holdout()
    assert (held.rows, held.value, held.baseline, held.gain) == (12, 1, 0, 1)
    assert 0 < held.interval[0] < held.interval[1] == 1
    assert len(server.requests) == 24
    assert not searched & {request.prompt.split()[1] for request in server.requests}
    assert {entry.score.metrics["rows"] for entry in study.entries()} == {12}

    (tmp_path / "problem.json").write_text(json.dumps(problem))
    (tmp_path / "baseline.txt").write_text("Mumble {n}")
    (tmp_path / "prompts.jsonl").write_text('"Echo {n}"')
    files = ["--problem", tmp_path / "problem.json", "--baseline", tmp_path / "baseline.txt"]
    run = ["run", tmp_path / "prompts.jsonl", "--scorer", "dataset", *files, "--workers", "1"]
    ran = json.loads(fleet.cli(*run, "--format", "json").stdout)
    assert ran["holdout"]["gain"] == 1
    assert "For the held-out result: unseat wait" in fleet.cli("wait", ran["study"]).stderr
    waited = fleet.cli("wait", ran["study"], *run[2:4], "--workers", "1", "--format", "json")
    assert json.loads(waited.stdout)["holdout"] == ran["holdout"]


@pytest.mark.parametrize(
    ("per_second", "prompts", "workers"),
    [(None, 1, 1), *(pytest.param(5, n, n, marks=pytest.mark.slow) for n in (1, 4))],
)
def test_progress_under_a_rate_limit_always_completes(
    fleet, client, server, tmp_path, per_second, prompts, workers
):
    (tmp_path / "rows.csv").write_text("n,label\n" + "".join(f"{n},ok\n" for n in range(60)))
    answered, lock = [], threading.Lock()

    def answer(request):
        with lock:
            if per_second is None:  # the same, without the waiting
                is_over, wait = len(server.requests) % 6 == 0, "0"
            else:
                recent = [at for at in answered if at > time.monotonic() - 1]
                is_over, wait = len(recent) >= per_second, "1"
            if is_over:
                return Refusal(429, headers={"Retry-After": wait})
            answered.append(time.monotonic())
            return "ok"

    server.answer = answer
    problem = {"data": str(tmp_path / "rows.csv"), "label": "label", "model": "mock:limited"}
    problem |= {"environment": tmp_path.name, "concurrency": 4 if per_second else 1}
    with nullcontext(client) if workers == 1 else fleet.connect(workers=workers) as own:
        study = own.study(None, "dataset", problem)
        result = study.submit([f"{n}: {{n}}" for n in range(prompts)]).wait()
        assert list(result.failures()) == []
    assert (result.incumbent[1].value, len(answered)) == (1, 60 * prompts)
