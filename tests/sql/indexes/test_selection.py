import random
import statistics
from itertools import combinations

import pytest
from hypothesis import given, settings, strategies as st

from unseat.sql import Query
from unseat.sql.indexes.scoring.baseline import Outcome
from unseat.sql.indexes.scoring.facts import IndexFacts
from unseat.sql.indexes.scoring.strata import representatives
from unseat.sql.indexes.search.choice import Search
from unseat.sql.indexes.search.pricing import Pricing
from unseat.sql.indexes.search.query_costs import QueryCosts
from unseat.sql.indexes.search.selection import select
from unseat.sql.indexes.search.simplify import Simplifier
from unseat.sql.indexes.search.write_costs import RowWrite, WriteCosts

PAGE = 8192
NAMES = "abcde"
option = st.frozensets(st.sampled_from(NAMES), min_size=1, max_size=3)
query = st.dictionaries(option, st.integers(1, 30), max_size=4)


def cost(options, chosen):
    return sum(
        min(c for needs, c in known.items() if needs <= chosen) for known in options.values()
    )


@settings(max_examples=60)
@given(st.lists(query, max_size=4), st.lists(st.integers(1, 5), min_size=5), st.integers(0, 12))
def test_the_chosen_set_is_the_best_that_fits(queries, pages, budget):
    options = {str(n): {frozenset(): 25, **known} for n, known in enumerate(queries)}
    sizes = {name: count * PAGE for name, count in zip(NAMES, pages, strict=False)}
    fitting = [
        frozenset(chosen)
        for count in range(len(NAMES) + 1)
        for chosen in combinations(NAMES, count)
        if sum(sizes[name] for name in chosen) <= budget * PAGE
    ]
    chosen = select(options, sizes, budget * PAGE, dict.fromkeys(NAMES, 0.01))
    assert chosen in fitting
    assert cost(options, chosen) == min(cost(options, other) for other in fitting)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("left", [0, 1e7])
def test_one_huge_query_does_not_blur_the_choice_of_the_rest(seed, left):
    chance, names = random.Random(seed), "abcdefghijklmnopqrst"
    options = {
        str(n): {frozenset(): 1000}
        | {frozenset(chance.sample(names, 2)): chance.uniform(0, 1000) for _ in range(5)}
        for n in range(10)
    }
    sizes = {name: chance.randint(1, 20) * PAGE for name in names} | {"z": 0}
    huge = options | {"huge": {frozenset(): 1e7, frozenset("z"): left}}
    alone, beside = (select(o, sizes, 60 * PAGE, dict.fromkeys(sizes, 1)) for o in (options, huge))
    assert cost(huge, beside) - left == pytest.approx(cost(options, alone), rel=0.005)


def test_two_indexes_that_help_only_together_are_found_and_can_be_banned():
    options = {"q": {frozenset(): 100, frozenset("ab"): 1, frozenset("c"): 90}}
    sizes, prices = dict.fromkeys("abc", PAGE), dict.fromkeys("abc", 0.1)
    assert select(options, sizes, 2 * PAGE, prices) == {"a", "b"}
    assert select(options, sizes, 2 * PAGE, prices, banned={"a"}) == {"c"}
    assert select(options, sizes, None, dict.fromkeys("abc", 50)) == set()


def test_an_option_is_not_counted_beside_an_index_that_the_planner_prefers():
    options = {
        "q": {frozenset(): 100, frozenset("a"): 1},
        "r": {frozenset(): 50, frozenset("b"): 1, frozenset("c"): 2},
    }
    sizes, prices = dict.fromkeys("abc", PAGE), dict.fromkeys("abc", 0.1)
    assert select(options, sizes, None, prices) == {"a", "b"}
    assert select(options, sizes, None, prices, blocked=[("q", frozenset("a"), "b")]) == {"a", "c"}
    assert select(options, sizes, None, prices, exclusive=[("a", "b")]) == {"a", "c"}


write = st.builds(
    RowWrite,
    table=st.just("t"),
    action=st.sampled_from(["insert", "update", "delete"]),
    rows=st.integers(1, 9),
    columns=st.dictionaries(st.sampled_from(NAMES), st.just(1)),
    indexes=st.integers(0, 3),
    indexed=st.lists(st.sampled_from(NAMES), max_size=2),
    hot_share=st.none() | st.floats(0, 1),
)


@given(st.lists(write, max_size=4), option, option)
def test_an_index_never_makes_writes_cheaper_and_costs_each_insert_an_entry(writes, some, more):
    facts = {name: IndexFacts(table="t", columns=[name]) for name in NAMES}
    costs = WriteCosts([(1, write) for write in writes], facts)
    inserted = sum(write["rows"] for write in writes if write["action"] == "insert")
    assert costs.entries([]) == 0
    assert costs.entries(some | more) >= costs.entries(some) + inserted * len(more - some) - 1e-9


@pytest.mark.parametrize("seed", range(20))
def test_a_few_calls_stand_for_a_skewed_many(seed):
    chance = random.Random(seed)
    rows = {f"SELECT {n}": chance.paretovariate(0.8) for n in range(100)}
    plans = {sql: {"Total Cost": 500, "Plan Rows": count} for sql, count in rows.items()}
    few = representatives(dict.fromkeys(rows, 0.01), plans, 16)
    assert len(few) <= 16 and sum(weight for _, weight in few) == pytest.approx(1)
    mean = sum(weight * rows[sql] for sql, weight in few)
    assert mean == pytest.approx(statistics.fmean(rows.values()), rel=0.15)


@pytest.mark.parametrize("seed", range(10))
def test_each_form_of_a_statement_keeps_its_share(seed):
    chance = random.Random(seed)
    names = {n: min(7, int(chance.expovariate(0.6))) for n in range(100)}
    calls = {f"SELECT WHERE doc ->> '{name}' = '{n}'": name for n, name in names.items()}
    plans = {sql: {"Total Cost": chance.random(), "Plan Rows": 1} for sql in calls}
    few = representatives(dict.fromkeys(calls, 1), plans, 6)
    assert len(few) < 6 + len({*names.values()})
    assert sorted(calls[sql] for sql, weight in few for _ in range(weight)) == sorted(
        calls.values()
    )


def test_a_useful_index_is_found_behind_redundant_ones_that_the_planner_prefers():
    *harmful, useful = ranked = [f"CREATE INDEX ON t (a, {second})" for second in "bcde"]

    def plan(tried):
        [first, *_] = [index for index in ranked if index in tried]
        return Outcome(100 if first == useful else 1200, [first], [])

    usage = {"reads_all": True, "columns": ["a"]}
    baseline = {"cost": 1000, "full_scans": [], "writes": [], "uses": [], "tables": {"t": usage}}
    costs = QueryCosts({"q": baseline}, [Query("q", "")], lambda ps: [plan(t) for _, t in ps])
    costs.add_facts({index: IndexFacts(table="t", overlaps="t_a_idx") for index in ranked})
    costs.candidates["q"] = frozenset(ranked)
    pricing = Pricing(costs, 6, is_measured=True)
    assert Search(pricing, None, lambda chosen: {}).run() == {useful}
    assert pricing.redundant() == {*harmful}


@pytest.mark.parametrize("is_measured", [False, True])
def test_an_index_is_not_shortened_to_one_that_slows_another_query(is_measured):
    short, long = "CREATE INDEX ON t (a)", "CREATE INDEX ON t (a, b)"

    def plan(query, tried):
        if query == "lured":
            return Outcome(9000, [short], []) if short in tried else Outcome(1000, [], [])
        return Outcome(10, [max(tried, key=short.__eq__)], [])

    usage = {"reads_all": True, "columns": ["a"]}
    baseline = {"cost": 1000, "full_scans": [], "writes": [], "tables": {"t": usage}}
    baselines = dict.fromkeys(["served", "lured"], baseline | {"is_guessed": False})
    workload = [Query(name, "") for name in baselines]
    costs = QueryCosts(baselines, workload, lambda ps: [plan(*p) for p in ps])
    costs.add_facts({short: IndexFacts(table="t", width=1), long: IndexFacts(table="t", width=2)})
    costs.trimmed([frozenset([short]), frozenset([long])])
    simplifier = Simplifier(Pricing(costs, 6, is_measured), None, lambda chosen: {})
    assert simplifier.run(frozenset([long])) == {long}
