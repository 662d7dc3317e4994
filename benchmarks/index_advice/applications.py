"""Index advice for applications, judged by building it and running the application again.

    python -m benchmarks.index_advice.applications
        [helpdesk] [deliveries] [marketplace] [builds] [forum] [clinic]
        [published.pretalx] [published.hyperkitty] [published.bugsink] [published.trac]
        [published.oscar] [published.kiwi] [published.tryton] [published.machina]
        [published.review_board] [published.prefect_server] [published.dagster_instance]
        [published.roundup_tracker] [published.alerta_server] [published.mailman_core]
        [published.ledger]

The advice comes from the command, and psql applies its output. Each set is run on a fresh copy of
the database, with other values than the advisor saw. Set PEER to another build's `unseat` program
to compare with its advice too. It exits 1 if a target is missed.
"""

import importlib
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))

from support.fleet import Fleet
from support.servers import PostgresServer, RedisServer
from support.targets import run

APPLICATIONS = (
    *("helpdesk", "deliveries", "marketplace", "builds", "forum", "clinic"),
    *("published.pretalx", "published.hyperkitty", "published.bugsink", "published.trac"),
    *("published.oscar", "published.kiwi", "published.tryton", "published.machina"),
    *("published.review_board", "published.prefect_server", "published.dagster_instance"),
    *("published.roundup_tracker", "published.alerta_server", "published.mailman_core"),
    "published.ledger",
)
SETTINGS = {
    "shared_preload_libraries": "pg_stat_statements",
    "logging_collector": "on",
    "log_filename": "server.log",
    "shared_buffers": "512MB",
    # A page that the server is writing out cannot be pruned, which changes the counts.
    "autovacuum": "off",
    "bgwriter_lru_maxpages": 0,
    "checkpoint_timeout": "1d",
    "max_wal_size": "8GB",
}
# Each ANALYZE draws another sample, and plans follow it. So all replays share one set of column
# statistics, which is not the advisor's, and an index's expression is analyzed on every row.
FIX_STATISTICS = """
    ANALYZE;
    SELECT format('ALTER TABLE ONLY %s ALTER %I SET STATISTICS 0', c.oid::regclass, attname)
    FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped
    WHERE relkind IN ('r', 'p') AND relnamespace = 'public'::regnamespace \\gexec"""
# unseat advises no hash copy of a key, and no key that can fail an insert. Some references do.
REFUSED = re.compile(r"USING hash|::int\)")
# Nor does it include text of no fixed length, as Trac's reference does. The keys can stay.
INCLUDED_TEXT = re.compile(r" INCLUDE \([\w, ]*\b(owner|value)\b[\w, ]*\)")
EVERY_ROW = "SET default_statistics_target = 10000;"
# Another table would have its rows estimated anew from a hundred pages, and plans would vary.
ANALYZE_EXPRESSIONS = """
    SELECT DISTINCT 'ANALYZE ' || indrelid::regclass FROM pg_index WHERE indexprs IS NOT NULL
    \\gexec"""
OWN = "dbid = (SELECT oid FROM pg_database WHERE datname = current_database())"
EXPORTED = "query, calls, total_exec_time, rows, shared_blks_hit, shared_blks_read"
RESET = "SELECT pg_stat_statements_reset()"
TOTALS = f"""SELECT sum(shared_blks_hit + shared_blks_read)::int8, sum(total_exec_time),
                    sum(wal_records)::int8 FROM pg_stat_statements WHERE {OWN}"""
SIZES = """SELECT count(*) FILTER (WHERE NOT relispartition), sum(pg_relation_size(oid))::int8
           FROM pg_class WHERE relkind IN ('i', 'I') AND relnamespace = 'public'::regnamespace"""


class Figures(NamedTuple):
    buffers: int
    milliseconds: float
    wal_records: int


class Application:
    def __init__(self, name, postgres, redis, folder):
        self.name, self._postgres, self._redis, self._folder = name, postgres, redis, folder
        self._module = importlib.import_module(f"benchmarks.index_advice.{name}")
        statements = [f"CREATE INDEX ON {index};" for index in self._module.REFERENCE]
        self.reference = "".join(statements)
        allowed = "".join(sql for sql in statements if not REFUSED.search(sql))
        self.within_the_rules = INCLUDED_TEXT.sub("", allowed)
        self._template = postgres.create_database()
        self._module.create(self._template)
        extensions = "CREATE EXTENSION hypopg; CREATE EXTENSION pg_stat_statements"
        run(self._template, extensions, "VACUUM ANALYZE")
        self._replayed = postgres.create_database(self._template)
        self._psql(self._replayed, FIX_STATISTICS)

    def copy(self, template, script):
        url = self._postgres.create_database(template)
        self._psql(url, script)
        return url

    def record(self, script=""):
        """Run it under some indexes. Return the database, a clone, the export and the log."""
        url = self.copy(self._template, script and f"{script}\nANALYZE;")
        clone = self._postgres.create_database(url)
        name = url.rpartition("/")[2]
        export, log = self._folder / f"{name}.csv", self._folder / f"{name}.log"
        written = self._postgres.data / "log" / "server.log"
        run(url, f"ALTER DATABASE {name} SET log_min_duration_statement = 0")
        run(url, RESET)
        start = written.stat().st_size
        self._module.run(url, seed=1)
        rows = f"SELECT {EXPORTED} FROM pg_stat_statements WHERE {OWN}"
        self._psql(url, f"\\copy ({rows}) TO '{export}' CSV HEADER")
        run(url, f"ALTER DATABASE {name} RESET log_min_duration_statement")
        log.write_bytes(written.read_bytes()[start:])
        return url, clone, export, log

    def advise(self, url, export, *more, program=None):
        command = ["sql", "indexes", export, "--db", url, "--budget", self._module.BUDGET, *more]
        program = [program] if program else [sys.executable, "-m", "unseat"]
        with Fleet(self._postgres.create_database(), self._redis.url) as fleet:
            command = [*program, *map(str, command)]
            done = subprocess.run(command, env=fleet.env, capture_output=True, text=True)
        assert done.returncode in (0, 4), done.stderr
        return done

    def replay(self, label, script):
        url = self.copy(self._replayed, script and f"{EVERY_ROW}\n{script}{ANALYZE_EXPRESSIONS}")
        [(count, size)], [(had, before)] = run(url, SIZES), run(self._template, SIZES)
        # Plans stay parallel, but no count depends on how processes share a scan.
        alone = f"ALTER DATABASE {url.rpartition('/')[2]} SET max_parallel_workers = 0"
        run(url, alone, "CHECKPOINT", RESET)
        self._module.run(url, seed=2)
        figures = Figures(*run(url, TOTALS)[0])
        self._postgres.drop_database(url)
        print(
            f"{self.name:28}{label:38}{count - had:3} indexes{(size - before) / 1e6:6.1f} MB"
            f"{figures.buffers:10,} buffers{figures.milliseconds:8,.0f} ms"
            f"{figures.wal_records:7,} WAL records",
            flush=True,
        )
        return figures

    def _psql(self, url, script):
        command = [self._postgres.program("psql"), "-qX", "-v", "ON_ERROR_STOP=1", url]
        subprocess.run(command, input=script, text=True, check=True)


def targets(app):
    app.replay("none", "")
    reference = app.replay("reference", app.reference)
    if app.within_the_rules != app.reference:  # no target: it shows what they are worth
        app.replay("reference without what is refused", app.within_the_rules)

    url, clone, export, log = app.record()
    in_full = ["--samples", log, "--verify-db", clone]
    measured = app.replay("with a log and a clone", app.advise(url, export, *in_full).stdout)
    yield measured.buffers <= 1.05 * reference.buffers
    yield measured.wal_records <= 1.15 * reference.wal_records
    planned = app.replay("from pg_stat_statements alone", app.advise(url, export).stdout)
    yield planned.wal_records <= 1.15 * reference.wal_records
    if peer := os.environ.get("PEER"):
        theirs = app.replay("PEER, alone", app.advise(url, export, program=peer).stdout)
        yield planned.buffers <= theirs.buffers

    url, clone, export, log = app.record(app.reference)
    in_full = ["--samples", log, "--verify-db", clone]
    for label, more in (("alone", []), ("with a log and a clone", in_full)):
        done = app.advise(url, export, "--fail-if-gain", "20%", *more)
        both = app.replay(f"reference + {label}", f"{app.reference}\n{done.stdout}")
        print(f"{'':28}{done.stdout.splitlines()[0]}; exit status {done.returncode}")
        # Two replays of one set can differ by a few buffers.
        yield "\nCREATE" not in done.stdout or both.buffers <= reference.buffers
        yield both.wal_records <= 1.15 * reference.wal_records
        yield done.returncode == 0


if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(APPLICATIONS):
        sys.exit(__doc__)
    with (
        PostgresServer(SETTINGS) as postgres,
        RedisServer() as redis,
        tempfile.TemporaryDirectory() as folder,
    ):
        apps = (Application(n, postgres, redis, Path(folder)) for n in sys.argv[1:] or APPLICATIONS)
        met = [target for app in apps for target in targets(app)]
    print(f"{sum(met)} of {len(met)} targets met")
    sys.exit(not all(met))
