"""Advice that would fail to build, refuse a later row, or drop what is in use."""

import subprocess

import pytest
from psycopg.errors import QueryCanceled

from support.targets import create_target, run
from unseat.sql import Query, tune_indexes
from unseat.sql.indexes.definitions import index_set
from unseat.sql.indexes.output import print_advice
from unseat.sql.indexes.scoring.builders import Hypothetical
from unseat.sql.indexes.scoring.facts import gather_facts, look_up
from unseat.sql.target.catalog import TableCatalog
from unseat.sql.target.session import transaction

SCHEMA = """
    CREATE EXTENSION hypopg; CREATE EXTENSION citext;
    CREATE VIEW n AS SELECT g, md5(g::text) AS pad FROM generate_series(1, 4000) AS g;
    CREATE TABLE mixed AS SELECT CASE WHEN g % 2 = 0 THEN g::text ELSE 'w' END AS v,
                                 CASE WHEN g % 2 = 0 THEN 'number' ELSE 'word' END AS kind,
                                 g AS a, g % 100 AS b, pad FROM n;
    CREATE TABLE docs AS SELECT jsonb_build_object('n', g, 'note', CASE WHEN g = 7
        THEN (SELECT string_agg(pad, '') FROM n WHERE g < 200) ELSE pad END) AS doc FROM n;
    CREATE TABLE wide AS SELECT g::varchar(600) AS a, g::varchar(600) AS b,
                                repeat(pad, 5) AS pad FROM n;
    CREATE TABLE params AS SELECT g::varchar(8000) AS value, pad FROM n;
    CREATE TABLE tags AS TABLE params; INSERT INTO tags SELECT 'usual' FROM n, (VALUES (1), (2)) v;
    CREATE TABLE names AS SELECT g::text AS name, pad FROM n;
    CREATE TABLE links AS SELECT repeat(pad, CASE g WHEN 7 THEN 20 ELSE 1 END) AS url,
                                 'tag'::varchar(5) AS tag, 'short' AS kind,
                                 repeat(pad, CASE g WHEN 7 THEN 999 ELSE 1 END) AS packed FROM n;
    CREATE TABLE blobs AS SELECT url::bytea AS long, md5(url)::bytea AS short FROM links;
    CREATE TABLE titles AS SELECT url AS title FROM links;
    CREATE TABLE pages AS SELECT url::varchar(660) FROM links;
    CREATE FUNCTION to_date(text) RETURNS date IMMUTABLE LANGUAGE plpgsql
        AS 'BEGIN RETURN make_date($1::int, 1, 1); END';
    CREATE TABLE new (id int); CREATE INDEX for_later ON new (id);
    CREATE TABLE lines AS SELECT g || E'\\t' || pad AS line FROM n;
    CREATE TABLE p (id int, c int) PARTITION BY RANGE (id);
    CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (0) TO (10);
    CREATE TABLE p2 PARTITION OF p DEFAULT;
    CREATE INDEX half ON ONLY p (c); CREATE INDEX half_1 ON p1 (c);
    ALTER INDEX half ATTACH PARTITION half_1;
    CREATE INDEX not_begun ON ONLY p (id);
    CREATE TABLE years (y int, m int, c int, pad text) PARTITION BY LIST (y);
    CREATE TABLE this_year PARTITION OF years FOR VALUES IN (1);
    CREATE TABLE next_year PARTITION OF years FOR VALUES IN (2) PARTITION BY LIST (m);
    INSERT INTO years SELECT 1, 1, * FROM n;
    CREATE TABLE last_year PARTITION OF years FOR VALUES IN (0);
    CREATE INDEX adopted ON last_year (c); CREATE INDEX wider ON last_year (c, m);
    CREATE INDEX for_statistics ON names (length(pad));
    CREATE TABLE kinds (k int, v text, note text) PARTITION BY LIST (k);
    CREATE TABLE numbers PARTITION OF kinds FOR VALUES IN (1);
    CREATE TABLE words PARTITION OF kinds DEFAULT;
    INSERT INTO kinds SELECT 1, * FROM n;
    INSERT INTO kinds SELECT 2, 'word', string_agg(pad, '') FROM n WHERE g < 200;
    CREATE FUNCTION number(t text) RETURNS int IMMUTABLE LANGUAGE plpgsql
        AS $$ BEGIN IF t = 'w' THEN RAISE 'not a number'; END IF; RETURN t; END $$"""
QUERIES = {
    "cast": "SELECT * FROM mixed WHERE kind = 'number' AND v::int = 50",
    "ratio": "SELECT * FROM mixed WHERE b > 0 AND a / b = 77",
    "number": "SELECT * FROM docs WHERE (doc ->> 'n')::int = 5",
    "note": "SELECT * FROM docs WHERE doc ->> 'note' = 'x'",
    "wide": "SELECT a, b FROM wide WHERE a BETWEEN '10' AND '13'",
    "param": "SELECT * FROM params WHERE value = '5'",
    "tag": "SELECT * FROM tags WHERE value = '5'",
    "name": "SELECT * FROM names WHERE name = '5'",
    "url": "SELECT * FROM links WHERE url = '5'",
    "packed": "SELECT * FROM links WHERE packed = '5'",
    "long_blob": "SELECT * FROM blobs WHERE long = '5'",
    "short_blob": "SELECT * FROM blobs WHERE short = '5'",
    "title": "SELECT * FROM titles ORDER BY title LIMIT 5",
    "page": "SELECT * FROM pages WHERE lower(url) = '5'",
    "nested": "SELECT * FROM (SELECT names.name AS names_name, names.pad AS names_pad FROM names "
    "WHERE name IN ($1, $2, $3, $4, $5)) AS found",
    "year": "SELECT * FROM years WHERE c = 5",
    "kind": "SELECT * FROM kinds WHERE k = 1 AND v::int = 5",
    "kind_note": "SELECT * FROM kinds WHERE k = 1 AND note = '5'",
    "raise": "SELECT * FROM mixed WHERE kind = 'number' AND number(v) = 50",
    "tab": "SELECT * FROM lines WHERE split_part(line, E'\\t', 1) = '5'",
}


@pytest.fixture(scope="module")
def url(postgres, hypopg):
    return create_target(postgres, SCHEMA)


@pytest.fixture(scope="module")
def advice(fleet, url):
    fleet.worker(f"--target=main={url}", "--concurrency", 1)
    with fleet.connect() as client:
        return tune_indexes(client, [Query(name, sql) for name, sql in QUERIES.items()])


def test_the_script_builds_what_was_advised_and_long_rows_still_fit(advice, postgres, url, capsys):
    print_advice(advice)
    psql = [postgres.program("psql"), "-qX", "-v", "ON_ERROR_STOP=1", url]
    script = capsys.readouterr().out
    assert "(SELECT ... FROM names WHERE name IN ($1, ..., $5))" in script
    subprocess.run(psql, input=script, text=True, check=True)
    run(url, "INSERT INTO params SELECT string_agg(pad, '') FROM n WHERE g < 200")
    assert "params USING hash (value)" in script
    assert "Index" in str(run(url, f"EXPLAIN {QUERIES['tab']}"))
    long = "SELECT string_agg(chr(20000 + g * g % 19997), '') FROM n WHERE g <= 600"
    run(url, f"INSERT INTO wide SELECT s, reverse(s) FROM ({long}) AS long (s)")


def test_one_long_value_rules_a_btree_out_though_it_is_stored_in_its_row(advice, url):
    toast = "SELECT pg_relation_size(reltoastrelid) FROM pg_class WHERE relname = 'links'"
    assert run(url, toast) == [(0,)]
    advised = [index.partition(" ON ")[2] for index in advice.indexes if " links " in index]
    assert advised == ["links USING hash (packed)", "links USING hash (url)"]


def test_bytes_are_as_long_as_text(advice):
    warnings = {index.statement.partition(" ON ")[2]: index.warnings for index in advice.details}
    assert warnings["blobs USING hash (long)"] == [] and "blobs (long)" not in warnings
    assert "2,700 bytes" in warnings["blobs (short)"][0]


def test_a_long_value_is_no_risk_where_its_type_limits_it(advice):
    [index] = [index for index in advice.details if index.table == "pages"]
    assert "(lower(" in index.statement and index.warnings == []


@pytest.mark.parametrize(
    ("keys", "fits"),
    [
        ("substr(url, 1, 600)", True),
        ("kind, substr(url, 1, 500)", True),
        ("kind, substr(url, 1, 600)", False),
        ("left(url, 300), right(packed, 300)", True),
        ("left(left(url, 600), 400), md5(packed)", True),
        ("substr(url, 1, 500), substr(packed, 1, 500)", False),
        ("(substr(url, 1, 500) || substr(packed, 1, 500))", False),
        ("left(tag || url, 600), left(packed, 600)", False),
        ("left(tag, 600), left(packed, 600)", True),
        ("(url::varchar(400)), (packed::varchar(400))", False),
        ("(url::varchar(335)), (packed::varchar(335))", False),
    ],
)
def test_parts_of_long_values_must_fit_an_entry_together(url, aim_at, keys, fits):
    aim_at(url)
    with transaction("main", 30) as session:
        [facts] = look_up(index_set(f"links ({keys})"), TableCatalog(session)).values()
    assert (not facts.long_columns) == fits


def test_a_sort_by_long_text_is_told_why_it_gets_no_index(advice):
    assert "title can be too long" in advice.skipped_indexes["CREATE INDEX ON titles (title)"]


def test_only_the_columns_that_a_role_cannot_read_are_taken_for_long(url, aim_at):
    assert long_columns_under(url, aim_at, "(name) ON names") == {"pad"}


def test_partitions_are_sampled_through_their_parent_if_only_it_is_granted(url, aim_at):
    assert long_columns_under(url, aim_at, "ON kinds") == {"note"}


def long_columns_under(url, aim_at, grant):
    table = grant.split()[-1]
    role = f"reads_{table}_{url.rpartition('/')[2]}"
    run(url, f"CREATE ROLE {role} LOGIN", f"GRANT SELECT {grant} TO {role}")
    aim_at(url.replace("postgres@", f"{role}@"))
    with transaction("main", 30) as session:
        catalog = TableCatalog(session)
        return catalog.long_columns(catalog.find(table))


def test_an_expression_that_the_rows_break_is_left_out_with_the_reason(advice):
    reasons = " ".join(advice.skipped_indexes.values())
    assert "division by zero" in reasons and "invalid input syntax" in reasons
    assert "not a number" in reasons and '"word"' in reasons
    assert "doc ->> CAST('note' AS text) can be too long" in reasons


def test_no_hash_index_is_advised_or_suggested_where_one_value_is_very_common(advice):
    assert "so common" in advice.skipped_indexes["CREATE INDEX ON tags USING hash (value)"]
    assert "tags" not in str([advice.indexes, advice.suggestions])


def test_an_index_that_a_later_row_may_break_has_a_warning(advice):
    warnings = {index.table: index.warnings for index in advice.details}
    assert "2,700 bytes" in warnings["lines"][0]
    assert "2,700 bytes" in warnings["names"][0] and warnings["params"] == []


@pytest.mark.parametrize(
    ("index", "unlimited", "fallible"),
    [
        ("names (lower(name))", ["lower(name)"], []),
        ("names (lower(left(name, 9)))", [], []),
        ("names (lower(left(name, 3000)))", ['lower("left"(name, 3000))'], []),
        ("names (lower(left(name, -1)))", ['lower("left"(name, -1))'], []),
        ("names ((name::varchar(3000)))", ["CAST(name AS varchar(3000))"], []),
        ("names ((name::varchar(30)))", [], []),
        ("names (length(name))", [], []),
        ("wide (lower(a))", [], []),
        ("names (number(name))", [], ["number(name)"]),
        ("docs (jsonb_array_length(doc #> '{x}'))", [], ["jsonb_array_length(doc #> '{x}')"]),
        ("docs ((doc #> '{n}'))", ["doc #> '{n}'"], []),
        ("mixed (length(split_part(v, '-', 1)))", [], []),
        ("mixed ((a * b))", [], ["a * b"]),
        ("mixed ((a * 100000))", [], ["a * 100000"]),
        ("mixed ((a::numeric * 1.5))", [], []),
        ("names ((length(name) || name))", ["length(name) || name"], []),
        ("names (nullif(name, ''))", ["NULLIF(name, '')"], []),
        ("names (to_date(name))", [], ["to_date(name)"]),
        ("mixed ((a::int2))", [], ["CAST(a AS int2)"]),
        ("mixed ((a::bigint))", [], []),
        ("mixed (a) WHERE b / a > b", [], ["b / a"]),
    ],
)
def test_what_a_later_row_may_break(url, aim_at, index, unlimited, fallible):
    aim_at(url)
    with transaction("main", 30) as session:
        found = gather_facts(
            index_set(index), session, TableCatalog(session), Hypothetical(session)
        )
    [facts] = found.values()
    assert (facts.obstacle, facts.unlimited, facts.fallible) == (None, unlimited, fallible)


@pytest.mark.parametrize(
    ("index", "long"),
    [
        ("wide (lower(a), lower(b))", ["a", "b"]),
        ("wide (lower(a)) INCLUDE (a)", ["a"]),
        ("wide ((a || b))", ["a", "b"]),
        ("wide (lower(a), length(b), left(b, 9))", []),
        ("wide (coalesce(a, b))", []),
        ("wide ((a = ''), (a IS NULL), a)", []),
    ],
)
def test_an_expression_counts_towards_the_length_of_an_entry(url, aim_at, index, long):
    aim_at(url)
    with transaction("main", 30) as session:
        [facts] = look_up(index_set(index), TableCatalog(session)).values()
    assert facts.long_columns == long


def test_a_query_is_shown_with_its_literals_and_conditions(advice, fleet, capsys):
    columns = '"wide"."a", "wide"."b", "wide"."pad", ' * 6
    tail = """FROM wide WHERE pad <> '{"t": 5}' AND 0 NOT IN (1.5, 2.5, 3.5, 4.5, 5)"""
    with fleet.connect() as client:
        print_advice(tune_indexes(client, Query("q", f"SELECT {columns}(SELECT 1) {tail}")))
    assert f"SELECT ... (SELECT 1) {tail}" in capsys.readouterr().out


def test_a_trial_that_runs_out_of_time_is_no_proof_of_safety(url, aim_at):
    slow = "BEGIN PERFORM pg_sleep(5); RETURN 1; END"
    run(url, f"CREATE FUNCTION slow(text) RETURNS int IMMUTABLE LANGUAGE plpgsql AS '{slow}'")
    aim_at(url)
    with pytest.raises(QueryCanceled), transaction("main", 1) as session:
        indexes = index_set("names (slow(name))")
        gather_facts(indexes, session, TableCatalog(session), Hypothetical(session))


def test_an_index_whose_build_would_fail_is_not_suggested(advice, fleet, url):
    run(url, "CREATE TABLE notes AS SELECT jsonb_build_object('k', pad) AS doc FROM n", "ANALYZE")
    with fleet.connect() as client:
        query = Query("q", "SELECT * FROM notes WHERE (doc ->> $1)::int = $2")
        found = tune_indexes(client, query)
    assert "its build would fail" in str(found.skipped_indexes)
    assert found.suggestions == []


def test_a_tiny_table_is_not_blamed_for_a_slow_query(advice, fleet, url):
    run(url, "CREATE TABLE few AS SELECT 1 AS id", "ANALYZE few")
    with fleet.connect() as client:
        [slow] = tune_indexes(client, Query("q", "SELECT * FROM few, wide")).still_slow
    assert slow.reason == "it reads all of wide"


def test_no_drop_of_an_attached_index_or_of_one_on_a_table_yet_to_grow(advice):
    assert "ATTACH PARTITION adopted" in str(advice.details)
    kinds = {drop.index: drop.kind for drop in advice.drops}
    assert kinds == {"not_begun": "invalid", "for_statistics": "unused"}
    assert "statistics" in advice.drops[0].reason
