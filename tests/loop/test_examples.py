import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def run(fleet, script, folder):
    return subprocess.check_output([sys.executable, script], env=fleet.env, cwd=folder, text=True)


def test_the_climber_shortens_the_route_and_writes_its_report(fleet, tmp_path):
    printed = run(fleet, ROOT / "examples/hill_climb/deliveries.py", tmp_path)
    assert float(re.search(r"([\d.]+) km", printed)[1]) < 200
    assert "beats the baseline" in (tmp_path / "deliveries.html").read_text()


def test_optuna_and_unseat_name_the_same_filter(fleet, tmp_path):
    printed = run(fleet, ROOT / "examples/optuna/tune_filter.py", tmp_path)
    ours, theirs = re.findall(r"\{.*\}", printed)
    assert ours == theirs
    assert "'bytes': 2000" in ours


def test_the_python_in_the_how_tos_runs(fleet, tmp_path):
    pages = [ROOT / "docs/how-to" / name for name in ("optimize.md", "report-and-upkeep.md")]
    blocks = [re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL) for page in pages]
    (scorer, *optimizing), upkeep = blocks
    (tmp_path / "pricing.py").write_text(scorer)
    script = "\n".join([*optimizing, *upkeep]).replace("connect()", "connect(workers=1)")
    (tmp_path / "script.py").write_text(script)
    assert "{'price': 30}" in run(fleet, "script.py", tmp_path)
    assert (tmp_path / "pricing.html").exists()
