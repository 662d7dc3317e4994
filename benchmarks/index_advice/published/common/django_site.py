"""What the Django applications share: settings, how rows are loaded, and a check of a page."""

import os
from urllib.parse import unquote, urlsplit

from loading import add_rows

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


def load_rows(script, now, password):
    """The SQL file also reads the password's hash as `load.password`."""
    # The settings import this module, and these need the settings.
    from django.contrib.auth.hashers import make_password
    from django.db import connection, transaction

    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("CREATE EXTENSION pg_trgm")
        cursor.execute("SELECT set_config('load.password', %s, true)", [make_password(password)])
        cursor.execute("SET CONSTRAINTS ALL IMMEDIATE")
        add_rows(cursor, script, now)


def expect(response, path, status):
    if response.status_code != status or "/login" in response.get("Location", ""):
        raise SystemExit(f"{path} answered {response}, not {status}")
