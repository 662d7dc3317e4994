"""django-ledger, the bookkeeping engine, with three years of books of 120 firms of unlike sizes.

The statements come from its pages, its reports and its model API. It starts with the indexes of
its own migrations, which are many, and nearly all of one column.
"""

from pathlib import Path

from benchmarks.index_advice.published.environment import run_script
from benchmarks.index_advice.published.ledger.reference import BUDGET, REFERENCE

__all__ = ["BUDGET", "REFERENCE", "create", "run"]


def create(url):
    run_script(Path(__file__).with_name("load.py"), url)


def run(url, seed):
    run_script(Path(__file__).with_name("drive.py"), url, seed)
