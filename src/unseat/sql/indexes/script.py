"""The statements that create an index without blocking writers, and do nothing a second time."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from unseat.core.encoding import key_of
from unseat.sql.indexes.definitions import parsed, respell
from unseat.sql.workload.statements import parse_one, qualified, tokens

#: Postgres cuts a name at 63 bytes.
_STEM_BYTES = 52

Part = Mapping[str, Any]


class Script:
    def __init__(self, inventory: Mapping[str, Any]) -> None:
        self._inventory = inventory
        self._taken = {name for index in inventory["indexes"] for name in index["parts"]}

    def name(self, definition: str) -> str:
        """The same for the same definition, so that IF NOT EXISTS passes over only that one."""
        if begun := self._begun(definition):
            return str(begun[0]["bare_name"])
        index = parsed(definition)
        keys = (
            c for key, *_ in index.keys for c in sorted(index.columns) if c in re.split(r"\W", key)
        )
        words = [parse_one(definition).relation.relname, *dict.fromkeys(keys)]
        stem = re.sub(r"\W+", "_", "_".join(words).lower()).encode()[:_STEM_BYTES]
        name = ""
        # The name is taken if an earlier build failed, and left an invalid index.
        while not name or name in self._taken:
            name = f"{stem.decode(errors='ignore')}_{key_of(definition, name)[:6]}_idx"
        return name

    def statement(self, definition: str) -> str:
        """The index in one statement, which on a partitioned table blocks writers."""
        is_plain = parsed(definition).table not in self._inventory["partitions"]
        return respell(
            definition, name=self.name(definition), concurrently=is_plain, if_not_exists=True
        )

    def steps(self, definition: str) -> list[str]:
        index = parsed(definition)
        steps = [_with_escapes(step) for step in self._create(definition)]
        if "_trgm_ops" in definition and not self._inventory["has_pg_trgm"]:
            steps.insert(0, "CREATE EXTENSION IF NOT EXISTS pg_trgm")
        if index.expressions:  # the planner has no statistics on them until then
            steps.append(f"ANALYZE {index.table}")
        return steps

    def adopted(self, definition: str) -> Iterator[str]:
        """The existing indexes that become parts of it."""
        yield from (part["name"] for part in self._begun(definition))
        tree = self._inventory["partitions"].get(parsed(definition).table)
        for schema, table in tree["children"] if tree else ():
            part = respell(definition, table=(schema, table))
            yield from [name] if (name := self._existing(part)) else self.adopted(part)

    def _create(self, definition: str, begun: Sequence[Part] = ()) -> Iterator[str]:
        """`begun` are the parts that an interrupted script has attached."""
        tree = self._inventory["partitions"].get(parsed(definition).table)
        if tree is None:
            yield self.statement(definition)
            return
        own = self._among(begun, definition)
        begun = begun if own else self._begun(definition)
        name = own["bare_name"] if own else self.name(definition)
        yield respell(definition, name=name, if_not_exists=True, only=True)
        for schema, table in tree["children"]:
            part = respell(definition, table=(schema, table))
            if there := self._among(begun, part):
                if there["is_valid"]:
                    continue
                yield from self._create(part, begun)
                attached = there["name"]
            elif (attached := self._existing(part)) is None:
                yield from self._create(part)
                attached = qualified(schema, self.name(part))
            yield f"ALTER INDEX {qualified(tree['schema'], name)} ATTACH PARTITION {attached}"

    def _begun(self, definition: str) -> Sequence[Part]:
        """The same partitioned index and its parts, if it is there but unfinished."""
        unfinished = self._inventory["unfinished"]
        return next((parts for parts in unfinished if self._among(parts[:1], definition)), ())

    def _among(self, parts: Sequence[Part], definition: str) -> Part | None:
        index = parsed(definition)
        tree = self._inventory["partitions"].get(index.table)
        name = parse_one(definition).relation.relname
        table = qualified(tree["schema"], name) if tree else index.table
        for part in parts:
            other = parsed(part["definition"])
            is_same = index.is_covered_by(other) and other.is_covered_by(index)
            if other.table == table and is_same and other.tests == index.tests:
                return part
        return None

    def _existing(self, definition: str) -> str | None:
        """An index that the partition already has, and that can be attached as it is."""
        for index in self._inventory["indexes"]:
            is_near = (
                index["is_valid"] and parsed(index["definition"]).table == parsed(definition).table
            )
            if is_near and respell(index["definition"]) == definition:
                return str(index["name"])
        return None


def _with_escapes(sql: str) -> str:
    """Printing would change a tab or a control character in a string, and so the index."""
    for token in reversed(tokens(sql)):
        text = sql[token.start : token.end + 1]
        if token.name == "SCONST" and not text.isprintable():
            body = text.replace("\\", "\\\\") if text[0] == "'" else text.removeprefix("E")
            spelled = "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in body)
            sql = f"{sql[: token.start]}E{spelled}{sql[token.end + 1 :]}"
    return sql
