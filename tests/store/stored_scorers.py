"""The scorers behind the stored fixtures. Their versions are pinned, so the fixtures stay valid."""

import math

import unseat


@unseat.scorer(version="1")
def size(candidate, problem):
    if candidate == "fails":
        raise ValueError("as asked")
    value = -math.inf if candidate is None else len(repr(candidate)) * problem["scale"]
    unseat.Memo("sizes").put({repr(candidate): value})
    return unseat.Score(value, candidate != "infeasible", {"kind": type(candidate).__name__}, "é\0")


@unseat.scorer(version="1")
def unserved(candidate, problem):
    return candidate


CANDIDATES = [1, 1.0, 1e16, 10**30, "\0🙂", None, {"b": [1], "a": 2}, "infeasible", "fails", 1]
