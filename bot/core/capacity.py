"""When a node has room: the one definition of "fits"."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from bot.core.clock import FOREVER, floor_minute
from bot.core.model import Node, Reservation, Slot
from bot.core.state import Turn
from bot.core.usage import uses_on

NOBODY = ""


@dataclass(frozen=True)
class Need:
    owner: str
    gpus: int
    length: timedelta
    approved: bool = False
    extra: bool = False
    replaces: int | None = None  # the number of a reservation that is being moved, and so is not in the way

    def slot(self, node: str, start: datetime) -> Slot:
        # Ending on a whole minute lets the next person book from the time that they read on the card.
        return Slot(node, self.gpus, start, floor_minute(start) + self.length)


class UnreservedUse:
    """Today's unreserved use of a node by others than `asker`, who adopts their own jobs."""

    def __init__(self, turn: Turn, node: Node, asker: str) -> None:
        uses = uses_on(turn, node) if node.known else []
        counted_as_reserved = {use.gpu for use in uses if use.covered}
        self._held = Counter(use.holder for use in uses)
        self.gpus_by_holder: dict[str | None, list[int]] = defaultdict(list)
        for use in reversed(uses):
            if use.holder != asker and use.gpu not in counted_as_reserved:
                self.gpus_by_holder[use.holder].append(use.gpu)
        self._all = len({gpu for gpus in self.gpus_by_holder.values() for gpu in gpus})

    def count(self, reserved: Counter[str | None]) -> int:
        """How many GPUs it takes on top of reservations of these sizes, which adopt their owners' jobs."""
        if not any(map(reserved.get, self.gpus_by_holder)):
            return self._all
        beyond = (gpus[: max(0, self._held[who] - reserved[who])] for who, gpus in self.gpus_by_holder.items())
        return len({gpu for gpus in beyond for gpu in gpus})


def overlapping(reservations: list[Reservation], need: Need, start: datetime, end: datetime) -> list[Reservation]:
    return [
        r for r in reservations if r.slot and r.slot.end > start and r.slot.start < end and r.number != need.replaces
    ]


def own_in_scope(turn: Turn, node: Node, need: Need) -> list[Reservation]:
    scope = turn.policy.limit_scope
    return [r for r in turn.state.reservations_of(need.owner) if r.slot and scope(r.slot.node) == scope(node.name)]


def own_limit(turn: Turn, need: Need) -> float:
    if need.owner == NOBODY or need.extra:
        return math.inf
    return max(turn.policy.max_gpus, need.gpus) if need.approved else turn.policy.max_gpus


def crowded_spans(
    turn: Turn, node: Node, need: Need, since: datetime, until: datetime, jobs_end: datetime
) -> Iterator[tuple[datetime, datetime]]:
    """In order, the spans between `since` and `until` with no room, if unreserved use lasts until `jobs_end`."""
    short_job = turn.policy.short_job
    room = len(node.healthy) - need.gpus
    takes_spare = need.length <= short_job or (need.approved and room == 0)
    long_room = room if takes_spare else room - turn.spare_on(node)
    own_room = own_limit(turn, need) - need.gpus
    jobs = UnreservedUse(turn, node, need.owner) if since < jobs_end and node.holdings else None

    # Each step: when, whose, and the change in all reserved GPUs, in long-reserved GPUs and in the asker's own.
    steps: list[tuple[datetime, str, int, int, int]] = [(jobs_end, NOBODY, 0, 0, 0), (FOREVER, NOBODY, 0, 0, 0)]
    for other in overlapping(turn.state.reservations_on(node.name), need, since, until):
        slot = other.placed
        long_gpus = slot.gpus if slot.end - slot.start > short_job else 0
        steps += (slot.start, other.owner, slot.gpus, long_gpus, 0), (slot.end, other.owner, -slot.gpus, -long_gpus, 0)
    for own in overlapping(own_in_scope(turn, node, need), need, since, until):
        steps += (own.placed.start, NOBODY, 0, 0, own.gpus), (own.placed.end, NOBODY, 0, 0, -own.gpus)

    reserved: Counter[str | None] = Counter()
    load = long_load = own_load = 0
    for moment, owner, change, long_change, own_change in sorted(steps):
        if moment > since:
            running = jobs.count(reserved) if jobs and since < jobs_end else 0
            if load + running > room or long_load + running > long_room or own_load > own_room:
                yield since, moment
            if moment >= until:
                return
            since = moment
        reserved[owner] += change
        load += change
        long_load += long_change
        own_load += own_change


def first_fit(
    turn: Turn, node: Node, need: Need, earliest: datetime, latest: datetime, *, jobs_go_on: bool = False
) -> Slot | None:
    """The first slot that starts between `earliest` and `latest`, both included."""
    slot = need.slot(node.name, earliest)
    jobs_end = FOREVER if jobs_go_on else turn.notice_ends
    for begins, ends in crowded_spans(turn, node, need, earliest, need.slot(node.name, latest).end, jobs_end):
        if begins >= slot.end:
            break
        if ends > latest:
            return None
        slot = need.slot(node.name, ends)
    return slot if slot.start <= latest else None


def outlasts_jobs(turn: Turn, need: Need, slot: Slot) -> bool:
    """Whether the slot fits even if today's unreserved use goes on."""
    return first_fit(turn, turn.state.nodes[slot.node], need, slot.start, slot.start, jobs_go_on=True) is not None
