"""Getting a reservation its GPUs: which they are, and whose unreserved use is in the way."""

from collections import defaultdict
from dataclasses import replace
from datetime import datetime
from itertools import product

from bot.core.clock import FOREVER, MINUTE
from bot.core.node import Node
from bot.core.reservation import Reservation, Status
from bot.core.state import Turn
from bot.core.usage import (
    Use,
    booked_by_runs,
    headroom,
    in_service_until,
    kept_for_runs,
    takers_of,
    usable_on,
    uses_on,
    uses_under,
)

ASK_AHEAD = 30 * MINUTE


def pick_gpus(turn: Turn, node: Node) -> None:
    """Give each active reservation its indices: those that its jobs have, then its earlier picks, then idle ones."""
    active = sorted(turn.state.active_on(node.name), key=lambda r: r.placed.model is None)  # any GPU will do for those
    if not active:
        return
    kept, for_runs = kept_for_runs(turn, node), booked_by_runs(turn, node.name)
    out, lasts = turn.out_of_service(node), in_service_until(turn, node)
    uses = [use for use in uses_on(turn, node) if use.gpu not in kept and use.gpu not in out]
    idle = [index for index in usable_on(turn, node) if index not in kept]
    in_service = [index for index in node.healthy if index not in out]
    picks: dict[int, list[int]] = {}
    for reservation in active:
        given = [i for i in in_service if i in kept and kept[i].reservation == reservation.key][: reservation.gpus]
        # One booked for a job adopts no other, unless that job must wait for the others to end in any case.
        run = for_runs.get(reservation.key)
        adopts = run is None or (run.began_at is None and headroom(turn, run.person, node.name) < run.gpus)
        own = uses_under(node, reservation, uses) if adopts else []
        own = own[: reservation.gpus - len(given)]
        uses = [use for use in uses if use not in own]
        picks[reservation.number] = given + [use.gpu for use in own]
    displaced = [reservation for reservation in active if turn.is_displaced(reservation, turn.now)]
    for group in ([reservation for reservation in active if reservation not in displaced], displaced):
        for earlier_picks_only, reservation in product((True, False), group):
            picked = picks[reservation.number]
            alike = [i for i in node.healthy_of(model) if i in idle] if (model := reservation.placed.model) else idle
            picked += _choices(reservation, alike, lasts, earlier_picks_only)[: reservation.gpus - len(picked)]
            idle = [index for index in idle if index not in picked]
    for reservation in active:
        reservation = replace(reservation, indices=tuple(sorted(picks[reservation.number])))
        if reservation.is_short:
            reservation = _blocked(turn, reservation)
        elif not reservation.start_told:
            reservation = replace(reservation, start_told=True)
            if reservation.key not in for_runs:  # a job that starts by itself needs no instructions
                turn.tell("starting", reservation, reservation.owner)
        turn.state.reservations.put(reservation)


def _choices(reservation: Reservation, idle: list[int], lasts: dict[int, datetime], earlier_only: bool) -> list[int]:
    """Best first: those that stay in service until its end, and of those the ones that a longer one could not use."""
    lasting = [index for index in idle if lasts.get(index, FOREVER) >= reservation.placed.end]
    if earlier_only:
        return [index for index in lasting if index in reservation.indices]
    others = sorted((index for index in idle if index not in lasting), key=lambda i: i not in reservation.indices)
    return sorted(lasting, key=lambda index: lasts.get(index, FOREVER)) + others


def tell_of_outage(turn: Turn, node: Node) -> None:
    """No GPUs can be picked on a node that is down, and whoever is waiting for theirs should know."""
    for reservation in turn.state.active_on(node.name):
        out = turn.out_of_service(node)
        picked = replace(reservation, indices=tuple(index for index in reservation.indices if index not in out))
        is_down = node.reported_down or turn.is_displaced(reservation, turn.now)
        turn.state.reservations.put(_blocked(turn, picked) if is_down else picked)


def _blocked(turn: Turn, reservation: Reservation) -> Reservation:
    if reservation.start_told or reservation.room.blocked:
        return reservation
    turn.tell("blocked", reservation, reservation.owner)
    return replace(reservation, room=replace(reservation.room, blocked=True))


def booked_over(turn: Turn, reservation: Reservation) -> list[Use]:
    """The unreserved use that has to end for this reservation to fit."""
    slot, node, short_job = reservation.placed, turn.state.nodes[reservation.placed.node], turn.policy.short_job
    since = max(slot.start, turn.now)
    beside = [r for r in turn.state.begun_by(node.name, slot.end) if r.placed.end > since and r.placed.start < slot.end]
    found: dict[Use, None] = {}
    takers = takers_of(turn, node)
    starts = [r.placed.start for r in beside]
    starts += (w.start for w in turn.state.maintenance.tagged(node.name) if w.overlaps(since, slot.end))
    for moment in sorted({max(start, since) for start in starts}) if node.known else ():
        if turn.is_displaced(reservation, moment):
            continue
        running = _running_at(turn, beside, moment)
        on_the_spare = sum(r.gpus for r in running if r.placed.length <= short_job)
        spare = max(0, turn.spare_on(node) - on_the_spare) if slot.length > short_job else 0
        found |= dict.fromkeys(_in_the_way(turn, node, takers, running, moment, slot.model, spare, reservation.owner))
    return list(found)


def give_heads_up(turn: Turn, reservation: Reservation) -> Reservation:
    """Someone who has heard that their job must end by this start, or sooner, learns nothing from a second DM."""
    slot = reservation.placed
    sooner = (r.room for r in turn.state.begun_by(slot.node, slot.start))
    know = {holder for room in sooner for holder in room.warned + room.asked_before + room.asked_after}
    to = [holder for holder in _holders(booked_over(turn, reservation)) if holder not in know]
    if to:
        reservation = replace(reservation, room=replace(reservation.room, warned=(*reservation.room.warned, *to)))
        turn.tell("heads_up", reservation, *to)
    return turn.state.reservations.put(reservation)


def ask_for_room(turn: Turn, node: Node) -> datetime:
    """Ask those in the way of each reservation that is active or nearly so, and say when the next can be asked."""
    state, grace, due = turn.state, turn.policy.limit_grace, FOREVER
    near = state.begun_by(node.name, turn.now + ASK_AHEAD)
    held = uses_on(turn, node) if near else []
    asked_now: set[str] = set()
    # Last booked first, since it is the one that goes short.
    for reservation in sorted(near, key=lambda r: (max(r.placed.start, turn.now), -r.number)):
        moment = max(reservation.placed.start, turn.now)
        running = _running_at(turn, near, moment)
        is_active, room = reservation.status is Status.ACTIVE, reservation.room
        model = reservation.placed.model
        wanted = sum(r.gpus for r in running if (r.owner, r.placed.model) == (reservation.owner, model))
        lacks = reservation.is_short if is_active else len(uses_under(node, reservation, held)) < wanted
        uses = (
            _in_the_way(turn, node, takers_of(turn, node), running, moment, model)
            if lacks and not turn.is_displaced(reservation, moment)
            else []
        )
        due = min([due, *(use.since + grace for use in uses if use.since + grace > turn.now)])
        asked = room.asked_after if is_active else room.asked_before
        ripe = [] if state.lab.paused else [use for use in uses if use.since + grace <= turn.now]
        new = [holder for holder in _holders(ripe) if holder not in asked]
        room = replace(room, in_the_way=tuple(_holders(uses)))
        room = replace(room, asked_after=(*asked, *new)) if is_active else replace(room, asked_before=(*asked, *new))
        reservation = state.reservations.put(replace(reservation, room=room))
        if to := [holder for holder in new if holder not in asked_now]:
            turn.tell("make_room", reservation, *to)
            asked_now.update(to)
    return due


def wanted_back(turn: Turn, reservation: Reservation, holder: str) -> list[int]:
    """Which of this holder's GPUs are in the way of a reservation that is active or nearly so."""
    node, moment = turn.state.nodes[reservation.placed.node], max(reservation.placed.start, turn.now)
    running = _running_at(turn, turn.state.begun_by(node.name, moment), moment)
    uses = _in_the_way(turn, node, takers_of(turn, node), running, moment, reservation.placed.model)
    return [use.gpu for use in uses if use.holder == holder]


def _running_at(turn: Turn, reservations: list[Reservation], moment: datetime) -> list[Reservation]:
    """Nobody is asked to make room for one that maintenance has displaced."""
    return [r for r in reservations if r.placed.start <= moment < r.placed.end and not turn.is_displaced(r, moment)]


def _in_the_way(
    turn: Turn,
    node: Node,
    takers: list[Use],
    running: list[Reservation],
    moment: datetime,
    model: str | None,
    spare: int = 0,
    excused: str | None = None,
) -> list[Use]:
    """The newest unreserved use, as much as must end for these reservations to have their GPUs of this model.

    Use by an unknown owner keeps its place in that order, so that nobody else is asked in its stead.
    """
    lacking: dict[tuple[str | None, str | None], int] = defaultdict(int)
    for reservation in running:
        lacking[reservation.owner, reservation.placed.model] += reservation.gpus
    out = turn.out_of_service(node, moment)
    uses, adopted = [use for use in takers if use.gpu not in out], set()
    for use in sorted(uses, key=lambda use: not use.covered):
        if key := next((k for k in ((use.holder, node.model_of(use.gpu)), (use.holder, None)) if lacking[k] > 0), None):
            lacking[key] -= 1
            adopted.add(use.gpu)
    # Use under a reservation that ends first is taken to end with it.
    unreserved = [
        u for u in uses if u.gpu not in adopted and not u.covered and (u.holder is None or u.holder != excused)
    ]
    oldest_first = list(dict.fromkeys(use.gpu for use in unreserved))

    def beyond(held: list[int], of: str | None, keeping: int = 0) -> list[int]:
        gpus = set(node.healthy_of(of)) - out
        wanted = sum(count for (_, booked), count in lacking.items() if of in (None, booked))
        return [gpu for gpu in held if gpu in gpus][max(0, len(gpus - adopted) - wanted - keeping) :]

    by_model = {each: beyond(oldest_first, each) for each in node.models if each}
    left = [gpu for gpu in oldest_first if not any(gpu in going for going in by_model.values())]
    if model:  # any GPU makes a spare, so other models are asked last
        left.sort(key=lambda gpu: node.model_of(gpu) == model)
    must_go = by_model.get(model or "", []) + (beyond(left, None, spare) if spare or not model else [])
    return [use for use in reversed(unreserved) if use.gpu in must_go]


def _holders(uses: list[Use]) -> list[str]:
    return list(dict.fromkeys(use.holder for use in uses if use.holder))
