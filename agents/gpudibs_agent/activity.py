"""How long each process has been on one GPU, and whether it computes there.

The driver samples only processes that did something. Making a context shows as about 1%, and so does a small job that
really works, so each answer takes the side that blames nobody: `computed` needs a clear load, while any sample that
cannot be the context being made is enough for `computing`.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass

POLL_SECONDS = 10  # this query costs several times as much as all the others together
_POLL_SECONDS_WHILE_ALL_WORK = 30  # no answer can change for a minute
_RECENT_SECONDS = 60
_CONTEXT_SETTLES_SECONDS = 5
_CLEAR_LOAD_PERCENT = 5
_CLEAR_LOAD_PERCENT_WHILE_NEW = 50  # next to a busy neighbour, what shows as 1% alone has shown as 18%


@dataclass
class Stay:
    """One process's time on one GPU."""

    first_seen: float
    computed: bool = False
    worked_at: float | None = None
    measured: bool = False  # the latest poll could tell work from rest

    def computing(self, now: float) -> bool | None:
        if self.worked_at is not None and now - self.worked_at <= _RECENT_SECONDS:
            return True
        return False if self.measured else None

    def record(self, percent: int | None, since: float, now: float) -> None:
        settled = since >= self.first_seen + _CONTEXT_SETTLES_SECONDS
        clear_load = (percent or 0) >= (_CLEAR_LOAD_PERCENT if settled else _CLEAR_LOAD_PERCENT_WHILE_NEW)
        self.computed |= clear_load
        self.measured = percent is None or clear_load or settled
        if percent is not None and self.measured:
            self.worked_at = now


class GpuActivity:
    def __init__(self) -> None:
        self.stays: dict[int, Stay] = {}
        self._starts: Mapping[int, Hashable] = {}
        self._polled_at: float | None = None

    def update(self, starts: Mapping[int, Hashable], now: float) -> None:
        """Takes the start time of each pid on the GPU."""
        stayed = {pid: stay for pid, stay in self.stays.items() if pid in starts and starts[pid] == self._starts[pid]}
        self.stays = {pid: stayed.get(pid) or Stay(now) for pid in starts}
        self._starts = starts

    def poll(self, utilisation: Callable[[float], Mapping[int, int] | None], now: float) -> None:
        """Takes a way to ask about the last so many seconds, and uses it if that is due."""
        if not self._is_due(now):
            return
        since = now - POLL_SECONDS if self._polled_at is None else max(self._polled_at, now - _RECENT_SECONDS)
        self._polled_at = now
        percents = utilisation(now - since)
        for pid, stay in self.stays.items():
            if percents is None:
                stay.measured = False
            else:
                stay.record(percents.get(pid), since, now)

    def _is_due(self, now: float) -> bool:
        if not self.stays or self._polled_at is None:
            return bool(self.stays)
        if now - self._polled_at < POLL_SECONDS:
            return False
        all_work = all(stay.computed and stay.worked_at == self._polled_at for stay in self.stays.values())
        return not all_work or now - self._polled_at >= _POLL_SECONDS_WHILE_ALL_WORK
