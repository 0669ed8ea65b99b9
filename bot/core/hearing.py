"""Nobody's silence counts before they were told, or while the bot was not there to hear them."""

from dataclasses import replace
from datetime import datetime

from bot.core import claims, objections, upkeep, watches
from bot.core.reservation import Reservation
from bot.core.state import Turn
from bot.core.stopwatch import Stopwatch


def told(turn: Turn, kind: str, topic: str, person: str, *, reached: bool) -> None:
    """A message has been delivered, or given up on."""
    reservation = turn.state.reservations.get(topic)
    if kind == "available":
        watches.watcher_told(turn, topic)
    elif reservation and kind == "objection":
        objections.owner_told(turn, reservation)
    elif reservation and kind == "deadline_conflict":
        claims.owner_told(turn, reservation, person, reached=reached)
    elif reservation and kind == "unused":
        upkeep.owner_warned(turn, reservation)


def note_uptime(turn: Turn, started_at: datetime) -> None:
    """Record that the bot is running. The first time after a start, take the downtime off every clock."""
    lab = turn.state.lab
    if lab.up_at and lab.up_at < started_at:
        for reservation in turn.state.reservations:
            turn.state.reservations.put(_without_downtime(turn, reservation, lab.up_at))
    turn.state.labs.put(replace(lab, up_at=max(turn.now, started_at)))


def _without_downtime(turn: Turn, reservation: Reservation, went_down: datetime) -> Reservation:
    def resumed(stopwatch: Stopwatch) -> Stopwatch:
        return stopwatch.stopped(turn.policy, went_down).started(turn.now) if stopwatch.since else stopwatch

    claim, kept = reservation.claim, reservation.upkeep
    if not (reservation.open_claim or reservation.objections or reservation.start_told):
        return reservation
    if kept.snoozed_until and kept.snoozed_until > went_down:
        kept = replace(kept, snoozed_until=kept.snoozed_until + (turn.now - went_down))
    return replace(
        reservation,
        objections=tuple(replace(o, silence=resumed(o.silence)) for o in reservation.objections),
        claim=claim and replace(claim, moves=tuple(replace(m, silence=resumed(m.silence)) for m in claim.moves)),
        upkeep=replace(kept, unused=resumed(kept.unused), underused=resumed(kept.underused)),
    )
