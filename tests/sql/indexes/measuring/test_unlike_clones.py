"""A table or a clone that would mislead the advice is named, with the remedy."""

import subprocess

import pytest

from support.targets import cloned, run, vacuum
from unseat.sql.target.session import transaction
from unseat.sql.target.table_states import count_rows, differences, table_states, without_statistics

SCHEMA = """
    CREATE EXTENSION hypopg;
    CREATE TABLE "O" AS SELECT g AS id, g * 7919 % 5000 AS c, repeat('p', 150) AS pad
    FROM generate_series(1, 12000) g;
    CREATE INDEX by_id ON "O" (id);
    CREATE TABLE small AS SELECT *, 'new'::varchar AS state FROM "O" LIMIT 3000;
    CREATE INDEX ON small (c) WHERE state IN ('new', 'open') AND id BETWEEN 1 AND 9;
    ALTER TABLE small ADD size float8, ADD code char(2);
    CREATE INDEX ON small (c) WHERE size = ANY(ARRAY[1, 2]) AND code = ANY(ARRAY['a']::varchar[]);
    CREATE TABLE drained WITH (vacuum_truncate = off) AS TABLE "O"; DELETE FROM drained;
    CREATE TABLE days (LIKE "O") PARTITION BY RANGE (id);
    CREATE TABLE old PARTITION OF days FOR VALUES FROM (0) TO (10000);
    CREATE TABLE today PARTITION OF days DEFAULT;
    CREATE INDEX ON days (c); INSERT INTO days TABLE "O";
    CREATE TABLE unread AS TABLE "O";
    CREATE TABLE few AS SELECT 1 AS n"""
RESTORED = """ALTER TABLE "O" RENAME TO gone;
    CREATE TABLE "O" WITH (autovacuum_enabled = off) AS TABLE gone; CREATE INDEX ON "O" (id)"""
QUEUE = 'CREATE TABLE queue (LIKE "O") WITH (autovacuum_enabled = off)'
FILL = 'INSERT INTO queue TABLE "O"'
when_counted = pytest.mark.parametrize("is_counted", [True], ids=["counted"])


@pytest.fixture(scope="module")
def url(postgres, hypopg):
    return cloned(postgres, SCHEMA)[0]


@pytest.fixture(params=[True, False], ids=["counted", "by statistics"])
def is_counted(request):
    """Not so under row policies, or without a grant."""
    return request.param


@pytest.fixture
def compared(aim_at, is_counted):
    def compared(url, clone, *tables):
        aim_at(url)
        with transaction("main", 60) as session:
            original = table_states(session, list(tables))
            original = count_rows(session, original) if is_counted else original
        aim_at(clone)
        with transaction("main", 60) as session:
            return differences(session, original)

    return compared


@pytest.mark.parametrize(
    ("changes", "told"),
    [
        (["DROP TABLE today", "TRUNCATE unread, few", "ALTER INDEX by_id RENAME TO other"], None),
        (['TRUNCATE "O"'], "is missing or empty"),
        (['DELETE FROM "O"', "VACUUM (ANALYZE, TRUNCATE off)"], "is missing or empty"),
        (['DROP TABLE "O"'], "is missing or empty"),
        ([RESTORED], "has no statistics"),
        ([RESTORED, "ANALYZE"], "is not vacuumed"),
        (['DELETE FROM "O" WHERE id > 500', "VACUUM ANALYZE"], "has about 500 rows"),
        (['CREATE INDEX ON "O" (c)'], "has an index USING btree (c) only on the clone"),
        (["DROP INDEX by_id"], "lacks its index USING btree (id)"),
    ],
)
def test_only_what_matters_is_told(postgres, url, compared, changes, told):
    run(clone := postgres.create_database(url), *changes)
    found = compared(url, clone, '"O"', "today", "few")
    assert [text.startswith(f'public."O" {told}') for text in found] == [True] * bool(told)


@when_counted
@pytest.mark.parametrize(("left", "copied"), [(2000, 2000), (25_000, 25_000), (25_000, 10)])
def test_a_large_table_is_counted_by_a_sample(postgres, compared, left, copied):
    sparse = "CREATE TABLE big (id int, pad char(150)) WITH (fillfactor = 10)"  # four to a page
    fill = "INSERT INTO big SELECT generate_series(1, 25000), ''"
    run(url := postgres.create_database(), sparse, fill, "VACUUM ANALYZE")
    assert run(url, "SELECT pg_relation_size('big') > 40e6") == [(True,)]
    run(clone := postgres.create_database(url), f"DELETE FROM big WHERE id > {copied}")
    if left == copied:
        run(clone, "VACUUM FULL ANALYZE", "VACUUM")
    run(url, f"DELETE FROM big WHERE id > {left}")
    assert len(compared(url, clone, "big")) == (left != copied)


@when_counted
def test_partitions_are_counted_through_their_table(postgres, url, compared):
    role = "CREATE ROLE reads_days LOGIN; GRANT SELECT ON days TO reads_days"
    run(url := postgres.create_database(url), role, "DELETE FROM days WHERE id > 900")
    run(clone := postgres.create_database(url), "VACUUM ANALYZE")
    assert compared(url.replace("postgres@", "reads_days@"), clone, "days") == []


@when_counted
def test_a_clone_that_was_emptied_since_its_vacuum_is_told(postgres, url, compared):
    run(clone := postgres.create_database(url), 'DELETE FROM "O"')
    [told] = compared(url, clone, '"O"')
    assert "is missing or empty" in told


@when_counted
@pytest.mark.parametrize(
    ("changes", "is_faithful"),
    [
        ([FILL, "DELETE FROM queue"], True),
        ([FILL, "ANALYZE queue", "DELETE FROM queue"], True),
        ([FILL, "SELECT pg_stat_reset()", "UPDATE queue SET id = -id"], False),
    ],
)
def test_an_empty_copy_of_a_queue_is_faithful_if_that_is_drained(
    postgres, url, compared, changes, is_faithful
):
    run(url := postgres.create_database(url), QUEUE)
    clone = postgres.create_database(url)
    run(url, *changes)
    assert (compared(url, clone, "queue") == []) == is_faithful


@when_counted
def test_a_queue_that_was_refilled_since_its_vacuum_is_counted(postgres, url, compared):
    drain = ["DELETE FROM queue WHERE id < 11950", "VACUUM ANALYZE queue"]
    run(url := postgres.create_database(url), QUEUE, FILL, *drain, FILL)
    run(clone := postgres.create_database(url), "VACUUM ANALYZE queue")
    assert compared(url, clone, "queue") == []


def test_a_small_table_and_one_partition_count_too(postgres, url, compared):
    run(url := postgres.create_database(url), "CREATE INDEX ON today (id)")
    changes = ["CREATE INDEX ON old (id)", "DELETE FROM small WHERE id > 20", "VACUUM ANALYZE"]
    run(clone := postgres.create_database(url), *changes)
    partition, small = compared(url, clone, "days", "small")
    assert "(id) only on the clone" in partition and "20 rows on the clone, not 3,000" in small


def test_indexes_are_compared_under_any_path_and_with_their_casts(postgres, url, compared):
    kind = "CREATE TYPE kind AS ENUM ('a'); ALTER TABLE small ADD kind kind"
    indexes = "CREATE INDEX ON small (id) WHERE kind = 'a'; CREATE INDEX ON small ((c::int8))"
    run(url := postgres.create_database(url), kind, indexes, "CREATE INDEX plain ON small (c)")
    run(clone := postgres.create_database(url), "DROP INDEX plain")
    [told] = compared(f"{url}?options=-csearch_path%3Dapp", clone, "public.small")
    assert "lacks its index USING btree (c) " in told


def test_a_restored_dump_of_a_bloated_database_is_faithful(postgres, url, compared):
    unvacuumed = 'ALTER TABLE "O" SET (autovacuum_enabled = off)'
    run(url := postgres.create_database(url), unvacuumed, *['UPDATE "O" SET id = -id'] * 2)
    dump = subprocess.check_output([postgres.program("pg_dump"), url])
    clone = postgres.create_database()
    subprocess.check_output([postgres.program("psql"), "-qX", clone], input=dump)
    vacuum(clone)
    assert compared(url, clone, '"O"', "small", "drained", "days", "pg_statistic") == []


def test_a_table_that_was_never_analyzed_is_told(postgres, url, aim_at):
    run(restored := postgres.create_database(url), RESTORED)
    aim_at(restored)
    with transaction("main", 60) as session:
        [told] = without_statistics(table_states(session, ['"O"', "days", "few"]))
    assert told.startswith('public."O" has no statistics')


def test_an_empty_clone_cannot_pass_the_gate(fleet, postgres, url, tmp_path):
    clone = postgres.create_database(url)
    run(clone, 'TRUNCATE "O"')
    (workload := tmp_path / "work.sql").write_text('SELECT * FROM "O" WHERE c = 5')
    targets = ["--db", url, "--verify-db", clone, "--workers", 1]
    done = fleet.cli("sql", "indexes", workload, *targets, "--fail-if-gain", "20%")
    assert done.returncode == 1 and "cannot pass" in done.stderr
    assert '-- Warning: public."O" is missing or empty' in done.stdout
