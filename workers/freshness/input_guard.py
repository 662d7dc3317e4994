"""Letting no Score into a context unless the scorer's inputs were the ones that it lists."""

import threading
import time
import weakref
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from unseat.core.identity.names import ScorerIdentity
from unseat.core.tracking.inputs import Inputs, display_name, join_names
from unseat.errors import Drifted, UnseatError
from unseat.registry import BUILT_INS
from unseat.store.cache import contexts
from unseat.store.cache.contexts import InputRow, SeenInputs
from unseat.store.cache.versions import lineage_of
from unseat.store.database import Database
from unseat.store.queue.workers import live_workers
from unseat.store.records import RoundRow
from unseat.workers.freshness.input_log import InputLog
from unseat.workers.pooled_process import PooledProcess
from unseat.workers.scorer_process.protocol import ReadNotes
from unseat.workers.served_scorers import ServedScorer

_ROUNDS_KEPT = 64
_MOST_REPORTED = 100
_NOTES_SECONDS = 60


class CopyDiffers(UnseatError):
    """Another worker of the round has other inputs than this one."""


class _Known(NamedTuple):
    inputs: dict[str, InputRow]
    reset_at: float  # on this host's monotonic clock


class KnownInputs:
    """What a worker's slots share, so that a round costs the store one look from each worker."""

    def __init__(self) -> None:
        self.rounds: dict[tuple[int, int, str], _Known] = {}
        self.logs: weakref.WeakSet[InputLog] = weakref.WeakSet()
        self.lock = threading.Lock()
        #: For each scorer, where its files are and the names of all that it is known to read.
        self.names: dict[ScorerIdentity, tuple[Inputs, set[str]]] = {}

    def learn(self, identity: ScorerIdentity, inputs: Inputs, names: Iterable[str]) -> None:
        known = self.names.get(identity, (inputs, set()))[1]
        files = sorted(name for name in known.union(names) if not _is_note(name))
        self.names[identity] = inputs, set(files[:_MOST_REPORTED])

    def keep_only(self, identities: set[ScorerIdentity]) -> None:
        for identity in self.names.keys() - identities:
            del self.names[identity]

    def digests(self, identity: ScorerIdentity) -> dict[str, str]:
        """For the heartbeat, so that `status` can name a file that differs between workers."""
        inputs, names = self.names.get(identity, (Inputs(), ()))
        files = (n for n in names if n not in inputs.own and not inputs.is_among(n, inputs.written))
        return {name: inputs.digest(name)[:8] for name in files}

    def written(self) -> set[str]:
        with self.lock:
            logs = list(self.logs)
        return set().union(*(log.read().written for log in logs))


class InputGuard:
    """For one slot's turn at one round."""

    def __init__(
        self,
        database: Database,
        worker_id: str,
        shared: KnownInputs,
        round: RoundRow,
        service: ServedScorer,
        member: PooledProcess,
    ) -> None:
        self._database, self._worker_id, self._shared = database, worker_id, shared
        self._round, self._service, self._member = round, service, member
        # With a pinned version the user decides. A built-in reports what it depends on.
        self._is_tracked = not service.identity.is_pinned or service.identity.name in BUILT_INS
        self._listed: dict[str, InputRow] = {}
        self._compared: set[str] = set()

    def begin(self) -> None:
        """Refuse a context that this worker's files do not fit, before anything is measured."""
        shared, key = self._shared, (self._round.id, self._round.pins, self._round.state)
        inputs = self._inputs()
        if (known := shared.rounds.get(key)) is None:
            known = self._look_up()
            self._listed = known.inputs
            files = (
                name for name, row in self._listed.items() if row.digest and not _is_note(name)
            )
            self._compare({n: inputs.digest(n) for n in files if not self._is_written(n)})
            with shared.lock:
                shared.rounds = dict(list(shared.rounds.items())[-_ROUNDS_KEPT:])
                known = shared.rounds.setdefault(key, known)
        # The same dict for all of the worker's slots, so each sees what the others add to it.
        self._listed = known.inputs
        if self._member.process.inputs.began < known.reset_at:
            self._member.restart(self._service)  # it may hold the very thing that had gone stale

    def look(self, fingerprint: str) -> SeenInputs:
        """The present state of all that decides which context the round gets."""
        if not self._is_tracked:
            return SeenInputs(self._worker_id, {}, {})
        names = self._database.autocommit(contexts.inputs_to_check, self._round, fingerprint)
        inputs = self._inputs()
        seen = {name: inputs.digest(name) for name in names if not _is_note(name)} | inputs.notes
        noted = dict(inputs.notes)
        if notes := sorted(names - seen.keys()):
            seen |= self._member.process.call(ReadNotes(notes), _NOTES_SECONDS)
        return SeenInputs(self._worker_id, seen, noted)

    def check(self) -> None:
        """Call it after results are read, and before they are stored."""
        inputs = self._inputs()
        if declared := inputs.changed_declared():
            raise Drifted(f"{join_names(declared)} changed during the round.")
        if not self._is_tracked:
            return
        for name in inputs.made.keys() & self._listed.keys():
            inputs.apply("read", name, inputs.made[name])
        inputs.disown(name for name in list(inputs.read) if self._is_output(name))
        # Hashed first: a hash is of what was read only if the file is still untouched afterwards.
        digests = {name: inputs.digest(name) for name in inputs.read.keys() - self._compared}
        if inputs.counts and (changed := inputs.changed()):
            self._excuse(inputs, changed)
        seen = {name: digests[name] for name in digests.keys() & inputs.read.keys()} | inputs.notes
        own = inputs.own | {n for n in list(self._listed) if inputs.written and self._is_written(n)}
        news: dict[str, str | None] = {n: d for n, d in seen.items() if n not in self._listed}
        news |= {name: None for name in own if not self._is_output(name)}
        if news:
            self._listed |= self._database.autocommit(
                contexts.record_inputs, self._round.context_id, self._worker_id, news
            )
        self._compare(seen)
        self._compared.update(seen)

    def _excuse(self, inputs: Inputs, changed: Collection[str]) -> None:
        """Start the round over, unless it was the scorer that wrote these, in another process."""
        self._listed |= self._enter()
        written = self._shared.written()
        inputs.disown(n for n in changed if self._is_output(n) or inputs.is_among(n, written))
        if rest := [display_name(name) for name in changed if name in inputs.read]:
            raise Drifted(
                f"{join_names(rest)} changed during the round. If a program or a C library "
                "writes that for the scorer, have it write in the folder UNSEAT_SCRATCH."
            )

    def _compare(self, seen: Mapping[str, str]) -> None:
        rows = {name: self._listed[name] for name in seen}
        if read := [name for name, row in rows.items() if row.digest]:
            self._shared.learn(self._service.identity, self._inputs(), read)
        differing = {
            name: row for name, row in rows.items() if row.digest not in (None, seen[name])
        }
        if not differing:
            return
        what = join_names([display_name(name) for name in differing])
        vouching = {row.worker_id for row in differing.values()}
        for worker in self._database.autocommit(live_workers):
            if (
                self._worker_id not in vouching
                and worker.id in vouching
                and worker.takes(self._round)
            ):
                raise CopyDiffers(
                    f"Here {what} is not as it is on {worker.name}, so the two cannot share a "
                    "round. Make them alike."
                )
        raise Drifted(f"{what} changed during the round.")

    def _look_up(self) -> _Known:
        if self._round.state == "scoring" and self._round.is_context_plain:
            return _Known({}, -1)
        age = self._database.autocommit(lineage_of, self._round).reset_age
        return _Known(self._enter(), -1 if age is None else time.monotonic() - age)

    def _enter(self) -> dict[str, InputRow]:
        if not self._is_tracked or self._round.state == "pinning":
            return {}
        packages = self._member.loaded[self._service.source.reference].packages
        return self._database.autocommit(contexts.enter_context, self._round.context_id, packages)

    def _inputs(self) -> Inputs:
        with self._shared.lock:
            self._shared.logs.add(log := self._member.process.inputs)
        return log.read()

    def _is_output(self, name: str) -> bool:
        return name in self._listed and self._listed[name].digest is None

    def _is_written(self, name: str) -> bool:
        inputs = self._member.process.inputs.read()
        return name in inputs.own or inputs.is_among(name, inputs.written)


def _is_note(name: str) -> bool:
    return name.startswith("note:")
