"""Indexes and columns that look better than they are, beside like ones that do earn a place."""

import pytest

from support.targets import run, shapes
from unseat.sql import Query, tune_indexes

SCHEMA = """
    CREATE EXTENSION hypopg;
    CREATE TABLE users AS SELECT ('user' || g || '@example.com')::varchar(254) AS "Email",
           md5(g::text) AS code, ('team' || g % 200)::varchar(20) AS team, g AS joined,
           repeat('p', 100) AS pad FROM generate_series(1, 30000) g;
    CREATE TABLE mails AS SELECT g * 7919 % 30011 AS id, g AS sent, g % 20 AS list,
           repeat('p', 300) AS pad FROM generate_series(1, 30000) g;
    ALTER TABLE mails ADD PRIMARY KEY (id)"""
INSERT = "INSERT INTO mails VALUES (-1, 1, 1, '')"


@pytest.fixture(scope="module")
def client(fleet, postgres, hypopg):
    url = postgres.create_database()
    run(url, SCHEMA, "VACUUM ANALYZE")
    clone = postgres.create_database(url)
    fleet.worker(f"--target=main={url}", f"--target=clone={clone}", "--concurrency", 1)
    with fleet.connect() as client:
        yield client


@pytest.mark.parametrize("key", ['upper("Email")', "lower(code)"])
def test_a_unique_column_in_another_case_is_indexed_alone(client, key):
    query = Query("q", f"SELECT joined FROM users WHERE {key} = 'x'", 100)
    [index] = shapes(tune_indexes(client, query))
    assert key[:5] in index and "joined" not in index


def test_a_column_of_repeated_values_in_another_case_keeps_its_second_key(client):
    query = Query("q", "SELECT * FROM users WHERE lower(team) = 'x' ORDER BY joined LIMIT 3", 100)
    [index] = shapes(tune_indexes(client, query))
    assert "lower" in index and index.endswith(", joined)")


@pytest.mark.parametrize(("where", "is_advised"), [("id = 7", False), ("id < 2000", True)])
def test_a_written_tables_key_is_covered_only_for_more_than_a_look_up(client, where, is_advised):
    read = Query("read", f"SELECT sent FROM mails WHERE {where}", 10000)
    found = tune_indexes(client, [read, Query("write", INSERT)])
    assert bool(found.indexes) == is_advised


@pytest.mark.parametrize(("inserts", "is_advised"), [(100, True), (1000, False)])
def test_a_small_measured_gain_must_repay_its_writes_several_times(client, inserts, is_advised):
    workload = [
        Query("beyond help", "SELECT * FROM mails", 300),
        Query("read", "SELECT * FROM mails WHERE sent = 7", 10),
        Query("write", INSERT, inserts),
    ]
    found = tune_indexes(client, workload, verify_db="clone")
    assert shapes(found) == ["mails (sent)"] * is_advised
