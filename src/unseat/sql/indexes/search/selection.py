"""The integer program: one known way to run each query, with the indexes inside the budget."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Set
from typing import Any, NamedTuple

import highspy

IndexSet = frozenset[str]
#: For each query, its weighted cost with each set of indexes that a plan of it has used.
Options = Mapping[str, Mapping[IndexSet, float]]

_SETTINGS: dict[str, Any] = {
    "threads": 1,
    "mip_rel_gap": 1e-3,
    # A count, where a time limit would make the advice depend on the machine.
    "mip_max_nodes": 200,
    # These programs are small. The solver's heavier aids cost ten times what they save.
    "mip_allow_restart": False,
    "mip_heuristic_run_feasibility_jump": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_root_reduced_cost": False,
    "mip_pscost_minreliable": 0,
}


class Harm(NamedTuple):
    """What a query loses by an index, unless it takes one of the options in `guards`."""

    query: str
    lure: str
    loss: float
    guards: Collection[IndexSet]


def select(
    options: Options,
    sizes: Mapping[str, int],
    budget: int | None,
    prices: Mapping[str, float],
    banned: Collection[str] = (),
    exclusive: Collection[tuple[str, str]] = (),
    blocked: Collection[tuple[str, IndexSet, str]] = (),
    harms: Collection[Harm] = (),
) -> IndexSet:
    """The set with the least predicted cost, where each index must earn more than its price.

    exclusive: pairs of indexes of which at most one may be chosen.
    blocked: a query, an option of it, and an index beside which the planner passes that over.
    """
    unsure = {(query, indexes) for query, indexes, _ in blocked}
    savings = [
        (query, indexes, known[frozenset()] - cost)
        for query, known in options.items()
        for indexes, cost in _undominated(known, {i for i in known if (query, i) in unsure}).items()
        if indexes and indexes.isdisjoint(banned)
    ]
    if not any(saving > 0 for _, _, saving in savings):
        return frozenset()
    names = sorted({index for _, indexes, _ in savings for index in indexes})
    column = {name: number for number, name in enumerate(names)}
    by_query: dict[str, list[int]] = defaultdict(list)
    by_need: dict[tuple[str, str], list[int]] = defaultdict(list)
    for number, (query, indexes, _) in enumerate(savings, len(names)):
        by_query[query].append(number)
        for index in sorted(indexes):
            by_need[query, index].append(number)

    solver = highspy.Highs()  # type: ignore[no-untyped-call]
    solver.silent()
    for option, value in _SETTINGS.items():
        solver.setOptionValue(option, value)
    scale = 1000 / max(saving for _, _, saving in savings)
    for objective in [prices[name] for name in names] + [-saving for _, _, saving in savings]:
        solver.addCol(objective * scale, 0, 1, 0, [], [])
    # The solver's gap is then a share of what is left to save, which may be little of the saving.
    most = sum(known[frozenset()] - min(known.values()) for known in options.values())
    solver.changeObjectiveOffset(scale * most)
    # Once the indexes are whole numbers, each query's best option is one too.
    for number in column.values():
        solver.changeColIntegrality(number, highspy.HighsVarType.kInteger)

    def at_most(limit: float, terms: Mapping[int, float]) -> None:
        solver.addRow(-highspy.kHighsInf, limit, len(terms), list(terms), list(terms.values()))

    for numbers in by_query.values():
        at_most(1, dict.fromkeys(numbers, 1))
    for (_, index), numbers in by_need.items():
        at_most(0, {column[index]: -1} | dict.fromkeys(numbers, 1))
    for pair in exclusive:
        if all(name in column for name in pair):
            at_most(1, {column[name]: 1 for name in pair})
    numbers_of = {saving[:2]: number for number, saving in enumerate(savings, len(names))}
    passed_over = defaultdict(list)
    for query, indexes, index in blocked:
        if (query, indexes) in numbers_of and index in column:
            passed_over[query, index].append(numbers_of[query, indexes])
    for (_, index), numbers in sorted(passed_over.items()):
        at_most(1, dict.fromkeys([*sorted(numbers), column[index]], 1))
    for query, index, loss, guards in harms:
        if index in column:
            solver.addCol(loss * scale, 0, 1, 0, [], [])
            ways = sorted(numbers_of[query, g] for g in guards if (query, g) in numbers_of)
            at_most(0, {column[index]: 1} | dict.fromkeys([*ways, solver.getNumCol() - 1], -1))
    if budget is not None:
        # Sizes are whole pages. In bytes the solver's tolerance would let a set slip over.
        at_most(budget // 8192, {column[name]: -(-sizes[name] // 8192) for name in names})
    solver.run()
    values = solver.getSolution().col_value
    return frozenset(name for name in names if values[column[name]] > 0.5)


def _undominated(known: Mapping[IndexSet, float], unsure: Set[IndexSet]) -> dict[IndexSet, float]:
    """An option that the planner may pass over does not stand for one with more indexes."""
    kept: dict[IndexSet, float] = {}
    for indexes in sorted(known, key=lambda indexes: (len(indexes), sorted(indexes))):
        better = (fewer for fewer in kept if fewer <= indexes and kept[fewer] <= known[indexes])
        if all(fewer in unsure for fewer in better):
            kept[indexes] = known[indexes]
    return kept
