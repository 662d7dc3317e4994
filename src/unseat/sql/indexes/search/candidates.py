"""The indexes worth trying for a query: all combinations of a few keys, beside its patterns."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypedDict

from unseat.sql.indexes.definitions import index_set


class IndexCandidate(NamedTuple):
    table: str
    keys: tuple[str, ...]
    included: tuple[str, ...] = ()
    predicate: str = ""
    method: str = "btree"

    @classmethod
    def of(cls, stored: Sequence[Any]) -> IndexCandidate:
        """From its form in JSON."""
        table, keys, included, predicate, method = stored
        return cls(table, tuple(keys), tuple(included), predicate, method)

    @property
    def width(self) -> int:
        return len(self.keys) + len(self.included)

    @property
    def definition(self) -> str:
        text = f"{self.table} USING {self.method} ({', '.join(self.keys)})"
        text += f" INCLUDE ({', '.join(self.included)})" * bool(self.included)
        return index_set(text + f" WHERE {self.predicate}" * bool(self.predicate))[0]


class Usage(TypedDict):
    """How one query uses one table."""

    #: Every column that it uses.
    columns: list[str]
    #: Whether a scan has no condition, so that any narrow index might stand in for the table.
    reads_all: bool
    #: The tests against constants that every scan of the table has, each with its column and
    #: whether it is an equality.
    predicates: dict[str, tuple[str, bool]]
    #: The columns and expressions that it filters, joins, groups or sorts by, as SQL, and the
    #: other columns that it reads. Both leave out what could be too long for a btree.
    keys: list[str]
    payload: list[str]
    #: The keys that have one value in nearly all rows, unless it asks for a range or a list.
    skewed: list[str]
    #: The keys that it compares with a range or a list.
    ranges: list[str]
    #: The indexes that suit the form of its conditions, each an IndexCandidate.
    patterns: list[Any]
    #: Those of them that hold a constant that is only a guess.
    guesses: list[Any]
    #: Those that only a build can judge: a partial GIN or GiST, a test of an expression, or many
    #: included columns.
    unjudged: list[Any]


def single_keys(tables: Mapping[str, Usage]) -> Iterator[IndexCandidate]:
    for table, usage in tables.items():
        yield from (IndexCandidate(table, (key,)) for key in (*usage["keys"], *usage["payload"]))


def patterns(tables: Mapping[str, Usage], max_width: int | None) -> Iterator[IndexCandidate]:
    for usage in tables.values():
        for candidate in map(IndexCandidate.of, usage["patterns"]):
            if max_width is None or candidate.width <= max_width:
                yield candidate


def wider(stem: IndexCandidate, usage: Usage) -> Iterator[IndexCandidate]:
    """With one more column. Only a key that the query searches or sorts by may lead."""
    if stem.keys[0] not in usage["keys"] or stem.method != "btree":
        return
    if f"{stem.keys[0]} IS NULL" in usage["predicates"]:
        return  # that is what a partial index is for
    if stem.keys[0] in usage["skewed"]:
        return  # where it should lead, a pattern has it
    for key in usage["keys"]:
        if key not in stem.keys:
            yield stem._replace(keys=(*stem.keys, key))
    for column in usage["payload"]:
        if column not in stem.included:
            yield stem._replace(included=tuple(sorted((*stem.included, column))))
