"""Following a query's expressions and conditions down to the columns of its tables."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from pglast import ast, enums

from unseat.sql.rewrites.search.outline import UNKNOWN, Condition, Outline, Term, merged
from unseat.sql.rewrites.syntax import (
    changed,
    descendants,
    expression,
    function_name,
    integer_of,
    names_in,
    sql_of,
    with_children,
)

Fields = list[tuple[str, Term]]

# An aggregate is read as if its group had one row.
_AS_THEIR_ARGUMENT = {"sum", "avg", "min", "max", "bool_and", "bool_or", "every"}
_COUNTS = {"count", "row_number", "rank", "dense_rank"}
_NOT_EVALUABLE = re.compile(r".*_agg|stddev.*|var_.*|variance|grouping|unnest|generate_.*")
_COMPUTED = (ast.A_Expr, ast.FuncCall, ast.TypeCast, ast.SQLValueFunction, ast.A_ArrayExpr)
_TESTS = (
    enums.SubLinkType.EXISTS_SUBLINK,
    enums.SubLinkType.ALL_SUBLINK,
    enums.SubLinkType.ANY_SUBLINK,
)
_ROWS = "(1::bigint /* rows */)"
_COMPARISON = re.compile(r"[<=>]+|.*BETWEEN.*")
_HOLE = re.compile(r"unseat_hole_(\d+)")
_ATOM = re.compile(r"\w+|'[^']*'")
_LONGEST_FORM = 20_000


@dataclass
class Scope:
    """What a SELECT can name."""

    outer: Scope | None = None
    sources: list[tuple[str | None, Fields]] = field(default_factory=list)
    #: Each CTE, with the scope in which it was written.
    ctes: dict[str, tuple[Any, Scope]] = field(default_factory=dict)

    def lookup(self, names: list[str]) -> Fields:
        """One column, or all those of a star or of a whole row."""
        *qualifier, name = names
        found = [
            (column, term)
            for alias, fields in self.sources
            for column, term in fields
            if qualifier in ([], [alias]) and name in ("*", column)
        ]
        if found:
            return found if name == "*" else found[:1]
        whole_row = next((fields for alias, fields in self.sources if [alias] == names), [])
        return whole_row or (self.outer.lookup(names) if self.outer else [])

    def cte(self, name: str) -> tuple[Any, Scope] | None:
        return self.ctes.get(name) or (self.outer.cte(name) if self.outer else None)


@dataclass
class TermReader:
    """Reads the expressions of one SELECT. What they add to its conditions goes in `block`."""

    outline: Outline
    scope: Scope
    block: Condition
    subquery: Callable[[Any, Scope], tuple[Fields, Condition]]

    def condition(self, node: Any) -> Condition:
        if isinstance(node, ast.BoolExpr):
            parts = [self.condition(argument) for argument in node.args or ()]
            if node.boolop == enums.BoolExprType.NOT_EXPR:
                return Condition("not", parts)
            return Condition("any" if node.boolop == enums.BoolExprType.OR_EXPR else "all", parts)
        if isinstance(node, ast.SubLink) and node.subLinkType in _TESTS:
            return self._membership(node)
        if isinstance(node, ast.A_Expr) and node.lexpr and isinstance(node.rexpr, ast.Node):
            operator = sql_of(changed(node, lexpr=_hole(0), rexpr=_hole(1)))
            sides = [node.lexpr, node.rexpr]
            if node.kind == enums.A_Expr_Kind.AEXPR_OP and not any(map(_is_row, sides)):
                terms = [self.term(side) for side in sides]
                self._note_sizes(node, merged(terms))
                return self._compared(operator, terms)
        term = self.term(node)
        self._note_sizes(node, term)
        self.outline.link(term)
        return self.outline.test(term)

    def term(self, node: Any) -> Term:
        holes: list[Term] = []
        constants: set[str] = set()
        if isinstance(node, ast.ColumnRef):
            return self._column(node)
        template = sql_of(self._with_holes(node, holes, constants))
        term = _filled(template, holes, constants)
        self.outline.use(term)
        return term

    def _compared(self, template: str, sides: list[Term]) -> Condition:
        if template == "unseat_hole_0 = unseat_hole_1":
            return self.outline.equal(*sides)
        self.outline.link(*sides)
        return self.outline.test(_filled(template, sides, set()))

    def _membership(self, node: Any) -> Condition:
        fields, block = self.subquery(node.subselect, self.scope)
        if node.testexpr:
            operator = node.operName[-1].sval if node.operName else "="
            tested = node.testexpr.args if _is_row(node.testexpr) else [node.testexpr]
            for left, (_, right) in zip(tested, fields, strict=False):
                template = f"unseat_hole_0 {operator} unseat_hole_1"
                block.parts.append(self._compared(template, [self.term(left), right]))
        return block

    def _column(self, node: Any) -> Term:
        found = [term for _, term in self.scope.lookup(names_in(node))]
        self.outline.use(merged(found))
        return found[0] if len(found) == 1 else Term()

    def _with_holes(self, node: Any, holes: list[Term], constants: set[str]) -> Any:
        """The expression with a numbered hole for all that is not plain SQL over constants."""

        def hole(term: Term) -> Any:
            holes.append(term)
            return _hole(len(holes) - 1)

        if isinstance(node, ast.ColumnRef):
            return hole(self._column(node))
        if isinstance(node, ast.ParamRef):
            return hole(self._column(expression(f'"${node.number}"')))
        if isinstance(node, ast.SubLink):
            if node.subLinkType in _TESTS:
                self._maybe(node)
                return hole(Term())
            fields, block = self.subquery(node.subselect, self.scope)
            self.block.parts.append(Condition("maybe", [block]))
            return hole(fields[0][1] if fields else Term())
        if isinstance(node, ast.TypeName):
            return node
        if isinstance(node, ast.CaseExpr) and not node.arg:
            for branch in node.args or ():
                self._maybe(branch.expr)
        if isinstance(node, ast.GroupingFunc):
            return hole(Term())
        if isinstance(node, ast.FuncCall) and (term := self._aggregate(node)):
            return hole(term)
        before = len(holes)
        written = node
        node = with_children(node, lambda child: self._with_holes(child, holes, constants))
        if _is_comparison(node) and any(_ROWS in term.forms[0] for term in holes[before:]):
            self._note_sizes(written, _filled(sql_of(node), holes, set()))
        if len(holes) == before and isinstance(node, (ast.A_Const, *_COMPUTED)):
            constants.add(sql_of(node))
        elif isinstance(node, ast.A_Expr) and sql_of((node.name or ())[-1]) in ("'/'", "'%'"):
            # A division by zero on some values would lose the answer for all.
            return changed(node, rexpr=expression(f"nullif({sql_of(node.rexpr)}, '0')"))
        return node

    def _aggregate(self, call: Any) -> Term | None:
        name = function_name(call) or ""
        is_known = name in _AS_THEIR_ARGUMENT or name in _COUNTS
        if not (is_known or call.over or call.agg_order or _NOT_EVALUABLE.fullmatch(name)):
            return None
        if call.agg_filter:
            self._maybe(call.agg_filter)
        arguments = [self.term(argument) for argument in call.args or ()]
        for node in descendants((call.over, call.agg_order), skip=ast.SubLink):
            if isinstance(node, ast.ColumnRef):
                self.outline.use_as_key(self._column(node))
        columns = (self.outline.cells[number].column for number in merged(arguments).cells)
        self.outline.aggregates += [(column, name, bool(call.agg_distinct)) for column in columns]
        if name in _COUNTS:
            return Term((_ROWS,))
        return arguments[0] if is_known and arguments else Term()

    def _maybe(self, node: Any) -> None:
        self.block.parts.append(Condition("maybe", [self.condition(node)]))

    def _note_sizes(self, comparison: Any, term: Term) -> None:
        nodes = list(descendants(comparison))
        counts = [form.replace(_ROWS, "") for form in term.forms if _ROWS in form]
        if counts:
            outside = descendants(comparison, skip=ast.SubLink)
            self.outline.sizes.update(filter(None, map(integer_of, outside)))
        # A sum may count too, as `sum(CASE WHEN ... THEN 1 END)` does.
        if type(comparison) is ast.A_Expr and (counts or "sum" in map(function_name, nodes)):
            operands = descendants((comparison.lexpr, comparison.rexpr), skip=ast.Node)
            if not any(re.search(r"[-+*/%]", form) for form in counts):
                self.outline.thresholds += filter(integer_of, operands)


def _is_comparison(node: Any) -> bool:
    return type(node) is ast.A_Expr and bool(_COMPARISON.fullmatch((node.name or ())[-1].sval))


def _is_row(node: Any) -> bool:
    return isinstance(node, ast.RowExpr)


def _hole(number: int) -> Any:
    return ast.ColumnRef(fields=(ast.String(f"unseat_hole_{number}"),))


def _filled(template: str, holes: list[Term], constants: set[str]) -> Term:
    def form(branch: int) -> str:
        def fill(match: re.Match[str]) -> str:
            forms = holes[int(match[1])].forms
            chosen = forms[branch % len(forms)]
            return chosen if match[0] == template or _ATOM.fullmatch(chosen) else f"({chosen})"

        filled = _HOLE.sub(fill, template)
        return filled if len(filled) < _LONGEST_FORM else UNKNOWN

    branches = max((len(term.forms) for term in holes), default=1)
    return Term(tuple(map(form, range(branches))), merged(holes).constants | constants)
