"""Messages about getting a reservation its GPUs, to its owner and to those in its way."""

from bot.chat.lengths import show_length
from bot.chat.views import Button, Fact, View, view
from bot.chat.wording.breaches import room_elsewhere
from bot.chat.wording.summary import (
    displaced_by,
    give_up_button,
    is_over,
    object_button,
    purpose,
    slot_title,
    what,
    when,
)
from bot.chat.wording.voice import Voice, faults, gpus, listed, named_gpus, paste_line
from bot.core import planner
from bot.core.availability import ADOPT_FOR, adoptable
from bot.core.clock import MINUTE, floor_minute
from bot.core.filters import ANY
from bot.core.node import Node
from bot.core.placing import as_it_would_move, need_of
from bot.core.reservation import Reservation, Status
from bot.core.room import booked_over, wanted_back
from bot.core.usage import booked_by_runs

_SHORTEST_WORTH_ADOPTING = 15 * MINUTE


def adopt_button(voice: Voice, holder: str, node: Node) -> Button | None:
    """One click turns this person's running jobs on the node into a reservation."""
    slot = adoptable(voice.turn, holder, node)
    if slot is None:
        return None
    command = f"/reserve {gpus(slot.gpus).lower()} {node.name} {voice.to_get(ANY, node.name, slot.model).typed}".strip()
    if slot.length < _SHORTEST_WORTH_ADOPTING:  # the answer will say what is in the way, or ask an admin
        return Button("Reserve mine", f"{command} now", asks="For how long? Such as 6h")
    length = slot.end - floor_minute(slot.start)
    if length == ADOPT_FOR:
        return Button(f"Reserve mine for {show_length(length)}", f"{command} {show_length(length)} now")
    return Button(f"Reserve mine to {voice.at(slot.end)}", f"{command} until {voice.typed_start(slot.end)}")


def in_its_way(voice: Voice, reservation: Reservation, holder: str) -> list[int]:
    return [use.gpu for use in booked_over(voice.turn, reservation) if use.holder == holder] if reservation.live else []


def heads_up(voice: Voice, reservation: Reservation, reader: str) -> View:
    slot, owner = reservation.placed, voice.name(reservation.owner)
    node, numbers = voice.turn.state.nodes[slot.node], in_its_way(voice, reservation, reader)
    if not numbers and (node.known or not reservation.live):
        return view(f"{owner}'s {reservation.key} no longer needs your GPUs", tone="good")
    return view(
        f"{owner} has booked GPUs that you're using on {slot.node}",
        Fact(reservation.key, f"{gpus(slot.gpus)} · {when(voice, reservation)}"),
        *purpose(voice, reservation),
        f"It needs your {named_gpus(numbers) if numbers else 'GPUs'}. If you'll be done by then, all is well.",
        object_button(reservation),
        adopt_button(voice, reader, node),
    )


def make_room(voice: Voice, reservation: Reservation, reader: str) -> View:
    slot, key, owner = reservation.placed, reservation.key, voice.name(reservation.owner)
    numbers = wanted_back(voice.turn, reservation, reader) if is_in_the_way(reservation, reader) else []
    if not numbers:
        return view(f"{owner}'s {key} no longer needs your GPUs", tone="good")
    started = reservation.status is Status.ACTIVE
    return view(
        f"Could you free {gpus(len(numbers))} on {slot.node} {'now' if started else f'by {voice.at(slot.start)}'}?",
        Fact(f"{key} {owner}", f"{gpus(slot.gpus)} · {when(voice, reservation)}"),
        f"Your job on {named_gpus(numbers)} is among the newest there without a reservation. Any of yours will do.",
        *room_elsewhere(voice, slot.node),
        object_button(reservation),
        tone="warning",
    )


def is_in_the_way(reservation: Reservation, reader: str) -> bool:
    return reservation.live and reader in reservation.room.in_the_way


def starting(voice: Voice, reservation: Reservation, reader: str) -> View:
    slot = reservation.placed
    if not reservation.live:
        return is_over(voice, reservation)
    short = reservation.gpus - len(reservation.indices)
    return view(
        f"{reservation.key} has started on {slot.node}",
        f"Use {named_gpus(reservation.indices)} until {voice.at(slot.end)}:" if reservation.indices else None,
        paste_line(voice.turn.state.nodes[slot.node], reservation.indices) if reservation.indices else None,
        f"You're {gpus(short)} short for now." if short else None,
        *displaced_by(voice, reservation),
        give_up_button(reservation),
        tone="good",
    )


def blocked(voice: Voice, reservation: Reservation, reader: str) -> View:
    turn, key, there = voice.turn, reservation.key, reservation.indices
    if not reservation.live:
        return is_over(voice, reservation)
    if reservation.start_told:
        return view(f"{key} has its GPUs now", tone="good")
    node, request = turn.state.nodes[reservation.placed.node], as_it_would_move(turn, reservation)
    need, names = need_of(turn, reservation, request), [voice.name(holder) for holder in reservation.room.in_the_way]
    latest = planner.latest_start(turn, request.deadline, need.length)
    is_for_a_job = key in booked_by_runs(turn, node.name)  # which is waiting here, for just this many
    elsewhere = None if is_for_a_job else planner.elsewhere(turn.for_offers(), need, node.name, turn.now, latest)
    if turn.is_displaced(reservation, turn.now):
        cause = "Maintenance is in the way."
    elif not node.known:
        cause = f"{node.name} is not reporting, so I can't tell which GPUs are free."
    else:
        cause = (
            f"In the way: {listed(names)}."
            if names
            else ""
            if faults(node)
            else "I can't tell whose jobs are in the way."
        )
    return view(
        f"{key} is due to start, but is {gpus(reservation.gpus - len(there))} short"
        if node.known
        else f"{key} has to wait",
        Fact(key, f"{what(reservation)} · {when(voice, reservation)}"),
        *(displaced_by(voice, reservation) or faults(node)),
        f"{cause} I'll tell you as soon as there is room.".strip(),
        Button(f"Move to {slot_title(voice, elsewhere)}", f"/move {key} {voice.typed_slot(elsewhere)}")
        if elsewhere
        else None,
        Button(f"Start with {gpus(len(there))}", f"/resize {key} {len(there)}")
        if there and node.known and not is_for_a_job
        else None,
        give_up_button(reservation),
        tone="warning",
    )
