"""The moment before a command runs."""

import signal
import subprocess
import sys
import tomllib
from pathlib import Path

PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
INTERRUPTED_WHILE_LOADING = """
import pkgutil, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(
    lambda event, args: event == "import" and args[0] == "typer" and signal.raise_signal(2)
)
pkgutil.resolve_name(sys.argv.pop())()
"""


def test_ctrl_c_while_the_commands_load_prints_nothing():
    command = [sys.executable, "-c", INTERRUPTED_WHILE_LOADING, PROJECT["scripts"]["unseat"]]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (-signal.SIGINT, "")
