"""A cost is ranked with a minus sign, which no reader is shown and every program still gets."""

import json
import re

import pytest
from typer.testing import CliRunner

from unseat.cli import progress
from unseat.cli.main import app
from unseat.sql import compare_rewrites

NEGATIVE = re.compile(r"(?<![\w-])-\d")


@pytest.fixture(scope="module")
def compared(fleet, shared_app):
    """A study whose rewrite was promoted, and the last progress line of its round."""
    lines = []

    def wait(round):
        display = progress._Display(round, None)
        return round.wait(watcher=lambda now: lines.append(display._summary(now)))

    original, rewrite = "SELECT a FROM t WHERE id + 0 < 5", "SELECT a FROM t WHERE id < 5"
    with fleet.connect(workers=1, targets={"main": shared_app}) as client:
        rewrites = {"right": rewrite, "wrong": "SELECT a FROM t WHERE id = 1"}
        found = compare_rewrites(client, original, rewrites, wait=wait, data_only=True)
        return found.result, lines[-1]


def run(fleet, *words):
    done = CliRunner().invoke(app, words, env=fleet.env)
    assert done.exit_code == 0, done.output
    return done.output


@pytest.mark.parametrize("command", ["status", "wait", "show", "rank"])
def test_each_command_shows_the_cost_itself_and_that_lower_is_better(fleet, compared, command):
    result, _ = compared
    text = " ".join(run(fleet, command, result.study).split())
    assert f"{-result.incumbent[1].value:g}" in text and not NEGATIVE.search(text)
    assert "lower is better" in text or "lowest first" in text


def test_so_do_the_progress_line_and_an_infeasible_candidate(fleet, compared):
    result, line = compared
    assert line.endswith(f"best {-result.incumbent[1].value:g} (lower is better)")
    wrong = run(fleet, "show", result.study, f"{result.round}:1")
    assert "infeasible" in wrong and not NEGATIVE.search(wrong)


def test_json_keeps_the_value_that_is_ranked(fleet, compared):
    result, _ = compared
    status = json.loads(run(fleet, "status", result.study, "--format", "json"))
    assert status["studies"][0]["incumbent"]["value"] == result.incumbent[1].value < 0
    assert status["rounds"][-1]["reason"] == result.reason and NEGATIVE.search(result.reason)
