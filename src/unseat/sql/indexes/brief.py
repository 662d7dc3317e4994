"""A statement on one line, cut so that its tables and its conditions stay in sight."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator

from unseat.sql.workload.statements import tokens

_WIDTH = 160
#: What is kept of the part before WHERE, however long the conditions are.
_LEAST_BEFORE_WHERE = 60
_LONGEST_SELECT_LIST = 40
_PLAIN_NAME = re.compile(r'^"([a-z_][a-z0-9_]*)"$')
_LONG_LIST = re.compile(r"(\$\d+)(?:, \$\d+){2,}, (\$\d+)")


def brief(sql: str) -> str:
    words = _without_select_lists(list(_words(sql)))
    wheres = [(depth, at) for at, (name, _, depth) in enumerate(words) if name == "WHERE"]
    _, outermost = min(wheres, default=(0, len(words)))
    head, tail = (
        _LONG_LIST.sub(r"\1, ..., \2", "".join(text for _, text, _ in part))
        for part in (words[:outermost], words[outermost:])
    )
    head = textwrap.shorten(head, max(_LEAST_BEFORE_WHERE, _WIDTH - len(tail)), placeholder=" ...")
    return textwrap.shorten(head + tail, _WIDTH, placeholder=" ...")


def _words(sql: str) -> Iterator[tuple[str, str, int]]:
    """Each token's kind, its text with any space before it, and its depth in parentheses."""
    depth = end = 0
    for token in tokens(sql):
        text = _PLAIN_NAME.sub(r"\1", sql[token.start : token.end + 1])
        depth += (text == "(") - (text == ")")
        yield token.name, " " * (token.start > end) + text, depth
        end = token.end + 1


def _without_select_lists(words: list[tuple[str, str, int]]) -> list[tuple[str, str, int]]:
    """An ORM lists every column."""
    kept: list[tuple[str, str, int]] = []
    starts: dict[int, int] = {}  # by depth, where the list that is being read begins
    for name, text, depth in words:
        starts = {level: start for level, start in starts.items() if level <= depth}
        if name == "FROM" and depth in starts and kept[-1][0] != "DISTINCT":
            start = starts.pop(depth)
            if sum(len(text) for _, text, _ in kept[start:]) > _LONGEST_SELECT_LIST:
                kept[start:] = [("", " ...", depth)]
        kept.append((name, text, depth))
        if name == "SELECT":
            starts[depth] = len(kept)
    return kept
