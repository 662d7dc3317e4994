"""A few calls of a statement that stand for many, each with a weight.

With skewed data a rare call can do most of the work, so a few taken at random would mislead.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping

from unseat.sql.target.plans import Node, nodes


def representatives(
    weights: Mapping[str, float],
    plans: Mapping[str, Node],
    count: int,
    buffers: Mapping[str, float] | None = None,
) -> list[tuple[str, float]]:
    """At most `count` of the SELECTs, with the same total weight.

    They are sorted by size and cut into groups of equal mass, which is in equal parts their calls,
    their cost, their rows and any `buffers` that they read. So a heavy call is alone in its group.
    """
    if len(weights) <= count:
        return list(weights.items())
    sizes = dict.fromkeys(weights, 1 / sum(weights.values()))
    estimates = [{sql: measure(plans[sql]) for sql in weights} for measure in (_cost, _rows)]
    for values in filter(None, (*estimates, buffers)):
        total = sum(weights[sql] * value for sql, value in values.items()) or 1
        sizes = {sql: size + values[sql] / total for sql, size in sizes.items()}
    whole = sum(weights[sql] * size for sql, size in sizes.items())
    groups = defaultdict(list)
    passed = 0.0
    for sql in sorted(sizes, key=sizes.__getitem__):
        mass = weights[sql] * sizes[sql]
        groups[int(count * (passed + mass / 2) / whole)].append(sql)
        passed += mass
    chosen = {
        group[len(group) // 2]: sum(weights[sql] for sql in group) for group in groups.values()
    }
    # In the order given, which is random, as a slow statement may be run with only the first few.
    return [(sql, chosen[sql]) for sql in weights if sql in chosen]


def _cost(plan: Node) -> float:
    return float(plan["Total Cost"])


def _rows(plan: Node) -> float:
    """A scan of a whole table costs the same for any value, but under an index it will not."""
    return float(sum(node["Plan Rows"] for node in nodes(plan)))
