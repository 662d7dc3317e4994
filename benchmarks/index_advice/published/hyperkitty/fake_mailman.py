"""Starts Django with a mock in place of Mailman's REST client, so that nothing connects to it."""

import os
import re
from types import SimpleNamespace
from urllib.error import HTTPError

import django
import history
import mailmanclient


def _list_id(n):
    return history.list_name(n).replace("@", ".")


def _role(member):
    return SimpleNamespace(address=SimpleNamespace(email=history.address(member)))


class Address(str):
    verified = True
    email = property(str)


class Addresses(list):
    def find_by_email(self, email):
        return next((known for known in self if known == email), None)


class Page(list):
    has_next = False


class Client:
    def __init__(self, *_):
        pass

    def get_list(self, name):
        n = int(re.match(r"list(\d+)", name)[1])
        return SimpleNamespace(
            fqdn_listname=history.list_name(n),
            list_id=_list_id(n),
            display_name=f"List {n}",
            description=f"Talk about subject {n}",
            subject_prefix=f"[list{n}] ",
            archive_policy="private" if history.is_private(n) else "public",
            archive_rendering_mode="text",
            created_at=(history.NOW - history.SPAN).isoformat(),
            owners=[_role(n)],
            moderators=[_role(100 + n)],
        )

    def get_list_page(self, **_):
        return Page(self.get_list(history.list_name(n + 1)) for n in range(history.LISTS))

    def get_user(self, key):
        """The key is an address or Mailman's own id."""
        n = int(re.match(r"member(\d+)", key)[1]) if "@" in key else int(key, 16)
        if not history.mailman_id(n):
            raise HTTPError(key, 404, "No such user", None, None)
        address = Address(history.address(n))
        return SimpleNamespace(
            user_id=history.mailman_id(n),
            display_name=f"member {n}",
            created_on=(history.NOW - history.SPAN).isoformat(),
            addresses=Addresses([address]),
            subscriptions=[
                SimpleNamespace(list_id=_list_id(i), address=str(address), role="member")
                for i in history.subscriptions(n)
            ],
        )


def start_django():
    mailmanclient.Client = Client
    os.environ["DJANGO_SETTINGS_MODULE"] = "site_settings"
    django.setup()
    # This module is the only one that makes a client.
    from django_mailman3.lib import mailman

    assert mailman.MailmanClient is Client
