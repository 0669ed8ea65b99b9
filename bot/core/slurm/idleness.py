"""Allocated GPUs that nothing computes on. Only a node's own agent can tell, and it numbers GPUs in its own way."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from bot.core.clock import HOUR, MINUTE
from bot.core.node import Node
from bot.core.slurm.records import Cluster, SlurmNode
from bot.core.state import Turn

IDLE_FOR = HOUR
_AN_AGENT_RECALLS = MINUTE  # computing, and processes that have gone


class Lull(NamedTuple):
    """A time in which one account's jobs on a node have not used all their GPUs."""

    node: str
    account: str
    jobs: tuple[str, ...]
    gpus: int
    used: frozenset[int]  # at any time since it began, so that jobs that take turns are not idle
    since: datetime
    seen_at: datetime

    @property
    def idle(self) -> int:
        return self.gpus - len(self.used)


def lulls(turn: Turn, cluster: Cluster, earlier: list[Lull]) -> list[Lull]:
    """`earlier` is what the last look found. Any doubt ends a lull."""
    before = {lull[:4]: lull for lull in earlier if turn.now - lull.seen_at <= _AN_AGENT_RECALLS}
    found = []
    for agent in turn.state.slurm_agents:
        node = cluster.nodes.get(agent.name)
        for lull in _on(turn, node, agent) if node and _can_tell(turn, node, agent) else ():
            begun = before.get(lull[:4], lull)
            longer = begun._replace(used=begun.used | lull.used, seen_at=turn.now)
            found.append(longer if longer.idle > 0 else lull)
    return found


def _can_tell(turn: Turn, node: SlurmNode, agent: Node) -> bool:
    is_fresh = agent.known and agent.heard_at is not None and turn.now - agent.heard_at <= _AN_AGENT_RECALLS
    has_doubts = any(trouble.gone_at is None for trouble in agent.troubles)
    return is_fresh and not has_doubts and len(agent.healthy) == len(agent.gpus) == len(node.seats)


def _on(turn: Turn, node: SlurmNode, agent: Node) -> Iterator[Lull]:
    jobs: dict[str, list[str]] = defaultdict(list)
    for seat in node.seats:
        if seat.job:
            jobs[seat.job.account].append(seat.job.id)
    at_work = [held for held in agent.holdings if held.left_at or not held.idle_since]
    for account, ids in jobs.items():
        # Work under a name that has no job here could be anyone's: a container's root, say.
        used = frozenset(held.gpu for held in at_work if held.account == account or held.account not in jobs)
        if len(used) < len(ids) and not turn.is_exempt(account):
            yield Lull(node.name, account, tuple(dict.fromkeys(ids)), len(ids), used, turn.now, turn.now)


def worth_telling(turn: Turn, found: list[Lull]) -> dict[str, list[Lull]]:
    """By person. Like any nudge, it waits for waking hours."""
    ripe: dict[str, list[Lull]] = defaultdict(list)
    if found and not turn.state.lab.paused and turn.policy.after_waking(turn.now) <= turn.now:
        for lull in found:
            if lull.since + IDLE_FOR <= turn.now and (link := turn.state.links.get(lull.account)):
                ripe[link.person].append(lull)
    return ripe
