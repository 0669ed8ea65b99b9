"""The strict grammar of a command's arguments: every word is understood, or the command is refused."""

import re
from collections.abc import Iterable
from functools import cache

from lark import Lark, Token, Tree, UnexpectedToken

from bot.chat.filters import Cluster, take_filter
from bot.chat.lengths import read_length, show_length
from bot.chat.numbers import in_digits
from bot.chat.phrase import BEFORE_A_TIME, Parts, Phrase
from bot.chat.text import Misread, quoted
from bot.chat.tokens import scan, tokens_of
from bot.chat.words import NodeNames, not_understood, the_node
from bot.core.filters import ANY

_RULES = r"""
    start: _item*
    _item: COUNT | _FOR? LENGTH | ID | _TO? WORD | _FROM* begin | _BETWEEN begin end | _FROM* after | end | deadline
    begin: _moment
    after: _AFTER _moment
    end: _TO _moment
    deadline: _BY+ _moment
    _moment: _AT? NOW | _part+
    _part: _AT? (DATE | CLOCK | WEEKDAY | NEAR_DAY) | PART | ZONE | _IN? OFFSET (HENCE | _TIME)?
    %declare COUNT LENGTH OFFSET ID WORD DATE CLOCK WEEKDAY NEAR_DAY PART ZONE NOW HENCE
    %declare _FOR _AT _FROM _BETWEEN _AFTER _BY _TO _IN _TIME
"""
MOST_CHARS = 300
_LOOK_ALIKES = str.maketrans(dict.fromkeys("‐‑‒–—―−", "-") | dict.fromkeys("’‘ʼ", "'"))
_VULGAR_FRACTION = re.compile(r"(\d)⁄")  # tidying turns ½ into three characters, which then run into the 1 of 1½
_TWO_FIGURES = re.compile(
    r"(?<![\w:./+-])(?:between (\d[\d.]{0,8}) and |(\d[\d.]{0,8})(?:h(?=-[\d.]+h))? ?(?:-|to|or) ?)(\d[\d.]{0,8})"
    r"( ?(?:h|hrs?|hours?|d|days?|weeks?|m|mins?|minutes?|gpus?))\b"
)
_DECIMAL_COMMA = re.compile(r"(?<!\d)(\d+),(\d+)")
_POINT_FOR_A_COLON = re.compile(r"(\d+)\.([1-4]0|[14]5) ?(?:h|hrs?|hours?)")
_SLASH_FOR_OR = re.compile(r"(\d)/(\d)( ?(?:hours|hrs|days|weeks))")
_PADDED_LIKE_A_CLOCK = re.compile(r"(0\d)(?:h(\d\d)|(\d\d) ?(?:h|hrs|hours))")
_CLOCK_WITH_AN_H = re.compile(r"(\d\d?)h(\d\d)?")


@cache
def parser() -> Lark:
    return Lark(_RULES, parser="lalr", lexer="basic")


def is_plain_word(name: str) -> bool:
    """Whether a node could go by this name without being taken for a time, a count or an id."""
    return [(token.type, str(token)) for token in scan(in_digits(name))] == [("WORD", name)]


def normal(text: str) -> str:
    return text.lower().translate(_LOOK_ALIKES).rstrip(".!? ")


def spelled_out(text: str) -> str:
    """The one spelling that tokens are cut from."""
    return in_digits(" ".join(_VULGAR_FRACTION.sub(r" \1/", normal(text)).split()))


def read_words(verb: str, text: str, nodes: NodeNames, note: str = "", cluster: Cluster | None = None) -> Phrase:
    """A phrase whose words are all known, but not yet sorted. With a `cluster`, it may have a filter."""
    if len(text) > MOST_CHARS:
        raise Misread(f"That is too long to be one command. I read {MOST_CHARS} characters, apart from a note.")
    text = spelled_out(text)
    wanted, text = take_filter(verb, text, cluster) if cluster else (ANY, text)
    phrase = Phrase(verb, text, tokens_of(text), note, wanted=wanted)
    _refuse_known_traps(phrase)
    phrase.node = the_node(phrase, nodes)
    return phrase


def sort(phrase: Phrase) -> Phrase:
    """Gives each token its part to play."""
    for item in _parsed(phrase):
        if isinstance(item, Tree):
            _sort_moment(phrase, getattr(phrase, item.data), item.scan_values(lambda _: True))
        elif item.type != "WORD":
            _place(phrase, phrase.plain, item)
    return phrase


def _parsed(phrase: Phrase) -> list[Token | Tree[Token]]:
    parse = parser().parse_interactive("")
    try:
        for token in phrase.tokens:
            parse.feed_token(token)
    except UnexpectedToken:
        raise _out_of_place(phrase, token) from None
    try:
        tree: Tree[Token] = parse.feed_eof()  # type: ignore[no-untyped-call]
    except UnexpectedToken:
        raise Misread(f"Something is missing after {quoted(phrase.tokens[-1])}.") from None
    return tree.children


def _sort_moment(phrase: Phrase, parts: Parts, tokens: Iterable[Token]) -> None:
    for token in tokens:
        if token.type == "CLOCK" and "CLOCK" in parts and parts is phrase.deadline:
            lead = phrase.previous(token)
            if lead.type == "_AT" and phrase.previous(lead).type in ("CLOCK", "ZONE"):
                parts = phrase.begin  # "by fri 5pm at 2pm"
        if token.type != "HENCE":
            _place(phrase, parts, token)
        elif token == "later" and parts is not phrase.begin:
            raise later_than_what(phrase, token)


def later_than_what(phrase: Phrase, later: Token) -> Misread:
    offset = phrase.previous(later)
    fixes = phrase.with_merged([offset, later], f"in {offset}") if offset.type == "OFFSET" else []
    return Misread("Later than what? I only count from now.", fixes)


def _place(phrase: Phrase, parts: Parts, token: Token) -> None:
    if (earlier := parts.setdefault(token.type, token)) is token:
        return
    number = next((each for each in (earlier, token) if each.isdecimal()), None)
    if number and phrase.may_be_a_count and phrase.previous(number).type not in BEFORE_A_TIME:
        raise phrase.alone(number, f"{number} gpus")
    raise phrase.both(earlier, token)


def _out_of_place(phrase: Phrase, token: Token) -> Misread:
    lead, clock = phrase.previous(token), _CLOCK_WITH_AN_H.fullmatch(token)
    if clock and int(clock[1]) < 24 and lead.type in BEFORE_A_TIME and lead != "-":
        fixes = phrase.with_swapped(token, f"{int(clock[1]):02}:{clock[2] or '00'}")
        return Misread(f"{quoted(token)} is a length, and I need a time there.", fixes)
    return not_understood(phrase, token)


def _refuse_known_traps(phrase: Phrase) -> None:
    text = phrase.text
    if found := _TWO_FIGURES.search(text):
        figures = found[1] or found[2], found[3]
        fixes = (phrase.command(text.replace(found[0], figure + found[4])) for figure in figures)
        raise Misread(f"{quoted(found[0])} is a range, and I need one figure.", fixes)
    if found := _DECIMAL_COMMA.search(text):
        cause = f"{quoted(found[0])} can be read in more than one way. Write 1.5, or put a space after the comma."
        raise Misread(
            cause, (phrase.command(text.replace(found[0], mark.join(found.groups()))) for mark in (".", ", "))
        )
    for token in phrase.of_type("LENGTH", "OFFSET"):
        if meanings := _two_meanings(token):
            raise Misread(f"{quoted(token)} can be read in more than one way.", phrase.with_swapped(token, *meanings))


def _two_meanings(length: str) -> list[str]:
    """Of 1.30h, 2/3 days and 09h00. Any other length has only one."""
    if found := _POINT_FOR_A_COLON.fullmatch(length):
        return [f"{found[1]}h{found[2]}m", show_length(read_length(length))]
    if found := _SLASH_FOR_OR.fullmatch(length):
        return [found[1] + found[3], found[2] + found[3], show_length(read_length(length))]
    if found := _PADDED_LIKE_A_CLOCK.fullmatch(length):
        minutes = found[2] or found[3]
        return [f"{found[1]}:{minutes}", f"{int(found[1])}h{minutes}m"]
    return []
