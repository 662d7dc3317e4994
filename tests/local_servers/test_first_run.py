"""`unseat run` needs no set-up, and leaves nothing running."""

import os
import subprocess

import psutil
import pytest

from support.first_run import UNSEAT, run_project, write_project
from support.private import is_alive, processes_of
from support.programs import program
from support.servers import wait_until
from unseat.local_servers.conda import programs_folder
from unseat.local_servers.programs import DOWNLOADED_POSTGRES, find_postgres, find_redis

HANGS = """
import pathlib, time

def hang(candidate, problem):
    pathlib.Path("started").touch()
    time.sleep(600)
"""


def as_nobody():
    """Root's Python may lie in root's home, so the account is left the right to get at files."""
    access = ["--inh-caps=+dac_override", "--ambient-caps=+dac_override"]
    account = ["--reuid=65534", "--regid=65534", "--clear-groups", "--securebits=+no_setuid_fixup"]
    return [program("setpriv", "util-linux"), *account, *access]


OWN_USER = "root" if os.geteuid() == 0 else "ordinary"
THE_OTHER_PAIRS = [("root", "downloaded"), ("ordinary", "the machine's")] * (OWN_USER == "root")


@pytest.mark.parametrize(
    ("user", "programs"),
    [
        (OWN_USER, "the machine's"),
        ("ordinary", "downloaded"),
        *(pytest.param(*pair, marks=pytest.mark.slow) for pair in THE_OTHER_PAIRS),
    ],
)
def test_a_first_run_works_and_leaves_nothing_running(tmp_path, monkeypatch, user, programs):
    home = tmp_path / "Données de José"
    monkeypatch.setenv("UNSEAT_HOME", str(home))
    if programs == "downloaded":
        monkeypatch.setenv("UNSEAT_SERVER_PATH", "")
    command = [UNSEAT]
    if user == "ordinary" and os.geteuid() == 0:
        # The account borrows root's downloads, and writes nothing among root's files.
        find_postgres()
        find_redis()
        monkeypatch.setenv("XDG_CACHE_HOME", str(programs_folder().parents[1]))
        monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
        command = [*as_nobody(), UNSEAT]

    result = run_project(write_project(tmp_path), "--workers=1", command=command)

    assert result["counts"]["measured"] == 3
    assert processes_of(home) == []
    assert ((home / "servers").stat().st_uid == 0) == (user == "root")
    if programs == "downloaded":
        assert int((home / "servers/postgres/data/PG_VERSION").read_text()) == DOWNLOADED_POSTGRES
        assert "Valkey" in (home / "servers/redis.log").read_text()


def test_kill_9_of_a_run_leaves_nothing_running(tmp_path):
    write_project(tmp_path)
    (tmp_path / "hangs.py").write_text(HANGS)
    home = tmp_path / "home"
    with subprocess.Popen(
        [UNSEAT, "run", "prices.csv", "--scorer=hangs.py:hang", "--workers=1"],
        cwd=tmp_path,
        env=os.environ | {"UNSEAT_HOME": str(home)},
    ) as run:
        try:
            wait_until((tmp_path / "started").exists)
            started = [*psutil.Process(run.pid).children(recursive=True), *processes_of(home)]
        finally:
            run.kill()
    assert len(started) > 5
    wait_until(lambda: not any(map(is_alive, started)))
