"""Adding up one day's use. Instants are Unix seconds and amounts are GPU-seconds, so sums are exact."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, date, datetime, time
from typing import NamedTuple
from zoneinfo import ZoneInfo

from bot.core.clock import DAY
from bot.core.reservation import Reservation

NOBODY = ""  # the holder of use whose owner is unknown
HOUR_S = 3600

Interval = tuple[int, int]


class Held(NamedTuple):
    node: str
    gpu: int
    holder: str
    start: int
    end: int


class Spell(NamedTuple):
    node: str
    gpus: int
    start: int
    end: int


def seconds(moment: datetime) -> int:
    return int(moment.timestamp())


def instant(moment: int) -> datetime:
    return datetime.fromtimestamp(moment, UTC)


def midnight(day: date, zone: ZoneInfo) -> datetime:
    """The one with which the day begins."""
    return datetime.combine(day, time(), zone).astimezone(UTC)


def day_at(moment: int, zone: ZoneInfo) -> date:
    return datetime.fromtimestamp(moment, zone).date()


def day_around(moment: int, zone: ZoneInfo) -> Interval:
    day = day_at(moment, zone)
    return seconds(midnight(day, zone)), seconds(midnight(day + DAY, zone))


def joined(intervals: list[Interval]) -> list[Interval]:
    """In order, with those that overlap or touch as one."""
    result: list[Interval] = []
    for start, end in sorted(intervals):
        if result and start <= result[-1][1]:
            result[-1] = result[-1][0], max(end, result[-1][1])
        else:
            result.append((start, end))
    return result


class Tally:
    """From `start` to `end`, which lie in one day. A stint or a spell that is given twice counts once."""

    def __init__(self, day: date, start: int, end: int) -> None:
        self.day, self.start, self.end = day, start, end
        self.held = [0] * len(range(start, end, HOUR_S))
        self.known = self.held.copy()
        self.shares: dict[str, list[int]] = defaultdict(lambda: [0, 0, 0])  # reserved, used, and both at once

    def add_node(self, stints: Iterable[Held], spells: Iterable[Spell], reservations: Iterable[Reservation]) -> None:
        by_gpu, by_place, by_size = defaultdict(list), defaultdict(list), defaultdict(list)
        for _, gpu, holder, start, end in stints:
            by_gpu[gpu].append((start, end))
            by_place[holder, gpu].append((start, end))
        for _, gpus, start, end in spells:
            by_size[gpus].append((start, end))
        for intervals in by_gpu.values():
            self._spread(self.held, intervals, 1)
        for gpus, intervals in by_size.items():
            self._spread(self.known, intervals, gpus)

        steps: dict[str, list[tuple[int, int, int]]] = defaultdict(list)  # when, and the change in reserved and used
        known = [interval for intervals in by_size.values() for interval in intervals]
        for reservation in reservations:
            for slot in reservation.sizes:
                gpus, since, until = slot.gpus, seconds(slot.start), seconds(slot.end)
                for start, end in self._within([(max(since, start), min(until, end)) for start, end in known]):
                    steps[reservation.owner] += (start, gpus, 0), (end, -gpus, 0)
        for (holder, _), intervals in by_place.items():
            for start, end in self._within(intervals):
                steps[holder] += (start, 0, 1), (end, 0, -1)
        for holder, changes in steps.items():
            share, last, reserved, used = self.shares[holder], 0, 0, 0
            for moment, more_reserved, more_used in sorted(changes):
                share[0] += reserved * (moment - last)
                share[1] += used * (moment - last)
                share[2] += min(reserved, used) * (moment - last)
                last, reserved, used = moment, reserved + more_reserved, used + more_used

    def _within(self, intervals: list[Interval]) -> list[Interval]:
        clipped = ((max(start, self.start), min(end, self.end)) for start, end in intervals)
        return joined([(start, end) for start, end in clipped if start < end])

    def _spread(self, hours: list[int], intervals: list[Interval], gpus: int) -> None:
        for start, end in self._within(intervals):
            while start < end:
                hour, into = divmod(start - self.start, HOUR_S)
                length = min(end - start, HOUR_S - into)
                hours[hour] += gpus * length
                start += length
