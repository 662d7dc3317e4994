"""Starts django-ledger with a fixed date and seeded keys, so that a run can be repeated."""

import datetime as dt
import os
import random
import secrets
import uuid

import django
import time_machine

NOW = dt.datetime(2025, 7, 20, 12, tzinfo=dt.UTC)
PASSWORD = "a long password for 1 benchmark"


def start(seed):
    # Keys decide where index entries land. The models take `uuid4` as they are imported.
    keys = random.Random(f"keys {seed}")
    uuid.uuid4 = lambda: uuid.UUID(int=keys.getrandbits(128), version=4)
    secrets.choice, secrets.token_bytes = keys.choice, keys.randbytes
    os.environ["DJANGO_SETTINGS_MODULE"] = "site_settings"
    django.setup()
    random.seed(seed)
    return time_machine.travel(NOW, tick=False).start()
