CREATE FUNCTION pg_temp.ago(days float8) RETURNS timestamp LANGUAGE sql STABLE
    RETURN date_trunc('second', current_setting('load.now')::timestamp - days * interval '1 day');
CREATE FUNCTION pg_temp.epoch(days float8) RETURNS float8 LANGUAGE sql STABLE
    RETURN extract(epoch FROM pg_temp.ago(days));
-- The commonest words are left out, as Roundup's stop words would be.
CREATE FUNCTION pg_temp.words(count int) RETURNS text LANGUAGE sql
    RETURN (SELECT string_agg(pg_temp.term(n), ' ')
            FROM (SELECT (20 * 1000 ^ random())::int n FROM generate_series(1, count)) draws);
-- Users 1 and 2 are Roundup's own. The next 40 of the 300 are developers.
CREATE FUNCTION pg_temp.developer() RETURNS int LANGUAGE sql RETURN 2 + pg_temp.skewed(40, 2);
CREATE FUNCTION pg_temp.anyone() RETURNS int LANGUAGE sql RETURN 2 + pg_temp.skewed(298, 2);

INSERT INTO _user (id, _username, _realname, _address, _organisation, _roles, _password,
    _creation, _activity, _creator, _actor, __retired__)
SELECT n, 'user' || n, initcap(pg_temp.words(2)), 'user' || n || '@example.org',
    pg_temp.term(pg_temp.skewed(30, 2)), 'User', (SELECT _password FROM _user WHERE id = 1),
    pg_temp.ago(4200 - n), pg_temp.ago(4200 - n), 1, 1, 0
FROM generate_series(3, 300) n;
INSERT INTO _keyword (id, _name, _creation, _activity, _creator, _actor, __retired__)
SELECT n, 'topic' || n, pg_temp.ago(3700), pg_temp.ago(3700), 1, 1, 0 FROM generate_series(1, 30) n;
INSERT INTO _query (id, _klass, _name, _url, _private_for, _creation, _activity, _creator, _actor,
    __retired__)
SELECT n, 'issue', 'search' || n,
    '@columns=id,title,status&@sort=-activity&@filter=keyword&keyword=' || 1 + n % 30,
    CASE WHEN n % 40 > 0 THEN who END, pg_temp.ago(3600 - n * 9), pg_temp.ago(3600 - n * 9),
    who, who, 0
FROM (SELECT n, 2 + pg_temp.skewed(298, 1.3) AS who FROM generate_series(1, 399) n) saved;
INSERT INTO user_queries (nodeid, linkid) SELECT _creator, id FROM _query ORDER BY id;

-- Most new issues are still open, and a few of every age. Status 8 is "resolved".
CREATE TEMP TABLE draft AS
SELECT n, age, random() < 0.02 + 0.7 * exp(-age / 50) AS open,
    pg_temp.skewed(7, 2.5) + (random() < 0.01)::int * pg_temp.skewed(30, 1) AS messages,
    (age * random() ^ 7)::float8 AS span, pg_temp.anyone() AS reporter,
    pg_temp.developer() AS owner, random() AS luck
FROM generate_series(1, 25000) n, LATERAL (SELECT (25001 - n) / 7.0::float8) days (age);
-- An issue's row lies where its last change put it. A retired row holds its own id.
INSERT INTO _issue (id, _title, _creation, _activity, _creator, _actor, _assignedto, _priority,
    _status, __retired__)
SELECT n, pg_temp.words(3 + pg_temp.skewed(6, 1)), pg_temp.ago(age), pg_temp.ago(age - span),
    reporter, CASE WHEN open THEN reporter ELSE owner END,
    CASE WHEN luck > CASE WHEN open THEN 0.45 ELSE 0.1 END THEN owner END,
    (ARRAY[3, 4, 5, 2, 1])[pg_temp.skewed(5, 2.5)],
    CASE WHEN open THEN (ARRAY[3, 1, 5, 2, 4, 6, 7])[pg_temp.skewed(7, 2)] ELSE 8 END,
    CASE WHEN n % 150 = 7 AND NOT open THEN n ELSE 0 END
FROM draft ORDER BY age - span DESC, n;

CREATE TEMP TABLE note AS
SELECT row_number() OVER (ORDER BY at, n, k)::int AS id, * FROM (
    SELECT n, k, k = messages AND NOT open AS closes,
        pg_temp.ago(age - span * (k - 1) / greatest(messages - 1, 1)) AS at,
        CASE WHEN k = 1 OR random() < 0.3 THEN reporter WHEN random() < 0.6 THEN owner
            ELSE pg_temp.anyone() END AS author,
        pg_temp.words(3 + pg_temp.skewed(14, 2)) AS summary, random() < 0.08 AS attached
    FROM draft, generate_series(1, messages) k) notes;
-- The text of a message is kept in a file, not here.
INSERT INTO _msg (id, _author, _creator, _actor, _date, _creation, _activity, _summary, _messageid,
    _inreplyto, __retired__)
SELECT id, author, author, author, at, at, at, summary,
    '<' || md5(n || '.' || k) || '.issue' || n || '@example.org>',
    CASE WHEN k > 1 AND id % 3 = 0
        THEN '<' || md5(n || '.' || k - 1) || '.issue' || n || '@example.org>' END, 0
FROM note ORDER BY id;
CREATE TEMP TABLE upload AS
SELECT row_number() OVER (ORDER BY id)::int AS id, n, at, author FROM note WHERE attached;
INSERT INTO _file (id, _name, _type, _creator, _actor, _creation, _activity, __retired__)
SELECT id, pg_temp.term(id) || '.patch', 'text/x-diff', author, author, at, at, 0
FROM upload ORDER BY id;

INSERT INTO issue_messages (nodeid, linkid) SELECT n, id FROM note ORDER BY id;
INSERT INTO issue_files (nodeid, linkid) SELECT n, id FROM upload ORDER BY id;
INSERT INTO issue_nosy (nodeid, linkid)
SELECT n, author FROM note GROUP BY n, author ORDER BY min(id);
INSERT INTO issue_keyword (nodeid, linkid)
SELECT DISTINCT n, 1 + floor(30 * pg_temp.draw(n, k) ^ 2.5)
FROM draft, generate_series(1, 2) k WHERE pg_temp.draw(n, k + 2) < 0.35 ORDER BY 1, 2;
INSERT INTO issue_superseder (nodeid, linkid)
SELECT n, n - pg_temp.skewed(900, 2) FROM draft WHERE n > 900 AND NOT open AND luck < 0.05;
-- A message went to those who had written before it.
INSERT INTO msg_recipients (nodeid, linkid)
SELECT DISTINCT a.id, b.author FROM note a JOIN note b USING (n)
WHERE b.k < a.k AND b.author <> a.author ORDER BY 1, 2;

-- The journals hold Python literals. A link is also noted in the journal of what it points to.
INSERT INTO issue__journal
SELECT n, at, author, CASE WHEN k = 1 THEN 'create' ELSE 'set' END,
    CASE WHEN k = 1 THEN '{}' ELSE format($${'messages': (('+', ['%s']),)%s}$$, id,
        CASE WHEN closes THEN $$, 'status': '3'$$ END) END
FROM note ORDER BY id;
INSERT INTO msg__journal
SELECT id, at, author, action, params FROM note, LATERAL (VALUES
    ('create', '{}'), ('link', format($$('issue', '%s', 'messages')$$, n))) entry (action, params)
ORDER BY id, action;
INSERT INTO file__journal
SELECT id, at, author, action, params FROM upload, LATERAL (VALUES
    ('create', '{}'), ('link', format($$('issue', '%s', 'files')$$, n))) entry (action, params)
ORDER BY id, action;
INSERT INTO user__journal
SELECT id, _creation, 1, 'create', '{}' FROM _user WHERE id > 2
UNION ALL
SELECT _assignedto, _creation, _actor, 'link', format($$('issue', '%s', 'assignedto')$$, id)
FROM _issue WHERE _assignedto IS NOT NULL ORDER BY 2, 1, 5;
INSERT INTO keyword__journal
SELECT linkid, _creation, _creator, 'link', format($$('issue', '%s', 'keyword')$$, id)
FROM issue_keyword JOIN _issue ON id = nodeid ORDER BY id, linkid;

-- Roundup's own index of the words in titles and messages.
CREATE TEMP TABLE body AS
SELECT row_number() OVER (ORDER BY at, class, item)::int + 100 AS id, * FROM (
    SELECT _creation AS at, 'issue' AS class, id AS item, 'title' AS prop, _title AS text
    FROM _issue UNION ALL SELECT at, 'msg', id, 'content', summary FROM note) texts;
INSERT INTO __textids SELECT id, class, item, prop FROM body ORDER BY id;
INSERT INTO __words
SELECT DISTINCT word, id FROM body, string_to_table(upper(text), ' ') word ORDER BY id, word;

-- Sessions and the tokens of forms are cleared after a week or two.
INSERT INTO sessions
SELECT md5('session' || n), pg_temp.epoch(7.02 - n / 130.0),
    format($${'user': 'user%s'}$$, pg_temp.anyone())
FROM generate_series(1, 900) n;
INSERT INTO otks
SELECT md5('token' || n) || left(md5(n::text), 22), pg_temp.epoch(7.04 - n / 2500.0),
    format($${'uid': '%s', 'sid': '%s'}$$, pg_temp.anyone(), md5('session' || n / 40))
FROM generate_series(1, 35000) n;

SELECT setval('_user_ids', 300), setval('_keyword_ids', 30), setval('_query_ids', 399),
    setval('_issue_ids', 25000), setval('_msg_ids', (SELECT max(id) FROM note)),
    setval('_file_ids', (SELECT max(id) FROM upload)),
    setval('___textids_ids', (SELECT max(id) FROM body));
