"""Runs an application's `rows.sql` so that it gives the same rows every time."""

_BEFORE_LOADING = """
    SELECT setseed(0.5);
    SET LOCAL jit = off;
    SET LOCAL work_mem = '64MB';
    SET LOCAL max_parallel_workers_per_gather = 0;
    CREATE FUNCTION pg_temp.draw(a int8, b int8) RETURNS float8 LANGUAGE sql IMMUTABLE
        RETURN (hashint8extended(a, b) & 1048575) / 1048576.0::float8;
    CREATE FUNCTION pg_temp.skewed(most int, power float8) RETURNS int LANGUAGE sql
        RETURN 1 + floor(most * random() ^ power);
    CREATE FUNCTION pg_temp.term(n int) RETURNS text LANGUAGE sql
        RETURN translate(left(md5(n::text), 4 + n % 5), '0123456789', 'ghiklmnopr');"""


def add_rows(cursor, script, now):
    """The file reads the date as `load.now`. `pg_temp.draw` is in [0, 1), whatever the plan."""
    cursor.execute("SELECT set_config('load.now', %s, true)", [now.isoformat()])
    cursor.execute(_BEFORE_LOADING + script.read_text())
