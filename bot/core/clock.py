"""Arithmetic on instants. Every instant is aware and in UTC, so adding a length gives elapsed time."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from itertools import takewhile
from zoneinfo import ZoneInfo

FOREVER = datetime(9000, 1, 1, tzinfo=UTC)
MINUTE = timedelta(minutes=1)
HOUR = timedelta(hours=1)
DAY = timedelta(days=1)


def floor_minute(moment: datetime) -> datetime:
    return moment.replace(second=0, microsecond=0) if moment.second or moment.microsecond else moment


def round_up(moment: datetime, step: timedelta) -> datetime:
    return moment + (FOREVER - moment) % step


@dataclass(frozen=True)
class QuietHours:
    """A daily span of local time. Equal ends mean that there is none."""

    begin: time
    end: time

    def after_waking(self, moment: datetime, length: timedelta, zone: ZoneInfo) -> datetime:
        """The instant at which `length` of time outside the quiet hours has passed since `moment`."""
        spans = self._waking_spans(moment, zone)
        wakes, sleeps = next(spans)
        while wakes + length > sleeps:
            length -= sleeps - wakes
            wakes, sleeps = next(spans)
        return wakes + length

    def waking_between(self, since: datetime, until: datetime, zone: ZoneInfo) -> timedelta:
        spans = takewhile(lambda span: span[0] < until, self._waking_spans(since, zone))
        return sum((min(sleeps, until) - wakes for wakes, sleeps in spans), timedelta())

    def _waking_spans(self, moment: datetime, zone: ZoneInfo) -> Iterator[tuple[datetime, datetime]]:
        if self.begin == self.end:
            yield moment, FOREVER
            return
        day = moment.astimezone(zone).date() - DAY
        while True:
            wakes = datetime.combine(day, self.end, zone).astimezone(UTC)
            sleeps = datetime.combine(day + DAY * (self.begin < self.end), self.begin, zone).astimezone(UTC)
            if moment <= sleeps:
                yield max(moment, wakes), sleeps
            day += DAY
