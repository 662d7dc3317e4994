from .core.cache import MemoryStore as MemoryStore, ScoreCache as ScoreCache, Store as Store
from .core.decorator import scorer as scorer
from .core.encoding import artifact_key as artifact_key
from .core.in_process import score_candidates as score_candidates
from .core.ranking.pareto import pareto_front as pareto_front
from .core.ranking.verdict import best_of as best_of
from .core.running import attach as attach, intermediate as intermediate
from .core.runtime import Memo as Memo
from .core.score import Score as Score, Scorer as Scorer
from .errors import (
    InputError as InputError,
    Pruned as Pruned,
    Retry as Retry,
    ScoringFailed as ScoringFailed,
    UnseatError as UnseatError,
)
from .orchestrator.analysis.ranking import rank as rank
from .orchestrator.client import Client as Client, connect as connect
from .orchestrator.loop.result import OptimizeResult as OptimizeResult
from .orchestrator.loop.state import State as State
from .orchestrator.results import Entry as Entry, Failure as Failure, RoundResult as RoundResult
from .orchestrator.round import Progress as Progress, Round as Round
from .orchestrator.study import Study as Study
from .report.page import write_report as write_report
from .scorers.combinators import combine as combine, stages as stages
from .store.cache.postgres_store import PostgresStore as PostgresStore
from .store.records import Counts as Counts
