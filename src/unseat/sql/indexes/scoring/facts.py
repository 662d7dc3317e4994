"""What there is to know about an index before any query is planned with it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from pglast import ast

from unseat.sql.indexes.definitions import ParsedIndex, parsed, respell
from unseat.sql.indexes.scoring.builders import Builder, Built
from unseat.sql.indexes.scoring.hazards.entries import is_crowded, too_long_together
from unseat.sql.indexes.scoring.hazards.errors import fallible
from unseat.sql.indexes.scoring.hazards.trials import ExpressionTrials
from unseat.sql.indexes.scoring.similar import is_sparse, similar_indexes
from unseat.sql.indexes.search.candidates import Usage
from unseat.sql.target.catalog import Column, TableCatalog
from unseat.sql.target.conditions import column_names, without_casts
from unseat.sql.target.session import Rejected, TargetSession
from unseat.sql.workload.statements import qualified

# hypopg has room for about 2,800 indexes.
_SIZED_AT_ONCE = 500
_FOLDING = {"upper", "lower", "btrim", "ltrim", "rtrim"}
#: A column is as good as unique with this many values for its rows, if none has this share of them.
_NEARLY_ALL, _RARE = 0.9, 0.001


@dataclass
class IndexFacts:
    #: Why it cannot be tried.
    obstacle: str | None = None
    table: str = ""
    columns: list[str] = field(default_factory=list)
    parts: list[str] = field(default_factory=list)
    method: str = "btree"
    first_key: str = ""
    #: Its keys and included columns.
    width: int = 1
    predicate: str = ""
    #: Whether its predicate leaves out many rows, unlike `deleted_at IS NULL`.
    is_sparse: bool = False
    has_expression: bool = False
    #: Of its table.
    rows: float = 0
    #: About the share of its entries that lead to another page than the entry before.
    scatter: float = 1
    size: int = 0
    is_partitioned: bool = False
    #: An existing index that is the same or starts with it.
    repeats: str | None = None
    #: An existing unique index that starts with it. Having no duplicates to merge, that one can
    #: be far larger than its prefix.
    narrows: str | None = None
    #: An existing unique index with all of whose keys it starts.
    widens: str | None = None
    #: The predicate, or "", of each existing unique index of most rows where one of the two
    #: starts with the other's keys.
    twins: list[str] = field(default_factory=list)
    #: An existing index with the same first key, or with its first keys in another order.
    overlaps: str | None = None
    #: Such indexes that leave out a few of its rows, with their predicates. One counts as
    #: `overlaps` only for a workload that does not ask for those rows.
    nearly_overlaps: dict[str, str] = field(default_factory=dict)
    #: The columns and expressions that may be too long for an entry, and those that may fail.
    #: Included text of no fixed length counts as long, as no search needs it there.
    long_columns: list[str] = field(default_factory=list)
    fallible: list[str] = field(default_factory=list)
    #: Its text columns and expressions that are short today, though no type keeps them so.
    unlimited: list[str] = field(default_factory=list)
    #: Whether it is a hash index in which one value has very many rows.
    is_crowded: bool = False
    #: Whether its first key is a column of distinct values, trimmed or put in one case.
    folds_a_unique_column: bool = False
    #: Whether the role may read its table only through a parent or a view.
    is_hidden: bool = False

    @property
    def hazard(self) -> str | None:
        """Why it is never advised. A user's own set is only warned of that."""
        if self.is_crowded:
            return (
                "its values can be too long for a btree, and one is so common that a hash index "
                "would slow its inserts"
            )
        if self.long_columns:
            return f"{', '.join(self.long_columns)} can be too long for a btree"
        if self.fallible and self.method in ("btree", "hash"):
            return f"a write would fail if {' or '.join(self.fallible)} raised an error for its row"
        return None

    @property
    def is_candidate(self) -> bool:
        return not (self.obstacle or self.repeats)

    @property
    def is_only_fallible(self) -> bool:
        """Whether it would serve today's rows, and all that is against it is a later one."""
        is_long = self.long_columns or self.is_crowded
        return bool(self.hazard) and self.obstacle == self.hazard and not is_long

    @property
    def is_ruled_out(self) -> bool:
        """Whether a trial build is pointless. Other methods' obstacles may be only hypopg's."""
        return self.is_crowded or (self.method in ("btree", "hash") and bool(self.obstacle))

    def can_affect(self, tables: Mapping[str, Usage], whatever_its_columns: bool = False) -> bool:
        """Whether, as a hypothetical index, it can change the plan of a query on `tables`."""
        usage = tables.get(self.table)
        if usage is None or self.obstacle:
            return False
        is_any = whatever_its_columns or usage["reads_all"]
        return is_any or any(column in usage["columns"] for column in self.columns)


def gather_facts(
    definitions: Sequence[str], session: TargetSession, catalog: TableCatalog, builder: Builder
) -> dict[str, IndexFacts]:
    facts = look_up(definitions, catalog)
    possible = [(name, entry) for name, entry in facts.items() if entry.parts]
    widest = max((len(entry.parts) for _, entry in possible), default=1)
    step = 1 if isinstance(builder, Built) else max(1, _SIZED_AT_ONCE // widest)
    for start in range(0, len(possible), step):
        _measure(possible[start : start + step], builder)
    # Only now, when the server has accepted each expression as immutable.
    trials = ExpressionTrials(session, catalog)
    for name, entry in possible:
        if not entry.obstacle and (table := catalog.find(parsed(name).table)):
            try:
                calls = list(trials.own_calls(parsed(name)))
                entry.fallible = list(dict.fromkeys([*entry.fallible, *calls]))
                long = trials.long_expressions(parsed(name), table, has_own_calls=bool(calls))
                if entry.method == "btree":
                    entry.long_columns += long
                    entry.unlimited += trials.unlimited(parsed(name), table)
            except Rejected as error:
                entry.obstacle = str(error)
    return facts


def look_up(definitions: Sequence[str], catalog: TableCatalog) -> dict[str, IndexFacts]:
    """The facts that the catalog has, which are all but the sizes."""
    catalog.load(parsed(definition).table for definition in definitions)
    return {definition: _look_up(definition, catalog) for definition in definitions}


def _look_up(definition: str, catalog: TableCatalog) -> IndexFacts:
    index = parsed(definition)
    table = catalog.find(index.table)
    if table is None:
        return IndexFacts(f"the table {index.table} does not exist")
    if table.obstacle:
        return IndexFacts(f"{index.table} is {table.obstacle}, which cannot be indexed")
    facts = IndexFacts(
        table=table.root,
        columns=sorted(index.columns),
        parts=[definition],
        method=index.method,
        first_key=qualified(index.keys[0][0]),
        width=len(index.keys) + len(index.included),
        predicate=index.predicate,
        rows=sum(max(leaf.rows, 0) for leaf in catalog.leaves(table)),
        has_expression=bool(index.expressions),
        fallible=list(fallible(index.expressions, index.predicate, table)),
    )
    if table.kind == "p":
        facts.is_partitioned = True
        facts.parts = [respell(definition, table=(schema, n)) for schema, n in table.partitions]
    columns = catalog.columns(table)
    facts.is_sparse, facts.is_crowded = is_sparse(index, columns), is_crowded(index, columns)
    facts.folds_a_unique_column = _folds_a_unique_column(index, columns, facts.rows)
    if first := columns.get(index.keys[0][0]):
        facts.scatter = math.sqrt(1 - min(1, first.correlation**2))
    facts.is_hidden = not any(leaf.is_readable for leaf in catalog.leaves(table))
    if index.method == "btree":
        long = index.stored & catalog.long_columns(table)
        texts = {name for name in index.stored & columns.keys() if not columns[name].is_bounded}
        long |= texts & index.included
        facts.long_columns = sorted(long | too_long_together(index, columns))
        facts.unlimited = sorted(texts - long)
    for relation, value in similar_indexes(index, table, catalog).items():
        setattr(facts, relation, value)
    return facts


def _folds_a_unique_column(index: ParsedIndex, columns: Mapping[str, Column], rows: float) -> bool:
    if index.keys[0][0] in index.stored:
        return False
    inner = without_casts(index.expressions[0])
    while isinstance(inner, ast.FuncCall) and len(inner.args or ()) == 1:
        if inner.funcname[-1].sval not in _FOLDING:  # type: ignore[index]
            return False
        inner = without_casts(inner.args[0])  # type: ignore[index]
    return bool(
        isinstance(inner, ast.ColumnRef)
        and (column := columns.get(column_names(inner)[0]))
        and column.is_text
        and column.width  # or it has no statistics that the role may see
        and column.distinct >= _NEARLY_ALL * (1 - column.null_share) * rows
        and column.most_repeats <= _RARE * rows
    )


def _measure(group: Sequence[tuple[str, IndexFacts]], builder: Builder) -> None:
    """Size a group in one go. If the server refuses it, halve it to find out which is at fault."""
    try:
        builder.install({name: entry.parts for name, entry in group})
        sizes = builder.sizes()
    except Rejected as error:
        if len(group) == 1:
            group[0][1].obstacle = str(error)
        else:
            _measure(group[: len(group) // 2], builder)
            _measure(group[len(group) // 2 :], builder)
        return
    for name, entry in group:
        entry.size = sizes[name]
