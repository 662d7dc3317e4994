CREATE FUNCTION pg_temp.ago(days float8) RETURNS timestamp LANGUAGE sql STABLE
    RETURN date_trunc('second', current_setting('load.now')::timestamp - days * interval '1 day');
CREATE FUNCTION pg_temp.id(kind text, n int8) RETURNS uuid LANGUAGE sql STABLE
    RETURN md5(kind || n::text)::uuid;
CREATE FUNCTION pg_temp.token(kind text, n int8) RETURNS text LANGUAGE sql STABLE
    RETURN left(encode(sha256((kind || n::text)::bytea), 'hex'), 40);

-- With no DMARC action, Mailman looks up no sender's policy.
UPDATE mailinglist SET dmarc_mitigate_action = 0, advertised = id % 7 > 0,
    created_at = pg_temp.ago(4000 - 9 * id), description = 'About ' || pg_temp.term(id),
    subscription_policy = CASE WHEN id % 5 = 4 THEN 2 ELSE 1 END,
    autorespond_owner = 2, autoresponse_owner_text = 'The owners will answer soon.';

-- 50,000 users have an address each, and some a second. The last 20,000 belong to strangers.
CREATE TEMP TABLE person AS
SELECT n, CASE WHEN n <= 50000 THEN n WHEN n <= 58000 THEN pg_temp.skewed(50000, 2) END AS user_id,
    pg_temp.term(pg_temp.skewed(3000, 2)) AS given,
    pg_temp.term(pg_temp.skewed(30000, 1)) AS family,
    'mail' || pg_temp.skewed(3000, 5) || '.example.net' AS host,
    pg_temp.ago(4000 * (1 - n / 78001.0)) AS since
FROM generate_series(1, 78000) n;
INSERT INTO preferences (id, preferred_language)
SELECT n, CASE WHEN n > 78000 AND random() < 0.3 THEN 'en' END FROM generate_series(1, 128000) n;
INSERT INTO "user" (id, display_name, password, _user_id, _created_on, is_server_owner,
    preferences_id)
SELECT n, initcap(given || ' ' || family), '$6$' || pg_temp.token('password', n),
    pg_temp.id('user', n), since, n % 9000 = 1, 78000 + n
FROM person WHERE n <= 50000 ORDER BY n;
INSERT INTO uid (uid) SELECT _user_id FROM "user" ORDER BY id;
INSERT INTO address (id, email, display_name, verified_on, registered_on, user_id, preferences_id)
SELECT n, given || '.' || family || n || '@' || host,
    CASE WHEN random() < 0.7 THEN initcap(given || ' ' || family) ELSE '' END,
    CASE WHEN user_id IS NOT NULL THEN since END, since, user_id, n
FROM person ORDER BY n;
-- Only those who have signed in to the web site have a preferred address.
UPDATE "user" SET _preferred_address_id = id WHERE id % 5 < 2;
INSERT INTO domain_owner SELECT id, id FROM domain;

-- Roles: member 1, owner 2, moderator 3, nonmember 4. A list's members joined over many years.
CREATE TEMP TABLE joined AS
SELECT row_number() OVER (ORDER BY pg_temp.draw(who, list * 4 + role), list, role, who) AS n, *,
    pg_temp.draw(who, -list) AS luck
FROM (SELECT DISTINCT l.id AS list, l.list_id, role,
          (first + floor(span * pg_temp.draw(k, l.id * 4 + role) ^ power))::int AS who
      FROM mailinglist l, LATERAL (VALUES
          (1, 22000 / l.id ^ 1.15, 1, 50000, 1.5), (2, 1 + l.id % 3, 1, 3000, 2),
          (3, l.id % 4, 1, 3000, 2), (4, 3000 / l.id ^ 0.8, 58001, 20000, 1)
      ) r (role, size, first, span, power), generate_series(1, size::int) k) pairs;
-- Delivery: 2 and 3 are digests. Status: 2 is paused by the member, and 3 by bounces.
INSERT INTO preferences (id, delivery_mode, delivery_status)
SELECT 128000 + n, CASE WHEN role = 1 AND luck > 0.88 THEN 2 + n % 2 WHEN role = 1 THEN 1 END,
    CASE WHEN role > 1 THEN NULL WHEN luck < 0.0008 THEN 3 WHEN luck < 0.05 THEN 2 END
FROM joined ORDER BY n;
INSERT INTO member (id, _member_id, role, list_id, moderation_action, address_id, user_id,
    preferences_id, bounce_score, last_bounce_received, last_warning_sent, total_warnings_sent)
SELECT n, pg_temp.id('member', n), role, list_id,
    CASE WHEN role IN (2, 3) THEN 3 WHEN role = 1 AND n % 60 = 0 THEN 0 END,
    CASE WHEN NOT as_user THEN who END, CASE WHEN as_user THEN who END, 128000 + n,
    CASE WHEN bounced THEN 1 + n % 4 ELSE 0 END,
    CASE WHEN bounced THEN pg_temp.ago(1 + 29 * random()) END,
    CASE WHEN disabled THEN pg_temp.ago(7.4 * random()) ELSE '0001-01-01' END,
    CASE WHEN disabled THEN 1 + n % 3 ELSE 0 END
FROM joined, LATERAL (SELECT role = 1 AND who % 5 < 2 AND n % 2 = 0, role = 1 AND luck < 0.0008,
    role = 1 AND (luck < 0.0008 OR who % 12 = 0)) f (as_user, disabled, bounced)
ORDER BY n;
INSERT INTO uid (uid) SELECT _member_id FROM member ORDER BY id;

INSERT INTO ban (email, list_id)
SELECT CASE WHEN n % 40 = 0 THEN '^.*@' ELSE pg_temp.term(n) || n || '@' END
    || 'bulk' || n || '.example.com', l.list_id
FROM (SELECT n, CASE WHEN n % 99 > 0 THEN pg_temp.skewed(400, 3) END AS list
      FROM generate_series(1, 9000) n) b LEFT JOIN mailinglist l ON l.id = list ORDER BY n;
INSERT INTO acceptablealias (mailing_list_id, alias)
SELECT id, 'old-' || list_name || '@' || mail_host FROM mailinglist WHERE id % 3 = 0 ORDER BY id;
INSERT INTO headermatch (mailing_list_id, position, header, pattern, chain)
SELECT id, k, 'x-spam-level', repeat('x', 9 - k), 'discard'
FROM mailinglist, generate_series(0, id % 4 - 1) k ORDER BY id, k;
-- Nothing deletes these. Type 1 answers a held post, and 3 a letter to the owners.
INSERT INTO autoresponserecord (address_id, mailing_list_id, response_type, date_sent)
SELECT CASE WHEN n % 4 = 0 THEN pg_temp.skewed(50000, 2) ELSE 58000 + pg_temp.skewed(20000, 3) END,
    pg_temp.skewed(400, 3), CASE WHEN n % 4 = 0 THEN 3 ELSE 1 END, pg_temp.ago(1501 - n / 40.0)
FROM generate_series(1, 60000) n;

CREATE TEMP TABLE held AS
SELECT row_number() OVER (ORDER BY age DESC, j.n) AS n, list, list_id, email, age,
    '<' || md5('held' || j.n) || '@' || split_part(email, '@', 2) || '>' AS message_id
FROM joined j JOIN address a ON a.id = who, LATERAL (SELECT 180.05 * pg_temp.draw(j.n, 1)) d (age)
WHERE role = 4 AND luck < 0.25;
-- Bounces are kept for 30 days.
CREATE TEMP TABLE bounced AS
SELECT row_number() OVER (ORDER BY age DESC, j.n, k) AS n, list_id, email, age,
    '<' || md5('bounce' || j.n || '.' || k) || '@relay.example.net>' AS message_id
FROM joined j JOIN address a ON a.id = who, generate_series(1, 1 + j.n % 4) k,
    LATERAL (SELECT 30.05 * pg_temp.draw(j.n, k + 1)) d (age)
WHERE role = 1 AND who % 12 = 0;
CREATE TEMP TABLE asked AS
SELECT k AS n, l.list_id, a.id AS who, email, a.display_name,
    l.subscription_policy = 2 AS moderated,
    CASE WHEN l.subscription_policy = 2 THEN 180 ELSE 3.02 END * pg_temp.draw(k, 8) AS age
FROM generate_series(1, 2500) k JOIN address a ON a.id = 50000 + k
JOIN mailinglist l ON l.id = 1 + floor(400 * pg_temp.draw(k, 9) ^ 2);

INSERT INTO _request (id, key, request_type, data_hash, mailing_list_id)
SELECT n, message_id, 1, pg_temp.token('data', n), list FROM held ORDER BY n;
INSERT INTO bounceevent (list_id, email, timestamp, message_id, context, processed)
SELECT list_id, email, pg_temp.ago(age), message_id, 1, true FROM bounced ORDER BY n;
INSERT INTO message (message_id, message_id_hash, path)
SELECT message_id, hash, left(hash, 2) || '/' || substr(hash, 3, 2) || '/' || hash
FROM (SELECT message_id, age FROM held UNION ALL SELECT message_id, age FROM bounced) m,
    upper(md5(message_id)) hash
ORDER BY age DESC, message_id;
INSERT INTO workflowstate (token, step, data)
SELECT pg_temp.token('subscription', n),
    CASE WHEN moderated THEN 'subscribe_from_restored' ELSE 'do_confirm_verify' END,
    json_build_object('pre_approved', false, 'pre_confirmed', moderated, 'pre_verified', true,
        'invitation', false, 'address_key', email, 'subscriber_key', 1,
        'user_key', (SELECT replace(pg_temp.id('user', user_id)::text, '-', '')
                     FROM address WHERE id = who),
        'token_owner_key', 1 + moderated::int)
FROM asked ORDER BY n;

-- Each value is JSON, except the type. A held post also has a token for its sender, for 3 days.
CREATE TEMP TABLE pending AS
SELECT row_number() OVER (ORDER BY age DESC, token) AS id, * FROM (
    SELECT pg_temp.token('data', n) AS token, age, 180 AS life, 'data' AS type,
        json_build_object('listid', list_id, 'envsender', email, '_mod_message_id', message_id,
            '_mod_listid', list_id, '_mod_sender', email,
            '_mod_subject', pg_temp.term(n::int) || ' ' || pg_temp.term(n::int % 97),
            '_mod_reason', 'Sent by a stranger',
            '_mod_hold_date', pg_temp.ago(age)) AS fields
    FROM held
    UNION ALL SELECT pg_temp.token('held', n), age, 3, 'held message',
        json_build_object('id', n, 'list_id', list_id) FROM held WHERE age < 3.02
    UNION ALL SELECT pg_temp.token('probe', n), age, 30, 'probe',
        json_build_object('_mod_message_id', message_id) FROM bounced
    UNION ALL SELECT pg_temp.token('subscription', n), age,
        CASE WHEN moderated THEN 180 ELSE 3 END, 'subscription',
        json_build_object('list_id', list_id, 'email', email, 'display_name', display_name,
            'when', pg_temp.ago(age),
            'token_owner', CASE WHEN moderated THEN 'moderator' ELSE 'subscriber' END)
    FROM asked) kinds;
INSERT INTO pended (id, token, expiration_date)
SELECT id, token, pg_temp.ago(age - life) FROM pending ORDER BY id;
INSERT INTO pendedkeyvalue (pended_id, key, value)
SELECT id, key, value FROM pending, LATERAL (
    SELECT 'type', type, 0 UNION ALL SELECT key, value::text, ordinality
    FROM json_each(fields) WITH ORDINALITY) f (key, value, position)
ORDER BY id, position;

SELECT setval('preferences_id_seq', max(id)) FROM preferences;
SELECT setval('user_id_seq', max(id)) FROM "user";
SELECT setval('address_id_seq', max(id)) FROM address;
SELECT setval('member_id_seq', max(id)) FROM member;
SELECT setval('_request_id_seq', max(id)) FROM _request;
SELECT setval('pended_id_seq', max(id)) FROM pended;
