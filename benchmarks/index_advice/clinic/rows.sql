CREATE EXTENSION pg_trgm;
CREATE TABLE access_log_05 PARTITION OF access_log FOR VALUES FROM ('2025-05-01Z') TO ('2025-06-01Z');
CREATE TABLE access_log_06 PARTITION OF access_log FOR VALUES FROM ('2025-06-01Z') TO ('2025-07-01Z');
CREATE TABLE access_log_07 PARTITION OF access_log FOR VALUES FROM ('2025-07-01Z') TO ('2025-08-01Z');

-- Room for HOT updates, as tables have after months of updates and vacuums.
ALTER TABLE patients SET (fillfactor = 90);
ALTER TABLE slots SET (fillfactor = 90);
ALTER TABLE appointments SET (fillfactor = 90);
ALTER TABLE notes SET (fillfactor = 92);
ALTER TABLE prescriptions SET (fillfactor = 92);
ALTER TABLE lab_results SET (fillfactor = 92);
ALTER TABLE claims SET (fillfactor = 90);
ALTER TABLE messages SET (fillfactor = 90);

-- A milder skew than pg_temp.popular's, as nobody sees a doctor a thousand times.
CREATE FUNCTION pg_temp.patient() RETURNS int LANGUAGE sql
    RETURN 1 + floor(40000 * random() ^ 1.6)::int8 * 7919 % 40000;
CREATE FUNCTION pg_temp.doctor() RETURNS int LANGUAGE sql RETURN 1 + floor(200 * random() ^ 1.5);
CREATE FUNCTION pg_temp.clinic(doctor int) RETURNS int LANGUAGE sql
    RETURN 1 + floor(20 * (doctor / 201.0::float8) ^ 1.5);

-- Checking each row's foreign keys would be most of the time that loading takes.
SET LOCAL session_replication_role = replica;
SET LOCAL timezone = 'UTC';
SELECT setseed(0.59);

INSERT INTO clinics (name) SELECT initcap(pg_temp.word(g)) FROM generate_series(1, 20) g;

INSERT INTO doctors (clinic_id, name, specialty)
SELECT pg_temp.clinic(g), 'Dr ' || initcap(pg_temp.word(g)),
       CASE g % 20 WHEN 7 THEN 'skin' WHEN 11 THEN 'children' WHEN 13 THEN 'children'
                   WHEN 19 THEN 'heart' ELSE 'general' END
FROM generate_series(1, 200) g;

INSERT INTO patients (record_number, doctor_id, family_name, given_name, born_on, email, phone,
                      address, insurance, balance, last_visit_at, deleted_at)
SELECT 'R' || lpad(g::text, 7, '0'), pg_temp.doctor(), initcap(pg_temp.word(surname)),
       initcap(pg_temp.word(given)), date '1935-01-01' + (32000 * random())::int,
       CASE WHEN random() < 0.8 THEN initcap(pg_temp.word(-g)) || g || '@example.com' END,
       '+1555' || lpad((g / 2)::text, 7, '0'),
       pg_temp.skewed(200) || ' ' || initcap(pg_temp.word(-street)) || ' Street',
       CASE WHEN random() < 0.75 THEN jsonb_build_object('payer', 'payer-' || pg_temp.skewed(12),
                                                         'member', left(md5(g::text), 12))
            ELSE '{}' END,
       CASE WHEN random() < 0.04 THEN 20 * pg_temp.skewed(40) ELSE 0 END,
       CASE WHEN random() < 0.9 THEN pg_temp.at(1 - 2 * random() ^ 2) END,
       CASE WHEN random() < 0.03 THEN pg_temp.at(random()) END
FROM (SELECT g, pg_temp.skewed(6000) AS surname, pg_temp.skewed(500) AS given,
             pg_temp.skewed(3000) AS street FROM generate_series(1, 40000) g) drawn;

-- Eight days back and four weeks ahead. The nearer the day and the busier the doctor, the fuller.
INSERT INTO slots (doctor_id, starts_at, status)
SELECT doctor, pg_temp.at(1) + day * interval '1 day' + hour * interval '1 hour',
       CASE WHEN day >= 0 AND random() < 1.8 / doctor ^ 0.35 / (1 + day / 7.0)
            THEN 'booked' ELSE 'free' END
FROM generate_series(-8, 27) day, generate_series(1, 200) doctor, generate_series(0, 7) hour
ORDER BY day, doctor, hour;

-- Rows are in the order of booking, which is up to three weeks before the visit.
INSERT INTO appointments (code, clinic_id, doctor_id, patient_id, starts_at, status, reason,
                          confirmed_at, arrived_at, updated_at)
SELECT upper(left(md5((row_number() OVER (ORDER BY booked, g))::text), 8)), pg_temp.clinic(doctor),
       doctor, patient, at,
       CASE WHEN r < 0.1 THEN 'cancelled' WHEN r < 0.15 THEN 'missed' ELSE 'seen' END,
       reason, CASE WHEN r > 0.5 THEN at - interval '1 day' END, CASE WHEN r >= 0.15 THEN at END, at
FROM (SELECT g, pg_temp.doctor() AS doctor, pg_temp.patient() AS patient, random() AS r,
             date_trunc('day', pg_temp.at((g - 1) / 8e4)) + g % 8 * interval '1 hour' AS at,
             g - pg_temp.skewed(9000) AS booked, 'About ' || pg_temp.words(1 + g % 3, 8000) AS reason
      FROM generate_series(1, 80000) g) drawn
ORDER BY booked, g;

INSERT INTO appointments (code, clinic_id, doctor_id, patient_id, slot_id, starts_at, status,
                          reason, arrived_at, updated_at)
SELECT upper(left(md5((80000 + n)::text), 8)), pg_temp.clinic(doctor_id), doctor_id,
       pg_temp.patient(), id, starts_at, CASE WHEN is_here THEN 'arrived' ELSE 'booked' END,
       'About ' || pg_temp.words(1 + id % 3, 8000),
       CASE WHEN is_here THEN starts_at - id % 20 * interval '1 minute' END,
       pg_temp.at(1) - (count(*) OVER () - n) * interval '3 minutes'
FROM (SELECT *, starts_at <= pg_temp.at(1) + interval '1 hour' AS is_here,
             row_number() OVER (ORDER BY md5(id::text)) AS n
      FROM slots WHERE status = 'booked') taken
ORDER BY n;

INSERT INTO notes (appointment_id, patient_id, author_id, body, diagnoses, written_at, signed_at,
                   deleted_at)
SELECT id, patient_id, doctor_id,
       pg_temp.words(4 + id % 3, 8000) || repeat(', as it was before', pg_temp.skewed(15)),
       CASE WHEN id % 3 = 0 THEN ARRAY['D' || pg_temp.skewed(900), 'D' || pg_temp.skewed(900)]
            ELSE ARRAY['D' || pg_temp.skewed(900)] END,
       starts_at,
       CASE WHEN random() > CASE WHEN starts_at > pg_temp.at(0.98) THEN 0.6 ELSE 0.002 END
            THEN starts_at + interval '6 hours' END,
       CASE WHEN random() < 0.015 THEN starts_at + interval '1 hour' END
FROM (SELECT * FROM appointments WHERE status = 'seen' ORDER BY starts_at, id) seen;

INSERT INTO prescriptions (patient_id, prescriber_id, drug, repeats_left, ends_on,
                           renewal_asked_at, stopped_at)
SELECT patient_id, author_id, pg_temp.word(pg_temp.skewed(400)), pg_temp.skewed(6) - 1,
       written_at::date + (ARRAY[7, 30, 90, 180])[pg_temp.skewed(4)],
       CASE WHEN random() < 0.008 THEN pg_temp.at(1 - random() / 60) END,
       CASE WHEN random() < 0.12 THEN written_at + interval '12 hours' END
FROM notes WHERE id % 5 < 3 ORDER BY id;

INSERT INTO lab_results (patient_id, ordered_by, accession, test, value, is_abnormal, taken_at,
                         reviewed_at)
SELECT patient_id, author_id, 'L' || left(md5(id::text), 10), 'test-' || pg_temp.skewed(30),
       200 * random(), random() < 0.1, written_at,
       CASE WHEN written_at < pg_temp.at(0.97) OR id % 3 = 0
            THEN written_at + interval '15 hours' END
FROM notes, generate_series(1, 1 + id % 7) n WHERE id % 4 = 0 ORDER BY id, n;

INSERT INTO claims (appointment_id, payer, status, amount, exchange, submitted_at)
SELECT id, payer, state, 40 + 20 * pg_temp.skewed(20),
       CASE state WHEN 'draft' THEN '{}'
            ELSE jsonb_strip_nulls(jsonb_build_object(
                'reference', left(md5(id::text), 16),
                'denial', CASE WHEN state = 'denied' THEN 'not_covered' END)) END,
       CASE WHEN state <> 'draft' THEN starts_at + interval '12 hours' END
FROM (SELECT a.id, starts_at, insurance ->> 'payer' AS payer,
             CASE WHEN starts_at >= pg_temp.at(1) - interval '1 day' THEN 'draft'
                  WHEN starts_at > pg_temp.at(0.9) AND a.id % 5 > 0 THEN 'submitted'
                  WHEN a.id % 31 = 0 THEN 'denied' ELSE 'paid' END AS state
      FROM appointments a JOIN patients p ON p.id = patient_id
      WHERE status = 'seen' AND insurance ? 'payer' ORDER BY starts_at, a.id) billed;

INSERT INTO messages (appointment_id, template, state, provider_id, send_at)
SELECT id, 'reminder',
       CASE WHEN id % 40 = 0 THEN 'bounced' WHEN id > 79000 THEN 'sent' ELSE 'delivered' END,
       md5((id - 50000)::text), starts_at - interval '1 day'
FROM appointments WHERE id BETWEEN 50001 AND 80000 ORDER BY id;

INSERT INTO messages (appointment_id, template, state, send_at)
SELECT id, 'reminder', 'pending', starts_at - interval '1 day'
FROM appointments WHERE starts_at >= pg_temp.at(1) + interval '1 day' ORDER BY id;

INSERT INTO access_log (at, user_id, patient_id, page, context)
SELECT pg_temp.at(1) - (120001 - g) * interval '43 seconds', pg_temp.doctor(), pg_temp.patient(),
       (ARRAY['chart', 'results', 'check_in', 'note', 'prescribe'])[pg_temp.skewed(5)],
       jsonb_build_object('device', 'desk-' || pg_temp.skewed(90))
       || CASE WHEN random() < 0.001 THEN '{"emergency": "unconscious"}' ELSE '{}' END::jsonb
FROM generate_series(1, 120000) g;
