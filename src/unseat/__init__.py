"""Distributed scoring workers for optimizer loops."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from unseat.errors import InputError, Retry, ScoringFailed, UnseatError
    from unseat.orchestrator.client import Client, connect
    from unseat.orchestrator.loop_state import State
    from unseat.orchestrator.optimizing import OptimizeResult
    from unseat.orchestrator.ranking import rank
    from unseat.orchestrator.results import Entry, Failure, RoundResult
    from unseat.orchestrator.rounds import Progress, Round
    from unseat.orchestrator.studies import Study
    from unseat.report.page import write_report
    from unseat.scorers.combinators import combine, stages
    from unseat.scoring.cache import MemoryStore, ScoreCache, Store
    from unseat.scoring.calling import score_candidates
    from unseat.scoring.options import scorer
    from unseat.scoring.pareto import pareto_front
    from unseat.scoring.promotion import best_of
    from unseat.scoring.runtime import Memo
    from unseat.scoring.score import Score, Scorer
    from unseat.scoring.values import artifact_key
    from unseat.store.postgres_store import PostgresStore
    from unseat.store.records import Counts

# Loaded on first use: the scoring contract must not pay for Celery or a database driver.
_HOMES = {
    "Client": "orchestrator.client",
    "Counts": "store.records",
    "Entry": "orchestrator.results",
    "Progress": "orchestrator.rounds",
    "Failure": "orchestrator.results",
    "InputError": "errors",
    "Memo": "scoring.runtime",
    "MemoryStore": "scoring.cache",
    "OptimizeResult": "orchestrator.optimizing",
    "PostgresStore": "store.postgres_store",
    "Retry": "errors",
    "Round": "orchestrator.rounds",
    "RoundResult": "orchestrator.results",
    "Score": "scoring.score",
    "ScoreCache": "scoring.cache",
    "Scorer": "scoring.score",
    "ScoringFailed": "errors",
    "State": "orchestrator.loop_state",
    "Store": "scoring.cache",
    "Study": "orchestrator.studies",
    "UnseatError": "errors",
    "artifact_key": "scoring.values",
    "best_of": "scoring.promotion",
    "combine": "scorers.combinators",
    "connect": "orchestrator.client",
    "pareto_front": "scoring.pareto",
    "rank": "orchestrator.ranking",
    "score_candidates": "scoring.calling",
    "scorer": "scoring.options",
    "stages": "scorers.combinators",
    "write_report": "report.page",
}

__all__ = [
    "Client",
    "Counts",
    "Entry",
    "Failure",
    "InputError",
    "Memo",
    "MemoryStore",
    "OptimizeResult",
    "PostgresStore",
    "Progress",
    "Retry",
    "Round",
    "RoundResult",
    "Score",
    "ScoreCache",
    "Scorer",
    "ScoringFailed",
    "State",
    "Store",
    "Study",
    "UnseatError",
    "artifact_key",
    "best_of",
    "combine",
    "connect",
    "pareto_front",
    "rank",
    "score_candidates",
    "scorer",
    "stages",
    "write_report",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'unseat' has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(f"unseat.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
