"""Standing workers that share no files: copies that differ, and shipped code."""

import json
import sys

import psutil
import pytest

import unseat
from support.fleet import Fleet
from support.servers import wait_until

FILES = {
    "main.py": """
        from helper import K

        def score(candidate, problem):
            with open("data/k.txt") as file:
                return candidate * K * int(file.read())

        def by_code(candidate, problem):
            return candidate * K
    """,
    "reader.py": """
        import time

        def by_data(candidate, problem):
            time.sleep(0.05)
            return candidate * int(open("data/k.txt").read())
    """,
    "helper.py": "K = 1",
    "data/k.txt": "1",
}


@pytest.fixture
def own_fleet(postgres, redis):
    with Fleet(postgres.create_store(), redis.url) as fleet:
        yield fleet


def values(result):
    return [score.value for _, score in result.scored()]


def test_workers_whose_copies_differ_never_mix_and_the_file_is_named(own_fleet, folders):
    fleet = own_fleet
    first = folders("first").write(FILES)
    second = folders("second").write(FILES | {"helper.py": "K = 2", "data/k.txt": "2"})
    scorers = ["--scorer", "main.py:by_code", "--scorer", "reader.py:by_data", "--concurrency", 1]
    for folder in first, second:
        fleet.worker(*scorers, cwd=folder.path)
    with fleet.connect() as client:
        numbers = list(range(1, 40))
        result = client.study("code", f"{first.path}/main.py:by_code").submit(numbers).wait()
        assert values(result) == numbers
        result = client.study("data", f"{first.path}/reader.py:by_data").submit(numbers).wait()
        assert values(result) in (numbers, [2 * number for number in numbers])

        first.write({"helper.py": "K = 3"})
        waiting = client.study("code", f"{first.path}/main.py:by_code").submit([1])
        # A worker that hands work back names the file at once; the comparison needs heartbeats.
        wait_until(lambda: "k.txt, which" in fleet.cli("status", "--format", "json").stdout)
        report = json.loads(fleet.cli("status", "--format", "json").stdout)
        waiting.cancel()
    for said in (str(report["differences"]), fleet.cli("doctor").stdout):
        assert "helper.py" in said and "data/k.txt" in said
    advice = report["open_rounds"][0]["unserved"]
    assert all(word in advice for word in ("helper.py", "--ship", "unseat cancel"))
    assert fleet.sql("SELECT count(*) FROM blobs") == [(1,)]  # the problem: nothing is sent unasked


@pytest.mark.slow
def test_a_worker_serves_a_scorer_again_once_its_edit_is_undone(own_fleet, project):
    source = "import unseat\nscore = unseat.scorer(depends_on='k.txt')(lambda c, p: c)"
    project.write({"main.py": source, "k.txt": "1"})
    with own_fleet.connect() as client:
        round = client.study("back", project.scorer).submit([1])
        round.cancel()
        worker = own_fleet.worker("--scorer", project.scorer, "--concurrency", 1)
        project.write({"k.txt": "100"})
        round = client.stored("back").retry()
        wait_until(lambda: "k.txt changed" in worker.log.read_text())
        project.write({"k.txt": "1"})
        assert values(round.wait()) == [1]


@pytest.fixture(scope="module")
def host(fleet, tmp_path_factory):
    """A worker that starts with no code. Its `.folder` is its temporary one."""
    folder = tmp_path_factory.mktemp("host")
    worker = fleet.worker(
        "--accept-code", "--concurrency", 1, cwd=folder, env={"TMPDIR": str(folder)}
    )
    worker.folder = folder
    return worker


@pytest.fixture
def remote(fleet, host, project, monkeypatch):
    monkeypatch.chdir(project.write(FILES).path)
    with fleet.connect() as client:
        yield client


def test_a_standing_worker_measures_each_edit_and_drops_the_old_ones(fleet, host, remote, project):
    project.write({".env": "SECRET=1", "unrelated.csv": "private", "../rows.jsonl": "1\n2\n"})
    run = fleet.cli(
        "run", "../rows.jsonl", "--scorer", "main.py:score", "--ship", "--study", "ship"
    )
    assert run.returncode == 0, run.stderr
    study = remote.study("ship", "main.py:score", ship=True)
    assert study.submit([1, 2]).wait().counts.cached == 2
    for file, expected in ("helper.py", [5, 10]), ("data/k.txt", [25, 50]):
        project.replace(file, "1", "5")
        assert values(study.submit([1, 2]).wait()) == expected
    stored = b"".join(bytes(data) for (data,) in fleet.sql("SELECT data FROM blobs"))
    assert b"SECRET" not in stored and b"private" not in stored
    wait_until(lambda: len(list(host.folder.glob("unseat-code-*"))) == 1)
    assert len(psutil.Process(host.pid).children()) == 1
    assert study.verify().differences == []


@pytest.mark.slow
def test_a_file_that_was_not_shipped_is_an_error_and_not_a_missing_file(remote, project, name):
    source = """
        def score(candidate, problem):
            try:
                return int(open("vsc.lanoitpo"[::-1]).read())
            except FileNotFoundError:
                return 0
    """
    project.write({"main.py": source, "optional.csv": "7"})
    (failure,) = remote.study(name, project.scorer, ship=True).submit([1]).wait().failures()
    assert "optional.csv" in failure.reason and "depends_on" in failure.reason


def test_a_pinned_scorer_is_shipped_whole_and_an_edit_keeps_its_scores(remote, project, name):
    project.write(FILES)
    source = (project.path / "main.py").read_text()
    pinned = source.replace("def score", "import unseat\n@unseat.scorer(version='1')\ndef score")
    project.write({"main.py": pinned, "data/k.txt": "5"})
    assert values(remote.study(name, project.scorer, ship=True).submit([1]).wait(60)) == [5]
    project.write({"helper.py": "K = 2"})
    assert values(remote.study(name, project.scorer, ship=True).submit([1, 2]).wait(60)) == [5, 20]


def test_a_worker_that_lacks_a_package_names_it(fleet, remote, folders, project, name):
    site = folders("site").write({"widget.py": "", "widget-1.dist-info/METADATA": "Name: widget"})
    sys.path.append(str(site.path))
    project.write({"main.py": "def score(c, p):\n import widget\n return 1"})
    round = remote.study(name, project.scorer, ship=True).submit([1])
    wait_until(lambda: "widget" in str(fleet.sql("SELECT problems FROM workers")))
    assert "widget" in fleet.cli("status").stdout
    assert round.progress().counts.done == 0
    round.cancel()


@pytest.mark.slow
def test_a_scorer_with_no_file_is_shipped_only_when_asked(remote, name):
    weight = 7
    with pytest.raises(unseat.InputError, match="ship=True"):
        remote.study(name, lambda c, p: c * weight).submit([1])
    assert values(remote.study(name, lambda c, p: c * weight, ship=True).submit([1]).wait()) == [7]


def test_a_worker_without_the_flag_leaves_shipped_code_alone(own_fleet, project):
    project.write(FILES)
    own_fleet.worker("--scorer", project.scorer, cwd=project.path)
    with own_fleet.connect() as client:
        round = client.study("ship", project.scorer, ship=True).submit([1])
        wait_until(lambda: "--accept-code" in own_fleet.cli("status").stdout)
        with pytest.raises(TimeoutError):
            round.wait(3)  # longer than a heartbeat, at which one with the flag would look
