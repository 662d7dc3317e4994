"""`unseat sql indexes`."""

from typing import Annotated

import typer
from typer import Option

from unseat.cli import options
from unseat.cli.options import OutputFormat
from unseat.cli.output import err, print_json
from unseat.core.round_options import RoundOptions
from unseat.errors import InputError, UnseatError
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


@options.round_flags("timeout", "margin", "max_concurrency")
def indexes(
    workload: Workload,
    db: Db = None,
    target: Target = None,
    samples: Samples = None,
    budget: Annotated[
        str | None, Option(metavar="SIZE", help="Room for new indexes, such as 60MB.")
    ] = None,
    max_width: Annotated[
        int | None, Option(metavar="N", min=1, max=32, help="The most columns in an index.")
    ] = None,
    candidates: Annotated[
        str | None, Option(metavar="FILE", help="Sweep these index sets in place of searching.")
    ] = None,
    verify: Annotated[
        bool,
        Option(
            "--verify",
            help="Choose by building indexes and running the reads. Blocks the tables' writers "
            "until it ends.",
        ),
    ] = False,
    verify_db: Annotated[
        str | None, Option(metavar="URL", help="Do that on this clone, and run the writes too.")
    ] = None,
    fail_if_gain: Annotated[
        str | None, Option(metavar="X%", help="Exit 4 if indexes would save more than this.")
    ] = None,
    build_indexes: Annotated[
        bool, Option("--build-indexes", help="Without hypopg: try real indexes. Blocks writers.")
    ] = False,
    study: options.Study = None,
    fresh: options.Fresh = False,
    *,
    round_options: RoundOptions,
    workers: options.Workers = None,
    target_connections: TargetConnections = DEFAULT_TARGET_CONNECTIONS,
    format: options.Format = OutputFormat.text,
) -> None:
    """Advise the indexes that save a workload the most work, net of what they add to its writes.

    \b
    Example:
      unseat sql indexes pg_stat_statements --db postgresql://localhost/shop --budget 2GB
    """
    from unseat.inputs import parse_size, read_candidates
    from unseat.sql.indexes.output import print_advice
    from unseat.sql.indexes.tuning import tune_indexes

    gate = None if fail_if_gain is None else _share(fail_if_gain)
    limit = None if budget is None else parse_size(budget)
    sets = None if candidates is None else list(read_candidates(candidates))
    queries = read_sources(workload, db, samples)
    with open_target(db, target, workers, target_connections, verify_db) as opened:
        advice = tune_indexes(
            opened.client,
            queries,
            budget=limit,
            max_width=max_width,
            candidates=sets,
            build_indexes=build_indexes,
            verify=verify,
            verify_db=opened.clone if verify_db else None,
            **opened.options(study, round_options, fresh),
        )
    if format is OutputFormat.json:
        print_json(advice.as_dict())
    else:
        print_advice(advice)

    if gate is not None and advice.gain > gate:
        err.print(f"Indexes would save {advice.gain:.1%}, more than --fail-if-gain allows.")
        raise typer.Exit(4)
    if gate is not None and advice.skipped_share > 0.5:
        raise UnseatError(
            f"--fail-if-gain cannot pass, as {advice.skipped_share:.0%} of the calls were skipped. "
            "Mend or remove the skipped queries."
        )
    if gate is not None and advice.verified and advice.verified["warnings"]:
        raise UnseatError("--fail-if-gain cannot pass, as the measurement may mislead.")
    exit_if_incomplete(advice.result)


def _share(text: str) -> float:
    try:
        percent = float(text.strip().removesuffix("%"))
    except ValueError:
        percent = -1
    # A bare 0.1 could mean a tenth, or a tenth of a percent.
    if not 0 <= percent <= 100 or (0 < percent < 1 and "%" not in text):
        raise InputError(f"Cannot read --fail-if-gain {text!r}. Write a percentage, like 10%.")
    return percent / 100
