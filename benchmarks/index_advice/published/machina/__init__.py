"""django-machina, the forum, with five years of talk in 30 forums of uneven size.

The statements come from its pages and from its part of Django's admin site. It starts with the
indexes of its own migrations, which cover every foreign key and most flags and dates of a topic.
"""

from pathlib import Path

from benchmarks.index_advice.published.environment import run_script
from benchmarks.index_advice.published.machina.reference import BUDGET, REFERENCE

__all__ = ["BUDGET", "REFERENCE", "create", "run"]


def create(url):
    run_script(Path(__file__).with_name("load.py"), url)


def run(url, seed):
    run_script(Path(__file__).with_name("drive.py"), url, seed)
