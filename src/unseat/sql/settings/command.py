"""`unseat sql settings`."""

from typing import Annotated

from typer import Option

from unseat.cli import options
from unseat.cli.options import OutputFormat
from unseat.cli.output import print_json
from unseat.core.round_options import RoundOptions
from unseat.settings import DEFAULT_TARGET_CONNECTIONS
from unseat.sql.cli.options import (
    Db,
    Samples,
    Target,
    TargetConnections,
    Workload,
    open_target,
    read_sources,
)
from unseat.sql.cli.output import exit_if_incomplete
from unseat.sql.settings.output import print_settings


@options.round_flags("timeout", "margin", "max_concurrency")
def settings(
    workload: Workload,
    candidates: Annotated[
        str, Option(metavar="FILE", help='Settings to try, such as {"work_mem": "64MB"}.')
    ],
    db: Db = None,
    target: Target = None,
    samples: Samples = None,
    study: options.Study = None,
    fresh: options.Fresh = False,
    *,
    round_options: RoundOptions,
    workers: options.Workers = None,
    target_connections: TargetConnections = DEFAULT_TARGET_CONNECTIONS,
    format: options.Format = OutputFormat.text,
) -> None:
    """Time a workload under planner settings, and promote only a gain beyond the noise.

    \b
    Example:
      unseat sql settings queries/ --db postgresql://localhost/shop --candidates settings.jsonl
    """
    from unseat.inputs import read_candidates
    from unseat.sql.settings.comparison import compare_settings

    tried = list(read_candidates(candidates))
    queries = read_sources(workload, db, samples)
    with open_target(db, target, workers, target_connections) as opened:
        comparison = compare_settings(
            opened.client, queries, tried, **opened.options(study, round_options, fresh)
        )
        if format is OutputFormat.json:
            print_json(comparison.as_dict())
        else:
            print_settings(comparison)
    exit_if_incomplete(comparison.result)
