"""Objections. None changes a reservation by itself: the owner answers, and failing that the admins hear."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime

from bot.core import planner
from bot.core.capacity import first_fit
from bot.core.clock import DAY, FOREVER, floor_minute
from bot.core.lookup import find, find_own
from bot.core.notices import CHANNEL
from bot.core.placing import as_it_stands, need_of
from bot.core.refusals import DoesNotApply, Verb
from bot.core.reservation import Objection, Reservation, Slot, Status
from bot.core.state import Turn

# Each objection pings the owner, so withdrawing and objecting again has an end.
MOST_TIMES = 3


def object_to(turn: Turn, person: str, key: str | None, reason: str) -> Reservation:
    reservation = find(turn, "object", key, (r for r in turn.state.reservations if r.owner != person))
    earlier = reservation.objection_of(person)
    if reservation.owner == person:
        raise DoesNotApply("own reservation", reservation)
    if earlier and earlier.stage != "withdrawn" and (earlier.stage == "disputed" or not earlier.changed):
        raise DoesNotApply("objected already", reservation)
    if earlier and earlier.times >= MOST_TIMES:
        raise DoesNotApply("objected enough", reservation)
    reservation = _with(turn, reservation, [Objection(person, reason, times=earlier.times + 1 if earlier else 1)])
    turn.tell("objection", reservation, reservation.owner)
    turn.tell("mention", reservation, CHANNEL)
    return reservation


def keep(turn: Turn, person: str, key: str | None, words: str) -> Reservation:
    """From the owner it is an answer, and from an admin the last word."""
    pool = turn.state.reservations if turn.is_admin(person) else turn.state.reservations_of(person)
    reservation = find_own(turn, "keep", person, key, (r for r in pool if _kept(turn, r, person, words)))
    answered = _kept(turn, reservation, person, words)
    if not answered:
        raise DoesNotApply("nothing to answer", reservation)
    reservation = _answered(turn, reservation, person, answered)
    if person != reservation.owner:
        turn.tell("upheld", reservation, reservation.owner)
    return reservation


def answer_with_a_change(turn: Turn, reservation: Reservation, person: str) -> Reservation:
    """A change of the owner's does not take a dispute from the admins, or any trifle would."""
    ruled_on = (objection for objection in reservation.objections if objection.stage == "overruled")
    reservation = _with(turn, reservation, [replace(objection, changed=True) for objection in ruled_on])
    answered = [replace(o, answered_by=person, answer="", changed=True) for o in reservation.objections if o.is_open]
    settles = turn.is_admin(person)
    changed = [o if o.stage == "disputed" and not settles else replace(o, stage="answered") for o in answered]
    return _answered(turn, reservation, person, changed)


def withdraw(turn: Turn, person: str, key: str | None) -> Reservation:
    reservation, objection = _own_objection(turn, "withdraw", person, key)
    return _with(turn, reservation, [replace(objection, stage="withdrawn")])


def escalate(turn: Turn, person: str, key: str | None) -> Reservation:
    reservation, objection = _own_objection(turn, "escalate", person, key)
    if objection.escalated:
        raise DoesNotApply("escalated already", reservation)
    return _disputed(turn, reservation, [objection])


def owner_told(turn: Turn, reservation: Reservation) -> Reservation:
    asked = (objection for objection in reservation.objections if objection.stage == "asked")
    return _with(turn, reservation, [replace(o, silence=o.silence.started(turn.now)) for o in asked])


def answer_due(turn: Turn, objection: Objection) -> datetime:
    return objection.silence.reaches(turn.policy, turn.policy.answer_within) if objection.stage == "asked" else FOREVER


def follow(turn: Turn, reservation: Reservation) -> datetime:
    """Pass an owner's silence on to the admins, and say when that is next due."""
    if not turn.state.member(reservation.owner):
        reservation = owner_told(turn, reservation)
    if unanswered := [o for o in reservation.objections if answer_due(turn, o) <= turn.now]:
        reservation = _disputed(turn, reservation, unanswered)
    return min((answer_due(turn, objection) for objection in reservation.objections), default=FOREVER)


@dataclass(frozen=True)
class WaysOut:
    """Changes that are known to fit."""

    later: Slot | None = None
    elsewhere: Slot | None = None
    smaller: int = 0


def ways_out(turn: Turn, reservation: Reservation) -> WaysOut:
    if reservation.status is not Status.SCHEDULED:
        return WaysOut(smaller=reservation.gpus // 2 if reservation.slot else 0)
    turn, slot, request = turn.for_offers(), reservation.placed, as_it_stands(reservation)
    need, node = need_of(turn, reservation, request), turn.state.nodes[slot.node]
    latest = planner.latest_start(turn, request.deadline, need.length)
    # Later means clear of the time objected to, or by a day, or as late as its deadline allows.
    later = min(slot.end, slot.start + DAY, floor_minute(latest))
    return WaysOut(
        first_fit(turn, node, need, planner.open_from(turn, node, later), latest) if later > slot.start else None,
        planner.elsewhere(turn, need, slot.node, slot.start, latest),
        slot.gpus // 2,
    )


def _kept(turn: Turn, reservation: Reservation, person: str, words: str) -> list[Objection]:
    is_admin, kept = turn.is_admin(person), []
    for objection in reservation.objections:
        answered = replace(objection, answered_by=person, answer=words, changed=False)
        if is_admin and (objection.stage == "disputed" or (objection.is_open and person != reservation.owner)):
            kept.append(replace(answered, stage="overruled"))
        elif objection.stage == "asked":
            kept.append(replace(answered, stage="answered"))
        elif objection.stage == "disputed" and objection.answered_by is None:
            kept.append(answered)  # late, but the objector and the admins still want to hear it
    return kept


def _answered(turn: Turn, reservation: Reservation, person: str, answered: list[Objection]) -> Reservation:
    reservation = _with(turn, reservation, answered)
    if to := [objection.by for objection in answered if objection.by != person]:
        turn.tell("objection_answered", reservation, *to)
    return reservation


def _disputed(turn: Turn, reservation: Reservation, objections: list[Objection]) -> Reservation:
    with_the_admins = any(objection.stage == "disputed" for objection in reservation.objections)
    reservation = _with(turn, reservation, [replace(o, stage="disputed", escalated=True) for o in objections])
    if not with_the_admins:  # else their card is edited
        turn.tell("dispute", reservation, *turn.admins)
    return reservation


def _own_objection(turn: Turn, verb: Verb, person: str, key: str | None) -> tuple[Reservation, Objection]:
    objected = (r for r in turn.state.reservations if (own := r.objection_of(person)) and own.is_open)
    reservation = find(turn, verb, key, objected)
    objection = reservation.objection_of(person)
    if objection is None or not objection.is_open:
        raise DoesNotApply("no objection", reservation)
    return reservation, objection


def _with(turn: Turn, reservation: Reservation, objections: Iterable[Objection]) -> Reservation:
    by_person = {objection.by: objection for objection in (*reservation.objections, *objections)}
    return turn.state.reservations.put(replace(reservation, objections=tuple(by_person.values())))
