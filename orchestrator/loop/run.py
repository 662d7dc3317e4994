"""The optimizer loop: propose, store, score and decide, until a limit is met."""

from __future__ import annotations

import contextlib
import logging
import random
import time
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from unseat.core.decorator import options_of
from unseat.core.encoding import decode
from unseat.core.problems import rebuild_problem
from unseat.errors import UnseatError
from unseat.orchestrator.loop.in_flight import OpenRounds, checked_in_flight
from unseat.orchestrator.loop.limits import Limits, Stop
from unseat.orchestrator.loop.past import Past
from unseat.orchestrator.loop.proposer import Asker, Proposer
from unseat.orchestrator.loop.result import OptimizeResult
from unseat.orchestrator.loop.resume import RunHistory, command_keys
from unseat.orchestrator.loop.slots import RECOUNT_SECONDS, Slots
from unseat.orchestrator.loop.state import Flight, State, front_axes
from unseat.orchestrator.results import RoundResult
from unseat.orchestrator.round import Round
from unseat.orchestrator.session import ClientSession
from unseat.orchestrator.study_config import StudyConfig
from unseat.plurals import many
from unseat.store.cache.contexts import may_be_outdated
from unseat.store.records import Counts, RoundRow
from unseat.store.rounds import history

if TYPE_CHECKING:
    from unseat.core.ranking.pareto import AxesSpec
    from unseat.orchestrator.study import Study

log = logging.getLogger("unseat")

_NO_PROPOSALS = Stop("no_proposals", "The proposer had no more candidates.")


class Loop:
    """One call of `optimize`. All that it must remember is in the store before it is acted on."""

    def __init__(
        self,
        study: Study,
        session: ClientSession,
        config: StudyConfig,
        limits: Limits,
        *,
        seed: int,
        pareto: AxesSpec | None,
        wait: Callable[[Round], RoundResult],
    ) -> None:
        self._study, self._config, self._seed, self._wait = study, config, seed, wait
        self._limits, self._started = limits, time.monotonic()
        self._session, self._database = session, session.database
        self._spec = config.spec(session.installation)[0]
        self._rule = config.options.rule
        self._axes = front_axes(pareto, self._rule)
        self._past = Past(session.database, study.name, self._rule, self._axes)
        self._slots = Slots(session, self._spec)
        is_packed = options_of(config.function).pack is not None
        self._problem = (
            config.problem if is_packed else rebuild_problem(config.function, config.problem)
        )
        self._ended: list[RoundRow] = []
        self._cancelled: Stop | None = None

    def run(
        self, proposer: Proposer, *, restart: bool, in_flight: int | str | None
    ) -> OptimizeResult:
        in_flight = checked_in_flight(in_flight, is_noisy=self._spec.repeats > 1)
        with contextlib.closing(Asker(proposer)) as asker:
            run = self._take_up(proposer, restart)
            if in_flight:
                stop, state = self._keep_in_flight(asker, run, in_flight)
            else:
                stop, state = self._round_by_round(asker, run)
            asker.finish(state)
        if run.rounds and not self._ended and stop.name not in ("target", "max_seconds"):
            log.warning(
                "This run had already ended, after %s. Raise a limit to go on, or begin again "
                "with --restart (in Python, restart=True).",
                many(run.steps, "round"),
            )
        return OptimizeResult(
            self._study.name,
            max((round.number for round in run.rounds.values()), default=0),
            any(round.promoted for round in self._ended),
            state.incumbent,
            sum((round.counts for round in self._ended), Counts()),
            len(self._ended),
            *stop,
        )

    def _round_by_round(self, asker: Asker, run: RunHistory) -> tuple[Stop, State]:
        for step in run.unfinished:
            if not self._cancelled:
                self._collect(run, step, self._reopen(run, step))
        resumed, began = len(self._ended), None
        while not (stop := self._stop(run, state := self._state(run))):
            if (candidates := asker.ask(state)) is None:
                break
            round = self._submit(asker, run, candidates)
            began = began or time.monotonic()  # the workers have started by now
            self._collect(run, run.steps, round)
        if began:
            self._slots.mention_idle(self._ended[resumed:], time.monotonic() - began)
        return stop or _NO_PROPOSALS, state

    def _keep_in_flight(
        self, asker: Asker, run: RunHistory, in_flight: int | str
    ) -> tuple[Stop, State]:
        """Each answer is a round of its own, and the next is asked for when a slot comes free."""
        flying, cap = OpenRounds(self._database), self._config.options.max_concurrency
        for step in run.unfinished:
            flying.add(step, self._reopen(run, step))
        if in_flight == "auto":  # so that this client's own slots are there to be counted
            self._session.request_workers(
                self._config.identity, self._spec.queue, self._spec.target
            )
            self._session.embedded_worker.confirm()
        refused_at = None
        while True:
            limit = min(in_flight, cap or in_flight) if isinstance(in_flight, int) else 0
            limit = limit or self._slots.count()
            # A proposer that had nothing to give is asked again once there is news for it.
            moment = len(self._ended), flying.remaining
            if flying.has_room(limit) and moment != refused_at:
                state = self._state(run, flying.look(limit))
                stop = self._stop(run, state)
                candidates = None
                if state.wanted and not stop:
                    candidates = asker.ask(state)
                    flying.forget_finished()
                if candidates is not None:
                    round = self._submit(asker, run, candidates, cap and state.wanted)
                    flying.add(run.steps, round)
                elif not flying:
                    return stop or _NO_PROPOSALS, state
                else:
                    refused_at = moment
            has_room = flying.has_room(limit) and moment != refused_at
            for step, round in flying.wait(0 if has_room else RECOUNT_SECONDS):
                self._collect(run, step, round)

    def _take_up(self, proposer: Proposer, restart: bool) -> RunHistory:
        """The run that this command had begun, or a new one."""
        baseline = self._config.baseline[0] if self._config.baseline else None
        settings = baseline, proposer, self._seed, [*map(str, self._axes)]
        keys = command_keys(self._spec, self._config.identity.former, *settings)
        study = self._database.autocommit(history.get_study, self._study.name)
        stored = self._database.autocommit(history.list_rounds, study.id) if study else []
        runs = [RunHistory.latest(key, stored) for key in keys]
        run = next((run for run in runs if run.rounds), runs[0])
        if restart:
            run = run.again()
        if run.unfinished:
            return run
        if self._needs_opening(run):
            opening = self._wait(self._study.submit([], note={"opens": run.command}))
            self._note_cancelling(opening)
            if not opening.complete and not opening.cancelled:
                raise UnseatError(opening.reason)
        if not run.rounds:
            return run
        last, now = run.rounds[run.steps], self._study.row()
        # A scorer's new spelling of its version moves the epoch on, but keeps its Scores.
        is_renamed = last.version != self._spec.version and last.context_id == now.context_id
        return run if last.epoch == now.epoch or is_renamed else run.again()

    def _needs_opening(self, run: RunHistory) -> bool:
        """Whether the baseline or the incumbent must be measured before a proposer sees it."""
        if self._config.baseline and not run.rounds:
            return True
        study, spec = self._database.autocommit(history.get_study, self._study.name), self._spec
        if study is None or study.pinned_by is None:
            return False
        pinned = self._database.autocommit(history.get_round, study.pinned_by)
        is_same = pinned and (pinned.scorer_problem_key, pinned.ranking) == (
            spec.scorer_problem_key,
            spec.ranking,
        )
        if not (pinned and is_same) or spec.needs_fingerprint or spec.ttl or self._config.fresh:
            return True
        return self._database.autocommit(may_be_outdated, pinned)

    def _submit(
        self, asker: Asker, run: RunHistory, candidates: Iterable[Any], cap: int | None = None
    ) -> Round:
        note = run.note(run.steps + 1) | asker.note
        round = self._study._with_cap(cap).submit(candidates, note=note)
        run.add(round._row, run.steps + 1)
        return round

    def _reopen(self, run: RunHistory, step: int) -> Round:
        """The step's stored proposals: their round again if it is open, or else a new one."""
        row = run.rounds[step]
        stored = (entry.candidate for entry in history.stream_entries(self._database, row))
        round = self._study.submit(stored, note=decode(row.note))
        run.add(round._row, step)
        return round

    def _collect(self, run: RunHistory, step: int, round: Round) -> None:
        result = self._wait(round)
        run.add(result._row, step)
        self._ended.append(result._row)
        self._note_cancelling(result)

    def _note_cancelling(self, result: RoundResult) -> None:
        if result.cancelled:
            self._cancelled = Stop("cancelled", f"Round {result.round} was cancelled.")

    def _stop(self, run: RunHistory, state: State) -> Stop | None:
        seconds = time.monotonic() - self._started
        return self._cancelled or self._limits.reached(
            run, state.incumbent, self._rule.sign, seconds
        )

    def _state(self, run: RunHistory, flight: Flight | None = None) -> State:
        budget = self._limits.budget(run)
        if budget and flight:
            budget = max(0, budget - sum(not entry.cached for entry in flight.entries))
        return State(
            problem=self._problem,
            incumbent=self._past.incumbent(),
            round=run.steps + 1,
            rng=random.Random(f"{self._seed}/{run.steps + 1}"),
            seed=self._seed,
            objective=self._rule.objective,
            direction=self._rule.direction,
            proposed=run.proposed,
            budget=budget,
            run=run.name,
            _past=self._past,
            _result=lambda step: RoundResult(self._database, run.rounds[step]),
            _slots=self._slots.count,
            _flight=flight,
        )
