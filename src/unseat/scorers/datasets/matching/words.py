"""An answer as words: SQuAD's normal form, without losing the symbols that tell labels apart."""

from __future__ import annotations

import re
import string
import unicodedata

from unseat.scorers.datasets.matching.numerals import NUMBER, UNSPACED, plain_characters

_ARTICLES = re.compile(r"\b(?:a|an|the)\b(?![-+#])")
_OPENING, _CLOSING = "\"'`*_([{<+#=~", string.punctuation
_AFTER_A_PLUS = _CLOSING.replace("+", "")
_APOSTROPHES = dict.fromkeys([0x2018, 0x2019], "'")
_SPELLED_OUT = str.maketrans({"≤": "<=", "≥": ">="})
_NOT_ASCII = re.compile(r"[^\0-\x7f]")
_UNSPACED_CHARACTER = re.compile(f"[{UNSPACED}]")
_COMPARISON = re.compile(r"(?<![-=<>/])((?<![a-z])[<>]=?) ?(?=[-$]?[0-9])")
# Group 1 stays: the marks of C++, C#, 18+ and AB-, a leading minus, and what parts two digits.
_PUNCTUATION = re.compile(
    r"((?<=[^\W_])[+#]+(?!\w)|(?:(?<=\b\w)|(?<=\b\w\w)|(?<=\b\w\w\w))-(?![-\w])"
    r"|(?<![-\w])-(?=[0-9])|(?<=[0-9])(?:[-+./:^*]|,(?![0-9]{3}))(?=[0-9]))"
    rf"|[{re.escape(string.punctuation)}]"
)
_CHOICES = set(string.ascii_lowercase)
_LETTER = re.compile(r"(?<![A-Za-z0-9'.°-])[A-Z](?![A-Za-z0-9'+#]|\.[A-Za-z]|-(?! \w))")
# "A good guess" and "I think" begin with a word, and "A is right" with a choice.
_ARTICLE_OR_PRONOUN = re.compile(
    r"(?:(?:^|(?<=[.!?:)] ))A|\bI)(?= (?!(?:is|and|or|because|since|as)\b)[a-z])", re.MULTILINE
)
CALLED_THE_ANSWER = re.compile(r"(?:(?i:answer)\**(?: is\b)?|答案[是为]?|\\boxed)[\s:*]*")
_STATED = re.compile(
    CALLED_THE_ANSWER.pattern
    + r"""(?:[\s({\[$`"_*]|(?i:option |choice )|\\(?:text|math)\w*|\\\()*+"""
    r"([A-Z](?![^\W_]|['+#-])|[a-z](?=[.)*$]*$))(?![)*$]*(?:,| or| and|/) ?[(*$]*[A-Z]\b)",
    re.MULTILINE,
)
_HEADS_A_LINE = re.compile(r"^[ *(]*([A-Z])\**(?:[.):](?!\w)|$)", re.MULTILINE)


def words(text: str, *, articles: bool = False) -> list[str]:
    """Lower case, without punctuation or articles. In a script with no spaces, each character."""
    text = plain_characters(text).lower().translate(_APOSTROPHES).translate(_SPELLED_OUT)
    text = _UNSPACED_CHARACTER.sub(r" \g<0> ", _NOT_ASCII.sub(_space_for_punctuation, text))
    found: list[str] = []
    for index, piece in enumerate(_COMPARISON.split(text)):
        if index % 2:
            found.append(piece)
            continue
        for word in piece.split():
            if number := NUMBER.fullmatch(word.lstrip(_OPENING).rstrip(_CLOSING)):
                found.append(_spelling(number) + "+" * word.rstrip(_AFTER_A_PLUS).endswith("+"))
            else:
                bare = _PUNCTUATION.sub(lambda mark: mark[1] or "", word)
                found += (bare if articles else _ARTICLES.sub(" ", bare)).split()
    return found


def both_as_words(output: str, label: str) -> tuple[list[str], list[str]]:
    """Normalised only as far as leaves something of the label: the class "A" is no article."""
    whole = words(output, articles=True), words(label, articles=True)
    if whole[1] and all(word in _CHOICES for side in whole for word in side):
        return whole  # nor is it in "A, B"
    for articles in (False, True):
        if wanted := words(label, articles=articles):
            return words(output, articles=articles), wanted
    return output.lower().split(), label.lower().split()


def letters_in(text: str) -> set[str]:
    """The choice that is called the answer, opens it or ends it; else each lone capital."""
    text = _ARTICLE_OR_PRONOUN.sub("", plain_characters(text).translate(_APOSTROPHES)).strip()
    if stated := _STATED.findall(text):
        return {stated[-1].upper()}
    heads = set(_HEADS_A_LINE.findall(text))
    if len(heads) == 1 and _HEADS_A_LINE.fullmatch(text.rpartition("\n")[2]):
        return heads
    return heads if len(heads) == 1 and _HEADS_A_LINE.match(text) else set(_LETTER.findall(text))


def _space_for_punctuation(character: re.Match[str]) -> str:
    return " " if unicodedata.category(character[0]).startswith("P") else character[0]


def _spelling(number: re.Match[str]) -> str:
    """One spelling for 1,000.50 and 1000.5. Leading zeros stay, as in a postal code."""
    whole, _, decimals = number["digits"].replace(",", "").partition(".")
    digits = f"{whole or 0}.{decimals.rstrip('0')}".removesuffix(".")
    sign = "-" if number["minus"] and digits != "0" else ""
    return sign + digits + number.string[number.end("digits") :]
