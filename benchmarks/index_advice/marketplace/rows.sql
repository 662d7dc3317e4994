CREATE EXTENSION pg_trgm;
CREATE TABLE app_visit (
    id bigserial, listing_id bigint NOT NULL, shop_id bigint NOT NULL, user_id bigint,
    source varchar(20) NOT NULL, visited_at timestamptz NOT NULL, PRIMARY KEY (id, visited_at)
) PARTITION BY RANGE (visited_at);
CREATE TABLE app_visit_04 PARTITION OF app_visit FOR VALUES FROM ('2025-04-01Z') TO ('2025-05-01Z');
CREATE TABLE app_visit_05 PARTITION OF app_visit FOR VALUES FROM ('2025-05-01Z') TO ('2025-06-01Z');
CREATE TABLE app_visit_06 PARTITION OF app_visit FOR VALUES FROM ('2025-06-01Z') TO ('2025-07-01Z');
CREATE TABLE app_visit_07 PARTITION OF app_visit FOR VALUES FROM ('2025-07-01Z') TO ('2025-08-01Z');

-- A table that is updated and vacuumed has room in its pages, which HOT updates need.
ALTER TABLE app_user SET (fillfactor = 90);
ALTER TABLE app_listing SET (fillfactor = 90);
ALTER TABLE app_cart SET (fillfactor = 90);
ALTER TABLE app_order SET (fillfactor = 90);

SELECT setseed(0.31);

INSERT INTO app_user (email, full_name, is_active, date_joined, last_login)
SELECT initcap(pg_temp.word(g)) || g || '@example.com', initcap(pg_temp.words(2, 20000)),
       random() < 0.98, pg_temp.at(g / 3e4 - 1),
       CASE WHEN random() < 0.9 THEN pg_temp.at(random()) END
FROM generate_series(1, 30000) g;

INSERT INTO app_shop (owner_id, name, slug, country, on_holiday)
SELECT g * 20, initcap(pg_temp.words(2, 8000)), 'shop-' || g,
       (ARRAY['US', 'GB', 'DE', 'FR', 'NL', 'PT'])[pg_temp.skewed(6)], random() < 0.03
FROM generate_series(1, 1500) g;

INSERT INTO app_category (name, path)
SELECT initcap(pg_temp.word(g)), format('/%s/%s/', g % 20, g) FROM generate_series(1, 240) g;

INSERT INTO app_listing (shop_id, category_id, sku, title, description, status, price, stock,
                         attributes, search_vector, view_count, featured_until, published_at,
                         updated_at, deleted_at)
SELECT pg_temp.popular(1500), pg_temp.popular(240), 'SKU-' || g, title, description,
       CASE WHEN r < 0.72 THEN 'active' WHEN r < 0.92 THEN 'expired'
            WHEN r < 0.995 THEN 'draft' ELSE 'in_review' END,
       round((3 + 400 * random() ^ 4)::numeric, 2), pg_temp.skewed(200),
       jsonb_build_object('colour', pg_temp.word(pg_temp.skewed(30)),
                          'brand', pg_temp.word(pg_temp.skewed(900)), 'handmade', random() < 0.4),
       to_tsvector('english', title || ' ' || description), pg_temp.skewed(3000),
       CASE WHEN random() < 0.01 THEN pg_temp.at(0.7 + 0.4 * random()) END,
       CASE WHEN r < 0.92 THEN pg_temp.at(g / 5e4) END, pg_temp.at((g / 5e4) ^ random()),
       CASE WHEN random() < 0.06 THEN pg_temp.at((g / 5e4) ^ random()) END
FROM (SELECT g, random() AS r, initcap(pg_temp.words(3, 8000)) AS title,
             pg_temp.words(4, 8000) || ', made by hand and sent in two days' AS description
      FROM generate_series(1, 50000) g) drawn;

INSERT INTO app_photo (listing_id, position, file)
SELECT g, p, 'photos/' || md5(g || '.' || p) || '.jpg'
FROM generate_series(1, 50000) g, generate_series(1, 1 + g % 3) p;

INSERT INTO app_favourite (user_id, listing_id, created_at)
SELECT user_id, listing_id, min(at)
FROM (SELECT pg_temp.popular(30000) AS user_id, pg_temp.popular(50000) AS listing_id,
             pg_temp.at(g / 8e4) AS at
      FROM generate_series(1, 80000) g) drawn
GROUP BY 1, 2 ORDER BY 3;

INSERT INTO app_cart (token, user_id, updated_at)
SELECT md5(g::text)::uuid, CASE WHEN random() < 0.4 THEN pg_temp.popular(30000) END,
       pg_temp.at(1 - (1 - g / 15e3) / 6)
FROM generate_series(1, 15000) g;

INSERT INTO app_cartitem (cart_id, listing_id, quantity)
SELECT DISTINCT g, pg_temp.popular(50000), 1
FROM generate_series(1, 15000) g, generate_series(1, g % 4) ORDER BY 1, 2;

INSERT INTO app_coupon (shop_id, code, percent, expires_at)
SELECT pg_temp.popular(1500), 'Save' || g % 40, 5 + g % 20, pg_temp.at(1.3 * random())
FROM generate_series(1, 2500) g;

INSERT INTO app_order (buyer_id, shop_id, number, status, total, payment, address, placed_at,
                       updated_at)
SELECT pg_temp.popular(30000), pg_temp.popular(1500), upper(left(md5(g::text), 10)),
       CASE WHEN g > 69700 AND random() < 0.3 THEN 'unpaid'
            WHEN g > 68500 AND random() < 0.7 THEN 'paid'
            WHEN g > 65000 THEN 'shipped' WHEN random() < 0.003 THEN 'disputed'
            WHEN random() < 0.05 THEN 'cancelled' ELSE 'delivered' END,
       round((5 + 600 * random() ^ 4)::numeric, 2),
       jsonb_build_object('intent', 'pi_' || left(md5(g::text), 20), 'method', 'card'),
       jsonb_build_object('city', initcap(pg_temp.word(pg_temp.skewed(2000))), 'zip', g % 90000),
       pg_temp.at(g / 7e4), pg_temp.at(least(1, g / 7e4 + 0.03 * random()))
FROM generate_series(1, 70000) g;

INSERT INTO app_orderline (order_id, listing_id, quantity, price)
SELECT g, pg_temp.popular(50000), pg_temp.skewed(4), round((3 + 400 * random() ^ 4)::numeric, 2)
FROM generate_series(1, 70000) g, generate_series(0, g % 5 / 3);

INSERT INTO app_review (listing_id, author_id, rating, body, is_flagged, created_at, deleted_at)
SELECT pg_temp.popular(50000), pg_temp.popular(30000), 6 - pg_temp.skewed(5),
       repeat(pg_temp.word(g) || ' ', pg_temp.skewed(50)), random() < 0.004, pg_temp.at(g / 4e4),
       CASE WHEN random() < 0.03 THEN pg_temp.at((g / 4e4) ^ random()) END
FROM generate_series(1, 40000) g;

INSERT INTO app_ledgerentry (shop_id, order_id, amount, created_at, paid_out_at)
SELECT shop_id, id, total * 0.93, placed_at,
       CASE WHEN id < 66000 THEN placed_at + interval '10 days' END
FROM app_order WHERE status NOT IN ('unpaid', 'cancelled') ORDER BY id;

INSERT INTO app_task (name, arguments, status, priority, attempts, run_after, finished_at)
SELECT (ARRAY['send_receipt', 'resize_photo', 'ask_for_review', 'sync_feed'])[pg_temp.skewed(4)],
       jsonb_build_object('id', g),
       CASE WHEN g > 39600 THEN 'ready' WHEN random() < 0.005 THEN 'failed' ELSE 'done' END,
       pg_temp.skewed(3) - 1, (g <= 39600)::int,
       pg_temp.at(1 - (1 - g / 4e4) / 12) + CASE WHEN g > 39600 AND g % 2 = 0
                                                 THEN interval '5 days' ELSE '0' END,
       CASE WHEN g <= 39600 THEN pg_temp.at(1 - (1 - g / 4e4) / 12) END
FROM generate_series(1, 40000) g;

-- The newest partition starts empty, as on the first of any month.
INSERT INTO app_visit (listing_id, shop_id, user_id, source, visited_at)
SELECT listing_id, shop_id, user_id, source, visited_at
FROM (SELECT pg_temp.popular(50000) AS listing_id,
             CASE WHEN random() < 0.45 THEN pg_temp.popular(30000) END AS user_id,
             (ARRAY['search', 'direct', 'social', 'email', 'ads'])[pg_temp.skewed(5)] AS source,
             pg_temp.at(0.5 + (g - 1) / 36e4) AS visited_at
      FROM generate_series(1, 180000) g) drawn
JOIN app_listing ON id = listing_id ORDER BY visited_at;
