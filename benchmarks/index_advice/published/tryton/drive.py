"""A while at a wholesaler: orders are taken, shipped, invoiced and paid, and people look things up.

python drive.py SEED
"""

import datetime as dt
import random
import sys
from decimal import Decimal

from mix import in_random_order
from startup import TODAY, start, transact

SEED = int(sys.argv[1])
chance = random.Random(SEED)
app = start(SEED)

from client import User, look_up  # noqa: E402
from trytond.pool import Pool  # noqa: E402
from trytond.transaction import Transaction  # noqa: E402

SALE, SHIPMENT, INVOICE = "sale.sale", "stock.shipment.out", "account.invoice"
PARTY, PRODUCT = "party.party", "product.product"
seller, packer, accountant = (User(app, login) for login in ("sales", "warehouse", "accounts"))

# Read once, so that the choices cannot depend on a plan. Regular customers come up the most.
[SITE] = look_up(
    """SELECT c.id AS company, currency, t.id AS tax, m.id AS bank
       FROM company_company c, account_tax t, account_invoice_payment_method m"""
)
RECENT = look_up(
    """SELECT s.id AS sale, number, party, p.name AS customer, product, t.name, t.code
       FROM sale_sale s JOIN party_party p ON p.id = party JOIN sale_line l ON l.sale = s.id
       JOIN product_template t ON t.id = product
       WHERE sale_date > %s AND p.active AND shipment_state = 'sent' ORDER BY l.id""",
    TODAY - dt.timedelta(days=90),
)


def pile(table, state):
    """The papers that wait for someone. Each is taken once."""
    keys = [key for (key,) in look_up(f"SELECT id FROM {table} WHERE state = %s ORDER BY 1", state)]
    chance.shuffle(keys)
    return keys


QUOTED, TO_SHIP = pile("sale_sale", "quotation"), pile("stock_shipment_out", "waiting")
TO_POST, UNPAID = pile("account_invoice", "draft"), pile("account_invoice", "posted")
EXPECTED = pile("stock_shipment_in", "draft")


def take_an_order():
    buyer = chance.choice(RECENT)
    seller.complete(PARTY, buyer.customer[:6])
    lines = []
    for item in chance.sample(RECENT, 2):
        seller.complete(PRODUCT, chance.choice([item.code, item.name[:6]]), ("salable", "=", True))
        line = {"product": item.product, "unit": 1, "quantity": chance.randint(1, 5)}
        lines.append(line | {"unit_price": Decimal(20), "taxes": [("add", [SITE.tax])]})
    order = dict.fromkeys(("party", "invoice_address", "shipment_address"), buyer.party)
    order |= {"invoice_method": "fulfillment", "lines": [("create", lines)]}
    [sale] = seller.call(SALE, "create", [order])
    seller.call(SALE, "quote", [sale])
    seller.form(SALE, sale, "lines")


def confirm_an_order():
    sale = QUOTED.pop()
    seller.form(SALE, sale, "lines")
    seller.call(SALE, "confirm", [sale])


def add_a_customer():
    name = f"{chance.choice(RECENT).customer} {chance.randrange(1000)}"
    seller.complete(PARTY, name)
    address = {"street": "1 Main Road", "postal_code": "10000", "city": "Town"}
    email = {"type": "email", "value": f"{name.replace(' ', '.').lower()}@example.org"}
    party = {"addresses": [("create", [address])], "contact_mechanisms": [("create", [email])]}
    seller.call(PARTY, "create", [party | {"name": name}])


def list_orders():
    seller.window("sale.act_sale_form", chance.choice(["Quotation", "Processing", "All"]))


def answer_a_call():
    """A customer asks what became of an order."""
    order = chance.choice(RECENT)
    seller.window("sale.act_sale_form", "All", ("rec_name", "ilike", f"%{order.number}%"))
    seller.form(SALE, order.sale, "lines")
    seller.window("sale.act_shipment_form", of=(SALE, order.sale))
    note = {"resource": f"{SALE},{order.sale}", "message": "The customer called."}
    seller.call("ir.note", "create", [note])


def review_a_customer():
    order = chance.choice(RECENT)
    seller.window("party.act_party_form", None, ("rec_name", "ilike", f"%{order.customer}%"))
    seller.form(PARTY, order.party, "addresses", "contact_mechanisms")
    seller.window("sale.act_sale_relate", "All", of=(PARTY, order.party))
    packer.window("stock.act_shipment_out_form2", of=(PARTY, order.party))


def review_a_product():
    item = chance.choice(RECENT)
    stock = {"locations": [5], "stock_date_end": TODAY}
    seller.window("sale.act_product", None, ("rec_name", "ilike", f"%{item.name}%"), **stock)
    seller.window("sale.act_sale_line_relate", "Pending", of=(PRODUCT, item.product))
    packer.window("stock.act_product_moves", of=(PRODUCT, item.product))


def change_a_price():
    template = chance.choice(RECENT).product
    seller.form("product.template", template)
    price = {"list_price": Decimal(chance.randint(10, 99))}
    seller.call("product.template", "write", [template], price)


def report_the_month():
    month = {"from_date": TODAY.replace(day=1), "to_date": TODAY, "period": "month"}
    for report in ("sale.act_reporting_customer", "sale.act_reporting_product"):
        seller.window(report, **month)


def list_shipments():
    packer.window("stock.act_shipment_out_form", chance.choice(["Waiting", "Assigned"]))


def ship():
    shipment = TO_SHIP.pop()
    packer.form(SHIPMENT, shipment, "inventory_moves")
    packer.wizard("stock.shipment.assign", SHIPMENT, shipment, ("start", {}))
    for button in ("pick", "pack", "do"):
        packer.call(SHIPMENT, button, [shipment])


def receive():
    shipment = EXPECTED.pop()
    packer.window("stock.act_shipment_in_form", "Draft")
    packer.form("stock.shipment.in", shipment, "incoming_moves")
    for button in ("receive", "do"):
        packer.call("stock.shipment.in", button, [shipment])


def list_invoices():
    accountant.window("account_invoice.act_invoice_out_form", chance.choice(["Draft", "Posted"]))


def post_an_invoice():
    invoice = TO_POST.pop()
    accountant.form(INVOICE, invoice, "lines")
    accountant.call(INVOICE, "post", [invoice])


def book_a_payment():
    invoice = UNPAID.pop()
    record = accountant.form(INVOICE, invoice, "payment_lines")
    payment = {"payee": record["party"], "amount": record["total_amount"], "date": TODAY}
    payment |= {"currency": SITE.currency, "payment_method": SITE.bank, "description": None}
    steps = ("start", {}), ("choice", {"start": payment})
    accountant.wizard("account.invoice.pay", INVOICE, invoice, *steps)


def chase_a_debt():
    party = (PARTY, chance.choice(RECENT).party)
    accountant.window("account_invoice.act_invoice_relate", "Pending", of=party)
    unpaid = {"receivable": True, "payable": True, "reconciled": False}
    accountant.window("account.act_move_line_payable_receivable", of=party, **unpaid)


def scheduled_jobs():
    """Those that stay inside the database. Others ask tax offices and banks."""

    def work():
        with Transaction().set_context(company=SITE.company):
            Pool().get(SALE).cancel_expired_quotation()
            Pool().get(PRODUCT).deactivate_replaced()
            Pool().get("ir.queue").retry()
            Pool().get("ir.queue").clean()

    transact(work)


CALLS = {
    take_an_order: 4,
    confirm_an_order: 3,
    add_a_customer: 3,
    list_orders: 6,
    answer_a_call: 3,
    review_a_customer: 3,
    review_a_product: 2,
    change_a_price: 2,
    report_the_month: 1,
    list_shipments: 4,
    ship: 3,
    receive: 1,
    list_invoices: 4,
    post_an_invoice: 2,
    book_a_payment: 2,
    chase_a_debt: 4,
    scheduled_jobs: 1,
}

if __name__ == "__main__":
    for action in in_random_order(CALLS.items(), chance):
        action()
