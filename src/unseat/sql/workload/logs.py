"""The statements in a Postgres log: stderr with any line prefix, csvlog or jsonlog."""

from __future__ import annotations

import csv
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pglast import parser

from unseat.inputs.kinds import PARQUET, suffix
from unseat.inputs.text import read_blocks, split_lines
from unseat.limits import MAX_PROBLEM_BYTES
from unseat.sql.workload.plannable import executed_with, is_users, prepared_body
from unseat.sql.workload.samples import Call

_STDERR = re.compile(
    r"(?P<prefix>.*?)\b(?P<level>LOG|DETAIL|ERROR|FATAL|WARNING|STATEMENT|CONTEXT|HINT|LOCATION)"
    r":  (?:[0-9A-Z]{5}: )?(?P<text>.*)"
)
_CSVLOG = re.compile(r'"?\d{4}-\d\d-\d\d \d\d:\d\d:\d\d[.\d]* [^,\s]+"?,')
_PROCESS = re.compile(r"\[(\d+)")
_BRACKETED = re.compile(r"\[(\d+)\]")
_DATABASE = re.compile(r"\b(?:db|database)=([^,\s]+)|\w@([^\s:,]+)")
_MESSAGE = re.compile(
    r"(?:duration: (?P<ms>[\d.]+) ms\s*)?"
    r"(?:(?:statement|execute (?!fetch from )(?P<name>[^:\n]*)): (?P<sql>.*))?",
    re.DOTALL,
)
_PARAMETER = re.compile(r"\$(\d+) = (NULL|'[^']*(?:''[^']*)*')")
_CSV_COLUMNS = 15
_DEALLOCATE = re.compile(r'deallocate\s+(?:prepare\s+)?"?(\w+)', re.IGNORECASE)
#: The server plans so many calls of a prepared statement by their own values.
_CUSTOM_PLANS = 5
_MOST_NAMES = 100_000


@dataclass
class _Record:
    line: int
    process: str
    database: str
    message: str
    detail: str = ""
    #: Whether `process` is surely its ID. A prefix can have a line's number in brackets too.
    is_pid: bool = field(default=True, init=False)


class _NamedStatements:
    """How often each has run. Some drivers name every statement, and run it once."""

    def __init__(self) -> None:
        self._runs: Counter[tuple[str, str]] = Counter()

    def may_keep_a_plan(self, process: str, name: str | None, text: str) -> bool:
        if ended := _DEALLOCATE.match(text):
            del self._runs[process, ended[1]]
        if executed := executed_with(text):
            name = executed[0]
        if not name or name.startswith("<unnamed>"):
            return False
        if len(self._runs) > _MOST_NAMES:
            self._runs.clear()
        self._runs[key := (process, name.partition("/")[0])] += 1  # a portal's name may follow
        return self._runs[key] > _CUSTOM_PLANS


_Reader = Callable[[Iterable[str]], Iterator[_Record]]


def is_log(path: Path) -> bool:
    return _reader_for(path) is not None


def read_log(path: Path, database: Callable[[], str | None]) -> Iterator[Call]:
    """The calls in a log. If it names the `database`, those in any other are left out."""
    reader = _reader_for(path) or _stderr

    def records() -> Iterator[_Record]:
        return reader(split_lines(read_blocks(path), str(path)))

    own = database()
    if own and not any(record.database == own for record in records()):
        own = None
    # With log_statement, a call's duration follows in a message of its own.
    untimed: dict[str, Call] = {}
    named = _NamedStatements()
    for record in records():
        found = _MESSAGE.fullmatch(record.message)
        if not found or (own and record.database not in (own, "")):
            continue
        milliseconds = float(found["ms"]) if found["ms"] else None
        if earlier := untimed.pop(record.process, None):
            yield earlier._replace(milliseconds=None if found["sql"] else milliseconds)
        text, place = found["sql"] or "", f"{path.name}:{record.line}"
        is_prepared = named.may_keep_a_plan(record.process, found["name"], text)
        process = record.process if record.is_pid else ""
        calls = [
            call._replace(is_prepared=is_prepared, process=process)
            for call in _calls(place, text, record.detail)
        ]
        if len(calls) == 1 and milliseconds is None:
            untimed[record.process] = calls[0]
        else:
            share = milliseconds and milliseconds / max(len(calls), 1)
            yield from (call._replace(milliseconds=share) for call in calls)
    yield from untimed.values()


def _calls(place: str, text: str, detail: str) -> Iterator[Call]:
    if detail.startswith("prepare: ") and (executed := executed_with(text)):
        prepared = _split(detail.removeprefix("prepare: "))
        for body in (prepared_body(sql, executed[0]) for sql in prepared):
            if body not in prepared and is_users(body):
                yield Call(place, body, dict(enumerate(executed[1], 1)))
        return
    parameters = {int(number): literal for number, literal in _PARAMETER.findall(detail)}
    for sql in _split(text):
        if is_users(sql, within=text) and prepared_body(sql) == sql:
            yield Call(place, sql, parameters)


def _split(text: str) -> list[str]:
    try:
        statements = parser.split(text, with_parser=False) if ";" in text else [text]
    except parser.ParseError:
        return []
    return [str(sql).strip() for sql in statements if sql]


def _reader_for(path: Path) -> _Reader | None:
    if suffix(path) in (".sql", *PARQUET) or path.is_dir():
        return None
    start = next(read_blocks(path)).lstrip()
    if start.startswith("{") and '"error_severity"' in start:
        return _jsonlog
    if _CSVLOG.match(start):
        return _csvlog
    return _stderr if any(_STDERR.match(line) for line in start.split("\n")[:200]) else None


def _stderr(lines: Iterable[str]) -> Iterator[_Record]:
    record: _Record | None = None
    level = ""
    for number, line in enumerate(lines, 1):
        if line.startswith("\t"):
            if record and level == "LOG":
                record.message += f"\n{line[1:]}"
            elif record and level == "DETAIL":
                record.detail += f"\n{line[1:]}"
            continue
        found = _STDERR.match(line)
        level = found["level"] if found else ""
        if found and record and level == "DETAIL":
            record.detail = found["text"]
            continue
        if record:
            yield record
        record = None
        if found and level == "LOG":
            process, database = _PROCESS.search(found["prefix"]), _DATABASE.search(found["prefix"])
            name = database[1] or database[2] if database else ""
            record = _Record(number, process[1] if process else "", name, found["text"])
            record.is_pid = _BRACKETED.findall(found["prefix"]) == [record.process]
    if record:
        yield record


def _csvlog(lines: Iterable[str]) -> Iterator[_Record]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_PROBLEM_BYTES))
    rows = csv.reader(f"{line}\n" for line in lines)
    number = 1
    for row in rows:
        if len(row) >= _CSV_COLUMNS and row[11] == "LOG":
            yield _Record(number, row[3], row[2], row[13], row[14])
        number = rows.line_num + 1


def _jsonlog(lines: Iterable[str]) -> Iterator[_Record]:
    for number, line in enumerate(lines, 1):
        try:
            entry = json.loads(line)
        except ValueError:
            continue  # a log that is still being written ends in half a line
        if isinstance(entry, dict) and entry.get("error_severity") == "LOG":
            fields = (str(entry.get(key, "")) for key in ("pid", "dbname", "message", "detail"))
            yield _Record(number, *fields)
