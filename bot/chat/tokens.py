"""Cuts text into tokens. What a token is often depends on its neighbours, which Lark's own lexers cannot see."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise

from lark import Token

from bot.chat.clocks import CLOCK, MINUTES_AFTER, MINUTES_FROM_THE_HOUR, PART, WITHOUT_A_COLON
from bot.chat.days import DATE, DAY_PARTS, FROM_A_NEAR_DAY, NEAR_DAY, WEEKDAY
from bot.chat.lengths import length_at, loose_minutes
from bot.chat.phrase import BEFORE_A_TIME, span
from bot.chat.zones import ZONE

TIME_PARTS = (*DAY_PARTS, "CLOCK", "PART", "ZONE", "NOW")

_END = "(?![a-z0-9])"
_FILLER = (
    "please|pls|thanks|thank you|on|the|this|of|but",
    "about|around|approx(?:imately|[.])?|roughly|exactly|sharp|ish|or so",
    "^(?:me|it|i need|i want|i'd like|i would like)(?= )|my (?:reservation|booking)",
    "(?:any|either) (?:node|server|machine)|(?:local|my) time",
    # These have a meaning elsewhere: "just before 5pm", "6pm max".
    r"(?:just|only|with)(?= \d+ ?(?:$|[ghx]))|(?:over|down)(?= to )",
    r"(?:(?<=\dh )|(?<=hours )|(?<=days )|(?<=gpus ))max(?=$|,| on )",
    r"an?(?= \d+-(?:minute|hour|day))|(?<= )slot",
)
_KEYWORDS = {
    "NOW": rf"(?:(?:right |just )?now|right away|immediately){_END}|for the next(?= \d)",
    "HENCE": f"(?:from (?:right )?now|later(?! than)|hence){_END}",
    "ID": rf"[r#]\d{{1,9}}{_END}",
    "_FOR": f"for{_END}",
    "_AT": f"at{_END}|@",
    "_FROM": f"(?:from|starting|starts?|beginning){_END}",
    "_BETWEEN": f"(?:in )?between{_END}",
    "_AFTER": f"(?:after|not before|no earlier than|later than){_END}",
    "_BY": f"(?:(?:done |finish(?:ed|ing)? )?(?:by|before)|due|deadline(?: is|:)?|no later than){_END}",
    "_TO": f"(?:(?:up )?(?:untill?|to)|'?till?|through|thru|ending){_END}|-[->]?|→",
    "_IN": f"in{_END}",
    "_TIME": r"(?:'s? )?time(?![\w-])",
    "AND": r"and(?![\w-])",
    "FILLER": rf"(?:{'|'.join(_FILLER)})(?![\w-]|\.\w)|[~,()]",
    "WORD": "[a-z](?:[a-z0-9._-]*[a-z0-9])?",
    "OTHER": r"\d+(?:[.:/]\d+)*|.",
}
_KEYWORD = re.compile("|".join(f"(?P<{name}>{pattern})" for name, pattern in _KEYWORDS.items()), re.DOTALL)
_COUNT = re.compile(rf"(?:\d{{1,4}}[ -]?|a (?:single )?)(?:(?:gpus?|cards?){_END}|[x×](?![a-z]))")
_A_FEW_HOURS = re.compile(r"[1-6]h\d*")  # "from 2h to 4h" is more likely a length than a night

_Finder = Callable[[str, int], int | None]  # where the token that begins here ends


def _by_pattern(pattern: re.Pattern[str]) -> _Finder:
    return lambda text, start: found.end() if (found := pattern.match(text, start)) else None


def _length(text: str, start: int) -> int | None:
    return found[1] if (found := length_at(text, start)) else None


def _spoken_clock(text: str, start: int) -> int | None:
    lead = MINUTES_FROM_THE_HOUR.match(text, start)
    return found.end() if lead and (found := CLOCK.match(text, lead.end())) else None


# Tried in this order, and before the keywords.
_FINDERS: tuple[tuple[str, _Finder], ...] = (
    ("COUNT", _by_pattern(_COUNT)),
    ("CLOCK", _spoken_clock),
    ("LENGTH", _length),
    ("DATE", _by_pattern(DATE)),
    ("CLOCK", _by_pattern(CLOCK)),
    ("WEEKDAY", _by_pattern(WEEKDAY)),
    ("NEAR_DAY", _by_pattern(NEAR_DAY)),
    ("PART", _by_pattern(PART)),
    ("ZONE", _by_pattern(ZONE)),
)


def scan(text: str) -> Iterator[Token]:
    """Each token on its own terms, filler included. Any text can be scanned."""
    start = 0
    while start < len(text):
        if text[start] == " ":
            start += 1
            continue
        kind, end = _token_at(text, start)
        yield _token(kind, text, start, end)
        start = end


def tokens_of(text: str) -> list[Token]:
    """The tokens that carry meaning, each typed by its neighbours."""
    tokens: list[Token] = []
    awaits_and = False
    for token in scan(text):
        if token.type == "AND" and awaits_and:
            token.type = "_TO"
        if token.type in ("_BETWEEN", "_TO"):
            awaits_and = token.type == "_BETWEEN"
        if token.type not in ("AND", "FILLER"):
            tokens.append(token)
    _join_loose_minutes(text, tokens)
    _join_minutes_after(text, tokens)
    _join_days_ahead(text, tokens)
    _mark_offsets(tokens)
    _mark_clocks(tokens)
    return tokens


def _token_at(text: str, start: int) -> tuple[str, int]:
    for kind, find in _FINDERS:
        if end := find(text, start):
            return kind, end
    found = _KEYWORD.match(text, start)
    assert found and found.lastgroup
    return found.lastgroup, found.end()


def _token(kind: str, text: str, start: int, end: int) -> Token:
    return Token(kind, text[start:end], start_pos=start, end_pos=end)


def _type_at(tokens: list[Token], index: int) -> str:
    return tokens[index].type if 0 <= index < len(tokens) else ""


def _join_loose_minutes(text: str, tokens: list[Token]) -> None:
    """The 10 belongs to the length in "2 hours 10", but need not in "2 hours 10 tonight"."""
    for index in range(len(tokens) - 2, -1, -1):
        length, number = tokens[index : index + 2]
        may_be_an_hour = _type_at(tokens, index + 2) in (*DAY_PARTS, "PART", "ZONE", "_TO", "_AFTER")
        if length.type == "LENGTH" and not may_be_an_hour:
            (start, middle), end = span(length), span(number)[1]
            if loose_minutes(length, text[middle:end]):
                tokens[index : index + 2] = [_token("LENGTH", text, start, end)]


def _join_minutes_after(text: str, tokens: list[Token]) -> None:
    """A time is "20 after 3pm", unless the 20 could be the count, a length's minutes or a weekday's date."""
    has_count = any(token.type == "COUNT" for token in tokens)
    for index in range(len(tokens) - 3, -1, -1):
        start, lead = span(tokens[index])[0], _type_at(tokens, index - 1)
        found = MINUTES_AFTER.match(text, start)
        clock = found and _type_at(tokens, index + 2) == "CLOCK" and CLOCK.match(text, found.end())
        if clock and (lead in BEFORE_A_TIME or (has_count and lead not in ("LENGTH", "WEEKDAY"))):
            tokens[index : index + 3] = [_token("CLOCK", text, start, clock.end())]


def _join_days_ahead(text: str, tokens: list[Token]) -> None:
    """A day is "a week from today", where a time is due or the length is given elsewhere."""
    for index in range(len(tokens) - 3, -1, -1):
        start, lead = span(tokens[index])[0], _type_at(tokens, index - 1)
        found, lengths = FROM_A_NEAR_DAY.match(text, start), sum(token.type == "LENGTH" for token in tokens)
        is_a_day = lead in BEFORE_A_TIME or (lengths > 1 and lead != "_FOR")
        if found and is_a_day and found.end() == span(tokens[index + 2])[1]:
            tokens[index : index + 3] = [_token("NEAR_DAY", text, start, found.end())]


def _mark_clocks(tokens: list[Token]) -> None:
    """15h30 and 1530 are times where no length can stand. After "by", "after" or a lone "to", one can."""
    for index, (lead, token) in enumerate(pairwise(tokens)):
        if token.type not in ("LENGTH", "OTHER") or not WITHOUT_A_COLON.fullmatch(token):
            continue
        ends_a_range = lead.type == "_TO" and _type_at(tokens, index - 1) == "CLOCK"
        bounds = lead in ("from", "until", "till", "til") and not _A_FEW_HOURS.fullmatch(token)
        if lead.type == "_AT" or bounds or (ends_a_range and WITHOUT_A_COLON.fullmatch(tokens[index - 1])):
            token.type = "CLOCK"


def _mark_offsets(tokens: list[Token]) -> None:
    """An OFFSET is a length that says when: "in 2h" and "2h from now", but not "for 2h from now"."""
    for index, token in enumerate(tokens):
        lead = _type_at(tokens, index - 1)
        if token.type == "HENCE" and token.endswith("now") and lead != "OFFSET":
            token.type = "NOW"
        # "after 14h" may be a time of day, but "after 14 hours" cannot.
        says_when = lead == "_IN" or _type_at(tokens, index + 1) == "HENCE" or (lead == "_AFTER" and " " in token)
        if token.type == "LENGTH" and lead != "_FOR" and says_when:
            token.type = "OFFSET"
