"""The page that shows every GPU as it is now."""

from collections import Counter
from heapq import nsmallest

from aiohttp import web

from bot.chat.wording.free import headline
from bot.core.availability import Availability, availability
from bot.core.downtime import Maintenance
from bot.core.maintenance import coming
from bot.core.node import Gpu, Node
from bot.web.dashboard.panels import Panel, Tile, until
from bot.web.dashboard.responses import page
from bot.web.dashboard.visit import Visit

_NEXT_SHOWN = 4


async def show(visit: Visit) -> web.Response:
    found = visit.node_page()
    panels, clusters = [_panel(visit, node) for node in found.nodes if visit.turn.state.nodes.get(node.name)], []
    if visit.turn.policy.slurm:
        from bot.web.dashboard import slurm

        panels += (slurm.panel(visit, node) for node in found.nodes[len(panels) :])
        clusters = slurm.summaries(visit)
    counts = Counter(tile.state for panel in panels for tile in panel.tiles)
    return await page("now", visit=visit, found=found, panels=panels, counts=counts, clusters=clusters)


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
        return Tile(index, "maintenance", "Maintenance", [until(voice, work.end)])
    if not node.known:
        return Tile(index, "unknown", "Unknown", [])
    if gpu.fault:
        return Tile(index, "faulty", "Faulty", [gpu.fault])

    gauge = visit.engine.gauges.get(node.name, {}).get(index)
    booking = next((r for r in visit.turn.state.active_on(node.name) if index in r.indices), None)
    booked = [f"{booking.key} {until(voice, booking.placed.end)}"] if booking else []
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
