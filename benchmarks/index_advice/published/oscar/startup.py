"""Starts Oscar with a fixed date and seeded keys, so that a run can be repeated."""

import datetime as dt
import os
import random
import secrets
import warnings

import django
import time_machine

warnings.filterwarnings("ignore", "pkg_resources")
# Oscar's reports cause these.
warnings.filterwarnings("ignore", "Pagination may yield|DateTimeField Order.date_placed")

NOW = dt.datetime(2025, 10, 20, 15, tzinfo=dt.UTC)
PASSWORD = "a long password for 1 benchmark"


def start(seed):
    # Keys decide where index entries land.
    secrets.choice = random.Random(f"keys {seed}").choice
    os.environ["DJANGO_SETTINGS_MODULE"] = "site_settings"
    django.setup()
    random.seed(seed)
    return time_machine.travel(NOW, tick=False).start()
