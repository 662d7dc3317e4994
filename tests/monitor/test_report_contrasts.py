"""A report tells candidates apart, and shows a cost as a cost."""

import re

import pytest
from bs4 import BeautifulSoup
from hypothesis import given, strategies as st

import unseat
from unseat.report import differences
from unseat.report.charts import Scale
from unseat.report.differences import changes, parameters_of
from unseat.report.wording import percent

PROMPT = "You sort tickets.\n" + "Read it all before you answer.\n" * 40 + "Reply with one {}."


@pytest.fixture
def report(new_study, tmp_path):
    """Of one round for each `[candidate, value, metrics]`."""

    def make(scores, **options):
        study = new_study("listed", scores, **options)
        study.submit([candidate for candidate, *_ in scores]).wait()
        text = unseat.write_report(study, tmp_path / "report.html").read_text()
        return BeautifulSoup(text, "html.parser")

    return make


def texts(page, selector):
    return [" ".join(node.text.split()) for node in page.select(selector)]


def test_parameters_that_vary_are_columns_and_each_has_a_chart(report):
    grid = [(rate, kind) for rate in (1e-5, 1e-4, 1e-3, 0.1) for kind in ("rbf", "linear")]
    page = report(
        [[{"seed": 1, "fit": {"rate": r}, "kind": k}, r + len(k)] for r, k in grid],
        direction="minimize",
    )
    assert texts(page, "#leaderboard th") == ["#", "value", "fit.rate", "kind", "Round"]
    assert texts(page, "#leaderboard tr:nth-of-type(3) td") == ["2", "3.0001", "0.0001", "rbf", "1"]
    assert texts(page, "#leaderboard tr:nth-of-type(3) .differs") == ["0.0001"]
    assert "lower is better" in page.select_one("#leaderboard h2").text
    assert texts(page, "#parameters .across") == ["fit.rate, log scale", "kind"]
    assert texts(page, "#parameters svg .x")[-2:] == ["linear", "rbf"]
    assert len(page.select("#parameters .cloud circle")) == 2 * len(grid)


@pytest.mark.parametrize("more", [{}, {"size": 3}])
def test_a_bound_on_the_value_itself_is_no_second_axis(report, more):
    scores = [[c, -c, {"cost": c} | {k: v * 7 % c for k, v in more.items()}] for c in (5, 15, 25)]
    page = report(scores, require="cost<=30")
    assert texts(page, "#pareto .across") == ["size (lower is better)"] * len(more)


def test_settings_that_differ_never_look_alike(report):
    settings = [(0.30000001, 1), (0.30000002, "1"), (0.25, 1.0)]
    page = report([[{"x": x, "n": n, "y": x * 4 // 1.1 / 3}, x] for x, n in settings])
    assert texts(page, "#leaderboard th")[2:5] == ["x", "n", "y"]
    assert texts(page, "#leaderboard .setting") == [
        *("0.30000002", '"1"', "0.333333"),
        *("0.30000001", "1", "0.333333"),
        *("0.25", "1.0", "0"),
    ]


def test_only_a_whole_gain_is_called_100_percent():
    shares = (0.99999, -0.9996, 1, -1, 0.12345, 2.5)
    assert [*map(percent, shares)] == ["99.999%", "-99.96%", "100%", "-100%", "12.3%", "250%"]


def test_a_text_shows_the_words_that_differ_and_not_the_pages_that_do_not(report):
    page = report([[PROMPT.format(word), len(word)] for word in ("<b>word</b>", "label", "tag")])
    assert texts(page, "#leaderboard ins") == ["label", "tag"]
    assert texts(page, "#leaderboard del") == ["<b>word</b>"] * 2
    assert max(map(len, texts(page, "#leaderboard .diff"))) < 80


def test_a_long_diff_that_rows_share_is_shown_once(report):
    first, other = (" ".join(f"{word}{n}" for n in range(30)) for word in ("one", "two"))
    candidates = [{"sql": first, "n": 0}, {"sql": other, "n": 1}, {"sql": other, "n": 2}]
    page = report([[candidate, 9 - candidate["n"]] for candidate in candidates])
    assert texts(page, "#leaderboard .diff")[1:] == ["sql: as in row 2"]


def test_sets_differ_by_their_members_and_a_negated_cost_is_shown_as_a_cost(report):
    a, b, c = (f"CREATE INDEX ON public.orders ({column})" for column in "abc")
    costs = [([], 90_000), ([a], 700), ([a, c], 60), ([a, b], 40)]
    page = report([[indexes, -cost, {"cost": cost}] for indexes, cost in costs], baseline=[])
    assert texts(page, "#leaderboard td:nth-of-type(2)") == ["40", "60", "700", "90,000"]
    assert texts(page, "#leaderboard tr:nth-of-type(3) :is(del, ins)") == [b, c]
    assert texts(page, "#timeline .axis")[0] == "cost (lower is better), log scale"
    assert texts(page, "#promotions .why") == ["40 beats the baseline at 90000."]
    assert not re.search(r"(?<![\w)])-\d", page.body.text)
    heights = sorted(float(dot["cy"][:-1]) for dot in page.select("#timeline .cloud circle"))
    assert heights[-1] - heights[-2] > 4  # 40 and 60, which a linear scale would draw as one


def test_a_value_that_is_negative_in_its_own_right_keeps_its_sign(report):
    page = report([[n, -n, {"steps": 2}] for n in (2, 3, 5)])
    assert texts(page, "#leaderboard td:nth-of-type(2)") == ["-2", "-3", "-5"]
    assert "higher is better" in page.select_one("#leaderboard h2").text


words = st.lists(st.sampled_from(["a", "bb", "答", "案", " ", "\n", "(", "ccc"]), max_size=30)


@given(words.map("".join), words.map("".join))
def test_a_diff_holds_all_of_both_texts(old, new):
    old, new = (f"{'long ' * 8}{text}" for text in (old, new))
    pieces = differences._diff(old, new)
    assert "".join(text for kind, text in pieces if kind != "added") == old
    assert "".join(text for kind, text in pieces if kind != "removed") == new


def test_what_the_cache_tells_apart_the_table_does_too():
    base = parameters_of({"a": 1, "b": "x", "c": [1, 2]})
    assert list(changes(base, parameters_of({"a": True, "c": [1, 3], "d": None}))) == [
        *("a", "b", "c[1]", "d")
    ]


@pytest.mark.parametrize(
    ("values", "log_sign"),
    [([1, 30, 5000], 1), ([-1, -30, -5000], -1), (range(1, 1000), 0), ([0, 1, 5000], 0)],
)
def test_a_scale_is_logarithmic_only_where_a_linear_one_would_crowd(values, log_sign):
    assert Scale.around(values).log_sign == log_sign
