"""Bugsink, the error tracker, with 90 days of events from 40 projects of very different sizes.

The statements come from the intake of events, its pages, its API and its clean-up job. It starts
with the indexes of its own migrations, which its makers have tuned.
"""

from pathlib import Path

from benchmarks.index_advice.published.bugsink.reference import BUDGET, REFERENCE
from benchmarks.index_advice.published.environment import run_script

__all__ = ["BUDGET", "REFERENCE", "create", "run"]


def create(url):
    run_script(Path(__file__).with_name("load.py"), url)


def run(url, seed):
    run_script(Path(__file__).with_name("drive.py"), url, seed)
