"""The report that an agent sends: a whole snapshot of one node.

It holds ages, never wall-clock times, so a wrong clock on the node does no harm. The server enforces the bounds
in each field's metadata, and ignores fields that it does not know.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

REPORT_PATH = "/api/report"
HEARTBEAT_SECONDS = 15
MAX_GPUS = 64
MAX_PROCESSES_PER_GPU = 256
MAX_TEXT = 256
UUID = r"[A-Za-z0-9-]{1,96}"


def _field(**bounds: object) -> Any:
    return field(metadata=bounds)


def _number(most: float) -> Any:
    return _field(ge=0, le=most)


def _text() -> Any:
    return _field(min_length=1, max_length=MAX_TEXT)


@dataclass(frozen=True)
class ProcessReport:
    """One process on one GPU."""

    pid: int = _number(2**32)
    user: str | None = _text()  # None unless the owner is certain
    mib: int | None = _number(2**32)  # None if the driver does not say
    age_s: float = _number(1e9)  # since the agent first saw it on this GPU
    computed: bool = _field()  # has ever been seen computing on this GPU
    computing: bool | None = _field()  # in the last minute; None if that cannot be measured
    display: bool = _field()  # a display server


@dataclass(frozen=True)
class GpuReport:
    index: int = _number(MAX_GPUS - 1)
    uuid: str | None = _field(pattern=f"^{UUID}$")  # None if it was lost before first seen
    model: str | None = _text()
    total_mib: int | None = _number(2**32)
    used_mib: int | None = _number(2**32)  # without what the driver reserves
    problem: str | None = _text()  # why this GPU cannot be read; it is then neither idle nor held
    processes: tuple[ProcessReport, ...] = _field(max_length=MAX_PROCESSES_PER_GPU)


@dataclass(frozen=True)
class Report:
    problem: str | None = _text()  # why the node's GPUs cannot be read; `gpus` is then empty
    driver: str | None = _text()
    gpus: tuple[GpuReport, ...] = _field(max_length=MAX_GPUS)
