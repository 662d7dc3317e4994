"""YAML, Parquet, gzip and what pandas writes read as the clean file does."""

import gzip

import pandas
import pytest

from unseat.errors import InputError
from unseat.inputs import read_candidate, read_candidates, read_rows, read_value
from unseat.sql.workload.logs import is_log
from unseat.sql.workload.pg_stat_statements import is_export, read_export

ROWS = [{"name": "a, é", "depth": 2, "rate": 0.5}, {"name": "b", "depth": 3, "rate": None}]
WRITERS = {
    "index.csv": lambda frame, path: frame.to_csv(path),
    "packed.CSV.gz": lambda frame, path: frame.to_csv(path, sep=";"),
    "columns.json": lambda frame, path: frame.to_json(path),
    "indented.json": lambda frame, path: frame.to_json(path, indent=2),
    **{
        f"{orient}.json": lambda frame, path, orient=orient: frame.to_json(path, orient=orient)
        for orient in ("index", "split", "table", "records")
    },
    "array.jsonl": lambda frame, path: frame.to_json(path, orient="records", indent=1),
    "lines.jsonl.gz": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "rows.parquet": lambda frame, path: frame.to_parquet(path, index=True),
}


@pytest.fixture
def save(tmp_path):
    def save(name, text):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize("name", WRITERS)
def test_a_frame_comes_back_however_pandas_saves_it(tmp_path, name):
    WRITERS[name](pandas.DataFrame(ROWS, index=[7, 3]), tmp_path / name)
    assert repr(list(read_candidates(tmp_path / name))) == repr(ROWS)
    assert [row for _, row in read_rows(tmp_path / name, required=["name"])] == ROWS


def test_one_column_beside_its_row_numbers_keeps_its_commas_and_semicolons(tmp_path):
    rows = [{"prompt": "Say; now; {x}"}, {"prompt": "Well; then; go, {x}"}]
    pandas.DataFrame(rows).to_csv(tmp_path / "prompts.csv")
    assert list(read_candidates(tmp_path / "prompts.csv")) == rows


def test_what_parquet_has_and_json_lacks(tmp_path):
    path = tmp_path / "a.parquet"
    row = {"at": pandas.Timestamp("2024-05-01"), "took": pandas.Timedelta("2s"), "all": {"k": [1]}}
    pandas.DataFrame([row]).to_parquet(path)
    assert read_candidate(path) == {"at": "2024-05-01T00:00:00", "took": 2, "all": {"k": [1]}}
    pandas.DataFrame({"image": [None, b"\xff"]}).to_parquet(path)
    with pytest.raises(InputError, match="row 2: 'image' holds"):
        list(read_candidates(path))


def test_an_array_on_the_one_line_of_json_lines_is_named_or_read(save, caplog):
    path = save("rows.jsonl", '[{"a": 1}, {"a": 2}]')
    assert list(read_candidates(path)) == [[{"a": 1}, {"a": 2}]]
    assert "For its 2 rows, name it .json" in caplog.text
    assert [row for _, row in read_rows(path)] == [{"a": 1}, {"a": 2}]


def test_a_yaml_list_is_its_items(save):
    text = '- Be brief, kind, and right. {q}\n- "Answer: {q}"\n- |\n  One, two\n  {q}\n'
    prompts = ["Be brief, kind, and right. {q}", "Answer: {q}", "One, two\n{q}\n"]
    assert list(read_candidates(save("prompts.yaml", text))) == prompts
    assert list(read_candidates(save("p.yml.gz", gzip.compress(text.encode("utf-16"))))) == prompts
    assert list(read_rows(save("r.yaml", "---\na: 1\n---\na: 2\n---\n"))) == [
        (2, {"a": 1}),
        (4, {"a": 2}),
    ]


def test_text_that_a_comment_cuts_short_gets_a_notice(save, caplog):
    list(read_candidates(save("a.yaml", "- Be brief  # the first\n- Rank it #1 or #2\n")))
    assert [text.partition("a.yaml, ")[2][:26] for text in caplog.messages] == [
        "line 2: the text ends at #"
    ]


def test_yaml_values_are_what_they_look_like(save):
    text = "a: &a {lr: [1e-3, 1], 5: no, at: 1:30, day: 2024-05-01}\nb: {<<: *a, at: null}\n"
    a = {"lr": [0.001, 1], "5": "no", "at": "1:30", "day": "2024-05-01"}
    assert read_value(save("space.yaml", text)) == {"a": a, "b": a | {"at": None}}


def test_yaml_in_a_folder_stays_text(save, tmp_path):
    assert (
        [read_candidate(save("a.yaml", "a: 1\n"))] == list(read_candidates(tmp_path)) == ["a: 1\n"]
    )


def doubling(first, step):
    lines = (f"- &a{n + 1} {step.format(f'*a{n}')}" for n in range(60))
    return "\n".join([f"- &a0 {first}", *lines])


REFUSED = {
    "lists.yaml": (doubling("x", "[{0}, {0}]"), "aliases written out"),
    "merges.yaml": (doubling("{k: 1}", "{{<<: [{0}, {0}]}}"), "aliases written out"),
    "circle.yaml": ("&a [*a]", "nested more than"),
    "deep.yaml": ("- " * 3000, "nested more than"),
    "template.yaml": ("- a\n- Answer: {q}\n", "line 2: .*template in quotes"),
    "twice.yaml": ("- a: 1\n  a: 2\n", "line 2: .*duplicate key"),
    "tag.yaml": ("- !!python/name:os.getcwd", "line 1: not valid YAML"),
    "version.yaml": ("%YAML 1.3\n---\n- a", "not valid YAML"),
    "int.yaml": ('- !!int ""', "not valid YAML"),
    "nan.yaml": ("- .nan", "JSON lacks"),
    "object.yaml": ("prompts:\n- a\n", "line 1: this is no list"),
    "long.yaml": ("#" * 4_000_001, "over the limit of 4 MB"),
    "bomb.jsonl.gz": (gzip.compress(b"1" * 10**6) * 3000, "line 1: .*over the limit"),
    "cut.csv.gz": (gzip.compress(b"a,b\n1,2\n")[:-6], "not a whole gzip file"),
    "plain.csv.gz": ("a,b\n", "not a whole gzip file"),
    "text.parquet": ("a,b\n1,2\n", "cannot be read as Parquet"),
    "rows.zip": ("PK", "Unpack it"),
    "rows.tar.gz": ("", "Unpack it"),
    "prompts": ("Say, {q}\nNow, {q}\n", "line 1: .*a file of its own"),
    "german.csv": ("query;calls\na;87\nb;1.204\n", "line 3: 1.204 could have .*1204"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_cannot_be_read_is_refused_with_its_cause(save, name):
    text, message = REFUSED[name]
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        list(read_candidates(save(name, text)))


@pytest.mark.parametrize("text", ["a;b\n1.204;1\n0.5;2\n", "a,b\n1.204,1\n"])
def test_a_point_is_decimal_where_the_file_shows_it(save, text):
    assert next(read_candidates(save("a.csv", text)))["a"] == 1.204


@pytest.mark.parametrize(
    ("last", "count", "notice"),
    [
        ("Total,30", 2, "sums the others"),
        ("TOTAL,15", 3, "is read too"),
        ("sum,30", 3, None),
        ("Total (2 rows),30", 2, "sums the others"),
    ],
)
def test_a_total_row_is_skipped_if_it_is_one(save, caplog, last, count, notice):
    assert len(list(read_candidates(save("a.csv", f"name,price\na,10\nb,20\n{last}\n")))) == count
    assert notice in caplog.text if notice else not caplog.text


@pytest.mark.parametrize("name", ["packed.CSV.gz", "rows.parquet"])
def test_an_export_of_statements_may_be_of_these_kinds_too(tmp_path, name):
    WRITERS[name](pandas.DataFrame([{"query": "TABLE t", "calls": 3}]), tmp_path / name)
    assert not is_log(tmp_path / name)
    assert is_export(tmp_path / name)
    assert [query.sql for query in read_export(tmp_path / name, list)] == ["TABLE t"]
