"""The worker that a client starts for itself, and that ends with it."""

import contextlib
import json
import logging
import os
import queue
import subprocess
import sys
import threading
from dataclasses import asdict
from typing import Any

from unseat.core.identity.imports import forget_imports
from unseat.core.identity.names import ScorerIdentity
from unseat.core.tracking.inputs import join_names
from unseat.errors import InputError, UnseatError
from unseat.orchestrator.embedded_worker.output import OutputRelay
from unseat.registry import BUILT_INS
from unseat.settings import ServerUrls
from unseat.workers.scorer_process.protocol import Failed
from unseat.workers.served_scorers import WorkerOptions

log = logging.getLogger("unseat")

_MOST_RESTARTS = 5


class EmbeddedWorker:
    """One worker process with all the slots. It starts with the first scorer that it is given."""

    def __init__(self, urls: ServerUrls, options: WorkerOptions, keep_open: list[int]) -> None:
        self._urls = urls
        self._options = options
        self._keep_open = keep_open
        self._lock = threading.RLock()
        self._process: subprocess.Popen[bytes] | None = None
        self._replies: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        self._requested: list[tuple[ScorerIdentity, str | None]] = []
        self._unconfirmed: list[ScorerIdentity] = []
        self._retired: dict[tuple[str, str], str] = {}
        self._places: dict[ScorerIdentity, tuple[str, str]] = {}
        self._restarts = 0
        self._output: OutputRelay | None = None

    def request(self, scorer: ScorerIdentity, bundle: str | None = None) -> None:
        """Begin to load a scorer. `confirm` waits for it."""
        with self._lock:
            self._revive()
            # Another copy of the same code, or another working directory, has other data.
            place = scorer.root, os.getcwd()
            has_moved = self._places.get(scorer, place) != place and scorer.name not in BUILT_INS
            self._places[scorer] = place
            if self._retired.pop((scorer.name, scorer.version), None) or has_moved:
                self._requested = [each for each in self._requested if each[0] != scorer]
            if (scorer, bundle) not in self._requested:
                self._requested.append((scorer, bundle))
                self._ask_for(scorer, bundle)

    def confirm(self) -> None:
        """Wait until every requested scorer has loaded as the version that this process has."""
        with self._lock:
            while self._unconfirmed:
                reply, wanted = self._replies.get(), self._unconfirmed.pop(0)
                try:
                    _check_same(
                        wanted, ScorerIdentity(**reply.get("done") or Failed(**reply).result())
                    )
                except UnseatError:
                    self._requested = [each for each in self._requested if each[0] != wanted]
                    raise

    def tend(self, scorer: str, version: str) -> None:
        """Restart the worker if it died, and give up if it can no longer serve this scorer."""
        with self._lock:
            if self._process is not None:
                self._revive()
                self.confirm()
            if reason := self._retired.get((scorer, version)):
                forget_imports()  # values that it holds may have come from a file that changed
                raise UnseatError(
                    f"{reason} Run the command again to measure with the scorer as it is now."
                )

    def close(self) -> None:
        try:
            self._stop_process()
        finally:
            if self._output is not None:
                self._output.close()
                self._output = None

    def _stop_process(self) -> None:
        process, self._process = self._process, None
        if process is None or process.stdin is None:
            return
        with contextlib.suppress(OSError), process.stdin:
            process.stdin.write(b"\n")  # closing is not enough if this process has forked
        try:
            if self._unconfirmed and len(self._unconfirmed) == len(self._requested):
                process.kill()  # it serves nothing yet, so it holds nothing
            process.wait()
        except KeyboardInterrupt:
            process.terminate()  # a second request to stop: it hands back at once
            process.wait()
            raise

    def _revive(self) -> None:
        if self._process is not None:
            if self._process.poll() is None:
                return
            self._restarts += 1
            self._stop_process()
            if self._restarts > _MOST_RESTARTS:
                raise UnseatError("This command's worker keeps dying. Try: unseat doctor")
        self._start()
        self._unconfirmed = []
        requested, self._requested = self._requested, []
        for scorer, bundle in requested:
            if files := scorer.changed_files():  # that version cannot be loaded any more
                self._retired[scorer.name, scorer.version] = f"{join_names(files)} changed."
            else:
                self._requested.append((scorer, bundle))
                self._ask_for(scorer, bundle)

    def _start(self) -> None:
        self._output = self._output or OutputRelay()
        self._replies = queue.SimpleQueue()
        reading, writing = os.pipe()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "unseat.tasks.embedded", str(writing)],
            stdin=subprocess.PIPE,
            stdout=self._output.file,
            stderr=self._output.file,
            pass_fds=[writing, *self._keep_open],
            env=os.environ | self._urls.environment(),
            start_new_session=True,  # Ctrl-C is for the command, which then stops it in order
        )
        os.close(writing)
        listen = threading.Thread(target=self._listen, args=(reading, self._replies), daemon=True)
        listen.start()
        self._tell(asdict(self._options))

    def _ask_for(self, scorer: ScorerIdentity, bundle: str | None) -> None:
        self._unconfirmed.append(scorer)
        source = {"reference": scorer.reference or str(scorer), "pickled": scorer.pickled}
        path = [os.path.abspath(entry) for entry in sys.path]
        self._tell(
            source
            | {
                "path": path,
                "root": scorer.root,
                "cwd": None if scorer.name in BUILT_INS else os.getcwd(),
                "bundle": bundle,
            }
        )

    def _tell(self, message: dict[str, Any]) -> None:
        assert self._process and self._process.stdin
        with contextlib.suppress(OSError):  # if it has died, `confirm` says so
            self._process.stdin.write(json.dumps(message).encode() + b"\n")
            self._process.stdin.flush()

    def _listen(self, descriptor: int, replies: queue.SimpleQueue[dict[str, Any]]) -> None:
        with open(descriptor, "rb") as lines:
            for message in map(json.loads, lines):
                if retired := message.get("retired"):
                    self._retired[retired["name"], retired["version"]] = message["why"]
                else:
                    replies.put(message)
        for _ in range(len(self._unconfirmed) + 1):
            replies.put({"reason": "This command's worker ended as it started."})


def _check_same(wanted: ScorerIdentity, loaded: ScorerIdentity) -> None:
    if (wanted.name, wanted.version) != (loaded.name, loaded.version):
        files = wanted.files_unlike(loaded)
        raise InputError(
            (f"{join_names(files)} changed. " if files else "")
            + f"This process has the scorer {wanted}, but its file loads as {loaded}. If the file "
            "was edited, import it again. If the scorer holds values that change, pin its version "
            "with unseat.scorer(version=...)."
        )
    theirs = loaded.globals
    if differing := [
        name for name, mine in wanted.globals.items() if theirs.get(name, mine) != mine
    ]:
        log.warning(
            "The scorer %s reads %s, which has another value on the workers: they import its file "
            "afresh, with no command line. Anything that affects a Score belongs in the problem.",
            wanted.name,
            ", ".join(differing),
        )
