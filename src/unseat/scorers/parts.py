"""One named part of a combined scorer: its share of the problem, and its own cache."""

import asyncio
import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from unseat.core.decorator import PutBlob, options_of
from unseat.core.encoding import artifact_key
from unseat.core.function_digest import FunctionDigest
from unseat.core.in_process import call_scorer, set_up
from unseat.core.problems import encode_problem, problem_as_json, rebuild_problem
from unseat.core.runtime import LOCAL, Memo, runtime
from unseat.core.score import Score
from unseat.errors import InputError

#: The key of a problem under which single parts have a problem of their own.
OWN_PROBLEMS = "part_problems"


class Part:
    def __init__(self, name: str, scorer: Callable[..., Any]) -> None:
        if not isinstance(name, str) or name in ("", "value"):
            raise InputError(f"A part cannot be named {name!r}. Name it with other text.")
        if not callable(scorer):
            raise InputError(f"The part {name!r} is {scorer!r:.60}. Give a scorer function.")
        self.name = name
        self.scorer = scorer
        self._identity = FunctionDigest(scorer)

    def problem(self, whole: Any) -> Any:
        own = own_problems(whole)
        if self.name in own:
            return own[self.name]
        return {key: item for key, item in whole.items() if key != OWN_PROBLEMS} if own else whole

    def packed_problem(self, whole: Any, put_blob: PutBlob) -> Any:
        pack = options_of(self.scorer).pack
        if pack is None:
            return self.problem(whole)
        try:
            return pack(problem_as_json(self.problem(whole)), put_blob)
        except InputError as error:
            raise InputError(f"In the part {self.name!r}: {error}") from None

    def fingerprint(self, whole: Any) -> Any:
        probe = options_of(self.scorer).fingerprint
        return probe(rebuild_problem(self.scorer, self.problem(whole))) if probe else None

    def set_up(self, whole: Any) -> None:
        """Ahead of its first candidate, whose time it must not take."""
        set_up(
            self.scorer, rebuild_problem(self.scorer, self.packed_problem(whole, LOCAL.put_blob))
        )

    def target(self, whole: Any) -> str | None:
        target = options_of(self.scorer).target
        return target(self.problem(whole)) if target else None

    def held_out(self, whole: Any) -> Any:
        held_out = options_of(self.scorer).held_out
        return held_out(self.problem(whole)) if held_out else None

    async def measure(self, candidates: Sequence[Any], whole: Any) -> list[Score]:
        """This part's Scores, measuring only the candidates that it has not seen."""
        options = options_of(self.scorer)
        problem = self.packed_problem(whole, LOCAL.put_blob)
        pinned = runtime().fingerprint
        if isinstance(pinned, Mapping) and self.name in pinned:
            fingerprint = pinned[self.name]
        elif options.fingerprint:
            fingerprint = await asyncio.to_thread(self.fingerprint, whole)
        else:
            fingerprint = pinned  # that of a scorer which calls the combination, if any
        memo, keys = self._memo(candidates, problem, fingerprint)
        known = {key: Score(**kept) for key, kept in memo.get(keys).items()} if memo else {}
        new = {key: item for key, item in zip(keys, candidates, strict=True) if key not in known}
        order, size = list(new), options.batch_size if options.batch else 1
        problem = rebuild_problem(self.scorer, problem)
        try:
            with _pinned_as(fingerprint):
                for start in range(0, len(order), size):
                    group = order[start : start + size]
                    scores = await call_scorer(self.scorer, [new[key] for key in group], problem)
                    known.update(zip(group, scores, strict=True))
        finally:
            if memo:  # also when one candidate raised: its neighbours are not measured again
                memo.put({key: known[key].as_dict() for key in order if key in known})
        return [known[key] for key in keys]

    def _memo(
        self, candidates: Sequence[Any], problem: Any, fingerprint: Any
    ) -> tuple[Memo | None, list[str]]:
        options = options_of(self.scorer)
        if options.deterministic:
            with contextlib.suppress(InputError):  # in one process, neither has to be JSON
                context = self._identity.text, encode_problem(problem)[0], fingerprint
                keys = [artifact_key(candidate) for candidate in candidates]
                follows = options.version is None
                return Memo("part", *context, ttl=options.ttl, follows_files=follows), keys
        return None, [str(position) for position in range(len(candidates))]


def own_problems(whole: Any) -> Mapping[str, Any]:
    own = whole.get(OWN_PROBLEMS, {}) if isinstance(whole, Mapping) else {}
    if not isinstance(own, Mapping):
        raise InputError(f"problem.{OWN_PROBLEMS} must be an object of part names and problems.")
    return own


@contextlib.contextmanager
def _pinned_as(fingerprint: Any) -> Iterator[None]:
    """Show a part its own fingerprint. Only the fleet pins one, and it makes one call at a time."""
    whole = runtime().fingerprint
    if whole is not None:
        runtime().fingerprint = fingerprint
    try:
        yield
    finally:
        runtime().fingerprint = whole
