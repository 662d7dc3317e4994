"""Ready-made proposers for `study.optimize`. Optuna's are in `unseat.integrations.optuna`."""

from unseat.orchestrator.proposers.reflect import reflect
from unseat.orchestrator.proposers.searches import grid, hill_climb, random_search

__all__ = ["grid", "hill_climb", "random_search", "reflect"]
