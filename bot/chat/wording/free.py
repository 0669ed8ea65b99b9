"""The answer to /free."""

from collections import defaultdict
from dataclasses import replace
from datetime import datetime

from bot.chat.views import Block, Button, Fact, GpuState, GpuStrip, Line, View, view
from bot.chat.wording.maintenance import rows
from bot.chat.wording.voice import MOST_ROWS, Voice, and_more, faults, gpus, named_gpus, paste_line
from bot.core.availability import Availability, available_until, next_opening
from bot.core.maintenance import closing, coming, is_retired
from bot.core.model import Node
from bot.core.usage import Use, headroom

MOST_NODES = 4


def free(voice: Voice, found: list[Availability], asker: str) -> View:
    if not found:
        return view("No nodes yet", "An admin adds one with: gpudibs node add NAME")
    total = sum(map(_usable, found))
    watch = None if total or not any(_may_come_free(voice, free.node) for free in found) else _watch_button(found)
    if len(found) == 1:
        details = _details(voice, found[0], asker)
        return view(headline(voice, found[0]), *details, watch, tone="good" if total else "plain")
    shown = found if len(found) <= MOST_NODES else sorted(found, key=_usable, reverse=True)[:MOST_NODES]
    blocks: list[Block | None] = []
    for node in shown:
        blocks += [Line(headline(voice, node), "heading"), *_details(voice, node, asker)]
    title = f"{gpus(total)} available" if total else "No GPUs known to be available"
    return view(title, *blocks, and_more(len(found), MOST_NODES), watch, tone="good" if total else "plain")


def _may_come_free(voice: Voice, node: Node) -> bool:
    return not is_retired(voice.turn, node) if closing(voice.turn, node) else node.known


def _watch_button(found: list[Availability]) -> Button:
    command = f"/watch {found[0].node.name}" if len(found) == 1 else "/watch"
    return Button("Tell me when", command, asks="How many? Such as 4 gpus")


def _usable(node: Availability) -> int:
    return node.available if node.node.known else 0


def headline(voice: Voice, free: Availability) -> str:
    node = free.node
    if window := closing(voice.turn, node):
        return f"{node.name}: out of service" + ("" if window.is_open_ended else f" until {voice.at(window.end)}")
    if node.unknown_since is None:
        return f"{node.name}: {gpus(free.available) if free.available else 'nothing'} available"
    if node.heard_at or node.problem:
        return f"{node.name}: unknown since {voice.at(node.unknown_since)}"
    return f"{node.name}: has not reported yet"


def _details(voice: Voice, free: Availability, asker: str) -> list[Block | None]:
    node = free.node
    windows = rows(voice, node.name)
    if closing(voice.turn, node):
        return [*windows]
    if not node.known:
        cause = f"Its GPUs can't be read: {node.problem}" if node.problem else "Its agent is silent."
        return [Line(cause, "quiet"), *windows]
    holders, out = _holders(voice, free), voice.turn.out_of_service(node)
    return [
        GpuStrip(
            tuple((gpu.index, "maintenance" if gpu.index in out else _state(free, gpu.index)) for gpu in node.gpus)
        ),
        Fact("Idle", _idle(voice, free)),
        *holders[:MOST_ROWS],
        and_more(len(holders)),
        *faults(replace(node, gpus=tuple(gpu for gpu in node.gpus if gpu.index not in out))),
        *windows,
        Line(_lasts(voice, free) if free.available else _outlook(voice, node)),
        *_invitation(voice, free, asker),
    ]


def _state(free: Availability, index: int) -> GpuState:
    if index in free.idle:
        return "reserved" if index in free.promised else "idle"
    return "held" if index in free.node.healthy else "faulty"


def _idle(voice: Voice, free: Availability) -> str:
    spare = min(voice.turn.spare_on(free.node), len(free.unpromised))
    kept = [f"{len(free.promised)} reserved"] * bool(free.promised) + [f"{spare} kept spare"] * bool(spare)
    return (named_gpus(free.idle) if free.idle else "none") + (f" ({', '.join(kept)})" if kept else "")


def _holders(voice: Voice, free: Availability) -> list[Fact]:
    unreserved: dict[str | None, list[Use]] = defaultdict(list)
    for use in free.uses:
        if not use.covered:
            unreserved[use.holder].append(use)
    facts = []
    for reservation in voice.turn.state.active_on(free.node.name):
        which = named_gpus(reservation.indices) if reservation.indices else gpus(reservation.gpus)
        facts.append(
            Fact(voice.name(reservation.owner), f"{which} · {reservation.key} until {voice.at(reservation.placed.end)}")
        )
    for holder, uses in unreserved.items():
        facts.append(
            Fact(voice.name(holder), f"{named_gpus([use.gpu for use in uses])} for {voice.age(uses[0].since)}")
        )
    return facts


def _lasts(voice: Voice, free: Availability) -> str:
    until = available_until(voice.turn, free)
    return f"Available until {until_what(voice, free.node, until)}." if until else "No reservation is in the way."


def until_what(voice: Voice, node: Node, until: datetime) -> str:
    is_maintenance = any(window.start == until for window in coming(voice.turn, node.name))
    return f"{voice.at(until)}, when {'maintenance' if is_maintenance else 'a reservation'} starts"


def _invitation(voice: Voice, free: Availability, asker: str) -> list[Block]:
    node = free.node
    if voice.turn.typed_on not in (None, node.name):  # the line would be pasted on the wrong node
        return []
    own = (reservation for reservation in voice.turn.state.active_on(node.name) if reservation.owner == asker)
    if reserved := [index for reservation in own for index in reservation.indices if index in free.promised]:
        return [Line(f"To use your reserved {named_gpus(reserved)}:", "quiet"), paste_line(node, reserved)]
    if yours := free.unpromised[: min(free.available, headroom(voice.turn, asker, node.name))]:
        return [Line(f"To use {named_gpus(yours)}:", "quiet"), paste_line(node, yours)]
    return [Line("You are at your limit.", "quiet")] if free.available else []


def _outlook(voice: Voice, node: Node) -> str:
    if surely := next_opening(voice.turn, node, jobs_go_on=True):
        return f"Next available {voice.at(surely)}, or sooner if a job ends."
    if bookable := next_opening(voice.turn, node, jobs_go_on=False):
        return f"Available when a running job ends. You can reserve from {voice.at(bookable)}."
    return "Nothing can be reserved here at present."
