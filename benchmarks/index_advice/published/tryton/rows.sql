-- Rows go in by time, so that customers and products share pages as they do on a live site.
SELECT setseed(0.5);
SET LOCAL jit = off;
SET LOCAL work_mem = '64MB';
SET LOCAL max_parallel_workers_per_gather = 0;
-- Every table has several foreign keys, and checking them would take most of the time.
SET LOCAL session_replication_role = replica;

CREATE FUNCTION pg_temp.ago(days float8) RETURNS timestamp LANGUAGE sql STABLE
    RETURN current_setting('load.now')::timestamp - days * interval '1 day';
CREATE FUNCTION pg_temp.word(n int) RETURNS text LANGUAGE sql
    RETURN translate(left(md5(n::text), 7), '0123456789', 'ghiklmnopr');
CREATE FUNCTION pg_temp.name() RETURNS text LANGUAGE sql
    RETURN initcap(pg_temp.word((20000 * random())::int) || ' '
                   || pg_temp.word((2000 * random() ^ 2)::int));

-- The keys of what company.py made. Tryton's own data gives unit 1 and these locations:
-- 1 input, 2 output, 3 storage, 4 lost and found, 5 warehouse, 6 supplier, 7 customer.
CREATE TEMP TABLE site AS
SELECT c.id AS company, c.currency, t.id AS tax, t.invoice_account AS owed, g.category,
    g.account_revenue AS revenue, m.debit_account AS bank, d.default_account_receivable AS due,
    (SELECT id FROM res_user WHERE login = 'sales') AS clerk
FROM company_company c, account_tax t, product_category_account g,
    account_invoice_payment_method m, account_configuration_default_account d;

-- Parties from 101 to 200 are suppliers, and the rest are customers.
INSERT INTO party_party (id, create_date, create_uid, code, code_alnum, code_digit, name, active)
SELECT n, pg_temp.ago(570 - n * 0.047), clerk, n, n, n, pg_temp.name(), n < 1000 OR random() > 0.04
FROM site, generate_series(101, 12100) n;
INSERT INTO party_address (id, create_date, create_uid, party, active, invoice, delivery,
    street_unstructured, postal_code, city)
SELECT id, create_date, create_uid, id, true, true, true, id % 90 + 1 || ' ' || pg_temp.name(),
    10000 + (80000 * random())::int, initcap(pg_temp.word((600 * random() ^ 3)::int))
FROM party_party WHERE id > 100 ORDER BY id;
INSERT INTO party_contact_mechanism (create_date, create_uid, party, active, invoice, delivery,
    type, value, value_compact)
SELECT create_date, create_uid, id, true, false, false, type, value, value FROM party_party,
    LATERAL (VALUES ('email', replace(lower(name), ' ', '.') || '@example.org'),
                    ('other', 'Ext. ' || id * 7919 % 100000)) t(type, value)
WHERE id > 100 AND (type = 'email' OR id % 3 = 0) ORDER BY id, type;
INSERT INTO party_identifier (create_date, create_uid, party, active, code, code_compact,
    eu_vat_valid)
SELECT create_date, create_uid, id, true, registered, registered, false
FROM party_party, concat('R', id * 7919 + 1000000) registered
WHERE id > 100 AND id % 2 = 0 ORDER BY id;
INSERT INTO party_party_account (create_date, party, company)
SELECT create_date, id, company FROM site, party_party WHERE id > 100 ORDER BY id;
INSERT INTO party_party_lang (create_date, party, company)
SELECT create_date, id, company FROM site, party_party WHERE id > 100 ORDER BY id;
INSERT INTO party_party_location (create_date, party, customer_location, supplier_location)
SELECT create_date, id, 7, 6 FROM party_party WHERE id > 100 ORDER BY id;
INSERT INTO party_party_payment_term (create_date, party)
SELECT create_date, id FROM party_party WHERE id > 100 ORDER BY id;

INSERT INTO product_template (id, create_date, create_uid, code, name, type, active, salable,
    sale_uom, consumable, default_uom, account_category)
SELECT n, pg_temp.ago(570), clerk, 'P' || 10000 + n, pg_temp.name(), 'goods', true, true,
    1, false, 1, category
FROM site, generate_series(1, 4000) n;
INSERT INTO ir_translation (create_date, name, res_id, lang, type, src, value, fuzzy)
SELECT create_date, 'product.template,name', id, 'en', 'model', name, name, false
FROM product_template ORDER BY id;
INSERT INTO product_product (id, create_date, create_uid, code, active, template)
SELECT id, create_date, create_uid, code, true, id FROM product_template ORDER BY id;
INSERT INTO product_identifier (create_date, product, code)
SELECT create_date, id, 4000000000 + id * 7919 FROM product_product ORDER BY id;
INSERT INTO product_list_price (create_date, company, template, list_price)
SELECT create_date, company, id, 5 + id % 90 FROM site, product_template ORDER BY id;
INSERT INTO product_cost_price (create_date, company, product, cost_price)
SELECT create_date, company, id, 3 + id % 90 / 2 FROM site, product_product ORDER BY id;
INSERT INTO product_cost_price_method (create_date, company, template, cost_price_method)
SELECT create_date, company, id, 'fixed' FROM site, product_template ORDER BY id;

-- Stages: 0 cancelled, 1 draft, 2 quoted, 3 to ship, 4 shipped, 5 invoiced, 6 paid.
CREATE TEMP TABLE orders AS
SELECT *, pg_temp.ago(age) AS at, pg_temp.ago(age)::date AS day,
    least(pg_temp.ago(age - 2), pg_temp.ago(0))::date AS sent,
    least(pg_temp.ago(age - 5 - 30 * fate), pg_temp.ago(0))::date AS paid,
    CASE WHEN fate < 0.04 THEN 0 WHEN age < 10 AND fate < 0.1 THEN 1
         WHEN age < 30 AND fate < 0.2 THEN 2 WHEN age < 3 THEN 3 WHEN age < 5 THEN 4
         WHEN age < 5 + 30 * fate OR fate > 0.99 THEN 5 ELSE 6 END AS stage
FROM (SELECT n, 565 * (1 - n / 18000.0) AS age, random() AS fate,
          201 + floor((300 + n * 0.64) * random() ^ 2.5)::int AS party,
          1 + floor(7 * random() ^ 3)::int AS size
      FROM generate_series(1, 18000) n) drawn;
-- The multiplier spreads the best sellers over the catalogue.
CREATE TEMP TABLE items AS
SELECT *, 5 + product % 90 AS price, quantity * (5 + product % 90) AS amount
FROM (SELECT row_number() OVER (ORDER BY n, k)::int AS line, orders.*,
          1 + floor(4000 * random() ^ 3)::int * 1237 % 4000 AS product,
          1 + floor(12 * random() ^ 3)::int AS quantity
      FROM orders, generate_series(1, size) k) drawn;
CREATE TEMP TABLE totals AS
SELECT o.*, net, net * 0.2 AS vat, net * 1.2 AS gross, to_char(sent, 'YYYY') AS year
FROM orders o JOIN (SELECT n, sum(amount) AS net FROM items GROUP BY n) s USING (n) ORDER BY n;
ANALYZE site, orders, items, totals;

INSERT INTO sale_sale (id, create_date, create_uid, company, currency, warehouse, party,
    invoice_address, shipment_address, number, reference, state, invoice_state, shipment_state,
    invoice_method, shipment_method, to_ship, to_invoice, sale_date, quotation_date,
    untaxed_amount_cache, tax_amount_cache, total_amount_cache)
SELECT n, at, clerk, company, currency, 5, party, party, party, CASE WHEN stage <> 1 THEN n END,
    CASE WHEN n % 3 = 0 THEN 'PO' || n * 7919 % 1000000 END,
    CASE stage WHEN 0 THEN 'cancelled' WHEN 1 THEN 'draft' WHEN 2 THEN 'quotation'
               WHEN 6 THEN 'done' ELSE 'processing' END,
    CASE stage WHEN 4 THEN 'pending' WHEN 5 THEN 'awaiting payment' WHEN 6 THEN 'paid'
               ELSE 'none' END,
    CASE WHEN stage > 3 THEN 'sent' WHEN stage = 3 THEN 'waiting' ELSE 'none' END,
    'fulfillment', 'order', false, false, CASE WHEN stage NOT IN (1, 2) THEN day END,
    CASE WHEN stage <> 1 THEN day END, net * fixed, vat * fixed, gross * fixed
FROM site, totals, LATERAL (SELECT CASE WHEN stage NOT IN (1, 2) THEN 1 END) f(fixed) ORDER BY n;
INSERT INTO sale_line (id, create_date, create_uid, sale, type, unit, product, quantity,
    unit_price, actual_quantity, quantity_to_ship, quantity_to_invoice)
SELECT line, at, clerk, n, 'line', 1, product, quantity, price, quantity * confirmed,
    0 * confirmed, 0 * confirmed
FROM site, items, LATERAL (SELECT CASE WHEN stage > 2 THEN 1 END) c(confirmed) ORDER BY line;
INSERT INTO "sale_line-account_tax" (create_date, line, tax)
SELECT at, line, tax FROM site, items ORDER BY line;

INSERT INTO stock_shipment_out (id, create_date, create_uid, company, number, state, customer,
    delivery_address, warehouse, warehouse_output, warehouse_storage, planned_date,
    origin_planned_date, effective_date)
SELECT n, at, 0, company, n, CASE WHEN stage = 3 THEN 'waiting' ELSE 'done' END, party,
    party, 5, 2, 3, day + 2, day + 2, CASE WHEN stage > 3 THEN sent END
FROM site, orders WHERE stage > 2 ORDER BY n;
INSERT INTO stock_shipment_in (id, create_date, create_uid, company, number, state, supplier,
    warehouse, warehouse_input, warehouse_storage, planned_date, effective_date)
SELECT n, at, clerk, company, n, CASE WHEN n > 1180 THEN 'draft' ELSE 'done' END,
    101 + floor(100 * random() ^ 2), 5, 1, 3, at::date + 3,
    CASE WHEN n <= 1180 THEN at::date + 3 END
FROM site, generate_series(1, 1200) n, pg_temp.ago(565 * (1 - n / 1200.0)) at ORDER BY n;
CREATE TEMP TABLE supplied AS
SELECT row_number() OVER (ORDER BY id, k)::int + 100000 AS line, s.*,
    1 + floor(4000 * random() ^ 2)::int * 1237 % 4000 AS product
FROM stock_shipment_in s, generate_series(1, 2 + id % 7) k;
-- Goods move twice each way: between the partner and a dock, and between the dock and storage.
INSERT INTO stock_move (id, create_date, create_uid, company, unit, unit_price_updated, product,
    quantity, internal_quantity, state, shipment, origin, from_location, to_location,
    planned_date, effective_date, unit_price, currency, cost_price)
SELECT id, at, 0, company, 1, true, product, quantity, quantity,
    CASE WHEN done IS NULL THEN 'draft' ELSE 'done' END, shipment, origin, source, target,
    planned, done, price, CASE WHEN price > 0 THEN currency END,
    CASE WHEN done IS NOT NULL AND (price > 0 OR source = 4) THEN 3 + product % 90 / 2 END
FROM site, (
    SELECT 2 * line + inside, at, product, quantity, 'stock.shipment.out,' || n,
        CASE inside WHEN 0 THEN 'sale.line,' || line ELSE 'stock.move,' || 2 * line END,
        2 + inside, 7 - 5 * inside, day + 2, CASE WHEN stage > 3 THEN sent END,
        CASE inside WHEN 0 THEN price END
    FROM items, generate_series(0, 1) inside WHERE stage > 2
    UNION ALL
    SELECT 2 * line + inside, create_date, product, 20, 'stock.shipment.in,' || id,
        CASE inside WHEN 1 THEN 'stock.move,' || 2 * line END, 6 - 5 * inside, 1 + 2 * inside,
        planned_date, effective_date, CASE inside WHEN 0 THEN 3 + product % 90 / 2 END
    FROM supplied, generate_series(0, (state = 'done')::int) inside
    UNION ALL
    -- The opening stock is enough for every order.
    SELECT 300000 + id, create_date, id, 200 + coalesce(sold, 0), NULL, NULL, 4, 3, NULL,
        create_date::date + 3, NULL
    FROM product_product
        LEFT JOIN (SELECT product AS id, sum(quantity) AS sold FROM items GROUP BY 1) s USING (id)
) m(id, at, product, quantity, shipment, origin, source, target, planned, done, price)
ORDER BY at, id;
-- Stock levels start from the last closed quarter, and add the moves since.
INSERT INTO stock_period (create_date, company, date, state)
SELECT day, company, day::date - 1, 'closed'
FROM site, generate_series(date_trunc('quarter', pg_temp.ago(280)), pg_temp.ago(0), '3 months') day;
INSERT INTO stock_period_cache (create_date, period, location, product, internal_quantity)
SELECT p.create_date, p.id, location, product, sum(change)
FROM stock_period p JOIN stock_move ON effective_date <= p.date,
    LATERAL (VALUES (from_location, -quantity), (to_location, quantity)) side(location, change)
WHERE location > 2 GROUP BY 1, 2, 3, 4 ORDER BY 2, 3, 4;

-- An invoice has the journal entry 2 n, and its payment has 2 n + 1.
INSERT INTO account_invoice (id, create_date, create_uid, company, currency, type, journal, account,
    party, invoice_address, state, move, number, number_alnum, number_digit, invoice_date,
    sequence, sequence_type_cache, untaxed_amount_cache, tax_amount_cache, total_amount_cache)
SELECT n, sent, 0, company, currency, 'out', 1, due, party, party,
    CASE stage WHEN 4 THEN 'draft' WHEN 5 THEN 'posted' ELSE 'paid' END, 2 * n * posted,
    'I' || year || '-' || n * posted, 'I' || year || n * posted, (year || n * posted)::int,
    sent + 0 * posted, (SELECT id * posted FROM ir_sequence_strict WHERE name = 'I' || year),
    CASE posted WHEN 1 THEN 'invoice' END, net * posted, vat * posted, gross * posted
FROM site, totals, LATERAL (SELECT CASE WHEN stage > 4 THEN 1 END) p(posted)
WHERE stage > 3 ORDER BY n;
INSERT INTO account_invoice_line (id, create_date, create_uid, company, currency, invoice, type,
    invoice_type, origin, account, product, unit, quantity, unit_price, correction,
    taxes_deductible_rate)
SELECT line, sent, 0, company, currency, n, 'line', 'out', 'sale.line,' || line, revenue, product,
    1, quantity, price, false, 1
FROM site, items WHERE stage > 3 ORDER BY line;
INSERT INTO "account_invoice_line-account_tax" (create_date, line, tax)
SELECT sent, line, tax FROM site, items WHERE stage > 3 ORDER BY line;
INSERT INTO "account_invoice_line-stock_move" (create_date, invoice_line, stock_move)
SELECT sent, line, 2 * line FROM items WHERE stage > 3 ORDER BY line;
INSERT INTO account_invoice_tax (id, create_date, invoice, tax, account, description, base, amount,
    manual)
SELECT n, sent, n, tax, owed, 'VAT', net, vat, false FROM site, totals WHERE stage > 3 ORDER BY n;
INSERT INTO account_move (id, create_date, create_uid, company, journal, period, date, post_date,
    state, number, origin)
SELECT 2 * n + payment, booked, 0, company, 1 + 2 * payment,
    (SELECT id FROM account_period WHERE booked BETWEEN start_date AND end_date), booked, booked,
    'posted', to_char(booked, '"M"YYYY-') || 2 * n + payment, 'account.invoice,' || n
FROM site, orders, generate_series(0, stage - 5) payment,
    LATERAL (SELECT CASE payment WHEN 0 THEN sent ELSE paid END) b(booked)
ORDER BY booked, 1;
INSERT INTO account_journal_period (create_date, journal, period, state)
SELECT min(date), journal, period, 'open' FROM account_move GROUP BY 2, 3 ORDER BY 3, 2;
INSERT INTO account_move_reconciliation (id, create_date, company, number, date)
SELECT n, paid, company, n, paid FROM site, orders WHERE stage = 6 ORDER BY paid, n;
CREATE TEMP TABLE entries AS
SELECT row_number() OVER (ORDER BY booked, move, account, origin)::int AS id, * FROM (
    SELECT sent, 2 * n, revenue, -amount, 'account.invoice.line,' || line, NULL::int, NULL::int
    FROM site, items WHERE stage > 4
    UNION ALL
    SELECT e.* FROM site, totals, LATERAL (VALUES
        (sent, 2 * n, owed, -vat, 'account.invoice.tax,' || n, NULL, NULL),
        (sent, 2 * n, due, gross, NULL, party, CASE stage WHEN 6 THEN n END),
        (paid, 2 * n + 1, due, -gross, NULL, party, n),
        (paid, 2 * n + 1, bank, gross, NULL, NULL, NULL)) e(booked, move)
    WHERE stage > 4 + move % 2
) e(booked, move, account, amount, origin, party, reconciliation);
INSERT INTO account_move_line (id, create_date, create_uid, move, account, state, debit, credit,
    origin, party, reconciliation, maturity_date)
SELECT id, booked, 0, move, account, 'valid', greatest(amount, 0), greatest(-amount, 0), origin,
    party, reconciliation, CASE WHEN party > 0 AND amount > 0 THEN booked END
FROM entries ORDER BY id;
INSERT INTO account_tax_line (create_date, move_line, tax, type, amount)
SELECT booked, id, tax, CASE account WHEN owed THEN 'tax' ELSE 'base' END, -amount
FROM site, entries WHERE origin IS NOT NULL ORDER BY id;
INSERT INTO "account_invoice-account_move_line" (create_date, invoice, line)
SELECT booked, move / 2, id FROM entries WHERE party > 0 AND amount < 0 ORDER BY id;

INSERT INTO ir_model_log (create_date, "user", event, target, resource)
SELECT at, clerk, 'transition', 'state:' || state, model || ',' || n
FROM site, orders, (VALUES (2, 'sale.sale', 'quotation'), (3, 'sale.sale', 'confirmed'),
    (4, 'stock.shipment.out', 'done'), (5, 'account.invoice', 'posted'), (6, 'sale.sale', 'done')
) t(reached, model, state) WHERE stage >= reached ORDER BY n, reached;
INSERT INTO ir_note (create_date, create_uid, resource, message)
SELECT at, clerk, 'sale.sale,' || n, 'Call ' || pg_temp.name() || ' before delivery.'
FROM site, orders WHERE n % 6 = 0 ORDER BY n;
-- Finished tasks are kept for 30 days.
INSERT INTO ir_queue (create_date, name, enqueued_at, dequeued_at, finished_at, data)
SELECT at, 'default', at, at, at, jsonb_build_object('model', 'sale.sale', 'method', 'process',
    'user', clerk, 'instances', ARRAY[n], 'args', '[]'::jsonb, 'kwargs', '{}'::jsonb,
    'context', jsonb_build_object('company', company))
FROM site, orders, generate_series(1, stage + 1) WHERE age < 30.5 ORDER BY n;

-- New keys and numbers follow those above.
UPDATE ir_sequence_strict SET number_next_internal = 50000;
SELECT setval(oid, 50000) FROM pg_class WHERE relkind = 'S' AND relname ~ '^ir_sequence_\d+$';
SELECT setval(pg_get_serial_sequence(name, 'id'), 400000) FROM unnest(ARRAY['party_party',
    'party_address', 'product_template', 'product_product', 'sale_sale', 'sale_line', 'stock_move',
    'stock_shipment_out', 'stock_shipment_in', 'account_invoice', 'account_invoice_line',
    'account_invoice_tax', 'account_move', 'account_move_line',
    'account_move_reconciliation']) name;
