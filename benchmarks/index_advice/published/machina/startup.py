"""Starts the forum with a fixed date and seeded keys, so that a run can be repeated."""

import datetime as dt
import os
import random
import secrets
import uuid

import django
import time_machine

NOW = dt.datetime(2025, 9, 15, 19, tzinfo=dt.UTC)
PASSWORD = "a long password for 1 benchmark"


def start(seed):
    # The keys of sessions and guests decide where index entries land, and how rows compress.
    keys = random.Random(f"keys {seed}")
    secrets.choice = keys.choice
    uuid.uuid4 = lambda: uuid.UUID(int=keys.getrandbits(128), version=4)
    os.environ["DJANGO_SETTINGS_MODULE"] = "site_settings"
    django.setup()
    return time_machine.travel(NOW, tick=False).start()
