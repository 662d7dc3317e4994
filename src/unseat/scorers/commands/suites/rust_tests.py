"""Rust's tests, which live among the code: `#[test]` functions and what is `#[cfg(test)]`."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

_TOKEN = re.compile(
    r"""//.*|/\*(?s:.*?)\*/|b?r(#*)"(?s:.*?)"\1|"(?:[^"\\]|\\(?s:.))*"|'(?:[^'\\]|\\.)'|\w+|\S"""
)
# These match tokens that are joined by spaces.
_TEST = re.compile(r"# \[ (?:\w+ : : )*(?:\w*test|test_case)\b")
# With a further condition, only a module: a function is then a variant of the code.
_FOR_TESTS = re.compile(
    r"# (?:! )?\[ cfg \( (?:test \)|all \( (?:[^()]* , )?test\b.*\] (?:pub )?mod )"
)
_NAME = re.compile(
    r"\b(?:fn|const(?! fn)|static(?: mut)?|struct|enum|type|mod|as|macro_rules !) (\w+)"
)
_PLAIN_USE = re.compile(r"(?:# \[[^\]]*\] )*(?:pub (?:\( \w+ \) )?)?use (?!.* as )")


def changed(old: str, new: str) -> str | None:
    """The name of a test, or of code for tests, that an edit changes, removes or shadows."""
    before, after = (list(_for_tests(_tokens(text))) for text in (old, new))
    used = set(" ".join(before).split())
    added = (item for item in after if item not in before and not _TEST.search(item))
    shadowing = [item for item in added if _name(item) in used]
    return next(map(_name, [*(item for item in before if item not in after), *shadowing]), None)


def modules(name: str, text: str) -> Iterator[str]:
    """Where the modules may be that a file declares for tests alone: `#[cfg(test)] mod checks;`."""
    path = PurePosixPath(name)
    folder = path.parent if path.stem in ("lib", "main", "mod") else path.with_suffix("")
    for item in _for_tests(_tokens(text)):
        if module := re.search(r"\bmod (\w+) ;$", item):
            if stated := re.search(r'\[ path = "(.*?)"', item):
                yield str(path.parent / stated[1])  # it may be a mock of the module of that name
            else:
                yield from (str(folder / f"{module[1]}{ending}") for ending in (".rs", ""))


def _for_tests(tokens: list[str], is_inside: bool = False) -> Iterator[str]:
    """Each item that is there for tests, with its attributes. A block gives its own items."""
    for head, body in _items(tokens):
        text = " ".join(head)
        is_for_tests = is_inside or bool(_FOR_TESTS.search(text) or _TEST.search(text))
        if _PLAIN_USE.match(text):
            continue
        if "fn" not in head and ("mod" in head or "impl" in head or _TEST.search(" ".join(body))):
            yield from [text] if is_for_tests and not body else ()
            yield from _for_tests(body[1:-1], is_for_tests)
        elif is_for_tests and head != [";"]:
            yield " ".join(head + body)


def _items(tokens: list[str]) -> Iterator[tuple[list[str], list[str]]]:
    """Each as what stands before its braces, and the braces with all in them."""
    start, opening, depth = 0, None, 0
    for at, token in enumerate(tokens):
        if token == "{" and not depth and "use" not in tokens[start:at]:
            opening = at
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if not depth and (token == ";" or opening is not None):
            middle = at + 1 if opening is None else opening
            yield tokens[start:middle], tokens[middle : at + 1]
            start, opening = at + 1, None


def _tokens(text: str) -> list[str]:
    return [token[0] for token in _TOKEN.finditer(text) if not token[0].startswith(("//", "/*"))]


def _name(item: str) -> str:
    return found[1] if (found := _NAME.search(item)) else item[:40]
