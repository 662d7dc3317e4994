"""Lets Dagster make its schema, then adds the rows with `rows.sql`."""

import os
from contextlib import closing
from pathlib import Path

import psycopg2
from dagster import AssetKey, DagsterRun, serialize_value
from dagster._core.definitions.run_request import InstigatorType
from dagster._core.scheduler.instigation import (
    InstigatorState,
    InstigatorStatus,
    ScheduleInstigatorData,
    SensorInstigatorData,
    TickData,
    TickStatus,
)
from dagster._utils.error import SerializableErrorInfo
from loading import add_rows
from records import backfill, event
from startup import JOBS, NOW, REPOSITORY, instigator, start

KINDS = [
    "PIPELINE_ENQUEUED",
    "PIPELINE_START",
    "PIPELINE_SUCCESS",
    "PIPELINE_FAILURE",
    "PIPELINE_CANCELED",
    "STEP_START",
    "STEP_SUCCESS",
    "STEP_FAILURE",
    "ASSET_MATERIALIZATION_PLANNED",
    "ASSET_MATERIALIZATION",
    "ASSET_CHECK_EVALUATION",
]


def templates():
    key = AssetKey(["TEAM", "TABLE"])
    for kind in KINDS:
        step = None if kind.startswith("PIPELINE") else "@step"
        yield kind, event(kind, "@run", "@job", step, key, "@partition", "@version")
    yield "run", DagsterRun("@job", "@run", remote_job_origin=REPOSITORY.get_job_origin("@job"))
    yield "backfill", backfill("@key", "@job", [f"2025-08-{day:02}" for day in range(1, 31)])
    yield "error", SerializableErrorInfo("timed out", [], "TimeoutError")
    for job in range(JOBS):
        if job % 3 == 2:
            continue
        kind, data = (
            (InstigatorType.SCHEDULE, ScheduleInstigatorData("0 * * * *")),
            (InstigatorType.SENSOR, SensorInstigatorData(min_interval=30)),
        )[job % 3]
        origin = instigator(job)
        state = InstigatorState(origin, kind, InstigatorStatus.RUNNING, data)
        instance.add_instigator_state(state)
        about = origin.get_id(), origin.instigator_name, kind, TickStatus.SKIPPED, NOW.timestamp()
        yield f"tick {job}", TickData(*about, selector_id=state.selector_id)


if __name__ == "__main__":
    instance, _ = start(seed=0)
    instance.event_log_storage.set_concurrency_slots("warehouse", 8)
    rows = [(name, serialize_value(value)) for name, value in templates()]
    with closing(psycopg2.connect(os.environ["DATABASE_URL"])) as db, db, db.cursor() as cursor:
        cursor.execute("CREATE TEMP TABLE template (name text PRIMARY KEY, body text)")
        cursor.executemany("INSERT INTO template VALUES (%s, %s)", rows)
        add_rows(cursor, Path(__file__).with_name("rows.sql"), NOW)
