"""Which constants in a query's plans belong to the application, and which to one call."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from unseat.sql.indexes.scoring.filters import Key
from unseat.sql.indexes.scoring.forms import members_in
from unseat.sql.indexes.scoring.strata import MOST_FORMS
from unseat.sql.target.conditions import constants_in, elements
from unseat.sql.workload.query import Query, Values
from unseat.sql.workload.statements import parse_one

#: With this many samples, a value that is the same in all is taken to be fixed.
_ENOUGH_SAMPLES = 5
#: A `$n` whose values come back that often can stand for the names of JSON members.
_SAMPLES_PER_MEMBER = 3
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
