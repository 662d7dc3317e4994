"""A database with the things that trip index advisors, and ways to look into it."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import psycopg

from support.servers import wait_until

APP = """
    CREATE TABLE t AS
    SELECT g AS id, g % 5000 AS a, g * 7 % 3001 AS b, g % 10 AS c, 'Name ' || g AS name,
           'User' || g || '@example.com' AS email, g % 4000 AS "Visible", g / 7.0::float8 AS f,
           jsonb_build_object('k', 'v' || g) AS doc, json_build_object('k', g) AS raw
    FROM generate_series(1, 20000) AS g;
    ALTER TABLE t ADD PRIMARY KEY (id);
    CREATE VIEW inner_view AS SELECT id, b AS renamed, name FROM t;
    CREATE VIEW outer_view AS SELECT id, renamed AS again FROM inner_view;

    CREATE SCHEMA app;
    CREATE TABLE app.u AS SELECT g AS id, g AS a FROM generate_series(1, 10000) AS g;
    CREATE TABLE u AS SELECT 1 AS other;

    CREATE TABLE events (day int, who int, what text) PARTITION BY RANGE (day);
    CREATE TABLE events_1 PARTITION OF events FOR VALUES FROM (0) TO (50);
    CREATE TABLE events_2 PARTITION OF events FOR VALUES FROM (50) TO (100);
    INSERT INTO events SELECT g % 100, g, 'x' FROM generate_series(1, 10000) AS g;

    CREATE TABLE notes AS SELECT g AS id, 'note ' || g AS body FROM generate_series(1, 5000) AS g;
    INSERT INTO notes SELECT 0, string_agg(md5(g::text), '') FROM generate_series(1, 300) AS g;

    CREATE TABLE indexed AS
    SELECT g / 10 AS x, g AS y, md5(g::text) AS z FROM generate_series(1, 10000) AS g;
    CREATE INDEX ON indexed (x, y);
    CREATE TABLE keyed AS TABLE indexed;
    ALTER TABLE keyed ADD PRIMARY KEY (x, y);

    CREATE TABLE small AS SELECT g AS n, g % 3 AS tie FROM generate_series(1, 9) AS g;
    CREATE SEQUENCE counter;
    CREATE FUNCTION by_c(int) RETURNS SETOF t STABLE LANGUAGE sql AS 'SELECT * FROM t WHERE c = $1';
    CREATE FOREIGN DATA WRAPPER nowhere;
    CREATE SERVER far FOREIGN DATA WRAPPER nowhere;
    CREATE FOREIGN TABLE remote (a int) SERVER far;

    DO $$ DECLARE name text; BEGIN
        FOR name IN SELECT oid::regclass FROM pg_class WHERE relkind = 'r' AND oid >= 16384 LOOP
            EXECUTE format('ALTER TABLE %s SET (autovacuum_enabled = off)', name);
        END LOOP;
    END $$"""

_ALL_VISIBLE = """SELECT bool_and(relallvisible = relpages) FROM pg_class
                  WHERE relkind = 'r' AND oid >= 16384"""

# ANALYZE draws 30,000 rows at random, and plans follow the draw. A statistics object makes it read
# them all, and leaves each column's histogram as coarse as it is.
_ANALYZE_EVERY_ROW = """
    DO $$ DECLARE big regclass; BEGIN
        FOR big IN SELECT oid FROM pg_class WHERE relkind IN ('r', 'p', 'm') AND reltuples > 30000
        AND 'every_row_' || oid NOT IN (SELECT stxname FROM pg_statistic_ext) LOOP
            EXECUTE format('CREATE STATISTICS every_row_%s ON (NULL::int) FROM %s;
                            ALTER STATISTICS every_row_%1$s SET STATISTICS 10000;
                            ANALYZE %2$s', big::oid, big);
        END LOOP;
    END $$"""


def vacuum(url):
    """With the same statistics in every run."""
    # Another process's snapshot can keep pages from being marked, which changes costs.
    wait_until(lambda: run(url, "VACUUM ANALYZE", _ALL_VISIBLE) == [(True,)])
    run(url, _ANALYZE_EVERY_ROW)


def create_target(server, schema):
    """The URL of a new, vacuumed database with that schema."""
    url = server.create_database()
    run(url, schema)
    vacuum(url)
    return url


def create_app(server):
    """hypopg, where the server has it, goes in a schema that is not on the search_path."""
    url = create_target(server, APP)
    if server.has_extension("hypopg"):
        run(url, "CREATE SCHEMA tools; CREATE EXTENSION hypopg SCHEMA tools")
    return url


def cloned(server, schema):
    """The URLs of a new database with that schema, and of its copy."""
    url = create_target(server, schema)
    return url, server.create_database(url)


def serve_with_a_clone(fleet, server, schema):
    """Start a worker whose targets `main` and `clone` both have that schema. Return main's URL."""
    url, clone = cloned(server, schema)
    fleet.worker(f"--target=main={url}", f"--target=clone={clone}", "--concurrency", 1)
    return url


def run(url, *statements):
    """The rows of the last statement."""
    with psycopg.connect(url, autocommit=True) as connection:
        for statement in statements:
            cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description is not None else None


def really_run(url, sql, *first):
    """Its plan and its buffers, after statements that are then rolled back."""
    with psycopg.connect(url) as connection, connection.transaction(force_rollback=True):
        for statement in (*first, f"EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) {sql}"):
            cursor = connection.execute(statement.replace(" CONCURRENTLY", ""), prepare=False)
        [[report]] = cursor.fetchone()
    plan = report["Plan"]
    return plan, plan["Shared Hit Blocks"] + plan["Shared Read Blocks"]


def planned_cost(url, query, indexes=()):
    """A query's cost under hypothetical indexes, asked without unseat."""
    with psycopg.connect(url, autocommit=True) as connection:
        for index in indexes:
            connection.execute("SELECT tools.hypopg_create_index(%s)", [index])
        [[report]] = connection.execute(f"EXPLAIN (FORMAT JSON) {query}").fetchone()
        return report["Plan"]["Total Cost"]


def shapes(advice):
    """Each advised index without its name, as `table (keys)`."""
    statements = advice["indexes"] if isinstance(advice, dict) else advice.indexes
    return sorted(statement.partition(" ON ")[2] for statement in statements)


def benchmark_module(name):
    path = Path(__file__).parents[2] / "benchmarks" / f"{name}.py"
    return SimpleNamespace(**runpy.run_path(str(path)))
