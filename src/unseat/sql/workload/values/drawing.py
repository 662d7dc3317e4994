"""Choosing the sets of values for one query."""

from __future__ import annotations

import json
import math
import random
import re
from contextlib import suppress
from functools import partial
from typing import Any

from pglast import ast
from pglast.stream import RawStream

from unseat.sql.target.catalog import TableCatalog
from unseat.sql.target.conditions import column_names, find_all, match, without_casts
from unseat.sql.target.plans import explain
from unseat.sql.target.reach import reach_of
from unseat.sql.target.session import Rejected, TargetSession
from unseat.sql.workload.plannable import plannable
from unseat.sql.workload.query import Query, Values
from unseat.sql.workload.shapes import bind, open_lists, quoted
from unseat.sql.workload.statements import parameter_count, parse_one, qualified
from unseat.sql.workload.values.column_values import ColumnValues
from unseat.sql.workload.values.comparisons import (
    SHIFT,
    ParameterUse,
    comparisons_in,
    constants_of_indexes,
)
from unseat.sql.workload.values.defaults import assigned_columns, default_values
from unseat.sql.workload.values.optional_filters import unset_together
from unseat.sql.workload.values.parameter_types import parameter_types, repeated_parameters
from unseat.sql.workload.values.periods import ends_of_periods

_TEXT_TYPES = ("text", "character varying", "character", "citext", "name")
_NUMBER = re.compile(r"'-?[\d.]+(e[+-]\d+)?'")
_DATA_EXCEPTION = "22"
_USUAL_LIST = 10
_LONGEST_LIST = 1000


def values_for(session: TargetSession, query: Query, count: int = 5, seed: int = 0) -> list[Values]:
    """Up to `count` sets of values to `bind` to a query: `[()]` if it has no `$n`.

    The same seed and statistics give the same values. Raises Rejected if the query is invalid.
    It may roll the session back, so call it before changing any setting.
    """
    statement = plannable(query.sql)
    if not parameter_count(query.sql):
        return [()]
    if query.samples:
        start = seed * count % len(query.samples)
        samples = (query.samples[start:] + query.samples[:start])[:count]
        with suppress(Rejected):
            parameter_types(session, plannable(bind(query.sql, samples[0])).sql)
            return [tuple(values) for values in samples]
    numbers = dict(enumerate(statement.numbers, 1))
    same = repeated_parameters(statement.sql)
    spelled = [same.get(at, f"${at}") for at in numbers]
    select = bind(statement.sql, spelled)
    if query.samples:  # a log shows each bound value as text, whatever its type was
        numeric = [at for at, n in numbers.items() if _NUMBER.fullmatch(samples[0][n - 1])]
        typed = dict(zip(numbers.values(), parameter_types(session, select, numeric), strict=False))
        return [tuple(_cast(v, typed.get(n)) for n, v in enumerate(one, 1)) for one in samples]
    drawing = _Drawing(session, query, select, parameter_types(session, select))
    drawn = []
    for turn in range(count):
        chance = random.Random(f"{seed} {turn} {query.sql}")
        literals = drawing.literals(turn, count, chance)
        by_number = drawing.assigned(turn, count, chance)
        by_number |= {
            n: literals.get(spelled[at - 1], spelled[at - 1]) for at, n in numbers.items()
        }
        every = range(1, parameter_count(query.sql) + 1)
        drawn.append(tuple(by_number.get(number, "'1'") for number in every))
    return drawn


def _cast(literal: str, kind: str | None) -> str:
    if kind is None or not literal.startswith("'"):
        return literal
    if kind == "integer" and _NUMBER.fullmatch(literal):  # a guess, which may be too narrow
        is_whole = literal.strip("'-").isdigit() and abs(number := int(literal[1:-1])) < 2**63
        kind = "numeric" if not is_whole else "bigint" if abs(number) >= 2**31 else kind
    return f"{literal}::{kind}"


class _Drawing:
    def __init__(self, session: TargetSession, query: Query, select: str, types: list[str]) -> None:
        self._session, self._query, self._catalog = session, query, TableCatalog(session)
        self._types = dict(enumerate(types, 1))
        self._compared = comparisons_in(session, self._catalog, select, types)
        tree = parse_one(select)
        self._is_limited = any(
            s.limitCount and s.sortClause for s in find_all(tree, ast.SelectStmt)
        )
        self._defaults = default_values(session, tree, self._types, query.rows)
        blocks = find_all(tree, ast.SelectStmt)
        searched = tuple((s.fromClause, s.whereClause, s.sortClause) for s in blocks)
        self._known = constants_of_indexes(self._compared, set(column_names(searched)))
        numbers, lists = plannable(query.sql).numbers, open_lists(query.sql)
        self._lists = {at for at, number in enumerate(numbers, 1) if number in lists}
        self._columns: dict[tuple[int, str], ColumnValues | None] = {}
        self._is_volatile: dict[int, bool] = {}
        self._periods = ends_of_periods(self._compared, self._column)
        self._unset = unset_together(tree, query.rows, partial(self._rows_without, select))

    def literals(self, turn: int, count: int, chance: random.Random) -> dict[str, str]:
        # Each kind of call has an even and an odd turn.
        return self._literals(turn, count, chance, self._unset[turn // 2 % len(self._unset)])

    def _rows_without(self, select: str, unset: set[int]) -> float:
        literals = self._literals(1, 2, random.Random(0), unset)
        try:
            return float(explain(self._session, bind(select, [*literals.values()]))["Plan Rows"])
        except Rejected:
            return math.inf

    def _literals(
        self, turn: int, count: int, chance: random.Random, unset: set[int]
    ) -> dict[str, str]:
        texts: dict[int, str | list[str]] = dict(self._known)
        ranges: dict[tuple[str, str], tuple[str, str]] = {}
        # Inner operators first: `doc ->> $1 = $2` needs its key before its value.
        for comparison in reversed(self._compared):
            numbers = [n for n in comparison.numbers if n not in texts and self._takes_data(n)]
            column = self._column(comparison.table, comparison.column)
            if not numbers or column is None:
                continue
            if finish := self._periods.get(numbers[0]):
                # Mostly it is now, when nearly all periods have started and few have not ended.
                drawn, numbers = [finish.range(turn, True, False, False, chance)[0]], numbers[:1]
            elif comparison.side:
                place = (comparison.alias, comparison.column)
                signs = {c.side for c in self._compared if (c.alias, c.column) == place}
                ends = ranges.setdefault(
                    place, column.range(turn, ">" in signs, "<" in signs, self._is_limited, chance)
                )
                drawn = [self._through(comparison, ends[comparison.side == "<"], texts)]
                numbers = numbers[:1]
            else:
                drawn = self._draw(comparison, numbers, column, (turn, count), chance, texts)
            if drawn and (numbers[0] in self._lists or self._types[numbers[0]].endswith("[]")):
                texts[numbers[0]] = drawn
            elif self._fits(comparison, more := texts | dict(zip(numbers, drawn, strict=False))):
                texts = more
        return {
            f"${n}": f"NULL::{kind}" if n in unset else self._literal(n, texts.get(n))
            for n, kind in self._types.items()
        }

    def assigned(self, turn: int, count: int, chance: random.Random) -> dict[int, str]:
        """Values for what a write stores, which its SELECT does not have."""
        return {
            number: quoted(column.draw(turn, count, chance))
            for number, table, name in assigned_columns(self._query.sql, self._catalog)
            if (column := self._column(table, name))
        }

    def _draw(
        self,
        comparison: ParameterUse,
        numbers: list[int],
        column: ColumnValues,
        turns: tuple[int, int],
        chance: random.Random,
        texts: dict[int, Any],
    ) -> list[str]:
        operator, kind = comparison.operator, self._types[numbers[0]]
        if operator in ("=", "<>") and not (kind.endswith("[]") and not comparison.is_list):
            length = len(numbers) if comparison.is_list else 1
            if numbers[0] in self._lists or kind.endswith("[]"):
                rows = self._query.rows or 0
                length = round(rows * column.distinct / column.rows) if rows > 1 else _USUAL_LIST
                length = min(max(length, 2), _LONGEST_LIST)
            # Even and odd turns swap for `<>`, so that many rows pass it when they pass `=`.
            turns = turns[0] ^ (operator == "<>"), turns[1]
            drawn = column.several(length, chance) if length > 1 else [column.draw(*turns, chance)]
            return [self._through(comparison, value, texts) for value in drawn]
        if operator.lstrip("!") in ("~~", "~~*"):
            methods = _methods_for_patterns(comparison)
            is_prefix = not {"gin", "gist"} & methods and (methods or turns[0] % 2 == 0)
            if is_prefix and operator == "~~" and len(numbers) < 3:
                value = self._through(comparison, column.draw(1, 2, chance), texts)
                parts = [value[: max(3, len(value) // 2)].replace("\\", ""), "%"]
            else:
                parts = ["%", self._through(comparison, column.word(chance), texts), "%"]
            return parts if len(parts) == len(numbers) else ["".join(parts)] + ["%"] * len(numbers)
        if comparison.table.column_types[comparison.column] in ("jsonb", "json"):
            member = column.json_member(chance)
            if kind == "jsonb":
                return [json.dumps(member)]
            return list(member) if isinstance(member, dict) and kind.startswith("text") else []
        is_search = operator in ("@@", "~", "~*", "%") and kind in (*_TEXT_TYPES, "tsquery")
        return [column.word(chance) for _ in numbers] if is_search or column.elements else []

    def _through(self, comparison: ParameterUse, value: str, texts: dict[int, Any]) -> str:
        """What the compared expression gives for a row that has this value in the column."""
        subject = comparison.subject
        if isinstance(subject, ast.ColumnRef) or (
            isinstance(without_casts(subject), ast.ColumnRef)
            and subject.typeName.names[-1].sval in ("text", "bpchar", "numeric")
        ):
            return value
        kind = comparison.table.column_types[comparison.column]
        row = f"(SELECT {quoted(value)}::{kind} AS {qualified(comparison.column)})"
        with suppress(Rejected):
            source = f"FROM {row} AS {qualified(comparison.alias)}"
            return self._evaluate(subject, texts, source) or "1"
        return "1"

    def _fits(self, comparison: ParameterUse, texts: dict[int, Any]) -> bool:
        """In `ts > now() - make_interval(days => $1)`, `$1` cannot take a value of the column."""
        try:
            if any(find_all(comparison.value, (ast.FuncCall, ast.A_Expr))):
                # Each alone too, as the whole cannot be run if it has a subquery's result.
                own = (p for p in find_all(comparison.value, ast.ParamRef) if p.number > SHIFT)
                for part in (*own, comparison.value):
                    self._evaluate(part, texts)
        except Rejected as error:
            return not error.sqlstate.startswith(_DATA_EXCEPTION)
        return True

    def _evaluate(self, expression: Any, texts: dict[int, Any], source: str = "") -> str | None:
        literals = [self._literal(number, texts.get(number)) for number in self._types]
        sql = bind(
            f"SELECT ({RawStream()(expression)})::text {source}", ["NULL"] * SHIFT + literals
        )
        if id(expression) not in self._is_volatile:
            self._is_volatile[id(expression)] = bool(reach_of(self._session, [sql]).volatile)
        if self._is_volatile[id(expression)]:
            return None
        # A function that returns a set may give no row.
        return next((text for (text,) in self._session.run(sql)), None)

    def _takes_data(self, number: int) -> bool:
        """In `ts > now() - $1` or `to_tsquery($1, $2)`, `$1` is no value of the column."""
        return (
            self._types[number] not in ("interval", "regconfig") and not self._defaults[number][1]
        )

    def _literal(self, number: int, text: str | list[str] | None) -> str:
        kind = self._types[number]
        if text is None:
            return self._defaults[number][0]
        if kind.endswith("[]"):
            items = [text] if isinstance(text, str) else text
            return f"ARRAY[{', '.join(map(quoted, items))}]::{kind}"
        # Without a length, a cast to `character` would cut the value to one letter.
        kind = "bpchar" if kind == "character" else kind
        texts = [text] if isinstance(text, str) else text
        return ", ".join(_cast(quoted(one), kind) for one in texts)

    def _column(self, table: Any, name: str) -> ColumnValues | None:
        if (table.oid, name) not in self._columns:
            self._columns[table.oid, name] = ColumnValues.read(self._session, table, name)
        return self._columns[table.oid, name]


def _methods_for_patterns(comparison: ParameterUse) -> set[str]:
    """Of the indexes that hint at the form of a LIKE's pattern.

    One on `email` says nothing of `upper(email)`, nor does one that only finds equal values of it.
    """
    is_column = isinstance(without_casts(comparison.subject), ast.ColumnRef)
    methods = set()
    for index in comparison.table.indexes.values():
        has_it = any(match(comparison.subject, key) is not None for key in index.expressions)
        has_class = any(class_or_collation for *_, class_or_collation in index.keys)
        if (has_it and has_class) or (is_column and comparison.column in index.stored):
            methods.add(index.method)
    return methods
