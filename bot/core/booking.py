"""The commands that make and change reservations."""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from bot.core import planner
from bot.core.capacity import Need, outlasts_jobs
from bot.core.clock import HOUR, floor_minute
from bot.core.episodes import open_episode
from bot.core.model import Request, Reservation, Status
from bot.core.notices import CHANNEL, BookingNotice
from bot.core.people import require_admin
from bot.core.refusals import (
    AlreadyBooked,
    NoBreach,
    NoRoom,
    NoSuchGpus,
    NoSuchReservation,
    NotYours,
    TooLong,
    Verb,
    WhichOne,
    WrongStatus,
)
from bot.core.state import Turn
from bot.core.usage import uses_of

_LIVE = (Status.PENDING, Status.SCHEDULED, Status.ACTIVE)


@dataclass(frozen=True)
class Change:
    """What is to differ from a reservation, or from a request that waits for approval."""

    gpus: int | None = None
    node: str | None = None
    start: datetime | None = None
    at_once: bool = False
    length: timedelta | None = None

    def applied_to(self, request: Request) -> Request:
        request = replace(request, gpus=self.gpus or request.gpus, node=self.node or request.node)
        if self.length:
            request = replace(request, length=self.length, until=None)
        if self.start:
            return replace(request, start=self.start, at_once=False, until=None, after=None)
        return replace(request, start=None, at_once=True, after=None) if self.at_once else request


def reserve(turn: Turn, owner: str, request: Request, card: str | None = None) -> Reservation:
    state, policy = turn.state, turn.policy
    for earlier in state.reservations_of(owner) if card else ():
        if earlier.card == card:
            raise AlreadyBooked(earlier)
    most = max((len(node.healthy) for node in state.nodes if request.node in (None, node.name)), default=0)
    if request.gpus > most:
        raise NoSuchGpus(request, most)
    if request.length > policy.max_length:
        raise TooLong(request)

    reservation = Reservation(state.lab.last_reservation + 1, owner, request, turn.now, Status.PENDING, card=card)
    in_reach = planner.earliest_start(turn, request, turn.now) <= turn.now + policy.horizon
    if needs_approval(turn, owner, request) and in_reach:
        turn.notices.append(BookingNotice("approval_request", turn.admins, reservation))
    else:
        reservation = _placed(turn, "reserve", reservation, request, turn.now)
    state.labs.put(replace(state.lab, last_reservation=reservation.number))
    turn.notices.append(BookingNotice("announced", (CHANNEL,), reservation))
    return state.reservations.put(reservation)


def ask_for_more(turn: Turn, person: str, length: timedelta) -> list[Reservation]:
    """Ask the admins to cover this person's unreserved GPUs, which raises their allowance to what they hold."""
    episode = open_episode(turn, "over_limit", person, None)
    waiting = any(r.request.extra and not r.slot for r in turn.state.reservations_of(person))
    if episode is None or episode.absent_since or waiting:
        raise NoBreach("ask", any_open=waiting)
    unreserved = Counter(
        name
        for name in dict.fromkeys(held.node for held in episode.evidence.held)
        for use in uses_of(turn, person, turn.state.nodes[name])
        if not use.covered
    )
    requests = (Request(count, length, node, at_once=True, extra=True) for node, count in unreserved.items())
    return [reserve(turn, person, request) for request in requests]


def needs_approval(turn: Turn, owner: str, request: Request) -> bool:
    slots = (reservation.slot for reservation in turn.state.reservations_of(owner) if reservation.slot)
    booked = sum((slot.gpus * (slot.end - max(slot.start, turn.now)) for slot in slots), request.gpus * request.length)
    return request.extra or request.gpus > turn.policy.max_gpus or booked / HOUR > turn.policy.max_booked


def approve(turn: Turn, admin: str, key: str | None, change: Change) -> Reservation:
    require_admin(turn, admin)
    pending = _find(turn, "approve", admin, key, (Status.PENDING,))
    approved = replace(pending, approved_by=admin)
    return _decided(
        turn, admin, _placed(turn, "approve", approved, change.applied_to(pending.request), pending.asked_at)
    )


def deny(turn: Turn, admin: str, key: str | None, reason: str) -> Reservation:
    require_admin(turn, admin)
    pending = _find(turn, "deny", admin, key, (Status.PENDING,))
    return _decided(turn, admin, replace(pending, status=Status.CANCELLED, closed_by=admin, reason=reason))


def move(turn: Turn, person: str, key: str | None, change: Change) -> Reservation:
    reservation = _find(turn, "move", person, key, (Status.SCHEDULED,))
    request = change.applied_to(_as_it_stands(reservation))
    return _decided(turn, person, _placed(turn, "move", reservation, request, reservation.asked_at))


def close(turn: Turn, verb: Verb, person: str, key: str | None) -> Reservation:
    """Cancel or release: either ends an active reservation now, and cancels any other."""
    reservation = replace(_find(turn, verb, person, key, _LIVE), closed_by=person)
    if reservation.status is Status.ACTIVE:
        closed = replace(reservation, status=Status.ENDED, slot=replace(reservation.placed, end=turn.now))
    else:
        closed = replace(reservation, status=Status.CANCELLED)
    return _decided(turn, person, closed)


def could_start_now(turn: Turn, reservation: Reservation) -> bool:
    request = Change(at_once=True).applied_to(_as_it_stands(reservation))
    return planner.place(turn, need_of(turn, reservation, request), request, turn.now) is not None


def need_of(turn: Turn, reservation: Reservation, request: Request) -> Need:
    length = request.until - floor_minute(turn.now) if request.until else request.length
    approved = reservation.approved_by is not None
    return Need(reservation.owner, request.gpus, length, approved, reservation.request.extra, reservation.number)


def _as_it_stands(reservation: Reservation) -> Request:
    slot = reservation.placed
    return Request(slot.gpus, slot.end - slot.start, slot.node, slot.start, note=reservation.request.note)


def _placed(turn: Turn, verb: Verb, reservation: Reservation, request: Request, asked_at: datetime) -> Reservation:
    need = need_of(turn, reservation, request)
    slot = planner.place(turn, need, request, asked_at)
    if slot is None:
        offers = planner.offers(turn, need, request, asked_at, fewer_too=verb != "move")
        subject = None if verb == "reserve" else reservation
        raise NoRoom(verb, request, subject, planner.obstacles(turn, need, request, asked_at), offers)
    full_notice = turn.policy.notice_from(floor_minute(turn.now if verb == "move" else asked_at))
    return replace(
        reservation,
        slot=slot,
        status=Status.SCHEDULED,
        short_notice=turn.policy.is_large(need.gpus, need.length) and slot.start < full_notice,
        depends_on_jobs=not outlasts_jobs(turn, need, slot),
    )


def _decided(turn: Turn, person: str, reservation: Reservation) -> Reservation:
    if person != reservation.owner:
        turn.notices.append(BookingNotice("decided", (reservation.owner,), reservation))
    return turn.state.reservations.put(reservation)


def _find(turn: Turn, verb: Verb, person: str, key: str | None, statuses: tuple[Status, ...]) -> Reservation:
    if key is None:
        pool = turn.state.reservations if verb in ("approve", "deny") else turn.state.reservations_of(person)
        choices = sorted((r for r in pool if r.status in statuses), key=lambda r: r.number)
        if verb == "release":  # one releases what one is using, if anything
            choices = [r for r in choices if r.status is Status.ACTIVE] or choices
        if len(choices) != 1:
            raise WhichOne(verb, choices)
        return choices[0]
    reservation = turn.state.reservations.get(key)
    if reservation is None:
        raise NoSuchReservation(key, over=0 < int(key[1:]) <= turn.state.lab.last_reservation)
    if person != reservation.owner and person not in turn.policy.admins:
        raise NotYours(reservation)
    if reservation.status not in statuses:
        raise WrongStatus(verb, reservation)
    return reservation
