"""A cursor is planned for its first rows, so an index can lure it into a long walk."""

import pytest

from support.targets import really_run, serve_with_a_clone, shapes
from unseat.sql import Query, read_workload, tune_indexes

SCHEMA = """
    CREATE EXTENSION hypopg;
    CREATE TABLE issues AS
    SELECT g AS id, g * 7919 % 30011 AS changed, g % 3 AS state, g % 1000 AS owner,
           repeat('p', 100) AS pad FROM generate_series(1, 30000) g"""
LISTED = "SELECT * FROM issues WHERE state < 2 ORDER BY changed"
CURSOR = f"DECLARE listed CURSOR FOR {LISTED}"
ONE = Query("one", "SELECT * FROM issues WHERE changed = 7", 5)
BY_OWNER = 'DECLARE "{}" NO SCROLL CURSOR FOR SELECT * FROM issues WHERE owner = {} AND state = 1'


@pytest.fixture(scope="module")
def url(fleet, postgres, hypopg):
    return serve_with_a_clone(fleet, postgres, SCHEMA)


@pytest.mark.parametrize("options", [{}, {"verify_db": "clone"}], ids=["alone", "a clone"])
def test_an_index_that_would_slow_a_cursor_is_not_advised(client, url, options):
    walk = "CREATE INDEX ON issues (changed)"
    assert really_run(url, CURSOR, walk)[1] > 20 * really_run(url, LISTED, walk)[1]
    assert shapes(tune_indexes(client, [ONE, Query("q", LISTED, 9)], **options)) == [walk[16:]]
    advice = tune_indexes(client, [ONE, Query("q", CURSOR, 9)], **options)
    assert really_run(url, CURSOR, *advice.indexes)[1] <= really_run(url, CURSOR)[1]


def export(path, rows):
    quoted = ('"' + sql.replace('"', '""') + f'",{calls},0' for sql, calls in rows)
    path.write_text("\n".join(["query,calls,rows", *quoted]))
    return path


def test_cursors_that_differ_in_name_and_values_are_one_query(tmp_path):
    rows = [(BY_OWNER.format("a", 5), 3), (BY_OWNER.format("b", 6), 1), (CURSOR, 2)]
    by_owner, listed = read_workload(export(tmp_path / "top.csv", rows))
    assert (by_owner.name, by_owner.calls, by_owner.rows) == ("top.csv:2", 4, None)
    assert by_owner.sql.endswith("owner = $1 AND state = 1")
    assert sorted(by_owner.samples) == [("5",), ("5",), ("5",), ("6",)]
    assert (listed.sql, listed.calls) == (CURSOR, 2)


def test_a_log_gives_values_to_a_normalised_cursor_of_another_name(tmp_path):
    rows = [(BY_OWNER.format(name, "$1"), 10**9) for name in "ab"]
    log = tmp_path / "server.log"
    log.write_text(f"2026-01-01 00:00:00 UTC [1] LOG:  statement: {BY_OWNER.format('z', 8)}\n")
    [query] = read_workload(export(tmp_path / "top.csv", rows), log)
    assert (query.calls, query.samples) == (2 * 10**9, (("8",),))
