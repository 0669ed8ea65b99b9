"""Decides which samples are sent, and tells the log when something goes wrong or recovers."""

from __future__ import annotations

import logging
import math
from collections.abc import Callable, Hashable

from gpudibs_agent.report import HEARTBEAT_SECONDS, GpuReport, ProcessReport, Report
from gpudibs_agent.thresholds import has_unexplained_memory, is_context_sized
from gpudibs_agent.uplink import NotDelivered

RETRY_SECONDS = 3

log = logging.getLogger(__name__)


class Reporter:
    def __init__(self, send: Callable[[Report], None], interval_s: float) -> None:
        self._send = send
        self._interval_s = interval_s
        self._offered: Hashable = None
        self._delivered: Hashable = None  # the gist of what the bot is known to have
        self._delivered_at = -math.inf
        self._retry_at = -math.inf
        self._outage_statuses: set[int | None] = set()
        self._problems: set[str] = set()
        self._doubts: set[str] = set()

    def offer(self, report: Report, now: float) -> None:
        gist = _gist(report)
        if gist != self._offered:
            self._offered = gist
            self._log_problems(report)
        next_sample_is_too_late = now + self._interval_s > self._delivered_at + HEARTBEAT_SECONDS
        if now < self._retry_at or (gist == self._delivered and not next_sample_is_too_late):
            return
        try:
            self._send(report)
        except NotDelivered as failure:
            self._delivered, self._retry_at = None, now + RETRY_SECONDS
            # A bot that comes back only to refuse the token is news; the same failure again is not.
            if failure.status not in self._outage_statuses:
                self._outage_statuses.add(failure.status)
                log.warning("%s (will keep trying)", failure)
            return
        if self._delivered is None:
            log.info("the bot is receiving reports")
        self._delivered, self._delivered_at = gist, now
        self._outage_statuses.clear()

    def _log_problems(self, report: Report) -> None:
        problems = {f"GPU {gpu.index}: {gpu.problem}" for gpu in report.gpus if gpu.problem}
        if report.problem:
            problems.add(report.problem)
        for problem in sorted(problems - self._problems) + sorted(set(report.doubts) - self._doubts):
            log.warning("%s", problem)
        if self._problems and not problems:
            log.info("every GPU can be read again")
        self._problems, self._doubts = problems, set(report.doubts)


def _gist(report: Report) -> Hashable:
    """Everything in a report that could change one of the bot's decisions."""
    return report.problem, report.driver, report.doubts, tuple(map(_gpu_gist, report.gpus))


def _gpu_gist(gpu: GpuReport) -> Hashable:
    unexplained = has_unexplained_memory(gpu.used_mib or 0, [process.mib for process in gpu.processes])
    processes = tuple(map(_process_gist, gpu.processes))
    return gpu.index, gpu.uuid, gpu.model, gpu.total_mib, gpu.problem, gpu.unlisted, unexplained, processes


def _process_gist(process: ProcessReport) -> Hashable:
    small = None if process.mib is None else is_context_sized(process.mib)
    owner = process.user, process.known_by, process.dead
    return process.pid, owner, small, process.computed, process.computing, process.display
