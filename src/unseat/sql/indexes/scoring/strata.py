"""A few calls of a statement that stand for many, each with a weight.

With skewed data a rare call can do most of the work, so a few taken at random would mislead.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping

from unseat.sql.indexes.scoring.forms import form_of
from unseat.sql.target.plans import Node, nodes

#: So many forms of one statement are each sure of a call of their own.
MOST_FORMS = 8


def representatives(
    weights: Mapping[str, float],
    plans: Mapping[str, Node],
    count: int,
    buffers: Mapping[str, float] | None = None,
) -> list[tuple[str, float]]:
    """At most `count` of the SELECTs and one for each further form, with the same total weight."""
    if len(weights) <= count:
        return list(weights.items())
    chosen: dict[str, float] = {}
    for alike in _by_form(weights):
        share = sum(alike.values()) / sum(weights.values())
        chosen |= _by_size(alike, plans, math.ceil(count * share), buffers)
    # In the order given, which is random, as a slow statement may be run with only the first few.
    return [(sql, chosen[sql]) for sql in weights if sql in chosen]


def _by_form(weights: Mapping[str, float]) -> list[Mapping[str, float]]:
    """The commonest forms, and then all the others together."""
    if not form_of(next(iter(weights))):
        return [weights]
    forms: dict[object, dict[str, float]] = defaultdict(dict)
    for sql, weight in weights.items():
        forms[form_of(sql)][sql] = weight
    ranked = sorted(forms.values(), key=lambda alike: -sum(alike.values()))
    rest = {sql: weight for alike in ranked[MOST_FORMS:] for sql, weight in alike.items()}
    return [*filter(None, (*ranked[:MOST_FORMS], rest))]


def _by_size(
    weights: Mapping[str, float],
    plans: Mapping[str, Node],
    count: int,
    buffers: Mapping[str, float] | None,
) -> dict[str, float]:
    """They are sorted by size and cut into groups of equal mass, so a heavy call is alone in one.

    Mass is in equal parts their calls, their cost, their rows and any `buffers` that they read.
    """
    sizes = dict.fromkeys(weights, 1 / sum(weights.values()))
    estimates = [{sql: measure(plans[sql]) for sql in weights} for measure in (_cost, _rows)]
    for values in filter(None, (*estimates, buffers)):
        total = sum(weights[sql] * values[sql] for sql in weights) or 1
        sizes = {sql: size + values[sql] / total for sql, size in sizes.items()}
    whole = sum(weights[sql] * size for sql, size in sizes.items())
    groups = defaultdict(list)
    passed = 0.0
    for sql in sorted(sizes, key=sizes.__getitem__):
        mass = weights[sql] * sizes[sql]
        groups[int(count * (passed + mass / 2) / whole)].append(sql)
        passed += mass
    return {group[len(group) // 2]: sum(weights[sql] for sql in group) for group in groups.values()}


def _cost(plan: Node) -> float:
    return float(plan["Total Cost"])


def _rows(plan: Node) -> float:
    """A scan of a whole table costs the same for any value, but under an index it will not."""
    return float(sum(node["Plan Rows"] for node in nodes(plan)))
