"""Space on the drives. Each is read on a thread of its own, because a dead NFS mount hangs whoever asks."""

from __future__ import annotations

import shutil
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from gpudibs_agent.homes import largest_homes
from gpudibs_agent.report import MAX_DOUBTS, MAX_TEXT, DriveReport, Report

_INTERVAL_SECONDS = 60
_MIB = 2**20


@dataclass(frozen=True)
class Disk:
    path: Path
    shared: bool


@dataclass(frozen=True)
class _Reading:
    drive: DriveReport | None = None
    doubt: str | None = None


class Drives:
    def __init__(self, disks: Iterable[Disk], homes_file: Path, patience_s: float) -> None:
        self._gauges = [_Gauge(disk, homes_file, patience_s) for disk in disks]

    def wait_for_first_readings(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        for gauge in self._gauges:
            gauge.was_read.wait(deadline - time.monotonic())

    def added_to(self, report: Report, now: float) -> Report:
        """Never waits."""
        readings = [gauge.reading(now) for gauge in self._gauges]
        doubts = dict.fromkeys([*report.doubts, *(each.doubt[:MAX_TEXT] for each in readings if each.doubt)])
        drives = tuple(each.drive for each in readings if each.drive)
        return replace(report, drives=drives, doubts=tuple(doubts)[:MAX_DOUBTS])


class _Gauge:
    def __init__(self, disk: Disk, homes_file: Path, patience_s: float) -> None:
        self.was_read = threading.Event()
        self._disk = disk
        self._homes_file = homes_file
        self._patience_s = patience_s
        self._latest = _Reading(), time.monotonic()  # with the time at which the next is due
        threading.Thread(target=self._read_forever, name=f"drive {disk.path}", daemon=True).start()

    def reading(self, now: float) -> _Reading:
        reading, next_due = self._latest
        if now >= next_due + self._patience_s:
            return _Reading(doubt=f"The drive at {self._disk.path} does not answer. Check its mount.")
        return reading

    def _read_forever(self) -> None:
        while True:
            self._latest = self._read(), time.monotonic() + _INTERVAL_SECONDS
            self.was_read.set()
            time.sleep(_INTERVAL_SECONDS)

    def _read(self) -> _Reading:
        path = self._disk.path
        try:
            usage = shutil.disk_usage(path)
        except OSError as failure:
            return _Reading(doubt=f"The space on {path} cannot be read: {failure.strerror}.")
        drive = DriveReport(str(path), self._disk.shared, max(usage.used, 0) // _MIB, usage.free // _MIB, homes=())
        try:
            return _Reading(replace(drive, homes=largest_homes(self._homes_file, path)))
        except (OSError, ValueError) as failure:
            cause = failure.strerror if isinstance(failure, OSError) else "it was not written by scan-homes"
            return _Reading(drive, f"The sizes of homes in {self._homes_file} cannot be read: {cause}.")
