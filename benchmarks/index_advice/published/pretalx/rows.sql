-- Rows go in by time, so that those of events that ran side by side share pages. Counted in days
-- before an event: proposals come from 180 to 90, reviews until 60, and schedules from 50 on.
-- ANALYZE reads every row, so that the plans here, and the order of the draws, never vary.
SET LOCAL default_statistics_target = 300;

CREATE FUNCTION pg_temp.today() RETURNS timestamptz LANGUAGE sql STABLE
    RETURN current_setting('load.now')::timestamptz;
CREATE FUNCTION pg_temp.days(n float8) RETURNS interval LANGUAGE sql RETURN n * interval '1 day';
CREATE FUNCTION pg_temp.word(n int) RETURNS text LANGUAGE sql
    RETURN translate(left(md5(n::text), 7), '0123456789', 'ghiklmnopr');
CREATE FUNCTION pg_temp.words(count int) RETURNS text LANGUAGE sql
    RETURN (SELECT string_agg(pg_temp.word((5000 * random() ^ 3)::int), ' ')
            FROM generate_series(1, count));
-- Six characters that are different for every n.
CREATE FUNCTION pg_temp.code(n int) RETURNS text LANGUAGE sql
    RETURN translate(lpad(to_hex(n * 10368889::int8 % 16777216), 6, '0'),
                     '0123456789abcdef', 'ACEGHKMNQRTVX379');
CREATE FUNCTION pg_temp.kind(name text) RETURNS int LANGUAGE sql STABLE
    RETURN (SELECT id FROM django_content_type WHERE model = name);
-- Long texts come from a pool, which is much faster than making each one.
CREATE TEMP TABLE pool AS
SELECT n, pg_temp.words(10 + n % 40) AS prose FROM generate_series(0, 1999) n;
ALTER TABLE pool ADD PRIMARY KEY (n);

CREATE TEMP TABLE events AS
SELECT id, organiser_id, date_from::timestamptz AS day, 50 + (450 * random() ^ 3)::int AS size
FROM event_event ORDER BY id;
UPDATE submission_cfp c SET deadline = day - pg_temp.days(90) FROM events e WHERE e.id = event_id;
UPDATE submission_reviewphase p
SET start = day - pg_temp.days(90 - 30 * position), "end" = day - pg_temp.days(60 - 60 * position),
    is_active = pg_temp.today() BETWEEN day - pg_temp.days(90 - 30 * position)
                                    AND day - pg_temp.days(60 - 60 * position)
FROM events e WHERE e.id = event_id;

-- User 1 runs the site. Each organiser has 20 users after that: 4 on its staff and 16 reviewers.
INSERT INTO person_user (password, name, email, code, is_active, is_staff, is_superuser,
    is_administrator, locale, timezone, get_gravatar, last_login, pw_reset_token, pw_reset_time)
SELECT current_setting('load.password'), format('speaker %s %s', n, pg_temp.word(n % 9000)),
    format('%s.%s@example.org', pg_temp.word(n % 9000), n), pg_temp.code(n + 500000), true, false,
    false, n = 1, 'en', 'UTC', false, pg_temp.today() - pg_temp.days(900 * random()),
    CASE WHEN n % 25 = 0 THEN md5('reset' || n) END,
    CASE WHEN n % 25 = 0 THEN pg_temp.today() - pg_temp.days(900 * random()) END
FROM generate_series(1, 36000) n;
INSERT INTO event_team (name, organiser_id, all_events, can_create_events, can_change_teams,
    can_change_organiser_settings, can_change_event_settings, can_change_submissions, is_reviewer,
    force_hide_speaker_names)
SELECT CASE WHEN staff THEN 'Staff' ELSE 'Reviewers' END, id, true, staff, staff, staff, staff,
    staff, NOT staff, false
FROM event_organiser, (VALUES (true), (false)) v(staff) ORDER BY id, staff;
INSERT INTO event_team_members (team_id, user_id)
SELECT id, organiser_id * 20 + n FROM event_team, generate_series(0, 19) n
WHERE is_reviewer = (n >= 4) ORDER BY 1, 2;
INSERT INTO person_userapitoken (name, token, user_id, endpoints)
SELECT 'Website', md5('a' || id) || md5('b' || id), id * 20,
    (SELECT jsonb_object_agg(endpoint, '["list", "retrieve", "create", "update", "actions"]'::jsonb)
     FROM unnest('{submissions,speakers,reviews,answers,slots,schedules}'::text[]) endpoint)
FROM event_organiser ORDER BY id;
INSERT INTO person_userapitoken_events (userapitoken_id, event_id)
SELECT organiser_id, id FROM events ORDER BY id;

INSERT INTO submission_track (name, color, event_id, requires_access_code, description, position)
SELECT 'Track ' || n, '#336699', id, false, '', n FROM events, generate_series(1, 4) n
ORDER BY id, n;
INSERT INTO schedule_room (name, event_id, position, capacity)
SELECT 'Room ' || n, id, n, 400 / n FROM events, generate_series(1, 4) n ORDER BY id, n;
INSERT INTO submission_tag (tag, description, color, is_public, event_id)
SELECT 'tag ' || n, '', '#993366', n = 1, id FROM events, generate_series(1, 4) n ORDER BY id, n;
INSERT INTO submission_question (variant, question, position, event_id, target, active,
    contains_personal_data, is_public, is_visible_to_reviewers, question_required)
SELECT 'string', 'Question ' || n, n, id, CASE WHEN n > 2 THEN 'speaker' ELSE 'submission' END,
    true, n = 4, n % 2 = 1, true, 'optional'
FROM events, generate_series(1, 4) n ORDER BY id, n;

-- Most proposals come just before the deadline. Most speakers are new, and a few are everywhere.
CREATE TEMP TABLE proposals AS
SELECT row_number() OVER (ORDER BY at)::int AS id, *,
    CASE WHEN fate > 0.97 THEN 'withdrawn' WHEN fate > 0.95 THEN 'draft'
         WHEN day - pg_temp.days(55) > pg_temp.today() THEN 'submitted'
         WHEN fate < 0.3 THEN 'confirmed' WHEN fate < 0.34 THEN 'accepted'
         ELSE 'rejected' END AS state
FROM (SELECT id AS event_id, organiser_id, day, random() AS fate,
          day - pg_temp.days(90 + 90 * random() ^ 2) AS at
      FROM events, generate_series(1, size)) drawn
WHERE at < pg_temp.today();
ANALYZE events, proposals, pool;
INSERT INTO submission_submission (code, title, state, abstract, description, content_locale,
    do_not_record, event_id, submission_type_id, invitation_token, review_code, is_featured,
    track_id, slot_count, created, updated, anonymised_data, pending_state)
SELECT pg_temp.code(p.id), pg_temp.words(3 + p.id % 4), state, prose,
    CASE WHEN p.id % 3 = 0 THEN prose END, 'en', false, p.event_id, default_type_id,
    upper(md5('i' || p.id)), upper(md5('r' || p.id)), state = 'confirmed' AND fate < 0.03,
    p.event_id * 4 - (4 * random() ^ 2 - 0.5)::int, 1, at, at, '{}',
    CASE WHEN state = 'submitted' AND fate < 0.05 THEN 'accepted' END
FROM proposals p JOIN submission_cfp USING (event_id) JOIN pool ON n = p.id % 2000 ORDER BY p.id;
INSERT INTO submission_speakerrole (submission_id, user_id)
SELECT DISTINCT id, 1500 + CASE WHEN random() < 0.6 THEN greatest(0, id - (150 * random())::int)
                                ELSE (id * random() ^ 2)::int END
FROM proposals, generate_series(1, 1 + (id % 5 = 0)::int) ORDER BY 1, 2;
ANALYZE submission_submission, submission_speakerrole, person_user;
INSERT INTO person_speakerprofile (biography, event_id, user_id, has_arrived, created, updated)
SELECT left(prose, 160), event_id, user_id, false, min(at), min(at)
FROM proposals p JOIN submission_speakerrole ON submission_id = p.id
JOIN pool ON n = user_id % 2000 GROUP BY 1, 2, 3 ORDER BY 5, 3;
INSERT INTO submission_submission_tags (submission_id, tag_id)
SELECT id, event_id * 4 - id % 4 FROM proposals WHERE id % 3 = 0 ORDER BY id;
ANALYZE person_speakerprofile;
INSERT INTO submission_answer (answer, question_id, submission_id, person_id, created, updated)
SELECT pg_temp.word(question + day), question, submission, person, at, at
FROM (SELECT event_id * 4 - n, id, NULL, at, id FROM proposals, generate_series(2, 3) n
      UNION ALL
      SELECT event_id * 4 - n, NULL, user_id, created, id
      FROM person_speakerprofile, generate_series(0, 1) n) a(question, submission, person, at, day)
WHERE random() < 0.55 ORDER BY at, question, person;
INSERT INTO schedule_availability (start, "end", event_id, person_id)
SELECT day, day + pg_temp.days(2), event_id, p.id
FROM person_speakerprofile p JOIN events e ON e.id = event_id WHERE p.id % 3 = 0 ORDER BY p.id;

INSERT INTO submission_review (text, score, created, updated, submission_id, user_id)
SELECT left(prose, 80), (id + reviewer) % 3, at, at, id, reviewer
FROM (SELECT id, organiser_id * 20 + 4 + n AS reviewer,
          day - pg_temp.days(60 + 30 * random()) AS at
      FROM proposals, generate_series(0, 15) n
      WHERE state <> 'draft' AND random() + 0 * id < 0.65 / (n + 1)) drawn
JOIN pool ON n = (id + reviewer) % 2000 WHERE at < pg_temp.today() ORDER BY at;
ANALYZE submission_review, submission_reviewscore, submission_reviewscorecategory;
INSERT INTO submission_review_scores (review_id, reviewscore_id)
SELECT r.id, s.id FROM submission_review r JOIN proposals p ON p.id = submission_id
JOIN submission_reviewscorecategory c USING (event_id)
JOIN submission_reviewscore s ON category_id = c.id AND value = score ORDER BY 1;
INSERT INTO submission_submissioncomment (created, updated, text, submission_id, user_id)
SELECT created, created, text, submission_id, user_id FROM submission_review
WHERE id % 12 = 0 ORDER BY id;

-- Every release of a schedule has its own copy of the slots.
INSERT INTO schedule_schedule (version, event_id, published)
SELECT '0.' || n, id, day - pg_temp.days(58 - 8 * n)
FROM events, generate_series(1, 3 + id % 5) n
WHERE day - pg_temp.days(58 - 8 * n) < pg_temp.today() ORDER BY 3, 2;
ANALYZE schedule_schedule;
INSERT INTO schedule_talkslot (start, "end", room_id, schedule_id, submission_id, is_visible,
    created, updated)
SELECT start, start + interval '30 min', event_id * 4 - place % 4, s.id, p.id, state = 'confirmed',
    coalesce(published, at), coalesce(published, at)
FROM (SELECT *, day + pg_temp.days(place / 4 % 3) + (16 + place / 12) * interval '30 min' AS start
      FROM (SELECT *, row_number() OVER (PARTITION BY event_id ORDER BY id) AS place
            FROM proposals WHERE state IN ('confirmed', 'accepted')) placed) p
JOIN schedule_schedule s USING (event_id)
ORDER BY coalesce(published, day), s.id, p.id;
INSERT INTO submission_submissionfavourite (created, updated, submission_id, user_id)
SELECT min(at), min(at), id, fan
FROM (SELECT id, day - pg_temp.days(45 * random()) AS at,
          1500 + (event_id * 170 + (300 * random() ^ 2)::int) % 34000 AS fan
      FROM proposals, generate_series(1, (0.25 / (fate + 0.01))::int + 2)
      WHERE state = 'confirmed') drawn
WHERE at < pg_temp.today() GROUP BY id, fan ORDER BY 1;
INSERT INTO submission_feedback (review, talk_id, created, updated)
SELECT left(prose, 100), id, day, day FROM proposals JOIN pool ON n = id % 2000
WHERE state = 'confirmed' AND day < pg_temp.today() AND fate < 0.15 ORDER BY day, id;

-- A receipt for each proposal, and later a decision. A few decisions still wait in the outbox.
CREATE TEMP TABLE mails AS
SELECT row_number() OVER (ORDER BY at, submission_id, user_id)::int AS id, *
FROM (SELECT event_id, submission_id, user_id, role,
          CASE WHEN role = 'submission.new' THEN at ELSE day - pg_temp.days(55) END AS at,
          role <> 'submission.new' AND day > pg_temp.today() AND p.id % 8 = 0 AS waits
      FROM proposals p JOIN submission_speakerrole ON submission_id = p.id,
      unnest(ARRAY[CASE WHEN p.id % 2 = 0 THEN 'submission.new' END,
                   CASE WHEN state = 'rejected' THEN 'submission.state.rejected'
                        WHEN state IN ('accepted', 'confirmed') THEN 'submission.state.accepted'
                   END]) role
      WHERE role IS NOT NULL) drawn;
ANALYZE mails, mail_mailtemplate;
INSERT INTO mail_queuedmail (subject, text, event_id, sent, template_id, locale, created, updated)
SELECT 'About proposal ' || submission_id, prose, event_id, CASE WHEN NOT waits THEN at END, t.id,
    'en', at, at
FROM mails m LEFT JOIN mail_mailtemplate t USING (event_id, role) JOIN pool ON n = m.id % 2000
ORDER BY m.id;
ANALYZE mail_queuedmail;
INSERT INTO mail_queuedmail_to_users (queuedmail_id, user_id)
SELECT id, user_id FROM mails ORDER BY id;
INSERT INTO mail_queuedmail_submissions (queuedmail_id, submission_id)
SELECT id, submission_id FROM mails ORDER BY id;

INSERT INTO common_activitylog (content_type_id, object_id, timestamp, action_type, event_id,
    person_id, is_orga_action, data)
SELECT pg_temp.kind(model), id, at, 'pretalx.' || action, event_id, person, by_staff,
    CASE WHEN action ~ 'update' THEN jsonb_build_object('title', pg_temp.word(id)) END
FROM (SELECT 'event', id, day - pg_temp.days(185), 'event.create', id, organiser_id * 20, true
      FROM events
      UNION ALL
      SELECT 'submission', p.id, at + pg_temp.days(n * 40 * random()),
          CASE n WHEN 0 THEN 'submission.create' ELSE 'submission.update' END, event_id,
          (SELECT min(user_id) FROM submission_speakerrole WHERE submission_id = p.id), false
      FROM proposals p, generate_series(0, (2.5 * fate ^ 2)::int) n
      UNION ALL
      SELECT 'submission', id, day - pg_temp.days(55 + random()),
          CASE state WHEN 'rejected' THEN 'submission.reject' ELSE 'submission.accept' END,
          event_id, organiser_id * 20 + id % 4, true
      FROM proposals WHERE state IN ('rejected', 'accepted', 'confirmed')
      UNION ALL
      SELECT 'queuedmail', m.id, at + pg_temp.days(random()), 'mail.sent', event_id,
          organiser_id * 20, true
      FROM mails m JOIN events e ON e.id = event_id WHERE NOT waits AND role <> 'submission.new'
      UNION ALL
      SELECT 'speakerprofile', id, created, 'user.profile.update', event_id, user_id, false
      FROM person_speakerprofile WHERE id % 2 = 0
     ) entries(model, id, at, action, event_id, person, by_staff)
WHERE at < pg_temp.today() ORDER BY at, model, id;

-- Old sessions were cleared a day ago.
INSERT INTO django_session (session_key, session_data, expire_date)
SELECT md5('s' || n), repeat(md5(n::text), 7), pg_temp.today() + pg_temp.days(n / 400.0 - 1)
FROM generate_series(1, 6000) n;
