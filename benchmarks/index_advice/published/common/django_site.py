"""What the Django applications share: settings, how rows are loaded, and a check of a page."""

import os
from urllib.parse import unquote, urlsplit

_url = urlsplit(os.environ["DATABASE_URL"])
DATABASE = {
    "ENGINE": "django.db.backends.postgresql",
    "NAME": _url.path[1:],
    "USER": _url.username,
    "PASSWORD": unquote(_url.password or ""),
    "HOST": _url.hostname,
    "PORT": _url.port,
}
COMMON_SETTINGS = {
    "EMAIL_BACKEND": "django.core.mail.backends.locmem.EmailBackend",
    "PASSWORD_HASHERS": ["django.contrib.auth.hashers.MD5PasswordHasher"],
    "LOGGING": {
        "version": 1,
        "handlers": {"console": {"class": "logging.StreamHandler", "level": "ERROR"}},
        "root": {"handlers": ["console"]},
    },
}
_BEFORE_LOADING = """
    SELECT setseed(0.5);
    SET CONSTRAINTS ALL IMMEDIATE;
    SET LOCAL jit = off;
    SET LOCAL work_mem = '64MB';
    SET LOCAL max_parallel_workers_per_gather = 0;"""


def load_rows(script, now, password):
    """The SQL file reads the date as `load.now`, and the password's hash as `load.password`."""
    # The settings import this module, and these need the settings.
    from django.contrib.auth.hashers import make_password
    from django.db import connection, transaction

    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("CREATE EXTENSION pg_trgm")
        cursor.execute("SELECT set_config('load.password', %s, true)", [make_password(password)])
        cursor.execute("SELECT set_config('load.now', %s, true)", [now.isoformat()])
        cursor.execute(_BEFORE_LOADING + script.read_text())


def expect(response, path, status):
    if response.status_code != status or "/login" in response.get("Location", ""):
        raise SystemExit(f"{path} answered {response}, not {status}")
