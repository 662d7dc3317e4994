"""What Review Board reads as `settings_local`: the database, and nothing else outside."""

import atexit
import shutil
import tempfile

from django_site import DATABASE

DATABASES = {"default": DATABASE}
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.locmem.LocMemCache",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    }
}
DEBUG = False
SECRET_KEY = "only for the benchmark, and long enough for Review Board to accept it"
EMAIL_BACKEND = "django.core.mail.backends.dummy.EmailBackend"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
LOGGING_ENABLED = False
LOGGING = {
    "version": 1,
    "handlers": {"console": {"class": "logging.StreamHandler", "level": "ERROR"}},
    "root": {"handlers": ["console"]},
}
LOCAL_ROOT = tempfile.mkdtemp(prefix="review_board")
atexit.register(shutil.rmtree, LOCAL_ROOT)
