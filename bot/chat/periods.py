"""Whole days of the past, as people name them: 7d, week, last 30 days, this month, last month, March."""

import re
from datetime import date
from typing import NamedTuple

from bot.chat.grammar import spelled_out
from bot.chat.text import Misread, quoted
from bot.core.clock import DAY
from bot.core.state import Turn

USUAL_DAYS = 30
MOST_DAYS = 3660
_EXAMPLES = ("7d", "30d", "last month", "year")
_MONTHS = "january february march april may june july august september october november december"
_DAYS_IN = {"d": 1, "w": 7, "f": 14, "m": 30, "y": 365}
_UNIT = "d|days?|w|wks?|weeks?|fortnights?|mos?|months?|y|yrs?|years?"  # a bare m is as likely minutes
_STRETCH = re.compile(rf"(?:(?:last|past|previous) )?(?:(?P<count>\d{{1,9}})[ -]?|an? )?(?P<unit>{_UNIT})")
_CALENDAR = re.compile(r"(?P<which>this|current|last|previous) (?P<unit>week|month|year)")
_MONTH = re.compile(r"(?P<name>[a-z]{3,9})(?:,? (?P<year>20\d\d))?")
_FILLER = re.compile(r"\b(?:for|in|over|during|of|the|please)\b")


class Period(NamedTuple):
    first: date
    last: date

    @classmethod
    def of_days(cls, count: int, last: date) -> "Period":
        return cls(last - (count - 1) * DAY, last)


def today(turn: Turn) -> date:
    """History is kept by the lab's days, wherever the reader is."""
    return turn.now.astimezone(turn.policy.timezone).date()


def read_period(text: str, now: date, command: str) -> Period:
    """A number of days ends with today. Raises Misread, whose fixes begin with `command`."""
    words = " ".join(_FILLER.sub(" ", spelled_out(text)).split()).strip(", ")
    fixes = [f"{command} {example}" for example in _EXAMPLES]
    if not words:
        return Period.of_days(USUAL_DAYS, now)
    if words in ("today", "yesterday"):
        return Period.of_days(1, now if words == "today" else now - DAY)
    if found := _CALENDAR.fullmatch(words):
        last = now if found["which"] in ("this", "current") else _start_of(found["unit"], now) - DAY
        return Period(_start_of(found["unit"], last), last)
    if found := _STRETCH.fullmatch(words):
        count = int(found["count"] or 1) * _DAYS_IN[found["unit"][0]]
        if not 1 <= count <= MOST_DAYS:
            raise Misread("A period can be from one day to ten years.", fixes)
        return Period.of_days(count, now)
    if named := _month_or_year(words, now):
        if named.first > now:
            raise Misread(f"{named.first:%B %Y} has not begun yet.", fixes)
        return Period(named.first, min(named.last, now))
    if re.fullmatch(r"[1-9]\d{0,2}", words):
        raise Misread(f"Do you mean {words} days?", [f"{command} {words}d"])
    raise Misread(f"I can't read {quoted(text)} as a period. I count whole days, weeks, months or years.", fixes)


def _start_of(unit: str, day: date) -> date:
    if unit == "week":
        return day - day.weekday() * DAY
    return day.replace(day=1) if unit == "month" else day.replace(month=1, day=1)


def _month_or_year(words: str, now: date) -> Period | None:
    """A month without a year is the latest."""
    if re.fullmatch(r"20\d\d", words):
        return Period(date(int(words), 1, 1), date(int(words), 12, 31))
    found = _MONTH.fullmatch(words)
    for number, name in enumerate(_MONTHS.split(), 1):
        if found and name.startswith(found["name"]):
            first = date(int(found["year"] or now.year - (number > now.month)), number, 1)
            return Period(first, _start_of("month", first + 31 * DAY) - DAY)
    return None
