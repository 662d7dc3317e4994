"""Which labels an output gives as its answer, where it may mention several."""

import re
from bisect import bisect
from collections.abc import Collection
from itertools import accumulate
from typing import NamedTuple

from unseat.scorers.datasets.matching.labels import LabelSet
from unseat.scorers.datasets.matching.words import CALLED_THE_ANSWER, words

_DENIALS = {"no", "not", "nothing", "isnt", "wasnt", "never", "neither", "nor"}
_DENYING_PAIRS = {("rather", "than"), ("instead", "of"), ("不", "是")}
_ARTICLES = {"a", "an", "the"}
_OR = {"or", "vs", "versus", "或", "还"}
_FILLERS = {*_ARTICLES, "maybe", "perhaps", "possibly", "者", "是"}
_JOINING = {*_OR, *_FILLERS, "and"}
_OPENING = re.compile(r"[^.!,;(\n。]*")
# "The label is" sets apart what follows it, as "Label:" does.
_CLAUSE_END = re.compile(
    r"""(?<=[.!?,;:)])[*"']*\s|\s(?=\(|- )|[\n\u2014。\uff0c\uff1a]"""
    r"|(?i:\b((?:label|class|classification|category|sentiment|verdict) is) )"
)


class _Mention(NamedTuple):
    start: int
    end: int
    labels: frozenset[str]
    #: Where its clause starts, and whether it ends that.
    clause: int
    is_last: bool


def is_withheld(output: str, answers: Collection[str], labels: LabelSet) -> bool:
    """Whether the output mentions a right answer without choosing it.

    It may deny it or list it beside another label. Of classes, it may also prefer another.
    """
    clauses = [words(clause or "", articles=True) for clause in _CLAUSE_END.split(output)]
    said = [word for clause in clauses for word in clause]
    starts = [0, *accumulate(map(len, clauses))]
    ends = set(starts)
    mentions = [
        _Mention(at, end, frozenset(named), starts[bisect(starts, at) - 1], end in ends)
        for at, end, named in labels.mentioned_in(said)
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
    start = max(mention.clause, mention.start - 3)
    before = [word for word in said[start : mention.start] if word not in _ARTICLES]
    return not _DENIALS.isdisjoint(before[-1:]) or tuple(before[-2:]) in _DENYING_PAIRS


def _listed(
    mentions: list[_Mention], right: set[_Mention], said: list[str], are_classes: bool
) -> set[int]:
    """Where the labels start that stand in a list of choices. `Paris, France` is no such list."""
    runs: list[list[_Mention]] = []
    for mention in mentions:
        between = set(said[runs[-1][-1].end : mention.start]) if runs else set()
        goes_on = runs and (between & _OR or not _is_denied(runs[-1][-1], said))
        # As the second label does in "Yes. No rule forbids it."
        opens_prose = mention.start == mention.clause and not (
            mention.is_last or said[mention.end] in _JOINING
        )
        if goes_on and between <= _JOINING and not opens_prose:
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
    """The last that is called the answer, the one that opens the output, or those set apart."""
    for marker in reversed(list(CALLED_THE_ANSWER.finditer(output))[-10:]):
        at = len(words(output[: marker.end()], articles=True))
        if called := [
            m for m in standing if m.start >= at and set(said[at : m.start]) <= _ARTICLES
        ]:
            return called[:1]
    opening = words(_OPENING.findall(output.strip())[0], articles=True)
    first = [mention for mention in standing if mention[:2] == (0, len(opening))]
    return first or [m for m in standing if m.start == m.clause and m.is_last]
