"""Time counts as work, but it varies, and not all of it is the application's."""

from dataclasses import asdict

import pytest

from support.targets import serve_with_a_clone, shapes
from unseat.sql import Query, tune_indexes

SCHEMA = """
    CREATE EXTENSION hypopg;
    CREATE TABLE mails AS SELECT g AS id, repeat('p', 300) AS pad FROM generate_series(1, 30000) g;
    CREATE TABLE drafts AS SELECT g AS id, repeat('p', 1900) AS pad FROM generate_series(1, 100) g;
    CREATE FUNCTION waited(text) RETURNS bool IMMUTABLE COST 0.01 LANGUAGE plpgsql
    AS 'BEGIN PERFORM pg_sleep(0.001); RETURN true; END';
    CREATE FUNCTION is_not_run(text) RETURNS bool LANGUAGE plpgsql AS 'BEGIN RETURN true; END'"""


@pytest.fixture(scope="module")
def url(fleet, postgres, hypopg):
    return serve_with_a_clone(fleet, postgres, SCHEMA)


@pytest.mark.parametrize(
    ("other_reads", "inserts", "is_advised"), [(3000, 10, True), (3000, 100, False), (1, 100, True)]
)
def test_an_index_of_a_small_gain_must_repay_its_writes_in_buffers(
    client, other_reads, inserts, is_advised
):
    workload = [
        Query("beyond help", "SELECT * FROM mails", other_reads),
        Query("read", "SELECT * FROM drafts WHERE waited(pad) AND id = 7", 20),
        Query("write", "INSERT INTO drafts VALUES (0, '')", inserts),
    ]
    problem = {"target": "clone", "run_writes": True, "workload": [*map(asdict, workload)]}
    study = client.study(f"{other_reads} {inserts}", "postgres-verify", problem)
    [(_, score)] = study.submit([{"indexes": ["drafts (id)"], "choose": True}]).wait().scored()
    assert [*score.metrics["sizes"]] == ["CREATE INDEX ON drafts (id)"] * is_advised


def test_a_query_that_cannot_be_run_repays_them_by_its_estimate(client):
    workload = [
        Query("beyond help", "SELECT * FROM mails", 3000),
        Query("read", "SELECT is_not_run(pad) FROM mails WHERE id = 7", 20),
        Query("write", "INSERT INTO mails VALUES (0, '')", 5),
    ]
    found = tune_indexes(client, workload, verify_db="clone")
    assert shapes(found) == ["mails (id)"] and "read" in found.verified["not_run"]


def test_a_drivers_look_up_in_the_catalogs_is_no_part_of_the_gain(client):
    types = "WITH own AS (TABLE pg_type) SELECT * FROM own, information_schema.schemata"
    workload = [
        Query("types", types, 10_000),
        Query("joined", "SELECT relname FROM mails JOIN pg_class ON oid = id WHERE id = 1259"),
    ]
    found = tune_indexes(client, workload, verify_db="clone")
    assert found.gain > 0.9 and found.skipped_share == 0
    assert tune_indexes(client, workload[:1]).indexes == []
