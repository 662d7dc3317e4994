"""Values worth trying in a column of some type: a few plain ones, and those near constants.

All are text. The server casts them, and those that the type or its domain refuses are left out.
"""

from __future__ import annotations

import itertools
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal, InvalidOperation
from typing import NamedTuple

from unseat.sql.rewrites.search.schema import ColumnSchema

INTEGERS = {"int2", "int4", "int8"}
_NUMBERS = INTEGERS | {"numeric", "float4", "float8", "money"}
_MOMENTS = {"date", "timestamp", "timestamptz"}
_TEXTS = {"text", "varchar", "bpchar", "citext", "name"}
_START = datetime(2020, 1, 1)
#: What short words lack: spaces before and within, a letter of two bytes, and some length.
_ODD_TEXT = " b é-Longer"
_PLAIN_BY_KIND = [
    (_NUMBERS, ["1", "2", "3", "0", "-1", "4", "10", "0.5", "1.25", "-2.5", "100"]),
    (_TEXTS, ["a", "b", "c", "A", "", "ab", "a ", "1", _ODD_TEXT]),
    (_MOMENTS, ["2020-01-01", "2020-01-02", "2020-01-01 12:30:00.5", "2020-02-01", "2021-01-01"]),
    ({"bool"}, ["true", "false"]),
    ({"interval"}, ["1 day", "1 hour", "0", "1 month", "-1 day"]),
    ({"json", "jsonb"}, ["{}", '{"a": 1}', '{"a": "b"}', "[]", "[1]", "null"]),
    ({"time", "timetz"}, ["00:00", "12:00", "12:00:01", "23:59:59"]),
    ({"hstore"}, ["", "a=>1", "a=>NULL"]),
    ({"inet", "cidr"}, ["10.0.0.1", "10.0.0.2", "10.0.0.0/8", "::1"]),
    ({"int4range", "int8range", "numrange"}, ["[1,3)", "[2,5)", "[3,4)", "empty"]),
    (
        {"daterange", "tsrange", "tstzrange"},
        ["[2020-01-01,2020-01-03)", "[2020-01-02,2020-01-05)", "[2020-01-03,2020-01-04)"],
    ),
]
_PLAIN = {name: values for names, values in _PLAIN_BY_KIND for name in names}
#: What a constant may be part of, in a type that has keys or paths.
_FORMS = {"hstore": ["{}=>1", "{}=>NULL"], "ltree": ["{}", "{}.a", "{}x"]}
#: One of these suits most other types.
_ANY = ["a", "b", "1", "0", "(0,0)", "(1,2)", "<a/>", "08:00:2b:01:02:03", "{}"]


class Constant(NamedTuple):
    text: str
    #: Its length in seconds, if it is an interval.
    seconds: float | None = None


def plain_values(column: ColumnSchema) -> list[str]:
    if column.base == "uuid":
        values = [nth_value(column, n) or "" for n in (1, 2, 3)]
    else:
        values = column.labels[:20] or _PLAIN.get(column.base, _ANY)
    return _arrays(_fitting(column, values)[:3]) if column.is_array else _fitting(column, values)


def values_near(column: ColumnSchema, constants: Sequence[Constant]) -> list[str]:
    texts = [constant.text for constant in constants if constant.seconds is None]
    if column.labels:
        values = [text for text in texts if text in column.labels]
    elif column.base in _NUMBERS:
        values = [f"{number.normalize():f}" for number in _numbers_near(column, texts)]
    elif column.base in _MOMENTS:
        values = list(_moments_near(column, constants))
    elif column.base in _TEXTS:
        values = [near for text in texts for near in _texts_near(text)]
    elif column.base in ("json", "jsonb"):
        values = list(_documents_near(texts))
    elif column.base in _FORMS:
        values = [form.format(text) for text in texts for form in _FORMS[column.base]]
    else:
        values = [constant.text for constant in constants] if column.base != "bool" else []
    values = _fitting(column, list(dict.fromkeys(values)))
    if column.is_array:
        whole = [text for text in texts if text.startswith("{")]
        return whole + _arrays([value for value in values if value not in whole][:4])
    return values


def nth_value(column: ColumnSchema, n: int) -> str | None:
    """For a key, which needs many different values. None if the type has no such series."""
    if column.is_array:
        return None
    if column.base in _NUMBERS:
        return str(n)
    if column.base in _MOMENTS:
        return (_START + timedelta(days=n)).date().isoformat()
    if column.base == "uuid":
        return f"00000000-0000-0000-0000-{n:012}"
    return f"k{n}" if column.base in _TEXTS else None


def stepped_value(column: ColumnSchema, value: str | None, steps: int) -> str | None:
    """The value some steps away from another, if the type has such steps."""
    if value is None or column.is_array:
        return None
    with suppress(InvalidOperation, ValueError, OverflowError):
        if column.base in _NUMBERS:
            return f"{Decimal(value) + steps:f}"
        if column.base in _MOMENTS:
            step = timedelta(days=1) if column.base == "date" else timedelta(seconds=1)
            moment = datetime.fromisoformat(value) + steps * step
            return str(moment.date() if column.base == "date" else moment)
    longer = f"{value}{abs(steps):04}"
    return longer if column.base in _TEXTS and not 0 < column.typmod < len(longer) + 4 else None


def formatted_texts(column: ColumnSchema) -> list[str]:
    """For a text column whose CHECK wants an address, a code or a certain length."""
    if column.base not in _TEXTS or column.is_array:
        return []
    letters = "abcdefgh"
    repeated = [
        str(c) * n for n in (2, 3, 5, 8, 10, 32) for c in (*letters[:3], "A", "B", "C", 1, 2, 3)
    ]
    addresses = [
        form.format(c) for c in letters for form in ("{}@example.com", "https://{}.example")
    ]
    return [*addresses, *repeated]


def _fitting(column: ColumnSchema, values: list[str]) -> list[str]:
    """Each refusal costs round trips and a line in the server's log, so spare it the plain ones."""
    if column.base in INTEGERS:
        # Far from the type's end, so that `a + 1` overflows in neither query.
        end = 2 ** (8 * int(column.base[-1]) - 1) * 0.99
        return [value for value in values if "." not in value and abs(int(value)) < end]
    if column.base == "numeric" and column.typmod > 0:
        digits = ((column.typmod - 4) >> 16) - _scale(column)
        return [value for value in values if abs(Decimal(value)) < Decimal(10) ** digits]
    return values


def _scale(column: ColumnSchema) -> int:
    if column.base == "numeric" and column.typmod > 0:
        return (column.typmod - 4) & 0x3FF
    return 0 if column.base in INTEGERS else 2


def _numbers(texts: Sequence[str]) -> Iterator[Decimal]:
    for text in texts:
        for part in text.strip("{}").split(",")[:8]:
            with suppress(InvalidOperation):
                if (number := Decimal(part)).is_finite() and abs(number.adjusted()) < 18:
                    yield number


def _numbers_near(column: ColumnSchema, texts: Sequence[str]) -> Iterator[Decimal]:
    step = Decimal(1).scaleb(-min(_scale(column), 6))
    numbers = list(dict.fromkeys(_numbers(texts)))
    for number in numbers:
        near = number if column.base not in INTEGERS else round(number, 0)
        yield from (near, near - step, near + step, near - 1, near + 1)
    # For conditions such as `a * 2 > 10` and `a = b - 53`.
    for a, b in itertools.permutations(numbers[:3], 2):
        for combined in (a + b, a - b, a * b, a / b if b else a):
            if abs(combined) < 10**6:
                yield from (combined.quantize(step), combined.quantize(step) + 1)
    yield from (-number for number in numbers[:2])


def _moments_near(column: ColumnSchema, constants: Sequence[Constant]) -> Iterator[str]:
    moments: list[datetime] = []
    spans = [constant.seconds for constant in constants if constant.seconds]
    months = []
    for text, _ in constants:
        if re.match(r"\d{4}-\d\d", text):
            with suppress(ValueError):
                moments.append(datetime.fromisoformat(text + "-01" * (len(text) == 7)))
        elif re.fullmatch(r"(19|20)\d\d", text):
            moments += [datetime(int(text), 1, 1), datetime(int(text) + 1, 1, 1)]
        elif re.fullmatch(r"\d{9,10}", text):
            moments.append(datetime.fromtimestamp(int(text), UTC))
        elif re.fullmatch(r"\d{1,3}", text):
            spans.append(int(text) * 86400)
            months += [int(text)] * (1 <= int(text) <= 12)
    bases = moments[:2] or [_START]
    moments += [base.replace(month=month, day=1) for base in bases for month in months[:3]]
    for span in spans[:6]:
        with suppress(OverflowError):
            moments += [base + timedelta(seconds=span) for base in bases]
            moments += [base - timedelta(seconds=span) for base in bases[:1]]
    steps: list[float] = [0, -86400, 86400]
    if column.base != "date":
        steps += [-1e-6, 1e-6, 43200, 86400 - 1e-6]
    for moment, step in itertools.product(moments, steps):
        with suppress(OverflowError):
            yield (moment + timedelta(seconds=step)).isoformat(" ")


def _texts_near(text: str) -> Iterator[str]:
    if re.search(r"[%_]", text):  # it may be a pattern
        yield from (text.replace("%", filler).replace("_", "x") for filler in ("", "x", _ODD_TEXT))
        text = text.replace("%", "")
    if re.search(r"^\^|\$$|\.[*+]", text):
        text = re.sub(r"[\^$\\]|\.[*+]", "", text)
    yield from (text, f"{text}x", text.lower(), text.upper(), f"x{text}", text[:-1], f" {text}")
    if re.fullmatch(r"\d{1,3}", text):  # it may be a length
        yield from ("a" * (int(text) + step) for step in (-1, 0, 1))
    if text.startswith("{"):
        yield from (part.strip('"') for part in text.strip("{}").split(",")[:8])


def _documents_near(texts: Sequence[str]) -> Iterator[str]:
    """The constants that are documents, and objects with the others as their keys and values."""
    words = [text for text in texts if not text.startswith(("{", "["))][:6]
    scalars: list[object] = [*words, None, 1, 10, "a"]
    objects: list[object] = []
    for text in texts:
        try:
            parsed = json.loads(text)
        except ValueError:
            if text.startswith("{"):  # a path
                words += text.strip("{}").split(",")
            continue
        yield text
        if isinstance(parsed, dict):
            objects += [parsed, parsed | {"z": 1}]
            yield json.dumps(objects[-1])
            for key, value in parsed.items():
                yield from (json.dumps({key: v}) for v in (str(value), [value], None))
        elif type(parsed) is int:
            scalars += [parsed, parsed + 1, parsed - 1]
        else:
            scalars.append(parsed)
    keys = [word for word in words if not word.isdigit()]
    yield from (json.dumps({key: inner}) for key in keys[:3] for inner in objects[:4])
    yield from (json.dumps({key: v}) for key in keys for v in scalars if v != key)
    for outer, inner in itertools.permutations(keys[:3], 2):
        yield from (json.dumps({outer: {inner: value}}) for value in scalars[:3])
    yield from (json.dumps([word]) for word in words)


def _arrays(elements: Sequence[str]) -> list[str]:
    items = [json.dumps(element, ensure_ascii=False) for element in elements]
    lists = [[item] for item in items] + [items[:2], items[1::-1], items[:1] * 2]
    lists += [[*items[:1], "NULL"], []]
    return ["{" + ",".join(listed) + "}" for listed in lists]
