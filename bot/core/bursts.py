"""The rest between two of a person's bursts, without which they would add up to a long one."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

from bot.core.limits import Limit, add_up
from bot.core.reservation import Slot
from bot.core.state import Turn
from bot.core.usage import uses_on

Span = tuple[datetime, datetime]


def rests(turn: Turn, owner: str, node: str, limit: Limit, booked: list[Slot]) -> list[Span]:
    """In order and apart, the times around the owner's booked and running bursts in which only the limit holds."""
    spans: list[Span] = []
    for begins, ends in above(limit.gpus, booked):
        spans += (begins - limit.burst_for, begins), (ends, ends + limit.burst_for)
    if len(ages := _held_since(turn, owner, node)) > limit.gpus:
        ends = max(ages[limit.gpus] + limit.burst_for, turn.now)
        spans.append((ends, ends + limit.burst_for))
    merged: list[Span] = []
    for begins, ends in sorted(spans):
        if merged and begins <= merged[-1][1]:
            begins, ends = merged[-1][0], max(ends, merged.pop()[1])
        merged.append((begins, ends))
    return merged


def totals(slots: list[Slot]) -> Iterator[tuple[datetime, int]]:
    """Each instant at which their sum may change, with the sum from then on."""
    changes: dict[datetime, int] = defaultdict(int)
    for slot in slots:
        changes[slot.start] += slot.gpus
        changes[slot.end] -= slot.gpus
    total = 0
    for moment in sorted(changes):
        total += changes[moment]
        yield moment, total


def above(most: float, slots: list[Slot]) -> Iterator[Span]:
    since = None
    for moment, total in totals(slots):
        if total > most:
            since = since or moment
        elif since:
            yield since, moment
            since = None


def _held_since(turn: Turn, owner: str, node: str) -> list[datetime]:
    nodes = (
        other for other in turn.state.nodes_held_by(owner) if other.known and add_up(turn, owner, other.name, node)
    )
    uses = (use for other in nodes for use in uses_on(turn, other, departed_too=True))
    return sorted(use.since for use in uses if use.holder == owner and not turn.is_exempt(use.account))
