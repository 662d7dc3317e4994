"""Trac's folder and settings, and a clock that moves only when told to."""

import contextlib
import datetime as dt
import os
import tempfile
import warnings

import time_machine

warnings.filterwarnings("ignore", "pkg_resources")

NOW = dt.datetime(2026, 3, 2, 9, tzinfo=dt.UTC)
DATABASE = os.environ["DATABASE_URL"].replace("postgresql:", "postgres:", 1)
OPTIONS = [
    ("trac", "base_url", "http://trac.example.org"),
    ("logging", "log_type", "stderr"),
    ("logging", "log_level", "WARNING"),
    ("timeline", "default_daysback", "7"),
    ("ticket-custom", "platform", "select"),
    ("ticket-custom", "platform.options", "all|linux|windows|macos|bsd"),
    ("ticket-custom", "reviewer", "text"),
    ("ticket-custom", "parent", "text"),
]


@contextlib.contextmanager
def site(database):
    """A new installation and the clock. Trac makes its tables in `database`."""
    from trac.env import Environment

    with time_machine.travel(NOW, tick=False) as clock, tempfile.TemporaryDirectory() as folder:
        options = [*OPTIONS, ("trac", "database", database)]
        yield Environment(folder, create=True, options=options), clock
