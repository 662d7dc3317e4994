"""The indexes that suit the form of a scan's conditions, as a DBA would write them.

Equalities lead, then comes the sort order or one range. Tests against fixed constants can go into
a WHERE, and the last few columns into an INCLUDE.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import dropwhile, permutations

from pglast import ast, enums

from unseat.sql.indexes.scoring.constants import FEW_VALUES, Constants, is_fixed
from unseat.sql.indexes.scoring.filters import IndexPredicate, Key, ScanFilter
from unseat.sql.indexes.scoring.hazards.entries import held_whole
from unseat.sql.indexes.scoring.usage import Scan
from unseat.sql.indexes.search.candidates import IndexCandidate, Usage
from unseat.sql.target.catalog import Table, TableCatalog
from unseat.sql.target.conditions import conjuncts, find_all, without_casts
from unseat.sql.target.selectivity import least_passing
from unseat.sql.workload.statements import parse_one, qualified

_MOST_KEYS = 4
_MOST_COVERING_KEYS = 6
_MOST_INCLUDED = 8
_MOST_INCLUDED_IF_BUILT = 16
# A query that selects more of a table than this is not going to be covered by an index.
_MOST_COVERED = 10
#: A column with one value in this share of the rows seems to be in the table's order. The planner
#: then overrates an index that starts with it, by more than a test for that value can save.
_SKEWED = 0.8
_BRIN_PAGES = 1000
_OPTIONS = re.compile(r"( text_pattern_ops)?( DESC)?( NULLS (FIRST|LAST))?$")
_TAKES_A_MEMBER = re.compile(r"->|#>|\b(?:cardinality|\w+_extract_\w+)\(")


def usage_of(
    table: Table, by_plan: Sequence[Sequence[Scan]], constants: Constants, catalog: TableCatalog
) -> Usage:
    """`by_plan` has the scans of the table or its partitions, for each of some sets of values."""
    scans = [scan for group in by_plan for scan in group]
    always = _shared([scan] for scan in scans)
    columns = sorted({column for scan in scans for column in scan.columns})
    usage = Usage(
        columns=columns,
        reads_all=any(not scan.searched for scan in scans),
        predicates={sql: (p.column, p.is_equality) for sql, p in always.items()},
        keys=[],
        payload=[],
        skewed=[],
        ranges=[],
        patterns=[],
        guesses=[],
        unjudged=[],
    )
    if catalog.is_tiny(table):
        return usage
    patterns = _Patterns(table, constants, catalog)
    usage["keys"] = sorted({key for scan in scans for key in patterns.keys(scan)})
    in_ranges = {key.sql for s in scans for f in (s.filter, *s.filter.arms) for key in f.ranges}
    usage["ranges"] = sorted(in_ranges)
    usage["skewed"] = sorted(patterns.skewed.intersection(usage["keys"]) - in_ranges)
    if len(columns) <= _MOST_COVERED:
        usage["payload"] = sorted({*patterns.storable(columns)} - {*usage["keys"]})
    lasting = _shared(by_plan)
    for scan in scans:
        tests = {p.sql: p for p in scan.filter.predicates if p.sql in lasting}.values()
        every = [p for p in tests if is_fixed(p, constants, table, catalog.columns(table))]
        # The planner has no statistics for a test of an expression, or of two columns.
        fixed = [p for p in every if not p.key.is_expression]
        for index in patterns.of(scan, fixed):
            is_guess = any(key.startswith(tuple(patterns.guesses)) for key in index.keys)
            if not is_guess or _can_skip_rows(index, scan):
                usage["guesses" if is_guess else "patterns"].append(index)
            if every and not is_guess and index.method in ("gin", "gist"):
                predicate = " AND ".join(sorted(p.sql for p in every))
                usage["unjudged"].append(index._replace(predicate=predicate))
        if every != fixed:
            partial = patterns.btrees(scan, scan.filter, every)
            usage["unjudged"] += [i for i in partial if not patterns.guesses & {*i.keys}]
    usage["unjudged"] += [index for scan in scans for index in patterns.wide_covering(scan)]
    for kind in ("patterns", "guesses", "unjudged"):
        usage[kind] = list(dict.fromkeys(usage[kind]))
    usage["keys"] = [key for key in usage["keys"] if key not in patterns.guesses]
    return usage


def _can_skip_rows(index: IndexCandidate, scan: Scan) -> bool:
    """An order can only under a LIMIT, and not one that just puts a test's matches first."""
    is_compared = index.keys[0].startswith(tuple(key.sql for key in scan.compared))
    first = without_casts(parse_one(index.definition).indexParams[0].expr)
    is_a_test = not isinstance(first, ast.CaseExpr) and any(
        part.name[-1].sval == "=" and part.kind != enums.A_Expr_Kind.AEXPR_NULLIF
        for part in find_all(first, ast.A_Expr)
    )
    return is_compared or (scan.is_limited and not is_a_test)


def _shared(groups: Iterable[Sequence[Scan]]) -> dict[str, IndexPredicate]:
    """The tests that some scan of every group has."""
    first, *others = ({p.sql: p for s in group for p in s.filter.predicates} for group in groups)
    return {sql: test for sql, test in first.items() if all(sql in other for other in others)}


class _Patterns:
    def __init__(self, table: Table, constants: Constants, catalog: TableCatalog) -> None:
        self._table, self._constants = table, constants
        self._columns, self._long = catalog.columns(table), catalog.long_columns(table)
        leaves = catalog.leaves(table)
        self._pages = sum(leaf.pages for leaf in leaves)
        self._bounded = {qualified(name) for name, c in self._columns.items() if c.is_bounded}
        self._labels = {
            qualified(name) for name, c in self._columns.items() if 0 < c.distinct <= FEW_VALUES
        }
        self.guesses: set[str] = set()
        # The statistics are one partition's, and a query may read only another.
        known = self._columns if len(leaves) == 1 else {}
        self.skewed = {qualified(name) for name, c in known.items() if c.top_share >= _SKEWED}

    def storable(self, names: Sequence[str]) -> list[str]:
        """Text of no fixed length could fail an insert, so only a search or a sort may need it."""
        return [name for name in map(qualified, names) if name in self._bounded]

    def keys(self, scan: Scan) -> list[str]:
        filters = [scan.filter, *scan.filter.arms]
        compared = [key for f in filters for key in (*f.equal, *f.ranges)] + scan.joins
        compared += [Key(qualified(name), (name,)) for name in scan.sorted_by]
        # A btree is of no use to a column that is only matched against a pattern.
        matched = {key.sql for f in filters for key in (*f.prefixes, *(k for k, _ in f.searched))}
        others = self.storable(sorted(scan.searched))
        return [*self._fitting(compared), *(name for name in others if name not in matched)]

    def of(self, scan: Scan, fixed: Sequence[IndexPredicate]) -> Iterator[IndexCandidate]:
        wheres = [[], fixed, *([predicate] for predicate in fixed[:3])]
        for where in {tuple(sorted(where)): None for where in wheres}:
            yield from self.btrees(scan, scan.filter, where)
        for arm in scan.filter.arms:
            yield from self.btrees(Scan(scan.table), arm, ())
        for conditions in (scan.filter, *scan.filter.arms):
            yield from self._other_methods(conditions)
        # These are ruled out later, which tells the user why the query stays slow.
        for key in (*scan.filter.ranges, *(key for order in scan.orders for key, _ in order[:1])):
            if self._is_long(key) and not key.is_expression:
                yield IndexCandidate(self._table.root, (key.sql,))
        for key in (*scan.filter.equal, *scan.filter.ranges, *scan.joins):
            is_plain = not key.is_expression and self._fitting([key])
            if is_plain and self._columns[key.columns[0]].null_share > 0.5:
                led = (i for i in self.btrees(scan, scan.filter, ()) if i.keys[0] == key.sql)
                for index in (IndexCandidate(self._table.root, (key.sql,)), *led):
                    yield index._replace(predicate=f"{key.sql} IS NOT NULL")

    def btrees(
        self, scan: Scan, conditions: ScanFilter, where: Sequence[IndexPredicate]
    ) -> Iterator[IndexCandidate]:
        answered = {predicate.key.sql for predicate in where}
        by_values = sorted(conditions.equal, key=self._most_values_first)
        equal = [key for key in self._fitting(by_values) if key not in answered]
        equal = [*dropwhile(self._met_by_most(conditions).__contains__, equal)][: _MOST_KEYS - 1]
        leads = [equal, equal[:1]]
        leads += [lead for key in self._fitting(scan.joins)[:3] for lead in ([key], [key, *equal])]
        tails = [[], *([key] for key in self._fitting(conditions.ranges) if key not in answered)]
        tails += [list(pair) for pair in permutations([key for [key] in tails[1:3]], 2) if equal]
        prefixes = [f"{key} text_pattern_ops" for key in self._fitting(conditions.prefixes)]
        tails += [*([key] for key in prefixes), *map(list, permutations(prefixes[:2], 2))]
        for order in scan.orders:
            usable = self._fitting([key for key, _ in order])
            spelled = [key.sql + direction for key, direction in order]
            if len(usable) == len(order):
                tails += [spelled, [spelled[0].removesuffix(" DESC")]]
        predicate = " AND ".join(predicate.sql for predicate in where)
        for lead in leads:
            for tail in tails:
                rest_of_tail = (key for key in tail if _OPTIONS.sub("", key) not in lead)
                keys = tuple(dict.fromkeys([*lead, *rest_of_tail]))[:_MOST_KEYS]
                stored = answered | {_OPTIONS.sub("", key) for key in keys}
                needed = scan.table.columns if scan.returns_all else scan.columns
                rest = [name for name in sorted(needed) if qualified(name) not in stored]
                if where and not keys:
                    keys = tuple((self.storable(rest) or self.storable(self._table.columns))[:1])
                if keys:
                    yield (index := IndexCandidate(self._table.root, keys, (), predicate))
                    yield from self._covering(index, scan, rest)

    def _covering(
        self, index: IndexCandidate, scan: Scan, rest: Sequence[str]
    ) -> Iterator[IndexCandidate]:
        """With the `rest` of the columns. Text of no fixed length can only be a further key."""
        storable = self.storable(rest)
        texts = [name for name in map(qualified, rest) if name not in storable]
        included = tuple(name for name in storable if name not in index.keys)
        keys = (*index.keys, *texts)
        if len(rest) > _MOST_INCLUDED or not (included or texts):
            return
        # More texts of the greatest length that counts as short would not fit in an entry.
        fits = len({*keys} - self._bounded) <= _MOST_KEYS and len(keys) <= _MOST_COVERING_KEYS
        if not texts or (fits and {*texts} <= self._worth_the_risk(scan)):
            yield index._replace(keys=keys, included=included)

    def wide_covering(self, scan: Scan) -> Iterator[IndexCandidate]:
        """Nearly a second table, sorted by the equalities. It pays only for scattered rows."""
        equal = self._fitting(sorted(scan.filter.equal, key=self._most_values_first))[:_MOST_KEYS]
        needed = sorted(scan.table.columns if scan.returns_all else scan.columns)
        rest = [name for name in map(qualified, needed) if name not in equal]
        is_wide = _MOST_INCLUDED < len(rest) <= _MOST_INCLUDED_IF_BUILT
        if is_wide and equal and self._bounded.issuperset(rest) and self.guesses.isdisjoint(equal):
            yield IndexCandidate(self._table.root, tuple(equal), tuple(rest))

    def _worth_the_risk(self, scan: Scan) -> set[str]:
        """The keys that it searches by, and its labels. Other text is too likely to grow."""
        searched = {key.sql for key in (*scan.filter.equal, *scan.filter.ranges)}
        return (searched | self._labels).intersection(self.keys(scan))

    def _met_by_most(self, conditions: ScanFilter) -> set[str]:
        """The keys whose tests nearly all rows pass. A made-up value may hide a rare one."""
        return {
            test.key.sql
            for test in conditions.predicates
            if test.is_equality and test.key.sql in self.skewed
            if self._constants.guessed.isdisjoint(test.values)
            if least_passing(test.sql, self._columns) >= _SKEWED
        }

    def _other_methods(self, conditions: ScanFilter) -> Iterator[IndexCandidate]:
        def index(key: Key, method: str, operator_class: str = "") -> IndexCandidate:
            self._note_guess(key)
            spelled = f"{key.sql} {operator_class}".strip()
            return IndexCandidate(self._table.root, (spelled,), method=method)

        for key in conditions.equal:
            if self._is_long(key):
                yield index(key, "hash")
        for key in conditions.ranges:
            column = self._columns.get(key.columns[0])
            is_in_order = column and column.distinct > _BRIN_PAGES and abs(column.correlation) > 0.9
            if (
                is_in_order
                and not (key.is_expression or self._is_long(key))
                and self._pages >= _BRIN_PAGES
            ):
                yield index(key, "brin")
        long_prefixes = [(key, "trigram") for key in conditions.prefixes if self._is_long(key)]
        for key, operator in (*conditions.searched, *long_prefixes):
            kind = self._table.column_types.get(key.columns[0], "")
            if operator == "trigram":
                yield index(key, "gin", "gin_trgm_ops")
            elif kind == "jsonb" and operator in ("@>", "@?") and "->>" not in key.sql:
                yield index(key, "gin", "jsonb_path_ops")
            elif kind in ("jsonb", "tsvector", "hstore") or "[]" in kind or operator == "@@":
                yield index(key, "gin")
            else:
                yield index(key, "gist")  # ranges and shapes

    def _fitting(self, keys: Sequence[Key]) -> list[str]:
        """Those that a btree can hold, once each."""
        for key in keys:
            self._note_guess(key)
        lasting = (key for key in keys if key.sql not in self._constants.one_off)
        known = (key for key in lasting if {*key.columns} <= self._columns.keys())
        return list(dict.fromkeys(key.sql for key in known if not self._is_long(key)))

    def _note_guess(self, key: Key) -> None:
        if not self._constants.guessed.isdisjoint(key.constants):
            self.guesses.add(key.sql)

    def _is_long(self, key: Key) -> bool:
        is_long = not self._long.isdisjoint(key.columns)
        if not (is_long and key.is_expression):
            return is_long
        whole = held_whole(tuple(conjuncts(key.sql)))
        return not (_TAKES_A_MEMBER.search(key.sql) or self._long.isdisjoint(whole))

    def _most_values_first(self, key: Key) -> tuple[float, str]:
        column = self._columns.get(key.columns[0])
        return -(column.distinct if column else 0), key.sql
