-- Rows go in by time, so that projects share pages as they do on a live site.

CREATE FUNCTION pg_temp.ago(days float8) RETURNS timestamptz LANGUAGE sql STABLE
    RETURN current_setting('load.now')::timestamptz - days * interval '1 day';
CREATE FUNCTION pg_temp.word(n int) RETURNS text LANGUAGE sql
    RETURN translate(left(md5(n::text), 7), '0123456789', 'ghiklmnopr');
CREATE FUNCTION pg_temp.words(count int) RETURNS text LANGUAGE sql
    RETURN (SELECT string_agg(pg_temp.word((5000 * random() ^ 2)::int), ' ')
            FROM generate_series(1, count));
CREATE FUNCTION pg_temp.key(kind text, n int8) RETURNS uuid LANGUAGE sql
    RETURN md5(kind || n)::uuid;

-- Team t has the users from 20 t - 19 to 20 t, and every tenth project from t on.
INSERT INTO auth_user (password, is_superuser, username, first_name, last_name, email, is_staff,
    is_active, date_joined, send_email_alerts, theme_preference, language)
SELECT current_setting('load.password'), false, address, '', '', address, false, true,
    pg_temp.ago(400 - n), n % 20 = 1, 'system', 'en'
FROM generate_series(1, 200) n, format('user%s@example.org', n) address;
INSERT INTO teams_team (id, name, visibility)
SELECT pg_temp.key('team', n), 'Team ' || n, 10 FROM generate_series(1, 10) n;
INSERT INTO teams_teammembership (role, accepted, team_id, user_id)
SELECT (n % 20 = 1)::int, true, pg_temp.key('team', (n + 19) / 20), n
FROM generate_series(1, 200) n;
INSERT INTO projects_project (name, slug, sentry_key, has_releases, alert_on_new_issue,
    alert_on_regression, alert_on_unmute, visibility, digested_event_count, next_quota_check,
    retention_max_event_count, team_id, stored_event_count, is_deleted, quota_exceeded_reason,
    issue_count, grouping_mechanism)
SELECT 'Service ' || n, 'service-' || n, pg_temp.key('project', n), true, true, true, true, 10,
    0, 0, 10000, pg_temp.key('team', (n - 1) % 10 + 1), 0, false, 'null', 0, 'bugsink-v2'
FROM generate_series(1, 40) n;
INSERT INTO projects_projectmembership (role, accepted, project_id, user_id)
SELECT (n = 1)::int, true, p, (p - 1) % 10 * 20 + n
FROM generate_series(1, 40) p, generate_series(1, 20) n ORDER BY p, n;
INSERT INTO bsmain_authtoken (token, created_at, description, is_project_bound, is_user_bound,
    debug_files_upload, events_read, issues_comment, issues_delete, issues_read, issues_triage,
    projects_manage, projects_read, releases_create, releases_read, teams_manage, teams_read)
VALUES (repeat('a', 40), pg_temp.ago(90), 'Scripts', false, false,
    false, true, true, false, true, true, false, true, true, true, false, true);
-- Each project has a release a day. Unlike events, releases never expire.
INSERT INTO releases_release (id, version, date_released, semver, is_semver, sort_epoch, project_id)
SELECT pg_temp.key('release', n * 100 + p), version, pg_temp.ago(91 - n), version, true, 0, p
FROM generate_series(-270, 90) n, generate_series(1, 40) p,
    format('%s.%s.0', (n >= 0)::int, (n + 1000) % 1000) version ORDER BY n, p;

CREATE TEMP TABLE faults AS
SELECT n, pg_temp.key('issue', n) AS issue, 1 + floor(40 * random() ^ 2.5)::int AS project,
    90.2 * (1 - n / 15001.0) AS age,
    initcap(pg_temp.word((150 * random() ^ 3)::int)) || 'Error' AS type,
    pg_temp.words(4 + n % 9) AS message, pg_temp.word((300 * random() ^ 2)::int) AS module,
    -- Most faults are seen once, and a few hundreds of times.
    least(floor((1 - random()) ^ -0.72), 700)::int AS size, random() AS fate
FROM generate_series(1, 15000) n;
-- A rare fault is over in days, and a common one goes on.
CREATE TEMP TABLE drawn AS
SELECT *, age - least(age, size) * random() * (k > 1)::int AS days, random() AS a, random() AS b
FROM faults, generate_series(1, size) k;
CREATE TEMP TABLE seen AS
SELECT *, pg_temp.ago(days) AS at, pg_temp.key('event', n * 1000 + k) AS event,
    row_number() OVER (PARTITION BY n ORDER BY days DESC, k) AS in_issue,
    row_number() OVER (PARTITION BY project ORDER BY days DESC, n, k) AS in_project,
    format('1.%s.0', floor(91 - days)) AS release, 'web' || floor(8 * a ^ 2) AS server,
    CASE WHEN b < 0.9 THEN 'production' ELSE 'staging' END AS environment,
    'user' || floor(600 * (a * 1000 - floor(a * 1000)) ^ 3) AS customer
FROM drawn;

-- People resolve or mute most faults that are over a week old.
INSERT INTO issues_issue (id, digest_order, last_seen, first_seen, digested_event_count,
    calculated_type, calculated_value, transaction, last_frame_filename, last_frame_module,
    last_frame_function, is_resolved, is_resolved_by_next_release, fixed_at, events_at, is_muted,
    unmute_on_volume_based_conditions, project_id, next_unmute_check, stored_event_count,
    is_deleted, is_resolved_unconditionally)
SELECT issue, row_number() OVER (PARTITION BY project ORDER BY n), last, pg_temp.ago(age), size,
    type, message, '/' || module, module || '.py', module, 'handle', resolved,
    resolved AND last > pg_temp.ago(1), '', releases, fate > 0.92, '[]', project, 0, size, false,
    resolved AND last <= pg_temp.ago(1)
FROM faults JOIN (SELECT n, max(at) AS last, string_agg(DISTINCT release || E'\n', '') AS releases
                  FROM seen GROUP BY n) s USING (n),
    LATERAL (SELECT fate < CASE WHEN last < pg_temp.ago(7) THEN 0.7 ELSE 0.2 END) r(resolved)
ORDER BY last, n;
INSERT INTO issues_grouping (grouping_key, issue_id, project_id, grouping_key_hash,
    grouping_mechanism)
SELECT 'fault' || n, issue, project, encode(sha256(('fault' || n)::bytea), 'hex'), 'none'
FROM faults ORDER BY n;
INSERT INTO events_event (id, digested_at, event_id, data, timestamp, platform, level, logger,
    transaction, server_name, release, dist, environment, sdk_name, sdk_version, calculated_type,
    calculated_value, last_frame_filename, last_frame_module, last_frame_function, digest_order,
    issue_id, project_id, grouping_id, ingested_at, irrelevance_for_retention, never_evict,
    project_digest_order)
SELECT event, at, md5(event::text)::uuid,
    json_build_object('platform', 'python', 'release', release, 'environment', environment,
        'exception', json_build_array(json_build_object('type', type, 'value', message,
            'stacktrace', json_build_object('frames', (
                SELECT json_agg(json_build_object('filename', module || '.py', 'lineno', 17 * f,
                                                  'function', pg_temp.word(n + f)))
                FROM generate_series(1, 2 + n % 6) f))))),
    at, 'python', 'error', '', '/' || module, server, release, '', environment, 'sentry.python',
    '2.0.0', type, message, module || '.py', module, 'handle', in_issue, issue, project, n, at,
    length(rtrim(ltrim((a * in_issue * 2)::int::bit(16)::text, '0'), '0')), in_issue = 1, in_project
FROM seen ORDER BY at, event;
INSERT INTO issues_turningpoint (timestamp, kind, metadata, comment, issue_id, triggering_event_id,
    user_id, project_id)
SELECT at, 1, '{}', '', issue, event, NULL, project FROM seen WHERE in_issue = 1
UNION ALL
SELECT last_seen, 2 + is_muted::int, '{}', '', id, NULL,
    (project_id - 1) % 10 * 20 + 1 + digest_order % 20, project_id
FROM issues_issue WHERE is_resolved OR is_muted ORDER BY 1, 2, 5;

INSERT INTO events_issueeventcountsperhour (bucket, count, digest_order, issue_id, project_id)
SELECT date_trunc('hour', at), count(*), max(in_issue), issue, project
FROM seen WHERE days < 90 GROUP BY 1, 4, 5 ORDER BY min(at), 4;
INSERT INTO events_projecteventcountsperhour (bucket, count, project_id)
SELECT bucket, sum(count), project_id FROM events_issueeventcountsperhour
GROUP BY 1, 3 ORDER BY 1, 3;
INSERT INTO events_installationeventcountsperhour (bucket, count)
SELECT bucket, sum(count) FROM events_projecteventcountsperhour GROUP BY 1 ORDER BY 1;

CREATE TEMP TABLE tagged AS
SELECT project, issue, event, in_issue, at, key, value FROM seen,
    LATERAL (VALUES ('release', release), ('server_name', server), ('environment', environment),
                    ('customer', customer)) t(key, value);
INSERT INTO tags_tagkey (key, mostly_unique, project_id)
SELECT DISTINCT key, false, project FROM tagged ORDER BY 3, 1;
INSERT INTO tags_tagvalue (value, key_id, project_id)
SELECT value, k.id, project
FROM tagged t JOIN tags_tagkey k ON (project_id, k.key) = (project, t.key)
GROUP BY 1, 2, 3 ORDER BY min(at), 2, 1;
ANALYZE tagged, tags_tagkey, tags_tagvalue;
CREATE TEMP TABLE linked AS
SELECT t.*, key_id, v.id FROM tagged t JOIN tags_tagkey k ON (project_id, k.key) = (project, t.key)
    JOIN tags_tagvalue v ON (key_id, v.value) = (k.id, t.value);
INSERT INTO tags_eventtag (digest_order, event_id, issue_id, project_id, value_id)
SELECT in_issue, event, issue, project, id FROM linked ORDER BY at, event, id;
INSERT INTO tags_issuetag (count, issue_id, key_id, project_id, value_id)
SELECT count(*), issue, key_id, project, id FROM linked GROUP BY 2, 3, 4, 5 ORDER BY min(at), 2, 5;

-- Two busy projects are close to their limit, so that each evicts events once in a run.
UPDATE projects_project p
SET digested_event_count = events, stored_event_count = events, issue_count = issues,
    next_quota_check = events + id * 37 % 200,
    retention_max_event_count = CASE WHEN id IN (2, 3) THEN events + 1 ELSE 20000 END
FROM (SELECT project, sum(size) AS events, count(*) AS issues FROM faults GROUP BY 1) f
WHERE project = p.id;
