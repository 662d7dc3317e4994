"""What pg_stat_statements recorded of real calls decides how much an estimate counts."""

import pytest

from support.targets import create_target, shapes
from unseat.sql import Query, read_workload, tune_indexes
from unseat.sql.indexes.output import print_advice

SCHEMA = """
    CREATE EXTENSION hypopg;
    CREATE TABLE mails AS SELECT g AS id, g * 7919 % 30011 AS sent, repeat('p', 300) AS pad
    FROM generate_series(1, 30000) g;
    CREATE TABLE users AS SELECT g AS id, g * 7919 % 30011 AS joined, repeat('p', 100) AS pad
    FROM generate_series(1, 30000) g;
    CREATE TABLE posts AS SELECT g % 20 AS board, g % 499 AS author, repeat('p', 100) AS pad
    FROM generate_series(1, 30000) g;
    CREATE INDEX ON posts (board);
    CREATE FUNCTION overrated() RETURNS SETOF int ROWS 1e9 LANGUAGE sql AS 'SELECT 1'"""
INSERT = Query("insert", "INSERT INTO mails VALUES (-1, 1, '')", 100)
BY_SENT = "SELECT * FROM mails WHERE sent = $1"
USERS = Query("users", "SELECT * FROM users WHERE joined = $1", 10, buffers=500)


@pytest.fixture(scope="module")
def url(fleet, postgres, hypopg):
    url = create_target(postgres, SCHEMA)
    fleet.worker(f"--target=main={url}", "--concurrency", 1)
    return url


@pytest.mark.parametrize(("buffers", "is_advised"), [(10, False), (1300, True)])
def test_a_query_that_reads_more_than_its_cost_shows_repays_more_writes(
    client, buffers, is_advised
):
    advice = tune_indexes(client, [Query("q", BY_SENT, 1, buffers=buffers), USERS, INSERT])
    warned = [index.table for index in advice.details if "reset it" in "".join(index.warnings)]
    assert ("mails (sent)" in shapes(advice), warned) == (is_advised, ["mails"] * is_advised)


@pytest.mark.parametrize(
    ("statement", "entries"),
    [
        ("WITH next AS ({next}) INSERT INTO mails TABLE next", 100),
        ("WITH new AS (INSERT INTO mails {next} RETURNING id) SELECT count(*) FROM new", 2000),
    ],
    ids=["its own write", "a write in its WITH"],
)
def test_recorded_rows_count_a_write_unless_it_is_inside_a_with(client, statement, entries):
    write = Query("write", statement.format(next="SELECT * FROM users LIMIT $1"), 100, rows=1)
    [index] = tune_indexes(client, [Query("q", BY_SENT, 1000), write]).details
    assert index.index_writes == entries


def test_records_alone_do_not_carry_a_set_as_they_may_be_out_of_date(client):
    assert tune_indexes(client, [Query("q", BY_SENT, 1, buffers=1300), INSERT]).indexes == []


def test_a_record_counts_for_no_more_than_16_times_the_estimate(client):
    rare = Query("q", BY_SENT, 0.05, buffers=10**7)
    assert shapes(tune_indexes(client, [rare, USERS, INSERT])) == ["users (joined)"]


def test_the_pages_that_an_update_writes_are_not_taken_for_reads(client):
    update = Query("q", "UPDATE mails SET pad = '' WHERE sent = $1", 0.3, buffers=10**5)
    assert shapes(tune_indexes(client, [update, USERS, INSERT])) == ["users (joined)"]


@pytest.mark.parametrize(("buffers", "is_advised"), [(None, True), (500, True), (20, False)])
def test_a_query_saves_no_more_than_it_is_recorded_to_read(client, buffers, is_advised):
    workload = [Query("q", BY_SENT, 3, buffers=buffers), INSERT]
    assert ("mails (sent)" in shapes(tune_indexes(client, workload))) == is_advised


@pytest.mark.parametrize("samples", [(), (("1",),)], ids=["made up", "sampled"])
def test_a_wildly_overrated_query_does_not_hide_the_others_gains(client, samples, capsys):
    sql = "SELECT count(*) FROM overrated() AS n WHERE n > $1"
    overrated = Query("overrated", sql, 10, samples=samples, milliseconds=70, buffers=5)
    halved = "SELECT (SELECT count(pad) FROM posts), * FROM users WHERE joined = 5"
    advice = tune_indexes(client, [overrated, Query("q", halved, 10, buffers=1100)])
    assert shapes(advice) == ["users (joined)"] and advice.gain > 0.1
    print_advice(advice)
    assert "far above the recorded work" in capsys.readouterr().out


@pytest.mark.parametrize("test", ["author = $1", "board = $1 AND author = $2"])
def test_a_record_from_before_an_index_was_lost_does_not_hide_its_scan(client, test):
    lost = Query("q", f"SELECT * FROM posts WHERE {test}", 150, buffers=3)
    [index] = shapes(tune_indexes(client, [lost, Query("w", "INSERT INTO posts VALUES (1)", 100)]))
    assert "author" in index


def test_a_record_raises_no_figure_that_is_reported(client):
    scan = Query("scan", "SELECT sum(length(pad)) FROM users", 10, buffers=500)
    advice = tune_indexes(client, [Query("q", BY_SENT, 1, buffers=5000), scan])
    saved = 1 - advice.cost / advice.baseline_cost
    assert advice.gain == pytest.approx(saved) == advice.details[0].gain and 0.1 < saved < 0.2


def test_a_users_own_sets_are_ranked_as_planned(client):
    workload = [Query("q", BY_SENT, 1, buffers=5000), Query("users", USERS.sql, 5, buffers=10)]
    advice = tune_indexes(client, workload, candidates=[["mails (sent)"], ["users (joined)"]])
    assert shapes(advice) == ["users (joined)"]


def test_an_index_that_rests_on_records_takes_no_other_with_it(client):
    users = Query("users", USERS.sql, 1, buffers=500)
    mails = Query("mails", BY_SENT, 1, buffers=1300)
    assert shapes(tune_indexes(client, [mails, users, INSERT], study="both")) == ["users (joined)"]


@pytest.mark.parametrize(
    ("rows", "is_advised"),
    [
        ("posts WHERE board = 3 AND author = 7", True),
        ("posts WHERE board = $1 AND author = $2", False),
        ("users WHERE joined = $1", True),
    ],
)
def test_a_saving_under_a_tenth_needs_real_values_or_the_end_of_a_scan(client, rows, is_advised):
    sql = f"SELECT (SELECT count(*) FROM generate_series(1, 700000)), (SELECT pad FROM {rows})"
    assert len(tune_indexes(client, Query("q", sql, 10)).indexes) == is_advised


def test_writes_to_another_table_do_not_make_a_gain_doubtful(client):
    halved = Query("q", "SELECT (SELECT count(pad) FROM posts), * FROM users WHERE joined = 5")
    many = Query("insert", INSERT.sql, 100_000)
    assert shapes(tune_indexes(client, [halved, many])) == ["users (joined)"]


def test_indexes_that_are_decisive_only_together_stay_beside_heavy_reads(client):
    both = Query("both", f"{BY_SENT} UNION ALL SELECT * FROM mails WHERE id = $1", 10)
    heavy = Query("heavy", "SELECT sum(length(pad)) FROM users", 1000)
    assert shapes(tune_indexes(client, [both, heavy])) == ["mails (id)", "mails (sent)"]


@pytest.mark.parametrize(
    ("columns", "rows", "buffers"),
    [
        ("shared_blks_hit,shared_blks_read", ["4,30,10"], 10),
        ("shared_blks_read,shared_blks_hit", ["4,0,40", "1,60,0"], 20),
        ("shared_blks_hit", ["4,30"], None),
        ("shared_blks_hit,shared_blks_read", ["4,,"], None),
    ],
)
def test_an_export_gives_buffers_from_both_counters(tmp_path, columns, rows, buffers):
    lines = [f"query,calls,{columns}", *(f"{BY_SENT},{row}" for row in rows)]
    (tmp_path / "stats.csv").write_text("\n".join(lines))
    [query] = read_workload(tmp_path / "stats.csv")
    assert query.buffers == buffers


@pytest.mark.parametrize(
    ("heavy_calls", "calls", "is_advised"), [(1, 3, True), (200, 3, False), (200, 5, True)]
)
def test_a_small_gain_beside_heavy_reads_does_not_double_the_writes(
    client, heavy_calls, calls, is_advised
):
    heavy = Query("heavy", "SELECT max(pad) FROM mails", heavy_calls)
    users = Query("users", "SELECT * FROM users WHERE joined = 7", 200)
    workload = [heavy, users, Query("q", BY_SENT, calls), INSERT]
    advice = tune_indexes(client, workload, study=f"heavy {heavy_calls} {calls}")
    assert ("mails (sent)" in shapes(advice)) == is_advised
