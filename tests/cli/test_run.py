import csv
import io
import json
import os
import pty
import re
import subprocess
import sys
from types import SimpleNamespace

import pytest

from support import scripted
from support.fleet import UNSEAT
from support.servers import free_port, wait_until
from support.watching import numbered, ref
from unseat.cli.main import app
from unseat.orchestrator.unserved import describe_fleet


@pytest.fixture(scope="module")
def worker(fleet):
    return fleet.worker("--scorer", ref("obey"), "--scorer", ref("echo"), "--concurrency", 2)


pytestmark = pytest.mark.usefixtures("worker")


def strict(text):
    return json.loads(text, parse_constant=lambda word: pytest.fail(f"{word} is not JSON"))


def test_the_same_command_continues_the_same_study(fleet, run_command):
    command = run_command([*numbered(4), *numbered(1)], "--format", "json")
    first, second = (strict(fleet.cli(*command).stdout) for _ in range(2))
    winner = {
        "candidate": numbered(2)[1],
        "value": 14,
        "feasible": True,
        "metrics": {},
        "reason": None,
    }
    assert (first["round"], first["promoted"], first["incumbent"]) == (1, True, winner)
    assert first["counts"] == {
        "submitted": 5,
        "measured": 4,
        "cached": 1,
        "failed": 0,
        "infeasible": 1,
        "pruned": 0,
    }
    assert (second["study"], second["round"], second["promoted"]) == (first["study"], 2, False)
    assert (second["incumbent"], second["counts"]["cached"]) == (winner, 5)


def test_the_first_failure_shows_while_the_round_runs_and_it_exits_3(fleet, run_command, log):
    candidates = [{"id": 0, "value": 9, "do": "flaky"}, {"id": 1, "value": 1, "gate": "gate"}]
    running = fleet.start(*run_command(candidates, "--study", "fails"))
    wait_until(lambda: "OSError: disk on fire" in running.log.read_text())
    assert running.poll() is None
    log.open_gate()
    assert running.wait() == 3
    assert "disk on fire" in fleet.cli("status", "fails").stdout
    log.open_gate("mended")
    retried = fleet.cli("retry", "fails", "--format", "json")
    assert (retried.returncode, strict(retried.stdout)["incumbent"]["value"]) == (0, 9)


def test_what_a_scorer_prints_disturbs_nothing(fleet, run_command):
    command = run_command(numbered(3, do="print"), "--workers", 1, scorer="obey_later")
    done = fleet.cli(*command, "--format", "json")
    assert (done.returncode, strict(done.stdout)["counts"]["measured"]) == (0, 3)
    assert '{"not": "a result"}\\x1b[2J' in done.stderr
    assert "\x1b" not in done.stderr and len(done.stderr) < 30_000


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["broken.jsonl", "--scorer", ref("echo")], 2, r"broken\.jsonl.*line 3"),
        (["missing.jsonl", "--scorer", ref("echo")], 2, r"missing\.jsonl"),
        (["fine.jsonl", "--scorer", "nonesuch"], 2, "Unknown scorer 'nonesuch'"),
        (["fine.jsonl", "--scorer", "no.such:thing"], 2, "No module named 'no'"),
        (["fine.jsonl", "--scorer", ref("echo"), "--margin", "wide"], 2, "margin 'wide'"),
        (["fine.jsonl", "--scorer", ref("echo"), "--timeout", "0"], 2, "timeout must be"),
        (["fine.jsonl", "--scorer", ref("echo"), "UNSEAT_BROKER_URL"], 1, "Cannot use the broker"),
        (["fine.jsonl", "--scorer", ref("echo"), "UNSEAT_DATABASE_URL"], 1, "Cannot use the store"),
    ],
)
def test_bad_input_gives_one_message_and_no_round(fleet, tmp_path, words, status, message):
    (tmp_path / "fine.jsonl").write_text("1\n")
    (tmp_path / "broken.jsonl").write_text('1\n2\n{"a": \n')
    env = {}
    if words[-1].startswith("UNSEAT_"):
        *words, variable = words
        env[variable] = re.sub(r":\d+", f":{free_port()}", fleet.env[variable])
    done = fleet.cli("run", *words, "--study", "never", cwd=tmp_path, env=env)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (status, "", 1)
    assert re.search(message, done.stderr)
    assert fleet.sql("SELECT * FROM studies WHERE name = 'never'") == []


def test_detach_wait_and_cancel(fleet, run_command, log):
    name = 'l\'été "two" -- %s'
    detached = fleet.cli(*run_command(numbered(3, gate="gate"), "--detach", "--study", name))
    assert (detached.returncode, "unseat wait" in detached.stdout) == (0, True)
    log.pid_running(0)
    (open_round,) = strict(fleet.cli("status", name, "--format", "json").stdout)["open_rounds"]
    assert (open_round["study"], open_round["state"], open_round["done"]) == (name, "scoring", 0)
    watching = fleet.start("status", "--watch")
    wait_until(lambda: watching.out.read_text().count("scoring  0/3") >= 2)
    watching.terminate()
    assert strict(fleet.cli("cancel", name, "--format", "json").stdout)["cancelled"] == [1]
    assert fleet.cli("wait", name).returncode == 1
    log.open_gate()
    fleet.cli(*run_command(numbered(3, gate="gate"), "--detach", "--study", name))
    assert strict(fleet.cli("wait", name, "--format", "json").stdout)["promoted"]


def test_another_version_of_a_scorer_is_not_listed_among_all_the_rest():
    serves = [{"scorer": name, "version": "1", "targets": []} for name in ("a:f", "a:fg", "b:f")]
    said = describe_fleet([SimpleNamespace(serves=serves)], "a:f")
    assert said == "The running workers serve a:f (version 1)."


def test_a_round_that_nobody_serves_says_so_and_so_does_the_doctor(fleet, run_command):
    assert fleet.cli("doctor").returncode == 0
    waiting = fleet.start(*run_command(numbered(2), "--study", "unserved", scorer="perishable"))
    advice = wait_until(lambda: waiting.log.read_text())
    assert "No worker serves support.scripted:perishable" in advice
    assert "serve support.scripted:echo (version" in advice
    assert "unseat worker --scorer support.scripted:perishable" in advice
    doctor = fleet.cli("doctor")
    assert (doctor.returncode, "--scorer support.scripted:perishable" in doctor.stdout) == (1, True)
    helping = fleet.cli("wait", "unserved", "--scorer", ref("perishable"))
    assert (helping.returncode, waiting.wait()) == (0, 0)


def test_the_doctor_names_a_target_that_a_worker_cannot_reach(fleet):
    unreachable = f"gone=postgresql://nobody@127.0.0.1:{free_port()}/x"
    worker = fleet.worker("--target", unreachable, "--target", f"here={fleet.database_url}")
    checks = strict(fleet.cli("doctor", "--format", "json").stdout)["checks"]
    found = [(c["status"], c["detail"].split()[0]) for c in checks if c["check"] == "targets"]
    assert found == [("problem", "gone"), ("note", "here")]
    worker.terminate()


def test_an_export_is_strict_json_or_a_sheet_without_formulas(fleet):
    candidates = ["=1+1", " @cmd", "-2", -2.5, "a;=1\x1b[2J", {"k": "é"}]
    with fleet.connect() as client:
        client.study("sheet", scripted.echo).submit(candidates).wait()
    fleet.sql("UPDATE scores SET value = '-inf' WHERE detail LIKE '%=1+1%'")
    lines = [strict(line) for line in fleet.cli("export", "sheet").stdout.splitlines()]
    assert [line["candidate"] for line in lines] == candidates
    assert all(lines[0].pop(key) for key in ("seconds", "finished_at", "worker", "version"))
    assert lines[0] == {
        "round": 1,
        "position": 0,
        "candidate": "=1+1",
        "status": "scored",
        "value": None,
        "feasible": True,
        "metrics": {"candidate": "'=1+1'", "problem": "None"},
        "reason": None,
    }
    sheet = fleet.cli("export", "sheet", "--format", "csv").stdout
    cells = [row["candidate"] for row in csv.DictReader(io.StringIO(sheet))]
    assert cells == ["'=1+1", "' @cmd", "'-2", "-2.5", "a;=1\\x1b[2J", '{"k": "é"}']


@pytest.mark.parametrize("command", ["export", "rank"])
def test_piping_into_head_is_quiet(fleet, command):
    with fleet.connect() as client:
        client.study("long", scripted.echo).submit(range(5000)).wait()
    words = [*UNSEAT, command, "long", *(["--top", "5000"] if command == "rank" else [])]
    with subprocess.Popen(
        words, env=fleet.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as p:
        assert p.stdout.readline()
        p.stdout.close()
        assert (p.stderr.read(), p.wait()) == (b"", 0)


@pytest.mark.parametrize("format", ["text", "json"])
def test_the_exit_status_outlives_the_reader_of_the_output(fleet, run_command, format):
    words = [*UNSEAT, *map(str, run_command([{"id": 0, "do": "raise"}], "--format", format))]
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing) as pipe:
        assert subprocess.run(words, env=fleet.env, stdout=pipe, stderr=pipe).returncode == 3


def test_a_terminal_gets_a_live_bar_that_users_text_cannot_command(fleet, run_command):
    hostile = "[bold]\x1b]0;title\x07"
    candidates = [{"id": -1, "do": "raise", "text": hostile}, *numbered(30, sleep=0.05, x=hostile)]
    ours, theirs = pty.openpty()
    words = [*UNSEAT, *map(str, run_command(candidates))]
    env = fleet.env | {"TERM": "xterm", "COLUMNS": "160"}
    with subprocess.Popen(words, env=env, stdout=theirs, stderr=theirs), open(ours, "rb", 0) as tty:
        os.close(theirs)
        screen = b""
        with pytest.raises(OSError):  # how a terminal says that its program has ended
            while True:
                screen += tty.read(65536)
    assert re.search(
        rb"\d+/31 done, 0 cached, 1 failed, [\d.]+/s, 0:00:\d\d left, best \d+", screen
    )
    assert b"[bold]" in screen and b"\x1b]" not in screen and b"\x07" not in screen


SCRIPT = """
import unseat

def double(candidate, problem):
    return 2 * candidate

def main():
    with unseat.connect(workers=1) as client:
        print(client.study("script", scorer=double).submit([1, 3]).wait().incumbent[1].value)
"""


def test_a_scorer_in_the_running_script_works_given_the_main_guard(fleet, tmp_path):
    def run(ending):
        (tmp_path / "script.py").write_text(SCRIPT + ending)
        command = [sys.executable, tmp_path / "script.py"]
        return subprocess.run(command, env=fleet.env, capture_output=True, text=True)

    assert run('if __name__ == "__main__":\n    main()').stdout == "6.0\n"
    assert 'under `if __name__ == "__main__":`' in run("main()").stderr


def test_every_help_has_an_example():
    import typer.main

    def commands(command):
        yield command
        for child in getattr(command, "commands", {}).values():
            yield from commands(child)

    found = list(commands(typer.main.get_command(app)))
    assert len(found) > 15
    assert [c.name for c in found if not re.search(r"Example:\n.*unseat ", c.help or "")] == []


def test_a_scorer_in_a_package_loads_once_with_its_relative_imports(fleet, tmp_path):
    files = {
        "celery.py": "raise SystemExit('not the real one')",
        "loose/helpers.py": "K = 2",
        "loose/pricing.py": "from .helpers import K\ndef f(candidate, problem): return K",
        "packed/__init__.py": "LOADS = []\nfrom .pricing import f",
        "packed/pricing.py": "from . import LOADS\nLOADS.append(1)\nf = lambda c, p: len(LOADS)",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    for reference, value in [("loose.pricing:f", 2), ("packed.pricing:f", 1)]:
        words = ["run", "-", "--scorer", reference, "--workers", 1, "--format", "json"]
        done = fleet.cli(*words, cwd=tmp_path, input="1")
        assert (done.stderr, strict(done.stdout)["incumbent"]["value"]) == ("", value)
