"""Putting a reservation into a slot, with all that follows from that."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from bot.core import planner, room
from bot.core.capacity import Need, choices, outlasts_jobs, overlapping, room_lasts
from bot.core.clock import HOUR, floor_minute
from bot.core.limits import limit_of
from bot.core.matching import matching
from bot.core.node import Node
from bot.core.policy import Policy
from bot.core.refusals import DoesNotApply, NoRoom, Obstacles, Verb
from bot.core.reservation import Request, Reservation, Room, Slot, Status
from bot.core.state import Turn


@dataclass(frozen=True)
class Change:
    """What is to differ from a reservation, or from a request that waits for approval."""

    gpus: int | None = None
    node: str | None = None
    start: datetime | None = None
    at_once: bool = False
    length: timedelta | None = None

    def applied_to(self, request: Request) -> Request:
        if self.node not in (None, request.node):
            request = replace(request, model=None)
        request = replace(request, gpus=self.gpus or request.gpus, node=self.node or request.node)
        if self.length:
            request = replace(request, length=self.length, until=None)
        if self.start:
            return replace(request, start=self.start, at_once=False, until=None, after=None)
        return replace(request, start=None, at_once=True, after=None) if self.at_once else request


def need_of(turn: Turn, reservation: Reservation, request: Request) -> Need:
    length = request.until - floor_minute(turn.now) if request.until else request.length
    approved, lifted = reservation.approved_by is not None, frozenset([reservation.key])
    return Need(
        reservation.owner,
        request.gpus,
        length,
        approved,
        reservation.request.extra,
        lifted,
        (),
        request.wanted,
        request.model,
    )


def as_it_stands(reservation: Reservation) -> Request:
    slot, asked = reservation.placed, reservation.request
    length = slot.end - floor_minute(slot.start)
    return Request(
        slot.gpus,
        length,
        slot.node,
        slot.start,
        deadline=asked.deadline,
        note=asked.note,
        wanted=asked.wanted,
        model=slot.model,
    )


def as_it_would_move(turn: Turn, reservation: Reservation) -> Request:
    """One that is blocked starts afresh, but time that was had, or that an admin approved, is not given twice."""
    request = as_it_stands(reservation)
    if reservation.status is not Status.ACTIVE:
        return request
    left = reservation.placed.end - floor_minute(turn.now)
    has_had_some = reservation.approved_by or reservation.start_told
    return replace(request, start=None, at_once=True, length=left if has_had_some else request.length)


def as_approved(turn: Turn, pending: Reservation, request: Request, admin: str) -> Reservation:
    """Approved for a given start, a request past the limit comes on top of whatever else its owner has then."""
    start, approved = planner.given_start(turn, request), replace(pending, approved_by=admin)
    if (
        start
        and pending.gpus > limit_on(turn, pending, request)
        and beside(turn, pending, start, start + request.length)
    ):
        return replace(approved, request=replace(pending.request, extra=True))
    return approved


def beside(turn: Turn, reservation: Reservation, start: datetime, end: datetime) -> list[Reservation]:
    """Its owner's other reservations in that time."""
    need = need_of(turn, reservation, reservation.request)
    return overlapping(turn.state.reservations_of(reservation.owner), need, start, end)


def hours_left(turn: Turn, owner: str, apart_from: Reservation) -> float:
    """How many more GPU-hours this person may book without asking."""
    slots = [slot for r in turn.state.reservations_of(owner) if r.number != apart_from.number and (slot := r.place)]
    return turn.policy.max_booked - sum(slot.gpus * (slot.end - max(slot.start, turn.now)) / HOUR for slot in slots)


def limit_on(turn: Turn, reservation: Reservation, wanted: Request | Slot) -> int:
    """With no node named, the highest on any that could hold it."""
    names = [wanted.node]
    if isinstance(wanted, Request) and not wanted.node and any(tier.group for tier in turn.policy.tiers.values()):
        need, nodes = need_of(turn, reservation, wanted), planner.candidates(turn, None)
        names = [node.name for node in nodes if _could_hold(turn, node, need)] or names
    return max(limit_of(turn, reservation.owner, name).lasting(wanted.length) for name in names)


def _could_hold(turn: Turn, node: Node, need: Need) -> bool:
    retired, spare = turn.retired(node), turn.spare_on(node) if need.length > turn.policy.short_job else 0
    sizes = (len(set(node.healthy_of(choice.model)) - retired) for choice in choices(turn, node, need))
    return len(set(node.healthy) - retired) - spare >= need.gpus <= max(sizes, default=0)


def is_too_many(turn: Turn, reservation: Reservation, wanted: Request | Slot) -> bool:
    return reservation.request.extra or wanted.gpus > limit_on(turn, reservation, wanted)


def needs_approval(turn: Turn, reservation: Reservation, wanted: Request | Slot) -> bool:
    ahead = wanted.end - max(wanted.start, turn.now) if isinstance(wanted, Slot) else wanted.length
    too_long = wanted.gpus * ahead / HOUR > hours_left(turn, reservation.owner, reservation)
    return too_long or is_too_many(turn, reservation, wanted)


def is_too_late(turn: Turn, request: Request) -> bool:
    """Whether it would miss its deadline even with the whole cluster to itself."""
    end = floor_minute(planner.soonest_start(turn, request)) + request.length
    return request.deadline is not None and end > request.deadline


def is_short_notice(policy: Policy, slot: Slot, announced_at: datetime) -> bool:
    return policy.is_large(slot.gpus, slot.length) and slot.start < policy.notice_from(floor_minute(announced_at))


def obstacles_to(turn: Turn, need: Need, request: Request, asked_at: datetime) -> Obstacles:
    if request.deadline and not planner.given_start(turn, request):
        return planner.obstacles(turn, need, request.node, planner.soonest_start(turn, request), request.deadline)
    start = planner.earliest_start(turn, request, asked_at)
    return planner.obstacles(turn, need, request.node, start, start + need.length)


def slot_for(turn: Turn, verb: Verb, reservation: Reservation, request: Request) -> Slot:
    """Raises a refusal that says what is in the way, and what would fit."""
    if is_too_late(turn, request):
        raise DoesNotApply("past deadline", reservation)
    need, asked_at = need_of(turn, reservation, request), reservation.asked_at
    if slot := planner.place(turn, need, request, asked_at):
        return slot
    matching(turn, planner.named_or_all(turn, request.node), request.wanted, verb, request.node)
    offers = planner.offers(turn, need, request, asked_at, fewer_too=verb != "move")
    offers = [offer for offer in offers if offer != reservation.slot]
    subject = None if verb == "reserve" else reservation
    raise NoRoom(verb, request, subject, obstacles_to(turn, need, request, asked_at), offers)


def put_in(turn: Turn, reservation: Reservation, slot: Slot) -> Reservation:
    """The slot is known to fit."""
    old, policy = reservation.slot, turn.policy
    if old is None or (old.node, old.model, old.start) != (slot.node, slot.model, slot.start):
        is_news = old is None or (slot.node, slot.model) != (old.node, old.model) or slot.start < old.start
        reservation = replace(
            reservation,
            status=Status.SCHEDULED,
            short_notice=is_short_notice(policy, slot, turn.now if old and is_news else reservation.asked_at),
            room=Room(warned=() if is_news else reservation.room.warned),
        )
    elif not policy.is_large(old.gpus, old.length):
        reservation = replace(
            reservation, short_notice=reservation.short_notice or is_short_notice(policy, slot, turn.now)
        )
    reservation = turn.state.reservations.put(replace(reservation, slot=slot))
    reservation = turn.state.reservations.put(replace(reservation, depends_on_jobs=depends_on_jobs(turn, reservation)))
    return room.give_heads_up(turn, reservation) if reservation.depends_on_jobs else reservation


def depends_on_jobs(turn: Turn, reservation: Reservation) -> bool:
    need = replace(need_of(turn, reservation, as_it_stands(reservation)), extra=True)
    if outlasts_jobs(turn, need, reservation.placed):
        return False
    # Maintenance that came after it can crowd it with no job in its way.
    return not turn.state.maintenance.tagged(reservation.placed.node) or bool(room.booked_over(turn, reservation))


def settle_models(turn: Turn, node: Node) -> None:
    """After a change of cards. A reservation that fits no one model of a node that is now mixed keeps any GPUs."""
    models = node.models
    unsettled = [r for r in turn.state.reservations_on(node.name) if r.slot and r.slot.model not in models]
    for r in sorted(unsettled, key=_seniority):
        slot, need = r.placed, replace(need_of(turn, r, as_it_stands(r)), extra=True, model=None)
        ways = choices(turn, node, need)
        ways.sort(key=lambda way: -len(set(r.indices).intersection(node.healthy_of(way.model))))
        since = max(slot.start, turn.now)
        fitting = (way.model for way in ways if room_lasts(turn, node, way, since, slot.end, turn.now) == slot.end)
        turn.state.reservations.put(replace(r, slot=replace(slot, model=next(fitting, None))))


def _seniority(reservation: Reservation) -> tuple[bool, int]:
    return reservation.status is not Status.ACTIVE, reservation.number


def after_jobs_end(turn: Turn, node: Node) -> None:
    """Take back the warnings that no longer hold."""
    for reservation in turn.state.reservations_on(node.name):
        if reservation.depends_on_jobs:
            still = depends_on_jobs(turn, reservation)
            in_the_way = {use.holder for use in room.booked_over(turn, reservation)} if reservation.room.warned else ()
            warned = tuple(holder for holder in reservation.room.warned if holder in in_the_way)
            turn.state.reservations.put(
                replace(reservation, depends_on_jobs=still, room=replace(reservation.room, warned=warned))
            )
