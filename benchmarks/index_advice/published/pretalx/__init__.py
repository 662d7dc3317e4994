"""pretalx, the conference system, as a hosted site with 200 events of very different sizes.

Some events take proposals, some are in review, and the rest have a schedule. The statements come
from its pages, its API and its periodic tasks. It starts with the indexes of its own migrations.
"""

from pathlib import Path

from benchmarks.index_advice.published.environment import run_script
from benchmarks.index_advice.published.pretalx.reference import BUDGET, REFERENCE

__all__ = ["BUDGET", "REFERENCE", "create", "run"]


def create(url):
    run_script(Path(__file__).with_name("load.py"), url)


def run(url, seed):
    run_script(Path(__file__).with_name("drive.py"), url, seed)
