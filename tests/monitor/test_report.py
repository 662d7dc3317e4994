import json

import pytest
from bs4 import BeautifulSoup
from hypothesis import given, strategies as st

import unseat
from support.servers import wait_until
from unseat.report import charts, facts, plots, survey

MARKUP = "</pre></td></title></svg><img src=x onerror=alert(1)><script>alert(2)</script>\"'&lt;"
SEEN = """({
  text: document.body.textContent, title: document.title,
  foreign: document.querySelectorAll('script, img, link, iframe, [src], [href]').length,
  overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
  charts: [...document.querySelectorAll('svg')].map(node => node.getBoundingClientRect().width),
  dots: [...document.querySelectorAll('#pareto .dots circle')].map(node => node.getBBox().width),
})"""


def read(study, folder, **options):
    return BeautifulSoup(
        unseat.write_report(study, folder / "report.html", **options).read_text(), "html.parser"
    )


def rows(page, section):
    found = page.select(f"#{section} tr")[1:]
    return [[" ".join(cell.text.split()) for cell in row.select("td")] for row in found]


def test_markup_stays_text_in_a_narrow_browser(fleet, new_study, browser, tmp_path):
    def order(value, size):
        metrics = {MARKUP: size, "queries": {MARKUP: 10 - value}, "statements": {MARKUP: MARKUP}}
        return {"value": value, "metrics": metrics, "note": MARKUP + "w" * 300}

    study = new_study(name=MARKUP, baseline=order(1, 1))
    losers = [{"raise": f"failed {MARKUP}"}, {"value": 9, "ok": False, "reason": f"no {MARKUP}"}]
    study.submit([order(2, 2), order(3, 5), order(2, 6), *losers]).wait()
    file = tmp_path / "out.html"
    done = fleet.cli("report", MARKUP, "--output", file, "--pareto", f"value:max,{MARKUP}:min")
    assert done.returncode == 0, done.stderr
    browser.open(file.as_uri(), width=360)
    seen = browser.value(SEEN)
    assert (seen["foreign"], seen["overflow"]) == (0, 0)
    assert seen["title"].startswith(MARKUP)
    for shown in (f"failed {MARKUP}", f"no {MARKUP}", json.dumps(order(3, 5))):
        assert shown in seen["text"]
    assert {width > 200 for width in seen["charts"]} == {True}
    assert [width > 0 for width in seen["dots"]] == [True] * 3


def test_it_tells_the_verdict_the_promotions_the_failures_and_the_savings(
    fleet, new_study, tmp_path
):
    def order(first, second):
        metrics = {"queries": {"a": first, "b": second}, "statements": {"b": "TABLE t"}}
        return {"value": -first - second, "metrics": metrics}

    study = new_study(baseline=order(150, 50))
    failing = [{"raise": f"row {n} is bad"} for n in (1, 22, 333, 1)] + [{"raise": "no disk"}]
    study.submit([order(100, 50), *failing]).wait()
    study.submit([order(90, 60), order(100, 50), order(100, 50)]).wait()
    study.submit([order(30, 60)]).wait()
    fleet.sql("UPDATE scores SET seconds = 45 WHERE context_id = %s", study.row().context_id)
    study.verify()
    page = read(study, tmp_path)
    assert "beats the baseline by 55%" in page.select_one("#verdict h2").text
    assert page.select_one("#saved dd").text == "1.5 min"
    assert [row[1] for row in rows(page, "leaderboard")] == ["-90", "-150", "-150", "-200"]
    assert [row[:2] for row in rows(page, "promotions")] == [
        ["3", "-90 beats the incumbent at -150."],
        ["1", "-150 beats the baseline at -200."],
    ]
    failures = rows(page, "failures")
    assert [(row[0], row[1]) for row in failures] == [("4", "error"), ("1", "error")]
    assert "row 1 is bad" in failures[0][2]
    assert rows(page, "queries") == [
        ["a", "150", "30", "-80%", ""],
        ["bTABLE t", "50", "60", "+20%", ""],
    ]
    heights = [float(dot["cy"][:-1]) for dot in page.select("#timeline .dots circle")]
    baseline = float(page.select_one("#timeline .level")["y1"][:-1])
    assert (baseline - heights[0]) / (baseline - heights[1]) == pytest.approx(50 / 110, abs=0.01)


@pytest.mark.parametrize(
    ("orders", "verdict"),
    [
        ([], "No feasible candidate"),
        ([{"raise": "\x00\x1b"}, {"value": 1, "ok": False}], "No feasible candidate"),
        ([{"value": "inf", "metrics": {"n": 10**400}}, {"value": 0, "metrics": {"n": 1}}], "is ∞"),
        ([{"value": 1, "metrics": {"n": 1}}, {"value": 2, "metrics": {"n": "text"}}], "is 2"),
    ],
)
def test_a_study_with_little_to_draw_still_has_a_report(new_study, tmp_path, orders, verdict):
    study = new_study()
    study.submit(orders).wait()
    assert verdict in read(study, tmp_path).select_one("#verdict h2").text


def test_a_first_round_that_is_still_open_shows_what_it_has(new_study, tmp_path):
    study, gate = new_study(), tmp_path / "gate"
    round = study.submit([{"value": 4}, {"value": 5, "gate": str(gate)}])
    try:
        wait_until(lambda: round.progress().counts.done)
        page = read(study, tmp_path)
    finally:
        gate.touch()
    assert "the best value so far is 4" in page.select_one("#verdict h2").text
    assert len(page.select("#timeline .cloud circle")) == 1
    round.wait()


def test_code_inside_a_candidate_keeps_its_lines(new_study, tmp_path):
    study = new_study()
    study.submit([{"sql": "SELECT 1\nFROM t", "value": 1}]).wait()
    assert (
        read(study, tmp_path).select_one("#verdict pre").text == "sql: SELECT 1\nFROM t\nvalue: 1"
    )


def test_scores_from_before_a_change_of_problem_are_not_ranked(new_study, tmp_path):
    new_study("listed", [[1, 501], [9, 509]]).submit([1, 9]).wait()
    study = new_study("listed", [[5, 5], [9, 9]])
    study.submit([5]).wait()
    page = read(study, tmp_path)
    assert [row[2] for row in rows(page, "leaderboard")] == ["9", "5"]
    assert "1 round under another" in page.text
    with pytest.raises(unseat.InputError, match="no numeric metric 'cots'"):
        read(study, tmp_path, pareto="value:max,cots:min")
    with pytest.raises(unseat.InputError, match="a folder that exists"):
        read(study, tmp_path / "nowhere")


def test_the_size_does_not_grow_with_the_study(new_study, tmp_path, monkeypatch):
    monkeypatch.setattr(facts, "_PROMOTIONS", 2)
    monkeypatch.setattr(plots, "_STEPS", 2)
    study, sizes = new_study(), []
    for start in range(10_000, 18_000, 2000):
        on_the_front = (
            {"value": n, "metrics": {"cost": n * 2}} for n in range(start, start + 2000)
        )
        study.submit(on_the_front).wait()
        if start in (12_000, 16_000):
            sizes.append(unseat.write_report(study, tmp_path / "report.html").stat().st_size)
    assert sizes[1] < sizes[0] * 1.02
    assert "8,000 on the front" in (tmp_path / "report.html").read_text()


@given(st.lists(st.floats(allow_nan=False), max_size=5), st.lists(st.floats(allow_nan=False)))
def test_a_scale_holds_what_it_must_and_has_a_few_ticks(wanted, others):
    scale = charts.Scale.around(wanted, others)
    assert all(0 <= scale.place(value) <= 100 for value in filter(charts.is_drawable, wanted))
    assert 1 <= len(scale.ticks()) <= 7


@given(st.integers(0, 60), st.integers(2, 20))
def test_thinning_keeps_both_ends_and_repeats_nothing(size, most):
    kept = survey.spread(range(size), most)
    assert len(set(kept)) == len(kept) == min(size, most)
    assert size == 0 or (kept[0], kept[-1]) == (0, size - 1)


def test_a_chart_of_a_few_points_leaves_none_out():
    assert charts.Scale.around([1], [0.25, 0.95, 0.95, 1]).holds(0.25)
    assert not charts.Scale.around([1], [0.25, *[0.95, 1] * 20]).holds(0.25)
