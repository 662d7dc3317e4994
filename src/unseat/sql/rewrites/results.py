"""What became of each rewrite, and of the comparison."""

from dataclasses import asdict, dataclass, field
from typing import Any

from unseat.core.score import Score
from unseat.orchestrator.results import Entry, RoundResult
from unseat.sql.rewrites.speed import is_clearly_faster

CAVEAT = "Same rows means that no difference was found. It is no proof of equivalence."
DATA_ONLY_CAVEAT = "Same rows means on today's data. It is no proof of equivalence."


@dataclass(frozen=True)
class RewriteVerdict:
    """`verdict` is same, different, inconclusive or rejected; None if the measurement failed."""

    file: str
    verdict: str | None
    cost: float | None
    buffers: int | None
    milliseconds: float | None
    reason: str | None
    sql: str = ""
    #: The verdict on the present rows alone, and how many generated databases were tried.
    present_rows: str | None = None
    databases: int = 0
    #: What the search could not reach, and why a rewrite with the same rows cannot win.
    notes: list[str] = field(default_factory=list)
    #: Rows by table, on which the two queries differ.
    counterexample: dict[str, list[dict[str, Any]]] | None = None
    #: About those rows: `original`, `rewrite`, `parameters`, `safe_if` and `columns`.
    difference: dict[str, Any] | None = None

    @classmethod
    def of(cls, name: str, entry: Entry) -> "RewriteVerdict":
        metrics = entry.score.metrics if entry.score else {}
        buffers = metrics.get("buffers")
        return cls(
            name,
            metrics.get("verdict"),
            metrics.get("cost"),
            None if buffers is None else round(buffers),
            metrics.get("milliseconds"),
            entry.reason if entry.score else f"{entry.status}: {entry.reason}",
            entry.candidate,
            metrics.get("present_rows"),
            metrics.get("databases", 0),
            metrics.get("notes", []),
            metrics.get("counterexample"),
            metrics.get("difference"),
        )


@dataclass(frozen=True)
class RewriteComparison:
    result: RoundResult
    original: Score
    rewrites: list[RewriteVerdict]
    #: The incumbent's SQL, which is the original's unless a rewrite beat it.
    winner: str
    is_improved: bool
    measure: str = "cost"
    caveat: str = CAVEAT
    #: Whether any of the command's rounds promoted a rewrite.
    promoted: bool = False
    #: Why the model's rounds ended early, and whether that was a failure to get a reply.
    model_note: str | None = None
    model_failed: bool = False

    @property
    def notices(self) -> list[str]:
        """Each rewrite that ran clearly faster than the winner, and so should have won."""
        best = self.result.incumbent and self.result.incumbent[1].metrics.get("milliseconds")
        advice = "" if self.measure == "time" else " To rank by time, use --measure time."
        return [
            f"{rewrite.file} ran in {rewrite.milliseconds:,.1f} ms, and "
            f"{'the winner' if self.is_improved else 'the original'} in {best:,.1f} ms.{advice}"
            for rewrite in self.rewrites
            if best and rewrite.milliseconds and is_clearly_faster(rewrite.milliseconds, best)
        ]

    def as_dict(self) -> dict[str, Any]:
        return self.result.as_dict() | {
            "promoted": self.promoted or self.result.promoted,
            "baseline_cost": self.original.metrics["cost"],
            "baseline_buffers": self.original.metrics.get("buffers"),
            "baseline_milliseconds": self.original.metrics.get("milliseconds"),
            "rewrites": [asdict(rewrite) for rewrite in self.rewrites],
            "notices": self.notices,
            "model_note": self.model_note,
            "model_failed": self.model_failed,
            "caveat": self.caveat,
        }
