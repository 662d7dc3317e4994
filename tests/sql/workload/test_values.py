"""Statements as pg_stat_statements and the logs really write them, and the values they get."""

import subprocess
from collections import Counter

import psycopg
import pytest
from hypothesis import given, strategies as st

from support.servers import PostgresServer, wait_until
from support.targets import create_app, run
from unseat import InputError
from unseat.sql import Query, read_workload
from unseat.sql.target.plans import execute, explain
from unseat.sql.target.session import transaction
from unseat.sql.workload.plannable import plannable
from unseat.sql.workload.samples import Call, CallLog
from unseat.sql.workload.shapes import bind, quoted
from unseat.sql.workload.values import values_for

SETTINGS = {
    "shared_preload_libraries": "pg_stat_statements",
    "logging_collector": "on",
    "log_destination": "stderr,csvlog,jsonlog",
    "log_filename": "server.log",
    "log_line_prefix": "%m [%p] %q%u@%d ",
}
VISITS = """
    CREATE TYPE mood AS ENUM ('sad', 'glad');
    CREATE TABLE visits AS
    SELECT g AS id, timestamptz '2025-01-01' + g * interval '1 hour' AS ts,
           date '2025-01-01' + g / 24 AS day, 'page ' || g % 500 AS s, ARRAY[g % 50] AS tags,
           CASE WHEN g % 100 = 0 THEN 'pending' ELSE 'done' END::varchar(9) AS state,
           'glad'::mood AS mood, md5(g::text)::uuid AS token, g % 7 * 1.5 AS price,
           date '1990-01-01' + g AS born, timestamptz '2025-01-04' + g * interval '1 hour' AS due
    FROM generate_series(1, 5000) AS g;
    CREATE TABLE hinted AS SELECT s::varchar(20) FROM visits;
    CREATE TABLE states AS SELECT generate_series(1, 99)::varchar(9) AS name;
    CREATE TABLE stays AS
    SELECT ts - '9 y'::interval AS ts, due - '9 y'::interval AS due FROM visits;
    ANALYZE visits, hinted, states, stays"""
SHAPES = [
    "SELECT count(1) FROM t WHERE a = 1",
    "SELECT sum(CASE WHEN c = 1 THEN 1 ELSE 0 END) FROM t WHERE a = 2",
    "SELECT date_trunc('day', ts), count(*) FROM visits GROUP BY date_trunc('day', ts)",
    "SELECT doc->>'k', count(*) FROM t GROUP BY doc->>'k' ORDER BY doc->>'k' LIMIT 3",
    "SELECT DISTINCT a / 10 FROM t ORDER BY a / 10",
    "SELECT * FROM t WHERE a = ANY(ARRAY[1,2])",
    "SELECT * FROM visits WHERE mood = ANY(ARRAY['sad'::mood]) AND id = ANY('{1,2}')",
    "SELECT json_build_object('id', id, 'n', 1), concat(name, '-') FROM t WHERE b = -3",
    "SELECT * FROM visits WHERE day > current_date - 7",
    "SELECT * FROM visits WHERE ts > now() - '1 day'::interval * 3 AND day + 1 > day",
    "SELECT * FROM visits WHERE ts > now() - 3 * interval '1 day'",
    "SELECT * FROM visits WHERE ts < now() - make_interval(days => 3)",
    "SELECT * FROM visits WHERE ts > now() - ('3' || ' days')::interval",
    "SELECT * FROM visits WHERE ts > to_timestamp(1740000000)",
    "SELECT * FROM t WHERE 7 IS NULL OR a = 7",
    "SELECT * FROM t JOIN (VALUES (1, 'a', 2.5), (2, 'b', 1.0)) AS v(n, s, x)"
    " ON n = a AND s = name AND f > x WHERE b > 3",
    "SELECT * FROM visits WHERE ts > timestamp with time zone '2025-03-01'",
    "SELECT ts AT TIME ZONE 'UTC', extract(year FROM ts), inet '10.0.0.1' FROM visits",
    "SELECT * FROM visits WHERE day < date '2025-02-01' + interval '3' month",
    "SELECT 100.0 * sum(CASE WHEN s LIKE 'page 1%' THEN price * (1 - price) ELSE 0 END)"
    " FROM visits WHERE price BETWEEN 3 - 1 AND 3 + 1 AND id <= 1 + 10",
    "SELECT max(CASE WHEN c = 1 THEN 1 END) + 1, round(avg(a), 2), -1 FROM t OFFSET 0",
    "SELECT * FROM t WHERE a IN (SELECT unnest(ARRAY[1, 2])) AND b = ANY(ARRAY[3, 4])",
    "SELECT * FROM t WHERE a IN (SELECT unnest('{1,2}'::int[]))",
    "SELECT * FROM visits WHERE ts > (SELECT max(ts) FROM visits) - make_interval(days => 3)",
    "SELECT * FROM t, unnest(ARRAY[1, 2]) AS u(x), generate_series(3, 4) WHERE a = x",
    "SELECT * FROM t WHERE a = 1 ORDER BY id FETCH FIRST 10 ROWS ONLY",
    "SELECT * FROM t WHERE a = 1 ORDER BY b OFFSET 2 ROWS FETCH NEXT 3 ROWS WITH TIES",
    "SELECT * FROM t WHERE a = 1 ORDER BY b OFFSET 2 ROWS FETCH FIRST 3 ROWS WITH TIES FOR UPDATE",
    "SELECT * FROM visits WHERE id::int8 * 9999999999 > 3 + 1",
    "SELECT n FROM generate_series(1, 3) AS n JOIN t ON a = n",
    "SELECT 1 AS k FROM t WHERE a = 1 UNION ALL SELECT 2 FROM t WHERE b = 1 ORDER BY 1",
    "WITH w AS (SELECT 5 AS n) SELECT * FROM t, w WHERE a = n AND name ILIKE '%' || 'x' || '%'",
    "SELECT * FROM visits WHERE tags @> ARRAY[3] AND to_tsvector('english', s) @@ to_tsquery('a')",
    "SELECT * FROM t WHERE doc @> '{\"k\": 5}' OR doc ? 'k' OR lower(email) = 'x'",
    "SELECT * FROM visits WHERE (ts, id) < ('2025-02-01', 7) AND ts::date = '2025-01-05'",
    "SELECT * FROM visits WHERE token = 'c4ca4238-a0b9-2382-0dcc-509a6f75849b' AND true",
    "SELECT * FROM events WHERE who = 7 AND day BETWEEN 3 AND 9",
    "UPDATE small SET tie = coalesce((SELECT max(c) FROM t WHERE a = n), 0) WHERE n = 1",
    "UPDATE small SET (n, tie) = (SELECT a, c FROM t WHERE id = 1) WHERE n = 0",
    "INSERT INTO small SELECT a, 1 FROM t WHERE b = -1 RETURNING n",
    "INSERT INTO public.small SELECT a, 1 FROM t WHERE b = -1 RETURNING public.small.n, xmax <> 0",
    "WITH w AS (SELECT 1 AS k) INSERT INTO small WITH x AS (TABLE w) SELECT a, k FROM t JOIN x"
    " ON b = -k",
    "INSERT INTO small VALUES ((SELECT max(a) FROM t WHERE b = 2), 1)",
    "PREPARE mine(int) AS SELECT * FROM t WHERE b = $1 AND c > 0; EXECUTE mine(3)",
    "BEGIN; DECLARE mine CURSOR FOR SELECT * FROM t WHERE b = 9; FETCH 1 FROM mine; COMMIT",
]


@pytest.fixture(scope="module")
def server():
    with PostgresServer(SETTINGS) as server:
        yield server


@pytest.fixture(scope="module")
def url(server):
    url = create_app(server)
    run(url, VISITS, "CREATE EXTENSION pg_stat_statements")
    return url


@pytest.fixture
def session(url, aim_at):
    aim_at(url)
    with transaction("main", 30) as session:
        yield session


def counted(url, *statements):
    run(url, "SELECT pg_stat_statements_reset()", *statements)
    return [query for query in read_workload(url) if "_reset" not in query.sql]


def bound(session, query, count=6):
    return [plannable(bind(query.sql, v)).sql for v in values_for(session, query, count)]


@pytest.mark.parametrize("sql", SHAPES)
def test_a_normalised_statement_runs_again_and_keeps_its_reads(url, session, sql):
    [query] = counted(url, sql)
    for select in bound(session, query, 3):
        assert "Relation Name" in str(execute(session, select).plan)
    assert ("FROM t " in sql) <= ("'Relation Name': 't'" in str(explain(session, select)))


@pytest.mark.parametrize("sql", SHAPES[:-2])
def test_a_sample_gives_back_the_statement_that_was_run(url, session, tmp_path, sql):
    (tmp_path / "samples.sql").write_text(sql)
    [query] = read_workload(counted(url, sql), tmp_path / "samples.sql")
    [select] = bound(session, query)
    assert explain(session, select) == explain(session, plannable(sql).sql)


def test_a_volatile_function_behind_an_operator_is_not_run_to_try_a_value(url, session):
    run(
        url,
        "CREATE FUNCTION never(int, int) RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN 1 / 0; END'",
        "CREATE OPERATOR ### (FUNCTION = never, LEFTARG = int, RIGHTARG = int)",
    )
    query = Query("q", "SELECT * FROM visits WHERE id = $1::int ### $2::int")
    assert len({first for first, _ in values_for(session, query)}) > 1


def test_common_and_rare_values_are_both_drawn_and_a_seed_repeats(session):
    query = Query("q", "SELECT * FROM visits WHERE state = $1 AND s = $2")
    drawn = values_for(session, query, 40)
    states = Counter(state.partition("::")[0] for state, _ in drawn)
    assert states == {"'done'": pytest.approx(30, abs=1), "'pending'": pytest.approx(10, abs=1)}
    assert drawn == values_for(session, query, 40) != values_for(session, query, 40, seed=1)


@pytest.mark.parametrize("tables", ["visits JOIN states", "states JOIN visits"])
@pytest.mark.parametrize("column", ["state", "name"])
def test_a_value_on_both_sides_of_a_join_is_drawn_from_the_larger(session, tables, column):
    query = Query("q", f"SELECT * FROM {tables} ON name = state WHERE {column} = $1")
    drawn = {value.partition("::")[0] for [value] in values_for(session, query, 8)}
    assert drawn == {"'done'", "'pending'"}


@pytest.mark.parametrize(
    "period", ["day <= $1 AND due > $2", "$2 < due AND $1 >= day", "ts <= $1 AND due >= $1"]
)
def test_the_start_and_the_end_of_a_period_are_compared_with_one_late_moment(session, period):
    query = Query("q", f"SELECT * FROM visits WHERE {period} ORDER BY id LIMIT 5")
    for values in values_for(session, query, 6):
        [moment] = {value[1:11] for value in values}
        assert "2025-05-15" < moment <= "2025-07-31"


@pytest.mark.parametrize(("first", "last"), ["ab", "cd", "ef", "gh", "ij", "kl"])
def test_a_moment_in_two_tables_periods_is_drawn_alike_in_every_process(session, first, last):
    """The order of a set of aliases would differ. The last by name decides."""
    tests = f"{first}.ts <= $1 AND {first}.due > $2 AND {last}.ts <= $2 AND {last}.due > $3"
    query = Query("q", f"SELECT FROM visits {first}, stays {last} WHERE {tests}")
    assert {shared[1:5] for _, shared, _ in values_for(session, query, 6)} == {"2016"}


@pytest.mark.parametrize(
    "tests", ["ts < $1 OR due > $2", "ts >= $1 AND due <= $2", "born < $1 AND ts > $2"]
)
def test_two_times_that_are_no_period_get_a_value_each(session, tests):
    for first, second in values_for(session, Query("q", f"SELECT * FROM visits WHERE {tests}")):
        assert first[:11] != second[:11]


def test_some_draw_lets_most_rows_pass_both_an_equality_and_an_inequality(session):
    query = Query("q", "SELECT * FROM visits a, visits b WHERE a.state = $1 AND b.state <> $2")
    drawn = [[value.partition("::")[0] for value in one] for one in values_for(session, query, 6)]
    assert ["'done'", "'pending'"] in drawn


@pytest.mark.parametrize(
    "condition",
    [
        "outer_view WHERE again = $1",
        "t WHERE lower(email) = $1",
        "t WHERE doc ->> $1 = $2",
        "t WHERE doc @> $1",
        "t WHERE name LIKE $1",
        "visits WHERE tags && $1",
        "visits WHERE ts >= $1 AND ts < $2",
        "visits WHERE id = ANY($1) LIMIT $2",
        "visits WHERE to_tsvector($1, s) @@ plainto_tsquery($2, $3)",
    ],
)
def test_drawn_values_find_rows(session, condition):
    selects = bound(session, Query("q", f"SELECT * FROM {condition}"))
    assert all(execute(session, select).plan["Actual Rows"] for select in selects)


@pytest.mark.parametrize(
    ("around", "limit"),
    [
        ("SELECT * FROM t, LATERAL ({}) latest", 1),
        ("SELECT ({}) FROM t", 1),
        ("SELECT * FROM t WHERE id IN ({})", 20),
    ],
)
def test_a_subquery_that_fetches_for_each_row_is_taken_to_fetch_one(session, around, limit):
    inner = "SELECT id FROM visits WHERE id = t.id ORDER BY ts DESC LIMIT $1"
    [select] = bound(session, Query("q", around.format(inner)), 1)
    assert f"LIMIT '{limit}'::bigint" in select


def test_an_existing_index_shows_which_constant_was_replaced(app):
    run(app, VISITS, "CREATE INDEX ON visits (ts) WHERE state = 'pending'")
    run(app, "CREATE INDEX ON t ((doc ->> 'other'))")
    with transaction("main", 30) as session:
        queue = Query("q", "SELECT * FROM visits WHERE state = $1 ORDER BY ts LIMIT $2")
        assert all("'pending'" in select for select in bound(session, queue))
        by_key = Query("q", "SELECT * FROM t WHERE doc ->> $1 = $2")
        assert all("'other'" in select for select in bound(session, by_key))


def test_an_array_that_is_unnested_gets_values_of_the_column(session):
    query = Query("q", "SELECT * FROM visits WHERE token IN (SELECT unnest($1::uuid[]))")
    [select] = bound(session, query, 1)
    assert len(session.run(select)) == 10


def test_a_long_list_costs_what_it_really_does(url, session):
    sql = f"SELECT * FROM t WHERE id IN ({', '.join(str(n * 97) for n in range(1, 201))})"
    squashed = Query("18", "SELECT * FROM t WHERE id IN ($1 /*, ... */)", rows=200)
    for query in (*counted(url, sql), squashed):
        cost = explain(session, bound(session, query)[0])["Total Cost"]
        assert cost == pytest.approx(explain(session, sql)["Total Cost"], rel=0.1)


@pytest.fixture(scope="module", params=["log_min_duration_statement=0", "log_statement=all"])
def logs(request, server, url):
    folder = server.data / "log"
    for file in folder.iterdir():
        file.write_text("")
    options = f"-c {request.param} -c log_duration=on"
    with psycopg.connect(server.url, options=options) as other:
        other.execute("SELECT 'in another database'")
    with psycopg.connect(url, options=options, autocommit=True) as connection:
        for n in range(30):
            connection.execute(
                "SELECT a -- why\nFROM t WHERE name = %s AND c = 1 AND now()::date - %s > %s",
                [f"it's\n$2 = '{n}'", n, "2020-01-01"],
            )
        connection.execute("SELECT 1 FROM t WHERE b IN (-1, 2); SELECT 1 FROM t WHERE b IN (3)")
        connection.execute("PREPARE p AS SELECT * FROM u WHERE other = $1")
        connection.execute("EXECUTE p(4)")
        connection.execute("SELECT 'ours' /* unseat */")
        connection.execute("VACUUM small")
    wait_until(lambda: all("VACUUM small" in file.read_text() for file in folder.iterdir()))
    return folder


@pytest.mark.parametrize("name", ["server.log", "server.csv", "server.json"])
def test_a_log_is_a_workload_with_its_values(logs, url, session, name):
    by_name, listed, prepared = sorted(read_workload(logs / name, db=url), key=lambda q: -q.calls)
    assert (by_name.calls, len(by_name.samples)) == (30, 30) and by_name.milliseconds > 0
    assert "c = 1" in by_name.sql
    assert all(text == quoted(f"it's\n$2 = {n}") for text, n, _ in by_name.samples)
    assert all(execute(session, select) for select in bound(session, by_name))
    assert sorted(listed.samples) == [("-1, 2",), ("3",)]
    assert bound(session, prepared) == ["SELECT * FROM u WHERE other = 4"]


@pytest.mark.parametrize("options", ["", "(HEADER)", "CSV HEADER"])
@pytest.mark.parametrize("name", ["stats.tsv", "stats.csv"])
def test_an_export_in_text_format_reads_like_csv(server, url, tmp_path, options, name):
    [query] = counted(url, 'SELECT "Visible"\t-- why\nFROM t WHERE a = 1')
    columns = "query, calls, total_exec_time, rows, shared_blks_hit, shared_blks_read"
    rows = f"SELECT {columns} FROM pg_stat_statements WHERE query ~ 'why'"
    copy = f"\\copy ({rows}) TO {name} {options}"
    subprocess.run([server.program("psql"), "-qXc", copy, url], cwd=tmp_path, check=True)
    [read] = read_workload(tmp_path / name)
    assert (read.sql, read.calls, read.buffers) == (query.sql, 1, query.buffers) and query.buffers


def test_an_export_of_two_databases_gives_only_this_ones(url, tmp_path):
    [(oid,)] = run(url, "SELECT oid FROM pg_database WHERE datname = current_database()")
    (path := tmp_path / "stats.csv").write_text(f"dbid,query\n{oid},TABLE t\n1,TABLE u\n")
    assert [query.sql for query in read_workload(path, db=url)] == ["TABLE t"]
    with pytest.raises(InputError, match="2 databases"):
        read_workload(path)


def test_execute_in_a_file_is_a_call_of_what_was_prepared(tmp_path):
    prepare = "PREPARE p(int) AS SELECT * FROM t WHERE a = $1"
    (tmp_path / "q.sql").write_text(f"{prepare}; EXECUTE p(1); EXECUTE p(2); DEALLOCATE p")
    assert read_workload(tmp_path) == [Query("q.sql", prepare, 2, (("1",), ("2",)))]


literal = st.text(st.characters(exclude_characters="\0", codec="utf-8")).map(
    quoted
) | st.sampled_from(["0", "1.5", "true", "NULL"])


@given(st.lists(st.tuples(literal, st.lists(literal, min_size=1, max_size=3)), min_size=1))
def test_binding_a_calls_values_gives_the_call_back(calls):
    texts = [f"SELECT {one} FROM t WHERE a IN ({', '.join(more)})" for one, more in calls]
    [query] = CallLog(Call("log", text) for text in texts).queries()
    again = {bind(query.sql, v).replace(" /*, ... */", "") for v in query.samples or [()]}
    assert query.calls == len(texts) and again <= set(texts)
    assert len(texts) > 20 or again == set(texts)


@pytest.mark.parametrize(
    ("index", "subject", "starts"),
    [
        ("(s)", "upper(s::text)", {True, False}),
        ("(upper(s))", "upper(s::text)", {True, False}),
        ("(upper(s) text_pattern_ops)", "upper(s::text)", {True}),
        ("(upper(s) text_pattern_ops)", "s", {True, False}),
        ("USING gin (to_tsvector('english', s))", "s", {True, False}),
        ("(s text_pattern_ops)", "s", {True}),
        ("((s::text) text_pattern_ops)", "s", {True}),
    ],
)
def test_only_an_index_that_could_serve_a_pattern_hints_at_its_form(
    url, session, index, subject, starts
):
    run(url, f"CREATE INDEX hint ON hinted {index}")
    try:
        selects = bound(session, Query("q", f"SELECT * FROM hinted WHERE {subject} LIKE $1"))
    finally:
        session.ask("ROLLBACK TO unseat")
        run(url, "DROP INDEX hint")
    assert {"'%" not in select for select in selects} == starts
