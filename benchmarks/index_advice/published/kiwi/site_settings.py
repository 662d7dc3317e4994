"""Kiwi's own settings, with the given database and nothing else outside the process."""

from django_site import COMMON_SETTINGS, DATABASE
from tcms.settings.common import *  # noqa: F403

DATABASES = {"default": DATABASE}
DEBUG = False
SECRET_KEY = "only for the benchmark"
USE_TZ, TIME_ZONE = False, "Etc/UTC"
globals().update(COMMON_SETTINGS)
