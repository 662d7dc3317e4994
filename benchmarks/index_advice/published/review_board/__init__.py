"""Review Board, the code review tool, with four years of reviews by 60 teams of uneven size.

The statements come from its pages, from the calls that their scripts make, and from the API that
command line tools and CI jobs use. It starts with its own indexes, which cover every foreign key.
"""

from pathlib import Path

from benchmarks.index_advice.published.environment import run_script
from benchmarks.index_advice.published.review_board.reference import BUDGET, REFERENCE

__all__ = ["BUDGET", "REFERENCE", "create", "run"]


def create(url):
    run_script(Path(__file__).with_name("load.py"), url)


def run(url, seed):
    run_script(Path(__file__).with_name("drive.py"), url, seed)
