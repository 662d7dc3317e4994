"""A clone is measured under the settings and the row policies of the database that is tuned."""

import secrets
from dataclasses import asdict

import psycopg
import pytest

from support.targets import cloned, run, shapes
from unseat import UnseatError
from unseat.sql import Query, tune_indexes, verify_indexes

SCHEMA = """
    CREATE EXTENSION hypopg;
    CREATE SCHEMA shop;
    CREATE TABLE shop.orders AS SELECT g % 1000 AS tenant, g * 7919 % 40000 AS total,
           repeat('p', 150) AS pad FROM generate_series(1, 40000) g;
    CREATE TABLE notes AS TABLE shop.orders;
    ALTER TABLE notes ENABLE ROW LEVEL SECURITY;
    CREATE POLICY own ON notes USING (tenant = 7);
    CREATE VIEW all_notes AS TABLE notes;
    CREATE TABLE flags AS SELECT tenant % 2 + 500 AS state, pad FROM notes LIMIT 4000;
    ALTER TABLE flags ENABLE ROW LEVEL SECURITY; CREATE POLICY anyone ON flags USING (true);
    CREATE SCHEMA ext; CREATE EXTENSION pg_trgm SCHEMA ext;
    CREATE TABLE words AS SELECT md5(g::text) AS word FROM generate_series(1, 20000) g;
    CREATE TABLE secrets AS TABLE notes LIMIT 2000;
    ALTER TABLE secrets ENABLE ROW LEVEL SECURITY;
    CREATE ROLE {app} LOGIN IN ROLE pg_read_all_data;
    CREATE ROLE {owner} LOGIN;
    GRANT CREATE ON SCHEMA public TO {owner};
    ALTER ROLE {app} SET search_path = shop, public;
    ALTER ROLE {app} SET random_page_cost = 1.1"""
RANGE = Query("range", "SELECT * FROM orders WHERE total < 40")
NOTES = Query("notes", "SELECT * FROM notes")


@pytest.fixture(scope="module")
def url(fleet, postgres, hypopg):
    app, owner = (f"{name}_{secrets.token_hex(3)}" for name in ("App", "owner"))
    url, clone = cloned(postgres, SCHEMA.format(app=f'"{app}"', owner=owner))
    run(clone, f"ALTER TABLE notes OWNER TO {owner}; GRANT SELECT ON all_notes TO {owner}")
    targets = {
        "main": f"{url}?user={app}",
        "clone": clone,
        "stranger": f"{clone}?user={owner}",
        "slow_disk": f"{clone}?options=-crandom_page_cost%3D8",
    }
    fleet.worker(*(f"--target={name}={url}" for name, url in targets.items()), "--concurrency", 1)
    return url


def real_cost(url, page_cost):
    with psycopg.connect(url) as connection, connection.transaction(force_rollback=True):
        connection.execute(f"SET search_path = shop; SET random_page_cost = {page_cost}")
        connection.execute("CREATE INDEX ON orders (total)")
        [[report]] = connection.execute(f"EXPLAIN (FORMAT JSON) {RANGE.sql}").fetchone()
    return report["Plan"]["Total Cost"]


def test_the_clone_takes_the_path_and_the_costs_unless_its_url_sets_them(client, url):
    advice = tune_indexes(client, [RANGE], verify_db="clone")
    assert shapes(advice) == ["shop.orders (total)"]
    assert advice.verified["after"]["cost"] == pytest.approx(real_cost(url, 1.1), rel=0.05)
    for target, page_cost in (("clone", 1.1), ("slow_disk", 8)):
        cost = verify_indexes(client, advice, target=target)["after"]["cost"]
        assert cost == pytest.approx(real_cost(url, page_cost), rel=0.05)


def test_the_reads_meet_the_row_policies_that_the_owner_would_bypass(client):
    write = Query("write", "INSERT INTO notes VALUES (1, 1, 'p')")
    advice = tune_indexes(client, [NOTES, write], verify_db="clone")
    assert shapes(advice) == ["notes (tenant)"] and advice.gain > 0.9
    assert advice.verified["not_run"] == {} and advice.verified["warnings"] == []
    assert advice.warnings[0].startswith("Row policies hide the statistics of public.notes")


def test_a_role_that_sees_no_rows_is_told(client):
    advice = tune_indexes(client, Query("q", "SELECT * FROM secrets WHERE total = 5"))
    [told] = verify_indexes(client, advice, target="clone")["warnings"]
    assert told.startswith("public.secrets shows no rows")


@pytest.mark.parametrize(
    ("query", "told"),
    [(NOTES, r"App_.*Row policies.*grant it"), (RANGE, "clone's role must be owner")],
)
def test_a_clone_whose_role_is_unfit_says_what_to_grant_before_the_search(client, query, told):
    rounds = []
    with pytest.raises(UnseatError, match=told):
        tune_indexes(
            client, [query], verify_db="stranger", wait=lambda r: rounds.append(r) or r.wait()
        )
    assert len(rounds) == 2  # the original is described, and the clone is tried


def test_no_role_is_needed_where_a_view_bypasses_the_policies(client):
    query = Query("q", "SELECT * FROM all_notes WHERE total = 5")
    advice = tune_indexes(client, query, verify_db="stranger")
    assert shapes(advice) == ["notes (total)"] and advice.verified["warnings"] == []


def test_values_come_from_the_statistics_that_policies_hide(client):
    query = Query("q", "SELECT * FROM flags WHERE state = $1")
    assert tune_indexes(client, query, verify_db="clone").gain < 0.2


def test_trigrams_are_found_off_the_path(client):
    query = Query("q", "SELECT * FROM words WHERE word LIKE '%abcde%'")
    advice = tune_indexes(client, query, verify_db="clone")
    assert shapes(advice) == ["words USING gin (word gin_trgm_ops)"]
    assert advice.search_path == "shop, public, ext"


def test_a_setting_that_the_clone_refuses_is_told_and_the_others_hold(client, url):
    settings = {"TimeZone": "Nowhere", "search_path": "shop", "random_page_cost": "1.1"}
    problem = {"target": "clone", "workload": [asdict(RANGE)], "settings": settings}
    study = client.study("refused", "postgres-verify", problem)
    [(_, score)] = study.submit([["orders (total)"]]).wait().scored()
    assert -score.value == pytest.approx(real_cost(url, 1.1), rel=0.05)
    assert [text.partition(":")[0] for text in score.metrics["warnings"]] == [
        "The clone keeps its own TimeZone"
    ]
