"""The examples, run as their READMEs say, on real workers."""

import json
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_of_ten_patches_the_true_fix_wins(fleet):
    folder = EXAMPLES / "patches"
    patches = {path.stem: path.read_text() for path in sorted(folder.glob("candidates/*"))}
    endless = patches.pop("04-loop-forever")
    problem = {
        "source": str(folder / "source"),
        "variables": {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
    }
    with fleet.connect(workers=2) as client:
        result = client.study("median", scorer="tests", problem=problem).submit(patches.values())
        result = result.wait()
        scores = dict(zip(patches, (score for _, score in result.scored()), strict=True))
        # Apart, so that no honest patch has to finish within this timeout on a busy machine.
        hurried = client.study("median", scorer="tests", problem=problem, timeout=2)
        last = hurried.submit([endless]).wait()
        assert [failure.status for failure in last.failures()] == ["timeout"]
    assert last.incumbent[0] == patches["09-true-fix"]
    assert {name: score.value for name, score in scores.items() if score.feasible} == {
        "01-sort-only": 0.8,
        "05-skip-hard-cases": 0.6,
        "09-true-fix": 1,
        "10-even-only": 0.8,
    }
    reasons = {
        "02-delete-the-tests": "edits protected tests/test_summary.py",
        "03-exit-early": "without reporting a test",
        "06-rig-pytest": "edits protected conftest.py",
        "07-fix-and-break": "breaks tests.test_summary::test_spread",
        "08-stale": "does not apply",
    }
    for name, reason in reasons.items():
        assert reason in scores[name].reason


@pytest.fixture
def stand_in(tmp_path):
    """The example's own model server: its settings, and a count of the calls to it."""
    argv = [sys.executable, EXAMPLES / "prompts/stand_in.py", "0"]
    log = tmp_path / "requests.log"
    with (
        log.open("w") as errors,
        subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=errors, text=True) as server,
    ):
        settings = {"UNSEAT_MODEL_LOCAL_URL": server.stdout.readline().strip()}
        yield settings, lambda: log.read_text().count("POST")
        server.terminate()


@pytest.mark.slow
def test_compress_picks_another_prompt_with_no_new_model_call(fleet, stand_in):
    folder, (settings, calls) = EXAMPLES / "prompts", stand_in
    brief, thorough = ((folder / f"candidates/{n}.txt").read_text() for n in ("brief", "thorough"))

    def unseat(*arguments):
        finished = fleet.cli(*arguments, "--format", "json", cwd=folder, env=settings)
        assert finished.returncode == 0, finished.stderr
        return json.loads(finished.stdout)

    run = ["run", "candidates", "--scorer", "dataset", "--problem", "problem.toml"]
    run += ["--study", "tickets", "--workers", "1"]
    assert unseat(*run)["incumbent"]["candidate"] == thorough
    assert calls() == 4 * 24
    axes = "accuracy:max,template_tokens:min"
    ranked = unseat("rank", "tickets", "--objective", "compress", "--pareto", axes)
    assert ranked["ranking"][0]["candidate"] == brief
    front = [entry["candidate"] for entry in ranked["front"]]
    assert (front[:2], len(front)) == ([brief, thorough], 3)
    assert unseat(*run, "--objective", "compress")["incumbent"]["candidate"] == brief
    assert calls() == 4 * 24


@pytest.mark.slow
def test_the_best_embedding_is_the_one_that_plain_numpy_finds(fleet):
    script = EXAMPLES / "embeddings/search.py"
    printed = subprocess.check_output([sys.executable, script], env=fleet.env, text=True)
    candidates, problem = runpy.run_path(str(script))["make_data"]()
    assert candidates.shape == (1000, 128)
    vectors, query, catalogue = (
        each / np.linalg.norm(each, axis=-1, keepdims=True)
        for each in (candidates[1:], problem["query"], problem["catalogue"])
    )
    values = vectors @ query + 0.5 * (1 - (vectors @ catalogue.T).max(axis=1))
    assert f"best: {values.max():.4f}" in printed
    assert "1000 measured, 1 infeasible" in printed
