"""`unseat sql rewrites`."""

import enum
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from unseat.cli import options
from unseat.cli.options import OutputFormat
from unseat.cli.output import print_json
from unseat.core.round_options import RoundOptions
from unseat.errors import InputError
from unseat.settings import DEFAULT_TARGET_CONNECTIONS
from unseat.sql.cli.options import Db, Samples, Target, TargetConnections, open_target
from unseat.sql.cli.output import exit_if_incomplete
from unseat.sql.rewrites.output import print_rewrites


class Measure(enum.StrEnum):
    cost = "cost"
    buffers = "buffers"
    time = "time"


@options.round_flags("timeout", "margin", "max_concurrency")
def rewrites(
    query: Annotated[Path, Argument(metavar="QUERY", help="A file with the original SELECT.")],
    rewrite: Annotated[
        list[Path] | None,
        Argument(metavar="[REWRITE...]", help="Files with one rewrite each, or folders."),
    ] = None,
    db: Db = None,
    target: Target = None,
    measure: Annotated[
        Measure, Option(help="Rank by planner cost, buffers or time. Time is the one to trust.")
    ] = Measure.cost,
    data_only: Annotated[
        bool, Option("--data-only", help="Judge on the present rows, with no generated databases.")
    ] = False,
    propose: Annotated[bool, Option("--propose", help="Also find rewrites, by rules.")] = False,
    model: Annotated[
        str | None, Option(metavar="NAME", help="With --propose: also ask this model.")
    ] = None,
    samples: Samples = None,
    study: options.Study = None,
    fresh: options.Fresh = False,
    *,
    round_options: RoundOptions,
    workers: options.Workers = None,
    target_connections: TargetConnections = DEFAULT_TARGET_CONNECTIONS,
    format: options.Format = OutputFormat.text,
) -> None:
    """Find the best rewrite of a query that returns the same rows.

    \b
    Example:
      unseat sql rewrites slow.sql with_join.sql with_exists.sql --db postgresql://localhost/shop
      unseat sql rewrites slow.sql --propose --measure time --db postgresql://localhost/shop
    """
    from unseat.sql.rewrites.comparison import compare_rewrites
    from unseat.sql.workload.queries import read_select, read_sql, sql_files

    if not rewrite and not propose:
        raise InputError("Give files with rewrites, or --propose to have some found.")
    original = read_select(query)
    named = [(str(file), read_sql(file)) for path in rewrite or () for file in sql_files(path)]
    with open_target(db, target, workers, target_connections) as opened:
        comparison = compare_rewrites(
            opened.client,
            original,
            named,
            measure=measure.value,
            data_only=data_only,
            samples=samples,
            propose=propose,
            model=model,
            **opened.options(study, round_options, fresh),
        )
    if format is OutputFormat.json:
        print_json(comparison.as_dict())
    else:
        print_rewrites(comparison, str(query))
    exit_if_incomplete(comparison.result)
    if comparison.model_failed:
        raise Exit(3)
