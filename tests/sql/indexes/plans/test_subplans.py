"""An EXISTS in an OR runs for few rows, or once into a hash, yet the planner costs it for all."""

import pytest

from support.targets import create_target, really_run, shapes
from unseat.sql import Query, tune_indexes
from unseat.sql.indexes.scoring.baseline import describe
from unseat.sql.target.catalog import TableCatalog
from unseat.sql.target.plans import explain
from unseat.sql.target.session import transaction

SCHEMA = """
    CREATE EXTENSION hypopg;
    CREATE TABLE tickets AS SELECT g AS id, g % 499 AS owner, g % 300 AS team,
           g * 7919 % 10007 AS due FROM generate_series(1, 10000) g;
    ALTER TABLE tickets ADD PRIMARY KEY (id);
    CREATE TABLE comments AS SELECT g / 4 AS ticket, g % 997 AS author, g AS at,
           repeat('p', 200) AS pad FROM generate_series(1, 40000) g;
    CREATE INDEX ON comments (ticket);
    CREATE TABLE parts (LIKE tickets) PARTITION BY HASH (team);
    CREATE TABLE even PARTITION OF parts FOR VALUES WITH (MODULUS 2, REMAINDER 0);
    CREATE TABLE odd PARTITION OF parts FOR VALUES WITH (MODULUS 2, REMAINDER 1);
    INSERT INTO parts TABLE tickets;
    CREATE TABLE watchers AS SELECT g AS ticket, g % 7 AS person FROM generate_series(1, 9000) g"""
COMMENTED = "EXISTS (SELECT FROM comments WHERE ticket = t.id AND author = 7)"
AS_AN_IN = "t.id IN (SELECT ticket FROM comments WHERE author = 7)"


@pytest.fixture(scope="module")
def url(fleet, postgres, hypopg):
    url = create_target(postgres, SCHEMA)
    fleet.worker(f"--target=main={url}", "--concurrency", 1)
    return url


def real_gain(url, sql, advice):
    return 1 - really_run(url, sql, *advice.indexes)[1] / really_run(url, sql)[1]


@pytest.fixture
def session(url, aim_at):
    aim_at(url)
    with transaction("main", 30) as session:
        yield session


def cost_of(session, sql):
    return describe(session, TableCatalog(session), Query("q", sql), 1)["cost"]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM tickets t WHERE owner = 7 OR {}",
        "SELECT count(*) FROM tickets t WHERE id < 5000 AND (owner = 7 OR NOT {})",
        "SELECT * FROM tickets t WHERE owner = 7 OR {} ORDER BY due LIMIT 20",
        "SELECT * FROM tickets t WHERE owner = 7 OR {} LIMIT 20",
        "SELECT * FROM tickets t WHERE {} OR id IN (SELECT ticket FROM watchers WHERE person = 1)",
        "WITH own AS MATERIALIZED (SELECT * FROM tickets t WHERE owner = 7 OR {}) TABLE own",
        "SELECT *, (SELECT count(*) FROM tickets t WHERE owner = 7 OR {0}) "
        "FROM tickets t WHERE owner = 7 OR {0} LIMIT 20",
        "SELECT (SELECT max(person) FROM watchers WHERE ticket = id) FROM tickets t "
        "WHERE owner = 7 OR {}",
        "SELECT * FROM parts t WHERE owner = 7 OR {}",
        "SELECT * FROM watchers WHERE person = 1 "
        "OR ticket IN (SELECT id FROM tickets t WHERE owner = 7 OR {})",
        "SELECT id, {} FROM tickets t",
        "SELECT id, {} FROM parts t",
        "WITH t AS MATERIALIZED (SELECT max(at) AS id FROM comments GROUP BY ticket) "
        "SELECT id, {} FROM t",
        "SELECT id, {} FROM tickets t ORDER BY due LIMIT 20",
        "SELECT * FROM watchers WHERE EXISTS (SELECT FROM tickets t WHERE owner = 7 OR {})",
        "SELECT * FROM comments WHERE EXISTS (SELECT FROM tickets t WHERE {} OR owner = 7) "
        "ORDER BY author",
    ],
)
def test_it_costs_what_the_planner_gives_for_the_same_in(session, sql):
    expected = explain(session, sql.format(AS_AN_IN))["Total Cost"]
    assert cost_of(session, sql.format(COMMENTED)) == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT id, {} FROM tickets t JOIN watchers w ON w.ticket = id",
        "SELECT team, count(*) FILTER (WHERE {}) FROM tickets t GROUP BY team",
    ],
)
def test_above_a_join_or_a_group_it_costs_little_more_than_the_same_in(session, sql):
    expected = explain(session, sql.format(AS_AN_IN))["Total Cost"]
    assert expected <= cost_of(session, sql.format(COMMENTED)) < 1.5 * expected


@pytest.mark.parametrize(
    "test",
    [
        "owner = 7 OR (SELECT max(person) FROM watchers WHERE ticket = id) <> 3",
        "EXISTS (SELECT FROM watchers WHERE ticket = id AND person > due) OR owner <> 7",
        "owner = 7 OR 0 IN (SELECT ticket FROM comments WHERE author = owner)",
        "owner::text <> 'hashed SubPlan 1' OR 0 = ANY(ARRAY(SELECT 1 FROM watchers WHERE id > 0))",
    ],
)
def test_one_that_may_run_in_full_for_each_row_keeps_its_cost(session, test):
    sql = f"SELECT * FROM tickets WHERE id < 100 AND ({test})"
    assert cost_of(session, sql) == pytest.approx(explain(session, sql)["Total Cost"], rel=0.01)


@pytest.mark.parametrize("rows", ["generate_series(1, 50) n", "generate_series(1, 999) n LIMIT 50"])
def test_a_correlated_subquery_around_it_is_corrected_for_each_run(session, rows):
    count = "SELECT count(*) FROM tickets t WHERE due > n AND (owner = 7 OR {})"
    sql = f"SELECT ({count}) FROM {rows}"
    hashed_once = explain(session, "TABLE comments")["Total Cost"]
    scans = 50 * explain(session, "TABLE tickets")["Total Cost"]
    assert scans < cost_of(session, sql.format(COMMENTED)) - hashed_once < 2 * scans


def test_an_exists_around_it_leaves_the_rest_of_the_query_its_cost(client, url):
    allowed = f"SELECT FROM tickets t WHERE team = 3 AND (owner = 7 OR {COMMENTED})"
    sql = f"SELECT * FROM comments WHERE author = 5 AND EXISTS ({allowed})"
    assert real_gain(url, sql, tune_indexes(client, Query("q", sql))) > 0.7


def test_a_large_plan_keeps_the_cost_that_has_it_compiled_unless_its_calls_are_quick(
    client, session
):
    arms = (f"SELECT id FROM tickets t WHERE owner = {n} OR {COMMENTED}" for n in range(12))
    sql = " UNION ALL ".join(arms)
    slow, untimed, quick = (
        tune_indexes(client, Query("q", sql, milliseconds=time), candidates=[["tickets (due)"]])
        for time in (3000, None, 40)
    )
    planned = explain(session, sql)["Total Cost"]
    assert slow.baseline_cost == untimed.baseline_cost == pytest.approx(planned)
    assert quick.baseline_cost < planned / 10


def test_a_join_keeps_the_cost_of_a_subquery_in_its_keys(session):
    count = "(SELECT count(*) FROM watchers WHERE ticket = t.id)"
    joined = f"tickets t JOIN tickets m ON m.id = t.team AND m.owner = {count}"
    sql = f"SELECT {{}} FROM {joined} WHERE t.team < 30"
    watched = "EXISTS (SELECT FROM watchers WHERE ticket = t.id AND person = 3)"
    expected = explain(session, sql.format("1"))["Total Cost"]
    assert cost_of(session, sql.format(watched)) >= expected


def test_a_hash_that_is_tested_first_is_filled_for_the_first_row(session):
    sql = "SELECT * FROM tickets t WHERE {} OR owner <> 7 LIMIT 5"
    assert (
        cost_of(session, sql.format(COMMENTED)) > explain(session, "TABLE comments")["Total Cost"]
    )


def test_the_inner_side_of_a_loop_keeps_its_index(client):
    joined = "(VALUES (3), (4)) v (n) JOIN tickets t ON team = n"
    sql = f"SELECT * FROM {joined} WHERE owner = 7 OR {COMMENTED}"
    assert {index.table for index in tune_indexes(client, Query("q", sql)).details} == {
        "comments",
        "tickets",
    }


def test_it_is_charged_only_for_the_rows_that_pass_the_other_tests(client, url):
    sql = f"SELECT * FROM tickets t WHERE team = 3 AND (owner = 7 OR {COMMENTED})"
    advice = tune_indexes(client, Query("q", sql), candidates=[["tickets (team)"]])
    assert advice.gain == pytest.approx(real_gain(url, sql, advice), abs=0.2)


def test_a_total_beside_a_page_does_not_hide_a_walk_to_the_end(client, url):
    rows = f"FROM tickets t WHERE owner = 7 OR {COMMENTED}"
    sql = f"SELECT *, (SELECT count(*) {rows}) {rows} ORDER BY due LIMIT 20"
    assert real_gain(url, sql, tune_indexes(client, Query("q", sql))) > 0.7


def test_a_walk_in_the_tables_own_order_does_not_bar_the_index_for_a_range(client):
    seen = "(author = 7 OR ticket IN (SELECT ticket FROM watchers))"
    search = f"SELECT * FROM comments WHERE {seen} AND pad || '' LIKE '%x' ORDER BY at DESC LIMIT 5"
    recent = "SELECT * FROM comments WHERE at > 39900"
    advice = tune_indexes(client, [Query("search", search), Query("recent", recent, 5)])
    assert "comments (at)" in shapes(advice)


def test_the_index_that_serves_the_hash_is_advised_with_its_real_gain(client, url):
    sql = f"SELECT * FROM tickets t WHERE owner = 7 OR {COMMENTED}"
    advice = tune_indexes(client, Query("q", sql))
    assert [shape[:16] for shape in shapes(advice)] == ["comments (author"]
    assert advice.gain == pytest.approx(real_gain(url, sql, advice), abs=0.15)


def test_a_hash_that_a_limit_hardly_needs_earns_no_index_on_a_written_table(client):
    first = Query("first", f"SELECT * FROM tickets t WHERE owner <> 77 OR {COMMENTED} LIMIT 5")
    insert = Query("insert", "INSERT INTO comments VALUES (1, 1, 1, '')")
    assert tune_indexes(client, [first, insert]).indexes == []


def test_it_does_not_drown_the_gain_of_another_query(client):
    listed = Query(
        "listed", f"SELECT * FROM tickets t WHERE {COMMENTED.replace('= 7', '> 7')} OR id = 0"
    )
    advice = tune_indexes(
        client, [listed, Query("team", "SELECT id FROM tickets WHERE team = 3", 9)]
    )
    assert advice.changes["team"].share > 0.3
