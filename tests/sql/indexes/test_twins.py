"""Advice never holds two indexes of which one would do, whether it is planned or measured."""

import pytest

from support.targets import run, shapes
from unseat.sql import Query, tune_indexes
from unseat.sql.indexes.definitions import index_set, parsed
from unseat.sql.indexes.scoring.facts import IndexFacts
from unseat.sql.indexes.search.twins import are_twins

SCHEMA = """
    CREATE EXTENSION hypopg;
    CREATE TABLE lines AS
    SELECT g % 40 AS shop, g % 997 AS product, g % 7 AS amount, g % 101 AS price,
           md5(g::text) AS pad
    FROM generate_series(1, 20000) AS g"""
SUMS = [
    Query("amount", "SELECT sum(amount) FROM lines WHERE shop = 5", 100),
    Query("price", "SELECT sum(price) FROM lines WHERE shop = 6", 100),
    Query("few", "SELECT count(*) FROM lines WHERE shop = 7 AND product > 500", 100),
]


@pytest.fixture(scope="module")
def client(fleet, postgres, hypopg):
    url = postgres.create_database()
    run(url, SCHEMA, "VACUUM ANALYZE")
    clone = postgres.create_database(url)
    fleet.worker(f"--target=main={url}", f"--target=clone={clone}", "--concurrency", 1)
    with fleet.connect() as client:
        yield client


@pytest.mark.parametrize("verify_db", [None, "clone"])
def test_queries_with_one_key_and_other_columns_share_an_index(client, verify_db):
    found = tune_indexes(client, SUMS, verify_db=verify_db)
    assert shapes(found) == ["lines (shop, product) INCLUDE (amount, price)"]


@pytest.mark.parametrize(
    ("one", "size", "expected"),
    [
        ("t (a) INCLUDE (x)", 100, True),
        ("t (a DESC, b DESC)", 100, True),
        ("t (a) WHERE b > 0", 50, True),
        ("t (a) WHERE b > 0", 5, False),
        ("t (a) WHERE x > 0", 50, False),
        ("t (a, x)", 100, False),
        ("t (b, a)", 100, False),
        ("t USING brin (a)", 1, False),
        ("u (a)", 100, False),
    ],
)
def test_what_is_a_twin(one, size, expected):
    [one], [other] = index_set(one), index_set("t (a, b)")
    facts = {
        one: IndexFacts(table=parsed(one).table, size=size),
        other: IndexFacts(table="t", size=100),
    }
    assert are_twins(one, other, facts) == are_twins(other, one, facts) == expected
