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
MAX_DOUBTS = 16
MAX_DRIVES = 16
MAX_HOMES = 20
MAX_TEXT = 256
UUID = r"[A-Za-z0-9-]{1,96}"
VERSION = r"[0-9]{1,2}\.[0-9]{1,2}"


def _field(**bounds: object) -> Any:
    return field(metadata=bounds)


def _optional(default: object, **bounds: object) -> Any:
    """For a field that an older agent does not send."""
    return field(default=default, metadata=bounds)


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
    known_by: str | None = _optional(None, pattern="^[a-z -]{1,40}$")  # how the owner was named, such as "sudo"
    dead: bool = _optional(False)  # it has exited, but the driver still lists it; `user` is its last known owner


@dataclass(frozen=True)
class GpuReport:
    index: int = _number(MAX_GPUS - 1)
    uuid: str | None = _field(pattern=f"^{UUID}$")  # None if it was lost before first seen
    model: str | None = _text()
    total_mib: int | None = _number(2**32)
    used_mib: int | None = _number(2**32)  # without what the driver reserves
    problem: str | None = _text()  # why this GPU cannot be read; it is then neither idle nor held
    processes: tuple[ProcessReport, ...] = _field(max_length=MAX_PROCESSES_PER_GPU)
    unlisted: bool = _optional(False)  # it is, or may be, in use by processes that cannot be listed
    load_percent: int | None = _optional(None, ge=0, le=100)  # only ever shown; None if the driver does not say
    capability: str | None = _optional(None, pattern=f"^{VERSION}$")  # compute capability, such as "8.0"


@dataclass(frozen=True)
class HomeReport:
    user: str = _text()
    mib: int = _number(2**50)


@dataclass(frozen=True)
class DriveReport:
    path: str = _text()
    shared: bool = _field()  # every node that reports this path as shared means the same drive
    used_mib: int = _number(2**50)
    free_mib: int = _number(2**50)  # to ordinary users
    homes: tuple[HomeReport, ...] = _field(max_length=MAX_HOMES)  # the largest at a scan of the last two days


@dataclass(frozen=True)
class Report:
    problem: str | None = _text()  # why the node's GPUs cannot be read; `gpus` is then empty
    driver: str | None = _text()
    gpus: tuple[GpuReport, ...] = _field(max_length=MAX_GPUS)
    # What keeps some owners or readings unknown, each worded for an admin and the same for as long as it lasts.
    doubts: tuple[str, ...] = _optional((), max_length=MAX_DOUBTS)
    drives: tuple[DriveReport, ...] = _optional((), max_length=MAX_DRIVES)
    # One that the agent gave up on may yet arrive, after a newer one. Each run of the agent numbers its own.
    series: str | None = _optional(None, pattern="^[0-9a-f]{1,32}$")
    number: int = _optional(0, ge=0, le=2**53)
    cuda: str | None = _optional(None, pattern=f"^{VERSION}$")  # the newest that the driver supports
