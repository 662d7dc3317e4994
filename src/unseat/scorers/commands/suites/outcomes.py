"""Comparing runs of a suite, test by test."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from unseat.scorers.commands.suites.reports import Reported
from unseat.scorers.commands.suites.trials import SuiteRun, some

_DID_NOT_RUN = "did not run"
# What Go reports for a package that does not build, and jest for a file that does not load.
_STANDS_FOR_MORE = ("TestMain", "Test suite failed to run", "Test execution failure")


@dataclass(frozen=True)
class Unpatched:
    """What two runs without a patch showed."""

    #: By label.
    tests: dict[str, Reported]
    flaky: set[str]
    trials: tuple[SuiteRun, SuiteRun]
    files: Collection[str]

    @classmethod
    def of(cls, first: SuiteRun, second: SuiteRun, *, files: Collection[str]) -> "Unpatched":
        # A run that lost a process to the machine is the poorer witness.
        if first.machine_fault and not second.machine_fault:
            first = second
        elif second.machine_fault and not first.machine_fault:
            second = first
        first, second = sorted([first, second], key=lambda trial: -len(trial.cases))
        tests = dict(zip(_labels(first.cases), first.cases, strict=True))
        again = _align(tests, second.cases, files).cases
        flaky = {test for test in tests if bool(tests[test].fault) != bool(again[test].fault)}
        flaky |= {test for test in tests if tests[test].is_flaky or again[test].is_flaky}
        return cls(tests, flaky, (first, second), files)

    @property
    def rewritten(self) -> set[str]:
        return {path for trial in self.trials for path in trial.rewritten}

    @property
    def early_stops(self) -> list[str]:
        return [trial.early_stop for trial in self.trials if trial.early_stop][:1]


class PatchOutcome:
    """A patch's runs against the baseline. The patch is blamed only for what all of them show."""

    def __init__(self, baseline: Unpatched, trials: Sequence[SuiteRun]) -> None:
        self.trials, self._baseline = trials, baseline
        self._runs = [_align(baseline.tests, trial.cases, baseline.files) for trial in trials]
        self.cases: dict[str, Reported] = {}
        flaky = set(baseline.flaky)
        for test, before in baseline.tests.items():
            results = [run.cases[test] for run in self._runs]
            results = [case for case in results if case.fault != _DID_NOT_RUN] or results
            if len({bool(case.fault) for case in results}) > 1 or results[-1].is_flaky:
                flaky.add(test)  # neither broken nor fixed
                results = [c for c in results if bool(c.fault) == bool(before.fault)] or [before]
            self.cases[test] = results[-1]
        self.flaky = sorted(flaky)
        self.broken = [
            test
            for test, case in self.cases.items()
            if case.fault and not baseline.tests[test].fault and test not in baseline.flaky
        ]
        first, *others = (self._new_failures(run) for run in self._runs)
        #: Failures of tests that the baseline never reached, so that it cannot vouch for them.
        self.newly_failing = [c for key, c in first.items() if all(key in run for run in others)]

    @property
    def failed_in_every_run(self) -> list[str]:
        """The broken tests that were really run each time, and so are known also of a short run."""
        return [t for t in self.broken if all(_really_failed(run.cases[t]) for run in self._runs)]

    def counts(self, test: str) -> bool:
        """Whether a test is part of the value: not if it is flaky, or skipped as it was before.

        A group counts only for a failure of its own, or its tests would count twice.
        """
        before, after = self._baseline.tests[test], self.cases[test]
        is_idle = before.is_group and not (before.fault or after.fault)
        return not (is_idle or (before.skipped and after.skipped) or test in self._baseline.flaky)

    @property
    def objection(self) -> str | None:
        """Why the patch cannot be trusted, if it cannot."""
        last = self.trials[-1]
        if not any(trial.cases for trial in self.trials):
            return f"the command {last.ending} without reporting a test"
        if self.broken:
            return f"it breaks {some(self.broken)}"
        if names := [case.name for case in self.newly_failing]:
            return f"it fails {some(names)}, which the unpatched suite does not run"
        if all(trial.early_stop for trial in self.trials):
            return f"the suite stopped early ({last.early_stop}), so a break could be hidden"
        if all(map(_fails_unreported, self.trials)) and not any(
            map(_fails_unreported, self._baseline.trials)
        ):
            return f"the command {last.ending}, though its report has no failure"
        return None

    @property
    def machine_fault(self) -> str | None:
        """Unless the unpatched suite shows the same sign, as one that tests signals may."""
        usual = {trial.machine_fault for trial in self._baseline.trials}
        last = self.trials[-1]
        if last.machine_fault in usual or not (last.status or any(map(_failed, last.cases))):
            return None
        return last.machine_fault

    def _new_failures(self, run: "_Aligned") -> dict[tuple[str, ...], Reported]:
        before = self._baseline.tests
        skipped_before = [case for test, case in run.cases.items() if before[test].skipped]
        return {case[:2]: case for case in run.unknown + skipped_before if _failed(case)}


class _Aligned(NamedTuple):
    """A run in the baseline's terms."""

    #: For each of the baseline's tests, by its label.
    cases: dict[str, Reported]
    #: Tests that the baseline did not have.
    unknown: list[Reported]


def _labels(baseline: Sequence[Reported]) -> list[str]:
    """Each test's name, with as much of its place and order as tells it from its namesakes."""
    named, placed = Counter(c.name for c in baseline), Counter(c[:2] for c in baseline)
    seen: Counter[tuple[str, ...]] = Counter()
    found = []
    for case in baseline:
        seen[case[:2]] += 1
        place = case.place if named[case.name] > placed[case[:2]] else ""
        order = f"#{seen[case[:2]]}" if placed[case[:2]] > 1 else ""
        found.append(f"{case.name} ({f'{place} {order}'.strip()})" if place or order else case.name)
    return found


def _align(
    tests: Mapping[str, Reported], run: Sequence[Reported], files: Collection[str]
) -> _Aligned:
    """`files` are those of the source: a runner reports one as a test if it cannot list its own."""
    expected = Counter(case[:2] for case in tests.values())
    found: dict[tuple[str, str], list[Reported]] = defaultdict(list)
    for case in run:
        found[case[:2]].append(case)
    unknown = [case for key, cases in found.items() for case in cases[expected[key] :]]
    claimed: set[Reported] = set()
    seen: Counter[tuple[str, ...]] = Counter()
    cases = {}
    for label, test in tests.items():
        namesakes, order = found[test[:2]], seen[test[:2]]
        seen[test[:2]] += 1
        if len(namesakes) == expected[test[:2]]:
            cases[label] = namesakes[order]
        elif len(namesakes) > expected[test[:2]]:
            cases[label] = _worst(namesakes)  # there is no telling which is which
        elif not namesakes and (inside := _inside(test, unknown, files)):
            cases[label] = _worst([case for case in inside if not case.skipped] or inside)
            claimed.update(inside if test.fault and not test.skipped else ())
        else:
            cases[label] = Reported(test.name, test.place, _DID_NOT_RUN, test.skipped)
    return _Aligned(cases, [case for case in unknown if case not in claimed])


def _fails_unreported(trial: SuiteRun) -> bool:
    is_explained = any(_failed(case) or case.unexpected for case in trial.cases)
    return trial.status != 0 and not is_explained


def _failed(case: Reported) -> bool:
    return bool(case.fault) and not case.skipped


def _really_failed(case: Reported) -> bool:
    return _failed(case) and case.fault != _DID_NOT_RUN


def _worst(cases: Sequence[Reported]) -> Reported:
    return max(cases, key=lambda case: (_failed(case), bool(case.fault)))


def _inside(test: Reported, unknown: Sequence[Reported], files: Collection[str]) -> list[Reported]:
    """A file that cannot be loaded is reported as one test, which later gives way to its own."""
    group, _, name = test.name.rpartition("::")
    if inside := [c for c in unknown if c.name.startswith((f"{test.name}::", f"{test.name}."))]:
        return inside
    if name in files or any(sign in test.name for sign in _STANDS_FOR_MORE):
        home = test.place.partition(" > ")[0] or name
        near = [case for case in unknown if case.place.partition(" > ")[0] == home]
        return near or [c for c in unknown if name in files and c.name.startswith(f"{group}::")]
    return []
