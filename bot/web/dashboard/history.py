"""The page that shows when the GPUs are busy, and how reserved hours compare with used ones."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date
from operator import attrgetter
from typing import TypeVar
from zoneinfo import ZoneInfo

from aiohttp import web

from bot.core.clock import DAY
from bot.core.history import DayOfUse, HourOfUse
from bot.web.dashboard.responses import page
from bot.web.dashboard.visit import Visit

K = TypeVar("K")

_MOST_PEOPLE = 50


@dataclass(slots=True)
class Total:
    reserved: float = 0
    used: float = 0
    used_reserved: float = 0

    @property
    def larger(self) -> float:
        return max(self.reserved, self.used)


U = TypeVar("U", DayOfUse, Total)


async def show(visit: Visit) -> web.Response:
    first, last = visit.period()
    past = visit.engine.history
    hours = await past.hours(*visit.span(first, last))
    days = await past.days(first, last, visit.whose_usage)
    # Days from before the record began are not days of no use.
    began = await past.began()
    since = max(first, began.astimezone(visit.zone).date()) if began else first
    figures = await asyncio.to_thread(_figures, hours, days, since, last, visit.zone)
    return await page("history", 200, visit=visit, first=first, last=last, recorded_from=since, **figures)


def _figures(
    hours: list[HourOfUse], days: list[DayOfUse], first: date, last: date, zone: ZoneInfo
) -> dict[str, object]:
    known = sum(hour.known for hour in hours)
    people = sorted(_totals(days, attrgetter("holder")).items(), key=lambda item: -item[1].larger)
    unit, starts = _buckets(first, last)
    over_time = _totals(days, lambda use: starts.get(use.day, first))
    return {
        "busy": sum(hour.held for hour in hours) / known if known else None,
        "heat": _heat(hours, zone),
        "total": _totals(over_time.values(), lambda _: None)[None],
        "unit": unit,
        "over_time": [(start, over_time[start]) for start in dict.fromkeys(starts.values())],
        "people": people[:_MOST_PEOPLE],
        "more_people": len(people[_MOST_PEOPLE:]),
    }


def _heat(hours: list[HourOfUse], zone: ZoneInfo) -> dict[tuple[int, int], int]:
    """The percentage of GPUs that were held, by weekday and hour. One in which no node reported is left out."""
    held: defaultdict[tuple[int, int], float] = defaultdict(float)
    known = held.copy()
    for hour in hours:
        local = hour.begins.astimezone(zone)
        cell = local.weekday(), local.hour
        held[cell] += hour.held
        known[cell] += hour.known
    return {cell: min(100, round(100 * held[cell] / known[cell])) for cell in known if known[cell]}


def _buckets(first: date, last: date) -> tuple[str, dict[date, date]]:
    """The unit that gives a readable number of columns, and for each day the first of its column."""
    days = [first + number * DAY for number in range((last - first).days + 1)]
    if len(days) <= 45:
        return "day", {day: day for day in days}
    if len(days) <= 200:
        return "week", {day: max(first, day - day.weekday() * DAY) for day in days}
    return "month", {day: max(first, day.replace(day=1)) for day in days}


def _totals(uses: Iterable[U], key: Callable[[U], K]) -> defaultdict[K, Total]:
    totals: defaultdict[K, Total] = defaultdict(Total)
    for use in uses:
        total = totals[key(use)]
        total.reserved += use.reserved
        total.used += use.used
        total.used_reserved += use.used_reserved
    return totals
