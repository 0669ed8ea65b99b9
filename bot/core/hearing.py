"""Nobody's silence counts before they were told, or while the bot was not there to hear them."""

from dataclasses import fields, is_dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from bot.core import claims, episodes, objections, upkeep, watches
from bot.core.clock import FOREVER
from bot.core.reservation import Reservation, Room, Status, Upkeep
from bot.core.room import ASK_AHEAD
from bot.core.state import Turn
from bot.core.stopwatch import Stopwatch
from bot.core.table import Table

# A clock that is kept in step may be put back by this much.
CLOCK_JITTER = timedelta(seconds=2)


def told(turn: Turn, kind: str, topic: str, person: str, *, reached: bool) -> None:
    """A message has been delivered, or given up on."""
    reservation = turn.state.reservations.get(topic)
    if kind == "available":
        watches.watcher_told(turn, topic)
    elif episode := turn.state.episodes.get(topic):
        episodes.holder_told(turn, episode, kind)
    elif reservation and kind == "objection":
        objections.owner_told(turn, reservation)
    elif reservation and kind == "deadline_conflict":
        claims.owner_told(turn, reservation, person, reached=reached)
    elif reservation and kind == "unused":
        upkeep.owner_warned(turn, reservation)


def is_interrupted(turn: Turn, started_at: datetime) -> bool:
    """Whether there is downtime, or a step back of the clock, that has not been made up for."""
    up_at = turn.state.lab.up_at
    return up_at is not None and not started_at <= up_at <= turn.now + CLOCK_JITTER


def note_uptime(turn: Turn, started_at: datetime) -> None:
    """Record that the bot is running. The first time after a start, take the downtime off every clock."""
    lab = turn.state.lab
    if lab.up_at and is_interrupted(turn, started_at):
        (excuse if lab.up_at < started_at else _set_back)(turn, lab.up_at, turn.now)
    turn.state.labs.put(replace(lab, up_at=max(turn.now, started_at)))


def excuse(turn: Turn, since: datetime, until: datetime) -> None:
    """Nobody could answer in this span, so every wait for an answer is longer by its part in it."""
    state, policy = turn.state, turn.policy
    if until <= since:
        return

    def put_off(end: datetime) -> datetime:
        return end + (until - since) if end > since else end

    def counted_from(start: datetime | None) -> datetime | None:
        lost = start and policy.quiet_hours.waking_between(max(start, since), until, policy.timezone)
        return policy.after_waking(start, lost) if start and lost else start

    for reservation in state.reservations:
        state.reservations.put(_resumed(turn, reservation, since, until))
    for episode in state.episodes:
        if not episode.escalated_at:
            told_at, reminded_at = counted_from(episode.told_at), counted_from(episode.reminded_at)
            snoozed_until = episode.snoozed_until and put_off(episode.snoozed_until)
            state.episodes.put(replace(episode, told_at=told_at, reminded_at=reminded_at, snoozed_until=snoozed_until))
    for watch in state.watches:
        told_at = watch.told_at and max(watch.told_at, until - max(since - watch.told_at, timedelta()))
        state.watches.put(replace(watch, told_at=told_at, expires_at=put_off(watch.expires_at)))
    for wish in state.slurm_watches:
        state.slurm_watches.put(replace(wish, expires_at=put_off(wish.expires_at)))


def _resumed(turn: Turn, reservation: Reservation, since: datetime, until: datetime) -> Reservation:
    def resumed(stopwatch: Stopwatch) -> Stopwatch:
        return stopwatch.stopped(turn.policy, since).started(until) if stopwatch.since else stopwatch

    claim, kept = reservation.claim, reservation.upkeep
    if not (reservation.slot is None or reservation.objections or reservation.start_told or kept.snoozed_until):
        return reservation
    if kept.snoozed_until and kept.snoozed_until > since:
        kept = replace(kept, snoozed_until=kept.snoozed_until + (until - since))
    if reservation.slot is None and claim is None:
        kept = replace(kept, excused=kept.excused + (until - since))
    if reservation.open_claim and claim:
        claim = replace(claim, moves=tuple(replace(move, silence=resumed(move.silence)) for move in claim.moves))
    return replace(
        reservation,
        objections=tuple(replace(o, silence=resumed(o.silence)) for o in reservation.objections),
        claim=claim,
        upkeep=replace(kept, unused=resumed(kept.unused), underused=resumed(kept.underused)),
    )


def _set_back(turn: Turn, was: datetime, now: datetime) -> None:
    """The calendar stays as people booked it. All that was observed keeps its age."""
    state, step = turn.state, now - was
    for reservation in state.reservations:
        reservation = _resumed(turn, reservation, was, now)
        if reservation.status is Status.ACTIVE and now < reservation.placed.start - ASK_AHEAD:
            reservation = replace(reservation, status=Status.SCHEDULED, start_told=False, indices=(), earlier_sizes=())
            reservation = replace(reservation, room=Room(), upkeep=Upkeep())
        state.reservations.put(reservation)
    for nodes in (state.nodes, state.slurm_agents):
        for node in nodes:
            unknown_since = node.unknown_since and min(node.unknown_since, now)
            # When a trouble was told of is also what ties it to its message.
            troubles = tuple(replace(_shifted(each, step), told_at=each.told_at) for each in node.troubles)
            nodes.put(replace(_shifted(node, step), unknown_since=unknown_since, troubles=troubles))
    observed: list[Table[Any]] = [state.episodes, state.watches, state.slurm_watches, state.runs, state.drive_marks]
    for table in observed:
        for record in table:
            table.put(_shifted(record, step))


def _shifted(value: Any, step: timedelta) -> Any:
    if isinstance(value, datetime):
        return value + step if value < FOREVER else value
    if isinstance(value, tuple):
        return tuple(_shifted(item, step) for item in value)
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{field.name: _shifted(getattr(value, field.name), step) for field in fields(value)})
    return value
