"""Alerta's reference set, model-picked from its statements, plans and trial replays."""

BUDGET = 54_000_000

# It was picked before any advice. Each repeat of an alert changes last_receive_time, and so writes
# to every index on alerts. Sharing a GIN index saves writes, but lengthens its pending list.
# Without that list (fastupdate = off), the index on ids made five times the WAL records.
REFERENCE = [
    # Each list comes with counts by severity and by status, which this answers alone.
    "alerts (status, environment, customer, severity, last_receive_time)",
    # Reports, the newest alerts, and the deletion of the oldest.
    "alerts (last_receive_time)",
    # The tabs list every environment, and this is far smaller than Alerta's unique key.
    "alerts (environment)",
    # An alert is fetched by a case-blind pattern on both ids. A btree helps only if digits lead.
    "alerts USING gin (id gin_trgm_ops, last_receive_id gin_trgm_ops)",
    # So are its notes.
    "notes USING gin (alert gin_trgm_ops)",
    # The search box, and the filters.
    "alerts USING gin (text gin_trgm_ops, resource gin_trgm_ops)",
    "alerts USING gin (attributes jsonb_path_ops, service)",
    # Housekeeping.
    "alerts (last_receive_time) WHERE severity = 'informational'",
    "alerts ((last_receive_time + interval '1 second' * timeout))"
    " WHERE status <> 'expired' AND COALESCE(timeout, 86400) <> 0",
    # Each incoming alert is checked against the few blackouts that have not ended.
    "blackouts (environment, end_time, start_time, resource)",
]
