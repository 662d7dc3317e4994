import asyncio

import pytest

import unseat


async def until(condition):
    while not condition():
        await asyncio.sleep(0.01)


def test_score_candidates_gives_the_callers_objects_with_the_in_process_scores(new_study, land):
    points = [{"x": x % 7, "tag": (1, 2)} for x in range(20)]
    study = new_study(forbidden=2)
    scored = asyncio.run(study.score_candidates(iter(points), max_concurrency=2))
    assert scored == asyncio.run(unseat.score_candidates(points, {"forbidden": 2}, land.height))
    assert all(pair[0] is point for pair, point in zip(scored, points, strict=True))
    assert asyncio.run(study.score_candidates([])) == []
    assert len(study.rounds()) == 1


def test_failures_are_raised_with_the_scores_of_the_rest(new_study):
    points = [{"x": 1}, {"x": 3}, {"x": 5}]
    with pytest.raises(unseat.ScoringFailed, match=r"1 of 3.*no ground") as raised:
        asyncio.run(new_study(fails=3).score_candidates(points))
    assert [point for point, _ in raised.value.scored] == [{"x": 1}, {"x": 5}]
    assert raised.value.failures[0].candidate is points[1]


def test_the_event_loop_runs_on_and_a_cancelled_call_cancels_only_its_round(
    fleet, new_study, tmp_path
):
    study = new_study(held=[1], gate=str(tmp_path / "gate"))

    async def main():
        dropped = asyncio.create_task(study.score_candidates([{"x": 1}], max_concurrency=3))
        await until(study.rounds)
        kept = asyncio.create_task(study.score_candidates([{"x": 1}], max_concurrency=3))
        await until(lambda: len(study.rounds()) == 2)
        dropped.cancel()
        await asyncio.wait([dropped])
        assert study.rounds()[0].progress().state == "cancelled"
        (tmp_path / "gate").touch()
        return await kept

    assert asyncio.run(main())[0][1].metrics["x"] == 1
    query = "SELECT max_concurrency FROM rounds WHERE study_id = %s"
    assert fleet.sql(query, study.row().id) == [(3,), (3,)]


def test_concurrent_calls_of_a_fleet_scorer_share_a_round(client, land):
    scorer = client.scorer(land.ref("height"), study="gathered")
    points = [{"x": x} for x in range(300)]
    scored = asyncio.run(unseat.score_candidates(points, None, scorer))
    assert scored == asyncio.run(unseat.score_candidates(points, None, land.height))
    assert len(client.stored("gathered").rounds()) == 1
    cached = unseat.ScoreCache(scorer, namespace="n").scorer
    assert asyncio.run(cached({"x": 7}, None)) == scored[7][1]


def test_each_caller_gets_its_own_problem_and_its_own_failure(client, land):
    scorer, low, high = client.scorer(land.height), {"fails": 3}, {"lift": 50}

    async def main():
        calls = [({"x": 1}, low), ({"x": 1}, high), ({"x": 3}, low), ({"x": object()}, low)]
        abandoned = asyncio.create_task(scorer({"x": 2}, low))
        asyncio.get_running_loop().call_soon(abandoned.cancel)
        return await asyncio.gather(*(scorer(*call) for call in calls), return_exceptions=True)

    plain, lifted, failed, refused = asyncio.run(main())
    assert lifted.value == plain.value + 50
    assert (type(failed), type(refused)) == (unseat.ScoringFailed, unseat.InputError)
