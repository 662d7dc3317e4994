"""Prefect's reference set, model-picked from its statements, plans and trial replays."""

BUDGET = 40_000_000

_STARTED = "(coalesce(start_time, expected_start_time))"
# It was picked before any advice. Most of what remains is writes, and reads by primary key.
REFERENCE = [
    # The latest runs of a deployment, and of a flow.
    f"flow_run (deployment_id, {_STARTED})",
    f"flow_run (flow_id, {_STARTED}) INCLUDE (id)",
    # The dashboard's counts.
    "flow_run (state_type, expected_start_time) INCLUDE (flow_id) WHERE parent_task_run_id IS NULL",
    # The list of runs that went wrong, and its count.
    f"flow_run ({_STARTED})"
    " INCLUDE (start_time, expected_start_time, id, state_type, state_timestamp, total_run_time)"
    " WHERE state_name IN ('Failed', 'Crashed')",
    # The service that looks for subflows to cancel.
    "flow_run (state_type) INCLUDE (id) WHERE parent_task_run_id IS NOT NULL",
    # A deployment's last success.
    "flow_run (deployment_id, end_time) WHERE state_type = 'COMPLETED'",
    # The workers' polls.
    "flow_run (work_queue_id, next_scheduled_start_time) WHERE state_type = 'SCHEDULED'",
    "flow_run (work_queue_id, state_type) INCLUDE (id) WHERE state_type IN ('RUNNING', 'PENDING')",
    # A team's runs.
    "flow_run USING gin (tags)",
    # A flow's failed tasks.
    "task_run (flow_run_id) INCLUDE (state_type, start_time)"
    " WHERE state_type IN ('FAILED', 'CRASHED')",
]
