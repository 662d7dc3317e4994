import json
import os
import subprocess

import pytest

from support.fleet import UNSEAT
from support.private import processes_of
from support.servers import newest_postgres, program
from unseat.sql.demo.shop import open_shop
from unseat.sql.demo.tour import tour
from unseat.sql.series import Series


def demo(home, *arguments, **env):
    done = subprocess.run(
        [*UNSEAT, "demo", *arguments],
        env=os.environ | {"UNSEAT_HOME": str(home), **env},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("server", ["own", pytest.param("newest", marks=pytest.mark.slow)])
def test_the_demo_tells_its_story_and_a_second_one_measures_nothing(tmp_path, server):
    env = {}
    if server == "newest":
        folders = [newest_postgres(), program("redis-server").parent]
        env["UNSEAT_SERVER_PATH"] = os.pathsep.join(map(str, folders))
    story = demo(tmp_path, **env)
    for words in (
        "promoted",
        "a tie: the incumbent stays",
        "its rows differ",
        "Counterexample",
        "Try next",
    ):
        assert words in story

    second = json.loads(demo(tmp_path, "--format", "json", **env))
    assert second["counts"]["measured"] == 0 < second["counts"]["cached"]
    assert not second["promoted"] and second["cost"] < second["baseline_cost"] / 10
    winner = second["incumbent"]["candidate"]
    assert all(line in story for line in [*winner["indexes"], *winner["sql"].splitlines()])
    assert not processes_of(tmp_path)


@pytest.mark.slow
def test_without_hypopg_the_tour_promotes_refuses_a_cheaper_rewrite_and_ties(postgres, fleet):
    url, _ = open_shop(postgres.url)
    with fleet.connect(workers=1, targets={"main": url}) as client:
        rounds = [stage.result for stage in tour(Series(client, {}), has_hypopg=False)]
        assert [result.promoted for result in rounds] == [True, True, True, False]
        right, lucky, wrong, _ = (score for _, score in rounds[1].scored())
        assert lucky.value > right.value and wrong.metrics["present_rows"] == "different"
        assert lucky.metrics["present_rows"] == "same" and not lucky.feasible
        assert len(lucky.metrics["counterexample"]["customers"]) == 1
        assert {score.value for _, score in rounds[3].scored()} == {rounds[2].incumbent[1].value}
        again = Series(client, {})
        assert len(list(tour(again, has_hypopg=False))) == 4 and again.counts.measured == 0
