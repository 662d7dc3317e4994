"""How a candidate compares with the indexes that its table already has."""

from collections.abc import Mapping
from typing import Any

from unseat.sql.indexes.definitions import ParsedIndex
from unseat.sql.target.catalog import Column, Table, TableCatalog
from unseat.sql.target.selectivity import least_passing

_INVERTED = ("gin", "gist")


def similar_indexes(index: ParsedIndex, table: Table, catalog: TableCatalog) -> dict[str, Any]:
    """Its facts `repeats`, `narrows`, `widens`, `twins` and its overlaps, where they apply."""
    columns, leaves = catalog.columns(table), catalog.leaves(table)
    # Partitions may each have an index that their parent lacks.
    filled = [_compare(index, leaf, columns) for leaf in leaves if leaf.pages or leaf is leaves[0]]
    return {
        relation: value
        for relation, value in (filled[0] | _compare(index, table, columns)).items()
        if all(relation in found for found in filled)
    }


def is_sparse(index: ParsedIndex, columns: Mapping[str, Column]) -> bool:
    return not all(least_passing(test, columns) >= 0.5 for test in index.tests)


def _compare(index: ParsedIndex, table: Table, columns: Mapping[str, Column]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, existing in table.indexes.items():
        if index.method in _INVERTED and existing.method not in _INVERTED:
            continue  # it answers other operators
        if _starts_alike(index, existing, columns):
            if index.method in _INVERTED or {*existing.tests} <= {*index.tests}:
                found["overlaps"] = name
            elif not is_sparse(existing, columns):
                found.setdefault("nearly_overlaps", {})[name] = existing.predicate
        if index.is_covered_by(existing):
            is_prefix = existing.is_unique and len(index.keys) < len(existing.keys)
            found["narrows" if is_prefix else "repeats"] = name
        shared = min(len(index.keys), len(existing.keys))
        if existing.is_unique and index.keys[:shared] == existing.keys[:shared]:
            if not is_sparse(existing, columns):
                found.setdefault("twins", []).append(existing.predicate)
            if not existing.predicate and shared == len(existing.keys):
                found["widens"] = name
    return found


def _starts_alike(index: ParsedIndex, existing: ParsedIndex, columns: Mapping[str, Column]) -> bool:
    ours, theirs = ([key for key, *_ in one.keys] for one in (index, existing))
    if index.method in _INVERTED:
        return bool(ours[0] == theirs[0])
    # A leading column with one value in every row does not set it apart.
    uniform = {name for name, c in columns.items() if c.distinct == 1 and not c.null_share}
    leads = [index.keys[0], *[key for key in index.keys if key[0] not in uniform][:1]]
    is_reordered = len(theirs) > 1 and {*ours[: len(theirs)]} == {*theirs}
    is_same_expression = index.is_one_expression and ours[0] == theirs[0]
    return existing.keys[0] in leads or (
        index.method == existing.method and (is_reordered or is_same_expression)
    )
