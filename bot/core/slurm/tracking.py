"""Which nodes are Slurm's, whether its cluster is known, and who holds its GPUs for history's sake."""

from dataclasses import replace
from datetime import datetime

from bot.core.clock import FOREVER
from bot.core.liveness import check_liveness
from bot.core.node import Node
from bot.core.occupancy import forget_departed
from bot.core.slurm.records import Allocation, Cluster
from bot.core.state import State, Turn
from bot.core.table import Table
from bot.core.tally import seconds


def set_agents_apart(turn: Turn) -> None:
    """At start-up, when both tables have every node that has a token. One that is still booked stays the lab's."""
    state = turn.state
    for node in state.slurm_agents:
        if turn.policy.is_slurms(node.name) and not _is_in_use(state, node.name):
            state.nodes.remove(node.name)
            state.slurm_agents.put(replace(node, unknown_since=node.unknown_since or state.lab.up_at or turn.now))
        else:
            state.slurm_agents.remove(node.name)


def _is_in_use(state: State, name: str) -> bool:
    if any(table.tagged(name) for table in (state.runs, state.maintenance)):
        return True
    named = [(r.place or r.request).node for r in state.reservations]
    named += (node for watch in state.watches for node in (watch.node, watch.found_on))
    named += (held.node for episode in state.episodes for held in episode.evidence.held)
    return name in named or any(episode.node == name for episode in state.episodes)


def table_of(turn: Turn, name: str) -> Table[Node]:
    """The one that has this node, or would take it."""
    state = turn.state
    return state.slurm_agents if turn.policy.is_slurms(name) and not state.nodes.get(name) else state.nodes


def is_known(state: State, login: str) -> bool:
    agent = state.slurm_agents.get(login)
    return agent is not None and agent.known and state.clusters.get(login) is not None


def is_unread(state: State, login: str) -> bool:
    """Since the bot started, so that not even its nodes' names are known."""
    return state.clusters.get(login) is None


def look(turn: Turn, name: str, started_at: datetime) -> datetime:
    """At a login node or at a compute node's agent. Says when to look again."""
    state, due = turn.state, FOREVER
    if agent := state.slurm_agents.get(name):
        # Slurm sees to its own nodes, so only a whole cluster's silence is news.
        agent, due = check_liveness(turn if name in turn.policy.slurm else replace(turn, notices=[]), agent, started_at)
        agent, lapses = forget_departed(turn, agent)
        state.slurm_agents.put(agent)
        due = min(due, lapses)
    if (agent is None or name in turn.policy.slurm) and not is_known(state, name):
        for allocation in state.allocations:
            if allocation.login == name:
                state.allocations.remove(allocation.key)
    return due


def note_allocations(turn: Turn, cluster: Cluster) -> None:
    """Only as exact as the pause between two readings. GPUs that are out of service count neither way."""
    table, now = turn.state.allocations, seconds(turn.now)
    gone = {allocation.node: allocation for allocation in table if allocation.login == cluster.login}
    for node in cluster.nodes.values():
        held = [(seat.number, seat.job and seat.job.account) for seat in node.seats if seat.allocated]
        gpus = len(held) + (0 if node.out else sum(node.unallocated.values()))
        earlier = gone.pop(node.name, None)
        if earlier is None or earlier.gpus != gpus:
            earlier = Allocation(node.name, cluster.login, gpus, now, ())
        since = {(gpu, account): start for gpu, account, start in earlier.held}
        if earlier.start == now or list(since) != held:
            table.put(replace(earlier, held=tuple((*seat, since.get(seat, now)) for seat in held)))
    for name in gone:
        table.remove(name)
