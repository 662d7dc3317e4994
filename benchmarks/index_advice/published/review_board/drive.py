"""A busy hour: developers post, review and close changes, and CI jobs poll and report.

python drive.py SEED

No script of a page runs here, so each page is followed by the calls that its script makes.
"""

import datetime as dt
import functools
import random
import sys
from urllib.parse import urlencode

from aside import look_up
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from mix import in_random_order
from startup import NOW, PASSWORD, start

SEED = int(sys.argv[1])
chance = random.Random(SEED)
clock = start(SEED)
CI = 4501
API = "/api/review-requests/"

# Read once, so that the choices cannot depend on a plan.
USERS = {user.id: user for user in look_up("SELECT id, username, last_name FROM auth_user")}
OPEN = look_up(
    """SELECT r.id, submitter_id AS owner, r.repository_id AS repository, r.commit_id, summary,
           min(p.user_id) AS reviewer, min(f.id) AS file
       FROM reviews_reviewrequest r
       JOIN reviews_reviewrequest_target_people p ON reviewrequest_id = r.id
       JOIN diffviewer_diffset d ON history_id = diffset_history_id AND revision = 1
       JOIN diffviewer_filediff f ON diffset_id = d.id
       WHERE r.status = 'P' AND public AND r.repository_id <= 170 AND r.commit_id IS NOT NULL
           AND last_updated > %s
           AND NOT EXISTS (SELECT FROM reviews_review WHERE review_request_id = r.id AND NOT public)
       GROUP BY r.id ORDER BY r.id""",
    NOW - dt.timedelta(days=45),
)
ISSUES = look_up(
    """SELECT DISTINCT ON (review_request_id) review_request_id AS request, review_id AS review,
           c.id, submitter_id AS owner
       FROM reviews_comment c JOIN reviews_review_comments ON comment_id = c.id
       JOIN reviews_review v ON v.id = review_id
       JOIN reviews_reviewrequest r ON r.id = review_request_id
       WHERE issue_status = 'O' AND r.id = ANY(%s) ORDER BY review_request_id, c.id""",
    [request.id for request in OPEN],
)


def sentence(words):
    return " ".join(chance.choice(chance.choice(OPEN).summary.split()) for _ in range(words))


def commit():
    return f"{chance.getrandbits(160):040x}"


def since(**age):
    return f"{NOW - dt.timedelta(**age):%Y-%m-%dT%H:%M:%SZ}"


def diff():
    """It only adds files, so Review Board needs nothing from the repository."""
    text = "".join(
        f"diff --git a/{path} b/{path}\nnew file mode 100644\nindex {'0' * 40}..{commit()}\n"
        f"--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+{sentence(8)}\n"
        for path in (f"src/{sentence(1)}{n}.py" for n in range(chance.randint(1, 3)))
    )
    return SimpleUploadedFile("diff", text.encode())


class Browser:
    def __init__(self):
        self._client = Client()

    def get(self, path, query=None):
        return self._check(self._client.get(path, query), path, 200)

    def post(self, path, status=201, /, **form):
        return self._check(self._client.post(path, form), path, status)

    def put(self, path, **form):
        response = self._client.put(path, urlencode(form), "application/x-www-form-urlencoded")
        return self._check(response, path, 200)

    def delete(self, path):
        self._check(self._client.delete(path), path, 204)

    def _check(self, response, path, status):
        clock.shift(dt.timedelta(seconds=5))
        if response.status_code != status or b"Manual server updates" in response.content:
            raise SystemExit(f"{path} answered {response}, not {status}: {response.content[:500]}")
        return response.json() if path.startswith("/api/") and response.content else None


@functools.cache
def logged_in(user):
    browser = Browser()
    browser.post("/account/login/", 302, username=USERS[user].username, password=PASSWORD)
    return browser


def at_work():
    """An open request, and the browser of one of its reviewers."""
    request = chance.choice(OPEN)
    return request, logged_in(request.reviewer)


def open_the_dashboard(view):
    request, browser = at_work()
    query = {"view": view}
    if view == "to-group":
        query["group"] = f"group{(request.reviewer - 1) % 60 + 1}"
    browser.get("/dashboard/", query)


def open_a_list(path):
    request, browser = at_work()
    browser.get(path.format(user=USERS[request.owner].username, group=f"group{request.repository}"))


def read_a_request():
    request, browser = at_work()
    browser.get(f"/r/{request.id}/")
    browser.get(f"{API}{request.id}/last-update/")
    return request, browser


def hover_over_links():
    request, browser = at_work()
    browser.get(f"/users/{USERS[request.owner].username}/infobox/")
    browser.get(f"/r/{request.id}/infobox/")


def write_a_review():
    request, browser = read_a_request()
    browser.get(f"/r/{request.id}/diff/")
    reviews = f"{API}{request.id}/reviews/"
    review = f"{reviews}{browser.post(reviews)['review']['id']}/"
    if not (approves := chance.random() < 0.4):
        place = {"filediff_id": request.file, "first_line": 1, "num_lines": 1}
        for _ in range(chance.randint(1, 3)):
            browser.post(f"{review}diff-comments/", text=sentence(15), issue_opened=1, **place)
        browser.post(f"{review}general-comments/", text=sentence(12))
    browser.put(review, body_top=sentence(6), ship_it=int(approves), public=1)


def answer_an_issue():
    issue = ISSUES.pop(chance.randrange(len(ISSUES)))
    browser, review = logged_in(issue.owner), f"{API}{issue.request}/reviews/{issue.review}/"
    reply = f"{review}replies/{browser.post(f'{review}replies/')['reply']['id']}/"
    browser.post(f"{reply}diff-comments/", reply_to_id=issue.id, text=sentence(8))
    browser.put(reply, public=1)
    browser.put(f"{review}diff-comments/{issue.id}/", issue_status="resolved")


def find_a_person(browser, user):
    """The field asks again as more letters are typed."""
    name = chance.choice([USERS[user].username, USERS[user].last_name])
    for letters in (2, 4):
        browser.get("/api/users/", {"q": name[:letters], "fullname": 1})


def run_the_tests(path):
    browser, updates = logged_in(CI), f"{path}status-updates/"
    update = browser.post(updates, service_id="ci", summary="Tests")["status_update"]["id"]
    browser.put(f"{updates}{update}/", state="done-success", description="finished.")


def post_a_change():
    like = chance.choice(OPEN)
    browser, name = logged_in(like.owner), f"repository{like.repository}"
    browser.get("/api/repositories/", {"name": name})
    path = f"{API}{browser.post(API, repository=name, commit_id=commit())['review_request']['id']}/"
    browser.post(f"{path}diffs/", path=diff())
    find_a_person(browser, like.reviewer)
    browser.put(
        f"{path}draft/",
        summary=sentence(6),
        description=sentence(50),
        branch="main",
        target_groups=f"group{like.repository}",
        target_people=USERS[like.reviewer].username,
        public=1,
    )
    run_the_tests(path)


def update_a_change():
    """The command line tool looks for the request among its user's open ones."""
    request = chance.choice(OPEN)
    browser, path = logged_in(request.owner), f"{API}{request.id}/"
    mine = {"from-user": USERS[request.owner].username, "repository": request.repository}
    browser.get(API, mine | {"status": "pending", "only-fields": "id,summary", "only-links": ""})
    browser.post(f"{path}diffs/", path=diff())
    browser.put(f"{path}draft/", changedescription=sentence(6), public=1)
    run_the_tests(path)


def land_a_change():
    """The repository's hook knows only the commit."""
    request = OPEN.pop(chance.randrange(len(OPEN)))
    browser = logged_in(request.owner)
    browser.get(API, {"commit-id": request.commit_id, "status": "all"})
    status = "submitted" if chance.random() < 0.85 else "discarded"
    browser.put(f"{API}{request.id}/", status=status, close_description=f"Pushed as {commit()}")


def poll(by):
    request = chance.choice(OPEN)
    query = {
        "time": {"last-updated-from": since(hours=chance.randint(2, 12)), "status": "all"},
        "approval": {"repository": request.repository, "ship-it-count-gt": 0},
        "group": {"to-groups": f"group{request.repository}", "counts-only": 1},
        "reviewer": {"to-users": USERS[request.reviewer].username, "counts-only": 1},
    }[by]
    logged_in(CI).get(API, query | {"only-fields": "id,summary,status", "only-links": ""})


def search_as_you_type():
    request, browser = at_work()
    typed = chance.choice([request.summary[:6], USERS[request.owner].username[:4]])
    browser.get("/api/search/", {"q": typed, "fullname": 1, "displayname": 1})


def look_for_a_person():
    request, browser = at_work()
    find_a_person(browser, request.owner)


def mark(collection):
    request, browser = at_work()
    path = f"/api/users/{USERS[request.reviewer].username}/{collection}/"
    browser.post(path, object_id=request.id)
    if chance.random() < 0.3:
        browser.delete(f"{path}{request.id}/")


# An action, its arguments, and how often it happens.
CALLS = [
    (open_the_dashboard, "overview", 6),
    (open_the_dashboard, "incoming", 6),
    (open_the_dashboard, "outgoing", 2),
    (open_the_dashboard, "to-me", 3),
    (open_the_dashboard, "to-group", 2),
    (open_the_dashboard, "mine", 1),
    (open_the_dashboard, "starred", 1),
    (open_a_list, "/r/", 2),
    (open_a_list, "/users/{user}/", 2),
    (open_a_list, "/users/{user}/reviews/", 1),
    (open_a_list, "/groups/{group}/", 2),
    (open_a_list, "/groups/", 1),
    (open_a_list, "/users/", 1),
    (read_a_request, 5),
    (hover_over_links, 5),
    (write_a_review, 4),
    (answer_an_issue, 3),
    (post_a_change, 4),
    (update_a_change, 3),
    (land_a_change, 4),
    (poll, "time", 4),
    (poll, "approval", 4),
    (poll, "group", 3),
    (poll, "reviewer", 3),
    (search_as_you_type, 5),
    (look_for_a_person, 4),
    (mark, "watched/review-requests", 4),
    (mark, "archived-review-requests", 4),
]

if __name__ == "__main__":
    counts = ((call, count) for *call, count in CALLS)
    for action, *arguments in in_random_order(counts, chance):
        action(*arguments)
