"""The faults of the chaos run. Each strikes only processes that the run itself started."""

import signal
import threading

import psutil

from benchmarks.rig import reference, wait_until

FROZEN_SECONDS = 20  # past the default lease
SERVING = ("--scorer", reference("logged"), "--concurrency", 2)


class Victims:
    def __init__(self, fleet, postgres, redis, proxy, folder, studies, rng):
        self.fleet, self.postgres, self.redis, self.proxy = fleet, postgres, redis, proxy
        self.folder, self.rng = folder, rng
        self.workers = fleet.workers(3, *SERVING)
        self.orchestrators = {name: self.submit(name) for name in studies}

    def submit(self, study):
        files = [f"{study}.jsonl", "--problem", "problem.json"]
        return self.fleet.start(
            "run", *files, "--scorer", reference("logged"), "--study", study, cwd=self.folder
        )

    def pool_children(self):
        def working():
            children = [c for worker in self.workers for c in psutil.Process(worker.pid).children()]
            return [child for child in children if child.children()]

        return wait_until(working)

    def replace_a_worker(self):
        """Takes one out of the running, and starts another."""
        index = self.rng.randrange(len(self.workers))
        taken, self.workers[index] = self.workers[index], self.fleet.start("worker", *SERVING)
        return taken


def kill_scorer(victims):
    victims.rng.choice(victims.pool_children()).children()[0].kill()


def kill_pool_child(victims):
    victims.rng.choice(victims.pool_children()).kill()


def kill_worker(victims):
    victims.replace_a_worker().kill()


def freeze_worker(victims):
    frozen = victims.replace_a_worker()
    frozen.send_signal(signal.SIGSTOP)

    def thaw():
        frozen.send_signal(signal.SIGCONT)
        threading.Event().wait(3)  # long enough to try its late write
        frozen.terminate()

    timer = threading.Timer(FROZEN_SECONDS, thaw)
    timer.daemon = True
    timer.start()


def kill_orchestrator(victims):
    study = victims.rng.choice(sorted(victims.orchestrators))
    victims.orchestrators[study].kill()
    command = victims.orchestrators[study] = victims.submit(study)
    wait_until(lambda: "Continuing round 1" in command.log.read_text())


def restart_redis(victims):
    victims.redis.crash()
    victims.redis.start()


def restart_postgres(victims):
    victims.postgres.crash()
    victims.postgres.start()


def cut_after_commit(victims):
    assert victims.proxy.cut_after_commit().wait(60)


def double_messages(victims):
    """Sends again every message whose ticket is still out, whether or not it was delivered."""
    from unseat.store.records import Message
    from unseat.tasks.broker import Broker

    rows = victims.fleet.sql(
        "SELECT s.name, r.number, r.id, r.queue, t.id::text FROM tickets t "
        "JOIN rounds r ON r.id = t.round_id JOIN studies s ON s.id = r.study_id"
    )
    broker = Broker(victims.redis.url, "")
    broker.send([Message("score", *row) for row in rows * 2])
    broker.close()


FAULTS = {
    "kill -9 of a scorer process": kill_scorer,
    "kill -9 of a pool child": kill_pool_child,
    "kill -9 of a worker": kill_worker,
    "A worker frozen for 20 s": freeze_worker,
    "kill -9 of an orchestrator": kill_orchestrator,
    "Redis restarted empty": restart_redis,
    "Postgres stopped hard and restarted": restart_postgres,
    "A connection cut after its commit": cut_after_commit,
    "Messages delivered twice": double_messages,
}
