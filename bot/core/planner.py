"""Where and when a request goes, and what to offer when it does not fit."""

from collections import Counter
from dataclasses import replace
from datetime import datetime, timedelta

from bot.core.capacity import Need, UnreservedUse, first_fit, outlasts_jobs, overlapping, own_in_scope, own_limit
from bot.core.clock import MINUTE, round_up
from bot.core.model import Node, Request, Slot
from bot.core.refusals import Obstacles
from bot.core.state import Turn, name_order
from bot.core.usage import last_node_of


def given_start(turn: Turn, request: Request) -> datetime | None:
    return turn.now if request.at_once else request.start


def earliest_start(turn: Turn, request: Request, asked_at: datetime) -> datetime:
    if start := given_start(turn, request):
        return start
    bounds = [turn.now, request.after or turn.now]
    if turn.policy.is_large(request.gpus, request.length):
        bounds.append(round_up(turn.policy.notice_from(asked_at), 5 * MINUTE))
    return max(bounds)


def place(turn: Turn, need: Need, request: Request, asked_at: datetime) -> Slot | None:
    earliest = earliest_start(turn, request, asked_at)
    latest = earliest if given_start(turn, request) else None
    return _best(turn, need, _candidates(turn, request.node), earliest, latest)


def offers(turn: Turn, need: Need, request: Request, asked_at: datetime, *, fewer_too: bool) -> list[Slot]:
    """Slots that are known to fit: the next one, one on another node, and one with fewer GPUs."""
    turn = turn.for_offers()
    start = earliest_start(turn, request, asked_at)
    if start > turn.now + turn.policy.horizon:
        start = earliest_start(turn, replace(request, start=None, after=None), asked_at)
    latest = start if given_start(turn, request) else None
    wanted = _candidates(turn, request.node)
    others = [node for node in _candidates(turn, None) if node.name != request.node] if request.node else []
    found = [_best(turn, need, wanted, start, None), _best(turn, need, others, start, None)]
    if fewer_too:
        smaller = (_best(turn, replace(need, gpus=n), wanted, start, latest) for n in range(need.gpus - 1, 0, -1))
        found.append(next(filter(None, smaller), None))
    if not any(found) and not request.node:
        found = [_best(turn, need, [node for node in turn.state.nodes if not node.known], start, None)]
    return [slot for slot in found if slot]


def obstacles(turn: Turn, need: Need, request: Request, asked_at: datetime) -> Obstacles:
    start = earliest_start(turn, request, asked_at)
    end = start + need.length
    nodes = [turn.state.nodes[request.node]] if request.node else turn.state.nodes_in_order()
    found = Obstacles([], [], [], [], too_far=start > turn.now + turn.policy.horizon)
    for node in [] if found.too_far else nodes:
        if not node.known and (start < turn.notice_ends or not request.node):
            found.stale.append(node.name)
            continue
        own = overlapping(own_in_scope(turn, node, need), need, start, end)
        if _peak([reservation.placed for reservation in own]) + need.gpus > own_limit(turn, need):
            found.own_limit += [reservation for reservation in own if reservation not in found.own_limit]
            continue
        found.reservations += overlapping(turn.state.reservations_on(node.name), need, start, end)
        if start < turn.notice_ends:
            jobs = UnreservedUse(turn, node, need.owner).gpus_by_holder
            found.jobs += [(node.name, holder, len(gpus)) for holder, gpus in jobs.items()]
    return found


def _candidates(turn: Turn, named: str | None) -> list[Node]:
    return [turn.state.nodes[named]] if named else [node for node in turn.state.nodes if node.known]


def _best(turn: Turn, need: Need, nodes: list[Node], earliest: datetime, latest: datetime | None) -> Slot | None:
    horizon = turn.now + turn.policy.horizon
    latest = min(latest or horizon, horizon)
    home = last_node_of(turn, need.owner)

    def preference(slot: Slot) -> tuple[bool, timedelta, str]:
        return slot.node != home, _booked_during(turn, need, slot), name_order(slot.node)

    tied: list[Slot] = []
    for node in nodes:
        if slot := first_fit(turn, node, need, earliest if node.known else max(earliest, turn.notice_ends), latest):
            if slot.start < latest:
                tied, latest = [], slot.start
            tied.append(slot)
    tied.sort(key=preference)
    return next((slot for slot in tied if outlasts_jobs(turn, need, slot)), tied[0] if tied else None)


def _booked_during(turn: Turn, need: Need, slot: Slot) -> timedelta:
    others = (r.placed for r in overlapping(turn.state.reservations_on(slot.node), need, slot.start, slot.end))
    return sum((o.gpus * (min(o.end, slot.end) - max(o.start, slot.start)) for o in others), timedelta())


def _peak(slots: list[Slot]) -> int:
    changes: Counter[datetime] = Counter()
    for slot in slots:
        changes[slot.start] += slot.gpus
        changes[slot.end] -= slot.gpus
    load = peak = 0
    for moment in sorted(changes):
        load += changes[moment]
        peak = max(peak, load)
    return peak
