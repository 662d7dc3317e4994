"""What a query asks of its tables' rows, as far as that helps to make rows that it returns.

An outline only steers the search. Where it is wrong the search is weaker, but never unsound,
since Postgres alone runs the queries and checks the constraints.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from unseat.sql.rewrites.search.schema import ColumnSchema, TableSchema

#: In a term's SQL, these stand for a cell and for a value that cannot be traced to any.
CELL = re.compile(r"unseat_cell_(\d+)")
UNKNOWN = "unseat_unknown"


class Cell(NamedTuple):
    """A column of the row that one mention of a table in FROM stands for."""

    row: int
    column: ColumnSchema


class Term(NamedTuple):
    """A value, as SQL over cells. A column of a UNION has a form for each branch."""

    forms: tuple[str, ...] = (UNKNOWN,)
    constants: frozenset[str] = frozenset()

    @property
    def cells(self) -> list[int]:
        return list(dict.fromkeys(int(n) for form in self.forms for n in CELL.findall(form)))

    @property
    def is_column(self) -> bool:
        return all(map(CELL.fullmatch, self.forms))


class ColumnTest(NamedTuple):
    """A condition on columns, which its SQL numbers from 0. The server says where it is true."""

    sql: str
    columns: tuple[ColumnSchema, ...]


@dataclass
class Condition:
    #: `maybe` is for what a row can do without, such as the far side of an outer join.
    kind: Literal["all", "any", "not", "maybe", "equal", "test"]
    parts: list[Condition] = field(default_factory=list)
    #: The rows that exist where it holds.
    rows: list[int] = field(default_factory=list)
    cells: list[int] = field(default_factory=list)
    predicate: ColumnTest | None = None


class Outline:
    def __init__(self) -> None:
        self.rows: list[TableSchema] = []
        self.cells: list[Cell] = []
        self.root = Condition("all")
        #: Dicts serve as sets that keep their order, so that a seed repeats.
        self.used: dict[ColumnSchema, None] = {}
        self.predicates: dict[ColumnTest, None] = {}
        #: SQL for the constants that each column is compared or combined with.
        self.constants: dict[ColumnSchema, set[str]] = defaultdict(set)
        #: Columns that are compared with each other, and so need values in common.
        self.links: list[list[ColumnSchema]] = []
        #: Each column that is aggregated, with the function and whether it has DISTINCT.
        self.aggregates: list[tuple[ColumnSchema, str, bool]] = []
        #: Numbers of rows that matter: limits, and what counts and ranks are compared with.
        self.sizes: set[int] = set()
        self.limits: set[int] = set()
        #: The constants in the query's tree that a count, a rank or a sum is compared with.
        self.thresholds: list[Any] = []
        #: Columns that rows are grouped or sorted by.
        self.keys: set[ColumnSchema] = set()

    def add_row(self, table: TableSchema) -> tuple[int, list[tuple[str, Term]]]:
        row, first = len(self.rows), len(self.cells)
        self.rows.append(table)
        self.cells += [Cell(row, column) for column in table.columns.values()]
        numbered = enumerate(table.columns, first)
        return row, [(name, Term((f"unseat_cell_{number}",))) for number, name in numbered]

    def use(self, term: Term) -> None:
        for column in self._columns(term.cells):
            self.used[column] = None
            self.constants[column] |= term.constants

    def use_as_key(self, term: Term) -> None:
        self.keys.update(self._columns(term.cells))

    def link(self, *terms: Term) -> None:
        self.use(merged(terms))
        self.links.append(self._columns(merged(terms).cells))

    def equal(self, left: Term, right: Term) -> Condition:
        self.link(left, right)
        if left.is_column and right.is_column:
            return Condition("equal", cells=[*left.cells, *right.cells])
        forms = [f"({a}) = ({b})" for a in left.forms for b in right.forms]
        return self.test(Term(tuple(forms[:9]), left.constants | right.constants))

    def test(self, term: Term) -> Condition:
        self.use(term)
        tests = [self._test(form) for form in term.forms if UNKNOWN not in form]
        return Condition("all", [test for test in tests if test.cells])

    def _test(self, form: str) -> Condition:
        cells = Term((form,)).cells
        sql = CELL.sub(lambda match: f"unseat_cell_{cells.index(int(match[1]))}", form)
        predicate = ColumnTest(sql, tuple(self._columns(cells)))
        if cells:
            self.predicates[predicate] = None
        return Condition("test", cells=cells, predicate=predicate)

    def _columns(self, cells: Iterable[int]) -> list[ColumnSchema]:
        return [self.cells[number].column for number in cells]


def merged(terms: Iterable[Term]) -> Term:
    listed = list(terms)
    forms = dict.fromkeys(form for term in listed for form in term.forms)
    return Term(tuple(forms) or (UNKNOWN,), frozenset().union(*(t.constants for t in listed)))
