"""Refusals for want of room: who is in the way, and what would fit."""

from dataclasses import replace

from bot.chat.lengths import show_length
from bot.chat.views import Button, Line, View, view
from bot.chat.wording.approvals import approve_button
from bot.chat.wording.hardware import in_brackets, left_out
from bot.chat.wording.summary import in_the_way, slot_title
from bot.chat.wording.upkeep import extend_button
from bot.chat.wording.voice import Voice, gpus
from bot.core.clock import floor_minute
from bot.core.limits import limit_of
from bot.core.planner import given_start, named_or_all
from bot.core.refusals import CannotExtend, Limit, NoRoom
from bot.core.reservation import Request, Slot

_SCHEDULE = Button("See the schedule", "/schedule")
_LIMITS: dict[Limit, str] = {
    "room": "There is no room for that.",
    "deadline": "It must end by its deadline.",
    "max_length": "A reservation may last {max_length} at most.",
    "approval": "That much needs an admin's approval.",
}


def no_room(voice: Voice, error: NoRoom) -> View:
    turn, request, found = voice.turn, error.request, error.obstacles
    start = given_start(turn, request)
    asked = voice.span(start, floor_minute(start) + request.length) if start else show_length(request.length)
    is_closed = any(not window.gpus for window in found.maintenance) and not (found.reservations or found.jobs)
    by_limits_alone = found.too_far or found.most is not None or found.rest or found.stale or is_closed
    keeps_spare = request.length > turn.policy.short_job and any(map(turn.spare_on, named_or_all(turn, request.node)))
    return view(
        f"No room for {gpus(request.gpus)}{in_brackets(request.wanted)}"
        + (f" on {request.node}" if request.node else ""),
        f"{asked}. " + (f"{error.subject.key} stays as it was." if error.subject else "Nothing is booked."),
        *in_the_way(voice, found),
        left_out(voice, named_or_all(turn, request.node), request.wanted),
        Line(f"A job longer than {show_length(turn.policy.short_job)} also leaves the spare idle.", "quiet")
        if keeps_spare and not by_limits_alone
        else None,
        *([_offer(voice, error, slot) for slot in error.offers] or [_SCHEDULE]),
        _claim_button(voice, request) if error.verb == "reserve" and found.reservations else None,
    )


def cannot_extend(voice: Voice, error: CannotExtend) -> View:
    reservation, slot = error.reservation, error.reservation.placed
    cause = _LIMITS[error.limit].format(max_length=show_length(voice.turn.policy.max_length))
    rest = error.rest
    buttons = [extend_button(voice, reservation, error.furthest)] if error.furthest > slot.end else []
    buttons += [_book(voice, f"Book {slot_title(voice, offer)}", offer, rest) for offer in error.offers]
    limit = limit_of(voice.turn, reservation.owner, slot.node)
    if error.limit == "approval" and limit.gpus < rest.gpus <= limit.lasting(rest.length):  # it would be a second burst
        cause += f" {voice.admins()} can extend it for you."
    elif error.limit == "approval":
        buttons.append(Button("Ask an admin", voice.typed_request(rest)))
    return view(
        f"{reservation.key} can't run until {voice.at(error.wanted)}",
        f"{cause} It still ends at {voice.at(slot.end)}.",
        *in_the_way(voice, error.obstacles),
        *(buttons or [_SCHEDULE]),
    )


def _offer(voice: Voice, error: NoRoom, slot: Slot) -> Button:
    title = slot_title(voice, slot)
    if error.subject is None:
        title = title if slot.gpus == error.request.gpus else f"{gpus(slot.gpus)} on {title}"
        return _book(voice, title, slot, error.request)
    if error.verb == "approve":
        return approve_button(voice, error.subject, slot)
    if error.verb == "resize":
        return Button(f"Make it {gpus(slot.gpus)}", f"/resize {error.subject.key} {slot.gpus}")
    return Button(title, f"/move {error.subject.key} {voice.typed_slot(slot)}")


def _book(voice: Voice, title: str, slot: Slot, asked: Request) -> Button:
    length = slot.end - floor_minute(slot.start)
    return Button(
        title,
        voice.typed_request(
            Request(slot.gpus, length, slot.node, slot.start, note=asked.note, wanted=asked.wanted, model=slot.model)
        ),
    )


def _claim_button(voice: Voice, request: Request) -> Button:
    from_then = replace(request, start=None, at_once=False, after=request.start or request.after)
    return Button(
        "I have a deadline", f"{voice.typed_request(from_then)} by", asks="By when must it end? Such as fri 5pm"
    )
