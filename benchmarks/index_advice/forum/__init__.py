"""A community forum with follows, feeds and moderation, whose statements come from Django.

A few members write most of the posts, and a few topics get most of the readers. A new topic is
copied into its followers' feeds. It starts with the indexes that Django gives to foreign keys and
unique fields.
"""

from functools import partial
from pathlib import Path

from django.db import connection

from benchmarks.index_advice import seeded, with_django
from benchmarks.index_advice.forum import jobs, models, moderation, reading, writing
from benchmarks.index_advice.forum.reference import BUDGET, REFERENCE

__all__ = ["BUDGET", "REFERENCE", "create", "run"]


def create(url):
    with_django.connect(url)
    with connection.schema_editor() as editor:
        for model in models.MANAGED:
            editor.create_model(model)
        editor.execute(seeded.FUNCTIONS + Path(__file__).with_name("rows.sql").read_text(), None)
    connection.close()


def actions(chance):
    counts = reading.CALLS | writing.CALLS | moderation.CALLS | jobs.CALLS
    return [(partial(action, chance), count) for action, count in counts.items()]


run = partial(with_django.run, actions=actions)
