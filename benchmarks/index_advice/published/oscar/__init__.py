"""Oscar, the shop, with two years of orders from a catalogue of 20,000 products.

The statements come from its storefront, its checkout, its staff dashboard and its jobs. It starts
with the indexes of its own migrations. Search runs in SQL, with Haystack's simple backend.
"""

from pathlib import Path

from benchmarks.index_advice.published.environment import run_script
from benchmarks.index_advice.published.oscar.reference import BUDGET, REFERENCE

__all__ = ["BUDGET", "REFERENCE", "create", "run"]


def create(url):
    run_script(Path(__file__).with_name("load.py"), url)


def run(url, seed):
    run_script(Path(__file__).with_name("drive.py"), url, seed)
