"""Roundup, the issue tracker, with its classic template and ten years of a project's issues.

The statements come from its pages, its REST interface and its mail gateway, through its own
object store. It starts with the indexes that it makes for itself, and its own index of words.
"""

from pathlib import Path

from benchmarks.index_advice.published.environment import run_script
from benchmarks.index_advice.published.roundup_tracker.reference import BUDGET, REFERENCE

__all__ = ["BUDGET", "REFERENCE", "create", "run"]


def create(url):
    run_script(Path(__file__).with_name("load.py"), url)


def run(url, seed):
    run_script(Path(__file__).with_name("drive.py"), url, seed)
