"""An OpenEvolve evaluator that has the fleet measure each program."""

from pathlib import Path

from closeness import closeness
from openevolve.evaluation_result import EvaluationResult

import unseat


def evaluate(program_path):
    source = Path(program_path).read_text(encoding="utf-8")
    # OpenEvolve forks its processes, and a connection must not cross a fork.
    with unseat.connect(workers=0) as client:
        study = client.study("sine", scorer=closeness, timeout=10)
        (entry,) = study.submit([source]).wait().entries()
    if entry.score is None or not entry.score.feasible:
        # OpenEvolve shows artifacts to the model, which can then mend the program.
        return EvaluationResult({"combined_score": 0.0}, {"problem": entry.reason})
    return EvaluationResult({"combined_score": entry.score.value, **entry.score.metrics})
