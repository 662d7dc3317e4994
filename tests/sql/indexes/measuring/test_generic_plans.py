"""A statement that a driver prepares is measured by the plan that the server would keep."""

from dataclasses import asdict

import psycopg
import pytest

from support.targets import run, serve_with_a_clone, shapes
from unseat.sql import Query, read_workload, tune_indexes

# One organisation has a fifth of the projects, and the others have two each.
SCHEMA = """
    CREATE EXTENSION hypopg;
    CREATE TYPE state AS ENUM ('done', 'running');
    CREATE TABLE projects AS
    SELECT g AS id, CASE WHEN g <= 400 THEN 0 ELSE g / 2 END AS org FROM generate_series(1, 2000) g;
    CREATE TABLE jobs AS SELECT g * 7919 % 2000 + 1 AS project, g AS n, repeat('p', 150) AS pad,
           CASE WHEN g > 59900 THEN 'running' ELSE 'done' END::state AS state
    FROM generate_series(1, 60000) g;
    CREATE INDEX ON projects (org, id); CREATE INDEX ON jobs (state)"""
JOIN = "FROM jobs JOIN projects ON id = project WHERE org = $1 AND state = $2"
BUSY = f"SELECT count(*) {JOIN}"
COVERING = "CREATE INDEX ON jobs (project, n) INCLUDE (state)"
SAMPLES = (("'0'", "'running'"),) * 8


@pytest.fixture(scope="module")
def url(fleet, postgres, hypopg):
    return serve_with_a_clone(fleet, postgres, SCHEMA)


@pytest.fixture(scope="module")
def client(fleet, url):
    with fleet.connect() as client:
        yield client


def measured(client, query):
    problem = {"target": "clone", "workload": [asdict(query)]}
    study = client.study(f"{query.prepared} {query.sql[:20]}", "postgres-verify", problem)
    [(_, score)] = study.submit([[COVERING]]).wait().scored()
    return [score.metrics[side]["buffers"] for side in ("before", "after")]


def tenth_call(url, *statements):
    """Its buffers, with the server left to choose the plan."""
    explain = "EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) EXECUTE busy(0, 'running')"
    with psycopg.connect(url) as connection, connection.transaction(force_rollback=True):
        for statement in (*statements, f"PREPARE busy AS {BUSY}", *[explain] * 10):
            cursor = connection.execute(statement, prepare=False)
        [[report]] = cursor.fetchone()
    return report["Plan"]["Shared Hit Blocks"] + report["Plan"]["Shared Read Blocks"]


def test_the_buffers_are_those_of_a_really_prepared_statement(client, url):
    real = [tenth_call(url), tenth_call(url, COVERING)]
    assert real[1] > 20 * real[0]
    query = Query("busy", BUSY, samples=SAMPLES, prepared=(1, 2))
    assert measured(client, query) == pytest.approx(real, rel=0.01, abs=3)


@pytest.mark.parametrize("prepared", [(), (2,)])
def test_a_value_in_the_text_is_always_planned_for(client, prepared):
    before, after = measured(client, Query("busy", BUSY, samples=SAMPLES, prepared=prepared))
    assert after < 2 * before


def test_a_write_is_measured_so_too(client):
    sql = f"INSERT INTO projects SELECT count(*), 1 {JOIN}"
    before, after = measured(client, Query("busy", sql, samples=SAMPLES, prepared=(1, 2)))
    assert after > 20 * before


def test_the_advice_does_not_slow_a_prepared_statement(client, url):
    states = Query("states", "SELECT n, state FROM jobs WHERE project = 5 ORDER BY n LIMIT 9", 100)
    busy = Query("busy", BUSY, 100, SAMPLES, prepared=(1, 2))
    found = tune_indexes(client, [states, busy], verify_db="clone")
    advice = [f"CREATE INDEX ON {index}" for index in shapes(found)]
    assert found.gain > 0.5 and tenth_call(url, *advice) <= tenth_call(url)
    assert run(url, "SELECT count(*) FROM pg_indexes WHERE tablename = 'jobs'") == [(1,)]


@pytest.mark.parametrize(
    ("names", "prepared"),
    [
        (["<unnamed>", "S_1", "S_1/C_2"], (1, 3)),
        (["<unnamed>", "<unnamed>/C_2", "S_1"], ()),
    ],
)
def test_a_log_shows_which_values_are_bound_to_a_named_statement(tmp_path, names, prepared):
    sent = "SELECT * FROM t WHERE a = $1 AND b = 7 AND c = $2"
    lines = (
        f"LOG:  execute {name}: {sent}\nDETAIL:  parameters: $1 = '1', $2 = '2'\n" for name in names
    )
    (log := tmp_path / "server.log").write_text("".join(lines))
    [query] = read_workload(Query("q", "SELECT * FROM t WHERE a = $1 AND b = $2 AND c = $3"), log)
    assert query.prepared == prepared
    [query] = read_workload(log)
    assert query.prepared == (1, 2)[: len(prepared)]
