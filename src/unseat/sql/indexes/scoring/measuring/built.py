"""Real indexes, which are shown to the planner in any combination."""

from __future__ import annotations

import secrets
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress

from unseat.sql.indexes.definitions import respell
from unseat.sql.indexes.scoring.builders import built_sizes
from unseat.sql.indexes.scoring.facts import IndexFacts
from unseat.sql.target.session import TAG, Rejected, TargetSession

# A refused statement rolls back to the newest savepoint of this name.
_KEEP = "RELEASE unseat; SAVEPOINT unseat"
# Thousands of different DROPs would push a server's own statements out of pg_stat_statements.
_UNCOUNTED = f"""SELECT {TAG} set_config('pg_stat_statements.track_utility', 'off', true)
                WHERE current_setting('is_superuser') = 'on'"""
_NAMES = "SELECT relname::text, oid::regclass::text FROM pg_class WHERE relname = ANY(%s::name[])"
_TABLES = """SELECT oid::regclass::text FROM pg_class
             WHERE oid = ANY(%s::regclass[]) AND relkind IN ('r', 'p') ORDER BY oid"""


class BuiltIndexes(ABC):
    """Making one fills in each index's real size, or the obstacle to building it."""

    #: Whether it takes a build to show an index again.
    rebuilds: bool

    def __init__(self, session: TargetSession, facts: Mapping[str, IndexFacts]) -> None:
        self._session, self._facts = session, facts
        # Two transactions that chose the same name would wait for each other.
        self._parts = {
            definition: {f"unseat_{secrets.token_hex(6)}": part for part in entry.parts}
            for definition, entry in facts.items()
        }
        #: The definition behind each name in a plan.
        self.owners = {name: index for index, parts in self._parts.items() for name in parts}
        session.ask(f"{_UNCOUNTED}; {_KEEP}")
        if any("_trgm_ops" in definition for definition in facts):
            with suppress(Rejected):  # each index that needs it then says so
                session.run("CREATE EXTENSION IF NOT EXISTS pg_trgm")
                session.ask(_KEEP)

    @abstractmethod
    def show(
        self, chosen: Collection[str], tables: Collection[str], writable: bool = False
    ) -> None:
        """Leave only the chosen ones on these tables."""

    def _possible(self) -> list[str]:
        return [index for index, facts in self._facts.items() if not facts.obstacle]

    def _build_all(self) -> list[str]:
        """Return those that could be built."""
        for index in self._possible():
            try:
                self._build(index)
            except Rejected as error:
                if error.sqlstate == "42501":  # a missing privilege
                    raise
                self._facts[index].obstacle = str(error)
            else:
                self._keep(index)
        for index, size in built_sizes(self._session, self.owners).items():
            self._facts[index].size = size
        return self._possible()

    def _build(self, index: str) -> None:
        for name, part in self._parts[index].items():
            self._session.run(respell(part, name=name))

    def _keep(self, index: str) -> None:
        self._session.ask(_KEEP)

    def _analyze(self, indexes: Iterable[str]) -> None:
        """The planner has no statistics on an expression until then."""
        facts = (self._facts[index] for index in indexes)
        for table in sorted({entry.table for entry in facts if entry.has_expression}):
            self._session.run(f"ANALYZE {table}")


class OnClone(BuiltIndexes):
    """Each is built once. To hide it, it is dropped until a rollback, which blocks readers too."""

    rebuilds = False

    def __init__(self, session: TargetSession, facts: Mapping[str, IndexFacts]) -> None:
        super().__init__(session, facts)
        self._analyze(self._build_all())
        self._names = dict(session.ask(_NAMES, [list(self.owners)]))
        session.ask(f"{_KEEP}; SAVEPOINT unseat_built")
        self._state: tuple[list[str], bool] | None = None

    def show(
        self, chosen: Collection[str], tables: Collection[str], writable: bool = False
    ) -> None:
        hidden = [
            self._names[name]
            for name, index in self.owners.items()
            if name in self._names and index not in chosen and self._facts[index].table in tables
        ]
        if self._state != (hidden, writable):
            self._state = hidden, writable
            drop = f"DROP INDEX {', '.join(hidden)};" * bool(hidden)
            self._session.ask(f"ROLLBACK TO unseat_built; {drop} {_access(writable)}")


class InUse(BuiltIndexes):
    """Nothing is dropped, so no reader waits. Each build is followed by a savepoint.

    To hide an index, it is rolled back with all that were built after it.
    """

    rebuilds = True

    def __init__(self, session: TargetSession, facts: Mapping[str, IndexFacts]) -> None:
        super().__init__(session, facts)
        # A rollback would let writers in, and Postgres does not use an index in the transaction
        # that built it if rows were updated since that began.
        tables = session.ask(_TABLES, [sorted({facts[index].table for index in self._possible()})])
        if tables:
            session.run(f"LOCK {', '.join(name for (name,) in tables)} IN SHARE MODE")
        session.ask(f"{_KEEP}; SAVEPOINT unseat_0; SAVEPOINT unseat")
        self._stack: list[str] = []
        self._build_all()

    def show(
        self, chosen: Collection[str], tables: Collection[str], writable: bool = False
    ) -> None:
        near = [index for index in self._possible() if self._facts[index].table in tables]
        unwanted = [at for at, index in enumerate(self._stack) if index in {*near} - {*chosen}]
        del self._stack[min(unwanted, default=len(self._stack)) :]
        self._session.ask(f"ROLLBACK TO unseat_{len(self._stack)}; SAVEPOINT unseat")
        for index in near:
            if index in chosen and index not in self._stack:
                self._build(index)
                self._keep(index)
        self._session.ask(_access(writable))

    def _keep(self, index: str) -> None:
        self._analyze([index])
        self._stack.append(index)
        self._session.ask(f"RELEASE unseat; SAVEPOINT unseat_{len(self._stack)}; SAVEPOINT unseat")


def _access(writable: bool) -> str:
    return "SET LOCAL transaction_read_only = on;" * (not writable) + " SAVEPOINT unseat"
