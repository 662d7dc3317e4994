"""Tryton, the business suite, at a wholesaler with 18,000 orders from 18 months.

The statements come from its client's calls and its scheduled jobs: sales, stock and invoices. It
starts with the indexes that its modules declare, trigram ones among them. Tryton prepares the
statements that it repeats, so some run on generic plans.
"""

from pathlib import Path

from benchmarks.index_advice.published.environment import run_script
from benchmarks.index_advice.published.tryton.reference import BUDGET, REFERENCE

__all__ = ["BUDGET", "REFERENCE", "create", "run"]


def create(url):
    run_script(Path(__file__).with_name("load.py"), url)


def run(url, seed):
    run_script(Path(__file__).with_name("drive.py"), url, seed)
