"""Trac, the issue tracker and wiki, with ten years of a busy project's tickets and pages.

The statements come from its pages, its stock reports and its notifications, with no ORM. It
starts with the indexes of its own schema. No source repository is attached.
"""

from pathlib import Path

from benchmarks.index_advice.published.environment import run_script
from benchmarks.index_advice.published.trac.reference import BUDGET, REFERENCE

__all__ = ["BUDGET", "REFERENCE", "create", "run"]


def create(url):
    run_script(Path(__file__).with_name("load.py"), url)


def run(url, seed):
    run_script(Path(__file__).with_name("drive.py"), url, seed)
