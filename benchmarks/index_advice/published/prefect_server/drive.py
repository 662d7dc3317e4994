"""A few minutes of a working day: people use the UI, workers poll, flows run and services loop.

python drive.py SEED

Nothing runs in the background. Queued jobs and events are handled after each action, and services
take their turns like any other action, all with Prefect's own functions.
"""

import asyncio
import datetime as dt
import inspect
import random
import sys
import uuid

from aside import look_up
from mix import in_random_order
from startup import start

SEED = int(sys.argv[1])
chance = random.Random(SEED)
clock = start(SEED)

# ruff: noqa: E402
import httpx
from prefect.server.api.server import create_api_app
from prefect.server.database import provide_database_interface
from prefect.server.events.messaging import EventPublisher
from prefect.server.events.storage.database import write_events
from prefect.server.services import (
    cancellation_cleanup,
    db_vacuum,
    foreman,
    late_runs,
    pause_expirations,
    scheduler,
)
from prefect.server.services.task_run_recorder import record_bulk_task_run_events

# Read once, so that the choices cannot depend on a plan.
RUNS = look_up(
    """SELECT r.id::text, r.name, flow_id::text AS flow, deployment_id::text AS deployment, tags
       FROM flow_run r WHERE end_time IS NOT NULL ORDER BY start_time DESC, id LIMIT 6000"""
)
DOOMED = chance.sample(RUNS[3000:], 10)
RUNS = RUNS[:3000]
DEPLOYED = [run for run in RUNS if run.deployment]
DEPLOYMENTS = look_up("SELECT id::text, flow_id::text AS flow FROM deployment ORDER BY id")
SCHEDULES = look_up(
    """SELECT id::text, deployment_id::text AS deployment FROM deployment_schedule
       WHERE active ORDER BY id"""
)
TASKS = look_up("SELECT id::text, name FROM task_run ORDER BY start_time DESC, id LIMIT 3000")
KEYS = look_up("SELECT key FROM artifact_collection ORDER BY key")
POOLS = look_up("SELECT id::text, name FROM work_pool WHERE name LIKE 'pool-%%' ORDER BY name")
BAD = ["FAILED", "CRASHED"]
TABS = [BAD, ["RUNNING", "PENDING", "CANCELLING"], ["COMPLETED"], ["SCHEDULED", "PAUSED"]]
TABS += [["CANCELLED"]]


class Jobs:
    """Stands in for Docket, Prefect's queue, whose worker would run jobs at any moment."""

    def __init__(self):
        self.due = []

    def add(self, function, when=None, key=None):
        async def enqueue(*arguments, **keywords):
            if when is None or when <= dt.datetime.now(dt.UTC):
                self.due.append((function, arguments, keywords))

        return enqueue

    replace = add

    async def call(self, function, *arguments, **keywords):
        known = {"db": db, "docket": self}
        wanted = inspect.signature(function).parameters
        await function(*arguments, **{k: v for k, v in known.items() if k in wanted} | keywords)


async def publish_event(_, event):
    events.append(event)


async def catch_up():
    while jobs.due:
        function, arguments, keywords = jobs.due.pop(0)
        clock.shift(dt.timedelta(milliseconds=10))
        await jobs.call(function, *arguments, **keywords)
    if of_tasks := [event for event in events if "task_run" in event.payload]:
        await record_bulk_task_run_events(of_tasks)
    if events:
        async with db.session_context(begin_transaction=True) as session:
            await write_events(session, list(events))
        events.clear()


db, jobs, events = provide_database_interface(), Jobs(), []
EventPublisher.publish_event = publish_event
app = create_api_app()
app.state.docket = jobs
client = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://prefect")


async def ask(method, path, body=None):
    clock.shift(dt.timedelta(milliseconds=100))
    response = await client.request(method, path, json=body)
    if not response.is_success:
        raise SystemExit(f"{path} answered {response.status_code}: {response.text}")
    return response.json() if response.content else None


async def get(path):
    return await ask("GET", path)


async def post(path, **body):
    return await ask("POST", path, body)


def ago(**span):
    return (dt.datetime.now(dt.UTC) - dt.timedelta(**span)).isoformat()


def lately(rows):
    return rows[int(len(rows) * chance.random() ** 3)]


def ids(*values):
    return {"id": {"any_": values}}


def in_states(types):
    return {"state": {"type": {"any_": types}}}


def within(days):
    return {"expected_start_time": {"after_": ago(days=days), "before_": ago(days=0)}}


def history(days):
    span = {"history_start": ago(days=days), "history_end": ago(days=0)}
    return span | {"history_interval_seconds": days * 86400 // 20}


async def open_the_dashboard(by_team):
    days = chance.choice([1, 1, 7])
    runs = within(days) | {"parent_task_run_id": {"is_null_": True}}
    if by_team:
        runs["tags"] = {"all_": [chance.choice(RUNS).tags[1]]}
    await post("/flow_runs/filter", flow_runs=runs, sort="START_TIME_DESC", limit=60)
    for tab in TABS:
        await post("/flow_runs/count", flow_runs=runs | in_states(tab))
    bad = runs | in_states(BAD)
    for flow in (await post("/flows/filter", flow_runs=bad, sort="NAME_ASC"))[:2]:
        await post("/flow_runs/count", flows=ids(flow["id"]), flow_runs=bad)
        await post(
            "/flow_runs/filter",
            flows=ids(flow["id"]),
            flow_runs=bad,
            sort="START_TIME_DESC",
            limit=3,
        )
    tasks = {"start_time": {"after_": ago(days=days), "before_": ago(days=0)}}
    more = {"flow_runs": {"tags": runs["tags"]}} if by_team else {}
    await post("/ui/task_runs/dashboard/counts", task_runs=tasks, **more)
    await post("/task_runs/count", task_runs=tasks | in_states(BAD), **more)
    await post("/work_pools/filter")


async def list_runs(narrowed_by):
    run = chance.choice(DEPLOYED)
    filters = {
        None: {"flow_runs": within(7)},
        "state": {"flow_runs": within(30) | {"state": {"name": {"any_": ["Failed", "Crashed"]}}}},
        "name": {"flow_runs": {"name": {"like_": run.name[:10]}}},
        "tag": {"flow_runs": within(30) | {"tags": {"all_": [run.tags[1]]}}},
        "flow": {"flow_runs": within(7), "flows": ids(run.flow)},
    }[narrowed_by]
    page = chance.choice([1, 1, 1, 2, 3])
    found = await post(
        "/flow_runs/paginate", **filters, sort="START_TIME_DESC", limit=20, page=page
    )
    await post("/ui/flow_runs/history", **filters, sort="START_TIME_DESC", limit=200)
    if shown := [run["id"] for run in found["results"]]:
        await post("/ui/flow_runs/count-task-runs", flow_run_ids=shown)


async def list_events(**filters):
    occurred = {"since": ago(days=chance.choice([1, 7])), "until": ago(days=0)}
    await post("/events/filter", filter={"occurred": occurred, **filters}, limit=50)


async def open_a_run():
    run = lately(RUNS).id
    await get(f"/flow_runs/{run}")
    await get(f"/flow_runs/{run}/graph-v2")
    logs = {"flow_run_id": {"any_": [run]}, "level": {"ge_": chance.choice([0, 0, 30])}}
    await post("/logs/filter", logs=logs, sort="TIMESTAMP_ASC", limit=200)
    await post("/task_runs/paginate", flow_runs=ids(run), sort="EXPECTED_START_TIME_DESC", limit=20)
    await post("/flow_runs/filter", flow_runs={"parent_flow_run_id": {"any_": [run]}})
    await post("/artifacts/filter", artifacts={"flow_run_id": {"any_": [run]}})
    await get(f"/flow_run_states/?flow_run_id={run}")
    await list_events(any_resource={"id": [f"prefect.flow-run.{run}"]})


async def open_a_task():
    task = lately(TASKS).id
    await get(f"/ui/task_runs/{task}")
    await post("/logs/filter", logs={"task_run_id": {"any_": [task]}}, sort="TIMESTAMP_ASC")


async def list_tasks(narrowed_by):
    tasks = {
        "state": in_states(BAD),
        "name": {"name": {"like_": chance.choice(TASKS).name}},
        "tag": {"tags": {"all_": ["warehouse"]}} | in_states(["FAILED"]),
    }[narrowed_by]
    await post("/task_runs/paginate", task_runs=tasks, sort="EXPECTED_START_TIME_DESC", limit=20)


async def list_flows():
    found = await post("/flows/paginate", sort="NAME_ASC", limit=10, page=chance.randint(1, 25))
    flows = [flow["id"] for flow in found["results"]]
    await post("/ui/flows/count-deployments", flow_ids=flows)
    await post("/ui/flows/next-runs", flow_ids=flows)
    past = {"start_time": {"is_null_": False}}
    for flow in flows[:5]:
        await post(
            "/flow_runs/filter", flows=ids(flow), flow_runs=past, sort="START_TIME_DESC", limit=16
        )


async def list_deployments():
    page = chance.randint(1, 40)
    found = await post("/deployments/paginate", sort="NAME_ASC", limit=10, page=page)
    for deployment in found["results"][:5]:
        filters = {"deployments": ids(deployment["id"]), "flow_runs": within(7)}
        await post("/flow_runs/filter", **filters, sort="START_TIME_DESC", limit=16)


async def open_a_deployment():
    deployment = chance.choice(DEPLOYED).deployment
    await get(f"/deployments/{deployment}")
    own = {"deployments": ids(deployment)}
    await post("/flow_runs/paginate", **own, sort="START_TIME_DESC", limit=10)
    upcoming = in_states(["SCHEDULED"])
    await post("/flow_runs/filter", **own, flow_runs=upcoming, sort="EXPECTED_START_TIME_ASC")
    await list_events(related={"id": [f"prefect.deployment.{deployment}"]})


async def open_a_flow():
    own = {"flows": ids(chance.choice(RUNS).flow)}
    await post("/flow_runs/paginate", **own, sort="START_TIME_DESC", limit=10)
    await post("/flow_runs/history", **own, **history(7))
    await post("/task_runs/count", **own, task_runs=in_states(BAD))
    await post("/deployments/filter", **own)


async def open_a_pool():
    pool = chance.choice(POOLS)
    own = {"work_pools": ids(pool.id)}
    await post(f"/work_pools/{pool.name}/queues/filter")
    await post(f"/work_pools/{pool.name}/workers/filter")
    await post("/flow_runs/count", **own, flow_runs={"state": {"name": {"any_": ["Late"]}}})
    await post("/flow_runs/lateness", **own, flow_runs=within(1))
    await post("/flow_runs/paginate", **own, sort="START_TIME_DESC", limit=10)


async def open_the_event_feed():
    event = {"prefix": [chance.choice(["prefect.flow-run.Failed", "prefect.flow-run."])]}
    await list_events(event=event)
    occurred = {"since": ago(days=1), "until": ago(days=0)}
    await post("/events/count-by/time", filter={"occurred": occurred}, time_unit="hour")


async def browse_artifacts():
    await post("/artifacts/latest/filter", sort="UPDATED_DESC", limit=30)
    key = chance.choice(KEYS).key
    await post(
        "/artifacts/filter", artifacts={"key": {"any_": [key]}}, sort="CREATED_DESC", limit=20
    )


async def set_state(run, kind):
    return await post(f"/flow_runs/{run}/set_state", state={"type": kind})


async def run_a_task(run, number):
    """Clients run tasks by themselves, and report them as events."""
    task, name = str(uuid.uuid4()), f"step_{number}"
    facts = {"name": name, "task_key": name, "dynamic_key": "0", "expected_start_time": ago(days=0)}
    reports = []
    for kind in ("PENDING", "RUNNING", "COMPLETED"):
        clock.shift(dt.timedelta(milliseconds=50))
        if stamp := {"RUNNING": "start_time", "COMPLETED": "end_time"}.get(kind):
            facts = facts | {stamp: ago(days=0)}
        parent = {"prefect.resource.id": f"prefect.flow-run.{run}"}
        state = {"type": kind, "name": kind.title()}
        reports.append(
            {
                "id": str(uuid.uuid4()),
                "occurred": ago(days=0),
                "event": f"prefect.task-run.{kind.title()}",
                "resource": {"prefect.resource.id": f"prefect.task-run.{task}"},
                "related": [parent | {"prefect.resource.role": "flow-run"}],
                "payload": {"validated_state": state, "task_run": facts},
            }
        )
    await ask("POST", "/events", reports)
    line = {"name": "prefect.task_runs", "level": 20, "flow_run_id": run, "task_run_id": task}
    lines = [line | {"message": f"Part {n} is done", "timestamp": ago(seconds=n)} for n in range(3)]
    await ask("POST", "/logs/", lines)


async def execute(run):
    await set_state(run, "PENDING")
    await ask(
        "PATCH", f"/flow_runs/{run}", {"infrastructure_pid": f"host:{chance.randrange(9999)}"}
    )
    await get(f"/flow_runs/{run}")
    await set_state(run, "RUNNING")
    await get(f"/variables/name/setting_{chance.randrange(60)}")
    for number in range(chance.randint(1, 3)):
        await run_a_task(run, number)
    if chance.random() < 0.3:
        key = chance.choice(KEYS).key
        await post("/artifacts/", key=key, type="markdown", data="All is well", flow_run_id=run)
    await set_state(run, "FAILED" if chance.random() < 0.1 else "COMPLETED")


async def poll(and_work):
    worker = chance.randrange(8)
    path = f"/work_pools/pool-{worker % 4}"
    await post(f"{path}/workers/heartbeat", name=f"worker-{worker}", heartbeat_interval_seconds=30)
    due = await post(f"{path}/get_scheduled_flow_runs", scheduled_before=ago(seconds=-10))
    if due and and_work:
        await execute(min(one["flow_run"]["id"] for one in due))


async def run_a_script():
    flow = await get(f"/flows/{chance.choice(RUNS).flow}")
    await post("/flows/", name=flow["name"])
    await execute((await post("/flow_runs/", flow_id=flow["id"], name="by-hand"))["id"])


async def trigger(and_cancel):
    path = f"/deployments/{chance.choice(DEPLOYED).deployment}/create_flow_run"
    run = await post(path, name=f"asked-{chance.randrange(9999)}", state={"type": "SCHEDULED"})
    if and_cancel:
        await set_state(run["id"], "CANCELLING")


async def find_the_last_success():
    """Incremental flows ask where they left off."""
    own = {"deployments": ids(chance.choice(DEPLOYED).deployment)}
    done = in_states(["COMPLETED"])
    await post("/flow_runs/filter", **own, flow_runs=done, sort="END_TIME_DESC", limit=1)


async def change_a_schedule():
    schedule = chance.choice(SCHEDULES)
    path = f"/deployments/{schedule.deployment}/schedules/{schedule.id}"
    await ask("PATCH", path, {"schedule": {"interval": 3600 * chance.randint(1, 6)}})


async def delete_a_run():
    await ask("DELETE", f"/flow_runs/{DOOMED.pop().id}")


# An action, its arguments, and how often it happens.
CALLS = [
    (open_the_dashboard, False, 3),
    (open_the_dashboard, True, 2),
    *((list_runs, narrowed_by, 2) for narrowed_by in (None, "state", "name", "tag", "flow")),
    (open_a_run, 8),
    (open_a_task, 4),
    *((list_tasks, narrowed_by, 1) for narrowed_by in ("state", "name", "tag")),
    (list_flows, 3),
    (list_deployments, 3),
    (open_a_deployment, 6),
    (open_a_flow, 4),
    (open_a_pool, 3),
    (open_the_event_feed, 2),
    (browse_artifacts, 2),
    (poll, False, 12),
    (poll, True, 8),
    (run_a_script, 2),
    (trigger, False, 4),
    (trigger, True, 2),
    (find_the_last_success, 8),
    (change_a_schedule, 2),
    (delete_a_run, 4),
    (jobs.call, scheduler.schedule_deployments, 2),
    (jobs.call, late_runs.monitor_late_runs, 6),
    (jobs.call, foreman.monitor_worker_health, 3),
    (jobs.call, pause_expirations.monitor_expired_pauses, 3),
    (jobs.call, cancellation_cleanup.monitor_cancelled_flow_runs, 3),
    (jobs.call, cancellation_cleanup.monitor_subflow_runs, 3),
    (jobs.call, db_vacuum.vacuum_old_events, 1),
]


async def main():
    counts = ((call, count) for *call, count in CALLS)
    for action, *arguments in in_random_order(counts, chance):
        await action(*arguments)
        await catch_up()


if __name__ == "__main__":
    asyncio.run(main())
