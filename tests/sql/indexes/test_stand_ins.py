"""What is planned in a statement's place gains nothing that the statement itself would not."""

import pytest

from support.targets import create_target, shapes
from unseat.sql import Query, tune_indexes

SCHEMA = """
    CREATE EXTENSION hypopg;
    CREATE TABLE t AS SELECT g AS id, g % 300 AS k, repeat('p', 150)::varchar(200) AS pad
    FROM generate_series(1, 30000) g;
    ALTER TABLE t ADD PRIMARY KEY (id); CREATE INDEX ON t (k);
    CREATE VIEW v AS TABLE t;
    CREATE TABLE link AS SELECT g % 500 AS a, g AS b FROM generate_series(1, 60000) g;
    CREATE INDEX ON link (a);
    CREATE TABLE source AS SELECT g AS id, g % 4000 AS k, g AS n, md5(g::text)::varchar(40) AS pad
    FROM generate_series(1, 30000) g;
    CREATE TABLE sink AS SELECT g AS id, g AS n FROM generate_series(1, 50) g;
    CREATE TABLE tally AS TABLE sink; ALTER TABLE tally ADD PRIMARY KEY (id);
    UPDATE tally SET n = 2 WHERE id = 1;
    CREATE TABLE parts (LIKE t) PARTITION BY RANGE (id);
    CREATE TABLE "One Part" PARTITION OF parts DEFAULT;
    INSERT INTO parts TABLE t; CREATE INDEX ON parts (k);
    CREATE TABLE many (LIKE t) PARTITION BY HASH (id);
    DO $$ BEGIN FOR n IN 0..7 LOOP
        EXECUTE format('CREATE TABLE many_%s PARTITION OF many
                        FOR VALUES WITH (MODULUS 8, REMAINDER %1$s)', n);
    END LOOP; END $$;
    INSERT INTO many TABLE t;
    CREATE TABLE queue AS SELECT id, id * 7919 % 30011 AS due, id < 29900 AS is_done, pad FROM t;
    CREATE ROLE reads_columns LOGIN; GRANT SELECT (id, k) ON source TO reads_columns"""
# A clone runs the same SELECT that the planner is given.
EITHER_WAY = [None, pytest.param("clone", marks=pytest.mark.slow)]


@pytest.fixture(scope="module")
def client(fleet, postgres, hypopg):
    url = create_target(postgres, SCHEMA)
    clone, reader = postgres.create_database(url), url.replace("postgres@", "reads_columns@")
    targets = {"main": url, "clone": clone, "reader": reader}
    fleet.worker(*(f"--target={name}={to}" for name, to in targets.items()), "--concurrency", 1)
    with fleet.connect() as client:
        yield client


def advised(client, sql, **options):
    found = tune_indexes(client, Query("q", sql, 100), **options)
    assert not found.skipped
    return shapes(found)


def test_a_plain_read_is_covered(client):
    assert advised(client, "SELECT id FROM t WHERE k = 111") == ["t (k) INCLUDE (id)"]


@pytest.mark.parametrize("verify_db", EITHER_WAY)
@pytest.mark.parametrize(
    "sql",
    [
        "SELECT id FROM t WHERE k = 111 FOR UPDATE",
        "SELECT id FROM parts AS p WHERE k = 111 OR k = 112 FOR KEY SHARE OF p",
        "SELECT * FROM (SELECT id FROM t WHERE k = 111) AS s FOR UPDATE",
        "DELETE FROM t WHERE id IN (SELECT id FROM t WHERE k = 111 FOR UPDATE SKIP LOCKED)",
        "DELETE FROM t WHERE k = 111 RETURNING id",
        "DELETE FROM link WHERE a = 111",
        "WITH t AS (SELECT id FROM t WHERE k = 111 FOR UPDATE) TABLE t",
        "UPDATE t SET pad = 1 WHERE id IN (SELECT b FROM link WHERE a = 111)",
        "DELETE FROM t WHERE EXISTS (SELECT FROM link WHERE a = 111 AND b = id LIMIT 1)",
        "WITH w AS (SELECT b FROM link WHERE a = 111) DELETE FROM t USING w WHERE b = id",
        "MERGE INTO t USING link ON a = 111 AND b = id WHEN MATCHED THEN DELETE",
        "SELECT b FROM t LEFT JOIN link ON a = 111 WHERE id = 1 FOR UPDATE OF t",
        "WITH gone AS (DELETE FROM link WHERE a = $1 RETURNING *) INSERT INTO sink TABLE gone",
    ],
)
def test_rows_that_are_locked_or_written_get_no_covering_index(client, sql, verify_db):
    assert advised(client, sql, verify_db=verify_db) == []


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM t WHERE id IN (SELECT b FROM link WHERE a = 111 LIMIT 500)",
        "UPDATE sink SET n = (SELECT sum(b) FROM link WHERE a = 111)",
        "UPDATE sink SET (id, n) = (SELECT a, sum(b) FROM link WHERE a = 111 GROUP BY 1)",
    ],
)
def test_a_subquery_that_is_planned_apart_is_still_covered(client, sql):
    [index] = advised(client, sql)
    assert index in ("link (a) INCLUDE (b)", "link (a, b)")


@pytest.mark.parametrize("verify_db", EITHER_WAY)
@pytest.mark.parametrize(
    "sql",
    [
        "WITH w AS (INSERT INTO sink VALUES ($1, $2) RETURNING *) SELECT * FROM w JOIN source"
        " ON k = w.n",
        "WITH w AS (INSERT INTO sink SELECT id, k FROM t WHERE id = 5 RETURNING n, xmax <> 0)"
        " UPDATE source SET pad = '' FROM w WHERE k = w.n",
        "WITH w AS (INSERT INTO tally VALUES (0, 7) RETURNING n) SELECT * FROM w JOIN source"
        " ON k = w.n",
        "WITH w AS (DELETE FROM source WHERE k = $1) INSERT INTO sink VALUES ($2, $3)",
        "WITH w AS (UPDATE source SET pad = '' WHERE k = 7) SELECT 1 UNION SELECT 2",
    ],
)
def test_a_write_in_a_with_counts_and_so_does_what_reads_it(client, sql, verify_db):
    [index] = advised(client, sql, verify_db=verify_db)
    assert index.startswith("source (k)")


@pytest.mark.parametrize("verify_db", EITHER_WAY)
@pytest.mark.parametrize(
    "sql",
    [
        "INSERT INTO tally VALUES ($1, $2) ON CONFLICT (id)"
        " DO UPDATE SET n = (SELECT count(*) FROM source WHERE k = excluded.id)",
        "INSERT INTO public.tally VALUES (1, 1) ON CONFLICT (id) DO UPDATE SET (id, n) ="
        " (SELECT k, count(*) AS c FROM source WHERE k = public.tally.id GROUP BY 1 ORDER BY c)",
        "INSERT INTO tally WITH source AS (TABLE sink) TABLE source ON CONFLICT (id)"
        " DO UPDATE SET n = (SELECT count(*) FROM source WHERE k = $1)",
        "INSERT INTO tally AS own TABLE sink ON CONFLICT (id)"
        " DO UPDATE SET n = 0 WHERE NOT EXISTS (SELECT FROM source WHERE k = own.n + 4000)",
        "WITH w AS (WITH s AS (SELECT id FROM source WHERE k = 7) INSERT INTO tally VALUES (1, 1)"
        " ON CONFLICT (id) DO UPDATE SET n = (SELECT count(*) FROM s) RETURNING n) TABLE w",
        "MERGE INTO tally USING sink ON tally.id = sink.id"
        " WHEN MATCHED THEN UPDATE SET n = (SELECT count(*) FROM source WHERE k = sink.n)",
    ],
)
def test_the_subqueries_of_an_upsert_count(client, sql, verify_db):
    [index] = advised(client, sql, verify_db=verify_db)
    assert index.startswith("source (k)")


def test_a_merge_that_inserts_is_run_on_the_clone(client):
    merge = """MERGE INTO tally USING sink ON tally.id = sink.id + 100
               WHEN NOT MATCHED THEN INSERT VALUES (sink.id + 100, 1); -- new"""
    workload = [Query("merge", merge), Query("read", "SELECT * FROM source WHERE k = 7")]
    verified = tune_indexes(client, workload, verify_db="clone").verified
    assert verified["not_run"] == {} and verified["before"]["wal_records"] >= 50


def test_an_inserted_row_is_returned_once_however_many_partitions_there_are(client):
    sql = "WITH w AS (INSERT INTO {} VALUES (0, 7) RETURNING k) SELECT * FROM w JOIN t USING (k)"
    plain, split = (tune_indexes(client, Query("q", sql.format(t))) for t in ("source", "many"))
    assert split.baseline_cost < 1.2 * plain.baseline_cost


def test_a_cte_may_have_the_name_of_the_written_table(client):
    sql = """WITH queue AS (SELECT id FROM queue WHERE NOT is_done ORDER BY due LIMIT 1 FOR UPDATE)
             UPDATE queue q SET is_done = true FROM queue WHERE queue.id = q.id"""
    assert {"queue (due) WHERE NOT is_done", "queue (is_done, due)"} & {*advised(client, sql)}


def test_a_limit_does_not_cut_short_the_sort_of_locked_rows(client):
    sql = "SELECT * FROM queue ORDER BY due, id LIMIT 1"
    workload = [{"name": "free", "sql": sql}, {"name": "locked", "sql": f"{sql} FOR UPDATE"}]
    study = client.study("ties", "postgres-verify", {"target": "clone", "workload": workload})
    [(_, score)] = study.submit([["CREATE INDEX ON queue (due)"]]).wait().scored()
    buffers = {name: f["after"]["buffers"] for name, f in score.metrics["by_query"].items()}
    assert buffers["free"] < 10 and buffers["locked"] == buffers["free"] + 30


def test_a_queue_keeps_its_partial_index(client):
    sql = "SELECT id FROM queue WHERE NOT is_done ORDER BY due LIMIT 1 FOR UPDATE SKIP LOCKED"
    assert advised(client, sql) == ["queue (due) WHERE NOT is_done"]


@pytest.mark.parametrize(
    ("sql", "target"),
    [
        ("UPDATE v SET pad = '' WHERE id = 1", "main"),
        (
            "WITH w AS (INSERT INTO v VALUES (0) RETURNING k) SELECT * FROM w JOIN t USING (k)",
            "main",
        ),
        ("SELECT * FROM v WHERE id = 1 FOR UPDATE", "main"),
        ("WITH t AS (SELECT 1 AS n) SELECT * FROM t, link WHERE t.n = a FOR UPDATE", "main"),
        ("SELECT id FROM source WHERE k = 1 FOR UPDATE", "reader"),
    ],
)
def test_what_has_no_ctid_to_read_is_still_planned(client, sql, target):
    assert tune_indexes(client, Query("q", sql), target=target).baseline_cost > 0


@pytest.mark.parametrize("verify_db", [None, "clone"])
def test_returning_adds_no_condition_to_an_inserts_source(client, verify_db):
    sql = "INSERT INTO sink SELECT id, n FROM source WHERE k = $1 RETURNING id"
    [index] = advised(client, sql, verify_db=verify_db)
    assert index in ("source (k)", "source (k) INCLUDE (id, n)")


def test_a_key_is_not_copied_to_spare_a_look_up_one_page(client):
    assert advised(client, "SELECT k FROM t WHERE id = 7") == []


@pytest.mark.parametrize("where", ["id = $1 + $2", "id BETWEEN $1 AND $2 * $3 LIMIT 5"])
def test_a_guessed_type_does_not_cast_a_column(client, where):
    assert advised(client, f"SELECT * FROM t WHERE {where}") == []
