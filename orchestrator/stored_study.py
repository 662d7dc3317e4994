"""A study as the store has it. None of this needs its scorer."""

import difflib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import timedelta
from typing import Any

from unseat.core.decorator import options_of
from unseat.core.encoding import decode
from unseat.core.identity.names import ScorerIdentity
from unseat.core.score import Scored
from unseat.errors import InputError
from unseat.limits import MAX_STUDY_NAME
from unseat.orchestrator.analysis import holdout
from unseat.orchestrator.analysis.holdout import HoldoutResult
from unseat.orchestrator.analysis.verify import Verification, verify_study
from unseat.orchestrator.dataframe import to_dataframe
from unseat.orchestrator.earlier_round import config_like, examine_for, left_to_retry, spec_like
from unseat.orchestrator.measurement import Measurement, find_measurement
from unseat.orchestrator.results import Entry, RoundResult, entry_of, ranked_pair
from unseat.orchestrator.round import Round
from unseat.orchestrator.session import ClientSession
from unseat.orchestrator.study_config import StudyConfig, scorer_function
from unseat.orchestrator.submit import open_round
from unseat.store.records import RoundRow, RoundSpec, StudyRow
from unseat.store.rounds import history
from unseat.store.rounds.submission import join_round


class StoredStudy:
    def __init__(self, session: ClientSession, name: str) -> None:
        if not (isinstance(name, str) and name.strip() and name.isprintable()):
            raise InputError(f"A study's name must be printable text, not {name!r:.80}.")
        if len(name) > MAX_STUDY_NAME:
            raise InputError(f"A study's name may have {MAX_STUDY_NAME} characters. Shorten it.")
        self._session = session
        self.name = name

    @property
    def incumbent(self) -> Scored | None:
        """The best feasible candidate so far, with its Score as the study ranks it."""
        database = self._session.database
        study = database.autocommit(history.get_study, self.name)
        if study is None:
            return None
        rule = database.autocommit(history.current_rule, study)
        return ranked_pair(database.autocommit(history.get_entry, study.incumbent_ref), rule)

    @property
    def scorer(self) -> str:
        """The name of the scorer of its latest round."""
        return self.latest_round().scorer

    def is_served(self) -> bool:
        """Whether a standing worker would take a round like its latest."""
        return self._session.is_served(self.latest_round().queue)

    def rounds(self) -> list[Round]:
        return [Round(self._session, row) for row in self._round_rows()]

    def entries(self) -> Iterator[Entry]:
        """Every submitted candidate of every round, in order, streamed. `verify` submits none."""
        for round in (row for row in self._round_rows() if not row.advisory):
            for row in history.stream_entries(self._session.database, round):
                yield entry_of(round, row)

    def dataframe(self) -> Any:
        """`entries` as a pandas DataFrame, with a column for each parameter and metric."""
        return to_dataframe(self.entries())

    def show(self, round: int | None = None, position: int | None = None) -> Measurement:
        """One candidate in full, with its output and its files. By default the incumbent."""
        return find_measurement(self._session.database, self.row(), round, position)

    def resume(self, scorer: Callable[..., Any] | str | None = None) -> list[Round]:
        """The rounds to wait for: the latest, after any earlier open ones of the same scorer.

        With `scorer`, this client's own workers serve them.
        """
        latest = self.latest_round()
        open_rounds = self._session.database.autocommit(history.open_rounds, latest.study_id)
        earlier = [r for r in open_rounds if r.queue == latest.queue and r.id != latest.id]
        scorer = scorer or self._own_scorer()
        if scorer is not None and (earlier or latest.is_open):
            identity = examine_for(latest, scorer_function(scorer))[0]
            if identity.name != latest.scorer or latest.version not in (
                identity.version,
                identity.former,
            ):
                raise InputError(
                    f"Round {latest.number} of {self.name!r} is for {latest.scorer} (version "
                    f"{latest.version}), not {identity}. Restore that version, or submit again."
                )
            self._session.request_workers(identity, latest.queue, latest.target)
            self._session.embedded_worker.confirm()
            for row in [*earlier, latest]:
                self._session.stopping.resume(row)
                _, messages = self._session.database.autocommit(
                    join_round, row.id, self._session.id
                )
                self._session.broker.send(messages)
        return [Round(self._session, row) for row in [*earlier, latest]]

    def cancel(self) -> list[int]:
        """Cancel every open round, and give their numbers. Finished Scores stay cached."""
        rows = self._session.database.autocommit(history.open_rounds, self.row().id)
        return sorted(row.number for row in rows if Round(self._session, row).cancel())

    def retry(
        self,
        scorer: Callable[..., Any] | str | None = None,
        *,
        timeout: float | timedelta | None = None,
        max_concurrency: int | None = None,
    ) -> Round:
        """A new round of the latest round's candidates that got no Score.

        If that round is one of `optimize`, the failures of its whole run are taken.
        With `scorer`, it is measured by that scorer as it is now, on this client's own workers.
        `timeout` and `max_concurrency` replace the earlier round's.
        """
        database, last = self._session.database, self.latest_round()
        if last.is_open:
            raise InputError(
                f"Round {last.number} of {self.name!r} is open. Wait for it or cancel it first."
            )
        rows, baseline = left_to_retry(database, last)
        spec, identity = self.spec_like(last, scorer or self._own_scorer())
        options = spec.options.with_limits(timeout=timeout, max_concurrency=max_concurrency)
        options = replace(options, pruner=None)
        return open_round(
            self._session,
            self.name,
            replace(spec, note="null", options=options),
            (row.candidate for row in rows),
            scorer=identity,
            baseline=(baseline.key, baseline.body) if baseline else None,
        )

    def verify(
        self,
        scorer: Callable[..., Any] | str | None = None,
        *,
        sample: int = 100,
        metrics: Iterable[str] = (),
        tolerance: float = 0,
        wait: Callable[[Round], RoundResult] = Round.wait,
    ) -> Verification:
        """Measure some cached Scores again, and list those that differ. Nothing else changes.

        It compares value, feasibility, the metrics that the study ranks by and any in `metrics`,
        to a relative `tolerance`. With `scorer`, this client's own workers measure.
        """
        scorer = scorer or self._own_scorer()
        return verify_study(
            self, scorer, sample=sample, metrics=metrics, tolerance=tolerance, wait=wait
        )

    def has_holdout(self, scorer: Callable[..., Any] | str | None = None) -> bool:
        """Whether the problem holds rows out. A stored study needs its `scorer` to tell."""
        config = self._config_for(scorer)
        return bool(config and holdout.config_for(config))

    def holdout(
        self,
        scorer: Callable[..., Any] | str | None = None,
        *,
        wait: Callable[[Round], RoundResult] = Round.wait,
    ) -> HoldoutResult | None:
        """Measure the incumbent and the baseline on the problem's held-out rows, and compare them.

        None if the problem holds no rows out, or there is no incumbent. A stored study needs its
        `scorer`, which alone knows those rows.
        """
        config = self._config_for(scorer)
        apart = config and holdout.config_for(config)
        if config is None or apart is None or (incumbent := self.incumbent) is None:
            return None
        apart.refresh()
        spec, blobs = apart.spec(self._session.installation)
        round = open_round(
            self._session,
            holdout.name_for(self.name),
            spec,
            [incumbent[0], *([decode(config.baseline[1])] if config.baseline else [])],
            scorer=apart.identity,
            blobs=blobs,
            fresh=apart.fresh,
        )
        return holdout.compare(wait(round), config.options.rule)

    def delete(self) -> int:
        """Delete the study, and give how many rounds it had. Its Scores stay until a prune."""
        from unseat.store.cache.upkeep import delete_study

        while True:
            self.cancel()
            if (
                rounds := self._session.database.transaction(delete_study, self.row().id)
            ) is not None:
                return rounds

    def row(self) -> StudyRow:
        database = self._session.database
        if study := database.autocommit(history.get_study, self.name):
            return study
        from unseat.store.rounds.summaries import list_studies

        names = [study.row.name for study in database.autocommit(list_studies)]
        close = difflib.get_close_matches(self.name, names, 1)
        fix = f"Did you mean {close[0]!r}?" if close else "`unseat status` lists the studies."
        raise InputError(f"There is no study named {self.name!r}. {fix}")

    def latest_round(self) -> RoundRow:
        latest = self._session.database.autocommit(history.latest_round, self.row().id)
        if latest is None:
            raise InputError(f"The study {self.name!r} has no rounds. Submit some candidates.")
        return latest

    def spec_like(
        self, round: RoundRow, scorer: Callable[..., Any] | str | None
    ) -> tuple[RoundSpec, ScorerIdentity | None]:
        return spec_like(self._session, round, scorer)

    def _config_for(self, scorer: Callable[..., Any] | str | None) -> StudyConfig | None:
        """The settings of its latest round, if `scorer` is that round's and can hold rows out."""
        if scorer is None or not options_of(scorer_function(scorer)).held_out:
            return None
        return config_like(self._session.database, self.latest_round(), scorer)

    def _own_scorer(self) -> Callable[..., Any] | None:
        return None

    def _round_rows(self) -> list[RoundRow]:
        study = self._session.database.autocommit(history.get_study, self.name)
        return self._session.database.autocommit(history.list_rounds, study.id) if study else []
