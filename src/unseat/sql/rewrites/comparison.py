"""Rewrites of one query, given or found, and judged against it."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal, Unpack

from unseat.errors import InputError, UnseatError
from unseat.orchestrator.client import Client
from unseat.scorers.llm.client import check_available
from unseat.sql.rewrites.problem import one_query
from unseat.sql.rewrites.results import CAVEAT, DATA_ONLY_CAVEAT, RewriteComparison, RewriteVerdict
from unseat.sql.series import Series, StudyOptions, before_and_after
from unseat.sql.target.session import Rejected
from unseat.sql.workload.queries import File, Query, read_workload
from unseat.sql.workload.statements import Mentions, qualified

_MEASURES = ("cost", "buffers", "time")


def compare_rewrites(
    client: Client,
    query: str,
    rewrites: Mapping[str, str] | Iterable[tuple[str, str]] = (),
    *,
    measure: Literal["cost", "buffers", "time"] = "cost",
    data_only: bool = False,
    samples: File | Iterable[File] | None = None,
    propose: bool = False,
    model: str | None = None,
    **options: Unpack[StudyOptions],
) -> RewriteComparison:
    """Find the best of `rewrites` (name and SQL) that returns the same rows as `query`.

    data_only: judge on the present rows alone, with no search for a counterexample.
    samples: logs or SQL files with real values for the query's `$n`.
    propose: also find rewrites, by rules and with `model` if one is named.
    """
    named = list(rewrites.items() if isinstance(rewrites, Mapping) else rewrites)
    if measure not in _MEASURES:
        raise InputError(f"Cannot measure {measure!r}. Choose one of {', '.join(_MEASURES)}.")
    if model and not propose:
        raise InputError("A model only proposes rewrites. Add --propose, or drop --model.")
    if model:
        check_available(model)
    try:
        original = one_query(query)
    except Rejected as error:
        raise InputError(f"The original query cannot be used: {error}.") from None
    [sampled] = read_workload(Query("the original", original), samples)
    if measure == "time":  # candidates that ran side by side would time each other
        options["max_concurrency"] = options.get("max_concurrency") or 1
    contest = _Contest(Series(client, options), original, sampled, measure, data_only)
    if not propose:
        return contest.run(named)

    # sqlglot takes a quarter of a second to load.
    from unseat.sql.rewrites.propose.model import ROUNDS, NothingNew, ask_for_rewrites
    from unseat.sql.rewrites.propose.proposals import by_rules

    schema = contest.ask("schema")
    named += by_rules(original, schema["relations"], schema["outputs"])
    comparison = contest.run(named)
    for number in range(1, ROUNDS + 1) if model else ():
        plan = contest.ask("plan")["plan"]
        try:
            found = ask_for_rewrites(model or "", original, schema["relations"], plan, comparison)
        except NothingNew as why:
            return replace(comparison, model_note=f"The model's reply in round {number} {why}.")
        except UnseatError as error:  # what the earlier rounds found still stands
            note = f"The model could not be asked in round {number}: {error}"
            return replace(comparison, model_note=note, model_failed=True)
        named += [(f"model {number}.{n}", sql) for n, sql in enumerate(found, 1)]
        comparison = contest.run(named)
    return comparison


class _Contest:
    def __init__(
        self, series: Series, original: str, sampled: Query, measure: str, data_only: bool
    ) -> None:
        self._series, self._original = series, original
        self._measure, self._data_only = measure, data_only
        self._name = series.name("rewrites", original, measure, *["data only"] * data_only)
        self._problem = series.problem(query=original, samples=[*map(list, sampled.samples)])

    def run(self, named: list[tuple[str, str]]) -> RewriteComparison:
        statements = [sql for _, sql in named]
        is_timed = self._measure == "time"
        problem = self._problem | {
            "measure": "cost" if is_timed else self._measure,
            "data_only": self._data_only,
            "also_reads": self._also_reads(statements),
        }
        scorer = "postgres-rewrite-time" if is_timed else "postgres-rewrite"
        study = self._series.study(self._name, scorer, problem, baseline=self._original)
        result = self._series.run(study, statements)
        before, winner, _ = before_and_after(result)
        entries = zip(named, result.entries(), strict=True)
        return RewriteComparison(
            result,
            before,
            [RewriteVerdict.of(name, entry) for (name, _), entry in entries],
            winner,
            winner != self._original,
            self._measure,
            DATA_ONLY_CAVEAT if self._data_only else CAVEAT,
            self._series.promoted,
        )

    def ask(self, question: Any) -> Mapping[str, Any]:
        """In a series of its own, so that it counts as neither a measurement nor a promotion."""
        series = Series(self._series.client, self._series.options)
        study = series.study(f"{self._name} (probes)", "postgres-describe", self._problem)
        [entry] = series.run(study, [question]).entries()
        if entry.score is None or not entry.score.feasible:
            raise UnseatError(f"The original query could not be described: {entry.reason}")
        return entry.score.metrics

    def _also_reads(self, statements: list[str]) -> list[str]:
        """The relations that only rewrites read, for the fingerprint to cover."""
        ours, theirs = Mentions(), Mentions()
        ours.add(self._original)
        for sql in statements:
            theirs.add(sql)
        relations = theirs.relations
        if called := sorted(theirs.functions - ours.functions):
            # Only the server knows what a function reads.
            calls = [f"SELECT {qualified(name)}()" for name in called]
            relations |= set(self.ask(calls)["relations"])
        return sorted(relations - ours.relations)
