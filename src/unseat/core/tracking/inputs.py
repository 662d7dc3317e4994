"""What one scorer process has read, and whether all of it is still as it was read.

An input's name is `kind:what`. A path starts at the project's root, or with `./` at the working
directory if the scorer gave it that way, so that hosts with other layouts agree.

    file:data.csv    its bytes
    code:plugin.py   a module that is imported under a name computed at run time
    list:rows/*      the names that a folder or a glob pattern has
    note:endpoint:x  state that a feature reports for itself, such as a model's endpoint
"""

import fnmatch
import glob
import os
from collections.abc import Iterable
from pathlib import Path

from unseat.core.identity.digests import file_digest, is_hidden, stamp, text_digest, tree_stamp
from unseat.core.identity.syntax import module_code
from unseat.core.tracking.sqlite import LOG_SUFFIX, log_stamp

ABSENT = "absent"
_MOST_NAMED = 3


class Inputs:
    """Built from a process's events, in that process and again in its worker."""

    def __init__(self) -> None:
        self.root = self.cwd = ""
        #: Whether what is read counts. It does not for a pinned version.
        self.counts = True
        #: Each file's stamp from just before it was first read.
        self.read: dict[str, str] = {}
        #: Those that only another problem uses. They may still be in memory.
        self.set_aside: dict[str, str] = {}
        self.declared: dict[str, str] = {}
        self.notes: dict[str, str] = {}
        #: Files that are new since the scorer started a program, which presumably wrote them.
        self.made: dict[str, str] = {}
        #: Files that it has read, but which have turned out to be its own output.
        self.own: set[str] = set()
        self.written: set[str] = set()
        self._for_update: set[str] = set()

    def apply(self, event: str, name: str, state: str = "") -> None:
        match event:
            case "start":
                self.root, self.cwd = name, state
            case "pinned":
                self.counts = False
            case "read" | "update":
                self.read.setdefault(name, self.set_aside.pop(name, state))
                if event == "update":
                    self._for_update.add(name)
            case "write":
                self.written.add(name)
            case "made":
                self.made[name] = state
            case "declare":
                self.declared.setdefault(name, state)
            case "note":
                self.notes[name] = state
            case "set aside" if name in self.read:
                self.set_aside[name] = self.read.pop(name)
            case "forget":
                self.notes.pop(name, None)

    def path_of(self, name: str) -> str:
        kind, _, path = name.partition(":")
        base = self.cwd if path.startswith("./") else self.root
        return os.path.normpath(os.path.join(glob.escape(base) if kind == "list" else base, path))

    def is_among(self, name: str, paths: set[str]) -> bool:
        path = self.path_of(name)
        if not name.startswith("list:"):
            return path in paths
        # fnmatch lets `*` cross folders, which a glob does only with `**`.
        found = fnmatch.filter(list(paths), path.replace("**/", "*"))
        return any("**" in path or each.count("/") == path.count("/") for each in found)

    def disown(self, names: Iterable[str]) -> None:
        for name in self.read.keys() & set(names):
            self.own.add(name)
            self.read.pop(name, None)

    def changed(self) -> list[str]:
        """The inputs that were touched since they were read, even if they are now as before."""
        moved = self._touched()
        self.disown(self._for_update.intersection(moved))
        return [name for name in moved if name in self.read]

    def _touched(self) -> list[str]:
        # Copies, as the scorer's threads may be adding to it.
        self.disown([name for name in self.read.copy() if self.is_among(name, self.written)])
        return [name for name, was in self.read.copy().items() if self.stamp(name) != was]

    def is_outdated(self) -> bool:
        """Whether an idle process may have something in memory that is no longer on disk."""
        aside = any(self.stamp(name) != was for name, was in self.set_aside.copy().items())
        return bool(self.changed_declared() or (self.counts and (aside or self._touched())))

    def changed_declared(self) -> list[str]:
        moved = (path for path, was in self.declared.items() if tree_stamp(Path(path)) != was)
        return [os.path.relpath(path, self.root) for path in moved]

    def stamp(self, name: str, *, settle: bool = False) -> str:
        if name.endswith(LOG_SUFFIX):
            return log_stamp(self.path_of(name))
        is_list = name.startswith("list:")
        return self.digest(name) if is_list else stamp(self.path_of(name), settle=settle)

    def digest(self, name: str) -> str:
        """Of the input as it is now."""
        path = Path(self.path_of(name))
        try:
            if name.startswith("list:"):
                base = self.cwd if name.startswith("list:./") else self.root
                found = glob.glob(name.removeprefix("list:"), root_dir=base, recursive=True)
                names = sorted(each for each in found if not is_hidden(os.path.basename(each)))
                return text_digest(ascii(names).encode())
            if not path.is_file() or (name.endswith(LOG_SUFFIX) and not self.stamp(name)):
                return ABSENT
            if name.startswith("code:"):
                return module_code(path, path.read_bytes()).digest
            return file_digest(path)
        except OSError:
            return ABSENT


def display_name(name: str) -> str:
    """An input's name, for a message."""
    kind, _, what = name.partition(":")
    if kind == "note":
        return "the {} of {}".format(*what.split(":", 1))
    what = what.removeprefix("./")
    return f"the list of {what}" if kind == "list" else what


def join_names(names: Iterable[str]) -> str:
    *first, last = distinct = sorted(set(names))
    if len(distinct) > _MOST_NAMED:
        first, last = distinct[:_MOST_NAMED], f"{len(distinct) - _MOST_NAMED:,} more"
    return f"{', '.join(first)} and {last}" if first else last
