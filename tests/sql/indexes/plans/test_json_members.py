"""pg_stat_statements has one row for `doc ->> 'a' = $1` and `doc ->> 'b' = $1`."""

import re

import pytest

from support.targets import serve_with_a_clone, shapes
from unseat.sql import Query, tune_indexes

SCHEMA = """
    CREATE EXTENSION hypopg;
    CREATE TABLE orders AS
    SELECT g AS id, jsonb_build_object('ref', g, 'it''s', -g, 'sub', json_build_object('k', g)) doc
    FROM generate_series(1, 20000) g"""


@pytest.fixture(scope="module")
def url(fleet, postgres, hypopg):
    return serve_with_a_clone(fleet, postgres, SCHEMA)


@pytest.mark.parametrize(
    ("key", "names", "indexed"),
    [
        ("doc ->> $1", ["'ref'", "'it''s'"], 2),
        ("doc #>> $1", ["'{ref}'::text[]", "'{sub,k}'::text[]"], 2),
        ("doc ->> $1", [f"'user {n}'" for n in range(20)], 0),
        ("(doc ->> 'ref') || $1", ["'a'", "'b'", "'c'"], 0),
    ],
    ids=["members", "paths", "a member for each user", "no member"],
)
def test_each_of_a_few_members_gets_its_index(client, key, names, indexed):
    samples = tuple((names[n % len(names)], f"'{n}'") for n in range(30))
    query = Query("q", f"SELECT * FROM orders WHERE {key} = $2", 300, samples)
    found = shapes(tune_indexes(client, query))
    assert len(found) == indexed and all(re.search("[-#]>>", index) for index in found)
