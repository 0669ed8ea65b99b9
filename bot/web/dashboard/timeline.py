"""Lays a node's reservations, maintenance and jobs out as bars, with time across and a row for each GPU."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import groupby

from bot.core.history import Stint
from bot.core.reservation import Reservation

# Jobs are drawn to the nearest of these steps, so that a loop of short ones gives few bars.
_STEPS = 672


@dataclass(frozen=True)
class Window:
    """Drawn in elapsed time, so the day of a clock change is an hour wider or narrower."""

    since: datetime
    until: datetime

    def across(self, moment: datetime) -> float:
        return min(1, max(0, (moment - self.since) / (self.until - self.since)))

    def holds(self, moment: datetime) -> bool:
        return self.since <= moment < self.until


@dataclass(frozen=True)
class Box:
    left: float
    right: float
    row: int
    rows: int

    @property
    def width(self) -> float:
        return self.right - self.left


@dataclass(frozen=True)
class Job:
    box: Box
    holder: str | None
    start: datetime
    end: datetime


def boxes(window: Window, start: datetime, end: datetime, rows: Iterable[int]) -> list[Box]:
    return [Box(window.across(start), window.across(end), *run) for run in _runs(rows)]


def stacked(window: Window, reservations: Iterable[Reservation], rows: int) -> Iterator[tuple[Reservation, Box]]:
    """A reservation is a count, so its rows only pile it on the others. It gets its own GPUs' rows where it can."""
    sizes = [(r, slot) for r in reservations for slot in r.sizes]
    free_from: defaultdict[int, datetime] = defaultdict(lambda: window.since)
    for reservation, slot in sorted(sizes, key=lambda size: (size[1].start, size[0].number)):
        start, end = max(slot.start, window.since), min(slot.end, window.until)
        if start >= end:
            continue
        free = [row for row in range(max(rows, len(free_from)) + slot.gpus) if free_from.get(row, start) <= start]
        taken = sorted(free, key=lambda row: row not in reservation.indices)[: slot.gpus]
        free_from.update(dict.fromkeys(taken, end))
        yield from ((reservation, box) for box in boxes(window, start, end, taken))


def jobs(window: Window, stints: Iterable[Stint]) -> list[Job]:
    """One holder's stints are joined where they touch, and then across neighbouring GPUs."""

    def step(moment: datetime) -> int:
        return round(window.across(moment) * _STEPS)

    joined: defaultdict[tuple[str | None, int], list[Stint]] = defaultdict(list)
    for stint in sorted(stints, key=lambda stint: stint.start):
        row = joined[stint.holder, stint.gpu]
        if row and step(stint.start) <= step(row[-1].end):
            row[-1] = replace(row[-1], end=max(row[-1].end, stint.end))
        else:
            row.append(stint)
    together: defaultdict[tuple[str | None, int, int], dict[int, Stint]] = defaultdict(dict)
    for row in joined.values():
        for stint in row:
            together[stint.holder, step(stint.start), step(stint.end)][stint.gpu] = stint
    return [
        Job(Box(left / _STEPS, max(right, left + 1) / _STEPS, row, rows), holder, on[row].start, on[row].end)
        for (holder, left, right), on in together.items()
        for row, rows in _runs(on)
    ]


def _runs(rows: Iterable[int]) -> Iterator[tuple[int, int]]:
    """The first row and the length of each unbroken run."""
    for _, run in groupby(enumerate(sorted(rows)), key=lambda pair: pair[1] - pair[0]):
        numbers = [row for _, row in run]
        yield numbers[0], len(numbers)
