"""A plan's column is credited to the table that it comes from, and to no namesake."""

import pytest

from unseat.sql import Query
from unseat.sql.indexes.scoring.baseline import describe
from unseat.sql.indexes.scoring.usage import scans_in
from unseat.sql.target.catalog import TableCatalog
from unseat.sql.target.plans import explain, without_indexes
from unseat.sql.target.session import transaction


@pytest.fixture
def scans(shared_app, aim_at):
    def of(sql, table):
        aim_at(shared_app)
        with transaction("main", 60) as session, without_indexes(session):
            found = scans_in(explain(session, sql, verbose=True), TableCatalog(session))
        return [scan for scan in found if scan.table.root == table]

    return of


@pytest.mark.parametrize(
    "other",
    [
        "unnest(ARRAY[1, 2]) AS o (c)",
        "(SELECT c FROM (SELECT n AS c, random() FROM small LIMIT 2) s WHERE random < 2) AS o",
        "(WITH w AS MATERIALIZED (SELECT n AS c FROM small) TABLE w) AS o",
    ],
)
def test_a_namesake_is_neither_included_nor_a_key(scans, other):
    [scan] = scans(f"SELECT t.id, o.c FROM t JOIN {other} ON o.c = b WHERE a = 1", "t")
    assert scan.columns == {"id", "a", "b"}
    assert [key.sql for key in scan.joins] == ["b"]


def test_a_partitioned_tables_column_is_that_of_each_partition(scans):
    found = scans("SELECT what FROM events JOIN small ON who = n ORDER BY day", "events")
    assert [([key.sql for key in s.joins], s.sorted_by) for s in found] == [(["who"], {"day"})] * 2


def test_no_pattern_has_a_key_twice(shared_app, aim_at):
    aim_at(shared_app)
    query = Query("q", "SELECT b, c FROM t JOIN small ON n = b ORDER BY b DESC, c")
    with transaction("main", 60) as session:
        usage = describe(session, TableCatalog(session), query, 1)["tables"]["t"]
    keys = [[key.split()[0] for key in pattern.keys] for pattern in usage["patterns"]]
    assert ["b", "c"] in keys and all(len({*names}) == len(names) for names in keys)


def test_a_subquerys_column_is_that_of_the_table_in_it(scans):
    inner = "SELECT b, count(*) FROM t GROUP BY b OFFSET 0"
    [scan] = scans(f"SELECT count FROM ({inner}) AS o WHERE b > count", "t")
    assert scan.searched == {"b"}


@pytest.mark.parametrize(
    ("rest", "is_suggested"),
    [
        ("WHERE coalesce(b, $1) = $2", True),
        ("ORDER BY coalesce(b, $1) LIMIT 5", True),
        ("ORDER BY CASE WHEN a = $1 THEN b ELSE c END LIMIT 5", True),
        ("ORDER BY coalesce(b, $1)", False),
        ("ORDER BY coalesce(b, $1) = $2 DESC, id LIMIT 5", False),
    ],
)
def test_a_guessed_expression_must_be_able_to_skip_rows(shared_app, aim_at, rest, is_suggested):
    aim_at(shared_app)
    with transaction("main", 60) as session:
        baseline = describe(
            session, TableCatalog(session), Query("q", f"SELECT * FROM t {rest}"), 1
        )
    assert bool(baseline["tables"]["t"]["guesses"]) == is_suggested
