"""What an index can do to a write: refuse its row, or make it read a long chain of pages."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from pglast import ast, enums
from pglast.stream import RawStream

from unseat.sql.indexes.definitions import ParsedIndex
from unseat.sql.target.catalog import (
    LONG_BYTES,
    MOST_CHARACTERS,
    Column,
    Table,
    TableCatalog,
    on_a_sample,
)
from unseat.sql.target.conditions import column_names, conjuncts, find_all
from unseat.sql.target.session import Rejected, TargetSession
from unseat.sql.workload.statements import qualified

#: The room, in characters, of a further column's header and padding, or of a fixed-width value.
_FOR_EACH_COLUMN = 5
_MD5_AS_CHARACTERS = 32 // 4
_TEXT = ("text", "varchar", "bpchar", "citext")
_COMPARISONS = ("=", "<>", "<", "<=", ">", ">=", "~~", "~~*", "~", "~*")
_OF_ANY_LENGTH = re.compile(r"^(text|character|citext|jsonb|bytea|tsvector)|\[\]$")
#: A function of the user's own may be thousands of times slower than one of Postgres's.
_SAMPLE_FOR_OWN_FUNCTIONS = 0.01
#: The types that each integer type can take every value of.
_FITS = {"int2": ("smallint",), "int4": ("smallint", "integer")}
_FITS["int8"] = (*_FITS["int4"], "bigint")
_NUMBERS = (*_FITS["int8"], "numeric", "real", "double")
#: Postgres's own immutable functions that refuse some values of their arguments' types.
_REFUSING = re.compile(r"jsonb?_array_length|sqrt|ln|log(10)?|div|mod|decode|make_\w+|\w+range")
#: Errors of privileges, names, a read-only transaction and the stack, and so not of the rows.
_NOT_THE_DATA = ("42", "0A", "25", "54001")
# An extension such as citext adds its own forms of Postgres's functions.
_IS_OWN = """
    SELECT bool_and(p.oid >= 16384) OR bool_or(p.oid >= 16384 AND deptype IS NULL) FROM pg_proc p
    LEFT JOIN pg_depend ON classid = p.tableoid AND objid = p.oid AND deptype = 'e'
    WHERE proname = %s"""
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
    is_too_long = sum(length for length, _ in held) + others > MOST_CHARACTERS
    return {name for _, name in held} if is_too_long else set()


def is_crowded(index: ParsedIndex, columns: Mapping[str, Column]) -> bool:
    """A hash index keeps equal values in one chain of pages, which each insert of one walks."""
    repeats = (columns[name].most_repeats for name in index.columns & columns.keys())
    return index.method == "hash" and max(repeats, default=0) > _MOST_REPEATS


def fallible(expressions: Sequence[Any], predicate: str, table: Table) -> Iterator[str]:
    """The parts of an index's expressions and predicate that raise an error for some values."""
    parts = (*expressions, *(conjuncts(predicate) if predicate else ()))
    for cast in find_all(parts, ast.TypeCast):
        kinds = (table.column_types.get(name, "") for name in column_names(cast.arg))
        if any(_may_refuse(cast.typeName.names[-1].sval, kind) for kind in kinds):
            yield RawStream()(cast)
    for operation in find_all(parts, ast.A_Expr):
        sign, (left, right) = operation.name[-1].sval, (operation.lexpr, operation.rexpr)
        types = {table.column_types.get(name) for name in column_names((left, right))}
        may_overflow = sign == "*" and types and types <= {*_FITS["int4"]}
        if (may_overflow and not (_is_widened(left) or _is_widened(right))) or (
            sign in ("/", "%") and column_names(right)
        ):
            yield RawStream()(operation)
    for call in find_all(parts, ast.FuncCall):
        name = call.funcname[-1].sval
        is_zone = name == "timezone" and column_names(call.args[0])
        if is_zone or (_REFUSING.fullmatch(name) and column_names(call)):
            yield RawStream()(call)


def _may_refuse(wanted: str, given: str) -> bool:
    if given.startswith(("text", "character", "json", "hstore")):
        return wanted not in _TEXT
    return wanted in _FITS and given.startswith(_NUMBERS) and given not in _FITS[wanted]


def _is_widened(node: Any) -> bool:
    if isinstance(node, ast.TypeCast):
        return node.typeName.names[-1].sval not in ("int2", "int4")  # type: ignore[index, union-attr]
    return isinstance(node, ast.A_Const) and isinstance(node.val, ast.Float)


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
        return 0 if node.name[-1].sval in _COMPARISONS else None  # type: ignore[index]
    if isinstance(node, ast.NullTest):
        return 0
    limits = node.typeName.typmods if isinstance(node, ast.TypeCast) and node.typeName else None
    return _few(limits[0]) if limits else None


def _few(count: Any) -> int | None:
    value = getattr(count, "val", None)
    number = (value.ival or 0) if isinstance(value, ast.Integer) else -1
    return number if 0 <= number <= MOST_CHARACTERS else None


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
