"""A while in the shop: customers browse, buy and review, staff serve them, and jobs run.

python drive.py SEED
"""

import datetime as dt
import functools
import random
import shutil
import sys

from aside import look_up
from django.conf import settings
from django.contrib.staticfiles.finders import find
from django.core.management import call_command
from django.test import Client
from django_site import expect
from mix import in_random_order
from startup import NOW, PASSWORD, start

SEED = int(sys.argv[1])
chance = random.Random(SEED)
clock = start(SEED)
# All products share one picture.
shutil.copy(find("oscar/img/image_not_found.jpg"), settings.MEDIA_ROOT)


def shuffled(rows):
    return chance.sample(rows, len(rows))


# Read once and in order, so that the choices cannot depend on a plan. A product is listed once for
# each recent sale, so best sellers come up most.
PRODUCT = """SELECT p.id, upc, title, partner_sku AS sku,
                 format('/catalogue/%%s_%%s/', slug, p.id) AS page
             FROM catalogue_product p JOIN partner_stockrecord r ON r.product_id = p.id"""
SOLD = look_up(
    f"""{PRODUCT} JOIN (SELECT id, product_id FROM order_line ORDER BY id DESC LIMIT 5000) l
        ON l.product_id = p.id
        WHERE is_public AND structure = 'standalone' AND num_in_stock - num_allocated >= 20
        ORDER BY l.id"""
)
SOLD_OUT = shuffled(
    look_up(
        f"{PRODUCT} WHERE is_public AND structure = 'standalone' AND num_in_stock = 0 ORDER BY 1"
    )
)
CATEGORIES = look_up(
    """SELECT format('/catalogue/category/%%s_%%s/', concat_ws('/', up.slug, c.slug), c.id) AS page
       FROM catalogue_category c
       LEFT JOIN catalogue_category up ON c.depth = 2 AND up.path = left(c.path, 4) ORDER BY c.id"""
)
ORDERS = look_up(
    """SELECT o.id, number, status, user_id, email, first_name, last_name
       FROM order_order o JOIN auth_user u ON u.id = user_id ORDER BY o.id DESC LIMIT 4000"""
)
# Each comes once, in a new browser.
CUSTOMERS = shuffled(list({order.user_id: order for order in ORDERS}.values()))
PENDING = shuffled([order for order in ORDERS if order.status == "Pending"])
PACKED = shuffled([order for order in ORDERS if order.status == "Being processed"])
UNMODERATED = shuffled(
    look_up("SELECT id, title, body, score FROM reviews_productreview WHERE status = 0 ORDER BY 1")
)


def word():
    return chance.choice(chance.choice(SOLD).title.split()).lower()


def new_address():
    return f"{word()}{chance.randrange(10**6)}@example.com"


def day(days_ago):
    return (NOW - dt.timedelta(days=days_ago)).date().isoformat()


class Browser:
    def __init__(self):
        self._client = Client()

    def get(self, path, status=200, /, **query):
        return self._check(self._client.get(path, query), path, status)

    def post(self, path, **form):
        return self._check(self._client.post(path, form), path, 302)

    def log_in(self, email):
        form = {"login-username": email, "login-password": PASSWORD, "login_submit": "1"}
        self.post("/accounts/login/", **form)
        return self

    def _check(self, response, path, status):
        clock.shift(dt.timedelta(seconds=1))
        expect(response, path, status)
        return response


def customer():
    person = CUSTOMERS.pop()
    return Browser().log_in(person.email), person


@functools.cache
def _staff(user):
    return Browser().log_in(look_up("SELECT email FROM auth_user WHERE id = %s", user)[0].email)


def staff():
    return _staff(chance.randint(1, 3))


def fill_basket(browser):
    for _ in range(chance.choice([1, 1, 2, 3])):
        product = chance.choice(SOLD)
        browser.get(product.page)
        browser.post(f"/basket/add/{product.id}/", quantity=1)


def check_out(browser):
    address = {"first_name": word(), "last_name": word(), "line1": f"1 {word()} Road"}
    browser.post(
        "/checkout/shipping-address/", **address, line4=word(), postcode="N1 9GU", country="GB"
    )
    browser.get("/checkout/shipping-method/", 302)
    browser.get("/checkout/preview/")
    browser.post("/checkout/preview/", action="place_order")
    browser.get("/checkout/thank-you/")


def browse_the_front_page():
    Browser().get("/catalogue/", page=chance.choice([1, 1, 1, 2, 3]))


def browse_a_category():
    Browser().get(chance.choice(CATEGORIES).page)


def search():
    browser = customer()[0] if chance.random() < 0.3 else Browser()
    browser.get("/search/", q=word())


def look_at_a_product():
    browser, product = Browser(), chance.choice(SOLD)
    browser.get(product.page)
    if chance.random() < 0.4:
        browser.get(f"{product.page}reviews/", sort_by=chance.choice(["score", "recency"]))


def abandon_a_basket():
    browser = Browser()
    fill_basket(browser)
    browser.get("/basket/")


def buy_as_a_guest():
    browser = Browser()
    fill_basket(browser)
    browser.post("/checkout/", username=new_address(), options="anonymous")
    check_out(browser)


def buy_again():
    """The basket is filled first, and merged at the login."""
    browser = Browser()
    fill_basket(browser)
    browser.log_in(CUSTOMERS.pop().email).get("/basket/")
    check_out(browser)


def register_and_buy():
    browser = Browser()
    browser.post("/accounts/register/", email=new_address(), password1=PASSWORD, password2=PASSWORD)
    fill_basket(browser)
    browser.post("/basket/vouchers/add/", code="WELCOME105")
    check_out(browser)


def visit_the_account():
    browser, order = customer()
    browser.get("/accounts/orders/")
    browser.get(f"/accounts/orders/{order.number}/")
    browser.get(f"/accounts/{chance.choice(['emails', 'addresses', 'notifications/inbox'])}/")
    browser.post(f"/accounts/wishlists/add/{chance.choice(SOLD).id}/")
    browser.get("/accounts/logout/", 302)


def forget_a_password():
    Browser().post("/password-reset/", email=CUSTOMERS.pop().email)


def write_a_review():
    browser, product = customer()[0], chance.choice(SOLD)
    body = " ".join(word() for _ in range(20))
    browser.post(f"{product.page}reviews/add/", title=word(), score=chance.randint(1, 5), body=body)
    approved = "SELECT id FROM reviews_productreview WHERE product_id = %s AND status = 1"
    for review in look_up(f"{approved} ORDER BY id DESC LIMIT 1", product.id):
        browser.post(f"{product.page}reviews/{review.id}/vote/", delta=1)


def ask_for_a_stock_alert():
    browser, email = Browser(), new_address()
    browser.post(f"/accounts/alerts/create/{chance.choice(SOLD_OUT).id}/", email=email)
    [alert] = look_up("SELECT key FROM customer_productalert WHERE email = %s", email)
    browser.get(f"/accounts/alerts/confirm/{alert.key}/", 302)


def open_the_dashboard():
    staff().get("/dashboard/")


def list_orders():
    status = chance.choice(["Pending", "Being processed"])
    staff().get("/dashboard/orders/", order_number="", status=status)


def accept_an_order():
    page = f"/dashboard/orders/{PENDING.pop().number}/"
    staff().get(page)
    staff().post(page, order_action="change_order_status", new_status="Being processed")
    if chance.random() < 0.3:
        staff().post(page, order_action="save_note", message=f"Ring before delivery: {word()}")


def ship_an_order():
    order = PACKED.pop()
    page = f"/dashboard/orders/{order.number}/"
    lines = look_up("SELECT id FROM order_line WHERE order_id = %s ORDER BY id", order.id)
    form = {f"selected_line_qty_{line.id}": 1 for line in lines}
    form |= {"selected_line": [line.id for line in lines], "shipping_event_type": "dispatched"}
    staff().post(page, line_action="create_shipping_event", reference=f"Parcel {order.id}", **form)
    staff().post(page, order_action="change_order_status", new_status="Complete")


def search_orders(**form):
    staff().get("/dashboard/orders/", **{"order_number": ""} | form)


def find_an_order_by_number():
    search_orders(order_number=chance.choice(ORDERS).number[:-1])


def find_an_order_by_name():
    search_orders(name=chance.choice(ORDERS).last_name)


def find_orders_by_product():
    product = chance.choice(SOLD)
    search_orders(upc=product.upc)
    search_orders(partner_sku=chance.choice(SOLD).sku)
    search_orders(product_title=chance.choice(SOLD).title)


def find_a_customer():
    order = chance.choice(ORDERS)
    staff().get("/dashboard/users/", email=order.email.partition("@")[0], search="1")
    staff().get(f"/dashboard/users/{order.user_id}/")
    staff().get("/dashboard/users/", name=chance.choice(ORDERS).last_name, search="1")


def find_a_product():
    staff().get("/dashboard/catalogue/", upc=chance.choice(SOLD).upc)
    staff().get("/dashboard/catalogue/", title=chance.choice(SOLD).title)


def restock():
    page = f"/dashboard/catalogue/products/{SOLD_OUT.pop().id}/"
    shown = staff().get(page).context_data
    forms = [shown["form"]]
    for name in ("category", "image", "recommended", "stockrecord"):
        formset = shown[f"{name}_formset"]
        forms += [formset.management_form, *formset]
    fields = {field.html_name: field.value() for form in forms for field in form}
    fields["initial-stockrecords-1-price_currency"] = "GBP"
    # A browser sends no unticked box, and no file unless one is chosen.
    sent = {
        name: value
        for name, value in fields.items()
        if value is not None and value is not False and not name.endswith("-original")
    }
    staff().post(page, **sent | {"stockrecords-0-num_in_stock": 100})


def check_alerts():
    staff().get("/dashboard/catalogue/stock-alerts/", status="Open")
    staff().get("/dashboard/users/alerts/", status="Active")


def moderate_reviews():
    staff().get("/dashboard/reviews/", status=0)
    for review in (UNMODERATED.pop(), UNMODERATED.pop()):
        form = {"title": review.title, "body": review.body, "score": review.score, "status": 1}
        staff().post(f"/dashboard/reviews/{review.id}/", **form)


def search_reviews():
    staff().get("/dashboard/reviews/", keyword=word())


def read_the_reports():
    end = chance.randrange(30)
    week = {"date_from": day(end + 7), "date_to": day(end)}
    staff().get("/dashboard/orders/statistics/", **week)
    reports = ["order_report", "open_baskets", "submitted_baskets"]
    for report in [*reports, "product_analytics", "user_analytics"]:
        staff().get("/dashboard/reports/", report_type=report, **week)


def run_the_jobs():
    for job in ("oscar_send_alerts", "oscar_cleanup_alerts", "clearsessions"):
        call_command(job)


CALLS = {
    browse_the_front_page: 8,
    browse_a_category: 16,
    search: 14,
    look_at_a_product: 40,
    abandon_a_basket: 10,
    buy_as_a_guest: 5,
    buy_again: 12,
    register_and_buy: 6,
    visit_the_account: 10,
    forget_a_password: 3,
    write_a_review: 10,
    ask_for_a_stock_alert: 5,
    open_the_dashboard: 3,
    list_orders: 6,
    accept_an_order: 15,
    ship_an_order: 15,
    find_an_order_by_number: 3,
    find_an_order_by_name: 3,
    find_orders_by_product: 2,
    find_a_customer: 4,
    find_a_product: 3,
    restock: 4,
    check_alerts: 2,
    moderate_reviews: 4,
    search_reviews: 2,
    read_the_reports: 2,
    run_the_jobs: 1,
}

if __name__ == "__main__":
    for action in in_random_order(CALLS.items(), chance):
        action()
