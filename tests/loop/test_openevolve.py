"""The example evaluator in the real OpenEvolve, which is in the `slow` extra."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from support.model_server import ModelServer

EXAMPLE = Path(__file__).parents[2] / "examples/openevolve"
BODIES = ["x - x**3 / 6", "x - x**3 / 6", "1 / 0", "x - x**3 / 6 + x**5 / 120"]


@pytest.mark.slow
def test_openevolve_and_the_fleet_agree_and_a_repeat_is_measured_once(fleet, client, tmp_path):
    fleet.worker("--scorer", f"{EXAMPLE}/closeness.py:closeness", "--concurrency", 2)
    programs = iter([f"def sine(x):\n    return {body}" for body in BODIES * 2])
    with ModelServer(lambda request: f"```python\n{next(programs)}\n```") as model:
        config = (EXAMPLE / "config.yaml").read_text()
        (tmp_path / "config.yaml").write_text(config.replace("http://127.0.0.1:8000/v1", model.url))
        command = [sys.executable, "-m", "openevolve.cli", EXAMPLE / "initial_program.py"]
        command += [EXAMPLE / "evaluator.py", "--config", "config.yaml", "--iterations", "8"]
        settings = fleet.env | {"OPENAI_API_KEY": "unused", "OPENAI_API_BASE": model.url}
        subprocess.run([*command, "--output", "out"], cwd=tmp_path, env=settings, check=True)
    study = client.stored("sine")
    source, score = study.incumbent
    assert "x**5 / 120" in source
    best = json.loads((tmp_path / "out/best/best_program_info.json").read_text())
    assert best["metrics"]["combined_score"] == score.value
    measured = [entry for entry in study.entries() if entry.score and not entry.cached]
    assert (len(measured), len(model.requests)) == (3, 8)
    assert any(entry.status == "error" for entry in study.entries())
