"""Whether a node is reporting, and telling the admins when it is not."""

from dataclasses import replace
from datetime import datetime

from bot.core.clock import FOREVER, MINUTE
from bot.core.node import Node
from bot.core.notices import NodeNotice
from bot.core.state import Turn

DOWN_AFTER_STALE_FOR = 5 * MINUTE


def forget_liveness(turn: Turn) -> None:
    """At start-up: what was stored may be long out of date, so no node is judged until it reports."""
    for node in turn.state.nodes:
        turn.state.nodes.put(replace(node, unknown_since=node.unknown_since or turn.now))


def is_revoked(node: Node) -> bool:
    return not node.token_hash


def check_liveness(turn: Turn, node: Node, started_at: datetime) -> tuple[Node, datetime]:
    stale_after = turn.policy.stale_after
    if node.known and node.heard_at and turn.now >= node.heard_at + stale_after:
        node = replace(node, unknown_since=node.heard_at)
    if node.unknown_since is None:
        if node.reported_down:
            node = replace(node, reported_down=False)
            turn.notices.append(NodeNotice("node_up", turn.admins, node))
        return node, (node.heard_at or turn.now) + stale_after
    if node.reported_down or not (node.heard_at or node.problem):  # an agent that is not set up yet is no news
        return node, FOREVER
    down_at = max(node.unknown_since + DOWN_AFTER_STALE_FOR, started_at) + stale_after
    if turn.now < down_at:
        return node, down_at
    node = replace(node, reported_down=True)
    if not is_revoked(node):  # the admins' own doing is no news to them
        turn.notices.append(NodeNotice("node_down", turn.admins, node))
    return node, FOREVER
