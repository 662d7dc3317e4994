"""A busy evening: guests and members read, members write and vote, and moderators tidy up.

python drive.py SEED

Three pages are left out. The search page needs a search server, so staff search on the admin site.
The list of unread topics and the feed of the whole board each read every topic into Python.
"""

import datetime as dt
import functools
import random
import sys
from urllib.parse import parse_qs, urlsplit

from aside import look_up
from django.core.management import call_command
from django.test import Client
from django_site import expect
from mix import in_random_order
from startup import PASSWORD, start

SEED = int(sys.argv[1])
chance = random.Random(SEED)
clock = start(SEED)
ADMIN, MODERATORS = 1, range(2, 10)

# Read once, so that the choices cannot depend on a plan.
TOPICS = look_up(
    """SELECT t.id, forum_id AS forum, subject, slug, posts_count AS posts, status AS locked,
           last_post_id AS last_post, p.id AS poll
       FROM forum_conversation_topic t LEFT JOIN forum_polls_topicpoll p ON topic_id = t.id
       ORDER BY last_post_on DESC, t.id"""
)
# Moderators take each of these once, and nobody else comes by, so no link goes stale.
TO_TIDY = chance.sample(TOPICS[5:600:10], 30)
TOPICS = [topic for topic in TOPICS if topic not in TO_TIDY]
OPEN = [topic for topic in TOPICS[:800] if not topic.locked]
POLLS = [topic for topic in OPEN if topic.poll]
# Members come as often as they write.
RECENT = look_up("SELECT poster_id FROM forum_conversation_post ORDER BY id DESC LIMIT 5000")
WRITERS = [post.poster_id for post in RECENT if post.poster_id != ADMIN]
ONLINE = chance.sample(WRITERS, 40)
QUEUE = look_up(
    """SELECT id FROM forum_conversation_post WHERE NOT approved AND topic_id <> ALL (%s)
       ORDER BY id""",
    [topic.id for topic in TO_TIDY],
)
chance.shuffle(QUEUE)


class Browser:
    def __init__(self):
        self._client = Client()

    def get(self, path, **query):
        self._check(self._client.get(path, query), path, 200)

    def post(self, path, **form):
        """Return where it leads."""
        response = self._client.post(path, form)
        self._check(response, path, 302)
        return response["Location"]

    def _check(self, response, path, status):
        clock.shift(dt.timedelta(seconds=3))
        expect(response, path, status)


@functools.cache
def logged_in(user):
    browser = Browser()
    browser.post("/accounts/login/", username=f"user{user}", password=PASSWORD)
    return browser


def member():
    return logged_in(chance.choice(ONLINE))


def moderator():
    return logged_in(chance.choice(MODERATORS))


def anyone():
    return member() if chance.random() < 0.6 else Browser()


def lately(topics):
    return topics[int(len(topics) * chance.random() ** 3)]


def keyword():
    return chance.choice(chance.choice(TOPICS).subject.split())


def sentence(words):
    return " ".join(keyword() for _ in range(words))


def forum_path(forum):
    return f"/forum/forum-{forum}-{forum}/"


def topic_path(topic):
    return f"{forum_path(topic.forum)}topic/{topic.slug}-{topic.id}/"


def open_the_index():
    anyone().get("/")


def open_a_forum():
    anyone().get(forum_path(lately(OPEN).forum), page=chance.choice([1, 1, 1, 1, 1, 2, 2, 5]))


def go_to(post):
    """machina counts queued posts to find the page of a post, and can then overshoot."""
    queued = look_up(
        """SELECT q.id FROM forum_conversation_post p JOIN forum_conversation_post q
           USING (topic_id) WHERE p.id = %s AND NOT q.approved""",
        post,
    )
    return {"page": "last"} if queued else {"post": post}


def read_a_topic():
    topic = lately(OPEN)
    member().get(topic_path(topic), **chance.choice([{}, go_to(topic.last_post)]))


def come_from_a_search_engine():
    topic = chance.choice(TOPICS)
    Browser().get(topic_path(topic), page=chance.randint(1, (topic.posts + 14) // 15))


def write(browser, path, subject, **more):
    """Return the link to the post, unless it waits for approval."""
    text = {"subject": subject, "content": sentence(chance.randint(5, 60)), "enable_signature": 1}
    link = urlsplit(browser.post(path, **text, **more))
    if link.query:
        [post] = parse_qs(link.query)["post"]
        browser.get(link.path, **go_to(post))
        return f"{link.path}{post}/post/"
    return None


def reply():
    topic, browser = lately(OPEN), member()
    path, subject = f"{topic_path(topic)}post/create/", f"Re: {topic.subject}"
    browser.get(path)
    post, luck = write(browser, path, subject), chance.random()
    if post and luck < 0.2:
        write(browser, f"{post}update/", subject, update_reason="Typo")
    elif post and luck < 0.28:
        browser.post(f"{post}delete/")


def start_a_topic(with_a_poll):
    poll = {}
    if with_a_poll:
        poll = {f"poll-{n}-text": keyword() for n in range(3)}
        poll |= {"poll-TOTAL_FORMS": 3, "poll-INITIAL_FORMS": 0}
        poll |= {"poll_question": sentence(6), "poll_max_options": 1, "poll_duration": 0}
    write(member(), f"{forum_path(lately(OPEN).forum)}topic/create/", sentence(5), **poll)


def vote():
    topic, browser = lately(POLLS), member()
    browser.post(f"/poll/{topic.poll}/vote/", options=4 * topic.poll - chance.randrange(4))
    browser.get(topic_path(topic))


def mark_a_forum_as_read():
    member().post(f"/tracking/mark/forum/{lately(OPEN).forum}/topics/")


def mark_a_category_as_read():
    member().post(f"/tracking/mark/forums/{chance.randint(31, 35)}/")


def open_a_profile():
    anyone().get(f"/member/profile/{chance.choice(WRITERS)}/")


def list_the_posts_of_a_member():
    anyone().get(f"/member/profile/{chance.choice(WRITERS)}/posts/")


def edit_a_profile():
    member().post("/member/profile/edit/", signature=sentence(6))


def subscribe():
    user, topic = chance.choice(ONLINE), lately(OPEN)
    known = "SELECT FROM forum_conversation_topic_subscribers WHERE user_id = %s AND topic_id = %s"
    [(already,)] = look_up(f"SELECT EXISTS ({known})", user, topic.id)
    logged_in(user).post(f"/member/topic/{topic.id}/{'un' if already else ''}subscribe/")


def list_subscriptions():
    member().get("/member/subscriptions/")


def fetch_a_feed():
    """A feed holds all the topics of its forum, so this takes a small one."""
    Browser().get(f"/feeds{forum_path(chance.randint(24, 30))}topics/")


def work_on_the_queue():
    browser, path = moderator(), f"/moderation/queue/{QUEUE.pop().id}/"
    browser.get("/moderation/queue/")
    browser.get(path)
    browser.post(path + ("approve/" if chance.random() < 0.7 else "disapprove/"))


def tidy(action):
    topic = TO_TIDY.pop()
    form = {"forum": topic.forum % 30 + 1} if action == "move" else {}
    moderator().post(f"/moderation/topic/{topic.slug}-{topic.id}/{action}/", **form)


def search(model, words):
    logged_in(ADMIN).get(f"/admin/forum_conversation/{model}/", q=sentence(words))


def find_a_member():
    logged_in(ADMIN).get("/admin/auth/user/", q=f"user{chance.choice(WRITERS)}@")


def clear_sessions():
    call_command("clearsessions")


# An action, its arguments, and how often it happens.
CALLS = [
    (open_the_index, 8),
    (open_a_forum, 24),
    (read_a_topic, 24),
    (come_from_a_search_engine, 14),
    (reply, 14),
    (start_a_topic, False, 4),
    (start_a_topic, True, 2),
    (vote, 5),
    (mark_a_forum_as_read, 6),
    (mark_a_category_as_read, 2),
    (open_a_profile, 8),
    (list_the_posts_of_a_member, 4),
    (edit_a_profile, 3),
    (subscribe, 6),
    (list_subscriptions, 4),
    (fetch_a_feed, 1),
    (work_on_the_queue, 4),
    (tidy, "lock", 2),
    (tidy, "move", 2),
    (tidy, "change/sticky", 1),
    (tidy, "delete", 2),
    (search, "topic", 1, 2),
    (search, "post", 2, 2),
    (find_a_member, 2),
    (clear_sessions, 1),
]

if __name__ == "__main__":
    counts = ((call, count) for *call, count in CALLS)
    for action, *arguments in in_random_order(counts, chance):
        action(*arguments)
