import pytest

from support.targets import run
from unseat import InputError
from unseat.sql import Query, read_workload
from unseat.sql.indexes.definitions import index_set
from unseat.sql.target.session import Rejected
from unseat.sql.workload.plannable import plannable
from unseat.sql.workload.queries import read_select
from unseat.sql.workload.statements import is_plain_select

SAVED = """\
-- the café's queries; all of them
\\set ON_ERROR_STOP on
\\echo don't stop
BEGIN;
SELECT 'a;b', E'\\'', $x$ ;
\\not a command $x$ /* ; /* nested */ */ FROM t;;
SELECT 2 \\gset
-- a comment with a \\ in it
COMMIT;
SELECT "é;" FROM u -- no final semicolon"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_sql_file_is_read_as_people_save_it(tmp_path, encoding, newline):
    path = tmp_path / "sauvé.sql"
    path.write_text(SAVED, encoding=encoding, newline=newline)
    assert read_workload(path) == [
        Query(
            "sauvé.sql:5",
            "SELECT 'a;b', E'\\'', $x$ ;\n\\not a command $x$ /* ; /* nested */ */ FROM t",
        ),
        Query("sauvé.sql:7", "SELECT 2"),
        Query("sauvé.sql:10", 'SELECT "é;" FROM u'),
    ]


def test_an_open_quote_is_reported_with_its_file_and_line(tmp_path):
    (tmp_path / "bad.sql").write_text(f"SELECT '{'é' * 40}';\n\nSELECT 'open;\n")
    with pytest.raises(InputError, match=r"bad\.sql, line 3: unterminated quoted string"):
        read_workload(tmp_path)


def test_a_fault_in_an_original_query_is_reported_with_its_file_and_line(tmp_path):
    (tmp_path / "q.sql").write_text("SELECT a\nFROM t\nWHERE WHERE")
    with pytest.raises(InputError, match=r"q\.sql, line 3: syntax error"):
        read_select(tmp_path / "q.sql")


def test_a_folder_gives_its_sql_files_and_twins_add_their_calls(tmp_path):
    (tmp_path / "sub").mkdir()
    for name, sql in {"a.sql": "SELECT 1", "sub/b.SQL": "SELECT 2;", "z.sql": "SELECT 1;"}.items():
        (tmp_path / name).write_text(sql)
    (tmp_path / "README.md").write_text("Not SQL")
    assert read_workload(tmp_path) == [
        Query("a.sql", "SELECT 1", 2),
        Query("sub/b.SQL", "SELECT 2"),
    ]


def test_an_empty_workload_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"no \.sql file"):
        read_workload(tmp_path)
    (tmp_path / "a.sql").write_text("-- nothing\n")
    with pytest.raises(InputError, match="has no query"):
        read_workload(tmp_path)


def test_an_export_is_weighted_by_calls_and_loses_its_utility_statements(tmp_path):
    path = tmp_path / "stats.csv"
    path.write_text('Calls;Query;rows\n12;"SELECT $1\nFROM t";3\n900;BEGIN;0\n5;SAVEPOINT $1;0\n')
    assert read_workload(path) == [Query("stats.csv:2", "SELECT $1\nFROM t", 12)]
    kept = ["delete from t", "(TABLE t)", "/* app */ WITH w AS (TABLE t) TABLE w", "<cut short"]
    path.write_text("\n".join(["query", *kept, "VACUUM t"]))
    assert [query.sql for query in read_workload(path)] == kept
    path.write_text('query,calls\nSELECT 1,"1,200"\n')
    with pytest.raises(InputError, match=r"stats\.csv, line 2: calls is '1,200'"):
        read_workload(path)


@pytest.mark.parametrize(
    ("statement", "select", "writes"),
    [
        ("select  1 -- as is", "select  1 -- as is", ()),
        ("UPDATE t SET a = $1 WHERE b = $2", "SELECT t.* FROM t WHERE b = $1", ("t",)),
        (
            "DELETE FROM app.u x USING t WHERE x.a = t.a",
            "SELECT x.* FROM app.u AS x, t WHERE x.a = t.a",
            ("app.u",),
        ),
        ("INSERT INTO u SELECT a FROM t", "SELECT a FROM t", ("u",)),
        ("INSERT INTO u VALUES ($1)", "SELECT u.* FROM u WHERE FALSE", ("u",)),
        (
            "WITH gone AS (DELETE FROM t WHERE a = 1 RETURNING id) SELECT id FROM gone",
            "WITH gone AS MATERIALIZED (SELECT id FROM t WHERE a = 1) SELECT id FROM gone",
            ("t",),
        ),
        (
            "MERGE INTO t USING small ON t.a = n WHEN MATCHED THEN DELETE",
            "SELECT t.* FROM t INNER JOIN small ON t.a = n",
            ("t",),
        ),
        ("SELECT a FROM t FOR UPDATE", "SELECT a FROM t", ()),
        ("SELECT date $1 + interval $2 day", "SELECT $1::date + $2::interval day", ()),
        (
            "SELECT extract($1 from now()), date $2",
            "SELECT pg_catalog.extract($1, now()), $2::date",
            (),
        ),
    ],
)
def test_a_statement_is_planned_as_a_select(shared_app, statement, select, writes):
    assert (plannable(statement).sql, plannable(statement).writes) == (select, writes)
    run(shared_app, f"PREPARE accepted AS {select}")


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT a FROM t WHERE b = 'x'for share",
        "SELECT a FROM t WHERE a = $1for share",
        "SELECT a/**/INTO u FROM t",
        "WITH w AS(INSERT INTO t VALUES (1) RETURNING a) SELECT a FROM w",
        "with w as (select 1)update t set a = 1",
        "WITH w AS (SELECT 1) DELETE FROM t",
        "WITH w AS (SELECT 1) MERGE INTO t USING w ON true WHEN MATCHED THEN DO NOTHING",
        "SELECT 1; DROP TABLE t",
        "SELECT 1\0; DROP TABLE t",
        "SELECT 'open",
        "SELECT FROM FROM",
    ],
)
def test_what_starts_like_a_select_is_not_taken_for_a_plain_one(statement):
    assert is_plain_select("WITH w AS (SELECT updated, format FROM t) SELECT * FROM w;")
    assert not is_plain_select(statement)


def test_an_index_set_has_one_spelling_and_one_order():
    spelled = ["CREATE INDEX ON t (a, b)", 'CREATE INDEX ON t ("Visible")']
    assert index_set(["T(A,b)", 't("Visible")', "t (a, b);"]) == sorted(spelled)
    assert index_set("create index concurrently x on t using btree (a,b)") == spelled[:1]


@pytest.mark.parametrize("candidate", [["t (a); DROP TABLE t"], ["DROP TABLE t"], [1], 7, None])
def test_anything_but_indexes_is_no_index_set(candidate):
    with pytest.raises(Rejected):
        index_set(candidate)
