"""Keeps the latest reading, and reads less often while the controller is slow or down."""

from __future__ import annotations

import logging
import math
from collections.abc import Callable
from dataclasses import replace

from gpudibs_agent.slurm.commands import Unreadable
from gpudibs_agent.slurm.notation import text
from gpudibs_agent.slurm.report import SlurmReport

_LONGEST_PAUSE_SECONDS = 300
_REST_PER_SECOND_OF_READING = 10

log = logging.getLogger(__name__)


class Readings:
    """One thread refreshes it; any may ask for the latest."""

    def __init__(self, read: Callable[[], SlurmReport], interval_s: float, clock: Callable[[], float]) -> None:
        self._read = read
        self._interval_s = interval_s
        self._clock = clock
        self._pause_s = interval_s
        self._latest = SlurmReport(None, None, interval_s), math.nan

    def refresh(self) -> float:
        """Returns the seconds to wait before the next."""
        (last, last_at), began = self._latest, self._clock()
        try:
            self._latest = self._read(), began
        except Unreadable as failure:
            problem = text(str(failure))
            if problem != last.problem:
                log.warning("%s (will keep trying)", problem)
            self._latest = replace(last, problem=problem), last_at
            wanted_s = 2 * self._pause_s
        else:
            if last.problem:
                log.info("Slurm can be read again")
            wanted_s = _REST_PER_SECOND_OF_READING * (self._clock() - began)
        self._pause_s = max(self._interval_s, min(wanted_s, _LONGEST_PAUSE_SECONDS))
        return self._pause_s

    def latest(self) -> SlurmReport:
        report, taken_at = self._latest
        return report if report.age_s is None else replace(report, age_s=round(self._clock() - taken_at, 1))
