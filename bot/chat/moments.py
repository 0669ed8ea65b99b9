"""From the words for a time to an instant."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo

from lark import Token

from bot.chat.grammar import Parts, Phrase
from bot.chat.lengths import read_length
from bot.chat.text import Misread, quoted
from bot.core.clock import DAY, floor_minute

_WEEKDAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
DAY_PARTS = ("DATE", "WEEKDAY", "NEAR_DAY")
UNTIL = "until|till?"
_BEFORE_A_TIME = f"at|after|from|to|{UNTIL}|[-@]"
_NIGHT_BEGINS, _NIGHT_ENDS = time(17), time(6)
_NAMED_CLOCKS = {"noon": "12pm", "midday": "12pm", "midnight": "12am"}


@dataclass(frozen=True)
class _Clock:
    token: Token
    readings: tuple[time, ...]  # the 24-hour reading first; a second if am or pm could be meant
    has_meridiem: bool
    bare: bool  # just a number


def utc_offset(moment: datetime) -> str:
    """The zone of `moment`, as it can be typed."""
    offset = f"{moment:%z}"
    hours, minutes = int(offset[1:3]), offset[3:5]
    return "UTC" if offset == "+0000" else f"UTC{offset[0]}{hours}" + ("" if minutes == "00" else f":{minutes}")


@dataclass(frozen=True)
class Moments:
    phrase: Phrase
    now: datetime
    zone: tzinfo

    def instant(self, parts: Parts) -> datetime:
        """The next occurrence of one time. The current minute counts as now."""
        relative = parts.get("NOW") or parts.get("LENGTH")
        if relative is None:
            clock = self._clock(parts)
            return self._next(parts, self._only_reading(clock), floor_minute(self.now))
        if other := next((token for token in parts.values() if token is not relative), None):
            raise Misread(f"{quoted(relative)} and {quoted(other)} don't make one time. Give one of them.")
        return floor_minute(self.now + (read_length(relative) if relative.type == "LENGTH" else timedelta()))

    def range(self, begin: Parts, end: Parts) -> tuple[datetime, datetime]:
        if "CLOCK" not in begin or "CLOCK" not in end:
            start = self.instant(begin) if begin else floor_minute(self.now)
            if "CLOCK" not in end or "NOW" in end or "LENGTH" in end:
                return start, self.instant(end)
            last = self._clock(end)
            ends = [self._next(end, self._only_reading(last), start + timedelta.resolution)]
            if not _has_day(end):
                ends += (self._next(end, other, start + timedelta.resolution) for other in last.readings[1:])
            if min(ends) != ends[0]:
                raise self._am_or_pm(last)
            return start, ends[0]
        if "NOW" in begin | end or "LENGTH" in begin | end:
            return self.instant(begin), self.instant(end)

        zones = {part: token for part, token in (begin | end).items() if part == "ZONE"}
        begin, end = zones | begin, zones | end
        first, last = self._clock(begin), self._clock(end)
        end_day = {part: end[part] for part in DAY_PARTS if part in end}
        day_is_for_both = not _has_day(begin) and _comes_after(end_day, last.token)
        if end_day and not day_is_for_both:
            opens, closes = self._only_reading(first), self._only_reading(last)
        else:
            opens, closes = self._shortest(first, last)
        if end_day and day_is_for_both:
            if closes <= opens or self.phrase.follows(last.token, UNTIL):
                raise Misread(
                    "Is that the day of the start, or only of the end? Write fri 6pm-2am, or 6pm until fri 2am."
                )
            begin, end = begin | end_day, {part: end[part] for part in end.keys() - end_day.keys()}
        if closes < opens and "WEEKDAY" in begin and begin["WEEKDAY"][:3] == end.get("WEEKDAY", "")[:3]:
            raise Misread("That ends before it starts. For a night, leave out the second day: fri 6pm-2am.")
        start = self._next(begin, opens, floor_minute(self.now))
        return start, self._next(end, closes, start + timedelta.resolution)

    def _shortest(self, first: _Clock, last: _Clock) -> tuple[time, time]:
        # A bare number may be a count ("4 until 6pm"), Slurm's days ("2-12:00"), or morning or afternoon ("2-4:30").
        joined = re.fullmatch(" ?(-|to) ?", self.phrase.text[first.token.end_pos : last.token.start_pos])
        settled = last.has_meridiem or len(first.readings) == 1 or (last.bare and len(last.readings) == 1)
        if first.bare and not (settled and (joined or self.phrase.follows(first.token, _BEFORE_A_TIME))):
            self._only_reading(first)

        def minutes(ends: tuple[time, time]) -> int:
            return ((ends[1].hour - ends[0].hour) * 60 + ends[1].minute - ends[0].minute - 1) % 1440

        starts = first.readings if last.has_meridiem else first.readings[:1]
        opens, closes = min(((opens, closes) for opens in starts for closes in last.readings), key=minutes)
        if opens.hour > 12 and len(first.readings) == 1 and not first.has_meridiem and closes != last.readings[0]:
            raise self._am_or_pm(last)  # 22:00-11:00 is shortest as one hour, but its start is in 24-hour time
        return opens, closes

    def _am_or_pm(self, clock: _Clock) -> Misread:
        fixes = self.phrase.with_swapped(clock.token, f"{clock.token}pm", f"{clock.token}am")
        return Misread(f"Is {quoted(clock.token)} am or pm?", fixes)

    def _clock(self, parts: Parts) -> _Clock:
        token = parts.get("CLOCK")
        if token is None:
            day = list(parts.values())[-1]
            fixes = self.phrase.with_swapped(day, f"{day} 9am", f"{day} 6pm")
            raise Misread(f"{quoted(day)} needs a time of day.", fixes)
        found = re.match(r"(\d+)(?::(\d+))? ?([ap])?", _NAMED_CLOCKS.get(token, token))
        assert found
        hour, minute, meridiem = int(found[1]), int(found[2] or 0), found[3]
        if minute > 59 or not (1 <= hour <= 12 if meridiem else hour <= 23):
            raise Misread(f"There is no such time as {quoted(token)}.")
        twelve_hour = 1 <= hour <= 12 and not found[1].startswith("0")
        is_a_time = found[2] or self.phrase.follows(token, _BEFORE_A_TIME)
        if parts.get("NEAR_DAY") == "tonight" and not meridiem and twelve_hour and is_a_time:
            meridiem = "p" if 5 <= hour <= 11 else "a"
        if meridiem:
            return _Clock(token, (time(hour % 12 + 12 * (meridiem == "p"), minute),), True, False)
        readings = (time(hour, minute), time((hour + 12) % 24, minute))
        return _Clock(token, readings[: 1 + twelve_hour], False, found[2] is None)

    def _only_reading(self, clock: _Clock) -> time:
        if not clock.bare:
            return clock.readings[0]
        number = clock.token
        options = [f"{number}am", f"{number}pm"] if len(clock.readings) == 2 else [f"{number}:00"]
        if not self.phrase.follows(number, _BEFORE_A_TIME):
            options = [*options, f"{number} gpus" if "COUNT" not in self.phrase.plain else f"{number}h"][::-1]
        raise Misread(f"{quoted(number)} alone can mean several things.", self.phrase.with_swapped(number, *options))

    def _next(self, parts: Parts, clock: time, earliest: datetime) -> datetime:
        zone = _zone(parts["ZONE"]) if "ZONE" in parts else self.zone
        for day in self._days(parts, clock, earliest.astimezone(zone).date(), self.now.astimezone(zone)):
            local = datetime.combine(day, clock, zone)
            folds = (local, local.replace(fold=1))
            if max(fold.astimezone(UTC) for fold in folds) < earliest:
                continue
            if "WEEKDAY" in parts and not parts["WEEKDAY"].startswith(_WEEKDAYS[day.weekday()]):
                raise Misread(f"{day.day} {day:%b %Y} is a {day:%A}, not {quoted(parts['WEEKDAY'])}.")
            if folds[0].utcoffset() != folds[1].utcoffset():
                token = parts["CLOCK"]
                fixes = self.phrase.with_swapped(token, *(f"{clock:%H:%M} {utc_offset(fold)}" for fold in folds))
                if "CLOCK" in self.phrase.begin and "CLOCK" in self.phrase.end:
                    fixes = []  # an offset on one end of a range would shift the other too
                raise Misread(
                    f"The clocks change then: {clock:%H:%M} on {day.day} {day:%b} is skipped or repeated.", fixes
                )
            return local.astimezone(UTC)
        words = " ".join(sorted(parts.values(), key=lambda token: token.start_pos or 0))
        raise Misread(f"{quoted(words)} is " + ("in the past." if earliest <= self.now else "not after the start."))

    def _days(self, parts: Parts, clock: time, first: date, now: datetime) -> list[date]:
        """In order, the days that could be meant."""
        near, midnight, today = parts.get("NEAR_DAY"), parts["CLOCK"] == "midnight", now.date()
        if near and "DATE" in parts:
            raise Misread(f"That has both {quoted(near)} and {quoted(parts['DATE'])}. Which is meant?")
        if near == "tonight" or (near == "today" and midnight):
            if _NIGHT_ENDS <= clock < _NIGHT_BEGINS:
                raise Misread(f"{quoted(parts['CLOCK'])} is not at night.", self.phrase.without(near))
            already_night = near == "tonight" and not midnight and now.time() < _NIGHT_ENDS
            return [today + DAY * (clock < _NIGHT_ENDS and not already_night)]
        if midnight and _has_day(parts):
            fixes = self.phrase.with_swapped(parts["CLOCK"], "00:00", "23:59")
            raise Misread("Midnight could be that day's start or its end.", fixes)
        if near:
            return [today + DAY * (near != "today")]
        if "DATE" in parts:
            return _dates(parts["DATE"], first.year)
        days = [first + DAY * ahead for ahead in range(8)]
        return [day for day in days if "WEEKDAY" not in parts or parts["WEEKDAY"].startswith(_WEEKDAYS[day.weekday()])]


def _has_day(parts: Parts) -> bool:
    return any(part in parts for part in DAY_PARTS)


def _comes_after(day: Parts, clock: Token) -> bool:
    return all((token.start_pos or 0) > (clock.start_pos or 0) for token in day.values())


def _dates(text: str, this_year: int) -> list[date]:
    numbers = [int(number) for number in re.findall(r"\d+", text)]
    if len(numbers) == 3:
        years, month, day = numbers[:1], numbers[1], numbers[2]
    else:
        month = next(number for number, name in enumerate(_MONTHS, 1) if name in text)
        years, day = numbers[1:] or list(range(this_year, this_year + 5)), numbers[0]
    dates = []
    for year in years:
        try:
            dates.append(date(year, month, day))
        except ValueError:
            continue
    if not dates or not 2000 <= dates[0].year < 3000:
        raise Misread(f"There is no such date as {quoted(text)}.")
    return dates


def _zone(text: str) -> tzinfo:
    hours, _, minutes = text[4:].partition(":")
    if int(hours or 0) > 14:
        raise Misread(f"There is no such time zone as {quoted(text)}.")
    return timezone(timedelta(hours=int(hours or 0), minutes=int(minutes or 0)) * (-1 if "-" in text else 1))
