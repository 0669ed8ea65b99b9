"""The NVML queries about one GPU."""

from __future__ import annotations

import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pynvml

from gpudibs_agent import doubts
from gpudibs_agent.process_lists import MIB, ImplausibleReading, ListedProcess, read_sizes
from gpudibs_agent.thresholds import may_hide_a_process

LOST = (pynvml.NVMLError_GpuIsLost, pynvml.NVMLError_ResetRequired, pynvml.NVMLError_InsufficientPower)
DRIVER_GONE = (pynvml.NVMLError_DriverNotLoaded, pynvml.NVMLError_LibRmVersionMismatch, pynvml.NVMLError_Uninitialized)
_NOT_OFFERED = (pynvml.NVMLError_FunctionNotFound, pynvml.NVMLError_NotSupported)


class NoSlices(Exception):
    """The GPU is in MIG mode, and none of its slices can be seen."""


@dataclass(frozen=True)
class Usage:
    total_mib: int
    used_mib: int
    processes: tuple[ListedProcess, ...]
    list_doubts: frozenset[str]  # why there may be more processes
    lists_mps_clients: bool
    mig: bool
    load_percent: int | None


class Device:
    def __init__(self, handle: Any) -> None:
        self._handle = handle
        self._parts = [handle]  # or its MIG slices, since only root may ask about the whole
        self._mig = False
        self._used_bytes: int | None = None
        self._settled = False

    def is_unchanged(self) -> bool:
        """A process that comes or goes moves the memory figure, which is far cheaper to read than the lists."""
        try:
            return self._settled and sum([_memory(part).used for part in self._parts]) == self._used_bytes
        except pynvml.NVMLError:
            return False

    def read_usage(self) -> Usage:
        self._settled = False
        self._find_parts()
        total_mib, used_bytes = self._checked_memory()
        list_doubts: set[str] = set()
        compute = self._sizes("Compute", total_mib, list_doubts) or {}
        graphics = self._sizes("Graphics", total_mib, list_doubts) or {}
        clients = self._sizes("MPSCompute", total_mib, list_doubts) if compute else {}  # their server would be listed
        sizes = {**graphics, **compute, **(clients or {})}
        used_mib = used_bytes // MIB
        if may_hide_a_process(used_mib, sizes.values()):
            # A process that exited after the first reading is in that figure but in no list.
            used_mib = min(used_bytes, self._checked_memory()[1]) // MIB
        # The lists may lag behind the memory, so they are read once more after it has stopped moving.
        self._settled, self._used_bytes = used_bytes == self._used_bytes, used_bytes
        processes = tuple(
            ListedProcess(pid, sizes[pid], pid in graphics and pid not in compute, pid in (clients or ()))
            for pid in sorted(sizes)
        )
        load = self._load_percent()
        return Usage(total_mib, used_mib, processes, frozenset(list_doubts), clients is not None, self._mig, load)

    def read_utilisation(self, last_seconds: float) -> dict[int, int] | None:
        """The peak SM percentage of each pid that did anything lately, or None if this GPU cannot say."""
        if self._mig:
            return None
        since_us = max(0, int((time.time() - last_seconds) * 1e6))  # the driver stamps samples with the wall clock
        try:
            samples = pynvml.nvmlDeviceGetProcessUtilization(self._handle, since_us)
        except pynvml.NVMLError_NotFound:
            return {}
        except pynvml.NVMLError:
            return None
        peaks: dict[int, int] = {}
        for sample in samples:
            if sample.smUtil > 100:
                return None
            peaks[sample.pid] = max(sample.smUtil, peaks.get(sample.pid, 0))
        return peaks

    def _load_percent(self) -> int | None:
        """It is only ever shown, so it is read when the lists are, and a failure says nothing about the GPU."""
        try:
            percent: int | None = None if self._mig else pynvml.nvmlDeviceGetUtilizationRates(self._handle).gpu
        except pynvml.NVMLError:
            return None
        return percent if (percent or 0) <= 100 else None

    def _find_parts(self) -> None:
        try:
            self._mig = pynvml.nvmlDeviceGetMigMode(self._handle)[0] == pynvml.NVML_DEVICE_MIG_ENABLE
        except _NOT_OFFERED:
            self._mig = False
        self._parts = _slices(self._handle) if self._mig else [self._handle]

    def _checked_memory(self) -> tuple[int, int]:
        memories = [_memory(part) for part in self._parts]
        total_bytes, used_bytes = sum(memory.total for memory in memories), sum(memory.used for memory in memories)
        if not used_bytes <= total_bytes < 2**32 * MIB:
            raise ImplausibleReading("the driver gives impossible memory figures")
        return total_bytes // MIB, used_bytes

    def _sizes(self, kind: str, total_mib: int, list_doubts: set[str]) -> dict[int, int | None] | None:
        try:
            return read_sizes(self._parts, kind, total_mib)
        except (*LOST, *DRIVER_GONE):
            raise
        except ImplausibleReading:
            list_doubts.add(doubts.GARBLED_LIST)
        except pynvml.NVMLError as failure:
            if kind == "Compute" or not isinstance(failure, _NOT_OFFERED):  # not every card can draw, or has MPS
                list_doubts.add(doubts.cannot_read("the processes on some GPUs", failure))
        return None


def _slices(handle: Any) -> list[Any]:
    slices = []
    for index in range(pynvml.nvmlDeviceGetMaxMigDeviceCount(handle)):
        with suppress(pynvml.NVMLError_NotFound):
            slices.append(pynvml.nvmlDeviceGetMigDeviceHandleByIndex(handle, index))
    if not slices:
        raise NoSlices
    return slices


def _memory(handle: Any) -> Any:
    try:
        return pynvml.nvmlDeviceGetMemoryInfo(handle, pynvml.nvmlMemory_v2)
    except _NOT_OFFERED:
        return pynvml.nvmlDeviceGetMemoryInfo(handle)  # its `used` includes what the driver reserves
