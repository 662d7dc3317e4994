"""Built-in measurements and combinators."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from unseat.scorers.checklists import (
        Checklist,
        ChecklistItem,
        checklist_scorer,
        model_score,
        progressive_score,
        ratio_score,
        weighted_score,
    )
    from unseat.scorers.checks import python_style, sql_syntax
    from unseat.scorers.combinators import combine, stages
    from unseat.scorers.commands.command import command
    from unseat.scorers.commands.suite import tests
    from unseat.scorers.judges import Judge, Verdict
    from unseat.scorers.labelled.dataset import dataset, dataset_scorer
    from unseat.scorers.labelled.metrics import (
        contains,
        exact_match,
        json_field,
        judge,
        numeric,
        regex,
        token_f1,
    )
    from unseat.scorers.labelled.runs import Run

# Loaded on first use. No module may share one of these names, or importing it would replace it.
_HOMES = {
    "Checklist": "checklists",
    "ChecklistItem": "checklists",
    "Judge": "judges",
    "Run": "labelled.runs",
    "Verdict": "judges",
    "checklist_scorer": "checklists",
    "combine": "combinators",
    "command": "commands.command",
    "contains": "labelled.metrics",
    "dataset": "labelled.dataset",
    "dataset_scorer": "labelled.dataset",
    "exact_match": "labelled.metrics",
    "json_field": "labelled.metrics",
    "judge": "labelled.metrics",
    "model_score": "checklists",
    "numeric": "labelled.metrics",
    "progressive_score": "checklists",
    "python_style": "checks",
    "ratio_score": "checklists",
    "regex": "labelled.metrics",
    "sql_syntax": "checks",
    "stages": "combinators",
    "tests": "commands.suite",
    "token_f1": "labelled.metrics",
    "weighted_score": "checklists",
}

__all__ = [
    "Checklist",
    "ChecklistItem",
    "Judge",
    "Run",
    "Verdict",
    "checklist_scorer",
    "combine",
    "command",
    "contains",
    "dataset",
    "dataset_scorer",
    "exact_match",
    "json_field",
    "judge",
    "model_score",
    "numeric",
    "progressive_score",
    "python_style",
    "ratio_score",
    "regex",
    "sql_syntax",
    "stages",
    "tests",
    "token_f1",
    "weighted_score",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
