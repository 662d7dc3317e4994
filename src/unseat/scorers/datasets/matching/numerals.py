"""Numbers as models write them: with signs, separators, fractions and LaTeX."""

from __future__ import annotations

import re
import unicodedata
from decimal import Decimal
from fractions import Fraction
from typing import Any

#: Scripts without spaces between words: Thai, Lao, Myanmar, Khmer, kana and Han.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30fa\u30fc-\u30ff"
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
)
_HANGUL = "\uac00-\ud7af"
# The minus sign, the hyphens and the short dashes; then full-width ASCII.
_PLAIN = dict.fromkeys([0x2212, 0x2010, 0x2011, 0x2012, 0x2013, 0xFE63], ord("-")) | {
    wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)
}
# After a letter or a digit a dash joins or subtracts, unless the script has no spaces.
NUMBER = re.compile(
    rf"""(?:(?<![^\W{UNSPACED}{_HANGUL}])(?P<minus>-))? (?:[A-Z]{{0,2}}\$|[€£¥₹₩₽])?
    (?P<digits>(?:[0-9]{{1,3}}(?:,[0-9]{{3}})+(?![0-9])|[0-9]+)(?:\.[0-9]+)?
        |(?<![^\W{UNSPACED}])(?<!\.)\.[0-9]+)
    (?:[eE](?P<exponent>[-+]?[0-9]{{1,3}})(?![0-9]))?
    (?:/(?P<divisor>-?[0-9]{{1,30}}(?:\.[0-9]{{1,30}})?))?""",
    re.VERBOSE,
)
_BOXED = re.compile(r"\\(?:boxed|fbox)\s*\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}")
# GSM8K's way to mark the result. A Markdown heading has words after its number.
_MARKED = re.compile(r"(?<!#)#### *(-?\$?[0-9][0-9,]*(?:\.[0-9]+)?) *$", re.MULTILINE)
_PART = r"(?:\{\s*(-?[0-9.,]+)\s*\}|([0-9]))"
_RAISED = "\u207b\u2070\u00b9\u00b2\u00b3\u2074-\u2079"
_POWERS = {"百": 2, "千": 3, "万": 4, "萬": 4, "亿": 8, "億": 8, "k": 3, "m": 6, "b": 9, "bn": 9}
_POWERS |= {"hundred": 2, "thousand": 3, "lakh": 5, "million": 6, "crore": 7, "billion": 9}
_POWERS |= {"trillion": 12}
# A unit stands apart from its number, as in 300 K. A small m is metres, unless it follows a price.
_SCALE = re.compile(
    r"(?P<number>[$€£][0-9][0-9.,]{0,30}(?=[mb]\b)|[0-9](?![mb]\b))"
    rf"(?P<scales>[百千万萬亿億]+(?![米克瓦])|[kKmMbB]\b(?![/²^])"
    rf"|(?: ?(?i:{'|'.join(word for word in _POWERS if len(word) > 1)})s?\b)+)"
)
# A minus that is a word, or that stands apart from its number where it cannot be a bullet.
_LOOSE_MINUS = re.compile(
    r"(?:[负負]|マイナス|\b(?i:negative|minus) |(?<!\S)\u2014|\\text\{-\}"
    r"|(?:(?<=[={(])|(?<== ))- |-(?:\*\*|\((?=[0-9.]+\))))(?=\\?\$?[0-9])"
)
_REWRITES: list[tuple[re.Pattern[str], Any]] = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"(?<=[0-9])(?:\{,\}|,\\!|\\,|[\u00a0\u2009\u202f])(?=[0-9]{3}(?![0-9]))", ","),
        (r"(?<=[0-9])['_\u066c](?=[0-9]{3}(?![0-9]))", ","),
        (r"(?<![\w.,/:])[1-9][0-9]{0,2}(?: [0-9]{3})+(?![0-9/])", lambda n: n[0].replace(" ", ",")),
        (r"(?<=[0-9])\u066b", "."),
        (r"([0-9]+)分之([0-9]+)", r"\2/\1"),
        (r"\\(?:left|right|[,;! ])|\\(?=[$%])|\^\s*\{?\\circ\}?", ""),
        (r"-\s+(?=\\[dtc]?frac)", "-"),
        (rf"(?<=[0-9]) ?\\[dtc]?frac\s*{_PART}\s*{_PART}", r" \1\2/\3\4"),
        (rf"\\[dtc]?frac\s*{_PART}\s*{_PART}", r"\1\2/\3\4"),
        (r"(?<![-\w])--(?=[0-9.]+/)", ""),
        (r"(?<=[0-9])(?: / | ?(?:\u00f7|\\div|\\over) ?)(?=[0-9])", "/"),
        (r"(?<=[0-9])\s*(?:\\times|\\cdot|[x*\u00d7\u00b7])\s*10\^\{?([-+]?[0-9]+)\}?", r"e\1"),
        (
            r"(?:(?<=\b[a-z]m)|(?<=\bft)|(?<=\b[ms])|(?<=units)|(?<=[a-z]\}))\^\{?[23]\}?",
            "",
        ),  # of a unit
        (
            r"(?<![\w\\])(?:[A-Z][a-z]?[0-9]{0,2}){0,6}[HCNO][0-9][A-Z]?\b|(?<![^\W\d])[cmk]?m[23]\b",
            "",
        ),  # CO2, m2
    ]
]
_WHOLE_BEFORE = re.compile(r"(?<![\w./])(-?)([0-9]{1,30}) \Z")
# What makes the last number a mere part of a value: 2^10, \sqrt{2}, 3\pi, 3:30, 3,5, \frac{x}{4},
# 3x, x + 1.
_PART_BEFORE = re.compile(
    r"(?:(?:\^|(?<![\s_])(?<=.)_|[0-9]\*\*|\\overline)[{(]?|[0-9][:,.e]|\}\{|/"
    r"|(?:sqrt(?:\[\w\])?|√|\\(?:log|ln|sin|cos|tan|pm)|±) ?[{(]?"
    r"|[(\[]-?[0-9.]+, |(?<![A-Za-z'])(?:[nxyz]|(?<=[0-9])[abt]) ?[-+] ?)\Z"
)
_TERM_BEFORE = re.compile(r"[\w)}]\s*(?:[-+*,]|\\times|\\cdot)\s*\Z")
# In "3x faster" the x is no variable.
_PART_AFTER = re.compile(
    r"\s*(?:\\pi|π|\\sqrt|√|\^|\}\{)"
    r"|(?!x\** (?:as|the|more|less|(?:in|de)crease|speed-?up|[a-z]+er)\b)"
    r"(?:[abinqr]|[xyz]+|[\u03b1-\u03b8])\b"
)
_LONGEST_NUMBER = 4000


def plain_characters(text: str) -> str:
    """With ASCII for its full-width forms and for the dashes that stand for a minus."""
    return unicodedata.normalize("NFC", text).translate(_PLAIN)


def last_number(text: str) -> Fraction | None:
    """The result of a worked answer: the last number that it marks as such, or that it ends on."""
    boxes = _BOXED.findall(text) or _MARKED.findall(text)
    text = _in_digits(f"{{{boxes[-1]}}}" if boxes else text)
    *_, last = None, *NUMBER.finditer(text)
    if last is None or len(last[0]) > _LONGEST_NUMBER:
        return None
    before = text[max(0, last.start() - 40) : last.start()]
    divisor = Fraction(last["divisor"] or 1)
    if not divisor or _PART_BEFORE.search(before) or _PART_AFTER.match(text, last.end()):
        return None
    if boxes and _TERM_BEFORE.search(before + (last["minus"] or "")):
        return None  # a box holds nothing but the result, so this is a sum or a list
    size = Fraction(Decimal(f"{last['digits'].replace(',', '')}e{last['exponent'] or 0}")) / divisor
    if last["divisor"] and not last["minus"] and (whole := _WHOLE_BEFORE.search(before)):
        return (int(whole[2]) + size) * (-1 if whole[1] else 1)
    return -size if last["minus"] else size


def _in_digits(text: str) -> str:
    text = re.sub(f"[{_RAISED}]+", lambda raised: f"^{_compatible(raised[0])}", text)
    text = re.sub(
        "([0-9]?)([\u00bc-\u00be\u2150-\u215e])",
        lambda mixed: f"{mixed[1]} {_compatible(mixed[2])}".lstrip(),
        text,
    )
    text = plain_characters(text).replace("\N{FRACTION SLASH}", "/")
    text = re.sub(r"(?![0-9])\d", lambda digit: str(int(digit[0])), text)
    text = re.sub("(?<=[0-9])[万萬](?=[0-9]{4})", "", text)
    text = _SCALE.sub(_scaled, text)
    text = _LOOSE_MINUS.sub("-", text)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text


def _scaled(found: re.Match[str]) -> str:
    scales = re.findall(r"[a-z]+|\S", found["scales"].lower())
    return f"{found['number']}e{sum(_POWERS[scale.removesuffix('s')] for scale in scales)}"


def _compatible(text: str) -> str:
    return unicodedata.normalize("NFKC", text)
