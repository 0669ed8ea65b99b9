"""Samples on one thread of its own, because an NVML call has no timeout and can hang for good."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable

from gpudibs_agent.observer import problem_report
from gpudibs_agent.report import Report

_STOP_SECONDS = 0.5


class Sampler:
    def __init__(self, observe: Callable[[float], Report], interval_s: float, patience_s: float) -> None:
        self._observe = observe
        self._interval_s = interval_s
        self._patience_s = patience_s
        self._hung = problem_report(f"reading the GPUs has taken over {patience_s:g} s; the driver may be hung")
        self._published = threading.Condition()
        self._unread: Report | None = None
        self._published_at = time.monotonic()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._sample_until_stopped, name="sampler", daemon=True)

    def __enter__(self) -> Sampler:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join(_STOP_SECONDS)

    def next_report(self) -> Report:
        """Waits for a sample that has not been handed out yet. While one is overdue, says so once an interval."""
        with self._published:
            overdue_in = self._published_at + self._interval_s + self._patience_s - time.monotonic()
            if overdue_in < 0:
                self._unread = None
            self._published.wait_for(lambda: self._unread, timeout=max(overdue_in, self._interval_s))
            report, self._unread = self._unread, None
        if not self._thread.is_alive():
            raise RuntimeError("the sampling thread has died")
        return report or self._hung

    def _sample_until_stopped(self) -> None:
        while True:
            began = time.monotonic()
            report = self._observe(began)
            ended = time.monotonic()
            # What was read before a hang is out of date by the time that the call returns.
            if ended - began <= self._patience_s:
                with self._published:
                    self._unread, self._published_at = report, ended
                    self._published.notify()
            if self._stopping.wait(began + self._interval_s - ended):
                return
