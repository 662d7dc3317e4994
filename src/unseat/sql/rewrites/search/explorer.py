"""Trying databases until one refutes the rewrite, and finding what would rule that one out."""

import random
import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

from unseat.sql.rewrites.search.assumptions import Assumption, broken_by
from unseat.sql.rewrites.search.generation.databases import Tables, is_empty, size_of, without
from unseat.sql.rewrites.search.generation.generator import Generator
from unseat.sql.rewrites.search.shrinking import FEW_ROWS, shrink
from unseat.sql.rewrites.search.trials import Trial, Trials
from unseat.sql.target.session import OutOfTime, Rejected, TargetSession

_BATCH = 50
_BEFORE_FAILURES_COUNT = 200
_STATEMENT_SECONDS = 5
_ASSUMPTIONS_TRIED = 6
_MOST_ASSUMED = 3
_ENLARGEMENTS = 60


class Explorer:
    def __init__(
        self,
        session: TargetSession,
        trials: Trials,
        rng: random.Random,
        sizes: list[int] | None = None,
    ) -> None:
        self._session, self._trials, self._rng = session, trials, rng
        self._generator = Generator(trials.space, rng, sizes)
        #: Of the databases on which the original ran: how many, its results, and its longest.
        self.tried = self.most_rows = 0
        self.results: set[object] = set()
        #: How the original failed on the others, by SQLSTATE.
        self.errors: dict[str, str] = {}
        self.is_complete = True

    def refute(
        self, count: int, due: float, assumed: Sequence[Assumption] = (), *, empty: bool = True
    ) -> Trial | None:
        """A counterexample among `count` databases that obey the schema and what is assumed."""
        failing: list[Trial] = []
        drawn = 0
        while drawn < count:
            if time.monotonic() > due:
                self.is_complete = False
                break
            # Small batches at first, as most faults show at once.
            batch = [self._generator.draw() for _ in range(min(_BATCH, 10 + drawn))]
            batch += [] if drawn else [self._generator.empty()]
            drawn += len(batch)
            try:
                with self._session.within(_STATEMENT_SECONDS):
                    differing = self._differing(batch, assumed)
                    if not empty:
                        space = self._trials.space
                        differing = [t for t in differing if not is_empty(space, t.tables)]
                    failing += [t for t in differing if isinstance(t.rewrite, Rejected)][:2]
                    with_rows = [t for t in differing if not isinstance(t.rewrite, Rejected)]
                    if found := self._trials.first_certain(with_rows):
                        return found
            except OutOfTime:
                continue  # as when a generate_series spans two distant values
            if drawn >= _BEFORE_FAILURES_COUNT and (found := self._new_failure(failing)):
                return found
        return self._new_failure(failing)

    def refute_enlarged(self, tables: Tables, extras: list[int], due: float) -> Trial | None:
        """A counterexample among larger versions of a database."""
        for larger in islice(self._generator.enlarged(tables, extras), _ENLARGEMENTS):
            if time.monotonic() > due:
                break
            with suppress(OutOfTime), self._session.within(_STATEMENT_SECONDS):
                if found := self._trials.first_certain(self._differing([larger], ())):
                    [unsalted] = self._trials.run([Trial(found.tables, None)])
                    return unsalted if self._trials.differs(unsalted) else found
        return None

    def _new_failure(self, failing: list[Trial]) -> Trial | None:
        """Where both can fail in one way, which does so on a given database is up to the plan."""
        new = [t for t in failing if getattr(t.rewrite, "sqlstate", "") not in self.errors]
        failing.clear()
        return self._trials.first_certain(new)

    def differs_only_if_empty(self, found: Trial, count: int, due: float) -> bool:
        """Whether `found` has no rows, and `count` more databases that have some show nothing."""
        if not is_empty(self._trials.space, found.tables):
            return False
        self.results.clear()
        other = self.refute(count, due, empty=False)
        return other is None and self.is_complete and len(self.results) > 1

    def safe_if(self, found: Trial, count: int, due: float) -> list[str]:
        """Constraints under which `count` more databases show no difference, if a few will do."""
        space = self._trials.space
        if size_of(found.tables) > FEW_ROWS:
            return []
        first = islice(broken_by(self._session, space, found.tables), _ASSUMPTIONS_TRIED)
        pending = [[assumption] for assumption in first]
        for _ in range(_ASSUMPTIONS_TRIED):
            if not pending:
                break
            assumed = pending.pop(0)
            self.results.clear()
            other = self.refute(count, due, assumed)
            if other is None and self.is_complete and len(self.results) > 1:
                return [assumption.words for assumption in assumed]
            if other and len(assumed) < _MOST_ASSUMED and "NOT NULL" in assumed[-1].words:
                more = broken_by(self._session, space, shrink(self._trials, other).tables)
                known = [assumption.words for assumption in assumed]
                pending[:0] = islice(([*assumed, a] for a in more if a.words not in known), 1)
        return []

    def _differing(self, batch: list[Tables], assumed: Sequence[Assumption]) -> list[Trial]:
        """The smallest first."""
        legal = self._trials.legal(batch)
        if assumed:
            legal = self._trials.legal([self._obeying(db, assumed) for db in legal], repair=False)
        tried = self._trials.run([Trial(tables, self._rng.randrange(1000)) for tables in legal])
        for trial in tried:
            if isinstance(trial.original, Rejected):
                self.errors[trial.original.sqlstate] = str(trial.original)
                continue
            self.tried += 1
            self.most_rows = max(self.most_rows, len(trial.original))
            self.results.add(outcome := trial.outcome)
            if trial.original:
                self._generator.learn(trial.tables, outcome)
        return sorted(filter(self._trials.differs, tried), key=lambda t: size_of(t.tables))

    def _obeying(self, tables: Tables, assumed: Sequence[Assumption]) -> Tables:
        while rows := [row for assumption in assumed for row in assumption.breaking(tables)]:
            tables, before = without(self._trials.space, tables, rows), tables
            if size_of(tables) == size_of(before):
                break
        return tables
