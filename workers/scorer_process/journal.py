"""The file in which a scorer process notes each result as it gets it.

Appending wakes nobody, so a thousand fast candidates cost the worker one read. Yet after a crash
or a timeout the file shows exactly which candidate was running, and since when.

A line is `kind, time` and then, by kind, with tabs between:
    start    whose call began (`candidate` or `incumbent`)
    score    seconds, value, t or f, metrics and reason, repeats
    failure  JSON: kind, reason, traceback, seconds to wait
    note     JSON: something for the running candidate's Trace. It ends no call
"""

import fcntl
import json
import os
import sys
import tempfile
import traceback
from time import monotonic_ns
from typing import IO

from unseat.core.score import Score, dump_detail
from unseat.errors import Drifted, Pruned, Retry, UnseatError

_LONGEST_REASON = 2000
_LONGEST_TRACEBACK = 20_000

# From Python 3.15 the first call imports a module, which a process out of descriptors cannot do.
traceback.format_exception(Exception())


def start_line(whose: str = "candidate") -> str:
    return f"start\t{monotonic_ns()}\t{whose}\n"


def note_line(*given: object) -> str:
    return f"note\t0\t{json.dumps(given)}\n"


def score_line(score: Score, nanoseconds: int, samples: str = "") -> str:
    return (
        f"score\t{monotonic_ns()}\t{nanoseconds}e-9\t{score.value!r}\t"
        f"{'t' if score.feasible else 'f'}\t{dump_detail(score)}\t{samples}\n"
    )


def failure_line(error: BaseException, shortage: str | None = None) -> str:
    if isinstance(error, Pruned):
        reason = str(error)[:_LONGEST_REASON] or "stopped by the scorer"
        return f"failure\t{monotonic_ns()}\t{json.dumps(['pruned', reason])}\n"
    kinds = {"retry": isinstance(error, Retry), "drift": isinstance(error, Drifted)}
    kind = shortage or next((kind for kind in kinds if kinds[kind]), "error")
    after = getattr(error, "after", None) if kind == "retry" else None
    wait = float(after) if isinstance(after, int | float) and 0 <= after < sys.maxsize else None
    return f"failure\t{monotonic_ns()}\t{json.dumps([kind, *describe(error), wait])}\n"


def describe(error: BaseException) -> tuple[str, str]:
    """An exception in one line, and its traceback from the scorer's own frame on."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__name__", "").startswith("unseat.workers"):
        frames = frames.tb_next
    summary = traceback.TracebackException(type(error), error, frames)
    if isinstance(error, UnseatError) and str(error):
        reason = str(error)
    else:
        reason = "".join(summary.format_exception_only()).strip()
    return reason[:_LONGEST_REASON], "".join(summary.format())[-_LONGEST_TRACEBACK:]


def appending_file() -> IO[bytes]:
    """A nameless file that another process appends to and this one may empty."""
    file = tempfile.TemporaryFile()  # noqa: SIM115
    # TemporaryFile ignores the "a" of a mode, and writes would then resume at their old offset.
    fcntl.fcntl(file, fcntl.F_SETFL, os.O_APPEND)
    return file


class JournalReader:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._offset = 0
        self.last_bytes = 0

    def clear(self) -> None:
        os.ftruncate(self._descriptor, 0)
        self._offset = 0

    def new_lines(self, most_bytes: int = sys.maxsize) -> list[list[str]]:
        """The next whole lines, split into their fields. A single line may be over `most_bytes`."""
        size = os.fstat(self._descriptor).st_size - self._offset
        data = os.pread(self._descriptor, min(size, most_bytes), self._offset) if size else b""
        self.last_bytes = data.rfind(b"\n") + 1
        if not self.last_bytes and len(data) < size:
            return self.new_lines(2 * most_bytes)
        self._offset += self.last_bytes
        return [line.split("\t") for line in data[: self.last_bytes].decode().split("\n")[:-1]]
