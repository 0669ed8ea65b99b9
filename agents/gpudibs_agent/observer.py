"""Turns what the driver and /proc say into a report."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from gpudibs_agent.activity import GpuActivity
from gpudibs_agent.device import Usage
from gpudibs_agent.driver import Driver, DriverProblem, GpuReading
from gpudibs_agent.owners import Identity, Owners
from gpudibs_agent.report import MAX_PROCESSES_PER_GPU, MAX_TEXT, GpuReport, ProcessReport, Report


def problem_report(problem: str) -> Report:
    return Report(problem=_bounded(problem), driver=None, gpus=())


class Observer:
    def __init__(self, containers: Path | None = None) -> None:
        self._driver = Driver()
        self._owners = Owners()
        self._activity: defaultdict[str | None, GpuActivity] = defaultdict(GpuActivity)  # by UUID

    def observe(self, now: float) -> Report:
        try:
            readings = self._driver.read()
        except DriverProblem as problem:
            return problem_report(str(problem))
        pids = {process.pid for reading in readings if reading.usage for process in reading.usage.processes}
        identities = self._owners.identify(pids, now)
        gpus = tuple(self._gpu(reading, identities, now) for reading in readings)
        return Report(problem=None, driver=_bounded(self._driver.version), gpus=gpus)

    def _gpu(self, reading: GpuReading, identities: Mapping[int, Identity], now: float) -> GpuReport:
        usage = reading.usage
        return GpuReport(
            index=reading.index,
            uuid=reading.card.uuid,
            model=_bounded(reading.card.model),
            total_mib=reading.card.total_mib,
            used_mib=usage.used_mib if usage else None,
            problem=_bounded(reading.problem),
            processes=_within_limit(self._processes(reading, usage, identities, now)) if usage else (),
        )

    def _processes(
        self, reading: GpuReading, usage: Usage, identities: Mapping[int, Identity], now: float
    ) -> list[ProcessReport]:
        starts = {process.pid: identities[process.pid].started for process in usage.processes}
        stays = self._activity[reading.card.uuid].update(starts, partial(self._driver.utilisation, reading.index), now)
        return [
            ProcessReport(
                pid=process.pid,
                user=identities[process.pid].user,
                mib=process.mib,
                age_s=round(now - stays[process.pid].first_seen, 3),
                computed=stays[process.pid].computed,
                computing=stays[process.pid].computing(now),
                display=process.graphics_only and identities[process.pid].display_server,
            )
            for process in usage.processes
        ]


def _within_limit(processes: list[ProcessReport]) -> tuple[ProcessReport, ...]:
    """When some must be left out, every owner keeps the process that best shows that they hold the GPU."""
    if len(processes) <= MAX_PROCESSES_PER_GPU:
        return tuple(processes)
    ranked = sorted(processes, key=lambda process: (process.display, not process.computed, -(process.mib or 0)))
    best_of_owner = {process.user: process for process in reversed(ranked)}
    ranked.sort(key=lambda process: process is not best_of_owner[process.user])
    return tuple(sorted(ranked[:MAX_PROCESSES_PER_GPU], key=lambda process: process.pid))


def _bounded(text: str | None) -> str | None:
    return text[:MAX_TEXT] if text else None
