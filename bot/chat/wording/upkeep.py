"""Messages to an owner about how their active reservation is used."""

from dataclasses import replace
from datetime import datetime

from bot.chat.lengths import show_length
from bot.chat.views import Button, Line, View, view
from bot.chat.wording.summary import give_up_button, in_brief, in_the_way, is_over
from bot.chat.wording.voice import Voice, gpus
from bot.core import planner
from bot.core.capacity import Need
from bot.core.changes import furthest_end
from bot.core.clock import HOUR
from bot.core.reservation import Request, Reservation
from bot.core.upkeep import UNDERUSED_AFTER, UNUSED_AFTER, unused_due, working

_EXTENSIONS = (HOUR, 4 * HOUR)


def unused(voice: Voice, reservation: Reservation, reader: str) -> View:
    key, upkeep = reservation.key, reservation.upkeep
    if not reservation.live:
        return is_over(voice, reservation)
    if upkeep.warning == "none":
        return view(f"{key} is in use again", tone="good")
    due = unused_due(voice.turn, replace(upkeep, unused=upkeep.unused.started(voice.turn.now)))
    return view(
        f"Do you still need {key}?",
        in_brief(voice, reservation),
        f"I've seen no job of yours there for {show_length(UNUSED_AFTER)}."
        + (f" Unless you start one, I'll release it at {voice.at(due)}." if due < reservation.placed.end else ""),
        Button("Snooze", f"/snooze {key}"),
        give_up_button(reservation),
        tone="warning",
    )


def snoozed(voice: Voice, reservation: Reservation) -> View:
    until = voice.turn.policy.after_waking(reservation.upkeep.snoozed_until or voice.turn.now)
    return view(f"Snoozed: {reservation.key} won't be released as unused before {voice.at(until)}.")


def released(voice: Voice, reservation: Reservation, reader: str) -> View:
    slot = reservation.placed
    again = Request(
        slot.gpus,
        reservation.request.length,
        slot.node,
        note=reservation.request.note,
        wanted=reservation.request.wanted,
    )
    return view(
        f"I've released {reservation.key}, since it wasn't in use",
        in_brief(voice, reservation),
        Button("Reserve again", voice.typed_request(again)),
    )


def underused(voice: Voice, reservation: Reservation, reader: str) -> View:
    key, slot = reservation.key, reservation.placed
    if not reservation.live:
        return is_over(voice, reservation)
    busy = working(voice.turn, voice.turn.state.nodes[slot.node])[key]
    if busy == slot.gpus:
        return view(f"{key} is fully used now", tone="good")
    return view(
        f"{key} has {gpus(slot.gpus)}, and {busy or 'none'} {'are' if busy > 1 else 'is'} computing",
        f"It has not been fully used for {show_length(UNDERUSED_AFTER)}. Could others have what you don't need?",
        Line("Nothing changes unless you say so, and I won't ask again.", "quiet"),
        Button(f"Shrink to {gpus(max(busy, 1))}", f"/resize {key} {max(busy, 1)}") if slot.gpus > 1 else None,
        give_up_button(reservation),
    )


def is_ending(reservation: Reservation, reader: str) -> bool:
    return reservation.live and reservation.upkeep.end_noted == reservation.placed.end


def ending(voice: Voice, reservation: Reservation, reader: str) -> View:
    turn, key, slot = voice.turn, reservation.key, reservation.placed
    if not reservation.live:
        return is_over(voice, reservation)
    if not is_ending(reservation, reader):
        return view(f"{key} now runs until {voice.at(slot.end)}", tone="good")
    furthest, limit = furthest_end(turn.for_offers(), reader, reservation, slot.end + max(_EXTENSIONS))
    ends = dict.fromkeys(min(slot.end + more, furthest) for more in _EXTENSIONS if furthest > slot.end)
    need = Need(reader, slot.gpus, HOUR, model=slot.model)
    is_followed = not ends and limit == "room"
    return view(
        f"{key} ends at {voice.at(slot.end)}",
        "I never stop a job, but after that yours runs without a reservation, and others may ask for its GPUs.",
        *(
            in_the_way(voice, planner.obstacles(turn, need, slot.node, slot.end, slot.end + HOUR))
            if is_followed
            else ()
        ),
        *(extend_button(voice, reservation, end) for end in ends),
        None if ends else Button("Extend", f"/extend {key}", asks="By how long? I'll look for another way"),
    )


def extend_button(voice: Voice, reservation: Reservation, end: datetime) -> Button:
    # With a fixed end, a second click changes nothing.
    title = f"Extend by {show_length(end - reservation.placed.end)}"
    return Button(title, f"/extend {reservation.key} until {voice.typed_start(end)}")
