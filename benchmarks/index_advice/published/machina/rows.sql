-- Rows go in by time, so that forums and topics share pages as they do on a live site.
-- Skips the checks of foreign keys, to load faster.
SET LOCAL session_replication_role = replica;

CREATE FUNCTION pg_temp.ago(days float8) RETURNS timestamptz LANGUAGE sql STABLE
    RETURN current_setting('load.now')::timestamptz - days * interval '24 hours';
-- A few members write much. The factor spreads them over the ids.
CREATE FUNCTION pg_temp.member(luck float8) RETURNS int LANGUAGE sql IMMUTABLE
    RETURN 1 + floor(12000 * luck ^ 3)::int * 7919 % 12000;
CREATE FUNCTION pg_temp.word(luck float8) RETURNS text LANGUAGE sql IMMUTABLE
    RETURN translate(left(md5((20000 * luck ^ 3)::int::text), 6), '0123456789', 'ghiklmnopr');
-- Posts quote stretches of this, which is much faster than drawing each word.
CREATE TEMP TABLE passage AS
SELECT n, string_agg(pg_temp.word(pg_temp.draw(n, 100 + k)), ' ' ORDER BY k) AS words
FROM generate_series(0, 3999) n, generate_series(1, 160) k GROUP BY n;

-- User 1 runs the site, and 2 to 9 moderate. The posts of every 12th member wait for approval.
INSERT INTO auth_user (id, password, is_superuser, username, first_name, last_name, email,
    is_staff, is_active, date_joined)
SELECT n, current_setting('load.password'), n = 1, 'user' || n, '', '',
    format('user%s@example.org', n), n = 1, true, pg_temp.ago(1900)
FROM generate_series(1, 12000) n;
INSERT INTO auth_group (id, name) VALUES (1, 'Trusted'), (2, 'Moderators');
INSERT INTO auth_user_groups (user_id, group_id)
SELECT n, g FROM generate_series(1, 12000) n, generate_series(1, 2) g
WHERE g = 1 AND n % 12 > 0 OR g = 2 AND n < 10 ORDER BY n, g;
INSERT INTO forum_permission_groupforumpermission (permission_id, has_perm, group_id)
SELECT id, true, g FROM forum_permission_forumpermission, generate_series(1, 2) g
WHERE g = 2 OR codename = 'can_post_without_approval' ORDER BY g, codename;
INSERT INTO forum_permission_userforumpermission (permission_id, has_perm, anonymous_user,
    authenticated_user)
SELECT id, true, true, false FROM forum_permission_forumpermission
WHERE codename IN ('can_see_forum', 'can_read_forum') ORDER BY codename;
INSERT INTO django_session (session_key, session_data, expire_date)
SELECT md5(n::text), repeat(md5((-n)::text), 4), pg_temp.ago(0.2 - n / 1400.0)
FROM generate_series(1, 19000) n;

CREATE TEMP TABLE topic AS
SELECT n AS id, 1 + floor(30 * pg_temp.draw(n, 1) ^ 2)::int AS forum,
    1800 * (1 - n / 26001.0::float8) ^ 1.2 AS age,
    least(600, floor(1.75 / (pg_temp.draw(n, 2) + 1e-6) ^ 0.75) + (n % 3 > 0)::int)::int AS size,
    (SELECT string_agg(pg_temp.word(pg_temp.draw(n, 300 + k)), ' ' ORDER BY k)
     FROM generate_series(1, 3 + n % 5) k) AS subject
FROM generate_series(1, 26000) n;
-- Long topics live longer. Some of the last days' replies are still in the queue.
CREATE TEMP TABLE post AS
SELECT row_number() OVER (ORDER BY age DESC, topic, k)::int AS id, *,
    k = 0 OR age > 10 OR poster % 12 > 0 AS approved
FROM (
    SELECT id AS topic, k, subject,
        age - least(age * 0.999, size * (0.1 + 8 * pg_temp.draw(id, 3) ^ 4)) * k / size AS age,
        pg_temp.member(pg_temp.draw(id, 1000 + CASE WHEN k % 4 = 2 THEN 0 ELSE k END)) AS poster
    FROM topic, generate_series(0, size - 1) k) drawn;
ANALYZE topic, post, passage;

INSERT INTO forum_conversation_post (id, created, updated, topic_id, poster_id, subject, content,
    _content_rendered, approved, enable_signature, updated_by_id, updates_count)
SELECT id, pg_temp.ago(age), pg_temp.ago(age), topic, poster,
    CASE WHEN k > 0 THEN 'Re: ' ELSE '' END || subject, content, '<p>' || content || '</p>',
    approved, id % 9 > 0, CASE WHEN id % 14 = 0 THEN poster END, (id % 14 = 0)::int
FROM post JOIN passage ON n = floor(4000 * pg_temp.draw(id, 4))::int,
    substr(words, 1 + 7 * floor(90 * pg_temp.draw(id, 5))::int,
        27 + 7 * floor(70 * pg_temp.draw(id, 6) ^ 2.5)::int) content
ORDER BY id;
INSERT INTO forum_conversation_topic (id, forum_id, poster_id, subject, slug, type, status,
    approved, posts_count, views_count, last_post_on, first_post_id, last_post_id, created, updated)
SELECT id, forum, pg_temp.member(pg_temp.draw(id, 1000)), subject, replace(subject, ' ', '-'),
    CASE WHEN id % 701 = 0 THEN 2 WHEN id % 307 = 0 THEN 1 ELSE 0 END, (id % 37 = 0)::int, true,
    posts, posts * (5 + 60 * pg_temp.draw(id, 7)), pg_temp.ago(latest), first, last,
    pg_temp.ago(age), pg_temp.ago(latest)
FROM topic JOIN (
    SELECT topic AS id, count(*) AS posts, min(age) AS latest, min(id) AS first, max(id) AS last
    FROM post WHERE approved GROUP BY topic) counted USING (id)
ORDER BY id;
ANALYZE forum_conversation_topic;

-- Five categories, with the ids from 31 on, hold six forums each.
INSERT INTO forum_forum (id, created, updated, parent_id, name, slug, link_redirects, type,
    direct_posts_count, direct_topics_count, link_redirects_count, last_post_id, last_post_on,
    display_sub_forum_list, lft, rght, tree_id, level)
SELECT n, pg_temp.ago(1900), pg_temp.ago(1), CASE WHEN n <= 30 THEN 31 + (n - 1) % 5 END,
    'Forum ' || n, 'forum-' || n, false, (n > 30)::int, coalesce(sum(posts_count), 0), count(t.id),
    0, max(last_post_id), max(last_post_on), true,
    CASE WHEN n <= 30 THEN 2 + (n - 1) / 5 * 2 ELSE 1 END,
    CASE WHEN n <= 30 THEN 3 + (n - 1) / 5 * 2 ELSE 14 END, 1 + (n - 1) % 5, (n <= 30)::int
FROM generate_series(1, 35) n LEFT JOIN forum_conversation_topic t ON forum_id = n
GROUP BY n ORDER BY n;
INSERT INTO forum_member_forumprofile (user_id, posts_count, signature, _signature_rendered)
SELECT poster, count(*) FILTER (WHERE approved), '', '' FROM post GROUP BY poster ORDER BY min(id);
INSERT INTO forum_attachments_attachment (post_id, file, comment)
SELECT id, format('machina/attachments/%s.png', id), '' FROM post
WHERE pg_temp.draw(id, 8) < 0.04 ORDER BY id;
INSERT INTO forum_conversation_topic_subscribers (topic_id, user_id)
SELECT topic, poster FROM post WHERE pg_temp.draw(id, 9) < 0.2 GROUP BY 1, 2 ORDER BY min(id);

-- Marking a forum as read removes the member's older marks on its topics. Few members do
-- it: machina joins each topic mark of a forum to each forum mark, so more would take minutes.
CREATE TEMP TABLE forum_mark AS
SELECT poster AS reader, forum, 700 * pg_temp.draw(poster, 2000 + forum) ^ 2 AS age
FROM post JOIN topic ON topic.id = topic WHERE pg_temp.draw(poster, 3000 + forum) < 0.03
GROUP BY poster, forum;
ANALYZE forum_mark;
INSERT INTO forum_tracking_forumreadtrack (user_id, forum_id, mark_time)
SELECT reader, forum, pg_temp.ago(age) FROM forum_mark ORDER BY age DESC, reader, forum;
-- The site keeps the marks on topics for five months.
INSERT INTO forum_tracking_topicreadtrack (user_id, topic_id, mark_time)
SELECT reader, topic, pg_temp.ago(min(visit.age))
FROM (
    SELECT topic, forum, post.age * 0.999 AS age,
        CASE WHEN j = 0 THEN poster ELSE pg_temp.member(pg_temp.draw(post.id, 10)) END AS reader
    FROM post JOIN topic ON topic.id = topic, generate_series(0, 1) j) visit
LEFT JOIN forum_mark USING (reader, forum)
WHERE visit.age < least(forum_mark.age, 150)
GROUP BY reader, topic ORDER BY min(visit.age) DESC, reader, topic;

-- Every 25th topic has a poll with four options.
INSERT INTO forum_polls_topicpoll (id, created, updated, topic_id, question, duration, max_options,
    user_changes, hide_results)
SELECT id / 25, pg_temp.ago(age), pg_temp.ago(age), id, subject || '?', 0, 1, true, false
FROM topic WHERE id % 25 = 0 ORDER BY id;
INSERT INTO forum_polls_topicpolloption (id, poll_id, text)
SELECT n, (n + 3) / 4, pg_temp.word(pg_temp.draw(n, 11)) FROM generate_series(1, 4160) n;
INSERT INTO forum_polls_topicpollvote (voter_id, poll_option_id, timestamp)
SELECT pg_temp.member(pg_temp.draw(id, 4000 + k)),
    min(id / 25 * 4 - floor(4 * pg_temp.draw(id, 5000 + k) ^ 2)), pg_temp.ago(age * 0.99)
FROM topic, generate_series(1, least(300, 12 + 4 * size)) k WHERE id % 25 = 0
GROUP BY id, age, 1 ORDER BY id, min(k);

SELECT setval(pg_get_serial_sequence(name, 'id'), last) FROM (VALUES
    ('auth_user', 12000), ('auth_group', 2), ('forum_forum', 35),
    ('forum_conversation_topic', 26000), ('forum_conversation_post', (SELECT max(id) FROM post)),
    ('forum_polls_topicpoll', 1040), ('forum_polls_topicpolloption', 4160)) ids (name, last);
