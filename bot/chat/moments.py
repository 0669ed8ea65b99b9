"""From the words for a time to an instant."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from bot.chat.clocks import Clock, Form, am_or_pm, minutes_of, only_reading, part_of_day, read_clock
from bot.chat.days import DAY_PARTS, check_weekday, has_day, possible_days, weekday_of
from bot.chat.lengths import read_length
from bot.chat.phrase import BEFORE_A_TIME, Parts, Phrase, span
from bot.chat.text import Misread, quoted
from bot.chat.zones import is_anywhere_on_earth, possible_zones
from bot.core.clock import DAY, floor_minute

_END_OF_DAY = time(23, 59)
_JOINS = ("-", "--", "to", "and")  # unlike "until", these make one thing of a range's two ends
_USUAL_TIMES = {
    None: ("9am", "6pm"),
    "morning": ("9am",),
    "afternoon": ("1pm", "3pm"),
    "evening": ("6pm", "8pm"),
    "night": ("8pm", "10pm"),
}
_USUAL_DEADLINES = ("9am", "5pm", "23:59")


def utc_offset(moment: datetime) -> str:
    """The zone of `moment`, as it can be typed."""
    offset = f"{moment:%z}"
    hours, minutes = int(offset[1:3]), offset[3:5]
    return "UTC" if offset == "+0000" else f"UTC{offset[0]}{hours}" + ("" if minutes == "00" else f":{minutes}")


def show_instant(moment: datetime, zone: tzinfo) -> str:
    """Text that means the same whenever, and in whichever zone, it is typed."""
    local = moment.astimezone(zone)
    return f"{local:%Y-%m-%d %H:%M} {utc_offset(local)}"


@dataclass(frozen=True)
class Moments:
    phrase: Phrase
    now: datetime
    zone: tzinfo

    def instant(self, parts: Parts, after: datetime | None = None) -> datetime:
        """The next occurrence of one time. The current minute counts as now."""
        if not _is_relative(parts):
            return self._next(parts, only_reading(self.phrase, self._clock(parts)), after)
        relative = parts.get("NOW") or parts["OFFSET"]
        self.refuse_a_lone_figure(parts)
        if other := next((token for token in parts.values() if token is not relative), None):
            fixes = self.phrase.without(relative) + self.phrase.without(other)
            raise Misread(f"{quoted(relative)} and {quoted(other)} don't make one time. Give one of them.", fixes)
        return floor_minute(self.now + (read_length(relative) if relative.type == "OFFSET" else timedelta()))

    def range(self, begin: Parts, end: Parts) -> tuple[datetime, datetime]:
        if "CLOCK" not in begin or "CLOCK" not in end or _is_relative(begin) or _is_relative(end):
            start = self.instant(begin) if begin else floor_minute(self.now)
            return start, self._end(end, start)
        if not (has_day(begin) and is_anywhere_on_earth(end.get("ZONE")) and has_day(end)):
            zones = {part: token for part, token in (begin | end).items() if part == "ZONE"}
            begin, end = zones | begin, zones | end
        first, last = self._clock(begin), self._clock(end)
        end_day, may_be_for_both = _day_of(end), _may_share_a_day(begin, end)
        if end_day and not may_be_for_both:
            opens, closes = only_reading(self.phrase, first), only_reading(self.phrase, last)
        else:
            opens, closes = self._shortest(first, last)
        if end_day and may_be_for_both:
            start = self._next(begin | {part: end[part] for part in (*end_day, "PART") if part in end}, opens)
            if closes > opens and self.phrase.previous(last.token) in _JOINS:
                end = {part: token for part, token in end.items() if part not in end_day}
            elif start != self._next(begin, opens):
                raise self._whose_day(first, last, end_day)
        else:
            start = self._next(begin, opens)
        _refuse_backwards(begin, end, opens, closes)
        self._refuse_a_date_just_gone(end, closes, start)
        return start, self._next(end, closes, start)

    def deadline(self, parts: Parts, begin: Parts, start: datetime | None) -> datetime:
        """`begin` and `start` are the words and the instant of the start or lower bound, if there is one."""
        after = start or floor_minute(self.now)
        deadline = self._end(parts, after) if "CLOCK" in begin else self.instant(parts, after)
        if deadline <= after:
            raise Misread("That deadline is not after the start.")
        if parts.get("CLOCK") == "11:59" and len((clock := self._clock(parts)).readings) == 2:
            raise am_or_pm(self.phrase, clock)  # as a deadline, it is nearly always the day's end
        if start and "DATE" in parts:
            self._refuse_a_date_just_gone(parts, self._clock(parts).readings[0], start)
        if "CLOCK" in begin and "CLOCK" in parts:
            _refuse_backwards(begin, parts, self._clock(begin).readings[0], self._clock(parts).readings[0])
            self._refuse_a_day_after_a_window(begin, parts, after)
            self._refuse_a_lone_zone(begin, parts, deadline)
            self._refuse_a_lone_zone(parts, begin, after)
        return deadline

    def refuse_a_lone_figure(self, parts: Parts) -> None:
        """Where a start clashes with something else, it is often a count that lacks its "gpus"."""
        if parts.get("CLOCK", "").isdecimal():
            only_reading(self.phrase, self._clock(parts))

    def _end(self, end: Parts, start: datetime) -> datetime:
        finish = self.instant(end, start)
        if "CLOCK" in end and not has_day(end):
            clock = self._clock(end)
            if any(self._next(end, other, start) < finish for other in clock.readings[1:]):
                raise am_or_pm(self.phrase, clock)
        return finish

    def _shortest(self, first: Clock, last: Clock) -> tuple[time, time]:
        phrase, settled = self.phrase, last.form is Form.SETTLED
        anchored = settled or len(first.readings) == 1 or (last.form is Form.BARE and len(last.readings) == 1)
        # A bare number may be a count ("4 until 6pm"), Slurm's days ("2-12:00"), or morning or afternoon ("2-4:30").
        join = phrase.following(first.token)
        joined = join in _JOINS and phrase.following(join) is last.token
        if not anchored or not (joined or phrase.previous(first.token).type in BEFORE_A_TIME):
            only_reading(phrase, first)

        def minutes(ends: tuple[time, time]) -> int:
            return (minutes_of(ends[1]) - minutes_of(ends[0]) - 1) % 1440

        starts = first.readings if settled else first.readings[:1]
        opens, closes = min(((opens, closes) for opens in starts for closes in last.readings), key=minutes)
        if opens.hour > 12 and first.form is not Form.SETTLED and not settled and closes != last.readings[0]:
            raise am_or_pm(phrase, last)  # 22:00-11:00 is shortest as one hour, but its start is in 24-hour time
        return opens, closes

    def _whose_day(self, first: Clock, last: Clock, day: Parts) -> Misread:
        words = " ".join(day.values())
        removed = [(gone, "") for token in day.values() for gone in self.phrase.with_its_lead(token)]
        texts = (self.phrase.edited([(clock.token, f"{words} {clock.token}"), *removed]) for clock in (first, last))
        fixes = [] if "OFFSET" in day or words == "this" else map(self.phrase.command, texts)
        return Misread("Is that the day of the start, or only of the end?", fixes)

    def _refuse_a_day_after_a_window(self, begin: Parts, deadline: Parts, start: datetime) -> None:
        """In "after 2pm before 7pm tomorrow", the day may be meant for both times."""
        first, last, day = self._clock(begin), self._clock(deadline), _day_of(deadline)
        is_a_window = self.phrase.previous(last.token) == "before" and first.readings[0] < last.readings[0]
        if is_a_window and _may_share_a_day(begin, deadline) and self.instant(begin | day) != start:
            raise self._whose_day(first, last, day)

    def _refuse_a_date_just_gone(self, end: Parts, closes: time, start: datetime) -> None:
        """Taken as it stands, "jan 20 9am to jan 19 5pm" would last nearly a year."""
        if "DATE" in end and "WEEKDAY" not in end and self._next(end, closes, start - 7 * DAY) <= start:
            raise Misread("That ends before it starts.")

    def _refuse_a_lone_zone(self, zoned: Parts, other: Parts, moment: datetime) -> None:
        """In "after 2pm by 7pm CET", the zone may be meant for both times. `moment` is the other, read at home."""
        zone = zoned.get("ZONE")
        if zone is None or "ZONE" in other or has_day(other) or is_anywhere_on_earth(zone):
            return
        here = moment.astimezone(self.zone)
        if moment.astimezone(possible_zones(zone, self.zone, self.now)[0]).utcoffset() != here.utcoffset():
            clock = other["CLOCK"]
            fixes = self.phrase.with_swapped(clock, f"{clock} {zone}", f"{clock} {utc_offset(here)}")
            raise Misread(f"Is {quoted(clock)} also in {zone.upper()}, or in your own time zone?", fixes)

    def _clock(self, parts: Parts) -> Clock:
        if "CLOCK" in parts:
            return read_clock(self.phrase, parts)
        part, words = part_of_day(parts), [token for kind, token in parts.items() if kind != "ZONE"]
        if has_day(parts) and part is None and is_anywhere_on_earth(parts.get("ZONE")):
            return Clock(parts["ZONE"], (_END_OF_DAY,), Form.SETTLED)
        last = max(words or parts.values(), key=span)
        usual = _USUAL_DEADLINES if parts is self.phrase.deadline and part is None else _USUAL_TIMES[part]
        fixes = self.phrase.with_swapped(last, *(f"{last} {clock}" for clock in usual))
        raise Misread(f"{quoted(last)} needs a time of day.", fixes)

    def _next(self, parts: Parts, clock: time, after: datetime | None = None) -> datetime:
        earliest = after + timedelta.resolution if after else floor_minute(self.now)
        name = parts.get("ZONE")
        zones = possible_zones(name, self.zone, self.now) if name else [self.zone]
        found = {(local := self._next_in(zone, parts, clock, earliest)).astimezone(UTC): local for zone in zones}
        if name and len(found) > 1:
            offsets = [utc_offset(local) for local in found.values()]
            same = [token for token in self.phrase.of_type("ZONE") if token == name]
            fixes = (self.phrase.command(self.phrase.edited((token, each) for token in same)) for each in offsets)
            raise Misread(f"On that day, {quoted(name.upper())} could mean {' or '.join(offsets)}.", fixes)
        return next(iter(found))

    def _next_in(self, zone: tzinfo, parts: Parts, clock: time, earliest: datetime) -> datetime:
        first = earliest.astimezone(zone).date()
        days = possible_days(self.phrase, parts, clock, first, self.now.astimezone(zone))
        if "ZONE" in parts and ("NEAR_DAY" in parts or "OFFSET" in parts):
            self._refuse_two_todays(parts, clock, first, days[0])
        for day in days:
            local = datetime.combine(day, clock, zone)
            folds = (local, local.replace(fold=1))
            if max(fold.astimezone(UTC) for fold in folds) < earliest:
                continue
            check_weekday(self.phrase, parts, day, self.now.astimezone(zone).date())
            if folds[0].utcoffset() != folds[1].utcoffset():
                raise self._clocks_change(parts, folds)
            return local
        words = " ".join(sorted(parts.values(), key=span))
        is_now = floor_minute(earliest) <= self.now
        raise Misread(f"{quoted(words)} is " + ("in the past." if is_now else "not after the start."))

    def _refuse_two_todays(self, parts: Parts, clock: time, first: date, there: date) -> None:
        here = possible_days(self.phrase, parts, clock, first, self.now.astimezone(self.zone))[0]
        if here != there:
            near = parts.get("NEAR_DAY")
            fixes = self.phrase.with_swapped(near, str(here), str(there)) if near else []
            raise Misread(f"The date in {parts['ZONE'].upper()} differs from yours just now. Which day is it?", fixes)

    def _clocks_change(self, parts: Parts, folds: tuple[datetime, datetime]) -> Misread:
        tokens = [parts[part] for part in ("CLOCK", "ZONE") if part in parts]
        fixes = self.phrase.with_merged(tokens, *(f"{fold:%H:%M} {utc_offset(fold)}" for fold in folds))
        if "CLOCK" in self.phrase.begin and "CLOCK" in self.phrase.end:
            fixes = []  # an offset on one end of a range would shift the other too
        local = folds[0]
        return Misread(
            f"The clocks change then: {local:%H:%M} on {local.day} {local:%b} is skipped or repeated.", fixes
        )


def _is_relative(parts: Parts) -> bool:
    """Whether it counts from now. In "in 2 days at 5pm", the offset only names a day."""
    return "NOW" in parts or ("OFFSET" in parts and "CLOCK" not in parts and "PART" not in parts)


def _day_of(parts: Parts) -> Parts:
    return {part: parts[part] for part in DAY_PARTS if part in parts}


def _may_share_a_day(begin: Parts, end: Parts) -> bool:
    """A day that comes last may be for both times, unless the first has its own."""
    return not has_day(begin) and all(span(token) > span(end["CLOCK"]) for token in _day_of(end).values())


def _refuse_backwards(begin: Parts, end: Parts, opens: time, closes: time) -> None:
    """Taken as it stands, "fri 6pm - fri 2am" would last nearly a week."""
    weekdays = [weekday_of(parts["WEEKDAY"]) for parts in (begin, end) if "WEEKDAY" in parts]
    same_zone = begin.get("ZONE") == end.get("ZONE")
    if closes < opens and same_zone and "DATE" not in end and len(weekdays) == 2 and weekdays[0] == weekdays[1]:
        raise Misread("That ends before it starts. For a night, leave out the second day: fri 6pm-2am.")
