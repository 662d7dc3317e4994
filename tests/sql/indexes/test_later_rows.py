"""A row that the table takes today is still taken once the advice is built."""

import math

import psycopg
import pytest

from support.targets import run, serve_with_a_clone, shapes
from unseat.sql import Query, tune_indexes
from unseat.sql.indexes.definitions import index_set
from unseat.sql.indexes.scoring.facts import look_up
from unseat.sql.target.catalog import TableCatalog
from unseat.sql.target.length_checks import most_characters
from unseat.sql.target.session import transaction

SCHEMA = """
    CREATE EXTENSION hypopg;
    CREATE TABLE free AS SELECT g * 7919 % 160 AS k, 'state' || g % 7 AS state,
           jsonb_build_object('n', g) AS doc, repeat('p', 90) AS pad
    FROM generate_series(1, 20000) AS g;
    CREATE TABLE alarms AS SELECT 's' || g % 5 AS state, 'site' || g % 7 AS site, g AS seen,
           'o' || g % 11 AS owner, 'l' || g % 3 AS level, text 'z' AS zone, 'n' || g AS note,
           repeat('p', 300) AS pad, timestamp '2025-01-01' AS raised,
           (g % 20 / 19) * 1000 * g AS ttl
    FROM generate_series(1, 20000) AS g;
    CREATE TABLE checked AS TABLE free;
    ALTER TABLE checked ADD CHECK (char_length(state) <= 20);
    CREATE DOMAIN positive AS int CHECK (VALUE > 0);
    CREATE DOMAIN brief AS text CHECK (length(VALUE) < 9);
    CREATE DOMAIN filled AS text CHECK (VALUE <> '');
    CREATE FUNCTION plus(text, int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT $1::int + $2';
    CREATE OPERATOR ### (LEFTARG = text, RIGHTARG = int, FUNCTION = plus);
    CREATE TYPE word_range AS RANGE (SUBTYPE = text);
    CREATE COLLATION caseless (PROVIDER = icu, LOCALE = 'und-u-ks-level2', DETERMINISTIC = false);
    CREATE TABLE sorts (
        a int, b int, big int8, n numeric, ts timestamp, s varchar(20), doc jsonb, js json,
        ip inet, during tstzrange, words word_range, spans int4multirange,
        brief brief, filled filled,
        padded bpchar CHECK (length(padded) < 9),
        folded text COLLATE caseless CHECK (folded IN ('new', 'old')));
    INSERT INTO sorts VALUES (1, 1, 1, 1, now(), '1', '{"n": 1}')"""


@pytest.fixture(scope="module")
def url(fleet, postgres, hypopg):
    return serve_with_a_clone(fleet, postgres, SCHEMA)


def unfinished(table):
    return Query("q", f"SELECT count(*) FROM {table} WHERE k = 5 AND state NOT LIKE '%e3'", 100)


@pytest.mark.parametrize("verify_db", [None, "clone"])
def test_text_that_no_key_searches_is_stored_only_if_a_check_limits_it(client, verify_db):
    found = tune_indexes(client, [unfinished("free")], verify_db=verify_db)
    assert shapes(found) == ["free (k)"]
    [index] = tune_indexes(client, [unfinished("checked")], verify_db=verify_db).details
    assert "state" in index.statement and index.warnings == []


@pytest.mark.parametrize("verify_db", [None, "clone"])
def test_a_key_that_can_raise_an_error_is_only_suggested(client, verify_db):
    query = Query("q", "SELECT * FROM free WHERE (doc ->> 'n')::int = 5", 100)
    found = tune_indexes(client, query, verify_db=verify_db)
    [suggestion] = found.suggestions
    assert (found.indexes, found.skipped_indexes) == ([], {})
    assert "'n'" in suggestion.statement and "a write would fail if" in suggestion.reason


def test_a_users_own_set_is_warned_of_both(client):
    query = Query("n", "SELECT * FROM free WHERE (doc ->> 'n')::int = 5", 100)
    own = ["free (((doc ->> 'n')::int))", "free (k) INCLUDE (state)"]
    found = tune_indexes(client, [query, unfinished("free")], candidates=[own])
    cast, included = sorted(index.warnings for index in found.details)
    assert "a write fails if" in cast[0] and "2,700 bytes" in included[0]


def test_an_earlier_runs_winner_does_not_stand_if_it_is_unsafe(client):
    own, query = ["free (k) INCLUDE (state)"], unfinished("free")
    assert shapes(tune_indexes(client, query, candidates=[own], study="earlier")) == own
    found = tune_indexes(client, query, study="earlier")
    assert shapes(found) == ["free (k)"]
    [reason] = found.skipped_indexes.values()
    assert reason == "it is in the study's incumbent, but state can be too long for a btree"


@pytest.mark.parametrize(
    ("table", "own", "width"), [("free", "(k, state)", None), ("checked", "(k) INCLUDE (state)", 1)]
)
def test_nor_does_one_that_this_search_could_not_have_found(client, table, own, width):
    query, study = unfinished(table), f"earlier {table}"
    assert tune_indexes(client, query, candidates=[[f"{table} {own}"]], study=study).indexes
    assert shapes(tune_indexes(client, query, max_width=width, study=study)) == [f"{table} (k)"]


def facts_of(url, aim_at, index):
    aim_at(url)
    with transaction("main", 30) as session:
        [facts] = look_up(index_set(index), TableCatalog(session)).values()
    return facts


@pytest.mark.parametrize(
    ("expression", "row"),
    [
        ("extract(epoch FROM ts)::int", "ts = '2040-01-01'"),
        ("extract(year FROM ts)::int", "ts = 'infinity'"),
        ("n::numeric(8, 2)", "n = 1e7"),
        ("n::float8", "n = 1e400"),
        ("to_timestamp(big)", "big = 1700000000000000"),
        ("jsonb_path_query_first(doc, 'strict $.n')", "doc = '{}'"),
        ("doc - 'u'", "doc = '1'"),
        ("a::positive", "a = 0"),
        ("s ### 1", "s = 'x'"),
        ("a + b", "a = 2147483647, b = 1"),
        ("big * 1000", "big = 1e17"),
        ("a / -1", "a = -2147483648"),
        ("a % b", "b = 0"),
        ("ts + b * interval '1 day'", "b = 2147483647"),
        ("ts + interval '00:02:00' * b::float8", "b = -2147483648"),
        ("ts + interval '00:00:01' * big::float8", "big = 1e17"),
        ("substr(s, 1, b)", "b = -1"),
        ("js ->> 'n'", r"""js = '{"n": 1, "x": "\u0000"}'"""),
        ("a * length(n::text)", "a = 2147483647, n = 10"),
        ("ip & '255.0.0.0'", "ip = '::1'"),
        ("s ~ s", "s = '('"),
        ("ts AT TIME ZONE s", "s = 'Nowhere'"),
    ],
)
def test_what_a_row_can_break_is_known_as_a_key_and_in_a_predicate(url, aim_at, expression, row):
    with pytest.raises(psycopg.DatabaseError) as raised:
        run(url, f"WITH new AS (UPDATE sorts SET {row} RETURNING *) SELECT {expression} FROM new")
    assert raised.value.sqlstate[:2] in ("22", "23", "0A")
    for index in (f"sorts (({expression}))", f"sorts (a) WHERE ({expression}) IS NULL"):
        assert "a write would fail if" in facts_of(url, aim_at, index).hazard


@pytest.mark.parametrize(
    "expression",
    [
        "(ts AT TIME ZONE 'UTC')::date",
        "date_trunc('day', ts)",
        "extract(year FROM ts)",
        "upper(trim(s::text))",
        "coalesce(doc ->> 'a', doc #>> '{b,c}', '') || s",
        "CASE WHEN s LIKE 'a%' OR a IN (1, 2) THEN greatest(a, b) END",
        "split_part(s, '@', 2)",
        "a::bigint",
        "coalesce(a, 0)::numeric",
        "extract(month FROM ts)::int",
        "date_bin('1 hour', ts, '2000-01-01')",
        "position('7' IN s)",
        "a % 16",
        "mod(a, -2)",
        "a / 0.5",
        "a & 4",
        "n * (1 - n)",
    ],
)
def test_everyday_expressions_are_known_to_be_safe(url, aim_at, expression):
    assert facts_of(url, aim_at, f"sorts (({expression}))").hazard is None


@pytest.mark.parametrize(
    "expiry", ["ts + interval '00:01:00' * b::float8", "ts - b::float8 * interval '00:00:00.001'"]
)
def test_any_integer_of_minutes_or_less_can_be_added_to_a_time(url, aim_at, expiry):
    extremes = "(VALUES (-2147483648), (2147483647)) AS limits (b)"
    times = "unnest('{0001-01-01, 9999-12-31, infinity}'::timestamp[]) AS ts"
    assert run(url, f"SELECT count({expiry}) FROM {extremes}, {times}") == [(6,)]
    assert facts_of(url, aim_at, f"sorts (({expiry}))").hazard is None


def test_a_rare_search_for_expired_rows_gets_a_partial_index_on_their_expiry(client):
    sql = """SELECT * FROM alarms WHERE coalesce(ttl, 60) <> 0
             AND raised + interval '1 second' * ttl < $1"""
    query = Query("q", sql, 50, (("'2025-01-02'",), ("'2025-01-03'",)))
    [index] = shapes(tune_indexes(client, query, verify_db="clone"))
    assert index.startswith("alarms ((raised + ") and index.endswith("(ttl, 60) <> 0")


def test_without_a_clone_a_range_of_an_expression_is_suggested(client):
    sql = "SELECT * FROM alarms WHERE raised + interval '1 second' * ttl > '2025-08-19'"
    [suggestion] = tune_indexes(client, Query("q", sql, 50)).suggestions
    assert "((raised + " in suggestion.statement and "no statistics" in suggestion.reason


def test_an_id_of_zero_is_only_an_example(client):
    query = Query("q", "SELECT * FROM alarms WHERE ttl = 19000 AND seen <> 0", 50)
    assert shapes(tune_indexes(client, query)) == ["alarms (ttl)"]


@pytest.mark.parametrize("groups", ["state, site, level, zone", "state, site, note"])
def test_neither_five_texts_nor_free_text_are_keys_just_to_cover_a_query(client, groups):
    sql = f"SELECT count(*) FROM alarms WHERE owner = 'o1' GROUP BY {groups}"
    assert shapes(tune_indexes(client, Query("q", sql, 50))) == ["alarms (owner)"]


def test_text_that_is_searched_or_grouped_is_a_further_key_where_that_covers_the_query(client):
    sql = """SELECT level, count(*) FROM alarms WHERE state IN ('s1', 's2') AND site = 'site3'
             AND owner IN ('o1', 'o2', 'o3') AND seen <= 19000 GROUP BY level"""
    [index] = tune_indexes(client, Query("q", sql, 100), verify_db="clone").details
    assert all(name in index.statement for name in ("level", "state", "site", "owner", "seen"))
    assert "2,700 bytes" in index.warnings[0]


@pytest.mark.parametrize(
    ("column", "fits"),
    [
        ("during", True),
        ("words", False),
        ("spans", False),
        ("padded", False),
        ("folded", False),
        ("brief", True),
        ("filled", False),
    ],
)
def test_which_types_keep_a_value_short(url, aim_at, column, fits):
    assert (facts_of(url, aim_at, f"sorts (a) INCLUDE ({column})").hazard is None) == fits


@pytest.mark.parametrize(
    ("check", "most"),
    [
        ("length(t) <= 40", 40),
        ("octet_length(t) < 40 AND t <> ''", 40),
        ("char_length(v) BETWEEN 1 AND 30", 30),
        ("t IN ('new', 'closed')", 6),
        ("v IN ('new', 'closed')", 6),
        ("t IS NULL OR t = 'new' OR length(t) = 8", 8),
        ("40 >= length(t)", 40),
        ("'new' = t OR 9 > char_length(t)", 9),
        ("3 < length(t)", None),
        ("'new' = ANY (ARRAY[t, 'new'])", None),
        ("length(t) > 3", None),
        ("t <> 'new'", None),
        ("t IN ('new', NULL)", None),
        ("t NOT IN ('new', 'old')", None),
        ("t IS DISTINCT FROM 'new'", None),
        ("t IS NOT NULL OR t = 'new'", None),
        ("NOT length(t) <= 40", None),
        ("length(t) <= 40 OR t LIKE 'x%'", None),
        ("length(t) <= 40 OR v IS NULL", None),
        ("length(btrim(t)) <= 40", None),
        ("length(t::varchar(9)) <= 40", None),
        ("t::varchar(3) = 'new'", None),
        ("length(t) <= 5000", None),
    ],
)
def test_which_checks_keep_text_short(url, aim_at, check, most):
    run(
        url,
        "DROP TABLE IF EXISTS limited",
        f"CREATE TABLE limited (t text, v varchar, CHECK ({check}))",
    )
    aim_at(url)
    with transaction("main", 30) as session:
        catalog = TableCatalog(session)
        columns = catalog.columns(catalog.find("limited")).values()
    assert [column.limit for column in columns if column.is_bounded] == [most] * bool(most)


def test_a_check_counts_only_if_it_holds_for_all_of_the_table(url, aim_at):
    run(
        url,
        "CREATE TABLE parted (k int, a text, b text, c text CHECK (length(c) < 9)) "
        "PARTITION BY LIST (k)",
        "CREATE TABLE part (c text CONSTRAINT parted_c_check CHECK (length(c) < 9), "
        "b text CHECK (length(b) < 9), a text, k int)",
        "ALTER TABLE parted ATTACH PARTITION part DEFAULT",
        "ALTER TABLE parted ADD CHECK (length(a) < 9) NOT VALID",
    )
    assert facts_of(url, aim_at, "parted (a, b, c)").unlimited == ["a", "b"]


def test_the_tightest_check_sets_the_limit():
    assert most_characters(["(length(t) <= 9)", "(length(t) <= 5)", "(t ~ 'x'::text)"]) == 5
    assert most_characters([]) == math.inf
