"""Servers, warm workers and a stopwatch for the benchmarks."""

import contextlib
import itertools
import os
import platform
import statistics
import sys
import time
from pathlib import Path

from benchmarks import subjects

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support.fleet import Fleet
from support.servers import PostgresServer, RedisServer, wait_until

__all__ = ["Fleet", "PostgresServer", "RedisServer", "Rig", "reference", "timed", "wait_until"]


def reference(name):
    return f"{subjects.__file__}:{name}"


def timed(function, *arguments):
    began = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - began


class Rig:
    def __init__(self, postgres, redis, runs):
        self.postgres, self.redis, self.runs = postgres, redis, runs
        self._unused = 0
        self._names = itertools.count()

    def fresh(self, count):
        """Candidates that nobody has seen."""
        self._unused += count
        return subjects.small(count, self._unused - count)

    def name(self):
        return f"study {next(self._names)}"

    def medians(self, *measurements, runs=None):
        """Each measurement's median. They take turns, so a slow spell falls on all alike."""
        samples = [[measure() for measure in measurements] for _ in range(runs or self.runs)]
        return [statistics.median(column) for column in zip(*samples, strict=True)]

    @contextlib.contextmanager
    def fleet(self, scorer, slots):
        """An empty store and one worker, each of whose slots has already scored."""
        with Fleet(self.postgres.create_database(), self.redis.url) as fleet:
            fleet.main = fleet.worker("--scorer", reference(scorer), "--concurrency", slots)
            with fleet.connect() as client:
                warm = [
                    c | {"seconds": 0.2}
                    for c in self.fresh(20 * slots if scorer == "sleeping" else 20_000)
                ]
                client.study(self.name(), getattr(subjects, scorer), "warm").submit(warm).wait()
                yield fleet, client
        self.postgres.drop_database(fleet.database_url)


def hardware():
    lines = Path("/proc/cpuinfo").read_text().splitlines() if sys.platform == "linux" else []
    model = next(
        (line.partition(": ")[2] for line in lines if "model name" in line), platform.machine()
    )
    return f"{os.cpu_count()} cores of {model}, Python {platform.python_version()}"
