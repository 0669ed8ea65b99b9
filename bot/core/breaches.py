"""Whether one holder is over the limit or has the last spare."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from bot.core.clock import FOREVER
from bot.core.episodes import Finding, follow, open_episode
from bot.core.limits import limit_of
from bot.core.model import Evidence, HeldGpu
from bot.core.node import Node, Shortage
from bot.core.notices import NodeNotice
from bot.core.people import require_admin
from bot.core.spare import is_short
from bot.core.state import Turn
from bot.core.usage import allowance, idle_on, uses_of


class _Cap(NamedTuple):
    held: list[HeldGpu]
    allowed: int
    counts_after: timedelta


def judge(turn: Turn, holder: str) -> datetime:
    """Follow each of this holder's breaches, and say when one can next begin or move on."""
    nodes = {node.name: node for node in turn.state.nodes_held_by(holder)}
    held = [
        HeldGpu(node.name, use.gpu, use.since, use.idle)
        for node in nodes.values()
        for use in uses_of(turn, holder, node)
        if not turn.is_exempt(use.account)
        and not (
            (holder in turn.policy.admins or use.account == "root") and use.gpu in turn.out_of_service(node)
        )  # such as a stress test
    ]
    held.sort(key=lambda gpu: gpu.since)
    caps = list(_caps(turn, holder, held))
    due = [when for cap in caps for gpu in cap.held if (when := gpu.since + cap.counts_after) > turn.now]

    due.append(follow(turn, "over_limit", holder, None, _over_limit(turn, nodes, caps)))
    episode = open_episode(turn, "over_limit", holder, None)
    told_enough = episode is not None and not episode.cleared  # also between two jobs, or while a node is silent

    with_episodes = [episode.node for episode in turn.state.episodes.tagged(holder) if episode.node]
    for name in dict.fromkeys([*nodes, *with_episodes]):
        node = turn.state.nodes[name]
        here = tuple(gpu for gpu in held if gpu.node == name)
        shortage = _blamed_on(turn, holder, node) if here and is_short(turn, node) else None
        finding: Finding = "absent"
        if not node.known or (shortage and told_enough):
            finding = "unknown"
        elif shortage and shortage.kind == "last_spare":
            finding = Evidence(here, allowance(turn, holder, name), (name,))
        elif shortage and not shortage.told and not turn.state.lab.paused:
            told = turn.state.nodes.put(replace(node, shortage=replace(shortage, told=True)))
            turn.notices.append(NodeNotice("make_room", (holder,), told))
        due.append(follow(turn, "last_spare", holder, name, finding))
    return min(due, default=FOREVER)


def set_paused(turn: Turn, admin: str, paused: bool) -> None:
    require_admin(turn, admin)
    turn.state.labs.put(replace(turn.state.lab, paused=paused))


def _caps(turn: Turn, holder: str, held: list[HeldGpu]) -> Iterator[_Cap]:
    by_scope: dict[str | None, list[HeldGpu]] = defaultdict(list)
    for gpu in held:
        by_scope[limit_of(turn, holder, gpu.node).scope].append(gpu)
    for gpus in by_scope.values():
        node, grace = gpus[0].node, turn.policy.limit_grace
        limit = limit_of(turn, holder, node)
        if limit.has_burst:
            yield _Cap(gpus, allowance(turn, holder, node), limit.burst_for + grace)
        yield _Cap(gpus, max(allowance(turn, holder, node), limit.burst_gpus), grace)


def _over_limit(turn: Turn, nodes: dict[str, Node], caps: list[_Cap]) -> Finding:
    finding: Finding = "absent"
    for gpus, allowed, counts_after in caps:
        seen, ripe = tuple(gpu for gpu in gpus if nodes[gpu.node].known), turn.now - counts_after
        if sum(gpu.since <= ripe for gpu in seen) > allowed:
            used = (nodes[name] for name in dict.fromkeys(gpu.node for gpu in seen))
            return Evidence(seen, allowed, tuple(n.name for n in used if len(idle_on(n)) < turn.spare_on(n)))
        if sum(gpu.since <= ripe for gpu in gpus) > allowed:
            finding = "unknown"  # it turns on a silent node, which neither accuses nor clears anyone
    return finding


def _blamed_on(turn: Turn, holder: str, node: Node) -> Shortage | None:
    shortage = node.shortage
    return shortage if shortage and shortage.account and turn.state.holder_of(shortage.account) == holder else None
