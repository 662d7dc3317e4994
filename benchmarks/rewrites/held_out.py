"""Further kinds of change, for mutants that the search is measured on and never tuned on."""

from pglast import ast, enums

from benchmarks.rewrites.mutants import first_changes
from unseat.sql.rewrites.syntax import changed, expression, function_name, integer_of

_AND, _OR = enums.BoolExprType.AND_EXPR, enums.BoolExprType.OR_EXPR
_OPERATORS = {"+": "-", "-": "+", "*": "+", "~~": "~~*"}


def held_out_changes(node, is_top):
    yield from first_changes(node, is_top)
    if isinstance(node, ast.SelectStmt):
        yield from _select_changes(node, is_top)
    elif isinstance(node, ast.BoolExpr) and node.boolop == _OR:
        yield "OR to AND", changed(node, boolop=_AND)
    elif isinstance(node, ast.CoalesceExpr):
        yield "drop coalesce", node.args[0]
    elif isinstance(node, ast.CaseExpr) and node.defresult:
        yield "drop ELSE", changed(node, defresult=None)
    elif isinstance(node, ast.WindowDef) and node.partitionClause:
        yield (
            "drop a partition key",
            changed(node, partitionClause=node.partitionClause[1:] or None),
        )
    elif function_name(node) == "count" and node.args and not node.agg_distinct:
        yield "count every row", changed(node, args=None, agg_star=True)
    elif isinstance(node, ast.A_Expr) and node.lexpr:
        operator = node.name[-1].sval
        if operator in _OPERATORS:
            kind = enums.A_Expr_Kind.AEXPR_OP
            other = changed(node, kind=kind, name=(ast.String(_OPERATORS[operator]),))
            yield "change an operator", other
        elif operator == "=" and node.kind == enums.A_Expr_Kind.AEXPR_OP:
            yield "equal to at most", changed(node, name=(ast.String("<="),))


def _select_changes(node, is_top):
    if node.all:
        yield "add DISTINCT", changed(node, all=False)
    for at in range(len(node.groupClause or ())):
        rest = node.groupClause[:at] + node.groupClause[at + 1 :]
        yield "drop a group key", changed(node, groupClause=rest or None)
    if node.sortClause and (is_top or node.limitCount):
        *first, last = node.sortClause
        up, down = enums.SortByDir.SORTBY_ASC, enums.SortByDir.SORTBY_DESC
        last = changed(last, sortby_dir=up if last.sortby_dir == down else down)
        yield "turn a sort key", changed(node, sortClause=(*first, last))
    if integer_of(node.limitCount) and not node.limitOffset:
        yield "skip a row", changed(node, limitOffset=expression("1"))
