"""A study with its scorer at hand: the thing that candidates are submitted to."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import timedelta
from typing import TYPE_CHECKING, Any, TypeVar

from unseat.core.decorator import seconds
from unseat.core.score import Score
from unseat.orchestrator.async_scorer import score_on_fleet
from unseat.orchestrator.loop.limits import Limits
from unseat.orchestrator.loop.proposer import Proposer
from unseat.orchestrator.loop.result import OptimizeResult
from unseat.orchestrator.loop.run import Loop
from unseat.orchestrator.results import RoundResult
from unseat.orchestrator.round import Round
from unseat.orchestrator.session import ClientSession
from unseat.orchestrator.stored_study import StoredStudy
from unseat.orchestrator.study_config import StudyConfig, fresh_request
from unseat.orchestrator.submit import open_round

if TYPE_CHECKING:
    from unseat.core.ranking.pareto import AxesSpec

C = TypeVar("C")


class Study(StoredStudy):
    """A name, a scorer, a problem, a ranking rule and one incumbent."""

    def __init__(self, session: ClientSession, name: str, config: StudyConfig) -> None:
        super().__init__(session, name)
        self._config = config

    def is_served(self) -> bool:
        """Whether a standing worker would take a round submitted now."""
        return self._session.is_served(self._config.spec(self._session.installation)[0].queue)

    def submit(
        self,
        candidates: Iterable[Any],
        *,
        fingerprint: Any = None,
        note: Any = None,
        fresh: bool = False,
    ) -> Round:
        """Open a round, or join the open one that has these very candidates.

        fingerprint: an earlier result's, to compare like with like without reading it again.
        note: any JSON, kept with the round.
        fresh: hide this scorer and problem's earlier Scores and memos, from this round on.
        """
        self._config.refresh()
        spec, blobs = self._config.spec(self._session.installation, note)
        return open_round(
            self._session,
            self.name,
            spec,
            candidates,
            scorer=self._config.identity,
            blobs=blobs,
            baseline=self._config.baseline,
            fingerprint=fingerprint,
            fresh=fresh_request(fresh) or self._config.fresh,
        )

    async def score_candidates(
        self, candidates: Iterable[C], max_concurrency: int | None = None
    ) -> list[tuple[C, Score]]:
        """Score the caller's objects as one round, and give them back in order with their Scores.

        If some get none, ScoringFailed is raised once the round has ended.
        """
        return await score_on_fleet(self._with_cap(max_concurrency), list(candidates))

    def optimize(
        self,
        propose: Proposer,
        *,
        max_rounds: int | None = None,
        patience: int | None = None,
        target: float | None = None,
        max_measurements: int | None = None,
        max_seconds: float | timedelta | None = None,
        seed: int = 0,
        pareto: AxesSpec | None = None,
        restart: bool = False,
        fresh: bool = False,
        in_flight: int | str | None = None,
        wait: Callable[[Round], RoundResult] = Round.wait,
    ) -> OptimizeResult:
        """Score what `propose(state)` gives, round after round, until it or a limit says stop.

        A call with the same proposer and seed continues the same run, in any process, and the
        limits count over the whole run. Only `max_seconds` counts from this call.

        patience: rounds in a row without a promotion.
        target: a value that is good enough.
        max_measurements: candidates that the scorer may be called for. Cache hits are free.
        pareto: the axes of `state.front`. By default the objective's metrics, or else the value.
        restart: begin a new run. The incumbent and the cache stay.
        fresh: hide the earlier Scores and memos, which also begins a new run.
        in_flight: keep so many candidates in flight, or with "auto" one for each slot, asking
            whenever there is room. By default each round ends before the next is asked for.
        wait: waits for each round, and is the place to show progress.
        """
        time_limit = seconds(max_seconds, "max_seconds")
        limits = Limits(max_rounds, patience, target, max_measurements, time_limit)
        self._config.refresh()
        request = fresh_request(fresh) or self._config.fresh
        config = replace(self._config, follows_edits=False, fresh=request)
        study = Study(self._session, self.name, config)
        loop = Loop(study, self._session, config, limits, seed=seed, pareto=pareto, wait=wait)
        return loop.run(propose, restart=restart, in_flight=in_flight)

    def _with_cap(self, max_concurrency: int | None) -> Study:
        options = self._config.options.with_limits(max_concurrency=max_concurrency)
        if options == self._config.options:
            return self
        return Study(self._session, self.name, replace(self._config, options=options))

    def _config_for(self, scorer: Callable[..., Any] | str | None) -> StudyConfig | None:
        return super()._config_for(scorer) if scorer else self._config

    def _own_scorer(self) -> Callable[..., Any]:
        return self._config.function
