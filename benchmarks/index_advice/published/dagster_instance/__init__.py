"""A Dagster instance, with two months of runs of 60 jobs of uneven pace.

The statements come from `DagsterInstance` and its GraphQL API, through SQLAlchemy and psycopg2. It
starts with the indexes of its own schema, which were tuned for most of its reads.
"""

from pathlib import Path

from benchmarks.index_advice.published.dagster_instance.reference import BUDGET, REFERENCE
from benchmarks.index_advice.published.environment import run_script

__all__ = ["BUDGET", "REFERENCE", "create", "run"]


def create(url):
    run_script(Path(__file__).with_name("load.py"), url)


def run(url, seed):
    run_script(Path(__file__).with_name("drive.py"), url, seed)
