"""Partial indexes for a state that the application tests through coalesce() or lower()."""

import pytest

from support.targets import serve_with_a_clone, shapes
from unseat.sql import Query, tune_indexes

SCHEMA = """
    CREATE EXTENSION hypopg;
    CREATE TYPE kind AS ENUM ('bug', 'task');
    CREATE TABLE tickets AS SELECT g AS id, g % 31 AS owner, repeat('p', 200) AS pad,
           CASE WHEN g % 50 = 0 THEN 'open' ELSE 'closed' END::varchar(9) AS state,
           nullif(g % 50 > 0, false) AS is_done, (g % 50)::text AS code,
           CASE WHEN g % 50 = 0 THEN -1 ELSE 99 END AS spare,
           CASE WHEN g % 50 = 0 THEN 'late' END AS flag, (enum_range(NULL::kind))[1 + g % 2] AS kind
    FROM generate_series(1, 30000) g"""


@pytest.fixture(scope="module")
def client(fleet, postgres, hypopg):
    serve_with_a_clone(fleet, postgres, SCHEMA)
    with fleet.connect() as client:
        yield client


def advised(client, test, values=()):
    sql = f"SELECT * FROM tickets WHERE owner = $1 AND {test}"
    samples = tuple((str(owner), *values) for owner in range(8))
    return shapes(tune_indexes(client, Query("q", sql, 100, samples), verify_db="clone"))


@pytest.mark.parametrize(
    ("test", "values", "predicate"),
    [
        ("coalesce(state, $2) <> $3", ("''", "'closed'"), "'closed'"),
        ("lower(state) <> 'closed'", (), "lower("),
        ("upper(state) <> 'CLOSED'", (), "upper("),
        ("coalesce(flag, '') <> ''", (), "COALESCE(flag"),
        ("spare < owner AND kind::text = 'bug'", (), "spare < owner"),
        ("lower(flag) <> 'soon'", (), "lower(flag)"),
        ("coalesce(is_done, false) = false", (), "NOT COALESCE(is_done, FALSE)"),
    ],
)
@pytest.mark.slow
def test_a_wrapped_test_of_a_state_becomes_the_predicate(client, test, values, predicate):
    [index] = advised(client, test, values)
    keys, _, where = index.partition(" WHERE ")
    assert keys == "tickets (owner)" and predicate in where


@pytest.mark.parametrize(
    "test", ["code::int < 1", "code::int > spare", "spare <> 0 AND id / spare < spare"]
)
def test_a_test_that_can_fail_for_some_row_does_not(client, test):
    predicates = [index.partition(" WHERE ")[2] for index in advised(client, test)]
    assert not any("code" in predicate or "/" in predicate for predicate in predicates)


def test_nor_does_one_whose_stand_in_for_null_varies(client):
    sql = "SELECT * FROM tickets WHERE owner = $1 AND coalesce(state, $2) <> 'closed'"
    samples = tuple((str(owner), f"'s{owner}'") for owner in range(8))
    advice = tune_indexes(client, Query("q", sql, 100, samples), verify_db="clone")
    assert advice.indexes and not any("WHERE" in index for index in advice.indexes)
