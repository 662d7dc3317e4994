"""Turning the lines of a scorer process's journal into the report that the store takes."""

import json
from collections.abc import Sequence

from unseat.errors import Drifted
from unseat.store.queue.results import AttemptFailure, Measured, Report
from unseat.store.queue.tickets import Item
from unseat.workers.scorer_process.output import PrintedOutput
from unseat.workers.scorer_process.traces import TraceBuilder
from unseat.workers.slots.runtime_requests import RuntimeRequests


class ReportBuilder:
    def __init__(self, requests: RuntimeRequests, output: PrintedOutput) -> None:
        self._requests = requests
        self.report = Report()
        #: About how much the report holds.
        self.size = 0
        self._whose = "candidate"
        self.begin_command(output)

    def begin_command(self, output: PrintedOutput) -> None:
        self.has_scored = False
        self._traces = TraceBuilder(output)
        self._began = ""  # when the running candidate did, as the journal has it
        self._memos_before = self._requests.memos_stored  # when the running call began

    def take(self) -> Report:
        report, self.report, self.size = self.report, Report(), 0
        return report

    def add_lines(
        self, lines: Sequence[list[str]], items: list[Item], done: int
    ) -> tuple[int, list[str]]:
        """Gives how many of the items are done by now, and when each call began or ended."""
        measured, traces, moments = self.report.measured, self._traces, []
        for line in lines:
            if line[0] == "note":
                self.size += traces.note(line[2])
                continue
            moments.append(line[1])
            if line[0] == "start":
                self._whose, self._began = line[2], self._began or line[1]
                continue
            if line[0] == "score":
                measured.append(Measured._make((items[done], *line[2:], *traces.take())))
                self.has_scored = True
            else:
                failure = AttemptFailure(items[done], *json.loads(line[2]))
                self._add_failure(self._traced(failure, int(line[1])))
            done, self._began = done + 1, line[1]
        if moments:
            self._memos_before = self._requests.memos_stored
        return done, moments

    def add_ending(self, item: Item, kind: str, reason: str, now: int) -> None:
        """Charge the candidate whose process ended before it could write a line for it."""
        if self._whose == "incumbent":
            reason += ", while the incumbent was being measured beside it"
        self._traces.note_last_output()
        self.report.failures.append(self._traced(AttemptFailure(item, kind, reason), now))

    def _traced(self, failure: AttemptFailure, now: int) -> AttemptFailure:
        seconds = (now - int(self._began)) / 1e9 if self._began else None
        return failure._replace(seconds=seconds, trace=self._traces.take()[0] or None)

    def _add_failure(self, failure: AttemptFailure) -> None:
        if failure.kind == "drift":
            raise Drifted(failure.reason)
        # Every request is answered after the journal is read, so new memos are this call's.
        is_further = failure.kind == "retry" and self._requests.memos_stored > self._memos_before
        self._memos_before = self._requests.memos_stored
        self.report.failures.append(failure._replace(made_progress=is_further))
