"""Which of Slurm's GPUs a job could have now, and who is queued for them."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from bot.core.node import Holding
from bot.core.slurm.hardware import is_slice, suits
from bot.core.slurm.records import Cluster, Partition, QueuedJob, SlurmNode, Wish
from bot.core.slurm.tracking import is_known
from bot.core.state import Turn

# A job that waits for any other reason, such as a hold or its owner's limit, is not next in line.
_IN_LINE = (None, "Priority", "Resources")


class Room(NamedTuple):
    """Of one node's GPUs, those that were asked about."""

    node: SlurmNode
    types: tuple[str | None, ...]
    gpus: int
    free: int

    @property
    def in_service(self) -> int:
        drained = sum(seat.drained and seat.type in self.types for seat in self.node.seats)
        return 0 if self.node.out else self.gpus - drained


def clusters_for(turn: Turn, place: str | None) -> list[Cluster]:
    """In the order of the settings. One that has not been read yet is empty."""
    every = [turn.state.clusters.get(login) or Cluster(login) for login in turn.policy.slurm]
    return [cluster for cluster in every if place in (None, cluster.login) or place in cluster.nodes]


def named_in(text: str | None) -> list[str]:
    return [name.strip() for name in text.split(",")] if text else []


def partitions_named(turn: Turn, login: str) -> set[str]:
    rules = turn.policy.slurm[login]
    tables = rules, *rules.groups.values(), *rules.tiers.values()
    return {name for table in tables for name in named_in(table.partition) + named_in(table.preemptible_partition)}


def open_partitions(turn: Turn, cluster: Cluster) -> dict[str, Partition]:
    """A restricted one counts only if the settings name it."""
    named = partitions_named(turn, cluster.login)
    return {name: p for name, p in cluster.partitions.items() if p.up and (name in named or not p.restricted)}


def rooms(turn: Turn, cluster: Cluster, wish: Wish, *, with_room: bool = False) -> list[Room]:
    nodes = [cluster.nodes[wish.place]] if wish.place and wish.place in cluster.nodes else cluster.nodes.values()
    if with_room:
        nodes = [node for node in nodes if any(node.unallocated.values())]
    partitions = open_partitions(turn, cluster).keys() if is_known(turn.state, cluster.login) else ()
    return list(rooms_on(turn, nodes, wish, partitions))


def rooms_on(turn: Turn, nodes: Iterable[SlurmNode], wish: Wish, partitions: Collection[str]) -> Iterator[Room]:
    for node in nodes:
        if types := tuple(kind for kind in node.installed if suits(turn, wish.hardware, node, kind)):
            is_open = any(name in partitions for name in node.partitions)
            yield room_for(turn, node, types) if is_open else room_for(turn, node, types)._replace(free=0)


def room_for(turn: Turn, node: SlurmNode, types: tuple[str | None, ...]) -> Room:
    free = 0 if node.out or node.is_starved or node.is_planned else sum(map(node.unallocated.__getitem__, types))
    if free and (agent := turn.state.slurm_agents.get(node.name.lower())) and agent.known:
        free = max(0, free - (len(agent.gpus) - len(agent.healthy)) - _used_behind_slurms_back(node, agent.holdings))
    return Room(node, types, sum(map(node.installed.__getitem__, types)), free)


def narrowed(turn: Turn, room: Room, kind: str | None) -> Room:
    """To one of its types."""
    return room if len(room.types) == 1 else _part(turn, room, (kind,))


def _part(turn: Turn, room: Room, types: tuple[str | None, ...]) -> Room:
    part = room_for(turn, room.node, types)
    return part._replace(free=min(part.free, room.free))


def whole(turn: Turn, found: list[Room]) -> list[Room]:
    """Without their MIG slices."""
    kept = ((room, tuple(kind for kind in room.types if not is_slice(kind))) for room in found)
    return [room if types == room.types else _part(turn, room, types) for room, types in kept if types]


def _used_behind_slurms_back(node: SlurmNode, holdings: Iterable[Holding]) -> int:
    busy = {held.gpu for held in holdings if held.left_at is None}
    return max(0, len(busy) - sum(seat.allocated for seat in node.seats))


def queued_for(cluster: Cluster, found: Collection[Room]) -> list[QueuedJob]:
    """Slurm does not say which features a job needs, so some of these may be waiting for other nodes."""
    kinds = {(room.node.partitions, room.types) for room in found}
    places = {(name, kind) for partitions, types in kinds for name in partitions for kind in (None, *types)}
    in_line = (job for job in cluster.queued if job.reason in _IN_LINE)
    return [job for job in in_line if any((name, job.gpu_type) in places for name in job.partitions)]
