"""A few calls can do most of a query's work, with values that the statistics do not single out."""

from dataclasses import asdict

import pytest

from support.targets import serve_with_a_clone
from unseat.sql import Query

# Topic 0 has a post on each of 300 pages, and came after the statistics were taken.
SCHEMA = """
    CREATE EXTENSION hypopg;
    CREATE TABLE posts (topic int, created int, pad text) WITH (autovacuum_enabled = off);
    INSERT INTO posts SELECT g, g, '' FROM generate_series(1, 20000) g;
    CREATE INDEX ON posts (topic);
    ANALYZE posts; ALTER TABLE posts ALTER topic SET STATISTICS 0;
    ALTER TABLE posts ALTER pad SET STORAGE PLAIN;
    INSERT INTO posts SELECT 0, g, repeat('p', 5000) FROM generate_series(1, 300) g;
    CREATE FUNCTION waited(int, float8) RETURNS bool STABLE COST 1 LANGUAGE plpgsql
    AS 'BEGIN IF $1 = 300 THEN PERFORM pg_sleep($2); END IF; RETURN true; END';

    CREATE TABLE notes AS
    SELECT 'k' || g % 100 AS kind, g AS sent, repeat('p', 200) FROM generate_series(1, 20000) g;
    CREATE INDEX ON notes (kind);
    ALTER TABLE notes ENABLE ROW LEVEL SECURITY; CREATE POLICY sent ON notes USING (sent > 0);
    CREATE TABLE tags AS SELECT g AS id, g / 5 AS n FROM generate_series(1, 4000) g;
    CREATE ROLE note_reader; GRANT SELECT ON notes, tags TO note_reader"""
FIRST_POST = "SELECT * FROM posts WHERE topic = $1 AND waited(created, $2) ORDER BY created LIMIT 1"
IN_ORDER = "CREATE INDEX ON posts (topic, created)"


@pytest.fixture(scope="module")
def url(fleet, postgres, hypopg):
    return serve_with_a_clone(fleet, postgres, SCHEMA)


def measured(client, study, query, index, **more):
    problem = {"target": "clone", "run_writes": True, "workload": [asdict(query)], **more}
    verifying = client.study(study, "postgres-verify", problem)
    [(_, score)] = verifying.submit([{"indexes": [index], "choose": True}]).wait().scored()
    return score.metrics


@pytest.mark.parametrize(("heavy", "seconds"), [(2, 0), (49, 0), (2, 0.2)])
def test_a_heavy_call_counts_for_its_share(client, heavy, seconds):
    samples = tuple((str(101 * (n + 1) * (n != heavy)), str(seconds)) for n in range(50))
    query = Query("first", FIRST_POST, 50, samples=samples)
    metrics = measured(client, f"heavy {heavy} {seconds}", query, IN_ORDER)
    assert metrics["before"]["buffers"] == pytest.approx(50 * 3 + 300, rel=0.03)
    assert [*metrics["sizes"]] == [IN_ORDER]


def test_a_later_call_that_runs_out_of_time_leaves_the_others_measured(client):
    samples = tuple(("0", str(60 if n == 40 else n / 1e9)) for n in range(50))
    query = Query("first", FIRST_POST, 50, samples=samples)
    metrics = measured(client, "too slow", query, IN_ORDER, statement_timeout=2)
    assert not metrics["not_run"] and [*metrics["sizes"]] == [IN_ORDER]


def test_values_are_not_drawn_again_once_a_policy_hides_the_statistics(client):
    sql = """(SELECT sent FROM notes WHERE kind = $1 ORDER BY sent LIMIT 1)
             UNION ALL (SELECT id FROM tags WHERE n = $2 LIMIT 1)"""
    query, index = Query("first", sql, 50), "CREATE INDEX ON notes (kind, sent)"
    metrics = measured(client, "hidden", query, index, read_as="note_reader")
    assert metrics["before"]["buffers"] > 50 * 200 and [*metrics["sizes"]] == [index]
