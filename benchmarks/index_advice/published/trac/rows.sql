-- Trac keeps seconds for sessions, and microseconds for the rest.
CREATE FUNCTION pg_temp.seconds(days float8) RETURNS float8 LANGUAGE sql STABLE
    RETURN extract(epoch FROM current_setting('load.now')::timestamptz)::float8 - days * 86400;
CREATE FUNCTION pg_temp.ago(days float8) RETURNS int8 LANGUAGE sql STABLE
    RETURN pg_temp.seconds(days) * 1e6;
CREATE FUNCTION pg_temp.words(count int) RETURNS text LANGUAGE sql
    RETURN (SELECT string_agg(pg_temp.term(n), ' ')
            FROM (SELECT (20000 ^ random())::int n FROM generate_series(1, count)) draws);
-- The first 60 of the 4,000 users are developers.
CREATE FUNCTION pg_temp.developer() RETURNS text LANGUAGE sql
    RETURN 'user' || pg_temp.skewed(60, 2);
CREATE FUNCTION pg_temp.anyone() RETURNS text LANGUAGE sql
    RETURN 'user' || pg_temp.skewed(4000, 3);

INSERT INTO permission SELECT 'user' || n, 'developers' FROM generate_series(1, 60) n;
INSERT INTO permission VALUES ('developers', 'TICKET_ADMIN'), ('developers', 'WIKI_ADMIN');
TRUNCATE component, milestone, version;
INSERT INTO component SELECT 'component' || n, 'user' || n, '' FROM generate_series(1, 40) n;
-- A release every two months: 60 are out, and 5 are planned.
INSERT INTO milestone
SELECT 'milestone' || n, due, CASE WHEN n <= 60 THEN due ELSE 0 END, pg_temp.words(20)
FROM generate_series(1, 65) n, pg_temp.ago((60.5 - n) * 60) due;
INSERT INTO version
SELECT n || '.0', pg_temp.ago((60.5 - n) * 60), '' FROM generate_series(1, 60) n;

-- Most new tickets are still open, and a few of every age.
CREATE TEMP TABLE draft AS
SELECT n, age, 60 - (age / 60)::int AS release, random() < 0.04 + 0.7 * exp(-age / 70) AS open,
    pg_temp.skewed(14, 3) + (random() < 0.01)::int * pg_temp.skewed(60, 1) AS changes,
    (age * random() ^ 5)::float8 AS span, pg_temp.anyone() AS reporter,
    pg_temp.developer() AS owner, random() AS luck
FROM generate_series(1, 36000) n, LATERAL (SELECT (36001 - n) / 10.0::float8) days (age);
-- A ticket's row lies where its last change put it.
INSERT INTO ticket
SELECT n, (ARRAY['defect', 'enhancement', 'task'])[pg_temp.skewed(3, 2.5)],
    pg_temp.ago(age), pg_temp.ago(age - span), 'component' || pg_temp.skewed(40, 2.5), NULL,
    (ARRAY['major', 'minor', 'critical', 'trivial', 'blocker'])[pg_temp.skewed(5, 3)],
    CASE WHEN NOT open OR luck > 0.45 THEN owner ELSE '' END, reporter,
    CASE WHEN random() < 0.3 THEN pg_temp.anyone() || ', ' || pg_temp.anyone() ELSE '' END,
    greatest(release, 1) || '.0',
    CASE WHEN random() < 0.3 THEN ''
        WHEN open THEN 'milestone' || 60 + pg_temp.skewed(5, 2)
        ELSE 'milestone' || least(61, release + pg_temp.skewed(2, 2)) END,
    CASE WHEN NOT open THEN 'closed' WHEN luck <= 0.45 THEN 'new' WHEN luck < 0.8 THEN 'assigned'
        WHEN luck < 0.93 THEN 'accepted' ELSE 'reopened' END,
    CASE WHEN open THEN '' ELSE
        (ARRAY['fixed', 'duplicate', 'invalid', 'wontfix', 'worksforme'])[pg_temp.skewed(5, 3)] END,
    pg_temp.words(4 + pg_temp.skewed(6, 1)), pg_temp.words(15 + pg_temp.skewed(220, 3)),
    CASE WHEN random() < 0.4 THEN pg_temp.term(1000 + pg_temp.skewed(150, 2)) ELSE '' END
FROM draft ORDER BY age - span DESC, n;
SELECT setval('ticket_id_seq', 36000);
INSERT INTO ticket_custom
SELECT n, name, value FROM draft, LATERAL (VALUES
    ('platform', (ARRAY['all', 'linux', 'windows', 'macos', 'bsd'])[pg_temp.skewed(5, 3)]),
    ('reviewer', CASE WHEN luck > 0.7 THEN pg_temp.developer() ELSE '' END),
    ('parent', CASE WHEN n % 9 = 0 THEN (1 + n / 60 * 60)::text ELSE '' END)) fields (name, value);

-- Every change has a row for its comment, even an empty one, and a row for each changed field.
CREATE TEMP TABLE change AS
SELECT n, k, k = changes AS last,
    pg_temp.ago(age - span * (k::float8 / changes)) - changes + k AS time,
    CASE WHEN random() < 0.4 THEN owner WHEN random() < 0.5 THEN reporter
        ELSE pg_temp.anyone() END AS author,
    CASE WHEN random() < 0.8 THEN pg_temp.words(4 + pg_temp.skewed(80, 3)) ELSE '' END AS comment
FROM draft, generate_series(1, changes) k;
INSERT INTO ticket_change
SELECT n, c.time, author, field, old, new FROM change c JOIN ticket t ON id = n, LATERAL (VALUES
    (true, 'comment', k::text, comment),
    (k = 1 AND owner <> '', 'owner', '', owner),
    (k = 2 AND milestone <> '', 'milestone', '', milestone),
    (k = 3 AND cc <> '', 'cc', '', cc),
    (last AND status <> 'new', 'status', 'new', status),
    (last AND status = 'closed', 'resolution', '', resolution)) fields (made, field, old, new)
WHERE made ORDER BY c.time, n, field;

-- A few pages get most of the edits.
INSERT INTO wiki
SELECT 'Guide/Page' || page, row_number() OVER (PARTITION BY page ORDER BY n), time,
    pg_temp.developer(), pg_temp.words(40 + pg_temp.skewed(400, 2)), pg_temp.words(4), 0
FROM (SELECT n, CASE WHEN n <= 900 THEN n ELSE pg_temp.skewed(900, 3) END AS page,
          pg_temp.ago((7001 - n) / 2.0) AS time FROM generate_series(1, 7000) n) edits ORDER BY n;
INSERT INTO attachment
SELECT CASE WHEN wiki THEN 'wiki' ELSE 'ticket' END,
    CASE WHEN wiki THEN 'Guide/Page' || pg_temp.skewed(900, 2) ELSE n::text END,
    pg_temp.term(n) || '-' || n || '-' || k || '.patch', pg_temp.skewed(200000, 4), time,
    pg_temp.words(pg_temp.skewed(8, 1)), author
FROM (SELECT *, random() < 0.05 AS wiki FROM change WHERE random() < 0.11) c ORDER BY time, n;

-- Visitors' sessions are kept for 90 days.
INSERT INTO session
SELECT 'user' || n, 1, pg_temp.seconds(random() ^ 2 * n / 4) FROM generate_series(1, 4000) n
UNION ALL
SELECT left(md5(n::text), 24), 0, pg_temp.seconds(90 - n / 400.0) FROM generate_series(1, 35999) n;
INSERT INTO session_attribute
SELECT sid, authenticated, name, value FROM session, LATERAL (VALUES
    (authenticated = 1, 'name', sid),
    (authenticated = 1, 'email', sid || '@example.org'),
    (sid ~ '[0-7]$', 'timeline.lastvisit', last_visit || '000000'),
    (sid ~ '[0-7]$', 'timeline.nextlastvisit', '0'),
    (sid !~ '[0-4]$', 'query_href', '/query?status=!closed&order=priority'),
    (sid !~ '[0-4]$', 'query_time', last_visit::text)) attributes (kept, name, value)
WHERE kept;
INSERT INTO auth_cookie
SELECT md5('cookie' || n), pg_temp.anyone(), '192.0.2.1', pg_temp.seconds(10 - n / 150.0)
FROM generate_series(1, 1499) n;
INSERT INTO notify_subscription (time, changetime, class, sid, authenticated, distributor, priority,
    adverb)
SELECT pg_temp.ago(n / 4.0), pg_temp.ago(n / 4.0), class, 'user' || n, 1, 'email', priority,
    'always'
FROM generate_series(1, 4000) n, LATERAL (VALUES
    (n % 3 = 0, 'TicketOwnerSubscriber', 1), (n % 2 = 0, 'TicketReporterSubscriber', 2),
    (n % 4 = 0, 'CarbonCopySubscriber', 3), (n % 5 = 0, 'TicketPreviousUpdatersSubscriber', 4),
    (n <= 5, 'NewTicketSubscriber', 5)) rules (chosen, class, priority)
WHERE chosen;
