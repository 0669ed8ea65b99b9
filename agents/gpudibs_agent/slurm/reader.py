"""Takes one reading of the cluster."""

from __future__ import annotations

import json
import math
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from gpudibs_agent.slurm.commands import Commands, Unreadable
from gpudibs_agent.slurm.jobs import QUEUE_COMMAND, parse_queue, pending_jobs, queue_format, running_job
from gpudibs_agent.slurm.nodes import NODES_COMMAND, parse_nodes
from gpudibs_agent.slurm.partitions import CONFIG_COMMAND, PARTITIONS_COMMAND, jobs_are_private, parse_partitions
from gpudibs_agent.slurm.placements import Placements
from gpudibs_agent.slurm.report import MAX_PENDING, MAX_REPORT_BYTES, MAX_RUNNING, SlurmReport

_CONFIG_SECONDS = 600
_PENDING_KEPT_FIRST = 100  # so that a full cluster still shows the head of its queue

Job = TypeVar("Job")


class Reader:
    def __init__(self, commands: Commands, interval_s: float) -> None:
        self._commands = commands
        self._interval_s = interval_s
        self._placements = Placements(commands)
        self._config, self._config_at = "", -math.inf

    def read(self) -> SlurmReport:
        """Raises Unreadable."""
        try:
            return _cut_to_size(self._read())
        except (ValueError, KeyError) as failure:
            raise Unreadable(f"Slurm's output is not in a known form: {failure!r}") from None

    def _read(self) -> SlurmReport:
        output, mark, now = self._commands.output, self._commands.mark, time.time()
        if time.monotonic() > self._config_at + _CONFIG_SECONDS:
            self._config, self._config_at = output(*CONFIG_COMMAND), time.monotonic()
        # Jobs before nodes, so that one which starts in between makes its GPUs allocated rather than free.
        rows = parse_queue(output(*QUEUE_COMMAND, SQUEUE_FORMAT2=queue_format(mark)), mark)
        nodes = parse_nodes(output(*NODES_COMMAND))
        partitions = parse_partitions(output(*PARTITIONS_COMMAND), self._config, nodes.values())
        running = [running_job(row, shares) for row, shares in self._placements.of(rows, nodes)]
        pending = pending_jobs(rows, now)
        return SlurmReport(
            problem=None,
            age_s=0,
            interval_s=self._interval_s,
            nodes=tuple(nodes.values()),
            partitions=partitions,
            running=tuple(sorted(running, key=lambda job: -job.age_s)[:MAX_RUNNING]),
            running_total=len(running),
            pending=tuple(pending[:MAX_PENDING]),
            pending_total=len(pending),
            private_jobs=jobs_are_private(self._config),
        )


def _cut_to_size(report: SlurmReport) -> SlurmReport:
    room = MAX_REPORT_BYTES - _size(replace(report, running=(), pending=()))
    if room < 0:
        raise Unreadable(f"the cluster's {len(report.nodes)} GPU nodes are too many for one report")
    head = _as_many_as_fit(report.pending[:_PENDING_KEPT_FIRST], room)
    running = _as_many_as_fit(report.running, room - _size(head))
    return replace(report, running=running, pending=_as_many_as_fit(report.pending, room - _size(running)))


def _as_many_as_fit(jobs: Sequence[Job], room: int) -> tuple[Job, ...]:
    for count, job in enumerate(jobs):
        room -= _size(job) + 1
        if room < 0:
            return tuple(jobs[:count])
    return tuple(jobs)


def _size(part: object) -> int:
    return len(json.dumps(part, default=vars, separators=(",", ":")))
