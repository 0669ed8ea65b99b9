"""From a login node's report to a reading, with times in place of ages and a job for each allocated GPU."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime, timedelta
from itertools import count
from operator import attrgetter

from bot.core.policy import matches
from bot.core.slurm.records import Cluster, Job, Partition, QueuedJob, Seat, SlurmNode
from bot.core.state import name_order
from bot.engine.courtesy import giving_way
from gpudibs_agent.slurm import report as sent

_Shares = list[tuple[Job, sent.Share]]
_STATES = {"maintenance": "under maintenance"}


def cluster_in(
    report: sent.SlurmReport, login: str, now: datetime, patterns: Collection[str] | None, taken: Collection[str]
) -> Cluster:
    """It touches no state, so it can run off the event loop. `taken` are the names that this cluster may not have."""
    read_at = now - timedelta(seconds=report.age_s or 0)

    def after(seconds: int | None) -> datetime | None:
        return None if seconds is None else read_at + timedelta(seconds=seconds)

    running, shares = [], defaultdict(list)
    for each in giving_way(report.running, 100):
        places = tuple([(share.node, share.gpus) for share in each.shares])
        since = read_at - timedelta(seconds=each.age_s)
        running.append(job := Job(each.id, each.user, each.partition, places, since, after(each.left_s)))
        for share in each.shares:
            shares[share.node].append((job, share))
    nodes, others, contested = {}, [], []
    for described in giving_way(sorted(report.nodes, key=lambda node: name_order(node.name)), 20):
        node, name = _node(described, shares[described.name]), described.name.lower()
        is_wanted = patterns is None or matches(name, patterns)
        if is_wanted and name in taken:
            contested.append(node.name)
        if is_wanted and name not in taken and name != login:
            nodes[name] = node
        else:
            others.append(node)
    return Cluster(
        login,
        nodes,
        tuple(others),
        tuple(contested),
        {each.name: _partition(each) for each in report.partitions},
        tuple(running),
        tuple(
            QueuedJob(j.id, j.user, j.partitions, j.gpus, j.gpu_type, j.tasks, j.reason, after(j.starts_in_s))
            for j in report.pending
        ),
        is_cut_short=report.running_total > len(report.running) or report.pending_total > len(report.pending),
        has_private_jobs=report.private_jobs,
    )


def _partition(each: sent.Partition) -> Partition:
    limit = None if each.limit_s is None else timedelta(seconds=each.limit_s)
    return Partition(each.name, each.default, each.up, each.restricted, limit, bool(each.preemptible))


def _node(node: sent.SlurmNode, shares: _Shares) -> SlurmNode:
    installed: dict[str | None, int] = {}
    unallocated = installed.copy()
    for gpus in filter(attrgetter("count"), node.gpus):
        installed[gpus.type] = installed.get(gpus.type, 0) + gpus.count
        unallocated[gpus.type] = unallocated.get(gpus.type, 0) + max(0, gpus.count - gpus.allocated - gpus.drained)
    out = (
        None if node.state == "usable" else ": ".join(filter(None, [_STATES.get(node.state, node.state), node.reason]))
    )
    is_starved = not (node.cpus_left and node.mib_left)
    seats = _seats(node, shares)
    return SlurmNode(
        node.name, node.partitions, node.features, seats, installed, unallocated, out, is_starved, node.planned
    )


def _seats(node: sent.SlurmNode, shares: _Shares) -> tuple[Seat, ...]:
    """A GPU whose number Slurm does not give gets one that is left over."""
    given = {number for gpus in node.gpus for number in gpus.indices}
    spare_numbers = (number for number in count() if number not in given)
    jobs = {number: job for job, share in shares for number in share.indices}
    unplaced = (job for job, share in shares if not share.indices for _ in range(share.gpus or 0))
    seats = {}
    for gpus in node.gpus:
        for place in range(gpus.count):
            if place < gpus.allocated:
                number = gpus.indices[place] if place < len(gpus.indices) else next(spare_numbers)
                seats[number] = Seat(number, gpus.type, True, False, jobs.get(number) or next(unplaced, None))
            else:
                number = next(spare_numbers)
                seats[number] = Seat(number, gpus.type, False, place >= gpus.count - gpus.drained)
    return tuple(seats[number] for number in sorted(seats))
