"""Uses HyperKitty as its readers, Mailman and cron do. The one argument is the seed."""

import datetime as dt
import gc
import importlib
import io
import json
import random
import sys
from email.message import EmailMessage

import fake_mailman
import history
import time_machine
from django.conf import settings
from django.test import Client
from history import MEMBERS, SENDERS, Mail, Thread
from mix import in_random_order

# Without a browser's name, HyperKitty serves the pages that it makes for crawlers.
BROWSER = {"User-Agent": "Mozilla/5.0 (X11; Linux x86_64) Firefox/128.0"}
JOBS = (
    "new_lists_from_mailman",
    "thread_starting_email",
    "orphan_emails",
    "recent_threads_cache",
    "sync_mailman",
    "empty_threads",
)


def checked(response, status):
    if response.status_code != status:
        sys.exit(f"{response.request['PATH_INFO']} gave {response.status_code}, not {status}")
    return response.getvalue()


def get(client, path, **query):
    return checked(client.get(path, query), 200)


def post(client, path, status=200, **form):
    return checked(client.post(path, form), status)


def list_path(n):
    return f"/archives/list/{history.list_name(n)}/"


def thread_path(thread):
    return f"{list_path(thread.mailing_list)}thread/{thread.mails[0].hash}/"


def mail_path(mail):
    return f"{list_path(mail.thread.mailing_list)}message/{mail.hash}/"


class Traffic:
    def __init__(self, seed, clock):
        self.chance, self.clock = history.Chance(f"traffic {seed}"), clock
        threads, mails = history.build()
        self.threads = [t for t in threads if not history.is_private(t.mailing_list)]
        self.attached = [
            m for m in mails if m.has_attachment and not history.is_private(m.thread.mailing_list)
        ]
        self.last_mail_id, self.last_member = len(mails), SENDERS
        self.guest, self.crawler, self.members = Client(headers=BROWSER), Client(), {}
        self.mailman = Client(headers={"Authorization": f"Token {settings.MAILMAN_ARCHIVER_KEY}"})

    # Who acts, and on what

    def signed_in(self, n):
        if n not in self.members:
            client = self.members[n] = Client(headers=BROWSER)
            login = self.chance.choice([f"member{n}", history.address(n)])
            post(client, "/accounts/login/", 302, login=login, password=history.PASSWORD)
        return self.members[n]

    def member(self):
        """Most requests come from someone who is already signed in."""
        if self.members and self.chance.random() < 0.7:
            return self.chance.choice(list(self.members.values()))
        return self.signed_in(self.chance.person(MEMBERS))

    def reader(self):
        return self.member() if self.chance.random() < 0.5 else self.guest

    def thread(self, power=6):
        return self.chance.recent(self.threads, power)

    def mailing_list(self):
        return self.chance.choice(self.threads).mailing_list

    def author(self):
        """A recent mail whose sender has a public profile."""
        while True:
            mail = self.chance.choice(self.thread().mails)
            if history.mailman_id(mail.sender):
                return mail

    # Reading

    def front_page(self):
        get(self.reader(), "/archives/", sort=self.chance.choice(["popular", "active", "name"]))
        get(self.guest, "/archives/find-list", term=f"list{self.chance.randint(1, 4)}")

    def overview(self):
        client, path = self.reader(), list_path(self.mailing_list())
        for part in ("", "recent-activity", "recent-threads", "top-posters"):
            get(client, path + part)
        get(client, path + self.chance.choice(["pop-threads", "top-threads", "favorites"]))

    def threads_posted_to(self):
        get(self.member(), list_path(self.mailing_list()) + "posted-to")

    def latest_threads(self):
        get(self.reader(), list_path(self.mailing_list()) + "latest", page=self.chance.skewed(3))

    def month(self):
        thread = self.thread(3)
        date = thread.mails[0].date
        get(self.reader(), f"{list_path(thread.mailing_list)}{date.year}/{date.month}/")

    def read_thread(self):
        client, path = self.reader(), thread_path(self.thread())
        get(client, path)
        offset = 0
        while offset is not None:
            offset = json.loads(get(client, path + "replies", offset=offset))["next_offset"]

    def crawl_thread(self):
        get(self.crawler, thread_path(self.chance.choice(self.threads)))

    def read_mail(self):
        get(self.reader(), mail_path(self.chance.choice(self.thread(2).mails)))

    def download_attachment(self):
        get(self.guest, mail_path(self.chance.recent(self.attached)) + "attachment/2/notes.txt")

    def feed(self):
        get(self.crawler, list_path(self.mailing_list()) + "feed/")

    def export(self):
        thread = self.thread()
        path, start = f"{list_path(thread.mailing_list)}export/mail.mbox.gz", thread.mails[0].date
        get(self.guest, path, thread=thread.mails[0].hash)
        get(self.guest, path, start=start.date(), end=start.date() + dt.timedelta(days=3))

    def own_profile(self):
        client = self.member()
        get(client, "/archives/profile/")
        for page in self.chance.sample(["favorites", "last_views", "votes", "subscriptions"], 2):
            get(client, f"/archives/profile/{page}")

    def public_profile(self):
        client, mail = self.member(), self.author()
        path = f"/archives/users/{history.mailman_id(mail.sender)}/"
        get(client, path)
        get(client, path + "posts", list=history.list_name(mail.thread.mailing_list))

    def api(self):
        mail = self.author()
        base = f"/archives/api/list/{history.list_name(mail.thread.mailing_list)}/"
        paths = [
            f"{base}threads/",
            f"{base}emails/",
            f"{base}thread/{mail.thread.mails[0].hash}/emails/",
            f"{base}email/{mail.hash}/",
            f"/archives/api/sender/{history.mailman_id(mail.sender)}/emails/",
        ]
        for path in paths:
            get(self.crawler, path, limit=10, format="json")

    # Writing

    def vote(self):
        path = mail_path(self.chance.choice(self.thread().mails)) + "vote"
        client = self.member()
        post(client, path, vote=self.chance.choice([1, 1, 1, 1, -1]))
        if self.chance.random() < 0.15:
            post(client, path, vote=0)

    def tag(self):
        client, path = self.member(), thread_path(self.thread())
        name = history.TAG_NAMES[self.chance.skewed(history.TAGS) - 1]
        get(client, path + "suggest-tags", term=name[:2])
        post(client, path + "tags", action="add", tag=name)
        if self.chance.random() < 0.2:
            post(client, path + "tags", action="rm", tag=name)

    def favorite(self):
        client, path = self.member(), thread_path(self.thread()) + "favorite"
        post(client, path, action="add")
        if self.chance.random() < 0.2:
            post(client, path, action="rm")

    def sign_up(self):
        n = self.last_member = self.last_member + 1
        form = {"username": f"member{n}", "email": history.address(n)}
        post(Client(), "/accounts/signup/", 302, password1=history.PASSWORD, **form)

    def deliver(self, thread):
        """Mailman hands over the thread's next mail."""
        parent = self.chance.recent(thread.mails, 2) if thread.mails else None
        message_id = f"{self.chance.getrandbits(80):020x}@mail.example.org"
        sender, now = self.chance.person(SENDERS), dt.datetime.now(dt.UTC)
        self.last_mail_id += 1
        mail = Mail(thread, message_id, sender, now, parent, self.last_mail_id)
        thread.mails.append(mail)

        message, name = EmailMessage(), history.list_name(thread.mailing_list)
        message["From"] = f"member {sender} <{history.address(sender)}>"
        message["To"], message["Subject"], message["Date"] = name, mail.subject, now
        message["Message-ID"] = f"<{message_id}>"
        if parent:
            message["In-Reply-To"] = f"<{parent.message_id}>"
        message.set_content(self.chance.body())
        if mail.has_attachment:
            message.add_attachment(self.chance.body(), filename="notes.txt")
        upload = io.BytesIO(message.as_bytes())
        post(self.mailman, "/archives/api/mailman/archive", mlist=name, message=upload)
        self.work_off_queue()
        return mail

    def first_mail(self, mailing_list):
        return self.deliver(Thread(0, mailing_list, self.chance.words(5)))

    def new_thread(self):
        self.threads.append(self.first_mail(self.mailing_list()).thread)

    def reply(self):
        self.deliver(self.chance.recent(self.threads[-400:], 3))

    # Upkeep

    def delete_spam(self):
        mail = self.first_mail(self.mailing_list())
        post(self.signed_in(1), mail_path(mail) + "delete", 302, email=mail.id)

    def reattach(self):
        """A reply that lost its headers starts a thread, and an administrator moves it."""
        home = self.chance.recent(self.threads[-400:], 3)
        stray = self.first_mail(home.mailing_list).thread
        post(self.signed_in(1), thread_path(stray) + "reattach", 302, parent=home.mails[0].hash)

    def find_account(self):
        get(self.signed_in(1), "/admin/auth/user/", q=history.address(self.chance.person(MEMBERS)))

    def periodic_jobs(self):
        for name in JOBS:
            importlib.import_module(f"hyperkitty.jobs.{name}").Job().execute()

    def work_off_queue(self):
        """What the task cluster does, but in this process, so that the order is fixed."""
        from django_q.brokers import get_broker
        from django_q.signing import SignedPackage

        broker = get_broker()
        self.clock.shift(1)
        while batch := broker.dequeue():
            for key, package in batch:
                task = SignedPackage.loads(package)
                task["func"](*task["args"], **task["kwargs"])
                broker.acknowledge(key)
            self.clock.shift(1)


CALLS = {
    Traffic.front_page: 6,
    Traffic.overview: 12,
    Traffic.threads_posted_to: 1,
    Traffic.latest_threads: 12,
    Traffic.month: 14,
    Traffic.read_thread: 60,
    Traffic.crawl_thread: 20,
    Traffic.read_mail: 30,
    Traffic.download_attachment: 5,
    Traffic.feed: 8,
    Traffic.export: 3,
    Traffic.own_profile: 8,
    Traffic.public_profile: 8,
    Traffic.api: 5,
    Traffic.vote: 35,
    Traffic.tag: 15,
    Traffic.favorite: 20,
    Traffic.sign_up: 4,
    Traffic.new_thread: 12,
    Traffic.reply: 32,
    Traffic.delete_spam: 2,
    Traffic.reattach: 2,
    Traffic.find_account: 2,
    Traffic.periodic_jobs: 1,
}

if __name__ == "__main__":
    seed = int(sys.argv[1])
    fake_mailman.start_django()
    # Session keys come from here, and decide where their index's pages split.
    importlib.import_module("secrets").choice = random.Random(seed).choice
    with time_machine.travel(history.NOW, tick=False) as clock:
        traffic = Traffic(seed, clock)
        # Or every full collection would walk the whole history.
        gc.freeze()
        for action in in_random_order(CALLS.items(), traffic.chance):
            clock.shift(20)
            action(traffic)
            traffic.work_off_queue()
