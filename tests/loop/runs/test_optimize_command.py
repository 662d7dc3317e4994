import json
import signal

import pytest

from support.fleet import Fleet
from support.servers import wait_until


@pytest.fixture
def unused_fleet(postgres, redis, land):
    """Files that a shared worker had read for other tests would add a round to each resumption."""
    with Fleet(postgres.create_store(), redis.url) as fleet:
        fleet.worker("--concurrency", 2, "--scorer", land.ref("height"))
        with fleet.connect() as client:
            yield fleet, client


def test_killed_twice_it_reaches_the_same_winner_and_asks_for_no_stored_round(
    unused_fleet, land, tmp_path
):
    fleet, client = unused_fleet
    unbroken = client.study("unbroken", land.height)
    winner = unbroken.optimize(land.wander, max_rounds=5).incumbent
    entries = list(unbroken.entries())
    early = {entry.candidate["x"] for entry in entries if entry.round < 4}
    held = [entry.candidate["x"] for entry in entries if entry.candidate["x"] not in early][:1]
    assert held[0] in [entry.candidate["x"] for entry in entries if entry.round == 4]
    gate = tmp_path / "gate"
    (tmp_path / "p.json").write_text(json.dumps({"held": held, "gate": str(gate)}))
    command = ["optimize", "--scorer", land.ref("height"), "--proposer", land.ref("wander_aloud")]
    command += ["--study", "killed", "--problem", "p.json", "--max-rounds", 5, "--format", "json"]

    while_proposing = fleet.cli(*command, cwd=tmp_path, env={"DIE_IN": "2"})
    assert while_proposing.returncode == -signal.SIGKILL
    while_scoring = fleet.start(*command, cwd=tmp_path)
    wait_until(lambda: len(client.stored("killed").rounds()) == 4, timeout=120)
    while_scoring.kill()
    last = fleet.start(*command, cwd=tmp_path)
    wait_until(lambda: "Continuing round 4" in last.log.read_text())
    gate.touch()

    assert last.wait() == 0
    result = json.loads(last.out.read_text())
    assert (result["incumbent"]["candidate"], result["stopped"]) == (winner[0], "max_rounds")
    assert (result["round"], result["counts"]["submitted"]) == (5, 16)
    assert (tmp_path / "asked").read_text().split() == ["1", "2", "2", "3", "4", "5"]
    stored = client.stored("killed").entries()
    assert [entry.candidate for entry in stored] == [entry.candidate for entry in entries]


def test_a_grid_from_a_file_says_why_it_stopped_and_exits_3_on_a_failure(fleet, land, tmp_path):
    (tmp_path / "space.toml").write_text("x = { low = 28, high = 33 }\ny = [11, 12]\n")
    (tmp_path / "p.toml").write_text("fails = 33")
    arguments = ["--scorer", land.ref("height"), "--problem", "p.toml", "--space", "space.toml"]
    done = fleet.cli("optimize", *arguments, "--proposer", "grid", "--per-round", 5, cwd=tmp_path)
    assert done.returncode == 3
    for part in ("3 rounds: promoted", "no more candidates", '{"x": 30, "y": 12}', "2 failed"):
        assert part in done.stdout


def test_a_proposers_crash_shows_its_own_line_and_keeps_the_rounds(fleet, client, land):
    arguments = ["--scorer", land.ref("height"), "--proposer", land.ref("broken")]
    done = fleet.cli("optimize", *arguments, "--study", "crash")
    assert done.returncode == 1
    assert "ZeroDivisionError" in done.stderr
    assert done.stderr.count('File "') == 1
    assert client.stored("crash").incumbent[0] == {"x": 1}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["grid"], "needs --space"), (["gird"], "grid, random"), (["grid", "--space=s"], "s: A grid")],
)
def test_a_misnamed_proposer_or_space_is_bad_usage(fleet, land, tmp_path, arguments, message):
    (tmp_path / "s").write_text('{"x": {"low": 0.5, "high": 2}}')
    done = fleet.cli("optimize", "--scorer=a:b", "--proposer", *arguments, cwd=tmp_path)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
