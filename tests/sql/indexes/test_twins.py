"""Near twins are merged where one index does as well, and both stay where it does not."""

import pytest

from support.targets import run, shapes
from unseat.sql import Query, tune_indexes
from unseat.sql.indexes.definitions import index_set
from unseat.sql.indexes.output import print_advice
from unseat.sql.indexes.search.twins import are_twins, merges

SCHEMA = """
    CREATE EXTENSION hypopg;
    CREATE TABLE lines AS
    SELECT g % 40 AS shop, g AS placed, g % 3 AS a, g % 7 AS b, g % 11 AS c, g % 13 AS d,
           g % 17 AS e, md5(g::text) AS pad FROM generate_series(1, 20000) AS g;
    CREATE TABLE indexed AS TABLE lines; CREATE INDEX narrow ON indexed (shop)"""


def sums(columns, table="lines"):
    return [Query(c, f"SELECT sum({c}) FROM {table} WHERE shop = 5", 100) for c in columns]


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
    latest = Query("latest", "SELECT * FROM lines WHERE shop = 7 ORDER BY placed DESC LIMIT 9", 100)
    found = tune_indexes(client, [*sums("ab"), latest], verify_db=verify_db)
    assert shapes(found) == ["lines (shop, placed) INCLUDE (a, b)"]


def test_a_merge_is_merged_again(client):
    assert shapes(tune_indexes(client, sums("abcde"))) == ["lines (shop) INCLUDE (a, b, c, d, e)"]


@pytest.mark.parametrize("verify_db", [None, "clone"])
def test_twins_that_are_both_needed_stay_if_their_merge_is_too_wide(client, verify_db):
    found = tune_indexes(client, sums("ab"), max_width=2, verify_db=verify_db)
    assert shapes(found) == ["lines (shop) INCLUDE (a)", "lines (shop) INCLUDE (b)"]


def test_a_drop_of_a_prefix_in_use_says_what_it_costs(client):
    [drop] = tune_indexes(client, sums("a", "indexed")).drops
    assert drop.index == "narrow" and "would then read a larger index" in drop.reason


def test_a_gain_that_two_indexes_share_is_shown_as_shared(client, capsys):
    both = "SELECT * FROM lines WHERE placed = 5 UNION ALL SELECT * FROM lines WHERE pad = 'x'"
    print_advice(tune_indexes(client, Query("q", both)))
    assert capsys.readouterr().out.count("less, with 1 other index, for q") == 2


@pytest.mark.parametrize(
    ("one", "expected"),
    [
        ("t (a) INCLUDE (x)", True),
        ("t (a, b DESC)", True),
        ("t (a text_pattern_ops)", True),
        ("t (a) WHERE x > 0", True),
        ("t (a, x)", False),
        ("t (b, a)", False),
        ("t USING brin (a)", False),
        ("u (a)", False),
    ],
)
def test_what_is_a_twin(one, expected):
    [one], [other] = index_set(one), index_set("t (a, b)")
    assert are_twins(one, other) == are_twins(other, one) == expected


def test_only_indexes_of_the_same_rows_are_merged():
    listed = index_set(["t (a) INCLUDE (x)", "t (a, b)", "t (a, c) WHERE d", "u (a, b)"])
    assert list(merges(listed, None)) == index_set("t (a, b) INCLUDE (x)")
    assert merges(listed, 2) == {}
