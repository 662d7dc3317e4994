"""What the store's queries take and give."""

from __future__ import annotations

import functools
import json
from dataclasses import asdict, astuple, dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from unseat.core.decorator import ScorerOptions
from unseat.core.encoding import decode
from unseat.core.ranking.rule import Rule
from unseat.core.round_options import RoundOptions
from unseat.core.score import Score

INCUMBENT_POSITION = -1
BASELINE_POSITION = -2
OPEN_STATES = ("pinning", "scoring", "reducing")


@dataclass(frozen=True)
class Counts:
    """`submitted = measured + cached + failed + pruned` once a round is decided."""

    submitted: int = 0
    measured: int = 0
    cached: int = 0
    failed: int = 0
    infeasible: int = 0
    pruned: int = 0
    #: How often the incumbent was measured again, beside the submitted candidates.
    remeasured: int = field(default=0, compare=False)

    def __add__(self, other: Counts) -> Counts:
        return Counts(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    @property
    def done(self) -> int:
        return self.measured + self.cached + self.failed + self.pruned

    def describe(self) -> str:
        shown = [
            f"{count:,} {name}"
            for name, count in asdict(self).items()
            if name != "remeasured" and (count or name != "pruned")
        ]
        times = f" {self.remeasured:,} times" if self.remeasured > 1 else ""
        again = f"; the incumbent was measured again{times}" if self.remeasured else ""
        return ", ".join(shown) + again

    def as_dict(self) -> dict[str, int]:
        return {name: n for name, n in asdict(self).items() if n or name != "remeasured"}


@dataclass(frozen=True, kw_only=True)
class RoundSpec:
    """What a round asks for, apart from its candidates."""

    scorer: str
    version: str
    target: str | None
    queue: str
    problem: str  # the digest of its blob
    problem_key: str
    given_problem_key: str  # before the scorer swapped its paths for their content
    blobs: list[str]
    options: RoundOptions
    batch_size: int | None  # None for a scorer that takes one candidate
    repeats: int  # above 1 for a scorer that is not deterministic
    ttl: float | None
    needs_fingerprint: bool
    advisory: bool  # measures afresh and leaves the study as it is
    note: str  # JSON that belongs to whoever submitted the round

    @staticmethod
    def fields_from(options: ScorerOptions) -> dict[str, Any]:
        """The fields that a scorer's own options decide."""
        return {
            "batch_size": options.batch_size if options.batch and options.deterministic else None,
            "repeats": 1 if options.deterministic else options.repeats,
            "ttl": options.ttl,
            "needs_fingerprint": options.fingerprint is not None,
        }

    @property
    def shares_scores(self) -> bool:
        return self.repeats == 1 and not self.advisory

    @property
    def why_no_race(self) -> str | None:
        """What rules out a sound bound, whatever the scorer reports."""
        if self.ranking.objective is not None:
            return "a scorer bounds its own value, and this study ranks by an objective"
        if self.repeats > 1:
            return "the scorer is not deterministic"
        return "a batch scorer's candidates run together" if self.batch_size else None

    @property
    def scorer_problem_key(self) -> str:
        """What a round's context is known to be before any fingerprint is."""
        return f"{self.scorer} {self.version} {self.problem_key}"

    @property
    def ranking(self) -> Rule:
        return self.options.rule

    def columns(self) -> dict[str, Any]:
        """Its values by column of `rounds`."""
        values = {name: getattr(self, name) for name in RoundSpec.__annotations__}
        rule = json.dumps(self.ranking.as_dict(), sort_keys=True)
        texts = {"rule": rule, "pruner": self.options.pruner_name}
        return {**vars(values.pop("options")), **values, **texts}


@dataclass(frozen=True, kw_only=True)
class RoundRow(RoundSpec):
    """A row of `rounds`, with its study's name and two facts of its context."""

    id: int
    study: str
    study_id: int
    number: int
    state: str
    owner_client_ids: list[str]
    declined_by: list[str]
    context_id: int | None
    epoch: int | None
    changed: str | None
    change_reason: str | None
    pins: int
    baseline_position: int | None
    incumbent_position: int | None
    submitted: int
    measured: int
    cached: int
    failed: int
    infeasible: int
    pruned: int
    remeasured: int
    finalists: list[int] | None
    final_repeats: int | None
    remaining: int
    unseen: int
    cursor: int
    mean_bytes: int
    best: float | None
    pace: float | None
    #: It has been measured in, follows no reset and lists no input, so there is nothing to check.
    is_context_plain: bool | None
    promoted: bool
    reason: str | None
    bad_input: bool
    winner_round_id: int | None
    winner_position: int | None
    ended_at: datetime | None

    @classmethod
    def from_columns(cls, values: dict[str, Any]) -> RoundRow:
        options = {name: values.pop(name) for name in RoundOptions.__annotations__}
        options["rule"] = parse_rule(options["rule"])
        return cls(options=RoundOptions(**options), **values)

    @property
    def counts(self) -> Counts:
        return Counts(*(getattr(self, name) for name in Counts.__annotations__))

    @property
    def best_value(self) -> float | None:
        return None if self.best is None else self.ranking.sign * self.best + 0.0

    @property
    def is_paired(self) -> bool:
        """Whether its candidates are now measured in turn with the incumbent."""
        return self.repeats > 1 and (self.finalists is not None or self.submitted == 1)

    @property
    def is_open(self) -> bool:
        return self.state in OPEN_STATES

    def admits(self, worker_id: str, owner_client_id: str | None) -> bool:
        """Whether a worker of this client may take it. A standing worker has no client.

        A command's own workers keep to its rounds. They would otherwise cut another's candidate
        short when the command ends, or fill their slots with a round that was abandoned.
        """
        is_welcome = owner_client_id is None or owner_client_id in self.owner_client_ids
        return is_welcome and worker_id not in self.declined_by

    @property
    def defending_position(self) -> int | None:
        """The entry of this round that its challengers are up against, if one is."""
        return (
            self.baseline_position if self.incumbent_position is None else self.incumbent_position
        )

    @property
    def incumbent_ref(self) -> EntryRef | None:
        """Where the incumbent was when this round ended."""
        return entry_ref(self.winner_round_id, self.winner_position)


class EntryRef(NamedTuple):
    round_id: int
    position: int


def entry_ref(round_id: int | None, position: int | None) -> EntryRef | None:
    return None if round_id is None or position is None else EntryRef(round_id, position)


class StudyRow(NamedTuple):
    id: int
    name: str
    rounds: int
    epoch: int
    pinned_by: int | None
    context_id: int | None
    winner_round_id: int | None
    winner_position: int | None

    @property
    def incumbent_ref(self) -> EntryRef | None:
        return entry_ref(self.winner_round_id, self.winner_position)


class EntryRow(NamedTuple):
    """An entry with whatever has become of it. `status` is None while it is pending."""

    round_id: int
    position: int
    key: str
    body: str
    status: str | None
    cached: bool
    score: Score | None  # as the scorer gave it
    seconds: float | None
    context_id: int | None
    expired: bool
    samples: str | None
    reason: str | None  # of a failure
    traceback: str | None
    worker: str | None
    finished_at: datetime | None

    @property
    def candidate(self) -> Any:
        return decode(self.body)

    @property
    def ref(self) -> EntryRef:
        return EntryRef(self.round_id, self.position)


class Message(NamedTuple):
    """A task to send once the transaction that asked for it has committed."""

    task: str
    study: str
    round: int
    round_id: int
    queue: str | None = None  # None for the queue that every worker serves
    bounces: int = 0  # how many workers in a row could not start on it


class WorkerRow(NamedTuple):
    id: str
    name: str
    host: str
    owner_client_id: str | None
    slots: int
    queues: list[str]
    serves: list[dict[str, Any]]  # scorer, version and target
    problems: dict[str, str]  # by queue: why it has lately handed that work back

    def takes(self, round: RoundRow) -> bool:
        return round.queue in self.queues and round.admits(self.id, self.owner_client_id)


@functools.lru_cache(maxsize=64)
def parse_rule(text: str) -> Rule:
    return Rule.parse(**decode(text))
