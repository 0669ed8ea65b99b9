"""Asking for GPUs, and an admin's word on a request."""

from collections import Counter
from dataclasses import replace
from datetime import timedelta

from bot.core import claims, planner
from bot.core.episodes import open_episode
from bot.core.lookup import find
from bot.core.matching import matching, most_of_one_model, up_to
from bot.core.notices import CHANNEL
from bot.core.people import require_admin
from bot.core.placing import Change, as_approved, is_too_late, needs_approval, put_in, slot_for
from bot.core.refusals import AlreadyBooked, DoesNotApply, NoBreach, NoSuchGpus, TooLong, TooMany, Verb
from bot.core.reservation import Request, Reservation, Status
from bot.core.state import Turn
from bot.core.usage import uses_of
from bot.core.watches import end_head_start

MOST_RESERVATIONS = 1000
MOST_REQUESTS = 20  # that wait for an admin


def reserve(turn: Turn, owner: str, request: Request, card: str | None = None) -> Reservation:
    state, policy = turn.state, turn.policy
    for earlier in state.reservations_of(owner) if card else ():
        if earlier.card == card:
            raise AlreadyBooked(earlier)
    nodes = matching(turn, planner.named_or_all(turn, request.node), request.wanted, "reserve", request.node)
    most = up_to(request.gpus, (most_of_one_model(turn, node, request.wanted) for node in nodes))
    if request.gpus > most:
        raise NoSuchGpus(request, most)
    if request.length > policy.max_length:
        raise TooLong(request)
    own = state.reservations_of(owner)
    if len(own) >= MOST_RESERVATIONS:
        raise TooMany("reservations", MOST_RESERVATIONS)

    reservation = announce(turn, owner, request, card)
    in_reach = planner.earliest_start(turn, request, turn.now) <= turn.now + policy.horizon
    if needs_approval(turn, reservation, request) and in_reach and not is_too_late(turn, request):
        if sum(not earlier.place for earlier in own) >= MOST_REQUESTS:
            raise TooMany("requests", MOST_REQUESTS)
        turn.tell("approval_request", reservation, *turn.admins)
        return state.reservations.put(reservation)
    end_head_start(turn, owner)
    if request.deadline:
        return claims.meet_deadline(turn, reservation)
    return put_in(turn, reservation, slot_for(turn, "reserve", reservation, request))


def announce(turn: Turn, owner: str, request: Request, card: str | None = None) -> Reservation:
    """A new reservation, which the caller goes on to store."""
    lab = turn.state.labs.put(replace(turn.state.lab, last_reservation=turn.state.lab.last_reservation + 1))
    reservation = Reservation(lab.last_reservation, owner, request, turn.now, Status.PENDING, card=card)
    turn.tell("announced", reservation, CHANNEL)
    return reservation


def ask_for_more(turn: Turn, person: str, length: timedelta) -> list[Reservation]:
    """Ask the admins to cover this person's unreserved GPUs, which raises their allowance to what they hold."""
    episode = open_episode(turn, "over_limit", person, None)
    waiting = any(r.request.extra and not r.slot for r in turn.state.reservations_of(person))
    if episode is None or episode.absent_since or waiting:
        raise NoBreach("ask", any_open=waiting)
    unreserved = Counter(
        (name, turn.state.nodes[name].model_of(use.gpu))
        for name in dict.fromkeys(held.node for held in episode.evidence.held)
        for use in uses_of(turn, person, turn.state.nodes[name])
        if not use.covered
    )
    if not unreserved:
        raise NoBreach("ask", any_open=False)
    requests = (
        Request(count, length, node, at_once=True, extra=True, model=model)
        for (node, model), count in unreserved.items()
    )
    return [reserve(turn, person, request) for request in requests]


def approve(turn: Turn, admin: str, key: str | None, change: Change) -> Reservation:
    pending = _pending(turn, "approve", admin, key)
    if pending.claim:
        if change != Change():
            raise DoesNotApply("plan is whole", pending)
        return claims.grant(turn, replace(pending, approved_by=admin), pending.claim, by=admin)
    request = change.applied_to(pending.request)
    if request.length > turn.policy.max_length:
        raise DoesNotApply("too long", pending)
    approved = as_approved(turn, pending, request, admin)
    return tell_owner(turn, admin, put_in(turn, approved, slot_for(turn, "approve", approved, request)))


def deny(turn: Turn, admin: str, key: str | None, reason: str) -> Reservation:
    denied = replace(_pending(turn, "deny", admin, key), status=Status.CANCELLED, closed_by=admin, reason=reason)
    return tell_owner(turn, admin, turn.state.reservations.put(denied))


def tell_owner(turn: Turn, changed_by: str, reservation: Reservation) -> Reservation:
    if changed_by != reservation.owner:
        turn.tell("decided", reservation, reservation.owner)
    return reservation


def _pending(turn: Turn, verb: Verb, admin: str, key: str | None) -> Reservation:
    require_admin(turn, admin)
    reservation = find(turn, verb, key, turn.state.pending())
    if reservation.status is not Status.PENDING:
        raise DoesNotApply("not pending", reservation)
    return reservation
