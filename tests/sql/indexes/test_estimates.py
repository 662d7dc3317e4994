"""Where the planner's estimates mislead: small gains, near twins and a LIMIT never reached."""

from dataclasses import asdict

import pytest

from support.targets import create_target, shapes
from unseat.sql import Query, tune_indexes

SCHEMA = """
    CREATE EXTENSION hypopg;
    CREATE TABLE notes AS
    SELECT g AS id, g % 200 AS owner, g % 7 AS kind, g % 3 AS half, g % 300 AS tag,
           varchar(9) 'inbox' AS box, md5(g::text) AS pad FROM generate_series(1, 30000) AS g;
    CREATE TABLE other AS TABLE notes;
    ALTER TABLE notes ADD PRIMARY KEY (id); CREATE INDEX ON notes (owner)"""
NARROWER = Query("narrower", "SELECT * FROM notes WHERE owner = 5 AND kind = 3", 10)


@pytest.fixture(scope="module")
def url(fleet, postgres, hypopg):
    url = create_target(postgres, SCHEMA)
    fleet.worker(f"--target=main={url}", "--concurrency", 1)
    return url


def test_a_small_gain_is_only_suggested_unless_it_ends_a_scan(client):
    [index] = shapes(tune_indexes(client, NARROWER))
    rest = [Query("all", "TABLE other", 200), Query("one", "SELECT * FROM other WHERE id = 5")]
    found = tune_indexes(client, [NARROWER, *rest])
    assert shapes(found) == ["other (id)"]
    [suggestion] = found.suggestions
    assert suggestion.statement.endswith(index) and "so small" in suggestion.reason


@pytest.mark.parametrize(("inserts", "is_advised"), [(1, True), (8, False)])
def test_a_small_gain_must_repay_its_writes_several_times(client, inserts, is_advised):
    workload = [
        Query("all", "TABLE notes", 50),
        Query("one", "SELECT * FROM other WHERE id = 5"),
        Query("add", "INSERT INTO other (id) VALUES (0)", inserts),
    ]
    found = tune_indexes(client, workload, study=f"{inserts} inserts")
    assert (len(found.indexes), len(found.suggestions)) == ((1, 0) if is_advised else (0, 1))


def test_a_near_twin_needs_half_of_its_querys_cost_or_a_share_of_the_whole(client):
    slight = Query("slight", "SELECT * FROM notes WHERE owner = 5 AND half > 0")
    assert len(tune_indexes(client, slight).indexes) == 1
    rest = [Query("all", "TABLE other", 100), Query("one", "SELECT * FROM other WHERE id = 5", 99)]
    assert shapes(tune_indexes(client, [slight, *rest])) == ["other (id)"]


def test_a_limit_that_calls_did_not_reach_ends_no_search_early(client):
    def advice(rows):
        search = Query("q", "SELECT * FROM notes WHERE tag = 5 ORDER BY id LIMIT 10", 9, rows=rows)
        add = Query("add", "INSERT INTO notes (id) VALUES ($1)", 30)
        return shapes(tune_indexes(client, [search, add]))

    assert advice(rows=10) == []
    assert advice(rows=2.5) == ["notes (tag, id)"]


@pytest.mark.parametrize("samples", [(), (("3", "20"),)], ids=["made up", "sampled"])
def test_a_walk_is_suggested_if_its_limit_may_have_been_reached(client, samples):
    sql = "SELECT * FROM other WHERE tag = $1 OR tag = owner ORDER BY id DESC LIMIT $2"
    found = tune_indexes(client, Query("q", sql, rows=1.5, samples=samples))
    assert not any("(id" in index for index in shapes(found))
    assert any("(id)" in index.statement for index in found.suggestions) == (not samples)


def test_a_first_key_with_one_value_does_not_hide_a_twin(client):
    study = client.study("facts", "postgres-probe", {"workload": [asdict(NARROWER)]})
    indexes = [f"CREATE INDEX ON notes ({first}, owner)" for first in ("box", "kind")]
    [(_, score)] = study.submit([{"indexes": indexes}]).wait().scored()
    assert [score.metrics["facts"][i]["overlaps"] for i in indexes] == ["notes_owner_idx", None]
