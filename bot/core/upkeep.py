"""Whether an active reservation is used: the no-show, the half-used one, and the one about to end."""

from collections import Counter
from dataclasses import replace
from datetime import datetime

from bot.core.clock import FOREVER, HOUR, MINUTE
from bot.core.episodes import SNOOZE
from bot.core.life import released
from bot.core.lookup import find_placed
from bot.core.maintenance import WARN_AHEAD, displacing
from bot.core.node import Node
from bot.core.refusals import DoesNotApply
from bot.core.reservation import Reservation, Upkeep
from bot.core.state import Turn
from bot.core.stopwatch import Stopwatch
from bot.core.usage import uses_on, uses_under

UNUSED = "unused"  # the reason on a reservation that the bot released
UNUSED_AFTER = 30 * MINUTE
UNDERUSED_AFTER = 2 * HOUR
ENDING_AHEAD = 30 * MINUTE
ENDING_IF_LONGER_THAN = HOUR


def check(turn: Turn, node: Node) -> datetime:
    """Follow each active reservation on the node, and say when one next needs a look."""
    active = turn.state.active_on(node.name)
    if not active:
        return FOREVER
    uses, at_work = uses_on(turn, node), working(turn, node)
    # A job may prepare on the CPU for a long time.
    preparing = [run.person for run in turn.state.runs_on(node.name) if run.began_at and run.is_under_way]
    due = FOREVER
    for reservation in active:
        model = reservation.placed.model
        holders = {use.holder for use in uses if not model or node.model_of(use.gpu) == model}.union(preparing)
        owner, upkeep = reservation.owner, reservation.upkeep
        # Otherwise it may be in use unseen, or it may not be the owner's doing that it is not.
        is_certain = node.known and None not in holders and not reservation.is_short and turn.state.accounts_of(owner)
        if any(window.start <= turn.now + WARN_AHEAD for window in displacing(turn, reservation)):
            is_certain = False  # a job might not be worth starting
        if node.known and owner in holders:
            upkeep = replace(upkeep, unused=Stopwatch(), warning="none")
        if node.known and at_work[reservation.key] == reservation.gpus:
            upkeep = replace(upkeep, underused=Stopwatch())
        is_unused = owner not in holders and upkeep.warning != "on its way"
        is_underused = owner in holders and at_work[reservation.key] < reservation.gpus and not upkeep.underuse_told
        upkeep = replace(
            upkeep,
            unused=_running(turn, upkeep.unused, bool(is_certain) and is_unused),
            underused=_running(turn, upkeep.underused, bool(is_certain) and is_underused),
        )
        due = min(due, _act(turn, node, replace(reservation, upkeep=upkeep)))
    return due


def working(turn: Turn, node: Node) -> Counter[str]:
    """For each active reservation, how many of its GPUs compute, or may."""
    left = [use for use in uses_on(turn, node) if not use.idle]
    found: Counter[str] = Counter()
    for reservation in turn.state.active_on(node.name):
        own = uses_under(node, reservation, left)[: reservation.gpus]
        found[reservation.key], left = len(own), [use for use in left if use not in own]
    return found


def unused_due(turn: Turn, upkeep: Upkeep) -> datetime:
    """When the warning is due or, once that is given, the release."""
    due = upkeep.unused.reaches(turn.policy, UNUSED_AFTER)
    return max(due, turn.policy.after_waking(upkeep.snoozed_until)) if upkeep.snoozed_until else due


def owner_warned(turn: Turn, reservation: Reservation) -> Reservation:
    if reservation.upkeep.warning != "on its way":
        return reservation
    return turn.state.reservations.put(replace(reservation, upkeep=replace(reservation.upkeep, warning="given")))


def warned(turn: Turn, person: str) -> list[Reservation]:
    return [r for r in turn.state.reservations_of(person) if r.upkeep.warning != "none"]


def snooze(turn: Turn, person: str, key: str | None) -> Reservation:
    reservation = find_placed(turn, "snooze", person, key, warned(turn, person) or turn.state.reservations_of(person))
    if turn.now + SNOOZE <= reservation.placed.start:
        raise DoesNotApply("not near", reservation)
    upkeep = replace(reservation.upkeep, snoozed_until=turn.now + SNOOZE)
    return turn.state.reservations.put(replace(reservation, upkeep=upkeep))


def _running(turn: Turn, stopwatch: Stopwatch, runs: bool) -> Stopwatch:
    return stopwatch.started(turn.now) if runs else stopwatch.stopped(turn.policy, turn.now)


def _act(turn: Turn, node: Node, reservation: Reservation) -> datetime:
    upkeep, slot, owner = reservation.upkeep, reservation.placed, reservation.owner
    if unused_due(turn, upkeep) <= turn.now:
        if upkeep.warning == "given":
            ended = replace(released(turn, reservation, by=None), reason=UNUSED)
            turn.tell("released", turn.state.reservations.put(ended), owner)
            return FOREVER
        upkeep = replace(upkeep, unused=Stopwatch(), warning="on its way")
        turn.tell("unused", reservation, owner)
    if upkeep.underused.reaches(turn.policy, UNDERUSED_AFTER) <= turn.now:
        upkeep = replace(upkeep, underused=Stopwatch(), underuse_told=True)
        turn.tell("underused", reservation, owner)
    ending_at = FOREVER
    if node.known and slot.length > ENDING_IF_LONGER_THAN and upkeep.end_noted != slot.end:
        ending_at = slot.end - ENDING_AHEAD
    if ending_at <= turn.now:
        upkeep, ending_at = replace(upkeep, end_noted=slot.end), FOREVER
        if uses_under(node, reservation, uses_on(turn, node, departed_too=True)):
            turn.tell("ending", reservation, owner)
    turn.state.reservations.put(replace(reservation, upkeep=upkeep))
    return min(unused_due(turn, upkeep), upkeep.underused.reaches(turn.policy, UNDERUSED_AFTER), ending_at)
