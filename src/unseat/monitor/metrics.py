"""The Prometheus series, read from the store at each scrape."""

import collections
import threading
from collections.abc import Iterator

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from unseat.errors import UnseatError
from unseat.orchestrator.admin.status import is_unserved
from unseat.store.database import Database
from unseat.store.queue.workers import busy_slots, live_workers
from unseat.store.rounds import history, summaries

_STATUSES = ("measured", "cached", "failed", "pruned")


class StoreMetrics(Collector):
    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock = threading.Lock()
        #: By status and study. A deleted study stays, or Prometheus would see a counter restart.
        self._totals: dict[str, collections.Counter[int]] = {
            status: collections.Counter() for status in _STATUSES
        }

    def text(self) -> bytes:
        with self._lock:
            return generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        try:
            series = list(self._read())
        except UnseatError:
            series = []  # a zero would pass for an empty backlog
        yield GaugeMetricFamily("unseat_store_up", "Whether the store was read.", int(bool(series)))
        yield from series

    def _read(self) -> Iterator[Metric]:
        workers = self._database.autocommit(live_workers)
        backlog = self._database.autocommit(summaries.backlog)
        studies = self._database.autocommit(summaries.list_studies)

        pending = GaugeMetricFamily(
            "unseat_pending_candidates", "In open rounds, with no outcome yet.", labels=["scorer"]
        )
        known = [served["scorer"] for worker in workers for served in worker.serves]
        known += [study.scorer for study in studies if study.scorer]
        counts = dict.fromkeys(known, 0) | {scorer: count for scorer, count, _ in backlog}
        for scorer, count in counts.items():
            pending.add_metric([scorer], count)
        yield pending

        unserved = GaugeMetricFamily(
            "unseat_unserved_rounds", "Open, with no live worker to take them.", labels=["scorer"]
        )
        rounds = self._database.autocommit(history.open_rounds)
        waiting = collections.Counter(r.scorer for r in rounds if is_unserved(r, workers))
        for scorer, count in (dict.fromkeys(counts, 0) | waiting).items():
            unserved.add_metric([scorer], count)
        yield unserved

        slots = sum(worker.slots for worker in workers)
        busy = sum(self._database.autocommit(busy_slots).values())
        oldest = max((age for *_, age in backlog), default=0)
        yield GaugeMetricFamily("unseat_slots", "Of the workers that are alive.", slots)
        yield GaugeMetricFamily("unseat_busy_slots", "At work on a round.", busy)
        yield GaugeMetricFamily("unseat_oldest_open_round_seconds", "0 if none is open.", oldest)

        total = CounterMetricFamily("unseat_candidates", "By how they ended.", labels=["status"])
        for status, by_study in self._totals.items():
            by_study |= collections.Counter({s.row.id: getattr(s.counts, status) for s in studies})
            total.add_metric([status], by_study.total())
        yield total
