"""A marketplace of small shops, whose statements come from Django with its values written in.

A few shops and listings get most of the visits. It starts with the indexes that Django gives to
foreign keys and unique fields, and Django itself cascades its deletes.
"""

from functools import partial
from pathlib import Path

from django.db import connection

from benchmarks.index_advice import seeded, with_django
from benchmarks.index_advice.marketplace import background, buyers, models, sellers
from benchmarks.index_advice.marketplace.reference import BUDGET, REFERENCE

__all__ = ["BUDGET", "REFERENCE", "create", "run"]


def create(url):
    with_django.connect(url)
    # The editor adds indexes and foreign keys as it exits, which is quicker after the rows.
    with connection.schema_editor() as editor:
        for model in models.MANAGED:
            editor.create_model(model)
        editor.execute(seeded.FUNCTIONS + Path(__file__).with_name("rows.sql").read_text(), None)
    connection.close()


def actions(chance):
    counts = buyers.CALLS | sellers.CALLS | background.CALLS
    return [(partial(action, chance), count) for action, count in counts.items()]


run = partial(with_django.run, actions=actions)
