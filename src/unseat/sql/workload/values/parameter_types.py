"""The types of `$n`, which pg_stat_statements loses when it takes the constants out.

The server infers most. Where it cannot, its errors guide a search among the usual types.
"""

from __future__ import annotations

import heapq
import itertools
import re
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from pglast import ast
from pglast.stream import RawStream

from unseat.sql.target.conditions import find_all, match
from unseat.sql.target.plans import marked
from unseat.sql.target.session import Rejected, TargetSession
from unseat.sql.workload.statements import parameter_count, parse_one, tokens

_USUAL = ("integer", "interval", "text", "timestamptz", "numeric", "boolean", "integer[]", "jsonb")
_TYPE_ERRORS = ("42883", "42725", "42804", "42P08", "42P18", "42846", "42809")
_UNDETERMINED = "42P18"
_MOST_TRIES = 800
_NEAREST = 6
_DEALLOCATE = "DEALLOCATE unseat_types"
_INFERRED = """
    SELECT parameter_types::text[] FROM pg_prepared_statements WHERE name = 'unseat_types'"""

_Declared = dict[int, str]


class _Refusal(NamedTuple):
    state: str
    message: str
    position: int


def parameter_types(
    session: TargetSession, select: str, numeric: Collection[int] = ()
) -> list[str]:
    """A type for each `$n` under which the SELECT is valid. Raises Rejected if there is none.

    numeric: the parameters whose real values look like numbers.
    """
    sql = marked(select)
    tree = parse_one(sql)
    places: dict[int, int] = {}
    for token in tokens(sql):
        if token.name == "PARAM":
            places.setdefault(int(sql[token.start + 1 : token.end + 1]), token.start)
    groups = _alike(tree, set(places))
    unused = {n: "text" for n in range(1, parameter_count(sql) + 1) if n not in places}
    start = unused | dict(_likely(tree))
    start |= {n: "integer" for group in groups for n in group if n in numeric}
    first = outcome = _prepare(session, sql, start)

    def distance(group: list[int], position: int) -> int:
        return min(abs(places[number] - position) for number in group)

    order = itertools.count()
    pending = [(0, next(order), start, outcome)]
    seen = set()
    while isinstance(outcome, _Refusal) and pending and next(order) < _MOST_TRIES:
        rank, _, declared, refusal = heapq.heappop(pending)
        assert isinstance(refusal, _Refusal)
        if refusal.state not in _TYPE_ERRORS or refusal in seen:
            continue
        seen.add(refusal)
        named = re.search(r"\$(\d+)", refusal.message) if refusal.state == _UNDETERMINED else None
        nearest = sorted(groups, key=lambda group: distance(group, refusal.position))[:_NEAREST]
        operands = re.search(r": (.+?) [^\w\s\"]+ (.+)$", refusal.message)
        kinds = dict.fromkeys([*_USUAL[:2], *(operands.groups() if operands else ()), *_USUAL])
        moves = [([int(named[1])], "text")] if named else itertools.product(nearest, kinds)
        for group, kind in moves:
            tried = declared | dict.fromkeys(group, kind)
            outcome = _prepare(session, sql, tried)
            if not isinstance(outcome, _Refusal):
                break
            # An error beside the parameters just changed is probably the change's own doing.
            closest = min(groups, key=lambda g: distance(g, outcome.position), default=group)
            is_solved = named or outcome.state == _UNDETERMINED or closest != group
            is_solved = is_solved and (named or all(outcome.position != r.position for r in seen))
            heapq.heappush(pending, (rank + (-1 if is_solved else 1), next(order), tried, outcome))
            if is_solved:
                break
    if isinstance(outcome, _Refusal):
        assert isinstance(first, _Refusal)
        raise Rejected(first.message)
    return outcome


def repeated_parameters(select: str) -> dict[int, str]:
    """The constant or other `$n` that a parameter must equal, as GROUP BY repeats an expression."""
    same: dict[int, str] = {}
    for block in find_all(parse_one(select), ast.SelectStmt):
        grouped = [*(block.groupClause or ()), *(block.distinctClause or ())]
        if block.distinctClause:
            grouped += [order.node for order in block.sortClause or ()]
        for expression in grouped:
            if isinstance(expression, ast.ParamRef | ast.A_Const):
                continue
            elsewhere = (block.targetList, block.havingClause, block.sortClause)
            for other in find_all(elsewhere, type(expression)):
                for number, node in (match(other, expression) or {}).items():
                    if getattr(node, "number", None) not in (number, *same):
                        same.setdefault(number, RawStream()(node))
    return same


def _prepare(session: TargetSession, sql: str, declared: _Declared) -> list[str] | _Refusal:
    types = ", ".join(declared.get(n, "unknown") for n in range(1, parameter_count(sql) + 1))
    prefix = f"PREPARE unseat_types {f'({types})' if types else ''} AS "
    try:
        session.run(prefix + sql)
    except Rejected as error:
        cause: Any = error.__context__
        position = int(cause.diag.statement_position or 0) - len(prefix) - 1
        return _Refusal(cause.sqlstate, str(error), position)
    session.cleanup.add(_DEALLOCATE)
    [[inferred]] = session.ask(_INFERRED)
    session.ask(_DEALLOCATE)
    session.cleanup.remove(_DEALLOCATE)
    return list(inferred)


def _likely(tree: Any) -> Iterator[tuple[int, str]]:
    """The types that the commonest idioms had, where the server would infer another or none."""
    for call in find_all(tree, ast.FuncCall):
        if call.funcname[-1].sval in ("count", "sum", "avg"):
            yield from ((n, "integer") for value in call.args or () for n in _results(value))
    for operation in find_all(tree, ast.A_Expr):
        left, right = operation.lexpr, operation.rexpr
        if operation.name[-1].sval not in tuple("+-*/") or not isinstance(right, ast.ParamRef):
            continue
        number = int(right.number or 0)
        if isinstance(left, ast.ParamRef):
            yield from ((n, "integer") for n in (int(left.number or 0), number))
        elif isinstance(left, ast.SQLValueFunction):
            yield number, "integer" if left.op and "DATE" in left.op.name else "interval"
        elif isinstance(left, ast.FuncCall) and left.funcname and left.funcname[-1].sval == "now":
            yield number, "interval"


def _alike(tree: Any, numbers: set[int]) -> list[list[int]]:
    """The parameters whose type is open, with those together that must have the same."""
    groups = [_results(node) for node in find_all(tree, (ast.CaseExpr, ast.A_ArrayExpr))]
    for block in find_all(tree, ast.SelectStmt):
        columns = zip(*(block.valuesLists or ()), strict=False)
        groups += [[n for value in column for n in _results(value)] for column in columns]
    for call in find_all(tree, ast.FuncCall):
        if call.funcname[-1].sval == "generate_series":
            groups.append([n for bound in (call.args or ())[:2] for n in _results(bound)])
    settled = {n for cast in find_all(tree, ast.TypeCast) for n in _results(cast.arg)}
    for operation in find_all(tree, ast.A_Expr):
        is_comparison = operation.name[-1].sval in (
            "=",
            "<>",
            "<",
            "<=",
            ">",
            ">=",
            "~~",
            "BETWEEN",
        )
        if is_comparison and isinstance(operation.lexpr, ast.ColumnRef):
            values = operation.rexpr if isinstance(operation.rexpr, tuple) else [operation.rexpr]
            settled |= {value.number or 0 for value in values if isinstance(value, ast.ParamRef)}
    alone = numbers - settled - {number for group in groups for number in group}
    return [group for group in groups if group] + [[number] for number in sorted(alone)]


def _results(node: Any) -> list[int]:
    """The parameters that an expression may give as its value."""
    if isinstance(node, ast.CaseExpr):
        arms = [*(when.result for when in node.args or ()), node.defresult]
        return [number for arm in arms for number in _results(arm)]
    if isinstance(node, ast.A_ArrayExpr):
        return [number for element in node.elements or () for number in _results(element)]
    return [int(node.number or 0)] if isinstance(node, ast.ParamRef) else []
