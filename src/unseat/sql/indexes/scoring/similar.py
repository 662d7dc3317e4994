"""How a candidate compares with the indexes that its table already has."""

from collections.abc import Mapping

from unseat.sql.indexes.definitions import ParsedIndex
from unseat.sql.target.catalog import Column, Table, TableCatalog
from unseat.sql.workload.statements import qualified

_INVERTED = ("gin", "gist")


def similar_indexes(index: ParsedIndex, table: Table, catalog: TableCatalog) -> dict[str, str]:
    """The existing index that it `repeats`, `narrows`, `widens`, `twins` or `overlaps`."""
    columns, leaves = catalog.columns(table), catalog.leaves(table)
    # Partitions may each have an index that their parent lacks.
    filled = [_compare(index, leaf, columns) for leaf in leaves if leaf.pages or leaf is leaves[0]]
    return {
        relation: name
        for relation, name in (filled[0] | _compare(index, table, columns)).items()
        if all(relation in found for found in filled)
    }


def is_sparse(index: ParsedIndex, columns: Mapping[str, Column]) -> bool:
    common = {
        test
        for name, column in columns.items()
        for test, holds in (
            (f"{qualified(name)} IS NULL", column.null_share > 0.5),
            (f"{qualified(name)} IS NOT NULL", column.null_share <= 0.5),
            (f"NOT {qualified(name)}", column.majority == "f"),
            (qualified(name), column.majority == "t"),
        )
        if holds
    }
    return bool(index.predicate) and not common.issuperset(index.predicate.split(" AND "))


def _compare(index: ParsedIndex, table: Table, columns: Mapping[str, Column]) -> dict[str, str]:
    # A leading column with one value in every row does not set it apart.
    uniform = {name for name, c in columns.items() if c.distinct == 1 and not c.null_share}
    leads = [index.keys[0], *[key for key in index.keys if key[0] not in uniform][:1]]
    found = {}
    for name, existing in table.indexes.items():
        is_inverted = index.method in _INVERTED
        if is_inverted and existing.method not in _INVERTED:
            continue  # it answers other operators
        if is_inverted and index.keys[0][0] == existing.keys[0][0]:
            found["overlaps"] = name
        is_same_expression = index.is_one_expression and index.keys[0][0] == existing.keys[0][0]
        starts_alike = existing.keys[0] in leads or (
            is_same_expression and index.method == existing.method
        )
        if existing.predicate in ("", index.predicate) and starts_alike:
            found["overlaps"] = name
        if index.is_covered_by(existing):
            is_prefix = existing.is_unique and len(index.keys) < len(existing.keys)
            found["narrows" if is_prefix else "repeats"] = name
        shared = min(len(index.keys), len(existing.keys))
        if existing.is_unique and index.keys[:shared] == existing.keys[:shared]:
            if not is_sparse(existing, columns):
                found["twins"] = name
            if not existing.predicate and shared == len(existing.keys):
                found["widens"] = name
    return found
