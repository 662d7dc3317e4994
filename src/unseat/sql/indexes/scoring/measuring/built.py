"""Real indexes, which are shown to the planner in any combination."""

from __future__ import annotations

import secrets
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress

from unseat.sql.indexes.definitions import respell
from unseat.sql.indexes.scoring.builders import built_sizes
from unseat.sql.indexes.scoring.facts import IndexFacts
from unseat.sql.indexes.scoring.measuring.clones import set_role
from unseat.sql.target.session import TAG, Rejected, TargetSession

# A refused statement rolls back to the newest savepoint of this name.
_KEEP = "RELEASE unseat; SAVEPOINT unseat"
# Thousands of different DROPs would push a server's own statements out of pg_stat_statements.
_UNCOUNTED = f"""SELECT {TAG} set_config('pg_stat_statements.track_utility', 'off', true)
                WHERE current_setting('is_superuser') = 'on'"""
_NO_PRIVILEGE = "42501"
_NAMES = "SELECT relname::text, oid::regclass::text FROM pg_class WHERE relname = ANY(%s::name[])"
_TABLES = """SELECT oid::regclass::text FROM pg_class
             WHERE oid = ANY(%s::regclass[]) AND relkind IN ('r', 'p') ORDER BY oid"""


class BuiltIndexes(ABC):
    #: Whether it takes a build to show an index again.
    rebuilds: bool

    def __init__(self, session: TargetSession, read_as: str | None) -> None:
        self._session, self._read_as = session, read_as
        self.facts: dict[str, IndexFacts] = {}
        #: The definition behind each name in a plan.
        self.owners: dict[str, str] = {}
        self._parts: dict[str, dict[str, str]] = {}
        session.ask(f"{_UNCOUNTED}; SAVEPOINT unseat_0")

    @abstractmethod
    def add(self, facts: Mapping[str, IndexFacts]) -> None:
        """Build them, and fill in each one's real size, or the obstacle to building it."""

    @abstractmethod
    def show(
        self, chosen: Collection[str], tables: Collection[str], writable: bool = False
    ) -> None:
        """Leave only the chosen ones on these tables."""

    def _access(self, writable: bool) -> str:
        reading = f"SET LOCAL transaction_read_only = on; {set_role(self._read_as)}"
        return f"{'' if writable else reading} SAVEPOINT unseat"

    def _prepare(self, facts: Mapping[str, IndexFacts]) -> list[str]:
        """Go back to the first savepoint, and return those that may be built."""
        self.facts |= facts
        for index, entry in facts.items():
            # Two transactions that chose the same name would wait for each other.
            self._parts[index] = {f"unseat_{secrets.token_hex(6)}": part for part in entry.parts}
            self.owners |= dict.fromkeys(self._parts[index], index)
        self._session.ask("ROLLBACK TO unseat_0; SAVEPOINT unseat")
        if any("_trgm_ops" in definition for definition in facts):
            with suppress(Rejected):  # each index that needs it then says so
                self._session.run("CREATE EXTENSION IF NOT EXISTS pg_trgm")
                self._session.ask(_KEEP)
        return [index for index, entry in facts.items() if not entry.obstacle]

    def _build_all(self, indexes: Collection[str]) -> list[str]:
        """Return those that could be built."""
        for index in indexes:
            try:
                self._build(index)
            except Rejected as error:
                if error.sqlstate == _NO_PRIVILEGE:
                    raise _not_owner(error) from None
                self.facts[index].obstacle = str(error)
            else:
                self._keep(index)
        names = {name: index for index in indexes for name in self._parts[index]}
        for index, size in built_sizes(self._session, names).items():
            self.facts[index].size = size
        return [index for index in indexes if not self.facts[index].obstacle]

    def _build(self, index: str) -> None:
        for name, part in self._parts[index].items():
            self._session.run(respell(part, name=name))

    def _keep(self, index: str) -> None:
        self._session.ask(_KEEP)

    def _analyze(self, indexes: Iterable[str]) -> None:
        """The planner has no statistics on an expression until then."""
        facts = (self.facts[index] for index in indexes)
        for table in sorted({entry.table for entry in facts if entry.has_expression}):
            self._session.run(f"ANALYZE {table}")


class OnClone(BuiltIndexes):
    """Each is built once. To hide it, it is dropped until a rollback, which blocks readers too."""

    rebuilds = False

    def add(self, facts: Mapping[str, IndexFacts]) -> None:
        self._analyze(self._build_all(self._prepare(facts)))
        self._names = dict(self._session.ask(_NAMES, [list(self.owners)]))
        self._session.ask("SAVEPOINT unseat_0; SAVEPOINT unseat")
        self._state: tuple[list[str], bool] | None = None

    def show(
        self, chosen: Collection[str], tables: Collection[str], writable: bool = False
    ) -> None:
        hidden = [
            self._names[name]
            for name, index in self.owners.items()
            if name in self._names and index not in chosen and self.facts[index].table in tables
        ]
        if self._state != (hidden, writable):
            self._state = hidden, writable
            drop = f"DROP INDEX {', '.join(hidden)};" * bool(hidden)
            self._session.ask(f"ROLLBACK TO unseat_0; {drop} {self._access(writable)}")


class InUse(BuiltIndexes):
    """Nothing is dropped, so no reader waits. Each build is followed by a savepoint.

    To hide an index, it is rolled back with all that were built after it.
    """

    rebuilds = True

    def add(self, facts: Mapping[str, IndexFacts]) -> None:
        possible = self._prepare(facts)
        # A rollback would let writers in, and Postgres does not use an index in the transaction
        # that built it if rows were updated since that began.
        if tables := self._session.ask(_TABLES, [[facts[index].table for index in possible]]):
            try:
                self._session.run(f"LOCK {', '.join(name for (name,) in tables)} IN SHARE MODE")
            except Rejected as error:
                raise _not_owner(error) if error.sqlstate == _NO_PRIVILEGE else error from None
        self._session.ask("SAVEPOINT unseat_0; SAVEPOINT unseat")
        self._stack: list[str] = []
        self._build_all(possible)

    def show(
        self, chosen: Collection[str], tables: Collection[str], writable: bool = False
    ) -> None:
        near = [index for index, f in self.facts.items() if f.table in tables and not f.obstacle]
        unwanted = [at for at, index in enumerate(self._stack) if index in {*near} - {*chosen}]
        del self._stack[min(unwanted, default=len(self._stack)) :]
        self._session.ask(f"ROLLBACK TO unseat_{len(self._stack)}; SAVEPOINT unseat")
        for index in near:
            if index in chosen and index not in self._stack:
                self._build(index)
                self._keep(index)
        self._session.ask(self._access(writable))

    def _keep(self, index: str) -> None:
        self._analyze([index])
        self._stack.append(index)
        self._session.ask(f"RELEASE unseat; SAVEPOINT unseat_{len(self._stack)}; SAVEPOINT unseat")


def _not_owner(error: Rejected) -> Rejected:
    return Rejected(f"{error}. To build indexes, the role must be owner of their tables.")
