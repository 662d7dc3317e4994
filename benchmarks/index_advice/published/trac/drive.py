"""A while on the site: visitors read and search, users report, and developers triage.

python drive.py SEED
"""

import functools
import gc
import io
import itertools
import os
import random
import sys
from http.cookies import SimpleCookie
from urllib.parse import urlencode
from wsgiref.util import setup_testing_defaults

from aside import look_up
from mix import draw_skewed, draw_words, in_random_order
from startup import DATABASE, site

# isort: split
import trac.util
from trac.core import Component, implements
from trac.notification.api import IEmailSender
from trac.web.main import dispatch_request

SEED = int(sys.argv[1])
chance = random.Random(SEED)
trac.util.urandom = random.Random(f"cookies {SEED}").randbytes
# The "My Tickets" report is costed so high that compiling it would take half of the run.
os.environ["PGOPTIONS"] = "-c jit=off"


def column(query, *values):
    return [value for (value,) in look_up(query, *values)]


# Read once, so that the choices cannot depend on a plan.
OPEN = column("SELECT id FROM ticket WHERE status <> 'closed' ORDER BY changetime DESC, id")
WORDS = " ".join(column("SELECT description FROM ticket WHERE id <= 300 ORDER BY id")).split()
skewed, words = functools.partial(draw_skewed, chance), functools.partial(draw_words, chance, WORDS)
TERMS = sorted(word for word in set(WORDS) if len(word) > 4)
KEYWORDS = column("SELECT DISTINCT keywords FROM ticket WHERE keywords <> '' ORDER BY 1")
# Taken in turn, so that another seed changes the values and keeps the mix.
FILTERS = itertools.cycle([*range(10), 0, 0, 0, 1, 1, 2, 2, 3, 3, 9])
REPORTS = itertools.cycle([1, 3, 4, 8])


class DropMail(Component):
    """Trac works out who gets each message, and nothing is sent."""

    implements(IEmailSender)

    def send(self, from_addr, recipients, message):
        pass


class Browser:
    def __init__(self, name=None):
        self.name, self.cookies = name, {"trac_form_token": "token"}

    def get(self, path, **query):
        self.request(path, "200", QUERY_STRING=urlencode(query, doseq=True))

    def post(self, path, **form):
        body = urlencode(form | {"__FORM_TOKEN": "token"})
        self.send(path, body, "application/x-www-form-urlencoded")

    def send(self, path, body, kind):
        # A form that Trac accepts is answered with a redirect.
        self.request(path, "303", body.encode(), REQUEST_METHOD="POST", CONTENT_TYPE=kind)

    def request(self, path, expected, body=b"", **environ):
        clock.shift(chance.uniform(1, 9))
        environ |= {
            "trac.env_path": env.path,
            "wsgi.input": io.BytesIO(body),
            "CONTENT_LENGTH": str(len(body)),
            "SCRIPT_NAME": "",
            "PATH_INFO": path,
            "REMOTE_ADDR": "192.0.2.1",
            "HTTP_COOKIE": "; ".join(f"{name}={value}" for name, value in self.cookies.items()),
        }
        setup_testing_defaults(environ)
        statuses = []

        def start_response(status, headers, exc_info=None):
            statuses.append(status[:3])
            for cookie in (value for name, value in headers if name == "Set-Cookie"):
                self.cookies |= {name: item.value for name, item in SimpleCookie(cookie).items()}
            return len

        list(dispatch_request(environ, start_response))
        assert statuses == [expected], (path, statuses)


@functools.cache
def signed_in(number):
    browser = Browser(f"user{number}")
    browser.request("/login", "302", REMOTE_USER=browser.name)
    return browser


def developer():
    return signed_in(skewed(60, 3))


def user():
    return signed_in(skewed(4000, 4))


def reader():
    return chance.choice([Browser, user, developer])()


def open_ticket():
    return OPEN[skewed(len(OPEN), 3) - 1]


def page():
    return f"Guide/Page{skewed(900, 3)}"


def component():
    return f"component{skewed(40, 2.5)}"


def milestone():
    return f"milestone{60 + skewed(5)}"


def read_ticket():
    reader().get(f"/ticket/{chance.choice([open_ticket(), skewed(36000, 0.5)])}")


def read_wiki():
    reader().get(f"/wiki/{page()}", action=chance.choice(["view"] * 4 + ["history", "diff"]))


def timeline():
    if chance.random() < 0.5:
        developer().get("/timeline", daysback=skewed(7))
    else:
        kinds = dict.fromkeys(["ticket", "ticket_details", "wiki", "milestone"], "on")
        Browser().get("/timeline", format="rss", max=50, daysback=skewed(30), **kinds)


def query():
    who = user()
    filters = [
        {"status": "!closed", "owner": developer().name},
        {"status": "!closed", "component": component()},
        {"reporter": who.name, "order": "id", "desc": 1},
        {"milestone": f"milestone{skewed(65, 0.2)}", "group": "status"},
        {"status": "!closed", "keywords": f"~{chance.choice(KEYWORDS)}"},
        {"status": "!closed", "cc": f"~{who.name}"},
        {"summary": f"~{chance.choice(TERMS)}"},
        {"status": "!closed", "reviewer": developer().name},
        {"parent": 1 + 60 * skewed(590, 0.3)},
        {"changetime": f"{skewed(5)}d..", "order": "changetime", "desc": 1},
    ]
    who.get("/query", max=30, **filters[next(FILTERS)])


def my_tickets():
    chance.choice([user, developer])().get("/report/7", max=30)


def report():
    reader().get(f"/report/{next(REPORTS)}", max=30)


def roadmap():
    reader().get("/roadmap")


def read_milestone():
    reader().get(f"/milestone/milestone{skewed(65, 0.2)}")


def search():
    reader().get("/search", q=chance.choice(TERMS), noquickjump=1, ticket="on", wiki="on")


def new_ticket():
    who = user()
    fields = {"summary": words(7), "description": words(70), "component": component()}
    fields |= {"reporter": who.name, "type": "defect", "priority": "major", "version": "60.0"}
    fields |= {"platform": "all", "reviewer": "", "parent": "", "cc": "", "keywords": ""}
    who.post("/newticket", submit=1, **{f"field_{name}": text for name, text in fields.items()})


def change(who, ticket, **form):
    [seen] = column("SELECT changetime FROM ticket WHERE id = %s", ticket)
    who.post(f"/ticket/{ticket}", submit=1, start_time=seen, view_time=seen, **form)


def comment():
    who, ticket = chance.choice([user, developer])(), open_ticket()
    change(who, ticket, action="leave", comment=words(30))
    who.get(f"/ticket/{ticket}")


def triage():
    ticket = open_ticket()
    forms = [
        {"action": "leave", "field_milestone": milestone(), "field_component": component()},
        {"action": "leave", "field_reviewer": developer().name},
        {"action": "reassign", "action_reassign_reassign_owner": developer().name},
        {"action": "accept"},
        {"action": "resolve", "action_resolve_resolve_resolution": "fixed"},
    ]
    form = chance.choices(forms, [2, 1, 2, 1, 3])[0]
    if form["action"] == "resolve":
        OPEN.remove(ticket)
    change(developer(), ticket, comment=words(8), **form)


def edit_comment():
    form = {"edit_comment": 1, "cnum_edit": 1, "edited_comment": words(30)}
    developer().post(f"/ticket/{open_ticket()}", **form)


def move_tickets():
    tickets = ",".join(map(str, chance.sample(OPEN, 8)))
    form = {"action": "leave", "batchmod_value_milestone": milestone()}
    developer().post("/batchmodify", selected_tickets=tickets, **form)


def attach():
    parts = {
        '"__FORM_TOKEN"': "token",
        '"action"': "new",
        '"description"': words(5),
        f'"attachment"; filename="{chance.getrandbits(40):x}.patch"': words(50),
    }
    head = "--part\r\nContent-Disposition: form-data; name="
    body = "".join(f"{head}{name}\r\n\r\n{text}\r\n" for name, text in parts.items())
    path = f"/attachment/ticket/{open_ticket()}/"
    user().send(path, f"{body}--part--\r\n", "multipart/form-data; boundary=part")


def edit_wiki():
    name = page()
    [version] = column("SELECT max(version) FROM wiki WHERE name = %s", name)
    form = {"version": version, "text": words(170), "comment": words(4)}
    developer().post(f"/wiki/{name}", action="edit", save=1, **form)


def visit_and_leave():
    browser = signed_in.__wrapped__(skewed(4000))
    browser.post("/prefs", action="save", name=browser.name, email=f"{browser.name}@example.net")
    browser.post("/logout")


MIX = {
    read_ticket: 90,
    read_wiki: 40,
    timeline: 20,
    query: 60,
    my_tickets: 12,
    report: 8,
    roadmap: 5,
    read_milestone: 8,
    search: 6,
    new_ticket: 25,
    comment: 45,
    triage: 45,
    edit_comment: 5,
    move_tickets: 3,
    attach: 12,
    edit_wiki: 10,
    visit_and_leave: 4,
}

if __name__ == "__main__":
    # Trac cannot make its folder without making tables, so those go to a file that is never used.
    with site("sqlite:db/unused.db") as (env, clock):
        env.config.set("trac", "database", DATABASE)
        env.config.set("components", "__main__.*", "enabled")
        env.config.set("notification", "email_sender", "DropMail")
        env.config.set("notification", "smtp_enabled", "true")
        env.config.save()
        for step in in_random_order(MIX.items(), chance):
            step()
            gc.freeze()  # Trac collects after each request, which would take most of the time
