"""Near twins: two indexes so alike that advice has at most one of them, or a merge of both."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from unseat.sql.indexes.definitions import parsed, with_included
from unseat.sql.indexes.scoring.facts import IndexFacts

#: A partial index with less than this share of a whole one's size holds other rows, in effect.
_SPARSE = 0.2
_WIDEST_MERGED = 6


def are_twins(one: str, other: str, facts: Mapping[str, IndexFacts]) -> bool:
    return _starts(one, other, facts) or _starts(other, one, facts)


def _starts(one: str, other: str, facts: Mapping[str, IndexFacts]) -> bool:
    """Whether `other` starts with all the keys of `one`, and finds the same rows."""
    short, long = parsed(one), parsed(other)
    is_alike = (facts[one].table, short.method) == (facts[other].table, long.method)
    if one == other or not is_alike or short.keys != long.keys[: len(short.keys)]:
        return False
    return short.predicate == long.predicate or (
        not long.predicate
        and short.columns <= long.stored
        and facts[one].size > _SPARSE * facts[other].size
    )


def merged(pairs: Iterable[tuple[str, str]], max_width: int | None) -> list[str]:
    """Indexes that would do the work of a pair: the longer keys, with the columns of both."""
    found = set()
    for pair in pairs:
        one, other = sorted(pair, key=lambda index: (len(parsed(index).keys), index))
        short, long = parsed(one), parsed(other)
        is_prefix = short.keys == long.keys[: len(short.keys)] and long.method == "btree"
        is_alike = (short.table, short.predicate) == (long.table, long.predicate)
        if is_prefix and is_alike and (more := short.included - long.stored):
            included = long.included | more
            if len(long.keys) + len(included) <= (max_width or _WIDEST_MERGED):
                found.add(with_included(other, included))
    return sorted(found, key=lambda index: (len(index), index))
