"""Runs a script beside a published application, in a virtual environment of its own."""

import functools
import os
import subprocess
import sys
from pathlib import Path

from uv import find_uv_bin

_ROOT = Path(__file__).parents[3]


@functools.cache
def _python(folder):
    venv = _ROOT / f".venv-{folder.name}"
    uv = [find_uv_bin(), "--quiet"]
    subprocess.run([*uv, "venv", "--allow-existing", "--python", sys.executable, venv], check=True)
    install = ["pip", "install", "--python", venv, "-r", folder / "requirements.txt"]
    subprocess.run([*uv, *install], check=True)
    return venv / "bin" / "python"


def run_script(script, url, *arguments):
    """It gets the `requirements.txt` beside it, `common/`, and the database as `DATABASE_URL`."""
    common = str(Path(__file__).with_name("common"))
    env = os.environ | {"DATABASE_URL": url, "PYTHONHASHSEED": "0", "PYTHONPATH": common}
    subprocess.run([_python(script.parent), script, *map(str, arguments)], env=env, check=True)
