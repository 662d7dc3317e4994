"""A worker runs only what it was started with, and passwords stay where they were given."""

import base64
import json
import pickle
import signal
import subprocess
import urllib.request

import pytest
from kombu import Connection

import unseat
from support import scripted
from support.fleet import Fleet
from support.servers import PostgresServer, RedisServer, free_port, wait_until
from support.watching import assert_sound, audit_decisions, numbered, ref
from unseat.redaction import redact, remember_passwords
from unseat.tasks.app import create_app

PASSWORDS = {"store": "st0re-s3cret", "broker": "br0ker-s3cret", "target": "t4rget-s3cret"}


class TouchesWhenUnpickled:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_a_forged_message_or_row_runs_nothing(own_fleet, log, name):
    marker = log.folder / "ran"
    command = f"touch {marker}"
    with own_fleet.connect() as client:
        forged = client.study("forged", scripted.obey, log.problem).submit([command])
        own_fleet.sql("UPDATE rounds SET scorer = 'os:system'")
        ((queue, round_id),) = own_fleet.sql("SELECT queue, id FROM rounds")
        with create_app(own_fleet.broker_url) as app:
            app.send_task("os:system", [command], queue=queue)
            app.send_task("os.system", [command], queue=queue)
            app.send_task(
                "unseat.score", ["s", 1], {"round_id": round_id, "scorer": "os:system"}, queue=queue
            )
        with Connection(own_fleet.broker_url) as connection:
            connection.Producer().publish(
                pickle.dumps(TouchesWhenUnpickled(marker)),
                routing_key=queue,
                content_type="application/x-python-serialize",
                content_encoding="binary",
                headers={"task": "unseat.score", "id": "forged"},
            )
        own_fleet.worker("--scorer", ref("obey"), "--concurrency", 1)
        candidates = numbered(3)  # behind all of those in the same queue
        result = client.study(name, scripted.obey, log.problem).submit(candidates).wait()
        assert_sound(own_fleet, result, candidates)
        assert forged.progress().counts.done == 0
    assert not marker.exists()
    assert log.events("start") == candidates


def test_a_worker_refuses_a_command_scorer_without_the_flag(fleet):
    refused = fleet.cli("worker", "--scorer", "command")
    assert (refused.returncode, "--allow-commands" in refused.stderr) == (2, True)


def test_a_default_password_is_hidden_only_in_a_url():
    remember_passwords(url := "postgresql://unseat:unseat@db/unseat", "postgres://a:postgres@db")
    shown = redact(f"unseat worker serves postgres-indexes on {url}")
    assert shown == "unseat worker serves postgres-indexes on postgresql://unseat:***@db/unseat"


@pytest.fixture(scope="module")
def guarded():
    with (
        PostgresServer(password=PASSWORDS["store"]) as postgres,
        RedisServer(password=PASSWORDS["broker"], tls=True) as redis,
        Fleet(postgres.create_store(), redis.url) as fleet,
    ):
        audit_decisions(fleet)
        fleet.sql(f"CREATE ROLE reader LOGIN PASSWORD '{PASSWORDS['target']}'")
        yield postgres, redis, fleet


def test_no_password_reaches_the_store_the_broker_flower_or_a_log(guarded, log, name):
    postgres, redis, fleet = guarded
    target = f"postgresql://reader:{PASSWORDS['target']}@127.0.0.1:{postgres.port}/postgres"
    port = free_port()
    flower = fleet.start("flower", "--port", port)
    scorers = ["--scorer", ref("connected"), "--scorer", ref("environment")]
    worker = fleet.worker(*scorers, env={"UNSEAT_TARGET_MAIN": target})
    wait_until(lambda: "Flower is at" in flower.log.read_text())

    def page(path):
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/{path}") as response:
            return response.read().decode()

    wait_until(lambda: "broker_url" in page("api/workers?refresh=1"))
    candidates = [*numbered(3), {"id": 3, "do": "leak"}]
    with fleet.connect() as client, redis.client() as broker:
        result = client.study(name, scripted.connected, log.problem).submit(candidates).wait()
        assert_sound(fleet, result, candidates, failed=[3])
        assert "reader:***@" in next(result.failures()).reason
        assert client.study("env", scripted.environment).submit([0]).wait().promoted
        worker.send_signal(signal.SIGSTOP)  # so that messages stay in the broker
        for number in range(3):
            client.study("queued", scripted.environment).submit([number + 1])
        queued = [
            json.loads(m) for key in broker.keys("unseat.*") for m in broker.lrange(key, 0, -1)
        ]
        worker.send_signal(signal.SIGCONT)
    assert queued
    wait_until(lambda: "unseat.reduce" in page("api/tasks"))
    worker_name = next(iter(json.loads(page("api/workers"))))
    places = {
        "store": subprocess.check_output(
            [postgres.program("pg_dump"), fleet.database_url], text=True
        ),
        "broker": str([(m, base64.b64decode(m["body"])) for m in queued]),
        "flower": "".join(
            map(page, ["api/workers", "api/tasks", "broker", f"worker/{worker_name}"])
        ),
        "logs": worker.log.read_text() + flower.log.read_text(),
        "commands": str(
            [fleet.cli("doctor"), fleet.cli("status", name), fleet.cli("export", name)]
        ),
    }
    leaks = [(p, s) for p, text in places.items() for s in PASSWORDS.values() if s in text]
    assert leaks == []


def test_a_wrong_password_is_not_repeated(guarded):
    _, _, fleet = guarded
    for variable, which in [("UNSEAT_DATABASE_URL", "store"), ("UNSEAT_BROKER_URL", "broker")]:
        url = fleet.env[variable].replace(PASSWORDS[which], "wr0ng-s3cret")
        done = fleet.cli("run", "-", "--scorer", ref("echo"), input="1", env={variable: url})
        assert (done.returncode, f"Cannot use the {which}" in done.stderr) == (1, True)
        assert "s3cret" not in done.stderr


def test_tls_checks_the_broker_s_certificate_by_default(guarded):
    _, redis, fleet = guarded
    with (
        unseat.connect(fleet.database_url, redis.url.partition("?")[0]) as client,
        pytest.raises(unseat.UnseatError, match="certificate verify failed"),
    ):
        client.study("unverified", scripted.echo).submit([1])


def test_flower_needs_a_password_to_leave_loopback(fleet):
    refused = fleet.cli("flower", "--address", "0.0.0.0", "--port", free_port(), timeout=30)
    assert (refused.returncode, "UNSEAT_FLOWER_AUTH" in refused.stderr) == (2, True)
