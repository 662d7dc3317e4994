"""hypopg is never given a partial or an expression index where it would misread the columns."""

import pytest

from support.targets import create_target
from unseat.sql.indexes.scoring.estimates.first_tables import later_tables
from unseat.sql.indexes.scoring.scorers import index_sets
from unseat.sql.target.catalog import TableCatalog
from unseat.sql.target.plans import explain
from unseat.sql.target.session import transaction

SCHEMA = """
    CREATE EXTENSION hypopg;
    CREATE TABLE pay AS
    SELECT g AS id, g % 977 AS cents, g % 500 AS shop, 'Name ' || g AS name, md5(g::text) AS pad,
           CASE WHEN g > 19980 THEN 'open' ELSE 'paid' END AS state
    FROM generate_series(1, 20000) g;
    ALTER TABLE pay ADD PRIMARY KEY (id);
    CREATE TABLE shop AS SELECT g AS id FROM generate_series(1, 500) g;
    CREATE VIEW paid AS SELECT * FROM pay WHERE cents > 0;
    CREATE VIEW removed AS SELECT shop.id FROM shop LEFT JOIN pay USING (id);
    CREATE FUNCTION inlined() RETURNS SETOF pay STABLE LANGUAGE sql AS 'TABLE pay';
    CREATE TABLE base (id int); CREATE TABLE heir () INHERITS (base)"""


@pytest.fixture(scope="module")
def url(postgres, hypopg):
    url = create_target(postgres, SCHEMA)
    yield url
    postgres.drop_database(url)


@pytest.fixture
def costs(url, aim_at, tmp_path):
    def without_and_with(sql, index):
        aim_at(url)
        (path := tmp_path / "query.sql").write_text(sql)
        return [s.metrics["cost"] for s in index_sets([[], [index]], {"workload": [str(path)]})]

    return without_and_with


@pytest.mark.parametrize(
    ("sql", "later"),
    [
        ("SELECT FROM pay", ""),
        ("SELECT FROM pay JOIN shop USING (id)", "shop"),
        ("SELECT FROM shop, pay", "pay"),
        ("SELECT FROM pay a LEFT JOIN pay b USING (id)", "pay"),
        ("SELECT FROM (SELECT FROM pay) sub", "pay"),
        ("SELECT FROM shop, LATERAL (SELECT FROM pay WHERE shop = shop.id LIMIT 1) sub", ""),
        ("SELECT (SELECT cents FROM pay WHERE id = shop.id) FROM shop", ""),
        ("SELECT FROM shop WHERE id IN (SELECT shop FROM pay)", "pay"),
        ("SELECT FROM shop WHERE EXISTS (SELECT FROM pay WHERE shop = shop.id LIMIT 1)", "pay"),
        ("WITH w AS (SELECT FROM pay) SELECT FROM w", "pay"),
        ("SELECT FROM pay UNION ALL SELECT FROM shop", "pay shop"),
        ("SELECT FROM paid", "pay"),
        ("SELECT FROM pay, removed", "pay shop"),
        ("SELECT FROM pay, inlined()", "pay"),
        ("SELECT FROM base", "base heir"),
    ],
)
def test_a_table_is_first_only_if_every_use_of_it_is(url, aim_at, sql, later):
    aim_at(url)
    with transaction("main", 10) as session:
        plan = explain(session, sql, verbose=True)
        assert later_tables(sql, plan, TableCatalog(session)) == set(later.split())


def test_an_expression_on_a_later_table_does_not_make_explain_fail(costs):
    sql = "SELECT count(*) FROM (SELECT shop AS n FROM pay WHERE shop = 7) AS sub"
    without, with_index = costs(sql, "pay (shop, lower(name))")
    assert with_index < without / 2


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM pay WHERE state = 'open'",
        "SELECT * FROM paid WHERE state = 'open'",
        "SELECT * FROM pay WHERE id IN (SELECT id FROM pay WHERE state = 'open' LIMIT 50)",
        "SELECT * FROM pay WHERE id = (SELECT min(cents) FROM pay WHERE state = 'open')",
    ],
)
def test_a_partial_index_shows_its_gain_wherever_its_table_stands(costs, sql):
    without, partial = costs(sql, "pay (cents) WHERE state = 'open'")
    assert partial < without / 2
