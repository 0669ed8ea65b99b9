"""Which nodes of a large cluster are worth a search, and in what order.

A sketch of a node leaves out much that takes room, and counts nothing that does not. So no slot there can rank above
the hope that it gives. Whether anything fits is left to `capacity.py`.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from bot.core.bursts import totals
from bot.core.capacity import NOBODY, Need, UnreservedUse, first_within_limit
from bot.core.clock import FOREVER, MINUTE
from bot.core.memo import Memo
from bot.core.node import Node
from bot.core.reservation import Reservation
from bot.core.state import Turn, name_order
from bot.core.usage import basis_of

FEW_NODES = 16  # so many are as quickly searched as sketched
_EPOCH, _TICK = datetime(1, 1, 1, tzinfo=UTC), timedelta.resolution
_MINUTE, _NEVER = MINUTE // _TICK, (FOREVER - _EPOCH) // _TICK
_Stretch = tuple[int, int, int]  # from when, until when, and how many GPUs long reservations have


class Rank(NamedTuple):
    """Of a slot. The least is the best."""

    start: datetime
    depends_on_jobs: bool
    is_away: bool  # from where its owner last held a GPU
    booked: timedelta  # by others over its span, times their GPUs
    name: str


class _Sketch(NamedTuple):
    """Times are in ticks, since whole numbers are quicker."""

    size: int
    spare: int
    stretches: list[_Stretch]
    jobs: int  # the GPUs in unreserved use that no reservation here could adopt
    holders: tuple[str | None, ...]  # whose they are


_BLANK = _Sketch(_NEVER, 0, [], 0, ())
_SKETCHES, _STRETCHES = Memo[_Sketch](), Memo[list[_Stretch]]()


def prospects(
    turn: Turn, need: Need, nodes: list[Node], earliest: datetime, latest: datetime, home: str | None
) -> Iterator[tuple[Rank, Node]]:
    """The nodes that may have room, each with a rank that nothing on it can beat, best first."""
    length, last, jobs_end, now = need.length // _TICK, _ticks(latest), _ticks(turn.notice_ends), _ticks(turn.now)
    changing = {r.slot.node for r in map(turn.state.reservations.get, need.lifted) if r and r.slot}
    is_long = need.length > turn.policy.short_job
    opens: dict[tuple[str, ...], int] = {}  # nodes in the same groups share a limit
    by_start: dict[int, list[tuple[Node, _Sketch, int, int]]] = defaultdict(list)
    for node in nodes:
        if (groups := turn.policy.groups_of(node.name)) not in opens:
            is_shared = turn.policy.limit_per == "cluster"
            opens[groups] = _ticks(first_within_limit(turn, node, need, earliest) if is_shared else earliest)
        sketch = _BLANK if node.name in changing else sketch_of(turn, node)
        room = sketch.size - need.gpus
        if is_long and room >= 0:
            room = max(room - sketch.spare, 0 if need.approved else -1)
        jobs = 0 if need.owner in sketch.holders else sketch.jobs
        if room >= 0 and (start := _first_gap(sketch, room, jobs, jobs_end, opens[groups], last, length)) <= last:
            by_start[start].append((node, sketch, room, jobs))
    for start in sorted(by_start):
        end, hopes = start - start % _MINUTE + length, []
        for place, (node, sketch, room, jobs) in enumerate(by_start[start]):
            peak, booked = _during(sketch, start, end)
            depends = now <= start < end and peak + jobs > room
            hopes.append((depends, node.name != home, booked, name_order(node.name), place))
        for depends, is_away, booked, name, place in sorted(hopes):
            yield Rank(_EPOCH + start * _TICK, depends, is_away, booked * _TICK, name), by_start[start][place][0]


def sketch_of(turn: Turn, node: Node) -> _Sketch:
    return _SKETCHES.get(node.name, basis_of(turn, node), _sketch, turn, node)


def _first_gap(sketch: _Sketch, room: int, jobs: int, jobs_end: int, start: int, last: int, length: int) -> int:
    end = start - start % _MINUTE + length
    for begins, ends, load in sketch.stretches:
        if begins >= end:
            break
        if ends > start and load + jobs > room and start < end:
            if load <= room:
                if begins >= jobs_end or start >= jobs_end:
                    continue
                ends = min(ends, jobs_end)
            if ends > last:
                return ends
            start, end = ends, ends - ends % _MINUTE + length
    return start


def _during(sketch: _Sketch, start: int, end: int) -> tuple[int, int]:
    """The peak of its load, and the sum."""
    peak = booked = 0
    for begins, ends, load in sketch.stretches:
        if begins >= end:
            break
        if ends > start and load:
            peak = load if load > peak else peak
            booked += load * ((ends if ends < end else end) - (begins if begins > start else start))
    return peak, booked


def _sketch(turn: Turn, node: Node) -> _Sketch:
    reservations = turn.state.reservations_on(node.name)
    short_job, owners, healthy = turn.policy.short_job, {r.owner for r in reservations}, set(node.healthy)
    jobs = [
        (holder, gpus)
        for model in node.models
        for holder, gpus in UnreservedUse(turn, node, NOBODY, model).gpus_by_holder.items()
        if holder not in owners
    ]
    return _Sketch(
        len(healthy),
        0 if turn.state.maintenance.tagged(node.name) else turn.spare_on(node),  # what is left may be approved whole
        _STRETCHES.get(node.name, (reservations, short_job), _stretches, reservations, short_job),
        len(healthy.intersection(gpu for _, gpus in jobs for gpu in gpus)),
        tuple(holder for holder, _ in jobs),
    )


def _stretches(reservations: Iterable[Reservation], short_job: timedelta) -> list[_Stretch]:
    long = [r.placed for r in reservations if r.placed.length > short_job]
    edges = [(0, 0), *((_ticks(moment), load) for moment, load in totals(long)), (_NEVER, 0)]
    return [(begins, ends, load) for (begins, load), (ends, _) in pairwise(edges)]


def _ticks(moment: datetime) -> int:
    return (moment - _EPOCH) // _TICK
