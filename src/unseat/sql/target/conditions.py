"""The conditions in a plan or an index, as syntax trees."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pglast import ast, enums, parser

from unseat.sql.target.session import Rejected
from unseat.sql.workload.statements import parse_one, tokens

#: The fields of a plan's node that hold conditions.
FIELDS = ("Filter", "Index Cond", "Recheck Cond", "Join Filter", "Hash Cond", "Merge Cond")
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "<@": "@>"}


def conjuncts(text: str) -> list[Any]:
    """The terms of an AND. A term that is not SQL, such as `hashed SubPlan 1`, is left out."""
    with suppress(Rejected):
        return terms(parse_one(f"SELECT WHERE {text}").whereClause)
    found, depth, start = [], 0, 1
    with suppress(parser.ParseError):
        for token in tokens(text):
            depth += {"ASCII_40": 1, "ASCII_41": -1}.get(token.name, 0)
            if (token.name, depth) in (("AND", 1), ("ASCII_41", 0)):
                with suppress(Rejected):
                    found.append(parse_one(f"SELECT WHERE {text[start : token.start]}").whereClause)
                start = token.end + 1
    return found


def terms(node: Any, joined_by: Any = enums.BoolExprType.AND_EXPR) -> list[Any]:
    if isinstance(node, ast.BoolExpr) and node.boolop == joined_by:
        return [term for argument in node.args or () for term in terms(argument, joined_by)]
    return [node]


def find_all(node: Any, kind: Any, *, nested: bool = True) -> Iterator[Any]:
    """The nodes of a class in a tree, in order. Without `nested`, none that is inside another."""
    pending = [node]
    while pending:
        item = pending.pop()
        if isinstance(item, kind):
            yield item
            if not nested:
                continue
        if isinstance(item, tuple):
            pending += reversed(item)
        elif isinstance(item, ast.Node):
            pending += reversed(_children(item))


def without_casts(node: Any) -> Any:
    while isinstance(node, ast.TypeCast):
        node = node.arg
    return node


def column_names(node: Any) -> list[str]:
    last = (reference.fields[-1] for reference in find_all(node, ast.ColumnRef))
    return [str(part.sval) for part in last if isinstance(part, ast.String)]


def aliases(node: Any) -> set[str]:
    references = find_all(node, ast.ColumnRef)
    return {ref.fields[-2].sval if len(ref.fields) > 1 else "" for ref in references}


def mirrored(operator: str) -> str:
    """The operator for a comparison whose sides are swapped."""
    return _MIRRORED.get(operator, operator)


def constant_text(node: Any) -> str | None:
    """The value of a constant, as its type's input function would read it."""
    node = without_casts(node)
    if not isinstance(node, ast.A_Const) or node.isnull:
        return None
    [value] = _children(node.val)
    return str(value).lower() if isinstance(value, bool) else str(value)


def constants_in(node: Any) -> list[str]:
    """An array's elements stand for it, as a plan makes one of `ARRAY['a', 'b']` or a VARIADIC."""
    texts = (constant_text(constant) or "" for constant in find_all(node, ast.A_Const))
    return [element for text in texts for element in elements(text)]


def elements(text: str) -> list[str]:
    """Of an array as the server writes it. Any other text is its own only element."""
    is_array = text.startswith("{") and text.endswith("}")
    return [part.strip('"') for part in text.strip("{}").split(",")] if is_array else [text]


def match(pattern: Any, other: Any) -> dict[int, Any] | None:
    """What `other` has in the place of each `$n`, if it is otherwise the same expression."""
    pattern, other = without_casts(pattern), without_casts(other)
    if isinstance(pattern, ast.ParamRef) and isinstance(other, ast.A_Const | ast.ParamRef):
        return {int(pattern.number or 0): other}
    if type(pattern) is not type(other):
        return None
    if isinstance(pattern, ast.ColumnRef):
        return {} if pattern.fields and pattern.fields[-1] == other.fields[-1] else None
    if not isinstance(pattern, tuple | ast.Node):
        return {} if pattern == other else None
    ours, theirs = (
        part if isinstance(part, tuple) else _children(part) for part in (pattern, other)
    )
    if len(ours) != len(theirs):
        return None
    found: dict[int, Any] = {}
    for one, another in zip(ours, theirs, strict=True):
        if (more := match(one, another)) is None:
            return None
        found |= more
    return found


def _children(node: Any) -> list[Any]:
    return [
        getattr(node, name)
        for name in node
        if not name.endswith(("location", "list_start", "list_end"))
    ]
