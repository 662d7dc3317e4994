"""Which rewrite wins, and the rewrites that `--propose` finds."""

import json

import pytest

from support.model_server import ModelServer
from support.targets import benchmark_module
from unseat import UnseatError
from unseat.sql import Query, compare_rewrites, compare_settings
from unseat.sql.rewrites import speed
from unseat.sql.rewrites.describe import describe
from unseat.sql.rewrites.output import print_rewrites
from unseat.sql.rewrites.propose.proposals import by_rules
from unseat.sql.rewrites.scorer import rewrite

APPLICATION = benchmark_module("rewrites/application")
NOT_IN = "SELECT id FROM orders WHERE id NOT IN (SELECT coupon FROM orders)"
# It reads no table, and the planner cannot see how long the series is.
SERIES = "SELECT max(least(g, 1)) FROM generate_series(1, (SELECT {})) AS g"


@pytest.fixture(scope="module")
def client(fleet, shared_desk):
    fleet.worker("--target", f"main={shared_desk}", "--concurrency", 1)
    with fleet.connect() as client:
        yield client


def test_a_lower_cost_alone_does_not_win_and_a_faster_rewrite_is_named(client):
    original = "SELECT max(least(g, 1)) FROM generate_series(1, 30000) AS g"
    longer = original.replace("30000", "90000")
    rewrites = {
        "only cheaper": SERIES.format(90000),
        "only faster": f"SELECT CASE WHEN (SELECT true) THEN 1 ELSE ({longer}) END",
    }
    found = compare_rewrites(client, original, rewrites)
    cheaper, faster = found.rewrites
    assert cheaper.cost < found.original.metrics["cost"] < faster.cost
    assert not found.is_improved and "cannot win" in cheaper.notes[0]
    assert [notice.startswith("only faster ran in") for notice in found.notices] == [True]
    timed = compare_rewrites(client, original, rewrites, measure="time")
    values = [score.value for _, score in timed.result.scored()]
    assert values == [-rewrite.milliseconds for rewrite in timed.rewrites]
    assert values[1] > timed.original.value and timed.winner != rewrites["only cheaper"]


def test_a_rewrite_that_runs_far_longer_is_stopped_and_has_lost(desk, monkeypatch):
    monkeypatch.setattr(speed, "_SHORTEST_LIMIT_SECONDS", 0.2)
    endless = "SELECT least(count(*), 1) FROM orders a, orders b, orders c, orders d"
    score = rewrite(endless, {"query": "SELECT 1::bigint"})
    assert score.metrics["verdict"] == "rejected" and "stopped after" in score.reason


@pytest.mark.parametrize(
    ("rule", "query"),
    [
        ("OR to UNION", APPLICATION.OR_ACROSS_A_JOIN),
        (
            "OR to UNION",
            """SELECT p.name, count(*) FROM people p, tickets t WHERE t.author_id = p.id
               AND (p.team_id = $1 OR t.id IN (SELECT ticket_id FROM replies WHERE spent = 7))
               GROUP BY p.id ORDER BY count(*) DESC""",
        ),
        ("NOT IN to NOT EXISTS", APPLICATION.PAIRS[7][0]),
        ("NOT IN to NOT EXISTS, NULL-safe", NOT_IN),
        ("decorrelation", APPLICATION.PAIRS[8][0]),
        ("count to EXISTS", APPLICATION.PAIRS[25][0]),
        ("sargable predicates", "SELECT id FROM orders WHERE created_at::date = '2025-01-05'"),
        (
            "sargable predicates",
            """SELECT id FROM orders WHERE id + 1 > 5 AND extract(year FROM created_at) <= 2025
               AND coalesce(coupon, 9) > 3 AND left(status, 2) = 'pa'""",
        ),
        (
            "sargable predicates",
            """SELECT "Key" FROM "Odd Names" WHERE coalesce("it's", 'n') = 'x'""",
        ),
        (
            "inlined CTEs",
            "WITH o AS MATERIALIZED (SELECT * FROM orders) SELECT * FROM o WHERE id = 1",
        ),
    ],
)
def test_a_rule_gives_a_right_rewrite(desk, rule, query):
    schema = describe("schema", {"query": query}).metrics
    proposed = dict(by_rules(query, schema["relations"], schema["outputs"]))[rule]
    score = rewrite(proposed, {"query": query, "data_only": "NULL-safe" not in rule})
    assert score.metrics["verdict"] == "same", (proposed, score.reason)
    assert describe("schema", {"query": proposed}).metrics["outputs"] == schema["outputs"]


def test_the_command_proposes_and_prints_a_counterexample(fleet, client, tmp_path):
    (tmp_path / "q.sql").write_text(NOT_IN)
    command = ["sql", "rewrites", tmp_path / "q.sql", "--propose", "--target", "main"]
    text = fleet.cli(*command).stdout
    for words in ("Counterexample:", "orders (id, coupon): ", "if orders.coupon were NOT NULL"):
        assert words in text
    plain, null_safe, *_ = json.loads(fleet.cli(*command, "--format", "json").stdout)["rewrites"]
    assert (plain["verdict"], null_safe["verdict"]) == ("different", "same")
    assert None in [row["coupon"] for row in plain["counterexample"]["orders"]]


def test_a_model_is_shown_the_plan_the_schema_and_its_counterexample(client, monkeypatch):
    original = "SELECT count(coupon) FROM orders WHERE id * 2 = 14"
    wrong, right = (f"SELECT count({what}) FROM orders WHERE id = 7" for what in ("*", "coupon"))

    def answer(request):
        return f"Try:\n```sql\n{right if 'Counterexample' in request.prompt else wrong};\n```"

    with ModelServer(answer) as server:
        monkeypatch.setenv("UNSEAT_MODEL_MOCK_URL", server.url)
        found = compare_rewrites(client, original, propose=True, model="mock:sql")
    assert found.winner == f"{right};" and found.as_dict()["promoted"]
    assert [r.verdict for r in found.rewrites if "model" in r.file] == ["different", "same"]
    first, second, _ = (request.prompt for request in server.requests)
    assert "Seq Scan on orders" in first and "id integer NOT NULL" in first
    assert "(7, NULL)" in second
    assert "round 3 only repeated" in found.model_note and not found.model_failed


@pytest.mark.parametrize(
    ("reply", "words"),
    [("Add an index.", "held no block of SQL: 'Add an index.'"), ("", "was empty")],
)
def test_a_reply_without_sql_is_reported(client, monkeypatch, capsys, reply, words):
    with ModelServer(lambda _: reply) as server:
        monkeypatch.setenv("UNSEAT_MODEL_MOCK_URL", server.url)
        found = compare_rewrites(client, "SELECT 1", propose=True, model="mock:sql")
    print_rewrites(found, "one.sql")
    printed = capsys.readouterr().out
    assert words in printed and "--model" not in printed and not found.model_failed


def test_what_the_rules_found_outlasts_a_model_that_fails(client, monkeypatch):
    def refuse(*_, **__):
        raise UnseatError("the prompt is too long")

    monkeypatch.setattr("unseat.scorers.llm.client.ask", refuse)
    monkeypatch.setenv("UNSEAT_MODEL_MOCK_URL", "http://127.0.0.1/v1")
    query = "SELECT id FROM orders WHERE id + 1 = 8"
    found = compare_rewrites(client, query, propose=True, model="mock:sql", data_only=True)
    assert found.is_improved and found.model_failed and "too long" in found.model_note


def test_settings_are_timed_with_values_for_parameters_and_told_in_plain_times(client):
    workload = Query("by status", "SELECT count(*) FROM orders WHERE status = $1 AND id > $2")
    found = compare_settings(client, workload, [{"enable_tidscan": "off"}], margin="90%")
    assert (
        not found.skipped
        and len({*map(tuple, found.result.fingerprint["values"]["by status"])}) > 1
    )
    assert (
        found.as_dict()["reason"].startswith("No candidate was faster") and "-" not in found.reason
    )
