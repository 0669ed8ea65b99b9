"""Times of day: 9am, 14:00, 11.30pm, half past 3, 8 in the evening."""

import re
from dataclasses import dataclass, replace
from datetime import time
from enum import Enum, auto

from lark import Token

from bot.chat.phrase import BEFORE_A_TIME, Parts, Phrase
from bot.chat.text import Misread, quoted

# "10 to 6" is a range, and "10 after 6pm" a count and a bound, so only "past" may follow a lone figure.
MINUTES_FROM_THE_HOUR = re.compile(
    r"(?:(?:a |1 )?quarter[ -](?:past|after|to|till?|before)|half[ -]past|[0-5]?\d ?(?:minutes?|mins?) (?:past|to)"
    r"|[0-5]?\d past|25 to)[ -]"
)
# These two are times only beside the right words, so the scanner does not look for them.
MINUTES_AFTER = re.compile(r"(?:5|10|20|25) after ")
WITHOUT_A_COLON = re.compile(r"([01]?\d|2[0-3])h([0-5]\d)?|([01]\d|2[0-3])([0-5][05])(?: ?(?:h|hrs|hours))?")
CLOCK = re.compile(
    r"(?:(?:12(?::00)? ?)?(?P<name>noon|mid[ -]?day|midnight)"
    r"|(?P<hour>\d\d?)(?:(?P<mark>[:.]|(?=\d\d ?[ap]\.?m))(?P<minute>\d\d)(?::[0-5]\d(?:\.\d{1,6})?)?)?"
    r"(?P<oclock> ?o'? ?clock)?(?:[ -]?ish)?"
    r"(?P<meridiem>(?: in the | ?)[ap](?:\. ?| )?m\.?|[ap]\.?)?)"
    r"(?:-?ish)?(?![a-y0-9:/]|z\w|\.\d)"
)
PART = re.compile(r"(?:in (?:the )?|at )?(?:early |late )?(?:morning|afternoon|evening|night)(?![\w-])")

NIGHT_ENDS = time(6)
_DAY_MINUTES = 24 * 60
# From which hour to which. They overlap, because people differ on when the evening begins.
_HOURS_OF = {"morning": (0, 12), "afternoon": (12, 19), "evening": (16, 24), "night": (17, 24 + NIGHT_ENDS.hour)}


class Form(Enum):
    SETTLED = auto()  # 9pm, noon, 9 at night
    DIGITAL = auto()  # 9:30, which is 24-hour time unless a range says otherwise
    SPOKEN = auto()  # half past 9: surely a time, but am or pm is open
    BARE = auto()  # 9, which need not be a time at all


@dataclass(frozen=True)
class Clock:
    token: Token
    readings: tuple[time, ...]  # the 24-hour reading first; a second if am or pm could be meant
    form: Form


def minutes_of(clock: time) -> int:
    return clock.hour * 60 + clock.minute


def part_of_day(parts: Parts) -> str | None:
    if "PART" in parts:
        return parts["PART"].split()[-1]
    return "night" if parts.get("NEAR_DAY") == "tonight" else None


def read_clock(phrase: Phrase, parts: Parts) -> Clock:
    if parts["CLOCK"] == "24:00" and parts.keys() <= {"CLOCK", "ZONE"}:  # beside a day, 00:00 would be a day early
        return Clock(parts["CLOCK"], (time(),), Form.SETTLED)
    clock, part = _as_written(phrase, parts["CLOCK"]), part_of_day(parts)
    if part is None:
        return clock
    first, last = _HOURS_OF[part]
    readings = [reading for reading in clock.readings if (reading.hour - first) % 24 < last - first]
    if clock.form is Form.BARE and not _is_surely_a_time(phrase, clock.token):
        counts = [f"{clock.token} gpus"] if phrase.may_be_a_count else []
        raise phrase.alone(clock.token, *map(_with_meridiem, readings), *counts)
    if not readings:
        cause = f"{quoted(clock.token)} is not {'at' if part == 'night' else 'in the'} {part}."
        raise Misread(cause, phrase.without(parts.get("PART") or parts["NEAR_DAY"]))
    if part == "morning" and readings[0].hour == 0 and len(clock.readings) == 2:
        raise am_or_pm(phrase, clock)  # "tomorrow morning at 12" is often noon
    return replace(clock, readings=(max(readings),), form=Form.SETTLED)


def only_reading(phrase: Phrase, clock: Clock) -> time:
    if clock.form is Form.SPOKEN and len(clock.readings) == 2:
        raise am_or_pm(phrase, clock)
    if clock.form is not Form.BARE:
        return clock.readings[0]
    number = clock.token
    if number.isdecimal() and int(number) > 12 and phrase.previous(number).type == "_AT":
        return clock.readings[0]
    options = [f"{number}am", f"{number}pm"] if len(clock.readings) == 2 else [f"{clock.readings[0]:%H:%M}"]
    if number.isdecimal() and not _stands_as_a_time(phrase, number):
        options = [*options, f"{number} gpus" if phrase.may_be_a_count else f"{number}h"][::-1]
    raise phrase.alone(number, *options)


def am_or_pm(phrase: Phrase, clock: Clock) -> Misread:
    fixes = phrase.with_swapped(clock.token, *map(_with_meridiem, sorted(clock.readings, reverse=True)))
    return Misread(f"Is {quoted(clock.token)} am or pm?", fixes)


def _with_meridiem(clock: time) -> str:
    return f"{clock.hour % 12 or 12}:{clock:%M}{'pm' if clock.hour >= 12 else 'am'}"


def _stands_as_a_time(phrase: Phrase, number: Token) -> bool:
    return phrase.previous(number).type in BEFORE_A_TIME or phrase.following(number) in ("-", "to")


def _is_surely_a_time(phrase: Phrase, number: Token) -> bool:
    """The 4 of "4 in the morning" is, but that of "4 tonight" may be GPUs."""
    previous, following = phrase.previous(number), phrase.following(number)
    if _stands_as_a_time(phrase, number):
        return True
    if phrase.may_be_a_count:
        return following.type == "PART" and following.startswith(("in ", "at "))
    return bool({previous.type, following.type} & {"PART", "NEAR_DAY", "WEEKDAY", "DATE"})


def _as_written(phrase: Phrase, token: Token) -> Clock:
    if figures := WITHOUT_A_COLON.fullmatch(token):
        hour, minute = int(figures[1] or figures[3]), int(figures[2] or figures[4] or 0)
        return Clock(token, (time(hour, minute),), Form.SETTLED)
    lead = MINUTES_FROM_THE_HOUR.match(token) or MINUTES_AFTER.match(token)
    found = CLOCK.match(token, lead.end() if lead else 0)
    assert found
    if found["name"]:
        hours, minute, form = [0 if found["name"] == "midnight" else 12], 0, Form.SETTLED
    else:
        hour, minute = int(found["hour"]), int(found["minute"] or 0)
        if minute > 59 or not (1 <= hour <= 12 if found["meridiem"] else hour <= 23) or (lead and found["minute"]):
            raise Misread(f"There is no such time as {quoted(token)}.")
        if found["meridiem"]:
            hours, form = [hour % 12 + 12 * ("p" in found["meridiem"])], Form.SETTLED
        else:
            twelve_hour = 1 <= hour <= 12 and not found["hour"].startswith("0")
            hours, form = [hour, hour + 12][: 1 + twelve_hour], Form.SPOKEN if lead else _form(phrase, token, found)
    minutes = ((60 * hour + minute + (_minutes_off(lead[0]) if lead else 0)) % _DAY_MINUTES for hour in hours)
    return Clock(token, tuple(time(*divmod(each, 60)) for each in minutes), form)


def _form(phrase: Phrase, token: Token, found: re.Match[str]) -> Form:
    if found["mark"] == ":":
        return Form.DIGITAL
    if found["mark"] and 1 <= int(found["minute"]) <= 12:
        raise Misread(f"Is {quoted(token)} a time or a date?", phrase.with_swapped(token, token.replace(".", ":", 1)))
    spoken = found["oclock"] or "ish" in token or (found["mark"] and phrase.previous(token).type in BEFORE_A_TIME)
    return Form.SPOKEN if spoken else Form.BARE


def _minutes_off(lead: str) -> int:
    minutes = 15 if "quarter" in lead else 30 if "half" in lead else int(re.split(r"\D", lead)[0])
    return minutes if "past" in lead or "after" in lead else -minutes
