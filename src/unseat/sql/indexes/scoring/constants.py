"""Which constants in a query's plans belong to the application, and which to one call."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from unseat.sql.workload.query import Query, Values

#: With this many samples, a value that is the same in all is taken to be fixed.
_ENOUGH_SAMPLES = 5
#: A `$n` with so few values, which come back that often, can stand for the names of JSON members.
_MOST_MEMBERS = 8
_SAMPLES_PER_MEMBER = 3
_MEMBER = re.compile(r"(->>?|#>>?) CAST\(('(?:[^']|'')*')")
_BOOLEANS = {"t": "true", "f": "false"}


@dataclass(frozen=True)
class Constants:
    #: Those that differ between its calls, and those that were made up for a `$n`.
    varying: frozenset[str]
    guessed: frozenset[str]
    #: Whether the rest are known to be the same in every call, and not just an example.
    are_fixed: bool
    #: The expressions that hold a value of one call, such as a search's rank for one word.
    one_off: frozenset[str]


def constants_of(query: Query, values: Sequence[Values], by_plan: Sequence[set[str]]) -> Constants:
    """`by_plan` has the expressions in the plan of each of some calls."""
    by_parameter = [set(map(_text, one)) for one in zip(*(query.samples or values), strict=False)]
    varying = frozenset(text for texts in by_parameter if len(texts) > 1 for text in texts)
    most = min(_MOST_MEMBERS, len(query.samples) / _SAMPLES_PER_MEMBER)
    one_off = _one_off(by_plan, {t for texts in by_parameter if len(texts) <= most for t in texts})
    if query.samples:
        # `rank = 1` is fixed even if an id in the same statement is sometimes 1.
        varying -= {text for texts in by_parameter if len(texts) == 1 for text in texts}
        return Constants(varying, frozenset(), len(query.samples) >= _ENOUGH_SAMPLES, one_off)
    guessed = frozenset(text for texts in by_parameter for text in texts)
    return Constants(varying, guessed, bool(by_parameter), one_off)


def _one_off(by_plan: Sequence[set[str]], members: Collection[str]) -> frozenset[str]:
    """pg_stat_statements makes one statement of the searches by several `members` of a document."""

    def form(expression: str) -> str:
        return _MEMBER.sub(lambda m: m[1] if _text(m[2]) in members else m[0], expression)

    plans_with = Counter(one for expressions in by_plan for one in {*map(form, expressions)})
    every = (expression for expressions in by_plan for expression in expressions)
    return frozenset(sql for sql in every if 2 * plans_with[form(sql)] <= len(by_plan))


def _text(literal: str) -> str:
    is_quoted = literal.startswith("'")
    text = literal[1 : literal.rindex("'")].replace("''", "'") if is_quoted else literal.lower()
    return _BOOLEANS.get(text, text).removeprefix("pg_catalog.")
