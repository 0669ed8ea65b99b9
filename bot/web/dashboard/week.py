"""The page that sets a week's reservations, maintenance and deadlines against what really ran."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime, time

from aiohttp import web

from bot.chat.wording.voice import named_gpus
from bot.core.clock import DAY, FOREVER
from bot.core.downtime import Maintenance
from bot.core.history import STINTS_LAST, Stint
from bot.core.node import Node
from bot.core.reservation import Reservation
from bot.core.usage import uses_on
from bot.web.dashboard import timeline
from bot.web.dashboard.bars import Bar, bar
from bot.web.dashboard.responses import page
from bot.web.dashboard.timeline import Box, Job, Window
from bot.web.dashboard.visit import Visit

_SOMEONE = ""  # stands for the holder of any job that is not the viewer's to see


@dataclass(frozen=True)
class Column:
    """A day of the week, or three hours of a day."""

    left: float
    right: float
    begins: datetime


@dataclass(frozen=True)
class Chart:
    node: Node
    reserved: list[Bar]
    ran: list[Bar]
    deadlines: list[Reservation]
    reservations: list[Reservation]
    maintenance: list[Maintenance]
    jobs: list[tuple[str, str, str]]  # who, where and when


async def show(visit: Visit) -> web.Response:
    one_day = visit.day("day")
    within = one_day or visit.day("of") or visit.today
    first, days = (one_day, 1) if one_day else (within - within.weekday() * DAY, 7)
    last = first + (days - 1) * DAY
    window, found, past = Window(*visit.span(first, last)), visit.node_page(), visit.engine.history
    names = {node.name for node in found.nodes}
    reservations = await past.reservations(window.since, window.until, nodes=names)
    maintenance = await past.maintenance(window.since, window.until)
    stints = await past.stints(window.since, window.until, names)
    charts = []
    for node in found.nodes:
        booked = [reservation for reservation in reservations if reservation.placed.node == node.name]
        closures = [work for work in maintenance if work.node == node.name]
        charts.append(_chart(visit, window, node, booked, closures, [s for s in stints if s.node == node.name]))
        await asyncio.sleep(0)  # commands and reports come first
    return await page(
        "week",
        visit=visit,
        found=found,
        window=window,
        first=first,
        last=last,
        step=days * DAY,
        columns=_columns(visit, window, first, days),
        charts=charts,
        jobs_kept=STINTS_LAST,
    )


def _columns(visit: Visit, window: Window, first: date, days: int) -> list[Column]:
    hours = range(0, 24, 3 if days == 1 else 24)
    begins = [datetime.combine(first + day * DAY, time(hour), visit.zone) for day in range(days) for hour in hours]
    edges = [*map(window.across, begins), 1]
    return [Column(*column) for column in zip(edges, edges[1:], begins, strict=False)]


def _chart(
    visit: Visit, window: Window, node: Node, booked: list[Reservation], closures: list[Maintenance], ran: list[Stint]
) -> Chart:
    # A deadline may fall in a later week than its reservation.
    known = {r.key: r for r in [*visit.turn.state.reservations_on(node.name), *booked]}.values()
    deadlines = [r for r in known if r.request.deadline and window.since < r.request.deadline <= window.until]
    listed = sorted({r.key: r for r in booked + deadlines}.values(), key=lambda r: (r.placed.start, r.number))

    stack = list(timeline.stacked(window, booked, len(node.gpus)))
    jobs = sorted(timeline.jobs(window, _as_seen(visit, node, ran)), key=lambda job: job.start)
    rows = max(1, len(node.gpus), *(box.row + box.rows for box in [*(b for _, b in stack), *(j.box for j in jobs)]))
    closed = [
        bar(box, rows, "closed", f"{work.key} · Maintenance")
        for work in closures
        for box in timeline.boxes(window, work.start, work.end, work.gpus or range(rows))
    ]
    reserved = [_reserved_bar(visit, reservation, box, rows) for reservation, box in stack]
    described = [_described(visit, job) for job in jobs]
    running = [
        bar(job.box, rows, _classes(visit, "ran", job.holder), " · ".join(words), _short_name(visit, job.holder))
        for job, words in zip(jobs, described, strict=True)
    ]
    backdrop = [*_blanks(visit, window, node), *closed]
    return Chart(node, closed + reserved, backdrop + running, deadlines, listed, closures, described)


def _as_seen(visit: Visit, node: Node, stints: list[Stint]) -> list[Stint]:
    """Who holds a GPU now, and since when, is public. Whose the earlier jobs were is not."""
    held_since = {(use.gpu, use.holder): use.since for use in uses_on(visit.turn, node)} if node.known else {}
    return [
        stint
        if visit.viewer.sees_usage_of(stint.holder) or stint.end > held_since.get((stint.gpu, stint.holder), FOREVER)
        else replace(stint, holder=_SOMEONE)
        for stint in stints
    ]


def _blanks(visit: Visit, window: Window, node: Node) -> Iterator[Bar]:
    """The times for which an empty chart would not mean an idle node."""
    now = visit.turn.now
    kept_from = now - STINTS_LAST
    spans = {"Not kept": (window.since, kept_from), "Unknown": (max(node.unknown_since or now, kept_from), now)}
    for label, (since, until) in spans.items():
        if (box := Box(window.across(since), window.across(until), 0, 1)).width > 0:
            yield bar(box, 1, "blank", label, label)


def _reserved_bar(visit: Visit, reservation: Reservation, box: Box, rows: int) -> Bar:
    key, owner, slot = reservation.key, reservation.owner, reservation.placed
    title = f"{key} · {visit.voice.name(owner)} · {visit.voice.span(slot.start, slot.end)}"
    return bar(box, rows, _classes(visit, "booked", owner), title, _short_name(visit, owner), key)


def _described(visit: Visit, job: Job) -> tuple[str, str, str]:
    who = "In use" if job.holder == _SOMEONE else visit.voice.name(job.holder)
    return who, named_gpus(range(job.box.row, job.box.row + job.box.rows)), visit.voice.span(job.start, job.end)


def _classes(visit: Visit, kind: str, holder: str | None) -> str:
    return f"{kind} own" if holder == visit.viewer.person.id else kind


def _short_name(visit: Visit, holder: str | None) -> str:
    if holder == visit.viewer.person.id:
        return "You"
    return visit.voice.name(holder).partition(" ")[0].rstrip(",") if holder else ""
