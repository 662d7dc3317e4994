"""Indexes and columns that look better than they are, beside like ones that do earn a place."""

import pytest

from support.targets import create_target, shapes
from unseat.sql import Query, tune_indexes

SCHEMA = """
    CREATE EXTENSION hypopg;
    CREATE TABLE users AS SELECT ('user' || g || '@example.com')::varchar(254) AS "Email",
           md5(g::text) AS code, ('team' || g % 200)::varchar(20) AS team, g AS joined,
           repeat('p', 100) AS pad FROM generate_series(1, 30000) g;
    CREATE TABLE mails AS SELECT g * 7919 % 30011 AS id, g AS sent, g % 20 AS list,
           repeat('p', 300) AS pad FROM generate_series(1, 30000) g;
    CREATE TABLE archive AS TABLE mails;
    ALTER TABLE mails ADD PRIMARY KEY (id);
    CREATE TABLE repeats AS SELECT g AS id, daterange(date '2025-01-01' + g % 12, NULL) AS period,
           CASE WHEN g % 25 = 0 THEN 'anonymous' ELSE 'u' || g END AS skewed,
           CASE WHEN g % 10 = 0 THEN 'n' || g END AS nick, md5(g::text)::uuid AS token,
           'kind' || g % 20 AS unanalyzed, repeat('p', 100) AS pad FROM generate_series(1, 30000) g;
    ALTER TABLE repeats ALTER unanalyzed SET STATISTICS 0;
    CREATE TABLE jobs AS SELECT g % 499 AS owner, repeat('p', 100) AS pad,
           CASE WHEN g % 10 < 6 THEN 'done' WHEN g % 10 < 9 THEN 'void' ELSE 'new' END AS state
    FROM generate_series(1, 30000) g;
    CREATE TABLE faults AS SELECT CASE WHEN g % 7 = 0 THEN g / 7 % 100 ELSE 0 END AS code,
           g * 7919 % 40009 AS due, repeat('p', 150) AS pad FROM generate_series(1, 40000) g;
    CREATE TABLE events (org int, LIKE faults) PARTITION BY LIST (org);
    CREATE TABLE events_1 PARTITION OF events FOR VALUES IN (1);
    CREATE TABLE events_2 PARTITION OF events FOR VALUES IN (2);
    INSERT INTO events SELECT 1, * FROM faults;
    INSERT INTO events SELECT 2, due % 100, due, pad FROM faults LIMIT 30000;
    CREATE DOMAIN ticket AS uuid; CREATE DOMAIN amount AS int;
    CREATE DOMAIN short AS varchar(40); CREATE DOMAIN label AS short;
    CREATE DOMAIN document AS jsonb; CREATE DOMAIN tags AS text[]; CREATE EXTENSION ltree;
    CREATE TABLE typed AS SELECT md5(g::text)::ticket AS ticket, (g % 50)::amount AS amount,
           md5(g::text)::label AS label, md5(g::text)::char(32) AS fixed, g * 7919 % 30011 AS rank,
           jsonb_build_object('k', g)::document AS doc, ARRAY['t' || g]::tags AS tags,
           ('a.b' || g)::ltree AS path,
           repeat('p', 100) AS pad FROM generate_series(1, 30000) g;
    CREATE TABLE narrow AS SELECT g % 200 AS owner, g AS a, g AS b, g AS c, g AS d, g AS e, g AS f
    FROM generate_series(1, 30000) g;
    CREATE INDEX ON narrow (owner); ALTER TABLE narrow ADD PRIMARY KEY (a);
    CREATE TABLE essays AS SELECT repeat(md5(g::text), 20) AS body FROM generate_series(1, 3000) g;
    CREATE TABLE parts (email text, pad text) PARTITION BY HASH (pad);
    CREATE TABLE part PARTITION OF parts FOR VALUES WITH (MODULUS 1, REMAINDER 0);
    INSERT INTO parts SELECT code, pad FROM users;
    CREATE ROLE reads_parts LOGIN; GRANT SELECT ON parts TO reads_parts"""
INSERT = "INSERT INTO mails VALUES (-1, 1, 1, '')"


@pytest.fixture(scope="module")
def client(fleet, postgres, hypopg):
    url = create_target(postgres, SCHEMA)
    clone = postgres.create_database(url)
    targets = {"main": url, "clone": clone, "reader": url.replace("postgres@", "reads_parts@")}
    fleet.worker(*(f"--target={name}={to}" for name, to in targets.items()), "--concurrency", 1)
    with fleet.connect() as client:
        yield client


@pytest.mark.parametrize("key", ['upper("Email")', "lower(code)", "lower(trim(code))"])
def test_a_unique_column_in_another_case_is_indexed_alone(client, key):
    query = Query("q", f"SELECT joined FROM users WHERE {key} = 'x'", 100)
    [index] = shapes(tune_indexes(client, query))
    assert key[:5] in index and "joined" not in index


def test_a_column_of_repeated_values_in_another_case_keeps_its_second_key(client):
    query = Query("q", "SELECT * FROM users WHERE lower(team) = 'x' ORDER BY joined LIMIT 3", 100)
    [index] = shapes(tune_indexes(client, query))
    assert "lower" in index and index.endswith(", joined)")


@pytest.mark.parametrize("column", ["period", "skewed", "unanalyzed"])
def test_a_column_is_not_taken_for_unique_without_evidence(client, column):
    query = Query("q", f"SELECT * FROM repeats ORDER BY lower({column}), id LIMIT 20", 100)
    assert shapes(tune_indexes(client, query)) == [f"repeats ((lower({column})), id)"]


@pytest.mark.parametrize("key", ["lower(coalesce(nick, ''))", "rtrim(nick, '0123456789')"])
def test_an_expression_may_repeat_though_its_column_does_not(client, key):
    query = Query("q", f"SELECT * FROM repeats ORDER BY {key}, id LIMIT 20", 100)
    [index] = shapes(tune_indexes(client, query))
    assert index.endswith(", id)")


def test_a_cast_that_makes_another_value_stays_in_the_key(client):
    query = Query("q", "SELECT * FROM repeats WHERE token::text LIKE '%abcdef%'", 100)
    found = tune_indexes(client, query, verify_db="clone")
    assert shapes(found) == ["repeats USING gin ((CAST(token AS text)) gin_trgm_ops)"]


@pytest.mark.parametrize(
    ("where", "keys"),
    [
        ("ticket::text = 'x'", "(CAST(ticket AS text))"),
        ("fixed::text LIKE 'abc%'", "(CAST(fixed AS text)) text_pattern_ops"),
        ("label LIKE 'abc%'", "label text_pattern_ops"),
        ("amount = 7 ORDER BY rank LIMIT 3", "amount, rank"),
    ],
)
def test_a_cast_is_dropped_only_if_the_columns_own_index_serves_it(client, where, keys):
    query = Query("q", f"SELECT * FROM typed WHERE {where}", 100)
    assert shapes(tune_indexes(client, query)) == [f"typed ({keys})"]


@pytest.mark.parametrize(
    ("where", "keys"), [("doc @> $1", "doc jsonb_path_ops"), ("tags @> ARRAY[$1]", "tags")]
)
def test_a_domain_gets_the_index_of_the_type_that_it_is_over(client, where, keys):
    query = Query("q", f"SELECT * FROM typed WHERE {where}", 100)
    assert shapes(tune_indexes(client, query, verify_db="clone")) == [f"typed USING gin ({keys})"]


def test_a_kind_of_index_that_the_type_lacks_is_not_suggested(client):
    found = tune_indexes(client, Query("q", "SELECT * FROM typed WHERE path = 'a.b7'", 100))
    assert not any("hash" in suggestion.statement for suggestion in found.suggestions)
    assert any("USING hash" in index for index in [*found.skipped_indexes, *found.indexes])


@pytest.mark.parametrize(
    ("where", "samples", "is_guess"),
    [
        ("label LIKE $1", (), True),
        ("upper(label) LIKE upper($1 || '%')", (), True),
        ("label LIKE $1", (("'abc%'",), ("'123%'",)), False),
        ("label LIKE 'abc%' AND pad LIKE $1", (), False),
    ],
)
def test_an_index_for_a_guessed_prefix_says_so(client, where, samples, is_guess):
    query = Query("q", f"SELECT * FROM typed WHERE {where}", 100, samples)
    [index] = (i for i in tune_indexes(client, query).details if "label" in i.statement)
    assert any("is a guess" in warning for warning in index.warnings) == is_guess


@pytest.mark.parametrize("key", ["left(body, 1000)", "right(body, -8)", "left(body, 2) || body"])
def test_a_cut_that_leaves_a_value_long_gets_a_hash_index(client, key):
    [index] = shapes(tune_indexes(client, Query("q", f"SELECT * FROM essays WHERE {key} = 'x'")))
    assert "USING hash" in index


def test_an_expression_gets_an_index_for_prefixes_while_its_pattern_is_unknown(client):
    found = tune_indexes(client, Query("q", "SELECT * FROM users WHERE lower(code) LIKE $1", 100))
    assert shapes(found) == ["users ((lower(code)) text_pattern_ops)"]
    assert "gin_trgm_ops" in found.suggestions[0].statement


@pytest.mark.parametrize(("state", "is_partial"), [("done", True), ("void", False)])
def test_a_value_is_left_out_of_an_index_only_if_most_rows_have_it(client, state, is_partial):
    sql = f"SELECT * FROM jobs WHERE state <> '{state}' AND owner < 3"
    [index] = shapes(tune_indexes(client, Query("q", sql, 100), verify_db="clone"))
    assert ("WHERE" in index) == is_partial


def test_the_start_of_a_long_value_can_be_indexed(client):
    query = Query("q", "SELECT * FROM essays ORDER BY left(body, 20) LIMIT 5", 100)
    [index] = tune_indexes(client, query).indexes
    assert "body, 20" in index


def test_an_expression_on_partitions_that_the_role_cannot_read_is_suggested(client):
    query = Query("q", "SELECT * FROM parts WHERE lower(email) = 'x'", 100)
    [suggestion] = tune_indexes(client, query, target="reader").suggestions
    assert "lower(email)" in suggestion.statement and "each partition" in suggestion.reason


@pytest.mark.parametrize(
    ("sql", "milliseconds", "is_advised"),
    [
        ("{}", 3, True),
        ("{}", 0.003, False),
        ("{}", 0, True),
        ("DECLARE c CURSOR FOR {}", 0.003, True),
    ],
)
def test_a_query_saves_no_more_than_its_recorded_time_allows(client, sql, milliseconds, is_advised):
    scan = sql.format("SELECT * FROM mails WHERE sent = $1")
    look_ups = [f"SELECT {column} FROM mails WHERE id = $1" for column in ("pad", "*")]
    workload = [Query(text, text, 100, milliseconds=0.02) for text in look_ups]
    workload += [Query("scan", scan, 100, milliseconds=milliseconds), Query("write", INSERT, 100)]
    assert shapes(tune_indexes(client, workload)) == ["mails (sent)"] * is_advised


def test_real_values_are_not_discounted_as_a_log_times_only_a_cursors_first_rows(client):
    scan = Query("scan", "SELECT * FROM mails WHERE sent = $1", 100, (("7",),), 0.003)
    look_ups = [f"SELECT {column} FROM mails WHERE id = $1" for column in ("pad", "*")]
    workload = [scan, *(Query(text, text, 99, milliseconds=0.02) for text in look_ups)]
    assert shapes(tune_indexes(client, [*workload, Query("w", INSERT, 101)])) == ["mails (sent)"]


def test_times_in_another_unit_discount_nothing(client):
    scan = Query("scan", "SELECT * FROM mails WHERE sent = $1", 100, milliseconds=0.003)
    look_up = Query("look-up", "SELECT * FROM mails WHERE id = $1", 100, milliseconds=0.00002)
    assert shapes(tune_indexes(client, [scan, look_up, Query("w", INSERT, 100)])) == [
        "mails (sent)"
    ]


def test_a_narrow_tables_scattered_rows_are_covered_whole(client):
    [index] = shapes(tune_indexes(client, Query("q", "SELECT * FROM narrow WHERE owner = 7", 100)))
    assert index == "narrow (owner) INCLUDE (a, b, c, d, e, f)"


def test_a_narrow_table_is_not_copied_on_its_key(client):
    query = Query("q", "SELECT * FROM narrow WHERE a IN (1, 900, 2000, 7000, 12000, 25000)", 100)
    assert tune_indexes(client, query).indexes == []


def test_text_of_no_fixed_length_is_not_included_just_to_be_returned(client):
    query = Query("q", "SELECT state FROM jobs WHERE owner = 7", 100)
    assert shapes(tune_indexes(client, query)) == ["jobs (owner)"]


def covering(client, where, **options):
    read = Query("read", f"SELECT sent FROM mails WHERE {where}", 10000)
    return tune_indexes(client, [read, Query("write", INSERT)], **options)


@pytest.mark.parametrize("where", ["id = 7", "id = 7 AND list IS NOT NULL"])
def test_a_written_tables_key_is_not_copied_for_a_look_up(client, where):
    found = covering(client, where)
    assert found.indexes == found.suggestions == []


def test_a_written_tables_key_is_copied_for_a_range(client):
    assert len(covering(client, "id < 2000").indexes) == 1


def test_a_copy_of_a_key_for_many_look_ups_is_suggested_until_it_is_measured(client):
    where = "id IN (SELECT g * 13 FROM generate_series(1, 100) g)"
    found = covering(client, where)
    assert found.indexes == [] and "unique key" in found.suggestions[0].reason
    assert len(covering(client, where, verify=True).indexes) == 1


def small_gain(inserts):
    return [
        Query("beyond help", "SELECT * FROM mails", 300),
        Query("read", "SELECT * FROM mails WHERE sent = 7", 10),
        Query("write", INSERT, inserts),
    ]


@pytest.mark.parametrize(("inserts", "is_advised"), [(100, True), (1000, False)])
def test_a_small_measured_gain_must_repay_its_writes_several_times(client, inserts, is_advised):
    found = tune_indexes(client, small_gain(inserts), verify_db="clone")
    assert shapes(found) == ["mails (sent)"] * is_advised
    reason = found.skipped_indexes.get("CREATE INDEX ON mails (sent)", "")
    assert ("five times" in reason) != is_advised


def test_the_room_of_a_doubtful_index_goes_to_another(client):
    other = Query("other", "SELECT * FROM archive WHERE sent = 7", 4)
    found = tune_indexes(client, [*small_gain(1000), other], budget="1MB", verify_db="clone")
    assert shapes(found) == ["archive (sent)"]


@pytest.mark.parametrize(
    ("table", "where"), [("faults", "code IN (5, 6, 7)"), ("events", "org = 2 AND code = 0")]
)
def test_a_skewed_column_leads_where_few_rows_pass_its_test(client, table, where):
    query = Query("q", f"SELECT * FROM {table} WHERE {where} AND due BETWEEN 1000 AND 5000", 100)
    assert shapes(tune_indexes(client, query)) == [f"{table} (code, due)"]


@pytest.mark.parametrize(("calls", "is_advised"), [(1, False), (2, True)])
def test_a_statement_that_ran_once_earns_no_index_on_a_tuned_database(client, calls, is_advised):
    rare = Query("rare", "SELECT * FROM users WHERE joined = 7", calls, milliseconds=5)
    advice = tune_indexes(client, [Query("export", "TABLE archive", 100), rare])
    assert (len(advice.indexes), len(advice.suggestions)) == (is_advised, not is_advised)


def test_one_load_that_outweighs_an_index_is_named(client):
    load = Query("load", "INSERT INTO users TABLE users", 1)
    advice = tune_indexes(client, [load, Query("q", "SELECT * FROM users WHERE joined = 7", 9)])
    assert "one call of load" in advice.skipped_indexes["CREATE INDEX ON users (joined)"]
