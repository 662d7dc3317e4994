"""Index advice, on real workers, as a role that can only read."""

import json
import re

import pytest

from support.targets import planned_cost, run, shapes
from unseat import InputError, UnseatError
from unseat.sql import Query, tune_indexes, verify_indexes

BY_A = "SELECT * FROM t WHERE a = 1"
TRAPS = {
    "alias": ("SELECT x.id FROM t x WHERE name = 'Name 7'", "t (name"),
    "cte": ("WITH w AS MATERIALIZED (SELECT * FROM t WHERE a = 3) SELECT * FROM w", "t (a"),
    "views": ("SELECT * FROM outer_view WHERE again = 5", "t (b"),
    "schema": ("SELECT * FROM app.u WHERE a = 1", "app.u (a"),
    "quoted": ('SELECT * FROM t WHERE "Visible" = 1', 't ("Visible"'),
    "parameters": ("SELECT $3 FROM t WHERE a = $1 LIMIT $2", "t (a"),
    "partitioned": ("SELECT * FROM events WHERE who = $1 AND day > $2", "events (who"),
    "json": ("SELECT * FROM t WHERE doc->>'k' = 'z'", "t ((doc ->> CAST('k' AS text))"),
    "lower": ("SELECT * FROM t WHERE lower(email) = 'x'", "t ((lower(email))"),
    "directions": ("SELECT * FROM t ORDER BY c, f DESC LIMIT 1", "t (c, f DESC)"),
    "long": ("SELECT * FROM notes WHERE body = 'note 1'", "notes USING hash (body"),
    "update": ("UPDATE app.u SET a = $1 WHERE id = $2", "app.u (id"),
    "delete": ("DELETE FROM t WHERE b = 4", "t (b"),
}
OTHERS = [
    Query("prefix", "SELECT * FROM indexed WHERE x < 300"),
    Query("existing", "SELECT * FROM indexed WHERE x = 3 AND y = 31"),
    Query("key prefix", "SELECT * FROM keyed WHERE x < 50", 100),
    Query("lookup", "SELECT f, raw FROM t WHERE id = $1", 5000),
    # One whose size and statistics no test and no autovacuum changes.
    Query("catalog", "SELECT * FROM pg_operator WHERE oprleft = 7"),
    Query("missing", "SELECT * FROM absent", 3),
    Query("typing error", "SELEC 1"),
]


@pytest.fixture(scope="module")
def reader(shared_app):
    role = f"reader_{shared_app.rpartition('/')[2]}"
    run(
        shared_app,
        f"""CREATE ROLE {role} LOGIN PASSWORD 'hunter2secret';
            GRANT pg_read_all_data TO {role}""",
    )
    return shared_app.replace("postgres@", f"{role}:hunter2secret@")


@pytest.fixture(scope="module")
def client(fleet, reader, shared_app):
    fleet.worker(
        "--target", f"main={reader}", "--target", f"owner={shared_app}", "--concurrency", 2
    )
    with fleet.connect() as client:
        yield client


@pytest.fixture(scope="module")
def advice(hypopg, client):
    return tune_indexes(client, [*(Query(n, sql) for n, (sql, _) in TRAPS.items()), *OTHERS])


def helping(advice, query):
    return [index for index in advice.details if query in [c.query for c in index.helps]]


@pytest.mark.parametrize("query", TRAPS)
def test_each_awkward_query_gets_its_index(advice, query):
    assert any(f"ON {TRAPS[query][1]}" in index.statement for index in helping(advice, query))


def test_no_advised_index_is_unused_or_repeats_an_existing_one(advice):
    assert all(index.helps for index in advice.details)
    assert not [s for s in advice.indexes if "indexed (x" in s or "keyed (x" in s or "pg_" in s]
    assert not helping(advice, "lookup")


def test_the_advice_is_valid_ddl_even_for_long_text(advice, app):
    run(app, *advice.indexes)
    assert not any("very long text" in text for i in advice.details for text in i.warnings)
    assert all(("CONCURRENTLY" in i.statement) == (i.table != "events") for i in advice.details)


def test_a_users_own_btree_on_long_text_gets_a_warning(hypopg, client):
    query = Query("q", TRAPS["long"][0])
    [index] = tune_indexes(client, query, candidates=[["notes (body)"]]).details
    assert "very long text" in index.warnings[0]


def test_writes_are_planned_and_never_run_and_their_tables_are_named(advice, shared_app):
    assert run(shared_app, "SELECT count(*) FROM t") == [(20000,)]
    slowed = {index.table: index.slows for index in advice.details}
    assert slowed == {"t": ["delete"], "app.u": ["update"], "events": [], "notes": []}


def test_a_query_that_cannot_be_planned_is_skipped_with_its_reason(advice):
    assert advice.skipped == {
        "missing": 'relation "absent" does not exist',
        "typing error": 'syntax error at or near "SELEC"',
    }
    assert advice.skipped_share == 4 / (len(TRAPS) + 5106)  # not the catalog's call


def test_calls_decide_which_index_gets_the_budget(hypopg, client):
    by_b = "SELECT * FROM t WHERE b = 1"
    for calls, column in [((1, 50), "b"), ((50, 1), "a")]:
        workload = [Query("a", BY_A, calls[0]), Query("b", by_b, calls[1])]
        found = tune_indexes(client, workload, budget="700kB")
        assert shapes(found) == [f"t ({column})"]


def test_a_wider_index_is_found_on_request(hypopg, client):
    query = Query("q", "SELECT f FROM t WHERE c = 1 AND a > 100")
    [index] = tune_indexes(client, query, max_width=3).indexes
    assert index.endswith("t (c, a) INCLUDE (f)")


def test_once_the_advice_is_followed_there_is_nothing_left_to_advise(hypopg, fleet, app):
    workload = [Query(name, TRAPS[name][0]) for name in ("cte", "views", "lower", "partitioned")]
    with fleet.connect(workers=1, targets={"followed": app}) as own:
        run(app, *tune_indexes(own, workload, target="followed").indexes, "ANALYZE")
        after = tune_indexes(own, workload, target="followed")
    assert (after.indexes, after.gain) == ([], 0)


def test_the_search_also_works_with_real_indexes(client, shared_app):
    query = Query("q", "SELECT * FROM app.u WHERE a = 1")
    found = tune_indexes(client, query, build_indexes=True, target="owner")
    assert shapes(found) == ["app.u (a) INCLUDE (id)"]
    assert run(shared_app, "SELECT FROM pg_indexes WHERE schemaname = 'app'") == []


def test_with_no_room_the_empty_set_stays(hypopg, client):
    found = tune_indexes(client, Query("q", BY_A), budget=0)
    assert (found.indexes, found.gain, found.result.incumbent[0]) == ([], 0, [])


@pytest.mark.parametrize("sets", [[], [["t(a)"]], [["t(b)"], "nonsense ("]])
def test_a_sweep_with_no_set_that_fits_advises_nothing(hypopg, client, sets):
    found = tune_indexes(client, Query("q", BY_A), candidates=sets, budget=1000)
    assert (found.indexes, found.cost) == ([], found.baseline_cost)
    assert found.counts.infeasible == len(sets)


def test_a_workload_with_nothing_to_plan_is_refused(hypopg, client):
    with pytest.raises(InputError, match=r'q: relation "absent"'):
        tune_indexes(client, Query("q", "TABLE absent"))


def test_verifying_reports_real_figures_and_leaves_nothing(hypopg, client, shared_app):
    found = tune_indexes(client, [Query("q", BY_A), Query("w", "DELETE FROM t WHERE a = 2")])
    real = verify_indexes(client, found, target="owner")
    assert 0 < real["size_bytes"] < found.size_bytes and real["unused"] == []
    assert real["after"]["buffers"] < real["before"]["buffers"] / 10
    assert real["after"]["milliseconds"] > 0 and list(real["not_run"]) == ["w"]
    assert run(shared_app, "SELECT count(*) FROM pg_indexes WHERE tablename = 't'") == [(1,)]
    with pytest.raises(UnseatError, match="must be owner"):
        verify_indexes(client, found)


def test_the_index_command_gates_verifies_and_keeps_the_password_to_itself(
    hypopg, fleet, reader, shared_app, app, tmp_path
):
    (tmp_path / "q.sql").write_text(BY_A)
    done = fleet.cli(
        *("sql", "indexes", tmp_path, "--db", reader, "--verify-db", app),
        *("--fail-if-gain", "50%", "--format", "json"),
    )
    assert done.returncode == 4, done.stderr
    report = json.loads(done.stdout)
    assert report["baseline_cost"] == planned_cost(shared_app, BY_A)
    assert report["cost"] == planned_cost(shared_app, BY_A, report["indexes"])
    assert report["promoted"] and report["gain"] > 0.5 and report["verified"]["size_bytes"]
    assert report["incumbent"]["metrics"]["queries"] == {"q.sql": report["cost"]}
    assert fleet.cli("report", report["study"], "--output", tmp_path / "r.html").returncode == 0
    assert BY_A.partition("FROM")[2] in (tmp_path / "r.html").read_text()
    for (table,) in fleet.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'unseat'"):
        assert "hunter2" not in str(fleet.sql(f"TABLE {table}"))
    assert "hunter2" not in done.stdout + done.stderr


def test_a_sweep_prints_a_script_with_only_the_indexes_in_use(hypopg, fleet, client, app, tmp_path):
    (tmp_path / "q\n\x1b[2J.sql").write_text(BY_A)
    (tmp_path / "sets.jsonl").write_text('["t(b)"]\n["t(a)", "t(name)", "t(raw)"]\n"no index"\n')
    done = fleet.cli(
        "sql", "indexes", ".", "--target", "main", "--candidates", "sets.jsonl", cwd=tmp_path
    )
    assert done.returncode == 0, done.stderr
    [statement] = [line for line in done.stdout.splitlines() if line and not line.startswith("--")]
    assert re.fullmatch(r"CREATE INDEX CONCURRENTLY IF NOT EXISTS t_a_\w+ ON t \(a\);", statement)
    assert "3 submitted" in done.stdout and "t (raw): data type json" in done.stdout
    assert "\x1b" not in done.stdout


def test_the_gate_passes_a_tuned_workload_but_not_one_that_was_mostly_skipped(
    hypopg, fleet, client, tmp_path
):
    path = tmp_path / "stats.csv"
    for calls, status in [(1, 0), (30, 1)]:
        path.write_text(f"query,calls\nSELECT * FROM t WHERE id = $1,10\nTABLE absent,{calls}\n")
        done = fleet.cli("sql", "indexes", path, "--target", "main", "--fail-if-gain", "0%")
        assert done.returncode == status, done.stderr
    assert "75.0% of calls" in done.stdout and "75% of the calls were skipped" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ([], 2, "either --db"),
        (["--db", "postgresql://me:hunter2@[::1"], 2, "Cannot read the database's URL"),
        (["--target", "main", "--fail-if-gain", "0.1"], 2, "like 10%"),
    ],
)
def test_a_mistake_gives_one_message(fleet, tmp_path, arguments, status, words):
    (tmp_path / "q.sql").write_text(BY_A)
    done = fleet.cli("sql", "indexes", tmp_path, *arguments)
    assert done.returncode == status and words in done.stderr
    assert "Traceback" not in done.stderr and "hunter2" not in done.stderr
