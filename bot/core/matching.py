"""Which of the cluster's GPUs a filter lets through."""

from collections.abc import Iterable

from bot.core.filters import Filter, miss
from bot.core.node import Node
from bot.core.refusals import NoMatch
from bot.core.state import Turn


def in_group(turn: Turn, node: str, wanted: Filter) -> bool:
    return wanted.group is None or wanted.group in turn.policy.groups_of(node)


def models_for(turn: Turn, node: Node, wanted: Filter) -> list[str | None]:
    """The keys of `node.models` that will do, humblest first."""
    if not wanted:
        return list(node.models)
    if not in_group(turn, node.name, wanted):
        return []
    return [model for model, spec in node.specs.items() if miss(wanted, spec) is None]


def matching(turn: Turn, nodes: list[Node], wanted: Filter, verb: str, named: str | None) -> list[Node]:
    """Refuses if there are none."""
    found = [node for node in nodes if models_for(turn, node, wanted)] if wanted else nodes
    if wanted and not found:
        raise NoMatch(verb, wanted, named)
    return found


def most_of_one_model(turn: Turn, node: Node, wanted: Filter, out: set[int] | None = None) -> int:
    return max((len(set(node.healthy_of(m)) - (out or set())) for m in models_for(turn, node, wanted)), default=0)


def up_to(enough: int, sizes: Iterable[int]) -> int:
    """The largest, or 0. It looks no further once one is enough."""
    most = 0
    for size in sizes:
        if (most := max(most, size)) >= enough:
            break
    return most
