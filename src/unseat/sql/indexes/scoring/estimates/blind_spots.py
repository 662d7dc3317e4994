"""Working around hypopg, which takes a partial or an expression index only on a first table.

A partition is never first. Real indexes have no such limit.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Set
from itertools import takewhile

from pglast import ast
from pglast.stream import RawStream

from unseat.sql.indexes.definitions import parsed
from unseat.sql.indexes.scoring.builders import Parts
from unseat.sql.indexes.scoring.facts import IndexFacts
from unseat.sql.indexes.search.candidates import Usage
from unseat.sql.target.conditions import aliases, conjuncts, find_all, match
from unseat.sql.target.plans import Node, index_names, nodes
from unseat.sql.target.session import Rejected
from unseat.sql.workload.statements import parse_one, qualified

#: hypopg's sizes are up to this many times the real ones.
OVERESTIMATE = 4
#: Postgres scans no index under 512 kB in parallel.
SURELY_PARALLEL = OVERESTIMATE * 512 * 1024


def scanned_in_parallel(plan: Node) -> set[str]:
    return {n["Index Name"] for n in nodes(plan) if n["Parallel Aware"] and "Index Name" in n}


def hypothetical_parts(facts: IndexFacts, usage: Usage, is_first: bool) -> list[str]:
    """What hypopg is given in place of an index, for one query."""
    if not (facts.predicate or facts.has_expression):
        return facts.parts
    whole = _without_predicate(facts, usage) if facts.predicate else facts.parts
    if is_first:
        return list(dict.fromkeys([*facts.parts, *whole]))
    return [part for part in map(_up_to_an_expression, whole) if part]


def _without_predicate(facts: IndexFacts, usage: Usage) -> list[str]:
    """For a partial index that suits the query, whole indexes of like cost.

    These have the predicate's columns as keys: first if it fixes their value, and otherwise last.
    So is a value that most rows have, by which the planner would take the table to be sorted.
    """
    terms = [RawStream()(term) for term in conjuncts(facts.predicate)]
    implied = {f"{key} IS NOT NULL" for key in usage["keys"] if key == facts.first_key}
    tests = [
        next((test for sql, test in usage["predicates"].items() if _are_alike(sql, term)), None)
        for term in terms
        if term not in implied
    ]
    if facts.method != "btree" or not all(tests):
        return []
    stand_ins = []
    for part in facts.parts:
        index = parse_one(part)
        index.whereClause = None
        for column, is_equality in filter(None, tests):
            if column not in (key.name for key in index.indexParams):
                key = parse_one(f"CREATE INDEX ON t ({qualified(column)})").indexParams
                leads = is_equality and facts.is_sparse
                index.indexParams = key + index.indexParams if leads else index.indexParams + key
        stand_ins.append(RawStream()(index))
    return stand_ins


@functools.lru_cache(maxsize=4096)
def _are_alike(test: str, other: str) -> bool:
    """A plan spells out the casts that a person leaves out."""
    return match(tuple(conjuncts(test)), tuple(conjuncts(other))) is not None


def _up_to_an_expression(part: str) -> str | None:
    index = parse_one(part)
    index.indexParams = tuple(takewhile(lambda key: key.name, index.indexParams))
    return RawStream()(index) if index.indexParams else None


def with_expression_indexes(
    plan: Node,
    unused: Mapping[str, str],
    plan_with: Callable[[str, Parts], tuple[float, set[str]]],
    new_names: Set[str],
) -> tuple[float, set[str], list[Node]]:
    """A verbose plan's cost if its scans used the expression indexes that it overlooked.

    Each scan is planned alone, where its table is first. `unused` has the definition behind each
    part's statement. Also returns the definitions that help, and the scans that they replace.
    """
    saving, largest = 0.0, plan["Total Cost"]
    used: set[str] = set()
    replaced = []
    for scan in nodes(plan):
        if "Relation Name" not in scan or "Filter" not in scan or index_names(scan) & new_names:
            continue
        table = qualified(scan["Schema"], scan["Relation Name"])
        local = [
            term
            for term in conjuncts(scan["Filter"])
            if aliases(term) == {scan["Alias"]} and not any(find_all(term, ast.ParamRef))
        ]
        parts = [p for p in unused if parsed(p).table in (table, qualified(scan["Relation Name"]))]
        if not any(
            match(expression, node) is not None
            for part in parts
            for expression in parsed(part).expressions
            for node in find_all(tuple(local), ast.Node)
        ):
            continue
        where = " AND ".join(f"({RawStream()(term)})" for term in local)
        alone = f"SELECT * FROM ONLY {table} AS {qualified(scan['Alias'])} WHERE {where}"
        try:
            cost, helping = plan_with(alone, {unused[part]: [part] for part in parts})
        except Rejected:
            continue  # a grant on a table or a view is none on its partitions or tables
        if helping and cost < scan["Total Cost"]:
            saving += scan["Total Cost"] - cost
            largest = max(largest, saving + cost)
            used |= helping
            replaced.append(scan)
    # Under a LIMIT, only a share of the scan is paid for.
    return plan["Total Cost"] * (1 - saving / largest if saving else 1), used, replaced
