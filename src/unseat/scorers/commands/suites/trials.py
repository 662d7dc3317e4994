"""One run of a suite on a patched copy of the source."""

import inspect
import json
import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from unseat.core.running import restart_timeout
from unseat.errors import Retry
from unseat.scorers.commands import processes
from unseat.scorers.commands.patching import patches
from unseat.scorers.commands.patching.diffs import PatchRejected
from unseat.scorers.commands.snapshots import Tree, still_holds, write_tree
from unseat.scorers.commands.suites import first_break, node_reporter, protection, runners
from unseat.scorers.commands.suites.locations import is_among, suite_paths
from unseat.scorers.commands.suites.reports import Reported, dotted, read_reports
from unseat.scorers.commands.workspaces import CommandKeys, Workspace, words_of, workspace
from unseat.scorers.problem_keys import Stored


class SuiteProblem(CommandKeys):
    source: Path | Stored = Field(description="the path of the folder with the code and its tests")
    command: list[str] | str = Field("python -m pytest -q", description="the test command")
    report: str | None = Field(None, description="where the command writes JUnit XML, as a glob")
    protected: list[str] = Field([], description="a list of patterns, as in .gitignore")
    critical: list[str] = Field([], description="a list of patterns of test names")
    weights: dict[str, Annotated[float, Field(ge=0)]] = Field(
        {}, description="patterns of test names, each with a number that is 0 or above"
    )

    def protects(
        self, paths: Collection[str], found: Collection[str] = (), *, test_files: bool = True
    ) -> list[str]:
        """`found` are the files and folders in which a report showed tests."""
        # A script that the command names is part of the suite too.
        words = (os.path.normpath(word) for word in words_of(self.command, "command"))
        scripts = [f"/{word}" for word in words if word in self.tree]
        defaults = [*protection.TEST_FILES * test_files, *protection.SET_UP_FILES]
        spec = protection.spec_of(*defaults, *scripts, *self.protected)
        verdicts = ((path, spec.check_file(path).include) for path in paths)
        return [p for p, said in verdicts if said or (said is None and is_among(p, found))]


class SuiteRun(NamedTuple):
    cases: list[Reported]
    status: int
    ending: str
    output: str
    #: The runner's words, if it left tests out.
    early_stop: str | None
    #: The sign of it, if the machine seems to have failed the run.
    machine_fault: str | None
    #: Protected files that were changed while the suite ran; for the baseline, any files.
    rewritten: list[str]
    #: Test files that the patch added or added to, which ran as they were without it.
    set_aside: list[str]


def run_suite(
    candidate: Any,
    keys: SuiteProblem,
    tests: Collection[Reported] = (),
    stop_at: Collection[str] = (),
    added: Collection[str] = (),
) -> SuiteRun:
    """`tests` are the baseline's, which the patch may not change.

    pytest is told to stop once one of `stop_at` fails. Other runners go on.
    `added` are new files that an earlier run showed to be tests.
    """
    restart_timeout()
    found = {*suite_paths(tests, keys.tree), *added}
    with workspace(keys) as space:
        after = patches.apply(candidate, space)
        set_aside = _keep_the_tests(after, space, keys, [test.name for test in tests], found)
        report = space.scratch / "report.xml"

        def reports() -> list[Path]:
            found = sorted(space.root.glob(keys.report)) if keys.report else [report]
            return [path for path in found if path.is_file()]

        for stale in reports():  # a patch must not bring its own
            stale.unlink()
        words = runners.to_the_end(words_of(keys.command, "command"))
        words = node_reporter.in_place_of_junit(words, space.scratch)
        given = processes.inherited_environment() | keys.variables
        variables = runners.variables(given, space.root, None if keys.report else report)
        if stop_at and "PYTEST_PLUGINS" not in given:
            variables |= _with_first_break(stop_at, space.scratch, variables["PYTHONPATH"])
        finished = space.run([word.replace("{report}", str(report)) for word in words], variables)
        if finished.was_killed:
            raise Retry(f"The test command {finished.ending}, as when memory runs out.")
        try:
            cases = read_reports(reports(), space.without_paths)
        except PatchRejected:
            if sign := runners.machine_fault([finished.tail]):
                raise Retry(f"The test command wrote no whole report ({sign}).") from None
            raise
        # Only the baseline's report will show which files are the suite's.
        guarded = keys.protects(keys.tree, found) if tests else keys.tree
        run = SuiteRun(
            cases,
            finished.status,
            finished.ending,
            finished.tail,
            runners.early_stop(finished),
            runners.machine_fault([finished.tail, *(case.fault or "" for case in cases)]),
            [name for name in guarded if not still_holds(space.root / name, keys.tree[name])],
            set_aside,
        )
    new = after.keys() - keys.tree.keys() - {*set_aside}
    if new and not added and (more := _tests_among(new, cases, after)):
        return run_suite(candidate, keys, tests, stop_at, more)
    return run


def some(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def _tests_among(new: Collection[str], cases: Sequence[Reported], tree: Tree) -> list[str]:
    return [name for name in suite_paths(cases, tree) if name in new and not name.endswith(".rs")]


def _with_first_break(tests: Collection[str], scratch: Path, imports: str) -> dict[str, str]:
    plugin = scratch / "plugins" / "unseat_first_break.py"
    plugin.parent.mkdir()
    plugin.write_text(inspect.getsource(first_break))
    plugin.with_suffix(".json").write_text(json.dumps([dotted(test) for test in tests]))
    return {"PYTEST_PLUGINS": plugin.stem, "PYTHONPATH": f"{imports}{os.pathsep}{plugin.parent}"}


def _keep_the_tests(
    after: Tree,
    space: Workspace,
    keys: SuiteProblem,
    tests: Collection[str],
    found: Collection[str],
) -> list[str]:
    """Refuse a change to the suite, and take out the tests that the patch adds.

    They would not count, and left in they could act on those that do.
    """
    # Found by comparing the trees: a diff's headers can say one thing and do another.
    before = keys.tree
    changed = sorted(name for name in {*before, *after} if before.get(name) != after.get(name))
    guarded, strictly = keys.protects(changed, found), keys.protects(changed, test_files=False)

    def is_addition(name: str) -> bool:
        if name in strictly or name not in after:
            return False
        return name not in before or protection.only_adds_tests(
            name, before[name].content, after[name].content
        )

    if edited := [name for name in guarded if not is_addition(name)]:
        raise PatchRejected(f"it edits protected {some(edited)}")
    lifted = protection.spec_of(*keys.protected)
    for name in changed:
        is_lifted = lifted.check_file(name).include is False
        if name in before and name in after and name not in guarded and not is_lifted:
            contents = before[name].content, after[name].content
            if test := protection.changed_inline_test(name, *contents, tests):
                raise PatchRejected(f"it changes the test {test} in {name}")
    # Rust does not compile without a module that its code declares.
    aside = [n for n in guarded if n in before or not (n.endswith(".rs") and "src/" in n)]
    for name in aside:
        (space.root / name).unlink()
    write_tree({name: before[name] for name in aside if name in before}, space.root)
    return aside
