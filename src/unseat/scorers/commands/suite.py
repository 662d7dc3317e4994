"""The `tests` scorer: a patch is worth the share of the source's own tests that pass with it."""

import warnings
from pathlib import PurePosixPath
from typing import Any

from unseat.core.decorator import PutBlob, scorer
from unseat.core.identity.versions import version_of
from unseat.core.problems import validate_problem
from unseat.core.running import early_stopping, intermediate
from unseat.core.runtime import LOCAL, Memo
from unseat.core.score import Score
from unseat.errors import InputError, Pruned, Retry
from unseat.scorers.checklists import Checklist, ChecklistItem, progressive_score
from unseat.scorers.commands.patching.diffs import PatchRejected
from unseat.scorers.commands.suites import protection
from unseat.scorers.commands.suites.outcomes import PatchOutcome, Unpatched
from unseat.scorers.commands.suites.reports import Reported, matching
from unseat.scorers.commands.suites.trials import SuiteProblem, SuiteRun, run_suite, some
from unseat.scorers.commands.workspaces import with_stored_source, words_of

_TESTS_SHOWN = 20


def _pack(problem: Any, put_blob: PutBlob) -> Any:
    keys = validate_problem(SuiteProblem, problem)
    words_of(keys.command, "command")
    report = PurePosixPath("report" if keys.report is None else keys.report)
    if report.is_absolute() or ".." in report.parts or not report.parts:
        raise InputError("problem.report must be a path inside the source, such as build/*.xml.")
    try:
        protection.spec_of(*keys.protected)
    except ValueError as error:
        raise InputError(f"problem.protected: {error}. Correct that pattern.") from None
    return with_stored_source(problem, keys, put_blob, "command")


def _fingerprint(problem: Any) -> Any:
    """Also runs the unpatched suite: once for all workers, and a broken set-up stops the round."""
    keys = validate_problem(SuiteProblem, problem)
    _baseline(keys)
    return {"source": problem["source"], "environment": keys.environment}


@scorer(version="2", pack=_pack, fingerprint=_fingerprint, runs_commands=True, stops_early=True)
def tests(candidate: Any, problem: Any) -> Score:
    """Apply a unified diff, or `{path: content}`, to a copy of `source`, and run its tests."""
    keys = validate_problem(SuiteProblem, _pack(problem, LOCAL.put_blob))
    baseline = _baseline(keys)
    known = baseline.tests.values()
    try:
        trials = [_raced(candidate, keys, baseline) or run_suite(candidate, keys, known)]
        compared = PatchOutcome(baseline, trials)
        if compared.objection or compared.machine_fault:
            # A run that the machine failed is no evidence, not even of flakiness.
            trials = [] if compared.machine_fault else trials
            trials = [*trials, run_suite(candidate, keys, known)]
            compared = PatchOutcome(baseline, trials)
    except PatchRejected as rejection:
        return Score(0.0, False, reason=str(rejection))
    if rewritten := [p for t in trials for p in t.rewritten if p not in baseline.rewritten]:
        paths = some(list(dict.fromkeys(rewritten)))
        return Score(0.0, False, reason=f"it rewrote protected {paths} as the tests ran")
    if sign := compared.machine_fault:
        raise Retry(f"The machine seems to have failed the test run ({sign}).")
    if not any(trial.cases for trial in trials):
        return Score(0.0, False, {"output": trials[-1].output}, compared.objection)
    return _grade(compared, baseline, keys)


tests.__test__ = False  # type: ignore[attr-defined]  # or pytest collects it where it is imported


def _raced(candidate: Any, keys: SuiteProblem, baseline: Unpatched) -> SuiteRun | None:
    """In a race, stop at a break that a second run confirms. Gives a run only if it is clean."""
    stopping = early_stopping()
    if not (stopping and stopping.race):
        return None
    intermediate(0, step=0, bound=float(stopping.sign > 0))  # a perfect patch may be known already
    if not all(trial.cases[0].place.endswith("pytest") for trial in baseline.trials):
        return None
    known = baseline.tests.values()
    sound = [
        c.name for test, c in baseline.tests.items() if not (c.fault or test in baseline.flaky)
    ]
    first = PatchOutcome(baseline, [run_suite(candidate, keys, known, sound)])
    if not (first.objection or first.machine_fault):
        return first.trials[0]
    if first.failed_in_every_run and not first.machine_fault:
        both = PatchOutcome(baseline, [*first.trials, run_suite(candidate, keys, known, sound)])
        if both.failed_in_every_run and not both.machine_fault:
            raise Pruned(f"stopped by the race: it breaks {some(both.failed_in_every_run)}")
    return None


def _baseline(keys: SuiteProblem) -> Unpatched:
    """From two runs, so that a test which fails by chance is not there for any patch to fix."""
    memo = Memo("baseline", version_of(tests), keys.model_dump(exclude={"critical", "weights"}))
    kept = memo.get(["first", "second"])
    trials = []
    for run in ("first", "second"):
        if run in kept:
            cases, *rest = kept[run]
            trials.append(SuiteRun([Reported(*case) for case in cases], *rest))
        else:
            trials.append(_run_unpatched(keys))
            memo.put({run: trials[-1]})
    baseline = Unpatched.of(*trials, files=keys.tree)
    for pattern in keys.critical:
        if not matching(pattern, baseline.tests):
            raise InputError(
                f"problem.critical: {pattern!r} matches no test. "
                f"The tests are {some(list(baseline.tests))}."
            )
    return baseline


def _run_unpatched(keys: SuiteProblem) -> SuiteRun:
    try:
        trial = run_suite({}, keys)
    except PatchRejected as rejection:
        raise InputError(f"problem.command: on the unpatched source, {rejection}.") from None
    if not trial.cases:
        if trial.machine_fault:
            raise Retry(f"The machine seems to have failed the test run ({trial.machine_fault}).")
        raise InputError(
            f"problem.command {trial.ending} on the unpatched source without reporting a "
            "test. A command other than pytest must write JUnit XML to {report}, or to where "
            f"problem.report says.\n{trial.output}".strip()
        )
    return trial


def _grade(compared: PatchOutcome, baseline: Unpatched, keys: SuiteProblem) -> Score:
    critical = {test for pattern in keys.critical for test in matching(pattern, baseline.tests)}
    faults = {
        test: case.fault
        for test, case in compared.cases.items()
        if test in critical or compared.counts(test)
    }
    weights: dict[str, float] = {}
    for pattern, weight in keys.weights.items():
        if not (named := matching(pattern, baseline.tests)):
            warnings.warn(f"problem.weights: {pattern!r} matches no test.", stacklevel=1)
        weights |= {test: weight for test in named if test in faults}
    items = [ChecklistItem(test, not faults[test], critical=test in critical) for test in faults]
    failing = [test for test, fault in faults.items() if fault]
    feedback = {test: faults[test] for test in compared.broken + failing}
    feedback = {case.name: case.fault for case in compared.newly_failing} | feedback
    shown = list(feedback.items())[:_TESTS_SHOWN]
    reason = compared.objection
    if fatal := [test for test in failing if test in critical]:
        reason = f"it fails the critical {some(fatal)}"
    metrics = {
        "passed": len(faults) - len(failing),
        "total": len(faults),
        "fixed": sum(1 for test in faults if baseline.tests[test].fault and not faults[test]),
        "broken": len(compared.broken),
        "skipped": sum(c.skipped for test, c in compared.cases.items() if test not in faults),
        "flaky": compared.flaky[:_TESTS_SHOWN],
        "failing": [{"test": test, "feedback": fault} for test, fault in shown],
        "output": compared.trials[-1].output if failing or reason else "",
    }
    value = progressive_score(Checklist(items), weights)
    return Score(value, reason is None, metrics, reason or _notes(compared, baseline))


def _notes(compared: PatchOutcome, baseline: Unpatched) -> str | None:
    notes = [
        (compared.flaky, "flaky, so not held against it: {}"),
        (compared.trials[0].set_aside, "the tests that it adds in {} were not run"),
        (baseline.early_stops, "the unpatched suite stops early ({}), so later tests add no value"),
    ]
    said = (note.format(some(names)) for names, note in notes if names)
    return "; ".join(said) or None
