"""The Prefect server, with a month of runs of 400 deployments of uneven pace.

The statements come from its REST API and its services, through SQLAlchemy and asyncpg. It starts
with the indexes of its own migrations, which cover most columns of a run one by one.
"""

from pathlib import Path

from benchmarks.index_advice.published.environment import run_script
from benchmarks.index_advice.published.prefect_server.reference import BUDGET, REFERENCE

__all__ = ["BUDGET", "REFERENCE", "create", "run"]


def create(url):
    run_script(Path(__file__).with_name("load.py"), url)


def run(url, seed):
    run_script(Path(__file__).with_name("drive.py"), url, seed)
