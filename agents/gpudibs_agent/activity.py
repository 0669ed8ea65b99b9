"""How long each process has been on one GPU, and whether it computes there.

The driver samples only processes that did something. Making a context shows as about 1%, and so does a small job that
really works, so each answer takes the side that blames nobody: `computed` needs a clear load, while any sample that
cannot be the context being made is enough for `computing`.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass

POLL_SECONDS = 10  # this query costs several times as much as all the others together
_RECENT_SECONDS = 60
_CONTEXT_SETTLES_SECONDS = 5
_CLEAR_LOAD_PERCENT = 5


@dataclass
class Stay:
    """One process's time on one GPU."""

    pid: int
    first_seen: float
    computed: bool = False
    worked_at: float | None = None
    measured: bool = False  # the latest poll could tell work from rest

    def computing(self, now: float) -> bool | None:
        if self.worked_at is not None and now - self.worked_at <= _RECENT_SECONDS:
            return True
        return False if self.measured else None

    def record(self, percent: int | None, since: float, now: float) -> None:
        clear_load = percent is not None and percent >= _CLEAR_LOAD_PERCENT
        settled = since >= self.first_seen + _CONTEXT_SETTLES_SECONDS
        self.computed |= clear_load
        self.measured = percent is None or clear_load or settled
        if percent is not None and self.measured:
            self.worked_at = now


class GpuActivity:
    def __init__(self) -> None:
        self._stays: dict[tuple[int, Hashable], Stay] = {}
        self._polled_at: float | None = None

    def update(
        self, starts: Mapping[int, Hashable], utilisation: Callable[[float], Mapping[int, int] | None], now: float
    ) -> dict[int, Stay]:
        """Takes the start time of each pid on the GPU, and a way to ask about the last so many seconds."""
        self._stays = {key: self._stays.get(key) or Stay(key[0], now) for key in starts.items()}
        if self._stays and (self._polled_at is None or now - self._polled_at >= POLL_SECONDS):
            since = now - POLL_SECONDS if self._polled_at is None else max(self._polled_at, now - _RECENT_SECONDS)
            self._polled_at = now
            percents = utilisation(now - since)
            for stay in self._stays.values():
                if percents is None:
                    stay.measured = False
                else:
                    stay.record(percents.get(stay.pid), since, now)
        return {stay.pid: stay for stay in self._stays.values()}
