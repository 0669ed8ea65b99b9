"""When a node has room: the one definition of "fits"."""

import math
from bisect import insort
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from heapq import merge
from operator import itemgetter
from typing import NamedTuple

from bot.core import bursts
from bot.core.clock import FOREVER, floor_minute
from bot.core.downtime import out_at
from bot.core.filters import ANY, Filter
from bot.core.limits import add_up, limit_of
from bot.core.matching import models_for
from bot.core.node import Node
from bot.core.reservation import Claim, Reservation, Slot
from bot.core.state import START, Turn
from bot.core.usage import takers_of

NOBODY = ""
_ALWAYS = datetime.min.replace(tzinfo=UTC)
_WHEN = itemgetter(0)

Booking = tuple[str, Slot]  # with its owner
# A slot's part in all reserved GPUs, in long-reserved GPUs, in the asker's own, and in those of the model asked for.
_Weights = tuple[int, int, int, int]
_Step = tuple[datetime, str, str | None, int, int, int, int]  # when, whose, which model, and the change in each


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
    wanted: Filter = ANY
    model: str | None = None

    def slot(self, node: str, start: datetime) -> Slot:
        # Ending on a whole minute lets the next person book from the time that they read on the card.
        return Slot(node, self.gpus, start, floor_minute(start) + self.length, self.model)


def choices(turn: Turn, node: Node, need: Need) -> list[Need]:
    """The need as one for each of the node's models that will do, humblest first."""
    if not (need.wanted or need.model or node.is_mixed):
        return [need]
    models = models_for(turn, node, need.wanted)
    return [need] if need.model in models else [replace(need, model=model) for model in models]


class UnreservedUse:
    """Today's unreserved use of a node by others than `asker`, who adopts their own jobs."""

    def __init__(self, turn: Turn, node: Node, asker: str, model: str | None = None) -> None:
        uses = takers_of(turn, node) if node.known else []
        if model:
            of_model = node.healthy_of(model)
            uses = [use for use in uses if use.gpu in of_model]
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


def overlapping(reservations: Iterable[Reservation], need: Need, start: datetime, end: datetime) -> list[Reservation]:
    found = [r for r in reservations if (slot := r.slot) and slot.end > start and slot.start < end]
    return [r for r in found if r.key not in need.lifted] if need.lifted else found


def own_during(turn: Turn, node: Node, need: Need, start: datetime, end: datetime) -> list[Reservation]:
    """The asker's reservations that count towards the same limit as the node."""
    own = overlapping(turn.state.reservations_of(need.owner), need, start, end)
    return [r for r in own if add_up(turn, need.owner, r.placed.node, node.name)]


def own_limit(turn: Turn, node: Node, need: Need) -> float:
    if need.owner == NOBODY or need.extra:
        return math.inf
    most = limit_of(turn, need.owner, node.name).lasting(need.length)
    return max(most, need.gpus) if need.approved else most


def rests(turn: Turn, node: Node, need: Need) -> list[bursts.Span]:
    """When this need could be a burst, but for the owner's other bursts."""
    limit = limit_of(turn, need.owner, node.name)
    if need.owner == NOBODY or need.approved or need.extra or limit.lasting(need.length) == limit.gpus:
        return []
    booked = [r.placed for r in own_during(turn, node, need, _ALWAYS, FOREVER)]
    return bursts.rests(turn, need.owner, node.name, limit, booked)


def crowded_spans(
    turn: Turn, node: Node, need: Need, since: datetime, until: datetime, jobs_end: datetime
) -> Iterator[Crowding]:
    """In order, the spans between `since` and `until` with no room, if unreserved use lasts until `jobs_end`."""
    room, long_room, model_room = _room(turn, node, need, ())
    own_room = own_limit(turn, node, need) - need.gpus
    is_in_use = node.holdings or turn.state.runs.tagged(node.name)
    jobs = {
        model: UnreservedUse(turn, node, need.owner if need.model in (None, model) else NOBODY, model)
        for model in (node.models if since < jobs_end and is_in_use else ())
    }

    edges = [jobs_end, FOREVER]
    windows = [window for window in turn.state.maintenance.tagged(node.name) if window.overlaps(since, until)]
    edges += (edge for window in windows for edge in (window.start, window.end))
    steps = _steps(turn, node, need, since, until, edges)
    out: Collection[int] = ()
    reserved: dict[str | None, Counter[str | None]] = {model: Counter() for model in jobs}
    load = long_load = own_load = model_load = 0
    for moment, owner, booked, change, long_change, own_change, model_change in steps:
        if moment > since:
            if windows:
                out = out_at(windows, node, since)
                room, long_room, model_room = _room(turn, node, need, out)
            running = on_model = 0
            if jobs and since < jobs_end:
                for model, use in jobs.items():
                    running += (count := use.count(reserved[model], out))
                    on_model += count if model == need.model else 0
            of_model = model_load + on_model - model_room
            if load + running > room or long_load + running > long_room or of_model > 0 or own_load > own_room:
                yield Crowding(since, moment, max(running + load - room, running + long_load - long_room, of_model))
            if moment >= until:
                return
            since = moment
        if booked in reserved:
            reserved[booked][owner] += change
        load += change
        long_load += long_change
        own_load += own_change
        model_load += model_change


def _room(turn: Turn, node: Node, need: Need, out: Collection[int]) -> tuple[int, int, int]:
    """How many GPUs the need leaves for all other load, for long load, and of its model. The spare is the node's."""
    room = len(set(node.healthy).difference(out)) - need.gpus
    model_room = len(set(node.healthy_of(need.model)).difference(out)) - need.gpus if need.model else room
    takes_spare = need.length <= turn.policy.short_job or (need.approved and room == 0)
    return room, room if takes_spare else room - turn.spare_on(node), model_room


def _steps(
    turn: Turn, node: Node, need: Need, since: datetime, until: datetime, edges: list[datetime]
) -> Iterator[_Step]:
    """In order, and only as far as they are read, since the answer is mostly near the start of a long calendar."""
    state, short_job = turn.state, turn.policy.short_job

    def weights(owner: str, slot: Slot) -> _Weights:
        here = slot.gpus if slot.node == node.name else 0
        own = slot.gpus if owner == need.owner and add_up(turn, owner, slot.node, node.name) else 0
        return here, here if slot.end - slot.start > short_job else 0, own, here if slot.model == need.model else 0

    def steps_of(owner: str, slot: Slot) -> tuple[_Step, _Step]:
        load, long_load, own, alike = weights(owner, slot)
        begins = slot.start, owner, slot.model, load, long_load, own, alike
        return begins, (slot.end, owner, slot.model, -load, -long_load, -own, -alike)

    steps: list[_Step] = [(edge, NOBODY, None, 0, 0, 0, 0) for edge in edges]
    for booking in need.planned:
        steps += steps_of(*booking)
    for begins, ends in rests(turn, node, need):
        limit = limit_of(turn, need.owner, node.name)
        barred = limit.burst_gpus - limit.gpus
        steps += (begins, NOBODY, None, 0, 0, barred, 0), (ends, NOBODY, None, 0, 0, -barred, 0)
    for reservation, claim in state.open_claims():
        if reservation.key not in need.lifted:
            rest = Claim(claim.slot, tuple(move for move in claim.moves if move.key not in need.lifted))
            freed = [(move.owner, move.old) for move in rest.moves]
            steps += _held_for_a_claim(rest.bookings(reservation.owner), freed, weights)
    steps.sort(key=_WHEN)
    calendar, own = state.calendar_of(node.name), state.calendar_for(need.owner)
    elsewhere = (r for r in own if r.placed.node != node.name and add_up(turn, need.owner, r.placed.node, node.name))
    for r in merge(calendar, elsewhere, key=START) if own else calendar:
        if (slot := r.placed).start >= until:
            break
        if slot.end > since and r.key not in need.lifted:
            while steps[0][0] < slot.start:
                yield steps.pop(0)
            up, down = steps_of(r.owner, slot)
            yield up
            insort(steps, down, key=_WHEN)
    yield from steps


def _held_for_a_claim(
    taken: list[Booking], freed: list[Booking], weights: Callable[[str, Slot], _Weights]
) -> Iterator[_Step]:
    """A claim may be granted or not, so it holds whatever its plan needs beyond what it would free."""
    signed = [(sign, slot, weights(owner, slot)) for sign, side in ((1, taken), (-1, freed)) for owner, slot in side]
    held = [0, 0, 0, 0]
    for moment in sorted({end for _, slot, weight in signed if any(weight) for end in (slot.start, slot.end)}):
        covering = [(sign, weight) for sign, slot, weight in signed if slot.start <= moment < slot.end]
        before, held = held, [max(0, sum(sign * weight[part] for sign, weight in covering)) for part in range(4)]
        load, long_load, own, alike = (now - was for now, was in zip(held, before, strict=True))
        yield moment, NOBODY, None, load, long_load, own, alike


def room_lasts(turn: Turn, node: Node, need: Need, since: datetime, until: datetime, jobs_end: datetime) -> datetime:
    """The first instant from `since` at which there is no room, or `until` if there is none before that."""
    return next((span.begins for span in crowded_spans(turn, node, need, since, until, jobs_end)), until)


def first_fit(
    turn: Turn, node: Node, need: Need, earliest: datetime, latest: datetime, *, jobs_go_on: bool = False
) -> Slot | None:
    """The first slot that starts between `earliest` and `latest`, both included."""
    jobs_end = FOREVER if jobs_go_on else turn.notice_ends
    spans = crowded_spans(turn, node, need, earliest, need.slot(node.name, latest).end, jobs_end)
    start = _first_gap(spans, need, earliest, latest)
    return need.slot(node.name, start) if start <= latest else None


def first_within_limit(turn: Turn, node: Node, need: Need, earliest: datetime) -> datetime:
    """Nothing fits before this, however empty the node, because of the asker's own reservations."""
    own_room = own_limit(turn, node, need) - need.gpus
    if own_room < 0:
        return FOREVER
    own = [r.placed for r in own_during(turn, node, need, earliest, FOREVER)]
    return _first_gap(bursts.above(own_room, own), need, earliest, FOREVER)


def _first_gap(spans: Iterable[Crowding | bursts.Span], need: Need, start: datetime, latest: datetime) -> datetime:
    end = floor_minute(start) + need.length
    for span in spans:
        if span[0] >= end:
            break
        if (start := span[1]) > latest:
            break
        end = floor_minute(start) + need.length
    return start


def outlasts_jobs(turn: Turn, need: Need, slot: Slot) -> bool:
    """Whether what is left of the slot fits even if today's unreserved use goes on."""
    node, need = turn.state.nodes[slot.node], need if need.model == slot.model else replace(need, model=slot.model)
    return room_lasts(turn, node, need, max(slot.start, turn.now), slot.end, FOREVER) == slot.end
