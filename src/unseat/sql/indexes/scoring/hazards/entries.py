"""Entries that an index cannot take well: too long for a btree, or too many alike for a hash."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from pglast import ast, enums

from unseat.sql.indexes.definitions import ParsedIndex
from unseat.sql.indexes.scoring.hazards.errors import COMPARISONS, PATTERN_MATCHES
from unseat.sql.target.catalog import LONG_BYTES, MOST_CHARACTERS, Column
from unseat.sql.target.conditions import column_names, find_all

#: The room, in characters, of a further column's header and padding, or of a fixed-width value.
_FOR_EACH_COLUMN = 5
_MD5_AS_CHARACTERS = 32 // 4
#: About ten pages of a hash index.
_MOST_REPEATS = 4000


def too_long_together(index: ParsedIndex, columns: Mapping[str, Column]) -> set[str]:
    """Columns whose declared or cut lengths each fit an entry, but not all at once."""
    limits = {name: c.limit for name, c in columns.items() if c.is_bounded and c.limit}
    held = [(limits[name], name) for name in index.stored & limits.keys()]
    for node in index.expressions:
        parts = [(limits[name], name) for name in held_whole(node) & limits.keys()]
        for length, cut in _outermost_cuts(node):
            names = column_names(cut)
            texts = [
                n for n in names if n in limits or (n in columns and not columns[n].is_bounded)
            ]
            if length and texts:
                most = limits.get(names[0], length) if len(names) == 1 else length
                parts.append((min(length, most), texts[-1]))
        parts.sort()
        is_joined = any(part.name[-1].sval == "||" for part in find_all(node, ast.A_Expr))
        held += parts if is_joined else parts[-1:]
    others = _FOR_EACH_COLUMN * (len(index.keys) + len(index.included) - 1)
    if any(not columns[name].is_bounded for name in index.stored & columns.keys()):
        others += LONG_BYTES // 4  # the longest value that counts as short must still fit
    is_too_long = sum(length for length, _ in held) + others > MOST_CHARACTERS
    return {name for _, name in held} if is_too_long else set()


def is_crowded(index: ParsedIndex, columns: Mapping[str, Column]) -> bool:
    """A hash index keeps equal values in one chain of pages, which each insert of one walks."""
    repeats = (columns[name].most_repeats for name in index.columns & columns.keys())
    return index.method == "hash" and max(repeats, default=0) > _MOST_REPEATS


def held_whole(expression: Any) -> set[str]:
    """The columns that can make its value as long as their own."""
    cuts = tuple(cut for _, cut in _outermost_cuts(expression))
    inside = {id(column) for column in find_all(cuts, ast.ColumnRef)}
    whole = (column for column in find_all(expression, ast.ColumnRef) if id(column) not in inside)
    return {*column_names(tuple(whole))}


def _outermost_cuts(expression: Any) -> Iterator[tuple[int, Any]]:
    """The parts whose values are short whatever they are given, each after its length."""
    inner: set[int] = set()
    for part in find_all(expression, ast.Node):
        if id(part) not in inner and (length := _cut_to(part)) is not None:
            inner.update(map(id, find_all(part, ast.Node)))
            yield length, part


def _cut_to(node: Any) -> int | None:
    """The most characters of its value, if they are few whatever it is given. 0 if not text."""
    if isinstance(node, ast.FuncCall):
        name, count = node.funcname[-1].sval, len(node.args or ())  # type: ignore[index]
        is_part = name in ("left", "right") or (name.startswith("substr") and count == 3)
        if is_part:
            return _few(node.args[-1])  # type: ignore[index]
        return 0 if name.endswith("length") else {"md5": _MD5_AS_CHARACTERS}.get(name)
    if isinstance(node, ast.A_Expr) and node.kind != enums.A_Expr_Kind.AEXPR_NULLIF:
        return 0 if node.name[-1].sval in (*COMPARISONS, *PATTERN_MATCHES) else None  # type: ignore[index]
    if isinstance(node, ast.NullTest):
        return 0
    limits = node.typeName.typmods if isinstance(node, ast.TypeCast) and node.typeName else None
    return _few(limits[0]) if limits else None


def _few(count: Any) -> int | None:
    value = getattr(count, "val", None)
    number = (value.ival or 0) if isinstance(value, ast.Integer) else -1
    return number if 0 <= number <= MOST_CHARACTERS else None
