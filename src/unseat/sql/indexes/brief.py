"""A statement on one line, cut so that its tables and its conditions stay in sight."""

from __future__ import annotations

import re
import textwrap
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from unseat.sql.workload.statements import qualified, tokens

_WIDTH = 160
#: What is kept of the part before WHERE, however long the conditions are.
_LEAST_BEFORE_WHERE = 60
_LONGEST_SELECT_LIST = 40
_LONGEST_STRING = 60
_LONG_LIST = re.compile(r"(\$\d+(?:::\w+)?)(?:, ?\$\d+(?:::\w+)?){2,}, ?(\$\d+)")


class _Word(NamedTuple):
    kind: str
    #: With any space before it.
    text: str
    #: In parentheses. An opening one is inside, and a closing one outside.
    depth: int


def brief(sql: str) -> str:
    words = list(_words(sql))
    head, tail = _around_where(_without_select_lists(words, keeps_subqueries=True))
    if len(head + tail) > _WIDTH:
        words = _without_select_lists(words, keeps_subqueries=False)
        head, tail = _around_where(words)
        if min(len(head), _LEAST_BEFORE_WHERE) + len(tail) > _WIDTH:
            head, tail = _around_where(_bare(words))
    head = textwrap.shorten(head, max(_LEAST_BEFORE_WHERE, _WIDTH - len(tail)), placeholder=" ...")
    return textwrap.shorten(head + tail, _WIDTH, placeholder=" ...")


def _words(sql: str) -> Iterator[_Word]:
    depth = end = 0
    for token in tokens(sql):
        text = sql[token.start : token.end + 1]
        is_joined = sql[token.start - 1 : token.start].isalnum() or (
            sql[token.end + 1 : token.end + 2].isalnum()
        )
        if text.startswith('"') and not is_joined and qualified(text[1:-1]) == text[1:-1]:
            text = text[1:-1]
        if token.name == "SCONST" and len(text) > _LONGEST_STRING:
            text = f"{text[: _LONGEST_STRING - 4]}...{text[-1]}"
        depth += (text == "(") - (text == ")")
        yield _Word(token.name, " " * (token.start > end) + text, depth)
        end = token.end + 1


def _around_where(words: list[_Word]) -> tuple[str, str]:
    """The text before the outermost WHERE, and the rest."""
    wheres = [(word.depth, at) for at, word in enumerate(words) if word.kind == "WHERE"]
    _, outermost = min(wheres, default=(0, len(words)))
    head, tail = (
        _LONG_LIST.sub(r"\1, ..., \2", "".join(word.text for word in part))
        for part in (words[:outermost], words[outermost:])
    )
    return head, tail


def _without_select_lists(words: list[_Word], keeps_subqueries: bool) -> list[_Word]:
    """An ORM lists every column."""
    kept: list[_Word] = []
    starts: dict[int, int] = {}  # by depth, where the list that is being read begins
    for word in words:
        kind, _, depth = word
        starts = {level: start for level, start in starts.items() if level <= depth}
        if kind == "FROM" and depth in starts and kept[-1].kind != "DISTINCT":
            listed = kept[(start := starts.pop(depth)) :]
            if sum(len(item.text) for item in listed) > _LONGEST_SELECT_LIST:
                subqueries = _subqueries(listed) if keeps_subqueries else ()
                kept[start:] = [_Word("", " ...", depth), *subqueries]
        kept.append(word)
        first = kept[starts[depth]].kind if depth in starts else None
        if kind == "SELECT" or first == "DISTINCT" or (first == "ON" and word.text.strip() == ")"):
            starts[depth] = len(kept)
    return kept


def _bare(words: list[_Word]) -> list[_Word]:
    """Without the commonest table's name before its columns."""
    dots = [at for at, word in enumerate(words[1:-1], 1) if word.text == "."]
    names = Counter(words[at - 1].text.strip() for at in dots)
    commonest = max(names, key=lambda name: names[name] * len(name), default=None)
    bare = [*words]
    for at in reversed(dots):
        table, _, column = words[at - 1 : at + 2]
        if table.text.strip() == commonest and words[at - 2].text != ".":
            space = " " * table.text.startswith(" ")
            bare[at - 1 : at + 2] = [column._replace(text=space + bare[at + 1].text)]
    return bare


def _subqueries(listed: list[_Word]) -> Iterator[_Word]:
    inside = 0  # the depth of the subquery that is being read
    for word in listed:
        if not inside and word.kind == "SELECT":
            inside = word.depth
            yield word._replace(text=f" ({word.text.strip()}")
        elif inside:
            yield word
            inside = inside if word.depth >= inside else 0
