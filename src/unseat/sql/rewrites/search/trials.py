"""Running both queries on generated databases, and telling which results are evidence."""

import random
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any, Self

from unseat.sql.rewrites.rows.comparable import Columns, Row, original_rows, rewrite_rows
from unseat.sql.rewrites.rows.floats import FLOATS, tolerances
from unseat.sql.rewrites.rows.same_rows import Comparison, judge
from unseat.sql.rewrites.rows.tie_breaks import break_ties
from unseat.sql.rewrites.search.generation.databases import Record, Tables, without
from unseat.sql.rewrites.search.generation.pools import as_literal
from unseat.sql.rewrites.search.generation.space import DatabaseSpace
from unseat.sql.rewrites.search.stand_ins import (
    SALT,
    Constraint,
    constraints_of,
    on_each_database,
    violations,
    with_parameters,
)
from unseat.sql.rewrites.syntax import sql_of
from unseat.sql.target.session import Rejected, TargetSession

_REPAIRS = 4
#: The original must give one result under this many orders of its rows and of its ties.
_ORDERS = 16

Result = list[Row] | Rejected


@dataclass
class Trial:
    tables: Tables
    salt: int | None
    original: Result = field(default_factory=list)
    rewrite: Result = field(default_factory=list)

    @property
    def outcome(self) -> Hashable:
        """The original's result, but for the rows that a LIMIT picked among ties."""
        if isinstance(self.original, Rejected):
            return None
        fixed = Counter(
            (row.exact, *(f"{number:.5g}" for number in row.floats if number), row.first, row.last)
            for row in self.original
            if not row.is_arbitrary
        )
        return len(self.original), frozenset(fixed.items())


class Trials:
    def __init__(
        self,
        session: TargetSession,
        space: DatabaseSpace,
        statements: Sequence[Any],
        columns: Columns,
        prefix: str = "unseat",
    ) -> None:
        """`prefix` starts the names of its prepared statements."""
        self._prefix = prefix
        self._session, self.space = session, space
        self.statements, self._columns = statements, columns
        kinds = [kind for _, kind in columns]
        sizes = [10.0 for kind in kinds if kind in FLOATS]
        self._tolerances = tolerances(kinds, tuple(statements), sizes)
        self._constraints = list(constraints_of(space))
        self._rng = random.Random(0)
        #: By statement. One that often fails is run on one database at a time.
        self._runs: Counter[str] = Counter()
        self._failures: Counter[str] = Counter()

    def of(self, statements: Sequence[Any]) -> "Trials":
        """For two other queries on the same databases."""
        return Trials(self._session, self.space, statements, self._columns, f"{self._prefix}_2")

    @contextmanager
    def prepared(self) -> Iterator[Self]:
        """Each query is planned once, for all the databases."""
        original, rewrite = (with_parameters(s, self.space.parameters) for s in self.statements)
        queries = {
            "original": original_rows(original, self._columns, SALT),
            "rewrite": rewrite_rows(sql_of(break_ties(rewrite, SALT)), self._columns),
        }
        if self._constraints:
            queries["broken"] = violations(self._constraints)
        with ExitStack() as stack:
            for name, query in queries.items():
                sql = on_each_database(self.space, query, numbered=name == "broken")
                stack.enter_context(self._session.prepared(f"{self._prefix}_{name}", sql))
                # Some faults show only in planning.
                self._session.run(f"EXECUTE {self._prefix}_{name}('[]')")
            yield self

    def legal(self, databases: list[Tables], *, repair: bool = True) -> list[Tables]:
        """Those that obey every constraint, as the server judges, or could be made to."""
        if not self._constraints:
            return databases
        done: dict[int, Tables] = {}
        pending = dict(enumerate(databases))
        for attempt in range(_REPAIRS if repair else 1):
            found = self._run("broken", [Trial(tables, 0) for tables in pending.values()])
            checked, pending = pending, {}
            for (position, tables), broken in zip(checked.items(), found, strict=True):
                if not broken:
                    done[position] = tables
                elif not isinstance(broken, Rejected):
                    pending[position] = self._repaired(tables, broken, attempt < 2)
        return [done[position] for position in sorted(done)]

    def run(self, trials: list[Trial]) -> list[Trial]:
        for trial, result in zip(trials, self._rows("original", trials), strict=True):
            trial.original = result
        answered = [trial for trial in trials if not isinstance(trial.original, Rejected)]
        for trial, result in zip(answered, self._rows("rewrite", answered), strict=True):
            trial.rewrite = result
        return trials

    def differs(self, trial: Trial) -> bool:
        if isinstance(trial.original, Rejected) or isinstance(trial.rewrite, Rejected):
            return not isinstance(trial.original, Rejected)
        return self.compare(trial.original, trial.rewrite).verdict == "different"

    def compare(self, original: list[Row], rewrite: list[Row]) -> Comparison:
        return judge(iter(original), iter(rewrite), self._tolerances)

    def first_certain(self, trials: list[Trial]) -> Trial | None:
        """The first on which the original leaves nothing to chance."""
        opposite = [Trial(_reversed(trial.tables), (trial.salt or 0) ^ 1) for trial in trials]
        for trial, other in zip(trials, self._outcomes(opposite), strict=True):
            if other == trial.outcome:
                salts = [None, *range(_ORDERS - 1)]
                others = [Trial(self.shuffled(trial.tables), salt) for salt in salts]
                if all(outcome == other for outcome in self._outcomes(others)):
                    return trial
        return None

    def shuffled(self, tables: Tables) -> Tables:
        return {table: self._rng.sample(rows, len(rows)) for table, rows in tables.items()}

    def _outcomes(self, trials: list[Trial]) -> list[Hashable]:
        return [Trial({}, None, result).outcome for result in self._rows("original", trials)]

    def _repaired(self, tables: Tables, broken: list[Any], may_change: bool) -> Tables:
        """A row that fails a CHECK gets values that pass it. Any other is deleted."""
        tables = {table: list(rows) for table, rows in tables.items()}
        gone = []
        for number, at in broken:
            constraint = self._constraints[number]
            rows = tables[constraint.table]
            if may_change and (better := self._passing(constraint, rows[at])):
                rows[at] = better
            else:
                gone.append((rows, at))
        return without(self.space, tables, [rows[at] for rows, at in gone])

    def _passing(self, constraint: Constraint, row: Record) -> Record | None:
        for predicate in self.space.checks.get(constraint.check or "", ()):
            if (truth := self.space.truths.get(predicate)) and truth.holds:
                names = [column.name for column in predicate.columns]
                options = [
                    dict(zip(names, values, strict=True))
                    for values in self._rng.choices(truth.holds, k=30)
                ]
                return row | max(options, key=lambda option: len(option.items() & row.items()))
        return None

    def _rows(self, name: str, trials: list[Trial]) -> list[Result]:
        results = self._run(name, trials)
        return [r if isinstance(r, Rejected) else [*map(Row._make, r)] for r in results]

    def _run(self, name: str, trials: list[Trial]) -> list[list[Any] | Rejected]:
        """One round trip, unless the statement fails on some of the databases."""
        if not trials:
            return []
        sent = [{t.label: rows for t, rows in x.tables.items()} | {"salt": x.salt} for x in trials]
        if len(trials) > 1 and self._failures[name] > self._runs[name] / 8 > 1:
            return [result for trial in trials for result in self._run(name, [trial])]
        try:
            rows = self._session.run(f"EXECUTE {self._prefix}_{name}({as_literal(sent)})")
        except Rejected as error:
            if len(trials) == 1:
                self._failures[name] += 1
                self._runs[name] += 1
                return [error]
            step = max(1, len(trials) // 6)
            parts = (trials[at : at + step] for at in range(0, len(trials), step))
            return [result for part in parts for result in self._run(name, part)]
        self._runs[name] += len(trials)
        results: list[list[Any]] = [[] for _ in trials]
        for position, *row in rows:
            results[position].append(row)
        return list(results)


def _reversed(tables: Tables) -> Tables:
    return {table: rows[::-1] for table, rows in tables.items()}
