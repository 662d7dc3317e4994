"""Reading a bound query into an outline."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from pglast import ast, enums

from unseat.sql.rewrites.search.outline import Condition, Outline, Term, merged
from unseat.sql.rewrites.search.schema import TableSchema
from unseat.sql.rewrites.search.terms import Fields, Scope, TermReader
from unseat.sql.rewrites.syntax import (
    alias_of,
    descendants,
    expression,
    integer_of,
    is_star,
    names_in,
    output_name,
    target_behind,
)

#: A CTE is read again at each mention, which can multiply without end.
_MOST_ROWS = 200


def outline_query(
    statement: Any, tables: Mapping[str, TableSchema], parameters: TableSchema
) -> Outline:
    outline = Outline()
    row, fields = outline.add_row(parameters)
    returned, block = _QueryReader(outline, tables).select(
        statement, Scope(sources=[(None, fields)])
    )
    outline.root = Condition("all", [block], [row])
    for _, term in returned:
        outline.use(term)
    return outline


def outline_constraint(table: TableSchema, sql: str) -> Outline:
    """An expression over one row of a table, as one predicate."""
    outline = Outline()
    _, fields = outline.add_row(table)
    scope = Scope(sources=[(table.relname, fields)])
    reader = TermReader(outline, scope, Condition("all"), _QueryReader(outline, {}).select)
    reader.condition(expression(sql))  # for the constants and links of each of its parts
    term = reader.term(expression(f"({sql}) IS NOT FALSE"))._replace(constants=frozenset())
    outline.predicates.clear()
    outline.test(term)
    return outline


class _QueryReader:
    def __init__(self, outline: Outline, tables: Mapping[str, TableSchema]) -> None:
        self._outline, self._tables = outline, tables
        self._open_ctes: list[Any] = []

    def select(self, node: Any, outer: Scope) -> tuple[Fields, Condition]:
        outer = self._with_ctes(node.withClause, outer)
        scope, block = Scope(outer), Condition("all")
        terms = TermReader(self._outline, scope, block, self.select)
        fields = self._branches(node, outer, block) if node.larg else self._plain(node, terms)
        for key in node.sortClause or ():
            self._outline.use_as_key(terms.term(target_behind(key.node, node)))
        if node.distinctClause or node.sortClause or node.larg:
            for _, term in fields:
                self._outline.use(term)
        for bound in filter(None, (node.limitCount, node.limitOffset)):
            terms.term(bound)
        if end := sum(integer_of(bound) or 0 for bound in (node.limitCount, node.limitOffset)):
            self._outline.sizes.add(end)
            self._outline.limits.add(end)
        return fields, block

    def _with_ctes(self, clause: Any, scope: Scope) -> Scope:
        for cte in clause.ctes if clause else ():
            before, scope = scope, Scope(scope)
            scope.ctes[cte.ctename] = cte, scope if clause.recursive else before
        return scope

    def _branches(self, node: Any, outer: Scope, block: Condition) -> Fields:
        (left, first), (right, second) = (
            self.select(node.larg, outer),
            self.select(node.rarg, outer),
        )
        pairs = [(name, a, b) for (name, a), (_, b) in zip(left, right, strict=False)]
        alike = Condition("all", [self._outline.equal(a, b) for _, a, b in pairs])
        if node.op == enums.SetOperation.SETOP_UNION:
            either = Condition("any", [first, second, Condition("all", [first, second])])
            block.parts += [either] if node.all else [either, Condition("maybe", [alike])]
            return [(name, merged([a, b])) for name, a, b in pairs]
        matched = Condition("all", [second, alike])
        is_except = node.op == enums.SetOperation.SETOP_EXCEPT
        block.parts += [first, Condition("not", [matched]) if is_except else matched]
        return left

    def _plain(self, node: Any, terms: TermReader) -> Fields:
        if node.valuesLists:
            columns = zip(*([terms.term(v) for v in row] for row in node.valuesLists), strict=False)
            return [(f"column{n}", merged(column)) for n, column in enumerate(columns, 1)]
        terms.block.parts += [self._item(item, terms) for item in node.fromClause or ()]
        for clause in filter(None, (node.whereClause, node.havingClause)):
            terms.block.parts.append(terms.condition(clause))
        keys = (node.groupClause, node.windowClause, node.distinctClause)
        for key in descendants(keys, skip=ast.SubLink):
            if isinstance(key, ast.ColumnRef):
                self._outline.use_as_key(terms.term(key))
        fields: Fields = []
        for target in node.targetList or ():
            if is_star(target.val):
                fields += terms.scope.lookup(names_in(target.val))
            else:
                fields.append((output_name(target) or "", terms.term(target.val)))
        return fields

    def _item(self, item: Any, terms: TermReader) -> Condition:
        """Put an item of FROM in scope, and return what its rows need."""
        if isinstance(item, ast.JoinExpr):
            return self._join(item, terms)
        fields: Fields = []
        block = Condition("all")
        if isinstance(item, ast.RangeSubselect):
            fields, block = self.select(item.subquery, terms.scope)
        elif isinstance(item, ast.RangeFunction):
            arguments = merged(terms.term(function[0]) for function in item.functions or ())
            self._outline.use(arguments)
        elif isinstance(item, ast.RangeVar) and len(self._outline.rows) < _MOST_ROWS:
            fields, block = self._relation(item.relname or "", terms.scope)
        alias = getattr(item, "alias", None)
        terms.scope.sources.append((alias_of(item), _renamed(fields, alias and alias.colnames)))
        return block

    def _relation(self, name: str, scope: Scope) -> tuple[Fields, Condition]:
        if name in self._tables:
            row, fields = self._outline.add_row(self._tables[name])
            return fields, Condition("all", rows=[row])
        if not (found := scope.cte(name)):
            return [], Condition("all")
        cte, home = found
        depth = sum(cte is other for other in self._open_ctes)
        self._open_ctes.append(cte)
        # A recursion is followed for two steps.
        query = cte.ctequery if depth < 2 else cte.ctequery.larg
        fields, block = self.select(query, home) if query and depth < 3 else ([], Condition("all"))
        self._open_ctes.pop()
        return _renamed(fields, cte.aliascolnames), block

    def _join(self, join: Any, terms: TermReader) -> Condition:
        sources = terms.scope.sources
        start = len(sources)
        left = self._item(join.larg, terms)
        middle = len(sources)
        right = self._item(join.rarg, terms)
        sides = [
            {name: term for _, fields in reversed(part) for name, term in fields}
            for part in (sources[start:middle], sources[middle:])
        ]
        shared = [name.sval for name in join.usingClause or ()]
        shared += [name for name in sides[0] if join.isNatural and name in sides[1]]
        on = [self._outline.equal(*(side.get(name, Term()) for side in sides)) for name in shared]
        on += [terms.condition(join.quals)] if join.quals else []
        if join.alias:
            fields = [field for _, fields in sources[start:] for field in fields]
            sources[start:] = [(join.alias.aliasname, _renamed(fields, join.alias.colnames))]
        if join.jointype == enums.JoinType.JOIN_INNER:
            return Condition("all", [left, right, *on])
        kept, other = (right, left) if join.jointype == enums.JoinType.JOIN_RIGHT else (left, right)
        outer = Condition("all", [kept, Condition("maybe", [Condition("all", [other, *on])])])
        is_full = join.jointype == enums.JoinType.JOIN_FULL
        return Condition("any", [outer, other]) if is_full else outer


def _renamed(fields: Fields, names: Any) -> Fields:
    given = [name.sval for name in names or ()]
    renamed = [(name, term) for name, (_, term) in zip(given, fields, strict=False)]
    return renamed + fields[len(given) :]
