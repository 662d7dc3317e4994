"""What a patch may not touch: the tests that judge it, and what decides how they run."""

import ast
import contextlib
import difflib
import doctest
import re
import warnings
from collections.abc import Collection, Iterator, Sequence
from pathlib import PurePosixPath

from pathspec import PathSpec

from unseat.scorers.commands.suites import rust_tests
from unseat.scorers.commands.suites.reports import dotted

_SCRIPTS = ("js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts")
_SCRIPT_STEMS = (
    "*.test",
    "*.spec",
    "*[-_]test",
    "test",
    "test-*",
    "*.e2e-spec",
    "spec/**/*[sS]pec",
)
#: A patch may add such files, and add tests to them.
TEST_FILES = (
    *("tests", "test", "test_*.py", "*_test.py", "*_tests.py", "tests.py"),
    *("__tests__", "__snapshots__", "__mocks__", "__fixtures__", "*.snap"),
    *(f"{stem}.{kind}" for stem in _SCRIPT_STEMS for kind in _SCRIPTS),
    *("*_test.go", "testdata", "tests.rs", "*_test.rs", "*_tests.rs"),
    *("**/src/*Test/", "**/src/testFixtures/"),
)
SET_UP_FILES = (
    *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"),
    *("pyproject.toml", "tox.ini", "setup.cfg"),
    # What would stand in for pytest, or be loaded into it before any test runs.
    *(f"{top}/{name}" for top in ("", "/src") for name in ("pytest", "pytest.py", "_pytest")),
    *(f"{top}/{name}" for top in ("", "/src") for name in ("pluggy", "pluggy.py")),
    *("sitecustomize*", "usercustomize*", "*.dist-info", "*.egg-info", "*.pyc"),
    *("package.json", ".npmrc", "node_modules", ".mocharc*", ".babelrc*", "babel.config.*"),
    *("jest.config.*", "jest.setup.*", "vitest.config.*", "vitest.setup.*", "vite.config.*"),
    *(f"setupTests.{kind}" for kind in _SCRIPTS),
    *("go.mod", "go.work"),
    *("Cargo.toml", ".cargo", "nextest.toml", "rust-toolchain*"),
    *("pom.xml", ".mvn", "mvnw", "*.gradle", "*.gradle.kts", "gradle.properties", "gradlew"),
)
_ACTS_ON_OTHERS = re.compile(r"autouse|pytestmark|__test__|set_?up|tear_?down", re.IGNORECASE)
_NEW_TEST = re.compile(r"\b(?:test|it|describe)(?:\.each)?\s*[(`]|\bfunc Test|@\w*Test\b|test\]")
_IMPORT = re.compile(r'\s*(?:$|import\b|use\b|"[\w./-]+"$|(?:const|let|var) .*\brequire\()')


def spec_of(*patterns: str) -> PathSpec:  # type: ignore[type-arg]
    return PathSpec.from_lines("gitignore", patterns)


def only_adds_tests(name: str, old: bytes, new: bytes) -> bool:
    """Whether an edit to a test file leaves every test in it as it was."""
    if name.endswith(".py"):
        before, after = _parsed(old), _parsed(new)
        return bool(before and after and _extends(before.body, after.body))
    had, has = (text.decode(errors="replace").splitlines() for text in (old, new))
    return all(
        change == "equal"
        or (change == "insert" and _NEW_TEST.search("\n".join(has[start:end])))
        or all(map(_IMPORT.match, had[was:until] + has[start:end]))
        for change, was, until, start, end in difflib.SequenceMatcher(None, had, has).get_opcodes()
    )


def changed_inline_test(name: str, old: bytes, new: bytes, tests: Collection[str]) -> str | None:
    """A test that lives among the code, such as a doctest, which this edit changes or removes."""
    path = PurePosixPath(name)
    texts = [text.decode(errors="replace") for text in (old, new)]
    if path.suffix == ".rs":
        return rust_tests.changed(*texts)
    names = [f".{dotted(test).partition('[')[0]}" for test in tests]
    if path.suffix != ".py":
        is_test = any(each.endswith(f".{path.name}") for each in names)
        return path.name if is_test and not _keeps_examples(*texts) else None
    before, after = _parsed(old), _parsed(new)
    module = path.parent.name if path.stem == "__init__" else path.stem
    if before is None or after is None:
        return None  # its tests will fail
    now = dict(_definitions(after, module))
    for title, node in _definitions(before, module):
        if title in now and any(each.endswith(f".{title}") for each in names):
            examples = [ast.get_docstring(each) or "" for each in (node, now[title])]
            is_test_function = ">>>" not in examples[0] and isinstance(node, _FUNCTIONS)
            if not _keeps_examples(*examples) or (is_test_function and not _same(node, now[title])):
                return title
    return None


_FUNCTIONS = ast.FunctionDef | ast.AsyncFunctionDef
_Definition = ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef


def _definitions(node: _Definition, title: str) -> Iterator[tuple[str, _Definition]]:
    yield title, node
    statements: list[ast.AST] = list(node.body)
    for child in statements:
        if isinstance(child, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            yield from _definitions(child, f"{title}.{child.name}")
        elif isinstance(child, ast.If | ast.Try | ast.ExceptHandler):
            statements += ast.iter_child_nodes(child)


def _keeps_examples(old: str, new: str) -> bool:
    """New examples may follow the old ones, but not come first and prepare the ground."""
    try:
        before, after = (
            [(e.source, e.want, e.options) for e in doctest.DocTestParser().get_examples(text)]
            for text in (old, new)
        )
    except ValueError:
        return True  # doctest itself will refuse it
    return after[: len(before)] == before


def _extends(old: Sequence[ast.stmt], new: Sequence[ast.stmt]) -> bool:
    """Whether `new` is `old` in order, with more imports and with definitions of unused names."""
    waiting = [node for node in old if not isinstance(node, ast.Import | ast.ImportFrom)]
    imported, taken = _imports(old), set(re.findall(r"\w+", "\n".join(map(ast.unparse, old))))
    if not imported <= _imports(new) or any(name in taken for name, _ in _imports(new) - imported):
        return False
    for node in new:
        if isinstance(node, ast.Import | ast.ImportFrom):
            continue
        if waiting and (_same(waiting[0], node) or _extends_class(waiting[0], node)):
            del waiting[0]
            continue
        names = [ast.unparse(target) for target in getattr(node, "targets", [])]
        names = names or [getattr(node, "name", "")]
        if not all(name.isidentifier() and name not in taken for name in names):
            return False
        if not isinstance(node, ast.ClassDef) and _ACTS_ON_OTHERS.search(_head(node)):
            return False
    return not waiting


def _extends_class(old: ast.stmt, new: ast.stmt) -> bool:
    if isinstance(old, ast.ClassDef) and isinstance(new, ast.ClassDef):
        return _head(old) == _head(new) and _extends(old.body, new.body)
    return False


def _head(node: ast.stmt) -> str:
    """A statement's decorators and first line; of a test, whose name is free, only the former."""
    lines = ast.unparse(node).splitlines()
    is_test = isinstance(node, _FUNCTIONS) and node.name.startswith("test")
    return "\n".join(lines[: len(getattr(node, "decorator_list", ())) + (not is_test)])


def _imports(statements: Sequence[ast.stmt]) -> set[tuple[str, str]]:
    """Each name that they bind, with where it comes from."""
    return {
        (alias.asname or alias.name, f"{getattr(node, 'module', '')}:{alias.name}")
        for node in statements
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    }


def _same(one: ast.AST, other: ast.AST) -> bool:
    return ast.dump(one) == ast.dump(other)


def _parsed(source: bytes) -> ast.Module | None:
    with (
        contextlib.suppress(SyntaxError, ValueError, RecursionError, MemoryError),
        warnings.catch_warnings(action="ignore"),
    ):
        return ast.parse(source)
    return None
