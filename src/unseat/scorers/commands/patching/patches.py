"""Applying a candidate, a unified diff or whole files, to a copy of the source."""

import errno
import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from unseat.errors import Retry, UnseatError
from unseat.scorers.commands import processes
from unseat.scorers.commands.patching import diffs
from unseat.scorers.commands.patching.diffs import FileDiff, PatchRejected
from unseat.scorers.commands.patching.hunks import Edit, patched
from unseat.scorers.commands.snapshots import File, Tree, leaves, read_file, read_tree, write_tree
from unseat.scorers.commands.workspaces import Workspace

_CRLF_HEADER = re.compile(r"^@@[^\n]*@@\r$|^\+\+\+ [^\n]*\r$", re.MULTILINE)
# What a path itself causes. Any other error, such as a full disk, is the machine's.
_BAD_PATH = {errno.ENOENT, errno.EEXIST, errno.EISDIR, errno.ENOTDIR, errno.ENAMETOOLONG}
_BAD_PATH |= {errno.ELOOP, errno.EINVAL, errno.EILSEQ, errno.EPERM}


def apply(candidate: Any, space: Workspace) -> Tree:
    """Change the copy, and return what it then holds."""
    if isinstance(candidate, Mapping) and "model_patch" in candidate:  # a SWE-bench prediction
        candidate = candidate["model_patch"] or ""
    elif isinstance(candidate, Mapping) and {"instance_id", "patch"} <= candidate.keys():
        candidate = candidate["patch"] or ""
    try:
        if isinstance(candidate, str):
            _apply_diff(candidate, space)
        elif isinstance(candidate, Mapping):
            for name, content in candidate.items():
                _write(name, content, space)
        else:
            raise PatchRejected("a candidate must be a unified diff, or {path: content}")
    except OSError as error:
        if error.errno not in _BAD_PATH:
            raise Retry(f"The patch could not be written: {error.strerror}.") from None
        name = space.without_paths(str(error.filename))
        raise PatchRejected(f"the file {name!r:.200} cannot be changed: {error.strerror}") from None
    except ValueError as error:
        raise PatchRejected(f"a file cannot be changed: {error}") from None
    after = read_tree(space.root)
    for name, file in after.items():
        if file.link and leaves(space.root, space.root / name):
            raise PatchRejected(f"the link {name} leaves the tree")
    return after


def _write(name: str, content: Any, space: Workspace) -> None:
    if not isinstance(content, str | None):
        raise PatchRejected(f"the content of {name} must be text, or null to remove the file")
    path = _inside(name, space.root)
    if content is None:
        path.unlink()
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode())


def _inside(name: str, root: Path) -> Path:
    if os.path.isabs(name) or ".." in PurePosixPath(name).parts or leaves(root, root / name):
        raise PatchRejected(f"the path {name} leaves the tree")
    return root / name


def _apply_diff(diff: str, space: Workspace) -> None:
    converted = _CRLF_HEADER.search(diff) is not None
    histories: dict[str, list[list[Edit]]] = {}
    results: set[str] = set()
    try:
        for file in diffs.parse(diff) if diff.strip() else ():
            # In a series of commits, git's hashes show that a section follows on another.
            old, _, new = file.fields.get("index", "").partition(" ")[0].partition("..")
            follows = old != new and old in results
            results.add(new)
            if file.binary:
                _apply_binary(file.binary, "-p1" if file.has_prefixes else "-p0", space)
            else:
                _apply_file(file, space, converted, {} if follows else histories)
    except PatchRejected as cause:
        raise PatchRejected(f"the patch does not apply: {str(cause)[:500]}") from None


def _apply_file(
    diff: FileDiff, space: Workspace, converted: bool, histories: dict[str, list[list[Edit]]]
) -> None:
    fields, root = diff.fields, space.root
    source = fields.get("rename from") or fields.get("copy from") or _path_of(diff, root)
    target = fields.get("rename to") or fields.get("copy to") or source
    exists = os.path.lexists(_inside(source, root))
    is_added = diff.old is None or "new file mode" in fields
    if (is_added or target != source) and os.path.lexists(_inside(target, root)):
        raise PatchRejected(f"{target} already exists")
    # A copy is of the file as it was, whatever the diff has done to it since.
    original = space.keys.tree.get(source) if "copy from" in fields else None
    before = original or (read_file(root / source) if exists else File(b""))
    try:
        old = before.content.decode(errors="surrogateescape")
        history = histories.setdefault(source, []) if exists and not original else None
        new = patched(old, diff.hunks, converted=converted, history=history)
    except PatchRejected as cause:
        said = f"in {source}, {cause}" if exists or is_added else f"no file {source}"
        raise PatchRejected(said) from None
    is_removed = diff.new is None or "deleted file mode" in fields or (diff.is_emptied and not new)
    if not (exists or original or is_added or new):
        raise PatchRejected(f"no file {source}")
    if is_removed and new and new != old:
        raise PatchRejected(f"{source} has lines that its removal does not list")
    if not (fields.keys() - {"index"} or is_added or is_removed or _has_change(diff)):
        raise PatchRejected(f"it names {source}, and has no change for it")
    if exists and not original:
        (root / source).unlink()
    if not is_removed:
        mode = fields.get("new mode") or fields.get("new file mode")
        kind = (mode.endswith("755"), mode == "120000") if mode else before[1:]
        write_tree({target: File(new.encode(errors="surrogateescape"), *kind)}, root)


def _has_change(diff: FileDiff) -> bool:
    return any(line.startswith(("+", "-")) for hunk in diff.hunks for line in hunk.lines)


def _path_of(diff: FileDiff, root: Path) -> str:
    """Without its first folder if that is a prefix: `a/x` and `b/x`, or `old/x` and `new/x`."""
    names = [name for name in (diff.new, diff.old) if name]
    if not names:
        raise PatchRejected("a file in it has no name")
    tops, rests = zip(*(name.partition("/")[::2] for name in names), strict=True)
    stripped = [rest for rest in rests if rest]
    is_prefix = len(set(tops)) == 2 or tops[0] in ("a", "b") or diff.has_prefixes
    options = stripped + names if is_prefix else names + stripped
    existing = (name for name in options if os.path.lexists(root / name) and diff.old)
    return next(existing, options[0])


def _apply_binary(lines: list[str], strip: str, space: Workspace) -> None:
    if shutil.which("git") is None:
        raise UnseatError("Applying a binary diff needs git. Install it where the workers run.")
    # No repository around the folder, and nobody's settings, may change how it applies.
    variables = {
        "PATH": os.pathsep.join(os.get_exec_path()),
        "GIT_CEILING_DIRECTORIES": str(space.scratch),
        "GIT_CONFIG_NOSYSTEM": "1",
        "LC_ALL": "C",
    }
    file = space.scratch / "candidate.diff"
    file.write_text("\n".join([*lines, "", ""]), encoding="utf-8")
    finished = processes.run(["git", "apply", strip, "-"], space.root, variables, stdin=file)
    if finished.was_killed:
        raise Retry(f"git apply {finished.ending}.")
    if finished.status:
        raise PatchRejected(" ".join(finished.stderr.replace("error: ", "").split()))
