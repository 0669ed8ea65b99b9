"""What `/free` says of a node."""

from dataclasses import dataclass, field, replace
from datetime import datetime

from bot.core.capacity import NOBODY, Need, crowded_spans, first_fit, room_lasts
from bot.core.clock import FOREVER, HOUR, MINUTE
from bot.core.model import Node
from bot.core.reservation import Slot
from bot.core.room import ASK_AHEAD
from bot.core.state import Turn
from bot.core.usage import Use, in_service_until, kept_for_runs, usable_on, uses_of, uses_on

ADOPT_FOR = 6 * HOUR


@dataclass(frozen=True)
class Availability:
    node: Node
    uses: list[Use]
    idle: list[int]
    promised: set[int]  # idle, but picked for an active reservation
    available: int
    in_service_until: dict[int, datetime] = field(default_factory=dict)

    @property
    def unpromised(self) -> list[int]:
        """Those that stay in service longest come first."""
        found = [index for index in self.idle if index not in self.promised]
        return sorted(found, key=lambda index: self.in_service_until.get(index, FOREVER), reverse=True)


def availability(turn: Turn, node: Node) -> Availability:
    uses, idle, active = uses_on(turn, node), usable_on(turn, node), turn.state.active_on(node.name)
    not_yet_used = sum(reservation.gpus for reservation in active) - sum(use.covered for use in uses)
    promised = {index for reservation in active for index in reservation.indices}.union(kept_for_runs(turn, node))
    promised.intersection_update(idle)
    available = len(idle) - turn.spare_on(node) - max(not_yet_used, len(promised))
    return Availability(node, uses, idle, promised, max(0, available), in_service_until(turn, node))


def available_until(turn: Turn, free: Availability) -> datetime | None:
    """When a reservation or maintenance first needs one of the GPUs that are available now."""
    spans = crowded_spans(turn, free.node, _long_job(turn, free.available), turn.now, FOREVER, FOREVER)
    return next((span.begins for span in spans if span.begins > turn.now), None)


def lasting(turn: Turn, node: Node) -> int:
    """How many GPUs are available beyond the gap between two jobs of a loop, and are not about to be reserved."""
    if not node.known:
        return 0
    between_jobs = {held.gpu for held in node.holdings if held.left_at}
    free = availability(turn, node)
    most = free.available - len(between_jobs.intersection(free.unpromised))
    if most <= 0:
        return 0
    spans = crowded_spans(turn, node, _long_job(turn, most), turn.now, turn.now + ASK_AHEAD, FOREVER)
    return max(0, most - max((span.excess for span in spans), default=0))


def adoptable(turn: Turn, holder: str, node: Node) -> Slot | None:
    """A reservation that would cover this holder's unreserved jobs here. It is empty if none would fit."""
    gpus = sum(not use.covered for use in uses_of(turn, holder, node)) if node.known else 0
    if not gpus:
        return None
    need = Need(holder, gpus, min(ADOPT_FOR, turn.policy.max_length))
    slot = need.slot(node.name, turn.now)
    return replace(slot, end=room_lasts(turn, node, need, slot.start, slot.end, turn.for_offers().notice_ends))


def next_opening(turn: Turn, node: Node, *, jobs_go_on: bool) -> datetime | None:
    """For a node with nothing available now, which cannot change until a reservation, a job or maintenance ends."""
    turn = turn.for_offers()
    earliest = min([turn.notice_ends, *(reservation.placed.end for reservation in turn.state.active_on(node.name))])
    earliest = min([earliest, *(w.end for w in turn.state.maintenance.tagged(node.name) if w.end > turn.now)])
    slot = first_fit(turn, node, _long_job(turn, 1), earliest, turn.now + turn.policy.horizon, jobs_go_on=jobs_go_on)
    return slot.start if slot else None


def _long_job(turn: Turn, gpus: int) -> Need:
    return Need(NOBODY, gpus, turn.policy.short_job + MINUTE)
