"""The page that shows when the GPUs are busy, and how reserved hours compare with used ones."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from datetime import date
from zoneinfo import ZoneInfo

from aiohttp import web

from bot.core.clock import DAY
from bot.core.history import HourOfUse, Sums, Total, total
from bot.web.dashboard.responses import page
from bot.web.dashboard.visit import Visit

_Grid = dict[tuple[int, int], float]

_MOST_PEOPLE = 50


async def show(visit: Visit) -> web.Response:
    first, last = visit.period()
    past = visit.engine.history
    hours = await past.hours(*visit.span(first, last))
    sums = await past.sums(first, last, visit.whose_usage)
    # Days from before the record began are not days of no use.
    began = await past.began()
    since = max(first, began.astimezone(visit.zone).date()) if began else first
    figures = await asyncio.to_thread(_figures, hours, sums, since, last, visit.zone)
    return await page("history", 200, visit=visit, first=first, last=last, recorded_from=since, **figures)


def _figures(hours: Iterable[HourOfUse], sums: Sums, first: date, last: date, zone: ZoneInfo) -> dict[str, object]:
    held, known = _by_weekday_and_hour(hours, zone)
    people = sorted(sums.by_holder.items(), key=lambda item: -item[1].larger)
    unit, starts = _buckets(first, last)
    columns: defaultdict[date, list[Total]] = defaultdict(list)
    for day, use in sums.by_day.items():
        columns[starts.get(day, first)].append(use)
    return {
        "busy": sum(held.values()) / sum(known.values()) if known else None,
        "heat": {cell: min(100, round(100 * held[cell] / known[cell])) for cell in known},
        "total": sums.whole,
        "unit": unit,
        "over_time": [(start, total(columns[start])) for start in dict.fromkeys(starts.values())],
        "people": people[:_MOST_PEOPLE],
        "more_people": len(people[_MOST_PEOPLE:]),
    }


def _by_weekday_and_hour(hours: Iterable[HourOfUse], zone: ZoneInfo) -> tuple[_Grid, _Grid]:
    """Held and known. An hour in which no node ever reported is left out."""
    held: _Grid = defaultdict(float)
    known = held.copy()
    for begins, more_held, more_known in hours:
        local = begins.astimezone(zone)
        cell = local.weekday(), local.hour
        held[cell] += more_held
        known[cell] += more_known
    return held, known


def _buckets(first: date, last: date) -> tuple[str, dict[date, date]]:
    """The unit that gives a readable number of columns, and for each day the first of its column."""
    days = [first + number * DAY for number in range((last - first).days + 1)]
    if len(days) <= 45:
        return "day", {day: day for day in days}
    if len(days) <= 200:
        return "week", {day: max(first, day - day.weekday() * DAY) for day in days}
    return "month", {day: max(first, day.replace(day=1)) for day in days}
