"""SQL that gives a query's rows in a normal form and a fixed order, so two results can be merged.

Each row is a `Row`: its columns as normalised text, its float columns apart, the row as Postgres
prints it, and the range of positions at which it may stand.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from pglast import ast, enums

from unseat.sql.rewrites.rows.floats import FLOATS
from unseat.sql.rewrites.rows.tie_breaks import break_ties
from unseat.sql.rewrites.syntax import changed, expression, integer_of, is_star, names_in, sql_of

Columns = Sequence[tuple[str, str]]

_SHOWN_CHARACTERS = 200
_UNBOUNDED = 2**62
#: How many rows past a LIMIT are read at first. More are read only if those that tie are alike.
_TIES_READ = 1000
_JSON_STRING = r'"(?:[^"\\]|\\.)*"'
_TRAILING_ZEROS = rf"({_JSON_STRING})|(\d+)\.0+(?!\d)|(\d+\.\d*[1-9])0+(?!\d)"


class Row(NamedTuple):
    exact: bytes
    floats: list[float | None]
    shown: str
    first: int
    last: int
    #: Whether it ties with a different row that LIMIT or OFFSET left out.
    is_arbitrary: bool


def rewrite_rows(sql: str, columns: Columns) -> str:
    """Each row stands at the one position where the query returned it."""
    numbered = f"""
        SELECT *, row_number() OVER () AS position FROM (\n{sql}\n) AS result{_aliases(columns)}"""
    return _in_normal_form(numbered, columns, "position, position, false", "position")


def original_rows(
    statement: Any, columns: Columns, salt: str | None = None, *, read: Sequence[int] | None = None
) -> str:
    """Each row may stand anywhere among the rows that it ties with under ORDER BY.

    With `salt`, that makes the query's other open choices. `read` has the numbers of the columns
    in which tied rows must be alike, if not all.
    """
    numbers, hidden = _sort_keys(statement, columns)
    keys = [
        sql_of(changed(key, node=expression(f"c{number}")))
        for key, number in zip(statement.sortClause or (), numbers, strict=True)
    ]
    skipped, end = _bounds(statement)
    # Where every column is a key, tied rows are alike, and it does not matter which are kept.
    read = range(1, len(columns) + 1) if read is None else read
    can_differ = not set(numbers) >= set(read) and not _is_constant(statement)
    is_cut = can_differ and bool(statement.limitCount or statement.limitOffset)
    wide = changed(statement, targetList=(*(statement.targetList or ()), *hidden) or None)
    wide = changed(wide, limitOffset=None)
    if statement.limitOption == enums.LimitOption.LIMIT_OPTION_WITH_TIES:
        wide, end = changed(wide, limitCount=expression(end)), str(_UNBOUNDED)
    elif statement.limitCount and not (salt or is_cut):
        wide = changed(wide, limitCount=expression(end))
    elif statement.limitCount and keys and not salt:
        with_ties = enums.LimitOption.LIMIT_OPTION_WITH_TIES
        wide = changed(wide, limitCount=expression(end), limitOption=with_ties)
    else:
        wide = changed(wide, limitCount=None, limitOption=enums.LimitOption.LIMIT_OPTION_DEFAULT)
    source, is_arbitrary = sql_of(break_ties(wide, salt) if salt else wide), "false"
    ties = f"ORDER BY {', '.join(keys)}" if keys else ""
    peers = f"PARTITION BY {', '.join(f'c{number}' for number in numbers)}" if keys else ""
    windowed = f"result{_aliases(columns, len(hidden))} WINDOW ties AS ({ties}), peers AS ({peers})"
    if is_cut:
        shown = f'ROW({", ".join(f"c{number}" for number in read)})::text COLLATE "C"'
        differ = f"min({shown}) OVER peers <> max({shown}) OVER peers"
        if not salt:  # which sorts all the rows anyway
            last = f"SELECT count(*) OVER ties > {end} AND {differ} FROM ({source}) AS {windowed}"
            differ += f""" OR count(*) OVER ties >= {end} + {_TIES_READ}
                AND EXISTS (SELECT FROM ({last}) AS all_ties(differ) WHERE differ)"""
            source = f"SELECT * FROM ({source}) AS tied LIMIT {end} + {_TIES_READ}"
        is_arbitrary = (
            f"(rank() OVER ties <= {skipped} OR count(*) OVER ties > {end}) AND ({differ})"
        )
    ranked = f"""
        SELECT *, row_number() OVER ties AS position, rank() OVER ties AS first,
               count(*) OVER ties AS last, {is_arbitrary} AS is_arbitrary
        FROM ({source}) AS {windowed}"""
    kept = f"SELECT * FROM ({ranked}) AS ranked WHERE position > {skipped} AND position <= {end}"
    places = f"first - {skipped}, last - {skipped}, is_arbitrary"
    return _in_normal_form(kept, columns, places, "is_arbitrary, first")


def _in_normal_form(source: str, columns: Columns, places: str, last_key: str) -> str:
    typed = [(f"c{number}", kind) for number, (_, kind) in enumerate(columns, 1)]
    exact = [_normalised(name, kind) for name, kind in typed if kind not in FLOATS]
    floats = [name for name, kind in typed if kind in FLOATS]
    return f"""
        SELECT sha256(textsend(ROW({", ".join(exact)})::text)),
               ARRAY[{", ".join(floats)}]::float8[],
               left(ROW({", ".join(name for name, _ in typed)})::text, {_SHOWN_CHARACTERS}),
               {places}
        FROM ({source}) AS placed ORDER BY 1, 2, {last_key}"""


def _normalised(name: str, kind: str) -> str:
    """Equal values can print differently: 1.0 and 1.00, or JSON with its keys in another order."""
    if kind == "numeric":
        return f"trim_scale({name})"
    if kind == "numeric[]":
        return f"{name} IS NULL, array_dims({name}), ARRAY(SELECT trim_scale(unnest({name})))"
    if kind.removesuffix("[]") in ("json", "jsonb"):
        document = f"to_jsonb({name})::text"
        normal = rf"regexp_replace({document}, '{_TRAILING_ZEROS}', '\1\2\3', 'g')"
        # jsonb keeps one of several equal keys, so count them too, by their colons.
        colons = f"regexp_replace(to_json({name})::text, '{_JSON_STRING}|[^:]', '', 'g')"
        return normal if "jsonb" in kind else f"{normal}, length({colons})"
    return name


def _aliases(columns: Columns, hidden: int = 0) -> str:
    names = [f"c{number + 1}" for number in range(len(columns) + hidden)]
    return f"({', '.join(names)})" if names else ""


def _sort_keys(statement: Any, columns: Columns) -> tuple[list[int], list[Any]]:
    """Each key's column, and further columns for the keys that the query does not return."""
    names = [name for name, _ in columns]
    values = [target.val for target in statement.targetList or ()]
    spelled = [] if any(map(is_star, values)) else [sql_of(value) for value in values]
    numbers: list[int] = []
    hidden: list[Any] = []
    for node in (key.node for key in statement.sortClause or ()):
        name = names_in(node) if isinstance(node, ast.ColumnRef) else []
        if isinstance(node, ast.A_Const) and (position := integer_of(node)):
            numbers.append(position)
        elif len(name) == 1 and name[0] in names:
            numbers.append(names.index(name[0]) + 1)
        elif sql_of(node) in spelled:
            numbers.append(spelled.index(sql_of(node)) + 1)
        else:
            hidden.append(ast.ResTarget(name=f"unseat_key_{len(hidden)}", val=node))
            numbers.append(len(names) + len(hidden))
    return numbers, hidden


def _bounds(statement: Any) -> tuple[str, str]:
    """SQL for the number of rows skipped and for the position of the last row kept."""
    offset, count = statement.limitOffset, statement.limitCount
    skipped = f"coalesce(({sql_of(offset)})::bigint, 0)" if offset else "0"
    if count is None:
        return skipped, str(_UNBOUNDED)
    return skipped, f"least({skipped} + ({sql_of(count)})::numeric, {_UNBOUNDED})::bigint"


def _is_constant(statement: Any) -> bool:
    """As in `SELECT 1 FROM ... LIMIT 1`."""
    values = [target.val for target in statement.targetList or ()]
    return bool(values) and all(isinstance(value, ast.A_Const) for value in values)
