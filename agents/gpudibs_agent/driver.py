"""The NVML session: starts it, restarts it, and remembers which GPUs the node has."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import pynvml

from gpudibs_agent import doubts
from gpudibs_agent.device import DRIVER_GONE, LOST, Device, NoSlices, Usage
from gpudibs_agent.process_lists import ImplausibleReading
from gpudibs_agent.report import MAX_GPUS, UUID, VERSION

# A failed start can run nvidia-modprobe and write to the kernel log, so it is not tried on every read.
READS_BETWEEN_STARTS = 5
# For the rare change that moves no memory, everything is read after so many seconds or reads, whichever is sooner.
FULL_READ_EVERY = 10
_GPU_FAILURES = (pynvml.NVMLError, ImplausibleReading, UnicodeDecodeError, NoSlices)
_FAULTY = (*LOST, pynvml.NVMLError_Unknown)  # a card that has fallen off the bus often gives only the last
_MISMATCH = (
    "version mismatch between its library and its kernel module, as after an upgrade."
    " Reboot, or reload the module and restart the agent"
)


class DriverProblem(Exception):
    """None of the node's GPUs can be read."""


@dataclass(frozen=True)
class Card:
    uuid: str | None = None
    model: str | None = None
    total_mib: int | None = None
    capability: str | None = None


@dataclass(frozen=True)
class GpuReading:
    """Has one of `usage`, `problem` (it is faulty) and `doubt` (it may be fine, but cannot be read)."""

    index: int
    card: Card
    usage: Usage | None = None
    problem: str | None = None
    doubt: str | None = None


class Driver:
    def __init__(self) -> None:
        self.version: str | None = None
        self.cuda: str | None = None
        self.garbles_lists = False  # lasts for the session, since a list of one process reads well in any layout
        self._started = False
        self._problem = ""
        self._reads_until_start = 0
        self._devices: dict[int, Device] = {}
        self._cards: list[Card] = []  # outlives the session, since a lost GPU no longer gives its UUID
        self._readings: list[GpuReading] = []
        self._count = 0
        self._read_fully_at = -math.inf
        self._quick_reads = 0

    def read(self, now: float, fully: bool) -> list[GpuReading]:
        """A GPU on which nothing has changed gives the very same object as before."""
        if self._reads_until_start:
            self._reads_until_start -= 1
            raise DriverProblem(self._problem)
        self._quick_reads += 1
        overdue = max(now - self._read_fully_at, self._quick_reads) >= FULL_READ_EVERY
        try:
            if fully or overdue or not self._started:
                self._readings = self._read_all()
                self._read_fully_at, self._quick_reads = now, 0
            else:
                for index in range(self._count):
                    if index not in self._devices or not self._devices[index].is_unchanged():
                        self._readings[index] = self._read_gpu(index)
        except pynvml.NVMLError as failure:
            cause = _MISMATCH if isinstance(failure, pynvml.NVMLError_LibRmVersionMismatch) else failure
            raise self._end_session(f"cannot use the NVIDIA driver: {cause}") from failure
        return self._readings

    def utilisation(self, index: int, last_seconds: float) -> dict[int, int] | None:
        return self._devices[index].read_utilisation(last_seconds)

    def _read_all(self) -> list[GpuReading]:
        if not self._started:
            pynvml.nvmlInit()
            self._started = True
            self.version = pynvml.nvmlSystemGetDriverVersion()
            self.cuda = _version(lambda: divmod(pynvml.nvmlSystemGetCudaDriverVersion() // 10, 100))
        count = pynvml.nvmlDeviceGetCount()
        if not 0 < count <= MAX_GPUS:
            raise self._end_session(f"the NVIDIA driver lists {count} GPUs; a node must have 1 to {MAX_GPUS}")
        if count != self._count:
            self._count, self._devices = count, {}
        self._cards += [Card()] * (count - len(self._cards))
        listed = [self._read_gpu(index) for index in range(count)]
        # Identifying a later card may have moved the place of an earlier one that gave no UUID.
        listed = [gpu if gpu.usage else replace(gpu, card=self._cards[gpu.index]) for gpu in listed]
        return listed + [
            GpuReading(index, self._cards[index], problem="the driver no longer lists this GPU")
            for index in range(count, len(self._cards))
        ]

    def _end_session(self, problem: str) -> DriverProblem:
        if self._started:
            with suppress(pynvml.NVMLError):
                pynvml.nvmlShutdown()
        self._started, self.version, self.garbles_lists = False, None, False
        self._devices = {}
        self._problem, self._reads_until_start = problem, READS_BETWEEN_STARTS
        return DriverProblem(problem)

    def _identify(self, index: int) -> None:
        handle = pynvml.nvmlDeviceGetHandleByIndex(index)
        uuid = pynvml.nvmlDeviceGetUUID(handle)
        if not re.fullmatch(UUID, uuid):
            raise ImplausibleReading("the driver gives a malformed UUID")
        try:
            model = pynvml.nvmlDeviceGetName(handle)
        except _GPU_FAILURES:
            model = None  # the GPU is still usable
        # Indices shift when the driver restarts without one of its cards. Swapping keeps the missing one on the list.
        for old_index, card in enumerate(self._cards):
            if card.uuid == uuid:
                self._cards[old_index], self._cards[index] = self._cards[index], card
                break
        capability = _version(lambda: pynvml.nvmlDeviceGetCudaComputeCapability(handle))
        self._cards[index] = replace(self._cards[index], uuid=uuid, model=model, capability=capability)
        self._devices[index] = Device(handle)

    def _read_gpu(self, index: int) -> GpuReading:
        try:
            if index not in self._devices:
                self._identify(index)
            usage = self._devices[index].read_usage()
        except _GPU_FAILURES as failure:
            return self._failed(index, failure)
        self.garbles_lists |= doubts.GARBLED_LIST in usage.list_doubts
        if self._cards[index].total_mib != usage.total_mib:
            self._cards[index] = replace(self._cards[index], total_mib=usage.total_mib)
        return GpuReading(index, self._cards[index], usage)

    def _failed(self, index: int, failure: Exception) -> GpuReading:
        if isinstance(failure, DRIVER_GONE):
            raise failure
        self._devices.pop(index, None)
        if isinstance(failure, _FAULTY):
            return GpuReading(index, self._cards[index], problem=str(failure))
        doubt = doubts.MIG_WITHOUT_SLICES if isinstance(failure, NoSlices) else doubts.cannot_read("some GPUs", failure)
        return GpuReading(index, self._cards[index], doubt=doubt)


def _version(read: Callable[[], tuple[int, int]]) -> str | None:
    """Old drivers do not say."""
    try:
        text = "{}.{}".format(*read())
    except pynvml.NVMLError:
        return None
    return text if re.fullmatch(VERSION, text) else None
