"""Asking a model for rewrites, with the plan, the schema and what became of its earlier ones."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from unseat.errors import UnseatError
from unseat.scorers.llm.patience import ask_patiently
from unseat.sql.rewrites.results import RewriteComparison, RewriteVerdict
from unseat.sql.rewrites.search.wording import as_lines
from unseat.sql.workload.statements import qualified

ROUNDS = 4
_PER_ROUND = 3
_LONGEST_PLAN = 12_000
_QUOTED = 120
_DUTY = (
    "You make PostgreSQL queries faster. A rewrite is one SELECT. On every database that the "
    "schema allows, NULLs, duplicates and empty tables included, it must return the same column "
    "types and the same rows, in the same order. It keeps each $n, and cannot add an index. "
    f"Answer with up to {_PER_ROUND} new rewrites, each in a ```sql block of its own."
)
_BLOCK = re.compile(r"```[a-zA-Z]*\s*\n(.*?)```", re.DOTALL)
_BARE = re.compile(r"\s*\(*\s*(select|with)\b", re.IGNORECASE)


class NothingNew(UnseatError):
    """A reply that holds no rewrite to try. The message says what it holds instead."""


def ask_for_rewrites(
    model: str,
    original: str,
    relations: Sequence[Mapping[str, Any]],
    plan: str,
    so_far: RewriteComparison,
) -> list[str]:
    """Those of the model's rewrites that are new. Raises NothingNew if none is."""
    sections = [
        "The schema:\n" + "\n".join(map(_definition, relations)),
        f"The query:\n```sql\n{original}\n```",
        f"Its plan:\n{plan[:_LONGEST_PLAN]}",
        *map(_outcome, so_far.rewrites),
        "Write rewrites that are right, and faster than any so far.",
    ]
    reply = ask_patiently(model, "\n\n".join(sections), system=_DUTY)
    answer = reply.text if reply else ""
    is_bare = reply and reply.ending == "finished" and _BARE.match(answer)
    blocks = _BLOCK.findall(answer) or [answer] * bool(is_bare)
    seen = {_spelling(sql) for sql in [original, *(rewrite.sql for rewrite in so_far.rewrites)]}
    new = {_spelling(sql): sql.strip() for sql in blocks if _spelling(sql) not in seen}
    if new:
        return list(new.values())[:_PER_ROUND]
    if blocks:
        raise NothingNew("only repeated queries that it was shown")
    if not answer.strip():
        raise NothingNew("was empty")
    start = answer.strip()[:_QUOTED] + " ..." * (len(answer.strip()) > _QUOTED)
    ending = "" if reply and reply.ending == "finished" else "did not finish, and "
    raise NothingNew(f"{ending}held no block of SQL: {start!r}")


def _spelling(sql: str) -> str:
    return " ".join(sql.split()).rstrip("; ")


def _definition(relation: Mapping[str, Any]) -> str:
    name = qualified(None if relation["is_visible"] else relation["schema"], relation["name"])
    if relation["view"]:
        return f"CREATE VIEW {name} AS {relation['view'].strip()}"
    parts = [f"{qualified(n)} {kind}{' NOT NULL' * must}" for n, kind, must in relation["columns"]]
    table = f"CREATE TABLE {name} ({', '.join(parts + relation['constraints'])});"
    return "\n".join(
        [f"{table} -- {relation['rows']:,} rows", *map("{};".format, relation["indexes"])]
    )


def _outcome(rewrite: RewriteVerdict) -> str:
    if rewrite.difference:
        lines = ["It is wrong.", *as_lines(rewrite.counterexample, rewrite.difference)]
    elif rewrite.present_rows == "different":  # its reason quotes real rows
        lines = ["It is wrong: it returns other rows on the real data."]
    elif rewrite.verdict == "same":
        lines = [f"It is right, and takes {rewrite.milliseconds} ms.", *rewrite.notes]
    else:
        lines = [f"It cannot be used: {rewrite.reason}"]
    return "\n".join([f"Already tried:\n```sql\n{rewrite.sql.strip()}\n```", *lines])
