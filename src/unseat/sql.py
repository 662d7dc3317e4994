"""Index advice, rewrites and settings for a Postgres database, from Python."""

from unseat.orchestrator.sql.advice import IndexAdvice
from unseat.orchestrator.sql.indexes import tune_indexes, verify_indexes
from unseat.orchestrator.sql.rewrites import RewriteComparison, compare_rewrites
from unseat.orchestrator.sql.settings import SettingsComparison, compare_settings
from unseat.scorers.postgres.workload import Query, read_workload

__all__ = [
    "IndexAdvice",
    "Query",
    "RewriteComparison",
    "SettingsComparison",
    "compare_rewrites",
    "compare_settings",
    "read_workload",
    "tune_indexes",
    "verify_indexes",
]
