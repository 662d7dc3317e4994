"""A counterexample as it is stored and shown."""

import json
import re
from collections.abc import Mapping
from typing import Any, TypedDict

from unseat.limits import MAX_SCORE_BYTES
from unseat.plurals import many
from unseat.sql.rewrites.search.binding import ENDLESS
from unseat.sql.rewrites.search.generation.literals import INTEGERS
from unseat.sql.rewrites.search.schema import ColumnSchema
from unseat.sql.rewrites.search.trials import Result, Trial, Trials
from unseat.sql.rewrites.syntax import literal
from unseat.sql.target.session import Rejected

_ROWS_SHOWN = 8
_EMPTY = re.compile(r'"[^"]*"|(?<=[(,])(?=[,)])')


class Counterexample(TypedDict):
    #: Whole rows by table, parents first, fit to be inserted in that order.
    tables: dict[str, list[dict[str, Any]]]
    #: By table that the queries read, the columns that they read and its keys.
    columns: dict[str, list[str]]
    parameters: list[Any]
    original: str
    rewrite: str
    safe_if: list[str]


def describe(trials: Trials, trial: Trial, safe_if: list[str]) -> Counterexample:
    space, tables, columns = trials.space, {}, {}
    for table in space.parents_first[1:]:  # the first holds the parameters
        stored = [column for column in table.columns.values() if not column.generated]
        rows = trial.tables[table]
        is_read = any(table in outline.rows for outline in space.outlines)
        if rows or is_read:
            tables[table.name] = [{c.name: _typed(c, r.get(c.name)) for c in stored} for r in rows]
        if is_read:
            keys = space.keys[table][0] if space.keys[table] else []
            columns[table.name] = [c.name for c in stored if c in space.used or c.name in keys]
    [given] = trial.tables[space.parameters]
    by_chance = ", as its plan may choose" if trial.salt is not None else ""
    where, before, after = "", trial.original, trial.rewrite
    if isinstance(before, list) and isinstance(after, list) and before[_ROWS_SHOWN:]:
        where = f"; {trials.compare(before, after).reason}"  # which the first rows may not show
    return Counterexample(
        tables=tables,
        columns=columns,
        parameters=[_typed(c, given[name]) for name, c in space.parameters.columns.items()],
        original=_result(trial.original),
        rewrite=_result(trial.rewrite) + by_chance + where,
        safe_if=safe_if,
    )


def summary(example: Counterexample) -> str:
    count = sum(map(len, example["tables"].values()))
    place = f"a generated database of {many(count, 'row')}" if count else "empty tables"
    words = f"on {place} the original {example['original']}, and the rewrite {example['rewrite']}"
    return words + (
        f"; it would be safe {_remedy(example['safe_if'])}" if example["safe_if"] else ""
    )


def as_metrics(example: Counterexample) -> dict[str, Any]:
    fits = len(json.dumps(example["tables"])) < MAX_SCORE_BYTES / 2
    return {
        "counterexample": example["tables"] if fits else None,
        "difference": {key: value for key, value in example.items() if key != "tables"},
    }


def as_lines(tables: Mapping[str, list[Any]] | None, difference: Mapping[str, Any]) -> list[str]:
    """With only the columns that the queries read."""
    lines = ["Counterexample:"]
    for name, columns in difference["columns"].items() if tables else ():
        rows = [f"({', '.join(_sql(row[c]) for c in columns)})" for row in (tables or {})[name]]
        lines.append(f"  {name} ({', '.join(columns)}): {_listed(rows)}")
    given = [f"${n} = {_sql(value)}" for n, value in enumerate(difference["parameters"], 1)]
    lines += [f"  {', '.join(given)}"] * bool(given)
    lines += [f"  The {whose} {difference[whose]}" for whose in ("original", "rewrite")]
    if difference["safe_if"]:
        lines.append(f"It would be safe {_remedy(difference['safe_if'])}.")
    return lines


def _remedy(safe_if: list[str]) -> str:
    return f"if {' and '.join(safe_if)}, as far as the search can tell"


def _listed(rows: list[str]) -> str:
    if len(rows) > _ROWS_SHOWN:
        return f"{len(rows):,} rows: {', '.join(rows[:_ROWS_SHOWN])}, ..."
    return ", ".join(rows) or "no rows"


def _sql(value: Any) -> str:
    return (
        literal(value) if isinstance(value, str) else "NULL" if value is None else json.dumps(value)
    )


def _result(result: Result) -> str:
    if isinstance(result, Rejected):
        return "never ends" if ENDLESS in str(result) else f"fails: {result}"
    shown = [row.shown for row in sorted(result, key=lambda row: row.first)]
    # Postgres prints a NULL in a row as nothing, and an empty string in quotes.
    return f"returns {_listed([_EMPTY.sub(lambda m: m[0] or 'NULL', row) for row in shown])}"


def _typed(column: ColumnSchema, text: str | None) -> Any:
    if text is None or column.is_array:
        return text
    if column.base == "bool":
        return text == "true"
    return int(text) if column.base in INTEGERS else text
