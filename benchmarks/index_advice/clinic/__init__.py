"""Bookings and records for a group of clinics, whose statements come from SQLAlchemy.

Some doctors and patients are far busier than others, the diary reaches into the future, and each
look at a record is logged. It starts with its keys and the few indexes that its models ask for.
"""

from functools import partial
from pathlib import Path

from benchmarks.index_advice import seeded, with_sqlalchemy
from benchmarks.index_advice.clinic import charts, desk, models, office
from benchmarks.index_advice.clinic.reference import BUDGET, REFERENCE

__all__ = ["BUDGET", "REFERENCE", "create", "run"]


def create(url):
    rows = seeded.FUNCTIONS + Path(__file__).with_name("rows.sql").read_text()
    with_sqlalchemy.create(url, models.Model.metadata, rows)


def actions(chance, session):
    counts = desk.CALLS | charts.CALLS | office.CALLS
    return [(partial(action, chance, session), count) for action, count in counts.items()]


run = partial(with_sqlalchemy.run, actions=actions)
