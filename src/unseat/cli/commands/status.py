"""`unseat status`."""

import contextlib
import time
from datetime import timedelta
from typing import Annotated, Any

import typer
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from unseat.cli import options
from unseat.cli.options import OutputFormat
from unseat.cli.output import brief, out, print_json, safe, telling_traceback

_WATCH_SECONDS = 1.0
_ROUNDS_SHOWN = 15


def status(
    study: Annotated[str | None, typer.Argument(metavar="[STUDY]", help="Default: all.")] = None,
    watch: Annotated[
        bool, typer.Option("--watch", help="Keep it up to date until Ctrl-C.")
    ] = False,
    format: options.Format = OutputFormat.text,
) -> None:
    """Show the studies, their open rounds and the workers; or one study's rounds and failures.

    \b
    Example:
      unseat status pricing --watch
    """
    from rich.live import Live

    from unseat.orchestrator.admin.status import read_status
    from unseat.orchestrator.client import open_session

    is_live = watch and format is OutputFormat.text and out.is_terminal
    with contextlib.ExitStack() as stack:
        session = stack.enter_context(contextlib.closing(open_session()))
        live = stack.enter_context(Live(console=out, auto_refresh=False)) if is_live else None
        while True:
            report = read_status(session, study, as_text=format is OutputFormat.text)
            if live:
                live.update(_render(report), refresh=True)
            elif format is OutputFormat.json:
                print_json(report)
            else:
                out.print(_render(report), soft_wrap=False)
            if not watch:
                return
            out.file.flush()
            time.sleep(_WATCH_SECONDS)


def _render(report: dict[str, Any]) -> RenderableType:
    parts = [_studies(report["studies"])]
    if "rounds" in report:
        parts += [_rounds(report["rounds"]), *_failures(report["failures"])]
    if report["open_rounds"]:
        parts.append(_open_rounds(report["open_rounds"]))
        advice = dict.fromkeys(r["unserved"] for r in report["open_rounds"] if r["unserved"])
        parts += [Text(safe(line), style="yellow") for line in advice]
    parts.append(_workers(report["workers"]))
    parts += [
        Text(safe(f"{worker['name']}: {problem}"), style="yellow")
        for worker in report["workers"]
        for problem in worker["problems"]
    ]
    parts += [Text(safe(line), style="yellow") for line in report["differences"]]
    return Group(*[piece for part in parts for piece in (part, Text())][:-1])


def _table(headings: str, rows: list[list[Any]]) -> Table:
    table = Table(box=None, pad_edge=False)
    for heading in headings.split(","):
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*(Text(f"{c:,}" if isinstance(c, int) else safe(c)) for c in row))
    return table


def _studies(studies: list[dict[str, Any]]) -> RenderableType:
    if not studies:
        return Text("No studies yet. Try: unseat demo")
    rows = [[s["study"], s["scorer"], s["rounds"], *_lead(s["incumbent"])] for s in studies]
    table = _table("Study,Scorer,Rounds,Value,Incumbent", rows)
    is_marked = any(s["incumbent"]["lower_is_better"] for s in studies if s["incumbent"])
    return Group(table, Text("* lower is better", style="dim")) if is_marked else table


def _lead(incumbent: dict[str, Any] | None) -> list[str]:
    if incumbent is None:
        return ["", ""]
    mark = "*" if incumbent["lower_is_better"] else ""
    return [f"{incumbent['value']:.8g}{mark}", brief(incumbent["candidate"], 40)]


def _rounds(rounds: list[dict[str, Any]]) -> RenderableType:
    shown = rounds[-_ROUNDS_SHOWN:]
    counts = ["measured", "cached", "failed"]
    counts += ["pruned"] if any(r["counts"]["pruned"] for r in shown) else []
    rows = [
        [r["round"], "promoted" if r["promoted"] else r["state"]]
        + [r["counts"][name] for name in counts]
        + [r["reason"] or ""]
        for r in shown
    ]
    return _table(f"Round,State,{','.join(counts).title()},Decision", rows)


def _failures(failures: list[dict[str, Any]]) -> list[RenderableType]:
    if not failures:
        return []
    rows = [[f["position"], f["status"], brief(f["candidate"], 30), f["reason"]] for f in failures]
    table = _table("Position,Failure,Candidate,Reason", rows)
    trace = next(filter(None, (telling_traceback(f["traceback"]) for f in failures)), None)
    return [table, Text(safe(trace).rstrip(), style="dim")] if trace else [table]


def _open_rounds(rounds: list[dict[str, Any]]) -> RenderableType:
    rows = [
        [
            r["study"],
            r["round"],
            r["state"],
            f"{r['done']:,}/{r['counts']['submitted']:,}",
            r["running"],
            f"{r['rate']:,.1f}/s" if r["rate"] else "",
            timedelta(seconds=round(r["seconds_left"])) if r["seconds_left"] is not None else "",
        ]
        for r in rounds
    ]
    return _table("Open in,Round,State,Done,Slots,Rate,Left", rows)


def _workers(workers: list[dict[str, Any]]) -> RenderableType:
    if not workers:
        return Text("No workers are running.")
    rows = [[w["name"], w["slots"], "\n".join(w["serves"]) or "no scorer"] for w in workers]
    return _table("Worker,Slots,Serves", rows)
