"""Showing a round as it runs: a live bar on a terminal, and plain lines elsewhere."""

from __future__ import annotations

import time
from collections import deque
from datetime import timedelta
from typing import TYPE_CHECKING

from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from unseat.cli.output import brief, err, safe, telling_traceback
from unseat.core.ranking.value_axis import known_axis

if TYPE_CHECKING:
    from unseat.orchestrator.results import Failure, RoundResult
    from unseat.orchestrator.round import Progress, Round

_SECONDS_BETWEEN_LINES = 5
_SECONDS_BETWEEN_REPEATS = 60
_RATE_WINDOW_SECONDS = 30


def wait_showing_progress(round: Round, *, stays_open: bool = True) -> RoundResult:
    with Live(console=err, transient=True, auto_refresh=False, redirect_stdout=False) as live:
        try:
            return round.wait(watcher=_Display(round, live).show)
        except KeyboardInterrupt:
            live.stop()
            if stays_open:
                err.print(
                    f"Interrupted. Round {round.number} of {safe(round.study)} stays open: the "
                    "same command continues it, and `unseat cancel` ends it."
                )
            raise


class _Display:
    def __init__(self, round: Round, live: Live) -> None:
        self._title = f"round {round.number}"
        self._axis = known_axis(round._row.ranking, round._row.scorer)
        self._live = live
        self._samples: deque[tuple[float, int]] = deque()
        self._last_line, self._printed_at = "", time.monotonic()
        self._has_shown_failure = False

    def show(self, progress: Progress) -> None:
        if progress.first_failure and not self._has_shown_failure:
            self._has_shown_failure = True
            show_failure(progress.first_failure, "First failure")
        summary = self._summary(progress)
        if err.is_terminal:
            row = Table.grid(padding=(0, 1))
            bar = ProgressBar(max(1, progress.counts.submitted), progress.counts.done, width=16)
            row.add_row(self._title, bar, summary)
            self._live.update(row, refresh=True)
        else:
            self._print(f"{self._title}: {summary}", time.monotonic())

    def _print(self, line: str, now: float) -> None:
        pause = _SECONDS_BETWEEN_REPEATS if line == self._last_line else _SECONDS_BETWEEN_LINES
        if now >= self._printed_at + pause:
            self._last_line, self._printed_at = line, now
            err.print(line)

    def _summary(self, progress: Progress) -> str:
        counts = progress.counts
        if progress.state == "pinning":
            self._samples.clear()
            return "reading the fingerprint"
        parts = [
            f"{counts.done:,}/{counts.submitted:,} done",
            f"{counts.cached:,} cached",
            f"{counts.failed:,} failed",
        ]
        parts += [f"{counts.pruned:,} pruned"] if counts.pruned else []
        if rate := self._rate(counts.done):
            left = timedelta(seconds=round((counts.submitted - counts.done) / rate))
            parts += [f"{rate:,.0f}/s" if rate >= 100 else f"{rate:.3g}/s", f"{left} left"]
        if progress.best is not None:
            parts.append(f"best {self._axis.spell(progress.best, 6)}")
        return ", ".join(parts)

    def _rate(self, done: int) -> float:
        """Over the last half minute, or back to the last change where candidates are slower."""
        now, samples = time.monotonic(), self._samples
        if not samples or samples[-1][1] != done:
            samples.append((now, done))
        while len(samples) > 10 and now - samples[1][0] > _RATE_WINDOW_SECONDS:
            samples.popleft()
        since, done_then = samples[0]
        return max(0, done - done_then) / (now - since) if now > since else 0.0


def show_failure(failure: Failure, title: str) -> None:
    subject = {-1: "the incumbent", -2: "the baseline"}.get(
        failure.position, f"position {failure.position}"
    )
    err.print(f"{title}: {failure.status} at {subject}, {brief(failure.candidate)}", style="red")
    for line in safe(telling_traceback(failure.traceback) or failure.reason).splitlines():
        err.print(f"  {line}")
