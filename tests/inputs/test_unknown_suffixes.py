"""Under a suffix that names no kind, a file is read only where nothing has to be guessed."""

import gzip
import os
import threading

import pytest
from hypothesis import given, settings, strategies as st

from unseat.errors import InputError
from unseat.inputs import read_candidate, read_candidates, read_rows, read_value
from unseat.sql.workload.queries import read_workload

TABLE = "name,price\nsoup,7\n"


@pytest.mark.parametrize("name", ["a.txt", "a.js", "a.jsonl.bak", "tmp.Xq3k"])
@pytest.mark.parametrize(
    ("text", "values"),
    [
        ('{"a": 1}\n\n"b, c"\n', [{"a": 1}, "b, c"]),
        ("[1,\n2]", [1, 2]),
        ("[1, 2]", [1, 2]),
        (
            "\nx, max_depth\n1, -2.5\n\n3,\n",
            [{"x": 1, "max_depth": -2.5}, {"x": 3, "max_depth": None}],
        ),
        ("x\ty\n1\t2\n", [{"x": 1, "y": 2}]),
        ("price\n10\n", [{"price": 10}]),
    ],
)
def test_json_and_a_table_of_numbers_are_read(tmp_path, name, text, values):
    (tmp_path / name).write_text(text)
    assert list(read_candidates(tmp_path / name)) == values


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("prompts.txt", "Be brief, please\nBe kind, always\n", 1),
        ("prompts.txt", "Hello, world\nBorn in May, 1990\n", 2),
        ("prompts.txt", '"Be brief"\nBe kind, always\n', 2),
        ("prompts.txt", "[INST] Hi, you\n[INST] Bye, you\n", 1),
        ("prompts.txt", "Yes,no\n", 1),
        ("menu.dat", TABLE, 2),
        ("menu.gz", TABLE, 2),
        ("menu.txt.gz", TABLE, 2),
        ("rows.xml", "<a>1,2</a>\n<a>3,4</a>", 1),
        ("fix.patch", "--- a,b\n+++ a,b\n", 1),
    ],
)
def test_anything_else_is_refused_with_the_fix(tmp_path, name, text, line):
    path = tmp_path / name
    path.write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
    with pytest.raises(InputError, match=rf"{name}, line {line}: .*not guessed.*\.csv.*\.yaml"):
        list(read_candidates(path))
    with pytest.raises(InputError, match=name):
        list(read_rows(path))


@settings(max_examples=60)
@given(st.lists(st.builds("{}a{}".format, *[st.text("b1 ,;\t", max_size=6)] * 2), min_size=1))
def test_lines_that_hold_words_are_never_taken_for_a_table(tmp_path_factory, lines):
    path = tmp_path_factory.getbasetemp() / "prose.txt"
    path.write_text("\n".join(lines))
    with pytest.raises(InputError, match="not guessed"):
        list(read_candidates(path))


def test_a_pipe_and_a_name_with_no_suffix_may_hold_any_table(tmp_path):
    (tmp_path / "menu").write_text(TABLE)
    os.mkfifo(tmp_path / "menu.txt")
    threading.Thread(target=(tmp_path / "menu.txt").write_text, args=[TABLE], daemon=True).start()
    for name in ("menu", "menu.txt"):
        assert list(read_candidates(tmp_path / name)) == [{"name": "soup", "price": 7}]


def test_a_problem_must_be_json_and_a_baseline_stays_text(tmp_path):
    path = tmp_path / "a.conf"
    path.write_text('{"floor": 10}')
    assert (read_value(path), read_candidate(path)) == ({"floor": 10}, '{"floor": 10}')
    path.write_text("floor = 10")
    with pytest.raises(InputError, match=r"a \.conf file is not guessed.*name it \.toml"):
        read_value(path)


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.txt", "query,calls\nTABLE t,5\n"), ("a.yaml", "- TABLE t\n"), ("a.txt", "Be brief\t1\n")],
)
def test_a_workload_must_hold_sql(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=f"{name}: this is neither SQL nor a Postgres log"):
        read_workload(tmp_path / name)
    (tmp_path / name).write_text("SELECT date $1")
    assert len(read_workload(tmp_path / name)) == 1
