"""What a call of `optimize` came to."""

from dataclasses import dataclass
from typing import Any

from unseat.core.score import Scored
from unseat.orchestrator.results import pair_as_dict
from unseat.store.records import Counts


@dataclass(frozen=True)
class OptimizeResult:
    """`promoted`, `counts` and `rounds` cover the rounds that this call ran."""

    study: str
    #: The study's number for the run's last round; 0 if it had none.
    round: int
    promoted: bool
    incumbent: Scored | None
    counts: Counts
    rounds: int
    #: The name of the limit that was met, or no_proposals, stalled or cancelled.
    stopped: str
    reason: str

    def as_dict(self) -> dict[str, Any]:
        shown = {"incumbent": pair_as_dict(self.incumbent), "counts": self.counts.as_dict()}
        return vars(self) | shown
