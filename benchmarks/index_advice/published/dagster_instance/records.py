"""Dagster's own records, for the driver to store and for `rows.sql` to use as templates."""

import time

from dagster import AssetCheckEvaluation, AssetMaterialization, DagsterEvent, EventLogEntry
from dagster._core.definitions.asset_checks.asset_check_evaluation import (
    AssetCheckEvaluationPlanned,
)
from dagster._core.events import AssetMaterializationPlannedData, StepMaterializationData
from dagster._core.execution.backfill import BulkActionStatus, PartitionBackfill
from dagster._core.execution.plan.objects import StepFailureData, StepSuccessData
from dagster._core.remote_origin import RemotePartitionSetOrigin
from startup import REPOSITORY

CHECK = "not_empty"


def event(kind, run_id, job, step=None, key=None, partition=None, version="1"):
    data = None
    if kind == "ASSET_MATERIALIZATION_PLANNED":
        data = AssetMaterializationPlannedData(key, partition)
    elif kind == "ASSET_MATERIALIZATION":
        tags = {"dagster/code_version": "1", "dagster/data_version": version}
        data = StepMaterializationData(AssetMaterialization(key, partition=partition, tags=tags))
    elif kind == "ASSET_CHECK_EVALUATION_PLANNED":
        data = AssetCheckEvaluationPlanned(asset_key=key, check_name=CHECK)
    elif kind == "ASSET_CHECK_EVALUATION":
        data = AssetCheckEvaluation(asset_key=key, check_name=CHECK, passed=True, metadata={})
    elif kind == "STEP_SUCCESS":
        data = StepSuccessData(duration_ms=1500.0)
    elif kind == "STEP_FAILURE":
        data = StepFailureData(error=None, user_failure_data=None)
    return EventLogEntry(
        error_info=None,
        level="DEBUG",
        user_message="",
        run_id=run_id,
        timestamp=time.time(),
        step_key=step,
        job_name=job,
        dagster_event=DagsterEvent(kind, job, event_specific_data=data, step_key=step),
    )


def backfill(key, job, partitions):
    return PartitionBackfill(
        backfill_id=key,
        status=BulkActionStatus.REQUESTED,
        from_failure=False,
        tags={"reason": "repair"},
        backfill_timestamp=time.time(),
        partition_set_origin=RemotePartitionSetOrigin(
            repository_origin=REPOSITORY, partition_set_name=f"{job}_partition_set"
        ),
        partition_names=partitions,
    )
