"""Which labels an output gives as its answer, where it may mention several."""

import re
from collections.abc import Collection
from typing import NamedTuple

from unseat.scorers.datasets.matching.labels import LabelSet
from unseat.scorers.datasets.matching.words import CALLED_THE_ANSWER, words

_DENIALS = {"not", "isnt", "wasnt", "never", "neither", "nor"}
_DENYING_PAIRS = {("rather", "than"), ("instead", "of"), ("不", "是")}
_ARTICLES = {"a", "an", "the"}
_OR = {"or", "vs", "versus", "或", "还"}
_FILLERS = {*_ARTICLES, "maybe", "perhaps", "possibly", "者", "是"}
_OPENING = re.compile(r"[^.!,;(\n。]*")


class _Mention(NamedTuple):
    start: int
    end: int
    labels: frozenset[str]


def is_withheld(output: str, answers: Collection[str], labels: LabelSet) -> bool:
    """Whether the output mentions a right answer without choosing it.

    It may deny it or list it beside another label. Of classes, it may also prefer another.
    """
    said = words(output, articles=True)
    mentions = [
        _Mention(start, end, frozenset(named)) for start, end, named in labels.mentioned_in(said)
    ]
    right = {mention for mention in mentions if mention.labels.intersection(answers)}
    if not right or len(labels) < 2:
        return False
    listed = _listed(mentions, right, said, labels.are_classes)
    standing = [m for m in mentions if m.start not in listed and not _is_denied(m, said)]
    if labels.are_classes:
        standing = _singled_out(standing, output, said) or standing
        if not right.issuperset(standing):
            return True
    return right.isdisjoint(standing)


def _is_denied(mention: _Mention, said: list[str]) -> bool:
    before = [w for w in said[max(0, mention.start - 3) : mention.start] if w not in _ARTICLES]
    return not _DENIALS.isdisjoint(before[-1:]) or tuple(before[-2:]) in _DENYING_PAIRS


def _listed(
    mentions: list[_Mention], right: set[_Mention], said: list[str], are_classes: bool
) -> set[int]:
    """Where the labels start that stand in a list of choices. `Paris, France` is no such list."""
    runs: list[list[_Mention]] = []
    for mention in mentions:
        between = set(said[runs[-1][-1].end : mention.start]) if runs else set()
        goes_on = runs and (between & _OR or not _is_denied(runs[-1][-1], said))
        if goes_on and between <= {*_OR, *_FILLERS, "and"}:
            runs[-1].append(mention)
        else:
            runs.append([mention])
    return {
        mention.start
        for run in runs
        if not right.issuperset(run)
        and any(m.labels != run[0].labels for m in run)
        and (are_classes or _OR.intersection(said[run[0].start : run[-1].end]))
        for mention in run
    }


def _singled_out(standing: list[_Mention], output: str, said: list[str]) -> list[_Mention]:
    """The last that is called the answer, or else the one that the output opens with."""
    for marker in reversed(list(CALLED_THE_ANSWER.finditer(output))[-10:]):
        at = len(words(output[: marker.end()], articles=True))
        if called := [
            m for m in standing if m.start >= at and set(said[at : m.start]) <= _ARTICLES
        ]:
            return called[:1]
    opening = words(_OPENING.findall(output.strip())[0], articles=True)
    return [mention for mention in standing if mention[:2] == (0, len(opening))]
