"""Wrong rewrites, each made by one small change to a query's syntax tree."""

from pglast import ast, enums

from unseat.sql.rewrites.syntax import (
    changed,
    descendants,
    expression,
    function_name,
    integer_of,
    sql_of,
    with_children,
)
from unseat.sql.workload.statements import parse_one

_COMPARISONS = {"<": "<=", "<=": "<", ">": ">=", ">=": ">", "<>": ">", "=": ">="}
_AGGREGATES = {"min": "max", "max": "min", "sum": "max", "avg": "min", "rank": "dense_rank"}
_JOINS = {
    enums.JoinType.JOIN_INNER: enums.JoinType.JOIN_LEFT,
    enums.JoinType.JOIN_LEFT: enums.JoinType.JOIN_INNER,
    enums.JoinType.JOIN_FULL: enums.JoinType.JOIN_LEFT,
}


def mutants(sql, changes):
    """Pairs of a kind of change and a function that gives the changed SQL."""
    statement = parse_one(sql)
    for node in descendants(statement):
        for kind, other in changes(node, node is statement):
            yield kind, lambda node=node, other=other: sql_of(_swapped(statement, node, other))


def _swapped(tree, old, new):
    return new if tree is old else with_children(tree, lambda child: _swapped(child, old, new))


def first_changes(node, is_top):
    if isinstance(node, ast.BoolExpr) and len(node.args) > 1:
        for at in range(len(node.args)):
            rest = node.args[:at] + node.args[at + 1 :]
            yield "drop a predicate", changed(node, args=rest) if rest[1:] else rest[0]
    elif isinstance(node, ast.SelectStmt):
        yield from _select_changes(node, is_top)
    elif isinstance(node, ast.JoinExpr) and node.jointype in _JOINS and node.quals:
        yield "change a join", changed(node, jointype=_JOINS[node.jointype])
    elif isinstance(node, ast.A_Expr):
        yield from _operator_changes(node)
    elif (name := function_name(node)) in _AGGREGATES:
        yield "change an aggregate", changed(node, funcname=(ast.String(_AGGREGATES[name]),))
    if function_name(node) in ("count", "sum", "avg") and node.args and not node.over:
        kind = "drop DISTINCT" if node.agg_distinct else "change an aggregate"
        yield kind, changed(node, agg_distinct=not node.agg_distinct)


def _select_changes(node, is_top):
    if node.distinctClause == (None,):
        yield "drop DISTINCT", changed(node, distinctClause=None)
    if node.op == enums.SetOperation.SETOP_UNION and not node.all:
        yield "drop DISTINCT", changed(node, all=True)
    if node.sortClause and (is_top or node.limitCount):
        yield "drop a sort", changed(node, sortClause=None)
        if node.sortClause[1:]:
            yield "drop a sort", changed(node, sortClause=node.sortClause[:-1])
    if limit := integer_of(node.limitCount):
        yield "change a bound", changed(node, limitCount=expression(str(limit - 1)))
    for clause in ("whereClause", "havingClause"):
        if getattr(node, clause) and not isinstance(getattr(node, clause), ast.BoolExpr):
            yield "drop a predicate", changed(node, **{clause: None})


def _operator_changes(node):
    operator = node.name[-1].sval
    if node.kind == enums.A_Expr_Kind.AEXPR_OP and operator in _COMPARISONS:
        yield "change a comparison", changed(node, name=(ast.String(_COMPARISONS[operator]),))
        if (number := integer_of(node.rexpr)) is not None:
            yield "change a bound", changed(node, rexpr=expression(str(number + 1)))
    elif node.kind == enums.A_Expr_Kind.AEXPR_BETWEEN:
        low, high = node.rexpr
        yield "change a bound", changed(node, rexpr=(low, expression(f"({sql_of(high)}) - 1")))
    elif node.kind == enums.A_Expr_Kind.AEXPR_IN and node.rexpr[1:]:
        yield "drop a predicate", changed(node, rexpr=node.rexpr[:-1])
