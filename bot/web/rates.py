"""Limits on one sender's requests. A sender is a credential, never an address, since a proxy gives everyone one."""

import asyncio
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractAsyncContextManager, contextmanager
from dataclasses import dataclass, field

from bot.core.clock import MINUTE
from bot.engine.writer import Clock
from bot.faults import TurnedAway


class Tally:
    """Counts by key. It starts afresh each minute, which also keeps it small."""

    def __init__(self, clock: Clock) -> None:
        self._clock, self._since, self._counts = clock, clock(), Counter[str]()

    def this_minute(self) -> Counter[str]:
        now = self._clock()
        if abs(now - self._since) >= MINUTE:
            self._since, self._counts = now, Counter()
        return self._counts


@dataclass
class _Lane:
    under_way: int = 0
    _lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    _began: float = 0

    async def __aenter__(self) -> None:
        await self._lock.acquire()
        self._began = time.thread_time()

    async def __aexit__(self, *_: object) -> None:
        """With more waiting, it rests for as long as it worked, so that one sender leaves the loop half free."""
        if self.under_way > 1:
            asyncio.get_running_loop().call_later(time.thread_time() - self._began, self._lock.release)
        else:
            self._lock.release()


class Gate:
    def __init__(self, clock: Clock, what: str, *, per_minute: int, at_once: int) -> None:
        self._what, self._per_minute, self._at_once = what, per_minute, at_once
        self._tally = Tally(clock)
        self._lanes: dict[str, _Lane] = {}

    @contextmanager
    def admit(self, sender: str) -> Iterator[AbstractAsyncContextManager[None]]:
        """Do costly work inside what is yielded, so that others wait behind only one of this sender's requests."""
        counts, lane = self._tally.this_minute(), self._lanes.get(sender) or _Lane()
        if counts[sender] >= self._per_minute:
            raise TurnedAway(429, f"too many {self._what}: the limit is {self._per_minute} a minute")
        if lane.under_way >= self._at_once:
            raise TurnedAway(429, f"too many {self._what}: the limit is {self._at_once} at once")
        counts[sender] += 1
        lane.under_way += 1
        self._lanes[sender] = lane
        try:
            yield lane
        finally:
            lane.under_way -= 1
            if not lane.under_way:
                del self._lanes[sender]
