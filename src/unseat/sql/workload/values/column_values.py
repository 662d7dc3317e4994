"""Values of a column, drawn from its statistics."""

from __future__ import annotations

import bisect
import json
import random
import re
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from unseat.sql.target.catalog import Table
from unseat.sql.target.session import TargetSession

# A partitioned table has statistics of its own only after a manual ANALYZE.
_STATISTICS = """
    SELECT coalesce(most_common_vals::text::text[], '{}'), coalesce(most_common_freqs, '{}'),
           coalesce(histogram_bounds::text::text[], '{}'),
           coalesce(most_common_elems::text::text[], '{}'), null_frac,
           CASE WHEN n_distinct < 0 THEN -n_distinct * reltuples ELSE n_distinct END::float8,
           reltuples::float8
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    JOIN pg_stats ON schemaname = nspname AND tablename = relname
    WHERE attname = %(column)s AND (c.oid = %(table)s OR c.oid IN (
        SELECT relid FROM pg_partition_tree(pg_partition_root(%(table)s::oid))))
    ORDER BY reltuples DESC, relname LIMIT 1"""

#: The shares of the rows that a range covers, in turn. Applications mostly ask for narrow ones.
_RANGES = (0.01, 0.03, 0.01, 0.1, 0.02, 0.3)


@dataclass
class ColumnValues:
    common: list[str]
    shares: list[float]
    bounds: list[str]
    elements: list[str]
    null_share: float
    distinct: float
    rows: float

    @classmethod
    def read(cls, session: TargetSession, table: Table, column: str) -> ColumnValues | None:
        found = session.ask(_STATISTICS, {"table": table.oid, "column": column})
        values = cls(*found[0]) if found else None
        return values if values and (values.common or values.bounds or values.elements) else None

    def draw(self, turn: int, count: int, chance: random.Random) -> str:
        """Even turns take the value of a random row, and odd ones a random distinct value.

        So a common value comes up in its share, and a rare one, such as a queue's `pending`, does
        too. Each kind of turn is spread evenly over the `count` turns.
        """
        place = (turn // 2 + chance.random()) / ((count + 1 - turn % 2) // 2 or 1) % 1
        if turn % 2:
            place *= max(self.distinct, len(self.common)) if self.bounds else len(self.common)
            if place < len(self.common):
                return self.common[-1 - int(place)]
        else:
            place *= 1 - self.null_share if self.bounds else sum(self.shares)
            for value, share in zip(self.common, self.shares, strict=True):
                if (place := place - share) < 0:
                    return value
        return self._rare(chance)

    def several(self, length: int, chance: random.Random) -> list[str]:
        """Values for a list, all different as far as the statistics have enough."""
        pool = {*self.common, *(self._rare(chance) for _ in range(3 * length))}
        drawn = chance.sample(sorted(pool), min(length, len(pool)))
        return [drawn[at % len(drawn)] for at in range(length)]

    def range(
        self, turn: int, lower: bool, upper: bool, is_limited: bool, chance: random.Random
    ) -> tuple[str, str]:
        """The two ends of a range. With only one of them wanted, it is a tail of the values.

        Under a LIMIT that is a page of a list or the head of a queue, and so a wide one.
        """
        share = _RANGES[turn % len(_RANGES)]
        share = 1 - share if is_limited and lower != upper else share
        ordered = self.bounds or sorted(self.common, key=_in_order) or self.elements
        last = len(ordered) - 1
        width = min(last, max(1, round(last * share)))
        start = chance.randint(0, last - width) if lower and upper else (last - width) * lower
        return ordered[start], ordered[start + width]

    def median(self) -> str:
        """Of values that sort as their texts do. The histogram leaves out the common ones."""
        each = (1 - self.null_share - sum(self.shares)) / max(1, len(self.bounds))
        pairs = [*zip(self.common, self.shares, strict=True), *((v, each) for v in self.bounds)]
        values, shares = zip(*sorted(pairs), strict=True)
        below = list(accumulate(shares))
        return str(values[bisect.bisect(below, below[-1] / 2)])

    def word(self, chance: random.Random) -> str:
        """An element of an array or a tsvector, or else a word of some text."""
        if self.elements:
            return chance.choice(self.elements)
        words: list[str] = re.findall(r"[^\W_]+", self._rare(chance))
        return min([word for word in words if len(word) > 3] or words or ["a"], key=self._count)

    def json_member(self, chance: random.Random) -> Any:
        """A JSON value that some row contains: one member of its object or array."""
        try:
            document = json.loads(self._rare(chance))
        except ValueError:
            return {}
        if isinstance(document, dict) and document:
            members = [{key: value} for key, value in document.items()]
            chance.shuffle(members)
            return min(members[:2], key=lambda member: self._count(json.dumps(member)[1:-1]))
        return document[:1] if isinstance(document, list) else document

    def _count(self, text: str) -> int:
        """In how many of the values it occurs. People search for what tells rows apart."""
        return sum(text in value for value in (*self.common, *self.bounds))

    def _rare(self, chance: random.Random) -> str:
        pool = self.bounds or self.common or self.elements
        at = chance.randrange(len(pool))
        ends = self.bounds[at : at + 2]
        if len(ends) == 2 and all(re.fullmatch(r"[1-9]\d{0,17}", end) for end in ends):
            low, high = sorted(map(int, ends))
            # Between the bounds of dense whole numbers, such as ids, all others exist too.
            if (high - low) * len(self.bounds) < 4 * self.distinct:
                return str(chance.randint(low, high))
        return pool[at]


def _in_order(value: str) -> tuple[float, str]:
    try:
        return float(value), ""
    except ValueError:
        return 0, value
