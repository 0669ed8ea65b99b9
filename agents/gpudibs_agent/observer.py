"""Turns what the driver and /proc say into a report."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from gpudibs_agent import doubts
from gpudibs_agent.activity import GpuActivity, Stay
from gpudibs_agent.containers import ContainerMap, MappingFile
from gpudibs_agent.device import Usage
from gpudibs_agent.driver import Driver, DriverProblem, GpuReading
from gpudibs_agent.namespace import Namespace
from gpudibs_agent.owners import Owners
from gpudibs_agent.process_lists import ListedProcess
from gpudibs_agent.procfs import Proc
from gpudibs_agent.report import MAX_DOUBTS, MAX_PROCESSES_PER_GPU, MAX_TEXT, GpuReport, ProcessReport, Report
from gpudibs_agent.tenants import Tenant, Tenants
from gpudibs_agent.thresholds import may_hide_a_process


def problem_report(problem: str) -> Report:
    return Report(problem=_bounded(problem), driver=None, gpus=())


@dataclass
class _Gpu:
    """What follows from one reading, and so holds until the driver gives another."""

    reading: GpuReading
    tenants: Mapping[int, Tenant] = field(default_factory=dict)
    unlisted: bool = False
    doubts: set[str] = field(default_factory=set)
    empty_report: GpuReport | None = None


class Observer:
    def __init__(
        self, containers: Path | None = None, proc: Path = Path("/proc"), subuid: Path = Path("/etc/subuid")
    ) -> None:
        self._driver = Driver()
        self._proc = Proc(proc)
        self._namespace = Namespace(self._proc)
        self._tenants = Tenants(self._proc)
        self._owners = Owners(subuid)
        self._mapping_file = MappingFile(containers)
        self._activity: defaultdict[str | None, GpuActivity] = defaultdict(GpuActivity)  # by UUID
        self._gpus: list[_Gpu] = []
        self._misled = False
        self._namespace_has_hidden = False  # lasts, as the namespace does
        self._node_doubts: set[str] = set()

    def observe(self, now: float) -> Report:
        try:
            readings = self._driver.read(now, fully=self._tenants.notice_deaths())
        except DriverProblem as problem:
            return problem_report(str(problem))
        if len(readings) != len(self._gpus) or any(new is not gpu.reading for new, gpu in zip(readings, self._gpus)):
            self._take(readings, now)
        mapping = self._mapping_file.read()
        found = {*self._node_doubts, *mapping.doubts}
        if not self._misled:
            found |= self._name_owners(mapping, now)
        return Report(
            problem=None,
            driver=_bounded(self._driver.version),
            cuda=self._driver.cuda,
            gpus=tuple([gpu.empty_report or self._gpu_report(gpu, now) for gpu in self._gpus]),
            doubts=tuple([doubt[:MAX_TEXT] for doubt in sorted(found)[:MAX_DOUBTS]]),
        )

    def _take(self, readings: list[GpuReading], now: float) -> None:
        self._gpus = [self._gpu(reading, now) for reading in readings]
        tenants = (tenant for gpu in self._gpus for tenant in gpu.tenants.values())
        self._misled = self._namespace.misleads(self._driver.version, tenants)
        for gpu in self._gpus:
            if gpu.reading.usage and self._namespace.nested:
                self._allow_for_namespace(gpu, gpu.reading.usage)
        lasting = {
            doubts.GARBLED_LIST: self._driver.garbles_lists,
            doubts.PID_NAMESPACE: self._namespace_has_hidden,
            doubts.HIDDEN_PROCESSES: self._proc.hides_processes(),
        }
        self._node_doubts = {doubt for doubt, holds in lasting.items() if holds}.union(*(g.doubts for g in self._gpus))

    def _gpu(self, reading: GpuReading, now: float) -> _Gpu:
        usage = reading.usage
        if usage is None:
            return _Gpu(reading, unlisted=True, doubts={reading.doubt}) if reading.doubt else _Gpu(reading)
        gpu = _Gpu(reading, unlisted=bool(usage.list_doubts) and _has_room_for_more(usage), doubts={*usage.list_doubts})
        if usage.mig:
            gpu.doubts.add(doubts.MIG)
        if usage.processes or not gpu.unlisted:  # or else keep what is known, for when the list can be read again
            gpu.tenants = self._tenants.update(reading.card.uuid, usage.processes)
            self._activity[reading.card.uuid].update({pid: t.started for pid, t in gpu.tenants.items()}, now)
        if not usage.lists_mps_clients and any(tenant.mps_server for tenant in gpu.tenants.values()):
            gpu.unlisted = True
            gpu.doubts.add(doubts.MPS_CLIENTS)
        return gpu

    def _allow_for_namespace(self, gpu: _Gpu, usage: Usage) -> None:
        if self._misled:
            hides = bool(usage.processes) or may_hide_a_process(usage.used_mib, ())
            gpu.tenants = {}
        else:
            hides = _has_room_for_more(usage)
        gpu.unlisted |= hides
        self._namespace_has_hidden |= hides

    def _name_owners(self, mapping: ContainerMap, now: float) -> set[str]:
        """Asks anew in every sample, since a name may arrive late and the mapping may change. Returns the doubts."""
        found = set()
        for gpu in self._gpus:
            for tenant in gpu.tenants.values():
                if tenant.facts and not (tenant.dead and tenant.owner.user):
                    tenant.owner = self._owners.of(tenant.facts, mapping, now)
                    if tenant.owner.doubt:
                        found.add(tenant.owner.doubt)
        return found

    def _gpu_report(self, gpu: _Gpu, now: float) -> GpuReport:
        reading, usage = gpu.reading, gpu.reading.usage
        processes = []
        if usage and gpu.tenants:
            activity = self._activity[reading.card.uuid]
            activity.poll(partial(self._utilisation, gpu), now)
            processes = [_process(row, gpu.tenants[row.pid], activity.stays[row.pid], now) for row in usage.processes]
        report = GpuReport(
            index=reading.index,
            uuid=reading.card.uuid,
            model=_bounded(reading.card.model),
            total_mib=reading.card.total_mib,
            used_mib=usage.used_mib if usage else None,
            problem=_bounded(reading.problem),
            processes=_within_limit(processes),
            unlisted=gpu.unlisted,
            capability=reading.card.capability,
            load_percent=usage.load_percent if usage else None,
        )
        if not processes:
            gpu.empty_report = report
        return report

    def _utilisation(self, gpu: _Gpu, last_seconds: float) -> Mapping[int, int] | None:
        percents = self._driver.utilisation(gpu.reading.index, last_seconds)
        # This call may give the host's pids even where the lists give the namespace's.
        return None if self._namespace.nested and percents and percents.keys() - gpu.tenants.keys() else percents


def _has_room_for_more(usage: Usage) -> bool:
    """A process whose size is withheld may account for any amount."""
    sizes = [process.mib for process in usage.processes]
    return None not in sizes and may_hide_a_process(usage.used_mib, sizes)


def _process(row: ListedProcess, tenant: Tenant, stay: Stay, now: float) -> ProcessReport:
    computing = stay.computing(now)
    return ProcessReport(
        pid=row.pid,
        user=tenant.owner.user,
        mib=row.mib,
        age_s=round(now - stay.first_seen, 3),
        computed=stay.computed,
        computing=None if row.mps_client and not computing else computing,  # its work may be credited to the server
        display=row.graphics_only and tenant.display_server,
        known_by=tenant.owner.known_by,
        dead=tenant.dead,
    )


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
