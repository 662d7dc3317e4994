"""Runs HyperKitty's migrations, then copies in the history and what members did with it."""

import datetime as dt
import itertools

import fake_mailman
import history
from django.contrib.auth.hashers import make_password
from django.core.management import call_command
from django.db import connection, transaction
from history import MEMBERS, NOW, SENDERS, SPAN

chance = history.Chance(1)


def copy(table, rows):
    rows = iter(rows)
    first = next(rows)
    columns = ", ".join(f'"{column}"' for column in first)
    with connection.cursor() as cursor:
        with cursor.copy(f"COPY {table} ({columns}) FROM STDIN") as stream:
            for row in itertools.chain([first], rows):
                stream.write_row(tuple(row.values()))
        if "id" in first:
            sequence = f"pg_get_serial_sequence('{table}', 'id')"
            cursor.execute(f"SELECT setval({sequence}, max(id)) FROM {table}")


def user(n, password):
    joined = NOW - SPAN * (1 - n / (MEMBERS + 1))
    return {
        "id": n,
        "username": f"member{n}",
        "email": history.address(n),
        "password": password,
        "first_name": "",
        "last_name": "",
        "is_active": True,
        "is_staff": n == 1,
        "is_superuser": n == 1,
        "date_joined": joined,
        "last_login": joined + (NOW - joined) * chance.random(),
    }


def people():
    members, password = range(1, MEMBERS + 1), make_password(history.PASSWORD, "s" * 22)
    copy("auth_user", (user(n, password) for n in members))
    copy("hyperkitty_profile", ({"user_id": n, "karma": 1} for n in members))
    copy("django_mailman3_profile", ({"user_id": n, "timezone": ""} for n in members))
    confirmed = {"verified": True, "primary": True}
    addresses = ({"user_id": n, "email": history.address(n), **confirmed} for n in members)
    copy("account_emailaddress", addresses)
    senders = (
        {"address": history.address(n), "mailman_id": history.mailman_id(n)}
        for n in range(1, SENDERS + 1)
    )
    copy("hyperkitty_sender", senders)


def positions(thread):
    """Each mail's order and depth when replies are shown under their parents."""
    paths = {}
    for mail in thread.mails:
        paths[mail.id] = (*(paths[mail.parent.id] if mail.parent else ()), mail.id)
    return {path[-1]: (order, len(path) - 1) for order, path in enumerate(sorted(paths.values()))}


def email(mail, order, depth):
    # Some threads start with an answer to a mail that never reached the list.
    off_list = f"private{mail.id}@mail.example.org" if chance.random() < 0.01 else None
    return {
        "id": mail.id,
        "mailinglist_id": mail.thread.mailing_list,
        "thread_id": mail.thread.id,
        "message_id": mail.message_id,
        "message_id_hash": mail.hash,
        "sender_id": history.address(mail.sender),
        "sender_name": f"member {mail.sender}",
        "subject": mail.subject,
        "content": chance.body(),
        "date": mail.date,
        "archived_date": mail.date + dt.timedelta(seconds=chance.randint(1, 20)),
        "timezone": (mail.sender % 13 - 6) * 60,
        "in_reply_to": mail.parent.message_id if mail.parent else off_list,
        "parent_id": mail.parent.id if mail.parent else None,
        "thread_order": order,
        "thread_depth": depth,
    }


def attachment(mail):
    content = chance.body().encode()
    named = {"counter": 2, "name": "notes.txt", "content_type": "text/plain"}
    return {"email_id": mail.id, "size": len(content), "content": content, **named}


def archive(threads, mails):
    from hyperkitty.models import MailingList

    for n in range(1, history.LISTS + 1):
        MailingList.objects.create(name=history.list_name(n)).update_from_mailman()
    rows = (
        {
            "id": thread.id,
            "mailinglist_id": thread.mailing_list,
            "thread_id": thread.mails[0].hash,
            "starting_email_id": thread.mails[0].id,
            "date_active": thread.mails[-1].date,
        }
        for thread in threads
    )
    copy("hyperkitty_thread", rows)
    places = {key: place for thread in threads for key, place in positions(thread).items()}
    copy("hyperkitty_email", (email(mail, *places[mail.id]) for mail in mails))
    copy("hyperkitty_attachment", (attachment(mail) for mail in mails if mail.has_attachment))


def reactions(mails):
    def draws(count):
        """Mails in order of arrival, so long threads get more, each with a member."""
        chosen = sorted(chance.choices(mails, k=count), key=lambda mail: mail.id)
        return [(mail, chance.person(MEMBERS)) for mail in chosen]

    def by_thread(count):
        return {(mail.thread.id, member): mail.date for mail, member in draws(count)}

    votes = dict.fromkeys((mail.id, member) for mail, member in draws(40_000))
    values = (1,) * 7 + (-1,)
    rows = ({"email_id": e, "user_id": u, "value": chance.choice(values)} for e, u in votes)
    copy("hyperkitty_vote", rows)
    views = by_thread(150_000).items()
    rows = ({"thread_id": t, "user_id": u, "view_date": date} for (t, u), date in views)
    copy("hyperkitty_lastview", rows)
    copy("hyperkitty_favorite", ({"thread_id": t, "user_id": u} for t, u in by_thread(12_000)))
    copy("hyperkitty_tag", ({"id": n, "name": w} for n, w in enumerate(history.TAG_NAMES, 1)))
    rows = (
        {"thread_id": t, "user_id": u, "tag_id": chance.skewed(history.TAGS)}
        for t, u in by_thread(15_000)
    )
    copy("hyperkitty_tagging", rows)


if __name__ == "__main__":
    fake_mailman.start_django()
    call_command("migrate", verbosity=0)
    threads, mails = history.build()
    # Threads and mails refer to each other, so their keys can only be checked at the end.
    with transaction.atomic():
        connection.cursor().execute("CREATE EXTENSION pg_trgm")
        people()
        archive(threads, mails)
        reactions(mails)
