"""Several rounds that make up one command, and the options that they share."""

import uuid
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, TypedDict

from unseat.core.encoding import key_of
from unseat.core.score import Score
from unseat.errors import UnseatError
from unseat.orchestrator.client import Client
from unseat.orchestrator.results import RoundResult
from unseat.orchestrator.round import Round
from unseat.orchestrator.study import Study
from unseat.sql.problems import STATEMENT_TIMEOUT_SECONDS
from unseat.store.records import Counts


class StudyOptions(TypedDict, total=False):
    """As for `client.study`, with the target's name and a way to wait that can show progress."""

    target: str
    study: str | None
    timeout: float | None
    margin: str | float | None
    max_concurrency: int | None
    fresh: bool
    wait: Callable[[Round], RoundResult]


@dataclass
class Series:
    client: Client
    options: StudyOptions
    counts: Counts = field(default_factory=Counts)
    promoted: bool = False
    _id: uuid.UUID = field(default_factory=uuid.uuid4)

    def problem(self, **keys: Any) -> dict[str, Any]:
        longest = max(self.options.get("timeout") or 0, STATEMENT_TIMEOUT_SECONDS)
        return {"target": self.options.get("target", "main"), "statement_timeout": longest, **keys}

    def name(self, label: str, *identity: Any) -> str:
        """The study's name. By default the same command continues the same study."""
        default = f"{label}-{key_of(self.options.get('target', 'main'), *identity)[:8]}"
        return self.options.get("study") or default

    def study(self, name: str, scorer: str, problem: Any, **more: Any) -> Study:
        own = ("target", "study", "wait")
        shared: dict[str, Any] = {k: v for k, v in self.options.items() if k not in own}
        if shared.get("fresh"):  # once for each scorer and problem, and not for each round
            shared["fresh"] = uuid.uuid5(self._id, scorer)
        return self.client.study(name, scorer, problem, **shared | more)

    def run(
        self,
        study: Study,
        candidates: Iterable[Any],
        fingerprint: Any = None,
        *,
        is_counted: bool = True,
    ) -> RoundResult:
        wait = self.options.get("wait", Round.wait)
        result = wait(study.submit(candidates, fingerprint=fingerprint))
        if result.cancelled:
            raise UnseatError(f"Round {result.round} of {result.study} was cancelled.")
        if is_counted:
            self.counts += result.counts
        self.promoted |= result.promoted
        return result

    def as_dict(self, last: RoundResult) -> dict[str, Any]:
        return last.as_dict() | {"promoted": self.promoted, "counts": self.counts.as_dict()}


def before_and_after(result: RoundResult) -> tuple[Score, Any, Score]:
    """The baseline's Score, the incumbent, and its Score."""
    if result.baseline is None or result.incumbent is None:
        raise UnseatError(f"The baseline could not be measured. {result.reason}")
    before = result.baseline[1]
    if not before.feasible:
        raise UnseatError(f"The baseline could not be measured: {before.reason}.")
    return before, *result.incumbent
