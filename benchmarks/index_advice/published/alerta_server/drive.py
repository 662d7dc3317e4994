"""A while at the console: monitors send alerts, people watch and act, and cron tidies up.

python drive.py SEED
"""

import datetime as dt
import functools
import gc
import hashlib
import random
import sys

from aside import look_up
from mix import draw_skewed, draw_words, in_random_order, in_turn
from startup import NOW, PASSWORD, start

SEED = int(sys.argv[1])
chance = random.Random(SEED)

# Read once, so that the choices cannot depend on a plan.
ALERTS = look_up(
    """SELECT id, resource, event, environment, severity, correlate, status, service, "group",
              text, tags, origin, customer, timeout, attributes ->> 'ticket' AS ticket
       FROM alerts WHERE last_receive_time > %s AND severity <> 'informational'
       ORDER BY id""",
    NOW - dt.timedelta(days=20),
)
AGENTS = look_up("SELECT origin, tags, customer FROM heartbeats ORDER BY id")
chance.shuffle(ALERTS)
OPEN = [alert for alert in ALERTS if alert.status == "open"]
# Kept apart, so that no action meets a status in which Alerta would refuse it.
FIRING, CHANGING, WAITING = OPEN[:300], OPEN[300:450], OPEN[450:]
ENDED = [alert for alert in ALERTS if alert.status in ("closed", "expired")]
TICKETS = [alert.ticket for alert in ALERTS if alert.ticket]
WORDS = " ".join(alert.text for alert in ALERTS[:500]).split()
TERMS = sorted(word for word in set(WORDS) if len(word) > 5)
skewed, words = functools.partial(draw_skewed, chance), functools.partial(draw_words, chance, WORDS)
LIVE = ["open", "ack"]


def call(method, path, who, body=None, **query):
    clock.shift(dt.timedelta(milliseconds=chance.randint(500, 4500)))
    query = {name.replace("_", "-"): value for name, value in query.items()}
    answer = client.open(path, method=method, headers=who, json=body, query_string=query)
    assert answer.status_code in (200, 201, 202), (path, query, answer.text)
    return answer.json


get, post, put = (functools.partial(call, method) for method in ("GET", "POST", "PUT"))


def key(customer=None):
    number = customer.removeprefix("tenant") if customer else 0
    return {"X-API-Key": hashlib.md5(f"secret{number}".encode()).hexdigest()}


@functools.cache
def signed_in(number):
    domain = f"tenant{1 + number % 12}.example.org" if number > 40 else "example.org"
    form = {"username": f"user{number}@{domain}", "password": PASSWORD}
    return {"Authorization": f"Bearer {post('/auth/login', {}, form)['token']}"}


def staff():
    return signed_in(1 + skewed(8))


def tenant():
    return signed_in(47 + in_turn("tenant", [1, 2, 1, 3, skewed(12, 1)]))


def viewer():
    return in_turn("viewer", [staff, tenant, staff])()


def environment():
    return in_turn("environment", ["Production"] * 5 + ["Staging", "Development"])


def ago(**span):
    return f"{dt.datetime.now(dt.UTC) - dt.timedelta(**span):%Y-%m-%dT%H:%M:%S.000Z}"


def send(alert, **changes):
    fields = "resource event environment severity correlate service group text tags origin timeout"
    body = {name: getattr(alert, name) for name in fields.split()}
    body |= {"value": f"{skewed(3, 4)}0%", "attributes": {"ip": f"192.0.2.{skewed(250)}"}}
    post("/alert", key(alert.customer), body | changes)


def duplicate():
    send(FIRING[skewed(len(FIRING)) - 1])


def correlated():
    alert = CHANGING.pop()
    [other] = set(alert.correlate) - {alert.event}
    changes = [{"severity": "normal"}, {"event": other, "severity": "critical"}]
    send(alert, **in_turn("correlated", changes))


def recurring():
    send(ENDED.pop(), severity=chance.choice(["warning", "minor", "major"]))


def new_alert():
    resource = f"web-{chance.getrandbits(28):07x}"
    send(chance.choice(ALERTS), resource=resource, severity="warning", text=words(8))


def heartbeat():
    agent = chance.choice(AGENTS)
    body = {"origin": agent.origin, "tags": agent.tags, "timeout": 3600}
    post("/heartbeat", key(agent.customer), body)


def listing(who, order=("severity", "lastReceiveTime"), **filters):
    return get("/alerts", who, sort_by=list(order), page_size=20, **filters)


def console():
    who, view = viewer(), {"status": LIVE, "environment": environment()}
    more = listing(who, **view)["more"]
    if in_turn("pages", [True] + [False] * 8) and more:
        listing(who, page=2, **view)


def tabs():
    get("/environments", viewer(), status=LIVE)


def indicator():
    filters = [{"environment": "Production"}, {"service": f"service{skewed(40)}"}, {}]
    get("/alerts/count", key(), status="open", **in_turn("indicator", filters))


def filtered():
    alert, newest = chance.choice(ALERTS), ["lastReceiveTime"]
    filters = [
        {"status": "shelved"},
        {"resource": alert.resource, "order": newest},
        {"service": f"service{10 + skewed(110, 1)}", "from_date": ago(days=7)},
        {"status": LIVE, "severity": ["critical", "major"], "group": alert.group},
        {"from_date": ago(hours=1), "order": newest},
        {"q": f"tags:cluster{10 + skewed(290, 1)}", "status": LIVE},
        {"attributes.ticket": chance.choice(TICKETS)},
        {"status": "closed", "environment": "Production", "order": newest},
        {"event": alert.event, "environment": alert.environment, "from_date": ago(days=30)},
        {"id": alert.id[:8]},
    ]
    listing(staff(), **in_turn("filtered", filters))


def archive():
    listing(tenant(), ["lastReceiveTime"], status=["closed", "expired"], page=skewed(2))


def search():
    host = chance.choice(ALERTS).resource.partition("-")[2]
    filters = [
        {"q": chance.choice(TERMS)},
        {"q": f"resource:{host}"},
        {"q": chance.choice(TERMS), "status": LIVE},
    ]
    listing(staff(), **in_turn("search", filters))


def reports():
    who, span = viewer(), in_turn("reports", [{"status": LIVE}, {"from_date": ago(days=1)}])
    for report in ("count", "flapping", "standing"):
        get(f"/alerts/top10/{report}", who, page_size=10, **span)


def filter_panel():
    get(in_turn("panel", ["/services", "/alerts/groups", "/alerts/tags"]), viewer(), status=LIVE)


def history():
    filters = [{"resource": chance.choice(ALERTS).resource}, {"from_date": ago(minutes=20)}]
    get("/alerts/history", staff(), **in_turn("history", filters))


def details():
    who, alert = staff(), chance.choice(OPEN)
    get(f"/alert/{alert.id}", who)
    get(f"/alert/{alert.id}/notes", who)


def act():
    who, path = staff(), f"/alert/{WAITING.pop().id}/action"
    for action in in_turn("act", [["ack"], ["close"], ["ack"], ["shelve"], ["ack", "close"]]):
        put(path, who, {"action": action, "text": words(4)})


def annotate():
    changes = [
        ("note", {"text": words(10)}),
        ("tag", {"tags": [f"watch:user{skewed(40)}"]}),
        ("note", {"text": words(6)}),
        ("attributes", {"attributes": {"ticket": f"OPS-{2000 + skewed(500, 1)}"}}),
        ("untag", {"tags": ["paged"]}),
    ]
    path, body = in_turn("annotate", changes)
    put(f"/alert/{chance.choice(OPEN).id}/{path}", staff(), body)


def discard():
    call("DELETE", f"/alert/{ENDED.pop().id}", key())


def deploy():
    alert = chance.choice(ENDED)
    body = {"environment": alert.environment, "resource": alert.resource, "duration": 900}
    post("/blackout", key(alert.customer), body | {"text": words(5)})


def other_pages():
    pages = [
        ("/blackouts", {"status": ["active", "pending"], "sort_by": "startTime"}),
        ("/heartbeats", {"status": ["expired", "slow"], "sort_by": "receiveTime"}),
        ("/keys", {"user": f"user{skewed(40)}@example.org"}),
        ("/users", {"sort_by": "lastLogin"}),
        ("/groups", {"sort_by": "name"}),
    ]
    path, query = in_turn("other pages", pages)
    get(path, key(), **query)


def housekeeping():
    get("/management/housekeeping", key())


MIX = {
    duplicate: 130,
    correlated: 30,
    recurring: 14,
    new_alert: 26,
    heartbeat: 30,
    console: 14,
    tabs: 4,
    indicator: 6,
    filtered: 10,
    archive: 1,
    search: 3,
    reports: 2,
    filter_panel: 3,
    history: 2,
    details: 6,
    act: 5,
    annotate: 5,
    discard: 1,
    deploy: 3,
    other_pages: 5,
    housekeeping: 2,
}

if __name__ == "__main__":
    application, clock = start(SEED)
    client = application.test_client()
    gc.freeze()
    for step in in_random_order(MIX.items(), chance):
        step()
