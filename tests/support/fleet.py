"""A store, a broker and workers for a test module to share."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import psycopg
import pytest

import unseat
from support.servers import wait_until

UNSEAT = [sys.executable, "-P", "-m", "unseat"]


class Fleet:
    def __init__(self, database_url, broker_url, **env):
        self.database_url = database_url
        self.broker_url = broker_url
        self._settings = {
            "UNSEAT_DATABASE_URL": database_url,
            "UNSEAT_BROKER_URL": broker_url,
            **env,
        }
        self._stack = contextlib.ExitStack()
        self._logs = Path(self._stack.enter_context(tempfile.TemporaryDirectory()))

    @property
    def env(self):
        return os.environ | self._settings

    def connect(self, **options):
        return unseat.connect(self.database_url, self.broker_url, **options)

    def cli(self, *args, cwd=None, input=None, env=None, timeout=150):
        return subprocess.run(
            [*UNSEAT, *map(str, args)],
            cwd=cwd,
            input=input or "",
            env=self.env | (env or {}),
            capture_output=True,
            text=True,
            timeout=timeout,
        )

    def start(self, *args, cwd=None, env=None):
        """A command in the background. Its `.log` and `.out` are files with stderr and stdout."""
        log = self._logs / f"{len(list(self._logs.iterdir()))}.log"
        with log.open("w") as stderr, log.with_suffix(".out").open("w") as stdout:
            process = subprocess.Popen(
                [*UNSEAT, *map(str, args)],
                cwd=cwd,
                env=self.env | (env or {}),
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
            )
        process.log, process.out = log, log.with_suffix(".out")
        self._stack.callback(stop, process)
        return process

    def worker(self, *args, cwd=None, env=None):
        return self.workers(1, *args, cwd=cwd, env=env)[0]

    def workers(self, count, *args, cwd=None, env=None):
        processes = [self.start("worker", *args, cwd=cwd, env=env) for _ in range(count)]
        for process in processes:
            wait_until(lambda p=process: "is ready" in p.log.read_text() or p.poll() is not None)
            assert process.poll() is None, process.log.read_text()
        return processes

    def sql(self, query, *parameters):
        with psycopg.connect(self.database_url, options="-c search_path=unseat") as connection:
            cursor = connection.execute(query, parameters or None)
            return cursor.fetchall() if cursor.description else None

    def close(self):
        self._stack.close()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()


def stop(process):
    if process.poll() is None:
        process.send_signal(signal.SIGCONT)
        process.terminate()
        try:
            process.wait(20)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
            pytest.fail(f"SIGTERM did not stop {process.args}")


@pytest.fixture(scope="module")
def fleet(postgres, redis):
    """Stores share the broker safely: each has its own queues."""
    with Fleet(postgres.create_store(), redis.url) as fleet:
        yield fleet
