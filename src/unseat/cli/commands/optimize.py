"""`unseat optimize`."""

from __future__ import annotations

import contextlib
import shlex
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.text import Text
from typer import Option

from unseat.cli import options
from unseat.cli.commands.run import measure_holdout, read_study_files
from unseat.cli.options import OutputFormat
from unseat.cli.output import err, out, print_holdout, print_incumbent, print_json, safe
from unseat.core.ranking.value_axis import known_axis
from unseat.core.round_options import RoundOptions
from unseat.errors import InputError, UnseatError
from unseat.plurals import many

if TYPE_CHECKING:
    from unseat.orchestrator.loop.result import OptimizeResult
    from unseat.orchestrator.results import RoundResult
    from unseat.orchestrator.round import Round
    from unseat.orchestrator.study import Study

_OVER_A_SPACE = {
    "grid": "unseat.proposers:grid",
    "random": "unseat.proposers:random_search",
    "optuna": "unseat.integrations.optuna:OptunaProposer",
}
_NAMED = {"reflect": "unseat.proposers:reflect"}
_FORMS = "path/to/file.py:function, module:function, grid, random, optuna or reflect"
_SECONDS_BETWEEN_LINES = 5


def _count(help: str) -> Any:
    return Option(metavar="N", min=1, help=help)


@options.round_flags()
def optimize(
    scorer: options.Scorer,
    proposer: Annotated[str, Option(metavar="REF", help=f"{_FORMS}.")],
    max_rounds: Annotated[int | None, _count("Stop when the run has had this many rounds.")] = None,
    patience: Annotated[int | None, _count("Stop after N rounds with no promotion.")] = None,
    target_value: Annotated[
        float | None, Option(metavar="X", help="Stop when the incumbent is at least this good.")
    ] = None,
    max_measurements: Annotated[
        int | None, _count("Measure at most this many in the run. Cache hits are free.")
    ] = None,
    max_seconds: Annotated[
        float | None, Option(metavar="SECONDS", help="Start no round after this long.")
    ] = None,
    space: Annotated[
        Path | None, Option(metavar="FILE", help="For grid, random and optuna: JSON or TOML.")
    ] = None,
    per_round: Annotated[int | None, _count("For those three: candidates in a round.")] = None,
    in_flight: Annotated[
        str | None,
        Option(metavar="N|auto", help="Keep N candidates in flight; auto is one for each slot."),
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="Seeds state.rng.")] = 0,
    pareto: Annotated[
        str | None, Option(metavar="METRIC:max,METRIC:min", help="The axes of state.front.")
    ] = None,
    restart: Annotated[
        bool, Option("--restart", help="Begin a new run. The incumbent and the cache stay.")
    ] = False,
    study: options.Study = None,
    problem: options.Problem = None,
    baseline: options.Baseline = None,
    *,
    round_options: RoundOptions,
    fresh: options.Fresh = False,
    ship: options.Ship = False,
    workers: options.Workers = None,
    resource: options.Resources = None,
    format: options.Format = OutputFormat.text,
) -> None:
    """Ask a proposer for candidates and score them, round after round.

    The same command goes on where it stopped, and its limits count over the whole run.

    \b
    Example:
      unseat optimize --scorer pricing.py:profit --proposer pricing.py:propose --patience 3
      unseat optimize --scorer pricing.py:profit --proposer grid --space prices.toml
    """
    from unseat.orchestrator.client import connect

    propose = _load_proposer(proposer, space, per_round)
    files = read_study_files(problem, baseline)
    with connect(workers=workers, resources=resource) as client:
        handle = client.study(
            study, scorer, fresh=fresh, ship=ship, **files, **round_options.keywords()
        )
        with _running_users_code(proposer):
            result = handle.optimize(
                propose,
                max_rounds=max_rounds,
                patience=patience,
                target=target_value,
                max_measurements=max_measurements,
                max_seconds=max_seconds,
                seed=seed,
                pareto=pareto,
                restart=restart,
                in_flight=int(in_flight) if in_flight and in_flight.isdecimal() else in_flight,
                wait=_RoundLines(only_news=in_flight is not None).wait,
            )
        holdout = None if result.stopped == "cancelled" else measure_holdout(handle)
    _finish(handle, result, format, holdout)


def _load_proposer(reference: str, space: Path | None, per_round: int | None) -> Callable[..., Any]:
    from unseat.inputs import read_value
    from unseat.orchestrator.study_config import load_quietly

    if reference not in _OVER_A_SPACE:
        if ":" not in reference and reference not in _NAMED:
            raise InputError(f"Unknown proposer {reference!r}. Write {_FORMS}.")
        if space or per_round:
            raise InputError("--space and --per-round are for grid, random and optuna. Drop them.")
        return load_quietly(_NAMED.get(reference, reference), "proposer")
    if space is None:
        raise InputError(f'{reference} needs --space: a file such as {{"depth": [2, 4, 8]}}.')
    make, values = load_quietly(_OVER_A_SPACE[reference], "proposer"), read_value(space)
    try:
        made: Callable[..., Any] = make(values, **{"per_round": per_round} if per_round else {})
    except InputError as error:
        raise InputError(f"{space}: {error}") from None
    return made


@contextlib.contextmanager
def _running_users_code(proposer: str) -> Iterator[None]:
    """What a proposer prints stays out of the results, and its traceback starts in its own file."""
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    except UnseatError:
        raise
    except Exception as error:
        start = error.__traceback__
        while start and _is_plumbing(start.tb_frame.f_globals.get("__name__", "")):
            start = start.tb_next
        if start is None:
            raise
        lines = "".join(traceback.format_exception(type(error), error, start)).rstrip()
        raise UnseatError(
            f"The proposer {proposer} failed. The rounds so far are kept.\n{lines}"
        ) from None


def _is_plumbing(module: str) -> bool:
    return module.partition(".")[0] in ("unseat", "contextlib", "concurrent", "psycopg")


class _RoundLines:
    """A line for each round. Without a barrier they are many: for news, and every few seconds."""

    def __init__(self, *, only_news: bool) -> None:
        self._only_news = only_news
        self._done = 0
        self._has_shown_failure = False
        self._next_line = time.monotonic() + _SECONDS_BETWEEN_LINES

    def wait(self, round: Round) -> RoundResult:
        from unseat.cli.progress import show_failure, wait_showing_progress

        is_quiet = self._only_news and not round._row.is_open
        result = round.wait() if is_quiet else wait_showing_progress(round)
        counts, axis = result.counts, known_axis(round._row.ranking, round._row.scorer)
        self._done += counts.done
        if is_quiet and counts.failed and not self._has_shown_failure:
            self._has_shown_failure = True
            show_failure(next(result.failures()), "First failure")
        if counts.submitted and (result.promoted or not is_quiet):
            tally = f"{counts.measured:,} measured, {counts.cached:,} cached"
            tally += f", {counts.failed:,} failed" if counts.failed else ""
            tally += f", {counts.pruned:,} pruned" if counts.pruned else ""
            tally += ", and the incumbent again" if counts.remeasured else ""
            line = f"round {result.round}: {axis.explain(result.reason)} ({tally})"
            err.print(safe(line), style="green" if result.promoted else None)
        elif not counts.submitted and result.incumbent:
            value = axis.spell(result.incumbent[1].value)
            err.print(f"round {result.round}: The value to beat is {value}.")
        elif counts.submitted and time.monotonic() >= self._next_line:
            self._next_line = time.monotonic() + _SECONDS_BETWEEN_LINES
            err.print(f"round {result.round}: {many(self._done, 'candidate')} done")
        return result


def _finish(
    study: Study, result: OptimizeResult, format: OutputFormat, holdout: dict[str, Any] | None
) -> None:
    if format is OutputFormat.json:
        print_json(result.as_dict() | ({"holdout": holdout} if holdout else {}))
    else:
        rounds = many(result.rounds, "round")
        verdict = ("promoted", "green") if result.promoted else ("not promoted", "yellow")
        out.print(Text.assemble(f"{safe(result.study)}, {rounds}: ", verdict, style="bold"))
        out.print(f"  stopped    {result.reason}")
        print_incumbent(result.incumbent, study._config.options.rule, study._config.identity.name)
        out.print(f"  counts     {result.counts.describe()}")
        print_holdout(holdout)
    if result.stopped == "cancelled":
        raise typer.Exit(1)
    if result.counts.failed:
        err.print(f"To see the failures by cause: unseat report {safe(shlex.quote(result.study))}")
        raise typer.Exit(3)
    if holdout and holdout["value"] is None:
        raise typer.Exit(3)
