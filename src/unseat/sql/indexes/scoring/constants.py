"""Which constants in a query's plans belong to the application, and which to one call."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from unseat.sql.indexes.scoring.filters import IndexPredicate, Key
from unseat.sql.indexes.scoring.forms import members_in
from unseat.sql.indexes.scoring.hazards.errors import fallible
from unseat.sql.indexes.scoring.strata import MOST_FORMS
from unseat.sql.target.catalog import Column, Table
from unseat.sql.target.conditions import constants_in, elements
from unseat.sql.workload.query import Query, Values
from unseat.sql.workload.statements import parse_one

#: With this many samples, a value that is the same in all is taken to be fixed.
_ENOUGH_SAMPLES = 5
#: A `$n` whose values come back that often can stand for the names of JSON members.
_SAMPLES_PER_MEMBER = 3
_BOOLEANS = {"t": "true", "f": "false"}
#: A column with this few values holds a state or a kind, and not an id or free text.
FEW_VALUES = 50


@dataclass(frozen=True)
class Constants:
    #: Those that differ between its calls, and those that were made up for a `$n`.
    varying: frozenset[str]
    guessed: frozenset[str]
    #: Whether the rest are known to be the same in every call, and not just an example.
    are_fixed: bool
    #: The expressions that hold a value of one call, such as a search's rank for one word.
    one_off: frozenset[str]


def constants_of(
    query: Query, values: Sequence[Values], by_call: Mapping[str, set[Key]]
) -> Constants:
    """`by_call` has the SELECTs of some calls, each with the expressions in its plan."""
    by_parameter = [set(map(_text, one)) for one in zip(*(query.samples or values), strict=False)]
    varying = frozenset(text for texts in by_parameter if len(texts) > 1 for text in texts)
    most = min(MOST_FORMS, len(query.samples) / _SAMPLES_PER_MEMBER)
    few = (text for texts in by_parameter if len(texts) <= most for text in texts)
    one_off = _one_off(by_call, {name for text in few for name in elements(text)})
    if query.samples:
        # `rank = 1` is fixed even if an id in the same statement is sometimes 1.
        varying -= {text for texts in by_parameter if len(texts) == 1 for text in texts}
        return Constants(varying, frozenset(), len(query.samples) >= _ENOUGH_SAMPLES, one_off)
    guessed = frozenset(text for texts in by_parameter for text in texts)
    lists = {literal for one in values for literal in one if "'," in literal or "['" in literal}
    guessed |= {text for one in lists for text in constants_in(parse_one(f"SELECT {one}"))}
    return Constants(varying, guessed, bool(by_parameter), one_off)


def is_fixed(
    predicate: IndexPredicate, constants: Constants, table: Table, columns: Mapping[str, Column]
) -> bool:
    """Whether every call has this test, and it is fit to be an index's predicate."""
    column = columns.get(predicate.column)
    if column is None or not constants.varying.isdisjoint(predicate.values):
        return False
    if {*predicate.key.constants} & (constants.varying | constants.guessed):
        return False
    if any(fallible((), predicate.sql, table)):
        return False  # the query may guard it with another test, which a write would not have
    if predicate.values in ((), ("true", "false")):
        return True
    asks_for_it = predicate.is_equality or " = ANY" in predicate.sql
    if asks_for_it and column.distinct == 1 and column.majority in predicate.values:
        return False  # every row passes, until there is a second tenant
    if not constants.guessed.isdisjoint(predicate.values):
        return False
    if table.column_types[predicate.column].startswith(("date", "time")):
        return False  # the same through a short log, and another tomorrow
    if predicate.values == ("0",) and not predicate.is_equality:
        # `id > 0` and `id <> 0` may be examples, unlike `coalesce(timeout, 60) <> 0`.
        is_a_switch = "<>" in predicate.sql and predicate.key.is_expression
        return constants.are_fixed or is_a_switch
    excludes_one = "<>" in predicate.sql and len(predicate.values) == 1
    if excludes_one and not _excludes_most(predicate.values[0], predicate.key, column):
        return False  # it spares few rows, and a prepared statement may be unable to use it
    # In an example, a word other than the column's usual one is likely to be a state.
    is_word = not any(value.lstrip("-")[:1].isdigit() for value in predicate.values)
    is_other = column.majority not in (None, *predicate.values) or "<>" in predicate.sql
    is_exception = is_word and is_other
    return column.distinct <= FEW_VALUES and (constants.are_fixed or is_exception)


def _excludes_most(value: str, key: Key, column: Column) -> bool:
    """Whether `key <> value` leaves out most rows. A NULL fails it, unless it is replaced."""
    if column.null_share > 0.5:
        return key.constants[:1] in ((), (value,))
    fold = str.lower if key.is_expression else str
    return column.majority is not None and fold(column.majority) == fold(value)


def _one_off(by_call: Mapping[str, set[Key]], few: set[str]) -> frozenset[str]:
    """Not those whose constants are in every call, or are the names of a `few` members."""
    plans_with = Counter(key for keys in by_call.values() for key in keys)
    if not (rare := [key for key, count in plans_with.items() if 2 * count <= len(by_call)]):
        return frozenset()
    lasting = set.intersection(*({*constants_in(parse_one(select))} for select in by_call))
    lasting |= few & {name for key in rare for name in members_in(parse_one(f"SELECT {key.sql}"))}
    return frozenset(key.sql for key in rare if not lasting.issuperset(key.constants))


def _text(literal: str) -> str:
    is_quoted = literal.startswith("'")
    text = literal[1 : literal.rindex("'")].replace("''", "'") if is_quoted else literal.lower()
    return _BOOLEANS.get(text, text).removeprefix("pg_catalog.")
