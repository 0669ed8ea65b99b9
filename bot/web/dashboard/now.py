"""The page that shows every GPU as it is now."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from heapq import nsmallest
from typing import Literal

from aiohttp import web

from bot.chat.wording.free import headline
from bot.chat.wording.voice import Voice
from bot.core.availability import Availability, availability
from bot.core.clock import FOREVER
from bot.core.downtime import Maintenance
from bot.core.maintenance import coming
from bot.core.model import Gpu, Node
from bot.core.reservation import Reservation
from bot.engine.engine import Gauge
from bot.web.dashboard.responses import page
from bot.web.dashboard.visit import Visit

_NEXT_SHOWN = 4

TileState = Literal["held", "reserved", "idle", "spare", "maintenance", "faulty", "unknown"]


@dataclass(frozen=True)
class Tile:
    index: int
    state: TileState
    title: str
    details: list[str]
    gauge: Gauge | None = None
    is_own: bool = False


@dataclass(frozen=True)
class Panel:
    node: Node
    headline: str
    available: int
    models: list[str]
    tiles: list[Tile]
    reservations: list[Reservation]
    more_reservations: int
    maintenance: list[Maintenance]


async def show(visit: Visit) -> web.Response:
    found = visit.node_page()
    panels = [_panel(visit, node) for node in found.nodes]
    counts = Counter(tile.state for panel in panels for tile in panel.tiles)
    return await page("now", visit=visit, found=found, panels=panels, counts=counts)


def _panel(visit: Visit, node: Node) -> Panel:
    state, free = visit.turn.state, availability(visit.turn, node)
    booked = state.reservations_on(node.name)
    maintenance = coming(visit.turn, node.name)
    under_way = [work for work in maintenance if work.start <= visit.turn.now]
    return Panel(
        node,
        headline(visit.voice, free).removeprefix(f"{node.name}: "),
        free.available if node.known else 0,
        sorted({gpu.model for gpu in node.gpus if gpu.model}),
        [_tile(visit, free, gpu, under_way) for gpu in node.gpus],
        nsmallest(_NEXT_SHOWN, booked, key=lambda r: (r.placed.start, r.number)),
        max(0, len(booked) - _NEXT_SHOWN),
        maintenance[:_NEXT_SHOWN],
    )


def _tile(visit: Visit, free: Availability, gpu: Gpu, under_way: list[Maintenance]) -> Tile:
    voice, node, index = visit.voice, free.node, gpu.index
    uses = [use for use in free.uses if use.gpu == index] if node.known else []
    work = next((work for work in under_way if index in work.indices(node)), None)
    if work and not uses:
        return Tile(index, "maintenance", "Maintenance", [_until(voice, work.end)])
    if not node.known:
        return Tile(index, "unknown", "Unknown", [])
    if gpu.fault:
        return Tile(index, "faulty", "Faulty", [gpu.fault])

    gauge = visit.engine.gauges.get(node.name, {}).get(index)
    booking = next((r for r in visit.turn.state.active_on(node.name) if index in r.indices), None)
    booked = [f"{booking.key} {_until(voice, booking.placed.end)}"] if booking else []
    if uses:
        holders = [use.holder for use in uses]
        details = [f"for {voice.age(uses[0].since)}"] + ["not computing"] * all(use.idle for use in uses)
        if booking and booking.owner not in holders:
            booked = [f"{voice.name(booking.owner)} has {booked[0]}"]
        details += booked + ["due for maintenance"] * bool(work)
        return Tile(
            index, "held", ", ".join(map(voice.name, holders)), details, gauge, visit.viewer.person.id in holders
        )
    if index in free.promised:
        owner = [f"for {voice.name(booking.owner)}"] if booking else []
        return Tile(index, "reserved", "Reserved", owner + booked, gauge)
    if index in free.unpromised[::-1][: visit.turn.spare_on(node)]:
        return Tile(index, "spare", "Spare", ["for short jobs"], gauge)
    return Tile(index, "idle", "Idle", [], gauge)


def _until(voice: Voice, end: datetime) -> str:
    """Without the zone, for which a tile has no room."""
    return f"until {voice.at(end).rpartition(' ')[0] if end < FOREVER else 'further notice'}"
