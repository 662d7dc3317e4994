import json

import pytest

import unseat


@pytest.fixture
def drifting(new_study, tmp_path):
    """A study of 0 to 9, and the file that the Scores of its even points depend on."""
    (file := tmp_path / "drift").write_text("0")
    study = new_study(scorer="outside", file=str(file))
    study.submit([*range(10), 4]).wait()
    return study, file


def test_it_lists_what_differs_exits_4_and_changes_nothing(fleet, drifting):
    study, file = drifting
    same = fleet.cli("verify", study.name)
    assert (same.returncode, "all 10" in same.stdout) == (0, True)
    file.write_text("100")
    done = fleet.cli("verify", study.name, "--format", "json")
    found = json.loads(done.stdout)
    assert (done.returncode, found["checked"]) == (4, 10)
    assert sorted(
        (each["candidate"], each["cached"]["value"], each["measured"]["value"])
        for each in found["differences"]
    ) == [(point, point, point + 100) for point in (0, 2, 4, 6, 8)]
    assert [entry.candidate for entry in study.entries()] == [*range(10), 4]
    again = study.submit(range(10)).wait()
    assert (again.counts.cached, again.incumbent[0], again.promoted) == (10, 9, False)


def test_the_incumbent_is_always_sampled_and_other_metrics_count_only_when_named(drifting):
    study, _ = drifting
    assert study.verify(sample=3).checked == 3
    (difference,) = study.verify(sample=1, metrics=["noise"]).differences
    assert (difference.candidate, difference.differs) == (9, ["noise"])
    with pytest.raises(unseat.InputError, match="no numeric metric 'nose'"):
        study.verify(metrics=["nose"])


def test_a_metric_that_the_study_ranks_by_is_compared(new_study, tmp_path):
    (file := tmp_path / "drift").write_text("0")
    study = new_study(scorer="outside", options={"require": "noise<=2"}, file=str(file))
    study.submit([1]).wait()
    assert [each.differs for each in study.verify().differences] == [["noise"]]


def test_a_tolerance_accepts_rounding_and_a_failure_is_no_difference(drifting):
    study, file = drifting
    file.write_text("1e-9")
    assert [each.candidate for each in study.verify(tolerance=1e-6).differences] == [0]
    file.unlink()
    found = study.verify()
    assert (found.checked, found.differences, len(found.failures)) == (5, [], 5)


def test_a_changed_fingerprint_or_a_noisy_scorer_is_not_called_a_difference(new_study, tmp_path):
    (file := tmp_path / "level").write_text("1")
    study = new_study(scorer="tide", file=str(file))
    study.submit([1, 2]).wait()
    assert study.verify().checked == 2
    file.write_text("5")
    with pytest.raises(unseat.UnseatError, match="fingerprint changed"):
        study.verify()
    noisy = new_study("noisy", scorer="noisy")
    noisy.submit([1]).wait()
    with pytest.raises(unseat.InputError, match="not deterministic"):
        noisy.verify()
