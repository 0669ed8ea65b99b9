"""How full a node's calendar is, stretch by stretch."""

from dataclasses import replace
from datetime import datetime
from typing import Literal

from bot.core.downtime import out_at
from bot.core.node import Node
from bot.core.planner import peak
from bot.core.reservation import Slot
from bot.core.state import Turn

Fullness = Literal["past", "empty", "light", "half", "heavy", "full", "some out", "out"]


def fullness(turn: Turn, node: Node, model: str | None, stretches: list[tuple[datetime, datetime]]) -> list[Fullness]:
    slots = [r.placed for r in turn.state.begun_by(node.name, stretches[-1][1]) if r.placed.model in (None, model)]
    spare, node = 0 if model else turn.spare_on(node), replace(node, gpus=node.models[model])
    return [_during(turn, node, spare, slots, since, until) for since, until in stretches]


def _during(turn: Turn, node: Node, spare: int, slots: list[Slot], since: datetime, until: datetime) -> Fullness:
    """At its fullest. GPUs that are out for good only make the node smaller."""
    if until <= turn.now:
        return "past"
    since, state = max(since, turn.now), turn.state
    windows = [window for window in state.maintenance.tagged(node.name) if window.overlaps(since, until)]
    windows = [window for window in windows if window.indices(node) or not window.gpus]
    out = max((out_at(windows, node, max(window.start, since)) for window in windows), key=len, default=set[int]())
    if windows and len(out) >= len(node.gpus):
        return "out"
    if not all(window.is_open_ended for window in windows):
        return "some out"
    load = peak([slot for slot in slots if slot.start < until and slot.end > since])
    size = len(set(node.healthy) - out)
    if not load:
        return "empty"
    if load >= size - spare:
        return "full"
    return "light" if 3 * load <= size else "half" if 3 * load < 2 * size else "heavy"
