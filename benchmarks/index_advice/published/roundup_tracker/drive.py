"""A while on the tracker: visitors read and search, users report and mail, developers triage.

python drive.py SEED
"""

import email
import functools
import gc
import io
import itertools
import random
import re
import sys
from http.cookies import SimpleCookie
from pathlib import Path
from urllib.parse import urlencode
from wsgiref.util import setup_testing_defaults

from aside import look_up
from mix import draw_skewed, draw_words, in_random_order
from roundup.cgi.wsgi_handler import RequestDispatcher
from roundup.mailgw import MailGW, RoundupMessage
from roundup.scripts.roundup_mailgw import parse_arguments
from startup import PASSWORD, SITE, site

SEED = int(sys.argv[1])
chance = random.Random(SEED)


def column(query, *values):
    return [value for (value,) in look_up(query, *values)]


# Read once, so that the choices cannot depend on a plan.
OPEN = column("SELECT id FROM _issue WHERE _status <> 8 ORDER BY _activity DESC, id")
WORDS = " ".join(column("SELECT _title FROM _issue WHERE id <= 500 ORDER BY id")).split()
skewed, words = functools.partial(draw_skewed, chance), functools.partial(draw_words, chance, WORDS)
TERMS = sorted(word for word in set(WORDS) if len(word) > 4)
UNRESOLVED = "-1,1,2,3,4,5,6,7"
# Taken in turn, so that another seed changes the values and keeps the mix.
FILTERS, CHANGES, CALLS, THREADS = (itertools.cycle(range(count)) for count in (9, 5, 4, 2))
READERS = itertools.cycle(range(4))


class Browser:
    def __init__(self, number=None):
        self.number, self.cookies, self.token = number, {}, None

    def get(self, path, **query):
        self.request(path, "200", QUERY_STRING=encoded(query))

    def post(self, path, expected="302", **form):
        if not self.token:
            self.get("/issue", _template="item")
        body, self.token = encoded(form | {"_csrf": self.token}).encode(), None
        kind = "application/x-www-form-urlencoded"
        self.request(path, expected, body, REQUEST_METHOD="POST", CONTENT_TYPE=kind)

    def request(self, path, expected, body=b"", **environ):
        clock.shift(chance.randint(2, 20))
        environ |= {
            "wsgi.input": io.BytesIO(body),
            "CONTENT_LENGTH": str(len(body)),
            "PATH_INFO": path,
            "REMOTE_ADDR": "192.0.2.1",
            "HTTP_HOST": SITE.removeprefix("http://"),
            "HTTP_ORIGIN": SITE,
            "HTTP_REFERER": f"{SITE}/",
            "HTTP_COOKIE": "; ".join(f"{name}={value}" for name, value in self.cookies.items()),
        }
        setup_testing_defaults(environ)
        statuses, page = [], io.BytesIO()

        def start_response(status, headers):
            statuses.append(status[:3])
            for cookie in (value for name, value in headers if name == "Set-Cookie"):
                self.cookies |= {name: item.value for name, item in SimpleCookie(cookie).items()}
            return page.write

        application(environ, start_response)
        text = page.getvalue().decode()
        # Roundup answers 200 with most errors, and says so on the page.
        failed = re.search(r"(?s)(error-message|@error_message|Templating Error).{,900}", text)
        assert statuses == [expected] and not failed, (
            path,
            statuses,
            failed[0] if failed else text,
        )
        if token := re.search(r'name="@csrf"[^>]* value="([^"]+)"', text):
            self.token = token[1]


def encoded(fields):
    """Roundup's own fields begin with @, which is written _ here."""
    return urlencode({re.sub("^_(?!_)", "@", name): value for name, value in fields.items()})


@functools.cache
def signed_in(number):
    browser = Browser()
    form = {"__login_name": f"user{number}", "__login_password": PASSWORD}
    browser.post("/issue", _action="login", __came_from=f"{SITE}/issue", **form)
    browser.number = number
    return browser


def developer():
    return signed_in(2 + skewed(12))


def user():
    return signed_in(2 + 12 * skewed(24, 3))


def reader():
    return [Browser, user, Browser, developer][next(READERS)]()


def open_issue():
    return OPEN[skewed(len(OPEN), 3) - 1]


def unpack(issue):
    """Messages are kept in files. Each is written when first needed, as there are too many."""
    query = "SELECT id, _summary FROM _msg JOIN issue_messages ON id = linkid WHERE nodeid = %s"
    for number, text in look_up(query, issue):
        file = Path(home, "db/files/msg", str(number // 1000), f"msg{number}")
        if not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)
    return issue


def read_issue():
    reader().get(f"/issue{unpack(chance.choice([open_issue(), skewed(25000, 0.5)]))}")


def read_message():
    query = "SELECT max(linkid) FROM issue_messages WHERE nodeid = %s"
    reader().get(f"/msg{column(query, unpack(open_issue()))[0]}")


def front_page():
    reader().get("/")


def listing(who, order="-activity", group="priority", text="", **filters):
    view = {"_columns": "id,activity,title,creator,assignedto,status", "_search_text": text}
    who.get("/issue", _sort=order, _group=group, _filter=",".join(filters), **view, **filters)


def your_issues():
    who = developer()
    listing(who, status=UNRESOLVED, assignedto=who.number)


def unassigned():
    listing(developer(), status=UNRESOLVED, assignedto=-1)


def query():
    who = user()
    filters = [
        {"creator": who.number, "order": "-id", "group": ""},
        {"status": UNRESOLVED, "keyword": skewed(30)},
        {"status": UNRESOLVED, "nosy": who.number},
        {"title": chance.choice(TERMS)},
        {"activity": f"-{skewed(7)}d;", "group": ""},
        {"creation": f"-{skewed(4)}w;", "order": "-creation", "group": ""},
        {"status": chance.choice([4, 5, 6]), "priority": skewed(4, 1)},
        {"status": 8, "assignedto": 2 + skewed(40), "activity": "-3m;"},
        {"status": UNRESOLVED, "creator": who.number},
    ]
    listing(who, **filters[next(FILTERS)])


def search():
    listing(reader(), order="activity", text=" ".join(chance.sample(TERMS, skewed(2, 3))))


def poll():
    """Bots and dashboards use the REST interface."""
    path, filters = [
        ("issue", {"activity": "-1d;", "_sort": "-activity", "_fields": "title,status"}),
        ("issue", {"status": "1", "_sort": "-id", "_fields": "title,creator"}),
        ("msg", {"author": 2 + skewed(298, 1), "_sort": "-date", "_fields": "summary"}),
        (f"issue/{open_issue()}", {}),
    ][next(CALLS)]
    developer().get(f"/rest/data/{path}", _page_size=25, **filters)


def new_issue():
    form = {"title": words(6), "priority": chance.choice([2, 3, 3, 4]), "keyword": skewed(30)}
    user().post("/issue", _action="new", _note=words(14), **form)


def comment():
    who, path = chance.choice([user, developer])(), f"/issue{unpack(open_issue())}"
    who.get(path)
    who.post(path, _action="edit", _note=words(10))


def triage():
    who, issue = developer(), unpack(open_issue())
    form = [
        {"assignedto": 2 + skewed(40), "status": 5},
        {"status": 8, "_note": words(5)},
        {"priority": skewed(5, 1), "keyword": skewed(30)},
        {"status": 8, "superseder": skewed(25000, 0.2)},
        {"title": words(6), "assignedto": who.number},
    ][next(CHANGES)]
    if form.get("status") == 8:
        OPEN.remove(issue)
    who.get(f"/issue{issue}")
    who.post(f"/issue{issue}", _action="edit", **form)


def reply_by_mail():
    issue = unpack(open_issue())
    query = """SELECT _messageid FROM _msg JOIN issue_messages ON id = linkid
               WHERE nodeid = %s AND _messageid IS NOT NULL ORDER BY id DESC LIMIT 1"""
    # Without the issue's number in the subject, Roundup follows In-Reply-To.
    subject = [f"Re: [issue{issue}]", "Re:"][next(THREADS)]
    [title] = column("SELECT _title FROM _issue WHERE id = %s", issue)
    headers = {
        "From": f"user{2 + skewed(298)}@example.org",
        "To": "issue_tracker@example.org",
        "Subject": f"{subject} {title}",
        "Message-Id": f"<{chance.getrandbits(96):x}@example.org>",
        "In-Reply-To": column(query, issue)[0],
    }
    text = "".join(f"{name}: {value}\n" for name, value in headers.items()) + f"\n{words(10)}\n"
    clock.shift(chance.randint(2, 20))
    gateway = MailGW(application.tracker, parse_arguments([])[1])
    gateway.trapExceptions = False
    gateway.handle_Message(email.message_from_string(text, RoundupMessage))


def save_search():
    form = {"_filter": "keyword", "keyword": skewed(30), "_columns": "id,title,status"}
    user().post("/issue", "200", _action="search", _queryname=words(2), **form)


def edit_searches():
    user().get("/query", _template="edit")


def visit_and_leave():
    browser = signed_in.__wrapped__(2 + skewed(298, 0.5))
    browser.post(f"/user{browser.number}", _action="edit", phone=chance.getrandbits(24))
    browser.request("/", "302", QUERY_STRING="@action=logout")


MIX = {
    read_issue: 70,
    read_message: 8,
    front_page: 20,
    your_issues: 20,
    unassigned: 8,
    query: 54,
    search: 20,
    poll: 32,
    new_issue: 14,
    comment: 18,
    triage: 20,
    reply_by_mail: 16,
    save_search: 2,
    edit_searches: 2,
    visit_and_leave: 2,
}

if __name__ == "__main__":
    with site(SEED) as (home, clock):
        application = RequestDispatcher(home)
        gc.freeze()
        for step in in_random_order(MIX.items(), chance):
            step()
