-- Rows go in by time, so that firms share pages as they do on a live site.

CREATE FUNCTION pg_temp.ago(days float8) RETURNS timestamptz LANGUAGE sql STABLE
    RETURN current_setting('load.now')::timestamptz - days * interval '1 day';
CREATE FUNCTION pg_temp.key(kind text, a int8, b int8 DEFAULT 0) RETURNS uuid LANGUAGE sql
    RETURN md5(kind || a || '/' || b)::uuid;
CREATE FUNCTION pg_temp.serial(prefix text, n int8) RETURNS text LANGUAGE sql
    RETURN prefix || '-' || lpad(n::text, 10, '0');

-- Firm f is user f's. The larger ones have more units, partners and items, and a bookkeeper.
CREATE TEMP TABLE firms AS
SELECT f, pg_temp.key('firm', f) AS firm, pg_temp.ago(1230 - f) AS opened,
    (12 + 240 / f ^ 0.7)::int AS partners, (6 + 40 / f ^ 0.5)::int AS items,
    CASE WHEN f <= 12 THEN 3 ELSE 0 END AS units
FROM generate_series(1, 120) f;
INSERT INTO auth_user (id, password, is_superuser, username, first_name, last_name, email,
    is_staff, is_active, date_joined)
SELECT n, current_setting('load.password'), false, 'user' || n, '', '',
    format('user%s@example.org', n), false, true, pg_temp.ago(1400 - n)
FROM generate_series(1, 140) n;
INSERT INTO django_ledger_entitymodel (uuid, slug, name, created, updated, path, depth, numchild,
    hidden, accrual_method, fy_start_month, admin_id, meta)
SELECT firm, 'firm-' || f, 'Firm ' || f, opened, opened, lpad((f + 1)::text, 4, '0'), 1, 0, false,
    true, 1, f, '{"closing_entries": []}'
FROM firms;
INSERT INTO django_ledger_entitymanagementmodel (uuid, created, updated, permission_level,
    entity_id, user_id)
SELECT pg_temp.key('keeper', f), opened, opened, 'write', firm, 121 + f % 20
FROM firms WHERE f <= 60;
INSERT INTO django_ledger_chartofaccountmodel (uuid, slug, name, created, updated, entity_id, active)
SELECT pg_temp.key('chart', f), 'chart-' || f, 'Accounts', opened, opened, firm, true FROM firms;
UPDATE django_ledger_entitymodel SET default_coa_id = pg_temp.key('chart', f)
FROM firms WHERE uuid = firm;
INSERT INTO django_ledger_accountmodel (uuid, created, updated, path, depth, numchild, code, name,
    role, balance_type, locked, active, coa_model_id, role_default)
SELECT pg_temp.key(CASE WHEN depth < 3 THEN 'root' ELSE 'account' END, f, code::int), opened,
    opened, lpad((f + 1)::text, 4, '0') || substr(path, 5), depth, numchild, code, name, role,
    balance_type, locked, active, pg_temp.key('chart', f), role_default
FROM firms, django_ledger_accountmodel ORDER BY f, path;
INSERT INTO django_ledger_entityunitmodel (uuid, name, created, updated, path, depth, numchild,
    slug, document_prefix, active, hidden, entity_id)
SELECT pg_temp.key('unit', f, u), 'Branch ' || u, opened, opened, lpad((f * 10 + u)::text, 4, '0'),
    1, 0, format('branch-%s-%s', f, u), 'BR' || u, true, false, firm
FROM firms, generate_series(1, units) u;
INSERT INTO django_ledger_bankaccountmodel (uuid, created, updated, account_number, account_type,
    name, active, hidden, account_model_id, entity_model_id)
SELECT pg_temp.key('bank', f), opened, opened, 7000000 + f, 'checking', 'Current account', true,
    false, pg_temp.key('account', f, 1010), firm
FROM firms;
INSERT INTO django_ledger_unitofmeasuremodel (uuid, created, updated, name, unit_abbr, is_active,
    entity_id)
SELECT pg_temp.key('measure', f), opened, opened, 'Piece', 'pc', true, firm FROM firms;

CREATE TEMP TABLE partners AS
SELECT f, firm, p, pg_temp.ago(1100 * (1 - p::float8 / partners) + random()) AS at,
    p < 10 OR random() < 0.9 AS active, initcap(pg_temp.term(f * 300 + p)) AS name
FROM firms, generate_series(1, partners) p;
INSERT INTO django_ledger_customermodel (uuid, created, updated, address_1, city, email,
    sales_tax_rate, customer_name, customer_number, description, active, hidden, additional_info,
    entity_model_id)
SELECT pg_temp.key('customer', f, p), at, at, p || ' Market Street', name || 'ton',
    lower(name) || '@example.org', 0, name || ' Stores', pg_temp.serial('C', p), '', active, false,
    '{}', firm
FROM partners ORDER BY at;
INSERT INTO django_ledger_vendormodel (uuid, created, updated, address_1, city, email, account_type,
    vendor_name, vendor_number, description, active, hidden, additional_info, entity_model_id)
SELECT pg_temp.key('vendor', f, p), at, at, p || ' Harbour Road', name || 'ville',
    lower(name) || '@example.net', 'checking', name || ' Supplies', pg_temp.serial('V', p), '',
    active, false, '{}', firm
FROM partners ORDER BY at;

-- Each firm sells services, and buys expenses and stock.
CREATE FUNCTION pg_temp.expense(i int) RETURNS int LANGUAGE sql
    RETURN (ARRAY[6010, 6020, 6030, 6040, 6050, 6060, 6080, 6090, 6110, 6120, 6140, 6150])[1 + i % 12];
INSERT INTO django_ledger_itemmodel (uuid, created, updated, name, item_type, item_number,
    is_active, default_amount, for_inventory, is_product_or_service, sold_as_unit, additional_info,
    cogs_account_id, earnings_account_id, expense_account_id, inventory_account_id, entity_id,
    uom_id, item_role)
SELECT pg_temp.key(role, f, i), at, at, initcap(pg_temp.term(f * 50 + i)) || ' ' || role, type,
    pg_temp.serial(prefix, i), true, 0, role = 'inventory', role = 'service', false, '{}',
    CASE role WHEN 'service' THEN pg_temp.key('account', f, 5010) END,
    CASE role WHEN 'service' THEN pg_temp.key('account', f, 4010) END,
    CASE role WHEN 'expense' THEN pg_temp.key('account', f, pg_temp.expense(i)) END,
    CASE role WHEN 'inventory' THEN pg_temp.key('account', f, 1200) END,
    firm, pg_temp.key('measure', f), role
FROM firms, generate_series(1, items) i, pg_temp.ago(1100 * (1 - i::float8 / items) + 1) at,
    (VALUES ('service', 'L', 'IPR'), ('expense', 'O', 'IEX'), ('inventory', 'M', 'INV'))
    kinds(role, type, prefix)
ORDER BY at, f, role;

-- A paper is paid within two months, but for a few that are disputed or dropped.
CREATE TEMP TABLE drawn AS
SELECT n, pg_temp.skewed(120, 2.6) AS f, 1095 * (1 - n / 34001.0) AS age, random() AS fate,
    3 + 50 * random() ^ 2 AS wait,
    CASE WHEN random() < 0.06 THEN 'po' WHEN random() < 0.05 THEN 'estimate'
         WHEN random() < 0.55 THEN 'invoice' ELSE 'bill' END AS kind
FROM generate_series(1, 34000) n;
CREATE TEMP TABLE papers AS
SELECT d.*, firm, items, pg_temp.key('paper', n) AS paper, pg_temp.key('ledger', n) AS ledger, at,
    status, pg_temp.skewed(ceil(partners * n / 34000.0)::int, 2) AS partner,
    pg_temp.skewed(4, 2.5) AS lines,
    CASE WHEN units > 0 AND random() < 0.7 THEN pg_temp.key('unit', f, pg_temp.skewed(3, 2)) END
        AS unit,
    pg_temp.serial(upper(left(kind, CASE kind WHEN 'po' THEN 2 ELSE 1 END)) || to_char(at, '-YYYY'),
        row_number() OVER (PARTITION BY f, kind, extract(year FROM at) ORDER BY n)) AS number,
    CASE WHEN status NOT IN ('draft', 'canceled') THEN at END AS reviewed,
    CASE WHEN status IN ('approved', 'paid') THEN at END AS approved,
    CASE status WHEN 'paid' THEN pg_temp.ago(age - wait) END AS paid,
    CASE status WHEN 'canceled' THEN at END AS canceled
FROM drawn d JOIN firms USING (f), pg_temp.ago(age) at,
    LATERAL (SELECT CASE WHEN fate < 0.015 THEN 'canceled'
        WHEN fate < 0.02 OR age < 10 AND fate < 0.3 THEN 'draft'
        WHEN age < 10 AND fate < 0.5 THEN 'in_review'
        WHEN age < wait OR fate > 0.994 THEN 'approved' ELSE 'paid' END AS status) s
ORDER BY n;
CREATE TEMP TABLE lines AS
SELECT n, k, 1 + floor(items * pg_temp.draw(n, k) ^ 2)::int AS item,
    pg_temp.skewed(12, 3) AS quantity, 5 + pg_temp.skewed(900, 3) AS price
FROM papers, generate_series(1, lines) k;
CREATE TEMP TABLE priced AS
SELECT * FROM papers JOIN (SELECT n, sum(quantity * price) AS total FROM lines GROUP BY n) t USING (n)
ORDER BY n;

-- A bill or an invoice has a ledger of its own. Entries by hand go to a ledger for the year.
CREATE TEMP TABLE manual AS
SELECT 100000 + n AS n, pg_temp.skewed(120, 2.2) AS f, pg_temp.ago(1095 * (1 - n / 9001.0)) AS at,
    n < 8900 OR random() < 0.6 AS posted, pg_temp.skewed(12, 2) AS item,
    20 + pg_temp.skewed(4000, 4) AS total
FROM generate_series(1, 9000) n;
INSERT INTO django_ledger_ledgermodel (uuid, created, updated, name, posted, locked, hidden,
    entity_id, additional_info, ledger_xid)
SELECT ledger, at, coalesce(paid, at), initcap(kind) || ' ' || number, approved IS NOT NULL,
    paid IS NOT NULL, false, firm, jsonb_build_object('wrapped_model',
        jsonb_build_object('model', kind || 'model', 'uuid', paper)), NULL
FROM papers WHERE kind IN ('bill', 'invoice')
UNION ALL
SELECT pg_temp.key('general', f, y), at, at, 'General ' || y, true, y < 2025, false, firm, '{}',
    'general-' || y
FROM firms, generate_series(2022, 2025) y, greatest(opened, make_date(y, 1, 1)) at ORDER BY 2, 1;

INSERT INTO django_ledger_billmodel (uuid, created, updated, amount_due, amount_paid,
    amount_receivable, amount_unearned, amount_earned, accrue, progress, terms, date_due,
    markdown_notes, bill_number, bill_status, xref, additional_info, date_draft, date_in_review,
    date_approved, date_paid, date_canceled, cash_account_id, prepaid_account_id,
    unearned_account_id, ledger_id, vendor_id, entity_model_id)
SELECT paper, at, coalesce(paid, at), total, total * (paid IS NOT NULL)::int, 0,
    total * (status = 'approved')::int, total * (approved IS NOT NULL)::int, true, 1, 'net_30',
    approved::date + 30, '', number, status, upper(left(md5(number || f), 10)), '{}', at, reviewed,
    approved, paid, canceled, pg_temp.key('account', f, 1010), pg_temp.key('account', f, 1300),
    pg_temp.key('account', f, 2010), ledger, pg_temp.key('vendor', f, partner), firm
FROM priced WHERE kind = 'bill' ORDER BY n;
INSERT INTO django_ledger_invoicemodel (uuid, created, updated, amount_due, amount_paid,
    amount_receivable, amount_unearned, amount_earned, accrue, progress, terms, date_due,
    markdown_notes, invoice_number, invoice_status, additional_info, date_draft, date_in_review,
    date_approved, date_paid, date_canceled, cash_account_id, prepaid_account_id,
    unearned_account_id, ledger_id, customer_id, entity_model_id)
SELECT paper, at, coalesce(paid, at), total, total * (paid IS NOT NULL)::int,
    total * (status = 'approved')::int, 0, total * (approved IS NOT NULL)::int, true, 1, 'net_30',
    approved::date + 30, '', number, status, '{}', at, reviewed, approved, paid, canceled,
    pg_temp.key('account', f, 1010), pg_temp.key('account', f, 1100),
    pg_temp.key('account', f, 2060), ledger, pg_temp.key('customer', f, partner), firm
FROM priced WHERE kind = 'invoice' ORDER BY n;
INSERT INTO django_ledger_purchaseordermodel (uuid, created, updated, markdown_notes, po_number,
    po_title, po_status, po_amount, po_amount_received, date_draft, date_in_review, date_approved,
    date_fulfilled, date_canceled, entity_id)
SELECT paper, at, coalesce(paid, at), '', number, 'Stock of ' || pg_temp.term(n),
    replace(status, 'paid', 'fulfilled'), total, total * (paid IS NOT NULL)::int, at, reviewed,
    approved, paid, canceled, firm
FROM priced WHERE kind = 'po' ORDER BY n;
INSERT INTO django_ledger_estimatemodel (uuid, created, updated, markdown_notes, estimate_number,
    terms, title, status, date_draft, date_in_review, date_approved, date_completed, date_canceled,
    revenue_estimate, labor_estimate, material_estimate, equipment_estimate, other_estimate,
    customer_id, entity_id)
SELECT paper, at, coalesce(paid, at), '', number, 'fixed', 'Work on ' || pg_temp.term(n),
    replace(status, 'paid', 'completed'), at, reviewed, approved, paid, canceled, total,
    total * 0.6, 0, 0, 0, pg_temp.key('customer', f, partner), firm
FROM priced WHERE kind = 'estimate' ORDER BY n;
INSERT INTO django_ledger_itemtransactionmodel (uuid, created, updated, item_model_id,
    entity_unit_id, bill_model_id, invoice_model_id, po_model_id, ce_model_id, quantity, unit_cost,
    total_amount, po_quantity, po_unit_cost, po_total_amount, po_item_status, ce_quantity,
    ce_unit_cost_estimate, ce_cost_estimate, ce_unit_revenue_estimate, ce_revenue_estimate)
SELECT pg_temp.key('line', n, k), at, at, pg_temp.key(
        CASE kind WHEN 'bill' THEN 'expense' WHEN 'po' THEN 'inventory' ELSE 'service' END, f, item),
    unit, CASE kind WHEN 'bill' THEN paper END, CASE kind WHEN 'invoice' THEN paper END,
    CASE kind WHEN 'po' THEN paper END, CASE kind WHEN 'estimate' THEN paper END,
    billed, price * sign(billed), coalesce(billed * price, 0),
    ordered, price * sign(ordered), ordered * price,
    CASE WHEN kind <> 'po' THEN NULL WHEN status = 'paid' THEN 'received'
         WHEN status = 'approved' THEN 'ordered' ELSE 'not_ordered' END,
    quoted, price * 0.6 * sign(quoted), quoted * price * 0.6, price * sign(quoted), quoted * price
FROM papers JOIN lines USING (n), LATERAL (
    SELECT CASE WHEN kind IN ('bill', 'invoice') THEN quantity END AS billed,
        CASE kind WHEN 'po' THEN quantity END AS ordered,
        CASE kind WHEN 'estimate' THEN quantity END AS quoted) q
ORDER BY n, k;

-- One entry when a paper is approved, and one when it is paid. A debit is positive.
CREATE TEMP TABLE entries AS
SELECT n, step, f, ledger, unit, time AS at, true AS posted, step = 2 AS cash, 'migration' AS origin,
    initcap(kind) || ' ' || number || ' brought up to date' AS description
FROM papers, LATERAL (VALUES (1, approved), (2, paid)) steps(step, time)
WHERE kind IN ('bill', 'invoice') AND time IS NOT NULL
UNION ALL
SELECT n, 1, f, pg_temp.key('general', f, extract(year FROM at)::int), NULL, at, posted, true, NULL,
    'Card payment to ' || pg_temp.term(n % 700)
FROM manual;
CREATE TEMP TABLE legs AS
SELECT n, 1 AS step, CASE kind WHEN 'bill' THEN pg_temp.expense(item) ELSE 4010 END AS code,
    sum(quantity * price * CASE kind WHEN 'bill' THEN 1 ELSE -1 END) AS amount
FROM papers JOIN lines USING (n) GROUP BY 1, 3
UNION ALL
SELECT n, step, code, total * way
FROM priced JOIN (VALUES ('bill', 1, 2010, -1), ('bill', 2, 2010, 1), ('bill', 2, 1010, -1),
    ('invoice', 1, 1100, 1), ('invoice', 2, 1100, -1), ('invoice', 2, 1010, 1))
    rules(kind, step, code, way) USING (kind)
UNION ALL
SELECT n, 1, code, total * way
FROM manual, LATERAL (VALUES (pg_temp.expense(item), 1), (1010, -1)) sides(code, way);
INSERT INTO django_ledger_journalentrymodel (uuid, created, updated, je_number, timestamp,
    description, activity, origin, posted, locked, entity_unit_id, ledger_id, is_closing_entry)
SELECT pg_temp.key('entry', n, step), at, at, pg_temp.serial(to_char(at, '"JE"-YYYY-"000"'),
        row_number() OVER (PARTITION BY f, extract(year FROM at) ORDER BY at, n)),
    at, description, CASE WHEN cash THEN 'op' END, origin, posted, posted, unit, ledger, false
FROM entries ORDER BY at, n;
INSERT INTO django_ledger_transactionmodel (uuid, created, updated, tx_type, amount, description,
    account_id, journal_entry_id, cleared, reconciled)
SELECT pg_temp.key('leg' || step, n, code), at, at,
    CASE WHEN amount > 0 THEN 'debit' ELSE 'credit' END, abs(amount), description,
    pg_temp.key('account', f, code), pg_temp.key('entry', n, step),
    code = 1010 AND at < pg_temp.ago(5), code = 1010 AND at < pg_temp.ago(35)
FROM entries JOIN legs USING (n, step) ORDER BY at, n, code;

-- The counters that number the next papers.
INSERT INTO django_ledger_entitystatemodel (uuid, fiscal_year, key, sequence, entity_model_id,
    entity_unit_id)
SELECT md5(concat(year, kind, f, '/', unit))::uuid, year, kind, last, pg_temp.key('firm', f), unit
FROM (SELECT extract(year FROM at), kind, count(*), f, NULL::uuid FROM papers GROUP BY 1, 2, 4
      UNION ALL
      SELECT extract(year FROM at), 'je', count(*), f, unit FROM entries GROUP BY 1, 4, 5
      UNION ALL
      SELECT NULL, kind, CASE kind WHEN 'item' THEN items ELSE partners END, f, NULL
      FROM firms, unnest(ARRAY['customer', 'vendor', 'item']) kind
     ) counters(year, kind, last, f, unit)
ORDER BY year NULLS FIRST, f, kind, unit;
