-- Rows go in by time, so that jobs share pages as they do on a live instance.
-- Skips the checks of foreign keys, to load faster.
SET LOCAL session_replication_role = replica;
SET LOCAL work_mem = '128MB';
SET LOCAL timezone = 'UTC';

CREATE FUNCTION pg_temp.ago(minutes float8) RETURNS timestamp LANGUAGE sql STABLE
    RETURN current_setting('load.now')::timestamp - minutes * interval '1 minute';
-- The templates were made at the present moment.
CREATE FUNCTION pg_temp.dated(body text, at timestamp) RETURNS text LANGUAGE sql IMMUTABLE
    RETURN replace(body, '1757944800.0', round(extract(epoch FROM at), 3)::text);

-- Even jobs have daily partitions. Backfills come as 30 runs in a row.
CREATE TEMP TABLE run AS
SELECT n, md5('run' || n)::uuid::text AS run_id, job, 'job_' || job AS name, at, backfill, status,
    CASE WHEN job % 2 = 0
        THEN (at::date - CASE WHEN backfill IS NULL THEN 1 ELSE 1 + n % 30 + n / 30 % 11 * 30 END)::text
    END AS partition,
    CASE WHEN job % 4 = 1 THEN 2 WHEN job % 10 = 6 THEN 3 ELSE 1 END AS steps
FROM generate_series(1, 12000) n,
    LATERAL (SELECT pg_temp.ago((12001 - n) * 7.2), CASE WHEN pg_temp.draw(n / 30, 1) < 0.2
        THEN translate(left(md5('backfill' || n / 30), 8), '0123456789', 'ghiklmnopr') END
    ) a (at, backfill),
    LATERAL (SELECT CASE WHEN backfill IS NULL THEN floor(60 * pg_temp.draw(n, 2) ^ 3)
        ELSE 2 * floor(30 * pg_temp.draw(n / 30, 3) ^ 2) END::int) b (job),
    LATERAL (SELECT CASE WHEN n > 11980 THEN 'QUEUED' WHEN n > 11972 THEN 'STARTED'
        WHEN pg_temp.draw(n, 4) < CASE WHEN job % 9 = 4 THEN 0.25 ELSE 0.04 END THEN 'FAILURE'
        WHEN pg_temp.draw(n, 5) < 0.01 THEN 'CANCELED' ELSE 'SUCCESS' END) c (status);

CREATE TEMP TABLE tag AS
SELECT n, run_id, key, value FROM run,
    LATERAL (SELECT CASE WHEN backfill IS NULL THEN job % 3 END) _ (source),
    LATERAL (VALUES
        ('.dagster/repository', 'repo@etl'),
        ('team', 'team_' || job % 7),
        ('dagster/backfill', backfill),
        ('dagster/partition', partition),
        ('dagster/partition_set', CASE WHEN job % 2 = 0 THEN name || '_partition_set' END),
        ('dagster/schedule_name', CASE WHEN source = 0 THEN 'schedule_' || job END),
        ('.dagster/scheduled_execution_time',
            CASE WHEN source = 0 THEN to_char(at, 'YYYY-MM-DD"T"HH24:MI:00+00:00') END),
        ('dagster/sensor_name', CASE WHEN source = 1 THEN 'sensor_' || job END),
        ('dagster/run_key', CASE WHEN source = 1 THEN 'file_' || n END),
        ('dagster/tick', CASE WHEN source < 2 THEN n::text END),
        ('user', CASE WHEN source = 2 THEN 'user_' || floor(25 * pg_temp.draw(n, 6) ^ 2) END)
    ) t (key, value)
WHERE value IS NOT NULL;

INSERT INTO runs (run_id, pipeline_name, status, run_body, partition, partition_set,
    create_timestamp, update_timestamp, start_time, end_time, backfill_id)
SELECT run_id, run.name, status,
    replace(replace(replace(replace(body, '@run', run_id), '@job', run.name),
        'NOT_STARTED', status), '"tags": {}', '"tags": ' || tags),
    partition, CASE WHEN job % 2 = 0 THEN run.name || '_partition_set' END, at,
    at + interval '5 min', CASE WHEN status <> 'QUEUED' THEN extract(epoch FROM at) + 10 END,
    CASE WHEN status NOT IN ('QUEUED', 'STARTED') THEN extract(epoch FROM at) + 300 END, backfill
FROM run JOIN template ON template.name = 'run' JOIN (
    SELECT n, jsonb_object_agg(key, value)::text AS tags FROM tag
    WHERE key <> '.dagster/repository' GROUP BY n) _ USING (n)
ORDER BY n;
INSERT INTO run_tags (run_id, key, value) SELECT run_id, key, value FROM tag ORDER BY n, key;

INSERT INTO bulk_actions (key, status, timestamp, body, action_type, selector_id, job_name)
SELECT backfill, status, at, pg_temp.dated(replace(replace(replace(body, '@key', backfill),
    '@job', job), 'REQUESTED', status), at), 'PARTITION_BACKFILL', md5(job), job
FROM (SELECT backfill, name AS job, min(at) AS at,
        CASE WHEN max(n) > 11700 THEN 'REQUESTED' WHEN bool_or(status = 'FAILURE')
            THEN 'COMPLETED_FAILED' ELSE 'COMPLETED_SUCCESS' END AS status
    FROM run WHERE backfill IS NOT NULL GROUP BY 1, 2) _ JOIN template ON name = 'backfill'
ORDER BY at;
INSERT INTO backfill_tags (backfill_id, key, value)
SELECT key, 'reason', 'repair' FROM bulk_actions ORDER BY id;

INSERT INTO event_logs (run_id, event, dagster_event_type, timestamp, step_key, asset_key, partition)
SELECT run_id, pg_temp.dated(replace(replace(replace(replace(replace(replace(replace(body,
        '@run', run_id), '@job', job_name), '@step', coalesce(step, '')), '@version', md5(run_id)),
        '"@partition"', coalesce('"' || partition || '"', 'null')),
        'TEAM', 'team_' || job % 7), 'TABLE', coalesce(step, '')), at),
    kind, at, step,
    CASE WHEN kind LIKE 'ASSET_MAT%' THEN format('["team_%s", "%s"]', job % 7, step) END,
    CASE WHEN kind LIKE 'ASSET_MAT%' THEN partition END
FROM (
    SELECT n, run_id, name AS job_name, job, partition, kind, 'table_' || job || '_' || s AS step,
        at + second * interval '1 s' AS at
    FROM run, LATERAL (
        SELECT 'PIPELINE_ENQUEUED', NULL::int, 5
        UNION ALL SELECT 'PIPELINE_START', NULL, 10 WHERE status <> 'QUEUED'
        UNION ALL SELECT 'PIPELINE_' || status, NULL, 300 WHERE status NOT IN ('QUEUED', 'STARTED')
        UNION ALL SELECT kind, s, second FROM generate_series(0, steps - 1) s, LATERAL (VALUES
            ('ASSET_MATERIALIZATION_PLANNED', s, true),
            ('STEP_START', 20 + s * 80, status <> 'QUEUED'),
            ('ASSET_MATERIALIZATION', 80 + s * 80, status = 'SUCCESS'),
            ('ASSET_CHECK_EVALUATION', 85, status = 'SUCCESS' AND s = 0 AND job % 2 = 1),
            ('STEP_SUCCESS', 90 + s * 80, status = 'SUCCESS'),
            ('STEP_FAILURE', 90 + s * 80, status = 'FAILURE')) _ (kind, second, happened)
        WHERE happened) e (kind, s, second)
    ORDER BY n, second) _ JOIN template ON name = kind
ORDER BY at;
ANALYZE event_logs;

INSERT INTO asset_event_tags (event_id, asset_key, key, value, event_timestamp)
SELECT id, asset_key, key, value, timestamp FROM event_logs,
    LATERAL (VALUES ('dagster/code_version', '1'), ('dagster/data_version', md5(run_id))) _ (key, value)
WHERE dagster_event_type = 'ASSET_MATERIALIZATION' ORDER BY id, key;
INSERT INTO asset_keys (asset_key, last_materialization, last_run_id,
    last_materialization_timestamp, create_timestamp)
SELECT asset_key,
    format('{"__class__": "EventLogRecord", "event_log_entry": %s, "storage_id": %s}', event, id),
    run_id, timestamp, pg_temp.ago(9e4)
FROM event_logs WHERE id IN (SELECT max(id) FROM event_logs
    WHERE dagster_event_type = 'ASSET_MATERIALIZATION' GROUP BY asset_key) ORDER BY id;
INSERT INTO asset_check_executions (asset_key, check_name, run_id, execution_status,
    evaluation_event, evaluation_event_timestamp, evaluation_event_storage_id,
    materialization_event_storage_id, create_timestamp)
SELECT format('["team_%s", "%s"]', job % 7, step_key), 'not_empty', run_id, 'SUCCEEDED', event,
    timestamp, id, id - 1, at
FROM event_logs JOIN run USING (run_id)
WHERE dagster_event_type = 'ASSET_CHECK_EVALUATION' ORDER BY id;

-- Ticks that launched a run are kept. Skipped ones of sensors are purged after a week.
INSERT INTO job_ticks (job_origin_id, selector_id, status, type, timestamp, tick_body,
    create_timestamp, update_timestamp)
SELECT origin, selector, status, (ARRAY['SCHEDULE', 'SENSOR'])[1 + job % 3], at,
    pg_temp.dated(replace(replace(replace(body, 'SKIPPED', status),
        '"run_ids": []', '"run_ids": ' || runs), '"error": null', '"error": ' || CASE status
            WHEN 'FAILURE' THEN (SELECT body FROM template WHERE name = 'error') ELSE 'null' END), at),
    at, at
FROM (
    SELECT n, job, at, 'SUCCESS' AS status, '["' || run_id || '"]' AS runs FROM run
    WHERE backfill IS NULL AND job % 3 < 2
    UNION ALL
    SELECT -n, 1 + 3 * floor(20 * pg_temp.draw(n, 7) ^ 2)::int, pg_temp.ago(n * 0.3375),
        CASE WHEN pg_temp.draw(n, 8) < 0.01 THEN 'FAILURE' ELSE 'SKIPPED' END, '[]'
    FROM generate_series(1, 30000) n) ticks
    JOIN (SELECT name, body, body::json ->> 'job_origin_id' AS origin,
        body::json ->> 'selector_id' AS selector FROM template OFFSET 0) _ ON name = 'tick ' || job
ORDER BY at, n;

INSERT INTO dynamic_partitions (partitions_def_name, partition, create_timestamp)
SELECT 'customers_' || floor(6 * pg_temp.draw(n, 9) ^ 2), 'customer_' || n,
    pg_temp.ago((3000 - n) * 28)
FROM generate_series(1, 3000) n;
