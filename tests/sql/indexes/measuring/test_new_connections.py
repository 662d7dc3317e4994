"""Each new connection reads a table's indexes from the catalog, which a small gain cannot repay."""

import pytest

from support.targets import run, serve_with_a_clone, shapes
from unseat.sql import Query, read_workload, tune_indexes
from unseat.sql.indexes.search.connection_costs import OPENING_BUFFERS
from unseat.sql.indexes.search.write_costs import BUFFER_COST

SCHEMA = """
    CREATE EXTENSION hypopg;
    CREATE TABLE tags AS SELECT g AS id, g * 7 % 5003 AS code, g AS rank, repeat('p', 100) AS pad
    FROM generate_series(1, 5000) g;
    ALTER TABLE tags ADD PRIMARY KEY (id);
    CREATE TABLE notes AS TABLE tags;
    CREATE TABLE parts (LIKE tags) PARTITION BY HASH (rank);
    CREATE TABLE parts_0 PARTITION OF parts FOR VALUES WITH (MODULUS 2, REMAINDER 0);
    CREATE TABLE parts_1 PARTITION OF parts FOR VALUES WITH (MODULUS 2, REMAINDER 1);
    INSERT INTO parts TABLE tags"""
BY_ID = "SELECT * FROM tags WHERE id = {}"


@pytest.fixture(scope="module")
def url(fleet, postgres, hypopg):
    return serve_with_a_clone(fleet, postgres, SCHEMA)


def write_log(path, calls, prefix="[{}]"):
    path.write_text("".join(f"{prefix.format(n)} LOG:  statement: {sql}\n" for n, sql in calls))
    return path


def test_the_charge_is_what_the_server_reads(postgres, url):
    def planning():
        [([plan],)] = run(copy, f"EXPLAIN (BUFFERS, FORMAT JSON) {BY_ID.format(1)}")
        return plan["Planning"]["Shared Hit Blocks"] + plan["Planning"]["Shared Read Blocks"]

    copy = postgres.create_database()
    run(copy, SCHEMA, "VACUUM ANALYZE")
    before = planning()
    run(copy, *(f"CREATE INDEX ON tags ({key})" for key in ("code", "rank, code", "rank, id")))
    assert (planning() - before) / 3 == pytest.approx(OPENING_BUFFERS, rel=0.25)


@pytest.mark.parametrize("verify_db", [None, "clone"])
def test_a_small_gain_is_advised_only_behind_a_pool(client, tmp_path, verify_db):
    def advice(connections):
        calls = [(n % connections, BY_ID.format(n)) for n in range(300)]
        calls += [(0, f"SELECT * FROM {table} WHERE code = 7") for table in ("tags", "notes")] * 8
        log = write_log(tmp_path / "pg.log", calls)
        return tune_indexes(client, log, verify_db=verify_db, study=f"behind {verify_db}")

    unpooled = advice(300)
    assert shapes(unpooled) == ["notes (code)"]
    assert ["new connections" in why for why in unpooled.skipped_indexes.values()] == [True]
    assert sorted(shapes(advice(100))) == ["notes (code)", "tags (code)"]


@pytest.mark.parametrize(("pruning", "opened"), [("", 2), ("AND rank = 1", 1)])
def test_the_gain_is_net_of_each_partition_that_is_opened(client, pruning, opened):
    query = Query("q", f"SELECT * FROM parts WHERE code = 7 {pruning}", 100, connections=99)
    advice = tune_indexes(client, query, candidates=[["parts (code)"]])
    [index] = advice.details
    charged = index.connection_cost * advice.baseline_cost
    assert charged == pytest.approx(99 * opened * OPENING_BUFFERS * BUFFER_COST)
    assert advice.gain == pytest.approx(index.gain - index.connection_cost)


def test_a_set_of_the_users_own_is_charged_too(client):
    workload = [
        Query("by id", BY_ID.format(1), 300, connections=299),
        Query("by code", "SELECT * FROM tags WHERE code = 7", 8),
    ]
    assert tune_indexes(client, workload, candidates=[["tags (code)"]]).indexes == []


@pytest.mark.parametrize(
    ("processes", "calls", "connections"),
    [([7] * 10, 10, 0), ([1, 2, 3] * 4, 12, 0), (range(11), 10**6, 10), (range(10), 5, 4.5)],
)
def test_only_connections_that_a_log_shows_are_counted(tmp_path, processes, calls, connections):
    log = write_log(tmp_path / "pg.log", [(process, BY_ID.format(1)) for process in processes])
    workload = [Query(f"q{value}", BY_ID.format(value), calls) for value in ("$1", 1)]
    assert [query.connections for query in read_workload(workload, log)] == [connections] * 2


@pytest.mark.parametrize(
    ("prefix", "connections"),
    [("12:00 UTC [{}] u@db", 18), ("[{0}]: [{0}-1]", 18), ("77 [{}-1]", 0), ("[{}] [77]", 0)],
)
def test_logs_add_up_where_their_prefix_surely_has_the_process(tmp_path, prefix, connections):
    calls = [(process, BY_ID.format(1)) for process in range(10)]
    [query] = read_workload([write_log(tmp_path / name, calls, prefix) for name in "ab"])
    assert query.connections == connections
