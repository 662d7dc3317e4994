"""django-ledger's reference set, model-picked from its statements and plans before any advice."""

BUDGET = 20_000_000

# Unpaid papers get nothing: the planner reaches them by their ledger, and what was tried on them
# saved no reads. A covering twin of an invoice's unique ledger_id would help, but copies a key.
REFERENCE = [
    # Every report and list starts from a firm's ledgers, which lie on every page of the table.
    "django_ledger_ledgermodel (entity_id) INCLUDE (uuid, posted, hidden, created)",
    # Balances go on from there to the entries and their amounts, without a visit to either table.
    "django_ledger_journalentrymodel (ledger_id)"
    " INCLUDE (uuid, timestamp, posted, is_closing_entry, activity, entity_unit_id)",
    "django_ledger_transactionmodel (journal_entry_id) INCLUDE (account_id, tx_type, amount)",
    # A period is compared with the day, which the index on the timestamp cannot serve. Were this
    # one partial, the planner would not use its statistics.
    "django_ledger_journalentrymodel (((timestamp AT TIME ZONE 'UTC')::date))",
    # The lists of papers, with their counts and their links to other periods.
    "django_ledger_invoicemodel (created) INCLUDE (ledger_id)",
    "django_ledger_billmodel (date_draft) INCLUDE (ledger_id)",
    # The inventory page wants the few lines that were both ordered and billed.
    "django_ledger_itemtransactionmodel (item_model_id)"
    " WHERE bill_model_id IS NOT NULL AND po_item_status IS NOT NULL",
]
