"""A hosted CI service, whose statements come from SQLAlchemy with bound parameters.

A few projects run most of the pipelines, and the runners write all the time. It starts with its
keys and the three other indexes that its models ask for, and its foreign keys cascade.
"""

from functools import partial
from pathlib import Path

from benchmarks.index_advice import seeded, with_sqlalchemy
from benchmarks.index_advice.builds import models, runners, upkeep, web
from benchmarks.index_advice.builds.reference import BUDGET, REFERENCE

__all__ = ["BUDGET", "REFERENCE", "create", "run"]


def create(url):
    rows = seeded.FUNCTIONS + Path(__file__).with_name("rows.sql").read_text()
    with_sqlalchemy.create(url, models.Model.metadata, rows)


def actions(chance, session):
    counts = web.CALLS | runners.CALLS | upkeep.CALLS
    return [(partial(action, chance, session), count) for action, count in counts.items()]


run = partial(with_sqlalchemy.run, actions=actions)
