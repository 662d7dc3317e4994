"""A statement that a driver prepares is measured by the plan that the server would keep."""

from dataclasses import asdict

import pytest

from support.targets import really_run, run, serve_with_a_clone, shapes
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
    ALTER TABLE projects ADD code char(8); UPDATE projects SET code = 'org' || org;
    CREATE INDEX ON projects (code, id);
    CREATE TABLE goods AS SELECT CASE WHEN g % 10 = 0 THEN 1 ELSE g % 3001 END AS shop,
           md5(g::text) AS name, repeat('p', 150) AS pad FROM generate_series(1, 60000) g;
    CREATE INDEX ON goods (shop, name text_pattern_ops);
    CREATE INDEX ON projects (org, id); CREATE INDEX ON jobs (state)"""
JOIN = "FROM jobs JOIN projects ON id = project WHERE org = $1 AND state = $2"
BUSY = f"SELECT count(*) {JOIN}"
COVERING = "CREATE INDEX ON jobs (project, n) INCLUDE (state)"
SAMPLES = (("'0'", "'running'"),) * 8
NARROW = ("1", "'abc%'")


@pytest.fixture(scope="module")
def url(fleet, postgres, hypopg):
    return serve_with_a_clone(fleet, postgres, SCHEMA)


def measured(client, query, **settings):
    problem = {"target": "clone", "workload": [asdict(query)], "settings": settings}
    study = client.study(f"{query.prepared} {query.sql[-60:]}", "postgres-verify", problem)
    [(_, score)] = study.submit([[COVERING]]).wait().scored()
    return [score.metrics[side]["buffers"] for side in ("before", "after")]


def tenth_call(url, *statements, sql=BUSY, values="0, 'running'"):
    """Its buffers, with the server left to choose the plan."""
    call = f"EXECUTE busy({values})"
    return really_run(url, call, *statements, f"PREPARE busy AS {sql}", *[call] * 9)[1]


@pytest.mark.parametrize(
    ("test", "sent", "value"),
    [
        ("org = $1", "org = $1 AND state = $2", "'0'"),
        ("code = $1", "code = $1 AND state = $2", "'org0'"),
        ("org IN ($1 /*, ... */)", "org IN ($1, $2) AND state = $3", "'0', '500'"),
    ],
)
def test_the_buffers_are_those_of_a_really_prepared_statement(client, url, test, sent, value):
    call = {"sql": f"{BUSY.partition('WHERE')[0]} WHERE {sent}", "values": f"{value}, 'running'"}
    real = [tenth_call(url, **call), tenth_call(url, COVERING, **call)]
    assert real[1] > 20 * real[0]
    samples = ((value, "'running'"),) * 8
    query = Query("busy", BUSY.replace("org = $1", test), samples=samples, prepared=(1, 2))
    assert measured(client, query) == pytest.approx(real, rel=0.01, abs=3)


def test_a_generic_plan_is_run_though_it_has_the_same_nodes(client, url):
    sql, values = "SELECT * FROM goods WHERE shop = $1 AND name LIKE $2", ("1", "'a%'")
    real = tenth_call(url, sql=sql, values=", ".join(values))
    [own, _] = measured(client, Query("q", sql, samples=(values,)))
    [generic, _] = measured(client, Query("q", sql, samples=(values,), prepared=(1, 2)))
    assert generic == real > 4 * own


@pytest.mark.parametrize(
    ("mode", "sql", "values"),
    [
        ("force_custom_plan", BUSY, SAMPLES[0]),
        ("force_generic_plan", "SELECT * FROM goods WHERE shop = $1 AND name LIKE $2", NARROW),
    ],
)
def test_a_forced_kind_of_plan_is_the_one_that_is_run(client, url, mode, sql, values):
    call = {"sql": sql, "values": ", ".join(values)}
    real = tenth_call(url, COVERING, f"SET plan_cache_mode = {mode}", **call)
    assert real != pytest.approx(tenth_call(url, COVERING, **call), rel=0.5)
    query = Query("q", sql, samples=(values,) * 8, prepared=(1, 2))
    assert measured(client, query, plan_cache_mode=mode)[1] == pytest.approx(real, rel=0.01, abs=3)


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


def write_log(path, names, after=""):
    sent = "SELECT * FROM t WHERE a = $1 AND b = 7 AND c = $2"
    call = "[{}] LOG:  execute {}: " + sent + "\nDETAIL:  parameters: $1 = '1', $2 = '2'\n" + after
    path.write_text("".join(call.format(*name) for name in names))
    return path


@pytest.mark.parametrize(
    ("names", "after", "prepared"),
    [
        ([(1, "S_1")] * 6 + [(1, "S_1/C_2")] * 6, "", (1, 3)),
        ([(1, "<unnamed>")] * 20 + [(1, "S_1")] * 12, "", ()),
        ([(process, "S_1") for process in range(20)], "", ()),
        ([(1, "pdo_1")] * 20, "[1] LOG:  statement: DEALLOCATE pdo_1\n", ()),
    ],
)
def test_a_log_shows_which_values_are_bound_to_a_kept_statement(tmp_path, names, after, prepared):
    log = write_log(tmp_path / "server.log", names, after)
    [query] = read_workload(Query("q", "SELECT * FROM t WHERE a = $1 AND b = $2 AND c = $3"), log)
    assert query.prepared == prepared
    [query] = read_workload(log)
    assert query.prepared == (1, 2)[: len(prepared)]
    [merged] = read_workload([Query("exported", query.sql, 9000), log])
    assert merged.prepared == query.prepared
