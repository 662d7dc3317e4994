"""The scale page's alert rules, as Prometheus's own promtool evaluates them."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from support import debian

PAGE = Path(__file__).parents[2] / "docs/how-to/scale.md"
#: Half an hour of a fleet that is well, a sample a minute.
WELL = {
    "unseat_store_up": "1x30",
    "unseat_busy_slots": "2x30",
    'unseat_pending_candidates{scorer="a"}': "9x30",
    'unseat_unserved_rounds{scorer="a"}': "0x30",
    'unseat_candidates_total{status="measured"}': "0+9x30",
    'unseat_candidates_total{status="failed"}': "0+1x30",
}
UNSERVED = 'unseat_unserved_rounds{scorer="a"}'
WAITING, FAILING = "UnseatWorkIsWaiting", "UnseatCandidatesFail"
CASES = {
    "well": ({}, {}),
    "idle": ({"unseat_busy_slots": "0x30", 'unseat_pending_candidates{scorer="a"}': "0x30"}, {}),
    "unserved beside busy slots": ({UNSERVED: "1x30"}, {WAITING: {"scorer": "a"}}),
    "unserved while a worker starts": ({UNSERVED: "0x27 1x2"}, {}),
    "no slot works": ({"unseat_busy_slots": "0x30"}, {WAITING: {}}),
    "store down": (dict.fromkeys(WELL, "_x30") | {"unseat_store_up": "0x30"}, {WAITING: {}}),
    "Flower down": (dict.fromkeys(WELL, "_x30"), {WAITING: {}}),
    "a quarter fail": ({'unseat_candidates_total{status="failed"}': "0+3x30"}, {FAILING: {}}),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_each_rule_fires_when_it_should_and_only_then(case, tmp_path):
    changed, firing = CASES[case]
    (tmp_path / "rules.yml").write_text(re.search(r"```yaml\n(.*?)```", PAGE.read_text(), re.S)[1])
    test = {
        "interval": "1m",
        "input_series": [{"series": s, "values": v} for s, v in (WELL | changed).items()],
        "alert_rule_test": [
            {
                "eval_time": "30m",
                "alertname": name,
                "exp_alerts": [{"exp_labels": firing[name]}] if name in firing else [],
            }
            for name in (WAITING, FAILING)
        ],
    }
    (tmp_path / "test.yml").write_text(json.dumps({"rule_files": ["rules.yml"], "tests": [test]}))
    promtool = debian.unpack("prometheus", "prometheus") / "usr/bin/promtool"
    command = [promtool, "test", "rules", tmp_path / "test.yml"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
