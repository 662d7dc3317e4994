"""One text for the spellings of an expression that the planner takes to be the same.

The catalog prints an index as it was written, and a plan prints the same test simplified.
"""

from __future__ import annotations

import copy
import functools
import re
from typing import Any

from pglast import ast, enums
from pglast.stream import RawStream
from pglast.visitors import Visitor

from unseat.sql.target.conditions import conjuncts, constant_text, without_casts

#: A value that needs no quotes, and means the same as any type, unlike 0.1 as a `real`.
_PLAIN = re.compile(r"(?!null$)[a-z_][\w.-]*|-?\d{1,7}", re.IGNORECASE)


def comparable(expression: Any) -> str:
    """It is only for comparing: without its casts it may not run."""
    return RawStream()(_Simplified()((copy.deepcopy(expression),))[0])


@functools.lru_cache(maxsize=4096)
def comparable_terms(*conditions: str) -> tuple[str, ...]:
    return tuple(comparable(term) for text in conditions if text for term in conjuncts(text))


class _Simplified(Visitor):
    def visit_FuncCall(self, ancestors: Any, call: Any) -> None:
        # pglast prints SIMILAR TO from the full name.
        if call.funcname[0].sval == "pg_catalog" and call.funcname[-1].sval != "similar_to_escape":
            call.funcname = call.funcname[1:]
        call.funcformat = enums.CoercionForm.COERCE_EXPLICIT_CALL
        call.args = call.args and tuple(map(_without_cast_to_text, call.args))

    def visit_A_Expr(self, ancestors: Any, test: Any) -> Any:
        sign, value = test.name[-1].sval, without_casts(test.rexpr)
        if test.kind.name in ("AEXPR_OP_ANY", "AEXPR_OP_ALL"):
            test.rexpr = _as_a_literal(value) or test.rexpr
        elif test.kind.name == "AEXPR_OP" and sign in ("=", "<>") and _is_boolean(value):
            if value.val.boolval == (sign == "="):
                return test.lexpr
            return ast.BoolExpr(boolop=enums.BoolExprType.NOT_EXPR, args=(test.lexpr,))
        return None


def _is_boolean(node: Any) -> bool:
    return isinstance(node, ast.A_Const) and isinstance(node.val, ast.Boolean)


def _without_cast_to_text(node: Any) -> Any:
    is_cast = isinstance(node, ast.TypeCast) and isinstance(node.arg, ast.A_Const)
    return node.arg if is_cast and node.typeName.names[-1].sval == "text" else node


def _as_a_literal(array: Any) -> Any:
    """`ARRAY['a', 'b']` as `'{a,b}'`, or None."""
    if isinstance(array, ast.A_ArrayExpr):
        values = [constant_text(element) or "" for element in array.elements or ()]
    else:
        values = (constant_text(array) or "")[1:-1].split(",")
    if not all(map(_PLAIN.fullmatch, values)):
        return None
    return ast.A_Const(isnull=False, val=ast.String(sval=f"{{{','.join(values)}}}"))
