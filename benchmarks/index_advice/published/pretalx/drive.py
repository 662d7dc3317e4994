"""A while on the site: visitors, speakers, reviewers, staff, API clients and the periodic tasks.

python drive.py SEED
"""

import datetime as dt
import functools
import random
import sys

from aside import look_up
from django.core.management import call_command
from django.test import Client
from mix import in_random_order
from startup import NOW, PASSWORD, start

SEED = int(sys.argv[1])
chance = random.Random(SEED)
clock = start(SEED)


# The events in each stage, by the days until they start.
OPEN, IN_REVIEW, COMING, OVER, PUBLIC = (91, 999), (61, 89), (0, 49), (-60, -4), (-200, 49)


def proposal(stage, state):
    """Any such proposal with its event and a speaker, so that large events are busier."""
    rows = look_up(
        """SELECT s.id, s.code, title, event_id, slug, date_from, organiser_id, submission_type_id,
               review_code, u.email, u.name, u.code AS speaker
           FROM submission_submission s JOIN event_event e ON e.id = event_id
           JOIN submission_speakerrole ON submission_id = s.id JOIN person_user u ON u.id = user_id
           WHERE date_from - %s BETWEEN %s AND %s AND state = %s AND s.created < %s
           ORDER BY s.id, u.id""",
        *(NOW.date(), *stage, state, NOW),
    )
    return chance.choice(rows)


def email_of(user):
    return look_up("SELECT email FROM person_user WHERE id = %s", user)[0].email


def text(words):
    return " ".join(f"word{chance.randrange(900)}" for _ in range(words))


class Browser:
    def __init__(self, **headers):
        self._client = Client(headers={"Accept": "text/html,*/*", **headers})

    def get(self, path, status=200, **query):
        return self._check(self._client.get(path, query or None), path, status)

    def post(self, path, **form):
        """pretalx redirects after a form that it accepts, and shows a faulty one again."""
        return self._check(self._client.post(path, form), path, 302)

    def send(self, method, path, body=None, status=200):
        call = getattr(self._client, method)
        return self._check(call(path, body or {}, content_type="application/json"), path, status)

    def _check(self, response, path, status):
        clock.shift(dt.timedelta(seconds=1))
        if response.status_code != status:
            raise SystemExit(f"{path} answered {response.status_code}, not {status}")
        if "/login" in response.get("Location", ""):
            assert "reset" in path, f"{path} asked for a login"
        return response


def logged_in(email, slug=None):
    browser = Browser()
    path = f"/{slug}/login/" if slug else "/orga/login/"
    browser.post(path, login_email=email, login_password=PASSWORD)
    return browser


@functools.cache
def member(user):
    """Team members stay logged in."""
    return logged_in(email_of(user))


def staff(stage, state):
    talk = proposal(stage, state)
    return talk, member(talk.organiser_id * 20), f"/orga/event/{talk.slug}"


def read_a_talk():
    talk, browser = proposal(PUBLIC, "confirmed"), Browser()
    if is_scheduled(talk):
        browser.get(f"/{talk.slug}/talk/{talk.code}/")
        if chance.random() < 0.5:
            browser.get(f"/{talk.slug}/speaker/{talk.speaker}/")
        if chance.random() < 0.2:
            browser.get(f"/{talk.slug}/talk/{talk.code}.ics")


def is_scheduled(talk):
    """A talk that was confirmed during the run is not public until the next release."""
    query = """SELECT 1 FROM schedule_talkslot JOIN schedule_schedule s ON s.id = schedule_id
               WHERE submission_id = %s AND is_visible AND version IS NOT NULL"""
    return bool(look_up(query, talk.id))


def read_a_schedule():
    slug, browser = proposal(COMING, "confirmed").slug, Browser()
    browser.get(f"/{slug}/")
    browser.get(f"/{slug}/schedule/")
    browser.get(f"/{slug}/schedule/widgets/schedule.json")


def list_speakers():
    Browser().get(f"/{proposal(PUBLIC, 'confirmed').slug}/speaker/")


def open_the_front_page():
    Browser().get("/")


def star_talks():
    talk = proposal(COMING, "confirmed")
    browser = logged_in(email_of(chance.randrange(1500, 36000)), talk.slug)
    base = f"/api/events/{talk.slug}/submissions"
    browser.get(f"{base}/favourites/")
    if is_scheduled(talk):
        browser.send("post", f"{base}/{talk.code}/favourite/")
        if chance.random() < 0.3:
            browser.send("delete", f"{base}/{talk.code}/favourite/")


def give_feedback():
    talk = proposal(OVER, "confirmed")
    Browser().post(f"/{talk.slug}/talk/{talk.code}/feedback/", review=text(15))


def content(talk):
    return {
        "title": text(5),
        "abstract": text(40),
        "submission_type": talk.submission_type_id,
        "content_locale": "en",
    }


def propose():
    """A newcomer registers, and goes through the steps of the call for proposals."""
    other, browser = proposal(OPEN, "submitted"), Browser()
    number = chance.randrange(10**5, 10**9)
    answers = {f"question_{other.event_id * 4 - n}": text(2) for n in range(4)}
    account = {
        "register_name": f"speaker {number}",
        "register_email": f"speaker.{number}@example.org",
        "register_password": PASSWORD,
        "register_password_repeat": PASSWORD,
    }
    profile = {"name": f"speaker {number}", "biography": text(20)}
    path = browser.get(f"/{other.slug}/submit/", 302).url
    for step in (content(other), answers, account, profile):
        path = browser.post(path, **step).url
    assert path.endswith("/me/submissions/"), path
    browser.get(path)


def edit_a_proposal():
    talk = proposal(OPEN, "submitted")
    browser, base = logged_in(talk.email, talk.slug), f"/{talk.slug}/me/submissions/"
    browser.get(base)
    browser.get(f"{base}{talk.code}/")
    no_resources = {"resource-TOTAL_FORMS": 0, "resource-INITIAL_FORMS": 0}
    browser.post(f"{base}{talk.code}/", **content(talk), **no_resources)


def confirm_a_talk():
    talk = proposal(COMING, "accepted")
    browser = logged_in(talk.email, talk.slug)
    browser.get(f"/{talk.slug}/me/mails/")
    browser.post(f"/{talk.slug}/me/submissions/{talk.code}/confirm")


def reset_a_password():
    talk, browser = proposal(OPEN, "submitted"), Browser()
    browser.post(f"/{talk.slug}/reset", login_email=talk.email)
    [(token,)] = look_up("SELECT pw_reset_token FROM person_user WHERE email = %s", talk.email)
    browser.post(f"/{talk.slug}/reset/{token}", password=PASSWORD, password_repeat=PASSWORD)


def reviewer():
    talk = proposal(IN_REVIEW, "submitted")
    return talk, member(talk.organiser_id * 20 + chance.randrange(4, 8)), f"/orga/event/{talk.slug}"


def review():
    talk, browser, base = reviewer()
    scores = look_up(
        """SELECT s.id, category_id FROM submission_reviewscore s
           JOIN submission_reviewscorecategory c ON c.id = category_id
           WHERE event_id = %s ORDER BY 1""",
        talk.event_id,
    )
    score, category = chance.choice(scores)
    path = f"{base}/submissions/{talk.code}"
    browser.get(f"{path}/reviews/")
    browser.post(f"{path}/reviews/", text=text(12), **{f"score_{category}": score})
    if chance.random() < 0.3:
        browser.post(f"{path}/comments/", text=text(10))


def list_reviews():
    _, browser, base = reviewer()
    browser.get(f"{base}/reviews/")


def open_the_dashboard():
    _, browser, base = staff(chance.choice([OPEN, COMING]), "withdrawn")
    browser.get(f"{base}/")


def find_a_proposal():
    talk, browser, base = staff(COMING, "confirmed")
    browser.get(f"{base}/submissions/", q=chance.choice(talk.title.split()))
    browser.get(f"{base}/submissions/{talk.code}/")
    browser.get(f"{base}/submissions/{talk.code}/history/")


def find_a_speaker():
    talk, browser, base = staff(COMING, "confirmed")
    browser.get("/orga/nav/typeahead/", query=talk.name.split()[-1][:5])
    browser.get(f"{base}/speakers/{talk.speaker}/")
    browser.post(f"{base}/speakers/{talk.speaker}/toggle-arrived")


def browse_lists():
    talk, browser, base = staff(COMING, "confirmed")
    for page in ("submissions/", "speakers/", "history/", "mails/sent", "submissions/statistics/"):
        browser.get(f"{base}/{page}")
    browser.get(f"/orga/organiser/society-{talk.organiser_id}/")


def add_a_speaker():
    talk, browser, base = staff(OPEN, "submitted")
    email = email_of(chance.randrange(1500, 36000))
    browser.get(f"/orga/organiser/society-{talk.organiser_id}/api/users/", search=email[:6])
    browser.post(f"{base}/submissions/{talk.code}/speakers/", email=email, locale="en")


def decide():
    talk, browser, base = staff(IN_REVIEW, "submitted")
    browser.post(f"{base}/submissions/{talk.code}/{chance.choice(['accept', 'reject'])}")


def send_mails():
    talk, browser, base = staff(COMING, "confirmed")
    browser.get(f"{base}/mails/outbox/")
    query = "SELECT id FROM mail_queuedmail WHERE event_id = %s AND sent IS NULL ORDER BY id"
    for (mail,) in look_up(query, talk.event_id)[:3]:
        browser.get(f"{base}/mails/{mail}/send", 302)


def move_a_talk():
    talk, browser, base = staff(COMING, "confirmed")
    query = """SELECT t.id FROM schedule_talkslot t JOIN schedule_schedule s ON s.id = schedule_id
               WHERE submission_id = %s AND version IS NULL"""
    [(slot,)] = look_up(query, talk.id)
    place = {
        "start": f"{talk.date_from}T{chance.randrange(10, 20)}:00:00Z",
        "room": talk.event_id * 4 - chance.randrange(4),
    }
    browser.send("patch", f"{base}/schedule/api/talks/{slot}/", place)


def release_a_schedule():
    _, browser, base = staff(COMING, "confirmed")
    browser.get(f"{base}/schedule/api/talks/")
    version = f"1.{chance.randrange(10**6)}"
    browser.post(f"{base}/schedule/release", version=version, notify_speakers="on")


def use_the_api():
    talk = proposal(COMING, "confirmed")
    [(token,)] = look_up("SELECT token FROM person_userapitoken WHERE id = %s", talk.organiser_id)
    client, base = Browser(Authorization=f"Token {token}"), f"/api/events/{talk.slug}"
    client.get(f"{base}/submissions/", state="confirmed", page_size=20)
    client.get(f"{base}/speakers/{talk.speaker}/")
    client.get(f"{base}/slots/", submission=talk.code)
    client.send("patch", f"{base}/submissions/{talk.code}/", {"abstract": text(30)})


def support_a_user():
    email = email_of(chance.randrange(1500, 36000))
    member(1).get("/orga/admin/users/", q=email.partition("@")[0])


def run_periodic_tasks():
    call_command("runperiodic")
    call_command("clearsessions")


CALLS = {
    read_a_talk: 24,
    read_a_schedule: 4,
    list_speakers: 1,
    open_the_front_page: 1,
    star_talks: 10,
    give_feedback: 5,
    propose: 5,
    edit_a_proposal: 4,
    confirm_a_talk: 4,
    reset_a_password: 2,
    review: 8,
    list_reviews: 1,
    open_the_dashboard: 3,
    find_a_proposal: 2,
    find_a_speaker: 3,
    browse_lists: 1,
    add_a_speaker: 2,
    decide: 6,
    send_mails: 2,
    move_a_talk: 4,
    release_a_schedule: 1,
    use_the_api: 3,
    support_a_user: 1,
    run_periodic_tasks: 1,
}

if __name__ == "__main__":
    for action in in_random_order(CALLS.items(), chance):
        action()
