"""Where a suite's tests live, whatever their files are called, as far as its report shows."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import PurePosixPath

from unseat.scorers.commands.snapshots import Tree
from unseat.scorers.commands.suites import rust_tests
from unseat.scorers.commands.suites.protection import SET_UP_FILES, TEST_FILES, spec_of
from unseat.scorers.commands.suites.reports import Reported

# In these languages a report names a test's module or class, and not its file.
_NAMED_BY_MODULE = (".py", ".java", ".kt", ".scala", ".groovy")
# Their tests stand among other text, which a patch may change.
_MIXED = (".rs", ".md", ".rst", ".txt")
_WORD = (
    "(?:(?:unit)?tests?|testing|testsuite|checks?|specs?|e2e|qa|t|suites?"
    "|acceptance|regression|integration|functional)"
)
_TEST_WORD = re.compile(rf"(?:.*[-_.])?{_WORD}(?:[-_.].*)?", re.IGNORECASE)
# One such word among others is not enough: `spec_parser` and `spell_check` are packages.
_TEST_FOLDER = re.compile(
    rf"(?:[-_.]*{_WORD})+_*|(?:.*[-_.])?(?:tests?|e2e)(?:[-_.].*)?", re.IGNORECASE
)
_HOLDS_TESTS = re.compile(
    r"""(?<![.\w])(?:test|it|describe|suite|expect|TEST\w*)[\w.]* ?[(`'"]"""
    r"|\bDeno\.test|@\w*Test\b"
)
_CODE = re.compile(r".*\.(?:py|[cm]?[jt]sx?|go|rs|java|kt|rb|php|c|cc|cpp)")
_IMPORT = re.compile(r"^[ \t]*(?:from|import) (.*)", re.MULTILINE)


def suite_paths(cases: Iterable[Reported], tree: Tree) -> set[str]:
    """Files and folders of tests that the default patterns miss."""
    usual = spec_of(*TEST_FILES)
    reported = set(_reported_files(cases, tree))
    files = {name for name in reported if not usual.match_file(name)}
    files -= _code_among(files, tree)
    declared = (
        module
        for name, file in tree.items()
        if name.endswith(".rs") and b"cfg(" in file.content
        for module in rust_tests.modules(name, _text(tree, name))
    )
    everywhere = files | set(filter(usual.match_file, reported))
    return {*files, *declared, *_test_folders(everywhere, tree)}


def is_among(name: str, paths: Collection[str]) -> bool:
    return name in paths or any(str(folder) in paths for folder in PurePosixPath(name).parents)


def _reported_files(cases: Iterable[Reported], tree: Tree) -> Iterator[str]:
    """A linter reports on source files too, so a file must also show a test."""
    by_ending: dict[str, list[str]] = defaultdict(list)
    for name in tree:
        path = PurePosixPath(name)
        is_module = path.suffix in _NAMED_BY_MODULE
        parts = path.with_suffix("").parts if is_module else path.parts
        for start in range(len(parts)):
            by_ending[("." if is_module else "/").join(parts[start:])].append(name)
    tests: dict[str, set[str]] = defaultdict(set)
    for case in cases:
        group, _, title = case.name.partition("::")
        for said in (case.place.partition(" > ")[0], group, title):
            said = said.removeprefix("./")
            if "." in said and (said in tree or len(by_ending.get(said, ())) == 1):
                tests[said if said in tree else by_ending[said][0]].add(title)
        parts = (*re.split(r"[.$]", group), title.partition("[")[0])
        for end in range(1, len(parts) + 1):
            for name in by_ending.get(".".join(parts[:end]).strip("."), ()):
                tests[name].update(parts[end : end + 1] if parts[-1] else [""])
    for name, titles in tests.items():
        text = _text(tree, name)
        if name.endswith(".py"):
            # A doctest's title is no function's. A module that failed to load has none.
            defined = re.findall(r"^(?:async def|def|class) (\w+)", text, re.MULTILINE)
            has_tests = any(each.lower().startswith("test") for each in defined)
            if titles.intersection(defined) or ("" in titles and has_tests):
                yield name
        elif not (name.endswith(_MIXED) or "import.meta.vitest" in text) and (
            _HOLDS_TESTS.search(text) or ("assert" in text and _is_named_as_tests(name))
        ):
            yield name


def _code_among(files: Collection[str], tree: Tree) -> set[str]:
    """The Python modules that hold code beside their tests, as `python_files = *.py` allows."""
    modules = [name for name in files if name.endswith(".py")]
    if not modules:
        return set()
    usual = spec_of(*TEST_FILES, "conftest.py")
    imports = {
        name: set(re.findall(r"\w+", " ".join(_IMPORT.findall(_text(tree, name)))))
        for name in tree
        if name.endswith(".py")
    }
    code = [n for n in imports if not (n in files or usual.match_file(n) or _is_named_as_tests(n))]
    imported = {word for name in code for word in imports[name]}
    own = {part.removesuffix(".py") for name in imports for part in name.split("/")}
    plain = {name for name in modules if not _is_named_as_tests(name)}
    # A file of tests takes what it tests from the project, and no code takes anything from it.
    used = {name for name in modules if PurePosixPath(name).stem in imported}
    if any(name in used or not imports[name] & own for name in plain):
        return plain | used
    return used


def _test_folders(files: Collection[str], tree: Tree) -> set[str]:
    """Those named for tests that hold some, or begin the path to some, away from their code."""
    found: set[PurePosixPath] = set()
    with_code: set[PurePosixPath] = set()
    for path in map(PurePosixPath, files):
        folders = [folder for folder in path.parents if _TEST_FOLDER.fullmatch(folder.name)]
        # `checks/tests/a.py` may well test the package `checks`.
        found.update(f for f in folders[:1] if f == path.parent or len(f.parts) == 1)
        subject = re.sub(
            r"(?i)^(?:test|check|spec)s?[-_.]|[-_.](?:test|check|spec)s?$", "", path.stem
        )
        beside = str(path.with_name(subject + path.suffix))
        # `qa/tests.py` has the tests of the package `qa`, as in a Django app.
        if (beside in tree and beside not in files) or path.name == "tests.py":
            with_code.update(path.parents)
    unusual = (folder for folder in found - with_code if folder.name not in TEST_FILES)
    return {str(folder) for folder in unusual if _stands_apart(folder, files, tree)}


def _stands_apart(folder: PurePosixPath, files: Collection[str], tree: Tree) -> bool:
    """Whether there is code outside a folder for it to test, and none of that imports from it."""
    suite = spec_of(*TEST_FILES, *SET_UP_FILES, "/setup.py")
    outside = (n for n in tree if _CODE.fullmatch(n) and not n.startswith(f"{folder}/"))
    code = [name for name in outside if not (name in files or suite.match_file(name))]
    word = re.escape(folder.name)
    imports = re.compile(rf"""(?m)^[ \t]*(?:from|import) [\w., ]*\b{word}\b|/{word}(?:/\S*)?["']""")
    return bool(code) and not any(imports.search(_text(tree, name)) for name in code)


def _is_named_as_tests(name: str) -> bool:
    return any(map(_TEST_WORD.fullmatch, name.split("/")))


def _text(tree: Tree, name: str) -> str:
    return tree[name].content.decode(errors="replace")
