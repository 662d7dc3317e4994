"""The search for a counterexample."""

import pytest

from support.servers import PostgresServer, newest_postgres
from support.targets import benchmark_module, run
from unseat.core import runtime
from unseat.sql.rewrites.scorer import rewrite

APPLICATION = benchmark_module("rewrites/application")
shows_difference = benchmark_module("rewrites/replay").shows_difference

PAID = "FROM orders WHERE status = 'paid'"
REFUNDED = "FROM orders WHERE status = 'refunded'"
NOT_IN = "SELECT id FROM orders WHERE id NOT IN (SELECT coupon FROM orders)"
NOT_EXISTS = "SELECT id FROM orders o WHERE NOT EXISTS (SELECT FROM orders WHERE coupon = o.id)"
CHAIN = """WITH RECURSIVE up AS (SELECT id, parent_id FROM teams WHERE id = 2 UNION {}
           SELECT t.id, t.parent_id FROM teams t JOIN up ON t.id = up.parent_id) TABLE up"""
WRONG = [
    (f"SELECT id {PAID} ORDER BY created_at", f"SELECT id {PAID}"),
    (f"SELECT id {PAID} AND deleted_at IS NULL", f"SELECT id {PAID}"),
    (f"SELECT count(*) {PAID}", "SELECT 200::bigint"),
    (f"SELECT sum(total) {REFUNDED}", "SELECT sum(total) FROM orders WHERE id < 0"),
    (f"SELECT array_agg(total) {REFUNDED}", f"SELECT ARRAY(SELECT total {REFUNDED})"),
    ("SELECT status FROM orders ORDER BY status LIMIT 1", "SELECT min(status) FROM orders"),
    (NOT_IN, NOT_EXISTS),
    (f"SELECT id {PAID} AND total < 96.5", f"SELECT id {PAID} AND total <= 96.5"),
    (f"SELECT DISTINCT created_at {PAID}", f"SELECT created_at {PAID}"),
    (
        f"SELECT id {PAID} AND id < 40 ORDER BY id",
        f"SELECT id {PAID} AND id < 40 ORDER BY id LIMIT 9",
    ),
    pytest.param(
        f"SELECT created_at {PAID} ORDER BY 1",
        f"SELECT created_at {PAID} ORDER BY 1 LIMIT 200",
        marks=pytest.mark.slow,
    ),
    (f"SELECT array_agg(id ORDER BY id) {PAID}", f"SELECT array_agg(id) {PAID}"),
    (
        f"SELECT id {PAID} AND created_at::date <= '2025-01-02'",
        f"SELECT id {PAID} AND created_at <= '2025-01-02 23:59:59'",
    ),
    (
        f"SELECT rank() OVER (ORDER BY created_at) {PAID}",
        f"SELECT row_number() OVER (ORDER BY created_at) {PAID}",
    ),
    (
        "SELECT (SELECT max(p.id) FROM orders p WHERE p.created_at = o.created_at) FROM orders o",
        "SELECT (SELECT p.id FROM orders p WHERE p.created_at = o.created_at) FROM orders o",
    ),
    ("SELECT id FROM backlog", "SELECT id FROM public.tickets WHERE closed_at IS NULL"),
    ("SELECT DISTINCT reference FROM tickets", "SELECT reference FROM tickets"),
    (
        "SELECT count(*) FROM audit.events WHERE day > '2025-01-01' OR kind = 'x'",
        "SELECT count(*) FROM audit.events_2025 WHERE day > '2025-01-01' OR kind = 'x'",
    ),
    (
        "SELECT id FROM tickets WHERE fields ->> 'channel' <> 'web'",
        """SELECT id FROM tickets WHERE NOT fields @> '{"channel": "web"}'""",
    ),
    (f"SELECT id {PAID} AND length(status) < 9 OR length(status) = 15", f"SELECT id {PAID}"),
    ("SELECT trim(status) FROM orders", "SELECT rtrim(status) FROM orders"),
    (
        "SELECT length(status) FROM orders WHERE status LIKE 'p%d'",
        "SELECT octet_length(status) FROM orders WHERE status LIKE 'p%d'",
    ),
    (
        """SELECT id FROM tickets WHERE fields -> 'via' ->> 'app' = 'ios'""",
        """SELECT id FROM tickets WHERE fields -> 'via' = '{"app": "ios"}'""",
    ),
    (
        "SELECT legs FROM animals WHERE 'a' = ANY (moves)",
        "SELECT legs FROM animals, unnest(moves) AS m WHERE m = 'a'",
    ),
    (
        "SELECT legs FROM animals WHERE traits ? 'fur'",
        "SELECT legs FROM animals WHERE traits -> 'fur' IS NOT NULL",
    ),
    (
        "SELECT legs FROM animals WHERE taxon <@ 'aves'",
        "SELECT legs FROM animals WHERE taxon::text LIKE 'aves%'",
    ),
    ("SELECT legs FROM animals", "SELECT legs FROM ONLY animals"),
    ("""SELECT "Key" FROM "Odd Names" WHERE "it's" <> 'y' """, 'SELECT "Key" FROM "Odd Names"'),
]
RIGHT = [
    (
        "SELECT status FROM orders ORDER BY status LIMIT 1",
        "SELECT min(status) FROM orders HAVING count(*) > 0",
    ),
    ('SELECT DISTINCT lower("Key") FROM "Odd Names"', 'SELECT lower("Key") FROM "Odd Names"'),
    (
        'SELECT a."Key" FROM "Odd Names" a JOIN "Odd Names" b ON a.during && b.during',
        'SELECT "Key" FROM "Odd Names" WHERE NOT isempty(during)',
    ),
    # On these the original often leaves its result to chance, and the two then choose differently.
    (
        "SELECT id FROM orders ORDER BY created_at LIMIT 2",
        "SELECT id FROM orders ORDER BY created_at, total DESC LIMIT 2",
    ),
    (
        "SELECT DISTINCT ON (status) id FROM orders ORDER BY status, created_at",
        """SELECT id FROM (SELECT *, row_number() OVER (PARTITION BY status
           ORDER BY created_at, total) AS n FROM orders) AS o WHERE n = 1 ORDER BY status""",
    ),
    (
        "SELECT string_agg(status, ',') FROM orders",
        "SELECT string_agg(status, ',' ORDER BY id) FROM orders",
    ),
    (
        """SELECT * FROM (SELECT created_at FROM orders GROUP BY 1
           ORDER BY sum(id) LIMIT 1) AS o""",
        """SELECT created_at FROM orders GROUP BY 1 ORDER BY sum(id), 1 DESC LIMIT 1""",
    ),
    # Here it fails on some.
    ("SELECT 100 / (id + coupon) FROM orders", "SELECT 100 / nullif(id + coupon, 0) FROM orders"),
    pytest.param(CHAIN.format("ALL"), CHAIN.format(""), marks=pytest.mark.slow),
    (f"SELECT id {PAID} ORDER BY id", f"SELECT id FROM (SELECT * {PAID} ORDER BY id) AS sorted"),
]
QUICK_PAIRS = (5, 9, 13)


@pytest.mark.parametrize(("original", "wrong"), WRONG)
def test_a_wrong_rewrite_is_refuted_by_rows_that_real_tables_accept(desk, original, wrong):
    score = rewrite(wrong, {"query": original})
    assert (score.metrics["verdict"], score.feasible) == ("different", False)
    tables = score.metrics["counterexample"]
    assert shows_difference(desk, tables, original, wrong)
    assert sum(map(len, tables.values())) <= 4 or "LIMIT" in wrong  # shrinking has a time limit


@pytest.mark.parametrize(
    ("original", "right"),
    [
        *RIGHT,
        *(
            pytest.param(*pair, marks=[] if number in QUICK_PAIRS else [pytest.mark.slow])
            for number, pair in enumerate(APPLICATION.PAIRS)
        ),
    ],
    ids=lambda sql: " ".join(sql.split())[:40],
)
def test_a_right_rewrite_survives(desk, original, right):
    score = rewrite(right, {"query": original})
    assert score.metrics["verdict"] == "same", score.reason
    assert score.metrics["databases"] > 200
    assert not [note for note in score.metrics["notes"] if "shows little" in note]


@pytest.mark.parametrize(
    ("original", "wrong", "safe_if"),
    [
        (NOT_IN, NOT_EXISTS, ["orders.coupon were NOT NULL"]),
        (*WRONG[1], ["orders had CHECK (deleted_at IS NULL)"]),
        (*WRONG[8], ["orders.created_at were UNIQUE"]),
        (*WRONG[0], []),
    ],
)
def test_the_constraint_that_would_make_it_safe_is_named(desk, original, wrong, safe_if):
    score = rewrite(wrong, {"query": original})
    assert score.metrics["present_rows"] == "same"
    assert score.metrics["difference"]["safe_if"] == safe_if
    assert all(words in score.reason for words in safe_if)


@pytest.mark.parametrize(("where", "is_only"), [("", True), ("WHERE id > 1", False)])
def test_it_is_said_if_empty_tables_are_the_only_difference(desk, where, is_only):
    original = f"SELECT title FROM tickets {where} ORDER BY title LIMIT 1"
    score = rewrite(f"SELECT min(title) FROM tickets {where}", {"query": original})
    assert score.metrics["counterexample"] == {"tickets": []}
    assert any("only difference" in note for note in score.metrics["notes"]) == is_only


@pytest.mark.slow
def test_constraints_of_postgres_18_that_promise_less_are_not_relied_on(aim_at):
    schema = """
        CREATE EXTENSION btree_gist;
        CREATE TABLE rooms (id int, during daterange, PRIMARY KEY (id, during WITHOUT OVERLAPS));
        CREATE TABLE stays (id int NOT NULL, during daterange NOT NULL, guests int,
                            FOREIGN KEY (id, PERIOD during) REFERENCES rooms);
        ALTER TABLE stays ADD NOT NULL guests NOT VALID"""
    with PostgresServer(bin_folder=newest_postgres()) as server:
        run(url := server.create_database(), schema)
        aim_at(url)
        for wrong in ("count(*) FROM stays", "count(guests) FROM stays NATURAL JOIN rooms"):
            score = rewrite(f"SELECT {wrong}", {"query": "SELECT count(guests) FROM stays"})
            assert score.metrics["verdict"] == "different"


def test_a_search_repeats_exactly(desk):
    first = rewrite(NOT_EXISTS, {"query": NOT_IN})
    runtime.install(runtime.LocalRuntime())  # with nothing remembered
    assert rewrite(NOT_EXISTS, {"query": NOT_IN}) == first


def test_an_order_that_only_the_plan_gives_is_not_enough(desk):
    grouped = "SELECT id FROM orders GROUP BY id"
    assert rewrite(grouped, {"query": f"{grouped} ORDER BY id"}).metrics["counterexample"]


def test_a_database_grows_past_a_count(desk):
    query = "SELECT status FROM orders GROUP BY 1 HAVING count(DISTINCT total) {} 15"
    score = rewrite(query.format(">"), {"query": query.format(">=")})
    assert len(score.metrics["counterexample"]["orders"]) == 15


@pytest.mark.slow
def test_a_recursion_that_never_ends_is_a_difference(desk):
    assert "never ends" in rewrite(CHAIN.format("ALL"), {"query": CHAIN.format("")}).reason


@pytest.mark.parametrize(
    ("original", "candidate", "verdict", "words"),
    [
        (
            "SELECT spent_on(id) FROM tickets",
            "SELECT (SELECT sum(spent) FROM replies WHERE ticket_id = id) FROM tickets",
            "same",
            "cannot reach inside spent_on()",
        ),
        (
            "SELECT id FROM tickets WHERE spent_on(id) > 0 AND deleted_at IS NULL",
            "SELECT id FROM tickets WHERE spent_on(id) > 0",
            "different",
            "cannot reach inside spent_on()",
        ),
        (
            f"SELECT id {PAID} AND false",
            f"SELECT id {PAID} AND id <> id",
            "inconclusive",
            "never got",
        ),
        ("SELECT ctid FROM orders", "SELECT o.ctid FROM orders o", "same", "no generated database"),
        (
            f"SELECT id {PAID} AND deleted_at IS NULL",
            f"SELECT id {PAID} AND ctid IS NOT NULL",
            "inconclusive",
            "keeps the search from running",
        ),
        (
            f"SELECT id {PAID} ORDER BY 1",
            f"SELECT id {PAID} ORDER BY 1 LIMIT 5000",
            "inconclusive",
            "5,000",
        ),
        (
            f"SELECT id {PAID} AND extract(year FROM now()) > 2000",
            f"SELECT id {PAID}",
            "inconclusive",
            "clock",
        ),
        (
            f"SELECT id {REFUNDED}",
            f"SELECT o.id {REFUNDED.replace('orders', 'orders o')}",
            "same",
            "no rows on this data",
        ),
    ],
)
def test_what_the_search_cannot_reach_is_said(desk, original, candidate, verdict, words):
    score = rewrite(candidate, {"query": original})
    assert score.metrics["verdict"] == verdict, score.reason
    assert words in " ".join([score.reason or "", *score.metrics["notes"]])


def test_parameters_get_real_values_and_then_generated_ones(desk):
    query = "SELECT id FROM orders WHERE status = $1 AND total + 0 < $2"
    problem = {"query": query, "samples": [["'paid'", "50"]]}
    assert rewrite(query.replace(" + 0", ""), {"query": query}).feasible
    fixed = rewrite(query.replace("$1", "'paid'"), problem)
    assert (fixed.metrics["present_rows"], fixed.metrics["verdict"]) == ("same", "different")
    assert fixed.metrics["difference"]["parameters"]
    assert "with $1 = 'paid', $2 = 50" in rewrite(query.replace("<", "<="), problem).reason
    optional = {"query": "SELECT id FROM orders WHERE $1::text IS NULL OR status = $1"}
    required = rewrite(
        "SELECT id FROM orders WHERE status = $1", optional | {"samples": [["'new'"]]}
    )
    assert required.metrics["difference"]["parameters"] == [None]
