"""Whether two queries give the same rows on the data as it is."""

import tracemalloc
from collections import Counter

import pytest
from hypothesis import given, strategies as st

from support.targets import planned_cost, run
from unseat.core.runtime import runtime
from unseat.sql.rewrites.rows.comparable import Row
from unseat.sql.rewrites.rows.floats import Tolerance
from unseat.sql.rewrites.rows.same_rows import judge
from unseat.sql.rewrites.scorer import pin, rewrite

N = "SELECT n FROM small"
EPOCH = "SELECT date_part('epoch', timestamp '2025-06-01' {})"
KEYS = "SELECT json_object_agg((id % 3)::text, 1) FROM t WHERE id <= {}"
CANCELS = "SELECT sum(f - 10000.5 / 7::float8 {}) FROM t"
AGGREGATE = "SELECT array_agg(n {}) FROM small"
LEAST = "SELECT tie FROM small ORDER BY tie LIMIT 1"
TWO = "SELECT n, tie FROM small ORDER BY tie LIMIT 2"
MANY_TIES = "SELECT g / {} FROM generate_series(1, 3000) AS g ORDER BY g < 0 LIMIT 1"
VERDICTS = [
    (N, f"{N} ORDER BY n DESC; -- any order will do", "same", None),
    (N, f"{N} WHERE n > 1", "different", "only the original returns 1 row: (1)"),
    (N, f"{N} UNION ALL VALUES (0), (0)", "different", "only the rewrite returns 2 rows: (0), (0)"),
    ("VALUES (1), (1), (2)", "VALUES (1), (2), (2)", "different", "(1)"),
    ("SELECT 1", "SELECT '1'::text", "different", "type text, not integer"),
    ("SELECT 1", "SELECT 1, 1", "different", "2 columns"),
    ("SELECT NULL::text", "SELECT ''::text", "different", "only the original"),
    ("SELECT 'a,b', 'c'", "SELECT 'a', 'b,c'", "different", "only the original"),
    ("SELECT '100%', 1 AS x, 2 AS x", "SELECT '100' || '%', 1, 2", "same", None),
    ("SELECT 1.0, ARRAY[2.50]", "SELECT 1.00, ARRAY[2.5]", "same", None),
    ("SELECT 0::float8, 'NaN'::float8", "SELECT '-0'::float8, 'NaN'::float8", "same", None),
    ("""SELECT '{"a":1,"b":2}'::json""", """SELECT '{"b": 2, "a": 1}'::json""", "same", None),
    ("SELECT 0.1::float8 + 0.2::float8", "SELECT 0.3::float8", "same", None),
    ("SELECT sum(f) FROM t", "SELECT sum(f ORDER BY b) FROM t", "same", None),
    ("SELECT 1::float8", "SELECT 1.00000001::float8", "different", "1.00000001"),
    ("SELECT 1::float4", "SELECT 1.000005::float4", "same", None),
    (f"{N} ORDER BY n", f"{N} ORDER BY n DESC", "different", "the order differs"),
    (f"{N} ORDER BY tie", f"{N} ORDER BY tie, n DESC", "same", None),
    (f"{N} ORDER BY tie", f"{N} ORDER BY n", "different", "the order differs"),
    ("SELECT -n AS n FROM small ORDER BY n", "SELECT -n FROM small ORDER BY 1", "same", None),
    (f"{N} UNION SELECT 0 ORDER BY 1 DESC", "SELECT generate_series(9, 0, -1)", "same", None),
    (f"{N} ORDER BY tie LIMIT 3", f"{N} WHERE tie = 0", "same", None),
    (f"{N} ORDER BY tie LIMIT 3 OFFSET 3", f"{N} WHERE tie = 1", "same", None),
    (f"{N} ORDER BY tie FETCH FIRST 1 ROW WITH TIES", f"{N} WHERE tie = 0", "same", None),
    (f"{N} ORDER BY n LIMIT ALL", f"{N} ORDER BY n + 0", "same", None),
    (f"{N} ORDER BY tie LIMIT 2", f"{N} ORDER BY tie, n LIMIT 2", "inconclusive", "tied"),
    (f"{N} ORDER BY tie LIMIT 2", f"{N} ORDER BY tie, -n LIMIT 2", "inconclusive", "tied"),
    (f"{N} ORDER BY tie OFFSET 1", f"{N} ORDER BY tie, n OFFSET 1", "inconclusive", "tied"),
    (f"{N} ORDER BY tie LIMIT 2", f"{N} ORDER BY tie LIMIT 1", "different", "only the original"),
    (f"{N} LIMIT 2", f"{N} WHERE true LIMIT 2", "inconclusive", "tied"),
    (f"{N} WHERE n < 3", f"{N} LIMIT 2", "inconclusive", "in the rewrite cuts"),
    (f"SELECT * FROM ({N} ORDER BY tie LIMIT 2) s", f"{N} WHERE n < 3", "inconclusive", "tied"),
    (f"WITH w AS ({N} ORDER BY n LIMIT 2) TABLE w", f"{N} WHERE n < 3", "same", None),
    (f"{N} WHERE EXISTS (SELECT FROM t LIMIT 1)", N, "same", None),
    ("SELECT (SELECT id FROM t WHERE id = n LIMIT 1) FROM small", N, "same", None),
    ("SELECT tie FROM small ORDER BY tie LIMIT 1", "SELECT min(tie) FROM small", "same", None),
    ("SELECT -tie FROM small ORDER BY tie LIMIT 2", "VALUES (0), (0)", "same", None),
    ("SELECT 1 FROM t LIMIT 1", "SELECT 1", "same", None),
    (f"SELECT ({LEAST})", "SELECT min(tie) FROM small", "same", None),
    ("SELECT min(tie) FROM small", f"SELECT ({LEAST})", "same", None),
    ("SELECT tie, -tie FROM small ORDER BY 1 LIMIT 1 OFFSET 1", "SELECT 0, 0", "same", None),
    (MANY_TIES.format(9000), "SELECT 0", "same", None),
    (MANY_TIES.format(2000), "SELECT 0", "inconclusive", "tied"),
    (f"SELECT tie FROM ({TWO}) s", "VALUES (0), (0)", "same", None),
    (f"WITH s AS ({TWO}) SELECT count(*) FROM s", "SELECT 2::bigint", "same", None),
    ("SELECT 2::bigint", f"SELECT count(*) FROM ({N} LIMIT 2) s", "same", None),
    (f"SELECT s.n FROM ({TWO}) s", "VALUES (1), (2)", "inconclusive", "tied"),
    (f"SELECT m FROM ({TWO}) s(m)", "VALUES (1), (2)", "inconclusive", "tied"),
    (f"SELECT s::text FROM ({TWO}) s", "SELECT ''", "inconclusive", "tied"),
    (f"SELECT 1 FROM ({TWO}) s JOIN small USING (n)", "VALUES (1), (1)", "inconclusive", "tied"),
    (EPOCH.format(""), EPOCH.format("+ interval '1 second'"), "different", "only the original"),
    (EPOCH.format(""), EPOCH.format("+ interval '1 ms'"), "different", "only the original"),
    (KEYS.format(49), KEYS.format(3), "different", "only the original"),
    (CANCELS.format(""), CANCELS.format("ORDER BY b, id DESC"), "same", None),
    (CANCELS.format(""), CANCELS.format("").replace("sum", "0.001 + sum"), "different", "only"),
    ("SELECT '[1.130, 2.0]'::json", "SELECT '[1.13, 2]'::json", "same", None),
    ("SELECT '[1.130, 20]'::jsonb", "SELECT '[1.13, 2]'::jsonb", "different", "only"),
    ("""SELECT '["1.130"]'::jsonb""", """SELECT '["1.13"]'::jsonb""", "different", "only"),
    ("SELECT 'a'::varchar", "SELECT 'a'::text", "same", None),
    (AGGREGATE.format(""), AGGREGATE.format("ORDER BY -n"), "inconclusive", "to chance"),
    (AGGREGATE.format("ORDER BY n"), AGGREGATE.format("ORDER BY -n"), "different", "only"),
    ("SELECT now()", "SELECT current_timestamp", "same", None),
    ("SELECT current_timestamp", "SELECT now()", "same", None),
    ("SELECT 'now'::text::timestamptz", "SELECT now()", "same", None),
    (f"{N} WHERE n < 0", f"{N} WHERE false", "inconclusive", "no rows"),
    (f"{N} WHERE n < 0", N, "different", "9 rows"),
    (f"{N} WHERE random() < 2", N, "inconclusive", "random"),
    (N, "SELECT n FROM", "rejected", "syntax error"),
    (N, "SELECT m FROM small", "rejected", 'column "m" does not exist'),
    (N, "SELECT n / (n - 5) FROM small", "rejected", "division by zero"),
    (N, f"{N} WHERE n = $1", "rejected", "parameters"),
    (N, "", "rejected", "one statement"),
    (N, None, "rejected", "SQL text"),
]


@pytest.mark.parametrize(("original", "candidate", "verdict", "words"), VERDICTS)
def test_a_rewrite_is_feasible_only_with_the_same_rows(
    shared_app, aim_at, original, candidate, verdict, words
):
    aim_at(shared_app)
    score = rewrite(candidate, {"query": original, "data_only": True})
    assert (score.metrics["verdict"], score.feasible) == (verdict, verdict == "same"), score.reason
    assert words in score.reason if words else score.reason is None


@given(*[st.lists(st.tuples(st.binary(max_size=1), st.sampled_from([-1.0, 2.5])), max_size=5)] * 2)
def test_merging_agrees_with_comparing_multisets(left, right):
    def rows(pairs):
        return (Row(exact, [number], "", 1, 9, False) for exact, number in sorted(pairs))

    for other in (right, left):
        verdict = judge(rows(left), rows(other), [Tolerance(1e-9)]).verdict
        assert (verdict != "different") == (Counter(left) == Counter(other))


def test_the_value_is_the_negated_cost_or_buffers(shared_app, aim_at):
    aim_at(shared_app)
    slow, quick = "SELECT a FROM t WHERE id + 0 = 5", "SELECT a FROM t WHERE id = 5"
    assert rewrite(quick, {"query": slow}).value == -planned_cost(shared_app, quick)
    before, after = (rewrite(sql, {"query": slow, "measure": "buffers"}) for sql in (slow, quick))
    assert before.value == -run(shared_app, "SELECT pg_relation_size('t') / 8192")[0][0]
    assert after.value == -after.metrics["buffers"] > -10 and after.metrics["milliseconds"] > 0


def test_not_in_and_not_exists_part_ways_once_there_is_a_null(app):
    problem = {"query": f"{N} WHERE n NOT IN (SELECT other FROM u)", "data_only": True}
    not_exists = f"{N} WHERE NOT EXISTS (SELECT FROM u WHERE other = n)"
    runtime().fingerprint = pin(problem)
    assert rewrite(not_exists, problem).feasible
    run(app, "INSERT INTO u VALUES (NULL)")  # no size or statistic moves
    assert pin(problem) != runtime().fingerprint
    assert rewrite(not_exists, problem).metrics["verdict"] == "different"


@pytest.mark.parametrize("rows", [10, 3000])
def test_the_original_is_not_run_again_for_each_rewrite(app, postgres, aim_at, rows):
    marker = f"ran the original of {rows}"
    run(
        app,
        f"""CREATE FUNCTION noted() RETURNS int STABLE LANGUAGE plpgsql
            AS $$ BEGIN RAISE LOG '%', 'ran the original' || ' of {rows}'; RETURN 0; END $$""",
    )
    query = f"SELECT id + (SELECT noted()) FROM t WHERE id <= {rows}"
    problem = {"query": query, "data_only": True, "measure": "buffers"}
    runtime().fingerprint = pin(problem)
    runs = postgres.log.read_text().count(marker)
    limits = [f"id <= {rows}", f"id < {rows + 1}", f"id < {rows}"]
    scores = [rewrite(f"SELECT id FROM t WHERE {limit}", problem) for limit in limits]
    assert [score.feasible for score in scores] == [True, True, False]
    assert postgres.log.read_text().count(marker) == runs <= 4  # for its rows, and for its time


@pytest.mark.slow
def test_a_large_result_is_compared_in_constant_memory(shared_app, aim_at):
    aim_at(shared_app)
    wide = "SELECT g, repeat('x', 300) FROM generate_series({}) AS g"
    tracemalloc.start()
    try:
        score = rewrite(
            wide.format("30000, 1, -1"), {"query": wide.format("1, 30000"), "data_only": True}
        )
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert score.feasible and peak < 3_000_000  # either result is 9 MB
