"""The package works outside the checkout, with only the dependencies that it declares."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from support.first_run import run_project, write_project
from support.programs import program

ROOT = Path(__file__).parents[2]


def uv(*arguments):
    git = program("git").parent
    done = subprocess.run(
        [sys.executable, "-m", "uv", *arguments],
        env=os.environ | {"PATH": f"{git}{os.pathsep}{os.environ['PATH']}"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A git repository of just what the Dockerfile copies, so that its list is tested too."""
    folder = tmp_path_factory.mktemp("source")
    copied = re.findall(r"^COPY (.+) \S+$", (ROOT / "Dockerfile").read_text(), re.MULTILINE)
    for name in " ".join(copied).split():
        assert f"!{name}" in (ROOT / ".dockerignore").read_text().split()
        if (ROOT / name).is_dir():
            caches = shutil.ignore_patterns("__pycache__")
            shutil.copytree(ROOT / name, folder / name, symlinks=True, ignore=caches)
        else:
            shutil.copy(ROOT / name, folder)
    git = [program("git"), "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in ("init --quiet", "add .", "commit --quiet --no-gpg-sign --message=source"):
        subprocess.run([*git, *step.split()], cwd=folder, check=True)
    return folder


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    """Built from a source distribution, which must therefore be whole too."""
    folder = tmp_path_factory.mktemp("dist")
    uv("build", "--python", sys.executable, "--out-dir", folder, source)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    uv("venv", "--python", sys.executable, folder)
    return folder


def test_the_wheel_holds_every_file_of_the_package_and_no_other(wheel, source):
    tree = {
        str(Path(folder, name).relative_to(source / "src"))
        for folder, _, names in os.walk(source / "src/unseat", followlinks=True)
        for name in names
    }
    with zipfile.ZipFile(wheel) as archive:
        shipped = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert "unseat/tasks/__init__.py" in tree
    assert shipped ^ tree == set(), "Is each listed under packages or package-data?"


@pytest.mark.parametrize("origin", ["wheel", pytest.param("git", marks=pytest.mark.slow)])
def test_an_installed_copy_runs_beside_the_users_own_tasks_py(
    origin, wheel, source, environment, tmp_path
):
    package = wheel if origin == "wheel" else f"git+{source.as_uri()}"
    options = ["--python", environment, "--constraint", ROOT / "constraints.txt"]
    uv("pip", "install", *options, "--reinstall-package", "unseat", package)
    result = run_project(
        write_project(tmp_path),
        "--workers=1",
        command=[environment / "bin/unseat"],
        env=os.environ | {"UNSEAT_HOME": str(tmp_path / "home"), "PYTHONPATH": ""},
    )
    assert result["counts"]["measured"] == 3
