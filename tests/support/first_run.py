"""A user's first run of the `unseat` command, in a folder of their own."""

import json
import subprocess
import sys
from pathlib import Path

UNSEAT = Path(sys.executable).with_name("unseat")

# Named as Celery users name theirs, and as unseat's own folder of tasks is named.
TASKS_PY = """
def margin(candidate, problem):
    return candidate["price"] * (20 - candidate["price"])
"""
SCORER = "tasks.py:margin"


def write_project(folder):
    folder.mkdir(exist_ok=True)
    (folder / "tasks.py").write_text(TASKS_PY)
    (folder / "prices.csv").write_text("price\n8\n10\n13\n")
    return folder


def run_project(folder, *options, command=(UNSEAT,), env=None):
    """Score the project's prices, check the winner, and return the command's JSON."""
    arguments = ["run", "prices.csv", "--scorer", SCORER, "--format", "json", *options]
    done = subprocess.run(
        [*command, *arguments], cwd=folder, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert (result["incumbent"]["candidate"], result["incumbent"]["value"]) == ({"price": 10}, 100)
    return result
