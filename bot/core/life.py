"""What happens to a reservation as time passes."""

from dataclasses import replace
from datetime import datetime

from bot.core.clock import FOREVER, HOUR
from bot.core.model import Node, Reservation, Status
from bot.core.notices import BookingNotice
from bot.core.state import Turn
from bot.core.usage import idle_on, uses_on

WAIT_FOR_APPROVAL = 48 * HOUR


def lapses_at(pending: Reservation) -> datetime:
    request = pending.request
    return request.start or min(pending.asked_at + WAIT_FOR_APPROVAL, request.until or FOREVER)


def advance(turn: Turn, reservation: Reservation) -> datetime:
    """Bring its status up to date, and say when that next changes."""
    put, slot = turn.state.reservations.put, reservation.slot
    if slot is None:
        if turn.now < lapses_at(reservation):
            return lapses_at(reservation)
        lapsed = put(replace(reservation, status=Status.CANCELLED))
        turn.notices.append(BookingNotice("decided", (lapsed.owner,), lapsed))
        return FOREVER
    if turn.now < slot.start:
        return slot.start
    put(replace(reservation, status=Status.ACTIVE if turn.now < slot.end else Status.ENDED))
    return slot.end if turn.now < slot.end else FOREVER


def pick_gpus(turn: Turn, node: Node) -> None:
    """Give each active reservation its indices: those its owner is using, then its earlier picks, then idle ones."""
    active = turn.state.active_on(node.name)
    if not active:
        return
    uses, idle = uses_on(turn, node), idle_on(node)
    picks: dict[int, list[int]] = {}
    for reservation in active:
        own = [use for use in uses if use.holder == reservation.owner][: reservation.gpus]
        uses = [use for use in uses if use not in own]
        picks[reservation.number] = [use.gpu for use in own]
    for earlier_picks_only in (True, False):
        for reservation in active:
            picked = picks[reservation.number]
            choices = [index for index in idle if index in reservation.indices or not earlier_picks_only]
            picked += choices[: reservation.gpus - len(picked)]
            idle = [index for index in idle if index not in picked]
    for reservation in active:
        reservation = replace(reservation, indices=tuple(sorted(picks[reservation.number])))
        if len(reservation.indices) == reservation.gpus and not reservation.start_told:
            reservation = replace(reservation, start_told=True)
            turn.notices.append(BookingNotice("starting", (reservation.owner,), reservation))
        turn.state.reservations.put(reservation)
