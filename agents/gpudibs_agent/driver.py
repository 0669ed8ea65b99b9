"""The NVML session: starts it, restarts it, and remembers which GPUs the node has."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import pynvml

from gpudibs_agent import device
from gpudibs_agent.report import MAX_GPUS, UUID

# A failed start can run nvidia-modprobe and write to the kernel log, so it is not tried on every read.
READS_BETWEEN_STARTS = 5
_GPU_FAILURES = (pynvml.NVMLError, device.ImplausibleReading, UnicodeDecodeError)


class DriverProblem(Exception):
    """None of the node's GPUs can be read."""


@dataclass(frozen=True)
class Card:
    uuid: str | None = None
    model: str | None = None
    total_mib: int | None = None


@dataclass(frozen=True)
class GpuReading:
    """Has either `usage` or `problem`."""

    index: int
    card: Card
    usage: device.Usage | None = None
    problem: str | None = None


class Driver:
    def __init__(self) -> None:
        self.version: str | None = None
        self._started = False
        self._problem = ""
        self._reads_until_start = 0
        self._handles: dict[int, Any] = {}
        self._cards: list[Card] = []  # outlives the session, since a lost GPU no longer gives its UUID

    def read(self) -> list[GpuReading]:
        count = self._count()
        self._cards += [Card()] * (count - len(self._cards))
        problems = dict.fromkeys(range(count, len(self._cards)), "the driver no longer lists this GPU")
        for index in sorted(set(range(count)) - set(self._handles)):
            try:
                self._identify(index)
            except _GPU_FAILURES as failure:
                problems[index] = str(failure)
        return [
            GpuReading(index, card, problem=problems[index]) if index in problems else self._read_gpu(index)
            for index, card in enumerate(self._cards)
        ]

    def utilisation(self, index: int, last_seconds: float) -> dict[int, int] | None:
        return device.read_utilisation(self._handles[index], last_seconds)

    def _count(self) -> int:
        if self._reads_until_start:
            self._reads_until_start -= 1
            raise DriverProblem(self._problem)
        try:
            if not self._started:
                pynvml.nvmlInit()
                self._started = True
                self.version = pynvml.nvmlSystemGetDriverVersion()
            count: int = pynvml.nvmlDeviceGetCount()
        except pynvml.NVMLError as failure:
            raise self._end_session(f"cannot use the NVIDIA driver: {failure}") from failure
        if not 0 < count <= MAX_GPUS:
            raise self._end_session(f"the NVIDIA driver lists {count} GPUs; a node must have 1 to {MAX_GPUS}")
        return count

    def _end_session(self, problem: str) -> DriverProblem:
        if self._started:
            with suppress(pynvml.NVMLError):
                pynvml.nvmlShutdown()
        self._started, self.version = False, None
        self._handles.clear()
        self._problem, self._reads_until_start = problem, READS_BETWEEN_STARTS
        return DriverProblem(problem)

    def _identify(self, index: int) -> None:
        handle = pynvml.nvmlDeviceGetHandleByIndex(index)
        uuid = pynvml.nvmlDeviceGetUUID(handle)
        if not re.fullmatch(UUID, uuid):
            raise device.ImplausibleReading("the driver gives this GPU a malformed UUID")
        try:
            model = pynvml.nvmlDeviceGetName(handle)
        except _GPU_FAILURES:
            model = None  # nothing is decided by the name
        # Indices shift when the driver restarts without one of its cards. Swapping keeps the missing one on the list.
        for old_index, card in enumerate(self._cards):
            if card.uuid == uuid:
                self._cards[old_index], self._cards[index] = self._cards[index], card
                break
        self._cards[index] = replace(self._cards[index], uuid=uuid, model=model)
        self._handles[index] = handle

    def _read_gpu(self, index: int) -> GpuReading:
        try:
            usage = device.read_usage(self._handles[index])
        except _GPU_FAILURES as failure:
            del self._handles[index]
            return GpuReading(index, self._cards[index], problem=str(failure))
        if self._cards[index].total_mib != usage.total_mib:
            self._cards[index] = replace(self._cards[index], total_mib=usage.total_mib)
        return GpuReading(index, self._cards[index], usage)
