"""A scorer with the files that it depends on, as blobs for the store, and as a folder again."""

import copy
import fnmatch
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

from unseat.core.identity.digests import files_in, is_hidden, stamp
from unseat.core.identity.names import ScorerIdentity
from unseat.core.identity.packages import is_installed
from unseat.core.identity.project import Project, top_folder
from unseat.core.identity.syntax import could_be_path
from unseat.core.runtime import blob_digest
from unseat.errors import InputError, UnseatError

MOST_SHIPPED_BYTES = 500_000_000
_MOST_LISTED = 100_000
_TELLING = re.compile(r"\w\w|\w/")  # a pattern such as `*.*` names nothing in particular


@dataclass
class Bundle:
    """Paths start at the deepest folder that has all the files."""

    reference: str | None
    pickled: str | None  # the digest of its blob
    root: str
    cwd: str
    path: list[str]
    files: dict[str, str]
    executable: list[str]
    #: The project's other files. Reading one is an error, and not a missing file to fall back from.
    left_out: list[str]
    #: The installed packages that the code imports, if only inside a function.
    packages: list[str]

    def unpack(self, folder: Path, get_blob: Callable[[str], bytes]) -> None:
        for name in [self.root, self.cwd, *self.path]:
            _inside(folder, name).mkdir(parents=True, exist_ok=True)
        for name, digest in self.files.items():
            file = _inside(folder, name)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(get_blob(digest))
            file.chmod(0o700 if name in self.executable else 0o600)


class Shipment(NamedTuple):
    digest: str
    blobs: dict[str, bytes]
    identity: ScorerIdentity
    #: Of each file, and of each folder, to which a file that the scorer names may be added.
    stamps: dict[Path, str]

    def fits(self, identity: ScorerIdentity) -> bool:
        is_untouched = all(stamp(path) == was for path, was in self.stamps.items())
        return is_untouched and identity == self.identity


def pack_bundle(identity: ScorerIdentity, project: Project, problem: Any) -> Shipment:
    project = _with_code(identity, project) if identity.is_pinned else project
    top = top_folder(project.root)
    cwd = Path.cwd() if Path.cwd().is_relative_to(top) else project.root
    listed = list(project_files(top))
    declared = [file for path in project.dependencies for file in files_in(path)]
    files = {*project.modules, *declared, *named_files(project, problem, listed)}
    above = [folder for folder in project.root.parents if folder.is_relative_to(top)]
    bases = [project.root, *(module.base for module in project.modules.values())]
    bases = list(
        dict.fromkeys(bases + [f for f in above if str(f) in map(os.path.abspath, sys.path)])
    )
    if Path.cwd() != cwd and (nearby := _named_from(Path.cwd(), project, problem)):
        files, cwd = files | nearby, Path.cwd()
    common = Path(os.path.commonpath([top, cwd, *bases, *(file.parent for file in files)]))
    _check_size(files, common)
    stamps = {path: stamp(path, settle=True) for path in files | {file.parent for file in files}}
    blobs: dict[str, bytes] = {}

    def put(data: bytes) -> str:
        blobs[digest := blob_digest(data)] = data
        return digest

    def names(paths: Iterable[Path]) -> list[str]:
        return [os.path.relpath(path, common) for path in paths]

    optional = {n.partition(".")[0] for m in project.modules.values() for n in m.code.optional}
    reference = identity.reference
    if reference and os.path.isabs(reference):
        reference = names([Path(reference)])[0]
    bundle = Bundle(
        reference,
        identity.pickled and put(identity.pickled.encode()),
        root=os.path.relpath(project.root, common),
        cwd=os.path.relpath(cwd, common),
        path=names(bases),
        files={names([file])[0]: put(file.read_bytes()) for file in sorted(files)},
        executable=names(file for file in sorted(files) if os.access(file, os.X_OK)),
        left_out=names(f for f in listed if f not in files and f.suffix != ".py"),
        packages=sorted({path.name.partition(".")[0] for path in project.packages} - optional),
    )
    return Shipment(put(json.dumps(asdict(bundle)).encode()), blobs, identity, stamps)


def named_files(project: Project, problem: Any, listed: Iterable[Path]) -> set[Path]:
    """The files that a string in the code or the problem names, or whose folder one names.

    Which files a scorer reads is known only once it has run, and shipping comes before that.
    """
    strings = {os.path.normpath(text) for text in _strings(project, problem)}
    strings = {re.sub(r"^(\.\./)+", "", text).lstrip("/") for text in strings}
    globs = [fnmatch.translate(s) for s in strings if "*" in s and "." in s and _TELLING.search(s)]
    pattern, top = re.compile("|".join(globs) or "(?!)"), top_folder(project.root)
    code_folders = {folder for file in project.modules for folder in file.parents}

    def is_named(path: Path) -> bool:
        parts = path.relative_to(top).parts
        tails = ["/".join(parts[start:]) for start in range(len(parts))]
        return any(tail in strings or pattern.match(tail) for tail in tails)

    def ways_to(file: Path) -> list[Path]:
        return [file, *(up for up in file.parents if top in up.parents and up not in code_folders)]

    return {file for file in listed if any(map(is_named, ways_to(file)))}


def project_files(top: Path) -> Iterator[Path]:
    """Not the hidden ones, which is where secrets are kept, nor any virtual environment."""
    count = 0
    for folder, folders, files in os.walk(top):
        if "pyvenv.cfg" in files or (folder != str(top) and is_installed(Path(folder))):
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if not is_hidden(name))
        found = [Path(folder, name) for name in sorted(files) if not is_hidden(name)]
        yield from filter(Path.is_file, found)
        if (count := count + len(found)) > _MOST_LISTED:
            return


def _with_code(identity: ScorerIdentity, project: Project) -> Project:
    """A pinned version covers no code, so its project lists none, but a worker needs it all."""
    project = copy.deepcopy(project)
    home = (identity.reference or "").rpartition(":")[0]
    if os.path.isabs(home):
        project.add_file(Path(home))
    elif home:
        project.add_import(home)
    return project


def _named_from(folder: Path, project: Project, problem: Any) -> set[Path]:
    """Files by a path from a working directory that is outside the project."""
    relative = (Path(text) for text in _strings(project, problem) if not os.path.isabs(text))
    visible = (folder / path for path in relative if not any(map(is_hidden, path.parts)))
    return {Path(os.path.normpath(path)) for path in visible if os.path.isfile(path)}


def _strings(project: Project, problem: Any) -> Iterator[str]:
    yield from project.strings
    for module in project.modules.values():
        yield from module.code.patterns
    pending = [problem]
    while pending:
        if isinstance(item := pending.pop(), Mapping | list):
            pending += item.values() if isinstance(item, Mapping) else item
        elif could_be_path(item):
            yield item


def _check_size(files: set[Path], common: Path) -> None:
    sizes = {file: file.stat().st_size for file in files}
    if sum(sizes.values()) > MOST_SHIPPED_BYTES:
        largest = max(sizes, key=sizes.__getitem__)
        raise InputError(
            f"The scorer's files come to {sum(sizes.values()) / 1e6:,.0f} MB, and at most "
            f"{MOST_SHIPPED_BYTES / 1e6:.0f} MB can be shipped. The largest is "
            f"{largest.relative_to(common)}. Move it out of the project, to where "
            "workers can read it."
        )


def _inside(folder: Path, name: str) -> Path:
    path = Path(os.path.normpath(folder / name))
    if not path.is_relative_to(folder):
        raise UnseatError(f"The shipped file {name!r:.80} is outside its project.")
    return path
