"""An index that a table already has is not advised again in another spelling or order."""

import pytest

from support.targets import serve_with_a_clone, shapes
from unseat.sql import Query, tune_indexes

SCHEMA = """
    CREATE EXTENSION hypopg;
    CREATE TABLE posts AS SELECT g AS id, g * 7919 % 2003 AS account, g % 20 = 0 AS is_deleted,
           g % 20 <> 0 AS active, timestamptz '2025-01-01' + g * interval '1 hour' AS sent,
           repeat('p', 200) AS pad FROM generate_series(1, 40000) g;
    CREATE TABLE whole AS TABLE posts; CREATE INDEX ON whole (account);
    CREATE TABLE kept AS TABLE posts; CREATE INDEX ON kept (account) WHERE is_deleted = false;
    CREATE TABLE live AS TABLE posts; CREATE INDEX ON live (account) WHERE active = true;
    CREATE TABLE either AS TABLE posts;
    CREATE INDEX ON either (account) WHERE active; CREATE UNIQUE INDEX ON either (id) WHERE active;
    CREATE TABLE dated AS TABLE posts;
    CREATE INDEX ON dated (((sent AT TIME ZONE 'UTC')::date));
    CREATE TABLE members AS SELECT g % 200 AS account, g * 7919 % 9973 AS member,
           repeat('p', 100) AS pad FROM generate_series(1, 40000) g;
    ALTER TABLE members ADD UNIQUE (account, member);
    CREATE TABLE rows AS SELECT g * 7919 % 20011 AS id, g AS n, NULL::date AS gone,
           NULL::date AS hidden, repeat('p', 200) AS pad FROM generate_series(1, 20000) g;
    DO $$ BEGIN FOR n IN 0..3 LOOP
        EXECUTE format('CREATE TABLE copy_%s AS SELECT n, id %% 9973 AS k, gone, pad FROM rows;
                        CREATE INDEX ON copy_%1$s (k) WHERE gone IS NULL', n);
    END LOOP; END $$;
    CREATE TABLE twice AS TABLE rows;
    CREATE UNIQUE INDEX ON twice (id) WHERE gone IS NULL;
    CREATE UNIQUE INDEX ON twice (id) WHERE hidden IS NULL;
    CREATE TABLE parted (LIKE rows) PARTITION BY RANGE (id);
    CREATE TABLE part PARTITION OF parted DEFAULT;
    INSERT INTO parted TABLE rows; CREATE UNIQUE INDEX ON parted (id) WHERE gone IS NULL"""


@pytest.fixture(scope="module")
def client(fleet, postgres, hypopg):
    serve_with_a_clone(fleet, postgres, SCHEMA)
    with fleet.connect() as client:
        yield client


def with_inserts(table, where):
    read = Query("read", f"SELECT * FROM {table} WHERE {where}", 5000)
    return [read, Query("write", f"INSERT INTO {table} VALUES (-1)", 200)]


@pytest.mark.parametrize("verify_db", [None, "clone"])
@pytest.mark.parametrize(
    ("table", "flag"),
    [
        ("whole", "NOT is_deleted"),
        ("whole", "active IS TRUE"),
        ("kept", "NOT is_deleted"),
        ("live", "active"),
    ],
)
@pytest.mark.slow
def test_a_flag_that_most_rows_pass_is_no_reason_for_another_index(client, table, flag, verify_db):
    queries = with_inserts(table, f"account = $1 AND {flag}")
    assert shapes(tune_indexes(client, queries, verify_db=verify_db)) == []


@pytest.mark.parametrize("table", ["whole", "kept"])
def test_one_that_few_pass_is(client, table):
    [index] = shapes(tune_indexes(client, with_inserts(table, "account < 500 AND is_deleted")))
    assert "is_deleted" in index


@pytest.mark.parametrize("verify_db", [None, "clone"])
def test_a_partial_index_does_not_stand_for_rows_that_it_lacks(client, verify_db):
    found = tune_indexes(
        client, with_inserts("either", "account = 5 OR id = 5"), verify_db=verify_db
    )
    keys = [index.removesuffix(" WHERE account IS NOT NULL") for index in shapes(found)]
    assert keys == ["either (account)", "either (id)"]


@pytest.mark.parametrize("kind", ["", "UNIQUE"])
def test_a_clone_leaves_a_users_own_index_as_it_is(client, kind):
    own = f"CREATE {kind} INDEX ON posts (id, account)"
    found = tune_indexes(
        client, with_inserts("posts", "id = 5"), candidates=[[own]], verify_db="clone"
    )
    assert shapes(found) == ["posts (id, account)"]


def test_a_clone_keeps_no_needless_column_where_a_query_has_many_tables(client):
    tables = [f"copy_{n}" for n in range(4)]
    union = " UNION ALL ".join(f"SELECT * FROM {table} WHERE k = 5" for table in tables)
    writes = [Query(table, f"INSERT INTO {table} VALUES (-1, 1)", 50) for table in tables]
    found = tune_indexes(client, [Query("q", union, 5000), *writes], verify_db="clone")
    assert shapes(found) == [f"{table} (k)" for table in tables]


def test_a_table_without_an_index_gets_one_that_does_not_start_with_the_flag(client):
    [index] = shapes(tune_indexes(client, with_inserts("posts", "account = $1 AND NOT is_deleted")))
    assert index.startswith("posts (account)")


def test_a_key_is_reversed_only_for_a_search_by_its_second_column(client):
    assert not tune_indexes(client, with_inserts("members", "account = $1 AND member = $2")).indexes
    [index] = shapes(tune_indexes(client, with_inserts("members", "member = $1")))
    assert index.startswith("members (member")


def test_an_expression_that_the_catalog_prints_otherwise_is_known_as_built(client):
    day = "(sent AT TIME ZONE 'UTC')::date = '2025-02-01'"
    assert tune_indexes(client, with_inserts("posts", day)).indexes
    found = tune_indexes(client, with_inserts("dated", day))
    assert (found.indexes, found.suggestions, found.skipped_indexes) == ([], [], {})


@pytest.mark.parametrize("verify_db", [None, "clone"])
@pytest.mark.parametrize("table", ["twice", "parted"])
@pytest.mark.slow
def test_a_twin_of_any_partial_key_must_matter_to_the_whole_workload(client, table, verify_db):
    rows = f"{table} WHERE id BETWEEN 100 AND 400 AND gone IS NULL"
    covered = Query("covered", f"SELECT sum(n) FROM {rows}", 10)
    assert tune_indexes(client, covered, verify_db=verify_db).indexes
    heavy = Query("heavy", "SELECT count(pad) FROM posts", 200)
    other = Query("other", "SELECT * FROM rows WHERE n = 5", 100)
    found = tune_indexes(client, [covered, heavy, other], verify_db=verify_db)
    assert shapes(found) == ["rows (n)"]
