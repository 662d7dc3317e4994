"""Plans that the planner costs far too low, beside like ones that are as good as they look."""

import pytest

from support.targets import create_target, really_run, run, shapes
from unseat.sql import Query, tune_indexes
from unseat.sql.indexes.scoring.baseline import describe
from unseat.sql.indexes.scoring.estimates.loops import looped_buffers
from unseat.sql.target.catalog import TableCatalog
from unseat.sql.target.session import transaction

SCHEMA = """
    CREATE EXTENSION hypopg;
    CREATE TABLE docs AS
    SELECT g AS id, g % 20 AS org, g * 7919 % 30011 AS created, g % 10 > 0 AS is_public,
           g % 997 AS author, repeat('p', 200) AS pad FROM generate_series(1, 30000) g;
    ALTER TABLE docs ADD PRIMARY KEY (id);
    CREATE TABLE parts (LIKE docs) PARTITION BY HASH (org);
    DO $$ BEGIN FOR n IN 0..7 LOOP EXECUTE format(
        'CREATE TABLE part_%s PARTITION OF parts FOR VALUES WITH (MODULUS 8, REMAINDER %1$s)', n);
    END LOOP; END $$;
    INSERT INTO parts TABLE docs;
    CREATE FUNCTION costly(int) RETURNS int LANGUAGE internal PARALLEL SAFE COST 100 AS 'int4abs';
    CREATE TABLE people AS SELECT generate_series(0, 996) AS id;
    ALTER TABLE people ADD PRIMARY KEY (id);
    CREATE TABLE shares AS SELECT g AS doc, g % 3000 AS person FROM generate_series(1, 9000) g;
    CREATE INDEX ON shares (person, doc);

    CREATE VIEW visible AS
    SELECT * FROM docs WHERE author = -1 OR id IN (SELECT doc FROM shares WHERE person = 7);
    CREATE VIEW known AS SELECT * FROM people WHERE id IN (SELECT person FROM shares) IS TRUE;
    CREATE VIEW counted AS SELECT *, (
        SELECT count(*) FROM people WHERE id = author AND (id < 9 OR id IN (SELECT doc FROM shares))
    ) FROM docs;

    CREATE TABLE sets AS SELECT generate_series(1, 20000) AS id, 'x'::varchar(900) AS reason;
    ALTER TABLE sets ADD PRIMARY KEY (id);
    CREATE TABLE links AS SELECT id AS set, id * 7919 % 20011 AS stamp FROM sets;
    CREATE UNIQUE INDEX ON links (set, stamp);
    CREATE TABLE requests AS SELECT g AS id, (g + 1) / 2 AS set, g AS sent, NULL::text AS a,
           NULL::varchar(900) AS b FROM generate_series(1, 30000) g"""
SHARED = "SELECT doc FROM shares WHERE person = 7"
NEWEST = "SELECT d.* FROM {} ORDER BY created DESC, d.id LIMIT 20"
MINE_OR_SHARED = NEWEST.format(f"docs d WHERE author = -1 OR id IN ({SHARED})")
BY_AUTHOR = "people p LEFT JOIN docs d ON author = p.id"
LISTED = """SELECT r.*, s.reason, stamp FROM requests r JOIN sets s ON s.id = r.set
            JOIN links l ON l.set = s.id ORDER BY sent DESC"""


@pytest.fixture(scope="module")
def url(fleet, postgres, hypopg):
    url = create_target(postgres, SCHEMA)
    fleet.worker(f"--target=main={url}", "--concurrency", 1)
    return url


@pytest.mark.parametrize(
    "where",
    [
        f"is_public OR id IN ({SHARED})",
        f"is_public OR EXISTS ({SHARED} AND doc = d.id)",
        f"org = 3 AND (is_public OR id IN ({SHARED}))",
        f"(is_public OR author = 7) AND author NOT IN ({SHARED})",
        f"is_public OR id IN ({SHARED} LIMIT 100)",
        "is_public OR (SELECT count(*) FROM people WHERE id = d.id) > 0",
        f"NOT (org = 3 AND id IN ({SHARED}))",
    ],
)
@pytest.mark.slow
def test_a_walk_is_advised_if_many_rows_pass_without_a_subquery(client, url, where):
    sql = NEWEST.format(f"docs d WHERE {where}")
    advice = tune_indexes(client, Query("q", sql))
    assert really_run(url, sql, *advice.indexes)[1] < really_run(url, sql)[1] / 10


@pytest.mark.parametrize(
    "sql",
    [
        NEWEST.format("counted d"),
        NEWEST.format("docs d LEFT JOIN known k ON k.id = author").replace("d.*", "*"),
        NEWEST.format("docs d WHERE org <= (SELECT max(id) FROM known)"),
        f"({NEWEST.format(f'docs d WHERE is_public OR id IN ({SHARED})')}) UNION ALL "
        f"({MINE_OR_SHARED.replace('docs', 'parts')})",
    ],
    ids=["in a column", "outer joined", "in a bound", "under another limit"],
)
def test_a_subquery_elsewhere_casts_no_doubt_on_a_walk(client, url, sql):
    advice = tune_indexes(client, Query("q", sql))
    assert really_run(url, sql, *advice.indexes)[1] < 0.6 * really_run(url, sql)[1]


@pytest.mark.parametrize(
    ("table", "rest"),
    [
        ("docs", f"WHERE author = -1 OR id IN ({SHARED})"),
        ("parts", f"WHERE author = -1 OR id IN ({SHARED})"),
        ("docs", f"WHERE author = -1 OR (is_public AND NOT id NOT IN ({SHARED}))"),
        ("docs", f"JOIN people p ON p.id = author WHERE p.id = org - 99 OR d.id IN ({SHARED})"),
        ("docs", f"WHERE NOT (author <> -1 AND id NOT IN ({SHARED}))"),
    ],
    ids=["a filter", "partitions", "nested", "a join", "negated"],
)
def test_a_walk_that_rests_on_a_subquery_is_only_suggested(client, url, table, rest):
    sql = NEWEST.format(f"{table} d {rest}")
    walked = really_run(url, sql, f"CREATE INDEX ON {table} (created)")[1]
    assert walked > 10 * really_run(url, sql)[1]
    advice = tune_indexes(client, Query("q", sql))
    assert not any("(created" in index for index in shapes(advice))
    assert any("early stop" in suggestion.reason for suggestion in advice.suggestions)


@pytest.mark.parametrize(
    "sql",
    [
        NEWEST.format(f"docs d WHERE author < 3 OR id IN ({SHARED})"),
        NEWEST.format("visible d"),
        f"SELECT *, (SELECT max(id) FROM people) FROM ({NEWEST.format('visible d')}) AS newest",
        f"(TABLE docs ORDER BY id LIMIT 3) UNION ALL ({MINE_OR_SHARED})",
        NEWEST.format(f"docs d WHERE id IN ({SHARED}) IS TRUE"),
        f"{MINE_OR_SHARED} + (5 IN (TABLE people))::int",
    ],
    ids=["own rows", "a view", "beside an aggregate", "a second limit", "no join", "in the limit"],
)
def test_such_a_walk_is_not_advised_wherever_it_is(client, url, sql):
    bare = really_run(url, sql)[1]
    assert really_run(url, sql, "CREATE INDEX ON docs (created)")[1] > 2 * bare
    assert really_run(url, sql, *tune_indexes(client, Query("q", sql)).indexes)[1] <= bare


@pytest.mark.parametrize(
    ("sql", "recorded"),
    [
        (f"SELECT p.id, count(d.id) FROM {BY_AUTHOR} GROUP BY p.id ORDER BY p.id LIMIT 5", None),
        ("SELECT created FROM people p JOIN parts ON org = p.id WHERE p.id % 499 = 3", None),
        (f"DECLARE c CURSOR FOR SELECT * FROM {BY_AUTHOR} WHERE p.id < 9", 1),
        (f"SELECT * FROM {BY_AUTHOR} WHERE p.id < 9", 0),
    ],
    ids=["groups under a limit", "pruned partitions", "a cursor", "no buffers"],
)
@pytest.mark.slow
def test_a_short_loop_is_not_charged(client, url, sql, recorded):
    buffers = really_run(url, sql)[1] if recorded is None else recorded
    with_a_record = tune_indexes(client, Query("q", sql, buffers=buffers))
    assert with_a_record.indexes == tune_indexes(client, Query("q", sql)).indexes != []


@pytest.mark.parametrize("limit", ["", "LIMIT 3000"])
@pytest.mark.parametrize("memoize", ["on", "off"])
def test_a_loops_buffers_are_estimated_from_its_plan(url, memoize, limit):
    loops = ["SET enable_hashjoin = off; SET enable_mergejoin = off; SET enable_sort = off"]
    loops += [f"SET enable_memoize = {memoize}", "CREATE INDEX ON requests (sent)"]
    plan, buffers = really_run(url, f"{LISTED} {limit}", *loops)
    assert looped_buffers(plan, ()) == pytest.approx(buffers, rel=0.4)


def test_an_index_is_not_advised_if_it_would_turn_scans_into_long_loops(client, url):
    count = f"SELECT count(*) FROM ({LISTED}) AS listed"
    buffers = really_run(url, count)[1]
    assert really_run(url, count, "CREATE INDEX ON requests (sent)")[1] > 20 * buffers
    page = Query("page", f"{LISTED} LIMIT 50", 4)
    assert tune_indexes(client, page).indexes
    advice = tune_indexes(client, [page, Query("count", count, 4, buffers=buffers)])
    assert really_run(url, count, *advice.indexes)[1] < 2 * buffers


@pytest.mark.parametrize(("name", "more"), [("id", ""), ("org", ""), ("n", "AND org - 999 < n")])
def test_a_loop_that_prunes_no_partition_is_charged_for_each(client, url, name, more):
    sql = f"SELECT created FROM people p({name}) JOIN parts d ON d.id = p.{name} * 7"
    sql += f" WHERE p.{name} < 150 {more}"
    buffers = really_run(url, sql)[1]
    assert tune_indexes(client, Query("q", sql)).indexes
    advice = tune_indexes(client, Query("q", sql, buffers=buffers))
    assert really_run(url, sql, *advice.indexes)[1] <= buffers


def test_made_up_values_include_a_heavy_one_that_few_rows_have(url, aim_at):
    rows = "SELECT greatest(g - 2000, 0) AS owner FROM generate_series(1, 20000) g"
    run(url, f"CREATE TABLE tenth AS {rows}", "ANALYZE tenth")
    aim_at(url)
    with transaction("main", 60) as session:
        for spelling in range(10):  # the text seeds the draw
            query = Query("q", f"SELECT owner AS o{spelling} FROM tenth WHERE owner = $1")
            selects = describe(session, TableCatalog(session), query, 6)["selects"]
            assert 0.03 < sum(weight for sql, weight in selects if "'0'" in sql) < 0.1


def test_no_gain_rests_on_a_parallel_scan_of_an_index_too_small_for_one(client, url):
    sql, index = "SELECT sum(costly(org)) FROM docs", "CREATE INDEX ON docs (org)"
    real = really_run(url, sql, index)[0]["Total Cost"]
    hypothetical = f"SELECT hypopg_create_index('{index}')"
    [([report],)] = run(url, hypothetical, f"EXPLAIN (FORMAT JSON) {sql}")
    assert report["Plan"]["Total Cost"] < 0.9 * real
    advice = tune_indexes(client, Query("q", sql), candidates=[[index]])
    assert advice.cost == pytest.approx(real, rel=0.05)
