"""Sets Django up, once for all its applications, and runs one against a database."""

import django
from django.apps import AppConfig
from django.conf import settings
from django.db import connection, models
from psycopg.conninfo import conninfo_to_dict

from benchmarks.index_advice.seeded import Chance


class Installed(AppConfig):
    """Django follows a relation backwards only between the models of an installed app."""

    name = __package__
    label = "app"


settings.configure(
    DATABASES={"default": {"ENGINE": "django.db.backends.postgresql", "NAME": "unset"}},
    DEFAULT_AUTO_FIELD="django.db.models.BigAutoField",
    INSTALLED_APPS=["django.contrib.postgres", f"{__name__}.Installed"],
    USE_TZ=True,
    TIME_ZONE="UTC",
)
django.setup()


def connect(url):
    connection.close()
    parts = conninfo_to_dict(url)
    connection.settings_dict.update(
        NAME=parts["dbname"], USER=parts["user"], HOST=parts["host"], PORT=parts["port"]
    )


def run(url, seed, actions):
    """`actions(chance)` lists functions with their counts. A QuerySet that one returns is read."""
    connect(url)
    chance = Chance(seed)
    for action in chance.calls(actions(chance)):
        if isinstance(result := action(), models.QuerySet):
            list(result)
    connection.close()
