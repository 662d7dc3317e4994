"""A server that answers, but cannot serve: `doctor` and the waiting command name the cause."""

import contextlib
import json
import resource
import threading
from pathlib import Path

import psycopg
import pytest
from prometheus_client.parser import text_string_to_metric_families

import unseat
from support.fleet import Fleet
from support.servers import RedisServer, Server, free_port, program, wait_until
from unseat.cli.main import app
from unseat.local_servers.account import as_postgres_user, give_to_postgres_user
from unseat.monitor.metrics import StoreMetrics
from unseat.orchestrator import stalls
from unseat.orchestrator.admin import doctor
from unseat.store.database import Database

WATCHED = Path(__file__).with_name("watched.py")


class Pooler(Server):
    def __init__(self, postgres, mode):
        super().__init__()
        (self.folder / "users").write_text('"postgres" ""')
        (self.folder / "ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n[pgbouncer]\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            f"auth_type = trust\nauth_file = {self.folder / 'users'}\npool_mode = {mode}\n"
        )
        give_to_postgres_user(self.folder)

    def start(self):
        command = [program("pgbouncer"), self.folder / "ini"]
        return self._launch(
            command, lambda: "process up" in self.log.read_text(), **as_postgres_user()
        )


def unserved(candidate, problem):
    return 0


@pytest.fixture
def problems(monkeypatch, capsys):
    """What `unseat doctor` finds with these URLs."""

    def run(database_url, broker_url):
        monkeypatch.setenv("UNSEAT_DATABASE_URL", database_url)
        monkeypatch.setenv("UNSEAT_BROKER_URL", broker_url)
        capsys.readouterr()
        status = app(["doctor", "--format=json"], standalone_mode=False)
        checks = json.loads(capsys.readouterr().out)["checks"]
        found = " ".join(check["detail"] for check in checks if check["status"] == "problem")
        assert (status or 0) == bool(found)
        return found

    return run


@pytest.fixture(scope="module")
def store(postgres):
    return postgres.create_store()


@contextlib.contextmanager
def waiting(store, broker_url, monkeypatch):
    monkeypatch.setattr(stalls, "_SECONDS_BETWEEN_LOOKS", 0)
    with unseat.connect(store, broker_url) as client:
        round = client.study("stalled", f"{__file__}:unserved").submit([1])
        thread = threading.Thread(target=round.wait)
        thread.start()
        try:
            yield
        finally:
            round.cancel()
            thread.join()


def fill_the_disk(postgres, store):
    """The next temporary file of each open connection is on a device that is always full."""
    folder = postgres.data / "base" / "pgsql_tmp"
    folder.mkdir(exist_ok=True)
    give_to_postgres_user(folder)
    with psycopg.connect(store) as connection:
        query = "SELECT pid FROM pg_stat_activity WHERE datname = current_database()"
        for (pid,) in connection.execute(query):
            for number in range(20):
                with contextlib.suppress(FileExistsError):
                    (folder / f"pgsql_tmp{pid}.{number}").symlink_to("/dev/full")


def test_sound_servers_have_no_problem(store, redis, problems):
    assert problems(store, redis.url) == ""


@pytest.mark.parametrize("has_slots", [False, True])
def test_redis_in_cluster_mode_is_refused(store, problems, has_slots):
    with RedisServer({"cluster-enabled": "yes", "cluster-port": free_port()}) as cluster:
        if has_slots:
            with cluster.client() as server:
                server.execute_command("CLUSTER ADDSLOTS", *range(16384))
                wait_until(lambda: server.cluster("info")["cluster_state"] == "ok")
        assert "cluster mode" in problems(store, cluster.url)
        assert "cluster mode" in problems(store, cluster.url.replace("/0", "/1"))
        with unseat.connect(store, cluster.url) as client:
            study = client.study("clustered", f"{__file__}:unserved")
            with pytest.raises(unseat.UnseatError, match="cluster mode"):
                study.submit([1])
            assert study.rounds() == []


def test_redis_at_maxmemory_is_named_before_a_round_and_during_one(
    store, problems, caplog, monkeypatch
):
    with RedisServer() as full, full.client() as server:
        with waiting(store, full.url, monkeypatch):
            server.config_set("maxmemory", 1)
            wait_until(lambda: "has reached its maxmemory" in caplog.text)
        assert "has reached its maxmemory" in problems(store, full.url)
        with unseat.connect(store, full.url) as client:
            study = client.study("full", f"{__file__}:unserved")
            with pytest.raises(unseat.UnseatError, match="has reached its maxmemory"):
                study.submit([1])


def test_a_full_disk_under_the_store_is_named(
    postgres, store, redis, problems, caplog, monkeypatch
):
    with waiting(store, redis.url, monkeypatch):
        wait_until(lambda: fill_the_disk(postgres, store) or "disk is full" in caplog.text)
    real = doctor.why_unwritable
    monkeypatch.setattr(
        doctor, "why_unwritable", lambda c: fill_the_disk(postgres, store) or real(c)
    )
    assert "The store's disk is full" in problems(store, redis.url)


def test_a_read_only_store_is_a_problem(store, redis, problems):
    url = f"{store}?options=-c%20default_transaction_read_only%3Don"
    assert "read-only" in problems(url, redis.url)


@pytest.mark.parametrize("mode", ["transaction", "statement", "session"])
def test_a_pooler_must_keep_sessions_apart(postgres, store, redis, problems, mode):
    with Pooler(postgres, mode) as pooler:
        url = store.replace(str(postgres.port), str(pooler.port))
        if mode == "session":
            assert problems(url, redis.url) == ""
            unseat.connect(url, redis.url).close()
            return
        assert "pooler" in problems(url, redis.url)
        with pytest.raises(unseat.UnseatError, match="pooler, such as PgBouncer, in transaction"):
            unseat.connect(url, redis.url)


def test_another_kind_of_broker_is_named_without_its_password(store, problems):
    found = problems(store, "amqp://guest:hidden@127.0.0.1//")
    assert "starts with amqp://, but it must name a Redis server" in found
    assert "hidden" not in found and "encode" not in found


def test_a_check_that_breaks_is_a_finding_and_the_others_go_on(store, redis, problems, monkeypatch):
    monkeypatch.setattr(doctor, "connection_usage", lambda connection: 1 / 0)
    found = problems(store, redis.url.replace("/0", "/not-a-number"))
    assert "ZeroDivisionError" in found and "Cannot use the broker" in found


def test_a_full_temporary_folder_on_the_client_is_named(store, redis, tmp_path):
    (tmp_path / "many.jsonl").write_text(f'"{"x" * 1000}"\n' * 1500)
    with Fleet(store, redis.url, TMPDIR=str(tmp_path)) as fleet:
        run = fleet.start("run", "many.jsonl", f"--scorer={WATCHED}:echo", cwd=tmp_path)
        resource.prlimit(run.pid, resource.RLIMIT_FSIZE, (500_000, 500_000))
        assert run.wait(100) == 1
        [line] = run.log.read_text().splitlines()
    assert f"temporary folder {tmp_path}" in line and "TMPDIR" in line


@pytest.mark.parametrize(("is_set_up", "cause"), [(False, "set it up"), (True, "may not write")])
def test_a_role_without_the_rights_is_named(postgres, redis, problems, tmp_path, is_set_up, cause):
    url, role = postgres.create_database(), f"only_reads_{is_set_up}".lower()
    if is_set_up:
        Database(url).open().close()
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE ROLE {role} LOGIN IN ROLE pg_read_all_data")
    assert problems(url, redis.url) == ""
    reader = url.replace("postgres@", f"{role}@")
    assert cause in problems(reader, redis.url)
    (tmp_path / "one.jsonl").write_text('{"value": 1}')
    with Fleet(reader, redis.url) as fleet:
        done = fleet.cli("run", tmp_path / "one.jsonl", f"--scorer={WATCHED}:echo", "--workers=1")
    assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr


def test_a_role_without_the_sequences_is_named(postgres, redis, problems):
    url = postgres.create_store()
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("CREATE ROLE writes LOGIN; GRANT USAGE ON SCHEMA unseat TO writes")
        connection.execute("GRANT ALL ON ALL TABLES IN SCHEMA unseat TO writes")
        assert "_seq" in problems(url.replace("postgres@", "writes@"), redis.url)
        connection.execute("GRANT USAGE ON ALL SEQUENCES IN SCHEMA unseat TO writes")
        assert problems(url.replace("postgres@", "writes@"), redis.url) == ""


def test_a_setting_that_stops_a_worker_is_named(store, redis, problems, monkeypatch):
    monkeypatch.setenv("UNSEAT_GRACE_SECONDS", "10s")
    assert "UNSEAT_GRACE_SECONDS is '10s'" in problems(store, redis.url)


def test_a_cached_round_that_no_worker_can_decide_asks_for_one(postgres, redis, problems):
    url, orders = postgres.create_database(), [{"value": 1}]
    with unseat.connect(url, redis.url, workers=1) as client:
        client.study("first", f"{WATCHED}:echo").submit(orders).wait()
    with unseat.connect(url, redis.url) as client, contextlib.closing(Database(url)) as database:
        client.study("again", f"{WATCHED}:echo").submit(orders)
        assert "Round 1 of 'again' is open" in problems(url, redis.url)
        series = text_string_to_metric_families(StoreMetrics(database).text().decode())
    totals = {family.name: sum(sample.value for sample in family.samples) for family in series}
    assert totals["unseat_pending_candidates"] == totals["unseat_unserved_rounds"] == 1
