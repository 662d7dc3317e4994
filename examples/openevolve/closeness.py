"""The scorer. It runs the model's program, so its workers belong in a container."""

import math

import unseat


def closeness(source, problem):
    if "import" in source:
        return unseat.Score(0, feasible=False, reason="use arithmetic alone, with no import")
    program = {}
    exec(source, program)
    points = [1.5 * step / 100 for step in range(101)]
    worst = max(abs(program["sine"](x) - math.sin(x)) for x in points)
    return unseat.Score(1 / (1 + worst), metrics={"worst_error": worst})
