"""Partial indexes: which tests go into a predicate, and what writes pay for the rows they add."""

import pytest

from support.targets import serve_with_a_clone, shapes
from unseat.sql import Query, tune_indexes

SCHEMA = """
    CREATE EXTENSION hypopg;
    CREATE VIEW n AS SELECT g, md5(g::text) AS pad FROM generate_series(1, 8000) AS g;
    CREATE TABLE jobs AS
    SELECT g AS id, g AS due, CASE WHEN g > 7950 THEN 'pending' ELSE 'done' END AS state,
           CASE WHEN g % 9 > 0 THEN g / 2 END AS runner, text 'default' AS tenant, pad FROM n;
    ALTER TABLE jobs ADD PRIMARY KEY (id), ALTER state SET DEFAULT 'pending';
    CREATE TABLE people AS
    SELECT CASE WHEN g % 40 = 0 THEN 'zz' ELSE '' END || pad AS name, NULL::date AS left_at,
           repeat(pad, 4) AS pad FROM n;
    CREATE INDEX ON people (name)"""
PENDING = "CREATE INDEX ON jobs (due) WHERE state = 'pending'"
STATES = tuple((str(9000 + n), "'pending'" if n < 2 else "'done'") for n in range(8))


@pytest.fixture(scope="module")
def client(fleet, postgres, hypopg):
    serve_with_a_clone(fleet, postgres, SCHEMA)
    with fleet.connect() as client:
        yield client


def test_a_write_is_charged_for_the_share_of_its_rows_that_pass_the_predicate(client):
    writes = {
        "sampled": ("INSERT INTO jobs (id, state) VALUES ($1, $2)", STATES, 0.25),
        "default": ("INSERT INTO jobs (id) VALUES (0)", (), 1),
        "selected": (
            "INSERT INTO jobs (id, state) SELECT -id, state FROM jobs WHERE id > 7900",
            (),
            0.5,
        ),
        "set": ("UPDATE jobs SET state = 'done' WHERE id = 7999", (), 0),
        "tested": ("UPDATE jobs j SET due = 1 WHERE j.id > 7800 AND state > ''", (), 0.25),
        "since changed": ("UPDATE jobs SET due = 2 WHERE id = 5", (), None),
        "no samples": ("INSERT INTO jobs (id, state) VALUES ($1, $2)", (), None),
        "volatile": ("INSERT INTO jobs (id, state) VALUES (0, random()::text)", (), None),
    }
    workload = [{"name": n, "sql": sql, "samples": given} for n, (sql, given, _) in writes.items()]
    study = client.study("shares", "postgres-verify", {"target": "clone", "workload": workload})
    [(_, score)] = study.submit([[PENDING]]).wait().scored()
    found = {query: [*shares.values()] for query, shares in score.metrics["passing"].items()}
    assert found == {name: [share] for name, (*_, share) in writes.items() if share is not None}


@pytest.mark.parametrize(
    ("runner", "expected"),
    [("NULL", "jobs (runner) WHERE runner IS NOT NULL"), ("7", "jobs (runner)")],
)
def test_a_key_that_new_rows_leave_null_is_indexed_without_its_nulls(client, runner, expected):
    added = tuple((str(9000 + n), runner) for n in range(8))
    workload = [
        Query("read", "SELECT * FROM jobs WHERE runner = $1", 100),
        Query("add", "INSERT INTO jobs (id, runner) VALUES ($1, $2)", 500, added),
    ]
    assert shapes(tune_indexes(client, workload, verify_db="clone")) == [expected]


def test_a_queue_in_a_subquery_on_the_same_table_gets_a_partial_index(client):
    first = "SELECT id FROM jobs WHERE state = 'pending' ORDER BY due LIMIT 1"
    take = Query("take", f"SELECT * FROM jobs WHERE id = ({first})", 50)
    [index] = shapes(tune_indexes(client, take))
    assert index.endswith("WHERE state = CAST('pending' AS text)")


def test_the_only_value_of_a_column_is_no_predicate(client):
    calls = tuple(("'default'", str(n)) for n in range(6))
    query = Query("q", "SELECT * FROM jobs WHERE tenant = $1 AND due = $2", 50, calls)
    assert shapes(tune_indexes(client, query)) == ["jobs (due)"]


def test_a_partial_index_on_an_expression_wins_where_statistics_mislead(client):
    sql = "SELECT * FROM people WHERE left_at IS NULL AND lower(name) LIKE $1 ORDER BY name LIMIT 4"
    typed = tuple((f"'{prefix}%'",) for prefix in ["zz", *(f"{n}a{n}" for n in range(10))])
    found = tune_indexes(client, Query("find", sql, 50, typed), verify_db="clone", max_width=1)
    assert shapes(found) == ["people ((lower(name)) text_pattern_ops) WHERE left_at IS NULL"]
