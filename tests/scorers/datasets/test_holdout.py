"""The winner is chosen on some rows, and reported on the others."""

import asyncio
import random
from types import SimpleNamespace

import pytest

from unseat import InputError, Score, combine, stages
from unseat.core.decorator import options_of
from unseat.core.ranking.rule import Rule
from unseat.orchestrator.analysis.holdout import compare, gain_interval
from unseat.scorers import dataset
from unseat.scorers.datasets.holdout import resampled


@pytest.fixture
def problem(tmp_path, model):
    model.answer = lambda request: "even"
    return {"data": str(tmp_path / "rows.csv"), "label": "kind", "model": "mock:a", "holdout": 0.25}


def write(problem, numbers):
    with open(problem["data"], "w") as file:
        file.write("n,kind\n" + "".join(f"{n},{'odd' if n % 2 else 'even'}\n" for n in numbers))


def asked(model, template, problem):
    model.requests.clear()
    score = dataset(template, problem)
    return {request.prompt.split()[-1] for request in model.requests}, score


def test_the_parts_share_no_row_whatever_the_order_and_the_repeats(problem, model):
    write(problem, range(12))
    searched, score = asked(model, "a {n}", problem)
    held, _ = asked(model, "a {n}", problem | {"split": "holdout"})
    assert (len(searched), len(held), len(searched | held)) == (9, 3, 12)
    assert {row["inputs"]["n"] for row in score.metrics["failing_rows"]} <= searched
    assert "resamples" not in score.metrics
    write(problem, [*range(11, -1, -1), *range(12)])
    assert asked(model, "b {n}", problem)[0] == searched


def test_a_metric_over_the_whole_set_is_resampled_as_a_whole(problem):
    write(problem, range(40))
    score = dataset("{n}", problem | {"split": "holdout", "metrics": ["recall"]})
    assert set(score.metrics["resamples"]) == {score.value} == {0.5}


def test_a_split_that_leaves_no_row_is_refused(problem):
    write(problem, range(1))
    with pytest.raises(InputError, match="leaves one part of 1 distinct rows empty"):
        dataset("{n}", problem)


def brevity(template, problem):
    return -len(template)


def held_out_result(combined, problem, candidates):
    apart = options_of(combined).held_out(problem)
    scored = [(each, asyncio.run(combined(each, apart))) for each in candidates]
    result = SimpleNamespace(cancelled=False, study="s", scored=lambda: scored, failures=list)
    return compare(result, Rule.parse())


def test_a_combined_scorer_is_reported_in_its_own_value(problem, model):
    write(problem, range(16))
    model.answer = lambda r: ["even", "odd"][int(r.prompt[2:]) % 2] if "Do" in r.prompt else "no"
    candidates, parts = ["Do{n}", "{n}"], {"short": brevity, "right": dataset}
    plain = held_out_result(stages(parts), problem, candidates)
    assert (plain.rows, plain.gain) == (4, 1)
    weighted = combine({"all": combine(parts, {"right": 50})}, {"all": 2})
    held = held_out_result(weighted, problem, candidates)
    assert (held.rows, held.value, held.baseline, held.gain) == (4, 90, -6, 96)
    # The rows prove no more for weighing more.
    assert held.interval[0] == pytest.approx(100 * plain.interval[0] - 4, abs=4)
    gated = stages({"right": dataset, "short": brevity}, {"right": 0.5})
    assert "feasible there" in held_out_result(gated, problem, candidates).reason
    assert "infeasible there" in held_out_result(gated, problem, ["{n}"]).reason
    assert options_of(weighted).held_out(problem | {"holdout": None}) is None


def score_of(grades):
    resamples = resampled(lambda weights: float(weights @ grades / weights.sum()), len(grades))
    return Score(sum(grades) / len(grades), metrics={"rows": len(grades), "resamples": resamples})


def test_a_few_rows_that_all_agree_prove_nothing():
    assert gain_interval(score_of([1] * 3), score_of([0] * 3))[0] < 0
    assert gain_interval(score_of([1] * 30), score_of([0] * 30))[0] > 0.7


def test_a_fall_is_a_gain_where_the_study_minimizes():
    scored = [("new", score_of([0] * 30)), ("old", score_of([1] * 30))]
    result = SimpleNamespace(cancelled=False, study="s", scored=lambda: scored, failures=list)
    assert compare(result, Rule.parse()).reason.endswith("It is worse.")
    held = compare(result, Rule.parse(direction="minimize"))
    assert held.gain == 1
    assert held.reason.endswith("The gain holds.")


@pytest.mark.parametrize(
    ("rows", "won", "lost", "trials"),
    [
        (30, 0.25, 0.05, 40),
        *(
            pytest.param(rows, won, lost, 400, marks=pytest.mark.slow)
            for rows in (10, 30, 200)
            for won, lost in [(0.1, 0.1), (0.25, 0.05), (0.6, 0.02)]
        ),
    ],
)
def test_the_interval_holds_the_true_gain(rows, won, lost, trials):
    draw, held = random.Random(1), 0
    for _ in range(trials):
        pairs = draw.choices([(1, 0), (0, 1), (1, 1)], [won, lost, 1 - won - lost], k=rows)
        low, high = gain_interval(*map(score_of, zip(*pairs, strict=True)))
        held += low <= won - lost <= high
    print(f"held {held / trials:.1%}")
    assert held / trials >= 0.9
