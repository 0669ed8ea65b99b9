"""A reservation's status as time passes."""

from dataclasses import replace
from datetime import datetime

from bot.core.clock import FOREVER, HOUR, MINUTE
from bot.core.reservation import Reservation, Status
from bot.core.room import ASK_AHEAD
from bot.core.state import Turn

WAIT_FOR_APPROVAL = 48 * HOUR


def lapses_at(pending: Reservation) -> datetime:
    request = pending.request
    too_late = request.deadline - request.length + MINUTE if request.deadline else FOREVER
    waited_out = pending.asked_at + WAIT_FOR_APPROVAL + pending.upkeep.excused
    return request.start or min(waited_out, request.until or FOREVER, too_late)


def advance(turn: Turn, reservation: Reservation) -> datetime:
    """Bring its status up to date, and say when it next needs a look."""
    put, slot = turn.state.reservations.put, reservation.slot
    if slot is None:
        if turn.now < lapses_at(reservation):
            return lapses_at(reservation)
        turn.tell("decided", put(replace(reservation, status=Status.CANCELLED)), reservation.owner)
        return FOREVER
    if turn.now < slot.start:
        return slot.start - ASK_AHEAD if turn.now < slot.start - ASK_AHEAD else slot.start
    put(replace(reservation, status=Status.ACTIVE if turn.now < slot.end else Status.ENDED))
    return slot.end if turn.now < slot.end else FOREVER


def released(turn: Turn, active: Reservation, by: str | None) -> Reservation:
    end = max(turn.now, active.placed.start)  # the clock may have been put back since it began
    return replace(active, status=Status.ENDED, slot=replace(active.placed, end=end), closed_by=by)
