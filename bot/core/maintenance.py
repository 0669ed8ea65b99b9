"""Taking GPUs out of service, and telling only those whom that affects."""

from dataclasses import replace
from datetime import datetime

from bot.core.clock import DAY, FOREVER, HOUR, MINUTE
from bot.core.downtime import SETTLES_IN, Maintenance, out_at
from bot.core.node import Node
from bot.core.notices import MaintenanceNotice
from bot.core.people import require_admin
from bot.core.refusals import NoSuchMaintenance
from bot.core.reservation import Reservation
from bot.core.state import Turn
from bot.core.usage import Use, uses_on

WARN_AHEAD = DAY
_URGENT_WITHIN = HOUR
_REPEATED_WITHIN = 10 * MINUTE


def plan(turn: Turn, wanted: Maintenance) -> tuple[Maintenance, bool]:
    """The window, with its number, and whether it is new."""
    require_admin(turn, wanted.by)
    state = turn.state
    for earlier in coming(turn, wanted.node):
        if _is_repeated(turn, earlier, wanted):
            return state.maintenance.put(replace(earlier, reason=wanted.reason or earlier.reason)), False
    lab = state.labs.put(replace(state.lab, last_maintenance=state.lab.last_maintenance + 1))
    window = state.maintenance.put(replace(wanted, number=lab.last_maintenance))
    displace(turn, state.nodes[window.node])
    return window, True


def _is_repeated(turn: Turn, earlier: Maintenance, wanted: Maintenance) -> bool:
    if earlier.gpus != wanted.gpus:
        return False
    if wanted.start > turn.now:
        return (earlier.start, earlier.end) == (wanted.start, wanted.end)
    # "2h now" ends a little later each time that it is typed.
    is_as_long = earlier.end - earlier.start == wanted.end - wanted.start
    is_recent = turn.now - earlier.start < _REPEATED_WITHIN
    return earlier.start <= turn.now and (earlier.end == wanted.end or (is_as_long and is_recent))


def call_off(turn: Turn, admin: str, key: str) -> Maintenance:
    """End it now, or cancel it if it has not begun. Returns it as it was."""
    require_admin(turn, admin)
    window = turn.state.maintenance.get(key)
    if window is None or window.end <= turn.now:
        raise NoSuchMaintenance(key, is_over=0 < int(key[1:]) <= turn.state.lab.last_maintenance)
    turn.state.maintenance.put(replace(window, end=max(window.start, turn.now), over=turn.now <= window.start))
    return window


def coming(turn: Turn, node: str | None = None) -> list[Maintenance]:
    """The windows that have not ended, soonest first."""
    windows = turn.state.maintenance.tagged(node) if node else turn.state.maintenance
    return sorted((window for window in windows if window.end > turn.now), key=lambda w: (w.start, w.number))


def closing(turn: Turn, node: Node) -> Maintenance | None:
    """If no GPU of the node is in service now, the window to name for that."""
    under_way = [window for window in coming(turn, node.name) if window.start <= turn.now]
    whole = [window for window in under_way if not window.gpus]
    if whole or (under_way and len(out_at(under_way, node, turn.now)) >= len(node.gpus)):
        return max(whole, key=lambda w: w.end) if whole else min(under_way, key=lambda w: w.end)
    return None


def is_retired(turn: Turn, node: Node) -> bool:
    window = closing(turn, node) if turn.state.maintenance.tagged(node.name) else None
    return window is not None and window.is_open_ended


def expected_back(turn: Turn, node: Node, otherwise: datetime) -> datetime:
    """Until then, it is no news that the node is silent."""
    begun = [window for window in turn.state.maintenance.tagged(node.name) if window.start <= turn.now]
    out = {index for window in begun for index in window.indices(node)}
    if begun and len(out) >= len(node.gpus):
        return max(otherwise, *(window.end + SETTLES_IN for window in begun))
    return otherwise


def follow(turn: Turn, node: Node) -> datetime:
    """Bring the node's windows, and those in their way, up to date. Says when to look again."""
    table, due = turn.state.maintenance, FOREVER
    windows = table.tagged(node.name)
    if not (windows or table.changes):
        return due
    displace(turn, node)
    for window in windows:
        if turn.now >= window.end + SETTLES_IN:
            table.put(replace(window, over=True))
        elif node.known and turn.now < window.end:
            due = min(due, _warn(turn, node, window))
        stages = window.start - WARN_AHEAD, window.start, window.end, window.end + SETTLES_IN
        due = min([due, *(stage for stage in stages if stage > turn.now)])
    return due


def displace(turn: Turn, node: Node) -> None:
    """Mark the reservations whose GPUs will not be there. Whoever has a place keeps it, and then the first booked."""
    windows, kept = coming(turn, node.name), list[Reservation]()
    for r in sorted(turn.state.reservations_on(node.name), key=lambda r: (bool(r.room.displaced_by), r.number)):
        during = [window for window in windows if window.overlaps(r.placed.start, r.placed.end)]
        causes = tuple(window.key for window in during if _room_for(turn, r, window, kept) < r.gpus)
        if during and not causes:
            kept.append(r)
        if causes == r.room.displaced_by:
            continue
        gone = (_was_called_off(turn, key) for key in r.room.displaced_by)
        told_of = tuple(dict.fromkeys(r.room.told_of + causes))
        room = replace(r.room, displaced_by=causes, told_of=told_of, called_off=not causes and all(gone))
        marked = turn.state.reservations.put(replace(r, room=room))
        if told_of != r.room.told_of:
            turn.tell("displaced", marked, r.owner)


def _was_called_off(turn: Turn, key: str) -> bool:
    before, after = turn.state.maintenance.before(key), turn.state.maintenance.changes.get(key)
    return before is not None and after is not None and after.end < before.end


def displacing(turn: Turn, reservation: Reservation) -> list[Maintenance]:
    return list(filter(None, map(turn.state.maintenance.get, reservation.room.displaced_by)))


def most_left_for(turn: Turn, reservation: Reservation) -> int:
    """The size at which a displaced reservation would have its GPUs throughout."""
    kept = [r for r in turn.state.reservations_on(reservation.placed.node) if not r.room.displaced_by]
    return max(0, min((_room_for(turn, reservation, w, kept) for w in displacing(turn, reservation)), default=0))


def _room_for(turn: Turn, reservation: Reservation, window: Maintenance, kept: list[Reservation]) -> int:
    """The fewest GPUs that are left while the two overlap. As at any start, the spare is there to be used."""
    node, slot = turn.state.nodes[window.node], reservation.placed
    since, until = max(slot.start, window.start, turn.now), min(slot.end, window.end)
    windows = turn.state.maintenance.tagged(node.name)
    slots = [r.placed for r in kept if r.placed.start < until and r.placed.end > since]
    starts = [other.start for other in slots] + [other.start for other in windows]
    return min(
        len(set(node.healthy_of(model)) - out_at(windows, node, moment))
        - sum(s.gpus for s in slots if s.start <= moment < s.end and model in (None, s.model))
        for model in {None, slot.model}
        for moment in {since, *(start for start in starts if since < start < until)}
    )


def jobs_on(turn: Turn, window: Maintenance, *, departed_too: bool = False) -> list[Use]:
    """Today's use of its GPUs, apart from that under reservations which end first."""
    node = turn.state.nodes[window.node]
    staying = {r.owner for r in turn.state.active_on(node.name) if r.placed.end > window.start}
    uses = (use for use in uses_on(turn, node, departed_too=departed_too) if use.gpu in window.indices(node))
    return [use for use in uses if not use.covered or use.holder in staying]


def _warn(turn: Turn, node: Node, window: Maintenance) -> datetime:
    """Tell people of it once their job may well run into it, and say when that is next due."""
    policy, due = turn.policy, FOREVER
    if turn.now < window.start - WARN_AHEAD:
        return due
    urgent_from = window.start - _URGENT_WITHIN
    owners = {r.owner for r in turn.state.reservations_on(node.name) if window.key in r.room.displaced_by}
    uses = jobs_on(turn, window)
    # In a long window, someone who comes back on another day may well have forgotten.
    days = {use.holder: max(0, (use.since - window.start) // DAY) for use in reversed(uses)}
    for use in uses:
        visit = f"{use.holder} on day {days[use.holder]}"
        if use.holder in (None, window.by) or visit in window.told:
            continue
        at = max(turn.now, min(use.since + policy.short_job, max(use.since + policy.limit_grace, urgent_from)))
        if policy.after_waking(at) <= urgent_from:
            at = policy.after_waking(at)
        if at > turn.now and use.holder not in owners:
            due = min(due, at)
            continue
        window = turn.state.maintenance.put(replace(window, told=(*window.told, visit)))
        if use.holder and use.holder not in owners:  # who have heard of it already
            turn.notices.append(MaintenanceNotice("maintenance_ahead", (use.holder,), window))
    return due
