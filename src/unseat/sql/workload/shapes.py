"""A statement apart from its values: taking them out, and putting them back.

This works on tokens, since pg_stat_statements writes some text that does not parse.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from pglast import parser

from unseat.sql.workload.statements import tokens

#: From Postgres 18 on, pg_stat_statements writes a list of any length as `$1 /*, ... */`.
LIST_MARK = "/*, ... */"

_VALUES = {"ICONST", "FCONST", "SCONST", "USCONST", "BCONST", "XCONST", "PARAM"}
_WORD_VALUES = {"true", "false", "null"}
_CAST = r"(?: :: [\w ]+?)?"
_LIST = re.compile(rf"(?:in \(|array \[) \?{_CAST}(?: , \?{_CAST})* [)\]]")
_TYPE_BEFORE_VALUE = re.compile(
    r"(?:^| )(time(?:stamp)?(?: \( \d \))?(?: with(?:out)? time zone)?|double precision"
    r"|character varying|interval|numeric|decimal|integer|int|bigint|smallint|real|boolean|text"
    r"|json|varchar|char|name)$"
)
_INTERVAL_FIELDS = {"year", "month", "day", "hour", "minute", "second", "to"}


@dataclass
class Slot:
    """The place of a constant or a parameter."""

    start: int
    end: int
    text: str
    has_minus: bool = False

    @property
    def number(self) -> int | None:
        return int(self.text[1:]) if self.text[0] == "$" and self.text[1:].isdigit() else None


@dataclass
class Shape:
    #: The same for statements that differ only in values, lengths of lists, case and spacing.
    key: str
    #: The slots in order. Those of one `IN` list or `ARRAY` are together.
    groups: list[list[Slot]] = field(default_factory=list)


@functools.lru_cache(maxsize=4096)
def shape_of(sql: str) -> Shape:
    words: list[str] = []
    slots: dict[int, Slot] = {}
    for token in tokens(sql):
        text = sql[token.start : token.end + 1]
        word = text if text.startswith('"') else text.lower()
        if words == ["declare"]:  # a driver names each cursor anew
            word = "c"
        is_test = words[-1:] == ["is"] or words[-2:] == ["is", "not"]
        is_field = words[-2:] == ["extract", "("]
        if token.name in _VALUES or (word in _WORD_VALUES and not is_test) or is_field:
            # pg_stat_statements takes the sign of a negative number into its `$1`.
            has_minus = words[-1:] == ["-"]
            if has_minus:
                words.pop()
            literal = text if token.name in _VALUES or not is_field else f"'{word}'"
            slots[len(words)] = Slot(token.start, token.end + 1, literal, has_minus)
            words.append("?")
        elif word != ";":
            words.append(word.replace("?", "<?>").replace(" ", "<>"))
    spelled = " ".join(words)
    pending = iter(slots.values())
    groups, key, done = [], "", 0
    for found in re.finditer(rf"{_LIST.pattern}|(?<!<)\?", spelled):
        groups.append([next(pending) for _ in range(found[0].count("?"))])
        key += spelled[done : found.start()] + ("?" if found[0] == "?" else "(?...)")
        done = found.end()
    return Shape(key + spelled[done:], groups)


def open_lists(sql: str) -> set[int]:
    """The parameters that each stand for a whole list."""
    return {int(n) for n in re.findall(rf"\$(\d+)(?:::[\w ]+)? ?{re.escape(LIST_MARK)}", sql)}


def bind(sql: str, values: Sequence[str]) -> str:
    """The statement with `values[0]` in place of `$1`, and so on."""
    if not values:
        return sql
    sql = repair(sql)
    parts, done = [], 0
    for previous, token in pairwise(tokens(sql)):
        if token.name == "PARAM":
            number = int(sql[token.start + 1 : token.end + 1])
            value = values[number - 1] if 0 < number <= len(values) else f"${number}"
            is_signed = value.startswith("-") and "," not in value
            # The grammar takes no bare cast in `OFFSET $1 ROWS FETCH FIRST $2 ROWS ONLY`.
            is_count = previous.name in ("OFFSET", "FIRST_P", "NEXT") and "::" in value
            before = sql[done : token.start]
            gap = " " if before[-1:].isalnum() else ""
            parts += [before, gap, f"({value})" if is_signed or is_count else value]
            done = token.end + 1
    return "".join([*parts, sql[done:]])


def quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


@functools.lru_cache(maxsize=4096)
def repair(sql: str) -> str:
    """pg_stat_statements turns `date '2020-01-01'` into `date $1`, which is not SQL."""
    if "$" not in sql:
        return sql
    try:
        found = tokens(sql)
    except parser.ParseError:
        return sql
    words = [sql[token.start : token.end + 1].lower() for token in found] + [""]
    for at in reversed(range(1, len(found))):
        if found[at].name != "PARAM":
            continue
        if words[at - 2 : at + 2] == ["extract", "(", words[at], "from"]:
            start, end = found[at - 2].start, found[at + 1].end + 1
            sql = f"{sql[:start]}pg_catalog.extract({words[at]},{sql[end:]}"
            continue
        named = _TYPE_BEFORE_VALUE.search(" ".join(words[max(0, at - 7) : at]))
        if not named and found[at - 1].name != "IDENT":
            continue
        first, last = at - (len(named[1].split()) if named else 1), at
        while first > 1 and words[first - 1] == ".":
            first -= 2
        while words[at - 1] == "interval" and words[last + 1] in _INTERVAL_FIELDS:
            last += 1
        name = sql[found[first].start : found[at - 1].end + 1]
        fields = sql[found[at].end + 1 : found[last].end + 1]
        sql = f"{sql[: found[first].start]}{words[at]}::{name}{fields}{sql[found[last].end + 1 :]}"
    return sql
