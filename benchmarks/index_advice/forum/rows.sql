CREATE EXTENSION pg_trgm;
CREATE TABLE app_feeditem (
    id bigserial, owner_id bigint NOT NULL, actor_id bigint NOT NULL, topic_id bigint NOT NULL,
    created_at timestamptz NOT NULL, PRIMARY KEY (id, created_at)
) PARTITION BY RANGE (created_at);
CREATE TABLE app_feed_05 PARTITION OF app_feeditem FOR VALUES FROM ('2025-05-01Z') TO ('2025-06-01Z');
CREATE TABLE app_feed_06 PARTITION OF app_feeditem FOR VALUES FROM ('2025-06-01Z') TO ('2025-07-01Z');
CREATE TABLE app_feed_07 PARTITION OF app_feeditem FOR VALUES FROM ('2025-07-01Z') TO ('2025-08-01Z');

-- Room for HOT updates, as tables have after months of updates and vacuums.
ALTER TABLE app_member SET (fillfactor = 90);
ALTER TABLE app_topic SET (fillfactor = 90);
ALTER TABLE app_post SET (fillfactor = 92);
ALTER TABLE app_readmark SET (fillfactor = 92);
ALTER TABLE app_notification SET (fillfactor = 92);
ALTER TABLE app_backgroundjob SET (fillfactor = 90);

SELECT setseed(0.58);

INSERT INTO app_member (username, email, trust_level, karma, preferences, suspended_until,
                        joined_at, last_seen_at)
SELECT initcap(pg_temp.word(g)) || g, pg_temp.word(g) || g || '@example.com',
       pg_temp.skewed(5) - 1, pg_temp.skewed(2000),
       jsonb_build_object('digest', (ARRAY['never', 'weekly', 'daily'])[pg_temp.skewed(3)],
                          'digest_hour', g % 24, 'theme', 'light'),
       CASE WHEN random() < 0.005 THEN pg_temp.at(0.99 + 0.2 * random()) END,
       pg_temp.at(g / 2e4 - 1), pg_temp.at(1 - random() ^ 2)
FROM generate_series(1, 20000) g;

INSERT INTO app_login (member_id, token_hash, ip, expires_at)
SELECT who, md5(g::text), ('2001:db8::' || to_hex(who))::inet, pg_temp.at(0.999 + g / 9e4)
FROM (SELECT g, pg_temp.popular(20000) AS who FROM generate_series(1, 15000) g) drawn;

INSERT INTO app_follow (follower_id, followed_id, created_at)
SELECT follower, followed, min(at)
FROM (SELECT CASE WHEN g % 3 = 0 THEN pg_temp.popular(20000)
                  ELSE 1 + floor(20000 * random()) END AS follower,
             pg_temp.popular(20000) AS followed, pg_temp.at(g / 5e4) AS at
      FROM generate_series(1, 50000) g) drawn
WHERE follower <> followed GROUP BY 1, 2 ORDER BY 3;

INSERT INTO app_board (slug, name, min_trust_level)
SELECT 'board-' || g, initcap(pg_temp.word(g)), CASE WHEN g % 10 = 0 THEN 3 ELSE 0 END
FROM generate_series(1, 40) g;

INSERT INTO app_topic (board_id, author_id, title, slug, tags, is_pinned, is_locked, reply_count,
                       view_count, created_at, bumped_at, deleted_at)
SELECT pg_temp.skewed(40), pg_temp.popular(20000), 'How do I ' || pg_temp.words(3, 10000) || '?',
       'topic-' || pg_temp.word(g), string_to_array(pg_temp.words(g % 3 + 1, 600), ' '),
       random() < 0.004, g < 3333 OR random() < 0.02, 0, pg_temp.skewed(5000),
       pg_temp.at(g / 2e4), pg_temp.at(g / 2e4),
       CASE WHEN random() < 0.03 THEN pg_temp.at((g / 2e4) ^ random()) END
FROM generate_series(1, 20000) g;

-- Each topic has its opening post. Most replies come soon, and some go to long-lived topics.
INSERT INTO app_post (topic_id, author_id, reply_to_id, body, state, like_count, extra, ip,
                      created_at, deleted_at)
SELECT topic, who, CASE WHEN n > 20000 AND random() < 0.2 THEN opening END,
       pg_temp.words(4, 10000) || repeat(', and that is all there is to it', pg_temp.skewed(12)),
       CASE WHEN part > 0.98 AND random() < 0.05 THEN 'held'
            WHEN random() < 0.01 THEN 'hidden' ELSE 'visible' END,
       pg_temp.skewed(6) - 1,
       CASE WHEN random() < 0.12
            THEN jsonb_build_object('via', 'web', 'domains',
                                    ARRAY[pg_temp.word(pg_temp.skewed(800)) || '.example'])
            WHEN random() < 0.1 THEN '{"via": "email"}' ELSE '{"via": "web"}' END,
       ('2001:db8::' || to_hex(CASE WHEN random() < 0.9 THEN who
                                    ELSE pg_temp.popular(20000) END))::inet,
       pg_temp.at(part), CASE WHEN random() < 0.03 THEN pg_temp.at(part ^ random()) END
FROM (SELECT *, min(id) OVER (PARTITION BY topic) AS opening
      FROM (SELECT *, row_number() OVER (ORDER BY part, n) AS id
            FROM (SELECT id AS n, id AS topic, author_id AS who, id / 2e4::float8 AS part
                  FROM app_topic
                  UNION ALL
                  SELECT 20000 + g,
                         greatest(1, CASE WHEN random() < 0.25 THEN g * 2 / 7 / 500 * 500
                                          ELSE g * 2 / 7 + 1 - pg_temp.skewed(400) END),
                         pg_temp.popular(20000), g / 7e4
                  FROM generate_series(1, 70000) g) drawn) numbered) threaded
ORDER BY id;

UPDATE app_topic SET reply_count = n - 1, bumped_at = at
FROM (SELECT topic_id, count(*) AS n, max(created_at) AS at FROM app_post GROUP BY 1) posts
WHERE id = topic_id;
-- The update left a dead version of each row, and the new ones in another order.
CLUSTER app_topic USING app_topic_pkey;

INSERT INTO app_reaction (post_id, member_id, emoji, created_at)
SELECT post, who, (ARRAY['heart', 'thanks', 'laugh', 'wow'])[pg_temp.skewed(4)], min(at)
FROM (SELECT greatest(1, g * 9 / 7 + 1 - pg_temp.skewed(3000)) AS post,
             pg_temp.popular(20000) AS who, pg_temp.at(g / 7e4) AS at
      FROM generate_series(1, 70000) g) drawn
GROUP BY 1, 2 ORDER BY 4;

INSERT INTO app_readmark (member_id, topic_id, is_watching, read_at)
SELECT author_id, topic_id, min(id) % 5 = 0, max(created_at)
FROM app_post WHERE id > 30000 GROUP BY 1, 2 ORDER BY min(id);

INSERT INTO app_notification (recipient_id, actor_id, verb, data, created_at, read_at)
SELECT pg_temp.popular(20000), author_id,
       (ARRAY['replied', 'liked', 'mentioned'])[pg_temp.skewed(3)],
       jsonb_build_object('topic', topic_id, 'post', id), created_at,
       CASE WHEN random() < CASE WHEN id > 88000 THEN 0.4 ELSE 0.92 END
            THEN least(created_at + interval '5 hours', pg_temp.at(1)) END
FROM app_post, generate_series(1, id % 3 + 1) WHERE id > 45000 ORDER BY id;

INSERT INTO app_flag (post_id, reporter_id, reason, outcome, created_at, resolved_at)
SELECT g * 10 - g % 2 * 10 + 10 * (g = 1)::int, pg_temp.popular(20000),
       (ARRAY['spam', 'off_topic', 'abuse'])[pg_temp.skewed(3)],
       CASE WHEN g > 8900 THEN '' WHEN random() < 0.4 THEN 'upheld' ELSE 'dismissed' END,
       pg_temp.at(g / 9e3), CASE WHEN g <= 8900 THEN pg_temp.at(g / 9e3 + 0.005) END
FROM generate_series(1, 9000) g;

INSERT INTO app_staffaction (moderator_id, action, target_type, target_id, created_at)
SELECT pg_temp.skewed(12), CASE WHEN g % 5 = 0 THEN 'warn' ELSE 'approve' END,
       CASE WHEN g % 5 = 0 THEN 'member' ELSE 'post' END,
       CASE WHEN g % 5 = 0 THEN pg_temp.popular(20000) ELSE g * 6 END, pg_temp.at(g / 15e3)
FROM generate_series(1, 15000) g;

INSERT INTO app_backgroundjob (queue, payload, attempts, run_at, finished_at)
SELECT (ARRAY['mail', 'spam', 'previews'])[pg_temp.skewed(3)], jsonb_build_object('post', g * 3),
       CASE WHEN g > 29700 THEN 0 WHEN g % 400 = 0 THEN 5 ELSE 1 END, pg_temp.at(0.95 + g / 6e5),
       CASE WHEN g <= 29700 AND g % 400 > 0 THEN pg_temp.at(0.95 + g / 6e5) END
FROM generate_series(1, 30000) g;

INSERT INTO app_feeditem (owner_id, actor_id, topic_id, created_at)
SELECT follower_id, author_id, t.id, t.created_at
FROM app_topic t JOIN app_follow f ON followed_id = author_id AND f.created_at < t.created_at
WHERE t.created_at >= '2025-05-01Z' ORDER BY t.id, follower_id;
