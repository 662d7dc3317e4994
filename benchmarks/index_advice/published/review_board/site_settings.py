"""What Review Board reads as `settings_local`: the database, and nothing else outside."""

import atexit
import shutil
import tempfile

from django_site import COMMON_SETTINGS, DATABASE

DATABASES = {"default": DATABASE}
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.locmem.LocMemCache",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    }
}
DEBUG = False
SECRET_KEY = "only for the benchmark, and long enough for Review Board to accept it"
globals().update(COMMON_SETTINGS)
LOGGING_ENABLED = False
LOCAL_ROOT = tempfile.mkdtemp(prefix="review_board")
atexit.register(shutil.rmtree, LOCAL_ROOT)
