import copy
import dataclasses
import json
import math
import pickle
import subprocess
import sys

import numpy as np
import pytest

from unseat import InputError, Score
from unseat.core.score import as_score, dump_detail, load_score
from unseat.limits import MAX_SCORE_BYTES


def test_a_score_is_frozen_with_its_metrics():
    given = {"a": 1}
    score = Score(1, metrics=given)
    given["a"] = 2
    with pytest.raises(dataclasses.FrozenInstanceError):
        score.value = 2
    with pytest.raises(TypeError):
        score.metrics["a"] = 3
    assert score.metrics == {"a": 1}
    assert pickle.loads(pickle.dumps(score)) == copy.deepcopy(score) == score
    assert len({score, Score(1.0, metrics={"a": 1})}) == 1


def test_numpy_scalars_become_plain_ones():
    score = Score(np.float32(1.5), np.True_, {"n": np.int64(3), "v": np.arange(2)})
    assert json.dumps(score.as_dict()) == (
        '{"value": 1.5, "feasible": true, "metrics": {"n": 3, "v": [0, 1]}, "reason": null}'
    )


@pytest.mark.parametrize(
    ("result", "complaint"),
    [
        (math.nan, "NaN"),
        (np.float32("nan"), "NaN"),
        ("1", "must be a number"),
        (None, "must be a number"),
        (True, "must be a number"),
        (10**400, "too large"),
        ({"value": 1, "feasible": "no"}, "True or False"),
        ({"value": 1, "metrics": {"m": {1}}}, r"metrics\.m"),
        ({"value": 1, "reason": 3}, "reason"),
        ({"value": 1, "feasable": False}, "feasable"),
        ({"valid": True}, "needs a 'score'"),
    ],
)
def test_what_is_not_a_score_is_refused(result, complaint):
    with pytest.raises(InputError, match=complaint):
        as_score(result)


def test_a_metric_that_is_nan_becomes_null():
    assert Score(1, metrics={"spread": np.float64("nan")}).metrics == {"spread": None}


def test_a_number_or_either_dict_shape_is_a_score():
    assert as_score(2) == as_score({"value": 2}) == as_score({"score": 2}) == Score(2)
    assert as_score({"valid": True, "score": 2, "data": {"k": 1}}).metrics == {"k": 1}
    assert not as_score({"valid": False, "score": 2}).feasible
    assert not as_score({"valid": True, "score": None}).feasible


def test_a_score_survives_its_encoding_up_to_the_limit():
    score = Score(-math.inf, False, {"big": 10**30, "inf": math.inf, "t": "\t\n\0é"}, "why")
    assert load_score(score.value, False, dump_detail(score)) == score
    with pytest.raises(InputError, match="over the limit"):
        dump_detail(Score(1, reason="x" * MAX_SCORE_BYTES))


@pytest.mark.parametrize(
    "code",
    [
        "import unseat; unseat.Score, unseat.ScoreCache, unseat.best_of, unseat.score_candidates",
        "sys.argv[1:] = ['--help']; from unseat.__main__ import main; main()",
    ],
)
def test_the_contract_and_the_help_load_nothing_heavy(code):
    report = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"
    done = subprocess.run(
        [sys.executable, "-c", f"{report}\n{code}"], capture_output=True, text=True
    )
    loaded = set(done.stderr.split())
    assert (done.returncode, "unseat" in loaded) == (0, True)
    assert not loaded & {"celery", "kombu", "redis", "psycopg", "sqlalchemy", "highspy", "pglast"}
