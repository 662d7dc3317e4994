"""A cursor is planned for its first rows, so an index can lure it into a long walk."""

import pytest

from support.targets import really_run, serve_with_a_clone, shapes
from unseat.sql import Query, read_workload, tune_indexes

SCHEMA = """
    CREATE EXTENSION hypopg;
    CREATE TABLE issues AS
    SELECT g AS id, g * 7919 % 30011 AS changed, g % 3 AS state, g % 1000 AS owner,
           repeat('p', 100) AS pad FROM generate_series(1, 30000) g;
    CREATE TABLE walked AS TABLE issues; CREATE INDEX ON walked (changed)"""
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


def test_settings_are_tried_on_the_cursors_own_plan(client):
    workload = [{"name": "q", "sql": CURSOR.replace("issues", "walked")}]
    study = client.study("fraction", "postgres-settings", {"workload": workload})
    scored = study.submit([{"cursor_tuple_fraction": share} for share in (0.1, 1)]).wait().scored()
    buffers = {one["cursor_tuple_fraction"]: score.metrics["buffers"] for one, score in scored}
    assert buffers[0.1] > 20 * buffers[1]


def export(path, rows):
    quoted = ('"' + sql.replace('"', '""') + f'",{calls},0' for sql, calls in rows)
    path.write_text("\n".join(["query,calls,rows", *quoted]))
    return path


def test_cursors_that_differ_in_name_and_many_values_are_one_query(tmp_path):
    rows = [(BY_OWNER.format(f"c{n}", owner), 1) for n, owner in enumerate("5556789")]
    by_owner, listed = read_workload(export(tmp_path / "top.csv", [*rows, (CURSOR, 2)]))
    assert (by_owner.name, by_owner.calls, by_owner.rows) == ("top.csv:2", 7, None)
    assert by_owner.sql.endswith("owner = $1 AND state = 1")
    assert sorted(by_owner.samples) == [(owner,) for owner in "5556789"]
    assert (listed.sql, listed.calls, listed.rows) == (CURSOR, 2, None)


@pytest.mark.parametrize(
    "values", [["1", "- 1"], [f"$1 + {n}" for n in range(9)]], ids=["few", "beside a parameter"]
)
def test_other_cursors_keep_their_constants_and_their_calls(tmp_path, values):
    rows = [(BY_OWNER.format(name, value), 0.5) for name in "ab" for value in values]
    found = read_workload(export(tmp_path / "top.csv", [*rows, (rows[0][0], 1e19)]))
    assert [query.sql for query in found] == [BY_OWNER.format("a", value) for value in values]
    assert [query.calls for query in found] == [1e19] + [1] * (len(values) - 1)


def test_a_log_gives_values_to_a_normalised_cursor_of_another_name(tmp_path):
    rows = [(BY_OWNER.format(name, "$1"), 10**9) for name in "ab"]
    log = tmp_path / "server.log"
    log.write_text(f"2026-01-01 00:00:00 UTC [1] LOG:  statement: {BY_OWNER.format('z', 8)}\n")
    [query] = read_workload(export(tmp_path / "top.csv", rows), log)
    assert (query.calls, query.samples) == (2 * 10**9, (("8",),))
