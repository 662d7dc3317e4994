-- Rows go in by time, so that products share pages as they do on a live site.
-- Skips the checks of foreign keys, to load faster.
SET LOCAL session_replication_role = replica;

CREATE FUNCTION pg_temp.ago(days float8) RETURNS timestamptz LANGUAGE sql STABLE
    RETURN current_setting('load.now')::timestamptz - days * interval '1 day';
CREATE FUNCTION pg_temp.word(n int) RETURNS text LANGUAGE sql
    RETURN translate(left(md5(n::text), 7), '0123456789', 'ghiklmnopr');
CREATE FUNCTION pg_temp.words(count int) RETURNS text LANGUAGE sql
    RETURN (SELECT string_agg(pg_temp.word((8000 * random() ^ 2)::int), ' ')
            FROM generate_series(1, count));
-- Product p has the users from 20 p - 18 on: its CI account, and then 19 testers.
CREATE FUNCTION pg_temp.tester(product int, luck float8) RETURNS int LANGUAGE sql IMMUTABLE
    RETURN 20 * product - 17 + floor(19 * luck ^ 2);
CREATE FUNCTION pg_temp.type_of(name text) RETURNS int LANGUAGE sql STABLE
    RETURN (SELECT id FROM django_content_type WHERE model = name);

UPDATE django_site SET domain = 'testserver';
INSERT INTO auth_user (id, password, is_superuser, username, first_name, last_name, email,
    is_staff, is_active, date_joined)
SELECT n, current_setting('load.password'), false, 'user' || n, '', '',
    format('user%s@example.org', n), true, true, pg_temp.ago(800)
FROM generate_series(2, 601) n;
INSERT INTO auth_user_groups (user_id, group_id)
SELECT n, id FROM generate_series(2, 601) n, auth_group WHERE name = 'Tester' ORDER BY n;
INSERT INTO management_classification (id, name) VALUES (1, 'Software');
INSERT INTO management_product (id, name, description, classification_id)
SELECT n, 'Product ' || n, '', 1 FROM generate_series(1, 30) n;
-- A version a quarter.
INSERT INTO management_version (id, value, product_id)
SELECT q * 30 + p, q + 1 || '.0', p FROM generate_series(0, 7) q, generate_series(1, 30) p
ORDER BY 1;
INSERT INTO testcases_category (id, name, description, product_id)
SELECT k * 30 + p, 'Category ' || k, '', p FROM generate_series(0, 7) k, generate_series(1, 30) p
ORDER BY 1;
INSERT INTO management_component (id, name, description, initial_owner_id, product_id)
SELECT k * 30 + p, 'Component ' || k, '', 20 * p - 17 + k % 19, p
FROM generate_series(0, 24) k, generate_series(1, 30) p ORDER BY 1;
-- Cases take the first 900 tags, runs the next 200, and plans and bugs 50 each.
INSERT INTO management_tag (id, name) SELECT n, pg_temp.word(-n) FROM generate_series(1, 1200) n;
INSERT INTO bugs_severity (id, name, weight, icon, color)
SELECT n, 'S' || n, 5 - n, 'fa fa-bug', '#cc0000' FROM generate_series(1, 4) n;

-- A suite is the cases of one feature. Its plan is cloned for later versions.
CREATE TEMP TABLE suites AS
SELECT n AS suite, 1 + floor(30 * random() ^ 2)::int AS product, 730 * (1 - n / 810.0) AS born,
    pg_temp.words(2 + n % 2) AS feature, 8 + floor(110 * random() ^ 3)::int AS size,
    random() < 0.55 AS automated, 2 + floor(14 * random() ^ 3)::int AS pace
FROM generate_series(1, 800) n;
CREATE TEMP TABLE plans AS
SELECT row_number() OVER (ORDER BY age DESC, suite)::int AS plan, *,
    floor((730 - age) / 91.3)::int * 30 + product AS version
FROM (SELECT *, born * (1 - k / count::float8) AS age, born / count AS span
      FROM suites, ceil(born / 150) count, generate_series(0, count::int - 1) k) p;
INSERT INTO testplans_testplan (id, name, text, create_date, is_active, author_id, parent_id,
    product_id, product_version_id, type_id)
SELECT plan, format('Plan for %s, round %s', feature, k + 1), pg_temp.words(10 + plan % 70),
    pg_temp.ago(age), k + 1 = count OR plan % 5 = 0, pg_temp.tester(product, random()), parent,
    product, version, 1 + suite % 11
FROM (SELECT *, lag(plan) OVER (PARTITION BY suite ORDER BY k) AS parent FROM plans
      ORDER BY plan) p;
INSERT INTO testplans_historicaltestplan (id, name, text, create_date, is_active, author_id,
    parent_id, product_id, product_version_id, type_id, history_date, history_type, history_user_id)
SELECT id, name, text, create_date, is_active, author_id, parent_id, product_id,
    product_version_id, type_id, create_date, '+', author_id
FROM testplans_testplan ORDER BY id;
INSERT INTO testplans_testplanemailsettings (auto_to_plan_author, auto_to_case_owner,
    auto_to_case_default_tester, notify_on_plan_update, notify_on_case_update, plan_id)
SELECT true, true, true, true, true, plan FROM plans ORDER BY plan;
INSERT INTO testplans_testplantag (plan_id, tag_id)
SELECT plan, 1101 + floor(50 * pg_temp.draw(suite, 1) ^ 2) FROM plans WHERE suite % 2 = 0
ORDER BY plan;

-- Half of a suite is written in its first days, and the rest over its life.
CREATE TEMP TABLE cases AS
SELECT row_number() OVER (ORDER BY age DESC, suite, k)::int AS id, *
FROM (SELECT *, CASE WHEN k <= size / 2 THEN born + 5 * random() ELSE born * random() END AS age,
          CASE WHEN random() < 0.9 THEN 2 ELSE (ARRAY[1, 3, 4])[1 + k % 3] END AS status
      FROM suites, generate_series(1, size) k) c;
INSERT INTO testcases_testcase (id, create_date, script, arguments, summary, notes, author_id,
    case_status_id, category_id, default_tester_id, priority_id, text, is_automated,
    testing_duration)
SELECT id, pg_temp.ago(age), '', '', 'Check ' || pg_temp.words(3 + id % 5), '',
    CASE WHEN automated THEN 20 * product - 18 ELSE pg_temp.tester(product, random()) END, status,
    floor(8 * random() ^ 2) * 30 + product,
    CASE WHEN NOT automated AND random() < 0.3 THEN pg_temp.tester(product, random()) END,
    1 + floor(5 * random() ^ 1.5),
    pg_temp.words(CASE WHEN automated THEN 8 ELSE 25 + id % 90 END), automated,
    CASE WHEN NOT automated THEN (1 + id % 30) * interval '1 minute' END
FROM (SELECT * FROM cases ORDER BY id) c;
INSERT INTO testcases_historicaltestcase (id, create_date, script, arguments, summary, notes,
    author_id, case_status_id, category_id, default_tester_id, priority_id, text, is_automated,
    testing_duration, history_date, history_type, history_user_id, history_change_reason)
SELECT id, create_date, script, arguments, summary, notes, author_id, case_status_id, category_id,
    default_tester_id, priority_id, text, is_automated, testing_duration, at,
    CASE WHEN k = 0 THEN '+' ELSE '~' END, author_id,
    CASE WHEN k > 0 THEN E'--- text\n+++ text\n+' || right(text, 40) END
FROM testcases_testcase,
    generate_series(0, floor((1 - is_automated::int) * 6 * pg_temp.draw(id, 2) ^ 3)::int) k,
    LATERAL (SELECT create_date + (pg_temp.ago(0) - create_date) * k / 6) t(at)
ORDER BY at, id;
INSERT INTO testcases_testcaseemailsettings (notify_on_case_update, notify_on_case_delete,
    auto_to_case_author, auto_to_case_tester, auto_to_run_manager, auto_to_run_tester,
    auto_to_execution_assignee, case_id, cc_list)
SELECT true, true, true, true, true, true, true, id, '' FROM cases WHERE NOT automated ORDER BY id;
INSERT INTO testcases_testcasecomponent (case_id, component_id)
SELECT id, (suite + (id % 4 = 0)::int) % 25 * 30 + product FROM cases WHERE id % 5 > 0 ORDER BY id;
INSERT INTO testcases_testcasetag (case_id, tag_id)
SELECT DISTINCT id, 1 + floor(900 * pg_temp.draw(id, 10 + n) ^ 2)
FROM cases, generate_series(1, id % 3) n ORDER BY 1, 2;
INSERT INTO testcases_property (name, value, case_id)
SELECT 'browser', value, id FROM cases, unnest(ARRAY['firefox', 'chromium']) value
WHERE NOT automated AND id % 25 = 0 ORDER BY id, value;
ANALYZE suites, plans, cases;
INSERT INTO testcases_testcaseplan (sortkey, case_id, plan_id)
SELECT 10 * c.k, id, plan FROM plans p JOIN cases c USING (suite) WHERE c.age > p.age - span
ORDER BY least(p.age, c.age) DESC, plan, id;

-- Runs get more frequent over the years. A few old ones were never closed.
CREATE TEMP TABLE runs AS
SELECT row_number() OVER (ORDER BY days DESC, plan)::int AS run, *,
    dense_rank() OVER (ORDER BY floor(days) DESC, version)::int AS build,
    luck < CASE WHEN automated THEN 0.01 WHEN days < 30 THEN 0.8 ELSE 0.08 END AS open,
    CASE WHEN automated THEN 0.02 ELSE least(days, 6) END AS length,
    CASE WHEN automated THEN 20 * product - 18
         ELSE pg_temp.tester(product, pg_temp.draw(plan, n)) END AS tester
FROM (SELECT *, greatest(age - span * random(), 0.03) AS days, random() AS luck
      FROM (SELECT * FROM plans ORDER BY plan) p, generate_series(1, pace) n) r;
INSERT INTO management_build (id, name, is_active, version_id)
SELECT DISTINCT build, 'b' || build, true, version FROM runs ORDER BY 1;
INSERT INTO testruns_testrun (id, start_date, stop_date, summary, notes, build_id,
    default_tester_id, manager_id, plan_id, planned_start, planned_stop)
SELECT run, pg_temp.ago(days), CASE WHEN NOT open THEN pg_temp.ago(days - length) END,
    format('Results for %s on b%s', feature, build), coalesce(pg_temp.words(run % 4 * 5), ''),
    build, tester, pg_temp.tester(product, pg_temp.draw(suite, 3) / 2), plan,
    CASE WHEN NOT automated THEN pg_temp.ago(days) END,
    CASE WHEN NOT automated THEN pg_temp.ago(days - 7) END
FROM (SELECT * FROM runs ORDER BY run) r;
INSERT INTO testruns_historicaltestrun (id, start_date, stop_date, summary, notes, build_id,
    default_tester_id, manager_id, plan_id, history_date, history_type, history_user_id)
SELECT id, start_date, stop, summary, notes, build_id, default_tester_id, manager_id, plan_id, at,
    kind, default_tester_id
FROM testruns_testrun,
    LATERAL (VALUES (start_date, NULL, '+'), (stop_date, stop_date, '~')) h(at, stop, kind)
WHERE at IS NOT NULL ORDER BY at, id;
INSERT INTO testruns_testruntag (run_id, tag_id)
SELECT run, 901 + floor(200 * pg_temp.draw(run, 4) ^ 2) FROM runs WHERE run % 3 > 0 ORDER BY run;
INSERT INTO testruns_testruncc (run_id, user_id)
SELECT run, pg_temp.tester(product, pg_temp.draw(run, 5)) FROM runs WHERE run % 6 = 0 ORDER BY run;

-- A run takes a part of its plan. A few flaky cases give most of the failures.
ANALYZE runs;
CREATE TEMP TABLE results AS
SELECT row_number() OVER (ORDER BY run, c.k)::int AS id, run, c.id AS test, c.k, build, r.product,
    version, r.automated, days, idle,
    CASE WHEN idle THEN days ELSE days - length * pg_temp.draw(pair, 6) END AS done,
    CASE WHEN r.automated OR pg_temp.draw(pair, 7) < 0.75 THEN tester
         ELSE pg_temp.tester(r.product, pg_temp.draw(pair, 8)) END AS tester,
    CASE WHEN idle THEN 1
         WHEN pg_temp.draw(pair, 9) > 0.03 + 0.6 * pg_temp.draw(c.id, 9) ^ 8 THEN 4
         ELSE (ARRAY[5, 5, 5, 6, 7, 8])[1 + pair % 6] END AS status
FROM runs r JOIN cases c USING (suite), LATERAL (SELECT run * 1000 + c.k) p(pair),
    LATERAL (SELECT open AND pg_temp.draw(pair, 20) < 0.6) i(idle)
WHERE c.age > days AND c.status = 2 AND pg_temp.draw(pair, 21) < 0.25 + 0.6 * pg_temp.draw(run, 22);
CREATE TEMP TABLE first_texts AS
SELECT id AS test, history_id FROM testcases_historicaltestcase WHERE history_type = '+';
ANALYZE results, first_texts;
-- A result rewrites its row, so rows lie in the order of their results.
INSERT INTO testruns_testexecution (id, case_text_version, stop_date, sortkey, assignee_id,
    build_id, case_id, status_id, run_id, tested_by_id, start_date)
SELECT id, history_id, CASE WHEN NOT idle THEN pg_temp.ago(done) END, 10 * k, tester, build, test,
    status, run, CASE WHEN NOT idle THEN tester END,
    CASE WHEN automated AND NOT idle THEN pg_temp.ago(done + 0.0002) END
FROM results JOIN first_texts USING (test) ORDER BY done DESC, id;
INSERT INTO testruns_historicaltestexecution (id, case_text_version, stop_date, sortkey,
    assignee_id, build_id, case_id, status_id, run_id, tested_by_id, history_date, history_type,
    history_user_id, history_change_reason)
SELECT id, history_id, CASE WHEN later THEN pg_temp.ago(done) END, 10 * k, tester, build, test,
    CASE WHEN later THEN status ELSE 1 END, run, CASE WHEN later THEN tester END, pg_temp.ago(at),
    CASE WHEN later THEN '~' ELSE '+' END, tester,
    CASE WHEN later THEN E'--- status_id\n+++ status_id\n@@ -1 +1 @@\n-1\n+' || status END
FROM results JOIN first_texts USING (test),
    LATERAL (VALUES (days, false), (done, true)) h(at, later)
WHERE NOT (later AND idle) ORDER BY at DESC, id, later;
INSERT INTO testruns_testexecutionproperty (name, value, execution_id)
SELECT 'browser', (ARRAY['firefox', 'chromium'])[1 + id % 2], id FROM results
WHERE NOT automated AND (test % 25 = 0 OR run % 5 = 0) ORDER BY id;

CREATE TEMP TABLE bugs AS
SELECT row_number() OVER (ORDER BY done DESC, id)::int AS bug, * FROM results
WHERE status = 5 AND pg_temp.draw(id, 23) < 0.8 ORDER BY 1;
INSERT INTO bugs_bug (id, summary, created_at, status, assignee_id, build_id, product_id,
    reporter_id, version_id, severity_id)
SELECT bug, 'Failure in ' || pg_temp.words(3 + bug % 6), pg_temp.ago(done),
    random() < CASE WHEN done < 45 THEN 0.7 ELSE 0.07 END, pg_temp.tester(product, random()), build,
    product, tester, version, 4 - floor(4 * random() ^ 2)
FROM bugs;
INSERT INTO bugs_bug_executions (bug_id, testexecution_id) SELECT bug, id FROM bugs;
INSERT INTO bugs_bug_tags (bug_id, tag_id)
SELECT bug, 1151 + floor(50 * random() ^ 2) FROM bugs WHERE bug % 3 = 0;
INSERT INTO linkreference_linkreference (execution_id, name, url, created_on, is_defect)
SELECT id, 'Bug ' || bug, format('https://testserver/bugs/%s/', bug), pg_temp.ago(done), true
FROM bugs
UNION ALL
SELECT id, 'Log', 'https://ci.example.org/logs/' || id, pg_temp.ago(done), false
FROM results WHERE automated AND NOT idle AND (status <> 4 OR id % 10 = 0) ORDER BY 4, 1, 2;
INSERT INTO django_comments (object_pk, user_name, user_email, user_url, comment, submit_date,
    is_public, is_removed, content_type_id, site_id, user_id)
SELECT object, 'user' || who, format('user%s@example.org', who), '', pg_temp.words(4 + object % 30),
    pg_temp.ago(age), true, false, type, 1, who
FROM (SELECT id, tester, done, pg_temp.type_of('testexecution') FROM results
      WHERE status > 4 OR status = 4 AND id % 20 = 0
      UNION ALL
      SELECT bug, pg_temp.tester(product, pg_temp.draw(bug, n)), done - least(done, 20) * n / 4,
          pg_temp.type_of('bug')
      FROM bugs, generate_series(0, bug % 4) n
      UNION ALL
      SELECT id, pg_temp.tester(product, pg_temp.draw(id, 24)), age * 0.9,
          pg_temp.type_of('testcase')
      FROM cases WHERE id % 9 = 0 ORDER BY 3 DESC, 4, 1) c(object, who, age, type);
INSERT INTO attachments_attachment (object_id, attachment_file, created, modified,
    content_type_id, creator_id)
SELECT id, format('attachments/testcases_testcase/%s/screen.png', id), pg_temp.ago(age),
    pg_temp.ago(age), pg_temp.type_of('testcase'), pg_temp.tester(product, pg_temp.draw(id, 25))
FROM cases WHERE NOT automated AND id % 3 = 0 ORDER BY id;

-- The rows above that name their own key left its sequence behind.
DO $$ DECLARE name text; BEGIN
    FOREACH name IN ARRAY ARRAY['auth_user', 'bugs_bug', 'management_build', 'management_tag',
        'testcases_testcase', 'testplans_testplan', 'testruns_testexecution', 'testruns_testrun']
    LOOP
        EXECUTE format('SELECT setval(pg_get_serial_sequence(%L, ''id''), max(id)) FROM %1$I',
                       name);
    END LOOP;
END $$;
