"""Bugsink's reference set, model-picked from its statements and plans before any advice."""

BUDGET = 40_000_000

# Tags and hourly counts get nothing: they take the most writes, and what was tried on them cost
# more than it saved or was a twin of Bugsink's own. stored_event_count is in no index, so that
# the updates after an eviction stay HOT.
REFERENCE = [
    # Pages and deployments read all of a project's releases, which lie on every page of the table.
    "releases_release (project_id)"
    " INCLUDE (id, version, date_released, semver, is_semver, sort_epoch)",
    # The few issues that wait for a release or for the clean-up job.
    "issues_issue (project_id) WHERE is_resolved_by_next_release",
    "issues_issue (id) INCLUDE (project_id) WHERE is_deleted",
    # The counts in the list of projects.
    "issues_issue (project_id) INCLUDE (id)"
    " WHERE NOT is_deleted AND NOT is_muted AND NOT is_resolved",
    # The search box.
    "issues_issue USING gin"
    " (upper(calculated_type::text) gin_trgm_ops, upper(calculated_value) gin_trgm_ops)",
    # A logged link names no project, which leads Bugsink's own index on this column.
    "events_event (event_id)",
    # Eviction picks its events without a visit to the table.
    "events_event (project_id, irrelevance_for_retention, digested_at)"
    " INCLUDE (digest_order, id) WHERE NOT never_evict",
]
