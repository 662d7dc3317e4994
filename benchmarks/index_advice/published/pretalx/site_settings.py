"""pretalx's own settings, with the given database and nothing else outside the process."""

import os
import tempfile

from django_site import COMMON_SETTINGS, DATABASE

# pretalx reads these as it is imported. The folder is removed when the process ends.
FILES = tempfile.TemporaryDirectory()
os.environ.update(
    PRETALX_DATA_DIR=FILES.name,
    PRETALX_DEBUG="False",
    PRETALX_CONFIG_FILE=os.devnull,
    PRETALX_FILESYSTEM_STATIC=FILES.name,
    PRETALX_NO_INITIAL_LOG="1",
    PRETALX_SITE_URL="http://testserver",
    PRETALX_DB_TYPE="postgresql",
    PRETALX_DB_NAME=DATABASE["NAME"],
    PRETALX_DB_USER=DATABASE["USER"],
    PRETALX_DB_PASS=DATABASE["PASSWORD"],
    PRETALX_DB_HOST=DATABASE["HOST"],
    PRETALX_DB_PORT=str(DATABASE["PORT"]),
)

from pretalx.settings import *  # noqa: E402, F403

SECRET_KEY = "only for the benchmark"
globals().update(COMMON_SETTINGS)
STORAGES = {
    "default": {"BACKEND": "django.core.files.storage.FileSystemStorage"},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
# No front end is built, and tasks run in the process on purpose.
VITE_IGNORE = True
SILENCED_SYSTEM_CHECKS = ["pretalx.W001"]
