"""The page that shows when the GPUs are busy, and how reserved hours compare with used ones."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date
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
    hours = await visit.engine.history.hours(*visit.span(first, last))
    days = await visit.engine.history.days(first, last, visit.whose_usage)
    known = sum(hour.known for hour in hours)
    people = sorted(_totals(days, lambda use: use.holder).items(), key=lambda item: -item[1].larger)
    # Days from before the record began are not days of no use.
    began = await visit.engine.history.began()
    recorded_from = min([max(first, began.astimezone(visit.zone).date()) if began else first, *(u.day for u in days)])
    unit, starts = _buckets(recorded_from, last)
    over_time = _totals(days, lambda use: starts[use.day])
    return page(
        "history",
        visit=visit,
        first=first,
        last=last,
        recorded_from=recorded_from,
        busy=sum(hour.held for hour in hours) / known if known else None,
        heat=_heat(hours, visit.zone),
        total=_totals(over_time.values(), lambda _: None)[None],
        unit=unit,
        over_time=[(start, over_time[start]) for start in dict.fromkeys(starts.values())],
        people=people[:_MOST_PEOPLE],
        more_people=len(people[_MOST_PEOPLE:]),
    )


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
