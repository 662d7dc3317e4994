"""A row that the table takes today is still taken once the advice is built."""

import math

import pytest

from support.targets import run, serve_with_a_clone, shapes
from unseat.sql import Query, tune_indexes
from unseat.sql.indexes.scoring.facts import look_up
from unseat.sql.target.catalog import TableCatalog
from unseat.sql.target.length_checks import most_characters
from unseat.sql.target.session import transaction

SCHEMA = """
    CREATE EXTENSION hypopg;
    CREATE TABLE free AS SELECT g * 7919 % 40 AS k, 'state' || g % 7 AS state,
           jsonb_build_object('n', g) AS doc, repeat('p', 90) AS pad
    FROM generate_series(1, 20000) AS g;
    CREATE TABLE checked AS TABLE free;
    ALTER TABLE checked ADD CHECK (char_length(state) <= 20)"""


@pytest.fixture(scope="module")
def url(fleet, postgres, hypopg):
    return serve_with_a_clone(fleet, postgres, SCHEMA)


@pytest.fixture(scope="module")
def client(fleet, url):
    with fleet.connect() as client:
        yield client


def unfinished(table):
    return Query("q", f"SELECT count(*) FROM {table} WHERE k = 5 AND state NOT LIKE '%e3'", 100)


@pytest.mark.parametrize("verify_db", [None, "clone"])
def test_text_that_no_key_searches_is_stored_only_if_a_check_limits_it(client, verify_db):
    found = tune_indexes(client, [unfinished("free")], verify_db=verify_db)
    assert shapes(found) == ["free (k)"]
    [index] = tune_indexes(client, [unfinished("checked")], verify_db=verify_db).details
    assert "state" in index.statement and index.warnings == []


@pytest.mark.parametrize("verify_db", [None, "clone"])
def test_a_key_that_can_raise_an_error_is_only_suggested(client, verify_db):
    query = Query("q", "SELECT * FROM free WHERE (doc ->> 'n')::int = 5", 100)
    found = tune_indexes(client, query, verify_db=verify_db)
    [suggestion] = found.suggestions
    assert (found.indexes, found.skipped_indexes) == ([], {})
    assert "'n'" in suggestion.statement and "a write would fail if" in suggestion.reason


def test_a_users_own_set_is_warned_of_both(client):
    query = Query("n", "SELECT * FROM free WHERE (doc ->> 'n')::int = 5", 100)
    own = ["free (((doc ->> 'n')::int))", "free (k) INCLUDE (state)"]
    found = tune_indexes(client, [query, unfinished("free")], candidates=[own])
    cast, included = sorted(index.warnings for index in found.details)
    assert "a write fails if" in cast[0] and "2,700 bytes" in included[0]


def test_an_earlier_runs_winner_does_not_stand_if_it_is_unsafe(client):
    own, query = ["free (k) INCLUDE (state)"], unfinished("free")
    assert shapes(tune_indexes(client, query, candidates=[own], study="earlier")) == own
    assert shapes(tune_indexes(client, query, study="earlier")) == ["free (k)"]


@pytest.mark.parametrize(
    ("check", "most"),
    [
        ("length(t) <= 40", 40),
        ("octet_length(t) < 40 AND t <> ''", 40),
        ("char_length(v) BETWEEN 1 AND 30", 30),
        ("t IN ('new', 'closed')", 6),
        ("v IN ('new', 'closed')", 6),
        ("t IS NULL OR t = 'new' OR length(t) = 8", 8),
        ("length(t) > 3", None),
        ("t <> 'new'", None),
        ("t IN ('new', NULL)", None),
        ("t NOT IN ('new', 'old')", None),
        ("t IS DISTINCT FROM 'new'", None),
        ("t IS NOT NULL OR t = 'new'", None),
        ("NOT length(t) <= 40", None),
        ("length(t) <= 40 OR t LIKE 'x%'", None),
        ("length(t) <= 40 OR v IS NULL", None),
        ("length(btrim(t)) <= 40", None),
        ("length(t::varchar(9)) <= 40", None),
        ("t::varchar(3) = 'new'", None),
        ("length(t) <= 5000", None),
    ],
)
def test_which_checks_keep_text_short(url, aim_at, check, most):
    run(
        url,
        "DROP TABLE IF EXISTS limited",
        f"CREATE TABLE limited (t text, v varchar, CHECK ({check}))",
    )
    aim_at(url)
    with transaction("main", 30) as session:
        catalog = TableCatalog(session)
        columns = catalog.columns(catalog.find("limited")).values()
    assert [column.limit for column in columns if column.is_bounded] == [most] * bool(most)


def test_a_check_counts_only_if_it_holds_for_all_of_the_table(url, aim_at):
    run(
        url,
        "CREATE TABLE parted (k int, a text, b text, c text CHECK (length(c) < 9)) "
        "PARTITION BY LIST (k)",
        "CREATE TABLE part (c text CONSTRAINT parted_c_check CHECK (length(c) < 9), "
        "b text CHECK (length(b) < 9), a text, k int)",
        "ALTER TABLE parted ATTACH PARTITION part DEFAULT",
        "ALTER TABLE parted ADD CHECK (length(a) < 9) NOT VALID",
    )
    aim_at(url)
    with transaction("main", 30) as session:
        index = "CREATE INDEX ON parted (a, b, c)"
        assert look_up([index], TableCatalog(session))[index].unlimited == ["a", "b"]


def test_the_tightest_check_sets_the_limit():
    assert most_characters(["(length(t) <= 9)", "(length(t) <= 5)", "(t ~ 'x'::text)"]) == 5
    assert most_characters([]) == math.inf
