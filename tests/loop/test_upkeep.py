import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

import unseat
from support.servers import wait_until
from unseat.store.cache import upkeep


def points(count):
    return [{"x": x} for x in range(count)]


def history(study):
    return [entry.as_dict() for entry in study.entries()]


def dangling(fleet):
    return fleet.sql(
        "SELECT count(*) FROM outcomes o WHERE round_id NOT IN (SELECT id FROM rounds) "
        "OR score_id NOT IN (SELECT id FROM scores) "
        "UNION ALL SELECT count(*) FROM entries WHERE round_id NOT IN (SELECT id FROM rounds)"
    )


@pytest.fixture(autouse=True)
def _nothing_unused(client):
    client.prune(memos=True)


def test_prune_takes_only_what_a_deleted_study_alone_had(fleet, client, new_study):
    gone, kept, other = new_study("gone"), new_study("kept"), new_study("other", lift=1)
    for study, count in ((gone, 10), (kept, 4), (other, 3)):
        study.submit(points(count)).wait()
    before, contexts = history(kept), fleet.sql("SELECT count(*) FROM contexts")[0][0]
    assert client.prune().scores == 0
    assert json.loads(fleet.cli("delete", gone.name, "--format", "json").stdout)["rounds"] == 1
    other.delete()
    assert client.cache_stats().unused == 9
    assert client.prune(older_than=3600, dry_run=True).scores == 0
    assert client.prune(dry_run=True).scores == 9
    assert "Deleted 9 Scores, 0 memos and 1 file." in fleet.cli("cache", "prune").stdout
    assert fleet.sql("SELECT count(*) FROM contexts") == [(contexts - 1,)]
    assert (history(kept), dangling(fleet)) == (before, [(0,), (0,)])
    assert gone.submit(points(10)).wait().counts == unseat.Counts(10, measured=6, cached=4)
    assert other.submit(points(3)).wait().counts.measured == 3


def test_stats_count_hits_and_the_seconds_that_they_saved(fleet, client, new_study):
    study, before = new_study(), client.cache_stats()
    study.submit(points(5)).wait()
    context = study.row().context_id
    fleet.sql("UPDATE scores SET seconds = 60 WHERE context_id = %s", context)
    study.submit(points(3) * 2).wait()
    assert study.verify().checked == 5  # and its measurements are not cached Scores
    after = json.loads(fleet.cli("cache", "stats", "--format", "json").stdout)
    assert (after["scores"] - before.scores, after["hits"] - before.hits) == (5, 6)
    assert after["seconds_saved"] - before.seconds_saved == pytest.approx(360)
    assert "landscape:height (version" in fleet.cli("cache", "stats").stdout


def test_an_expired_score_is_measured_again_but_its_round_keeps_it(
    fleet, client, new_study, tmp_path
):
    (file := tmp_path / "level").write_text("0")
    study = new_study(scorer="perishable", file=str(file))
    study.submit([1, 2]).wait()
    before, expired = history(study), client.cache_stats().expired
    file.write_text("-10")
    age = "UPDATE scores SET expires_at = expires_at - %s * interval '1 min' WHERE context_id = %s"
    fleet.sql(age, 55, study.row().context_id)
    assert study.submit([1]).wait().counts.cached == 1
    fleet.sql(age, 6, study.row().context_id)
    assert client.cache_stats().expired == expired + 2
    assert (client.prune().scores, study.verify().checked) == (0, 0)
    result = study.submit([1, 3]).wait()
    assert (result.counts.measured, result.incumbent) == (2, (3, unseat.Score(-7)))
    assert history(study)[:2] == before
    study.delete()
    assert client.prune(older_than=3600).scores == 2


def test_a_postgres_stores_scores_stay_unless_they_expired_or_memos_are_named(fleet, client):
    with unseat.PostgresStore(fleet.database_url) as store:
        asyncio.run(store.put("lasting", unseat.Score(1)))
        asyncio.run(store.put("brief", unseat.Score(2), ttl=60))
        fleet.sql("UPDATE memos SET expires_at = expires_at - interval '2 min'")
        assert client.prune().memos == 1
        assert client.prune(memos=True, older_than=60).memos == 0
        assert asyncio.run(store.get("lasting")) == unseat.Score(1)
        assert client.prune(memos=True).memos == 1


def test_deleting_a_running_study_frees_what_another_was_waiting_for(
    fleet, client, new_study, tmp_path
):
    calls, gate = tmp_path / "calls", tmp_path / "gate"
    problem = {"held": [0], "gate": str(gate), "calls": str(calls)}
    doomed, other = new_study("doomed", **problem), new_study("other", **problem)
    running = doomed.submit(points(1))
    wait_until(calls.exists)
    waiting = other.submit(points(3))
    assert doomed.delete() == 1
    gate.touch()
    assert waiting.wait().counts.measured == 3
    with pytest.raises(unseat.UnseatError, match="was deleted"):
        running.wait()
    with pytest.raises(unseat.InputError, match="no study named"):
        client.stored(doomed.name)
    assert dangling(fleet) == [(0,), (0,)]


def test_a_score_that_a_round_takes_up_in_the_middle_of_a_prune_stays(
    fleet, client, new_study, monkeypatch
):
    study = new_study()
    study.submit(points(5)).wait()
    study.delete()
    lock, rounds = upkeep.lock_for_pruning, []

    def after_a_round(connection):
        if not rounds:
            rounds.append(study.submit(points(2)).wait())
        lock(connection)

    monkeypatch.setattr(upkeep, "lock_for_pruning", after_a_round)
    pruned = client.prune()
    assert (rounds[0].counts.cached, pruned.scores, pruned.deferred, pruned.blobs) == (2, 0, 5, 0)
    assert (client.prune().scores, dangling(fleet)) == (3, [(0,), (0,)])


def test_rounds_beside_constant_pruning_and_deleting_lose_no_score(fleet, client, new_study, land):
    expected = [land.height(point, None) for point in points(30)]

    def churn(name):
        study = new_study(name)
        for _ in range(8):
            assert [score for _, score in study.submit(points(30)).wait().scored()] == expected
            study.delete()

    with ThreadPoolExecutor() as threads:
        churning = [threads.submit(churn, name) for name in "ab"]
        wait_until(lambda: client.prune() and all(each.done() for each in churning))
    for each in churning:
        each.result()
    assert dangling(fleet) == [(0,), (0,)]


def test_an_age_needs_its_unit(fleet):
    done = fleet.cli("cache", "prune", "--older-than", "30")
    assert (done.returncode, "30d" in done.stderr) == (2, True)
