"""The conditions on one table, sorted by the kind of index that can answer each."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pglast import ast, enums
from pglast.stream import RawStream

from unseat.sql.target.conditions import (
    aliases,
    column_names,
    constant_text,
    constants_in,
    elements,
    find_all,
    terms,
)
from unseat.sql.workload.statements import qualified

#: These have no operators of their own, so a plan casts them to the type whose they borrow.
_COMPARED_AS = {"varchar": "text", "cidr": "inet"}
_RANGES = ("<", "<=", ">", ">=")
_TRIGRAMS = ("~~", "~~*", "~", "~*", "%", "<%", "%>")
_VALUES = (ast.A_Const, ast.ParamRef, ast.FuncCall, ast.SQLValueFunction)
_CONTAINS = ("@>", "<@", "&&", "?", "?|", "?&", "@@", "@?")


class Key(NamedTuple):
    """A column or an expression, as CREATE INDEX spells it."""

    sql: str
    columns: tuple[str, ...]
    constants: tuple[str, ...] = ()
    is_expression: bool = False


class IndexPredicate(NamedTuple):
    """A test of a column against constants or its row, which could be a partial index's WHERE."""

    sql: str
    #: The column or expression that it tests.
    key: Key
    #: Empty for a test for NULL, or against another column.
    values: tuple[str, ...]
    is_equality: bool

    @property
    def column(self) -> str:
        return self.key.columns[0]


@dataclass
class ScanFilter:
    base_types: Mapping[str, str] = field(default_factory=dict)
    equal: list[Key] = field(default_factory=list)
    #: Compared with a range or a list, after which a btree's next key is no longer in order.
    ranges: list[Key] = field(default_factory=list)
    prefixes: list[Key] = field(default_factory=list)
    #: For GIN or GiST, each with its operator.
    searched: list[tuple[Key, str]] = field(default_factory=list)
    predicates: list[IndexPredicate] = field(default_factory=list)
    #: The arms of each OR, which a plan can answer with an index each.
    arms: list[ScanFilter] = field(default_factory=list)

    def read(self, term: Any, alias: str) -> None:
        if isinstance(term, ast.BoolExpr) and term.boolop == enums.BoolExprType.OR_EXPR:
            for argument in term.args or ():
                self.arms.append(arm := ScanFilter(self.base_types))
                for part in terms(argument):
                    arm.read(part, alias)
        elif isinstance(term, ast.A_Expr):
            self._read_comparison(term, alias)
        elif aliases(term) == {alias}:
            self._read_test(term)

    def _read_test(self, term: Any) -> None:
        inner = term
        if isinstance(term, ast.BoolExpr | ast.NullTest | ast.BooleanTest):
            inner = getattr(term, "args", [getattr(term, "arg", term)])[0]
        if not self._follows_a_column(inner) or not (key := key_of_node(inner, self.base_types)):
            return
        is_null_test = isinstance(term, ast.NullTest)
        values = () if is_null_test else ("true", "false")
        is_equality = not isinstance(term, ast.NullTest | ast.BooleanTest)
        self.predicates.append(IndexPredicate(unqualified(term), key, values, is_equality))
        if not key.is_expression:
            (self.ranges if is_null_test else self.equal).append(key)

    def _read_comparison(self, term: Any, alias: str) -> None:
        operator = term.name[-1].sval
        is_list = term.kind.name in ("AEXPR_OP_ANY", "AEXPR_OP_ALL")
        are_own = aliases(term.lexpr) == aliases(term.rexpr) == {alias}
        if are_own and operator in (*_RANGES, "=", "<>") and not any(find_all(term, _VALUES)):
            # No key can answer `stock < minimum`, but a partial index can.
            whole = Key(f"({unqualified(term)})", tuple(column_names(term)), is_expression=True)
            self.predicates.append(IndexPredicate(unqualified(term), whole, (), False))
        for subject, value in ((term.lexpr, term.rexpr), (term.rexpr, term.lexpr)):
            if aliases(subject) != {alias} or alias in aliases(value):
                continue
            if isinstance(subject, ast.RowExpr) and subject.args:
                subject = subject.args[0]
            if isinstance(value, ast.CollateClause) and operator in ("=", *_RANGES):
                # Only an index in that collation will do. hypopg can give one only to a column.
                bare = _without_relabelling(subject, self.base_types)
                if isinstance(bare, ast.ColumnRef):
                    subject, value = ast.CollateClause(bare, value.collname), value.arg
            if (key := key_of_node(subject, self.base_types)) is None:
                continue
            text = constant_text(value)
            if is_list and subject is term.rexpr:
                continue  # `5 = ANY(tags)` can use no index
            if operator == "=" and term.kind.name != "AEXPR_DISTINCT":
                (self.ranges if is_list else self.equal).append(key)
            elif operator in _RANGES:
                self.ranges.append(key)
            elif text and (text[0] not in "%_" if operator == "~~" else operator + text[0] == "~^"):
                self.prefixes.append(key)
            elif operator in (*_TRIGRAMS, *_CONTAINS):
                self.searched.append((key, "trigram" if operator in _TRIGRAMS else operator))
            is_plain = not key.is_expression or self._follows_a_column(subject)
            if operator in ("=", "<>", *_RANGES) and text is not None and is_plain:
                values = elements(text) if is_list else [text]
                is_equality = operator == "=" and not is_list
                predicate = IndexPredicate(unqualified(term), key, tuple(values), is_equality)
                self.predicates.append(predicate)

    def _follows_a_column(self, node: Any) -> bool:
        """Whether it is a column, perhaps in one case or with a constant for NULL: none fails."""
        if isinstance(node, ast.CoalesceExpr):
            first, *others = node.args or ()
            return None not in map(constant_text, others) and self._follows_a_column(first)
        if isinstance(node, ast.FuncCall) and node.funcname[-1].sval in ("lower", "upper"):  # type: ignore[index]
            return all(map(self._follows_a_column, node.args or ()))
        if _is_relabelled(node, "text"):
            types = {self.base_types.get(name) for name in column_names(node)}
            return types <= {"varchar", "bpchar", "citext"} and self._follows_a_column(node.arg)
        return isinstance(node, ast.ColumnRef)


def key_of_node(node: Any, base_types: Mapping[str, str]) -> Key | None:
    columns = tuple(column_names(node))
    if not columns or any(find_all(node, ast.ParamRef)):
        return None
    if isinstance(_without_relabelling(node, base_types), ast.ColumnRef):
        return Key(qualified(columns[0]), columns)
    return Key(f"({unqualified(node)})", columns, tuple(constants_in(node)), is_expression=True)


def _without_relabelling(node: Any, base_types: Mapping[str, str]) -> Any:
    is_cast = isinstance(node, ast.TypeCast) and isinstance(node.arg, ast.ColumnRef)
    kinds = [base_types.get(name, "") for name in column_names(node)] if is_cast else []
    return node.arg if kinds and _is_relabelled(node, kinds[0]) else node


def _is_relabelled(node: Any, base_type: str) -> bool:
    """Any other cast makes another value, which an index on the column does not hold."""
    to: Any = node.typeName if isinstance(node, ast.TypeCast) else None
    name = to and not to.typmods and "_" * bool(to.arrayBounds) + to.names[-1].sval
    return bool(name == _COMPARED_AS.get(base_type, base_type))


def unqualified(node: Any) -> str:
    bare = copy.deepcopy(node)
    for reference in find_all(bare, ast.ColumnRef):
        reference.fields = reference.fields[-1:]
    return RawStream()(bare)
