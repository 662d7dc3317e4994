"""How a query uses each table that it scans, read from a verbose plan that has no index.

The planner has already resolved aliases, CTEs, views, policies and inlined functions.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from pglast import ast, enums

from unseat.sql.indexes.scoring.filters import Key, ScanFilter, key_of_node
from unseat.sql.target import conditions
from unseat.sql.target.catalog import Table, TableCatalog
from unseat.sql.target.plans import Node, limits_in, nodes
from unseat.sql.target.session import Rejected
from unseat.sql.workload.statements import parse_one, tokens

_ORDERS = ("Sort Key", "Group Key", "Order By", "Grouping Sets", "Window")
_EXTREME = re.compile(r"(?:PARTIAL )?(?:min|max)\((.+)\)")

#: Each key with its direction, such as " DESC".
Order = tuple[tuple[Key, str], ...]


@dataclass
class Scan:
    table: Table
    filter: ScanFilter = field(default_factory=ScanFilter)
    joins: list[Key] = field(default_factory=list)
    orders: list[Order] = field(default_factory=list)
    #: The columns that the query filters, joins, groups or sorts by; and only groups or sorts by.
    searched: set[str] = field(default_factory=set)
    sorted_by: set[str] = field(default_factory=set)
    #: Every column that it uses.
    columns: set[str] = field(default_factory=set)
    #: Whether the query returns its whole rows, which `columns` need not show.
    returns_all: bool = False
    #: Whether the query has a LIMIT anywhere.
    is_limited: bool = False

    @property
    def compared(self) -> list[Key]:
        filters = (self.filter, *self.filter.arms)
        keys = [key for f in filters for key in (*f.equal, *f.ranges, *f.prefixes)] + self.joins
        return keys + [key for f in filters for key, _ in f.searched]

    @property
    def expressions(self) -> set[Key]:
        """Those that it compares or sorts by."""
        keys = self.compared + [key for order in self.orders for key, _ in order]
        return {key for key in keys if key.is_expression}


def scans_in(plan: Node, catalog: TableCatalog) -> list[Scan]:
    """One for each alias of a table that can be indexed."""
    tables = catalog.scanned(nodes(plan)).items()
    is_limited = bool(limits_in(plan))
    scans = {alias: Scan(t, ScanFilter(t.base_types), is_limited=is_limited) for alias, t in tables}
    reader = _PlanReader(scans, plan)
    reader.read(plan, is_appended=False)
    return [scan for scan in reader.scans.values() if not scan.table.obstacle]


class _PlanReader:
    def __init__(self, scans: dict[str, Scan], plan: Node) -> None:
        self.scans = scans
        self._named = {node["Alias"]: node for node in nodes(plan) if "Alias" in node}
        self._appends = [node for node in nodes(plan) if node["Node Type"].endswith("Append")]

    def _behind(self, alias: str) -> list[Scan]:
        """The scans that an alias may mean. A partitioned table's is on no node of the plan."""
        if not alias:
            return [*self.scans.values()]
        if alias in self.scans:
            return [self.scans[alias]]
        tops = [self._named[alias]] if alias in self._named else self._appends
        below = {node.get("Alias") for top in tops for node in nodes(top)}
        return [scan for name, scan in self.scans.items() if name in below]

    def read(self, node: Node, is_appended: bool) -> None:
        own = self.scans.get(node.get("Alias", "")) if "Relation Name" in node else None
        for name in (*conditions.FIELDS, *_ORDERS):
            for text in _texts(node.get(name)):
                for scan, column in self._references(text):
                    scan.searched.add(column)
                    scan.columns.add(column)
                    if name in _ORDERS:
                        scan.sorted_by.add(column)
                for term in conditions.conjuncts(text) if name in conditions.FIELDS else ():
                    if own:
                        own.filter.read(term, node["Alias"])
                    else:
                        self._read_join(term)
        self._read_order(node.get("Sort Key", ()))
        for text in node.get("Output", ()) if node["Node Type"] == "Aggregate" else ():
            if extreme := _EXTREME.fullmatch(text):
                self._read_order([extreme[1]])

        output = [pair for text in node.get("Output", ()) for pair in self._references(text)]
        # To save a projection, a scan may list all its columns whatever the query needs.
        listed = [column for scan, column in output if scan is own]
        if is_appended or not own or listed != own.table.columns:
            for scan, column in output:
                scan.columns.add(column)
        elif node.get("Parent Relationship") is None:
            own.returns_all = True
        for child in node.get("Plans", ()):
            # These nodes pass rows on as they are, so their child lists only what is needed.
            is_exact = node["Node Type"] in ("Append", "Merge Append", "Limit")
            self.read(child, is_exact)

    def _references(self, text: str) -> Iterator[tuple[Scan, str]]:
        """By tokens, since a plan's expressions hold non-SQL such as `hashed SubPlan 1`."""
        found = tokens(text)
        words = ["", "", *(_unquoted(text[t.start : t.end + 1]) for t in found), ""]
        for alias, dot, word, following in zip(
            words, words[1:], words[2:], words[3:], strict=False
        ):
            if following in (".", "(") or dot == "::":
                continue
            for scan in self._behind(alias if dot == "." else ""):
                if word in scan.table.column_types:
                    yield scan, word
                elif (dot, word) == (".", "*") and scan is self.scans.get(alias):
                    yield from ((scan, column) for column in scan.table.columns)

    def _owners(self, node: Any) -> list[Scan]:
        named, columns = conditions.aliases(node), set(conditions.column_names(node))
        if len(named) != 1:
            return []
        [alias] = named
        return [scan for scan in self._behind(alias) if columns <= scan.table.column_types.keys()]

    def _read_join(self, term: Any) -> None:
        for operation in conditions.find_all(term, ast.A_Expr):
            is_equality = operation.name[-1].sval == "="
            for side in (operation.lexpr, operation.rexpr):
                for scan in self._owners(side) if is_equality else ():
                    if key := key_of_node(side, scan.table.base_types):
                        scan.joins.append(key)

    def _read_order(self, sort_keys: list[str]) -> None:
        """A btree reads as well backwards, so keys that all descend are taken as ascending."""
        clause: Any = ()
        with suppress(Rejected):
            clause = sort_keys and parse_one(f"SELECT ORDER BY {', '.join(sort_keys)}").sortClause
        for scan in self._owners(clause[0].node) if clause else ():
            order = []
            is_backwards = all(item.sortby_dir == enums.SortByDir.SORTBY_DESC for item in clause)
            for item in clause:
                key = key_of_node(item.node, scan.table.base_types)
                if key is None or not any(owner is scan for owner in self._owners(item.node)):
                    break
                is_descending = (item.sortby_dir == enums.SortByDir.SORTBY_DESC) != is_backwards
                direction = " DESC" * is_descending
                # A plan names the place of NULLs only where it is not the direction's own.
                if item.sortby_nulls != enums.SortByNulls.SORTBY_NULLS_DEFAULT:
                    direction += " NULLS LAST" if is_descending else " NULLS FIRST"
                order.append((key, direction))
            if order:
                scan.orders.append(tuple(order))
                scan.searched.update(order[0][0].columns)


def _texts(value: Any) -> list[str]:
    if isinstance(value, list):
        return [text for item in value for text in _texts(item)]
    if isinstance(value, dict):
        return _texts(list(value.values()))
    return [value] if isinstance(value, str) else []


def _unquoted(word: str) -> str:
    return word[1:-1].replace('""', '"') if word.startswith('"') else word
