"""Index definitions in one spelling, so that equal sets have equal keys."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any

from pglast import ast, enums, parser
from pglast.stream import RawStream
from pglast.visitors import Visitor

from unseat.sql.target.comparable import comparable, comparable_terms
from unseat.sql.target.session import Rejected
from unseat.sql.workload.statements import parse_one, qualified, tokens

_FORMS = 'a list such as ["CREATE INDEX ON orders (day)", "items (order_id, price)"]'


def index_set(candidate: Any) -> list[str]:
    """A set of indexes, as sorted CREATE INDEX statements without names."""
    if isinstance(candidate, dict) and "indexes" in candidate:
        candidate = candidate["indexes"]
    entries = [candidate] if isinstance(candidate, str) else candidate
    if not isinstance(entries, list | tuple) or not all(isinstance(e, str) for e in entries):
        raise Rejected(f"an index set is {_FORMS}")
    return sorted({definition for entry in entries for definition in _definitions(entry)})


def respell(
    definition: str,
    *,
    table: tuple[str | None, str] | None = None,
    name: str | None = None,
    concurrently: bool = False,
    if_not_exists: bool = False,
    only: bool = False,
) -> str:
    statement = parse_one(definition)
    statement.idxname, statement.concurrent = name, concurrently
    statement.if_not_exists, statement.relation.inh = if_not_exists, not only
    if table:
        statement.relation.schemaname, statement.relation.relname = table
    return RawStream()(statement)


def with_included(definition: str, columns: Iterable[str]) -> str:
    statement = parse_one(definition)
    listed = ", ".join(map(qualified, sorted(columns)))
    statement.indexIncludingParams = parse_one(f"CREATE INDEX ON t ({listed})").indexParams
    return RawStream()(statement)


def without_last_key(definition: str) -> str:
    """The same index, if it has only one."""
    statement = parse_one(definition)
    statement.indexParams = statement.indexParams[:-1] or statement.indexParams
    return RawStream()(statement)


def unordered_forms(definition: str) -> list[str]:
    """A covering index with one or more of its last keys only included, so in no order.

    A partial one finds its rows by its predicate, so its first included column is tried as the key.
    """
    statement, forms = parse_one(definition), []
    included, other = {*parsed(definition).included}, (statement.indexIncludingParams or ())[:1]
    while included and len(keys := statement.indexParams) > 1 and keys[-1].name:
        included.add(keys[-1].name)
        statement.indexParams = keys[:-1]
        forms.append(with_included(RawStream()(statement), included))
    if other and statement.whereClause and (first := statement.indexParams[-1].name):
        statement.indexParams = other
        forms.append(with_included(RawStream()(statement), included - {other[0].name} | {first}))
    return forms


def with_test(definition: str, test: str) -> str:
    """The index with one more term in its predicate."""
    return index_set(f"{definition} {'AND' if parsed(definition).predicate else 'WHERE'} {test}")[0]


class ParsedIndex(Visitor):
    """The parts of a definition."""

    def __init__(self, definition: str) -> None:
        statement = parse_one(definition)
        self.table = qualified(statement.relation.schemaname, statement.relation.relname)
        self.method: str = statement.accessMethod
        self.is_unique: bool = statement.unique
        # A btree reads as well backwards, so only the directions relative to the first count.
        is_backwards = _is_descending(statement.indexParams[0])
        self.keys = [_key(element, is_backwards) for element in statement.indexParams]
        self.expressions = [element.expr for element in statement.indexParams if element.expr]
        self.included = {element.name for element in statement.indexIncludingParams or ()}
        self.predicate = RawStream()(statement.whereClause) if statement.whereClause else ""
        #: The predicate's terms, for comparing.
        self.tests = comparable_terms(self.predicate)
        self.is_one_expression = len(self.keys) == len(self.expressions) == 1
        #: The columns that are stored as they are, and all that are named.
        self.stored = self.included | {e.name for e in statement.indexParams if e.name}
        self.columns = set(self.stored)
        self(statement)

    def visit_ColumnRef(self, ancestors: Any, node: Any) -> None:
        self.columns.update(part.sval for part in node.fields[-1:] if isinstance(part, ast.String))

    def is_covered_by(self, other: ParsedIndex) -> bool:
        """Whether `other` is the same index, or one that starts with this one."""
        return (
            (self.method, {*self.tests}) == (other.method, {*other.tests})
            and self.keys == other.keys[: len(self.keys)]
            and self.included <= other.stored
            and (not self.is_unique or (other.is_unique and self.keys == other.keys))
        )


parsed = functools.lru_cache(maxsize=16384)(ParsedIndex)


@functools.lru_cache(maxsize=16384)
def _definitions(entry: str) -> tuple[str, ...]:
    try:
        words = tokens(entry)
        is_short = words and words[0].name != "CREATE"
        statements = parser.parse_sql(f"CREATE INDEX ON {entry}" if is_short else entry)
    except parser.ParseError as error:
        raise Rejected(f"cannot read the index {entry!r:.200}: {error.args[0]}") from None
    spelled = []
    for raw in statements:
        statement: Any = raw.stmt
        if not isinstance(statement, ast.IndexStmt) or "\0" in entry:
            raise Rejected(f"{entry!r:.200} is not just CREATE INDEX")
        statement.idxname, statement.concurrent, statement.if_not_exists = None, False, False
        spelled.append(RawStream()(statement))
    return tuple(spelled)


def _is_descending(element: Any) -> bool:
    return bool(element.ordering == enums.SortByDir.SORTBY_DESC)


def _key(element: Any, is_backwards: bool) -> tuple[Any, ...]:
    is_descending = _is_descending(element)
    unusual_nulls = enums.SortByNulls.SORTBY_NULLS_LAST
    if not is_descending:
        unusual_nulls = enums.SortByNulls.SORTBY_NULLS_FIRST
    return (
        element.name or comparable(element.expr),
        is_descending != is_backwards,
        element.nulls_ordering == unusual_nulls,
        [part.sval for part in (*(element.opclass or ()), *(element.collation or ()))],
    )
