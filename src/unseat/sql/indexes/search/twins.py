"""Near twins: two indexes of which one starts with all the keys of the other."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import combinations

from unseat.sql.indexes.definitions import parsed, with_included

_WIDEST_MERGED = 6


def are_twins(one: str, other: str) -> bool:
    """Whatever their predicates, directions and operator classes."""
    first, second = parsed(one), parsed(other)
    is_alike = (first.table, first.method) == (second.table, second.method)
    return is_alike and all(a[0] == b[0] for a, b in zip(first.keys, second.keys, strict=False))


def have_same_keys(twins: Iterable[str]) -> bool:
    """Whether some two of them differ only in what they include or leave out."""
    return any(parsed(one).keys == parsed(other).keys for one, other in combinations(twins, 2))


def merges(indexes: Iterable[str], max_width: int | None) -> dict[str, tuple[str, str]]:
    """Indexes that would do the work of a pair: the longer keys, with the columns of both."""
    found = {}
    by_length = sorted(indexes, key=lambda index: (len(parsed(index).keys), index))
    for one, other in combinations(by_length, 2):
        short, long = parsed(one), parsed(other)
        is_prefix = short.keys == long.keys[: len(short.keys)] and long.method == "btree"
        is_alike = are_twins(one, other) and short.predicate == long.predicate
        if is_prefix and is_alike and (more := short.included - long.stored):
            included = long.included | more
            if len(long.keys) + len(included) <= (max_width or _WIDEST_MERGED):
                found[with_included(other, included)] = one, other
    return {index: found[index] for index in sorted(found, key=lambda i: (len(i), i))}
