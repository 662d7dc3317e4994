"""Keeping passwords and escape codes out of text that is stored, logged or shown."""

import os
import re
from collections.abc import Callable
from urllib.parse import unquote

_HIDDEN = "***"
_IN_URL = re.compile(r"(://[^\s:/@]*:)([^\s/]+)(?=@)")
_AS_SETTING = re.compile(r"(\bpassword=)([^\s&'\"]+)")
_SECRET_VARIABLE = re.compile(r"PASSWORD|SECRET|_TOKEN$|_API_KEY$|_AUTH$")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# A shorter secret is hidden only inside a URL: replacing "pw" everywhere would garble the text.
_SHORTEST_BARE_SECRET = 6
# So are these default passwords, which are also words of most commands and messages.
_NO_SECRETS = {"unseat", "postgres"}

_secrets: set[str] = set()


def remember_passwords(*urls: str) -> None:
    """Have `redact` hide these URLs' passwords and the environment's keys wherever they appear."""
    found = {value for name, value in os.environ.items() if _SECRET_VARIABLE.search(name)}
    for url in urls:
        for pattern in (_IN_URL, _AS_SETTING):
            for match in pattern.finditer(url):
                found |= {match[2], unquote(match[2])}
    found -= _NO_SECRETS
    _secrets.update(secret for secret in found if len(secret) >= _SHORTEST_BARE_SECRET)


def redact(text: str) -> str:
    text = _AS_SETTING.sub(rf"\1{_HIDDEN}", _IN_URL.sub(rf"\1{_HIDDEN}", text))
    for secret in sorted(_secrets, key=len, reverse=True):
        text = text.replace(secret, _HIDDEN)
    return text


def _python_escape(character: str) -> str:
    return character.encode("unicode_escape").decode()


def printable(text: str, spell: Callable[[str], str] = _python_escape) -> str:
    """Text that cannot command a terminal: control characters are spelled out, newlines stay."""
    return _CONTROL.sub(lambda match: spell(match[0]), text)


def as_on_a_terminal(output: str) -> str:
    """Of a line that a progress bar rewrote, only the last state."""
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in output.split("\n"))
