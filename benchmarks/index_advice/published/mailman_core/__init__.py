"""Mailman 3's core, the mailing list manager, with hundreds of lists of very different sizes.

The statements come from its REST API and its queue runners, through SQLAlchemy. It starts with the
indexes that it makes for itself, which cover most foreign keys. It fetches many rows one by one.
"""

from pathlib import Path

from benchmarks.index_advice.published.environment import run_script
from benchmarks.index_advice.published.mailman_core.reference import BUDGET, REFERENCE

__all__ = ["BUDGET", "REFERENCE", "create", "run"]


def create(url):
    run_script(Path(__file__).with_name("load.py"), url)


def run(url, seed):
    run_script(Path(__file__).with_name("drive.py"), url, seed)
