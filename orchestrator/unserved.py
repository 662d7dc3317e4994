"""Saying why no worker takes a round, and which command would."""

import shlex
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from unseat.core.identity.names import bundle_in
from unseat.core.tracking.inputs import display_name, join_names
from unseat.registry import BUILT_INS, FOR_COMMANDS, FOR_TARGETS
from unseat.store.cache.versions import differing_files
from unseat.store.database import Connection
from unseat.store.records import RoundSpec, WorkerRow
from unseat.workers.served_scorers import ANY_SHIPPED

_SHIP = " With --ship, any worker that has --accept-code would serve it."
_GONE = (
    " If that version is gone, as after an edit or an upgrade, run `unseat cancel STUDY` and "
    "submit again."
)


def why_unserved(connection: Connection, round: RoundSpec, workers: Sequence[WorkerRow]) -> str:
    workers = [worker for worker in workers if not worker.owner_client_id]
    on_target = f" on the target {round.target!r}" if round.target else ""
    nobody = f"No worker serves {round.scorer} (version {round.version}){on_target}."
    if refusals := [w for w in workers if round.queue in w.problems]:
        return " ".join([nobody, *(f"{w.name}: {w.problems[round.queue]}" for w in refusals)])
    if bundle_in(round.queue):
        if any(ANY_SHIPPED in worker.serves for worker in workers):
            return f"The workers are loading the shipped {round.scorer}."
        return f"{nobody} It was shipped. Start one: {worker_command(round)}"
    versions = {s["version"] for w in workers for s in w.serves if s["scorer"] == round.scorer}
    is_replaced = bool(versions - {round.version})
    verb = f"{_GONE} Or restart a worker with that version" if is_replaced else " Start one"
    files = differing_files(connection, round.scorer, round.version, *versions)
    differ = f" Their copy of {join_names(files)} differs." if files else ""
    ship = "" if round.scorer in BUILT_INS else _SHIP
    fleet = describe_fleet(workers, round.scorer)
    return f"{nobody} {fleet}{differ}{ship}{verb}: {worker_command(round)}"


def fleet_differences(connection: Connection, workers: Sequence[WorkerRow]) -> list[str]:
    """Where standing workers have different copies of a scorer's code, or of what it reads."""
    copies: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for worker in (worker for worker in workers if not worker.owner_client_id):
        for served in (each for each in worker.serves if not each.get("shipped")):
            copies[served["scorer"]].append(served | {"worker": worker.name})
    found = []
    for scorer, all_served in copies.items():
        if len(versions := {served["version"] for served in all_served}) > 1:
            files = differing_files(connection, scorer, *versions)
            found.append(
                f"{scorer} is served as versions {', '.join(sorted(versions))}"
                + (f", which differ in {join_names(files)}" if files else "")
                + ", and each takes only its own rounds. Restart the older workers once their "
                "rounds have ended."
            )
        states: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
        for served in all_served:
            for name, digest in served.get("inputs", {}).items():
                states[served["version"], name][digest] = served["worker"]
        found += [
            f"{display_name(name)}, which {scorer} reads, differs between "
            f"{join_names(holders.values())}. They share no round until their copies are alike."
            for (_, name), holders in states.items()
            if len(holders) > 1
        ]
    return found


def describe_fleet(workers: Sequence[WorkerRow], scorer: str) -> str:
    """What it serves of a scorer, or else all that it serves."""
    if not workers:
        return "No standing workers are running."
    served = sorted({line for worker in workers for line in describe_serving(worker)})
    alike = [line for line in served if line.startswith(f"{scorer} (")]
    return f"The running workers serve {', '.join(alike or served) or 'no scorer'}."


def describe_serving(worker: WorkerRow) -> list[str]:
    return [
        served["scorer"]
        + (f" (version {served['version']})" if served["version"] else "")
        + (f" on {'/'.join(served['targets'])}" if served["targets"] else "")
        for served in worker.serves
    ]


def worker_command(round: RoundSpec) -> str:
    words = ["unseat", "worker"]
    if bundle_in(round.queue):
        words.append("--accept-code")
    elif round.scorer in FOR_COMMANDS:
        words.append("--allow-commands")
    elif round.scorer not in FOR_TARGETS:
        words += ["--scorer", round.scorer]
    if round.target:
        words += ["--target", f"{round.target}=URL"]
    return shlex.join(words)
