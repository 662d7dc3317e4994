"""Real Postgres and Redis servers on loopback, for tests and benchmarks."""

import copy
import itertools
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

import psutil
import psycopg
import redis
from psycopg import sql

from support.programs import default_postgres, newest_postgres, program
from unseat.local_servers.account import as_postgres_user, give_to_postgres_user
from unseat.local_servers.programs import find_redis
from unseat.store.database import Database

__all__ = ["PostgresServer", "RedisServer", "free_port", "newest_postgres", "program", "wait_until"]

# Its standard input closes when the test process ends, however it ends.
_WATCHDOG = 'read -r _; kill -s "$1" "$2"; sleep 1; rm -rf "$3"'


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, timeout=60, what=None):
    """Poll until the condition gives something true, and return that."""
    deadline = time.monotonic() + timeout
    pause = 0.005
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {timeout} s for {what or condition}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.2)
    return result


class Server:
    """A server process with a folder and a port, both of which last over restarts."""

    stop_signal = signal.SIGTERM
    crash_signal = signal.SIGKILL

    def __init__(self):
        self.port = free_port()
        # Not pytest's tmp_path: an unprivileged account cannot enter root's.
        self.folder = Path(tempfile.mkdtemp(prefix="unseat-test-", dir="/tmp"))
        self.log = self.folder / "log"
        self.process = None

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *_):
        self.close()

    def stop(self):
        """Shut down cleanly. `start()` brings the server back on the same port."""
        self._end(self.stop_signal)

    def crash(self):
        """End at once, with nothing saved. `start()` brings the server back on the same port."""
        self._end(self.crash_signal)

    def close(self):
        self.crash()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _launch(self, command, is_ready, **options):
        if self.process:
            return self
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **options,
            )
        ending = [self.crash_signal.name.removeprefix("SIG"), str(self.process.pid), self.folder]
        self._watchdog = subprocess.Popen(
            ["sh", "-c", _WATCHDOG, "watchdog", *ending],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        wait_until(lambda: self.process.poll() is not None or is_ready(), what=command[0])
        if self.process.returncode is not None:
            self.crash()
            raise RuntimeError(f"{command[0]} did not start:\n{self.log.read_text()}")
        return self

    def _end(self, how):
        if not self.process:
            return
        self._watchdog.kill()
        self._watchdog.communicate()
        self.process.send_signal(how)
        try:
            self.process.wait(30)
        except subprocess.TimeoutExpired:
            for process in [*psutil.Process(self.process.pid).children(), self.process]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            self.process.wait()
        self.process = None


class PostgresServer(Server):
    """`settings` are Postgres's own. With a `password`, every connection needs one."""

    stop_signal = signal.SIGINT
    crash_signal = signal.SIGQUIT

    def __init__(self, settings=None, *, fsync=False, password=None, bin_folder=None):
        super().__init__()
        self.bin_folder = Path(bin_folder or default_postgres())
        self.password = password
        self.data = self.folder / "data"
        self.settings = {
            "listen_addresses": "127.0.0.1",
            "unix_socket_directories": "",
            "max_connections": 300,
            "fsync": "on" if fsync else "off",
            **(settings or {}),
        }
        self._numbers = itertools.count(1)
        self._created = []

    @property
    def url(self):
        return self.url_of("postgres")

    def url_of(self, database):
        password = f":{quote(self.password, safe='')}" if self.password else ""
        return f"postgresql://postgres{password}@127.0.0.1:{self.port}/{database}"

    def program(self, name):
        """The path of `psql`, `pg_dump` or another program of this server's version."""
        return self.bin_folder / name

    def start(self):
        if not self.data.exists():
            self._initdb()
        settings = [f"--{name}={value}" for name, value in self.settings.items()]
        command = [self.program("postgres"), "-D", self.data, "-p", str(self.port), *settings]
        return self._launch(command, self._is_ready, **as_postgres_user())

    def create_database(self, template=None):
        """Return the URL of a new database: empty, or a copy of `template` (a name or a URL)."""
        name = f"test_{next(self._numbers)}"
        source = (template or "template1").rpartition("/")[2]
        self._execute("CREATE DATABASE {} TEMPLATE {}", name, source)
        self._created.append(name)
        return self.url_of(name)

    def create_store(self):
        """A database with unseat's tables, so that no process of a test has to import Alembic."""
        url = self.create_database()
        Database(url).open().close()
        return url

    def drop_database(self, url):
        self._execute("DROP DATABASE IF EXISTS {} WITH (FORCE)", url.rpartition("/")[2])

    @contextmanager
    def temporary_databases(self):
        """The same server, but the databases that are created through it are dropped at the end."""
        view = copy.copy(self)
        view._created = []
        yield view
        for name in view._created:
            self.drop_database(name)

    def has_extension(self, name):
        with psycopg.connect(self.url) as connection:
            query = "SELECT 1 FROM pg_available_extensions WHERE name = %s"
            return connection.execute(query, [name]).fetchone() is not None

    def _execute(self, statement, *names):
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(sql.SQL(statement).format(*map(sql.Identifier, names)))

    def _initdb(self):
        options = ["--username=postgres", "--encoding=UTF8", "--locale=C", "--no-sync"]
        if self.password:
            (self.folder / "password").write_text(self.password)
            options += ["--auth=scram-sha-256", f"--pwfile={self.folder / 'password'}"]
        give_to_postgres_user(self.folder)
        done = subprocess.run(
            [self.program("initdb"), *options, self.data],
            capture_output=True,
            text=True,
            **as_postgres_user(),
        )
        if done.returncode:
            raise RuntimeError(f"initdb failed:\n{done.stderr}")

    def _is_ready(self):
        try:
            psycopg.connect(self.url, connect_timeout=5).close()
        except psycopg.OperationalError:
            return False
        return True


class RedisServer(Server):
    """`settings` are Redis's own. Nothing is saved, so a restart comes back empty.

    With `tls=True` it speaks only TLS, and `url` names its self-signed `certificate`.
    """

    def __init__(self, settings=None, *, password=None, tls=False):
        super().__init__()
        self.password = password
        self.certificate = self.folder / "certificate.pem" if tls else None
        self.settings = {"bind": "127.0.0.1", "port": self.port, "save": "", "dir": self.folder}
        if password:
            self.settings["requirepass"] = password
        if tls:
            self.settings |= self._tls_settings()
        self.settings |= settings or {}

    @property
    def url(self):
        password = f":{quote(self.password, safe='')}@" if self.password else ""
        address = f"{password}127.0.0.1:{self.port}/0"
        if self.certificate:
            return f"rediss://{address}?ssl_cert_reqs=required&ssl_ca_certs={self.certificate}"
        return f"redis://{address}"

    def client(self):
        return redis.Redis.from_url(self.url)

    def start(self):
        settings = [
            part for name, value in self.settings.items() for part in (f"--{name}", str(value))
        ]
        return self._launch([find_redis(), *settings], self._is_ready)

    def _tls_settings(self):
        key = self.folder / "key.pem"
        request = "req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1"
        names = "-subj /CN=localhost -addext subjectAltName=IP:127.0.0.1,DNS:localhost"
        files = ["-keyout", key, "-out", self.certificate]
        subprocess.run(
            [program("openssl"), *request.split(), *names.split(), *files],
            check=True,
            capture_output=True,
        )
        return {
            "port": 0,
            "tls-port": self.port,
            "tls-cert-file": self.certificate,
            "tls-key-file": key,
            "tls-auth-clients": "no",
        }

    def _is_ready(self):
        try:
            socket.create_connection(("127.0.0.1", self.port)).close()
            with self.client() as client:
                return client.ping()
        except (OSError, redis.ConnectionError):
            return False
