"""A row's right answers, and the labels of a whole data set, which must stay apart."""

from __future__ import annotations

import ast
import contextlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from unseat.scorers.datasets.answers import MISSING, as_text, parsed
from unseat.scorers.datasets.matching.numerals import NUMBER
from unseat.scorers.datasets.matching.words import both_as_words, words

_WRAPPING = " \n\t.!,:;\"'`*_()[]。"
# From the strictest reading of an answer to the loosest short of full normalising.
_READINGS: tuple[Callable[[str], str], ...] = (
    lambda text: text,
    lambda text: text.removesuffix("."),
    lambda text: text.strip(_WRAPPING),
    str.casefold,
    lambda text: text.strip(_WRAPPING).casefold(),
)


def answers_of(label: Any) -> list[Any]:
    """The items of a list, also of one written in a CSV cell, or the texts of SQuAD's `answers`."""
    value = _written_out(label) if isinstance(label, str) else label
    if _is_span(value):
        return value["text"] if isinstance(value["text"], list) else [value["text"]]
    if isinstance(value, list):
        if all(map(_is_span, value)):
            return [span["text"] for span in value]
        if not any(isinstance(item, list | Mapping) for item in value):
            return value
    return [label]


def spelling(answer: Any) -> str:
    """Two labels are one label if they differ only in surrounding space or Unicode composition."""
    return unicodedata.normalize("NFC", as_text(answer).strip())


class LabelSet:
    """The labels of a data set. An output that is one of them is never taken for another."""

    def __init__(self, labels: Iterable[Any] = ()) -> None:
        self._alike: dict[tuple[str, ...], set[str]] = defaultdict(set)
        self._by_word: dict[str, set[tuple[str, ...]]] = defaultdict(set)
        self._all: set[str] = set()
        self._by_words: dict[tuple[str, ...], set[str]] = defaultdict(set)
        rows = 0
        for label in labels:
            rows += 1
            # SQuAD's answers are spans of prose, and no classes: its own rule holds for them.
            if "answer_start" not in as_text(label):
                self._all.update(map(spelling, answers_of(label)))
        for text in self._all:
            self._alike[_normal(text)].add(text)
            for spelled in as_words(text):
                self._by_words[tuple(spelled)].add(text)
                for word in spelled:
                    self._by_word[word].add(tuple(spelled))
        self._lengths = sorted({*map(len, self._by_words)} - {0}, reverse=True)
        #: Whether rows choose among these, as opposed to each having an answer of its own.
        #: Numbers never count as such, since a worked answer is full of them.
        self.are_classes = 2 * len(self) <= rows and not all(map(NUMBER.fullmatch, self._all))

    def __len__(self) -> int:
        return len(self._all)

    def mentioned_in(self, said: list[str]) -> Iterator[tuple[int, int, set[str]]]:
        """Where labels start and end among some words. Of two that overlap, the longer counts."""
        end = 0
        for start, word in enumerate(said):
            for length in self._lengths if start >= end and word in self._by_word else ():
                part = tuple(said[start : start + length])
                if part in self._by_words:
                    end = start + len(part)
                    yield start, end, self._by_words[part]
                    break

    def meant_by(self, output: Any) -> set[str]:
        """The labels that the output is closest to, of those that it is once normalised."""
        text = spelling(output)
        if text in self._all:
            return {text}
        alike = self._alike.get(_normal(text), set())
        for read in _READINGS if len(alike) > 1 else ():
            if closest := {label for label in alike if read(label) == read(text)}:
                return closest
        return alike

    def names_another(self, output: Any, answers: Iterable[Any]) -> bool:
        """Whether the output is, or may as well be, a label that is none of these answers."""
        return bool(self._all) and not self.meant_by(output) <= set(map(spelling, answers))

    def has_letter(self, letter: str) -> bool:
        return (letter.lower(),) in self._alike

    def around(self, answer: str) -> list[list[str]]:
        """The longer labels that hold this one, as `not spam` holds `spam`, each as words."""
        wanted = words(answer, articles=True)
        sharing = min((self._by_word.get(word, set()) for word in wanted), key=len, default=set())
        return [
            list(other)
            for other in sharing
            if len(other) > len(wanted)
            and places(wanted, list(other))
            and _normal(" ".join(other)) != _normal(answer)
        ]

    def look_alikes(self) -> list[list[str]]:
        """The groups of labels that normalising alone would make equal."""
        return sorted(sorted(group) for group in self._alike.values() if len(group) > 1)


def as_words(label: str) -> list[list[str]]:
    """As it is written, and as prose has it: `not_spam` is also `not spam`."""
    return [words(text, articles=True) for text in {label, label.replace("_", " ")}]


def places(part: list[str], whole: list[str]) -> list[range]:
    """Where some words stand in a row among others."""
    starts = (at for at, word in enumerate(whole) if word == part[0])
    return [range(at, at + len(part)) for at in starts if whole[at : at + len(part)] == part]


def _normal(text: str) -> tuple[str, ...]:
    return tuple(both_as_words("", text)[1])


def _is_span(value: Any) -> bool:
    return isinstance(value, Mapping) and "text" in value and "answer_start" in value


def _written_out(text: str) -> Any:
    """A list of texts or SQuAD's object, as JSON or as pandas prints it into a cell."""
    if text.startswith(("['", '["', "[{", "{")) and len(text) < 100_000:
        if (value := parsed(text)) is not MISSING:
            return value
        with contextlib.suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            # NumPy prints a list with no commas, whose items Python would join into one.
            return ast.literal_eval(re.sub(r"(?<=[^\s,:\[]['\"])\s+(?=['\"])", ", ", text))
    return text
