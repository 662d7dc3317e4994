"""The `unseat` command: the table of its subcommands, and how errors become exit statuses."""

import errno
import io
import signal
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from unseat.cli.closed_pipes import discard, outlive_the_reader
from unseat.cli.commands import (
    cache,
    doctor,
    export,
    optimize,
    rank,
    report,
    rounds,
    run,
    serve,
    show,
    status,
    verify,
)
from unseat.cli.output import show_error, show_log
from unseat.errors import InputError, UnseatError
from unseat.sql.cli import app as sql
from unseat.sql.demo import command as demo

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

COMMANDS: dict[str, Callable[..., None]] = {
    "demo": demo.demo,
    "run": run.run,
    "optimize": optimize.optimize,
    "wait": rounds.wait,
    "cancel": rounds.cancel,
    "retry": rounds.retry,
    "status": status.status,
    "show": show.show,
    "rank": rank.rank,
    "export": export.export,
    "report": report.report,
    "verify": verify.verify,
    "delete": cache.delete,
    "worker": serve.worker,
    "flower": serve.flower,
    "up": serve.up,
    "doctor": doctor.doctor,
    "migrate": doctor.migrate,
}
#: These have no verdict, and can go on for long.
_ONLY_PRINT = ("status", "rank", "export")
for name, command in COMMANDS.items():
    app.command(name)(command)
app.add_typer(sql.app, name="sql")
app.add_typer(cache.app, name="cache")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"unseat {version('unseat')}")
        raise typer.Exit


@app.callback()
def unseat(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Score candidates on a fleet of workers, and promote one only if it beats the incumbent.

    \b
    Example:
      unseat demo
      unseat run prices.jsonl --scorer pricing.py:profit
    """
    if context.invoked_subcommand not in _ONLY_PRINT:
        outlive_the_reader()


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # As stderr does already: an accent that the locale lacks must not cost the result.
        sys.stdout.reconfigure(errors="backslashreplace")
    show_log()
    # Either stops the command's workers and servers in order. A script's background job starts
    # with SIGINT ignored, so that one is set too.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        try:
            app(prog_name="unseat")
        finally:
            sys.stdout.flush()
    except UnseatError as error:
        show_error(str(error))
        sys.exit(2 if isinstance(error, InputError) else 1)
    except KeyboardInterrupt:
        sys.exit(130)
    except (BrokenPipeError, SystemExit) as ending:
        # As with `| head`: the reader has what it wanted. Typer and rich would exit 1.
        if not any(isinstance(cause, BrokenPipeError) for cause in (ending, ending.__context__)):
            raise
        discard(sys.stdout)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        discard(sys.stdout)  # or it is flushed again
        where = error.filename or "the output or a temporary file"
        show_error(f"Cannot write {where}: {error.strerror}. Make room, or check TMPDIR.")
        sys.exit(1)
