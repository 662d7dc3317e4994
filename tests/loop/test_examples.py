import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def run(fleet, script, folder):
    return subprocess.check_output([sys.executable, script], env=fleet.env, cwd=folder, text=True)


@pytest.mark.slow
def test_the_climber_shortens_the_route_and_writes_its_report(fleet, tmp_path):
    printed = run(fleet, ROOT / "examples/hill_climb/deliveries.py", tmp_path)
    assert float(re.search(r"([\d.]+) km", printed)[1]) < 200
    assert "beats the baseline" in (tmp_path / "deliveries.html").read_text()


def test_optuna_and_unseat_name_the_same_filter(fleet, tmp_path):
    printed = run(fleet, ROOT / "examples/optuna/tune_filter.py", tmp_path)
    ours, theirs = re.findall(r"\{.*\}", printed)
    assert ours == theirs
    assert "'bytes': 2000" in ours


@pytest.mark.slow
def test_the_python_in_the_how_tos_runs(fleet, tmp_path):
    pages = [ROOT / "docs/how-to" / name for name in ("optimize.md", "report-and-upkeep.md")]
    blocks = [re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL) for page in pages]
    (scorer, *optimizing), upkeep = blocks
    (tmp_path / "pricing.py").write_text(scorer)
    script = "\n".join([*optimizing, *upkeep]).replace("connect()", "connect(workers=1)")
    (tmp_path / "script.py").write_text(script)
    assert "{'price': 30}" in run(fleet, "script.py", tmp_path)
    assert (tmp_path / "pricing.html").exists()


@pytest.mark.slow
def test_the_notebook_loads_the_model_that_its_winner_trained(fleet, tmp_path):
    from jupyter_client.manager import start_new_kernel

    cells = json.loads((ROOT / "examples/notebook/digits.ipynb").read_text())["cells"]
    manager, kernel = start_new_kernel(cwd=tmp_path, env=fleet.env)
    shown = []
    try:
        for cell in (cell for cell in cells if cell["cell_type"] == "code"):
            reply = kernel.execute_interactive("".join(cell["source"]), output_hook=shown.append)
            assert reply["content"]["status"] == "ok", reply["content"]
    finally:
        kernel.stop_channels()
        manager.shutdown_kernel()
    printed = "".join(message["content"].get("text", "") for message in shown)
    scored, loaded = re.search(r"scored ([\d.]+), loaded ([\d.]+)", printed).groups()
    assert float(scored) == float(loaded) < 0.06, printed
    assert "pruned" in printed
