"""When a Score may be reused, and when it must not be."""

import os
import signal

import pytest

import unseat
from support import scripted
from support.servers import wait_until
from support.watching import numbered

SCORER = """
import os, time
def score(candidate, problem):
    with open(problem["log"], "a") as log:
        log.write(f'["start", {{"id": {candidate}}}, {os.getpid()}, 0]\\n')
    while candidate == 99 and not os.path.exists(problem["log"] + ".gate"):
        time.sleep(0.02)
    return FORMULA
"""


def write_scorer(folder, formula):
    (folder / "edited.py").write_text(SCORER.replace("FORMULA", formula))
    return f"{folder / 'edited.py'}:score"


def test_another_study_with_the_same_scorer_and_problem_gets_cache_hits(client, log):
    client.study("one", scripted.obey, log.problem).submit(numbered(6)).wait()
    other = client.study("other", scripted.obey, log.problem, objective="value=-1")
    result = other.submit(numbered(8)).wait()
    assert (result.counts.cached, result.counts.measured) == (6, 2)
    assert set(log.starts().values()) == {1}


def test_under_another_problem_the_incumbent_is_scored_again_first(client, log, name):
    old, new = {"id": 1, "value": 10}, {"id": 2, "value": 4}
    client.study(name, scripted.scaled, log.problem | {"scale": 1}).submit([old]).wait()
    round = client.study(name, scripted.scaled, log.problem | {"scale": 5}).submit([new])
    result = round.wait()
    # 20 would beat the stale 10.
    assert (result.promoted, result.incumbent) == (False, (old, unseat.Score(50)))
    assert (result.counts, round.progress().changed) == (unseat.Counts(1, 1), "problem")


def test_an_edited_scorer_is_measured_afresh(client, log, name):
    reference = write_scorer(log.folder, "+candidate")
    assert client.study(name, reference, log.problem).submit([1, 2, 3]).wait().incumbent[0] == 3
    write_scorer(log.folder, "-candidate")  # the same size, within the same second
    round = client.study(name, reference, log.problem).submit([1, 2, 3])
    result = round.wait()
    assert (result.incumbent, result.counts.measured) == ((1, unseat.Score(-1)), 3)
    assert (log.starts(), round.progress().changed) == ({1: 2, 2: 2, 3: 2}, "scorer")


def test_nothing_is_promoted_if_the_incumbent_cannot_be_scored_again(client, log, name):
    client.study(name, write_scorer(log.folder, "1 / candidate"), log.problem).submit([1]).wait()
    study = client.study(name, write_scorer(log.folder, "9 / (candidate - 1)"), log.problem)
    result = study.submit([2]).wait()
    assert (result.promoted, result.incumbent[0], result.complete) == (False, 1, False)
    assert "ZeroDivisionError" in result.reason


def test_a_late_round_from_an_older_context_promotes_nothing(client, log, name):
    late = client.study(name, scripted.scaled, log.problem | {"scale": 100}).submit(
        [{"id": 1, "value": 9, "gate": "gate"}]
    )
    current = client.study(name, scripted.scaled, log.problem | {"scale": 1})
    winner = current.submit([{"id": 2, "value": 1}]).wait().incumbent
    log.open_gate()
    assert (late.wait().promoted, current.incumbent) == (False, winner)


def test_submitting_again_does_not_join_a_round_that_can_no_longer_promote(client, log, name):
    held = [{"id": 1, "value": 9, "gate": "gate"}]
    wanted = client.study(name, scripted.scaled, log.problem | {"scale": 2})
    first = wanted.submit(held)
    assert wanted.submit(held).number == first.number
    client.study(name, scripted.scaled, log.problem | {"scale": 3}).submit([]).wait()
    again = wanted.submit(held)
    log.open_gate()
    assert (again.number, again.wait().promoted, log.starts()) == (3, True, {1: 1})


def test_a_process_restarted_after_an_edit_never_takes_the_work(own_fleet, log, name, caplog):
    reference = write_scorer(log.folder, "candidate")
    worker = own_fleet.worker("--scorer", reference, "--concurrency", 1)
    with own_fleet.connect() as client:
        round = client.study(name, reference, log.problem).submit([99])
        running = log.pid_running(99)
        write_scorer(log.folder, "-candidate")
        os.kill(running, signal.SIGKILL)
        wait_until(lambda: "no longer serves" in worker.log.read_text())
        (log.folder / "calls.jsonl.gate").touch()
        assert (round.progress().state, log.starts()) == ("scoring", {99: 1})
        own_fleet.worker("--scorer", write_scorer(log.folder, "candidate"))
        assert round.wait().incumbent == (99, unseat.Score(99))


def test_a_command_whose_scorer_was_edited_under_it_says_so(fleet, log, name):
    reference = write_scorer(log.folder, "candidate + 1")
    with fleet.connect(workers=1) as client:
        round = client.study(name, reference, log.problem).submit([99])
        running = log.pid_running(99)
        write_scorer(log.folder, "candidate + 2")
        os.kill(running, signal.SIGKILL)
        with pytest.raises(unseat.UnseatError, match="Run the command again"):
            round.wait()


def test_an_expired_score_is_measured_again_and_history_stays(fleet, client, log, name):
    study = client.study(name, scripted.perishable, log.problem)
    first = study.submit(numbered(3)).wait()
    backdate = "UPDATE scores SET expires_at = expires_at - %s::interval"
    fleet.sql(backdate, "50 minutes")
    assert study.submit(numbered(3)).wait().counts.cached == 3
    fleet.sql(backdate, "11 minutes")
    assert study.submit(numbered(1)).wait().counts == unseat.Counts(1, 1)
    assert log.starts() == {0: 2, 1: 2, 2: 1}  # 1 is the incumbent
    assert len(list(first.scored())) == 3


@pytest.fixture
def worldly(client, log, name):
    (log.folder / "world").write_text("")
    return client.study(name, scripted.worldly, log.problem | {"world": str(log.folder / "world")})


def test_the_fingerprint_that_a_worker_reads_is_part_of_the_key(worldly, log):
    assert worldly.submit(numbered(3)).wait().fingerprint == ""
    assert worldly.submit(numbered(3)).wait().counts.cached == 3
    (log.folder / "world").write_text("ab")
    round = worldly.submit(numbered(3))
    assert (round.wait().counts.measured, round.progress().changed) == (3, "fingerprint")


def test_a_round_starts_over_when_its_target_drifts(worldly):
    candidates = [*numbered(20), {"id": 20, "value": 0, "moves": 2}]
    result = worldly.submit(candidates).wait()
    assert result.fingerprint == "xx"
    assert [s.value for _, s in result.scored()] == [c["value"] + 2 for c in candidates]


def test_a_round_gives_up_on_a_target_that_never_holds_still(worldly):
    with pytest.raises(unseat.UnseatError, match=r"kept changing.*The world moved"):
        worldly.submit([{"id": 1, "value": 0, "moves": 99}]).wait()
    assert worldly.incumbent is None
