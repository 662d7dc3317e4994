"""One process of the pool: the scorers that it has loaded, and the resources that it holds."""

import time
from dataclasses import dataclass, field

from unseat.core.identity.names import ScorerIdentity
from unseat.core.tracking.inputs import join_names
from unseat.errors import UnseatError
from unseat.settings import Timings
from unseat.workers.health import WorkerUnfit
from unseat.workers.resources import Allotment, SharedResource
from unseat.workers.scorer_process.handle import ProcessDied, ScorerProcess
from unseat.workers.scorer_process.protocol import Load
from unseat.workers.served_scorers import ScorerSource, ServedScorer


class ScorerChanged(UnseatError):
    """A new process did not load the scorer that the worker was started with."""


@dataclass(eq=False)
class PooledProcess:
    process: ScorerProcess
    kind: str
    timings: Timings
    allotment: Allotment
    loaded: dict[str, ScorerIdentity] = field(default_factory=dict)
    lease_id: str | None = None
    resource: SharedResource | None = None
    idle_since: float = 0.0

    def load(self, source: ScorerSource) -> ScorerIdentity:
        limit = self.timings.load
        try:
            identity: ScorerIdentity = self.process.call(Load(source), limit)
        except ProcessDied as death:
            raise UnseatError(f"Cannot load {source.reference}: {death}.") from None
        except TimeoutError:
            raise UnseatError(
                f"Loading {source.reference} took over {limit:g} s. If its imports are that slow, "
                "raise UNSEAT_LOAD_SECONDS."
            ) from None
        self.loaded[source.reference] = identity
        return identity

    def prepare(self, service: ServedScorer) -> None:
        """Have it ready to measure with this scorer, under a lease that has just begun."""
        self.process.run_until(time.monotonic() + self.timings.lease)
        try:
            identity = self.loaded.get(service.source.reference) or self.load(service.source)
        except UnseatError as error:
            raise WorkerUnfit(str(error)) from None
        if identity != service.identity:
            self.process.stop()
            files = service.identity.files_unlike(identity)
            cause = f"{join_names(files)} changed, so " if files else ""
            raise ScorerChanged(f"{cause}it now loads as {identity}")

    def restart(self, service: ServedScorer) -> None:
        dead, self.process, self.loaded = (
            self.process,
            ScorerProcess(self.allotment.environment),
            {},
        )
        dead.close()
        self.prepare(service)
