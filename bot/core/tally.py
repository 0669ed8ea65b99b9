"""Adding up one day's use. Instants are Unix seconds and amounts are GPU-seconds, so sums are exact."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, date, datetime, time
from typing import NamedTuple, TypeVar
from zoneinfo import ZoneInfo

from bot.core.clock import DAY

NOBODY = ""  # the holder of use whose owner is unknown
HOUR_S = 3600

K = TypeVar("K", int, tuple[int, str], tuple[str, int, str])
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


class Booked(NamedTuple):
    """A reservation, for as long as it kept one size."""

    node: str
    gpus: int
    owner: str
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


def joined(spans: Iterable[tuple[K, int, int]], since: int, until: int) -> list[tuple[K, int, int]]:
    """Cut to that time, with those of one key that overlap or touch as one."""
    result: list[tuple[K, int, int]] = []
    last, began, reached = None, 0, 0
    for key, start, end in sorted(spans):
        # Not max() and min(), which would double the time that a large lab's day takes.
        start, end = since if start < since else start, until if end > until else end
        if start >= end:
            continue
        if key != last or start > reached:
            result.append((key, start, end))
            last, began, reached = key, start, end
        elif end > reached:
            result[-1], reached = (key, began, end), end
    return result


class Tally:
    """From `start` to `end`, which lie in one day, a node at a time. A stint or a spell given twice counts once."""

    def __init__(self, day: date, start: int, end: int) -> None:
        self.day, self.start, self.end = day, start, end
        self.held = [0] * len(range(start, end, HOUR_S))
        self.known = self.held.copy()
        self.shares: dict[str, list[int]] = defaultdict(lambda: [0, 0, 0])  # reserved, used, and both at once

    def add_hours(self, stints: Iterable[Held], spells: Iterable[Spell]) -> None:
        for _, start, end in self._joined([(gpu, start, end) for _, gpu, _, start, end in stints]):
            self._spread(self.held, start, end, 1)
        for gpus, start, end in self._joined([(gpus, start, end) for _, gpus, start, end in spells]):
            self._spread(self.known, start, end, gpus)

    def add_shares(self, stints: Iterable[Held], spells: Iterable[Spell], booked: Iterable[Booked]) -> None:
        steps: dict[str, list[tuple[int, int, int]]] = defaultdict(list)  # when, and the change in reserved and used
        known = self._joined([(0, start, end) for _, _, start, end in spells])
        for _, gpus, owner, since, until in booked:
            for _, start, end in joined(known, since, until):
                steps[owner] += (start, gpus, 0), (end, -gpus, 0)
        for (_, holder), start, end in self._joined([((gpu, who), start, end) for _, gpu, who, start, end in stints]):
            self.shares[holder][1] += end - start
            if holder in steps:
                steps[holder] += (start, 0, 1), (end, 0, -1)
        for holder, changes in steps.items():
            share, last, reserved, used = self.shares[holder], 0, 0, 0
            for moment, more_reserved, more_used in sorted(changes):
                share[0] += reserved * (moment - last)
                share[2] += min(reserved, used) * (moment - last)
                last, reserved, used = moment, reserved + more_reserved, used + more_used

    def _joined(self, spans: Iterable[tuple[K, int, int]]) -> list[tuple[K, int, int]]:
        return joined(spans, self.start, self.end)

    def _spread(self, hours: list[int], start: int, end: int, gpus: int) -> None:
        (first, before), (last, within) = divmod(start - self.start, HOUR_S), divmod(end - 1 - self.start, HOUR_S)
        hours[first] -= gpus * before
        for hour in range(first, last):
            hours[hour] += gpus * HOUR_S
        hours[last] += gpus * (within + 1)
