"""The studies in Flower, and its Prometheus series."""

import json
from urllib.parse import quote

import pytest
from bs4 import BeautifulSoup
from prometheus_client.parser import text_string_to_metric_families

from support.servers import free_port, wait_until
from unseat.monitor import reports
from unseat.monitor.site import StudySite
from unseat.store.database import Database


def nobody_serves(candidate, problem):
    return 0


def series(flower):
    families = text_string_to_metric_families(flower.get("/metrics", login=None)[1])
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


def page(flower, path):
    status, text = flower.get(path)
    assert status == 200, text
    return BeautifulSoup(text, "html.parser")


def test_a_browser_follows_a_study_from_flowers_menu_to_a_traceback(
    flower, browser, new_study, tmp_path
):
    gates = [tmp_path / name for name in "ab"]
    held = [{"value": value, "gate": str(gate)} for value, gate in enumerate(gates, 2)]
    study = new_study(name="<b>x</b>")
    study.submit([{"value": 1}, {"raise": "<i>no ground</i>"}]).wait()
    round = study.submit(held)
    browser.open(flower.url)
    browser.click("nav a[href$='/studies']")
    assert "0 of 2" in browser.text("#studies")
    assert browser.text("#studies .study a") == "<b>x</b>"
    browser.value("window.sameLoad = true")
    gates[0].touch()
    wait_until(lambda: "1 of 2" in browser.text("#studies"))
    assert all(part in browser.text("#studies .progress") for part in ("left", "best so far 2"))
    assert browser.value("window.sameLoad")

    browser.click("#studies .study a")
    wait_until(lambda: browser.text("#verdict h2") == "The best value is 1")
    browser.value("window.sameLoad = document.querySelector('#failures details').open = true")
    gates[1].touch()
    round.wait()
    wait_until(lambda: browser.text("#verdict h2") == "The best value is 3")
    assert browser.value("window.sameLoad && document.querySelector('#failures details').open")
    assert browser.text("h1") == "<b>x</b>"

    browser.click("#failures a")
    assert "ValueError: <i>no ground</i>" in browser.text("#traceback")
    assert browser.value("document.querySelectorAll('h1 b, main i').length") == 0


@pytest.mark.parametrize("path", ["/studies", "/studies/x", "/studies/x?candidate=1:0"])
@pytest.mark.parametrize("login", [None, "admin:wrong"])
def test_the_pages_are_refused_without_the_password(flower, path, login):
    assert flower.get(path, login) == (401, "Access denied")


def test_the_pages_only_read_and_keep_to_their_prefix(flower):
    assert flower.get("/studies", method="POST")[0] == 405
    assert [flower.get(path)[0] for path in ("//studies", "/workers", "//healthcheck")] == [
        *(404, 200, 200)
    ]


@pytest.mark.parametrize("name", ["a/b?c=%41#d", "..", "größe 答"])
def test_any_name_has_a_link_that_opens(flower, browser, new_study, name):
    new_study(name=name).submit([{"value": 1}]).wait()
    browser.open(f"{flower.url}/studies?name={quote(name)}")
    browser.click("#studies .study a")
    assert browser.text("h1") == name


def test_every_candidate_is_reached_page_by_page(flower, new_study):
    study = new_study(name="paged")
    study.submit([{"value": n} for n in range(150)]).wait()
    study.submit([{"value": 0}, {"raise": "late"}, {"value": 1, "ok": False}]).wait()
    rows, path = [], "/studies/paged?list=all"
    while path:
        listed = page(flower, path)
        rows += [[c.text.strip() for c in row.select("td")[:3]] for row in listed.select("tr")[1:]]
        path = (more := listed.select_one("[rel=next]")) and more["href"].removeprefix(
            "/team/fleet"
        )
    assert rows[:150] == [["1", str(n), "scored"] for n in range(150)]
    assert rows[150:] == [["2", "0", "cached"], ["2", "1", "error"], ["2", "2", "infeasible"]]
    failed = page(flower, "/studies/paged?list=failed").select("td a")
    assert [link["href"] for link in failed] == ["/team/fleet/studies/paged?candidate=2:1"]
    for wrong in (
        "nobody",
        "%00",
        "paged?candidate=9:0",
        "paged?candidate=1:150",
        "paged?candidate=x",
    ):
        assert flower.get(f"/studies/{wrong}")[0] == 404


@pytest.mark.parametrize(
    ("costs", "shown", "is_cost"),
    [
        ([30, 10, -10, -30], ["-30", "-10", "10", "30"], False),
        ([5, 15, 25], ["5", "15", "25"], True),
    ],
)
def test_a_studys_values_all_have_one_sign(flower, new_study, costs, shown, is_cost):
    study = new_study(name=f"signs{is_cost}")
    study.submit([{"value": -c, "metrics": {"cost": c}, "ok": c != 5} for c in costs]).wait()
    listed = page(flower, f"/studies/{study.name}?list=all")
    assert [row.select("td")[3].text for row in listed.select("tr")[1:]] == shown
    assert ("lower is better" in listed.select_one("tr").text) == is_cost
    first = page(flower, f"/studies/{study.name}?candidate=1:0")
    assert first.select_one("main .note b").text == shown[0]


def test_a_first_rounds_progress_has_the_sign_of_its_report(flower, new_study, tmp_path):
    orders = [{"value": -5, "metrics": {"cost": 5}}, {"value": -9, "gate": str(tmp_path / "go")}]
    round = new_study(name="first").submit(orders)
    try:
        wait_until(lambda: "best so far 5" in page(flower, "/studies/first").text)
    finally:
        (tmp_path / "go").touch()
    round.wait()


def test_flowers_own_pages_ignore_the_users_celery_settings(flower, new_study):
    new_study().submit([{"value": 1}]).wait()
    tasks = wait_until(lambda: json.loads(flower.get("/api/tasks")[1]))
    assert flower.get(f"/task/{min(tasks)}")[0] == 200
    assert flower.get(f"/api/task/result/{min(tasks)}")[0] == 503  # there is no result backend


def test_pruned_candidates_are_no_failures_and_a_page_has_what_each_left(fleet, flower, new_study):
    study, before = new_study("climb", name="raced", race=True), series(flower)
    study.submit([9]).wait()
    assert study.submit([1, 2]).wait().counts.pruned == 2
    fleet.sql("UPDATE scores SET seconds = 50 WHERE context_id = %s", study.row().context_id)
    fleet.sql("UPDATE failures SET seconds = 5 WHERE status = 'pruned'")
    report = wait_until(
        lambda: (found := page(flower, "/studies/raced")).select("#raced") and found
    )
    assert [part.text for part in report.select("#raced > *")] == [
        *("Racing saved", "about 1.5 min", "over 2 pruned")
    ]
    assert [cell.text for cell in report.select("#pruned code")] == ["2", "1"]
    assert "No candidate failed" in report.text
    assert page(flower, "/studies/raced?list=failed").select("td") == []
    key = "unseat_candidates_total", "pruned"
    assert series(flower)[key] == before[key] + 2
    winner = page(flower, report.select_one("#verdict a")["href"].removeprefix("/team/fleet"))
    assert winner.select_one("#output pre").text == "<i>towards</i> 9\n100%\n"
    assert len(winner.select("#steps .dots circle")) == 3
    assert "flag.txt" in winner.select_one("#files").text
    assert "'raced'" not in fleet.standing.log.read_text()


def test_an_unserved_round_shows_on_the_page_and_in_the_series(fleet, flower, client, new_study):
    before = series(flower)
    done = new_study()
    done.submit([{"value": 1}, {"value": 1}, {"raise": "x"}]).wait()
    waiting = client.study("waiting", f"{__file__}:nobody_serves")
    waiting.submit(range(7))
    fleet.sql("UPDATE rounds SET created_at = now() - interval '1 h' WHERE ended_at IS NULL")
    assert "No worker serves" in page(flower, "/studies").select_one(".unserved").text
    during = series(flower)
    assert during["unseat_pending_candidates", waiting.scorer] == 7
    assert during["unseat_pending_candidates", done.scorer] == 0
    assert during["unseat_unserved_rounds", waiting.scorer] == 1
    assert during["unseat_unserved_rounds", done.scorer] == 0
    assert (during["unseat_slots",], during["unseat_busy_slots",]) == (2, 0)
    assert 3600 <= during["unseat_oldest_open_round_seconds",] < 3800
    done.delete()
    waiting.cancel()
    after = series(flower)
    assert after["unseat_unserved_rounds", waiting.scorer] == 0
    assert after["unseat_oldest_open_round_seconds",] == 0
    for status in ("measured", "cached", "failed"):
        key = "unseat_candidates_total", status
        assert (during[key], after[key]) == (before[key] + 1, before[key] + 1)
    assert any(name.startswith("flower_") for name, *_ in after)


def test_a_large_studys_page_reads_a_sample_that_has_its_best(client, new_study, monkeypatch):
    monkeypatch.setattr(reports, "MOST_CANDIDATES", 100)
    study = new_study(direction="minimize")
    study.submit({"value": n * 7 % 1500} for n in range(1500)).wait()
    site = StudySite(client._session.database, "")
    text = wait_until(lambda: "Leaderboard" in (html := site.page(study.name, {})[1]) and html)
    shown = BeautifulSoup(text, "html.parser")
    assert "one candidate in 15" in shown.select_one("#sampled").text
    values = shown.select("#leaderboard td:nth-of-type(2)")
    assert [cell.text for cell in values] == [str(n) for n in range(25)]
    assert 500 < len(shown.select("#timeline .cloud circle")) < 700


def test_the_list_costs_the_same_few_statements_however_many_studies(
    client, new_study, monkeypatch
):
    database, calls = client._session.database, []
    new_study(name="one more").submit([{"value": 1}]).wait()
    real = database.autocommit
    monkeypatch.setattr(database, "autocommit", lambda *a, **k: calls.append(a) or real(*a, **k))

    def cost():
        calls.clear()
        assert StudySite(database, "").page(None, {})[0] == 200
        return len(calls)

    before = cost()
    for number in range(3):
        new_study(name=f"more {number}").submit([{"value": 1}]).wait()
    assert cost() == before


def test_without_the_store_the_page_says_so_and_no_series_reads_zero():
    site = StudySite(Database(f"postgresql://u:hidden@127.0.0.1:{free_port()}/x", patience=0), "")
    status, text = site.page(None, {})
    assert (status, "Cannot use the store" in text, ":hidden@" in text) == (503, True, False)
    assert [line for line in site.metrics().splitlines() if line[:1] != b"#"] == [
        b"unseat_store_up 0.0"
    ]


def test_an_empty_store_is_not_set_up_by_looking_at_it(database_url):
    database = Database(database_url)
    assert "No studies yet" in StudySite(database, "").page(None, {})[1]
    query = "SELECT to_regnamespace('unseat')"
    assert database.autocommit(lambda connection: connection.execute(query).fetchone()) == (None,)
    database.close()
