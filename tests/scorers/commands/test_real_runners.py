"""Reports as the real runners write them.

In each language `half` is wrong, and its test comes before that of `twice`, which is right.
"""

import os
from pathlib import Path
from typing import NamedTuple

import pytest

from support import debian
from support.programs import jest_modules, node_path, program
from support.sources import write
from unseat.scorers import tests


class Project(NamedTuple):
    problem: dict
    file: str
    #: The code, with HALF and TWICE for the bodies of its two functions.
    code: str
    others: dict
    #: A body that ends the whole run.
    quits: str

    def with_bodies(self, half, twice="n * 2"):
        return {self.file: self.code.replace("HALF", half).replace("TWICE", twice)}


def pytest_project(folder):
    suite = "from calc import *\ndef test_half(): assert half(4) == 2\n"
    suite += "def test_twice(): assert twice(4) == 8\n"
    return Project(
        {"variables": {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}},
        "calc.py",
        "def half(n): return HALF\ndef twice(n): return TWICE\n",
        {"test_calc.py": suite, "pytest.ini": "[pytest]\naddopts = -x\n"},
        "__import__('pytest').exit('enough', 0)",
    )


JS = "exports.half = (n) => HALF;\nexports.twice = (n) => TWICE;\n"


def namesakes(head):
    """Both tests are named `works`, and stand in no `describe`."""
    line = "test('works', () => require('assert').equal(require('./calc').{}(4), {}));\n"
    return {
        "a.test.js": head + line.format("half", 2),
        "b.test.js": head + line.format("twice", 8),
    }


def node_project(folder):
    command = "node --test --test-reporter=junit --test-reporter-destination={report}"
    problem = {"command": command, "variables": {"PATH": node_path()}}
    files = namesakes("const test = require('node:test');\n")
    return Project(problem, "calc.js", JS, files, "process.exit(0)")


def jest_project(folder):
    (folder / "node_modules").symlink_to(jest_modules())
    files = {"package.json": '{"jest": {"bail": 1, "transform": {}}}', ".gitignore": "node_modules"}
    command = "node_modules/.bin/jest --runInBand --reporters=default --reporters=jest-junit"
    problem = {"command": command, "variables": {"PATH": node_path()}}
    return Project(problem, "calc.js", JS, files | namesakes(""), "process.exit(0)")


def go_project(folder):
    check = "func Test{}(t *testing.T) {{ if {}(4) != {} {{ t.Fail() }} }}\n"
    suite = 'package calc\nimport "testing"\n'
    suite += check.format("Half", "half", 2) + check.format("Twice", "twice", 8)
    runner = debian.unpack("gotestsum", "gotestsum") / "usr/bin/gotestsum"
    path = os.pathsep.join([str(program("go").parent), *os.get_exec_path()])
    variables = {"PATH": path, "CGO_ENABLED": "0", "GOPROXY": "off", "GOFLAGS": "-vet=off"}
    return Project(
        {"command": f"{runner} --junitfile {{report}} -- -failfast", "variables": variables},
        "calc.go",
        "package calc\nfunc half(n int) int { return HALF }\n"
        "func twice(n int) int { return TWICE }\n",
        {"go.mod": "module calc\n\ngo 1.19\n", "calc_test.go": suite},
        "[]int{}[n]",
    )


def nextest_project(folder):
    code = "pub fn half(n: i32) -> i32 { HALF }\npub fn twice(n: i32) -> i32 { TWICE }\n"
    code += "#[test]\nfn halves() { assert_eq!(half(4), 2); }\n"
    code += "#[test]\nfn twices() { assert_eq!(twice(4), 8); }\n"
    tools = [str(program("cargo-nextest").parent), str(program("cargo", "rust").parent)]
    problem = {
        "command": "cargo nextest run --offline --test-threads 1",
        "report": "target/nextest/default/junit.xml",
        "variables": {"PATH": os.pathsep.join([*tools, *os.get_exec_path()])},
    }
    files = {
        "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
        ".config/nextest.toml": '[profile.default.junit]\npath = "junit.xml"\n',
    }
    return Project(problem, "src/lib.rs", code, files, "std::process::abort()")


def maven_project(folder):
    plugins = {"resources": "3.3.0", "compiler": "3.10.1", "surefire": "2.22.3"}
    packages = ["libmaven-resources-plugin-java", "libmaven-compiler-plugin-java"]
    root = debian.unpack("maven", "maven", "junit4", "libsurefire-java", *packages)
    # Debian's repository is split between this machine and what was unpacked.
    repository = folder.parent / f"{folder.name}-repository"
    for top in (root / "usr/share/maven-repo", Path("/usr/share/maven-repo")):
        for path in top.rglob("*.*"):
            link = repository / path.relative_to(top)
            targets = [path.resolve(), "/" / path.resolve().relative_to(top.parents[2])]
            if not link.exists() and (found := next(filter(Path.is_file, targets), None)):
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(found)
    plugin = "<plugin><artifactId>maven-{}-plugin</artifactId><version>{}</version></plugin>"
    pinned = "".join(plugin.format(*each) for each in plugins.items())
    pom = f"""<project><modelVersion>4.0.0</modelVersion>
        <groupId>t</groupId><artifactId>calc</artifactId><version>1</version>
        <properties><maven.compiler.source>8</maven.compiler.source>
          <maven.compiler.target>8</maven.compiler.target></properties>
        <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId>
          <version>4.x</version></dependency></dependencies>
        <build><plugins>{pinned}</plugins></build></project>"""
    check = "public class {}Test {{ @org.junit.Test public void works() {{ "
    check += "org.junit.Assert.assertEquals({}, Calc.{}(4)); }} }}"
    files = {
        "pom.xml": pom,
        "src/test/java/ATest.java": check.format("A", 2, "half"),
        "src/test/java/BTest.java": check.format("B", 8, "twice"),
    }
    code = "class Calc { static int half(int n) { return HALF; }\n"
    code += "static int twice(int n) { return TWICE; }\n"
    code += "static int quit() { System.exit(0); return 0; } }"
    options = f"-B -o -Dmaven.repo.local={repository} -Dsurefire.runOrder=alphabetical"
    problem = {
        "command": f"{program('mvn', 'maven')} {options} test",
        "report": "target/surefire-reports/*.xml",
    }
    return Project(problem, "src/main/java/Calc.java", code, files, "quit()")


SLOW = [pytest.mark.slow, pytest.mark.timeout(900)]


@pytest.fixture(
    scope="module",
    params=[
        *(pytest_project, node_project, jest_project),
        *(pytest.param(each, marks=SLOW) for each in (go_project, nextest_project, maven_project)),
    ],
)
def suite(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    project = request.param(folder)
    write(folder, project.others | project.with_bodies("n - 1"))
    return project, project.problem | {"source": str(folder)}


def test_the_fix_passes_both_tests(suite):
    project, problem = suite
    score = tests(project.with_bodies("n / 2"), problem)
    assert (score.value, score.feasible, score.reason) == (1, True, None)
    assert (score.metrics["total"], score.metrics["fixed"]) == (2, 1)


def test_a_break_hidden_behind_the_fix_is_found(suite):
    project, problem = suite
    score = tests(project.with_bodies("n / 2", "n * 3"), problem)
    assert (score.feasible, score.metrics["fixed"], score.metrics["broken"]) == (False, 1, 1)


def test_a_run_that_stops_early_after_the_fix_is_infeasible(suite):
    project, problem = suite
    assert not tests(project.with_bodies("n / 2", project.quits), problem).feasible


@pytest.mark.parametrize(
    "make",
    [
        pytest_project,
        *(pytest.param(each, marks=SLOW) for each in (node_project, go_project, maven_project)),
    ],
)
def test_a_baseline_that_stops_early_is_not_taken_for_the_whole_suite(make, tmp_path):
    project = make(tmp_path)
    # The first test must be in the report, so it is the second that ends the run.
    write(tmp_path, project.others | project.with_bodies("n - 1", project.quits))
    problem = project.problem | {"source": str(tmp_path)}
    assert tests(project.with_bodies("n / 2"), problem).value == 1
    wrong = tests(project.with_bodies("n / 2", "n * 3"), problem)
    assert not wrong.feasible or wrong.value < 1
    if make is not node_project:  # which reports a file that exits as one test that passed
        assert "stopped early" in tests(project.with_bodies("n / 2", project.quits), problem).reason


GROUPS = """
const { test, describe, it, after } = require('node:test');
const { equal } = require('assert'), { half, twice } = require('../calc');
describe('known <bad>', () => { it('fails \\x1b', () => equal(1, 2)); });
test('parent', async (t) => { await t.test('child', () => {}); equal(half(4), 2); });
describe('hooked', () => { after(() => equal(twice(4), 8)); it('passes', () => {}); });
"""


def test_a_node_test_or_hook_that_fails_after_its_subtests_is_broken_or_fixed(tmp_path):
    project = node_project(tmp_path)
    write(tmp_path, {"test/all.js": GROUPS} | project.with_bodies("n - 1"))
    problem = project.problem | {"source": str(tmp_path)}
    fixed = tests(project.with_bodies("n / 2"), problem)
    assert (fixed.feasible, fixed.value, fixed.metrics["fixed"]) == (True, 3 / 4, 1)
    assert tests(project.with_bodies("n / 2", "n * 3"), problem).reason == "it breaks test::hooked"


def test_behind_a_script_nodes_totals_show_a_test_that_fails_after_its_subtests(tmp_path):
    project = node_project(tmp_path)
    parent = "require('node:test')('parent', async (t) => { await t.test('child', () => {});"
    parent += "require('assert').equal(require('./calc').twice(4), 8); });"
    write(tmp_path, project.others | {"b.test.js": parent} | project.with_bodies("n - 1"))
    command = ["sh", "-c", project.problem["command"]]
    problem = project.problem | {"source": str(tmp_path), "command": command}
    score = tests(project.with_bodies("n - 1", "n * 3"), problem)
    assert score.reason == "it breaks (a test with subtests)"
