"""Where and when a request goes, and what to offer when it does not fit."""

from dataclasses import replace
from datetime import datetime, timedelta

from bot.core.bursts import totals
from bot.core.capacity import (
    Need,
    UnreservedUse,
    choices,
    first_fit,
    outlasts_jobs,
    overlapping,
    own_during,
    own_limit,
    rests,
)
from bot.core.clock import FOREVER, MINUTE, round_up
from bot.core.limits import limit_of
from bot.core.node import Node
from bot.core.prospects import FEW_NODES, Rank, prospects
from bot.core.refusals import Obstacles
from bot.core.reservation import Request, Slot
from bot.core.state import Turn, name_order
from bot.core.usage import last_node_of, uses_of

_FIRST_FEW = 16


def given_start(turn: Turn, request: Request) -> datetime | None:
    return turn.now if request.at_once else request.start


def earliest_start(turn: Turn, request: Request, asked_at: datetime) -> datetime:
    if given_start(turn, request) or not turn.policy.is_large(request.gpus, request.length):
        return soonest_start(turn, request)
    return max(soonest_start(turn, request), round_up(turn.policy.notice_from(asked_at), 5 * MINUTE))


def soonest_start(turn: Turn, request: Request) -> datetime:
    """With short notice, if need be."""
    return given_start(turn, request) or max(turn.now, request.after or turn.now)


def latest_start(turn: Turn, deadline: datetime | None, length: timedelta) -> datetime:
    horizon = turn.now + turn.policy.horizon
    # A length counts from the start of the minute, so all of the last minute will do.
    return min(horizon, deadline - length + MINUTE - timedelta.resolution) if deadline else horizon


def place(turn: Turn, need: Need, request: Request, asked_at: datetime) -> Slot | None:
    nodes, earliest = candidates(turn, request.node), earliest_start(turn, request, asked_at)
    latest = min(given_start(turn, request) or FOREVER, latest_start(turn, request.deadline, need.length))
    slot = best(turn, need, nodes, earliest, latest)
    if slot is None and request.deadline and soonest_start(turn, request) < earliest:
        return best(turn, need, nodes, soonest_start(turn, request), latest)
    return slot


def offers(turn: Turn, need: Need, request: Request, asked_at: datetime, *, fewer_too: bool) -> list[Slot]:
    """Slots that are known to fit: the next one, one on another node, and one with fewer GPUs."""
    turn = turn.for_offers()
    if soonest_start(turn, request) > turn.now + turn.policy.horizon:
        request = replace(request, start=None, after=None)
    start = soonest_start(turn, request) if request.deadline else earliest_start(turn, request, asked_at)
    latest = latest_start(turn, request.deadline, need.length)
    found = [best(turn, need, candidates(turn, request.node), start, latest)]
    found.append(elsewhere(turn, need, request.node, start, latest) if request.node else None)
    if fewer_too:
        found.append(most_that_fit(turn, need, request, asked_at))
    if not any(found) and not request.node:
        found = [best(turn, need, [node for node in turn.state.nodes if not node.known], start, latest)]
    return [slot for slot in found if slot]


def elsewhere(turn: Turn, need: Need, other_than: str, earliest: datetime, latest: datetime) -> Slot | None:
    need = replace(need, model=None)
    others = [node for node in candidates(turn, None) if node.name != other_than and choices(turn, node, need)]
    # An offer need not be the best of a large cluster, if one of the first few can start as soon as any could.
    near = best(turn, need, others[:_FIRST_FEW], earliest, earliest) if len(others) > _FIRST_FEW else None
    return near or best(turn, need, others, earliest, latest)


def most_that_fit(turn: Turn, need: Need, request: Request, asked_at: datetime) -> Slot | None:
    """Of fewer GPUs than were asked for."""
    sizes = range(need.gpus - 1, 0, -1)
    slots = (place(turn, replace(need, gpus=size), replace(request, gpus=size), asked_at) for size in sizes)
    return next(filter(None, slots), None)


def obstacles(turn: Turn, need: Need, named: str | None, start: datetime, end: datetime) -> Obstacles:
    state = turn.state
    found = Obstacles(too_far=start > turn.now + turn.policy.horizon)
    for node in [] if found.too_far else [state.nodes[named]] if named else state.nodes_in_order():
        if not (models := [choice.model for choice in choices(turn, node, need)]):
            continue
        windows = [window for window in state.maintenance.tagged(node.name) if window.overlaps(start, end)]
        if closed := [window for window in windows if not window.gpus]:  # then nothing else there matters
            found.maintenance += [w for w in closed if named or not w.is_open_ended or w.start > turn.now]
            continue
        found.maintenance += windows
        if not node.known and (start < turn.notice_ends or not named):
            found.stale.append(node.name)
            continue
        own = own_during(turn, node, need, start, end)
        total = peak([reservation.placed for reservation in own]) + need.gpus
        if total > (most := own_limit(turn, node, need)):
            found.most = max(found.most or 0, int(most))
            found.own_limit += [reservation for reservation in own if reservation not in found.own_limit]
            continue
        limit = limit_of(turn, need.owner, node.name)
        if total > limit.gpus and any(begins < end and start < ends for begins, ends in rests(turn, node, need)):
            found.rest = limit.burst_for
            continue
        there = overlapping(state.reservations_on(node.name), need, start, end)
        found.reservations += [other for other in there if other.placed.model in (None, *models)]
        for model in models if start < turn.notice_ends else ():
            jobs = UnreservedUse(turn, node, need.owner, model).gpus_by_holder
            found.jobs += [(node.name, holder, len(gpus)) for holder, gpus in jobs.items()]
    for reservation, claim in state.open_claims():
        places = claim.bookings(reservation.owner)
        near = (slot for owner, slot in places if named in (None, slot.node) or owner == need.owner)
        if reservation.key not in need.lifted and any(slot.start < end and start < slot.end for slot in near):
            found.claims.append(reservation)
    return found


def named_or_all(turn: Turn, named: str | None) -> list[Node]:
    return [turn.state.nodes[named]] if named else list(turn.state.nodes)


def candidates(turn: Turn, named: str | None) -> list[Node]:
    return [node for node in named_or_all(turn, named) if named or node.known]


def open_from(turn: Turn, node: Node, earliest: datetime) -> datetime:
    """Nothing starts inside the notice on a node whose jobs are unknown."""
    return earliest if node.known else max(earliest, turn.notice_ends)


def preferred(turn: Turn, need: Need, tied: list[Slot]) -> Slot:
    """Of slots on different nodes, or of different models, that start together."""
    if len(tied) == 1:
        return tied[0]
    home = last_node_of(turn, need.owner)
    return min(
        tied, key=lambda slot: (_rank(turn, need, slot, home), _humility(turn, need, slot) if slot.model else ())
    )


def _rank(turn: Turn, need: Need, slot: Slot, home: str | None) -> Rank:
    others = (r.placed for r in overlapping(turn.state.begun_by(slot.node, slot.end), need, slot.start, slot.end))
    booked = sum((o.gpus * (min(o.end, slot.end) - max(o.start, slot.start)) for o in others), timedelta())
    return Rank(slot.start, not outlasts_jobs(turn, need, slot), slot.node != home, booked, name_order(slot.node))


def _humility(turn: Turn, need: Need, slot: Slot) -> tuple[int, ...]:
    """Least for the model on which the asker has jobs to adopt, and then for the one that others will miss least."""
    node = turn.state.nodes[slot.node]
    own = (use for use in uses_of(turn, need.owner, node) if not use.covered)
    return -sum(node.model_of(use.gpu) == slot.model for use in own), list(node.models).index(slot.model)


def best(turn: Turn, need: Need, nodes: list[Node], earliest: datetime, latest: datetime) -> Slot | None:
    if len(nodes) <= FEW_NODES:
        return best_of_all(turn, need, nodes, earliest, latest)
    home = last_node_of(turn, need.owner)
    found: tuple[Rank, Slot] | None = None
    for hope, node in prospects(turn, need, nodes, earliest, latest, home):
        if found and found[0] <= hope:
            break
        if slot := best_of_all(turn, need, [node], earliest, found[1].start if found else latest):
            rank = _rank(turn, need, slot, home)
            found = found if found and found[0] <= rank else (rank, slot)
    return found[1] if found else None


def best_of_all(turn: Turn, need: Need, nodes: list[Node], earliest: datetime, latest: datetime) -> Slot | None:
    """By searching every one of them."""
    tied: list[Slot] = []
    for node in nodes:
        for choice in choices(turn, node, need):
            if slot := first_fit(turn, node, choice, open_from(turn, node, earliest), latest):
                if slot.start < latest:
                    tied, latest = [], slot.start
                tied.append(slot)
    return preferred(turn, need, tied) if tied else None


def peak(slots: list[Slot]) -> int:
    return max((total for _, total in totals(slots)), default=0)
