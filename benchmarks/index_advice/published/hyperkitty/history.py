"""Four years of seeded mail. The driver rebuilds it in memory, and so needs no SQL of its own."""

import base64
import datetime as dt
import hashlib
import random
from dataclasses import dataclass, field

NOW = dt.datetime(2025, 6, 24, 9, tzinfo=dt.UTC)
SPAN = dt.timedelta(days=4 * 365)
LISTS, THREADS, SENDERS, TAGS = 40, 18_000, 8_000, 1_500
# The first senders also have an account on the site.
MEMBERS = 5_000
PASSWORD = "only-for-the-benchmark"


def list_name(n):
    return f"list{n}@lists.example.org"


def is_private(n):
    return n % 9 == 0


def address(n):
    return f"member{n}@example.org"


def mailman_id(n):
    """A few senders wrote from outside, and Mailman does not know them."""
    return None if n > MEMBERS and n % 20 == 0 else f"{n:032x}"


def word(n):
    letters = hashlib.md5(str(n).encode()).hexdigest()[: 4 + n % 6]
    return letters.translate(str.maketrans("0123456789", "ghiklmnopr"))


WORDS = [word(n) for n in range(5_000)]
TAG_NAMES = list(dict.fromkeys(WORDS))[:TAGS]


def subscriptions(member):
    chance = Chance(member)
    return sorted({chance.mailing_list() for _ in range(4)})


class Chance(random.Random):
    def skewed(self, n):
        return 1 + int(n * self.random() ** 3)

    def mailing_list(self):
        return self.skewed(LISTS)

    def person(self, n):
        """A few are far more active than the rest, and their ids lie all over the table."""
        return 1 + self.skewed(n) * 7919 % MEMBERS if self.random() < 0.8 else self.randint(1, n)

    def recent(self, items, power=4):
        return items[-1 - int(len(items) * self.random() ** power)]

    def words(self, count):
        return " ".join(self.choices(WORDS, k=count))

    def body(self):
        lines = 1 + min(int(self.lognormvariate(1.8, 0.8)), 80)
        return "\n".join(self.words(9) for _ in range(lines))


@dataclass
class Thread:
    id: int
    mailing_list: int
    subject: str
    mails: list = field(default_factory=list)


@dataclass
class Mail:
    thread: Thread
    message_id: str
    sender: int
    date: dt.datetime
    parent: "Mail | None"
    id: int = 0

    @property
    def hash(self):
        return base64.b32encode(hashlib.sha1(self.message_id.encode()).digest()).decode()

    @property
    def subject(self):
        prefix = f"[list{self.thread.mailing_list}]"
        return f"{prefix} {'Re: ' if self.parent else ''}{self.thread.subject}"

    @property
    def has_attachment(self):
        return self.id % 25 == 0


def build():
    """The threads and the mails, each in order of arrival."""
    chance = Chance(0)
    threads = []
    for n in range(1, THREADS + 1):
        thread = Thread(n, chance.mailing_list(), chance.words(chance.randint(3, 7)))
        date = NOW - SPAN * (1 - n / (THREADS + 1))
        for position in range(min(1 + int(chance.lognormvariate(0.7, 1.05)), 80)):
            parent = chance.recent(thread.mails, 2) if position else None
            # People come back to a thread that they have written in.
            again = position > 1 and chance.random() < 0.45
            sender = chance.choice(thread.mails).sender if again else chance.person(SENDERS)
            message_id = f"{chance.getrandbits(80):020x}@mail.example.org"
            thread.mails.append(Mail(thread, message_id, sender, date, parent))
            date += dt.timedelta(hours=min(chance.lognormvariate(1.2, 1.6), 2_000), seconds=30)
            if date >= NOW:
                break
        threads.append(thread)
    mails = sorted((mail for t in threads for mail in t.mails), key=lambda mail: mail.date)
    for n, mail in enumerate(mails, 1):
        mail.id = n
    return threads, mails
