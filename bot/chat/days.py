"""Days: fri, tomorrow, jan 15, the 27th, 2027-01-15, 29/03."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, time

from lark import Token

from bot.chat.clocks import NIGHT_ENDS, part_of_day
from bot.chat.lengths import read_length
from bot.chat.phrase import Parts, Phrase
from bot.chat.text import Misread, quoted
from bot.core.clock import DAY

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
DAYS_BY_NAME = ("DATE", "WEEKDAY", "NEAR_DAY")
DAY_PARTS = (*DAYS_BY_NAME, "OFFSET")

_WEEKDAY = r"(?:mon|tues?|wed(?:nes|s)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?(?![a-z0-9])"
_MONTH = "(?:" + "|".join(f"{name[:3]}(?:{name[3:]})?" for name in MONTHS) + r"|sept)(?![a-z])\.?"
_TH = "(?:st|nd|rd|th)"
_WEEK = r"(?:this|next) week\b"
WEEKDAY = re.compile(
    rf"{_WEEK},? (?:on )?{_WEEKDAY}\.?|{_WEEKDAY}\.?,? (?:of )?{_WEEK}"
    rf"|(?:(?:this )?(?:next|(?:up)?coming) |this )?{_WEEKDAY}\.?"
)
NEAR_DAY = re.compile(
    r"(?:today|tonight|(?:day after )?(?:tomorrow|tmrw?)|this(?= (?:morning|afternoon|evening)))(?![a-z0-9])"
)
FROM_A_NEAR_DAY = re.compile(r"(?:a|\d{1,3}) (day|week)s? from (today|tomorrow|tmrw?)\b")
DATE = re.compile(
    r"\d{4}-\d\d-\d\dt(?=\d)"
    r"|(?:\d{4}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2\d{4}|(?!24/7)\d\d?/\d\d?(?:/\d\d)?"
    rf"|(?:{_MONTH}(?: the |[ -]?)\d\d?{_TH}?|\d\d?{_TH}?(?: of |[ -]?){_MONTH})(?:(?:, ?|[ -])20\d\d(?![-/]\d\d[-/]))?"
    # None of "first", "a 5th of an hour" and "the 1st monday" is a day of the month.
    rf"|(?:(?<=the )|(?![123]{_TH}))\d\d?{_TH}(?! of | {_WEEKDAY}))(?![a-z0-9:/]|\.\d)"
)
_YEARS_AHEAD = 5  # reaches the next 29 February


def has_day(parts: Parts) -> bool:
    return any(part in parts for part in DAY_PARTS)


def weekday_of(token: Token) -> int:
    return next(number for number, name in enumerate(WEEKDAYS) if name[:3] in token)


def possible_days(phrase: Phrase, parts: Parts, clock: time, first: date, now: datetime) -> list[date]:
    """In order, the days that could be meant. Where the words leave it open, they count from `first`."""
    named = [parts[part] for part in ("NEAR_DAY", "DATE", "OFFSET") if part in parts]
    if len(named) > 1:
        raise phrase.both(*named[:2])
    near, today = parts.get("NEAR_DAY"), now.date()
    midnight = "midnight" in parts.get("CLOCK", "") and clock < NIGHT_ENDS
    if near == "tonight" or (near in ("today", "this") and midnight):
        already_night = not midnight and now.time() < NIGHT_ENDS
        return [today + DAY * (clock < NIGHT_ENDS and not already_night)]
    if near:
        days = [today + DAY * _days_ahead(near)]
    elif "OFFSET" in parts:
        days = [today + DAY * _whole_days(parts["OFFSET"])]
    elif "DATE" in parts:
        days = _dates(phrase, parts["DATE"], first)
    elif "WEEKDAY" in parts:
        days = _weekdays(phrase, parts["WEEKDAY"], first, today)
    else:
        return [first + DAY * ahead for ahead in range(3)]
    if clock < NIGHT_ENDS and part_of_day(parts) == "night":
        day = next((day for day in days if day >= first), days[0])
        tokens = (token for part, token in parts.items() if part != "ZONE")
        fixes = phrase.with_merged(tokens, *(f"{each} {clock:%H:%M}" for each in (day + DAY, day)))
        raise Misread("That is after midnight. Is it the night that follows that day, or the one before?", fixes)
    if midnight:
        raise Misread(
            "Midnight could be that day's start or its end.",
            phrase.with_swapped(parts["CLOCK"], f"{clock:%H:%M}", "23:59"),
        )
    return days


def check_weekday(phrase: Phrase, parts: Parts, day: date, today: date) -> None:
    if (token := parts.get("WEEKDAY")) and "week" in token and _in_its_week(phrase, token, today) != day:
        raise Misread(f"{day.day} {day:%b %Y} is not {quoted(token)}.", phrase.without(token))
    if token and weekday_of(token) != day.weekday():
        others = [parts[part] for part in ("DATE", "NEAR_DAY") if part in parts]
        fixes = [fix for wrong in (token, *others) for fix in phrase.without(wrong)]
        raise Misread(f"{day.day} {day:%b %Y} is a {day:%A}, not {quoted(token)}.", fixes)


def _days_ahead(near: str) -> int:
    length, _, day = near.rpartition(" from ")  # "a week from tomorrow"
    return day.startswith(("tom", "tm")) + 2 * day.startswith("day after") + (_whole_days(length) if length else 0)


def _whole_days(offset: str) -> int:
    days, rest = divmod(read_length(offset), DAY)
    if rest or not re.search(r"(?:d|day|w|wk|week|fortnight)s?$", offset):
        raise Misread(f"In {quoted(offset)} is a time already. Give that or a time of day, not both.")
    return days


def _weekdays(phrase: Phrase, token: Token, first: date, today: date) -> list[date]:
    if "week" in token:
        return [_in_its_week(phrase, token, today)]
    day = first + DAY * ((weekday_of(token) - first.weekday()) % 7)
    if "next" in token or ("coming" in token and day == today):
        day += 7 * DAY * (day == today and "next" in token)
        raise _people_differ(phrase, token, [day, day + 7 * DAY])
    return [day] if token.startswith("this") and day == today else [day, day + 7 * DAY]


def _in_its_week(phrase: Phrase, token: Token, today: date) -> date:
    """A week begins on Monday for some and on Sunday for others, so both must give the same day."""
    days = {
        today + DAY * ((weekday_of(token) + shift) % 7 - (today.weekday() + shift) % 7 + 7 * ("next" in token))
        for shift in (0, 1)
    }
    if len(days) > 1:
        raise _people_differ(phrase, token, sorted(days))
    return days.pop()


def _people_differ(phrase: Phrase, token: Token, days: list[date]) -> Misread:
    return Misread(f"People differ on which day {quoted(token)} is.", phrase.with_swapped(token, *_written(days)))


def _dates(phrase: Phrase, token: Token, first: date) -> list[date]:
    readings = [dates for each in _readings(token) if (dates := _existing(*each, first))]
    if not readings:
        raise Misread(f"There is no such date as {quoted(token)}.")
    nearest = sorted({next((day for day in dates if day >= first), dates[0]) for dates in readings})
    if len(nearest) > 1:
        cause = f"{quoted(token)} can be read in more than one way. Write a date as Jan 15 or 2027-01-15."
        raise Misread(cause, phrase.with_swapped(token, *_written(nearest)))
    return readings[0]


def _readings(text: str) -> list[tuple[int | None, int | None, int]]:
    """Each year, month and day that the text could mean."""
    figures = re.findall(r"\d+", text)
    numbers = [int(figure) for figure in figures]
    month = next((number for number, name in enumerate(MONTHS, 1) if name[:3] in text), None)
    if month or len(numbers) == 1:
        return [(numbers[1] if numbers[1:] else None, month, numbers[0])]
    if len(figures[0]) == 4:
        return [(numbers[0], numbers[1], numbers[2])]
    one, two, *years = numbers
    if years and len(figures[2]) == 2:
        return [(2000 + years[0], one, two), (2000 + years[0], two, one), (2000 + one, two, years[0])]
    year = years[0] if years else None
    return [(year, one, two), (year, two, one)]


def _existing(year: int | None, month: int | None, day: int, first: date) -> list[date]:
    if month is None:
        months = [divmod(first.year * 12 + first.month - 1 + ahead, 12) for ahead in range(3)]
    else:
        months = [
            (each, month - 1) for each in (range(first.year, first.year + _YEARS_AHEAD) if year is None else [year])
        ]
    dates = []
    for each_year, months_gone in months:
        with suppress(ValueError):
            dates += [date(each_year, months_gone + 1, day)] if 2000 <= each_year < 3000 else []
    return dates


def _written(days: Iterable[date]) -> list[str]:
    return [f"{WEEKDAYS[day.weekday()][:3]} {day}" for day in days]
