"""What the Django applications share: their database, and how its rows are loaded."""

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


def load_rows(script, now, password):
    """The SQL file reads the date as `load.now`, and the password's hash as `load.password`."""
    # The settings import this module, and these need the settings.
    from django.contrib.auth.hashers import make_password
    from django.db import connection, transaction

    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("CREATE EXTENSION pg_trgm")
        cursor.execute("SELECT set_config('load.password', %s, true)", [make_password(password)])
        cursor.execute("SELECT set_config('load.now', %s, true)", [now.isoformat()])
        cursor.execute(script.read_text())
