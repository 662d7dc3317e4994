"""Faults that show only past a large limit, offset or count."""

import pytest
from hypothesis import given, strategies as st

from support.targets import benchmark_module
from unseat.sql.rewrites.scorer import rewrite
from unseat.sql.rewrites.search.outline import Outline
from unseat.sql.rewrites.search.scaling import Scaling
from unseat.sql.rewrites.syntax import integer_of
from unseat.sql.workload.statements import parse_one

shows_difference = benchmark_module("rewrites/replay").shows_difference

BUSY = "SELECT status FROM orders GROUP BY status{} HAVING {}"
PAGE = "SELECT id FROM {} ORDER BY id LIMIT 20 OFFSET 700"
DEAR = "avg(total) > 900 AND count(DISTINCT total) {} 7"
SPLIT = "SELECT n > 30 FROM (SELECT count(*) AS n FROM orders GROUP BY coupon) AS o GROUP BY {}"
slow = pytest.mark.slow


@pytest.mark.parametrize(
    ("original", "wrong"),
    [
        (BUSY.format("", DEAR.format("=")), BUSY.format("", DEAR.format(">"))),
        (PAGE.format("orders WHERE deleted_at IS NULL"), PAGE.format("orders")),
        pytest.param(
            BUSY.format(", deleted_at", "count(*) > 1000"),
            BUSY.format("", "count(*) > 1000"),
            marks=slow,
        ),
        pytest.param(
            "SELECT id FROM orders WHERE deleted_at IS NULL ORDER BY id LIMIT 60",
            """SELECT id FROM (SELECT * FROM orders ORDER BY id LIMIT 60) AS o
               WHERE deleted_at IS NULL ORDER BY id LIMIT 60""",
            marks=slow,
        ),
    ],
)
def test_a_fault_behind_a_large_number_is_shown_by_real_rows(desk, original, wrong):
    score = rewrite(wrong, {"query": original})
    assert score.metrics["verdict"] == "different" != score.metrics["present_rows"]
    assert shows_difference(desk, score.metrics["counterexample"], original, wrong)


def test_a_fault_behind_a_number_that_no_database_reaches_is_not_promoted(desk):
    original, wrong = (
        f"SELECT count({what}) > 50000 OR count(*) = 0 FROM orders" for what in ("coupon", "*")
    )
    score = rewrite(wrong, {"query": original})
    assert score.metrics["verdict"] == "inconclusive" and "2 for 50,000" in score.reason


def test_a_limit_is_not_cleared_by_a_search_that_got_too_few_rows(desk):
    original = "SELECT id FROM orders WHERE id % 1000 = 7"
    score = rewrite(f"{original} LIMIT 5000", {"query": original})
    assert score.metrics["verdict"] == "inconclusive" and "5,000" in score.reason


@pytest.mark.parametrize(
    ("original", "right"),
    [
        (PAGE.format("orders"), PAGE.format("(SELECT id FROM orders ORDER BY id LIMIT 720) AS o")),
        (
            BUSY.format("", "count(coupon) > 50000"),
            BUSY.format("", "sum(CASE WHEN coupon IS NOT NULL THEN 1 END) >= 50001"),
        ),
        (
            "SELECT least(count(*), 30) FROM orders",
            "SELECT count(*) FROM (SELECT 1 FROM orders LIMIT 30) AS o",
        ),
        (SPLIT.format("n > 30"), SPLIT.format("1")),
        pytest.param(
            BUSY.format("", "2 * count(*) > 100"), BUSY.format("", "count(*) > 50"), marks=slow
        ),
    ],
)
def test_scaling_casts_no_doubt_on_a_right_rewrite(desk, original, right):
    score = rewrite(right, {"query": original})
    assert score.metrics["verdict"] == "same", score.reason
    assert not [note for note in score.metrics["notes"] if "generated database " in note]


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(1, 40)), min_size=1, max_size=4))
def test_scaled_bounds_keep_their_order(pages):
    def bounds(statements):
        starts = [integer_of(statement.limitOffset) for statement in statements]
        ends = [at + integer_of(s.limitCount) for at, s in zip(starts, statements, strict=True)]
        return [(a > b) - (a < b) for a in starts + ends for b in starts + ends]

    statements = [parse_one(f"SELECT OFFSET {offset} LIMIT {count}") for offset, count in pages]
    outline = Outline()
    outline.sizes = set(map(sum, pages))
    scaled = Scaling(statements, [outline]).statements
    assert bounds(scaled) == bounds(statements)
    assert all(integer_of(statement.limitCount) <= 4 + 4 * len(pages) for statement in scaled)
