-- Rows go in by time, so that teams share pages as they do on a live site.
-- Skips the checks of foreign keys, to load faster.
SET LOCAL session_replication_role = replica;

CREATE FUNCTION pg_temp.ago(days float8) RETURNS timestamptz LANGUAGE sql STABLE
    RETURN current_setting('load.now')::timestamptz - days * interval '1 day';
CREATE FUNCTION pg_temp.word(n int) RETURNS text LANGUAGE sql IMMUTABLE
    RETURN translate(left(md5(n::text), 7), '0123456789', 'ghiklmnopr');
CREATE FUNCTION pg_temp.words(key int, count int) RETURNS text LANGUAGE sql IMMUTABLE
    RETURN (SELECT string_agg(pg_temp.word((8000 * pg_temp.draw(key, -n) ^ 2)::int), ' ')
            FROM generate_series(1, count) n);
-- Team t has the users t, t + 60, t + 120 and so on. The first 25 work there now, and the other
-- 50 have left or only read. User 4501 is the CI account.
CREATE FUNCTION pg_temp.member(team int, luck float8) RETURNS int LANGUAGE sql IMMUTABLE
    RETURN team + 60 * floor(25 * luck ^ 1.6);

UPDATE django_site SET domain = 'testserver';
INSERT INTO auth_user (id, password, last_login, is_superuser, username, first_name, last_name,
    email, is_staff, is_active, date_joined)
SELECT n, current_setting('load.password'), pg_temp.ago(1 + n / 10), false, name,
    initcap(pg_temp.word(-n % 700)), initcap(pg_temp.word(-1000 - n)), name || '@example.org',
    false, n <= 1500 OR n % 3 = 1, pg_temp.ago(1500)
FROM generate_series(1, 4501) n,
    concat(left(pg_temp.word(-n % 700), 1), pg_temp.word(-1000 - n)) name;
INSERT INTO accounts_profile (id, user_id, first_time_setup_done, should_send_email,
    should_send_own_updates, collapsed_diffs, wordwrapped_diffs, syntax_highlighting, is_private,
    open_an_issue, show_closed, sort_review_request_columns, sort_dashboard_columns,
    sort_submitter_columns, sort_group_columns, review_request_columns, dashboard_columns,
    submitter_columns, group_columns, timezone, settings, extra_data)
SELECT id, id, true, true, true, true, true, true, id % 40 = 0, true, id % 7 = 0, '', '', '', '',
    '', '', '', '', 'UTC', '{}', '{}'
FROM auth_user ORDER BY id;
-- Each team has a group for all its members, and two smaller ones.
INSERT INTO reviews_group (id, name, display_name, mailing_list, email_list_only,
    is_default_group, invite_only, visible, extra_data)
SELECT n, 'group' || n, 'Group ' || n, '', true, false, n > 170, true, '{}'
FROM generate_series(1, 180) n;
INSERT INTO reviews_group_users (group_id, user_id)
SELECT (u - 1) % 60 + 1 + 60 * k, u FROM generate_series(1, 1500) u, generate_series(0, 2) k
WHERE k = 0 OR pg_temp.draw(u, k) < 0.35 ORDER BY u, k;
-- Every diff only adds files, so nothing is ever fetched from a repository.
INSERT INTO scmtools_repository (id, name, path, mirror_path, raw_file_url, username, password,
    extra_data, tool_id, scmtool_id, bug_tracker, encoding, visible, archived, public)
SELECT n, 'repository' || n, format('git://git.invalid/%s.git', n), '', '', '', '', '{}', t.id,
    'git', '', '', true, false, n <= 170
FROM generate_series(1, 180) n, scmtools_tool t WHERE t.name = 'Git' ORDER BY n;
INSERT INTO scmtools_repository_review_groups (repository_id, group_id)
SELECT n, n - 120 FROM generate_series(171, 180) n;

-- Most requests are closed within days. A few are forgotten, and a few are never published.
CREATE TEMP TABLE request ON COMMIT DROP AS
SELECT n AS id, team, age, pg_temp.member(team, pg_temp.draw(n, 2)) AS owner,
    team + 60 * floor(3 * pg_temp.draw(n, 3) ^ 3)::int AS repository,
    least(age, 0.2 + 25 * pg_temp.draw(n, 4) ^ 4) * 0.95 AS span,
    CASE WHEN luck < 0.03 + 0.85 * exp(-age / 18) THEN 'P' WHEN luck > 0.91 THEN 'D' ELSE 'S' END
        AS status,
    luck > 0.006 AS public
FROM generate_series(1, 30000) n, pg_temp.draw(n, 5) luck,
    LATERAL (SELECT 1 + floor(60 * pg_temp.draw(n, 1) ^ 1.8)::int AS team,
                 0.05 + 1460 * (1 - (n / 30000.0::float8) ^ 0.7) AS age) r;
CREATE TEMP TABLE diffset ON COMMIT DROP AS
SELECT row_number() OVER (ORDER BY at, r.id)::int AS id, r.id AS request, k AS revision, at,
    repository, owner
FROM request r, generate_series(1, 1 + floor(4 * pg_temp.draw(r.id, 6) ^ 6)::int) k,
    pg_temp.ago(age - span * (k - 1) / 4) at
WHERE public;
CREATE TEMP TABLE file ON COMMIT DROP AS
SELECT row_number() OVER (ORDER BY d.id, k)::int AS id, d.id AS diffset, request, revision, k
FROM diffset d, generate_series(1, 1 + floor(5 * pg_temp.draw(request, 7) ^ 5)::int) k;
CREATE TEMP TABLE reviewer ON COMMIT DROP AS
SELECT DISTINCT r.id AS request, person
FROM request r, generate_series(1, 1 + floor(3 * pg_temp.draw(r.id, 8) ^ 2)::int) k,
    pg_temp.member(CASE WHEN pg_temp.draw(r.id, 10 + k) < 0.9 THEN team ELSE r.id % 60 + 1 END,
        pg_temp.draw(r.id, 20 + k)) person
WHERE person <> owner AND public;
-- The owner answers most reviews that do not approve.
CREATE TEMP TABLE review ON COMMIT DROP AS
SELECT row_number() OVER (ORDER BY at, request, person, reply)::int AS id, request, person, reply,
    CASE WHEN reply THEN owner ELSE person END AS author, at, status, approves,
    approves AND NOT reply AS ship_it, pg_temp.draw(request, 9000 + person) > 0.015 AS public
FROM reviewer JOIN request r ON r.id = request, unnest(ARRAY[false, true]) reply,
    pg_temp.draw(request, 100 + person) luck, LATERAL (SELECT luck > 0.48 AS approves) a,
    pg_temp.ago(age - span * (luck * 0.8 + reply::int * 0.2)) at
WHERE luck > 0.08 AND NOT (reply AND (luck > 0.4 OR pg_temp.draw(request, 9000 + person) <= 0.015));
CREATE TEMP TABLE remark ON COMMIT DROP AS
SELECT row_number() OVER (ORDER BY v.id, c)::int AS id, v.id AS review, v.request, person, reply,
    c, at, public, f.id AS file,
    CASE WHEN reply OR c % 3 = 0 THEN NULL
         WHEN status = 'P' AND pg_temp.draw(v.id, c) < 0.6 THEN 'O'
         WHEN pg_temp.draw(v.id, c) > 0.88 THEN 'D' ELSE 'R' END AS issue
FROM review v JOIN file f ON f.request = v.request AND revision = 1 AND k = 1,
    generate_series(1, 1 + floor(7 * pg_temp.draw(v.request, 20000 + person) ^ 3)::int) c
WHERE NOT approves AND (NOT reply OR c <= 2);

INSERT INTO diffviewer_diffsethistory (id, name, timestamp, last_diff_updated, extra_data)
SELECT r.id, '', pg_temp.ago(age), max(at), '{}'
FROM request r LEFT JOIN diffset ON request = r.id GROUP BY r.id, age ORDER BY r.id;
INSERT INTO reviews_reviewrequest (id, description, description_rich_text, testing_done,
    testing_done_rich_text, bugs_closed, branch, commit_id, extra_data, rich_text, summary,
    submitter_id, time_added, last_updated, status, public, repository_id, diffset_history_id,
    last_review_timestamp, shipit_count, issue_open_count, issue_resolved_count,
    issue_dropped_count, issue_verifying_count, screenshots_count, inactive_screenshots_count,
    file_attachments_count, inactive_file_attachments_count)
SELECT id, pg_temp.words(id, 10 + (110 * pg_temp.draw(id, 30) ^ 2)::int), true,
    pg_temp.words(-id, 8), true, CASE WHEN id % 3 = 0 THEN (id * 2)::text ELSE '' END,
    CASE WHEN pg_temp.draw(id, 31) < 0.8 THEN 'main' ELSE 'release-' || 1 + id / 1500 END,
    CASE WHEN pg_temp.draw(id, 32) < 0.85 THEN md5(id::text) || left(md5('c' || id), 8) END,
    '{}', false, pg_temp.words(id + 100000, 6), owner, pg_temp.ago(age), pg_temp.ago(age - span),
    status, public, repository, id, reviewed, coalesce(ship_its, 0), coalesce(opened, 0),
    coalesce(resolved, 0), coalesce(dropped, 0), 0, 0, 0, 0, 0
FROM request
LEFT JOIN (SELECT request AS id, max(at) AS reviewed, count(*) FILTER (WHERE ship_it) AS ship_its
           FROM review WHERE public GROUP BY 1) v USING (id)
LEFT JOIN (SELECT request AS id, count(*) FILTER (WHERE issue = 'O') AS opened,
               count(*) FILTER (WHERE issue = 'R') AS resolved,
               count(*) FILTER (WHERE issue = 'D') AS dropped
           FROM remark WHERE public GROUP BY 1) c USING (id)
ORDER BY age - span DESC, id;
INSERT INTO reviews_reviewrequest_target_people (reviewrequest_id, user_id)
SELECT request, person FROM reviewer WHERE pg_temp.draw(request, 33) < 0.8 ORDER BY 1, 2;
INSERT INTO reviews_reviewrequest_target_groups (reviewrequest_id, group_id)
SELECT id, repository FROM request WHERE public AND pg_temp.draw(id, 33) > 0.2 ORDER BY id;
INSERT INTO reviews_reviewrequest_depends_on (from_reviewrequest_id, to_reviewrequest_id)
SELECT id, earlier
FROM (SELECT id, lag(id) OVER (PARTITION BY owner ORDER BY id) AS earlier FROM request
      WHERE public) r
WHERE earlier IS NOT NULL AND pg_temp.draw(id, 34) < 0.08 ORDER BY id;
INSERT INTO reviews_reviewrequestdraft (description, description_rich_text, testing_done,
    testing_done_rich_text, bugs_closed, branch, extra_data, rich_text, summary,
    review_request_id, last_updated, screenshots_count, inactive_screenshots_count,
    file_attachments_count, inactive_file_attachments_count)
SELECT description, true, '', true, '', branch, '{}', false, summary, id, last_updated, 0, 0, 0, 0
FROM reviews_reviewrequest WHERE NOT public ORDER BY id;

INSERT INTO diffviewer_diffset (id, name, revision, timestamp, basedir, history_id, repository_id,
    diffcompat, base_commit_id, commit_count, extra_data)
SELECT id, 'diff', revision, at, '', request, repository, 2, md5('base' || id), 0, '{}'
FROM diffset ORDER BY id;
-- The diffs' text is only ever read by its key, so files share a few.
INSERT INTO diffviewer_rawfilediffdata (id, binary_hash, "binary", extra_data)
SELECT n, md5(n::text), convert_to(E'--- /dev/null\n+++ b/f\n@@ -0,0 +1 @@\n+'
    || pg_temp.words(n, 30) || E'\n', 'UTF8'), '{"insert_count": 1, "delete_count": 0}'
FROM generate_series(1, 5000) n;
INSERT INTO diffviewer_filediff (id, diffset_id, source_file, dest_file, source_revision,
    dest_detail, "binary", status, diff_base64, raw_diff_hash_id, parent_diff_base64, extra_data)
SELECT id, diffset, path, path, 'PRE-CREATION', left(md5(id::text), 7), false, 'M', '',
    id % 5000 + 1, '', '{"raw_insert_count": 1, "raw_delete_count": 0}'
FROM file, concat('src/', pg_temp.word(request % 300), '/', pg_temp.word(request + k), '.py') path
ORDER BY id;

INSERT INTO reviews_review (id, review_request_id, user_id, timestamp, public, ship_it,
    base_reply_to_id, body_top, body_top_rich_text, body_bottom, body_bottom_rich_text,
    extra_data, rich_text)
SELECT v.id, v.request, v.author, v.at, v.public, v.ship_it, base.id,
    CASE WHEN v.ship_it THEN 'Ship It!' WHEN v.reply THEN '' ELSE pg_temp.words(v.id, 14) END,
    true, '', false, '{}', false
FROM review v LEFT JOIN review base
    ON v.reply AND NOT base.reply AND (base.request, base.person) = (v.request, v.person)
ORDER BY v.id;
-- Every fourth remark of a review is about the change as a whole.
INSERT INTO reviews_comment (id, issue_opened, issue_status, reply_to_id, timestamp, text,
    rich_text, extra_data, filediff_id, first_line, num_lines)
SELECT m.id, m.issue IS NOT NULL, m.issue, base.id, m.at, pg_temp.words(m.id, 5 + m.id % 25),
    true, '{}', m.file, 1, 1
FROM remark m LEFT JOIN remark base ON m.reply AND NOT base.reply
    AND (base.request, base.person, base.c) = (m.request, m.person, m.c)
WHERE m.c <> 4 ORDER BY m.id;
INSERT INTO reviews_review_comments (review_id, comment_id)
SELECT review, id FROM remark WHERE c <> 4 ORDER BY id;
INSERT INTO reviews_generalcomment (id, issue_opened, issue_status, timestamp, text, rich_text,
    extra_data)
SELECT id, true, issue, at, pg_temp.words(id, 20), true, '{}' FROM remark WHERE c = 4 ORDER BY id;
INSERT INTO reviews_review_general_comments (review_id, generalcomment_id)
SELECT review, id FROM remark WHERE c = 4 ORDER BY id;

CREATE TEMP TABLE change ON COMMIT DROP AS
SELECT row_number() OVER (ORDER BY at, request, fields)::int AS id, * FROM (
    SELECT request, owner, at, format('{"diff": {"added": [["Diff r%s", "/r/%s/diff/%s/", %s]]}}',
        revision, request, revision, id) AS fields
    FROM diffset WHERE revision > 1
    UNION ALL
    SELECT id, owner, pg_temp.ago(age - span),
        format('{"status": {"old": ["P"], "new": ["%s"]}}', status)
    FROM request WHERE status <> 'P') c;
INSERT INTO changedescs_changedescription (id, user_id, timestamp, public, text, rich_text,
    fields_changed)
SELECT id, owner, at, true, pg_temp.words(id, 5), false, fields FROM change ORDER BY id;
INSERT INTO reviews_reviewrequest_changedescs (reviewrequest_id, changedescription_id)
SELECT request, id FROM change ORDER BY id;
INSERT INTO reviews_statusupdate (service_id, user_id, timestamp, summary, description, url,
    url_text, state, review_request_id, change_description_id, extra_data)
SELECT 'ci', 4501, d.at, 'Tests', 'finished.', 'https://ci.example.org/' || d.id, 'Log',
    CASE WHEN pg_temp.draw(d.id, 35) < 0.85 THEN 'S' ELSE 'F' END, d.request, c.id, '{}'
FROM diffset d LEFT JOIN change c ON (c.request, c.at) = (d.request, d.at) AND revision > 1
WHERE d.request > 8000 ORDER BY d.id;

INSERT INTO accounts_reviewrequestvisit (user_id, review_request_id, timestamp, visibility)
SELECT person, id, pg_temp.ago(age - span * luck),
    CASE WHEN luck > 0.99 THEN 'M' WHEN luck > 0.93 THEN 'A' ELSE 'V' END
FROM (SELECT request AS id, person FROM reviewer UNION SELECT id, owner FROM request
      UNION SELECT id, pg_temp.member(team, pg_temp.draw(id, 40 + k))
      FROM request, generate_series(1, 2) k WHERE public) v
JOIN request USING (id), pg_temp.draw(id, 30000 + person) luck
ORDER BY 3, 2, 1;
INSERT INTO accounts_profile_starred_review_requests (profile_id, reviewrequest_id)
SELECT user_id, review_request_id FROM accounts_reviewrequestvisit
WHERE pg_temp.draw(id, 50) < 0.25 * pg_temp.draw(user_id, 51) ^ 2 ORDER BY id;
INSERT INTO accounts_profile_starred_groups (profile_id, group_id)
SELECT n, n * 7 % 170 + 1 FROM generate_series(1, 1500, 7) n;
INSERT INTO accounts_localsiteprofile (user_id, profile_id, permissions,
    direct_incoming_request_count, total_incoming_request_count, pending_outgoing_request_count,
    total_outgoing_request_count, starred_public_request_count)
WITH pending AS (SELECT id AS reviewrequest_id FROM request WHERE status = 'P' AND public),
incoming AS (
    SELECT user_id, reviewrequest_id, true AS direct
    FROM pending JOIN reviews_reviewrequest_target_people USING (reviewrequest_id)
    UNION ALL
    SELECT user_id, reviewrequest_id, false
    FROM pending JOIN reviews_reviewrequest_target_groups USING (reviewrequest_id)
    JOIN reviews_group_users USING (group_id))
SELECT id, id, '{}', coalesce(direct, 0), coalesce(total, 0), coalesce(waiting, 0),
    coalesce(sent, 0), coalesce(starred, 0)
FROM auth_user
LEFT JOIN (SELECT user_id AS id, count(*) FILTER (WHERE direct) AS direct,
               count(DISTINCT reviewrequest_id) AS total FROM incoming GROUP BY 1) i USING (id)
LEFT JOIN (SELECT owner AS id, count(*) FILTER (WHERE status = 'P') AS waiting, count(*) AS sent
           FROM request GROUP BY 1) o USING (id)
LEFT JOIN (SELECT profile_id AS id, count(*) AS starred FROM pending
           JOIN accounts_profile_starred_review_requests USING (reviewrequest_id) GROUP BY 1) s
    USING (id)
ORDER BY id;
UPDATE reviews_group g SET incoming_request_count = (
    SELECT count(*) FROM reviews_reviewrequest_target_groups
    JOIN reviews_reviewrequest r ON r.id = reviewrequest_id WHERE group_id = g.id AND status = 'P');
INSERT INTO django_session (session_key, session_data, expire_date)
SELECT md5('session' || n), repeat(md5(n::text), 7), pg_temp.ago(-n / 30.0)
FROM generate_series(1, 10000) n;

DO $$
DECLARE name text;
BEGIN
    FOR name IN SELECT table_name FROM information_schema.columns
        WHERE table_schema = 'public' AND column_name = 'id' AND is_identity = 'YES'
    LOOP
        EXECUTE format('SELECT setval(pg_get_serial_sequence(%L, ''id''), max(id)) FROM %I',
            name, name);
    END LOOP;
END $$;
