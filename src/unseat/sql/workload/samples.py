"""Real calls of statements: counting them by shape, and giving their values to a workload."""

from __future__ import annotations

import random
import re
import statistics
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import cycle
from typing import NamedTuple

from pglast import parser

from unseat.sql.workload.plannable import prepared_body
from unseat.sql.workload.query import Query, Values
from unseat.sql.workload.shapes import LIST_MARK, Shape, Slot, open_lists, shape_of
from unseat.sql.workload.statements import parameter_count
from unseat.sql.workload.turnover import Turnover

#: How many calls of each statement are kept.
KEPT = 100
#: Of calls longer than this, such as those that store a file, only the first is.
_LONGEST = 20_000
_DISTINCT = re.compile(r"distinct\s+from", re.IGNORECASE)


class Call(NamedTuple):
    place: str
    sql: str
    #: The literals that were bound to its `$n`, by number.
    parameters: Mapping[int, str] = {}
    milliseconds: float | None = None
    #: Whether it ran a named statement, late enough for the server to keep one plan for it.
    is_prepared: bool = False
    #: The ID of the server's process, and so of the connection, where the log leaves no doubt.
    process: str = ""


@dataclass
class _Calls:
    first: Call
    count: int = 0
    sampled: int = 0
    timed: int = 0
    milliseconds: float = 0
    kept: list[Call] = field(default_factory=list)


class CallLog:
    """A seeded, uniform sample of each shape's calls, in memory that does not grow with them."""

    def __init__(self, calls: Iterable[Call]) -> None:
        self._by_shape: dict[str, _Calls] = {}
        self._turnover = Turnover()
        chance = random.Random(0)
        for position, call in enumerate(calls):
            if (shape := _shape(call.sql)) is None:
                continue
            seen = self._by_shape.setdefault(shape.key, _Calls(call))
            seen.count += 1
            self._turnover.note(position, call.process, shape.key)
            if call.milliseconds is not None:
                seen.timed += 1
                seen.milliseconds += call.milliseconds
            if seen.kept and len(call.sql) + sum(map(len, call.parameters.values())) > _LONGEST:
                continue
            seen.sampled += 1
            at = chance.randrange(seen.sampled)
            if seen.sampled <= KEPT:
                seen.kept.insert(at, call)
            elif at < KEPT:
                seen.kept[at] = call

    def queries(self) -> Iterator[Query]:
        """One query for each shape, in which `$n` stands for whatever differs between calls."""
        for seen in self._by_shape.values():
            mean = seen.milliseconds / seen.timed if seen.timed else None
            sql = _with_parameters(seen.kept)
            yield self.add_samples(Query(seen.first.place, sql, seen.count, milliseconds=mean))

    def add_samples(self, query: Query) -> Query:
        body = prepared_body(query.sql)
        shape = _shape(body)
        if shape is None or (seen := self._by_shape.get(shape.key)) is None:
            return query
        # Never scaled up: in a sampled log, the few calls of a pool's connections may not overlap.
        connections = self._turnover.new_connections(shape.key) * min(1, query.calls / seen.count)
        query = replace(query, connections=max(query.connections, connections))
        if not parameter_count(body):
            return query
        found = (_values(body, shape, call) for call in seen.kept)
        samples = (*query.samples, *(values for values in found if values))
        return replace(query, samples=samples[:KEPT], prepared=_prepared(shape, seen.kept))


def _shape(sql: str) -> Shape | None:
    try:
        return shape_of(sql)
    except parser.ParseError:
        return None


def _prepared(shape: Shape, calls: Sequence[Call]) -> tuple[int, ...]:
    """The `$n` that a driver binds, if most of the calls ran a prepared statement."""
    texts = [call.sql for call in calls if call.is_prepared]
    if 2 * len(texts) <= len(calls):
        return ()
    groups = zip(shape.groups, shape_of(statistics.mode(texts)).groups, strict=True)
    pairs = (pair for ours, sent in groups for pair in zip(ours, cycle(sent)))
    return tuple(sorted({own.number for own, sent in pairs if own.number and sent.number}))


def _with_parameters(calls: Sequence[Call]) -> str:
    sql = calls[0].sql
    numbers: dict[int, int] = {}
    parts, done = [], 0
    for groups in zip(*(shape_of(call.sql).groups for call in calls), strict=True):
        own = groups[0]
        if len({len(group) for group in groups}) > 1:
            number = numbers[-own[0].start] = len(numbers) + 1
            parts += [sql[done : _start(sql, own[0])], f"${number} {LIST_MARK}"]
            done = min(at for end in ")]" if (at := sql.find(end, own[-1].end)) >= 0)
            continue
        for slots in zip(*groups, strict=True):
            slot = slots[0]
            is_signed = len({other.has_minus for other in slots}) > 1
            if slot.number or is_signed or len({other.text for other in slots}) > 1:
                number = numbers.setdefault(slot.number or -slot.start, len(numbers) + 1)
                parts += [sql[done : _start(sql, slot) if is_signed else slot.start], f"${number}"]
                done = slot.end
    return "".join([*parts, sql[done:]])


def _start(sql: str, slot: Slot) -> int:
    return sql.rindex("-", 0, slot.start) if slot.has_minus else slot.start


def _bound(call: Call, number: int) -> str:
    """The parser makes IS NULL of `IS NOT DISTINCT FROM NULL`, but not if the NULL is bound."""
    literal = call.parameters[number]
    return "NULL::unknown" if literal == "NULL" and _DISTINCT.search(call.sql) else literal


def _values(sql: str, shape: Shape, call: Call) -> Values | None:
    """What the call has where the statement has `$n`, unless it differs elsewhere too."""
    values = ["NULL"] * parameter_count(sql)
    lists = open_lists(sql)
    for wanted, given in zip(shape.groups, shape_of(call.sql).groups, strict=True):
        if any(slot.number and slot.number not in call.parameters for slot in given):
            return None
        literals = [_bound(call, s.number) if s.number else s.text for s in given]
        for at, slot in enumerate(wanted):
            signed = (
                [
                    "-" * (other.has_minus and not slot.has_minus) + literal
                    for other, literal in zip(given, literals, strict=True)
                ]
                if slot.number in lists or any(other.has_minus for other in given)
                else literals
            )
            literal = signed[at % len(signed)]
            if slot.number:
                values[slot.number - 1] = ", ".join(signed) if slot.number in lists else literal
            elif slot.text.lower() != literal.lower():
                return None
    return tuple(values)
