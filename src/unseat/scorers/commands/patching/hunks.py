"""Finding each hunk's one place in a file. A change that has none refuses the whole diff."""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from unseat.scorers.commands.patching.bodies import Line, body_of
from unseat.scorers.commands.patching.diffs import Hunk, PatchRejected

# Exactly first; then as a diff that was pasted or converted has the file's lines.
_READINGS: tuple[Callable[[str], str], ...] = (
    lambda line: line.removesuffix("\n"),
    lambda line: line.removeprefix("\ufeff").rstrip(),
)


class Edit(NamedTuple):
    start: int
    end: int
    added: list[str]


def patched(
    text: str, hunks: Sequence[Hunk], *, converted: bool, history: list[list[Edit]] | None = None
) -> str:
    """`converted` says that an editor changed the diff's line endings, which then tell nothing.

    `history` has the edits of the diff's earlier sections for this file, and gains these.
    """
    history = [] if history is None else history
    lines = re.findall(r"[^\n]*\n|[^\n]+", text)
    is_crlf = text.count("\r\n") * 2 > len(lines)
    readings = [[read(line) for line in lines] for read in _READINGS]
    edits: list[Edit] = []
    shift, known = 0, set(readings[-1])
    headings: list[str] = []
    for number, hunk in enumerate(hunks, 1):
        body = body_of(hunk, known)
        # Headers with no lines between them name a class, and then a method in it.
        is_stacked = number > 1 and not hunks[number - 2].lines
        headings = [*filter(None, headings * is_stacked), hunk.heading]
        if all(line.mark == " " for line in body):
            continue
        old = [line.text for line in body if line.mark != "+"]
        try:
            start, is_exact = _place(hunk, headings, old, readings, shift, history)
        except PatchRejected as cause:
            raise PatchRejected(f"hunk {number} {cause}") from None
        shift = shift if hunk.start is None or not old else start - (hunk.start - 1)
        if converted or (is_crlf and not is_exact):
            ending = "\r\n" if is_crlf else "\n"
            body = [Line(mark, re.sub(r"\r?\n\Z|\r\Z", ending, line)) for mark, line in body]
        edits += _edits(body, start)
    result: list[str] = []
    done = 0
    edits.sort(key=lambda edit: edit[:2])
    for at, edit in enumerate(edits):
        if edit.start < done or edit in edits[at + 1 : at + 2]:
            raise PatchRejected(f"two hunks change line {edit.start + 1}")
        if history and edit.added and _is_made(edit, history[-1]):
            raise PatchRejected(f"two sections add the same lines at line {edit.start + 1}")
        result += lines[done : edit.start] + edit.added
        done = edit.end
    history.append(edits)
    *most, last = result + lines[done:] or [""]
    return "".join(line if line.endswith("\n") else f"{line}\n" for line in most) + last


def _place(
    hunk: Hunk,
    headings: list[str],
    old: list[str],
    readings: list[list[str]],
    shift: int,
    history: list[list[Edit]],
) -> tuple[int, bool]:
    """Where its old lines start, and whether they are there to the last character."""
    if not old:
        size = len(readings[0])
        if size and (hunk.start is None or hunk.start > size or (hunk.counts or [0])[0]):
            raise PatchRejected("has no context to place it by")
        if _moved(hunk.start or 0, history) != (hunk.start or 0):
            raise PatchRejected("has no context, and an earlier section moved its line")
        return (min(size, hunk.start or 0), False)
    for read, lines in zip(_READINGS, readings, strict=True):
        wanted = [read(line) for line in old]
        starts = (at for at, line in enumerate(lines) if line == wanted[0])
        found = [at for at in starts if lines[at : at + len(wanted)] == wanted]
        stated = [] if hunk.start is None else [hunk.start - 1 + shift, hunk.start - 1]
        block = _block(headings, lines)
        under = [at for at in found if at in block]
        # A line number above the function that the same header names is a guess.
        stated = [at for at in stated if at in found and not (under and at < block.start)]
        # A later section may count lines as the file was, or as the earlier ones left it.
        moved = [_moved(hunk.start - 1, history)] if hunk.start and history else []
        best = list({*stated[:1], *(at for at in moved if at in found)}) or under
        if len(best or found) == 1:
            return (best or found)[0], read is _READINGS[0]
        if found:
            places = ", ".join(str(at + 1) for at in found[:5])
            raise PatchRejected(f"fits at several lines ({places}); give it more context")
    lacking = next((line for line in wanted if line not in lines), None)
    cause = "its lines are in another order" if lacking is None else f"it has no {lacking!r:.120}"
    raise PatchRejected(f"does not match the file: {cause}")


def _moved(line: int, history: list[list[Edit]]) -> int:
    for edits in history:
        line += sum(len(e.added) - (e.end - e.start) for e in edits if e.end <= line)
    return line


def _is_made(edit: Edit, earlier: list[Edit]) -> bool:
    """Whether it would insert lines right beside the same ones, which these edits inserted."""
    ends = (_moved(e.end, [earlier]) for e in earlier if e.added == edit.added)
    return edit.start == edit.end and any(
        edit.start in (end, end - len(edit.added)) for end in ends
    )


def _block(headings: Sequence[str], lines: list[str]) -> range:
    """The indented block of the one line that each heading quotes, within the block before it."""
    block = range(len(lines))
    for heading in headings:
        tops = [at for at in block if heading and lines[at].lstrip().startswith(heading)]
        if len(tops) != 1:
            return range(0)
        depth, later = _indent(lines[tops[0]]), range(tops[0] + 1, block.stop)
        ends = (at for at in later if lines[at].strip() and _indent(lines[at]) <= depth)
        block = range(tops[0], next(ends, block.stop))
    return block


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _edits(body: list[Line], at: int) -> Iterator[Edit]:
    for is_context, group in itertools.groupby(body, lambda line: line.mark == " "):
        run = list(group)
        end = at + sum(line.mark != "+" for line in run)
        if not is_context:
            yield Edit(at, end, [line.text for line in run if line.mark == "+"])
        at = end
