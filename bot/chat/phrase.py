"""A command's words, sorted by the part that they play, and corrected commands made from them."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field

from lark import Token

from bot.chat.text import Misread, quoted
from bot.core.filters import ANY, Filter

Parts = dict[str, Token]  # by the token's type
BEFORE_A_TIME = ("_AT", "_FROM", "_BETWEEN", "_TO", "_AFTER", "_BY")
_LEADS = ("_FOR", "_AT", "_IN", "_FROM")
_NOTHING = Token("NOTHING", "")


def span(token: Token) -> tuple[int, int]:
    return token.start_pos or 0, token.end_pos or 0


def is_number(token: Token) -> bool:
    """A figure with nothing to say what it counts."""
    return token.isdecimal() and len(token) <= 9


@dataclass
class Phrase:
    verb: str
    text: str
    tokens: list[Token]
    note: str = ""
    node: str | None = None
    wanted: Filter = ANY
    may_be_a_count: bool = False  # whether a lone figure could be a number of GPUs
    plain: Parts = field(default_factory=dict)
    begin: Parts = field(default_factory=dict)
    after: Parts = field(default_factory=dict)
    end: Parts = field(default_factory=dict)
    deadline: Parts = field(default_factory=dict)

    def of_type(self, *types: str) -> list[Token]:
        return [token for token in self.tokens if token.type in types]

    def previous(self, token: Token) -> Token:
        index = bisect_left(self.tokens, span(token), key=span)
        return self.tokens[index - 1] if index else _NOTHING

    def following(self, token: Token) -> Token:
        index = bisect_right(self.tokens, span(token), key=span)
        return self.tokens[index] if index < len(self.tokens) else _NOTHING

    def command(self, text: str) -> str:
        keys = set(map(str, self.of_type("ID")))
        words = (word.upper() if word in keys else word for word in text.split())
        return " ".join([f"/{self.verb}", *words, *self.wanted.typed.split()]) + (
            f' for "{self.note}"' if self.note else ""
        )

    def edited(self, edits: Iterable[tuple[Token, str]]) -> str:
        """The text, with each of these tokens replaced."""
        text = self.text
        for (start, end), replacement in sorted(((span(token), new) for token, new in edits), reverse=True):
            text = text[:start] + replacement + text[end:]
        return text

    def with_swapped(self, token: Token, *options: str) -> list[str]:
        return [self.command(self.edited([(token, option)])) for option in options]

    def with_merged(self, tokens: Iterable[Token], *options: str) -> list[str]:
        """Commands in which one option stands for all of these tokens."""
        first, *others = sorted(tokens, key=span)
        removed = [(gone, "") for token in others for gone in self.with_its_lead(token)]
        return [self.command(self.edited([(first, option), *removed])) for option in options]

    def without(self, token: Token) -> list[str]:
        return [self.command(self.edited((gone, "") for gone in self.with_its_lead(token)))]

    def both(self, earlier: Token, later: Token) -> Misread:
        cause = f"That has both {quoted(earlier)} and {quoted(later)}. Which is meant?"
        return Misread(cause, self.without(later) + self.without(earlier))

    def alone(self, number: Token, *meanings: str) -> Misread:
        return Misread(f"{quoted(number)} alone can mean several things.", self.with_swapped(number, *meanings))

    def with_its_lead(self, token: Token) -> list[Token]:
        lead, start = self.previous(token), span(token)[0]
        if self.text.endswith(" on ", 0, start):  # filler, so not among the tokens
            return [token, Token("FILLER", "on", start_pos=start - 3, end_pos=start - 1)]
        return [token, lead] if lead.type in _LEADS else [token]
