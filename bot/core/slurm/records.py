"""A reading of a Slurm cluster, and the little of it that is stored."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from bot.core.filters import ANY, Filter
from bot.core.node import Holding
from bot.core.table import Record


class Job(NamedTuple):
    id: str
    account: str
    partition: str
    shares: tuple[tuple[str, int | None], ...]  # each node, and the GPUs there if Slurm has said
    since: datetime
    until: datetime | None


class QueuedJob(NamedTuple):
    id: str
    account: str
    partitions: tuple[str, ...]
    gpus: int
    gpu_type: str | None
    tasks: int
    reason: str | None
    starts_at: datetime | None


class Seat(NamedTuple):
    """One GPU as Slurm sees it. Its number need not be the one that the node's driver gives it."""

    number: int
    type: str | None
    allocated: bool = False
    drained: bool = False
    job: Job | None = None


class Partition(NamedTuple):
    name: str
    default: bool
    up: bool
    restricted: bool
    limit: timedelta | None
    preemptible: bool


class SlurmNode(NamedTuple):
    name: str
    partitions: tuple[str, ...]
    features: tuple[str, ...]
    seats: tuple[Seat, ...]
    installed: Mapping[str | None, int]  # by type
    unallocated: Mapping[str | None, int]  # nor drained
    out: str | None  # why Slurm starts nothing here, such as "draining: new fans"
    is_starved: bool  # of CPUs or memory
    is_planned: bool


@dataclass(frozen=True)
class Cluster(Record):
    """Held in memory only. It is the last good reading, so it may be out of date."""

    login: str
    nodes: Mapping[str, SlurmNode] = field(default_factory=dict)  # by name in lower case, and in order
    others: tuple[SlurmNode, ...] = ()  # left out by the settings, though a job could land on one
    contested: tuple[str, ...] = ()  # left out as the lab's own, or as another cluster's
    partitions: Mapping[str, Partition] = field(default_factory=dict)
    running: tuple[Job, ...] = ()
    queued: tuple[QueuedJob, ...] = ()
    is_cut_short: bool = False  # the lists of jobs
    has_private_jobs: bool = False

    @property
    def key(self) -> str:
        return self.login


@dataclass(frozen=True, slots=True)
class Allocation(Record):
    """For history: who has held a node's GPUs, while it has been known without a break. Times are Unix seconds."""

    node: str
    login: str
    gpus: int
    start: int
    held: tuple[tuple[int, str | None, int], ...]  # the GPU's number, the account, and since when

    @property
    def key(self) -> str:
        return self.node

    @property
    def tags(self) -> Iterable[str]:
        return {account for _, account, _ in self.held if account}

    @property
    def holdings(self) -> tuple[Holding, ...]:
        return tuple(Holding(gpu, account, datetime.fromtimestamp(since, UTC), ()) for gpu, account, since in self.held)


@dataclass(frozen=True, slots=True)
class Wish:
    """Which of Slurm's GPUs someone is asking about."""

    gpus: int = 1  # on each node, if `nodes` is given
    nodes: int | None = None
    place: str | None = None  # a node, or a login node for its whole cluster
    hardware: Filter = ANY
    preemptible: bool = False


@dataclass(frozen=True, slots=True)
class SlurmWatch(Record):
    id: str
    person: str
    wish: Wish
    expires_at: datetime

    @property
    def key(self) -> str:
        return self.id

    @property
    def tags(self) -> Iterable[str]:
        return (self.person,)
