"""What an index can do to a write: refuse its row, or make it read a long chain of pages."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress

from pglast import ast
from pglast.stream import RawStream

from unseat.sql.indexes.definitions import ParsedIndex
from unseat.sql.target.catalog import LONG_BYTES, Column, Table, TableCatalog
from unseat.sql.target.conditions import column_names, find_all
from unseat.sql.target.session import OutOfTime, Rejected, TargetSession

#: This many characters fit a btree's entry even at four bytes each.
_MOST_CHARACTERS = 670
_TEXT = ("text", "varchar", "bpchar", "citext")
_SECONDS = 10
#: About ten pages of a hash index.
_MOST_REPEATS = 4000


def too_long_together(index: ParsedIndex, columns: Mapping[str, Column]) -> set[str]:
    """Columns whose declared lengths each fit an entry, but not all at once."""
    limits = {n: c.limit for n, c in columns.items() if n in index.stored and c.is_bounded}
    return {n for n in limits if limits[n]} if sum(limits.values()) > _MOST_CHARACTERS else set()


def is_crowded(index: ParsedIndex, columns: Mapping[str, Column]) -> bool:
    """A hash index keeps equal values in one chain of pages, which each insert of one walks."""
    repeats = (columns[name].most_repeats for name in index.columns & columns.keys())
    return index.method == "hash" and max(repeats, default=0) > _MOST_REPEATS


def fallible(index: ParsedIndex, table: Table) -> Iterator[str]:
    """The parts of its expressions that raise an error for some values."""
    for cast in find_all(tuple(index.expressions), ast.TypeCast):
        kinds = (table.column_types.get(name, "") for name in column_names(cast.arg))
        parses = any(kind.startswith(("text", "character", "json", "hstore")) for kind in kinds)
        if parses and cast.typeName.names[-1].sval not in _TEXT:
            yield RawStream()(cast)
    for operation in find_all(tuple(index.expressions), ast.A_Expr):
        if operation.name[-1].sval in ("/", "%") and column_names(operation.rexpr):
            yield RawStream()(operation)


class ExpressionTrials:
    """Works expressions out on a sample of the rows, as a build would and hypopg does not."""

    def __init__(self, session: TargetSession, catalog: TableCatalog) -> None:
        self._session, self._catalog = session, catalog
        self._longest: dict[str, int | Rejected] = {}

    def long_expressions(self, index: ParsedIndex, table: Table) -> list[str]:
        """Raises Rejected if one fails for a row that the index would hold."""
        long = []
        for expression in (RawStream()(node) for node in index.expressions):
            sample = self._catalog.sample(self._catalog.leaves(table)[0])
            select = f"SELECT max(octet_length(({expression})::text)) FROM {sample}"
            found = self._run(select)
            if index.predicate and (isinstance(found, Rejected) or found > LONG_BYTES):
                found = self._run(f"{select} WHERE {index.predicate}")
            if isinstance(found, Rejected):
                raise found
            if found > LONG_BYTES:
                long.append(expression)
        return long

    def _run(self, select: str) -> int | Rejected:
        if select not in self._longest:
            self._longest[select] = 0
            try:
                with suppress(OutOfTime), self._session.within(_SECONDS):
                    self._longest[select] = self._session.run(select)[0][0] or 0
            except Rejected as error:
                if error.sqlstate.startswith("22"):  # a fault of the data, and not of privileges
                    self._longest[select] = Rejected(f"its build would fail: {error}")
        return self._longest[select]
