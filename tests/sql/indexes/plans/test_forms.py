"""One statement whose values decide which index a call can use."""

import re

import pytest

from support.targets import serve_with_a_clone, shapes
from unseat.sql import Query, read_workload, tune_indexes
from unseat.sql.indexes.scoring.forms import form_of

SCHEMA = """
    CREATE EXTENSION hypopg;
    CREATE TABLE orders AS
    SELECT g AS id, (SELECT jsonb_object_agg('k' || n, g + n) FROM generate_series(0, 7) n)
                    || jsonb_build_object('it''s', -g, 'sub', json_build_object('k', g)) doc
    FROM generate_series(1, 10000) g;
    CREATE TABLE users AS
    SELECT g AS id, g % 3000 AS team, ('User' || g)::varchar(40) AS email, md5(g::text) AS note,
           g % 71 AS city, g % 73 AS age, ('C' || g) COLLATE "C" AS code,
           CASE WHEN g % 5 = 0 THEN date '2025-01-01' END AS deleted
    FROM generate_series(1, 20000) g;
    CREATE FUNCTION member(jsonb, text) RETURNS text IMMUTABLE LANGUAGE sql RETURN $1 ->> $2"""
OPTIONAL = """SELECT * FROM users WHERE ($1::int IS NULL OR team = $1)
              AND ($2::text IS NULL OR lower(email) = lower($2))"""
EIGHT = [f"'k{n}'" for n in range(8)]


@pytest.fixture(scope="module")
def url(fleet, postgres, hypopg):
    return serve_with_a_clone(fleet, postgres, SCHEMA)


@pytest.mark.parametrize(
    ("key", "names", "indexed"),
    [
        ("doc ->> $1", [*EIGHT[1:], "'it''s'"], 8),
        ("doc #>> $1", ["'{k0}'::text[]", "'{sub,k}'::text[]"], 2),
        ("jsonb_extract_path_text(doc, $1)", EIGHT[:3], 3),
        ("member(doc, $1)", EIGHT[:2], 2),
        ("doc ->> $1", [f"'user {n}'" for n in range(20)], 0),
        ("(doc ->> 'k0') || $1", ["'a'", "'b'", "'c'"], 0),
    ],
    ids=["members", "paths", "a function", "inlined", "a member for each user", "no member"],
)
def test_each_of_a_few_members_gets_its_index(client, key, names, indexed):
    samples = tuple((names[n % len(names)], f"'{n}'") for n in range(30))
    query = Query("q", f"SELECT * FROM orders WHERE {key} = $2", 300, samples)
    found = shapes(tune_indexes(client, query))
    assert len(found) == indexed and all(re.search("[-#]>>|_path", index) for index in found)


def test_a_made_up_path_is_not_advised(client):
    query = Query("q", "SELECT * FROM orders WHERE jsonb_extract_path_text(doc, $1) = $2", 300)
    assert shapes(tune_indexes(client, query)) == []


@pytest.mark.parametrize("sampled", [40, 0], ids=["one in ten by email", "made up"])
def test_each_optional_filter_gets_its_index(client, sampled):
    samples = ((f"'{n}'", "NULL") if n % 10 else ("NULL", f"'user{n}'") for n in range(sampled))
    by_email, by_team = shapes(tune_indexes(client, Query("q", OPTIONAL, 300, tuple(samples))))
    assert by_email == "users ((lower(CAST(email AS text))))"
    # Some made-up calls set both filters.
    assert by_team.startswith("users (team)" if sampled else "users (team")


def test_a_filter_on_an_expression_is_not_ruled_out_by_a_default_estimate(client):
    query = Query("q", OPTIONAL.replace("team", "id"), 300, rows=1)
    assert any(index.startswith("users ((lower") for index in shapes(tune_indexes(client, query)))


def test_a_second_value_that_unsets_a_filter_does_not_hide_its_statistics(client):
    sql = """SELECT * FROM users WHERE ($1::text IS NULL OR $1 = '0' OR city = $1::int)
             AND ($2::int IS NULL OR id = $2)"""
    assert shapes(tune_indexes(client, Query("q", sql, 300, rows=1))) == ["users (id)"]


def test_filters_that_return_few_rows_only_together_share_an_index(client):
    sql = """SELECT * FROM users WHERE ($1::int IS NULL OR city = $1)
             AND ($2::int IS NULL OR age = $2)"""
    [index] = shapes(tune_indexes(client, Query("q", sql, 300, rows=4)))
    assert index in ("users (city, age)", "users (age, city)")


@pytest.mark.parametrize(
    ("test", "index"),
    [
        ('email = $1 COLLATE "POSIX"', 'users ((email COLLATE "POSIX"))'),
        ('lower(code) = lower($1 COLLATE "C")', "users ((lower(code)))"),
    ],
)
def test_a_value_with_a_collation_gets_an_index_in_that(client, test, index):
    query = Query("q", f"SELECT * FROM users WHERE {test}", 300)
    assert shapes(tune_indexes(client, query)) == [index]


def test_a_collated_value_in_a_search_gets_no_collated_suggestion(client):
    query = Query("q", 'SELECT * FROM orders WHERE doc ? ($1 COLLATE "C")', 300, (("'none'",),))
    [suggestion] = tune_indexes(client, query).suggestions
    assert suggestion.statement.endswith("USING gin (doc)")


def test_a_function_that_is_only_named_like_a_json_path_has_no_member():
    assert form_of("SELECT mine.jsonb_extract_path()") == ()


def test_a_bound_null_is_not_taken_for_a_test_that_a_partial_index_answers(client, tmp_path):
    sql = "SELECT * FROM users WHERE team = $1 AND deleted IS NOT DISTINCT FROM $2"
    prefix = "2025-01-01 00:00:00.000 UTC [7]"
    (log := tmp_path / "server.log").write_text(
        "".join(
            f"{prefix} LOG:  execute <unnamed>: {sql}\n"
            f"{prefix} DETAIL:  parameters: $1 = '{n}', $2 = NULL\n"
            for n in range(10)
        )
    )
    [query] = read_workload(log)
    assert len(query.samples) == 10
    assert shapes(tune_indexes(client, query)) == ["users (team)"]
