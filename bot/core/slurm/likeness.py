"""Slurm's nodes in the likeness of the lab's own, for pages that only draw them."""

from bot.core.node import Gpu, Node
from bot.core.slurm.records import SlurmNode
from bot.core.slurm.room import clusters_for
from bot.core.slurm.tracking import is_known
from bot.core.state import Turn


def slurm_nodes(turn: Turn) -> list[SlurmNode]:
    return [node for cluster in clusters_for(turn, None) for node in cluster.nodes.values()]


def as_node(turn: Turn, node: SlurmNode) -> Node:
    login = clusters_for(turn, node.name.lower())[0].login
    allocation, agent = turn.state.allocations.get(node.name), turn.state.slurm_agents[login]
    return Node(
        node.name,
        "",
        None if is_known(turn.state, login) else agent.unknown_since or turn.now,
        gpus=tuple(Gpu(seat.number, None, seat.type) for seat in node.seats),
        holdings=allocation.holdings if allocation else (),
    )
