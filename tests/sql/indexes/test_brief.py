"""The advice shows a statement by its tables and its conditions."""

import pytest

from unseat.sql.indexes.brief import brief

COLUMNS = ", ".join(f'"t"."column_{n}"' for n in range(9))
JOINS = " ".join(f"JOIN table_{n} ON (table_{n}.id = t.id)" for n in range(9))


@pytest.mark.parametrize(
    ("sql", "shown"),
    [
        ("SELECT a\n  FROM t -- why\nWHERE é = 1", "SELECT a FROM t WHERE é = 1"),
        (f'SELECT {COLUMNS} FROM "t" WHERE "A" = \'"b"\'', 'SELECT ... FROM t WHERE "A" = \'"b"\''),
        (
            f"SELECT {COLUMNS}, (SELECT 1 FROM u WHERE b) FROM t WHERE c",
            "SELECT ... (SELECT 1 FROM u WHERE b) FROM t WHERE c",
        ),
        (f"SELECT (SELECT 1 FROM t {JOINS} WHERE b) FROM t WHERE c", "SELECT ... FROM t WHERE c"),
        (f"SELECT DISTINCT {COLUMNS} FROM t", "SELECT DISTINCT ... FROM t"),
        (
            f"SELECT DISTINCT ON (a, f(b)) {COLUMNS} FROM t",
            "SELECT DISTINCT ON (a, f(b)) ... FROM t",
        ),
        ('SELECT "order", "a" FROM"t"WHERE b', 'SELECT "order", a FROM"t"WHERE b'),
        ("SELECT a IN ($1,$2,$3,$4)", "SELECT a IN ($1, ..., $4)"),
        ("SELECT a IN ($1::int, $2::int, $3::int, $4::int)", "SELECT a IN ($1::int, ..., $4::int)"),
        (f"SELECT {COLUMNS}, a IS DISTINCT FROM b FROM t", "SELECT ... FROM t"),
        (f"SELECT {COLUMNS}, extract(day FROM a) FROM t", "SELECT ... FROM t"),
        (f"SELECT (SELECT {COLUMNS}), trim(a FROM b)", None),
        (f"SELECT 1 FROM (SELECT {COLUMNS} FROM t) s", "SELECT 1 FROM (SELECT ... FROM t) s"),
        ("DELETE FROM t WHERE a IN ($1, $2, $3, $4)", "DELETE FROM t WHERE a IN ($1, ..., $4)"),
    ],
)
def test_select_lists_comments_and_needless_quotes_go(sql, shown):
    assert brief(sql) == (shown or sql.replace('"', ""))


@pytest.mark.parametrize("form", ["{}", "SELECT count(*) FROM ({}) s"])
def test_many_joins_give_way_to_the_conditions(form):
    shown = brief(form.format(f"SELECT a FROM t {JOINS} WHERE t.b = $1 ORDER BY c"))
    assert "FROM t JOIN" in shown and " ... WHERE t.b = $1 ORDER BY c" in shown
    assert len(shown) <= 160


def test_a_long_table_name_gives_way_to_the_conditions():
    table = "submission_submission"
    tests = [f"{table}.column_{n} = ${n}" for n in range(1, 5)]
    sql = f"SELECT 1 FROM {table}, u WHERE {' AND '.join(tests)} AND u.id = {table}.id"
    assert brief(sql) == sql.replace(f"{table}.", "")


def test_a_long_string_gives_way_to_the_conditions():
    shown = brief(f"SELECT 1 FROM t WHERE a='{'x' * 500}' AND b = 2")
    assert shown == f"SELECT 1 FROM t WHERE a='{'x' * 55}...' AND b = 2"
