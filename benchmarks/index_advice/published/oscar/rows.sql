-- Rows go in by time, so that customers and products share pages as they do on a live site.

CREATE FUNCTION pg_temp.ago(days float8) RETURNS timestamptz LANGUAGE sql STABLE
    RETURN current_setting('load.now')::timestamptz - days * interval '1 day';
-- The age of row n of so many, in a shop that has grown for two years.
CREATE FUNCTION pg_temp.age(n int8, total int) RETURNS float8 LANGUAGE sql
    RETURN 730 * (1 - (n / (total + 1.0))::float8 ^ 0.7);
CREATE FUNCTION pg_temp.word(n int) RETURNS text LANGUAGE sql
    RETURN (SELECT string_agg(substr('bcdfghjklmnprstvwz', get_byte(bytes, i) % 18 + 1, 1)
                              || substr('aeiou', get_byte(bytes, i + 8) % 5 + 1, 1), '')
            FROM sha256(n::text::bytea) bytes, generate_series(1, 3 + n % 2) i);
CREATE TEMP TABLE vocabulary AS
SELECT n, pg_temp.word(n) AS word FROM generate_series(0, 12000) n;
CREATE UNIQUE INDEX ON vocabulary (n);
ANALYZE vocabulary;
CREATE FUNCTION pg_temp.words(count int) RETURNS text LANGUAGE sql
    RETURN (SELECT string_agg((SELECT word FROM vocabulary WHERE n = drawn), ' ')
            FROM (SELECT (12000 * random() ^ 2)::int FROM generate_series(1, count)) d(drawn));
-- A product that can be bought. Best sellers are scattered over the catalogue.
CREATE FUNCTION pg_temp.popular() RETURNS int LANGUAGE sql
    RETURN (SELECT n + (n % 20 = 1)::int
            FROM (SELECT floor(20000 * random() ^ 3)::int * 7919 % 20000 + 1) d(n));

INSERT INTO address_country
VALUES ('GB', 'GBR', '826', 'United Kingdom', 'United Kingdom', 0, true);
-- The first five users are staff.
INSERT INTO auth_user (password, last_login, is_superuser, username, first_name, last_name, email,
    is_staff, is_active, date_joined)
SELECT current_setting('load.password'), pg_temp.ago(pg_temp.age(n, 40000) * random()), false,
    left(md5('user' || n), 30), initcap(first), initcap(last),
    format('%s.%s%s@example.%s', first, last, n, (ARRAY['com', 'org', 'net'])[n % 3 + 1]),
    n <= 5, true, pg_temp.ago(pg_temp.age(n, 40000))
FROM (SELECT n, pg_temp.word(20000 + (1500 * random() ^ 2)::int) AS first,
          pg_temp.word(30000 + (15000 * random() ^ 2)::int) AS last
      FROM generate_series(1, 40000) n) people;

-- Twelve departments have twelve shelves each.
INSERT INTO catalogue_category (path, depth, numchild, name, description, slug,
    ancestors_are_public, is_public)
SELECT '000' || upper(to_hex(d)) || CASE WHEN s > 0 THEN '000' || upper(to_hex(s)) ELSE '' END,
    1 + (s > 0)::int, 12 * (s = 0)::int, initcap(name), '', name, true, true
FROM generate_series(1, 12) d, generate_series(0, 12) s, pg_temp.word(50000 + d * 13 + s) name
ORDER BY d, s;
INSERT INTO catalogue_productclass (name, slug, requires_shipping, track_stock)
VALUES ('Books', 'books', true, true), ('Clothing', 'clothing', true, true);
INSERT INTO catalogue_productattribute (name, code, type, required, product_class_id)
VALUES ('Author', 'author', 'text', false, 1), ('Size', 'size', 'text', false, 2);
INSERT INTO partner_partner (code, name)
SELECT 'supplier-' || n, 'Supplier ' || n FROM generate_series(1, 12) n;
-- Of every twenty products, the first is a garment and the next three are its sizes.
INSERT INTO catalogue_product (structure, upc, title, slug, description, date_created, date_updated,
    is_discountable, parent_id, product_class_id, is_public)
SELECT CASE WHEN n % 20 = 1 THEN 'parent' WHEN child THEN 'child' ELSE 'standalone' END,
    (9780000000000 + n::int8 * 48271 % 999999937)::text, initcap(title), replace(title, ' ', '-'),
    CASE WHEN child THEN '' ELSE pg_temp.words(15 + (70 * random() ^ 2)::int) END, at, at, true,
    CASE WHEN child THEN n - n % 20 + 1 END, CASE WHEN n % 20 = 1 THEN 2 WHEN NOT child THEN 1 END,
    n % 20 BETWEEN 1 AND 4 OR random() < 0.93
FROM (SELECT n, n % 20 BETWEEN 2 AND 4 AS child, pg_temp.words(2 + n % 3) AS title,
          pg_temp.ago(pg_temp.age(n, 20000)) AS at FROM generate_series(1, 20000) n) drawn;
INSERT INTO catalogue_productcategory (product_id, category_id)
SELECT DISTINCT id, floor(12 * random() ^ 2) * 13 + 2 + floor(12 * random() ^ 1.5)
FROM catalogue_product, generate_series(1, 1 + (id % 3 = 0)::int)
WHERE parent_id IS NULL ORDER BY 1, 2;
INSERT INTO catalogue_productattributevalue (product_id, attribute_id, value_text)
SELECT id, coalesce(product_class_id, 2),
    coalesce((ARRAY['S', 'M', 'L'])[id % 20 - 1], initcap(pg_temp.words(2)))
FROM catalogue_product WHERE structure <> 'parent' ORDER BY id;
INSERT INTO catalogue_productimage (original, caption, display_order, date_created, product_id)
SELECT 'image_not_found.jpg', '', k, date_created, id
FROM catalogue_product, generate_series(0, (id % 4 = 1)::int) k
WHERE parent_id IS NULL ORDER BY id, k;
INSERT INTO catalogue_productrecommendation (ranking, primary_id, recommendation_id)
SELECT DISTINCT 0, id, pg_temp.popular() FROM catalogue_product, generate_series(1, 2)
WHERE id % 5 = 0 ORDER BY 2, 3;
-- A stock record has its product's id.
INSERT INTO partner_stockrecord (id, partner_sku, price_currency, price, num_in_stock,
    num_allocated, low_stock_threshold, date_created, date_updated, partner_id, product_id)
SELECT id, 'SKU-' || upper(left(md5(upc), 10)), 'GBP', floor(4 + 60 * random() ^ 2) + 0.99,
    CASE WHEN random() < 0.04 THEN 0 ELSE 20 + floor(200 * random()) END, 0, 5, date_created,
    date_created, 1 + floor(12 * random() ^ 2), id
FROM catalogue_product WHERE structure <> 'parent' ORDER BY id;
INSERT INTO partner_stockalert (threshold, status, date_created, date_closed, stockrecord_id)
SELECT 5, 'Closed', pg_temp.ago(days + 7), pg_temp.ago(days), pg_temp.popular()
FROM generate_series(1, 12000) n, pg_temp.age(n, 12000) days;
INSERT INTO partner_stockalert (threshold, status, date_created, stockrecord_id)
SELECT 5, 'Open', pg_temp.ago(7 * random()), id FROM partner_stockrecord
WHERE num_in_stock = 0 ORDER BY id;

-- A welcome voucher takes 10% off, and each customer can use it once.
INSERT INTO offer_range (name, slug, description, is_public, includes_all_products, date_created)
VALUES ('Everything', 'everything', '', false, true, pg_temp.ago(730));
INSERT INTO offer_condition (type, value, range_id) VALUES ('Count', 1, 1);
INSERT INTO offer_benefit (type, value, range_id) VALUES ('Percentage', 10, 1);
INSERT INTO offer_conditionaloffer (name, slug, description, offer_type, status, priority,
    max_user_applications, total_discount, num_applications, num_orders, redirect_url, date_created,
    benefit_id, condition_id, exclusive)
VALUES ('Welcome', 'welcome', '', 'Voucher', 'Open', 0, 1, 0, 0, 0, '', pg_temp.ago(730), 1, 1,
    true);
INSERT INTO voucher_voucher (name, code, usage, start_datetime, end_datetime, num_basket_additions,
    num_orders, total_discount, date_created)
SELECT 'Welcome ' || n, 'WELCOME' || n, 'Once per customer', pg_temp.ago(731 - 7 * (n - 1)),
    pg_temp.ago(731 - 7 * (n + 1)), 0, 0, 0, pg_temp.ago(731 - 7 * (n - 1))
FROM generate_series(1, 105) n;
INSERT INTO voucher_voucher_offers (voucher_id, conditionaloffer_id)
SELECT id, 1 FROM voucher_voucher ORDER BY id;

-- Half of the baskets become orders. A buyer is either new or one of the early regulars.
CREATE TEMP TABLE visits AS
SELECT n, days, pg_temp.ago(days) AS at,
    CASE WHEN fate < 0.55 THEN 'Submitted' WHEN fate < 0.78 THEN 'Merged' ELSE 'Open' END AS status,
    CASE WHEN fate > 0.08 AND fate < 0.55 THEN
        6 + floor(n * 39994.0 / 70000 * CASE WHEN random() < 0.5 THEN 1 ELSE random() ^ 2 END)::int
    END AS owner, 1 + floor(4 * random() ^ 2.5)::int AS size
FROM (SELECT n, pg_temp.age(n, 70000) AS days, random() AS fate
      FROM generate_series(1, 70000) n) drawn;
INSERT INTO basket_basket (status, date_created, date_merged, date_submitted, owner_id)
SELECT status, at, CASE WHEN status = 'Merged' THEN at END,
    CASE WHEN status = 'Submitted' THEN at END, owner
FROM visits ORDER BY n;
CREATE TEMP TABLE picked AS
SELECT DISTINCT n, at, pg_temp.popular() AS product FROM visits, generate_series(1, size)
WHERE status <> 'Merged';
ANALYZE visits, picked, partner_stockrecord, catalogue_product, auth_user;
INSERT INTO basket_line (line_reference, quantity, price_currency, price_excl_tax, price_incl_tax,
    date_created, date_updated, basket_id, product_id, stockrecord_id)
SELECT product || '_' || product, 1, 'GBP', price, price, at, at, n, product, product
FROM picked JOIN partner_stockrecord ON id = product ORDER BY n, product;
ANALYZE basket_line;
CREATE TEMP TABLE sales AS
SELECT row_number() OVER (ORDER BY n) AS id, n, days, at, owner, total, first_name, last_name,
    email,
    CASE WHEN days < 2 THEN 'Pending' WHEN days < 4 THEN 'Being processed'
         WHEN n % 37 = 0 THEN 'Cancelled' ELSE 'Complete' END AS status,
    format('%s %s Road', u.id % 200 + 1, initcap(pg_temp.word(u.id % 3000))) AS street,
    initcap(pg_temp.word(u.id % 400)) AS town, format('N%s %sAB', u.id % 20 + 1,
    u.id % 9) AS postcode
FROM visits JOIN auth_user u ON u.id = coalesce(owner, n % 40000 + 1)
JOIN (SELECT basket_id AS n, sum(price_incl_tax) AS total FROM basket_line GROUP BY 1) t USING (n)
WHERE status = 'Submitted' ORDER BY n;
ANALYZE sales;
INSERT INTO order_shippingaddress (title, first_name, last_name, line1, line2, line3, line4, state,
    postcode, search_text, phone_number, notes, country_id)
SELECT '', first_name, last_name, street, '', '', town, '', postcode,
    concat_ws(' ', first_name, last_name, street, town, postcode, 'United Kingdom'), '', '', 'GB'
FROM sales ORDER BY id;
INSERT INTO address_useraddress (title, first_name, last_name, line1, line2, line3, line4, state,
    postcode, search_text, phone_number, notes, is_default_for_shipping, is_default_for_billing,
    num_orders_as_shipping_address, num_orders_as_billing_address, hash, date_created, country_id,
    user_id)
SELECT '', a.first_name, a.last_name, line1, '', '', line4, '', a.postcode, search_text, '', '',
    false, false, orders, 0, abs(hashtext(search_text)::int8), at, 'GB', owner
FROM (SELECT min(id) AS id, count(*) AS orders FROM sales WHERE owner > 0 GROUP BY owner) first
JOIN sales USING (id) JOIN order_shippingaddress a USING (id) ORDER BY id;
INSERT INTO order_order (number, currency, total_incl_tax, total_excl_tax, shipping_incl_tax,
    shipping_excl_tax, shipping_method, shipping_code, status, guest_email, date_placed, basket_id,
    shipping_address_id, site_id, user_id)
SELECT 100000 + n, 'GBP', total, total, 0, 0, 'Free shipping', 'free-shipping', status,
    CASE WHEN owner IS NULL THEN 'guest.' || email ELSE '' END, at, n, id, 1, owner
FROM sales ORDER BY id;
INSERT INTO order_line (partner_name, partner_sku, partner_line_reference, partner_line_notes,
    title,
    upc, quantity, line_price_incl_tax, line_price_excl_tax, line_price_before_discounts_incl_tax,
    line_price_before_discounts_excl_tax, unit_price_incl_tax, unit_price_excl_tax, status,
    order_id,
    partner_id, product_id, stockrecord_id)
SELECT 'Supplier ' || partner_id, partner_sku, '', '', title, upc, 1, price, price, price, price,
    price, price, status, s.id, partner_id, product, product
FROM sales s JOIN picked USING (n) JOIN catalogue_product p ON p.id = product
JOIN partner_stockrecord r ON r.id = product ORDER BY s.id, product;
INSERT INTO order_lineprice (quantity, price_incl_tax, price_excl_tax, shipping_incl_tax,
    shipping_excl_tax, line_id, order_id)
SELECT 1, unit_price_incl_tax, unit_price_excl_tax, 0, 0, id, order_id FROM order_line ORDER BY id;
INSERT INTO order_orderstatuschange (old_status, new_status, date_created, order_id)
SELECT 'Pending', 'Being processed', pg_temp.ago(days - 2), id FROM sales WHERE days >= 2
UNION ALL
SELECT 'Being processed', status, pg_temp.ago(days - 4), id FROM sales WHERE days >= 4
ORDER BY 3, 4;
INSERT INTO order_shippingeventtype (name, code) VALUES ('Dispatched', 'dispatched');
INSERT INTO order_shippingevent (notes, date_created, event_type_id, order_id)
SELECT '', pg_temp.ago(days - 4), 1, id FROM sales WHERE status = 'Complete' ORDER BY id;
ANALYZE order_line, order_shippingevent;
INSERT INTO order_shippingeventquantity (quantity, event_id, line_id)
SELECT 1, e.id, l.id FROM order_shippingevent e JOIN order_line l USING (order_id) ORDER BY l.id;
INSERT INTO order_orderdiscount (category, offer_id, offer_name, voucher_id, voucher_code,
    frequency,
    amount, message, order_id)
SELECT 'Basket', 1, 'Welcome', week, 'WELCOME' || week, 1, total / 10, '', id
FROM sales, LATERAL (SELECT floor((731 - days) / 7)::int + 1) w(week)
WHERE id IN (SELECT min(id) FROM sales WHERE owner % 3 = 0 GROUP BY owner) ORDER BY id;
INSERT INTO voucher_voucherapplication (date_created, order_id, user_id, voucher_id)
SELECT at, s.id, owner, voucher_id FROM order_orderdiscount JOIN sales s ON s.id = order_id
ORDER BY s.id;
INSERT INTO communication_email (subject, body_text, body_html, date_sent, user_id, email)
SELECT 'Confirmation of order ' || 100000 + n, body, '<p>' || body || '</p>', at, owner, email
FROM sales, format('Your order has been received. It will go to %s, %s.', street, town) body
WHERE owner > 0 ORDER BY id;
INSERT INTO communication_notification (subject, body, location, date_sent, date_read, recipient_id)
SELECT 'Your order is on its way', 'Order ' || 100000 + n, 'Inbox', pg_temp.ago(days - 4),
    CASE WHEN n % 3 > 0 THEN pg_temp.ago(days - 4) END, owner
FROM sales WHERE owner > 0 AND status = 'Complete' ORDER BY id;

-- Staff moderate reviews within three days.
INSERT INTO reviews_productreview (score, title, body, name, email, homepage, status, total_votes,
    delta_votes, date_created, product_id, user_id)
SELECT 5 - floor(5 * random() ^ 2), pg_temp.words(3), pg_temp.words(8 + (50 * random() ^ 3)::int),
    '', '', '', CASE WHEN days < 3 THEN 0 WHEN random() < 0.05 THEN 2 ELSE 1 END, 0, 0,
    pg_temp.ago(days), product, owner
FROM (SELECT coalesce(parent_id, p.id) AS product, owner, max(days) AS days
      FROM sales JOIN picked USING (n) JOIN catalogue_product p ON p.id = product
      WHERE owner > 0 AND n % 5 < 2 GROUP BY 1, 2 ORDER BY 3 DESC, 1) bought;
INSERT INTO reviews_vote (delta, date_created, review_id, user_id)
SELECT 1, date_created, id, 6 + (id * 31 + k * 977) % 39000
FROM reviews_productreview, generate_series(1, id % 11 - 8) k WHERE status = 1 ORDER BY id, k;
INSERT INTO wishlists_wishlist (name, key, visibility, date_created, owner_id)
SELECT 'Default', to_hex(1048576 + id * 373), 'Private', date_joined, id FROM auth_user
WHERE id % 8 = 0 ORDER BY id;
INSERT INTO wishlists_line (quantity, title, product_id, wishlist_id)
SELECT 1, title, p.id, list
FROM (SELECT DISTINCT id AS list, pg_temp.popular() AS product
      FROM wishlists_wishlist, generate_series(0, id % 5)) wished
JOIN catalogue_product p ON p.id = product ORDER BY list, p.id;
-- Most requests for word of new stock were answered long ago.
INSERT INTO customer_productalert (email, key, status, date_created, product_id, user_id)
SELECT CASE WHEN n % 2 = 0 THEN format('visitor%s@example.org', n) ELSE '' END, md5('alert' || n),
    CASE WHEN days < 3 AND n % 4 = 0 THEN 'Unconfirmed' WHEN days < 2 THEN 'Active'
         WHEN n % 9 = 0 THEN 'Cancelled' ELSE 'Closed' END,
    pg_temp.ago(days), pg_temp.popular(), CASE WHEN n % 2 = 1 THEN 6 + n * 3 END
FROM generate_series(1, 12000) n, pg_temp.age(n, 12000) days;

INSERT INTO analytics_userproductview (date_created, product_id, user_id)
SELECT at, pg_temp.popular(), owner FROM sales, generate_series(0, n % 4) WHERE owner > 0;
INSERT INTO analytics_usersearch (query, date_created, user_id)
SELECT pg_temp.words(1), at, owner FROM sales WHERE owner > 0 AND n % 2 = 0;
INSERT INTO analytics_productrecord (num_views, num_basket_additions, num_purchases, score,
    product_id)
SELECT 9 * count(*), count(*), count(*) * 7 / 10, count(*) * 1.7, product FROM picked
GROUP BY product ORDER BY min(n), product;
INSERT INTO analytics_userrecord (num_product_views, num_basket_additions, num_orders,
    num_order_lines, num_order_items, total_spent, date_last_order, user_id)
SELECT 3 * count(*), 2 * count(*), count(*), 2 * count(*), 2 * count(*), sum(total), max(at), owner
FROM sales WHERE owner > 0 GROUP BY owner ORDER BY min(id);
-- Sessions last two weeks, and a job clears them every hour.
INSERT INTO django_session
SELECT md5('session' || n), repeat(md5(n::text), 7), pg_temp.ago(0.04 - 14 * n / 12000.0)
FROM generate_series(1, 12000) n;

-- Totals are kept in the rows. Rewriting each table clears the old versions.
UPDATE reviews_productreview r SET total_votes = votes, delta_votes = votes
FROM (SELECT review_id, count(*) AS votes FROM reviews_vote GROUP BY 1) v WHERE review_id = r.id;
UPDATE catalogue_product p SET rating = mean
FROM (SELECT product_id, avg(score) AS mean
      FROM reviews_productreview WHERE status = 1 GROUP BY 1) r
WHERE product_id = p.id;
UPDATE partner_stockrecord r SET num_allocated = waiting, num_in_stock = num_in_stock + waiting
FROM (SELECT stockrecord_id, count(*) AS waiting FROM order_line
      WHERE status IN ('Pending', 'Being processed') GROUP BY 1) l WHERE stockrecord_id = r.id;
CLUSTER reviews_productreview USING reviews_productreview_pkey;
CLUSTER catalogue_product USING catalogue_product_pkey;
ALTER TABLE reviews_productreview SET WITHOUT CLUSTER;
ALTER TABLE catalogue_product SET WITHOUT CLUSTER;
SELECT setval('partner_stockrecord_id_seq', 20000);
