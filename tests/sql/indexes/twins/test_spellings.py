"""What is read from a test's text is what Postgres finds when it runs the test."""

import pytest

from support.targets import run
from unseat.sql.target.catalog import TableCatalog
from unseat.sql.target.comparable import comparable_terms
from unseat.sql.target.selectivity import least_passing
from unseat.sql.target.session import transaction

SCHEMA = """
    CREATE TABLE t AS SELECT CASE WHEN g % 10 > 0 THEN g % 10 = 1 END AS flag,
           CASE WHEN g % 10 < 7 THEN 'done' WHEN g % 10 = 7 THEN 'a,b' ELSE 'a' END AS state,
           CASE WHEN g % 10 < 9 THEN 0.00 ELSE 1 END AS amount,
           CASE WHEN g % 10 = 0 THEN g END AS gone, (g % 10 / 10.0)::real AS share
    FROM generate_series(1, 1000) g"""


@pytest.fixture(scope="module")
def url(postgres):
    url = postgres.create_database()
    run(url, SCHEMA, "ANALYZE")
    return url


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("flag = false", "NOT flag", True),
        ("flag <> false", "flag", True),
        ("flag = true", "NOT flag", False),
        ("flag IS NOT TRUE", "NOT flag", False),
        ("state = ANY (ARRAY['done'::text, 'a'::text])", "state = ANY ('{done,a}'::text[])", True),
        ("state = ANY (ARRAY['a,b'])", "state = ANY ('{a,b}')", False),
        ("state <> ALL (ARRAY['a', 'null'])", "state <> ALL ('{a,null}')", False),
        ("gone = ANY (ARRAY[10, 20])", "gone = ANY ('{10,20}'::integer[])", True),
        ("share = ANY (ARRAY[0.1::real])", "share = ANY (ARRAY[0.1::float8])", False),
        ("share = ANY ('{0.1}'::real[])", "share = ANY ('{0.1}'::float8[])", False),
        ("state SIMILAR TO 'a%'", "state SIMILAR TO 'd%'", False),
        ("pg_catalog.btrim(state, 'a'::text) = ''", "btrim(state, 'a') = ''", True),
    ],
)
def test_two_spellings_are_the_same_only_if_each_row_agrees(url, one, other, is_same):
    agree = f"SELECT bool_and(({one}) IS NOT DISTINCT FROM ({other})) FROM t"
    assert run(url, agree) == [(is_same,)]
    assert (comparable_terms(one) == comparable_terms(other)) == is_same


@pytest.mark.parametrize(
    ("test", "least"),
    [
        ("NOT flag", 0.8),
        ("flag IS FALSE", 0.8),
        ("flag IS NOT TRUE", 0.8),
        ("flag", 0),
        ("flag IS UNKNOWN", 0),
        ("gone IS NULL", 0.9),
        ("gone IS NOT NULL", 0.1),
        ("state = 'done'::text", 0.7),
        ("state <> 'a'", 0.7),
        ("state <> 'done'", 0),
        ("amount <> 0", 0),
        ("upper(state) = 'done'", 0),
        ("NOT (gone IS NULL)", 0),
        ("t.* IS NOT NULL", 0),
    ],
)
def test_at_least_that_share_of_the_rows_passes(url, aim_at, test, least):
    aim_at(url)
    with transaction("main", 30) as session:
        catalog = TableCatalog(session)
        assert least_passing(test, catalog.columns(catalog.find("t"))) == pytest.approx(least)
    [(passing,)] = run(url, f"SELECT count(*) FROM t WHERE {test}")
    assert passing >= round(1000 * least)
