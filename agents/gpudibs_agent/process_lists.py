"""The driver's process lists, in whichever layout it has them."""

from __future__ import annotations

import ctypes
from collections.abc import Iterable
from typing import Any, NamedTuple

import pynvml

MIB = 2**20
_LARGEST_PID = 2**22  # the kernel's ceiling for pid_max
_NO_SIZE = 2**64 - 1
_INSTANCE_IDS = frozenset([*range(64), 2**32 - 1])  # the last means no MIG
_FIRST_LAYOUT_ROOM = 1024


class ImplausibleReading(ValueError):
    """The driver reported success, but what it returned cannot be true."""


class ListedProcess(NamedTuple):
    pid: int
    mib: int | None
    graphics_only: bool
    mps_client: bool


class _FirstLayoutRow(ctypes.Structure):
    _fields_ = (("pid", ctypes.c_uint), ("usedGpuMemory", ctypes.c_ulonglong))


def read_sizes(handles: Iterable[Any], kind: str, total_mib: int) -> dict[int, int | None]:
    """MiB by pid, over a GPU or all of its MIG slices. `kind` is "Compute", "Graphics" or "MPSCompute"."""
    sizes: dict[int, int | None] = {}
    for handle in handles:
        for pid, mib in _first_sound_list(handle, f"nvmlDeviceGet{kind}RunningProcesses", total_mib):
            earlier = sizes.get(pid, 0)
            sizes[pid] = None if mib is None or earlier is None else min(mib + earlier, total_mib)
    return sizes


def _first_sound_list(handle: Any, call: str, total_mib: int) -> list[tuple[int, int | None]]:
    failures = []
    # _v2 has the same fields as _v3, and some 535 drivers omit _v3 or change its layout.
    for suffix in ("_v2", "_v3", ""):
        try:
            rows = getattr(pynvml, call + suffix)(handle) if suffix else _first_layout_rows(handle, call)
            return [_checked(row, total_mib) for row in rows]
        except (pynvml.NVMLError, ImplausibleReading) as failure:
            failures.append(failure)
    # A missing symbol says least about what is wrong.
    raise min(failures, key=lambda failure: isinstance(failure, pynvml.NVMLError_FunctionNotFound))


def _first_layout_rows(handle: Any, symbol: str) -> list[Any]:
    """The binding has no wrapper for the unsuffixed symbols, the only ones up to the early 450 drivers."""
    # Twice the room that is offered, so that a driver with wider rows cannot write past the end.
    rows, count = (_FirstLayoutRow * (2 * _FIRST_LAYOUT_ROOM))(), ctypes.c_uint(_FIRST_LAYOUT_ROOM)
    if code := pynvml._nvmlGetFunctionPointer(symbol)(handle, ctypes.byref(count), rows):
        raise pynvml.NVMLError(code)
    return list(rows[: count.value])


def _checked(row: Any, total_mib: int) -> tuple[int, int | None]:
    mib = None if row.usedGpuMemory in (None, _NO_SIZE) else row.usedGpuMemory // MIB
    # When the driver and the binding disagree on the row layout, fields shift and no error is raised.
    instance = getattr(row, "gpuInstanceId", 0)
    if not 0 < row.pid <= _LARGEST_PID or (mib or 0) > total_mib or instance not in _INSTANCE_IDS:
        raise ImplausibleReading("the driver's process list is garbled")
    return row.pid, mib
