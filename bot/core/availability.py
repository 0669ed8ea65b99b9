"""What `/free` says of a node."""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import datetime

from bot.core.capacity import NOBODY, Need, crowded_spans, first_fit, room_lasts
from bot.core.clock import FOREVER, HOUR, MINUTE
from bot.core.filters import ANY, Filter
from bot.core.matching import models_for
from bot.core.memo import Memo
from bot.core.node import Node
from bot.core.reservation import Slot
from bot.core.room import ASK_AHEAD
from bot.core.state import Turn
from bot.core.usage import Use, basis_of, in_service_until, kept_for_runs, usable_on, uses_of, uses_on

ADOPT_FOR = 6 * HOUR


@dataclass(frozen=True, slots=True)
class Availability:
    node: Node
    uses: list[Use]
    idle: list[int]
    promised: set[int]  # idle, but picked for an active reservation
    available: int
    in_service_until: dict[int, datetime]
    by_model: dict[str | None, int]  # each alone, since they share the spare

    @property
    def unpromised(self) -> list[int]:
        """Those that stay in service longest come first."""
        found = [index for index in self.idle if index not in self.promised]
        return sorted(found, key=lambda index: self.in_service_until.get(index, FOREVER), reverse=True)

    def of_one_model(self, count: int) -> list[int]:
        """Up to so many that are available: of the humblest model that has them, or else that has the most."""
        model = max(self.by_model, key=lambda each: min(count, self.by_model[each]))
        alike = self.node.healthy_of(model)
        return [index for index in self.unpromised if index in alike][: min(count, self.by_model[model])]


_OF_ALL_MODELS = Memo[Availability]()


def availability(turn: Turn, node: Node, wanted: Filter = ANY) -> Availability:
    """Only GPUs that match are idle or available."""
    free = _OF_ALL_MODELS.get(node.name, basis_of(turn, node), _of_all_models, turn, node)
    if free.node is not node:  # it has reported since
        free = Availability(
            node, free.uses, free.idle, free.promised, free.available, free.in_service_until, free.by_model
        )
    if wanted is ANY or len(models := models_for(turn, node, wanted)) == len(free.by_model):
        return free
    by_model = {model: free.by_model[model] for model in models}
    idle = [index for index in free.idle if node.model_of(index) in models]
    available = min(free.available, sum(by_model.values()))
    return replace(free, idle=idle, promised=free.promised.intersection(idle), available=available, by_model=by_model)


def _of_all_models(turn: Turn, node: Node) -> Availability:
    uses, idle, active = uses_on(turn, node), usable_on(turn, node), turn.state.active_on(node.name)
    promised = {index for reservation in active for index in reservation.indices}.union(kept_for_runs(turn, node))
    promised.intersection_update(idle)

    def left_of(model: str | None) -> int:
        gpus = set(node.healthy_of(model))
        reserved = sum(reservation.gpus for reservation in active if model in (None, reservation.placed.model))
        not_yet_used = reserved - sum(use.covered for use in uses if model is None or use.gpu in gpus)
        return max(0, len(gpus.intersection(idle)) - max(not_yet_used, len(promised & gpus)))

    left = {model: left_of(model) for model in node.models}
    in_all = sum(left.values())
    if None not in left and any(reservation.placed.model is None for reservation in active):
        in_all = min(in_all, left_of(None))
    most = max(0, in_all - turn.spare_on(node))
    by_model = {model: min(most, left[model]) for model in left}
    return Availability(node, uses, idle, promised, most, in_service_until(turn, node), by_model)


def available_until(turn: Turn, free: Availability) -> datetime | None:
    """When a reservation or maintenance first needs one of the GPUs that are available now."""
    needs = [_long_job(turn, min(count, free.available), model) for model, count in free.by_model.items() if count]
    if None not in free.by_model or not needs:
        needs.append(_long_job(turn, free.available))
    spans = (crowded_spans(turn, free.node, need, turn.now, FOREVER, FOREVER) for need in needs)
    firsts = (next((span.begins for span in each if span.begins > turn.now), None) for each in spans)
    return min(filter(None, firsts), default=None)


def lasting(turn: Turn, node: Node, model: str | None) -> int:
    """How many of a model are available beyond the gap between two jobs of a loop, and not about to be reserved."""
    if not node.known:
        return 0
    between_jobs = {held.gpu for held in node.holdings if held.left_at}
    free = availability(turn, node)
    most = free.by_model[model] - len(between_jobs.intersection(free.unpromised, node.healthy_of(model)))
    if most <= 0:
        return 0
    spans = crowded_spans(turn, node, _long_job(turn, most, model), turn.now, turn.now + ASK_AHEAD, FOREVER)
    return max(0, most - max((span.excess for span in spans), default=0))


def adoptable(turn: Turn, holder: str, node: Node) -> Slot | None:
    """A reservation that would cover this holder's unreserved jobs here. It is empty if none would fit."""
    held = Counter(node.model_of(use.gpu) for use in uses_of(turn, holder, node) if node.known and not use.covered)
    if not held:
        return None
    model, gpus = held.most_common(1)[0]
    need = Need(holder, gpus, min(ADOPT_FOR, turn.policy.max_length), model=model)
    slot = need.slot(node.name, turn.now)
    return replace(slot, end=room_lasts(turn, node, need, slot.start, slot.end, turn.for_offers().notice_ends))


def next_opening(turn: Turn, free: Availability, *, jobs_go_on: bool) -> datetime | None:
    """For a node with nothing available now, which cannot change until a reservation, a job or maintenance ends."""
    turn, node = turn.for_offers(), free.node
    earliest = min([turn.notice_ends, *(reservation.placed.end for reservation in turn.state.active_on(node.name))])
    earliest = min([earliest, *(w.end for w in turn.state.maintenance.tagged(node.name) if w.end > turn.now)])
    needs, latest = (_long_job(turn, 1, model) for model in free.by_model), turn.now + turn.policy.horizon
    slots = (first_fit(turn, node, need, earliest, latest, jobs_go_on=jobs_go_on) for need in needs)
    return min((slot.start for slot in slots if slot), default=None)


def _long_job(turn: Turn, gpus: int, model: str | None = None) -> Need:
    return Need(NOBODY, gpus, turn.policy.short_job + MINUTE, model=model)
