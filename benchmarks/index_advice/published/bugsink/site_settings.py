"""Bugsink's own settings, with the given database and nothing else outside the process."""

import os
import tempfile

from django_site import COMMON_SETTINGS, DATABASE

from bugsink.settings.default import *  # noqa: F403

# The folder is removed when the process ends.
FILES = tempfile.TemporaryDirectory()
DATABASES = {
    "default": DATABASE,
    # Its task queue stays empty, since tasks run in the process.
    "snappea": {"ENGINE": "bugsink.timed_sqlite_backend", "NAME": ":memory:"},
}
SNAPPEA = {"TASK_ALWAYS_EAGER": True}
BUGSINK = {
    "PHONEHOME": False,
    "BASE_URL": "http://testserver",
    "INGEST_STORE_BASE_DIR": os.path.join(FILES.name, "ingestion"),
}
SECRET_KEY = "only for the benchmark"
TIME_ZONE = "UTC"
globals().update(COMMON_SETTINGS)
