"""Targets as they are in production: written to, replicated, pooled, and of another version."""

import json
import subprocess
from contextlib import contextmanager, suppress

import psycopg
import pytest

from support.servers import PostgresServer, free_port, newest_postgres, program, wait_until
from support.targets import create_app, planned_cost, run, shapes
from unseat import InputError, UnseatError
from unseat.local_servers.account import as_postgres_user, give_to_postgres_user
from unseat.sql import Query, compare_rewrites, tune_indexes, verify_indexes
from unseat.sql.indexes.scoring.measuring.verify import verify
from unseat.sql.indexes.scoring.scorers import index_sets
from unseat.sql.rewrites.scorer import rewrite
from unseat.sql.settings.scorer import settings
from unseat.sql.workload.pg_stat_statements import read_statistics

BY_A = "SELECT * FROM t WHERE a = 1"
COUNTING = {"shared_preload_libraries": "pg_stat_statements"}
SETS = [["t(a)"], ["t(b)"], ["t(a, b)"], ["t(c, a)"]]


@pytest.fixture(scope="module")
def primary():
    with PostgresServer(COUNTING) as server:
        yield server


@pytest.fixture(scope="module")
def url(primary):
    url = create_app(primary)
    run(url, "CREATE EXTENSION pg_stat_statements")
    return url


@pytest.fixture(scope="module")
def standby(primary, url):
    server = PostgresServer()
    give_to_postgres_user(server.folder)
    copy = [primary.program("pg_basebackup"), "-d", url, "-D", server.data, "-RNcfast"]
    subprocess.run(copy, check=True, **as_postgres_user())
    with server:
        yield url.replace(str(primary.port), str(server.port))


@pytest.fixture(scope="module")
def pooled(primary, url):
    """One server connection for all clients, so that anything left on it would be seen."""
    port, database = free_port(), url.rpartition("/")[2]
    (primary.folder / "pgbouncer.ini").write_text(
        f"[databases]\n{database} = host=127.0.0.1 port={primary.port} user=postgres\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        "auth_type = any\npool_mode = transaction\ndefault_pool_size = 1\n"
    )
    pooled = url.replace(str(primary.port), str(port))

    def answers():
        with suppress(psycopg.OperationalError):
            return run(pooled, "SELECT 1")

    command = [program("pgbouncer"), "-q", primary.folder / "pgbouncer.ini"]
    with running(command, **as_postgres_user()):
        wait_until(answers)
        yield pooled


@pytest.fixture(scope="module")
def busy(postgres, app_template):
    return postgres.create_database(app_template)


@pytest.fixture(scope="module")
def client(fleet, standby, pooled, busy):
    targets = {"standby": standby, "pooled": pooled, "busy": busy}
    with fleet.connect(workers=2, targets=targets) as client:
        yield client


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@pytest.mark.parametrize("target", ["standby", "pooled"])
def test_a_standby_and_a_pooler_give_the_primarys_answers(hypopg, client, url, pooled, target):
    workload = [Query("q", BY_A), Query("p", "SELECT * FROM t WHERE b = $1"), Query("x", "TABLE x")]
    advice = tune_indexes(client, workload, candidates=[*SETS, ["t(raw)"]], target=target)
    for indexes, score in advice.result.scored():
        possible = [index for index in indexes if "raw" not in index]
        assert score.metrics["queries"]["q"] == planned_cost(url, BY_A, possible)
    found = compare_rewrites(client, BY_A, {"r": f"{BY_A} AND id IS NOT NULL"}, target=target)
    assert found.rewrites[0].verdict == "same" and found.rewrites[0].databases > 100
    left_behind = """SELECT (SELECT count(*) FROM tools.hypopg()), current_setting('lock_timeout'),
                            (SELECT count(*) FROM pg_prepared_statements)"""
    assert run(pooled, left_behind) == [(0, "0", 0)]


def test_nothing_is_built_on_a_standby(hypopg, client):
    advice = tune_indexes(client, Query("q", BY_A), candidates=SETS, target="standby")
    with pytest.raises(UnseatError, match=r"standby.*clone"):
        verify_indexes(client, advice, target="standby")


def test_pg_stat_statements_is_read_live_and_from_the_primary(hypopg, fleet, url, standby, aim_at):
    run(url, "SELECT pg_stat_statements_reset()", "BEGIN", BY_A, BY_A, BY_A, "COMMIT")
    aim_at(url)
    index_sets([["t(a)"]], {"workload": [{"name": "q", "sql": BY_A}]})
    seen = {query.sql: query.calls for query in read_statistics(url) if "reset()" not in query.sql}
    assert seen == {"SELECT * FROM t WHERE a = $1": 3}
    with pytest.raises(InputError, match="primary's URL"):
        read_statistics(standby, allow_standby=False)
    done = fleet.cli("sql", "indexes", url, "--db", standby, "--format", "json")
    assert shapes(json.loads(done.stdout)) == ["t (a)"]


def test_a_sweep_ends_with_a_sound_comparison_while_pgbench_writes(hypopg, client, postgres, busy):
    pgbench = postgres.program("pgbench")
    subprocess.run([pgbench, "-iq", busy], check=True, capture_output=True)
    run(busy, "ALTER TABLE pgbench_accounts SET (autovacuum_enabled = off)")
    workload = [
        Query("rich", "SELECT * FROM pgbench_accounts WHERE abalance = 77"),
        Query("all", "SELECT * FROM pgbench_accounts WHERE bid > 0"),
        Query("log", "SELECT * FROM pgbench_history WHERE delta <> 0"),
    ]
    useless = [[f"pgbench_accounts(bid, {other})"] for other in ("aid", "filler", "bid")]
    sets = [*useless, ["pgbench_history(delta)"], ["pgbench_accounts(abalance)"]]
    with running([pgbench, "-n", "-T", "120", "-R", "300", busy]) as writer:
        wait_until(lambda: run(busy, "SELECT count(*) > 50 FROM pgbench_history")[0][0])
        advice = tune_indexes(client, workload, candidates=sets, target="busy")
        searched = tune_indexes(client, workload, target="busy")
        assert writer.poll() is None
    values = [score.value for _, score in advice.result.scored()]
    assert values[:4] == [-advice.baseline_cost] * 4
    assert shapes(advice) == ["pgbench_accounts (abalance)"]
    assert searched.indexes == advice.indexes


@pytest.mark.slow
def test_a_search_gives_up_on_a_target_that_never_holds_still(hypopg, client, busy):
    def grow_and_wait(round):
        result = round.wait()
        run(busy, "INSERT INTO indexed SELECT * FROM indexed WHERE y % 3 = 0")
        return result

    run(busy, "INSERT INTO indexed SELECT * FROM indexed")
    query = Query("q", "SELECT * FROM indexed WHERE z = 'a'")
    with pytest.raises(UnseatError, match=r"public\.indexed went from .* clone"):
        tune_indexes(client, query, target="busy", wait=grow_and_wait)


def test_the_newest_postgres_works_without_hypopg(aim_at):
    with PostgresServer(COUNTING, bin_folder=newest_postgres()) as server:
        url = create_app(server)
        run(url, "CREATE EXTENSION pg_stat_statements", "SELECT pg_stat_statements_reset()")
        aim_at(url)
        queries = [
            BY_A,
            "SELECT * FROM events WHERE who = $1 AND day > $2",
            "SELECT rank() OVER (ORDER BY n) FROM small WHERE n NOT IN (SELECT b FROM t)",
        ]
        problem = {"workload": [{"name": sql, "sql": sql} for sql in queries]}
        indexes = ["t(a)", "events(who)"]
        none, both = index_sets([[], indexes], problem | {"build_indexes": True})
        assert len(both.metrics["queries"]) == 3 and all(both.metrics["used_by"].values())
        assert none.value < both.value == verify(indexes, problem).value
        assert rewrite(f"{BY_A} ORDER BY id", {"query": BY_A}).feasible
        assert not rewrite(f"{BY_A} AND id > 1", {"query": BY_A}).feasible
        assert settings({"work_mem": "8MB"}, problem).value < 0
        assert [query.sql for query in read_statistics(url)] == [
            "SELECT pg_stat_statements_reset()"
        ]
