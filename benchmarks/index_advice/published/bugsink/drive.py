"""A while on the site: programs report errors, developers triage them, and scripts use the API.

python drive.py SEED
"""

import datetime as dt
import functools
import io
import json
import random
import sys
import uuid

from aside import look_up
from django.core.management import call_command
from django.test import Client
from django_site import expect
from mix import in_random_order
from startup import NOW, PASSWORD, start

SEED = int(sys.argv[1])
chance = random.Random(SEED)
clock = start(SEED)
API = "/api/canonical/0"


# Read once, so that the choices cannot depend on a plan.
RECENT = look_up(
    """SELECT i.id, i.project_id AS project, sentry_key, grouping_key, i.calculated_type AS type,
           i.calculated_value AS message, i.digested_event_count AS size, event_id
       FROM issues_issue i JOIN issues_grouping g ON g.issue_id = i.id
       JOIN projects_project p ON p.id = i.project_id
       JOIN events_event e ON e.issue_id = i.id AND e.digest_order = 1
       WHERE last_seen > %s AND first_seen > %s AND NOT is_resolved AND NOT is_muted
       ORDER BY g.id""",
    *(NOW - dt.timedelta(days=14), NOW - dt.timedelta(days=89)),
)
releases = {}


def common_issue():
    return chance.choices(RECENT, [issue.size for issue in RECENT])[0]


def rare_issue():
    """It is about to be closed, so nobody picks it again."""
    issue = chance.choice([issue for issue in RECENT if issue.size < 10])
    RECENT.remove(issue)
    return issue


def customer():
    return f"user{int(600 * chance.random() ** 3)}"


class Browser:
    def __init__(self, **headers):
        self._client = Client(headers=headers)

    def get(self, path, status=200, **query):
        self._check(self._client.get(path, query), path, status)

    def post(self, path, status=302, **form):
        self._check(self._client.post(path, form), path, status)

    def send(self, path, body, status=200):
        self._check(self._client.post(path, body, content_type="application/json"), path, status)

    def _check(self, response, path, status):
        clock.shift(dt.timedelta(seconds=1))
        expect(response, path, status)


program, script = Browser(), Browser(Authorization=f"Bearer {'a' * 40}")


@functools.cache
def logged_in(user):
    browser = Browser()
    browser.post("/accounts/login/", username=f"user{user}@example.org", password=PASSWORD)
    return browser


def developer(issue):
    return logged_in((issue.project - 1) % 10 * 20 + chance.randint(1, 4))


def report(issue):
    frames = [{"filename": "app.py", "function": "handle", "lineno": n} for n in range(1, 6)]
    error = {"type": issue.type, "value": issue.message, "stacktrace": {"frames": frames}}
    event = {
        "event_id": uuid.uuid4().hex,
        "timestamp": dt.datetime.now(dt.UTC).isoformat(),
        "platform": "python",
        "exception": {"values": [error]},
        "fingerprint": [issue.grouping_key],
        "release": releases.get(issue.project, "1.90.0"),
        "environment": "production" if chance.random() < 0.9 else "staging",
        "server_name": f"web{int(8 * chance.random() ** 2)}",
        "tags": {"customer": customer()},
    }
    envelope = "\n".join(
        map(json.dumps, ({"event_id": event["event_id"]}, {"type": "event"}, event))
    )
    program.send(f"/api/{issue.project}/envelope/?sentry_key={issue.sentry_key}", envelope)


def report_a_known_error():
    report(common_issue())


def report_a_new_error():
    report(chance.choice(RECENT)._replace(grouping_key=uuid.uuid4().hex))


def list_projects():
    browser = developer(chance.choice(RECENT))
    browser.get("/projects/mine/")
    browser.get(chance.choice(["/teams/mine/", "/projects/other/", "/issues/"]))


def list_issues():
    issue = chance.choice(RECENT)
    tab = chance.choice(["", "", "", "unresolved", "resolved/", "muted/", "all/"])
    sort = chance.choice(["last_seen", "last_seen", "events"])
    developer(issue).get(f"/issues/{issue.project}/{tab}", sort=sort)


def search_by_text():
    issue = chance.choice(RECENT)
    text = chance.choice([issue.type, *issue.message.split()])
    developer(issue).get(f"/issues/{issue.project}/{chance.choice(['', 'all/'])}", q=text)


def search_by_tag():
    issue = chance.choice(RECENT)
    tag = chance.choice([f"customer:{customer()}", f"release:1.{chance.randint(80, 90)}.0"])
    developer(issue).get(f"/issues/{issue.project}/", q=tag)


def read_an_issue():
    issue = chance.choice([common_issue(), chance.choice(RECENT)])
    for page in ("event/last/", chance.choice(["event/first/details/", "tags/", "history/"])):
        developer(issue).get(f"/issues/issue/{issue.id}/{page}")


def search_events():
    issue = common_issue()
    tag = chance.choice(["environment:staging", f"server_name:web{chance.randrange(8)}"])
    for page in ("events/", "event/last/"):
        developer(issue).get(f"/issues/issue/{issue.id}/{page}", q=tag)


def follow_a_logged_link():
    """A program logs the id that it gave to the event, which is not Bugsink's key."""
    issue = chance.choice(RECENT)
    developer(issue).get(f"/issues/event/{issue.event_id}/", 302)


def triage():
    issue = rare_issue()
    browser, base = developer(issue), f"/issues/issue/{issue.id}"
    browser.post(f"{base}/history/comment/", comment=issue.message)
    action = chance.choice(["resolve", "resolved_next", "mute", "mute_until:hour,1,5"])
    browser.post(f"{base}/history/", action=action)
    if chance.random() < 0.4:
        report(issue)


def delete_an_issue():
    issue = rare_issue()
    form = {"action": "delete", "issue_ids[]": issue.id}
    developer(issue).post(f"/issues/{issue.project}/", 200, **form)


def deploy():
    project = chance.choice(RECENT).project
    releases[project] = f"2.{int(dt.datetime.now(dt.UTC).timestamp() - NOW.timestamp())}.{SEED}"
    script.send(f"{API}/releases/", {"project": project, "version": releases[project]}, 201)
    script.get(f"{API}/releases/", project=project)


def poll_the_api():
    issue = common_issue()
    script.get(
        f"{API}/issues/", project=issue.project, state="open", sort="last_seen", order="desc"
    )
    script.get(f"{API}/issues/{issue.id}/tags/")
    script.get(f"{API}/events/", issue=issue.id)
    script.get(f"{API}/issue-history/", issue=issue.id)


def search_all_projects():
    script.get(f"{API}/issues/", q=f"customer:{customer()}")


def clean_up():
    jobs = ("--files", "--old-events", "--orphaned-issues")
    call_command("vacuum", *jobs, max_event_age_days=90, stdout=io.StringIO())


CALLS = {
    report_a_known_error: 80,
    report_a_new_error: 15,
    list_projects: 10,
    list_issues: 14,
    search_by_text: 14,
    search_by_tag: 8,
    read_an_issue: 24,
    search_events: 5,
    follow_a_logged_link: 8,
    triage: 14,
    delete_an_issue: 2,
    deploy: 8,
    poll_the_api: 4,
    search_all_projects: 2,
    clean_up: 1,
}

if __name__ == "__main__":
    for action in in_random_order(CALLS.items(), chance):
        action()
