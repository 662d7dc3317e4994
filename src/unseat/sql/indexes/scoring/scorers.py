"""The scorers for index sets: a whole workload under a set, and one query under a probe."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from unseat.core.decorator import scorer
from unseat.core.runtime import runtime
from unseat.core.score import Score
from unseat.sql.indexes.brief import brief
from unseat.sql.indexes.definitions import index_set
from unseat.sql.indexes.scoring.baseline import Outcome
from unseat.sql.indexes.scoring.builders import hypopg_schema
from unseat.sql.indexes.scoring.inventory import existing_indexes, partition_trees
from unseat.sql.indexes.scoring.measuring.clones import describe_original
from unseat.sql.indexes.scoring.planner import VERSION, Planner
from unseat.sql.indexes.scoring.writes import tables_written
from unseat.sql.indexes.search.connection_costs import ConnectionCosts
from unseat.sql.indexes.search.weights import weights
from unseat.sql.indexes.search.write_costs import ENTRY_COST, WriteCosts
from unseat.sql.problems import TTL_SECONDS, IndexProblem, target_of
from unseat.sql.target.fingerprint import Fingerprint, take_fingerprint
from unseat.sql.target.reach import reach_of
from unseat.sql.target.session import Rejected, transaction
from unseat.sql.workload.plannable import plannable
from unseat.sql.workload.queries import Query


def pin(problem: IndexProblem) -> Fingerprint:
    problem = IndexProblem.of(problem)
    statements = []
    written: set[str] = set()
    for query in problem.workload:
        with suppress(Rejected):
            statements.append(plannable(query.sql).sql)
            written.update(plannable(query.sql).writes)
    builds = problem.build_indexes
    with transaction(
        problem.target, problem.statement_timeout, writable=builds, only_plans=True
    ) as session:
        if not builds:
            hypopg_schema(session)
        statements += [f"TABLE {name}" for name in tables_written(session, written)]
        return take_fingerprint(session, reach_of(session, statements))


_OPTIONS: dict[str, Any] = {
    "batch": True,
    "version": VERSION,
    "ttl": TTL_SECONDS,
    "pack": IndexProblem.packer(),
    "fingerprint": pin,
    "target": target_of,
}


@scorer(name="postgres-indexes", batch_size=64, **_OPTIONS)
def index_sets(candidates: list[Any], problem: IndexProblem) -> list[Score]:
    """The workload's planner cost under each set of indexes, plus that of maintaining them.

    It is weighted by calls, discounted where a query's recorded time rules it out, and negated.
    """
    problem = IndexProblem.of(problem)
    scores: dict[int, Score] = {}
    sets: dict[int, list[str]] = {}
    for position, candidate in enumerate(candidates):
        try:
            sets[position] = index_set(candidate)
        except Rejected as error:
            scores[position] = Score(-math.inf, False, reason=str(error))

    pinned = runtime().fingerprint or pin(problem)
    with Planner.open(problem, pinned, problem.build_indexes) as planner:
        everything = {definition for indexes in sets.values() for definition in indexes}
        planner.learn((query.sql for query in problem.workload), everything)
        queries = [q for q in problem.workload if "skipped" not in planner.baselines[q.sql]]
        described = {at: _describe(indexes, planner, problem) for at, indexes in sets.items()}
        requests = {
            at: [planner.request(query.sql, metrics["sizes"]) for query in queries]
            for at, metrics in described.items()
            if problem.budget is None or metrics["size_bytes"] <= problem.budget
        }
        outcomes = planner.plan(request for group in requests.values() for request in group)

    writes = WriteCosts(
        ((q.calls, write) for q in queries for write in planner.baselines[q.sql]["writes"]),
        planner.facts,
    )
    connections = ConnectionCosts(
        ((query.connections, planner.baselines[query.sql]) for query in queries), planner.facts
    )
    counted = weights(queries, {query.name: planner.baselines[query.sql] for query in queries})
    for at, metrics in described.items():
        metrics["write_cost"] = round(writes.entries(metrics["sizes"]) * ENTRY_COST, 6)
        metrics["connection_cost"] = round(connections.entries(metrics["sizes"]) * ENTRY_COST, 6)
        metrics["explains"], planner.explains = planner.explains, 0  # the batch's, counted once
        if at in requests:
            planned = zip(queries, (outcomes[request] for request in requests[at]), strict=True)
            scores[at] = _total(list(planned), counted, metrics)
        else:
            reason = f"{metrics['size_bytes']:,} bytes is over the budget of {problem.budget:,}"
            scores[at] = Score(-math.inf, False, metrics, reason)
    return [scores[position] for position in range(len(candidates))]


@scorer(name="postgres-probe", batch_size=256, **_OPTIONS)
def probes(candidates: list[dict[str, Any]], problem: IndexProblem) -> list[Score]:
    """The questions that the index search asks of the planner.

    `{"query": name}` asks how a query uses its tables, `{"indexes": [...]}` asks for their facts,
    and both keys together ask for the query's cost and which of those indexes its plan uses.
    `{"inventory": nonce}` asks for the existing indexes and their counters.
    """
    problem = IndexProblem.of(problem)
    sql = {query.name: query.sql for query in problem.workload}
    pinned = runtime().fingerprint or pin(problem)
    with Planner.open(problem, pinned, problem.build_indexes) as planner:
        planner.learn(
            {sql[probe["query"]] for probe in candidates if "query" in probe},
            {definition for probe in candidates for definition in probe.get("indexes", ())},
        )
        requests = {
            at: planner.request(sql[probe["query"]], probe["indexes"])
            for at, probe in enumerate(candidates)
            if probe.keys() >= {"query", "indexes"}
        }
        outcomes = planner.plan(requests.values())

    scores = []
    for at, probe in enumerate(candidates):
        answer: dict[str, Any]
        if at in requests:
            answer = outcomes[requests[at]]._asdict()
        elif "inventory" in probe:
            answer = _inventory(problem, pinned, probe.get("has_clone", False))
        elif "query" in probe:
            baseline = planner.baselines[sql[probe["query"]]]
            answer = {key: value for key, value in baseline.items() if key != "selects"}
        else:
            answer = {"facts": {name: vars(planner.facts[name]) for name in probe["indexes"]}}
        answer["explains"], planner.explains = planner.explains, 0
        # Infeasible, as answers about different queries are not rivals for the incumbency.
        scores.append(Score(-answer.get("cost", 0), False, answer, "a probe, not a contender"))
    return scores


def _inventory(problem: IndexProblem, pinned: Fingerprint, has_clone: bool) -> dict[str, Any]:
    with transaction(problem.target, problem.statement_timeout) as session:
        return existing_indexes(session) | {
            "partitions": partition_trees(session),
            "for_a_clone": describe_original(
                session, pinned["scope"]["names"], problem.workload, has_clone
            ),
        }


def _describe(indexes: Sequence[str], planner: Planner, problem: IndexProblem) -> dict[str, Any]:
    sizes, skipped = {}, {}
    for definition in indexes:
        facts = planner.facts[definition]
        if facts.obstacle:
            skipped[definition] = facts.obstacle
        elif facts.repeats and problem.skip_redundant:
            skipped[definition] = f"{facts.repeats} already covers it"
        else:
            sizes[definition] = facts.size
    return {"size_bytes": sum(sizes.values()), "sizes": sizes, "skipped_indexes": skipped}


def _total(
    planned: list[tuple[Query, Outcome]], counted: Mapping[str, float], metrics: dict[str, Any]
) -> Score:
    # Costs have two decimals. Rounding keeps equal totals equal, whatever their terms.
    metrics["cost"] = round(math.fsum(query.calls * outcome.cost for query, outcome in planned), 6)
    cost = round(math.fsum(q.calls * counted.get(q.name, 1) * o.cost for q, o in planned), 6)
    metrics["queries"] = {query.name: outcome.cost for query, outcome in planned}
    if not metrics["sizes"]:  # once, for the report, as a queryid tells a reader nothing
        metrics["statements"] = {query.name: brief(query.sql) for query, _ in planned}
    metrics["used_by"] = {
        definition: [query.name for query, outcome in planned if definition in outcome.used]
        for definition in metrics["sizes"]
    }
    return Score(-cost - metrics["write_cost"] - metrics["connection_cost"], metrics=metrics)
