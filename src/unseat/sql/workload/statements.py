"""What Postgres's own parser says about SQL text."""

import functools
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pglast import ast, parser
from pglast.stream import maybe_double_quote_name

from unseat.sql.target.session import Rejected

_MOMENTS = ("now", "today", "tomorrow", "yesterday")
_COMMENTS = ("SQL_COMMENT", "C_COMMENT")
_STARTS_A_SELECT = re.compile(r"\s*(?:select|with)\b", re.IGNORECASE)
_MAY_WRITE_OR_LOCK = re.compile(r"(?<![a-z_])(?:into|update|delete|for)\b|\0", re.IGNORECASE)


@dataclass
class Mentions:
    """The names in some SQL. They are not resolved, so a CTE counts among the relations."""

    relations: set[str] = field(default_factory=set)
    functions: set[str] = field(default_factory=set)
    operators: set[str] = field(default_factory=set)
    columns: set[str] = field(default_factory=set)
    #: Names after a dot. `(x).f` is a column, or else a call of `f(x)`.
    attributes: set[str] = field(default_factory=set)
    types: set[str] = field(default_factory=set)
    samples: bool = False
    #: Whether it has a keyword such as CURRENT_DATE, or a literal such as 'today'.
    has_clock_word: bool = False
    #: Whether it has a keyword such as CURRENT_USER.
    has_session_word: bool = False

    def add(self, sql: str) -> None:
        try:
            tree = json.loads(parser.parse_sql_json(sql))
        except parser.ParseError:
            return
        for kind, node in walk(tree):
            if kind == "RangeVar":
                self.relations.add(qualified(node.get("schemaname"), node["relname"]))
            elif kind == "FuncCall":
                self.functions.update(_names(node["funcname"])[-1:])
            elif kind == "A_Expr":
                self.operators.update(_names(node["name"])[-1:])
            elif kind in ("SubLink", "SortBy"):
                self.operators.update(_names(node.get("operName") or node.get("useOp", []))[-1:])
            elif kind == "ColumnRef":
                self.columns.update(_names(node["fields"])[-1:])
                self.attributes.update(_names(node["fields"])[1:])
            elif kind == "A_Indirection":
                self.attributes.update(_names(node["indirection"]))
            elif kind == "typeName":
                self.types.update(_names(node["names"])[-1:])
            elif kind == "RangeTableSample":
                self.samples = True
            elif kind == "SQLValueFunction" and not re.search("DATE|TIME", node["op"]):
                self.has_session_word = True
            elif kind == "SQLValueFunction" or (kind == "sval" and node.get("sval") in _MOMENTS):
                self.has_clock_word = True


def walk(tree: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each node of a JSON parse tree, under its type or the field that holds it."""
    pending = [tree]
    while pending:
        item = pending.pop()
        if isinstance(item, list):
            pending += item
        elif isinstance(item, dict):
            yield from ((key, node) for key, node in item.items() if isinstance(node, dict))
            pending += item.values()


def parse_one(sql: str) -> Any:
    """The syntax tree of a single statement."""
    if "\0" in sql:
        raise Rejected("SQL cannot hold a NUL character")
    try:
        statements = parser.parse_sql(sql)
    except parser.ParseError as error:
        raise Rejected(error.args[0]) from None
    if len(statements) != 1:
        raise Rejected(f"expected one statement, but found {len(statements)}")
    return statements[0].stmt


def is_plain_select(sql: str) -> bool:
    """Whether it is surely one SELECT that neither writes nor locks. It builds no syntax tree."""
    if not _STARTS_A_SELECT.match(sql) or _MAY_WRITE_OR_LOCK.search(sql):
        return False
    try:
        return len(parser.split(sql, only_slices=True)) == 1
    except parser.ParseError:
        return False


def only_select(sql: str, *, parameters: bool = False) -> str:
    """The text of one SELECT that neither writes nor locks, fit to stand in parentheses."""
    if not isinstance(parse_one(sql), ast.SelectStmt):
        raise Rejected("only a SELECT is allowed")
    for kind, node in walk(json.loads(parser.parse_sql_json(sql))):
        if kind == "intoClause":
            raise Rejected("SELECT INTO would create a table")
        if kind == "LockingClause":
            raise Rejected("FOR UPDATE and FOR SHARE would lock rows")
        if kind == "ctequery" and "SelectStmt" not in node:
            raise Rejected("a WITH clause that writes is not allowed")
        if kind == "ParamRef" and not parameters:
            raise Rejected("a query with $1 parameters cannot be run: write values in their place")
    words = [token for token in tokens(sql) if token.name != "ASCII_59"]
    return sql[words[0].start : words[-1].end + 1]


def tokens(sql: str) -> list[parser.Token]:
    return [token for token in parser.scan(sql) if token.name not in _COMMENTS]


@functools.lru_cache(maxsize=4096)
def parameter_count(sql: str) -> int:
    found = (token for token in parser.scan(sql) if token.name == "PARAM") if "$" in sql else ()
    return max((int(sql[token.start + 1 : token.end + 1]) for token in found), default=0)


def qualified(*parts: str | None) -> str:
    return ".".join(maybe_double_quote_name(part) for part in parts if part)


def _names(nodes: list[dict[str, Any]]) -> list[str]:
    return [node["String"]["sval"] for node in nodes if "String" in node]
