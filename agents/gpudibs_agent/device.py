"""The NVML queries about one GPU."""

from __future__ import annotations

import time
from dataclasses import dataclass
from typing import Any

import pynvml

from gpudibs_agent.thresholds import has_unexplained_memory

_MIB = 2**20
_LARGEST_PID = 2**22  # the kernel's ceiling for pid_max
# _v2 has the same fields as _v3, and some 535 drivers omit _v3 or change its layout.
_LIST_VERSIONS = ("v2", "v3")


class ImplausibleReading(ValueError):
    """The driver reported success, but what it returned cannot be true."""


@dataclass(frozen=True)
class ListedProcess:
    pid: int
    mib: int | None
    graphics_only: bool


@dataclass(frozen=True)
class Usage:
    total_mib: int
    used_mib: int
    processes: tuple[ListedProcess, ...]


def read_usage(handle: Any) -> Usage:
    total_mib, used_mib = _memory(handle)
    compute = _process_list(handle, "Compute", total_mib)
    try:
        graphics = _process_list(handle, "Graphics", total_mib)
    except pynvml.NVMLError_NotSupported:
        graphics = {}  # a card that cannot draw
    sizes = {**graphics, **compute}
    if has_unexplained_memory(used_mib, sizes.values()):
        # A process that exited after the first reading is in that figure but in no list.
        used_mib = min(used_mib, _memory(handle)[1])
    processes = tuple(ListedProcess(pid, sizes[pid], graphics_only=pid not in compute) for pid in sorted(sizes))
    return Usage(total_mib, used_mib, processes)


def read_utilisation(handle: Any, last_seconds: float) -> dict[int, int] | None:
    """The peak SM percentage of each pid that did anything lately, or None if this GPU cannot say."""
    since_us = max(0, int((time.time() - last_seconds) * 1e6))  # the driver stamps samples with the wall clock
    try:
        samples = pynvml.nvmlDeviceGetProcessUtilization(handle, since_us)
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


def _memory(handle: Any) -> tuple[int, int]:
    try:
        memory = pynvml.nvmlDeviceGetMemoryInfo(handle, version=pynvml.nvmlMemory_v2)
    except (pynvml.NVMLError_FunctionNotFound, pynvml.NVMLError_NotSupported):
        memory = pynvml.nvmlDeviceGetMemoryInfo(handle)
    total_mib, used_mib = memory.total // _MIB, memory.used // _MIB
    if not used_mib <= total_mib < 2**32:
        raise ImplausibleReading(f"the driver reports {used_mib} MiB used of {total_mib}")
    return total_mib, used_mib


def _process_list(handle: Any, kind: str, total_mib: int) -> dict[int, int | None]:
    failures = []
    for version in _LIST_VERSIONS:
        try:
            return _sizes_by_pid(getattr(pynvml, f"nvmlDeviceGet{kind}RunningProcesses_{version}")(handle), total_mib)
        except (pynvml.NVMLError, ImplausibleReading) as failure:
            failures.append(failure)
    # A missing symbol says least about what is wrong.
    raise min(failures, key=lambda failure: isinstance(failure, pynvml.NVMLError_FunctionNotFound))


def _sizes_by_pid(rows: list[Any], total_mib: int) -> dict[int, int | None]:
    sizes: dict[int, int | None] = {}
    for row in rows:
        mib = None if row.usedGpuMemory is None else row.usedGpuMemory // _MIB
        if row.pid in sizes:  # one row for each MIG slice that the process is on
            earlier = sizes[row.pid]
            mib = None if mib is None or earlier is None else mib + earlier
        # When the driver and the binding disagree on the row layout, fields shift and no error is raised.
        if not 0 < row.pid <= _LARGEST_PID or (mib or 0) > total_mib:
            raise ImplausibleReading("the driver's process list is garbled")
        sizes[row.pid] = mib
    return sizes
