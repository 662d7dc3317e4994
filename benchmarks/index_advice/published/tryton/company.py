"""What an administrator sets up before the first sale, made through Tryton's own models."""

import datetime as dt
from decimal import Decimal

from startup import PASSWORD, TODAY
from trytond.pool import Pool
from trytond.transaction import Transaction

GROUPS = {
    "sales": ["sale.group_sale", "party.group_party_admin", "product.group_product_admin"],
    "warehouse": ["stock.group_stock"],
    "accounts": ["account.group_account"],
}


def add(model, **values):
    return Pool().get(model).create([values])[0]


def first(model, *domain):
    return Pool().get(model).search(list(domain), limit=1)[0]


def declared(name):
    return Pool().get("ir.model.data").get_id(*name.split("."))


def set_up():
    currency = add("currency.currency", name="Euro", code="EUR", symbol="€")
    party = add("party.party", name="Wholesaler", addresses=[("create", [{}])])
    company = add("company.company", party=party, currency=currency)
    for login, groups in GROUPS.items():
        add(
            "res.user",
            login=login,
            name=login,
            password=PASSWORD,
            groups=[("add", [declared(group) for group in groups])],
            companies=[("add", [company.id])],
            company=company,
        )
    with Transaction().set_context(company=company.id):
        add_accounts(company)
        for year in range(TODAY.year - 2, TODAY.year + 1):
            add_fiscal_year(company, year)


def add_accounts(company):
    wizard = Pool().get("account.create_chart", type="wizard")
    chart = wizard(wizard.create()[0])
    chart.account.account_template = declared("account.account_template_root_en")
    chart.account.company = company
    chart.transition_create_account()

    def account(*domain):
        return first("account.account", ("closed", "=", False), *domain)

    defaults = Pool().get("account.configuration")(1)
    defaults.default_account_receivable = account(("type.receivable", "=", True))
    defaults.default_account_payable = account(("type.payable", "=", True))
    defaults.save()
    owed, cash = account(("code", "=", "6.3.6")), account(("code", "=", "1.1.1"))
    tax = add(
        "account.tax",
        name="VAT",
        description="VAT",
        type="percentage",
        rate=Decimal("0.2"),
        invoice_account=owed,
        credit_note_account=owed,
    )
    add(
        "product.category",
        name="Goods",
        accounting=True,
        account_revenue=account(("type.revenue", "=", True)),
        account_expense=account(("type.expense", "=", True)),
        customer_taxes=[("add", [tax.id])],
    )
    journal = first("account.journal", ("type", "=", "cash"))
    add(
        "account.invoice.payment.method",
        name="Bank",
        journal=journal,
        credit_account=cash,
        debit_account=cash,
    )


def add_fiscal_year(company, year):
    def sequence(kind, prefix):
        values = {"name": f"{prefix}{year}", "prefix": f"{prefix}{year}-", "company": company}
        return add("ir.sequence.strict", sequence_type=declared(kind), **values)

    invoices = sequence("account_invoice.sequence_type_account_invoice", "I")
    kinds = ("out_invoice", "in_invoice", "out_credit_note", "in_credit_note")
    fiscal_year = add(
        "account.fiscalyear",
        name=str(year),
        start_date=dt.date(year, 1, 1),
        end_date=dt.date(year, 12, 31),
        move_sequence=sequence("account.sequence_type_account_move", "M"),
        invoice_sequences=[("create", [{f"{kind}_sequence": invoices for kind in kinds}])],
    )
    fiscal_year.create_period([fiscal_year])
