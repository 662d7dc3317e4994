"""Two ways to put indexes before the planner for the length of a transaction."""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from psycopg import sql

from unseat.errors import UnseatError
from unseat.sql.indexes.definitions import respell
from unseat.sql.target.session import TAG, Rejected, TargetSession

#: For each definition, one statement for each table or partition that would hold a part of it.
Parts = Mapping[str, Sequence[str]]

_HYPOPG_HOME = """
    SELECT extnamespace::regnamespace::text, has_schema_privilege(extnamespace, 'USAGE')
    FROM pg_extension WHERE extname = 'hypopg'
"""


class Builder(ABC):
    _installed: tuple[Parts, dict[str, str]] | None = None

    def install(self, parts: Parts) -> dict[str, str]:
        """Replace the indexes in place. Return the definition behind each name in a plan."""
        if self._installed is None or self._installed[0] != parts:
            self._installed = None  # a refused one leaves some of them in place
            self._installed = parts, self._replace(parts)
        return self._installed[1]

    @abstractmethod
    def _replace(self, parts: Parts) -> dict[str, str]: ...

    @abstractmethod
    def sizes(self) -> dict[str, int]:
        """The bytes of each definition in place."""


class Hypothetical(Builder):
    def __init__(self, session: TargetSession) -> None:
        self._session = session
        self._schema = hypopg_schema(session)
        self._owners: dict[int, str] = {}
        self._reset = f"SELECT {self._schema}.hypopg_reset({TAG})"
        # They survive a rollback.
        session.cleanup.add(self._reset)

    def _replace(self, parts: Parts) -> dict[str, str]:
        owners = [definition for definition, statements in parts.items() for _ in statements]
        statements = sql.Literal([text for texts in parts.values() for text in texts]).as_string()
        with self._session.rejecting():
            created = self._session.ask(
                f"""{self._reset};
                    SELECT indexrelid, indexname FROM unnest({statements}::text[]) AS statement,
                    {self._schema}.hypopg_create_index(statement)"""
            )
        self._owners = {oid: owner for (oid, _), owner in zip(created, owners, strict=True)}
        return {name: self._owners[oid] for oid, name in created}

    def sizes(self) -> dict[str, int]:
        sizes = dict.fromkeys(self._owners.values(), 0)
        with self._session.rejecting():
            for oid, size in self._session.ask(
                f"SELECT id, {self._schema}.hypopg_relation_size(id) FROM unnest(%s::oid[]) AS id",
                [list(self._owners)],
            ):
                sizes[self._owners[oid]] += size
        return sizes


class Built(Builder):
    """Real indexes. Until the rollback they block writes to their tables."""

    def __init__(self, session: TargetSession) -> None:
        self._session = session
        self._owners: dict[str, str] = {}
        session.ask("SAVEPOINT unseat_bare")

    def _replace(self, parts: Parts) -> dict[str, str]:
        self._session.ask("ROLLBACK TO unseat_bare; SAVEPOINT unseat")
        # Two transactions that chose the same name would wait for each other.
        prefix = f"unseat_{secrets.token_hex(4)}"
        self._owners = {}
        for definition, statements in parts.items():
            for statement in statements:
                name = f"{prefix}_{len(self._owners)}"
                self._session.run(respell(statement, name=name))
                self._owners[name] = definition
        # A second savepoint of that name keeps it read-only when a statement is refused.
        self._session.ask("SET LOCAL transaction_read_only = on; SAVEPOINT unseat")
        return self._owners

    def sizes(self) -> dict[str, int]:
        return built_sizes(self._session, self._owners)


def built_sizes(session: TargetSession, owners: Mapping[str, str]) -> dict[str, int]:
    """The bytes of each definition, given the one behind each real index's name."""
    sizes = dict.fromkeys(owners.values(), 0)
    for name, size, is_too_new in session.ask(
        """SELECT relname::text, pg_relation_size(oid), indcheckxmin
           FROM pg_class JOIN pg_index ON indexrelid = oid WHERE relname = ANY(%s::name[])""",
        [list(owners)],
    ):
        if is_too_new:
            raise Rejected(
                "rows of its table were just updated, so Postgres will not use it in the "
                "transaction that built it: VACUUM the table, or use a quiet clone"
            )
        sizes[owners[name]] += size
    return sizes


def hypopg_schema(session: TargetSession) -> str:
    found = session.ask(_HYPOPG_HOME)
    if not found:
        raise UnseatError(
            "The hypopg extension is not installed in this database. There are two ways forward:\n"
            "  1. Install it (the package postgresql-NN-hypopg) and run CREATE EXTENSION hypopg. "
            "Its indexes exist only for the planner.\n"
            "  2. Pass --build-indexes (build_indexes in a problem), best on a clone. It builds "
            "real indexes and rolls them back, which is slow and blocks writes to their tables."
        )
    [(schema, is_allowed)] = found
    if not is_allowed:
        raise UnseatError(f"This role cannot use hypopg. Run: GRANT USAGE ON SCHEMA {schema} TO it")
    return str(schema)
