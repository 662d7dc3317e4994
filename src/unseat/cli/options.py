"""Arguments and options that several commands share."""

from __future__ import annotations

import enum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


class OutputFormat(enum.StrEnum):
    text = "text"
    json = "json"


_REF = "path/to/file.py:function, module:function or a built-in's name"

StudyName = Annotated[str, Argument(metavar="STUDY", help="The study's name.")]
Study = Annotated[
    str | None,
    Option("--study", metavar="NAME", help="Default: made from the scorer and the problem."),
]
Scorer = Annotated[str, Option("--scorer", metavar="REF", help=f"{_REF}.")]
OwnScorer = Annotated[
    str | None,
    Option("--scorer", metavar="REF", help=f"Start workers for the study's scorer: {_REF}."),
]
Problem = Annotated[
    Path | None,
    Option("--problem", metavar="FILE", help="What candidates are measured against: JSON or TOML."),
]
Baseline = Annotated[
    Path | None, Option("--baseline", metavar="FILE", help="The candidate to beat.")
]
Timeout = Annotated[
    float | None,
    Option("--timeout", metavar="SECONDS", help="Stop a candidate that takes longer than this."),
]
MaxConcurrency = Annotated[
    int | None,
    Option(
        "--max-concurrency", metavar="N", min=1, help="Candidates at once, over the whole fleet."
    ),
]
Margin = Annotated[
    str | None, Option("--margin", metavar="X|X%", help="Promote only a gain of more than this.")
]
Workers = Annotated[
    int | None,
    Option(
        "--workers",
        metavar="N",
        min=0,
        help="Worker slots to run while this command does. Default: one per CPU on the private "
        "servers, none when the URLs are set.",
    ),
]
Objective = Annotated[
    str | None,
    Option("--objective", metavar="METRIC=WEIGHT,...", help="Rank by a weighted sum of metrics."),
]
Require = Annotated[
    list[str] | None,
    Option("--require", metavar="'METRIC<=X'", help="Outside this is infeasible. May be repeated."),
]
TieBreak = Annotated[
    str | None,
    Option("--tie-break", metavar="METRIC:min|max", help="Order equal challengers by a metric."),
]
Detach = Annotated[bool, Option("--detach", help="Submit the round and return at once.")]
Format = Annotated[OutputFormat, Option("--format", help="How to print the result.")]
