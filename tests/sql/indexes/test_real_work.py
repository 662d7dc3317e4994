"""Advice that holds up in an application: writes, expert kinds of index, drops and real builds."""

import gzip
import json
import subprocess
from dataclasses import asdict

import psycopg
import pytest

from support.servers import PostgresServer
from support.targets import create_target, run, shapes, vacuum
from unseat import Score
from unseat.core.ranking.rule import Rule
from unseat.core.ranking.value_axis import known_axis
from unseat.sql import Query, read_workload, tune_indexes, verify_indexes
from unseat.sql.indexes.output import print_advice

SCHEMA = """
    CREATE EXTENSION hypopg; CREATE EXTENSION pg_stat_statements;
    CREATE VIEW n AS SELECT generate_series(1, 8000) AS g;
    CREATE TABLE o AS SELECT g AS id, g % 2000 AS c, 'Name ' || g AS s, md5(g::text) AS pad FROM n;
    CREATE TABLE hot AS SELECT g AS id, g AS seen, md5(g::text) AS pad FROM n;
    CREATE TABLE docs AS
    SELECT g AS id, jsonb_build_object('k', g) AS doc, ARRAY[g] AS tags, md5(g::text) AS title,
           to_tsvector('simple', 'w' || g) AS words FROM n;
    CREATE TABLE jobs AS
    SELECT g AS id, g AS due, CASE WHEN g > 7950 THEN 'pending' ELSE 'done' END AS state,
           md5(g::text) AS pad FROM n;
    CREATE TABLE queue AS TABLE jobs;
    CREATE INDEX ON queue (due) WHERE state = 'pending';
    CREATE TABLE parent AS SELECT g AS id FROM n;
    CREATE TABLE child AS SELECT g AS id, g AS parent_id FROM n;
    CREATE TABLE grandchild AS SELECT g AS id, g AS child_id FROM n;
    CREATE TABLE stock AS
    SELECT g AS id, g % 7 AS kind, g AS amount, 30 AS minimum, date '2025-01-01' + g % 9 AS day,
           text 'none yet' AS note, md5(g::text) AS pad FROM n;
    CREATE TABLE tiny AS SELECT g AS id, g AS k FROM n WHERE g <= 300;
    ALTER TABLE hot ADD PRIMARY KEY (id); ALTER TABLE parent ADD PRIMARY KEY (id);
    ALTER TABLE child ADD PRIMARY KEY (id), ADD FOREIGN KEY (parent_id) REFERENCES parent
        ON DELETE CASCADE;
    ALTER TABLE grandchild ADD FOREIGN KEY (child_id) REFERENCES child;

    CREATE TABLE p (id int, c int, k int, state text, pad text) PARTITION BY RANGE (id);
    CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (0) TO (4000);
    CREATE TABLE p2 PARTITION OF p FOR VALUES FROM (4000) TO (MAXVALUE) PARTITION BY HASH (id);
    CREATE TABLE p2a PARTITION OF p2 FOR VALUES WITH (MODULUS 1, REMAINDER 0);
    INSERT INTO p SELECT id, id % 1000, -id, state, pad FROM jobs;
    CREATE INDEX ON p1 (c); CREATE INDEX ON p2a (c); CREATE INDEX own ON p1 (abs(k));

    CREATE SCHEMA "App"; CREATE TYPE "App".state AS ENUM ('pending', 'done');
    CREATE TABLE "App".tasks AS SELECT id, due, state::"App".state, pad FROM jobs;

    CREATE TABLE old AS SELECT g AS id, g AS a, g AS b, g AS c, g AS d, g AS e FROM n;
    ALTER TABLE old ADD PRIMARY KEY (id), ADD FOREIGN KEY (e) REFERENCES parent;
    CREATE INDEX same_as_key ON old (id); CREATE INDEX prefix ON old (a);
    CREATE INDEX wide ON old (a, b); CREATE INDEX never ON old (b);
    CREATE INDEX counted ON old (c); CREATE UNIQUE INDEX rule ON old (d);
    CREATE INDEX for_key ON old (e)"""
SEARCHES = {
    "jsonb": """SELECT id FROM docs WHERE doc @> '{"k": 5}'""",
    "array": "SELECT id FROM docs WHERE tags @> ARRAY[5]",
    "words": "SELECT id FROM docs WHERE words @@ to_tsquery('simple', 'w5')",
    "infix": "SELECT id FROM docs WHERE title ILIKE '%abcd%'",
    "prefix": "SELECT * FROM docs WHERE title LIKE 'abc%'",
}
GINS = [
    "docs USING gin (doc jsonb_path_ops)",
    "docs USING gin (tags)",
    "docs USING gin (title gin_trgm_ops)",
    "docs USING gin (words)",
]


@pytest.fixture(scope="module")
def server(hypopg):
    settings = {"shared_preload_libraries": "pg_stat_statements", "autovacuum": "off"}
    with PostgresServer(settings | {"log_statement": "ddl"}) as server:
        yield server


@pytest.fixture(scope="module")
def url(server):
    return create_target(server, SCHEMA)


@pytest.fixture(scope="module")
def clone(server, url):
    return server.create_database(url)


@pytest.fixture(scope="module")
def scratch(server, url):
    return server.create_database(url)


@pytest.fixture(scope="module")
def client(fleet, url, clone, scratch):
    targets = {"main": url, "clone": clone, "app": f"{url}?options=-csearch_path%3D%22App%22"}
    targets["scratch"] = scratch
    fleet.worker(*(f"--target={name}={to}" for name, to in targets.items()), "--concurrency", 1)
    with fleet.connect() as client:
        yield client


@pytest.fixture(scope="module")
def advice(client, url):
    run(url, "SELECT FROM old WHERE c = 1; SELECT pg_stat_force_next_flush()")
    reads = [
        *(Query(name, sql) for name, sql in SEARCHES.items()),
        Query("second", "SELECT * FROM tiny JOIN o ON o.c = tiny.id WHERE lower(o.s) = 'x'"),
        Query("parts", "SELECT * FROM p WHERE abs(k) = 5"),
        Query("parts have it", "SELECT pad FROM p WHERE c = 5"),
        Query("parts' queue", "SELECT * FROM p WHERE state = 'pending' ORDER BY k LIMIT 1"),
        Query("far end", "SELECT * FROM jobs WHERE id % 7 = due ORDER BY due LIMIT 1"),
        Query("tiny", "SELECT * FROM tiny WHERE k = 5", 1000),
        Query("old", "SELECT * FROM old WHERE a = 5"),
    ]
    # Apart, or the updates' cost would drown the rest.
    writes = [
        Query("touch", "UPDATE hot SET seen = $1 WHERE id = $2", 10_000_000),
        Query("seen", "SELECT id FROM hot WHERE seen = $1", 100),
    ]
    return tune_indexes(client, reads), tune_indexes(client, writes)


def for_query(advice, query):
    helping = (i for i in advice.details if query in [change.query for change in i.helps])
    return [index.statement.partition(" ON ")[2] for index in helping]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("prefix", ["docs (title text_pattern_ops)"]),
        ("second", ["o ((lower(s)))"]),
        ("parts", ["p ((abs(k)))"]),
        ("parts' queue", ["p (k) WHERE state = CAST('pending' AS text)"]),
        ("parts have it", []),
        ("far end", []),
        ("tiny", []),
        ("jsonb", []),
        ("array", []),
    ],
)
def test_each_query_gets_the_kind_of_index_that_suits_it(advice, query, expected):
    assert for_query(advice[0], query) == expected


def test_what_hypopg_cannot_cost_is_suggested_and_listed_as_still_slow(advice):
    reads, _ = advice
    reasons = {s.statement.partition(" ON ")[2]: s.reason for s in reads.suggestions}
    assert "early stop" in reasons.pop("jobs (due)")
    assert sorted(reasons) == GINS and all("hypopg" in reason for reason in reasons.values())
    assert not [s for s in reads.indexes if "(doc" in s or "tags" in s or "words" in s]


def test_an_index_that_ends_many_hot_updates_is_left_out_with_the_reason(advice):
    _, writes = advice
    assert writes.indexes == [] and writes.gain == 0
    [reason] = writes.skipped_indexes.values()
    assert "seen" in reason and "HOT updates" in reason


def test_drops_are_what_nothing_needs(advice):
    drops = {drop.index: drop.kind for drop in advice[0].drops if drop.table == "old"}
    assert drops == {"same_as_key": "duplicate", "prefix": "prefix", "never": "unused"}


def test_a_delete_gets_indexes_for_its_foreign_keys_triggers(client):
    found = tune_indexes(client, Query("q", "DELETE FROM parent WHERE id = $1", 10))
    assert shapes(found) == ["child (parent_id)", "grandchild (child_id)"]
    assert sum(index.gain for index in found.details) == pytest.approx(found.gain)


def test_a_queue_gets_a_partial_index_from_samples_and_keeps_the_one_it_has(client, tmp_path):
    sql = "SELECT * FROM {} WHERE state = {} AND due < {} ORDER BY due LIMIT {}"
    calls = [sql.format("jobs", "'pending'", 8000 + n, 1) for n in range(6)]
    (tmp_path / "calls.sql").write_text(";".join(calls))
    workload = [Query(name, sql.format(name, "$1", "$2", "$3"), 50) for name in ("jobs", "queue")]
    workload.append(Query("add", "INSERT INTO jobs VALUES ($1, $2, $3, $4)", 50))
    found = tune_indexes(client, workload, samples=tmp_path / "calls.sql")
    assert shapes(found) == ["jobs (due) WHERE state = CAST('pending' AS text)"]
    assert found.details[0].write_cost > 0 and found.details[0].slows == ["add"]


def test_no_index_holds_a_value_that_lasts_for_one_call_or_one_day(client):
    nearest = "SELECT * FROM o ORDER BY abs(id - $1) LIMIT 1"
    today = "SELECT * FROM stock WHERE day = $1 ORDER BY amount LIMIT $2"
    workload = [
        Query("nearest", nearest, 99, tuple((str(n),) for n in range(6))),
        Query("today", today, 99, tuple(("'2025-01-03'", str(n + 1)) for n in range(6))),
        Query("note", "SELECT note FROM stock WHERE id = $1", 99),
    ]
    assert shapes(tune_indexes(client, workload)) == ["stock (day, amount)", "stock (id)"]


def test_a_query_that_stays_costly_gets_indexes_that_the_planner_passed_over(client):
    low = "SELECT stock.id FROM tiny JOIN stock ON kind = tiny.id WHERE amount < minimum"
    found = tune_indexes(client, Query("low", f"{low} AND k = 5", 10), verify_db="clone")
    [index] = shapes(found)
    assert index.endswith("WHERE amount < minimum")
    assert found.verified["after"]["buffers"] < found.verified["before"]["buffers"] / 2


def test_rows_that_updates_move_into_a_partial_index_are_not_taken_to_be_all_visible(client):
    index = "CREATE INDEX ON jobs (due) WHERE state = 'pending'"
    count = Query("count", "SELECT count(*) FROM jobs WHERE state = 'pending'")

    def buffers(*writes):
        problem = {"target": "clone", "workload": [asdict(q) for q in (count, *writes)]}
        study = client.study(f"fed by {[q.name for q in writes]}", "postgres-verify", problem)
        [(_, score)] = study.submit([[index]]).wait().scored()
        return score.metrics["by_query"]["count"]["after"]["buffers"]

    requeue, quiet = "UPDATE jobs SET state = 'pending' WHERE id = 5", buffers()
    assert buffers(Query("uncounted", requeue)) == quiet + 50
    assert buffers(Query("often", requeue, 900, milliseconds=0.1)) == quiet + 50
    assert buffers(Query("seldom", requeue, 7, milliseconds=0.1)) == quiet + 7


def test_the_value_of_a_built_set_is_named_as_its_cost(client):
    problem = {"target": "clone", "workload": [asdict(Query("q", "SELECT * FROM o WHERE c = 5"))]}
    study = client.study("named", "postgres-verify", problem)
    [(_, score)] = study.submit([["CREATE INDEX ON o (c)"]]).wait().scored()
    assert known_axis(Rule(), "postgres-verify", [score]).name == "cost"
    sized = Score(score.value, metrics={"size_bytes": score.metrics["size_bytes"]})
    assert known_axis(Rule(), "postgres-verify", [sized]).name == "value"


def test_a_tight_budget_buys_brin_for_a_range_on_a_table_in_that_order(client, url):
    rows = "SELECT g AS at, repeat('x', 200) AS pad FROM generate_series(1, 40000) AS g"
    run(url, f"CREATE TABLE log AS {rows}")
    vacuum(url)
    query = Query("q", "SELECT * FROM log WHERE at BETWEEN $1 AND $2")
    assert shapes(tune_indexes(client, query, budget="200kB")) == ["log USING brin (at)"]


def test_a_guessed_constant_goes_only_into_a_suggestion(client):
    found = tune_indexes(client, Query("q", "SELECT * FROM docs WHERE doc ->> $1 = $2"))
    assert found.indexes == [] and "--samples" in found.suggestions[0].reason
    assert [(slow.query, slow.share) for slow in found.still_slow] == [("q", 1)]


@pytest.mark.parametrize("setting", ["track = 'all'", "track_utility = off"])
def test_advising_does_not_change_what_pg_stat_statements_shows(fleet, url, scratch, setting):
    name = scratch.rpartition("/")[2]
    run(url, f"ALTER DATABASE {name} SET pg_stat_statements.{setting}")
    run(scratch, "SELECT pg_stat_statements_reset()", *["SELECT * FROM o WHERE c = 5::int"] * 9)
    before = read_workload(scratch)
    with fleet.connect(workers=1, targets={"counted": scratch}) as own:
        assert shapes(tune_indexes(own, scratch, target="counted", study=setting)) == ["o (c)"]
    assert read_workload(scratch) == before


def test_a_clone_decides_with_each_index_built_once_and_nothing_left(client, server, clone):
    workload = [
        *(Query(name, sql, 20) for name, sql in SEARCHES.items()),
        Query("add", "INSERT INTO docs VALUES (0, '{}', '{}', 'x', 'x')", 5),
    ]
    logged = len(server.log.read_text())
    found = tune_indexes(client, workload, verify_db="clone")
    assert set(GINS) <= set(shapes(found)) and not found.suggestions
    assert "CREATE EXTENSION IF NOT EXISTS pg_trgm" in [i.steps[0] for i in found.details]
    before, after = found.verified["before"], found.verified["after"]
    assert after["buffers"] < before["buffers"] / 5 and after["wal_records"] > before["wal_records"]
    lines = server.log.read_text()[logged:].splitlines()
    builds = [line.partition(" ON ")[2] for line in lines if ": CREATE INDEX unseat_" in line]
    assert len(builds) == len(set(builds)) >= 5
    left = "SELECT count(*), pg_indexes_size('docs'), to_regproc('show_trgm') FROM docs"
    assert run(clone, left) == [(8000, 0, None)]

    room = found.size_bytes // 2
    smaller = tune_indexes(client, workload, verify_db="clone", budget=room)
    assert 0 < smaller.size_bytes <= room and 0 < smaller.gain < found.gain


def test_an_index_that_no_real_plan_uses_is_left_out_and_no_write_is_run(
    client, url, clone, caplog
):
    run(clone, "UPDATE o SET c = 5", "VACUUM ANALYZE o")
    query = Query("q", "SELECT * FROM o WHERE c = 5")
    run(url, "CREATE VIEW not_cloned AS TABLE tiny")
    found = tune_indexes(client, [query, Query("new", "TABLE not_cloned")], verify_db="clone")
    assert "the clone cannot plan it" in found.verified["not_run"]["new"]
    assert found.indexes == [] and "once built" in found.skipped_indexes["CREATE INDEX ON o (c)"]
    assert "blocks writes" not in caplog.text

    found = tune_indexes(client, [query, Query("w", "DELETE FROM o WHERE c = 6")], verify=True)
    assert shapes(found) == ["o (c)"] and "only on a clone" in found.verified["not_run"]["w"]
    assert "blocks writes" in caplog.text
    assert run(url, "SELECT count(*) FROM o WHERE xmax <> 0") == [(0,)]


def test_verifying_a_database_in_use_goes_on_beside_its_readers(client, url):
    workload = [
        *(Query(name, SEARCHES[name]) for name in ("jsonb", "infix", "prefix")),
        Query("parts", "SELECT * FROM p WHERE abs(k) = 5"),
    ]
    with psycopg.connect(url) as reader:
        # Until its transaction ends, no lock that would stop a reader can be granted.
        reader.execute("SELECT FROM docs, p LIMIT 1")
        found = tune_indexes(client, workload, verify=True)
        figures = verify_indexes(client, found)
    assert shapes(found) == ["docs (title text_pattern_ops)", *GINS[::2], "p ((abs(k)))"]
    assert all(gain > 0 for gain in figures["gains"].values()) and figures["unused"] == []
    assert figures["after"]["buffers"] < figures["before"]["buffers"] / 5
    assert run(url, "SELECT pg_indexes_size('docs'), to_regproc('show_trgm')") == [(0, None)]


def test_the_script_blocks_no_writer_and_can_be_applied_twice(
    fleet, client, server, scratch, tmp_path
):
    queries = [SEARCHES["jsonb"], SEARCHES["prefix"], "SELECT * FROM p\nWHERE abs(k) = 5"]
    (tmp_path / "q.sql").write_text(";".join(queries))
    script = fleet.cli("sql", "indexes", tmp_path, "--target", "main").stdout
    report = json.loads(
        fleet.cli("sql", "indexes", tmp_path, "--target=main", "--format=json").stdout
    )
    assert report["drops"] and report["suggestions"] and report["still_slow"]
    assert "SELECT * FROM p WHERE abs(k) = 5" in script and "-- DROP INDEX" in script
    builds = [line for line in script.splitlines() if line.startswith("CREATE INDEX")]
    assert all("CONCURRENTLY" in line or "ON ONLY" in line for line in builds)

    listing = "SELECT indexrelid::regclass::text, indisvalid FROM pg_index ORDER BY 1"
    states = [run(scratch, listing)]
    for _ in range(2):
        psql = [server.program("psql"), "-qX", "-v", "ON_ERROR_STOP=1", scratch]
        subprocess.run(psql, input=script, text=True, check=True, capture_output=True)
        states.append(run(scratch, listing))
    # One on docs, and one each on p, p2 and p2a: p1's own was attached.
    assert len(states[1]) == len(states[0]) + 4 and states[1] == states[2]
    assert all(is_valid for _, is_valid in states[1])
    run(scratch, "INSERT INTO docs (doc) SELECT jsonb_agg(md5(g::text)) FROM n WHERE g < 200")


@pytest.mark.parametrize("done", range(1, 5))
def test_new_advice_finishes_an_interrupted_partitioned_index(client, scratch, done):
    query = Query("q", "SELECT * FROM p WHERE k = -5", 100)
    [first] = tune_indexes(client, query, target="scratch").details
    assert len(first.steps) == 7
    run(scratch, *first.steps[:done])
    again = tune_indexes(client, query, target="scratch")
    for _ in range(2):
        run(scratch, *(step for index in again.details for step in index.steps))
    on_k = "SELECT indisvalid FROM pg_index WHERE pg_get_indexdef(indexrelid) LIKE '%btree (k)'"
    assert run(scratch, on_k) == [(True,)] * 4
    assert not any(drop.kind == "invalid" for drop in again.drops)
    run(scratch, f"DROP INDEX {first.name}")


def test_a_role_with_another_search_path_can_apply_the_script(client, server, scratch, capsys):
    query = Query("q", "SELECT * FROM tasks WHERE state = 'pending' ORDER BY due LIMIT 1")
    print_advice(tune_indexes(client, query, target="app"))
    script = capsys.readouterr().out
    assert "CAST('pending' AS state)" in script
    psql = [server.program("psql"), "-qX", "-v", "ON_ERROR_STOP=1", scratch]
    subprocess.run(psql, input=script, text=True, check=True)
    assert run(scratch, "SELECT count(*) FROM pg_indexes WHERE schemaname = 'App'") == [(1,)]


def test_a_compressed_export_and_log_are_read(tmp_path):
    export, log = tmp_path / "stats.csv.gz", tmp_path / "server.log.gz"
    export.write_bytes(gzip.compress(b"query,calls\nSELECT * FROM o WHERE c = $1,9\n"))
    log.write_bytes(gzip.compress(b"[1] LOG:  statement: SELECT * FROM o WHERE c = 7\n"))
    [query] = read_workload(export, log)
    assert query.calls == 9 and "7" in query.samples[0][0]
