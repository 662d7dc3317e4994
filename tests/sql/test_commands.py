"""The `sql` commands and their Python functions, on real workers, as a role that can only read."""

import json

import pytest

from support.servers import wait_until
from support.targets import run
from unseat.sql import Query, compare_rewrites, compare_settings

BY_A = "SELECT * FROM t WHERE a = 1"


@pytest.fixture(scope="module")
def reader(shared_app):
    role = f"reader_{shared_app.rpartition('/')[2]}"
    run(
        shared_app,
        f"""CREATE ROLE {role} LOGIN PASSWORD 'hunter2secret';
            GRANT pg_read_all_data TO {role}""",
    )
    return shared_app.replace("postgres@", f"{role}:hunter2secret@")


@pytest.fixture(scope="module")
def client(fleet, reader, shared_app):
    fleet.worker(
        "--target", f"main={reader}", "--target", f"owner={shared_app}", "--concurrency", 2
    )
    with fleet.connect() as client:
        yield client


def test_the_rewrite_command_gives_a_verdict_for_each_file_in_order(fleet, client, tmp_path):
    files = {
        "original.sql": "\\timing\nSELECT a FROM t WHERE id + 0 < 5;",
        "wrong.sql": "SELECT a FROM t WHERE id = 1",
        "right.sql": "SELECT a FROM t WHERE id < 5",
        "writes.sql": "DELETE FROM t",
    }
    for name, sql in files.items():
        (tmp_path / name).write_text(sql)
    command = ["sql", "rewrites", *files, "--target", "main"]
    report = json.loads(fleet.cli(*command, "--format", "json", cwd=tmp_path).stdout)
    verdicts = [(entry["file"], entry["verdict"]) for entry in report["rewrites"]]
    assert verdicts == [
        ("wrong.sql", "different"),
        ("right.sql", "same"),
        ("writes.sql", "rejected"),
    ]
    assert report["promoted"] and report["incumbent"]["candidate"] == files["right.sql"]
    again = fleet.cli(*command, cwd=tmp_path).stdout
    assert "no proof" in again and "0 measured" in again and files["right.sql"] in again


def test_the_fleets_timeout_ends_the_query_on_the_server(client, shared_app):
    slow = "SELECT count(*) FROM t a, t b, t c"
    found = compare_rewrites(client, "SELECT count(*) FROM t", {"slow": slow}, timeout=2)
    assert [failure.status for failure in found.result.failures()] == ["timeout"]
    assert found.rewrites[0].verdict is None and not found.is_improved
    running = "SELECT FROM pg_stat_activity WHERE query LIKE '%t b, t c%' AND state = 'active'"
    wait_until(lambda: not run(shared_app, f"{running} AND pid <> pg_backend_pid()"), timeout=10)


def test_settings_are_ranked_by_time_and_never_by_cost(fleet, client, reader):
    # The planner expects one row from each side of this join, and picks a nested loop.
    side = "(SELECT a FROM app.u WHERE a + 0 = a AND id + 0 = id AND a < 120 OFFSET 0)"
    workload = [
        Query("join", f"SELECT count(*) FROM {side} x JOIN {side} y USING (a)"),
        Query("write", "DELETE FROM t"),
        Query("effect", "SELECT pg_advisory_lock(1)"),
    ]
    free = {"seq_page_cost": 0, "cpu_tuple_cost": 0, "enable_hashjoin": False, "enable_sort": False}
    candidates = [free, {"enable_nestloop": False}, {"role": "postgres"}, {"work_mem": "lots"}]
    found = compare_settings(client, workload, candidates)
    assert found.winner == {"enable_nestloop": False}, found.result.reason
    assert found.milliseconds < found.baseline_milliseconds
    assert [score.feasible for _, score in found.result.scored()] == [True, True, False, False]
    assert list(found.skipped) == ["write", "effect"]


def test_the_settings_command_promotes_nothing_within_the_margin(fleet, client, tmp_path):
    (tmp_path / "q.sql").write_text(BY_A)
    (tmp_path / "tried.csv").write_text("work_mem,enable_tidscan\n5MB,\n,off\n")
    done = fleet.cli(
        *("sql", "settings", "q.sql", "--target", "main", "--candidates", "tried.csv"),
        *("--margin", "50%"),
        cwd=tmp_path,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count(" ms  ") == 3 and "SET " not in done.stdout


@pytest.mark.parametrize(
    "arguments",
    [
        ["indexes", "q.sql"],
        pytest.param(["rewrites", "q.sql", "other.sql", "--data-only"], marks=pytest.mark.slow),
        pytest.param(
            ["settings", "q.sql", "--candidates", "settings.jsonl"], marks=pytest.mark.slow
        ),
    ],
    ids=lambda arguments: arguments[0],
)
@pytest.mark.slow
def test_fresh_measures_again_what_was_cached(hypopg, fleet, client, tmp_path, arguments):
    (tmp_path / "q.sql").write_text("SELECT id FROM t WHERE b = 2")
    (tmp_path / "other.sql").write_text("SELECT id FROM t WHERE 2 = b")
    (tmp_path / "settings.jsonl").write_text('{"work_mem": "5MB"}')
    command = ["sql", *arguments, "--target", "main", "--format", "json"]
    first, second = (
        json.loads(fleet.cli(*command, *more, cwd=tmp_path).stdout) for more in ([], ["--fresh"])
    )
    assert second["counts"]["measured"] == first["counts"]["measured"] == 1
    assert second.get("explains", 0) >= first.get("explains", 0)
