"""The CI service's reference set, picked by a model from its statements before any advice."""

BUDGET = 50_000_000

# heartbeat_at, used_at, contacted_at, last_seen_at and last_number are in no index, so that their
# updates stay HOT.
REFERENCE = [
    "accounts (lower(email))",
    "memberships (account_id, org_id)",
    "projects (org_id)",
    "projects (((settings ->> 'repository')::int))",
    "pipelines (author_id, created_at)",
    "pipelines (project_id, branch, id)",
    "pipelines (project_id, number) WHERE status = 'failed'",
    "pipelines ((trigger ->> 'delivery'))",
    "pipelines (sha varchar_pattern_ops)",
    "pipelines USING gin (message gin_trgm_ops)",
    "pipelines USING gin (trigger jsonb_path_ops)",
    "jobs (priority DESC, queued_at, id) WHERE status = 'queued'",
    "jobs (project_id, finished_at, id)",
    "jobs (finished_at) WHERE finished_at IS NOT NULL",
    "jobs (runner_id, id) WHERE runner_id IS NOT NULL",
    "jobs USING gin (to_tsvector('english', failure)) WHERE status = 'failed'",
    "artifacts (job_id)",
    "artifacts (expires_at) WHERE deleted_at IS NULL",
    "cache_entries (project_id, created_at)",
    "test_cases (project_id)",
    "test_results (job_id) WHERE outcome = 'failed'",
    "test_results (case_id, created_at) INCLUDE (outcome)",
]
