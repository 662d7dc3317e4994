"""A few minutes of a working day: people use the UI, the daemons loop, and runs write events.

python drive.py SEED

No code location is loaded. Pages that need none go through the GraphQL API. The other pages, the
daemons and the runs are played by the calls that they make on `DagsterInstance`.
"""

import asyncio
import datetime as dt
import random
import sys
import time
import uuid

from aside import look_up
from dagster import (
    AssetCheckKey,
    AssetRecordsFilter,
    DagsterEventType,
    DagsterRun,
    DagsterRunStatus,
    RunsFilter,
    RunStatusChangeRecordsFilter,
)
from dagster._core.execution.backfill import BulkActionsFilter, BulkActionStatus
from dagster._core.scheduler.instigation import TickData, TickStatus
from dagster._core.storage.dagster_run import IN_PROGRESS_RUN_STATUSES
from dagster._core.workspace.context import WorkspaceProcessContext
from dagster._daemon.types import DaemonHeartbeat
from dagster_graphql.schema import create_schema
from mix import in_random_order
from records import CHECK, backfill, event
from startup import JOBS, NOW, REPOSITORY, asset, instigator, start

SEED = int(sys.argv[1])
chance = random.Random(SEED)
instance, clock = start(SEED)
events = instance.event_log_storage
schema, workspace = create_schema(), WorkspaceProcessContext(instance, None)

# Read once, so that the choices cannot depend on a plan.
RUNS = [row.run_id for row in look_up("SELECT run_id FROM runs WHERE end_time > 0 ORDER BY id")]
BACKFILLS = [row.key for row in look_up("SELECT key FROM bulk_actions ORDER BY id")]
[(LAST_EVENT,)] = look_up("SELECT max(id) FROM event_logs")
MATERIALIZED = DagsterEventType.ASSET_MATERIALIZATION
DAY = 86400
RUN = "id status jobName creationTime startTime endTime tags { key value }"
cursors = dict.fromkeys(("PIPELINE_FAILURE", "PIPELINE_SUCCESS"), LAST_EVENT - 200)


def ask(query, **variables):
    context = workspace.create_request_context()
    done = asyncio.run(schema.execute_async(query, context=context, variables=variables))
    if done.errors or any(v.get("__typename", "").endswith("Error") for v in done.data.values()):
        raise SystemExit(f"{query} answered {done}")
    return done.data


def some_job(every=1, first=0):
    """Busy jobs get more attention."""
    return first + every * int(JOBS // every * chance.random() ** 2)


def some_run():
    return RUNS[-1 - int(2000 * chance.random() ** 3)]


def some_day():
    return str(NOW.date() - dt.timedelta(1 + int(60 * chance.random() ** 2)))


def tagged(key, value):
    return {"tags": [{"key": key, "value": value}]}


FILTERS = {
    "all": dict,
    "failed": lambda: {"statuses": ["FAILURE"]},
    "job": lambda: {"pipelineName": f"job_{some_job()}"},
    "job failed": lambda: {"pipelineName": f"job_{some_job()}", "statuses": ["FAILURE"]},
    "team": lambda: tagged("team", f"team_{chance.randrange(7)}"),
    "user": lambda: tagged("user", f"user_{chance.randrange(25)}"),
    "partition": lambda: tagged("dagster/partition", some_day()),
    "dates": lambda: {
        "createdAfter": (since := time.time() - chance.randint(2, 30) * DAY),
        "createdBefore": since + DAY,
    },
}


def list_runs(kind):
    ask(
        """query ($filter: RunsFilter) {
          runsFeedOrError(limit: 30, view: ROOTS, filter: $filter) { __typename
            ... on RunsFeedConnection { cursor results { id runStatus creationTime } } }
          queued: runsFeedCountOrError(view: RUNS, filter: {statuses: [QUEUED]}) {
            ... on RunsFeedCount { count } }
          busy: runsFeedCountOrError(
            view: RUNS, filter: {statuses: [STARTING, STARTED, CANCELING]}) {
            ... on RunsFeedCount { count } } }""",
        filter=FILTERS[kind](),
    )


def query_runs(chosen, limit=None, fields=f"results {{ {RUN} }}", cursor=None):
    ask(
        """query ($filter: RunsFilter, $limit: Int, $cursor: String) {
          runsOrError(filter: $filter, limit: $limit, cursor: $cursor) { __typename
            ... on Runs { FIELDS } } }""".replace("FIELDS", fields),
        filter=chosen,
        limit=limit,
        cursor=cursor,
    )


def count_runs(kind):
    query_runs(FILTERS[kind](), fields="count")


def turn_a_page():
    query_runs(FILTERS["job"](), 25, cursor=some_run())


def see_the_timeline():
    since = time.time() - chance.choice((1, 1, 6, 12)) * 3600
    window = {"createdBefore": time.time(), "updatedAfter": since}
    query_runs({"statuses": ["SUCCESS", "FAILURE", "CANCELED"], **window}, 500)
    query_runs({"statuses": ["STARTED", "CANCELING"]}, 500)


def suggest_tags():
    ask("{ runTagKeysOrError { __typename ... on RunTagKeys { keys } } }")
    key = chance.choice(("team", "user", "dagster/sensor_name", "dagster/partition"))
    instance.get_run_tags([key])


def list_jobs():
    for job in range(first := 10 * chance.randrange(3), first + 10):
        tags = {".dagster/repository": REPOSITORY.get_label()}
        instance.get_run_records(RunsFilter(job_name=f"job_{job}", tags=tags), limit=5)


def open_a_run():
    ask(
        """query ($id: ID!) {
          runOrError(runId: $id) { __typename ... on Run { FIELDS
            stats { ... on RunStatsSnapshot { stepsSucceeded materializations } }
            stepStats { stepKey status } } }
          runGroupOrError(runId: $id) { __typename }
          logsForRun(runId: $id, limit: 1000) { __typename
            ... on EventConnection { cursor events { __typename } } } }""".replace("FIELDS", RUN),
        id=some_run(),
    )


def open_the_catalog():
    instance.get_asset_keys(prefix=[f"team_{chance.randrange(7)}"])
    first = 10 * chance.randrange(6)
    keys = [asset(job) for job in range(first, first + 10)]
    instance.get_asset_records(keys)
    events.get_latest_asset_check_execution_by_key([AssetCheckKey(key, CHECK) for key in keys])


def open_an_asset():
    key = asset(some_job())
    instance.get_latest_materialization_events([key])
    instance.get_latest_planned_materialization_info(key)
    instance.fetch_materializations(key, limit=100)
    instance.fetch_observations(key, limit=100)


def see_partitions():
    key = asset(some_job(2))
    instance.get_materialized_partitions(key)
    instance.get_latest_storage_id_by_partition(key, MATERIALIZED)
    events.get_latest_asset_partition_materialization_attempts_without_materializations(key)


def open_a_partition():
    key, day = asset(some_job(2)), some_day()
    instance.fetch_materializations(AssetRecordsFilter(key, asset_partitions=[day]), limit=20)
    instance.get_latest_planned_materialization_info(key, day)
    events.get_latest_tags_by_partition(key, MATERIALIZED, ["dagster/data_version"], [day])


def see_checks():
    events.get_asset_check_execution_history(AssetCheckKey(asset(some_job(2, 1)), CHECK), 25)


def see_partitions_of_a_job():
    tags = {"dagster/partition_set": f"job_{some_job(2)}_partition_set"}
    tags[".dagster/repository"] = REPOSITORY.get_label()
    instance.get_run_partition_data(RunsFilter(tags=tags))


def ids(job):
    origin = instigator(job)
    return origin.get_id(), origin.get_selector().get_id()


def list_automations():
    instance.all_instigator_state()
    jobs = range(first := chance.randrange(2) + 15 * chance.randrange(4), first + 15, 3)
    instance.get_batch_ticks([ids(job)[1] for job in jobs], limit=1)


def open_an_automation():
    job = some_job(3, chance.randrange(2))
    instance.get_ticks(*ids(job), limit=25)
    statuses = chance.choice(([TickStatus.FAILURE], [TickStatus.SUCCESS]))
    instance.get_ticks(*ids(job), limit=25, statuses=statuses)
    key = ("dagster/schedule_name", "dagster/sensor_name")[job % 3]
    query_runs(tagged(key, instigator(job).instigator_name), 20)


def open_a_backfill():
    instance.get_backfills(limit=10)
    key = chance.choice(BACKFILLS[-20:])
    instance.get_backfill(key)
    instance.get_run_partition_data(RunsFilter.for_backfill(key))


def report(kind, run, *about):
    clock.shift(dt.timedelta(milliseconds=20))
    instance.handle_new_event(event(kind, run.run_id, run.job_name, *about))


def submit(job, tags):
    name, key = f"job_{job}", asset(job)
    tags = tags | {"team": f"team_{job % 7}"}
    if job % 2 == 0:
        tags.setdefault("dagster/partition", str(NOW.date() - dt.timedelta(1)))
        tags["dagster/partition_set"] = f"{name}_partition_set"
    origin = REPOSITORY.get_job_origin(name)
    run = instance.add_run(DagsterRun(name, str(uuid.uuid4()), tags=tags, remote_job_origin=origin))
    report("ASSET_MATERIALIZATION_PLANNED", run, key.path[1], key, tags.get("dagster/partition"))
    report("PIPELINE_ENQUEUED", run)
    return run


def launch():
    submit(some_job(3, 2), {"user": f"user_{chance.randrange(25)}"})


def tick(job, tags):
    """One turn of a schedule or a sensor. With tags, it asks for a run."""
    state = instance.get_instigator_state(*ids(job))
    instance.get_ticks(*ids(job), limit=1)
    about = state.instigator_name, state.instigator_type, TickStatus.STARTED, time.time()
    made = instance.create_tick(TickData(ids(job)[0], *about, selector_id=state.selector_id))
    if tags:
        instance.get_runs(RunsFilter(tags=tags))
        source = {f"dagster/{state.instigator_type.value.lower()}_name": state.instigator_name}
        run = submit(job, tags | source | {"dagster/tick": str(made.tick_id)})
        made = made.with_run_info(run.run_id)
    instance.update_tick(made.with_status(TickStatus.SUCCESS if tags else TickStatus.SKIPPED))
    instance.update_instigator_state(state)


def evaluate_a_sensor(fires):
    job = some_job(3, 1)
    tick(job, fires and {"dagster/run_key": f"file_{chance.getrandbits(32)}"})
    instance.purge_ticks(*ids(job), time.time() - 7 * DAY, [TickStatus.SKIPPED])


def evaluate_a_schedule():
    job, due = some_job(3), dt.datetime.now(dt.UTC).replace(microsecond=0).isoformat()
    name = instigator(job).instigator_name
    tick(job, {"dagster/schedule_name": name, ".dagster/scheduled_execution_time": due})


def watch_runs():
    """A run status sensor."""
    kind = chance.choice(sorted(cursors))
    new = RunStatusChangeRecordsFilter(DagsterEventType(kind), after_storage_id=cursors[kind])
    for record in instance.fetch_run_status_changes(new, limit=5, ascending=True).records:
        instance.get_run_record_by_id(record.run_id)
        cursors[kind] = record.storage_id


def watch_an_asset():
    new = AssetRecordsFilter(asset(some_job()), after_storage_id=LAST_EVENT - 100)
    instance.fetch_materializations(new, limit=1)


def add_a_customer():
    name, key = f"customers_{chance.randrange(6)}", f"customer_{chance.getrandbits(32)}"
    if not instance.has_dynamic_partition(name, key):
        instance.add_dynamic_partitions(name, [key])
    instance.get_dynamic_partitions(name)


def dequeue_and_execute():
    instance.get_run_records(RunsFilter(statuses=IN_PROGRESS_RUN_STATUSES))
    queued = RunsFilter(statuses=[DagsterRunStatus.QUEUED])
    run = instance.get_runs(queued, limit=100, ascending=True)[0]
    job = int(run.job_name.removeprefix("job_"))
    key, fails = asset(job), chance.random() < 0.1
    step = key.path[1]
    report("PIPELINE_STARTING", run)
    report("PIPELINE_START", run)
    if pooled := job % 4 == 0:
        events.claim_concurrency_slot("warehouse", run.run_id, step)
    report("STEP_START", run, step)
    instance.get_latest_data_version_record(key)
    if not fails:
        partition = run.tags.get("dagster/partition")
        report("ASSET_MATERIALIZATION", run, step, key, partition, uuid.uuid4().hex)
        if job % 2:
            report("ASSET_CHECK_EVALUATION_PLANNED", run, step, key)
            report("ASSET_CHECK_EVALUATION", run, step, key)
    report("STEP_FAILURE" if fails else "STEP_SUCCESS", run, step)
    if pooled:
        events.free_concurrency_slot_for_step(run.run_id, step)
    report("PIPELINE_FAILURE" if fails else "PIPELINE_SUCCESS", run)
    if fails:
        instance.add_run_tags(run.run_id, {"dagster/will_retry": "false"})


def monitor():
    instance.add_daemon_heartbeat(DaemonHeartbeat(time.time(), "MONITORING", "daemon", []))
    instance.get_run_records(RunsFilter(statuses=IN_PROGRESS_RUN_STATUSES))
    instance.get_backfills(BulkActionsFilter(statuses=[BulkActionStatus.REQUESTED]))
    instance.get_daemon_heartbeats()


def start_a_backfill():
    job, days = some_job(2), sorted({some_day() for _ in range(3)})
    made = backfill(uuid.uuid4().hex[:8], f"job_{job}", days)
    instance.add_backfill(made)
    instance.get_runs(RunsFilter.for_backfill(made.backfill_id))
    for day in days:
        submit(job, {"dagster/backfill": made.backfill_id, "dagster/partition": day})
    instance.update_backfill(made.with_partition_checkpoint(days[-1]))


def purge_old_runs():
    """As the documentation's clean-up job does."""
    old = RunsFilter(created_before=NOW - dt.timedelta(days=59))
    for record in instance.get_run_records(old, limit=5, ascending=True):
        instance.delete_run(record.dagster_run.run_id)


CALLS = [
    (list_runs, "all", 8),
    (list_runs, "failed", 4),
    (list_runs, "job", 5),
    (list_runs, "job failed", 4),
    (list_runs, "team", 3),
    (list_runs, "user", 3),
    (list_runs, "partition", 2),
    (list_runs, "dates", 2),
    (count_runs, "job", 2),
    (count_runs, "job failed", 2),
    (count_runs, "team", 1),
    (turn_a_page, 3),
    (see_the_timeline, 4),
    (suggest_tags, 3),
    (list_jobs, 3),
    (open_a_run, 12),
    (open_the_catalog, 5),
    (open_an_asset, 8),
    (see_partitions, 5),
    (open_a_partition, 6),
    (see_checks, 4),
    (see_partitions_of_a_job, 3),
    (list_automations, 4),
    (open_an_automation, 6),
    (open_a_backfill, 4),
    (launch, 3),
    (evaluate_a_sensor, False, 30),
    (evaluate_a_sensor, True, 5),
    (evaluate_a_schedule, 5),
    (watch_runs, 8),
    (watch_an_asset, 10),
    (add_a_customer, 3),
    (dequeue_and_execute, 16),
    (monitor, 8),
    (start_a_backfill, 1),
    (purge_old_runs, 2),
]

if __name__ == "__main__":
    counts = ((call, count) for *call, count in CALLS)
    with workspace:
        for action, *arguments in in_random_order(counts, chance):
            clock.shift(dt.timedelta(seconds=1))
            action(*arguments)
