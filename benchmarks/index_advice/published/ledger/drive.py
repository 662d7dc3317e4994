"""A while on the site: owners read their figures, and bookkeepers enter and settle papers.

python drive.py SEED
"""

import datetime as dt
import functools
import random
import sys
from decimal import Decimal

from aside import look_up
from django.apps import apps
from django.test import Client
from django.urls import reverse
from django_site import expect
from mix import draw_skewed, in_random_order, in_turn
from startup import NOW, PASSWORD, start

SEED = int(sys.argv[1])
chance = random.Random(SEED)
clock = start(SEED)
Entity = apps.get_model("django_ledger.EntityModel")
# Each action goes round these ranks, so that no seed draws only large firms, or none.
RANKS = [(4, 6), (13, 25), (2, 3), (26, 60), (7, 12), (1, 1), (61, 120), (13, 25)]


@functools.cache
def logged_in(user):
    client = Client()
    form = {"username": f"user{user}", "password": PASSWORD}
    expect(client.post(reverse("django_ledger:login"), form), "login", 302)
    return client


class Firm:
    def __init__(self, number):
        self.number, self.slug = number, f"firm-{number}"
        query = "SELECT uuid FROM django_ledger_entitymodel WHERE slug = %s"
        self.key = look_up(query, self.slug)[0].uuid

    def get(self, page, status=200, query=None, **parts):
        self._ask("get", page, query, status, parts)

    def post(self, page, form, **parts):
        self._ask("post", page, form, 302, parts)

    def _ask(self, method, page, data, status, parts):
        path = reverse(f"django_ledger:{page}", kwargs={"entity_slug": self.slug, **parts})
        clock.shift(dt.timedelta(seconds=1))
        expect(getattr(logged_in(self.number), method)(path, data), path, status)

    def model(self):
        clock.shift(dt.timedelta(seconds=1))
        return Entity.objects.get(slug=self.slug)

    def recent(self, table, owner="entity_model_id", condition="true"):
        """One of its latest rows, in an order that no plan can change."""
        rows = look_up(
            f"""SELECT * FROM django_ledger_{table}model WHERE {owner} = %s AND {condition}
                ORDER BY created DESC, uuid LIMIT 20""",
            self.key,
        )
        return chance.choice(rows) if rows else None

    def account(self, code):
        query = """SELECT a.uuid FROM django_ledger_accountmodel a
                   JOIN django_ledger_chartofaccountmodel c ON c.uuid = coa_model_id
                   WHERE entity_id = %s AND code = %s"""
        return look_up(query, self.key, code)[0].uuid


def month():
    return {"year": NOW.year, "month": NOW.month + 1 - draw_skewed(chance, 6)}


def year():
    return {"year": NOW.year + 1 - draw_skewed(chance, 2, power=3)}


def open_the_dashboard(firm):
    expect(logged_in(firm.number).get(reverse("django_ledger:home")), "home", 200)
    firm.get("entity-dashboard-month", **month())
    for chart in ("pnl", "net-payables", "net-receivables"):
        firm.get(f"entity-json-{chart}")


def read_a_statement(firm):
    report = in_turn("report", ["ic", "bs", "cf"])
    period = in_turn("period", [month, month, year, month, month])
    firm.get(f"entity-{report}-{period.__name__}", **period())


def compare_a_branch(_):
    firm = Firm(chance.randint(*in_turn("branches", [(2, 3), (4, 6), (7, 12)])))
    firm.get("unit-list")
    firm.get("unit-ic-month", unit_slug=f"branch-{firm.number}-{chance.randint(1, 3)}", **month())


def read_an_account(firm):
    chart = f"chart-{firm.number}"
    account = firm.account(in_turn("account", ["1010", "4010", "1100", "6020", "2010"]))
    firm.get("account-list", coa_slug=chart)
    firm.get("account-detail-month", coa_slug=chart, account_pk=account, **month())


def list_papers(firm):
    kind = in_turn("listed", ["invoice", "bill", "invoice"])
    firm.get(f"{kind}-list")
    if in_turn("by month", [True, False]):
        firm.get(f"{kind}-list-month", **month())


def read_a_paper(firm):
    kind = in_turn("read", ["invoice", "bill", "invoice"])
    firm.get(f"{kind}-detail", **{f"{kind}_pk": firm.recent(kind).uuid})


def look_at_partners(firm):
    kind = in_turn("partner", ["customer", "vendor", "customer"])
    firm.get(f"{kind}-list")
    firm.get(f"{kind}-detail", **{f"{kind}_pk": firm.recent(kind).uuid})


def browse_ledgers(firm):
    firm.get(in_turn("ledgers", ["ledger-list-visible", "ledger-list-all", "ledger-list"]))
    ledger = firm.recent("ledger", "entity_id", "posted").uuid
    firm.get("je-list", ledger_pk=ledger)
    query = "SELECT uuid FROM django_ledger_journalentrymodel WHERE ledger_id = %s ORDER BY 1"
    for entry in look_up(query, ledger)[:1]:
        firm.get("je-detail", ledger_pk=ledger, je_pk=entry.uuid)


def search_ledgers(firm):
    name = firm.recent("ledger", "entity_id").name
    firm.get("ledger-list-visible", query={"q": name.split()[-1]})


def check_orders(firm):
    firm.get("po-list")
    if order := firm.recent("purchaseorder", "entity_id"):
        firm.get("po-detail", po_pk=order.uuid)
    firm.get("inventory-list")


def check_estimates(firm):
    firm.get("customer-estimate-list")
    if estimate := firm.recent("estimate", "entity_id"):
        firm.get("customer-estimate-detail", ce_pk=estimate.uuid)


def look_at_the_catalogue(firm):
    firm.get(in_turn("catalogue", ["service-list", "expense-list", "bank-account-list"]))


def fill_and_approve(books, paper, prefix):
    lines = {}
    for item in chance.sample(range(1, 7), in_turn("lines", [1, 2, 1, 3, 1])):
        line = {"quantity": draw_skewed(chance, 12), "unit_cost": 5 + draw_skewed(chance, 900)}
        lines[f"{prefix}-{item:010}"] = line | {"total_amount": None}
    paper.migrate_itemtxs(lines, operation=paper.ITEMIZE_REPLACE, commit=True)
    paper.mark_as_review(commit=True)
    paper.mark_as_approved(user_model=books.admin, entity_slug=books.slug, commit=True)


def send_an_invoice(firm):
    books, customer = firm.model(), f"C-{draw_skewed(chance, 9):010}"
    fill_and_approve(books, books.create_invoice(customer, terms="net_30"), "IPR")


def enter_a_bill(firm):
    books, vendor = firm.model(), f"V-{draw_skewed(chance, 9):010}"
    bill = books.create_bill(vendor, terms="net_30", xref=f"{chance.getrandbits(40):010X}")
    fill_and_approve(books, bill, "IEX")


def settle(firm):
    kind = in_turn("settled", ["invoice", "bill", "invoice"])
    if paper := firm.recent(kind, condition=f"{kind}_status = 'approved'"):
        firm.get(f"{kind}-action-mark-as-paid", 302, **{f"{kind}_pk": paper.uuid})


def book_a_card_payment(firm):
    books, amount = firm.model(), Decimal(20 + draw_skewed(chance, 4000, power=4))
    ledger = books.get_ledgers().get(ledger_xid=f"general-{NOW.year}")
    sides = {"1010": "credit", chance.choice(["6010", "6020", "6030"]): "debit"}
    legs = [
        {"account": account, "amount": amount, "tx_type": sides[account.code], "description": ""}
        for account in books.get_accounts_with_codes(list(sides))
    ]
    ledger.commit_txs(dt.datetime.now(dt.UTC), legs, je_posted=True, je_desc="Card payment")


def add_a_customer(firm):
    name = f"Shop {chance.getrandbits(24):x}"
    form = {"customer_name": name, "address_1": "1 Side Street", "email": "shop@example.org"}
    firm.post("customer-create", form | {"sales_tax_rate": 0, "active": "on"})


def close_a_month(firm):
    firm.model().close_books_for_month(NOW.year, NOW.month - 1)
    firm.get("closing-entry-list")


CALLS = {
    open_the_dashboard: 8,
    read_a_statement: 16,
    compare_a_branch: 3,
    read_an_account: 8,
    list_papers: 24,
    read_a_paper: 24,
    look_at_partners: 8,
    browse_ledgers: 8,
    search_ledgers: 4,
    check_orders: 8,
    check_estimates: 4,
    look_at_the_catalogue: 6,
    send_an_invoice: 24,
    enter_a_bill: 16,
    settle: 32,
    book_a_card_payment: 16,
    add_a_customer: 4,
    close_a_month: 2,
}

if __name__ == "__main__":
    for action in in_random_order(CALLS.items(), chance):
        action(Firm(chance.randint(*in_turn(action, RANKS))))
