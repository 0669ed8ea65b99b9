"""When a node has room: the one definition of "fits"."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from bot.core.clock import FOREVER, floor_minute
from bot.core.downtime import out_at
from bot.core.limits import add_up, limit_of
from bot.core.model import Node
from bot.core.reservation import Claim, Reservation, Slot
from bot.core.state import Turn
from bot.core.usage import takers_of

NOBODY = ""

Booking = tuple[str, Slot]  # with its owner
# When, whose, and the change in all reserved GPUs, in long-reserved GPUs and in the asker's own.
_Step = tuple[datetime, str, int, int, int]


class Crowding(NamedTuple):
    begins: datetime
    ends: datetime
    excess: int  # how many GPUs the node lacks; not above 0 if only the asker's own limit is passed


@dataclass(frozen=True)
class Need:
    owner: str
    gpus: int
    length: timedelta
    approved: bool = False
    extra: bool = False
    lifted: frozenset[str] = frozenset()  # reservations that are being changed, and so are not in the way
    planned: tuple[Booking, ...] = ()  # places that the same plan has already taken

    def slot(self, node: str, start: datetime) -> Slot:
        # Ending on a whole minute lets the next person book from the time that they read on the card.
        return Slot(node, self.gpus, start, floor_minute(start) + self.length)


class UnreservedUse:
    """Today's unreserved use of a node by others than `asker`, who adopts their own jobs."""

    def __init__(self, turn: Turn, node: Node, asker: str) -> None:
        uses = takers_of(turn, node) if node.known else []
        counted_as_reserved = {use.gpu for use in uses if use.covered}
        self._uses, self._held = uses, Counter(use.holder for use in uses)
        self.gpus_by_holder: dict[str | None, list[int]] = defaultdict(list)
        for use in reversed(uses):
            if use.holder != asker and use.gpu not in counted_as_reserved:
                self.gpus_by_holder[use.holder].append(use.gpu)
        self._all = len({gpu for gpus in self.gpus_by_holder.values() for gpu in gpus})

    def count(self, reserved: Counter[str | None], out: Collection[int] = ()) -> int:
        """How many GPUs in service it takes on top of reservations of these sizes, which adopt their owners' jobs."""
        if not out and not any(map(reserved.get, self.gpus_by_holder)):
            return self._all
        held, by_holder = self._held, self.gpus_by_holder
        if out:
            held = Counter(use.holder for use in self._uses if use.gpu not in out)
            by_holder = {who: [gpu for gpu in gpus if gpu not in out] for who, gpus in by_holder.items()}
        beyond = (gpus[: max(0, held[who] - reserved[who])] for who, gpus in by_holder.items())
        return len({gpu for gpus in beyond for gpu in gpus})


def overlapping(reservations: list[Reservation], need: Need, start: datetime, end: datetime) -> list[Reservation]:
    found = [r for r in reservations if (slot := r.slot) and slot.end > start and slot.start < end]
    return [r for r in found if r.key not in need.lifted]


def own_in_scope(turn: Turn, node: Node, need: Need) -> list[Reservation]:
    own = [r for r in turn.state.reservations_of(need.owner) if r.slot]
    return [r for r in own if add_up(turn, need.owner, r.placed.node, node.name)]


def own_limit(turn: Turn, node: Node, need: Need) -> float:
    if need.owner == NOBODY or need.extra:
        return math.inf
    most = limit_of(turn, need.owner, node.name).lasting(need.length)
    return max(most, need.gpus) if need.approved else most


def crowded_spans(
    turn: Turn, node: Node, need: Need, since: datetime, until: datetime, jobs_end: datetime
) -> Iterator[Crowding]:
    """In order, the spans between `since` and `until` with no room, if unreserved use lasts until `jobs_end`."""
    room, long_room = _room(turn, node, need, len(node.healthy))
    own_room = own_limit(turn, node, need) - need.gpus
    is_in_use = node.holdings or turn.state.runs.tagged(node.name)
    jobs = UnreservedUse(turn, node, need.owner) if since < jobs_end and is_in_use else None

    steps = _steps(turn, node, need, since, until)
    steps += (jobs_end, NOBODY, 0, 0, 0), (FOREVER, NOBODY, 0, 0, 0)
    if windows := turn.state.maintenance.tagged(node.name):
        windows = [window for window in windows if window.overlaps(since, until)]
        steps += ((edge, NOBODY, 0, 0, 0) for window in windows for edge in (window.start, window.end))
    out: Collection[int] = ()
    reserved: Counter[str | None] = Counter()
    load = long_load = own_load = 0
    for moment, owner, change, long_change, own_change in sorted(steps):
        if moment > since:
            if windows:
                out = out_at(windows, node, since)
                room, long_room = _room(turn, node, need, len(set(node.healthy) - out))
            running = jobs.count(reserved, out) if jobs and since < jobs_end else 0
            if load + running > room or long_load + running > long_room or own_load > own_room:
                yield Crowding(since, moment, running + max(load - room, long_load - long_room))
            if moment >= until:
                return
            since = moment
        reserved[owner] += change
        load += change
        long_load += long_change
        own_load += own_change


def _room(turn: Turn, node: Node, need: Need, in_service: int) -> tuple[int, int]:
    """How many GPUs the need leaves for all other load, and for long load."""
    room = in_service - need.gpus
    takes_spare = need.length <= turn.policy.short_job or (need.approved and room == 0)
    return room, room if takes_spare else room - turn.spare_on(node)


def _steps(turn: Turn, node: Node, need: Need, since: datetime, until: datetime) -> list[_Step]:
    state, short_job = turn.state, turn.policy.short_job

    def weights(owner: str, slot: Slot) -> tuple[int, int, int]:
        here = slot.gpus if slot.node == node.name else 0
        own = slot.gpus if owner == need.owner and add_up(turn, owner, slot.node, node.name) else 0
        return here, here if slot.end - slot.start > short_job else 0, own

    elsewhere = [r for r in own_in_scope(turn, node, need) if r.placed.node != node.name]
    booked = [
        (r.owner, r.placed) for r in overlapping(state.reservations_on(node.name) + elsewhere, need, since, until)
    ]
    steps: list[_Step] = []
    for owner, slot in (*booked, *need.planned):
        load, long_load, own = weights(owner, slot)
        steps += (slot.start, owner, load, long_load, own), (slot.end, owner, -load, -long_load, -own)
    for reservation, claim in state.open_claims():
        if reservation.key not in need.lifted:
            rest = Claim(claim.slot, tuple(move for move in claim.moves if move.key not in need.lifted))
            freed = [(move.owner, move.old) for move in rest.moves]
            steps += _held_for_a_claim(rest.bookings(reservation.owner), freed, weights)
    return steps


def _held_for_a_claim(
    taken: list[Booking], freed: list[Booking], weights: Callable[[str, Slot], tuple[int, int, int]]
) -> Iterator[_Step]:
    """A claim may be granted or not, so it holds whatever its plan needs beyond what it would free."""
    signed = [(sign, slot, weights(owner, slot)) for sign, side in ((1, taken), (-1, freed)) for owner, slot in side]
    held = [0, 0, 0]
    for moment in sorted({end for _, slot, weight in signed if any(weight) for end in (slot.start, slot.end)}):
        covering = [(sign, weight) for sign, slot, weight in signed if slot.start <= moment < slot.end]
        before, held = held, [max(0, sum(sign * weight[part] for sign, weight in covering)) for part in range(3)]
        yield moment, NOBODY, held[0] - before[0], held[1] - before[1], held[2] - before[2]


def room_lasts(turn: Turn, node: Node, need: Need, since: datetime, until: datetime, jobs_end: datetime) -> datetime:
    """The first instant from `since` at which there is no room, or `until` if there is none before that."""
    return next((span.begins for span in crowded_spans(turn, node, need, since, until, jobs_end)), until)


def first_fit(
    turn: Turn, node: Node, need: Need, earliest: datetime, latest: datetime, *, jobs_go_on: bool = False
) -> Slot | None:
    """The first slot that starts between `earliest` and `latest`, both included."""
    start, end = earliest, need.slot(node.name, earliest).end
    jobs_end = FOREVER if jobs_go_on else turn.notice_ends
    for begins, ends, _ in crowded_spans(turn, node, need, earliest, need.slot(node.name, latest).end, jobs_end):
        if begins >= end:
            break
        if ends > latest:
            return None
        start, end = ends, floor_minute(ends) + need.length
    return need.slot(node.name, start) if start <= latest else None


def outlasts_jobs(turn: Turn, need: Need, slot: Slot) -> bool:
    """Whether what is left of the slot fits even if today's unreserved use goes on."""
    node = turn.state.nodes[slot.node]
    return room_lasts(turn, node, need, max(slot.start, turn.now), slot.end, FOREVER) == slot.end
