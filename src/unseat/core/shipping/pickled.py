"""Scorers with no file: a notebook's function, a lambda, or an object built at run time."""

import base64
import functools
import io
import os
import pickle
import platform
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle  # type: ignore[import-untyped]

from unseat.core.decorator import options_of
from unseat.core.identity.digests import file_digest
from unseat.core.identity.live import LiveShaper
from unseat.core.identity.project import Project
from unseat.core.identity.shapes import Unhashable, digest_of
from unseat.core.identity.versions import is_pinned
from unseat.errors import InputError, UnseatError

_FIX = "Create it inside the function, or define the scorer at the top level of a .py file."


@dataclass
class PickledScorer:
    name: str
    python: str
    #: The pinned version, or else a hash of all that travels in the pickle.
    own: str
    is_pinned: bool
    #: The modules that the worker imports for itself, and `depends_on` from the project's root.
    imports: list[str]
    depends_on: list[str]
    function: bytes

    def version(self, project: Project) -> str:
        """Both sides read the files for themselves, so they agree only if their copies do."""
        project.dependencies.update((project.root / name).resolve() for name in self.depends_on)
        declared = [file_digest(project.root / name) for name in self.depends_on]
        if self.is_pinned:
            return f"{self.own}+{digest_of(declared)}" if declared else self.own
        for name in self.imports:
            project.add_import(name)
        return digest_of([self.own, project.code_digests(), declared])


def pickle_scorer(function: Callable[..., Any], name: str, project: Project) -> tuple[str, str]:
    """Its version, and the text from which `unpickle_scorer` makes it again."""
    shaper = LiveShaper(project, imported_anew=True)
    try:
        own = digest_of(shaper.shape(function), 32)
    except RecursionError:
        raise Unhashable(f"The scorer {name} holds values that nest too deeply. {_FIX}") from None
    if pinned := is_pinned(function):
        own = str(options_of(function).version)
    declared = sorted(os.path.relpath(path, project.root) for path in project.dependencies)
    body = _dumps(function, name, shaper.unimportable)
    sent = PickledScorer(name, _python(), own, pinned, sorted(shaper.imports), declared, body)
    return sent.version(project), base64.b64encode(pickle.dumps(sent)).decode()


def unpickle_scorer(text: str, root: Path) -> tuple[Callable[..., Any], str, str, Project]:
    """The function, its name, its version on this host, and the files behind that."""
    sent: PickledScorer = pickle.loads(base64.b64decode(text))
    if sent.python != _python():
        raise UnseatError(
            f"{sent.name} has no file, so it needs {sent.python}, and this is {_python()}. "
            "Define it at the top level of a .py file."
        )
    function, project = pickle.loads(sent.function), Project(root=root)
    return function, sent.name, sent.version(project), project


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        # Pickle would look it up by name, which the worker has only for a module that it imports.
        by_value = {"__main__", *cloudpickle.list_registry_pickle_by_value()}
        if isinstance(value, functools._lru_cache_wrapper) and value.__module__ in by_value:
            return _cached, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def _dumps(function: Callable[..., Any], name: str, by_value: set[str]) -> bytes:
    modules = [sys.modules[each] for each in by_value - cloudpickle.list_registry_pickle_by_value()]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        _Pickler(file := io.BytesIO()).dump(function)
    except Exception as error:
        raise InputError(
            f"The scorer {name} uses a value that cannot be sent to a worker: {error}. {_FIX}"
        ) from None
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
    return file.getvalue()


def _python() -> str:
    return f"{platform.python_implementation()} {sys.version_info.major}.{sys.version_info.minor}"
