"""A command's own worker: `python -m unseat.tasks.embedded REPLY_FD`.

Its options, and then each scorer to serve, come as JSON lines on standard input, which keeps
targets' passwords out of the process list. It stops at a blank line, or when that input ends,
as it does when the command is killed.
"""

import contextlib
import json
import os
import sys
import threading
from dataclasses import asdict
from typing import Any

from unseat.errors import UnseatError
from unseat.settings import server_urls
from unseat.tasks.node import Node
from unseat.workers.logs import log_to_stderr
from unseat.workers.scorer_process.protocol import Failed
from unseat.workers.served_scorers import ScorerSource, WorkerOptions


def main(replies: int) -> None:
    def reply(message: dict[str, Any]) -> None:
        with contextlib.suppress(OSError):
            os.write(replies, json.dumps(message).encode() + b"\n")

    def serve(line: str) -> None:
        request = json.loads(line)
        try:
            identity = node.worker.serve(ScorerSource(**request | {"path": tuple(request["path"])}))
        except UnseatError as error:
            reply(vars(Failed.of(error)))
        else:
            reply({"done": asdict(identity)})

    def follow_input() -> None:
        try:
            while line := sys.stdin.readline().strip():
                serve(line)
        finally:
            node.stop()

    log_to_stderr(quiet=True)
    urls = server_urls()
    assert urls is not None
    try:
        node = Node(urls, WorkerOptions(**json.loads(sys.stdin.readline())))
    except UnseatError as error:
        reply(vars(Failed.of(error)))
        return
    node.on_retire = lambda identity, reason: reply({"retired": asdict(identity), "why": reason})
    threading.Thread(target=follow_input, daemon=True).start()
    try:
        node.run()
    except UnseatError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main(int(sys.argv[1]))
