"""Starts pretalx with a fixed date and seeded codes, so that a run can be repeated."""

import datetime as dt
import os
import random
import secrets

import django
import time_machine

NOW = dt.datetime(2025, 7, 1, 12, tzinfo=dt.UTC)
PASSWORD = "a long password for 1 benchmark"


def start(seed):
    os.environ["DJANGO_SETTINGS_MODULE"] = "site_settings"
    django.setup()
    random.seed(seed)
    # Session keys, codes and tokens are drawn with this, and decide where index entries land.
    secrets.choice = random.Random(f"codes {seed}").choice
    return time_machine.travel(NOW, tick=False).start()
