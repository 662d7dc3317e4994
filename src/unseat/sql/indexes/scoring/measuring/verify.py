"""The scorer that builds indexes for real, runs the workload, and rolls it all back."""

from __future__ import annotations

import math
from collections import ChainMap
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from unseat.core.decorator import scorer
from unseat.core.score import Score
from unseat.errors import InputError
from unseat.sql.indexes.definitions import index_set
from unseat.sql.indexes.scoring.baseline import Baseline, describe, sampled_selects
from unseat.sql.indexes.scoring.facts import IndexFacts, look_up
from unseat.sql.indexes.scoring.inventory import running_database
from unseat.sql.indexes.scoring.measuring.clones import adopt_role, adopt_settings, require_an_owner
from unseat.sql.indexes.scoring.measuring.generic_plans import prepared_calls
from unseat.sql.indexes.scoring.measuring.measured_choice import MeasuredChoice
from unseat.sql.indexes.scoring.measuring.replay import SETS_OF_VALUES
from unseat.sql.indexes.scoring.measuring.trial_writes import WriteRefused
from unseat.sql.indexes.scoring.measuring.written_rows import passing_shares
from unseat.sql.indexes.search.write_costs import WriteCosts, note_passing
from unseat.sql.problems import VerifyProblem, target_of
from unseat.sql.target.catalog import TableCatalog
from unseat.sql.target.session import Rejected, TargetSession, transaction
from unseat.sql.target.table_states import differences, hidden_by_policies
from unseat.sql.workload.query import Query
from unseat.sql.workload.values import values_for

_MOST_PARTIAL_FORMS = 24
#: A partial form is built if it would have at most this share of its original's write cost.
_LIGHTER = 0.85


def check_writable(problem: VerifyProblem) -> None:
    """Stop with a plain message, before the round, where nothing can be built."""
    problem = VerifyProblem.of(problem)
    with transaction(problem.target, problem.statement_timeout, writable=True) as session:
        if problem.original == running_database(session):
            raise InputError(
                "The clone is the database that is being tuned, where verifying would lock out "
                "readers and run the writes. Give a copy of it. To verify in place, which blocks "
                "only writers, give the owner's URL to --db and use --verify."
            )


@scorer(
    name="postgres-verify",
    version="14",
    pack=VerifyProblem.packer(),
    fingerprint=check_writable,
    target=target_of,
)
def verify(candidate: Any, problem: VerifyProblem) -> Score:
    """The negated planner cost with real indexes. Its metrics hold sizes, buffers and times.

    With `{"indexes": [...], "choose": true}` it is that of the subset that measures best. The
    choice is made here because the indexes last only as long as this transaction. `"reserves"`
    has more indexes by query, which are built only for the queries that remain costly.
    `"partial_forms"` maps others to their originals, and they are built if they spare writes.
    With `"derive"`, a clone may shorten an index, or merge two into up to `"max_width"` columns.
    """
    problem = VerifyProblem.of(problem)
    choice = candidate if isinstance(candidate, dict) and candidate.get("choose") else {}
    try:
        with transaction(problem.target, problem.statement_timeout) as session:
            warnings = adopt_settings(session, problem.settings)
            warnings += differences(session, problem.tables)
            if problem.original:
                require_an_owner(session, problem.tables)
            catalog = TableCatalog(session)
            facts = look_up(index_set(candidate), catalog)
            reserves = {
                query: look_up([index_set(index)[0] for index in indexes], catalog)
                for query, indexes in choice.get("reserves", {}).items()
            }
            originals = {
                index_set(index)[0]: index_set(original)[0]
                for index, original in choice.get("partial_forms", {}).items()
            }
            known = ChainMap(facts, look_up([*originals, *originals.values()], catalog))
            every = ChainMap(known, *reserves.values())
            queries = problem.workload
            if problem.read_as:
                queries = [_with_values(session, query) for query in queries]
                adopt_role(session, problem.read_as)
                warnings += hidden_by_policies(session, problem.tables)
            baselines = _baselines(session, catalog, problem, queries, every)
        facts |= _lighter(originals, known, problem, baselines)
        with transaction(problem.target, problem.statement_timeout, writable=True) as session:
            adopt_settings(session, problem.settings)
            derive = partial(look_up, catalog=catalog.on(session)) if choice.get("derive") else None
            trial = MeasuredChoice(
                session, problem, baselines, facts, derive, choice.get("max_width")
            )
            if trial.obstacles and not choice:
                raise Rejected(": ".join(next(iter(trial.obstacles.items()))))
            planned = choice.get("planned", ())
            metrics = trial.choose(reserves, planned) if choice else trial.report(frozenset(facts))
    except (Rejected, WriteRefused) as error:
        return Score(-math.inf, False, reason=": ".join(error.args))
    cost = metrics["after"]["cost"]
    return Score(-cost, metrics={"cost": cost, "warnings": warnings} | metrics)


def _with_values(session: TargetSession, query: Query) -> Query:
    """Row policies hide the statistics from which they are drawn."""
    with suppress(Rejected):
        samples = query.samples or tuple(values_for(session, query, SETS_OF_VALUES))
        return replace(query, samples=samples)
    return query


def _baselines(
    session: TargetSession,
    catalog: TableCatalog,
    problem: VerifyProblem,
    queries: Sequence[Query],
    facts: Mapping[str, IndexFacts],
) -> dict[str, Baseline]:
    [(cache_mode,)] = session.ask("SHOW plan_cache_mode")
    baselines = {q.name: describe(session, catalog, q, SETS_OF_VALUES) for q in queries}
    if all("skipped" in baseline for baseline in baselines.values()):
        raise Rejected(next(f"{name}: {b['skipped']}" for name, b in baselines.items()))
    predicates = {(entry.table, entry.predicate) for entry in facts.values() if entry.predicate}
    writes = (write for baseline in baselines.values() for write in baseline.get("writes", ()))
    updated = {(write["table"], name) for write in writes for name in write["columns"]}
    for query in queries:
        baseline = baselines[query.name]
        if "skipped" in baseline:  # it counts as no work, and is listed
            baseline.update({"tables": {}, "writes": [], "opens": {}})
        else:
            baseline["sampled"] = sampled_selects(session, catalog, query)
            selects = [select for select, _ in (*baseline["selects"], *baseline["sampled"])]
            baseline["prepared"] = prepared_calls(session, catalog, query, selects, cache_mode)
        for write in baseline["writes"]:
            write["hot_share"] = problem.hot_shares.get(write["table"], write["hot_share"])
        if baseline["writes"] and predicates:
            shares = passing_shares(session, catalog, query, predicates, updated)
            note_passing(baseline["writes"], shares)
    return baselines


def _lighter(
    originals: Mapping[str, str],
    facts: Mapping[str, IndexFacts],
    problem: VerifyProblem,
    baselines: Mapping[str, Baseline],
) -> dict[str, IndexFacts]:
    """The partial forms that would spare the most writes."""
    writes = [(q.calls, write) for q in problem.workload for write in baselines[q.name]["writes"]]
    entries = WriteCosts(writes, facts).entries
    seen = {(write["table"], test) for _, write in writes for test in write.get("passing", ())}
    settled = {index for index, known in facts.items() if (known.table, known.predicate) in seen}
    spared = {
        index: entries([original]) - entries([index])
        for index, original in originals.items()
        if not facts[index].repeats and entries([index]) < _LIGHTER * entries([original])
        # An assumed share is no evidence against a measured one.
        if index in settled or original not in settled
    }
    most = sorted(spared, key=lambda index: (-spared[index], index))[:_MOST_PARTIAL_FORMS]
    return {index: facts[index] for index in most}
