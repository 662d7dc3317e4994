"""Which column each `$n` is compared with, read from the statement's generic plan.

The planner has already resolved aliases, views and CTEs.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pglast import ast, enums

from unseat.sql.target import conditions
from unseat.sql.target.catalog import Table, TableCatalog
from unseat.sql.target.conditions import (
    column_names,
    constant_text,
    find_all,
    mirrored,
    without_casts,
)
from unseat.sql.target.plans import explain, nodes, without_indexes
from unseat.sql.target.session import TargetSession
from unseat.sql.workload.shapes import bind

#: A plan also calls its subqueries' results `$0`, `$1`, ..., so ours are numbered from here.
SHIFT = 100


@dataclass
class ParameterUse:
    table: Table
    alias: str
    column: str
    #: The column itself, or an expression of it such as `lower(email)`.
    subject: Any
    operator: str
    #: The other side, and the parameters in it.
    value: Any
    numbers: list[int]
    is_list: bool
    #: Which term of the AND it is in. Those of one OR share a number.
    term: int

    @property
    def side(self) -> str:
        """For an end of a range, `<` or `>`."""
        is_range = self.operator[0] in "<>" and self.operator not in ("<>", "<@", "<->")
        return self.operator[0] if is_range else ""


def comparisons_in(
    session: TargetSession, catalog: TableCatalog, select: str, types: Sequence[str]
) -> list[ParameterUse]:
    shifted = bind(select, [f"${SHIFT + number}" for number in range(1, len(types) + 1)])
    with without_indexes(session):
        plan = explain(session, shifted, verbose=True, types=["integer"] * SHIFT + list(types))
    tables = catalog.scanned(nodes(plan))
    found: dict[tuple[int, ...], ParameterUse] = {}
    other_ends = []
    texts = (text for node in nodes(plan) for text in map(node.get, conditions.FIELDS) if text)
    for at, term in enumerate(term for text in texts for term in conditions.conjuncts(text)):
        for operation in find_all(term, ast.A_Expr):
            for comparison in _read(operation, tables, at):
                first = found.setdefault(key := tuple(comparison.numbers), comparison)
                # A join repeats the test on its other side. Only the larger shows the skew.
                if comparison.operator == "=" and comparison.table.rows > first.table.rows:
                    found[key] = comparison
                elif {first.side, comparison.side} == {"<", ">"}:  # `starts <= $1 AND ends > $1`
                    other_ends.append(comparison)
    return [*other_ends, *found.values()]


def numbers_in(node: Any) -> list[int]:
    return [p.number - SHIFT for p in find_all(node, ast.ParamRef) if p.number > SHIFT]


def constants_of_indexes(comparisons: Sequence[ParameterUse], columns: set[str]) -> dict[int, str]:
    """The constants that an existing partial or expression index shows some `$n` to have been.

    Of several partial indexes, the one with most keys among the statement's `columns` is meant.
    """
    known: dict[int, str] = {}
    for comparison in comparisons:
        indexes = comparison.table.indexes.values()
        for index in sorted(indexes, key=lambda index: -len(index.stored & columns)):
            for expression in index.expressions:
                for number, node in (
                    conditions.match(comparison.subject, expression) or {}
                ).items():
                    known.setdefault(number - SHIFT, constant_text(node) or "")
            for term in conditions.conjuncts(index.predicate) if index.predicate else ():
                values = _allowed(term, comparison)
                for at, number in enumerate(comparison.numbers if values else ()):
                    known.setdefault(number, values[at % len(values)])
    return known


def _read(operation: Any, tables: dict[str, Table], term: int) -> Iterator[ParameterUse]:
    operator = operation.name[-1].sval
    sides = [(operation.lexpr, operation.rexpr, operator)]
    if isinstance(operation.lexpr, ast.RowExpr) and isinstance(operation.rexpr, ast.RowExpr):
        pairs = zip(operation.lexpr.args or (), operation.rexpr.args or (), strict=True)
        sides = [(left, right, operator) for left, right in pairs]
    sides.append((operation.rexpr, operation.lexpr, mirrored(operator)))
    for subject, value, spelled in sides:
        alias = min(conditions.aliases(subject), default="")
        columns = column_names(subject)
        if (
            alias in tables
            and not tables[alias].obstacle
            and columns
            and numbers_in(value)
            and not column_names(value)
        ):
            is_list = operation.kind.name in ("AEXPR_OP_ANY", "AEXPR_OP_ALL") or _is_unnested(value)
            place, numbers = (tables[alias], alias, columns[0]), numbers_in(value)
            yield ParameterUse(*place, subject, spelled, value, numbers, is_list, term)


def _is_unnested(value: Any) -> bool:
    call = without_casts(value)
    if not isinstance(call, ast.FuncCall) or not call.funcname or not call.args:
        return False
    is_whole = isinstance(without_casts(call.args[0]), ast.ParamRef | ast.A_ArrayExpr)
    return call.funcname[-1].sval == "unnest" and is_whole


def _allowed(term: Any, comparison: ParameterUse) -> list[str]:
    """The values for which a comparison implies a term of an index's predicate."""
    if column_names(term) != [comparison.column]:
        return []
    if isinstance(term, ast.ColumnRef):
        return ["true"]
    if isinstance(term, ast.BoolExpr) and term.boolop == enums.BoolExprType.NOT_EXPR:
        return ["false"]
    if not isinstance(term, ast.A_Expr) or not term.name:
        return []
    if term.name[-1].sval != comparison.operator:
        return []
    value = without_casts(term.rexpr)
    listed = value.elements if isinstance(value, ast.A_ArrayExpr) else [value]
    return [text for item in listed or () if (text := constant_text(item)) is not None]
