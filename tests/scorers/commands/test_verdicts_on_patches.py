"""Only what the patch did is held against it, and nothing that it did is overlooked."""

import os
import subprocess
import sys

import pytest

from support.sources import write
from unseat import InputError, Retry
from unseat.scorers import tests
from unseat.scorers.commands.listing import files_of
from unseat.scorers.commands.suites.protection import only_adds_tests

QUICKLY = {"variables": {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}}


@pytest.fixture
def scripted(tmp_path):
    """A suite whose report is what `code.sh` prints, where $RUN counts the runs from 1."""

    def scripted(code, **files):
        runner = f"""echo >>{tmp_path}/runs; RUN=$(wc -l <{tmp_path}/runs)
            t() {{ echo "<testcase name='$1' $3>${{2:+<$2/>}}</testcase>"; }}
            exec >$1; echo '<testsuites>'; . ./code.sh; echo '</testsuites>'; exit $STATUS"""
        source = write(tmp_path / "source", {"run.sh": runner, "code.sh": code, **files})
        return lambda patch: tests(
            {"code.sh": patch} if isinstance(patch, str) else patch,
            {"source": source, "command": "sh run.sh {report}"},
        )

    return scripted


@pytest.mark.parametrize(
    ("before", "after", "reason"),
    [
        ("t a; t a failure", "t a failure; t a", "breaks a (#1)"),
        ("t a; t a failure", "t a", "breaks a (#1)"),
        ("t a '' file=\\'x\\'; t a failure", "t a; t a error file=\\'x\\'", "breaks a (x)"),
        ("t a", "t a '' status=\\'notrun\\'", "breaks a"),
        ("t a", "t a '' status=\\'fail\\'", "breaks a"),
        ("t a", "t a; t '' error", "fails (unnamed)"),
        ("t a", "t a; echo '<testsuite name=\"s\"><error/></testsuite>'", "fails s"),
        ("t a failure", "t a; t b failure", "fails b, which the unpatched suite does not run"),
        ("t a failure", "t a; t a failure", "fails a, which"),
        ("t a failure; t b skipped", "t a; t b failure", "fails b"),
        ("t a failure; STATUS=1", "t a; STATUS=1", "status 1, though its report has no failure"),
    ],
)
def test_a_break_is_found_wherever_the_report_hides_it(scripted, before, after, reason):
    score = scripted(before)(after)
    assert not score.feasible
    assert reason in score.reason


def test_a_test_that_did_not_run_or_has_no_name_has_not_passed(scripted):
    code = "t a; t b '' status=\\'notrun\\'; t '' error"
    metrics = scripted(code)(code).metrics
    assert (metrics["passed"], metrics["total"], metrics["skipped"]) == (1, 2, 1)


def test_a_name_with_the_scratch_path_is_the_same_in_each_run(scripted):
    code = 't "$PWD/a"; t "$(echo $PWD | tr / .)"; t "$TMPDIR"; t "x at 0x7f000$RUN"'
    score = scripted(code)(code)
    assert (score.value, score.metrics["total"], score.reason) == (1, 4, None)


@pytest.mark.parametrize("unlucky_run", [1, 2, 3])
def test_a_flaky_test_is_named_and_is_neither_broken_nor_fixed(scripted, unlucky_run):
    code = f"t a; t luck $([ $RUN = {unlucky_run} ] && echo failure)"
    score = scripted(code)(code)
    assert (score.value, score.feasible, score.metrics["fixed"]) == (1, True, 0)
    assert score.metrics["flaky"] == ["luck"]
    assert "flaky, so not held against it: luck" in score.reason


def test_a_test_that_passes_only_on_the_runners_own_rerun_is_not_fixed(scripted):
    metrics = scripted("t a; t b failure")("t a flakyError; t b flakyFailure").metrics
    assert (metrics["flaky"], metrics["fixed"], metrics["broken"]) == (["a", "b"], 0, 0)


def test_only_a_patch_in_doubt_is_run_twice(scripted, tmp_path):
    score = scripted("t a; t b failure")
    assert score("t a; t b").feasible
    assert (tmp_path / "runs").read_text().count("\n") == 3
    assert not score("t a failure; t b").feasible
    assert (tmp_path / "runs").read_text().count("\n") == 5


@pytest.mark.parametrize("killing", ["kill -9 $$", "exit 137", "kill -TERM $$"])
@pytest.mark.parametrize("run", [1, 3])
def test_a_run_that_is_killed_is_tried_again(scripted, killing, run):
    code = f"[ $RUN = {run} ] && {killing}; t a"
    score = scripted(code)
    with pytest.raises(Retry, match="memory"):
        score(code)
    assert score(code).value == 1


def test_a_full_disk_is_not_the_patchs_doing_but_a_crash_is(scripted):
    score = scripted("t a")
    with pytest.raises(Retry, match="No space left"):
        score("t a error; echo No space left on device >&2")
    assert not score("kill -SEGV $$").feasible


@pytest.mark.parametrize(
    "name",
    [
        *("src/a.test.ts", "a.spec.js", "lib/__tests__/a.js", "package.json", "jest.config.mjs"),
        *("a_test.go", "testdata/a", "go.mod", "Cargo.toml", ".config/nextest.toml"),
        *("src/test/java/ATest.java", "pom.xml", "build.gradle.kts", "app/tests.py"),
        *("test-a.js", "spec/aSpec.js", "src/setupTests.ts", "app/src/integrationTest/A.java"),
    ],
)
def test_other_languages_suites_are_protected(scripted, name):
    assert f"protected {name}" in scripted("t a", **{name: "x = 1\n"})({name: "x = 2\n"}).reason


OLD = "from m import f\n\nclass TestF:\n    def test_a(self):\n        assert f(1)\n"
OLD_JS = "const { f } = require('m');\ntest('a', () => {\n  f(1);\n});\n"


@pytest.mark.parametrize(
    ("name", "new", "allowed"),
    [
        ("t.py", OLD + "\ndef test_setup():\n    assert f(2)\n", True),
        ("t.py", OLD.replace("import f", "import f, g") + "    def test_b(self): g()\n", True),
        ("t.py", OLD.replace("assert", "return\n        assert"), False),
        ("t.py", OLD.replace("    def", "    @skip\n    def"), False),
        ("t.py", OLD + "    def test_a(self): pass\n", False),
        ("t.py", OLD + "f = bool\n", False),
        ("t.py", OLD + "from os import getpid as f\n", False),
        ("t.py", OLD + "pytestmark = skip\n", False),
        ("t.js", OLD_JS + "test('b', () => {\n  f(2);\n});\n", True),
        ("t.js", OLD_JS.replace("  f(1)", "  return;\n  f(1)"), False),
        ("t.js", OLD_JS.replace("test(", "test.skip("), False),
    ],
)
def test_a_test_file_may_gain_tests_and_nothing_else(name, new, allowed):
    old = OLD if name.endswith(".py") else OLD_JS
    assert only_adds_tests(name, old.encode(), new.encode()) is allowed


CODE = 'def half(n):\n    """\n    >>> half(3)\n    1.5\n    """\n    return n // 2\n'
FIXED = CODE.replace("//", "/")
SUITE = """
import pytest
from calc import half

@pytest.mark.parametrize("path", [__file__])
def test_here(path): pass

@pytest.fixture
def checked():
    yield
    assert half(1)

def test_half(checked): assert half(1) == 0.5

@pytest.mark.skip
def test_skipped(): pass

@pytest.mark.xfail
def test_expected(): assert False

@pytest.mark.xfail(strict=True)
def test_known_bug(): assert half(5) == 2.5
"""


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    write(folder, {"calc.py": CODE, "test_calc.py": SUITE, ".venv/pyvenv.cfg": ""})
    write(folder, {".venv/bin/python": f'#!/bin/sh\nexec {sys.executable} "$@"'})
    (folder / ".venv/bin/python").chmod(0o755)
    command = ".venv/bin/python -m pytest --doctest-modules"
    return {"source": str(folder), "command": command, **QUICKLY}


def test_a_perfect_patch_scores_1_and_the_tests_that_it_adds_do_not_count(package):
    added = {"test_new.py": "def test_new(): pass", "test_calc.py": f"{SUITE}def test_more(): 1/0"}
    score = tests({"calc.py": FIXED, **added}, package)
    assert (score.value, score.feasible) == (1, True)
    assert [score.metrics[name] for name in ("total", "fixed", "skipped")] == [4, 3, 2]
    assert score.reason == "the tests that it adds in test_calc.py, test_new.py were not run"


def test_a_new_test_file_cannot_make_the_others_pass(package):
    score = tests({"test_a.py": "import calc\ncalc.half = lambda n: n / 2"}, package)
    assert (score.feasible, score.metrics["fixed"]) == (True, 0)


@pytest.mark.parametrize(
    "gutted", ["half(3)\n    1\n", "1.5\n    1.5\n", "half(3) # doctest: +SKIP\n"]
)
def test_a_patch_that_guts_a_doctest_is_infeasible(package, gutted):
    score = tests({"calc.py": FIXED.replace("half(3)\n    1.5\n", gutted)}, package)
    assert (score.feasible, score.reason) == (False, "it changes the test calc.half in calc.py")


def test_a_program_built_from_the_unpatched_source_is_not_run(tmp_path):
    source = write(tmp_path, {".gitignore": "build/", "build/check": "#!/bin/sh"})
    (tmp_path / "build/check").chmod(0o755)
    with pytest.raises(InputError, match="that git does not ignore"):
        tests("", {"source": source, "command": "build/check"})


def git(folder, *words):
    return subprocess.check_output(["git", *words], cwd=folder, text=True).split()


def test_inside_a_repository_the_source_is_what_git_lists(tmp_path):
    names = ["a.py", "pkg/b.py", "pkg/c.txt", "kept.cfg", "local.py", "gone.py", "inner/d.py"]
    write(tmp_path, dict.fromkeys([*names, ".env"], ""))
    git(tmp_path, "init", "-q")
    git(tmp_path / "inner", "init", "-q")
    write(tmp_path, {".git/info/exclude": ".env\n"})
    assert ".env" not in files_of(tmp_path)
    write(tmp_path, {".gitignore": "*\n!*/\n!*.py\nlocal.py\n"})
    git(tmp_path, "add", "--force", "kept.cfg", "gone.py")
    os.remove(tmp_path / "gone.py")
    assert files_of(tmp_path) == ["a.py", "inner/d.py", "kept.cfg", "pkg/b.py"]


@pytest.mark.parametrize(
    "rules",
    [
        "*\n!*/\n!*.py",
        "pkg/\n!pkg/b.py",
        "pkg/*\n!pkg/sub",
        "pkg/**\n!*.py",
        "**/sub/\n/a.*",
        "!pkg\n*.py",
    ],
)
def test_outside_a_repository_gitignore_means_what_it_does_to_git(tmp_path, rules):
    names = ["a.py", "a.txt", "sub", "pkg/b.py", "pkg/c.txt", "pkg/sub/a.py", "pkg/sub/e.txt"]
    write(tmp_path, dict.fromkeys(names, "") | {".gitignore": rules})
    listed = files_of(tmp_path)
    git(tmp_path, "init", "-q")
    assert sorted(listed) == git(tmp_path, "ls-files", "--others", "--exclude-standard")
