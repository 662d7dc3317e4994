"""Alerta, the monitoring console, with ninety days of alerts from a dozen customers' hosts.

The statements come from its HTTP API, which writes its own SQL. It starts with the indexes that it
makes for itself. Nearly all the work falls on one wide table, whose live rows change all the time.
"""

from pathlib import Path

from benchmarks.index_advice.published.alerta_server.reference import BUDGET, REFERENCE
from benchmarks.index_advice.published.environment import run_script

__all__ = ["BUDGET", "REFERENCE", "create", "run"]


def create(url):
    run_script(Path(__file__).with_name("load.py"), url)


def run(url, seed):
    run_script(Path(__file__).with_name("drive.py"), url, seed)
