"""Kiwi TCMS, the test case manager, with two years of test runs for 30 products of uneven size.

The statements come from its pages, from the calls that their scripts make, and from the API that
CI jobs report to. It starts with the indexes of its own migrations, which cover every foreign key.
"""

from pathlib import Path

from benchmarks.index_advice.published.environment import run_script
from benchmarks.index_advice.published.kiwi.reference import BUDGET, REFERENCE

__all__ = ["BUDGET", "REFERENCE", "create", "run"]


def create(url):
    run_script(Path(__file__).with_name("load.py"), url)


def run(url, seed):
    run_script(Path(__file__).with_name("drive.py"), url, seed)
