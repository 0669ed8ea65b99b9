"""The strict grammar of a command's arguments: every word is understood, or the command is refused."""

import re
from dataclasses import dataclass, field
from functools import cache

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from bot.chat.lengths import LENGTH, WORD_NUMBER
from bot.chat.text import Misread, quoted

_END = r"(?![a-z0-9])"
_MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_NTH = r"\d\d?(?:st|nd|rd|th)?"
FILLER = rf"(?:(?:please|pls|on|the|this|of|about|around|approx|roughly){_END}|[~,])"

# The lexer tries these in order.
TERMINALS = {
    "COUNT": rf"(?:\d{{1,4}}|{WORD_NUMBER})[ -]?(?:(?:gpus?|cards?){_END}|x(?![a-z]))",
    "LENGTH": LENGTH,
    "DATE": rf"(?:\d{{4}}-\d\d-\d\d|(?:{_MONTH} ?{_NTH}|{_NTH} ?{_MONTH})(?:,? 20\d\d)?)(?![a-z0-9:])",
    "CLOCK": r"(?:\d\d?(?::\d\d)?(?: ?[ap]\.?m\.?|[ap])?|noon|midday|midnight)(?![a-z0-9:]|\.\d)",
    "WEEKDAY": rf"(?:mon|tues?|wed(?:nes|s)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?{_END}",
    "NEAR_DAY": rf"(?:today|tonight|tomorrow|tmrw?){_END}",
    "ZONE": r"(?:utc|gmt)(?:[+-]\d\d?(?::[0-5]\d)?)?(?![a-z0-9:])",
    "NOW": rf"(?:right )?now{_END}",
    "ID": rf"(?:r|#)\d{{1,9}}{_END}",
    "_FOR": rf"for{_END}",
    "_AT": rf"(?:at{_END}|@)",
    "_FROM": rf"(?:from|starting|start){_END}",
    "_AFTER": rf"after{_END}",
    "_TO": rf"(?:(?:until|till|til|to){_END}|-)",
    "_IN": rf"in{_END}",
    "FILLER": FILLER,
    "WORD": r"[a-z](?:[a-z0-9._-]*[a-z0-9])?",
}
_RULES = r"""
    start: (COUNT | _FOR? LENGTH | ID | _TO? WORD | begin | after | end)*
    begin: _FROM? _moment
    after: _AFTER _moment
    end: _TO _moment
    _moment: (_AT? (DATE | CLOCK | WEEKDAY | NEAR_DAY | ZONE | NOW) | _IN LENGTH)+
    %ignore FILLER
    %ignore " "
"""
_DASHES = str.maketrans(dict.fromkeys("‐‑‒–—―−", "-"))

Parts = dict[str, Token]


@dataclass
class Phrase:
    """The words of a command, sorted by the part that they play. Each of the four maps a terminal to its token."""

    before: str
    text: str
    after_text: str
    plain: Parts = field(default_factory=dict)
    begin: Parts = field(default_factory=dict)
    after: Parts = field(default_factory=dict)
    end: Parts = field(default_factory=dict)
    words: list[Token] = field(default_factory=list)

    def with_swapped(self, token: Token, *options: str) -> list[str]:
        head, tail = self.text[: token.start_pos], self.text[token.end_pos :]
        return [self.command(head + option + tail) for option in options]

    def follows(self, token: Token, words: str) -> bool:
        """Whether the token comes straight after one of these words, given as a pattern."""
        return bool(re.search(rf"(?:\b|(?=\W))(?:{words}) ?$", self.text[: token.start_pos]))

    def without(self, token: Token) -> list[str]:
        head = re.sub(r"\b(?:for|at|on|in|from) $", "", self.text[: token.start_pos])
        return [self.command(head + self.text[token.end_pos :])]

    def command(self, text: str) -> str:
        return " ".join(f"{self.before} {text} {self.after_text}".split())


@cache
def parser() -> Lark:
    ranked = enumerate(reversed(TERMINALS.items()))
    terminals = "\n".join(f"{name}.{rank}: /{pattern}/" for rank, (name, pattern) in ranked)
    return Lark(_RULES + terminals, parser="lalr", lexer="basic")


def is_plain_word(name: str) -> bool:
    """Whether a node could go by this name without being taken for a time, a count or an id."""
    others = (pattern for terminal, pattern in TERMINALS.items() if terminal != "WORD")
    return bool(re.fullmatch(TERMINALS["WORD"], name)) and not any(re.match(pattern, name) for pattern in others)


def normal(text: str) -> str:
    return text.lower().translate(_DASHES).rstrip(".!? ")


def parse(verb: str, text: str, note: str = "") -> Phrase:
    phrase = Phrase(f"/{verb}", normal(text), note)
    _refuse_known_traps(phrase)
    try:
        tree = parser().parse(phrase.text)
    except (UnexpectedCharacters, UnexpectedToken) as error:
        if isinstance(error, UnexpectedToken) and error.token.type == "$END":
            raise Misread(f"Something is missing after {quoted(phrase.text.split()[-1])}.") from None
        start = phrase.text.rfind(" ", 0, error.pos_in_stream) + 1
        raise Misread(f"I don't understand {quoted(phrase.text[start:].split()[0])} there.") from None
    for item in tree.children:
        parts: Parts = getattr(phrase, item.data) if isinstance(item, Tree) else phrase.plain
        for token in item.children if isinstance(item, Tree) else [item]:
            assert isinstance(token, Token)
            if token.type == "WORD":
                phrase.words.append(token)
            elif (earlier := parts.setdefault(token.type, token)) is not token:
                fixes = phrase.without(token) + phrase.without(earlier)
                raise Misread(f"That has both {quoted(earlier)} and {quoted(token)}. Which is meant?", fixes)
    return phrase


def _refuse_known_traps(phrase: Phrase) -> None:
    text = phrase.text
    if found := re.search(
        r"(?<![\w:.-])(\d+) ?(?:-|to) ?(\d+)( ?(?:h|hrs?|hours?|d|days?|m|mins?|minutes?|gpus?))\b", text
    ):
        fixes = (phrase.command(text.replace(found[0], number + found[3])) for number in found.group(1, 2))
        raise Misread(f"{quoted(found[0])} is a range, and I need one figure.", fixes)
    if found := re.search(r"\d+/\d+", text):
        raise Misread(f"{quoted(found[0])} can be read in more than one way. Write a date as Jan 15 or 2027-01-15.")
    if found := re.search(r"\d+,\d+", text):
        raise Misread(
            f"{quoted(found[0])} can be read in more than one way. Write 1.5, or put a space after the comma."
        )
    if re.search(r"(?:^| )by ", text):
        raise Misread("I can't plan for a deadline (“by …”). Give a start or a range, such as 6pm-2am.")
