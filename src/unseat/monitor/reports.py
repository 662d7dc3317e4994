"""Reports that are kept current in the background, so that no page waits long for one."""

import concurrent.futures
import functools
import threading
import time
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from unseat.core.ranking.value_axis import ValueAxis
from unseat.report.facts import Facts
from unseat.report.page import render
from unseat.store.database import Database
from unseat.store.rounds.summaries import StudySummary

#: Of a study with more candidates, a sample of about this size is read.
MOST_CANDIDATES = 20_000
_KEPT = 32
_WAIT_SECONDS = 1.0
#: After a report, this many times as long passes before the next, to spare the store.
_REST = 4


class LiveReport(NamedTuple):
    html: str
    measure: ValueAxis


@dataclass
class _Kept:
    report: LiveReport | None = None
    made_from: Any = None
    not_before: float = 0
    job: concurrent.futures.Future[None] | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)


class LiveReports:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._threads = concurrent.futures.ThreadPoolExecutor(2)
        self._kept = functools.lru_cache(_KEPT)(lambda study_id: _Kept())

    def get(self, study: StudySummary, home: str) -> LiveReport | None:
        """The newest report, or None while the first is being made."""
        kept = self._kept(study.row.id)
        with kept.lock:
            is_new = not kept.job and kept.made_from != study and time.monotonic() > kept.not_before
            if is_new:
                kept.job = self._threads.submit(self._make, kept, study, home)
            job = kept.job
        if job and concurrent.futures.wait([job], _WAIT_SECONDS * is_new).done:
            with kept.lock:
                kept.job = None if kept.job is job else kept.job
            job.result()
        return kept.report

    def _make(self, kept: _Kept, study: StudySummary, home: str) -> None:
        began = time.monotonic()
        facts = Facts(self._database, study.row, most=MOST_CANDIDATES)
        kept.report = LiveReport(render("report.html", study=facts, home=home), facts.measure)
        kept.made_from = study
        kept.not_before = time.monotonic() + _REST * (time.monotonic() - began)
