"""Tryton's reference set, model-picked from its statements and plans before any advice."""

BUDGET = 40_000_000

# Most of what is left is reads by primary key, and joins to the translated names of products,
# whose text has no limit and so cannot be covered. Indexes on the queue were not worth their WAL.
REFERENCE = [
    # Tryton declares no index for these sides of its link tables.
    '"account_invoice_line-stock_move" (stock_move)',
    '"account_invoice_line-stock_move" (invoice_line)',
    '"account_invoice-account_move_line" (invoice)',
    # A customer's invoices, open shipments, ledger and balance.
    "account_invoice (party)",
    "stock_shipment_out (customer) WHERE state NOT IN ('done', 'cancelled')",
    "account_move_line (party)"
    " INCLUDE (id, account, move, maturity_date, reconciliation, debit, credit)"
    " WHERE party IS NOT NULL",
    # Before it numbers an invoice, Tryton checks that none has a later date.
    "account_invoice (invoice_date)",
    # The tabs of open papers and their counts, without a visit to the table.
    "account_invoice (type, state) INCLUDE (company)"
    " WHERE state IN ('draft', 'validated', 'posted')",
    "sale_sale (company, state) INCLUDE (id, sale_date) WHERE state NOT IN ('done', 'cancelled')",
    "sale_sale (sale_date DESC, id DESC)",
    # A product's moves, and its stock level.
    "stock_move (product) INCLUDE (company, effective_date, id)",
    # An order's shipments are found by parsing both of these links in every sold move. Each is a
    # model's name and a key, and Tryton has them in btrees of its own.
    "stock_move (shipment, origin) WHERE origin LIKE 'sale.line,%'",
    # The names of the products on screen.
    "ir_translation (res_id) WHERE res_id IS NOT NULL",
    # The arms of the search for a party that Tryton's own trigram indexes miss.
    "party_identifier USING gin (code_compact gin_trgm_ops)",
    "party_contact_mechanism USING gin"
    " (coalesce(value_compact, '') gin_trgm_ops, coalesce(name, '') gin_trgm_ops)",
]
