"""What an index's expressions do with the rows that a table has."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pglast import ast
from pglast.stream import RawStream

from unseat.sql.indexes.definitions import ParsedIndex
from unseat.sql.indexes.scoring.hazards.entries import held_whole
from unseat.sql.target.catalog import (
    LONG_BYTES,
    MOST_CHARACTERS,
    Table,
    TableCatalog,
    on_a_sample,
)
from unseat.sql.target.conditions import find_all
from unseat.sql.target.session import Rejected, TargetSession
from unseat.sql.workload.statements import qualified

_OF_ANY_LENGTH = re.compile(r"^(text|character|citext|jsonb|bytea|tsvector)|\[\]$")
#: A function of the user's own may be thousands of times slower than one of Postgres's.
_SAMPLE_FOR_OWN_FUNCTIONS = 0.01
#: Errors of privileges, names, a read-only transaction and the stack, and so not of the rows.
_NOT_THE_DATA = ("42", "0A", "25", "54001")
# An extension such as citext adds its own forms of Postgres's functions.
_IS_OWN = """
    SELECT bool_and(p.oid >= 16384) OR bool_or(p.oid >= 16384 AND deptype IS NULL) FROM pg_proc p
    LEFT JOIN pg_depend ON classid = p.tableoid AND objid = p.oid AND deptype = 'e'
    WHERE proname = %s"""


class ExpressionTrials:
    """Works expressions out on a sample of the rows, as a build would and hypopg does not."""

    def __init__(self, session: TargetSession, catalog: TableCatalog) -> None:
        self._session, self._catalog = session, catalog
        self._longest: dict[str, int | Rejected] = {}
        self._grows: dict[str, bool] = {}
        self._is_own: dict[str, bool] = {}

    def long_expressions(self, index: ParsedIndex, table: Table, has_own_calls: bool) -> list[str]:
        """Raises Rejected if one fails for a row that the index would hold."""
        long, leaves = [], self._catalog.readable_parts(table)
        share = _SAMPLE_FOR_OWN_FUNCTIONS if has_own_calls else 1
        for node in index.expressions:
            expression = RawStream()(node)
            most = LONG_BYTES if self._holds_unbounded(node, table) else 4 * MOST_CHARACTERS
            length = f"max(octet_length(({expression})::text))"
            found = self._run(on_a_sample(leaves, length, share=share))
            if index.predicate and (isinstance(found, Rejected) or found > most):
                found = self._run(on_a_sample(leaves, length, index.predicate, share))
            if isinstance(found, Rejected):
                raise found
            if found > most:
                long.append(expression)
        return long

    def unlimited(self, index: ParsedIndex, table: Table) -> Iterator[str]:
        """Its expressions whose values grow with a column of no fixed length."""
        for node in index.expressions:
            if self._holds_unbounded(node, table):
                expression = RawStream()(node)
                select = f"SELECT {expression} FROM {qualified(table.schema, table.name)}"
                if select not in self._grows:
                    self._grows[select] = False
                    with suppress(Rejected):
                        [(_, kind)] = self._session.columns(select)
                        self._grows[select] = bool(_OF_ANY_LENGTH.search(kind))
                if self._grows[select]:
                    yield expression

    def own_calls(self, index: ParsedIndex) -> Iterator[str]:
        """Its calls of functions that did not come with Postgres, and so may raise any error."""
        for call in find_all(tuple(index.expressions), ast.FuncCall):
            if (name := call.funcname[-1].sval) not in self._is_own:
                [(self._is_own[name],)] = self._session.ask(_IS_OWN, [name])
            if self._is_own[name]:
                yield RawStream()(call)

    def _holds_unbounded(self, expression: Any, table: Table) -> bool:
        columns = self._catalog.columns(table)
        return any(not columns[n].is_bounded for n in held_whole(expression) & columns.keys())

    def _run(self, select: str) -> int | Rejected:
        if select not in self._longest:
            try:
                self._longest[select] = max(n or 0 for (n,) in self._session.run(select))
            except Rejected as error:
                is_data = not error.sqlstate.startswith(_NOT_THE_DATA)
                self._longest[select] = Rejected(f"its build would fail: {error}") if is_data else 0
        return self._longest[select]
