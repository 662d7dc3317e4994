"""What a DBA should know before building an advised index."""

from __future__ import annotations

from collections.abc import Sequence

from pglast import ast

from unseat.sql.indexes.definitions import ParsedIndex, parsed
from unseat.sql.indexes.scoring.facts import IndexFacts
from unseat.sql.target.conditions import column_names, find_all
from unseat.sql.workload.plannable import plannable
from unseat.sql.workload.query import Query
from unseat.sql.workload.statements import parse_one

RESTS_ON_RECORDS = (
    "It repays its writes only because its queries have read more than their plans show. If you "
    "have added indexes since pg_stat_statements was reset, reset it and ask again later."
)


def warnings_about(
    index: str, facts: IndexFacts, users: Sequence[Query], is_verified: bool
) -> list[str]:
    warnings = []
    if facts.long_columns:
        warnings.append(
            f"{', '.join(facts.long_columns)} may hold very long text. A btree refuses a value "
            "over about 2,700 bytes, so the build or a later insert can fail."
        )
    elif facts.unlimited:
        warnings.append(
            f"{', '.join(facts.unlimited)} can hold longer values than it does now. With this "
            "index, a row is refused if its indexed values take over about 2,700 bytes in all. "
            "A CHECK on its length, or a varchar(n), would rule that out."
        )
    if facts.is_crowded:
        warnings.append("One value is very common, and each insert of it reads all its entries.")
    if facts.fallible:
        warnings.append(
            f"With it, a write fails if {' or '.join(facts.fallible)} raises an error for its row."
        )
    if facts.method == "btree" and any(_hides_a_pattern(query, parsed(index)) for query in users):
        warnings.append(
            "Its gain is a guess, as the workload does not show a LIKE's pattern. It serves "
            "'abc%', and does nothing for '%abc%'. Give a log with --samples."
        )
    if facts.repeats:
        warnings.append(f"The existing index {facts.repeats} already covers it.")
    elif facts.narrows and not is_verified:
        warnings.append(
            f"The unique index {facts.narrows} starts with the same keys, but the planner "
            "prefers this narrower one. Check the gain with --verify-db."
        )
    return warnings


def _hides_a_pattern(query: Query, index: ParsedIndex) -> bool:
    """Whether a key is matched with a pattern that starts with a made-up value."""
    keys = {key for key, *_ in index.keys} | {*column_names(tuple(index.expressions))}
    starts = (
        next(find_all(like.rexpr, (ast.ParamRef, ast.A_Const)), None)
        for like in find_all(parse_one(plannable(query.sql).sql), ast.A_Expr)
        if like.name[-1].sval == "~~" and keys.intersection(column_names(like.lexpr))
    )
    return not query.samples and any(isinstance(start, ast.ParamRef) for start in starts)
