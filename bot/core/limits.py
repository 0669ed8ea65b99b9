"""How many GPUs someone may have without asking. The planner and the breach rules both go by `limit_of`."""

from datetime import timedelta
from typing import NamedTuple

from bot.core.policy import Tier
from bot.core.state import Turn


class Limit(NamedTuple):
    scope: str | None  # one holder's GPUs add up over the nodes for which this is the same
    gpus: int
    burst_gpus: int  # never below `gpus`
    burst_for: timedelta

    @property
    def has_burst(self) -> bool:
        return self.burst_gpus > self.gpus

    def lasting(self, length: timedelta) -> int:
        return self.burst_gpus if length <= self.burst_for else self.gpus


def limit_of(turn: Turn, holder: str, node: str | None) -> Limit:
    """With no node: on the nodes that no tier singles out."""
    policy, scope = turn.policy, None
    gpus, burst_gpus, burst_for = policy.max_gpus, policy.burst_gpus, policy.burst_for
    if policy.tiers and (tier := tier_for(turn, holder, node)):
        gpus = gpus if tier.max_gpus is None else tier.max_gpus
        burst_gpus = burst_gpus if tier.burst_gpus is None else tier.burst_gpus
        scope, burst_for = tier.group, tier.burst_for or burst_for
    return Limit(node if policy.limit_per == "node" else scope, gpus, max(gpus, burst_gpus), burst_for)


def add_up(turn: Turn, holder: str, node: str | None, other: str | None) -> bool:
    """Whether this holder's GPUs on the two nodes count towards the same limit."""
    if node == other or (turn.policy.limit_per == "cluster" and not turn.policy.tiers):
        return True
    return limit_of(turn, holder, node).scope == limit_of(turn, holder, other).scope


def tier_for(turn: Turn, holder: str, node: str | None) -> Tier | None:
    """The first that covers both."""
    person, groups = turn.state.people.get(holder), turn.policy.groups_of(node) if node else ()
    names = [person.id.lower(), (person.sign_in or "").lower()] if person else []
    theirs = (tier for tier in turn.policy.tiers.values() if tier.people is None or not tier.people.isdisjoint(names))
    return next((tier for tier in theirs if tier.group in (None, *groups)), None)
