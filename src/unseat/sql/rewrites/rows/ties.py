"""Whether a LIMIT or OFFSET cuts through tied rows, which leaves a result to chance."""

from contextlib import suppress
from typing import Any

from pglast import ast, enums
from pglast.stream import RawStream
from pglast.visitors import Visitor

from unseat.sql.rewrites.rows.comparable import original_rows
from unseat.sql.rewrites.syntax import alias_of, descendants, names_in
from unseat.sql.target.session import Rejected, TargetSession
from unseat.sql.workload.statements import parse_one

_FROM_ITEMS = (ast.RangeVar, ast.RangeSubselect, ast.JoinExpr)
#: The attributes of a node that reach columns without their names.
_BY_POSITION = ("colnames", "aliascolnames", "isNatural")


def cuts_through_ties(session: TargetSession, sql: str, *, only_subqueries: bool = False) -> bool:
    statement = parse_one(sql)
    limited = _Limited()
    limited(statement)
    for select in limited.found:
        if only_subqueries and select is statement:
            continue
        with suppress(Rejected):  # a correlated subquery cannot be run alone
            alone = _standing_alone(select, statement)
            columns = session.columns(alone)
            read = _columns_read(select, statement, [name for name, _ in columns])
            rows = original_rows(parse_one(alone), columns, read=read)
            if session.run(f"SELECT bool_or(is_arbitrary) FROM ({rows}) AS edges")[0][0]:
                return True
    return False


class _Limited(Visitor):
    def __init__(self) -> None:
        self.found: list[Any] = []

    def visit_SelectStmt(self, ancestors: Any, node: Any) -> None:
        holder = ancestors.node
        only_existence = (
            isinstance(holder, ast.SubLink)
            and holder.subLinkType == enums.SubLinkType.EXISTS_SUBLINK
        )
        if (node.limitCount or node.limitOffset) and not only_existence:
            self.found.append(node)


def _columns_read(select: Any, statement: Any, names: list[str]) -> list[int] | None:
    """The numbers of the columns of a subquery in FROM, or a CTE, that the rest may name."""
    inside = set(map(id, descendants(select)))
    outside = [node for node in descendants(statement) if id(node) not in inside]
    if not any(
        select is getattr(node, "subquery", getattr(node, "ctequery", None)) for node in outside
    ):
        return None
    named = {names_in(node)[-1] for node in outside if isinstance(node, ast.ColumnRef)}
    named |= {name.sval for node in outside for name in getattr(node, "usingClause", None) or ()}
    whole_rows = {"*", *map(alias_of, (n for n in outside if isinstance(n, _FROM_ITEMS)))}
    if named & whole_rows or any(getattr(n, way, None) for n in outside for way in _BY_POSITION):
        return None
    return [number for number, name in enumerate(names, 1) if name in named]


def _standing_alone(select: Any, statement: Any) -> str:
    """A subquery's text, with the CTEs that it may name."""
    alone = parse_one(RawStream()(select))
    alone.withClause = alone.withClause or statement.withClause
    return RawStream()(alone)
