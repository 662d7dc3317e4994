"""A study with its scorer at hand: the thing that candidates are submitted to."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from unseat.orchestrator.plans import Plan
from unseat.orchestrator.rounds import Round
from unseat.orchestrator.session import Session
from unseat.orchestrator.stored import StoredStudy
from unseat.orchestrator.submitting import open_round


class Study(StoredStudy):
    """A name, a scorer, a problem, a ranking rule and one incumbent."""

    def __init__(self, session: Session, name: str, plan: Plan) -> None:
        super().__init__(session, name)
        self._plan = plan

    def is_served(self) -> bool:
        """Whether a standing worker would take a round submitted now."""
        return self._session.is_served(self._plan.spec(self._session.installation)[0].queue)

    def submit(
        self, candidates: Iterable[Any], *, fingerprint: Any = None, note: Any = None
    ) -> Round:
        """Open a round, or join the open one that has these very candidates.

        fingerprint: an earlier result's, to compare like with like without reading it again.
        note: any JSON, kept with the round.
        """
        spec, blobs = self._plan.spec(self._session.installation, note)
        return open_round(
            self._session,
            self.name,
            spec,
            candidates,
            scorer=self._plan.identity,
            blobs=blobs,
            baseline=self._plan.baseline,
            fingerprint=fingerprint,
        )
