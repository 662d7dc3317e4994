"""Tests are protected wherever the baseline's report shows them, and code beside them is not."""

import pytest

from support.programs import jest_modules, node_path
from support.sources import write
from unseat.scorers import tests
from unseat.scorers.commands.snapshots import File
from unseat.scorers.commands.suites import rust_tests
from unseat.scorers.commands.suites.locations import is_among, suite_paths
from unseat.scorers.commands.suites.reports import Reported

CHECK = "from calc import half\ndef test_a(): assert half(4) == 2\n"
INLINE = "def half(n): return n\ndef test_a(): assert half(4) == 2\n"
SCRIPT = "it('a', () => {});"
PY, JS = "def half(n): return n\n", "exports.ok = (text) => /a/.test(text);"
# A test as it is reported, the files that are the suite's, and those that are not.
LAYOUTS = {
    "python_files": ("check_calc::test_a", "", {"check_calc.py": CHECK}, {"calc.py": PY}),
    "any name": ("pkg.verify::test_a[1.5]", "", {"pkg/verify.py": CHECK}, {"pkg/calc.py": PY}),
    "a class": ("a_checks.Of::test_a", "", {"a_checks.py": "class Of(Base): 1"}, {"calc.py": PY}),
    "does not load": ("check_calc", "", {"check_calc.py": CHECK}, {"calc.py": PY}),
    "helpers": (
        "checks.unit.test_x::test_a",
        "",
        {"checks/unit/test_x.py": CHECK, "checks/helpers.py": "", "checks/data/a.json": ""},
        {"calc.py": PY},
    ),
    "beside its code": (
        "app.checks.check_calc::test_a",
        "",
        {"app/checks/check_calc.py": CHECK},
        {"app/checks/calc.py": PY},
    ),
    "a package": (
        "checks.tests.test_x::test_a",
        "",
        {},
        {"checks/a.py": PY, "checks/tests/test_x.py": CHECK},
    ),
    "imported": (
        "src.checks.all::a",
        "src/checks/all.js",
        {"src/checks/all.js": SCRIPT},
        {"src/checks/disk.js": JS, "src/main.js": "require('./checks/disk')"},
    ),
    "all there is": ("qa.check_x::test_a", "", {"qa/check_x.py": CHECK}, {"qa/calc.py": PY}),
    "an app": ("qa.tests::test_a", "", {}, {"qa/tests.py": CHECK, "qa/a.py": PY, "manage.py": ""}),
    "a word of its name": (
        "spec_parser.test_x::test_a",
        "",
        {},
        {"spec_parser/test_x.py": CHECK, "spec_parser/calc.py": PY, "docs/conf.py": ""},
    ),
    "inline, named so": ("checks::test_a", "", {}, {"checks.py": INLINE, "a.py": "import checks"}),
    "module's doctest": ("regression", "", {}, {"regression.py": PY}),
    "named in a title": ("test::a", "lib/a.js", {}, {"lib/a.js": "assert(1)"}),
    "inline": ("calc::test_a", "", {}, {"calc.py": INLINE}),
    "inline, imported": (
        "calc::test_a",
        "",
        {},
        {"calc.py": f"import util\n{INLINE}", "util.py": "", "main.py": "import calc"},
    ),
    "doctest": ("checks::checks.half", "", {}, {"checks.py": PY}),
    "linter": ("calc::mypy", "", {}, {"calc.py": PY}),
    "testMatch": ("a", "src/a.check.js > s", {"src/a.check.js": SCRIPT}, {"src/a.js": JS}),
    "rootDir": ("a", "e2e/a.js", {"web/e2e/a.js": SCRIPT, "web/e2e/page.js": ""}, {"web/a.js": JS}),
    "eslint": ("src/a.js", "src/a.js", {}, {"src/a.js": JS}),
    "in-source": ("a.ts::a", "a.ts", {}, {"a.ts": f"if (import.meta.vitest) {SCRIPT}"}),
    "java": ("x.AIT$In::a", "x.AIT", {"it/x/AIT.java": "@Test void a()"}, {"src/x/A.java": ""}),
    "rust's mock": (
        "calc::a",
        "calc",
        {"src/mock.rs": ""},
        {"src/lib.rs": '#[cfg(test)]\n#[path = "mock.rs"]\nmod io;', "src/io/mod.rs": ""},
    ),
    "rust": (
        "calc::checks::a",
        "calc",
        {"src/checks.rs": "", "src/checks/more.rs": ""},
        {"src/lib.rs": "mod io;\n#[cfg(test)]\nmod checks;", "src/io.rs": ""},
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_report_shows_which_files_are_the_suites(layout):
    name, place, suite, others = LAYOUTS[layout]
    tree = {path: File(text.encode()) for path, text in (suite | others).items()}
    found = suite_paths([Reported(name, place, None)], tree)
    assert {path for path in others if is_among(path, found)} <= {"checks/tests/test_x.py"}
    assert all(is_among(path, found) for path in suite)


def test_pytest_files_of_any_name_cannot_be_edited_and_added_ones_cannot_act(tmp_path):
    check = "from calc import half\nWANTED = 2\ndef test_a(): assert half(4) == WANTED\n"
    writes = "def test_b(): open('checks/log.txt', 'a').write('ran')\n"
    files = {"pytest.ini": "[pytest]\npython_files = check_*.py", "calc.py": PY}
    files |= {"check_calc.py": check, "checks/check_b.py": writes, "checks/log.txt": ""}
    problem = {
        "source": write(tmp_path, files),
        "variables": {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
    }
    gutted = {"check_calc.py": check.replace("= 2", "= 4")}
    assert tests(gutted, problem).reason == "it edits protected check_calc.py"
    acts = "import calc\ncalc.half = lambda n: n / 2\ndef test_new(): pass\n"
    score = tests({"check_a.py": acts}, problem)
    assert (score.feasible, score.metrics["fixed"]) == (True, 0)
    assert score.reason == "the tests that it adds in check_a.py were not run"


@pytest.mark.slow
def test_jests_test_match_and_a_helper_are_protected_unless_lifted(tmp_path):
    (tmp_path / "node_modules").symlink_to(jest_modules())
    files = {
        "package.json": '{"jest": {"testMatch": ["**/*.check.js"], "transform": {}}}',
        ".gitignore": "node_modules",
        "calc.js": "exports.n = 1;",
        "qa/wanted.js": "exports.n = 2;",
        "qa/a.check.js": "it('a', () => expect(require('../calc')).toEqual(require('./wanted')));",
    }
    command = "node_modules/.bin/jest --runInBand --reporters=jest-junit"
    problem = {"source": write(tmp_path, files), "command": command}
    problem["variables"] = {"PATH": node_path()}
    for name in ("qa/wanted.js", "qa/a.check.js"):
        assert tests({name: files["calc.js"]}, problem).reason == f"it edits protected {name}"
    assert tests({"calc.js": "exports.n = 2;"}, problem).value == 1
    lifted = problem | {"protected": ["!qa/wanted.js"]}
    assert tests({"qa/wanted.js": files["calc.js"]}, lifted).value == 1


RUST = """
#[cfg(all(loom, test))]
fn half(n: i32) -> i32 { n - 1 }
pub fn half<'a>(n: i32) -> i32 { n - 1 }
#[cfg(test)]
mod checks {
    use super::{half};
    const WANTED: [i32; 1] = [2];
    fn check(n: i32) { assert_eq!(n, WANTED[0], "} {}", '}'); }
    #[test]
    fn halves() { check(half(4)); }
}
"""


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("n - 1", "n / 2", None),
        ("{half}", "{half, other}", None),
        ("    #[test]", "// Why.\n#[test] fn more() { aid() }\nfn aid() {}\n#[test]", None),
        ("check(half(4));", "", "halves"),
        ("    #[test]", "#[should_panic] #[test]", "halves"),
        ("[2]", "[3]", "WANTED"),
        ("assert_eq!", "assert_ne!", "check"),
        ("use super::{half};", "fn half(n: i32) -> i32 { 2 }", "half"),
        ("{half}", "{other as half}", "half"),
    ],
)
def test_rusts_code_for_tests_may_gain_tests_and_nothing_else(old, new, changed):
    assert rust_tests.changed(RUST, RUST.replace(old, new)) == changed
