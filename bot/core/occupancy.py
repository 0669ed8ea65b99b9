"""From a node's report to who holds each of its GPUs."""

from collections import Counter, defaultdict
from dataclasses import replace
from datetime import datetime, timedelta

from bot.core import drives, troubles
from bot.core.clock import FOREVER, MINUTE
from bot.core.hardware import cuda_of_driver
from bot.core.model import Visit
from bot.core.node import Gpu, Holding, Node
from bot.core.reading import GpuReading, ProcessReading, Reading, has_unexplained_memory
from bot.core.state import Turn

HOLDING_GAP = MINUTE
STRAY_BELOW_MIB = 1536


def observe(turn: Turn, node: Node, reading: Reading, *, steady: bool) -> Node:
    """The node as `reading` shows it. A `steady` reading holds until the next, as if it were sent without pause."""
    now = turn.now
    heard_at = min(node.heard_at, now) if node.heard_at else None
    node = replace(node, drives=drives.seen(node, reading))
    if reading.problem or not reading.gpus:
        problem = reading.problem or "the agent sees no GPUs"
        return replace(node, problem=problem, heard_at=heard_at, unknown_since=node.unknown_since or now)

    earlier = {gpu.index: gpu for gpu in node.gpus}
    gpus = tuple(_gpu(gpu, earlier.get(gpu.index), now) for gpu in sorted(reading.gpus, key=lambda gpu: gpu.index))
    before = {(holding.gpu, holding.account): holding for holding in node.holdings}
    holdings = [
        _holding(node, before.pop(place, None), place, processes, now, heard_at)
        for place, processes in _processes_that_count(turn, reading).items()
    ]
    shortage = node.shortage
    if shortage and not node.known and _changed_hands(node, holdings):
        shortage = None  # any shortage now may be a new one, with a new cause
    for gone in before.values():
        if gone.left_at is None:
            left_at = now if node.known else heard_at or now
            gone = replace(gone, left_at=left_at)
            if gone.account:
                turn.state.visits.put(Visit(gone.account, node.name, left_at))
        holdings.append(gone)
    holdings.sort(key=lambda holding: (holding.since, holding.gpu, holding.account or ""))
    heard_at = FOREVER if steady else now
    return replace(
        node,
        gpus=node.gpus if gpus == node.gpus else gpus,  # the very same are quicker to compare
        cuda=reading.cuda or cuda_of_driver(reading.driver),
        holdings=node.holdings if tuple(holdings) == node.holdings else tuple(holdings),
        heard_at=heard_at,
        unknown_since=None,
        problem=None,
        shortage=shortage,
        troubles=troubles.seen(turn, node, reading),
    )


def _gpu(read: GpuReading, earlier: Gpu | None, now: datetime) -> Gpu:
    faulty_since = ((earlier and earlier.faulty_since) or now) if read.problem else None
    if earlier and read.model is None and read.uuid in (None, earlier.uuid):  # one that is lost stays what it was
        return replace(earlier, uuid=read.uuid, fault=read.problem, faulty_since=faulty_since)
    return Gpu(read.index, read.uuid, read.model, read.problem, faulty_since, read.total_mib, read.capability)


def _changed_hands(node: Node, holdings: list[Holding]) -> bool:
    before = {(holding.gpu, holding.since) for holding in node.holdings}
    return {h.gpu for h in holdings if (h.gpu, h.since) in before} != {h.gpu for h in holdings}


def _processes_that_count(turn: Turn, reading: Reading) -> dict[tuple[int, str | None], list[ProcessReading]]:
    """By GPU and account. Memory that no process explains is an unknown owner with no processes."""
    gpus_per_pid = Counter(pid for gpu in reading.gpus for pid in {process.pid for process in gpu.processes})
    found: dict[tuple[int, str | None], list[ProcessReading]] = defaultdict(list)
    for gpu in reading.gpus:
        if gpu.problem:
            continue
        for process in gpu.processes:
            if process.display or process.user in turn.policy.ignore_users:
                continue
            if gpus_per_pid[process.pid] == 1 or process.computed or (process.mib or 0) >= STRAY_BELOW_MIB:
                found[gpu.index, process.user].append(process)
            elif process.mib is None:  # perhaps a stray context, perhaps not: neither free nor guilty
                found[gpu.index, None].append(process)
        if gpu.unlisted or has_unexplained_memory(gpu):
            found.setdefault((gpu.index, None), [])
    return found


def _holding(
    node: Node,
    earlier: Holding | None,
    place: tuple[int, str | None],
    processes: list[ProcessReading],
    now: datetime,
    heard_at: datetime | None,
) -> Holding:
    pids = tuple(sorted(process.pid for process in processes))
    known_by = ", ".join(sorted({process.known_by for process in processes if process.known_by})) or None
    idle_since = now if processes and all(process.computing is False for process in processes) else None
    since = now - timedelta(seconds=max((process.age_s for process in processes), default=0))
    if heard_at and since < heard_at:
        # The process was there at the last report, but as a stray context: the holding is younger than it is.
        since = now if node.known else heard_at
    if earlier:
        unbroken = earlier.left_at is None and (node.known or not set(pids).isdisjoint(earlier.pids))
        if unbroken or since - (earlier.left_at or heard_at or now) < HOLDING_GAP:
            if idle_since and (node.known or now - (heard_at or now) < HOLDING_GAP):  # it may have computed unseen
                idle_since = earlier.idle_since or now
            return replace(earlier, pids=pids, idle_since=idle_since, left_at=None, known_by=known_by)
    return Holding(
        *place, since, pids, idle_since, maybe_older=earlier is not None and not node.known, known_by=known_by
    )


def forget_departed(turn: Turn, node: Node) -> tuple[Node, datetime]:
    """Drop the holdings that can no longer resume, and say when the next one lapses."""
    kept = tuple(h for h in node.holdings if h.left_at is None or turn.now < h.left_at + HOLDING_GAP)
    lapses = [holding.left_at + HOLDING_GAP for holding in kept if holding.left_at]
    return replace(node, holdings=kept), min(lapses, default=FOREVER)
