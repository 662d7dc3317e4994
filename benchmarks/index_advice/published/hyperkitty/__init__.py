"""HyperKitty, Mailman 3's list archiver, as published on PyPI.

It starts with the indexes of its own migrations. Members read, vote and tag while mail arrives,
and its task queue is a table. Full-text search is left out, as it is served outside Postgres.
"""

from pathlib import Path

from benchmarks.index_advice.published import environment
from benchmarks.index_advice.published.hyperkitty.reference import BUDGET, REFERENCE

__all__ = ["BUDGET", "REFERENCE", "create", "run"]

_FOLDER = Path(__file__).parent


def create(url):
    environment.run_script(_FOLDER / "load.py", url)


def run(url, seed):
    environment.run_script(_FOLDER / "drive.py", url, seed)
