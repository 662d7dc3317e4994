"""Indexes that hold all that a query needs of a table, where it cannot skip many rows."""

import pytest

from support.targets import run, serve_with_a_clone, shapes
from unseat.sql import Query, tune_indexes

SCHEMA = """
    CREATE EXTENSION hypopg;
    CREATE TABLE runs AS SELECT g AS id, g % 40 AS manager, g % 8 = 0 AS is_open
    FROM generate_series(1, 3000) g;
    ALTER TABLE runs ADD PRIMARY KEY (id);
    CREATE TABLE steps AS SELECT g % 3000 AS run, g % 3000 % 37 AS assignee, repeat('p', 120) AS pad
    FROM generate_series(1, 45000) g;
    CREATE TABLE moves AS SELECT (ARRAY['sale,', 'loan,', 'gift,'])[g % 3 + 1] || g AS origin,
           (ARRAY['out,', 'in,'])[g % 2 + 1] || g AS shipment, repeat('p', 200) AS pad
    FROM generate_series(1, 20000) g;
    CREATE TABLE papers AS SELECT g AS id, 4 AS company, g * 7919 % 9000 AS party,
           repeat('p', 200) AS pad
    FROM generate_series(1, 20000) g;
    CREATE TABLE parts (LIKE steps) PARTITION BY RANGE (run);
    CREATE TABLE one_part PARTITION OF parts DEFAULT; INSERT INTO parts TABLE steps;
    CREATE TABLE members AS SELECT g % 50 AS list, g a, g b, g c, g d, g e, g f, g, g h, g i, g j
    FROM generate_series(1, 20000) g;
    CREATE INDEX ON members (list);
    CREATE TABLE people AS SELECT md5(g::text)::varchar(40) AS "first name", g AS k,
           repeat('p', 200) AS pad FROM generate_series(1, 9000) g"""


@pytest.fixture(scope="module")
def url(fleet, postgres, hypopg):
    return serve_with_a_clone(fleet, postgres, SCHEMA)


@pytest.mark.parametrize("table", ["steps", "parts"])
@pytest.mark.slow
def test_a_narrow_index_is_read_whole_where_a_loop_would_read_more(client, table):
    sql = f"""SELECT DISTINCT id FROM runs LEFT JOIN {table} ON run = id
             WHERE is_open AND (manager = 7 OR assignee = 7)"""
    advice = tune_indexes(client, Query("mine", sql), verify_db="clone")
    assert f"{table} (assignee, run)" in shapes(advice)
    assert advice.verified["after"]["buffers"] < 200


def test_a_clone_covers_many_short_columns_of_scattered_rows(client):
    query = Query("roster", "SELECT * FROM members WHERE list = 7", 100)
    advice = tune_indexes(client, query, verify_db="clone")
    assert shapes(advice) == ["members (list) INCLUDE (a, b, c, d, e, f, g, h, i, j)"]
    assert advice.gain > 0.9


def test_two_prefixes_share_an_index(client):
    sql = "SELECT origin, shipment FROM moves WHERE origin LIKE 'sale,%' AND shipment LIKE 'out,%'"
    advice = tune_indexes(client, Query("sold", sql), verify_db="clone")
    [index] = shapes(advice)
    assert index.count("text_pattern_ops") == 2 and advice.gain > 0.8


def test_a_key_with_a_space_in_its_name_is_not_also_included(client):
    sql = """SELECT "first name", k FROM people WHERE "first name" LIKE 'a%'"""
    [index] = shapes(tune_indexes(client, Query("q", sql)))
    assert index.count("first name") == 1 and "k" in index


def test_a_table_that_is_vacuumed_only_on_the_clone_is_told(client, url):
    run(
        url, "ALTER TABLE people SET (autovacuum_enabled = off); UPDATE people SET k = k", "ANALYZE"
    )
    advice = tune_indexes(client, Query("q", "SELECT * FROM people WHERE k = 5"), verify_db="clone")
    [told] = advice.warnings
    assert told.startswith("Only 0% of the pages of public.people")


def test_a_list_that_every_row_passes_is_no_predicate(client):
    sql = "SELECT count(*) FROM papers WHERE company = ANY($1) AND party < $2"
    samples = tuple(("'{4}'", str(900 + n)) for n in range(8))
    [index] = shapes(tune_indexes(client, Query("q", sql, samples=samples), verify_db="clone"))
    assert "WHERE" not in index
