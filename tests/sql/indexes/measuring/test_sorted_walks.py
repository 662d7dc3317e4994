"""A sorted index lures the planner into a long walk under a LIMIT, if it overrates a filter."""

import pytest

from support.targets import serve_with_a_clone
from unseat.sql import Query, tune_indexes
from unseat.sql.indexes.definitions import unordered_forms

SCHEMA = """
    CREATE EXTENSION hypopg;
    CREATE TABLE people AS SELECT g AS id, g % 9 > 0 AS is_active FROM generate_series(1, 3000) g;
    ALTER TABLE people ADD PRIMARY KEY (id);
    CREATE TABLE requests AS
    SELECT g AS id, g * 7919 % 3000 AS owner, g * 31 % 20011 AS changed, g % 7 AS team,
           (g % 13 = 0)::int AS state, repeat('p', 200) AS pad
    FROM generate_series(1, 20000) g;
    ALTER TABLE requests ADD PRIMARY KEY (id);
    CREATE TABLE tuned AS TABLE requests;
    CREATE INDEX ON tuned (id) INCLUDE (changed, owner, team) WHERE state = 1;
    CREATE TABLE reviewers AS SELECT g AS request, g % 500 AS person
    FROM generate_series(1, 20000) g;
    CREATE INDEX ON reviewers (person, request)"""
INBOX = """SELECT r.id, changed FROM requests r JOIN people p ON p.id = owner
    WHERE is_active AND state = 1
      AND (p.id = team - 9 OR EXISTS (SELECT FROM reviewers WHERE request = r.id AND person = 7))
    ORDER BY changed DESC LIMIT 4"""
IN_ORDER = "requests (state, changed DESC, id) INCLUDE (owner, team)"
PROBLEM = {"target": "clone", "run_writes": True, "workload": [{"name": "q", "sql": INBOX}]}


@pytest.fixture(scope="module")
def url(fleet, postgres, hypopg):
    return serve_with_a_clone(fleet, postgres, SCHEMA)


@pytest.mark.parametrize(
    "indexes",
    [
        [IN_ORDER],
        [IN_ORDER, "requests (state) INCLUDE (changed, id, owner, team)"],
        ["requests (changed) INCLUDE (id, owner, team) WHERE state = 1"],
    ],
    ids=["new", "listed", "partial"],
)
def test_the_same_columns_in_no_order_are_read_whole(client, indexes):
    study, in_order = client.study(indexes[-1], "postgres-verify", PROBLEM), indexes[:1]
    choice = {"indexes": indexes, "choose": True, "derive": True}
    walked, chosen = (
        score.metrics for _, score in study.submit([in_order, choice]).wait().scored()
    )
    assert walked["after"]["buffers"] > 2 * walked["before"]["buffers"]
    assert chosen["after"]["buffers"] < chosen["before"]["buffers"] / 8


def test_estimates_alone_do_not_advise_the_walk(client):
    assert tune_indexes(client, Query("inbox", INBOX.replace("requests", "tuned"))).indexes == []


def test_no_stricter_form_of_a_unique_index_is_tried(client):
    unique = "CREATE UNIQUE INDEX ON requests (state, changed DESC, id) INCLUDE (owner, team)"
    choice = {"indexes": [unique], "choose": True, "derive": True}
    [(_, score)] = (
        client.study("unique", "postgres-verify", PROBLEM).submit([choice]).wait().scored()
    )
    assert [*score.metrics["sizes"], *score.metrics["left_out"]] == [unique]


@pytest.mark.parametrize(
    ("index", "forms"),
    [
        ("(a, b DESC, c) INCLUDE (d)", ["(a, b DESC) INCLUDE (c, d)", "(a) INCLUDE (b, c, d)"]),
        (
            '(a, "B c") INCLUDE (d) WHERE e',
            ['(a) INCLUDE ("B c", d) WHERE e', '(d) INCLUDE ("B c", a) WHERE e'],
        ),
        ("(a DESC) INCLUDE (c, d) WHERE e", ["(c) INCLUDE (a, d) WHERE e"]),
        ("(a, (lower(b))) INCLUDE (d) WHERE e", []),
        ("(a, (lower(b))) INCLUDE (d)", []),
        ("(a) INCLUDE (d)", []),
        ("(a, b)", []),
    ],
)
def test_only_plain_last_keys_of_a_covering_index_become_included(index, forms):
    found = unordered_forms(f"CREATE INDEX ON t {index}")
    assert found == [f"CREATE INDEX ON t {form}" for form in forms]
