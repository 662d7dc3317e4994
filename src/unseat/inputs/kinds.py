"""What kind of file a name says that it is. Only a stream, or a name with no suffix, is sniffed."""

import contextlib
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from unseat.errors import InputError
from unseat.inputs import json_values, tables
from unseat.inputs.text import StrPath, input_error, log, name_of, read_blocks, split_lines
from unseat.limits import MAX_CANDIDATE_BYTES

LAYOUTS = {".csv": "table", ".tsv": "table", ".jsonl": "lines", ".ndjson": "lines"}
YAML = (".yaml", ".yml")
PARQUET = (".parquet", ".pq")

_NEVER_READ = {
    ".xlsx .xlsm .xls .ods .numbers": "a workbook is not read. Save the sheet as CSV.",
    ".zip .tar .tgz .7z .bz2 .xz .zst": "of archives, only one file as .gz is read. Unpack it.",
    ".pkl .pickle .feather .arrow .orc .avro .npy .npz .h5 .db .sqlite .sqlite3 .pdf .docx": (
        "this kind of file is not read. Save it as CSV, JSON, YAML or Parquet."
    ),
}
_LINES_TO_GO_BY = 10
_NAME = re.compile(r"[^\W\d][\w.-]*")


def suffix(path: StrPath) -> str:
    """That of the file inside, for one that is compressed."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def refuse_unread_kind(path: StrPath) -> None:
    for suffixes, problem in _NEVER_READ.items():
        if suffix(path) in suffixes.split():
            raise InputError(f"{name_of(path)}: {problem}")


@contextlib.contextmanager
def naming_the_kind(path: StrPath, fix: str) -> Iterator[None]:
    """Under a suffix that is not read, a fault most likely means a file of another kind."""
    try:
        yield
    except InputError as error:
        if not _is_unknown(path):
            raise
        kind = suffix(path) or ".gz"
        fault = str(error).removesuffix(" Correct it.")
        raise InputError(f"{fault} The kind of a {kind} file is not guessed. {fix}") from None


def open_list(path: StrPath) -> tuple[str, Iterator[str]]:
    """A text file's layout (table, lines, array or object) and its text."""
    name, blocks = name_of(path), read_blocks(path)
    head = [next(blocks)]
    if LAYOUTS.get(suffix(path)) == "table":
        return "table", chain(head, blocks)
    size = 0
    for block in blocks:
        head.append(block)
        size += len(block)
        if "\n" in block.strip() or size > MAX_CANDIDATE_BYTES:
            break
    first, _, rest = "".join(head).strip().partition("\n")
    blocks = chain(head, blocks)
    if first.strip() == "{":
        return "object", blocks
    if first.startswith("["):
        is_a_line = json_values.is_json(first) if rest else suffix(path) in LAYOUTS
        return "lines" if is_a_line else "array", blocks
    if first.startswith("{") or json_values.is_json(first) or not rest:
        return "lines", blocks
    if _is_unknown(path) and _cells(first) and all(map(_NAME.fullmatch, _cells(first))):
        return "table", _only_numbers(split_lines(blocks, name), name)
    if _is_unknown(path) or suffix(path) in (".json", *LAYOUTS) or not _is_table(first, rest):
        return "lines", blocks
    if first.startswith(("- ", "---")) or "{" in first:
        problem = "this is neither JSON nor a header of CSV. Name a YAML list .yaml, or put "
        raise input_error(name, 1, f"{problem}each text in a file of its own, in a folder.")
    if path != "-":
        log.warning("%s is read as CSV, with a header on top.", name)
    return "table", blocks


def _is_unknown(path: StrPath) -> bool:
    """Whether this is a file, and no pipe, with a suffix that names no kind that is read."""
    is_known = suffix(path) in (".json", *LAYOUTS, *YAML, *PARQUET)
    return not is_known and bool(Path(path).suffix) and Path(path).is_file()


def _only_numbers(lines: Iterable[str], name: str) -> Iterator[str]:
    """With no word below its header, a table cannot be prose that happens to have commas."""
    has_header = False
    for number, line in enumerate(lines, 1):
        if has_header and not all(map(tables.is_number, _cells(line))):
            raise input_error(name, number, "this is neither JSON nor a row of numbers.")
        has_header = has_header or bool(_cells(line))
        yield f"{line}\n"


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in re.split(f'["{tables.DELIMITERS}]', line) if cell.strip()]


def _is_table(first: str, rest: str) -> bool:
    # Below a title, or in a single column, the first line has no delimiter to go by.
    below = [line.strip() for line in rest.split("\n", _LINES_TO_GO_BY)[:_LINES_TO_GO_BY]]
    cells = [first, *(line for line in below if not line.startswith(("{", "[", '"')))]
    is_delimited = any(delimiter in line for line in cells for delimiter in tables.DELIMITERS)
    return is_delimited or (first.strip().isidentifier() and tables.is_number(below[0]))
