"""Near twins are merged where one index does as well, and both stay where it does not."""

import pytest

from support.targets import serve_with_a_clone, shapes
from unseat.sql import Query, tune_indexes
from unseat.sql.indexes.definitions import index_set
from unseat.sql.indexes.output import print_advice
from unseat.sql.indexes.search.twins import are_twins, merges

SCHEMA = """
    CREATE EXTENSION hypopg;
    CREATE TABLE lines AS
    SELECT g % 40 AS shop, g AS placed, g % 3 AS a, g % 7 AS b, g % 11 AS c, g % 13 AS d,
           g % 17 AS e, md5(g::text) AS pad FROM generate_series(1, 20000) AS g;
    CREATE TABLE halves AS SELECT g * 7919 % 1000 AS k, md5(g::text)::varchar(40) AS x,
           md5((-g)::text)::varchar(40) AS y, repeat('p', 30) AS pad
    FROM generate_series(1, 30000) g;
    CREATE TABLE runs AS SELECT g / 2000 AS k, g::int8 AS w, -g::int8 AS x, g * 3::int8 AS y,
           g * 7::int8 AS z, g % 5 < 2 AS live, repeat('p', 400) AS pad
    FROM generate_series(1, 40000) g;
    CREATE TABLE users AS SELECT ('user' || g || '@example.com')::varchar(254) AS email,
           g AS id, repeat('p', 100) AS pad FROM generate_series(1, 30000) g;
    CREATE INDEX ON users (id); CREATE INDEX ON users (upper(email) text_pattern_ops);
    CREATE TABLE posts AS SELECT g * 7919 % 200 AS a, g::int8 * g % 997 AS b, g * 31 % 991 AS c,
           g * 13 % 101 < 70 AS live, repeat('p', 200) AS pad FROM generate_series(1, 60000) g;
    CREATE TABLE accounts AS SELECT g * 7919 % 20011 AS id, g AS n, repeat('p', 200) AS pad
    FROM generate_series(1, 20000) g;
    ALTER TABLE accounts ADD PRIMARY KEY (id);
    CREATE TABLE paired AS TABLE accounts; ALTER TABLE paired ADD PRIMARY KEY (id, pad);
    CREATE TABLE living AS SELECT *, NULL::date AS gone FROM accounts;
    CREATE UNIQUE INDEX ON living (id) WHERE gone IS NULL;
    CREATE INDEX ON living (n, id);
    CREATE TABLE stays AS SELECT int4range(n, n + 2) AS during, pad FROM accounts;
    ALTER TABLE stays ADD UNIQUE (during);
    CREATE TABLE goods AS SELECT g % 39 AS shop, g * 31 % 100 AS stock, 10 AS minimum, g AS price,
           'n' || g AS title, repeat('p', 200) AS pad FROM generate_series(1, 40000) g;
    CREATE TABLE keyed AS TABLE posts; CREATE INDEX ON keyed (a);
    CREATE TABLE indexed AS TABLE lines; CREATE INDEX narrow ON indexed (shop)"""


def sums(columns, table="lines"):
    return [Query(c, f"SELECT sum({c}) FROM {table} WHERE shop = 5", 100) for c in columns]


@pytest.fixture(scope="module")
def client(fleet, postgres, hypopg):
    serve_with_a_clone(fleet, postgres, SCHEMA)
    with fleet.connect() as client:
        yield client


@pytest.mark.parametrize("verify_db", [None, "clone"])
def test_queries_with_one_key_and_other_columns_share_an_index(client, verify_db):
    latest = Query("latest", "SELECT * FROM lines WHERE shop = 7 ORDER BY placed DESC LIMIT 9", 100)
    found = tune_indexes(client, [*sums("ab"), latest], verify_db=verify_db)
    assert shapes(found) == ["lines (shop, placed) INCLUDE (a, b)"]


def test_a_merge_is_merged_again(client):
    assert shapes(tune_indexes(client, sums("abcde"))) == ["lines (shop) INCLUDE (a, b, c, d, e)"]


@pytest.mark.parametrize("verify_db", [None, "clone"])
def test_twins_that_are_both_needed_stay_if_their_merge_is_too_wide(client, verify_db):
    found = tune_indexes(client, sums("ab"), max_width=2, verify_db=verify_db)
    assert shapes(found) == ["lines (shop) INCLUDE (a)", "lines (shop) INCLUDE (b)"]


@pytest.mark.parametrize("verify_db", [None, "clone"])
def test_twins_of_modest_gain_stay_if_neither_does_the_others_work(client, verify_db):
    queries = [Query(c, f"SELECT {c} FROM halves WHERE k < 450", 100) for c in "xy"]
    found = tune_indexes(client, queries, verify_db=verify_db)
    # As a second key the column takes the same pages, so on a clone the times decide.
    included = sorted(index.replace("(k, ", "(k) INCLUDE (") for index in shapes(found))
    assert included == ["halves (k) INCLUDE (x)", "halves (k) INCLUDE (y)"]


@pytest.mark.parametrize("verify_db", [None, "clone"])
@pytest.mark.parametrize("table", ["keyed", "posts"])
@pytest.mark.slow
def test_a_twin_of_modest_gain_goes_where_a_third_index_does_most_of_the_work(
    client, table, verify_db
):
    wheres = ["a = 7 ORDER BY b LIMIT 5", "a = 9 AND b < 850 AND live", "a = 8 ORDER BY c LIMIT 5"]
    queries = [Query(where, f"SELECT * FROM {table} WHERE {where}", 100) for where in wheres]
    found = tune_indexes(client, queries, verify_db=verify_db)
    assert shapes(found) == [f"{table} (a, b)", f"{table} (a, c)"]


@pytest.mark.parametrize("verify_db", [None, "clone"])
def test_a_costly_query_does_not_excuse_a_cheap_ones_loss_of_its_twin(client, verify_db):
    calls = {"a = 9 AND b < 850": 1000, "a = 7 ORDER BY b LIMIT 5": 300}
    calls["a = 7 AND b < 500 AND NOT live"] = 1000
    queries = [Query(w, f"SELECT * FROM keyed WHERE {w}", n) for w, n in calls.items()]
    assert "keyed (a, b)" in shapes(tune_indexes(client, queries, verify_db=verify_db))


def test_a_wide_twin_need_save_no_more_than_a_narrow_one(client):
    whole = Query("whole", "SELECT * FROM runs WHERE k = 7", 1000)
    covered = Query("covered", "SELECT w, x, y, z FROM runs WHERE k = 9 AND live", 10000)
    found = shapes(tune_indexes(client, [whole, covered]))
    assert "runs (k) INCLUDE (w, x, y, z) WHERE live" in found


def test_an_indexed_expression_is_indexed_again_only_for_other_work(client):
    found = Query("q", "SELECT count(*) FROM users WHERE upper(email) LIKE upper($1)", 100)
    assert tune_indexes(client, found).indexes == []
    first = Query("q", "SELECT * FROM users WHERE id > 20000 ORDER BY upper(email) LIMIT 10", 100)
    assert "upper" in str(tune_indexes(client, first).indexes)


def test_a_drop_of_a_prefix_in_use_says_what_it_costs(client):
    drops = tune_indexes(client, sums("a", "indexed")).drops
    [drop] = [drop for drop in drops if not drop.index.startswith(("users_", "keyed_", "living_"))]
    assert drop.index == "narrow" and "would then read a larger index" in drop.reason


def test_a_gain_that_two_indexes_share_is_shown_as_shared(client, capsys):
    both = "SELECT * FROM lines WHERE placed = 5 UNION ALL SELECT * FROM lines WHERE pad = 'x'"
    print_advice(tune_indexes(client, Query("q", both)))
    assert capsys.readouterr().out.count("less, with 1 other index, for q") == 2


@pytest.mark.parametrize(
    ("one", "expected"),
    [
        ("t (a) INCLUDE (x)", True),
        ("t (a, b DESC)", True),
        ("t (a text_pattern_ops)", True),
        ("t (a) WHERE x > 0", True),
        ("t (a, x)", False),
        ("t (b, a)", False),
        ("t USING brin (a)", False),
        ("u (a)", False),
    ],
)
def test_what_is_a_twin(one, expected):
    [one], [other] = index_set(one), index_set("t (a, b)")
    assert are_twins(one, other) == are_twins(other, one) == expected


def test_only_indexes_of_the_same_rows_are_merged():
    listed = index_set(["t (a) INCLUDE (x)", "t (a, b)", "t (a, c) WHERE d", "u (a, b)"])
    assert list(merges(listed, None)) == index_set("t (a, b) INCLUDE (x)")
    assert merges(listed, 2) == {}


@pytest.mark.parametrize("verify_db", [None, "clone"])
@pytest.mark.parametrize(
    ("table", "where"), [("accounts", ""), ("paired", ""), ("living", " WHERE gone IS NULL")]
)
@pytest.mark.slow
def test_a_twin_of_a_unique_key_must_matter_to_the_whole_workload(client, table, where, verify_db):
    rows = f"{table} WHERE id BETWEEN 100 AND 400{where.replace('WHERE', 'AND')}"
    covered = Query("covered", f"SELECT sum(n) FROM {rows}", 10)
    [alone] = shapes(tune_indexes(client, covered, verify_db=verify_db))
    assert alone.startswith(f"{table} (id")
    heavy = Query("heavy", "SELECT count(pad) FROM runs", 130)
    found = tune_indexes(client, [covered, heavy, *sums("a")], verify_db=verify_db)
    assert shapes(found) == ["lines (shop) INCLUDE (a)"]


def test_a_partial_key_is_no_twin_of_an_index_for_the_rows_that_it_lacks(client):
    lookup = Query("lookup", "SELECT * FROM living WHERE id = 5", 2)
    heavy = Query("heavy", "SELECT count(pad) FROM runs", 130)
    assert "living (id)" in shapes(tune_indexes(client, [lookup, heavy, *sums("a")]))


def test_a_btree_is_no_twin_of_an_index_for_other_operators(client):
    query = Query("q", "SELECT * FROM stays WHERE during && int4range(5, 9)", 100)
    assert shapes(tune_indexes(client, query, verify_db="clone")) == ["stays USING gist (during)"]


def test_an_earlier_runs_winner_stands_only_while_each_index_earns_its_place(client):
    twins = ["lines (shop) INCLUDE (a)", "lines (shop) INCLUDE (b)"]
    options = {"study": "earlier", "margin": "60%"}
    assert shapes(tune_indexes(client, sums("ab"), candidates=[twins], **options)) == twins
    assert shapes(tune_indexes(client, sums("ab"), **options)) == ["lines (shop) INCLUDE (a, b)"]

    more = [*sums("ab"), Query("rare", "SELECT * FROM lines WHERE placed = 5", 1)]
    assert len(tune_indexes(client, more).indexes) == 2
    options["study"] = "kept"
    first = shapes(tune_indexes(client, sums("ab"), **options))
    assert shapes(tune_indexes(client, more, **options)) == first


@pytest.mark.parametrize(("width", "included"), [(None, ["c, d"]), (2, ["c", "d"])])
def test_a_clone_builds_the_merge_of_twins_that_it_chose(client, monkeypatch, width, included):
    # As where the estimates favour other indexes, so that the shortlist lacks the merge.
    monkeypatch.setattr("unseat.sql.indexes.rounds.Exploration.merges", lambda *_: {})
    monkeypatch.setattr("unseat.sql.indexes.rounds.new_merges", lambda *_: [])
    found = tune_indexes(client, sums("cd"), max_width=width, verify_db="clone")
    assert shapes(found) == [f"lines (shop) INCLUDE ({columns})" for columns in included]
    print_advice(found)


def test_a_clone_merges_its_own_merge_again(client, monkeypatch):
    monkeypatch.setattr("unseat.sql.indexes.rounds.Exploration.merges", lambda *_: {})
    monkeypatch.setattr("unseat.sql.indexes.rounds.new_merges", lambda *_: [])
    found = tune_indexes(client, sums("cde"), verify_db="clone")
    assert shapes(found) == ["lines (shop) INCLUDE (c, d, e)"]


def test_a_clones_own_merge_is_warned_of_like_any_index(client):
    low = "FROM goods WHERE shop = 5 AND stock < minimum"
    texts = [f"SELECT sum(price) {low}", f"SELECT * {low} ORDER BY lower(title) LIMIT 10"]
    queries = [Query(text, text, 100) for text in texts]
    [index] = tune_indexes(client, queries, verify_db="clone").details
    assert "lower" in index.statement and "price" in index.statement
    assert any("2,700 bytes" in warning for warning in index.warnings)
