"""An index that one query needs can lure another into a plan that is worse than a scan."""

import pytest

from support.searches import index_on, searching

FACTS = dict(map(index_on, "abcd"))
LURE, USEFUL, GUARD, OTHER = FACTS


def test_the_other_indexes_of_a_bad_plan_are_not_blamed():
    plans = {
        "poll": {(LURE,): 100, (): 500_000},
        "dashboard": {(LURE, USEFUL): 9e6, (LURE,): 9e6, (USEFUL,): 100_000, (): 200_000},
    }
    assert searching(plans, FACTS)[0].run() == {USEFUL}


@pytest.mark.parametrize("guarded", [190_000, 210_000])
def test_a_lure_is_taken_with_an_index_that_keeps_the_other_query_from_it(guarded):
    plans = {
        "poll": {(LURE,): 100, (): 500_000},
        "dashboard": {(GUARD,): guarded, (LURE,): 9e6, (OTHER,): 100_000, (): 200_000},
    }
    assert searching(plans, FACTS)[0].run() == {LURE, GUARD}


def test_a_known_set_keeps_a_guard_that_is_redundant_by_itself():
    facts = FACTS | dict([index_on("c", overlaps="t_c_idx")])
    plans = {
        "poll": {(LURE,): 100, (): 500_000},
        "dashboard": {(GUARD,): 200_000, (LURE,): 9e6, (): 200_000},
        "export": {(): 3e6},
    }
    search, pricing = searching(plans, facts)
    assert pricing.redundant() == {GUARD}
    assert search.run([frozenset([LURE, GUARD])]) == {LURE, GUARD}


@pytest.mark.parametrize(("lures", "options"), [(3, 8), (1, 30)])
def test_many_options_that_guard_against_no_lure_do_not_use_up_the_search(lures, options):
    facts = dict(index_on(f"c{n}") for n in range(lures + options))
    harmful, useful = [*facts][:lures], [*facts][lures:]
    walks, scans = {(i,): 9e6 for i in harmful}, {(i,): 1000 + n for n, i in enumerate(useful)}
    plans = {
        "poll": {(index,): 100 for index in harmful} | {(): 500_000},
        "dashboard": walks | scans | {(): 400_000},
    }
    assert searching(plans, facts)[0].run() == {useful[0]}
