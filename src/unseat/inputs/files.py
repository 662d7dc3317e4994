"""What each kind of input file means: candidates, a baseline, a problem, rows of data."""

import contextlib
import io
import json
import os
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from unseat.core.encoding import artifact_key
from unseat.errors import InputError
from unseat.inputs import dataframes, json_values, kinds, tables
from unseat.inputs.kinds import suffix
from unseat.inputs.text import (
    StrPath,
    input_error,
    log,
    name_of,
    over_limit,
    read_text,
    split_lines,
)
from unseat.limits import MAX_CANDIDATE_BYTES, MAX_PROBLEM_BYTES
from unseat.plurals import many

Record = tuple[int, Any]

_PATCHES = {".patch", ".diff"}
_DESKTOP_LITTER = {"thumbs.db", "desktop.ini"}
_FIX_FOR_ROWS = "If it is a table, name it .csv."
_FIX_FOR_CANDIDATES = (
    "If it is a table, name it .csv or pipe it in. "
    "For texts, give a .yaml list, or a folder with each in a file of its own."
)


def read_candidates(path: StrPath) -> Iterator[Any]:
    """Stream the candidates in a file of any kind that is read, a folder, or `-`.

    A path that cannot be opened fails at once; a fault further in fails when it is reached.
    """
    if path != "-" and os.path.isdir(path):
        return map(_read_whole, _files_in(Path(path)))
    return (value for _, value in _records(path, (), (), typed=True, as_rows=False))


def file_of(candidate: Any, path: StrPath) -> Path | None:
    """Which file holds the candidate, if `path` is a folder of candidates and one still does."""
    if path == "-" or not os.path.isdir(path):
        return None
    with contextlib.suppress(InputError):  # the folder may have changed since it was scored
        key = artifact_key(candidate)
        files = _files_in(Path(path), notify=False)
        return next((file for file in files if artifact_key(_read_whole(file)) == key), None)
    return None


def read_candidate(path: StrPath) -> Any:
    """Read one candidate: a file as in a folder of candidates, or a table or JSON Lines of one."""
    kinds.refuse_unread_kind(path)
    if suffix(path) not in (*kinds.LAYOUTS, *kinds.PARQUET):
        return _read_whole(path)
    found = list(islice(read_candidates(path), 2))
    if len(found) != 1:
        holds = "several candidates" if found else "no candidate"
        raise InputError(f"{name_of(path)}: the file holds {holds}. Give exactly one.")
    return found[0]


def read_value(path: StrPath) -> Any:
    """Read a problem: TOML or YAML if the file is named so, and otherwise JSON."""
    name = name_of(path)
    kinds.refuse_unread_kind(path)
    if suffix(path) in (".csv", ".tsv", *kinds.PARQUET):
        raise InputError(f"{name}: a table is not read here. Save it as JSON, TOML or YAML.")
    if suffix(path) in kinds.YAML:
        from unseat.inputs import yaml_values

        return yaml_values.read_one(path)
    text = read_text(path)
    if suffix(path) == ".toml":
        return _parse_toml(text, name)
    with kinds.naming_the_kind(path, "If it is TOML or YAML, name it .toml or .yaml."):
        return json_values.parse(text, name)


def read_rows(
    path: StrPath, *, required: Sequence[str] = (), optional: Sequence[str] = (), typed: bool = True
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Stream each row's line number and fields from a file of any kind that is read.

    `required` and `optional` columns match in any letter case, and come back spelled as given.
    With `typed=False` every CSV cell stays text.
    """
    name = name_of(path)
    for line, row in _records(path, required, optional, typed=typed, as_rows=True):
        if not isinstance(row, dict):
            raise input_error(name, line, 'a row must be an object, such as {"column": "value"}.')
        columns = tables.respell(row, required, optional, name, line)
        yield line, dict(zip(columns, row.values(), strict=True))


def _records(
    path: StrPath, required: Sequence[str], optional: Sequence[str], *, typed: bool, as_rows: bool
) -> Iterable[Record]:
    kinds.refuse_unread_kind(path)
    if suffix(path) in kinds.PARQUET:
        return dataframes.read_parquet(path)
    if suffix(path) in kinds.YAML:
        from unseat.inputs import yaml_values

        return yaml_values.read_items(path)
    name, (layout, blocks) = name_of(path), kinds.open_list(path)

    def records() -> Iterator[Record]:
        lines = split_lines(blocks, name)
        with kinds.naming_the_kind(path, _FIX_FOR_ROWS if as_rows else _FIX_FOR_CANDIDATES):
            if layout == "table":
                yield from tables.parse_table(lines, name, required, optional, typed)
            elif layout == "array":
                yield from json_values.parse_array(blocks, name)
            elif layout == "object":
                yield from _frame_in(blocks, name)
            else:
                values = json_values.parse_lines(lines, name)
                yield from _unpacking_a_lone_value(values, path, as_rows)

    return records()


def _frame_in(blocks: Iterable[str], name: str) -> Iterator[Record]:
    """The rows of one object that spans the whole file."""
    text = io.StringIO()
    for block in blocks:
        if text.write(block) and text.tell() > MAX_PROBLEM_BYTES:
            raise InputError(f"{name}: the object {over_limit(MAX_PROBLEM_BYTES)}")
    whole = text.getvalue()
    line = 1 + whole.count("\n", 0, whole.index("{"))
    rows = json_values.is_json(whole) and dataframes.rows_of_frame(json_values.parse(whole, name))
    if not rows:
        problem = "one object spans several lines. Give a JSON array, or an object per line."
        raise input_error(name, line, problem)
    return ((line, row) for row in rows)


def _unpacking_a_lone_value(
    records: Iterator[Record], path: StrPath, as_rows: bool
) -> Iterator[Record]:
    """A file's only line may hold a whole table. In JSON Lines it is still one candidate."""
    first = list(islice(records, 2))
    if len(first) == 1:
        [(line, value)], name = first, name_of(path)
        is_array = isinstance(value, list) and all(isinstance(item, dict) for item in value)
        rows = value if is_array else dataframes.rows_of_frame(value)
        if rows and (as_rows or suffix(path) not in kinds.LAYOUTS):
            log.warning("%s is read as a table of %s.", name, many(len(rows), "row"))
            first = [(line, row) for row in rows]
        elif rows and len(rows) > 1:
            message = "%s has one line, so it is one candidate. For its %d rows, name it .json."
            log.warning(message, name, len(rows))
        elif isinstance(value, dict) and suffix(path) == ".json":
            message = "%s has one object, so it is one candidate. Give several as a JSON array."
            log.warning(message, name)
    yield from chain(first, records)


def _files_in(folder: Path, *, notify: bool = True) -> Iterator[Path]:
    try:
        names = sorted(os.listdir(folder))
    except OSError as error:
        raise InputError(f"{folder}: cannot be read ({error.strerror}).") from None
    for name in names:
        if name.startswith(".") or name.lower() in _DESKTOP_LITTER:
            continue
        if not (folder / name).is_dir():
            yield folder / name
        elif notify:
            log.warning("%s is a folder, so it is no candidate.", folder / name)


def _read_whole(path: StrPath) -> Any:
    # A patch applies only with the line endings of the file that it changes.
    is_patch = suffix(path) in _PATCHES
    text = read_text(path, newlines="keep" if is_patch else "normalise", limit=MAX_CANDIDATE_BYTES)
    return json_values.parse(text, name_of(path)) if suffix(path) == ".json" else text


def _parse_toml(text: str, name: str) -> Any:
    try:
        value = tomllib.loads(text)
    except ValueError as error:
        raise InputError(f"{name}: not valid TOML: {error}. Correct it.") from None
    except RecursionError:
        raise InputError(f"{name}: {json_values.TOO_DEEP}") from None
    if json_values.is_too_deep(value):
        raise InputError(f"{name}: {json_values.TOO_DEEP}")
    for key, item in value.items():
        try:
            json.dumps(item, allow_nan=False)
        except (TypeError, ValueError):
            problem = "holds a date, a time, inf or nan, which JSON lacks. Put it in quotes."
            raise InputError(f"{name}: {key!r} {problem}") from None
    return value
