"""Dagster's reference set, model-picked from its statements, plans and trial replays."""

BUDGET = 40_000_000

# It was picked before any advice. Much of what remains is Dagster's reading of the catalog.
REFERENCE = [
    # The latest tick. An OR keeps Dagster's own indexes from giving the order.
    "job_ticks (timestamp)",
    # The purge of skipped ticks.
    "job_ticks (timestamp) WHERE status = 'SKIPPED'",
    # Runs by a tag that many share, without a visit to the table of tags.
    "run_tags (key, value, run_id) WHERE key IN ('.dagster/repository', 'team',"
    " 'dagster/partition_set', 'dagster/schedule_name', 'dagster/sensor_name')",
    # The last attempt at each partition of an asset, and the last success.
    "event_logs (id, dagster_event_type, partition) INCLUDE (run_id)"
    " WHERE dagster_event_type = 'ASSET_MATERIALIZATION_PLANNED'",
    "event_logs (id, dagster_event_type, partition) INCLUDE (run_id)"
    " WHERE dagster_event_type = 'ASSET_MATERIALIZATION'",
    # A check's latest results.
    "asset_check_executions (asset_key, check_name, id)",
]
