import json
import random
import sys
from pathlib import Path

import pytest
from psycopg.conninfo import make_conninfo

from support.targets import benchmark_module, run
from unseat.sql import tune_indexes
from unseat.sql.indexes.scoring.estimates.blind_spots import SURELY_PARALLEL
from unseat.sql.indexes.scoring.scorers import index_sets

if sys.version_info >= (3, 15):
    pytest.skip("The DuckDB that makes the data has no wheel for 3.15", allow_module_level=True)

pytestmark = pytest.mark.slow
tpch = benchmark_module("index_advice/tpch")
WhatIf = benchmark_module("index_advice/extend").WhatIf
PEERS = json.loads(
    (Path(__file__).parents[3] / "benchmarks/index_advice/tpch_peers.json").read_text()
)["sets"]


@pytest.fixture(scope="module")
def url(postgres, hypopg):
    url = postgres.create_database()
    run(url, "CREATE EXTENSION hypopg")
    yield url
    postgres.drop_database(url)


@pytest.fixture(scope="module")
def paths(url, tmp_path_factory):
    return tpch.load(url, tmp_path_factory.mktemp("queries"))


@pytest.fixture(scope="module")
def client(fleet, url):
    with fleet.connect(workers=2, targets={"main": url}) as client:
        yield client


def cost_under(url, path, indexes):
    with WhatIf(url, [path.read_text()]) as fresh:
        return fresh.total(indexes)[0]


def test_all_22_queries_are_accepted_unmodified(url, paths, aim_at):
    aim_at(url)
    [score] = index_sets([[]], {"workload": [str(path) for path in paths]})
    with WhatIf(url, []) as fresh:
        assert score.metrics["queries"] == {p.name: fresh.cost(p.read_text()) for p in paths}
    assert len(paths) == 22


@pytest.mark.parametrize("budget", [20_000_000, 60_000_000, 100_000_000])
def test_the_advice_is_as_good_as_extends_and_dtas_for_a_third_of_the_explains(
    client, url, paths, budget
):
    workload = tpch.w19(paths)
    advice = tune_indexes(client, workload, budget=budget)
    peers = {peer["peer"]: peer for peer in PEERS if peer["budget_bytes"] == budget}
    with WhatIf(url, [path.read_text() for path in workload]) as fresh:
        baseline, _ = fresh.total([])
        cost, size = fresh.total(advice.indexes)
        sets = [[f"CREATE INDEX ON {index}" for index in p["indexes"]] for p in peers.values()]
        best_peer = min(fresh.total(indexes)[0] for indexes in sets)
    # hypopg overlooks a partial index on a later table, so only the other queries' costs compare.
    partial = {
        c.query for index in advice.details if "WHERE" in index.statement for c in index.helps
    }
    # A query is costed without a parallel scan that only hypopg's size earns a small index.
    serial = make_conninfo(url, options=f"-c min_parallel_index_scan_size={SURELY_PARALLEL}B")
    for path in (path for path in workload if path.name not in partial):
        costs = [cost_under(to, path, advice.indexes) for to in (url, serial)]
        assert advice.changes[path.name].cost in map(pytest.approx, costs), path.name
    assert len(partial) <= 2
    assert size == advice.size_bytes <= budget
    assert cost / baseline <= best_peer / baseline + 0.001
    assert 0 < advice.explains <= peers["DTA"]["explains"] / 3


@pytest.mark.parametrize("checked", [50, 500])
def test_a_sweep_has_exact_costs_for_a_fifth_of_the_explains_until_statistics_move(
    client, url, paths, checked
):
    rng = random.Random(checked)
    columns = run(
        url,
        """SELECT table_name, array_agg(column_name::text ORDER BY ordinal_position)
           FROM information_schema.columns WHERE table_schema = 'public' AND table_name !~ 'hypopg'
           GROUP BY 1 ORDER BY 1""",
    )
    pool = set()
    while len(pool) < 40:
        table, names = rng.choice(columns)
        pool.add(f"CREATE INDEX ON {table} ({', '.join(rng.sample(names, rng.randint(1, 2)))})")
    sets = [rng.sample(sorted(pool), rng.randint(1, 4)) for _ in range(500)]

    first = tune_indexes(client, paths, candidates=sets)
    assert first.counts.submitted == 500 and 0 < first.explains <= 500 * 22 / 5
    scored = list(zip(sets, first.result.scored(), strict=True))
    with WhatIf(url, []) as fresh:
        for indexes, (_, score) in rng.sample(scored, checked):
            fresh.install(indexes)
            assert score.metrics["queries"] == {p.name: fresh.cost(p.read_text()) for p in paths}

    again = tune_indexes(client, paths, candidates=sets)
    assert (again.explains, again.counts.measured, again.indexes) == (0, 0, first.indexes)
    run(url, "ANALYZE orders")  # on a sample this time, so the statistics move
    moved = tune_indexes(client, paths, candidates=sets[:20])
    assert moved.explains > 0 and moved.counts.measured > 0
