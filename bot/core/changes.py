"""Changing a reservation. A change must fit, and never displaces anyone."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import islice

from bot.core import objections, planner
from bot.core.booking import announce, tell_owner
from bot.core.capacity import Need, room_lasts
from bot.core.clock import FOREVER, HOUR, floor_minute
from bot.core.life import released
from bot.core.limits import limit_of
from bot.core.lookup import find_own, find_placed
from bot.core.placing import (
    Change,
    as_it_stands,
    as_it_would_move,
    hours_left,
    is_too_many,
    need_of,
    needs_approval,
    put_in,
    slot_for,
)
from bot.core.refusals import CannotExtend, DoesNotApply, Limit, NoRoom, Obstacles, Verb
from bot.core.reservation import Request, Reservation, Slot, Status
from bot.core.state import Turn
from bot.core.upkeep import ENDING_AHEAD


def can_move(reservation: Reservation) -> bool:
    is_waiting = reservation.room.blocked and not reservation.start_told
    return reservation.status is Status.SCHEDULED or is_waiting or bool(reservation.room.displaced_by)


def move(turn: Turn, person: str, key: str | None, change: Change) -> Reservation:
    reservation = find_placed(turn, "move", person, key, filter(can_move, turn.state.reservations_of(person)))
    if not can_move(reservation):
        raise DoesNotApply("started", reservation)
    request = change.applied_to(as_it_would_move(turn, reservation))
    slot = slot_for(turn, "move", reservation, request)
    if slot == reservation.slot:
        raise DoesNotApply("same place", reservation)
    if reservation.status is Status.ACTIVE:
        # Its owner never got the GPUs, or is to lose them. What has begun is history, so a new reservation takes over.
        _changed(turn, person, turn.state.reservations.put(released(turn, reservation, by=person)))
        successor = announce(turn, reservation.owner, replace(request, extra=reservation.request.extra))
        moved = put_in(turn, replace(successor, approved_by=reservation.approved_by), slot)
    else:
        moved = _changed(turn, person, put_in(turn, reservation, slot))
    if moved.approved_by and moved.approved_by != person and not turn.is_admin(person):
        turn.tell("approval_moved", moved, moved.approved_by)
    return moved


def could_start_now(turn: Turn, reservation: Reservation) -> bool:
    request = Change(at_once=True).applied_to(as_it_stands(reservation))
    return planner.place(turn, need_of(turn, reservation, request), request, turn.now) is not None


def resize(turn: Turn, person: str, key: str | None, gpus: int) -> Reservation:
    reservation = find_placed(turn, "resize", person, key, turn.state.reservations_of(person))
    old = reservation.placed
    if gpus == old.gpus:
        raise DoesNotApply("same size", reservation)
    slot = replace(old, gpus=gpus)
    if gpus > old.gpus:
        grown = _allowed(turn, person, reservation, slot)
        if grown is None:
            raise DoesNotApply("needs approval", reservation)
        if not _has_room(turn, grown, slot):
            raise _cannot_grow(turn, person, reservation, slot, _need(turn, grown, slot))
        reservation = grown
    if reservation.status is Status.ACTIVE:
        since = reservation.earlier_sizes[-1].end if reservation.earlier_sizes else old.start
        reservation = replace(
            reservation, earlier_sizes=(*reservation.earlier_sizes, replace(old, start=since, end=turn.now))
        )
    return _changed(turn, person, put_in(turn, reservation, slot))


def extend(turn: Turn, person: str, key: str | None, more: timedelta | datetime) -> Reservation:
    reservation = find_placed(turn, "extend", person, key, _active_first(turn, person))
    old = reservation.placed
    end = more if isinstance(more, datetime) else old.end + more
    if end <= old.end:
        raise DoesNotApply("not later", reservation)
    furthest, limit = furthest_end(turn, person, reservation, end)
    if furthest < end:
        raise _cannot_extend(turn, reservation, end, furthest, limit)
    slot = replace(old, end=end)
    reservation = _allowed(turn, person, reservation, slot) or reservation
    if end - turn.now <= ENDING_AHEAD:  # they have just seen when it ends
        reservation = replace(reservation, upkeep=replace(reservation.upkeep, end_noted=end))
    return _changed(turn, person, put_in(turn, reservation, slot))


def furthest_end(turn: Turn, person: str, reservation: Reservation, wanted: datetime) -> tuple[datetime, Limit]:
    """How far towards `wanted` this person can extend it, and what stops them there."""
    old, policy, since = reservation.placed, turn.policy, max(reservation.placed.start, turn.now)
    limits: list[tuple[datetime, Limit]] = [
        (reservation.request.deadline or FOREVER, "deadline"),
        (floor_minute(old.start) + policy.max_length, "max_length"),
    ]
    if not turn.is_admin(person):
        hours = 0 if is_too_many(turn, reservation, old) else max(0, hours_left(turn, person, reservation))
        if old.gpus > (allowed := limit_of(turn, person, old.node)).gpus:
            limits.append((floor_minute(old.start) + allowed.burst_for, "approval"))
        if hours < old.gpus * (wanted - since) / HOUR:
            limits.append((floor_minute(since + hours / old.gpus * HOUR), "approval"))
    end, limit = min(limits)
    slot = replace(old, end=max(old.end, min(end, wanted)))
    if slot == old:
        return old.end, limit
    need = _need(turn, _allowed(turn, person, reservation, slot) or reservation, slot)
    # What it already has is its own, unless it had that only for being short.
    brief = (
        policy.short_job,
        *([own.burst_for] if (own := limit_of(turn, reservation.owner, old.node)).has_burst else []),
    )
    check_from = since if any(old.length <= most < slot.length for most in brief) else old.end
    crowded_at = room_lasts(turn, turn.state.nodes[old.node], need, check_from, slot.end, turn.notice_ends)
    return (max(old.end, crowded_at), "room") if crowded_at < slot.end else (slot.end, limit)


def close(turn: Turn, verb: Verb, person: str, key: str | None) -> Reservation:
    """Cancel or release: either ends an active reservation now, and cancels any other."""
    own = _active_first(turn, person) if verb == "release" else turn.state.reservations_of(person)
    reservation = find_own(turn, verb, person, key, own)
    if reservation.status is Status.ACTIVE:
        closed = released(turn, reservation, by=person)
    else:
        closed = replace(reservation, status=Status.CANCELLED, closed_by=person)
    return _changed(turn, person, turn.state.reservations.put(closed))


def _active_first(turn: Turn, person: str) -> Sequence[Reservation]:
    """One releases or extends what one is using, if anything."""
    own = turn.state.reservations_of(person)
    return [reservation for reservation in own if reservation.status is Status.ACTIVE] or own


def _changed(turn: Turn, person: str, reservation: Reservation) -> Reservation:
    return tell_owner(turn, person, objections.answer_with_a_change(turn, reservation, person))


def _allowed(turn: Turn, person: str, reservation: Reservation, slot: Slot) -> Reservation | None:
    """The reservation, if this person may make it that large. An approval covers only what an admin has seen."""
    is_admin = turn.is_admin(person)
    if needs_approval(turn, reservation, slot):
        return replace(reservation, approved_by=person) if is_admin else None
    return reservation if is_admin else replace(reservation, approved_by=None)


def _need(turn: Turn, reservation: Reservation, slot: Slot) -> Need:
    return need_of(turn, reservation, Request(slot.gpus, slot.length, model=slot.model))


def _has_room(turn: Turn, reservation: Reservation, slot: Slot) -> bool:
    node, since = turn.state.nodes[slot.node], max(slot.start, turn.now)
    if planner.open_from(turn, node, since) > since:
        return False
    return room_lasts(turn, node, _need(turn, reservation, slot), since, slot.end, turn.notice_ends) == slot.end


def _cannot_grow(turn: Turn, person: str, reservation: Reservation, slot: Slot, need: Need) -> NoRoom:
    most = min(slot.gpus - 1, len(turn.state.nodes[slot.node].healthy_of(slot.model)))
    smaller = (replace(slot, gpus=size) for size in range(most, reservation.gpus, -1))
    fitting = (s for s in smaller if _has_room(turn, _allowed(turn, person, reservation, s) or reservation, s))
    obstacles = planner.obstacles(turn, need, slot.node, max(slot.start, turn.now), slot.end)
    request = replace(as_it_stands(reservation), gpus=slot.gpus)
    return NoRoom("resize", request, reservation, obstacles, list(islice(fitting, 1)))


def _cannot_extend(turn: Turn, r: Reservation, wanted: datetime, furthest: datetime, limit: Limit) -> CannotExtend:
    old = r.placed
    rest = Request(old.gpus, min(wanted - old.end, turn.policy.max_length), old.node, old.end, note=r.request.note)
    rest = replace(rest, wanted=r.request.wanted, model=old.model)
    need = Need(r.owner, rest.gpus, rest.length, wanted=rest.wanted, model=rest.model)
    obstacles = planner.obstacles(turn, need, old.node, old.end, wanted) if limit == "room" else Obstacles()
    offers = [] if limit == "approval" else planner.offers(turn, need, rest, turn.now, fewer_too=False)
    return CannotExtend(r, wanted, furthest, limit, obstacles, rest, offers)
