"""The report that a login node's agent sends: the latest whole reading of a Slurm cluster's GPUs.

It is sent after each reading and again at each heartbeat, and the bot answers 204. It holds no wall-clock times:
every age and offset inside counts from the moment of the reading, which was `SlurmReport.age_s` ago. The server
enforces the bounds in each field's metadata, and ignores fields that it does not know.

Nodes say what is allocated; jobs only say to whom. So a GPU that a node has allocated and no listed job holds is
allocated, owner unknown. A job that ended during the reading may still be listed on GPUs that are free.
Indices are Slurm's own, which need not be NVML's.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from gpudibs_agent.report import MAX_TEXT

SLURM_REPORT_PATH = "/api/slurm"
MAX_REPORT_BYTES = 1024 * 1024 - 4096  # the server's limit, less room for a `problem` added later
MAX_NODES = 10_000
MAX_NODE_GPUS = 1024  # each MIG slice counts as one
MAX_RUNNING = 10_000
MAX_PENDING = 1000
MAX_PARTITIONS = 1000
MAX_NAMES = 64
MAX_COUNT = 2**32
MAX_SECONDS = 10**9

NodeState = Literal["usable", "draining", "down", "reserved", "maintenance"]


def _field(**bounds: object) -> Any:
    return field(metadata=bounds)


def _number(most: float) -> Any:
    return _field(ge=0, le=most)


def _text() -> Any:
    return _field(min_length=1, max_length=MAX_TEXT)


@dataclass(frozen=True)
class GpuSet:
    """A node's GPUs of one GRES type."""

    type: str | None = _text()  # as in `--gres=gpu:TYPE:1`; None if the cluster names none
    count: int = _number(MAX_NODE_GPUS)
    allocated: int = _number(MAX_NODE_GPUS)  # to jobs, whole or as mps or shards
    drained: int = _number(MAX_NODE_GPUS)  # of the rest; so count - allocated - drained is never negative
    indices: tuple[int, ...] = _field(max_length=MAX_NODE_GPUS)  # of the allocated ones, as far as Slurm gives them


@dataclass(frozen=True)
class SlurmNode:
    """A node with GPUs. Only when it is usable and has both CPUs and memory left is any GPU on it free."""

    name: str = _text()
    partitions: tuple[str, ...] = _field(max_length=MAX_NAMES)
    features: tuple[str, ...] = _field(max_length=MAX_NAMES)  # as in `--constraint`
    gpus: tuple[GpuSet, ...] = _field(max_length=MAX_NAMES)
    # "draining" covers drained too; a node powered down to save energy is usable
    state: NodeState = _field()  # noqa: RUF009
    reason: str | None = _text()  # an admin's words or Slurm's; None while usable
    planned: bool = _field()  # kept for a pending job, so only one that ends before that can start here
    cpus_left: int = _number(MAX_COUNT)
    mib_left: int = _number(MAX_COUNT)


@dataclass(frozen=True)
class Share:
    """What a job holds on one node."""

    node: str = _text()  # always one of the report's nodes
    gpus: int | None = _field(ge=1, le=MAX_NODE_GPUS)  # None if Slurm has not said how the job's GPUs are spread
    indices: tuple[int, ...] = _field(max_length=MAX_NODE_GPUS)  # empty if unknown


@dataclass(frozen=True)
class RunningJob:
    """One that holds whole GPUs. Suspended and completing jobs are not listed, nor those with only mps or shards."""

    id: str = _text()  # as `scancel` takes it: 123, 123_4 for an array's task, 123+1 for a heterogeneous job's part
    user: str = _text()
    partition: str = _text()
    shares: tuple[Share, ...] = _field(min_length=1, max_length=MAX_NODES)
    age_s: int = _number(MAX_SECONDS)
    left_s: int | None = _number(MAX_SECONDS)  # until its time limit; None if it has none


@dataclass(frozen=True)
class PendingJob:
    id: str = _text()  # for all the waiting tasks of an array, the array's own id
    user: str = _text()
    partitions: tuple[str, ...] = _field(max_length=MAX_NAMES)  # it takes whichever is first to have room
    gpus: int = _number(MAX_COUNT)  # over all its nodes; for an array, of each task
    gpu_type: str | None = _text()
    tasks: int = _number(MAX_COUNT)  # 1 unless it is an array
    reason: str | None = _text()  # Slurm's word, such as Priority, Resources or JobHeldUser
    starts_in_s: int | None = _number(MAX_SECONDS)  # Slurm's expectation, where it has one


@dataclass(frozen=True)
class Partition:
    """One that has GPU nodes."""

    name: str = _text()
    default: bool = _field()
    up: bool = _field()  # takes jobs and starts them
    restricted: bool = _field()  # hidden, or only for some groups, accounts or reservations
    limit_s: int | None = _number(MAX_SECONDS)  # None if there is no time limit
    preemptible: bool | None = _field()  # None where that depends on the job's QOS


@dataclass(frozen=True)
class SlurmReport:
    """With a `problem`, the rest is the last good reading, or empty if there has been none."""

    problem: str | None = _text()  # why Slurm cannot be read now
    age_s: float | None = _number(MAX_SECONDS)  # since the reading began; None if there has been none
    interval_s: float = _number(MAX_SECONDS)  # between readings while all is well, to judge `age_s` by
    nodes: tuple[SlurmNode, ...] = field(default=(), metadata={"max_length": MAX_NODES})
    partitions: tuple[Partition, ...] = field(default=(), metadata={"max_length": MAX_PARTITIONS})
    # Each list is cut short to keep within MAX_REPORT_BYTES; its total is that of the whole list.
    running: tuple[RunningJob, ...] = field(default=(), metadata={"max_length": MAX_RUNNING})  # oldest first
    running_total: int = field(default=0, metadata={"ge": 0})
    pending: tuple[PendingJob, ...] = field(default=(), metadata={"max_length": MAX_PENDING})  # by priority
    pending_total: int = field(default=0, metadata={"ge": 0})  # an array counts once
    private_jobs: bool = False  # PrivateData is set, so other people's jobs may be missing from lists and totals
