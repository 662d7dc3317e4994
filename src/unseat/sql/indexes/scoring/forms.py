"""Values that change which index a call can use: a JSON member's name, and a filter's NULL.

pg_stat_statements makes one statement of the searches by several members of a document, and an
application makes one of several searches with `$1 IS NULL OR name = $1`.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from pglast import ast

from unseat.sql.target.conditions import constants_in, find_all, without_casts
from unseat.sql.workload.statements import parse_one

_OPERATORS = ("->", "->>", "#>", "#>>")
_FUNCTIONS = [f"json{b}_extract_path{text}" for b in ("", "b") for text in ("", "_text")]


def form_of(select: str) -> tuple[Hashable, ...]:
    """The same for calls that can use the same indexes. It is empty if all calls can."""
    tree = parse_one(select)
    tested = (without_casts(test.arg) for test in find_all(tree, ast.NullTest))
    return *members_in(tree), *(one.isnull for one in tested if isinstance(one, ast.A_Const))


def members_in(tree: Any) -> list[str]:
    names = [one.rexpr for one in find_all(tree, ast.A_Expr) if one.name[-1].sval in _OPERATORS]
    calls = find_all(tree, ast.FuncCall)
    names += [(call.args or ())[1:] for call in calls if call.funcname[-1].sval in _FUNCTIONS]
    return constants_in(tuple(names))
