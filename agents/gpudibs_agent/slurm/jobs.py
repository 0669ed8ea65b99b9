"""Reads `squeue`, which is never asked for a job's name, comment, command or paths."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable
from typing import NamedTuple

from gpudibs_agent.slurm.notation import count_tasks, hosts, names, seconds, seconds_until, text, whole_gpus
from gpudibs_agent.slurm.report import MAX_COUNT, PendingJob, RunningJob, Share

QUEUE_COMMAND = ("squeue", "--all", "--noheader", "--states=PENDING,RUNNING,CONFIGURING", "--sort=-p,i")


class Row(NamedTuple):
    number: str  # as `scontrol show job` gives it
    id: str
    state: str
    user: str
    partition: str
    nodelist: str
    start: str
    used: str
    left: str
    nodes: str
    tasks: str
    tres: str  # has GPUs only where the cluster accounts for them
    per_job: str
    per_node: str
    per_task: str
    per_socket: str
    reason: str

    @property
    def is_pending(self) -> bool:
        return self.state == "PENDING"


_COLUMNS = (
    "JobID,JobArrayID,State,UserName,Partition,NodeList,StartTime,TimeUsed,TimeLeft,NumNodes,NumTasks,"
    "tres-alloc,tres-per-job,tres-per-node,tres-per-task,tres-per-socket,Reason"
)


def queue_format(mark: str) -> str:
    """A width of 0 cuts nothing short, and what follows it ends the field."""
    return ",".join(f"{column}:0|{mark}" for column in _COLUMNS.split(","))


def parse_queue(printed: str, mark: str) -> list[Row]:
    *values, rest = printed.split(f"|{mark}")
    width = len(Row._fields)
    if rest.strip() or len(values) % width:
        raise ValueError("squeue did not print the fields asked for")
    return [Row(values[at].strip(), *values[at + 1 : at + width]) for at in range(0, len(values), width)]


def pending_jobs(rows: Iterable[Row], now: float) -> list[PendingJob]:
    return [job for row in rows if row.is_pending and (job := _pending_job(row, now))]


def running_job(row: Row, shares: tuple[Share, ...]) -> RunningJob:
    # INVALID is what is left once the limit has passed.
    left_s = 0 if row.left == "INVALID" else seconds(row.left)
    return RunningJob(row.id, row.user, row.partition, shares, seconds(row.used) or 0, left_s)


def shares_as_asked(row: Row, gpu_nodes: Container[str]) -> tuple[Share, ...]:
    """What can be told without the job's details."""
    total, _ = _gpus(row)
    if not total:
        return ()
    nodes = hosts(row.nodelist)
    each, _ = whole_gpus(row.per_node)
    gpus = total if len(nodes) == 1 else each if each * len(nodes) == total else None
    return tuple(Share(node, gpus, ()) for node in nodes if node in gpu_nodes)


def _pending_job(row: Row, now: float) -> PendingJob | None:
    gpus, kind = _gpus(row)
    if not gpus:
        return None
    job, _, tasks = row.id.partition("_[")
    reason = re.split(r"[^A-Za-z _]", row.reason, maxsplit=1)[0]  # a plugin's message may go on to name paths
    return PendingJob(
        id=job,
        user=row.user,
        partitions=names(row.partition),
        gpus=min(gpus, MAX_COUNT),
        gpu_type=kind,
        tasks=count_tasks(tasks.rstrip("]")) or 1,
        reason=text(reason),
        starts_in_s=seconds_until(row.start, now),
    )


def _gpus(row: Row) -> tuple[int, str | None]:
    ways = (row.tres, ""), (row.per_job, ""), (row.per_node, row.nodes), (row.per_task, row.tasks)
    total, named = 0, None
    for listed, times in (*ways, (row.per_socket, row.nodes)):  # at least one socket on each node
        each, kind = whole_gpus(listed)
        if each:
            total, named = max(total, each * (int(times) if times.isdigit() else 1)), named or kind
    return total, named
