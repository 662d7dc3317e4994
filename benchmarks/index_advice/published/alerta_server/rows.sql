CREATE FUNCTION pg_temp.ago(days float8) RETURNS timestamp LANGUAGE sql STABLE
    RETURN date_trunc('milliseconds',
        current_setting('load.now')::timestamp - days * interval '1 day');
CREATE FUNCTION pg_temp.id(kind text, n int8) RETURNS text LANGUAGE sql STABLE
    RETURN md5(kind || n::text)::uuid::text;
CREATE FUNCTION pg_temp.words(count int) RETURNS text LANGUAGE sql
    RETURN (SELECT string_agg(pg_temp.term(n), ' ')
            FROM (SELECT (8000 ^ random())::int n FROM generate_series(1, count)) draws);
CREATE FUNCTION pg_temp.operator() RETURNS text LANGUAGE sql
    RETURN 'user' || pg_temp.skewed(40, 2) || '@example.org';

-- The first 40 users are staff, who see every customer. The others see their own.
INSERT INTO users (id, name, login, email, password, status, roles, attributes, create_time,
    last_login, text, update_time, email_verified)
SELECT pg_temp.id('user', n), initcap(pg_temp.words(2)), login, login,
    current_setting('load.password'), 'active', '{user}', '{}', pg_temp.ago(900 - n),
    pg_temp.ago(60 * random() ^ 3), '', pg_temp.ago(900 - n), true
FROM generate_series(1, 600) n, LATERAL (SELECT 'user' || n || '@'
    || CASE WHEN n > 40 THEN 'tenant' || 1 + n % 12 || '.' ELSE '' END || 'example.org') l (login);
INSERT INTO customers (id, match, customer)
SELECT pg_temp.id('customer', n), 'tenant' || n || '.example.org', 'tenant' || n
FROM generate_series(1, 12) n
UNION ALL SELECT pg_temp.id('customer', 0), 'example.org', '*';
INSERT INTO groups (id, name, users, text, update_time)
SELECT pg_temp.id('group', team), 'team' || team, array_agg(pg_temp.id('user', n) ORDER BY n),
    pg_temp.words(4), pg_temp.ago(team)
FROM generate_series(1, 50) team, generate_series(1, 600) n
WHERE pg_temp.draw(n, team) < 0.03 GROUP BY team ORDER BY team;
INSERT INTO perms (id, match, scopes)
SELECT pg_temp.id('perm', n), 'team' || n, '{read,write:alerts,write:blackouts}'
FROM generate_series(1, 50, 3) n;
-- Key 0 is the administrator's. Each customer's agents share one of the next twelve.
INSERT INTO keys (id, key, "user", scopes, text, expire_time, count, last_used_time, customer)
SELECT pg_temp.id('key', n), md5('secret' || n),
    CASE WHEN n = 0 THEN 'user1@example.org' ELSE pg_temp.operator() END,
    CASE WHEN n = 0 THEN '{admin,read,write}' ELSE '{read,write}' END::text[], pg_temp.words(3),
    pg_temp.ago(CASE WHEN n <= 12 THEN -300 ELSE 500 * random() - 365 END),
    pg_temp.skewed(100000, 5), pg_temp.ago(200 * random() ^ 2),
    CASE WHEN n > 0 THEN 'tenant' || 1 + (n - 1) % 12 END
FROM generate_series(0, 900) n;

CREATE TEMP TABLE host AS
SELECT n AS host,
    (ARRAY['web', 'api', 'db', 'cache', 'queue', 'edge'])[pg_temp.skewed(6, 1.5)] || '-'
        || left(md5('host' || n), 7) AS resource,
    (ARRAY['Production', 'Staging', 'Development', 'Lab'])[pg_temp.skewed(4, 2.6)] AS environment,
    CASE WHEN random() > 0.1 THEN 'tenant' || pg_temp.skewed(12, 2.2) END AS customer,
    'service' || pg_temp.skewed(120, 2) AS service, 'region' || pg_temp.skewed(8, 2) AS region,
    'cluster' || pg_temp.skewed(300, 1.5) AS cluster
FROM generate_series(1, 14000) n;
-- Alerta keeps one row for a check on a host. Its two events replace each other.
CREATE TEMP TABLE draft AS
SELECT row_number() OVER (ORDER BY host, kind) AS n, host, kind
FROM (SELECT DISTINCT pg_temp.skewed(14000, 1.6) AS host, pg_temp.skewed(60, 2) AS kind
      FROM generate_series(1, 48000)) drawn;
-- Live alerts keep arriving. Housekeeping expires even a closed one, unless it has no timeout.
CREATE TEMP TABLE state AS
SELECT draft.*, age, timeout, status, changes,
    age + 0.01 + 20 * pg_temp.draw(n, 6) ^ 4 AS born,
    CASE WHEN status = 'closed' OR status = 'expired' AND pg_temp.draw(n, 7) < 0.6 THEN 'normal'
        WHEN age < 7 AND pg_temp.draw(n, 8) < 0.15 THEN 'informational'
        ELSE (ARRAY['warning', 'minor', 'major', 'critical'])
            [1 + floor(4 * pg_temp.draw(n, 9) ^ 1.8)] END AS severity,
    (ARRAY['Disk', 'Load', 'Memory', 'Http', 'Replica', 'Queue', 'Link', 'Cert', 'Job', 'Pool'])
        [1 + kind % 10] AS "group"
FROM draft,
    LATERAL (SELECT pg_temp.draw(n, 1)) a (luck),
    LATERAL (SELECT CASE WHEN luck < 0.025 THEN 0.8 * pg_temp.draw(n, 2) ^ 3
        ELSE 90 * pg_temp.draw(n, 2) ^ 1.1 END) b (age),
    LATERAL (SELECT CASE WHEN pg_temp.draw(n, 3) < 0.3 THEN 0 ELSE 86400 END) c (timeout),
    LATERAL (SELECT CASE WHEN luck < 0.016 THEN 'open' WHEN luck < 0.023 THEN 'ack'
        WHEN luck < 0.025 THEN 'shelved' WHEN timeout = 0 OR age < 1 THEN 'closed'
        ELSE 'expired' END) d (status),
    LATERAL (SELECT 3 + floor(5 * pg_temp.draw(n, 4) ^ 1.5)::int
        + (pg_temp.draw(n, 5) < 0.03)::int * (n % 70)::int) e (changes);
-- Rows lie only roughly by age, as new ones take the room of those that were deleted.
INSERT INTO alerts (id, resource, event, environment, severity, correlate, status, service,
    "group", value, text, tags, attributes, origin, type, create_time, timeout, raw_data, customer,
    duplicate_count, repeat, previous_severity, trend_indication, receive_time, last_receive_id,
    last_receive_time, update_time, history)
SELECT pg_temp.id('alert', n), resource, event, environment, severity,
    ARRAY["group" || kind || 'Degraded', "group" || kind || 'Failed'], status,
    ARRAY[service] || CASE WHEN host % 5 = 0 THEN ARRAY['platform'] END, "group",
    pg_temp.skewed(100, 1) || '%', pg_temp.words(5 + (n % 8)::int),
    ARRAY[region, cluster] || CASE WHEN n % 9 = 0 THEN ARRAY['paged'] END,
    jsonb_build_object('region', region, 'cluster', cluster, 'ip', '192.0.2.' || host % 250,
        'runbook', 'https://wiki.example.org/checks/' || kind)
        || CASE WHEN n % 12 = 0 THEN jsonb_build_object('ticket', 'OPS-' || n / 36) ELSE '{}' END,
    'monitor/' || cluster, 'exceptionAlert', pg_temp.ago(born), timeout,
    jsonb_build_object('host', resource, 'check', event, 'trace', md5(n::text), 'node', cluster,
        'graph', 'https://graphs.example.org/d/' || md5(resource) || '?panel=' || kind)::text,
    customer, pg_temp.skewed(400, 6) - 1,
    n % 4 > 0, 'minor', 'lessSevere', pg_temp.ago(born), pg_temp.id('receipt', n),
    pg_temp.ago(age), pg_temp.ago(CASE status WHEN 'shelved' THEN age / 10 ELSE age END),
    ARRAY(SELECT ROW(pg_temp.id('change', n * 100 + step), event,
            CASE WHEN step = 1 THEN severity ELSE 'minor' END,
            CASE WHEN step = 1 THEN status ELSE 'open' END, (n + step * 7) % 100 || '%',
            'check ' || kind || ' crossed its threshold on ' || resource,
            CASE WHEN step = changes THEN 'new' WHEN step > 1 OR status = 'open' THEN 'severity'
                WHEN status = 'shelved' THEN 'shelve' WHEN status = 'closed' THEN 'close'
                ELSE status END,
            pg_temp.ago(age + (born - age) * (step - 1) / (changes - 1)), 'user2@example.org',
            CASE WHEN step > 1 THEN timeout WHEN status = 'shelved' THEN 7200
                WHEN status = 'ack' THEN 0 ELSE timeout END)::history
        FROM generate_series(1, changes) step)
FROM (SELECT *, "group" || kind || CASE WHEN n % 3 = 0 THEN 'Failed' ELSE 'Degraded' END AS event
      FROM state JOIN host USING (host) ORDER BY age + 15 * pg_temp.draw(n, 10) DESC, n) placed;

-- Notes outlive their alerts.
INSERT INTO notes (id, text, "user", attributes, type, create_time, alert, customer)
SELECT pg_temp.id('note', note), pg_temp.words(4 + pg_temp.skewed(20, 2)), pg_temp.operator(),
    jsonb_build_object('resource', resource, 'environment', environment), 'alert',
    pg_temp.ago((15000 - note) / 60.0), pg_temp.id('alert', n + (note < 9000)::int * 100000),
    customer
FROM (SELECT note, pg_temp.skewed(44000, 1) AS n FROM generate_series(1, 15000) note) drawn
    JOIN draft USING (n) JOIN host USING (host) ORDER BY note;
-- Deployments silence their hosts for a while, and nobody deletes a blackout that has ended.
INSERT INTO blackouts (id, priority, environment, service, resource, tags, customer, start_time,
    end_time, duration, "user", create_time, text)
SELECT pg_temp.id('blackout', n), CASE WHEN n % 8 = 0 THEN 3 ELSE 2 END, environment,
    CASE WHEN n % 8 = 0 THEN ARRAY[service] ELSE '{}' END, CASE WHEN n % 8 > 0 THEN resource END,
    '{}', customer, pg_temp.ago(age), pg_temp.ago(age - hours / 24.0), hours * 3600,
    pg_temp.operator(), pg_temp.ago(greatest(age, 0.1)), pg_temp.words(5)
FROM (SELECT n, (7980 - n) / 12.0 AS age, pg_temp.skewed(72, 6) AS hours,
          pg_temp.skewed(14000, 1) AS host FROM generate_series(1, 8000) n) drawn
    JOIN host USING (host) ORDER BY n;
INSERT INTO heartbeats (id, origin, tags, attributes, type, create_time, timeout, receive_time,
    customer)
SELECT pg_temp.id('heartbeat', host), 'agent/' || resource, ARRAY[region],
    jsonb_build_object('environment', environment), 'Heartbeat', pg_temp.ago(age + 0.000002), 3600,
    pg_temp.ago(age), customer
FROM host, LATERAL (SELECT pg_temp.draw(host, 11) * CASE WHEN host % 30 = 0 THEN 60 ELSE 0.01 END)
    seen (age)
WHERE host <= 2500 ORDER BY host;
