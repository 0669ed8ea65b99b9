"""Arithmetic on instants. Every instant is aware and in UTC, so adding a length gives elapsed time."""

from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

FOREVER = datetime(9000, 1, 1, tzinfo=UTC)
MINUTE = timedelta(minutes=1)
HOUR = timedelta(hours=1)
DAY = timedelta(days=1)


def floor_minute(moment: datetime) -> datetime:
    return moment.replace(second=0, microsecond=0)


def round_up(moment: datetime, step: timedelta) -> datetime:
    return moment + (FOREVER - moment) % step


@dataclass(frozen=True)
class QuietHours:
    """A daily span of local time. Equal ends mean that there is none."""

    begin: time
    end: time

    def after_waking(self, moment: datetime, length: timedelta, zone: ZoneInfo) -> datetime:
        """The instant at which `length` of time outside the quiet hours has passed since `moment`."""
        if self.begin == self.end:
            return moment + length
        day = moment.astimezone(zone).date() - DAY
        while True:
            wakes = datetime.combine(day, self.end, zone).astimezone(UTC)
            sleeps = datetime.combine(day + DAY * (self.begin < self.end), self.begin, zone).astimezone(UTC)
            if moment <= sleeps:
                moment = max(moment, wakes)
                if moment + length <= sleeps:
                    return moment + length
                length -= sleeps - moment
            day += DAY
