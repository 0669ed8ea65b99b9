"""Words that the grammar does not know: nodes' names, slips of the finger, and words that are too vague."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from functools import lru_cache

from lark import Token

from bot.chat.days import MONTHS, WEEKDAYS
from bot.chat.phrase import Phrase, is_number, span
from bot.chat.text import Misread, quoted
from bot.chat.tokens import scan

_SEPARATORS = str.maketrans("", "", "-_. ")
_SPELLINGS = (
    *WEEKDAYS,
    *MONTHS,
    *("gpus", "weeks", "days", "hours", "minutes", "mins", "seconds", "half", "quarter", "past", "noon", "midnight"),
    *("today", "tonight", "tomorrow", "morning", "afternoon", "evening", "night", "now", "later"),
    *("from", "until", "after", "before", "between", "through", "deadline", "starting"),
)
_MOST_SLIPS = 3
_VAGUE = "is too vague to book. Give a figure, such as 3h or 6pm."
_PAST = "is in the past."
_CAUSES = {
    **dict.fromkeys(("few", "several", "some", "couple", "while", "bit", "all", "soon", "overnight"), _VAGUE),
    **dict.fromkeys(("weekend", "lunch", "lunchtime", "eod", "sometime", "whenever"), _VAGUE),
    **dict.fromkeys(("yesterday", "ago", "last", "earlier"), _PAST),
    **dict.fromkeys(("month", "months", "year", "years"), "has no fixed length. Give days or weeks."),
    **dict.fromkeys(("every", "daily", "weekly"), "would repeat, and a reservation happens once."),
    **dict.fromkeys(("not", "no"), "leaves something out. Name what you want instead."),
    "or": "leaves a choice, and I need one answer.",
}
_STAND_INS = (
    (r"\b(?:a )?couple(?: of)?\b", ["2"]),
    (r"\b(?:a )?few\b|\bseveral\b", ["3", "5"]),
    (r"\beod\b", ["5pm", "23:59"]),
    (r"\bovernight\b", ["8pm-8am"]),
    (r"\basap\b", ["now", ""]),
)


def squashed(name: str) -> str:
    """olvi-2, olvi2 and Olvi 2 are the same node."""
    return name.translate(_SEPARATORS)


@lru_cache(2)
def _by_spelling(names: frozenset[str]) -> dict[str, str]:
    return {squashed(name): name for name in sorted(names)}


class NodeNames:
    def __init__(self, names: Iterable[str]) -> None:
        self._names = _by_spelling(frozenset(names))

    def named(self, word: str) -> str | None:
        return self._names.get(squashed(word))

    def like(self, word: str) -> list[str]:
        return sorted(self._names[match] for match in get_close_matches(squashed(word), self._names, cutoff=0.7))

    def families(self) -> set[str]:
        """The names without their numbers."""
        return {name.rstrip("0123456789") for name in self._names}


def the_node(phrase: Phrase, nodes: NodeNames) -> str | None:
    """Refuses every word that is not the name of the one node."""
    words = phrase.of_type("WORD")
    if unknown := [word for word in words if not nodes.named(word)]:
        raise _explained(phrase, unknown, nodes)
    if len(words) > 1:
        fixes = [fix for word in words[1::-1] for fix in phrase.without(word)]
        raise Misread("A reservation is on one node. Which is meant?", fixes)
    return nodes.named(words[0]) if words else None


def not_understood(phrase: Phrase, token: Token, fixes: Iterable[str] = ()) -> Misread:
    start = phrase.text.rfind(" ", 0, span(token)[0]) + 1
    return Misread(f"I don't understand {quoted(phrase.text[start:].split()[0])} there.", fixes)


def _explained(phrase: Phrase, unknown: list[Token], nodes: NodeNames) -> Misread:
    word = next((word for word in unknown if word in _CAUSES), unknown[0])
    for pattern, options in _STAND_INS:
        if found := re.search(pattern, phrase.text):
            fixes = [phrase.command(phrase.text.replace(found[0], option)) for option in options]
            return Misread(f"{quoted(found[0])} {_VAGUE}", fixes)
    if word in _CAUSES:
        return Misread(f"{quoted(word)} {_CAUSES[word]}")
    if (figure := phrase.previous(word)).type == "OTHER" and word in _SPELLINGS:
        return not_understood(phrase, figure)  # "1.5 gpus"
    number = phrase.following(word)
    if is_number(number) and (node := nodes.named(word + number)):
        return Misread(f"Is {quoted(f'{word} {number}')} the node?", phrase.with_merged([word, number], node))
    others = [(other, guess) for other in unknown[1:_MOST_SLIPS] for guess in _guesses(phrase, other, nodes)[:1]]
    guesses = _guesses(phrase, word, nodes)
    fixes = [phrase.command(phrase.edited([(word, guess), *others])) for guess in guesses]
    if guesses and nodes.named(guesses[0]):
        return Misread(f"There is no node called {quoted(word)}.", fixes, name=word)
    if guesses:
        return Misread(f"I don't understand {quoted(word)}. Is it {quoted(guesses[0])}?", fixes)
    return Misread(f"I don't understand {quoted(word)}.", name=word)


def _guesses(phrase: Phrase, word: Token, nodes: NodeNames) -> list[str]:
    return nodes.like(word) or [
        guess for guess in get_close_matches(word, _SPELLINGS, n=1, cutoff=0.75) if _fits(phrase, word, guess)
    ]


def _fits(phrase: Phrase, word: Token, guess: str) -> bool:
    """Whether the guess is understood where the word stands: "hours" needs its figure."""
    start = span(word)[0]
    return next(token for token in scan(phrase.edited([(word, guess)])) if span(token)[1] > start).type != "WORD"
