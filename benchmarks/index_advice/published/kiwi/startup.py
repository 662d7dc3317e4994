"""Starts Kiwi with a fixed date and seeded session keys, so that a run can be repeated."""

import datetime as dt
import inspect
import os
import random
import secrets
import warnings

import django
import time_machine

NOW = dt.datetime(2025, 7, 21, 12)
PASSWORD = "a long password for 1 benchmark"


def start(seed):
    warnings.filterwarnings("ignore", "pkg_resources is deprecated|.*css_sanitizer not set")
    # The RPC library that Kiwi pins imports, but never calls, a function that Python 3.11 removed.
    inspect.getargspec = inspect.getfullargspec
    secrets.choice = random.Random(f"keys {seed}").choice
    os.environ["DJANGO_SETTINGS_MODULE"] = "site_settings"
    django.setup()
    return time_machine.travel(NOW.replace(tzinfo=dt.UTC), tick=False).start()
