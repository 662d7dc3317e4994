"""An output against its label, from 0 to 1.

Every metric takes `field=`, a dotted path that it reads from a JSON output in place of the whole.
`normalise=False` compares text as it stands. A label may be a list of right answers. `labels`
are those of the whole data set, which normalising then keeps apart.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from typing import Any, TypeAlias

from unseat.errors import InputError
from unseat.scorers.datasets.answers import MISSING, as_text, at_path, parsed
from unseat.scorers.datasets.matching.labels import LabelSet, answers_of, as_words, places, spelling
from unseat.scorers.datasets.matching.mentions import is_withheld
from unseat.scorers.datasets.matching.numerals import UNSPACED, last_number
from unseat.scorers.datasets.matching.words import both_as_words, letters_in, words
from unseat.scorers.llm.judges import AnyJudge, verdict_of

Labels: TypeAlias = LabelSet | Iterable[Any]


def exact_match(
    output: Any,
    label: Any,
    *,
    normalise: bool = True,
    field: str | None = None,
    labels: Labels = (),
) -> float:
    """1 if the output is the label."""
    return _best(_equal, chosen(output, field), label, normalise, _as_set(labels))


def contains(
    output: Any,
    label: Any,
    *,
    normalise: bool = True,
    field: str | None = None,
    labels: Labels = (),
) -> float:
    """1 if the label stands in the output as whole words, and is no mere mention among others."""
    known = _as_set(labels)
    answers = list(map(spelling, answers_of(label)))
    right = [spelled for answer in answers for spelled in as_words(answer)]

    def holds(given: str, wanted: str, normalise: bool) -> float:
        if letter := re.fullmatch(r"\(?([A-Z])[.)]?", wanted.strip()):
            named = letters_in(given)
            # To name every choice is to choose none.
            hedges = any(known.has_letter(c) and [c.lower()] not in right for c in named)
            if not _equal(given, wanted, normalise) and (hedges or letter[1] not in named):
                return 0.0
        elif not _equal(given, wanted, normalise) and is_withheld(given, answers, known):
            return 0.0
        longer = [other for other in known.around(wanted) if other not in right]
        spelled = words(given, articles=True) if longer else []
        covered = {at for other in longer for place in places(other, spelled) for at in place}
        if covered and all(
            set(p) <= covered for p in places(words(wanted, articles=True), spelled)
        ):
            return 0.0
        return 1.0 if letter else _holds(given, wanted, normalise)

    return _best(holds, chosen(output, field), label, normalise, known)


def token_f1(
    output: Any,
    label: Any,
    *,
    normalise: bool = True,
    field: str | None = None,
    labels: Labels = (),
) -> float:
    """The harmonic mean of precision and recall over words, counting repeats."""
    return _best(_overlap, chosen(output, field), label, normalise, _as_set(labels))


def regex(
    output: Any,
    label: Any = None,
    *,
    pattern: str,
    normalise: bool = True,
    field: str | None = None,
    labels: Labels = (),
) -> float:
    """1 if the first match, or its group 1, is the label. With no label, 1 if there is a match."""
    found = first_match(chosen(output, field), pattern)
    if found is MISSING or label is None:
        return float(found is not MISSING)
    return exact_match(found, label, normalise=normalise, labels=labels)


def json_field(
    output: Any,
    label: Any,
    *,
    path: str,
    normalise: bool = True,
    field: str | None = None,
    labels: Labels = (),
) -> float:
    """1 if a JSON output and the label agree at `path`. A side that is no object stands whole."""
    wanted = label_at(label, path)
    given = parsed(output) if field is None else chosen(output, field)
    if isinstance(given, Mapping) or (isinstance(given, list) and path[:1].isdecimal()):
        given = at_path(given, path)
    if not isinstance(labels, LabelSet):
        labels = LabelSet(leaves(label_at(other, path)) for other in labels)
    return float(given is not MISSING and _same(given, wanted, normalise, labels))


def numeric(output: Any, label: Any, *, tolerance: float = 0.0, field: str | None = None) -> float:
    """1 if the output's last number is within `tolerance` of the label, relative to the label."""
    if not 0 <= tolerance < math.inf:
        raise InputError(f"The tolerance must be 0 or above, not {tolerance!r}.")
    wanted = [n for n in (last_number(as_text(a)) for a in answers_of(label)) if n is not None]
    if not wanted:
        raise InputError(f"The label {label!r:.80} is not a number, which numeric needs.")
    output = chosen(output, field)
    given = None if output is MISSING else last_number(as_text(output))
    share = Fraction(repr(float(tolerance)))
    return float(given is not None and any(abs(given - n) <= share * abs(n) for n in wanted))


def judge(output: Any, label: Any = None, *, judge: AnyJudge, field: str | None = None) -> float:
    """A judge's grade, by the label or by its rubric alone, as a Verdict with a `.reason`."""
    output = chosen(output, field)
    return 0.0 if output is MISSING else verdict_of(judge, output, label)


def chosen(output: Any, field: str | None) -> Any:
    return output if field is None else at_path(parsed(output), field)


def first_match(output: Any, pattern: str) -> Any:
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise InputError(f"The pattern {pattern!r} is no regular expression: {error}.") from None
    match = None if output is MISSING else compiled.search(as_text(output))
    return MISSING if match is None else match[1 if compiled.groups else 0] or ""


def label_at(label: Any, path: str) -> Any:
    value = parsed(label)
    wanted = at_path(value, path) if isinstance(value, Mapping | list) else label
    if wanted is MISSING:
        raise InputError(f"The label {label!r:.80} has no {path!r}. Correct the path or the label.")
    return wanted


def leaves(value: Any) -> list[Any]:
    """The texts and numbers inside a JSON value."""
    if isinstance(value, Mapping | list):
        items = value.values() if isinstance(value, Mapping) else value
        return [leaf for item in items for leaf in leaves(item)]
    return [value]


def _as_set(labels: Labels) -> LabelSet:
    return labels if isinstance(labels, LabelSet) else LabelSet(labels)


def _best(
    compare: Callable[[str, str, bool], float],
    output: Any,
    label: Any,
    normalise: bool,
    labels: LabelSet,
) -> float:
    if output is MISSING:
        return 0.0
    if as_text(output) == as_text(label):
        return 1.0
    answers = answers_of(label)
    if answers != [label] and isinstance(parsed(output), list):
        # The task is to give the whole list.
        return float(_same(parsed(output), answers, normalise, labels))
    grade = max((compare(as_text(output), as_text(a), normalise) for a in answers), default=0.0)
    return 0.0 if grade == 1 and labels.names_another(output, answers) else grade


def _equal(output: str, label: str, normalise: bool) -> float:
    given, wanted = both_as_words(output, label) if normalise else (output, label)
    return float(given == wanted)


def _overlap(output: str, label: str, normalise: bool) -> float:
    given, wanted = both_as_words(output, label) if normalise else (output.split(), label.split())
    shared = (Counter(given) & Counter(wanted)).total()
    return 2 * shared / (len(given) + len(wanted)) if given or wanted else 1.0


def _holds(output: str, label: str, normalise: bool) -> float:
    if normalise and words(label, articles=True):
        given, wanted = both_as_words(output, label)
        return float(bool(places(wanted, given)))
    text, part = (" ".join((t.lower() if normalise else t).split()) for t in (output, label))
    if not part:
        return float(not text)
    # Nor may a number match part of another: 5 is not in -5, 1.5 or 5/8.
    before = r"(?<![\w./-])" if part[0].isdigit() else rf"(?<![^\W{UNSPACED}])"
    after = r"(?!\w|[./]\d)" if part[-1].isdigit() else rf"(?![^\W{UNSPACED}]|[+#])"
    if not any(map(str.isalnum, part)):  # nor $$ in $$$
        before, after = f"{before}(?<!{re.escape(part[0])})", f"(?!{re.escape(part[-1])}){after}"
    return float(re.search(before + re.escape(part) + after, text) is not None)


def _same(given: Any, wanted: Any, normalise: bool, labels: LabelSet) -> bool:
    """Lists and objects by their structure, which normalising their text would erase."""
    if isinstance(given, Mapping) and isinstance(wanted, Mapping):
        return given.keys() == wanted.keys() and all(
            _same(given[key], wanted[key], normalise, labels) for key in wanted
        )
    if isinstance(given, list) and isinstance(wanted, list):
        return len(given) == len(wanted) and all(
            _same(one, other, normalise, labels) for one, other in zip(given, wanted, strict=True)
        )
    if isinstance(given, Mapping | list) or isinstance(wanted, Mapping | list):
        return False
    return bool(exact_match(given, wanted, normalise=normalise, labels=labels))
