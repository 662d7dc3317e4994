"""A broker and a store that restart, drop connections and repeat themselves."""

import json

import pytest

from support import scripted
from support.fleet import Fleet
from support.proxy import Proxy
from support.servers import PostgresServer, RedisServer, wait_until
from support.watching import assert_sound, audit_decisions, numbered, ref
from unseat.tasks.app import create_app

SERVING = ("--scorer", ref("obey"), "--concurrency", 2)

# Makes every process that loads it publish each task twice.
STUTTER = """
from kombu.transport.redis import Channel
put = Channel._put
Channel._put = lambda *args, **kwargs: [put(*args, **kwargs) for _ in range(2)]
"""


def test_redis_restarted_empty_loses_no_round(postgres, log, name):
    with RedisServer() as redis, Fleet(postgres.create_store(), redis.url) as fleet:
        audit_decisions(fleet)
        fleet.worker(*SERVING)
        with fleet.connect() as client:
            study = client.study(name, scripted.obey, log.problem)
            lists = [numbered(2, gate="gate"), numbered(30, start=2), numbered(5, start=50)]
            rounds = [study.submit(lists[0])]
            wait_until(lambda: len(log.starts()) == 2)
            rounds.append(client.study("queued", scripted.obey, log.problem).submit(lists[1]))
            redis.crash()
            rounds.append(client.study("unsent", scripted.obey, log.problem).submit(lists[2]))
            log.open_gate()
            wait_until(lambda: rounds[0].progress().state == "reducing")  # its reducer is lost
            redis.start()
            for round, candidates in zip(rounds, lists, strict=True):
                assert_sound(fleet, round.wait(), candidates)
    assert set(log.starts().values()) == {1}


def test_postgres_stopped_hard_loses_no_round(redis, log, name):
    with PostgresServer() as postgres, Fleet(postgres.create_store(), redis.url) as fleet:
        audit_decisions(fleet)
        worker = fleet.worker(*SERVING)
        candidates = numbered(20) + numbered(2, start=20, gate="gate") + numbered(20, start=22)
        with fleet.connect() as client:
            round = client.study(name, scripted.obey, log.problem).submit(candidates)
            log.pid_running(20)
            waiting = fleet.start("wait", name)
            wait_until(
                lambda: len(
                    fleet.sql(
                        "SELECT DISTINCT pid FROM pg_stat_activity WHERE query LIKE 'UNLISTEN%'"
                    )
                )
            )
            log.pid_running(21)
            fleet.sql("CHECKPOINT")  # a claim that the crash undid would be measured again
            postgres.crash()
            log.open_gate()
            wait_until(lambda: "Waiting for the store" in worker.log.read_text())
            postgres.start()
            assert_sound(fleet, round.wait(), candidates)
            assert waiting.wait() == 0
    assert set(log.starts().values()) == {1}


def test_revoking_tasks_as_flower_does_changes_no_result(postgres, log, name):
    with RedisServer() as redis, Fleet(postgres.create_store(), redis.url) as fleet:
        audit_decisions(fleet)
        worker = fleet.worker("--scorer", ref("obey"), "--concurrency", 1)
        lists = [numbered(1, gate="gate"), numbered(3, start=1)]
        with fleet.connect() as client, create_app(redis.url) as app, redis.client() as broker:
            rounds = [client.study(name, scripted.obey, log.problem).submit(lists[0])]
            log.pid_running(0)
            rounds.append(client.study("queued", scripted.obey, log.problem).submit(lists[1]))
            ((running,),) = app.control.inspect(limit=1, timeout=30).active().values()
            ((queue,),) = fleet.sql("SELECT DISTINCT queue FROM rounds")
            queued = [json.loads(m)["headers"]["id"] for m in broker.lrange(queue, 0, -1)]
            app.control.revoke(queued, reply=True, limit=1, timeout=30)
            app.control.revoke(running["id"], terminate=True, reply=True, limit=1, timeout=30)
            log.open_gate()
            for round, candidates in zip(rounds, lists, strict=True):
                assert_sound(fleet, round.wait(), candidates)
        assert (bool(queued), worker.poll()) == (True, None)
    assert set(log.starts().values()) == {1}


@pytest.fixture(scope="module")
def proxied(postgres, redis):
    url = postgres.create_database()
    with Proxy(url) as proxy, Fleet(proxy.url, redis.url, UNSEAT_LEASE_SECONDS="3") as fleet:
        audit_decisions(fleet)
        yield proxy, fleet


@pytest.mark.parametrize(
    "transaction",
    [b"COPY entries", b"grant_tickets", b"CALL report_and_claim", b"e-9", b"SELECT end_round"],
    ids=["submit", "grant", "claim", "write", "reduce"],
)
def test_a_connection_cut_just_after_a_commit_changes_nothing(proxied, log, name, transaction):
    proxy, fleet = proxied
    # A new worker each time: a statement's text crosses the wire only until it is prepared.
    worker = fleet.worker(*SERVING)
    was_cut = proxy.cut_after_commit(transaction, autocommit=True)
    candidates = numbered(30)
    with fleet.connect() as client:
        study = client.study(name, scripted.obey, log.problem)
        assert_sound(fleet, study.submit(candidates).wait(), candidates)
        assert len(study.rounds()) == 1
    assert was_cut.wait(10)
    assert log.starts() == dict.fromkeys(range(30), 1)
    worker.terminate()
    worker.wait()


def test_every_message_delivered_twice_changes_nothing(postgres, log, name, monkeypatch):
    from kombu.transport.redis import Channel

    (log.folder / "sitecustomize.py").write_text(STUTTER)
    monkeypatch.setattr(Channel, "_put", Channel._put)
    with RedisServer() as redis, Fleet(postgres.create_store(), redis.url) as fleet:
        audit_decisions(fleet)
        fleet.workers(2, *SERVING, env={"PYTHONPATH": str(log.folder)})
        exec(STUTTER, {})
        candidates = numbered(60, sleep=0.02)
        with fleet.connect() as client, redis.client() as broker:
            study = client.study(name, scripted.obey, log.problem, max_concurrency=2)
            assert_sound(fleet, study.submit(candidates).wait(), candidates)
            pushes = broker.info("commandstats")["cmdstat_lpush"]["calls"]
    assert pushes >= 4  # a wake-up and the reducer, each twice
    assert (log.starts(), log.most_at_once()) == (dict.fromkeys(range(60), 1), 2)


class CutsWhenRead(dict):
    """A candidate that drops the store's connections as it is encoded."""

    def __eq__(self, other):
        self.cut()
        return super().__eq__(other)


def test_a_long_list_survives_a_cut_halfway_and_joins_its_open_round(proxied, log, name):
    proxy, fleet = proxied
    candidates = numbered(9000)
    candidates[5000] = CutsWhenRead(candidates[5000])
    cuts = []
    candidates[5000].cut = lambda: cuts or cuts.append(proxy.cut())
    with fleet.connect() as client:
        study = client.study(name, scripted.obey, log.problem)
        ((before,),) = fleet.sql("SELECT count(*) FROM entries")
        round = study.submit(candidates)
        assert (len(cuts), study.submit(candidates).number) == (1, round.number)
        assert fleet.sql("SELECT count(*) FROM entries") == [(before + 9000,)]
        fleet.worker(*SERVING)
        assert_sound(fleet, round.wait(), candidates)
