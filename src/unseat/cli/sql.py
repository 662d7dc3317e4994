"""`unseat sql`: index sets, rewrites and settings, measured on the user's database."""

from __future__ import annotations

import enum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from unseat.cli import options, sql_output
from unseat.cli.options import OutputFormat
from unseat.cli.output import err, print_json
from unseat.cli.sql_target import Db, Target, TargetConnections, open_target, read_sources
from unseat.errors import InputError, UnseatError
from unseat.settings import DEFAULT_TARGET_CONNECTIONS

app = typer.Typer(no_args_is_help=True)

Workload = Annotated[
    list[str],
    Argument(
        metavar="WORKLOAD...",
        help="SQL files, folders, a CSV export of pg_stat_statements, or that view read live: "
        "the word pg_stat_statements, or the URL of the database that has it.",
    ),
]


class Measure(enum.StrEnum):
    cost = "cost"
    buffers = "buffers"


@app.callback()
def sql() -> None:
    """Tune a Postgres workload: indexes, query rewrites and planner settings.

    \b
    Example:
      unseat sql indexes queries/ --db postgresql://localhost/shop --budget 60MB
    """


@app.command()
def indexes(
    workload: Workload,
    db: Db = None,
    target: Target = None,
    budget: Annotated[
        str | None, Option(metavar="SIZE", help="Room for new indexes, such as 60MB.")
    ] = None,
    max_width: Annotated[int, Option(metavar="N", min=1, max=32, help="Keys in an index.")] = 2,
    candidates: Annotated[
        str | None, Option(metavar="FILE", help="Sweep these index sets in place of searching.")
    ] = None,
    verify: Annotated[
        bool,
        Option("--verify", help="Build the advice, run the workload, roll back. Blocks writers."),
    ] = False,
    verify_db: Annotated[str | None, Option(metavar="URL", help="Verify on this clone.")] = None,
    fail_if_gain: Annotated[
        str | None, Option(metavar="X%", help="Exit 4 if indexes would save more than this.")
    ] = None,
    build_indexes: Annotated[
        bool,
        Option("--build-indexes", help="Without hypopg: try real indexes. Blocks writers."),
    ] = False,
    study: options.Study = None,
    timeout: options.Timeout = None,
    margin: options.Margin = None,
    max_concurrency: options.MaxConcurrency = None,
    workers: options.Workers = None,
    target_connections: TargetConnections = DEFAULT_TARGET_CONNECTIONS,
    format: options.Format = OutputFormat.text,
) -> None:
    """Advise the indexes that cut a workload's planner cost the most.

    \b
    Example:
      unseat sql indexes pg_stat_statements --db postgresql://localhost/shop --budget 2GB
    """
    from unseat.orchestrator.sql.indexes import tune_indexes, verify_indexes
    from unseat.reading import parse_size, read_candidates

    gate = None if fail_if_gain is None else _share(fail_if_gain)
    limit = None if budget is None else parse_size(budget)
    sets = None if candidates is None else list(read_candidates(candidates))
    queries = read_sources(workload, db)
    with open_target(db, target, workers, target_connections, verify_db) as place:
        advice = tune_indexes(
            place.client,
            queries,
            budget=limit,
            max_width=max_width,
            candidates=sets,
            build_indexes=build_indexes,
            **place.options(study, timeout, margin, max_concurrency),
        )
        if format is OutputFormat.text:
            sql_output.print_advice(advice)
        report = advice.as_dict()
        try:
            if (verify or verify_db) and advice.indexes:
                on_clone = place.options(None, timeout, None, None) | {"target": place.clone}
                report["verified"] = verify_indexes(place.client, advice, **on_clone)
                if format is OutputFormat.text:
                    sql_output.print_verification(report["verified"])
        finally:
            if format is OutputFormat.json:
                print_json(report)

    if gate is not None and advice.gain > gate:
        err.print(f"Indexes would save {advice.gain:.1%}, more than --fail-if-gain allows.")
        raise typer.Exit(4)
    if gate is not None and advice.skipped_share > 0.5:
        raise UnseatError(
            f"--fail-if-gain cannot pass, as {advice.skipped_share:.0%} of the calls were skipped. "
            "Mend or remove the skipped queries."
        )
    sql_output.exit_if_incomplete(advice.result)


@app.command()
def rewrites(
    query: Annotated[Path, Argument(metavar="QUERY", help="A file with the original SELECT.")],
    rewrite: Annotated[
        list[Path], Argument(metavar="REWRITE...", help="Files with one rewrite each, or folders.")
    ],
    db: Db = None,
    target: Target = None,
    measure: Annotated[Measure, Option(help="Rank by planner cost or by buffers.")] = Measure.cost,
    study: options.Study = None,
    timeout: options.Timeout = None,
    margin: options.Margin = None,
    max_concurrency: options.MaxConcurrency = None,
    workers: options.Workers = None,
    target_connections: TargetConnections = DEFAULT_TARGET_CONNECTIONS,
    format: options.Format = OutputFormat.text,
) -> None:
    """Find the cheapest rewrite of a query that returns the same rows.

    \b
    Example:
      unseat sql rewrites slow.sql with_join.sql with_exists.sql --db postgresql://localhost/shop
    """
    from unseat.orchestrator.sql.rewrites import compare_rewrites
    from unseat.scorers.postgres.workload import read_select, read_sql, sql_files

    original = read_select(query)
    named = [(str(file), read_sql(file)) for path in rewrite for file in sql_files(path)]
    with open_target(db, target, workers, target_connections) as place:
        comparison = compare_rewrites(
            place.client,
            original,
            named,
            measure=measure.value,
            **place.options(study, timeout, margin, max_concurrency),
        )
    if format is OutputFormat.json:
        print_json(comparison.as_dict())
    else:
        sql_output.print_rewrites(comparison, str(query))
    sql_output.exit_if_incomplete(comparison.result)


@app.command()
def settings(
    workload: Workload,
    candidates: Annotated[
        str, Option(metavar="FILE", help='Settings to try, such as {"work_mem": "64MB"}.')
    ],
    db: Db = None,
    target: Target = None,
    study: options.Study = None,
    timeout: options.Timeout = None,
    margin: options.Margin = None,
    max_concurrency: options.MaxConcurrency = None,
    workers: options.Workers = None,
    target_connections: TargetConnections = DEFAULT_TARGET_CONNECTIONS,
    format: options.Format = OutputFormat.text,
) -> None:
    """Time a workload under planner settings, and promote only a gain beyond the noise.

    \b
    Example:
      unseat sql settings queries/ --db postgresql://localhost/shop --candidates settings.jsonl
    """
    from unseat.orchestrator.sql.settings import compare_settings
    from unseat.reading import read_candidates

    tried = list(read_candidates(candidates))
    queries = read_sources(workload, db)
    with open_target(db, target, workers, target_connections) as place:
        comparison = compare_settings(
            place.client, queries, tried, **place.options(study, timeout, margin, max_concurrency)
        )
        if format is OutputFormat.json:
            print_json(comparison.as_dict())
        else:
            sql_output.print_settings(comparison)
    sql_output.exit_if_incomplete(comparison.result)


def _share(text: str) -> float:
    try:
        percent = float(text.strip().removesuffix("%"))
    except ValueError:
        percent = -1
    # A bare 0.1 could mean a tenth, or a tenth of a percent.
    if not 0 <= percent <= 100 or (0 < percent < 1 and "%" not in text):
        raise InputError(f"Cannot read --fail-if-gain {text!r}. Write a percentage, like 10%.")
    return percent / 100
