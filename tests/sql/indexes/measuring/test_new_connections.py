"""Each new connection reads a table's indexes from the catalog, which a small gain cannot repay."""

import pytest

from support.targets import run, serve_with_a_clone, shapes
from unseat.sql import Query, read_workload, tune_indexes
from unseat.sql.indexes.search.connection_costs import OPENING_BUFFERS

SCHEMA = """
    CREATE EXTENSION hypopg;
    CREATE TABLE tags AS SELECT g AS id, g * 7 % 5003 AS code, g AS rank, repeat('p', 100) AS pad
    FROM generate_series(1, 5000) g;
    ALTER TABLE tags ADD PRIMARY KEY (id);
    CREATE TABLE notes AS TABLE tags"""
BY_ID = "SELECT * FROM tags WHERE id = {}"


@pytest.fixture(scope="module")
def url(fleet, postgres, hypopg):
    return serve_with_a_clone(fleet, postgres, SCHEMA)


def write_log(path, calls):
    path.write_text("".join(f"[{process}] LOG:  statement: {sql}\n" for process, sql in calls))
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
    assert ["299 new connections" in why for why in unpooled.skipped_indexes.values()] == [True]
    assert sorted(shapes(advice(3))) == ["notes (code)", "tags (code)"]


def test_the_gain_is_net_of_the_connections(client):
    def gain(connections):
        query = Query("q", "SELECT * FROM notes WHERE code = 7", 100, connections=connections)
        advice = tune_indexes(client, query, verify_db="clone")
        return advice.gain * advice.verified["before"]["work"]

    assert gain(0) - gain(99) == pytest.approx(99 * OPENING_BUFFERS, rel=0.2)


@pytest.mark.parametrize(
    ("processes", "calls", "connections"),
    [([7] * 10, 10, 0), ([1, 2, 3] * 4, 12, 2), (range(11), 10**6, 10), (range(10), 5, 4.5)],
)
def test_only_connections_that_a_log_shows_are_counted(tmp_path, processes, calls, connections):
    log = write_log(tmp_path / "pg.log", [(process, BY_ID.format(1)) for process in processes])
    workload = [Query(f"q{value}", BY_ID.format(value), calls) for value in ("$1", 1)]
    assert [query.connections for query in read_workload(workload, log)] == [connections] * 2
