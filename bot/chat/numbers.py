"""Numbers in words become digits, so that the rest of the grammar knows only one way to write them."""

import re

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_SMALL_ORDINALS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth "
    "fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_CARDINALS = {word: value for value, word in enumerate(_SMALL.split())}
_CARDINALS |= {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
_ORDINALS = {word: value for value, word in enumerate(_SMALL_ORDINALS.split(), 1)} | {"thirtieth": 30}
_VALUES = _CARDINALS | _ORDINALS
_ONES = {word for word, value in _VALUES.items() if 1 <= value <= 9}
_SUFFIXES = {1: "st", 2: "nd", 3: "rd", 21: "st", 22: "nd", 23: "rd", 31: "st"}
_GAPS = re.compile("([ ,()~@-])")


def in_digits(text: str) -> str:
    """Twenty-seventh is 27th. Five thirty is 30 past 5, because 5:30 would be 24-hour time."""
    pieces = _GAPS.split(text)  # words at the even places, and what parts them at the odd ones
    at = 0
    while at < len(pieces):
        if pieces[at] in _VALUES and _stands_alone(pieces, at):
            words = _words_from(pieces, at)
            digits, used = _clock(words) or _number(words)
            pieces[at : at + 2 * used - 1] = [digits]
        at += 2
    return "".join(pieces)


def _stands_alone(pieces: list[str], at: int) -> bool:
    """Not the end of a name (node-one), nor the unit of time (a second)."""
    previous, gap = pieces[at - 2 : at] if at else ("", "")
    if pieces[at] == "second" and (previous in ("a", "half") or previous[-1:].isdigit()):
        return False
    return gap != "-" or previous[:1].isdigit()


def _words_from(pieces: list[str], at: int) -> list[str]:
    words = [pieces[at]]
    while len(words) < 3 and pieces[at + 1 : at + 2] in ([" "], ["-"]):
        at += 2
        words.append(pieces[at])
    return [*words, "", ""]


def _number(words: list[str]) -> tuple[str, int]:
    """The leading number, and how many words it took."""
    used = 2 if _CARDINALS.get(words[0], 0) >= 20 and words[1] in _ONES else 1
    value = sum(_VALUES[word] for word in words[:used])
    return f"{value}{_SUFFIXES.get(value, 'th') if words[used - 1] in _ORDINALS else ''}", used


def _clock(words: list[str]) -> tuple[str, int] | None:
    hour = _CARDINALS.get(words[0], 0)
    if not 1 <= hour <= 19:
        return None
    if words[1] in ("oh", "o", "zero") and 1 <= _CARDINALS.get(words[2], 0) <= 9:
        return f"{_CARDINALS[words[2]]} past {hour}", 3
    if 10 <= _CARDINALS.get(words[1], 0) <= 50:
        minutes, used = _number(words[1:])
        return f"{minutes} past {hour}", used + 1
    return None
