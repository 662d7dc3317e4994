"""Both queries with small numbers in place of their large limits and counts.

A small database never gets past `OFFSET 100` or `HAVING count(*) > 500`, so it shows nothing of
what lies behind them. One that separates the scaled queries shows which rows to multiply.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from pglast import ast

from unseat.sql.rewrites.search.generation.generator import LARGEST_SIZE
from unseat.sql.rewrites.search.outline import Outline
from unseat.sql.rewrites.syntax import changed, descendants, expression, integer_of, with_children

#: Random databases often have this many rows or groups.
_SMALL_SIZE = 4
#: A LIMIT from here on is a way to write "all".
NO_LIMIT = 2**31 - 1


class Scaling:
    def __init__(self, statements: Sequence[Any], outlines: Sequence[Outline]) -> None:
        self._thresholds = {id(node) for outline in outlines for node in outline.thresholds}
        sizes = {n for outline in outlines for n in outline.sizes if 0 < n < NO_LIMIT}
        limited = [
            n for n in descendants(tuple(statements)) if _SMALL_SIZE < _bounds(n)[1] < NO_LIMIT
        ]
        counted = {integer_of(node) for outline in outlines for node in outline.thresholds}
        written = counted | {bound for node in limited for bound in _bounds(node)}
        self.offsets = {_bounds(node)[0] for node in limited}
        sizes |= self.offsets
        near = {n + step for n in sizes for step in (-1, 0, 1)}
        large = sorted(n for n in near & written if n and n > _SMALL_SIZE)
        #: By number, the small one. Their order is kept, and so are neighbours.
        self.smaller: dict[int, int] = {}
        small = before = max((n for n in sizes if n <= _SMALL_SIZE), default=0)
        for number in large:
            small, before = small + min(number - before, 2), number
            self.smaller[number] = small
        self.sizes = sorted({*self.smaller.values(), *(n for n in sizes if 0 < n <= _SMALL_SIZE)})
        #: How many more rows or groups the real numbers need, where a database can hold them.
        extras = {number - small for number, small in self.smaller.items()}
        self.extras = sorted(extra for extra in extras if 0 < extra <= LARGEST_SIZE)
        # The same last step in both hides nothing that fewer rows would not show.
        is_last_step = [*map(id, limited)] == [*map(id, statements)] and (
            {_bounds(statement) for statement in statements} == {(0, large[-1] if large else 0)}
        )
        self.is_needed = len(large) > is_last_step or not counted.isdisjoint(large)
        self.statements = [*map(self._applied, statements)]
        #: Whether the numbers keep their meaning. In `2 * count(*) > 100` they would not.
        self.is_faithful = all(n in written for n in sizes if n > _SMALL_SIZE)
        # Nor in `least(count(*), 100)` against `LIMIT 100`. Beyond all databases, the doubt stays.
        if max(large, default=0) <= LARGEST_SIZE:
            shared = set.intersection(*map(_integers, statements))
            kept = {frozenset(shared & _integers(scaled)) for scaled in self.statements}
            self.is_faithful &= len(kept) == 1

    def _applied(self, node: Any) -> Any:
        if id(node) in self._thresholds:
            number = self.smaller.get(integer_of(node) or 0)
            return node if number is None else expression(str(number))
        skipped, end = (self.smaller.get(bound, bound) for bound in _bounds(node))
        scaled = with_children(node, self._applied)
        if (skipped, end) == _bounds(node):
            return scaled
        if integer_of(node.limitOffset):
            scaled = changed(scaled, limitOffset=expression(str(skipped)))
        if integer_of(node.limitCount):
            scaled = changed(scaled, limitCount=expression(str(end - skipped)))
        return scaled


def _integers(statement: Any) -> set[int | None]:
    return set(map(integer_of, descendants(statement)))


def _bounds(node: Any) -> tuple[int, int]:
    """How many rows a SELECT skips, and the last position that it names."""
    if not isinstance(node, ast.SelectStmt):
        return 0, 0
    skipped = integer_of(node.limitOffset) or 0
    return skipped, skipped + (integer_of(node.limitCount) or 0)
