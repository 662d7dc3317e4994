"""Kiwi's own settings, with the given database and nothing else outside the process."""

from django_site import DATABASE
from tcms.settings.common import *  # noqa: F403

DATABASES = {"default": DATABASE}
DEBUG = False
SECRET_KEY = "only for the benchmark"
USE_TZ, TIME_ZONE = False, "Etc/UTC"
EMAIL_BACKEND = "django.core.mail.backends.dummy.EmailBackend"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
LOGGING = {
    "version": 1,
    "handlers": {"console": {"class": "logging.StreamHandler", "level": "ERROR"}},
    "root": {"handlers": ["console"]},
}
