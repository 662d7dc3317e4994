"""Which page answers which address."""

import base64
import hashlib
import importlib.resources
from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from unseat.errors import InputError, UnseatError
from unseat.monitor import candidates
from unseat.monitor.metrics import StoreMetrics
from unseat.monitor.overview import Overview, StudyLine
from unseat.monitor.reports import LiveReports
from unseat.report.page import render
from unseat.store.database import Database
from unseat.store.records import BASELINE_POSITION
from unseat.store.schema.revisions import ensure_schema, read_revision

_STUDIES_ON_A_PAGE = 2000
_SCRIPT = (importlib.resources.files(__package__) / "templates" / "live.js").read_text()
# The only script that a page may run, whatever text it shows.
_SCRIPT_HASH = base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode()


class StudySite:
    def __init__(self, database: Database, prefix: str) -> None:
        self._database, self._prefix = database, prefix
        self._overview = Overview(database)
        self._reports = LiveReports(database)
        self.metrics = StoreMetrics(database).text

    def page(self, study: str | None, query: Mapping[str, str]) -> tuple[int, str]:
        """An HTTP status and a page of HTML."""
        try:
            if self._database.autocommit(read_revision) is None:  # no command has used it yet
                return 200, self._studies([], [], query)
            ensure_schema(self._database)
            if not study:
                return 200, self._studies(*self._overview.read(), query)
            study = study.removesuffix("\t")  # see `address_of`
            lines = self._overview.read(study)[0] if study.isprintable() and study else []
            if not lines:
                raise InputError(f"There is no study named {study!r}.")
            return 200, self._study(lines[0], query)
        except UnseatError as error:
            status = 404 if isinstance(error, InputError) else 503
            return status, self._render("message.html", message=str(error))

    def address_of(self, study: str) -> str:
        # A browser would take "." and ".." for steps along the path. No name has a tab.
        return f"{self._prefix}/studies/{quote(study, safe='')}{'%09' * (study in ('.', '..'))}"

    def _studies(self, lines: list[StudyLine], workers: Any, query: Mapping[str, str]) -> str:
        wanted = query.get("name", "")
        found = [line for line in lines if wanted.casefold() in line.summary.row.name.casefold()]
        shown = {"lines": found[:_STUDIES_ON_A_PAGE], "found": len(found), "wanted": wanted}
        return self._render("studies.html", everything=lines, workers=workers, **shown)

    def _study(self, line: StudyLine, query: Mapping[str, str]) -> str:
        study = line.summary.row
        if report := self._reports.get(line.summary, self.address_of(study.name)):
            line = replace(line, measure=report.measure)  # it has seen more than one Score
        shown = {"line": line, "name": study.name, "home": self.address_of(study.name)}
        if "candidate" in query:
            place = candidates.parse_place(query["candidate"])
            brief, found = candidates.find_candidate(self._database, study.id, place)
            return self._render("candidate.html", brief=brief, found=found, **shown)
        if "list" in query:
            start = candidates.parse_place(query.get("from", f"1:{BASELINE_POSITION}"))
            only_failed = query["list"] == "failed"
            rows, more = candidates.list_candidates(
                self._database, study.id, start, only_failed=only_failed
            )
            return self._render(
                "candidates.html", rows=rows, more=more, failed=only_failed, **shown
            )
        return self._render("study.html", report=report and report.html, **shown)

    def _render(self, template: str, **values: Any) -> str:
        script = {"script": _SCRIPT, "script_hash": _SCRIPT_HASH}
        links = {"prefix": self._prefix, "address_of": self.address_of}
        return render(template, "unseat.monitor", **script, **links, **values)
