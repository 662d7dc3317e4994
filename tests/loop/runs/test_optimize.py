import asyncio
import random
from types import SimpleNamespace

import pytest

import unseat
from support.fleet import Fleet
from unseat.orchestrator.loop import limits, run
from unseat.proposers import grid, hill_climb, random_search

LINE = {"x": range(40), "y": [12]}


def submitted(study):
    return [entry.candidate for entry in study.entries()]


def test_one_process_one_worker_and_four_agree_on_the_incumbent(postgres, redis, land):
    problem, incumbent = {"forbidden": 9}, None
    for round in range(1, 9):
        state = SimpleNamespace(incumbent=incumbent, rng=random.Random(f"5/{round}"))
        scored = asyncio.run(unseat.score_candidates(land.wander(state), problem, land.height))
        incumbent = unseat.best_of(scored, incumbent=incumbent)
    for count in (1, 4):
        with Fleet(postgres.create_store(), redis.url) as fleet, fleet.connect() as client:
            fleet.workers(count, "--scorer", land.ref("height"), "--concurrency", 1)
            result = client.study("walk", land.height, problem).optimize(
                land.wander, max_rounds=8, seed=5
            )
        assert result.incumbent == incumbent
        assert result.counts.measured > 40


def test_a_proposer_sees_the_baseline_and_then_its_last_round(new_study):
    options = {"baseline": {"x": 0}, "objective": "x=2,cost=-1"}
    study, seen = new_study(options=options, fails=3, forbidden=4), []

    def propose(state):
        seen.append(state)
        assert state.tried({"x": 3}) == (state.round == 2)
        points = [{"x": 5}, {"x": 3}, {"x": 4}, {"x": 5, "y": 1}, {"x": 5}]
        return points if len(state.front) == 1 else None

    result = study.optimize(propose)
    first, second = seen
    assert (first.round, first.incumbent[0], first.scored, first.failures) == (1, {"x": 0}, [], [])
    assert (first.problem["fails"], first.objective) == (3, {"x": 2, "cost": -1})
    assert (second.round, second.incumbent[1].value) == (2, 5)
    assert [score.reason for _, score in second.scored] == [None, "a forbidden band", None, None]
    assert ["no ground at 3" in failure.reason for failure in second.failures] == [True]
    assert [point for point, _ in second.front] == [{"x": 0}, {"x": 5}]
    assert [point for point, _ in second.best(2)] == [{"x": 5}, {"x": 5, "y": 1}]
    assert (result.stopped, result.rounds, result.promoted) == ("no_proposals", 1, True)
    assert result.counts == unseat.Counts(5, 3, 1, 1, 1)


@pytest.mark.parametrize(
    ("limit", "stopped", "candidates"),
    [
        ({"max_rounds": 2}, "max_rounds", 8),
        ({"patience": 1}, "patience", 36),
        ({"target": -5}, "target", 20 + 4),
        ({"max_measurements": 10}, "max_measurements", 10),
        ({}, "no_proposals", 40),
    ],
)
def test_each_limit_stops_the_run_and_is_named(new_study, limit, stopped, candidates):
    result = new_study().optimize(grid(LINE, per_round=4), **limit)
    assert (result.stopped, result.counts.submitted) == (stopped, candidates)


def test_no_round_starts_after_the_time_limit(new_study, monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(run, "time", clock)

    def slow(state):
        clock.now += 40
        return [{"x": state.round}]

    result = new_study().optimize(slow, max_seconds=100)
    assert (result.stopped, result.rounds) == ("max_seconds", 3)


def test_a_proposer_that_only_repeats_itself_does_not_run_for_ever(new_study, monkeypatch):
    monkeypatch.setattr(limits, "STALLED_ROUNDS", 3)
    result = new_study().optimize(lambda state: [{"x": 1}], max_measurements=5)
    assert (result.stopped, result.rounds) == ("stalled", 4)


def test_a_finished_run_stays_finished_until_a_limit_is_raised(new_study, caplog):
    study = new_study()
    first = study.optimize(grid(LINE, per_round=4), max_measurements=6)
    again = study.optimize(grid(LINE, per_round=4), max_measurements=6)
    assert (again.rounds, again.incumbent, again.round) == (0, first.incumbent, first.round)
    assert "--restart" in caplog.text
    study.optimize(grid(LINE, per_round=4), max_measurements=9)
    assert [point["x"] for point in submitted(study)] == list(range(9))
    anew = study.optimize(grid(LINE, per_round=4), max_rounds=1, restart=True)
    assert anew.counts == unseat.Counts(4, cached=4)


def test_another_proposer_seed_or_problem_begins_a_new_run(new_study, land):
    def only(x):
        return lambda state: [{"x": x, "y": 0}]

    study = new_study()
    assert [study.optimize(only(x), max_rounds=1).rounds for x in (1, 2, 1)] == [1, 1, 0]
    assert [study.optimize(land.wander, max_rounds=1, seed=s).rounds for s in (1, 2)] == [1, 1]
    value = study.incumbent[1].value
    assert new_study(lift=100).optimize(only(1), max_rounds=1).incumbent[1].value == value + 100
    back = study.optimize(only(1), max_rounds=1)
    assert (back.rounds, back.incumbent[1].value) == (1, value)


def test_a_finished_run_is_not_replayed_once_its_fingerprint_has_moved(new_study, tmp_path):
    (level := tmp_path / "level").write_text("2")
    study = new_study(scorer="tide", file=str(level))

    def digits(state):
        return range(10)

    assert study.optimize(digits, max_rounds=1).incumbent[0] == 2
    assert study.optimize(digits, max_rounds=1).rounds == 0
    level.write_text("7")
    assert study.optimize(digits, max_rounds=1).incumbent[0] == 7


def test_a_cancelled_round_ends_the_call_and_is_scored_by_the_next(new_study, tmp_path):
    study, asked = new_study(held=[2], gate=str(tmp_path / "gate")), []

    def propose(state):
        asked.append(state.round)
        return [{"x": 2 * state.round - 2}]

    def cancelling(round):
        if round.number == 2:
            round.cancel()
        return round.wait()

    assert study.optimize(propose, max_rounds=3, wait=cancelling).stopped == "cancelled"
    (tmp_path / "gate").touch()
    assert study.optimize(propose, max_rounds=3).rounds == 2
    assert asked == [1, 2, 3]
    assert [point["x"] for point in submitted(study)] == [0, 2, 2, 4]


def test_async_proposers_share_one_loop_even_inside_a_running_one(new_study):
    loops = set()

    async def returning(state):
        loops.add(asyncio.get_running_loop())
        return [{"x": state.round}]

    async def yielding(state):
        for x in (10, 11):
            await asyncio.sleep(0)
            yield {"x": x}

    async def notebook():
        study = new_study()
        study.optimize(returning, max_rounds=2)
        study.optimize(yielding, max_rounds=1)
        return [point["x"] for point in submitted(study)]

    assert asyncio.run(notebook()) == [1, 2, 10, 11]
    assert len(loops) == 1


@pytest.mark.parametrize("kind", ["climb", "random"])
def test_a_run_in_pieces_proposes_what_an_unbroken_one_does(new_study, land, kind):
    def proposer():
        if kind == "climb":
            return hill_climb(land.steps, start=[{"x": 20, "y": 5}], keep=2)
        return random_search({"x": range(6), "y": [1, 2, 3, 4]}, per_round=5)

    whole, pieces = new_study("whole", fails=18), new_study("pieces", fails=18)
    result = whole.optimize(proposer())
    for rounds in (2, 3, None):
        last = pieces.optimize(proposer(), max_rounds=rounds)
    assert (result.stopped, last.incumbent) == ("no_proposals", result.incumbent)
    points = submitted(whole)
    assert submitted(pieces) == points
    assert len({unseat.artifact_key(point) for point in points}) == len(points)
    if kind == "climb":
        assert result.incumbent[1].value >= 0
        assert all(step in points for step in land.steps(result.incumbent[0]))
    else:
        assert len(points) == 24


def test_a_scorer_that_is_not_deterministic_can_be_optimized(new_study):
    study = new_study(scorer="noisy", options={"baseline": 0})
    assert study.optimize(lambda s: [s.incumbent[0] + 100], max_rounds=2).incumbent[0] == 200


def test_a_baseline_that_cannot_be_measured_stops_before_any_proposal(new_study):
    with pytest.raises(unseat.UnseatError, match=r"baseline could not be measured.*no ground"):
        new_study(options={"baseline": {"x": 3}}, fails=3).optimize(lambda state: 1 / 0)


@pytest.mark.parametrize(
    ("proposer", "given", "message"),
    [
        (lambda state: {"x": 1}, {}, r"return \[candidate\]"),
        (lambda state, extra: [], {}, "one argument"),
        ([{"x": 1}], {}, "submit it"),
        (lambda state: [{"x": object()}], {}, "not JSON"),
        (grid(LINE), {"patience": 0}, "patience must be 1 or more"),
        (grid(LINE), {"target": float("nan")}, "must be a number"),
        (hill_climb(list), {}, "nowhere to start"),
    ],
)
def test_a_mistake_is_named_and_makes_no_round(new_study, proposer, given, message):
    study = new_study()
    with pytest.raises(unseat.InputError, match=message):
        study.optimize(proposer, **given)
    assert study.rounds() == []
