"""Typed text before it is parsed, and the error for text that cannot be."""

import re
import unicodedata
from collections.abc import Iterable

MAX_COMMAND_CHARS = 1000
MAX_NOTE_CHARS = 200

_INVISIBLE = re.compile(
    r"[\x00-\x08\x0e-\x1b\x7f-\x9f\u00ad\u061c\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ud800-\udfff\ufeff]"
)
_PATH = re.compile(r"/(?:[^\s/]*/|(?:data|home|scratch|mnt|tmp|opt|usr|var|etc|dev)\b|\W|$)")


class Misread(Exception):
    """Text that is not understood beyond doubt. `fixes` are whole commands that it may have meant."""

    def __init__(self, cause: str, fixes: Iterable[str] = (), *, name: str | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.fixes = tuple(fixes)
        self.name = name  # an unknown word that may be a node's name

    def with_fixes(self, fixes: Iterable[str]) -> "Misread":
        return Misread(self.cause, fixes, name=self.name)


def tidy(text: str) -> str:
    """One line, without the odd spaces and invisible marks that editors and chat clients add."""
    return " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFKC", text)).split()).strip("` ")


def one_line(text: str, mark: str = "") -> str:
    """For names and causes that nobody typed here. `mark` replaces what could steer a terminal or reorder a line."""
    return text if text.isprintable() else " ".join(_INVISIBLE.sub(mark, text).split()) or "\ufffd"


def as_reported(text: str) -> str:
    """For what may identify someone: an invisible character leaves a mark, or one account could pass for another."""
    return one_line(text, "\ufffd")


def is_for_the_bot(post: str) -> bool:
    """Whether a channel post with no mention is a command. `/data is full` is chatter."""
    start = tidy(post[:MAX_COMMAND_CHARS])
    return start.startswith("/") and not _PATH.match(start)


def printable(text: str) -> str:
    """Words from a node or from Teams must not steer a terminal."""
    return "".join(filter(str.isprintable, text))


def quoted(text: str) -> str:
    return f"“{text if len(text) <= 40 else text[:39] + '…'}”"


def within_note_limit(text: str) -> str:
    if len(text) > MAX_NOTE_CHARS:
        raise Misread(f"That text has {len(text)} characters. The most I keep is {MAX_NOTE_CHARS}.")
    return text
