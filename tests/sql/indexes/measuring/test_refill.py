"""On a clone, the work and the room of an index that does not earn its place go to others."""

import random

import pytest

from support.searches import index_on, searching
from support.targets import serve_with_a_clone, shapes
from unseat.sql import Query, tune_indexes
from unseat.sql.indexes.search.choice import Search
from unseat.sql.indexes.search.pricing import Pricing
from unseat.sql.indexes.search.simplify import Simplifier

SCHEMA = """
    CREATE EXTENSION hypopg;
    CREATE TABLE visits AS SELECT g AS person, repeat('p', 200) AS pad
    FROM generate_series(1, 10000) g;
    CREATE TABLE archive AS TABLE visits"""
PAGE = 8192


@pytest.mark.slow
def test_the_room_of_an_index_that_would_double_the_writes_goes_to_another(fleet, postgres, hypopg):
    serve_with_a_clone(fleet, postgres, SCHEMA)
    workload = [
        Query("recent", "SELECT * FROM visits WHERE person = 7", 38),
        Query("old", "SELECT * FROM archive WHERE person = 7", 12),
        Query("visit", "INSERT INTO visits VALUES (0, '')", 1000),
        Query("export", "SELECT * FROM archive", 200),
    ]
    with fleet.connect() as client:
        found = tune_indexes(client, workload, budget="300kB", verify_db="clone")
    assert shapes(found) == ["archive (person)"]


def test_an_index_that_gave_way_for_its_writes_does_not_come_back():
    facts = dict([index_on("a"), index_on("b"), index_on("c", "is_rare")])
    whole, other, partial = facts
    costs = {(whole,): 100, (other,): 150, (partial,): 12_000, (): 23_000}
    plans = {"q": costs, "export": {(): 100_000}}
    for method in (Search.run, Search.run_and_refill):
        assert method(searching(plans, facts, passing={"is_rare": 0})[0]) == {partial}


def test_two_partial_indexes_replace_the_whole_ones_that_the_planner_prefers():
    facts = dict(
        [*map(index_on, "abcdefghijkl"), index_on("x", "is_name"), index_on("y", "is_mail")]
    )
    *whole, name, mail = facts
    cards = {(index,): 100 if index == whole[0] else 10_000 for index in whole}
    cards |= {(name, mail): 1000, (name,): 12_000, (mail,): 12_100, (): 23_000}
    plans = {"cards": cards, "export": {(): 100_000}}
    passing = {"is_name": 0, "is_mail": 0}
    assert searching(plans, facts, passing=passing)[0].run() == {name}
    assert searching(plans, facts, passing=passing)[0].run_and_refill() == {name, mail}


def test_refilling_stays_in_the_budget_and_is_never_worse():
    gains = []
    for seed in range(40):
        chance = random.Random(seed)
        facts = dict(
            index_on(key, chance.choice(["", "is_rare"]), size=PAGE * chance.randint(1, 3))
            for key in "abcdef"
        )
        plans = {"export": {(): 50_000}}
        for query in "qrs":
            ways = (tuple(chance.sample(sorted(facts), chance.randint(1, 2))) for _ in range(4))
            plans[query] = {way: chance.randint(100, 14_000) for way in ways} | {(): 14_000}
        given = plans, facts, PAGE * chance.randint(2, 8)
        plain = searching(*given, passing={"is_rare": 0})[0].run()
        search, pricing = searching(*given, passing={"is_rare": 0})
        refilled = search.run_and_refill()
        assert sum(facts[index].size for index in refilled) <= given[2]
        for near in (plain, refilled):
            gains.append(pricing.burden(plain, near) - pricing.burden(refilled, near))
    assert min(gains) >= 0 < max(gains)


@pytest.mark.parametrize(("pages", "is_found"), [(2, True), (1, False)])
def test_a_search_that_went_astray_goes_on_from_a_known_set_that_fits(pages, is_found):
    facts = dict(index_on(key, size=8192) for key in "abcd")
    a, b, c, d = facts
    # Either lure hides the pair, so that no probe of the search shows it.
    plans = {"q": {(c,): 2e6, (d,): 2e6, (a, b): 100, (): 1e6}}
    search, _ = searching(plans, facts, pages * 8192)
    assert search.run_and_refill() == frozenset()
    assert search.run_and_refill([frozenset([a, b])]) == ({a, b} if is_found else set())


@pytest.mark.parametrize("is_measured", [False, True])
def test_two_indexes_that_stand_in_for_each_other_are_not_both_dropped(is_measured):
    facts = dict(map(index_on, "ab"))
    a, b = facts
    plans = {"p": {(a,): 10, (b,): 10, (): 1e6}, "q": {(b,): 10, (a,): 10, (): 1e6}}
    pricing = Pricing(searching(plans, facts)[1].costs, 6, is_measured)
    [both] = pricing.costs.trimmed([frozenset(facts)])
    assert len(Simplifier(pricing, None, lambda chosen: {}).run(both)) == 1
