"""The four tasks. Any of them may be lost or delivered twice without changing a result."""

import pkgutil
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from celery import Celery

from unseat.core.ranking.value_axis import known_axis
from unseat.registry import TARGET_CHECK
from unseat.store.records import Message, RoundRow
from unseat.tasks.celery_compat import add_inspect_command
from unseat.workers.decision import Decision
from unseat.workers.reducer import reduce_study
from unseat.workers.sweeper import sweep as sweep_rounds
from unseat.workers.worker import Worker


def register_tasks(app: Celery, worker: Worker) -> None:
    # Messages that release 0.1.0 left in the broker have a ticket, which migrating has ended.
    def prepare(study: str, round: int, ticket: str = "", **pointers: Any) -> dict[str, Any]:
        """Read the fingerprint that only a worker can see, and pin the round to it."""
        return worker.dispatcher.run_round(Message("prepare", study, round, **pointers))

    def score(study: str, round: int, ticket: str = "", **pointers: Any) -> dict[str, Any]:
        """Have the free slots claim, measure and store the round's candidates in turn."""
        return worker.dispatcher.run_round(Message("score", study, round, **pointers))

    def reduce(study: str, round: int, round_id: int) -> str:
        """Decide whether the round's best challenger unseats the incumbent."""
        decided = worker.database.autocommit(reduce_study, round_id)
        if messages := [message for _, decision in decided for message in decision.messages]:
            worker.sender.send(messages)
        return " ".join(_verdict(*each) for each in decided) or "Already decided."

    def sweep() -> dict[str, int]:
        """Send again whatever lost its message or its worker. A timer runs it, not the broker."""
        return sweep_rounds(worker.impatient_database, worker.sender, worker.timings.lease)

    def examine() -> Any:
        return pkgutil.resolve_name(TARGET_CHECK)(worker.options.targets)

    add_inspect_command("unseat_examine", examine)
    functions: list[Callable[..., Any]] = [prepare, score, reduce, sweep]
    for function in functions:
        app.task(name=f"unseat.{function.__name__}", shared=False)(function)


def _verdict(round: RoundRow, decision: Decision) -> str:
    reason = known_axis(round.ranking, round.scorer).explain(decision.reason)
    summary = replace(decision, reason=reason).summary
    return f"{summary} Round {round.number}: {round.counts.describe()}."
