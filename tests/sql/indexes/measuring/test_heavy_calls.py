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
    INSERT INTO posts SELECT 0, g, repeat('p', 5000) FROM generate_series(1, 300) g"""
FIRST_POST = "SELECT * FROM posts WHERE topic = $1 ORDER BY created LIMIT 1"


@pytest.fixture(scope="module")
def url(fleet, postgres, hypopg):
    return serve_with_a_clone(fleet, postgres, SCHEMA)


@pytest.mark.parametrize("heavy_call", [2, 49])
def test_a_heavy_call_counts_for_its_share(client, heavy_call):
    topics = [0 if call == heavy_call else 100 * (call + 1) for call in range(50)]
    query = Query("first", FIRST_POST, 50, samples=tuple((str(topic),) for topic in topics))
    problem = {"target": "clone", "run_writes": True, "workload": [asdict(query)]}
    study = client.study(f"heavy {heavy_call}", "postgres-verify", problem)
    candidate = {"indexes": ["posts (topic, created)"], "choose": True}
    [(_, score)] = study.submit([candidate]).wait().scored()
    assert score.metrics["before"]["buffers"] == pytest.approx(50 * 3 + 300, rel=0.03)
    assert [*score.metrics["sizes"]] == ["CREATE INDEX ON posts (topic, created)"]
