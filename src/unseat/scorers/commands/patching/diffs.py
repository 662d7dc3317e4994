"""Reading a unified diff as people and models write it. A hunk's counts are not relied on."""

import codecs
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

_HUNK = re.compile(r"@@+(?: *-(\d{1,9})(?:,(\d{1,9}))? +\+\d+(?:,(\d{1,9}))?)?(?:[^@]*@@+)?(.*)")
_GIT_FIELD = re.compile(
    r"((?:old|new|deleted file|new file) mode|(?:rename|copy) (?:from|to)|index"
    r"|(?:dis)?similarity index) (.*)"
)
# The envelope that OpenAI's models put around their hunks.
_ENVELOPE = re.compile(r"\*\*\* (Update File|Add File|Delete File|Move to): (.*)")
_REASONING = re.compile(r"\A\s*<think>.*?(?:</think>|\Z)", re.DOTALL)
_INDENT_OF_NAMES = re.compile(r"^([ \t]*)(?:diff --git |--- .*\n\1\+\+\+ |\*\*\* \w+ File: )", re.M)
_OTHER_EDIT = re.compile(r"\s*(?:<{5,} SEARCH|@@ -\d|\+\+\+ \S|\*\*\* \w+ File: )")
_NEXT_COMMIT = re.compile(r"From [0-9a-f]{40,64} Mon Sep 17 00:00:00 2001")
_EPOCH = re.compile(r"\t(1970-01-01 \d\d:[03]0|1969-12-31 \d\d:[03]0):00")


class PatchRejected(Exception):
    """The candidate cannot stand. The message is the reason of its infeasible Score."""


@dataclass
class Hunk:
    #: What its header says, if anything: the first old line, and how many old and new lines.
    start: int | None = None
    counts: tuple[int, int] | None = None
    #: The text after the header, which names the enclosing function.
    heading: str = ""
    #: Everything up to the next header, so also any prose that follows the hunk.
    lines: list[str] = field(default_factory=list)


@dataclass
class FileDiff:
    #: The names as written, with any prefix; None for a file that is added or removed.
    old: str | None
    new: str | None
    #: Git's extended headers, such as `rename from`.
    fields: dict[str, str] = field(default_factory=dict)
    hunks: list[Hunk] = field(default_factory=list)
    #: All of a binary patch, which is left to git.
    binary: list[str] | None = None
    #: Whether git's own header shows that the names start with a prefix.
    has_prefixes: bool = False
    #: `diff -N` dates a file that is gone to the epoch.
    is_emptied: bool = False


def parse(diff: str) -> list[FileDiff]:
    lines = _lines_of(diff)
    files: list[FileDiff] = []
    git_header: list[str] = []  # the lines since `diff --git`, until the file's names or hunks
    at = closed = 0
    while at < len(lines):
        line, file = lines[at].removesuffix("\r"), files[-1] if len(files) > closed else None
        if _NEXT_COMMIT.fullmatch(line):  # its message is no part of the last hunk
            closed, git_header = len(files), []
        elif line.startswith("diff --git "):
            old, new = _git_names(line.removeprefix("diff --git "))
            files.append(FileDiff(old, new, has_prefixes=old != new))
            git_header = [line]
        elif _are_names(lines, at, None if git_header or not file else file):
            names = _name(line[4:]), _name(lines[at + 1][4:])
            if file and git_header:
                file.old, file.new = names
            else:
                files.append(FileDiff(*names, is_emptied=bool(_EPOCH.search(lines[at + 1]))))
            git_header, at = [], at + 1
        elif envelope := _ENVELOPE.fullmatch(line):
            _open_envelope(envelope[1], envelope[2].strip(), files)
        elif file is None:
            if line.startswith("@@"):
                raise PatchRejected("a hunk comes before the lines --- and +++ that name its file")
            refuse_other_edits([line])
        elif header := _HUNK.match(line):
            counts = (int(header[2] or 1), int(header[3] or 1)) if header[1] else None
            file.hunks.append(Hunk(int(header[1]) if counts else None, counts, header[4].strip()))
            git_header = []
        elif file.binary is not None:
            file.binary.append(line)
        elif git_header and (git_field := _GIT_FIELD.fullmatch(line)):
            file.fields[git_field[1]] = _unquoted(git_field[2])
            git_header.append(line)
        elif git_header and line.startswith(("GIT binary patch", "Binary files ")):
            file.binary, git_header = [*git_header, line], []
        else:
            file.hunks = file.hunks or [Hunk()]
            file.hunks[-1].lines.append(lines[at])
            git_header = []
        at += 1
    if not files:
        raise PatchRejected("it has no lines --- and +++ that name a file")
    return files


def _lines_of(diff: str) -> list[str]:
    """Without a model's reasoning, which may hold drafts, or the indentation of the whole diff."""
    diff = _REASONING.sub("", diff.removeprefix("\ufeff"))
    indent = min(_INDENT_OF_NAMES.findall(diff), key=len, default="")
    lines = [line.removeprefix(indent) for line in diff.removesuffix("\n").split("\n")]
    marks = [line.rstrip() for line in lines]
    if marks.count("*** Begin Patch") > marks.count("*** End Patch"):
        raise PatchRejected("it is cut off before *** End Patch")
    return lines


def refuse_other_edits(prose: Iterable[str]) -> None:
    """To pass over them would be to apply a part."""
    if edit := next(filter(_OTHER_EDIT.match, prose), None):
        raise PatchRejected(f"{edit.strip()!r:.80} begins an edit that is no part of the diff")


def _are_names(lines: list[str], at: int, open_file: FileDiff | None) -> bool:
    """Not so where a hunk, by its counts, goes on to replace a line `-- a` with `++ b`."""
    if not (lines[at].startswith("--- ") and "".join(lines[at + 1 : at + 2]).startswith("+++ ")):
        return False
    hunk = open_file.hunks[-1] if open_file and open_file.hunks else None
    if hunk is None or hunk.counts is None:
        return True
    old, new = (sum(line[:1] != other for line in hunk.lines) for other in "+-")
    hunk_follows = "".join(lines[at + 2 : at + 3]).startswith("@@")
    return old >= hunk.counts[0] or new >= hunk.counts[1] or hunk_follows


def _open_envelope(action: str, path: str, files: list[FileDiff]) -> None:
    if action == "Move to" and files:
        files[-1].fields |= {"rename from": (files[-1].old or "")[2:], "rename to": path}
    else:
        old = None if action == "Add File" else f"a/{path}"
        files.append(FileDiff(old, None if action == "Delete File" else f"b/{path}"))


def _git_names(both: str) -> tuple[str, str]:
    """They are equally long, unless the file is renamed, and then other lines give them."""
    half = len(both) // 2
    return _unquoted(both[:half]), _unquoted(both[half + 1 :])


def _name(text: str) -> str | None:
    name = _unquoted(text.partition("\t")[0].strip())
    name = re.sub(r" +\d{4}-\d\d-\d\d \d\d:\d\d.*", "", name)
    return None if name.endswith("/dev/null") else name


def _unquoted(name: str) -> str:
    """Git puts a name with unusual characters in quotes, with C's escapes for its bytes."""
    if len(name) > 1 and name[0] == name[-1] == '"':
        return os.fsdecode(codecs.decode(name[1:-1].encode(), "unicode_escape").encode("latin-1"))
    return name
