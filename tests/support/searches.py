"""A search over made-up plans, with no database."""

from unseat.sql import Query
from unseat.sql.indexes.scoring.baseline import Outcome
from unseat.sql.indexes.scoring.facts import IndexFacts
from unseat.sql.indexes.search.choice import Search
from unseat.sql.indexes.search.exploration import explore
from unseat.sql.indexes.search.pricing import Pricing
from unseat.sql.indexes.search.query_costs import QueryCosts

INSERT = {"table": "t", "action": "insert", "rows": 1, "columns": {}, "indexes": 0, "indexed": []}


def searching(plans, facts, budget=None, **write):
    """`plans` has each query's real cost by its indexes, in the planner's order of preference."""

    def plan(query, tried):
        used, cost = next(pair for pair in plans[query].items() if tried.issuperset(pair[0]))
        return Outcome(cost, sorted(used), [])

    shared = {"full_scans": [], "uses": [], "writes": [], "is_guessed": False}
    shared["tables"] = {"t": {"reads_all": True, "columns": [], "keys": []}}
    baselines = {query: shared | {"cost": known[()]} for query, known in plans.items()}
    baselines["insert"] = shared | {"cost": 0, "tables": {}, "writes": [INSERT | write]}
    workload = [*(Query(name, "") for name in plans), Query("insert", "", 1000)]
    costs = QueryCosts(baselines, workload, lambda probes: [plan(*probe) for probe in probes])
    costs.add_facts(facts)
    costs.candidates |= dict.fromkeys(plans, frozenset(facts))
    explore(costs, list(costs.candidates.items()), costs.candidates)
    pricing = Pricing(costs, 6, is_measured=True)
    return Search(pricing, budget, lambda chosen: {}), pricing


def index_on(key, predicate="", **more):
    name = f"CREATE INDEX ON t ({key})" + f" WHERE {predicate}" * bool(predicate)
    return name, IndexFacts(table="t", columns=[key], first_key=key, predicate=predicate, **more)
