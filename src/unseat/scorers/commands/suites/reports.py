"""JUnit XML reports as a list of cases, and patterns that name tests."""

import fnmatch
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from unseat.scorers.commands.patching.diffs import PatchRejected

_MAX_REPORT_BYTES = 100_000_000
_CHARACTERS_KEPT = 500
# gtest and CTest say in an attribute that a test did not run or failed, and may add no element.
_NOT_RUN = {"notrun", "disabled", "skipped", "suppressed", "ignored"}
_FAILED = {"fail", "failed", "failure", "error"}
_ADDRESS = re.compile(r"(?<= at )0x[0-9a-f]{6,}")


class Reported(NamedTuple):
    name: str
    #: Its file and the suites around it, which tell it from its namesakes.
    place: str
    #: None if it passed, else what went wrong.
    fault: str | None
    skipped: bool = False
    #: It passed though it was marked to fail, which a runner may report as a failure.
    unexpected: bool = False
    #: It stands for what a suite, or a test that has subtests, does outside those.
    is_group: bool = False
    #: It failed, and then passed when the runner itself tried it again.
    is_flaky: bool = False


def read_reports(paths: Iterable[Path], without_paths: Callable[[str], str]) -> list[Reported]:
    """Every case, at any depth. `without_paths` takes out what differs from run to run."""
    cases: list[Reported] = []
    for path in paths:
        if path.stat().st_size > _MAX_REPORT_BYTES:
            raise PatchRejected(f"the report {path.name} is over {_MAX_REPORT_BYTES:,} bytes")
        parser = ElementTree.XMLParser(target=ElementTree.TreeBuilder(insert_comments=True))
        try:
            root = ElementTree.parse(path, parser).getroot()
            if root.tag not in ("testsuites", "testsuite"):
                raise ValueError(f"it starts with <{root.tag}>")
            found = [*_cases(root, ()), *_unlisted_failures(root)]
        except (SyntaxError, ValueError, LookupError, RecursionError) as error:
            raise PatchRejected(f"the report {path.name} is not JUnit XML: {error}") from None
        for case in found:
            name, place = (_ADDRESS.sub("0x", without_paths(text)) for text in case[:2])
            cases.append(Reported(name, place, case.fault and without_paths(case.fault), *case[3:]))
    return cases


def matching(pattern: str, tests: Iterable[str]) -> list[str]:
    """The tests that a pattern names: by function, class, file or folder, with `*` and `?`."""
    glob = dotted(pattern).strip(".").replace("[", "[[]")
    afters = ("", ".*", "[[]*", " (*)")
    forms = (f"{before}{glob}{after}" for before in ("", "*.") for after in afters)
    wanted = re.compile("|".join(map(fnmatch.translate, forms)))
    return [test for test in tests if wanted.match(dotted(test))]


def dotted(name: str) -> str:
    """One spelling for pytest's `tests/test_a.py::test_b` and a report's `tests.test_a::test_b`."""
    return re.sub(r"\.py::|::|/", ".", name.removesuffix(".py"))


def _cases(suite: Element, outer: tuple[str, ...]) -> list[Reported]:
    suites = (*outer, suite.get("name", "")) if suite.tag == "testsuite" else outer
    cases: list[Reported] = []
    for element in suite:
        if element.tag in ("testsuite", "testsuites"):
            cases += _cases(element, suites)
        elif element.tag in ("error", "failure"):  # of the suite itself, as from its set-up
            cases.append(Reported(" > ".join(suites) or "(suite)", "", _message(element)))
        elif element.tag == "testcase":
            parts = dict.fromkeys(element.get(key, "").strip() for key in ("classname", "name"))
            place = " > ".join(filter(None, [element.get("file") or suite.get("file"), *suites]))
            name = "::".join(filter(None, parts)) or "(unnamed)"
            is_flaky = any(each.tag in ("flakyFailure", "flakyError") for each in element)
            case = Reported(
                name, place, *_outcome(element), element.get("group") == "true", is_flaky
            )
            if not any(parts) and not case.fault:
                continue  # what pytest leaves of a test in which it was stopped
            # pytest has no namesakes. It lists a test again for its teardown, and for each rerun.
            is_again = suites == ("pytest",) or "failed on teardown" in (case.fault or "")
            if is_again and cases and cases[-1][:2] == case[:2]:
                cases[-1] = max(cases[-1], case, key=lambda c: (bool(c.fault), not c.skipped))
            else:
                cases.append(case)
    return cases


def _outcome(case: Element) -> tuple[str | None, bool, bool]:
    said = {case.get(key, "").lower() for key in ("status", "result")}
    skip = case.find("skipped")
    problem = next((each for each in case if each.tag in ("failure", "error")), None)
    if problem is not None and _message(problem).startswith("[XPASS(strict)]"):
        return None, False, True
    # Node's `todo` is an expected failure.
    if problem is not None and (skip is None or skip.get("type") != "todo"):
        return _message(problem), False, False
    if skip is not None or said & _NOT_RUN:
        why = None if skip is None else skip.get("message")
        return f"skipped: {why or 'no reason given'}"[:_CHARACTERS_KEPT], True, False
    return ("failed" if said & _FAILED else None), False, False


def _message(problem: Element) -> str:
    message, text = problem.get("message", ""), (problem.text or "").strip()
    if message.lower() not in ("", "collection failure", "failed", "test failed"):
        return message[:_CHARACTERS_KEPT]
    half = _CHARACTERS_KEPT // 2
    return (text if len(text) <= 2 * half else f"{text[:half]}...{text[-half:]}") or "failed"


def _unlisted_failures(root: Element) -> Iterator[Reported]:
    """Node's own reporter lists a test with subtests as a suite, so only a total shows it fail."""
    comments = (e.text or "" for e in root if not isinstance(e.tag, str))
    totals = [int(found[1]) for c in comments if (found := re.fullmatch(r" fail (\d+) ", c))]
    failed = [e for e in root.iter() if e is not root and e.find(".//failure") is not None]
    listed = sum(not (e.tag == "testcase" and e.find("skipped") is not None) for e in failed)
    if totals and root.find("testsuite") is not None:
        fault = "it failed outside its subtests; see the output" if totals[0] > listed else None
        yield Reported("(a test with subtests)", "", fault, is_group=True)
