-- Rows go in by time, so that flows share pages as they do on a live server.
-- Skips the checks of foreign keys, to load faster.
SET LOCAL session_replication_role = replica;

CREATE FUNCTION pg_temp.ago(minutes float8) RETURNS timestamptz LANGUAGE sql STABLE
    RETURN current_setting('load.now')::timestamptz - minutes * interval '1 minute';
CREATE FUNCTION pg_temp.key(kind text, n int8) RETURNS uuid LANGUAGE sql IMMUTABLE
    RETURN md5(kind || n::text)::uuid;
-- Prefect gives states, task runs and events keys that rise with time.
CREATE FUNCTION pg_temp.key7(at timestamptz, kind text, n int8) RETURNS uuid LANGUAGE sql STABLE
    RETURN (lpad(to_hex((date_part('epoch', at) * 1000)::int8), 12, '0') || '7'
        || left(md5(kind || n::text), 19))::uuid;
CREATE FUNCTION pg_temp.word(n int8) RETURNS text LANGUAGE sql IMMUTABLE
    RETURN translate(left(md5(n::text), 7), '0123456789', 'ghiklmnopr');

INSERT INTO work_pool (id, created, updated, name, type, default_queue_id, status)
SELECT pg_temp.key('pool', n), pg_temp.ago(9e4), pg_temp.ago(9e4), 'pool-' || n, 'process',
    pg_temp.key('queue', n), 'READY'
FROM generate_series(0, 3) n;
INSERT INTO work_queue (id, created, updated, name, work_pool_id, priority, concurrency_limit,
    last_polled, status)
SELECT pg_temp.key('queue', n), pg_temp.ago(9e4), pg_temp.ago(1),
    (ARRAY['default', 'batch', 'backfill'])[1 + n / 4], pg_temp.key('pool', n % 4), 1 + n / 4,
    CASE WHEN n >= 8 THEN 40 END, pg_temp.ago(0.1), 'READY'
FROM generate_series(0, 11) n;
INSERT INTO worker (id, created, updated, name, last_heartbeat_time, work_pool_id,
    heartbeat_interval_seconds, status)
SELECT pg_temp.key('worker', n), pg_temp.ago(9e4), pg_temp.ago(seen), 'worker-' || n,
    pg_temp.ago(seen), pg_temp.key('pool', n % 4), 30,
    CASE WHEN n < 8 THEN 'ONLINE' ELSE 'OFFLINE' END::worker_status
FROM generate_series(0, 119) n, LATERAL (SELECT CASE WHEN n < 8 THEN 0.1 ELSE n * 300 END) _ (seen);
INSERT INTO flow (id, created, updated, name, labels)
SELECT pg_temp.key('flow', n), pg_temp.ago(9e4 - n), pg_temp.ago(9e4 - n),
    (ARRAY['ingest-', 'transform-', 'report-', 'train-'])[1 + n % 4] || pg_temp.word(n), '{}'
FROM generate_series(0, 249) n;
INSERT INTO variable (id, created, updated, name, value)
SELECT pg_temp.key('variable', n), pg_temp.ago(9e4), pg_temp.ago(9e4), 'setting_' || n, to_jsonb(n)
FROM generate_series(0, 59) n;

CREATE TEMP TABLE plan AS
SELECT n, n % 250 AS flow, queue, (ARRAY['default', 'batch', 'backfill'])[1 + queue / 4] queue_name,
    jsonb_build_array(CASE WHEN n % 5 = 4 THEN 'staging' ELSE 'prod' END,
        'team-' || floor(25 * pg_temp.draw(n, 2) ^ 2)) AS tags
FROM generate_series(0, 399) n,
    LATERAL (SELECT floor(12 * pg_temp.draw(n, 1) ^ 2)::int) _ (queue);
INSERT INTO deployment (id, created, updated, name, tags, flow_id, version, entrypoint,
    work_queue_name, work_queue_id, last_polled, status, labels, parameter_openapi_schema)
SELECT pg_temp.key('deployment', n), pg_temp.ago(8e4 - n), pg_temp.ago(1),
    'deploy-' || pg_temp.word(1000 + n), tags, pg_temp.key('flow', flow), '1.' || n % 9,
    'flows/main.py:run', queue_name, pg_temp.key('queue', queue), pg_temp.ago(0.1), 'READY', '{}',
    '{"type": "object", "title": "Parameters", "properties": {"batch": {"type": "integer"}}}'
FROM plan ORDER BY n;
INSERT INTO deployment_schedule (id, created, updated, schedule, active, deployment_id)
SELECT pg_temp.key('schedule', n), pg_temp.ago(8e4), pg_temp.ago(8e4),
    jsonb_build_object('interval', least(86400, 1800 * (1 + n / 2)), 'timezone', 'UTC',
        'anchor_date', pg_temp.ago(8e4 + n * 7)),
    n % 20 < 18, pg_temp.key('deployment', n)
FROM generate_series(0, 399, 2) n;

-- A few deployments run often. A tenth of the runs are started by hand, or as subflows.
CREATE TEMP TABLE run AS
SELECT r AS n, pg_temp.key('run', r) AS id, plan.n AS plan, flow, queue, queue_name, tags, due,
    r % 10 > 0 AS deployed, state::state_type,
    pg_temp.word(2000 + r % 311) || '-' || pg_temp.word(3000 + r % 353) AS name,
    CASE WHEN state <> 'SCHEDULED' THEN due + interval '8 seconds' END AS began,
    CASE WHEN state NOT IN ('SCHEDULED', 'RUNNING', 'PAUSED')
        THEN due + interval '10 seconds' + 100 * pg_temp.draw(r, 5) * interval '1 second' END ended,
    least(120, floor(0.85 / (pg_temp.draw(r, 6) + 1e-6) ^ 0.6))::int AS tasks
FROM generate_series(1, 18000) r JOIN plan ON n = floor(400 * pg_temp.draw(r, 3) ^ 3),
    LATERAL (SELECT pg_temp.ago(2 + (18000 - r) * 2.4) AS due, pg_temp.draw(r, 4) AS luck) a,
    LATERAL (SELECT CASE
        WHEN r > 17850 AND r % 10 > 0 AND luck < 0.4 THEN 'SCHEDULED'
        WHEN r > 17900 AND luck < 0.65 OR luck > 0.999 THEN 'RUNNING'
        WHEN luck > 0.9985 THEN 'PAUSED'
        WHEN luck > 0.985 THEN 'CANCELLED'
        WHEN luck > 0.975 THEN 'CRASHED'
        WHEN luck > CASE WHEN n % 7 = 3 THEN 0.75 ELSE 0.95 END THEN 'FAILED'
        ELSE 'COMPLETED' END AS state) b
ORDER BY r;
CREATE TEMP TABLE step AS
SELECT run.n AS run, k, at, type, pg_temp.key7(at, 'state', run.n * 4 + k) AS id,
    CASE WHEN k = 0 AND state = 'SCHEDULED' THEN 'Late' ELSE initcap(type::text) END AS name,
    type = state AS last
FROM run, LATERAL (VALUES (0, due, 'SCHEDULED'::state_type), (1, began - interval '3 s', 'PENDING'),
    (2, began, 'RUNNING'), (3, coalesce(ended, began + interval '1 s'), state)) _ (k, at, type)
WHERE at IS NOT NULL AND (k > 0 OR deployed) AND (k < 3 OR state <> 'RUNNING');
CREATE TEMP TABLE task AS
SELECT run.n * 200 + k AS n, pg_temp.key7(at, 'task', run.n * 200 + k) AS id, run.n AS run, k, at,
    run.id AS run_id, (ARRAY['load_', 'extract_', 'check_'])[1 + k % 3] || pg_temp.word(flow) name,
    CASE WHEN k < tasks THEN 'COMPLETED' WHEN state = 'PAUSED' THEN 'COMPLETED' ELSE state END state,
    CASE WHEN k % 4 = 2 THEN '["warehouse"]' ELSE '[]' END::jsonb AS tags
FROM run, generate_series(1, tasks) k, LATERAL (SELECT began + k * interval '0.4 s') _ (at)
WHERE began IS NOT NULL;
ANALYZE plan, run, step, task;

INSERT INTO flow_run (id, created, updated, name, state_type, state_name, state_id, state_timestamp,
    run_count, expected_start_time, next_scheduled_start_time, start_time, end_time, total_run_time,
    flow_version, parameters, idempotency_key, empirical_policy, tags, auto_scheduled, flow_id,
    deployment_id, parent_task_run_id, work_queue_name, work_queue_id, deployment_version, labels)
SELECT r.id, due, s.at, r.name, r.state, s.name, s.id, s.at, (began IS NOT NULL)::int, due,
    CASE WHEN began IS NULL THEN due END, began, ended, coalesce(ended - began, '0'),
    md5(flow::text), jsonb_build_object('batch', r.n),
    CASE WHEN auto THEN format('scheduled %s %s', pg_temp.key('deployment', plan), due) END,
    '{"retries": 0, "retry_delay": 0, "pause_keys": [], "resuming": false}',
    CASE WHEN auto THEN r.tags || '["auto-scheduled"]' ELSE r.tags END, auto,
    pg_temp.key('flow', flow), CASE WHEN deployed THEN pg_temp.key('deployment', plan) END, t.id,
    CASE WHEN deployed THEN queue_name END, CASE WHEN deployed THEN pg_temp.key('queue', queue) END,
    CASE WHEN deployed THEN '1.' || plan % 9 END,
    jsonb_build_object('prefect.flow.id', pg_temp.key('flow', flow))
FROM run r JOIN step s ON s.run = r.n AND last
    LEFT JOIN task t ON t.n = (r.n - 1) * 200 + 1 AND r.n % 20 = 0,
    LATERAL (SELECT deployed AND plan % 2 = 0) _ (auto)
ORDER BY r.n;
INSERT INTO flow_run_state (id, created, updated, type, timestamp, name, state_details, flow_run_id)
SELECT s.id, at, at, type, at, s.name, jsonb_build_object('flow_run_id', r.id)
    || CASE WHEN k = 0 THEN jsonb_build_object('scheduled_time', due) ELSE '{}' END, r.id
FROM step s JOIN run r ON r.n = run ORDER BY run, k;
INSERT INTO task_run (id, created, updated, name, state_type, state_name, state_id, state_timestamp,
    run_count, flow_run_run_count, expected_start_time, start_time, end_time, total_run_time,
    task_key, dynamic_key, empirical_policy, task_inputs, tags, flow_run_id, labels)
SELECT id, at, done, name || '-' || left(md5(n::text), 3), state, initcap(state::text),
    pg_temp.key7(done, 'task state', n * 3 + 2), done, 1, 1, at, at,
    CASE WHEN state <> 'RUNNING' THEN done END, done - at, name, k,
    '{"retries": 0, "retry_delay": 0}', '{"rows": []}', tags, run_id, '{}'
FROM task, LATERAL (SELECT at + interval '0.3 s') _ (done) ORDER BY n;
INSERT INTO task_run_state (id, created, updated, type, timestamp, name, task_run_id)
SELECT pg_temp.key7(stamp, 'task state', n * 3 + j), stamp, stamp, type, stamp,
    initcap(type::text), id
FROM task, LATERAL (VALUES (0, 'PENDING'::state_type), (1, 'RUNNING'), (2, state)) a (j, type),
    LATERAL (SELECT at + j * interval '0.15 s') b (stamp)
WHERE j <> 1 OR state <> 'RUNNING' ORDER BY n, j;
INSERT INTO log (id, created, updated, name, level, flow_run_id, task_run_id, message, timestamp)
SELECT pg_temp.key('log', n * 100 + j), stamp, stamp,
    CASE WHEN j % 2 = 0 THEN 'prefect.task_runs' ELSE 'prefect.flow_runs' END,
    CASE WHEN state = 'FAILED' AND j = 1 THEN 40 WHEN pg_temp.draw(n, 20 + j) < 0.04 THEN 30
        ELSE 20 END,
    run_id, CASE WHEN j % 2 = 0 THEN id END,
    format('%s processed %s rows of %s', name, n % 9973, pg_temp.word(n + j)), stamp
FROM task, generate_series(1, least(90, 1 + floor(1 / (pg_temp.draw(n, 7) + 1e-6) ^ 0.55))::int) j,
    LATERAL (SELECT at + j * interval '3 ms') _ (stamp)
ORDER BY n, j;
INSERT INTO artifact (id, created, updated, key, type, data, flow_run_id, task_run_id)
SELECT pg_temp.key('artifact', t.n), at, at, CASE WHEN flow % 3 > 0 THEN 'report-' || flow END,
    (ARRAY['markdown', 'markdown', 'table', 'progress'])[1 + flow % 4],
    to_json(repeat(t.name || ' ', 12)), run_id, t.id
FROM task t JOIN run r ON r.n = run WHERE pg_temp.draw(t.n, 8) < 0.15 ORDER BY t.n;
INSERT INTO artifact_collection (id, created, updated, key, latest_id, task_run_id, flow_run_id,
    type, data)
SELECT DISTINCT ON (key) md5(key)::uuid, created, updated, key, id, task_run_id, flow_run_id, type,
    data
FROM artifact WHERE key IS NOT NULL ORDER BY key, created DESC;

-- Events are kept for a week.
CREATE TEMP TABLE happened AS
SELECT s.id, at, 'prefect.flow-run.' || s.name AS event, 'prefect.flow-run.' || r.id AS resource_id,
    jsonb_build_object('prefect.resource.id', 'prefect.flow-run.' || r.id,
        'prefect.resource.name', r.name, 'prefect.state-type', type) AS resource,
    (SELECT jsonb_agg(jsonb_build_object('prefect.resource.role', role,
        'prefect.resource.id', format('prefect.%s.%s', role, key)))
     FROM (VALUES ('flow', pg_temp.key('flow', flow)),
        ('deployment', pg_temp.key('deployment', plan)),
        ('work-pool', pg_temp.key('pool', queue % 4))) _ (role, key)
     WHERE deployed OR role = 'flow') AS related,
    jsonb_build_object('validated_state', jsonb_build_object('type', type, 'name', s.name)) payload
FROM step s JOIN run r ON r.n = run WHERE at > pg_temp.ago(7 * 1440 + 20) AND k > 1
UNION ALL
SELECT pg_temp.key7(at, 'event', n), at, 'prefect.task-run.' || initcap(state::text),
    'prefect.task-run.' || id,
    jsonb_build_object('prefect.resource.id', 'prefect.task-run.' || id,
        'prefect.resource.name', name, 'prefect.state-type', state),
    jsonb_build_array(jsonb_build_object('prefect.resource.role', 'flow-run',
        'prefect.resource.id', 'prefect.flow-run.' || run_id)),
    jsonb_build_object('validated_state', jsonb_build_object('type', state))
FROM task WHERE at > pg_temp.ago(7 * 1440 + 20);
INSERT INTO events (id, created, updated, occurred, received, recorded, event, resource_id,
    resource, related, related_resource_ids, payload)
SELECT id, at, at, at, at, at, event, resource_id, resource, related,
    jsonb_path_query_array(related, '$[*]."prefect.resource.id"'), payload
FROM happened ORDER BY at, id;
INSERT INTO event_resources (id, created, updated, occurred, resource_id, resource_role, resource,
    event_id)
SELECT pg_temp.key(id::text, k), at, at, at, one ->> 'prefect.resource.id',
    coalesce(one ->> 'prefect.resource.role', ''),
    (one - 'prefect.resource.id' - 'prefect.resource.role')::json, id
FROM happened, jsonb_array_elements(resource || related) WITH ORDINALITY _ (one, k)
ORDER BY at, id, k;
