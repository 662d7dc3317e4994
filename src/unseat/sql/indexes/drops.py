"""The existing indexes that could go, each with the evidence."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from unseat.sql.indexes.definitions import parsed
from unseat.sql.target.catalog import FEW_PAGES


@dataclass(frozen=True)
class Drop:
    index: str
    table: str
    statement: str
    #: duplicate, prefix, superseded, unused or invalid.
    kind: str
    reason: str
    size_bytes: int
    scans: int


def find_drops(
    inventory: Mapping[str, Any],
    used: Collection[str],
    advised: Mapping[str, str],
    adopted: Collection[str] = (),
) -> list[Drop]:
    """`used` names the indexes in the workload's plans. `advised` has each new one's name.

    `adopted` are those that the script attaches to a new one, and so cannot go.
    """
    by_table = defaultdict(list)
    for index in inventory["indexes"]:
        by_table[index["table"]].append(index)
    since = inventory["counted_since"] or "the database was created"
    drops = []
    for indexes in by_table.values():
        planned = {i["name"] for i in indexes if any(name in used for name in i["parts"])}
        busy = [i for i in indexes if i["name"] in planned or i["scans"] or i["serves_foreign_key"]]
        kept = [index for index in indexes if index["is_valid"]]
        # Of two that are the same, the one that is used less goes.
        for index in sorted(indexes, key=lambda i: (i["scans"], i["name"] in planned)):
            others = [other for other in kept if other is not index]
            found = _redundancy(index, index["name"] in planned, others, advised)
            own = parsed(index["definition"])
            # It also stays if it takes over the work of one that it covers.
            is_idle = not any(parsed(i["definition"]).is_covered_by(own) for i in busy)
            # The planner reads a small table whole, which says nothing of its needs once it grows.
            if not found and is_idle and (index["pages"] or 0) > FEW_PAGES:
                reason = f"no plan of the workload uses it, and no scan has since {since}"
                if own.expressions and not own.predicate:
                    reason += ". Plans may still rely on its expression's statistics, which go too"
                found = "unused", reason
            if not index["is_valid"]:
                if len(index["parts"]) > 1:
                    continue  # the partitions that are attached use theirs, which would go too
                found = "invalid", "its build did not finish, so no plan can use it"
            if found and not index["is_needed"] and index["name"] not in adopted:
                kept = others
                how = "" if index["is_partitioned"] else " CONCURRENTLY"
                statement = f"DROP INDEX{how} IF EXISTS {index['name']}"
                size, scans = int(index["size_bytes"]), int(index["scans"])
                drops.append(Drop(index["name"], index["table"], statement, *found, size, scans))
    return sorted(drops, key=lambda drop: (-drop.size_bytes, drop.index))


def _redundancy(
    index: Mapping[str, Any], is_used: bool, others: list[Any], advised: Mapping[str, str]
) -> tuple[str, str] | None:
    own = parsed(index["definition"])
    caution = ". Plans use this one today, and would then read a larger index" * is_used
    for other in others:
        wider = parsed(other["definition"])
        if own.is_covered_by(wider):
            if len(own.keys) == len(wider.keys) and own.stored == wider.stored:
                return "duplicate", f"{other['name']} is the same index"
            # A unique index has no duplicates to merge, so its prefix can be much smaller.
            if not (wider.is_unique and is_used):
                return "prefix", f"{other['name']} starts with the same keys{caution}"
    for definition, name in advised.items():
        new = parsed(definition)
        if new.table in (index["table"], own.table) and own.is_covered_by(new):
            return "superseded", f"once it is built, {name} starts with the same keys{caution}"
    return None
