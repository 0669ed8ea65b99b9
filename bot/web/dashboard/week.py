"""The page that sets a week's reservations, maintenance and deadlines against what really ran."""

from dataclasses import dataclass, replace
from datetime import date, datetime, time

from aiohttp import web

from bot.core.clock import DAY, FOREVER
from bot.core.downtime import Maintenance
from bot.core.history import STINTS_LAST, Stint
from bot.core.model import Node
from bot.core.reservation import Reservation
from bot.core.usage import uses_on
from bot.web.dashboard import timeline
from bot.web.dashboard.responses import page
from bot.web.dashboard.timeline import Box, Job, Window
from bot.web.dashboard.visit import Visit

SOMEONE = ""  # stands for the holder of any job that is not the viewer's to see


@dataclass(frozen=True)
class Column:
    """A day of the week, or three hours of a day."""

    left: float
    right: float
    begins: datetime


@dataclass(frozen=True)
class Chart:
    node: Node
    rows: int
    reservations: list[Reservation]
    bars: list[tuple[Reservation, Box]]
    deadlines: list[Reservation]
    maintenance: list[tuple[Maintenance, list[Box]]]
    jobs: list[Job]


async def show(visit: Visit) -> web.Response:
    one_day = visit.day("day")
    within = one_day or visit.day("of") or visit.today
    first, days = (one_day, 1) if one_day else (within - within.weekday() * DAY, 7)
    last = first + (days - 1) * DAY
    window = Window(*visit.span(first, last))
    found, past = visit.node_page(), visit.engine.history
    reservations = await past.reservations(window.since, window.until)
    maintenance = await past.maintenance(window.since, window.until)
    stints = await past.stints(window.since, window.until)
    return page(
        "week",
        visit=visit,
        found=found,
        window=window,
        first=first,
        last=last,
        step=days * DAY,
        columns=_columns(visit, window, first, days),
        charts=[_chart(visit, window, node, reservations, maintenance, stints) for node in found.nodes],
        jobs_kept=STINTS_LAST,
        someone=SOMEONE,
        forever=FOREVER,
    )


def _columns(visit: Visit, window: Window, first: date, days: int) -> list[Column]:
    hours = range(0, 24, 3 if days == 1 else 24)
    begins = [datetime.combine(first + day * DAY, time(hour), visit.zone) for day in range(days) for hour in hours]
    edges = [*map(window.across, begins), 1]
    return [Column(*column) for column in zip(edges, edges[1:], begins, strict=False)]


def _chart(
    visit: Visit,
    window: Window,
    node: Node,
    reservations: list[Reservation],
    maintenance: list[Maintenance],
    stints: list[Stint],
) -> Chart:
    here = [r for r in reservations if r.placed.node == node.name]
    # A deadline may fall in a later week than its reservation.
    known = {r.key: r for r in [*visit.turn.state.reservations_on(node.name), *here]}.values()
    deadlines = [r for r in known if r.request.deadline and window.since < r.request.deadline <= window.until]
    bars = list(timeline.stacked(window, here, len(node.gpus)))
    jobs = timeline.jobs(window, _as_seen(visit, node, [stint for stint in stints if stint.node == node.name]))
    rows = max(1, len(node.gpus), *(box.row + box.rows for box in [*(b for _, b in bars), *(j.box for j in jobs)]))
    closures = [
        (work, timeline.boxes(window, work.start, work.end, work.gpus or range(rows)))
        for work in maintenance
        if work.node == node.name and work.start < work.end
    ]
    listed = sorted({r.key: r for r in here + deadlines}.values(), key=lambda r: (r.placed.start, r.number))
    return Chart(node, rows, listed, bars, deadlines, closures, jobs)


def _as_seen(visit: Visit, node: Node, stints: list[Stint]) -> list[Stint]:
    """Who holds a GPU now, and since when, is public. Whose the earlier jobs were is not."""
    held_since = {(use.gpu, use.holder): use.since for use in uses_on(visit.turn, node)} if node.known else {}
    return [
        stint
        if visit.viewer.sees_usage_of(stint.holder) or stint.end > held_since.get((stint.gpu, stint.holder), FOREVER)
        else replace(stint, holder=SOMEONE)
        for stint in stints
    ]
