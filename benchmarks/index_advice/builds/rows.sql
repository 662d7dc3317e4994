CREATE EXTENSION pg_trgm;
CREATE TABLE test_results_05 PARTITION OF test_results FOR VALUES FROM ('2025-05-01Z') TO ('2025-06-01Z');
CREATE TABLE test_results_06 PARTITION OF test_results FOR VALUES FROM ('2025-06-01Z') TO ('2025-07-01Z');
CREATE TABLE test_results_07 PARTITION OF test_results FOR VALUES FROM ('2025-07-01Z') TO ('2025-08-01Z');

-- A table that is updated and vacuumed has room in its pages, which HOT updates need.
ALTER TABLE accounts SET (fillfactor = 90);
ALTER TABLE runners SET (fillfactor = 90);
ALTER TABLE pipelines SET (fillfactor = 90);
ALTER TABLE jobs SET (fillfactor = 90);
ALTER TABLE cache_entries SET (fillfactor = 90);

-- Checking each row's foreign keys would be most of the time that loading takes.
SET LOCAL session_replication_role = replica;
SELECT setseed(0.57);

INSERT INTO accounts (login, email, last_seen_at)
SELECT pg_temp.word(g) || g, initcap(pg_temp.word(-g)) || g || '@example.com', pg_temp.at(random())
FROM generate_series(1, 20000) g;

INSERT INTO organisations (slug, concurrency)
SELECT 'org-' || g, 5 * pg_temp.skewed(20) FROM generate_series(1, 600) g;

INSERT INTO memberships (org_id, account_id, role)
SELECT DISTINCT pg_temp.popular(600), g, CASE WHEN g % 12 = 0 THEN 'admin' ELSE 'member' END
FROM generate_series(1, 20000) g, generate_series(0, g % 3) ORDER BY 2, 1;

INSERT INTO projects (org_id, name, settings, last_number, next_nightly_at, deleted_at)
SELECT pg_temp.popular(600), initcap(pg_temp.word(g)),
       jsonb_build_object('repository', 900000 + g, 'public', random() < 0.2, 'timeout', 3600), 0,
       CASE WHEN random() < 0.2 THEN pg_temp.at(0.9999 + random() / 180) END,
       CASE WHEN g % 25 = 7 THEN pg_temp.at(random()) END
FROM generate_series(1, 3000) g;

INSERT INTO runners (token, labels, contacted_at)
SELECT md5(g::text)::uuid,
       CASE WHEN g % 10 = 0 THEN '{macos}' WHEN g % 10 = 5 THEN '{linux,docker,gpu}'
            ELSE '{linux,docker}'::text[] END,
       pg_temp.at(CASE WHEN g > 1180 THEN 0.7 + random() / 10 ELSE 1 - random() / 1000 END)
FROM generate_series(1, 1200) g;

-- The last 200 pipelines are under way: a stage is running or queued, and later ones are blocked.
INSERT INTO pipelines (project_id, author_id, number, branch, sha, message, trigger, status,
                       created_at, finished_at)
SELECT project, author, row_number() OVER (PARTITION BY project ORDER BY g),
       CASE WHEN request IS NULL THEN 'main' ELSE 'feature/' || pg_temp.word(request) END,
       md5(g::text) || left(md5(g::text), 8), 'Fix ' || pg_temp.words(4, 6000),
       jsonb_strip_nulls(jsonb_build_object(
           'event', CASE WHEN request IS NULL THEN 'push' ELSE 'pull_request' END,
           'pull_request', request, 'delivery', md5((-g)::text))),
       CASE WHEN g > 49800 THEN 'running' WHEN r < 0.16 THEN 'failed'
            WHEN r < 0.22 THEN 'cancelled' ELSE 'passed' END::status,
       pg_temp.at(g / 5e4), CASE WHEN g <= 49800 THEN pg_temp.at((g + 2 + 9 * r) / 5e4) END
FROM (SELECT g, pg_temp.popular(3000) AS project, pg_temp.popular(20000) AS author, random() AS r,
             CASE WHEN random() < 0.6 THEN g / 100 + pg_temp.skewed(5) END AS request
      FROM generate_series(1, 50000) g) drawn
ORDER BY g;

UPDATE projects SET last_number = counted.n
FROM (SELECT project_id, count(*) AS n FROM pipelines GROUP BY 1) counted WHERE id = project_id;

INSERT INTO jobs (pipeline_id, project_id, runner_id, name, stage, status, labels, priority,
                  failure, queued_at, started_at, heartbeat_at, finished_at)
SELECT p.id, project_id, CASE WHEN has_started THEN pg_temp.popular(1200) END,
       (ARRAY['build', 'test', 'deploy'])[stage], stage, s::status,
       CASE WHEN project_id % 15 = 0 THEN '{macos}' WHEN project_id % 40 = 1 THEN '{linux,gpu}'
            ELSE '{linux}'::text[] END,
       (branch = 'main')::int,
       CASE WHEN s = 'failed' THEN 'Error: ' || pg_temp.words(6, 6000) || ' exited with code 1' END,
       CASE WHEN s <> 'blocked' THEN created_at END,
       CASE WHEN has_started THEN created_at + random() * interval '1 minute' END,
       CASE WHEN s = 'running' THEN pg_temp.at(1 - (p.id % 40 = 0)::int / 1000.0)
            WHEN has_started THEN finished_at END,
       CASE WHEN s IN ('passed', 'failed', 'cancelled')
            THEN coalesce(finished_at, created_at + interval '5 minutes') END
FROM pipelines p, generate_series(1, 3) stage,
     LATERAL (SELECT CASE WHEN p.status = 'passed' OR stage < 1 + p.id % 3 THEN 'passed'
                          WHEN p.status <> 'running' AND stage > 1 + p.id % 3 THEN 'cancelled'
                          WHEN p.status <> 'running' THEN p.status::text
                          WHEN stage > 1 + p.id % 3 THEN 'blocked'
                          WHEN p.id <= 49920 THEN 'running' ELSE 'queued' END) state (s),
     LATERAL (SELECT s IN ('running', 'passed', 'failed')) started (has_started)
ORDER BY p.id, stage;

-- Older logs have gone to object storage.
INSERT INTO log_chunks (job_id, position, content)
SELECT id, n, repeat(md5((id + n)::text) || E'\n', 6)
FROM jobs, generate_series(1, 1 + id::int % 6) n WHERE id > 140000 AND started_at IS NOT NULL;

INSERT INTO artifacts (id, job_id, path, size, expires_at, deleted_at)
SELECT md5(id::text)::uuid, id, 'dist/' || pg_temp.word(project_id::int) || '.tar.gz',
       1000 * pg_temp.skewed(200000), expires_at,
       CASE WHEN expires_at < '2025-06-30 12:00Z' THEN expires_at END
FROM jobs, LATERAL (SELECT CASE WHEN id % 50 > 0 THEN finished_at + interval '30 days' END)
               kept (expires_at)
WHERE status = 'passed' AND (stage = 1 OR id % 7 = 0) ORDER BY jobs.id;

INSERT INTO cache_entries (project_id, key, size, created_at, used_at)
SELECT pg_temp.popular(3000),
       (ARRAY['npm', 'pip', 'cargo', 'gradle'])[pg_temp.skewed(4)] || '-linux-' || md5(g::text),
       1000 * pg_temp.skewed(900000), pg_temp.at(0.9 + g / 25e4),
       pg_temp.at(0.9 + 0.1 * (g / 25e3) ^ random())
FROM generate_series(1, 25000) g;

INSERT INTO test_cases (project_id, name, quarantined_at)
SELECT 1 + (g - 1) / 12, format('tests/test_%s.py::test_%s', pg_temp.word(g / 4), pg_temp.word(g)),
       CASE WHEN random() < 0.01 THEN pg_temp.at(random()) END
FROM generate_series(1, 36000) g;

INSERT INTO test_results (created_at, job_id, case_id, outcome, milliseconds)
SELECT finished_at, id, (project_id - 1) * 12 + n,
       CASE WHEN status = 'failed' AND random() < 0.25 THEN 'failed'
            WHEN random() < 0.04 THEN 'skipped' ELSE 'passed' END,
       pg_temp.skewed(20000)
FROM jobs, generate_series(1, 12) n
WHERE name = 'test' AND status IN ('passed', 'failed') AND finished_at >= '2025-05-01Z'
ORDER BY id, n;

INSERT INTO daily_usage (day, project_id, seconds)
SELECT (finished_at AT TIME ZONE 'UTC')::date, project_id,
       sum(extract(epoch FROM finished_at - created_at))
FROM pipelines WHERE finished_at IS NOT NULL GROUP BY 1, 2 ORDER BY 1, 2;
