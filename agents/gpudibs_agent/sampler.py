"""Samples on one thread of its own, because an NVML call has no timeout and can hang for good."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable

from gpudibs_agent.observer import problem_report
from gpudibs_agent.report import Report

_STOP_SECONDS = 0.5


class Sampler:
    """The threads signal by releasing bare locks, which wake far more cheaply than a Condition or an Event."""

    def __init__(self, observe: Callable[[float], Report], interval_s: float, patience_s: float) -> None:
        self._observe = observe
        self._interval_s = interval_s
        self._patience_s = patience_s
        self._hung = problem_report(
            f"reading the GPUs has taken over {patience_s:g} s; the driver may be hung."
            " If nvidia-smi hangs too, reboot the node"
        )
        self._latest = self._hung, time.monotonic()
        self._published, self._stopping = threading.Lock(), threading.Lock()
        self._published.acquire()
        self._stopping.acquire()
        self._thread = threading.Thread(target=self._sample_until_stopped, name="sampler", daemon=True)

    def __enter__(self) -> Sampler:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        _ring(self._stopping)
        self._thread.join(_STOP_SECONDS)

    def next_report(self) -> Report:
        """Waits for a sample that has not been handed out yet. While one is overdue, says so once an interval."""
        overdue_in = self._latest[1] + self._interval_s + self._patience_s - time.monotonic()
        if overdue_in < 0:
            self._published.acquire(blocking=False)  # an unread sample is out of date
        if self._published.acquire(timeout=max(overdue_in, self._interval_s)):
            return self._latest[0]
        if not self._thread.is_alive():
            raise RuntimeError("the sampling thread has died")
        return self._hung

    def _sample_until_stopped(self) -> None:
        while True:
            began = time.monotonic()
            report = self._observe(began)
            ended = time.monotonic()
            # What was read before a hang is out of date by the time that the call returns.
            if ended - began <= self._patience_s:
                self._latest = report, ended
                _ring(self._published)
            if self._stopping.acquire(timeout=max(0, began + self._interval_s - ended)):
                return


def _ring(bell: threading.Lock) -> None:
    if bell.locked():
        bell.release()
